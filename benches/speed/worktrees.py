"""Starting a Worker in a large repository, and the whole way to landed."""

import time

from figure import Figure, medians
from world import World, seconds

CHECK = "test -s bench.txt"


def measure(options):
    if not options.large:
        yield "skipped, since --large names no repository"
        return
    with World(clone=options.large.resolve()) as world:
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

        cold, add, whole, floor = medians(cold_and_peer, options.runs)
        delegated()
        warm, landed = medians(delegated, options.runs)
        yield Figure("`delegate` to Worker running, warm pool", warm, "`git worktree add`", add, 25)
        yield Figure("The same, empty pool", cold, "`git worktree add`", add, 1.5)
        yield Figure("The same", cold, "git on every core", floor)
        yield Figure("`delegate` to landed, warm", landed, "git by hand", whole, 3)
