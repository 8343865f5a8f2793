"""Starting a Worker in a large repository, and the whole way to landed."""

import time

from figure import Figure, medians
from world import World

CHECK = "test -s bench.txt"


def measure(options):
    if not options.large:
        yield "skipped, since --large names no repository"
        return
    with World(clone=options.large.resolve()) as world:
        world.settings()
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

        def cold_and_peer():
            world.settle()
            world.briefdeck("clean")
            return delegated()[0], *by_hand()

        cold, add, whole = medians(cold_and_peer, options.runs)
        delegated()
        warm, landed = medians(delegated, options.runs)
        yield Figure("`delegate` to Worker running, warm pool", warm, "`git worktree add`", add, 25)
        yield Figure("The same, empty pool", cold, "`git worktree add`", add, 1.5)
        yield Figure("`delegate` to landed, warm", landed, "git by hand", whole, 3)
