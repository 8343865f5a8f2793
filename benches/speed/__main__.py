"""Times the release binary from outside, and each peer on the same work in the same run.

    cargo build --release
    python3 benches/speed --large ~/linux          # every row
    python3 benches/speed flood idle               # the named ones

It needs Linux, Python 3.11 and `pip install pyte`. A peer that is not on PATH is skipped:

    apt-get install tmux less
    micromamba create -p ~/peers -c conda-forge zellij lazygit git-delta    # adds ~/peers/bin
    npm install --global ccmanager

`worktrees` needs a repository of about 75,000 files, such as Debian's linux-source unpacked and
committed, and room for seven checkouts of it. `verdicts` fetches from crates.io and npm.
Everything runs with a scratch HOME under --scratch, which is removed afterwards.
"""

import argparse
import signal
import sys
from pathlib import Path

import calls
import diffs
import panes
import verdicts
import wide
import worktrees
from world import World

ROWS = {
    "worktrees": worktrees.measure,
    "verdicts": verdicts.measure,
    "flood": panes.flood,
    "keys": panes.keys,
    "first-frame": panes.first_frame,
    "idle": panes.idle,
    "diff": diffs.measure,
    "status": calls.measure,
    "wide": wide.measure,
}


def main():
    parser = argparse.ArgumentParser(
        prog="benches/speed", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    release = Path(__file__).resolve().parents[2] / "target/release/briefdeck"
    parser.add_argument("--binary", type=Path, default=release, help="the program to time")
    parser.add_argument("--large", type=Path, help="the repository that `worktrees` clones")
    # A checkout inside the temporary folder would be confined in another way than usual.
    parser.add_argument("--scratch", type=Path, default=Path.home(), help="where to work")
    parser.add_argument("--runs", type=int, default=3, help="how many to take the median of")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(ROWS)}")
    if not options.binary.is_file():
        parser.error(f"{options.binary} is missing; run `cargo build --release`")
    World.binary, World.scratch = options.binary.resolve(), options.scratch.resolve()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    headings = None
    for row in options.rows or ROWS:
        for line in ROWS[row](options):
            if isinstance(line, str):
                print(f"{row}: {line}", file=sys.stderr)
                continue
            if headings != line.HEADINGS:
                headings = line.HEADINGS
                print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
            print(f"| {' | '.join(line.cells())} |", flush=True)


main()
