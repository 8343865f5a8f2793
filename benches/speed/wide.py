"""Every command, MCP tool and screen, at a usual size and at ten times that."""

import time
from statistics import median

import diffs
import flows
from calls import Advisor
from figure import Growth
from panes import coloured_log
from terminal import Terminal
from world import GATE, World, cpu, memory, seconds, until


def brief(title, paths):
    steps = "".join(f"- Rework `{path}` so that it retries, as `retry()` does.\n" for path in paths)
    return (
        f"# {title}\n\n## Context\n{'The queue drops what fails. ' * len(paths)}\n\n"
        f"## To do\n{steps}\n## Pitfalls\nKeep the order.\n\n## Done when\n- `true`\n\n"
    )


def plan(name, briefs):
    return "".join(
        brief(f"{name} {n}", [f"{name}/{n}/a.rs", f"{name}/{n}/*.md"]) for n in range(briefs)
    )


def quickest(measure):
    return min(measure() for _ in range(3))


def screen(world, steps):
    """Opens the interface, and times each (name, keys, text that they bring), and then one key."""
    terminal = Terminal(world, world.binary)
    for name, keys, wanted in steps:
        pressed = terminal.press(keys) if keys else terminal.started
        yield f"screen: {name}", terminal.shows(wanted) - pressed
        yield "the same: the frame after a key", median(terminal.answers("j") for _ in range(3))
    yield "interface and supervisor, peak", memory(), "MiB"
    terminal.close()


def one_task(world, scale):
    """1,000 finished tasks; one task with a brief of 100 steps, a 10 MB log, 500 findings and a
    diff of 100 files and 10,000 lines."""
    world.settings("max_attempts = 9")
    world.finish_tasks(1000 * scale)
    changed = diffs.prepare(world, 100 * scale, 10_000 * scale)
    world.sh("git checkout -q .")
    text = brief("Long", [f"src/part{n % 20}/file{n}.txt" for n in range(100 * scale)])
    long = world.write("../long.md", text)
    findings = "".join(f"FINDING: Helper {n} is unused.\n" for n in range(500 * scale))
    world.write(
        "../log", f"NEEDLE\n{coloured_log(10_000_000 * scale)}{findings}WORK_RESULT: DONE\n"
    )
    world.agent('date +%N > src/part0/file0.txt; cat "$HOME/log"')

    yield "`delegate --wait`", world.timed("delegate", long, "--wait")
    task = changed + 1
    for args in (
        ["check", long],
        ["status"],
        ["status", "--all"],
        ["show", task],
        ["show", changed],
        ["show", changed, "--markdown"],
        ["diff", changed],
        ["diff", changed, "--json"],
        ["log", task],
        ["findings"],
        ["wait"],
        ["doctor"],
        ["clean", "--dry-run"],
    ):
        names = {long: "BRIEF", task: "LONG", changed: "WIDE"}
        name = " ".join(names.get(arg, arg) for arg in args)
        yield f"`{name}`", quickest(lambda: world.timed(*args))

    advisor = Advisor(world)
    for tool, arguments in {
        "check": {"brief": text},
        "status": {},
        "wait": {},
        "show": {"id": changed},
        "diff": {"id": changed},
        "findings": {},
    }.items():
        yield f"MCP `{tool}`", quickest(lambda: seconds(lambda: advisor.call(tool, **arguments)))
    world.agent("date +%N > src/part0/file0.txt")
    yield from screen(
        world,
        [
            ("Workers", "2", "WORK_RESULT"),
            ("search to a log's start", "l/NEEDLE\r", "compiled src/part1/file1.rs"),
            ("Verify", "3", diffs.FIRST),
            ("Backlog", "4", "Helper 0"),
            ("Briefs, pasting the brief", f"1n\x1b[200~{text}\x1b[201~", "Keep the order."),
        ],
    )
    for tool, arguments in {
        "redelegate": {"id": task},
        "revise": {"id": task, "brief": text},
        "delegate": {"brief": text},
    }.items():
        yield f"MCP `{tool}`", seconds(lambda: advisor.call(tool, **arguments))
        world.briefdeck("wait")
    for args in (
        ["redelegate", task],
        ["escalate", task],
        ["revise", task, long],
        ["cancel", task],
        ["rerun", changed],
        ["update", changed],
        ["approve", changed, "--override", "Timing"],
        ["undo", changed],
        ["clean"],
        ["stop"],
    ):
        yield f"`{args[0]}`, to its end", world.timed(*args) + world.timed("wait")


def many_tasks(world, scale):
    """6.4 Workers at once, with five plans of 20 briefs queued behind them."""
    workers, queued = round(6.4 * scale), 100 * scale
    world.settings(f"max_workers = {workers}")
    world.agent(
        f'echo RUNNING; touch "$TMPDIR/task$BRIEFDECK_TASK"; {GATE}; date +%N > "$BRIEFDECK_TASK"'
    )
    first = world.write("../first.md", plan("first", workers))
    rest = [world.write(f"../{name}.md", plan(name, queued // 5)) for name in "abcde"]
    yield "`check` of the plans", quickest(lambda: world.timed("check", *rest))
    with world.gate():
        start = time.time()
        world.briefdeck("delegate", first)
        until(lambda: len(list(world.tmp.glob("task*"))) == workers)
        yield "all Workers running", time.time() - start
        world.settle()
        yield "`delegate` of the plans", world.timed("delegate", *rest)
        yield "`check` of a plan beside it", quickest(lambda: world.timed("check", first))
        yield "`status` of the queue", quickest(lambda: world.timed("status"))
        yield "`resume` in the queue", world.timed("resume", workers + queued)
        yield from screen(world, [("Workers, with the queue", "", "RUNNING")])
        spent, start = cpu(), time.time()
    ids = range(1, workers + 1)
    world.briefdeck("wait", *ids)
    yield "the first Workers' verdicts", time.time() - start
    yield "`approve` of them all", world.timed("approve", *ids, "--override", "Timing")
    world.briefdeck("wait")
    yield "the whole queue", time.time() - start
    yield "the whole queue, CPU", cpu() - spent


def measure(_):
    for job in one_task, many_tasks, flows.workflows, flows.batches:
        figures = []
        for scale in 1, 10:
            with World() as world:
                figures.append(list(job(world, scale)))
        for (name, usual, *unit), (_, tenfold, *_) in zip(*figures):
            yield Growth(name, usual, tenfold, *unit)
