"""A diff of 100,000 lines: from the start of the program to its first lines, then to its last."""

import shutil

from figure import Figure, medians
from terminal import Terminal
from world import World, end_processes, memory

LINES = 100_000
FIRST, LAST = 'let first = "Alpha";', 'let last = "Omega";'


def source(file, lines, word):
    body = 'fn {0}_{1}_{2}(count: u32) -> String {{ format!("{0} {{}}", count * {2}) }} // step\n'
    return "".join(body.format(word, file, line) for line in range(lines))


def prepare(world, files, lines=LINES):
    """Puts a task in review, and the same change unstaged in the checkout for the peers.

    Every tenth line is kept, so the diff has removed, added and unchanged lines all through.
    """
    each = lines * 10 // 19 // files
    old = {f"code/file{n:04}.rs": source(n, each, "old") for n in range(files)}
    world.commit(old)
    for n, (path, text) in enumerate(old.items()):
        pairs = enumerate(zip(text.splitlines(True), source(n, each, "new").splitlines(True)))
        text = "".join(before if at % 10 == 0 else after for at, (before, after) in pairs)
        world.write(path, f"{FIRST}\n" * (n == 0) + text + f"{LAST}\n" * (n == files - 1))
    world.agent(f"cp -r {world.repo}/code .")
    task = world.delegate("code/")
    world.briefdeck("wait", task)
    return task


def highlighted(text):
    return lambda terminal: len(terminal.colours(text)) > 1


def briefdeck(world):
    terminal = Terminal(world, world.binary)
    terminal.press("3")
    return terminal, highlighted, "G"


def delta(world):
    return Terminal(world, "git", "-c", "core.pager=delta", "diff"), highlighted, "G"


def lazygit(world):
    settings = "disableStartupPopups: true\nupdate: {method: never}\ngit: {autoFetch: false}\n"
    world.write("../.config/lazygit/config.yml", settings)
    # It colours no syntax. `0` goes to the diff, and `>` to its end.
    return Terminal(world, "lazygit"), lambda text: text, "0>"


def measure(options):
    peers = [peer for peer in (delta, lazygit) if shutil.which(peer.__name__)]
    if len(peers) < 2:
        yield "skipped delta or lazygit, which is missing"
    for files, name in (1000, "1,000 files"), (1, "one file"):
        with World() as world:
            world.settings()
            prepare(world, files)

            def view(start):
                terminal, painted, to_end = start(world)
                first = terminal.shows(painted(FIRST)) - terminal.started
                pressed = terminal.press(to_end)
                figures = first, terminal.shows(painted(LAST)) - pressed, memory()
                terminal.close()
                return figures

            world.settle()
            first, end, peak = medians(lambda: view(briefdeck), options.runs * 3)
            for peer in peers:
                end_processes()
                theirs = medians(lambda: view(peer), options.runs)
                other = peer.__name__
                yield Figure(f"100,000 lines in {name}: first frame", first, other, theirs[0], 2)
                yield Figure("The same: jump to the end", end, other, theirs[1], 50)
                yield Figure("The same: memory", peak, other, theirs[2], limit=120, unit="MiB")
