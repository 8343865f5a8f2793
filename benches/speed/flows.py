"""The workflows, and the commands that steer a task or set a project up, for `wide`."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from world import GATE, until

FAKE_GITHUB = Path(__file__).resolve().parents[2] / "tests/forge/github.py"
# Every role at once. A Worker makes the file that its brief names.
ROLES = r"""
case $BRIEFDECK_ROLE in
clarifier) echo 'CLARIFY_RESULT: CLEAR' ;;
advisor) sed "s/UNIQUE/$(date +%N)/" "$HOME/plan" ;;
reviewer) cat "$HOME/remarks"; echo 'REVIEW_RESULT: PASS' ;;
*) date +%N > "$(grep -o 'made[0-9-]*\.txt' | head -n 1)" ;;
esac"""


def advise(world, briefs):
    brief = "# Make {0}\n\n## To do\n- Write `{0}`.\n\n## Done when\n- `test -s {0}`\n\n"
    text = "".join(brief.format(f"made{n}-UNIQUE.txt") for n in range(briefs))
    world.write("../plan", f"{text}PLAN_WRITTEN: {briefs}\n")


def prepare(world, remarks):
    world.sh("git init -q --bare ../remote; git remote add origin ../remote")
    world.sh("git push -q origin main")
    world.write("../remarks", "".join(f"NIT: 90 a.txt:{n + 1} Nit {n}\n" for n in range(remarks)))
    world.agent(ROLES)


def workflows(world, scale):
    """A plan of 5 briefs, a review with 50 remarks, and a message of 10 kB."""
    world.settings()
    prepare(world, 50 * scale)
    advise(world, 5 * scale)
    task = world.delegate("made.txt", check="test -s made.txt")
    world.briefdeck("wait")
    yield "`review`", world.timed("review", task)
    yield "`rule`", world.timed("rule", task, 1, "accept", "True")
    yield "`plan`", world.timed("plan", "Make the files")
    yield "`ship`", world.timed("ship", "Make the files")
    world.agent(f'touch "$TMPDIR/running"; {GATE}')
    with world.gate():
        task = world.delegate("typed.txt", "--agent", "typed")
        until((world.tmp / "running").exists)
        yield "`message`", world.timed("message", task, "Try again. " * 1000 * scale)
        yield "`take-over`", world.timed("take-over", task)
    yield "`schedule`", world.timed("schedule", "cron")
    world.commit({"Cargo.toml": ""} | {f"crates/{n}/Cargo.toml": "" for n in range(30 * scale)})
    # Without the agents on PATH, `init` connects none of them.
    world.env["PATH"] = str(Path(shutil.which("git")).parent)
    yield "`init`", world.timed("init", "--yes")


def batches(world, scale):
    """Three issues, with the real `gh` against the tests' fake GitHub."""
    if not shutil.which("gh"):
        return
    world.settings("smoke = 'true'\n[github]\nrepo = 'acme/shop'\nwrite_pause = '1ms'")
    prepare(world, 1)
    advise(world, 1)
    address = str(world.tmp / "hub")
    world.write("../gh/config.yml", f"http_unix_socket: {address}\n")
    world.env |= {"GH_CONFIG_DIR": str(world.home / "gh"), "GH_TOKEN": "robot-token"}
    world.env |= {"DO_NOT_TRACK": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
    serve = [sys.executable, FAKE_GITHUB, address, world.home / "remote", world.tmp / "exchanges"]
    hub = subprocess.Popen(serve, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    hub.stdout.readline()

    def post(path, **fields):
        body = json.dumps(fields)
        headers = f"Authorization: token maintainer-token\r\nContent-Length: {len(body)}"
        with socket.socket(socket.AF_UNIX) as stream:
            stream.connect(address)
            request = f"POST /repos/acme/shop/{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}"
            stream.sendall(request.encode())
            return json.loads(stream.makefile().read().partition("\n\n")[2])

    for n in range(3 * scale):
        number = post("issues", title=f"Issue {n}", body="Please add it.")["number"]
        post(f"issues/{number}/labels", labels=["needs-refinement"])
    for name in "status", "refine", "implement", "review", "smoke":
        yield f"`batch {name}`", world.timed("batch", name)
