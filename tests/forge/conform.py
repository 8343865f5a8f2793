"""Checks recorded exchanges against GitHub's OpenAPI description, and lists what departs from it.

    conform.py DESCRIPTION EXCHANGES

Each path, method, query parameter and status must be described. So must each field of a body, with
its type and its value. A request must have every required field, and a reply may leave some out.
"""

import json
import re
import sys
from datetime import datetime

TYPES = {"object": dict, "array": list, "string": str, "integer": int, "number": (int, float), "boolean": bool}

with open(sys.argv[1], encoding="utf-8") as file:
    DESCRIPTION = json.load(file)
# A path with fewer placeholders wins, as /issues/comments does over /issues/{number}.
PATHS = [
    (re.compile(re.sub(r"\{\w+\}", "[^/]+", path.replace("ref/{ref}", "ref/.+"))), operations)
    for path, operations in sorted(DESCRIPTION["paths"].items(), key=lambda item: item[0].count("{"))
]


def resolved(node):
    while "$ref" in node:
        names, node = node["$ref"].split("/")[1:], DESCRIPTION
        for name in names:
            node = node[name]
    return node


def faults(value, schema, where, whole):
    schema = resolved(schema)
    if value is None:
        yield from [] if schema.get("nullable") else [f"{where} may not be null"]
    elif choices := schema.get("oneOf") or schema.get("anyOf"):
        yield from min((list(faults(value, choice, where, whole)) for choice in choices), key=len)
    elif "allOf" in schema:
        properties = {name: it for part in schema["allOf"] for name, it in resolved(part)["properties"].items()}
        yield from faults(value, {"type": "object", "properties": properties}, where, whole)
    elif not isinstance(value, TYPES.get(schema.get("type"), object)):
        yield f"{where} is no {schema['type']}"
    elif value not in schema.get("enum", [value]):
        yield f"{where} may not be {value!r}"
    elif schema.get("format") == "date-time":
        datetime.strptime(value, "%Y-%m-%dT%H:%M:%SZ")
    elif isinstance(value, list):
        for item in value:
            yield from faults(item, schema["items"], f"{where}[]", whole)
    elif isinstance(value, dict):
        yield from (f"{where}.{name} is missing" for name in schema.get("required", []) if whole and name not in value)
        for name, field in value.items():
            described = schema.get("properties", {}).get(name)
            yield from faults(field, described, f"{where}.{name}", whole) if described else [f"{where}.{name} is unknown"]


def body_faults(value, holder, where, whole):
    content = resolved(holder).get("content", {}).get("application/json")
    if content:
        yield from faults(value, content["schema"], where, whole)
    elif value:
        yield f"{where} should be empty"


def exchange_faults(exchange):
    operations = next((operations for shape, operations in PATHS if shape.fullmatch(exchange["path"])), {})
    operation = operations.get(exchange["method"].lower())
    if not operation:
        yield "there is no such operation"
        return
    parameters = {parameter["name"]: parameter["schema"] for parameter in map(resolved, operation.get("parameters", []))}
    for name, value in exchange["query"].items():
        value = int(value) if value.isdigit() else value
        yield from faults(value, parameters[name], name, True) if name in parameters else [f"{name} is unknown"]
    yield from body_faults(exchange["body"], operation.get("requestBody", {}), "request", True)
    # Any request can be rate limited, though few operations say so.
    limited = DESCRIPTION["components"]["responses"]["forbidden"]
    response = ({"403": limited} | operation["responses"]).get(str(exchange["status"]))
    yield from body_faults(exchange["reply"], response, "reply", False) if response else ["the status is unknown"]


with open(sys.argv[2], encoding="utf-8") as file:
    exchanges = [it for it in map(json.loads, file) if not it["path"].startswith(("/fake", "/graphql"))]
found = {f"{it['method']} {it['path']} {it['status']}: {fault}" for it in exchanges for fault in exchange_faults(it)}
sys.exit("\n".join(sorted(found)) or (None if exchanges else "There was nothing to check."))
