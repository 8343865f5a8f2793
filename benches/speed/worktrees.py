"""Starting a Worker in a small and a large repository, and the whole way to landed."""

import time

from figure import Figure, medians
from world import World, seconds

CHECK = "test -s bench.txt"


def measure(options):
    # The targets are for the large repository.
    with World() as world:
        yield from compare(world, "300 files", options.runs * 5, [0, 0, 0])
    if not options.large:
        yield "skipped the large repository, since --large names none"
        return
    with World(clone=options.large.resolve()) as world:
        files = world.run("git", "ls-files").stdout.count(b"\n")
        yield from compare(world, f"{files:,} files", options.runs, [25, 1.5, 3])


def compare(world, size, runs, targets):
    world.settings()
    # Debian's kernel source ignores every new file.
    world.write("bench.txt", "")
    world.sh("git add -f bench.txt; git commit -qm Bench")
    agent = world.agent(f"{world.stamp('started')}; date +%N >> bench.txt")
    world.sh("sleep 1; git status")

    def by_hand():
        world.settle()
        start = time.time()
        world.sh(
            f"git worktree add -q -b task ../task; (cd ../task; {agent}; {CHECK};"
            " git add -A; git commit -qm Task); git merge -q task;"
            " git worktree remove ../task; git branch -d task"
        )
        return world.stamped("started") - start, time.time() - start

    def delegated():
        # The supervisor has left by then, so the time includes starting one.
        world.settle()
        world.run(world.binary, "stop")
        start = time.time()
        task = world.delegate("bench.txt", check=CHECK)
        world.briefdeck("wait", task)
        world.briefdeck("approve", task)
        return world.stamped("started") - start, time.time() - start

    def on_every_core():
        world.settle()
        took = seconds(world.sh, "git -c checkout.workers=0 worktree add -qd ../task")
        world.sh("git worktree remove ../task")
        return took

    def cold_and_peer():
        world.settle()
        world.briefdeck("clean")
        return delegated()[0], *by_hand(), on_every_core()

    def after_a_commit():
        world.settle()
        world.sh("date +%N >> bench.txt; git commit -qam Mine")
        return delegated()

    cold, add, whole, floor = medians(cold_and_peer, runs)
    delegated()
    warm, landed = medians(delegated, runs)
    behind, _ = medians(after_a_commit, runs)
    peer = "`git worktree add`"
    yield Figure(f"`delegate` to Worker running, {size}, warm pool", warm, peer, add, targets[0])
    yield Figure("The same, with the pool a commit behind", behind, peer, add)
    yield Figure("The same, empty pool", cold, peer, add, targets[1])
    yield Figure("The same", cold, "git on every core", floor)
    yield Figure(f"`delegate` to landed, {size}, warm", landed, "git by hand", whole, targets[2])
