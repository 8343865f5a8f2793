"""Short questions, from the command line and over MCP."""

import json
import subprocess

from figure import Figure, medians
from world import World, seconds


class Advisor:
    """An MCP client of `briefdeck mcp`."""

    def __init__(self, world):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen(
            [world.binary, "mcp"], cwd=world.repo, env=world.env, **pipes
        )
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(f"{tool} failed: {result['content']}")


def measure(options):
    with World() as world:
        world.settings()
        world.finish_tasks(10_000)
        world.sh("sleep 1; git status")
        advisor = Advisor(world)

        def each():
            world.run(world.binary, "stop")
            return (
                seconds(world.run, world.binary, "status", "--json"),
                seconds(world.run, "git", "status"),
                seconds(world.run, world.binary, "status", "--json"),
                seconds(advisor.call, "status"),
            )

        cold, git, warm, mcp = medians(each, options.runs * 30)
    yield Figure("`status --json`, 10,000 finished tasks", warm, "`git status`", git, 1 / 3)
    yield Figure("The same, starting the supervisor", cold, "`git status`", git, 1 / 3)
    yield Figure("The MCP tool `status`", mcp, "`git status`", git, 1 / 3)
