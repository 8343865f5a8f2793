"""Eight agents on one screen: flooding it, idle, and as it opens."""

import json
import re
import shutil
import time
from statistics import quantiles

from figure import Figure, medians
from terminal import COLUMNS, LINES, Terminal
from world import GATE, World, cpu, memory

PANES = 8
FLOOD_BYTES = 20_000_000
IDLE = "echo READY; sleep 9999"
ECHO = "stty raw -echo; printf LISTENING; cat"
# Each key and each agent's last word is one character of its own, which can be found in the raw
# output however a renderer splits lines.
KEYS = [chr(0x4E00 + n) for n in range(500)]
LAST_WORDS = [chr(0xAC00 + n) for n in range(PANES)]
FLOOD = f"""
for word in {" ".join(LAST_WORDS)}; do mkdir "$TMPDIR/$word" 2>/dev/null && break; done
echo READY; {GATE}; cat "$HOME/log"; while [ -e "$TMPDIR/again" ]; do cat "$HOME/log"; done
echo "$word"; seq 4; sleep 9999"""


def coloured_log(size):
    line = (
        "\x1b[32m{0:>9}\x1b[0m \x1b[1;34mbuild\x1b[0m compiled src/part{1}/file{0}.rs in {2} ms\n"
    )
    lines = (line.format(n, n % 20, n * 7919 % 1000) for n in range(size // 60))
    return "".join(lines)[:size].rpartition("\n")[0] + "\n"


def on_all(text):
    return lambda terminal: terminal.text().count(text) >= PANES


class Briefdeck:
    def __init__(self, world, script, finished=0):
        self.world = world
        world.settings(f"max_workers = {PANES + 1}")
        if finished:
            world.finish_tasks(finished)
        world.agent(f'if [ "$BRIEFDECK_PROMPT" ]; then {ECHO}; fi; {script}')
        for n in range(PANES):
            world.delegate(f"file{n}.txt")

    def attach(self):
        return Terminal(self.world, self.world.binary)

    def add_echo(self, terminal):
        self.world.delegate("echo.txt", "--agent", "typed")
        terminal.shows("LISTENING")
        terminal.press("jjlli")


class Tmux:
    def __init__(self, world, script):
        self.world = world
        self.agent = world.agent(f'if [ "$1" ]; then {ECHO}; fi; {script}')
        world.sh(f"tmux new-session -d -x {COLUMNS} -y {LINES} {self.agent}")
        for _ in range(PANES - 1):
            self.split()

    def split(self, argument=""):
        self.world.sh(f"tmux split-window 'exec {self.agent} {argument}' ';' select-layout tiled")

    def attach(self):
        return Terminal(self.world, "tmux", "attach")

    def add_echo(self, terminal):
        self.split("echo")
        terminal.shows("LISTENING")


def zellij(world):
    panes = f'pane command="{world.agent(IDLE)}"\n' * (PANES // 2)
    row = f'pane split_direction="vertical" {{\n{panes}}}\n'
    # The two bars of its default layout.
    top, bottom = (f'pane size=1 {{ plugin location="{it}-bar"; }}\n' for it in ("tab", "status"))
    layout = world.write("../layout.kdl", f"layout {{\n{top}{row * 2}{bottom}}}\n")
    world.write(
        "../.config/zellij/config.kdl", "show_startup_tips false\nshow_release_notes false\n"
    )
    terminal = Terminal(world, "zellij", "--layout", layout)
    terminal.shows(on_all("READY"))
    return terminal


def ccmanager(world):
    preset = {"id": "1", "name": "Agent", "command": str(world.agent(IDLE))}
    settings = {"commandPresets": {"presets": [preset], "defaultPresetId": "1"}}
    world.write("../.config/ccmanager/config.json", json.dumps(settings))
    world.sh(f"for n in $(seq {PANES - 1}); do git worktree add -q ../task$n; done")
    terminal = Terminal(world, "ccmanager")
    terminal.shows("task1")
    # A number opens that worktree's session, and ctrl-e returns to the menu.
    for key in "".join(f"{n}\x05" for n in range(PANES)):
        terminal.listen(1)
        terminal.press(key)
    terminal.shows(on_all("Idle]"))
    return terminal


def opened(tool):
    terminal = tool.attach()
    terminal.shows(on_all("READY"))
    return terminal


def against_tmux(measure, runs, figures):
    if not shutil.which("tmux"):
        yield "skipped, since tmux is missing"
        return
    both = medians(lambda: (*measure(Briefdeck), *measure(Tmux)), runs)
    for figure, ours, theirs in zip(figures, both, both[len(figures) :]):
        yield Figure(ours=ours, peer="tmux", theirs=theirs, **figure)


def flooded(kind, prepare=None):
    """CPU, wall time and peak memory until every agent's last word shows, and the keys' delays.

    Keys are typed, a hundred a second, only if `prepare` makes a place for them. The agents then
    print their log again and again, so that a quick tool gets as many keys as a slow one.
    """
    with World() as world:
        world.write("../log", coloured_log(FLOOD_BYTES))
        again = prepare and world.write("../tmp/again", "")
        with world.gate():
            tool = kind(world, FLOOD)
            terminal = opened(tool)
            if prepare:
                prepare(tool, terminal)
            terminal.listen(0.5)
            world.settle()
            spent, start = cpu(), time.time()
        shown, pressed, rest = {}, {}, b""

        def note(data):
            nonlocal rest
            for glyph in re.findall(rb"[\xe4-\xea][\x80-\xbf]{2}", rest + data):
                shown.setdefault(glyph.decode(), terminal.unseen[-1][0])
            rest = data[-2:]

        if prepare:
            for key in KEYS:
                pressed[key] = terminal.press(key)
                terminal.listen(0.01, note)
            again.unlink()
        while not all(word in shown for word in LAST_WORDS):
            if time.time() > start + 120:
                raise TimeoutError("an agent's last word never showed")
            terminal.listen(0.01, note)
        costs = cpu() - spent, max(shown[word] for word in LAST_WORDS) - start, memory()
        terminal.listen(0.5, note)
        if kind is Briefdeck:
            logs = (world.repo / ".git/briefdeck/logs").rglob("*.log")
            assert sum(log.stat().st_size > FLOOD_BYTES - 100 for log in logs) == PANES
        return costs, [shown[key] - moment for key, moment in pressed.items()]


def flood(options):
    figures = [
        {"work": "Eight panes of 20 MB each: CPU", "ratio": 4},
        {"work": "The same: wall time", "ratio": 2},
        {"work": "The same: peak memory", "limit": 60, "unit": "MiB"},
    ]
    return against_tmux(lambda kind: flooded(kind)[0], options.runs, figures)


def keys(options):
    def delays(kind, prepare):
        runs = (flooded(kind, prepare)[1] for _ in range(options.runs))
        percentiles = quantiles([it for run in runs for it in run], n=100, method="inclusive")
        return percentiles[98], percentiles[49]

    def measure(kind):
        echoed = delays(kind, kind.add_echo)
        # The panes of tmux stand still while its own prompt is open, so its echo serves for both.
        searched = echoed if kind is Tmux else delays(kind, lambda _, it: it.press("/"))
        return searched[0], *echoed

    figures = [
        {"work": "Key to screen in that flood, p99: the search box", "ratio": 2},
        {"work": "The same: echoed by a ninth agent", "ratio": 2},
        {"work": "The same: the median"},
    ]
    return against_tmux(measure, 1, figures)


def first_frame(options):
    def attach(tool):
        terminal = tool.attach()
        took = terminal.shows(on_all("READY")) - terminal.started
        terminal.close()
        return (took,)

    def measure(kind):
        with World() as world:
            tool = Briefdeck(world, IDLE, 10_000) if kind is Briefdeck else Tmux(world, IDLE)
            world.settle()
            return medians(lambda: attach(tool), options.runs * 5)

    work = "First frame, 8 running and 10,000 finished tasks"
    return against_tmux(measure, 1, [{"work": work, "ratio": 1}])


def idle(_):
    def measure(start):
        with World() as world:
            terminal = start(world)
            terminal.listen(5)
            spent = cpu()
            terminal.listen(20)
            return (cpu() - spent) / 20 * 100, memory("Pss"), memory("Rss")

    share, held, resident = measure(lambda world: opened(Briefdeck(world, IDLE)))
    for peer in zellij, ccmanager:
        name = peer.__name__
        if not shutil.which(name):
            yield f"skipped {name}, which is missing"
            continue
        their_share, they_hold, their_resident = measure(peer)
        yield Figure("Idle with 8 Workers: one core", share, name, their_share, limit=0.1, unit="%")
        yield Figure("The same: memory (PSS)", held, name, they_hold, ratio=5, unit="MiB")
        yield Figure("The same: summed RSS", resident, name, their_resident, ratio=5, unit="MiB")
