//! The demo, on a machine with no git identity and no agent.

use std::path::PathBuf;

use crate::harness::{Terminal, World, assert_has, until};

fn bare_machine() -> World {
    let mut world = World::empty();
    world.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n");
    world.write("../home/.config/briefdeck/config.toml", "[tiers.lightweight]\nagent = 'claude'\n");
    world.env.insert("BRIEFDECK_DEMO_PACE", "0".into());
    world
}

fn open(world: &World) -> Terminal {
    let terminal = world.terminal(&["demo"]);
    terminal.shows(&["scripted Workers"]);
    terminal
}

/// The demos' repositories, and Briefdeck's worktrees.
fn folders(world: &World) -> Vec<PathBuf> {
    let list =
        "cd ~/.local/share/briefdeck; ls -d \"$PWD\"/demos/*/shop \"$PWD\"/*/ 2>/dev/null || true";
    world.sh(list).lines().filter(|line| !line.ends_with("/demos/")).map(PathBuf::from).collect()
}

fn shops(world: &World) -> Vec<PathBuf> {
    folders(world).into_iter().filter(|folder| folder.ends_with("shop")).collect()
}

#[test]
fn each_worker_plays_its_part_and_nothing_is_left_behind() {
    let mut world = bare_machine();
    let mut terminal = open(&world);
    let outside = world.repo.clone();
    world.repo = shops(&world).remove(0);
    let standings = || ["1", "2", "3"].map(|id| world.standing(id));
    assert_eq!(standings(), ["review verified", "review failed", "review failed"]);
    assert_has(&world.ok(&["show", "2"]), &["All tests pass.", "FAIL  many words"]);

    world.ok(&["redelegate", "2"]);
    world.ok(&["redelegate", "3"]);
    assert_eq!(standings(), ["review verified", "review verified", "escalated failed"]);
    assert_has(&world.ok(&["show", "3"]), &["revise the brief to say $40"]);
    world.sh("briefdeck show 3 --brief | sed s/50/40/ | briefdeck revise 3 -");

    let draft = world.json(&["plan", "Anything."])[0]["path"].take();
    assert_eq!(world.standing(&world.delegate(draft.as_str().unwrap())), "review verified");
    assert_eq!(world.standing("3"), "review verified");
    world.ok(&["approve", "1", "2", "3", "4"]);
    world.sh("for test in cart slug shipping price; do sh tests/$test.sh; done");

    world.repo = outside;
    terminal.press("q");
    assert!(terminal.ended().success());
    assert_eq!(folders(&world), [] as [PathBuf; 0]);
    until("its processes are gone", || world.processes("").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_demo_is_cleared_by_the_next_and_a_running_one_is_not() {
    let world = bare_machine();
    let mut killed = open(&world);
    let abandoned = shops(&world).remove(0);
    world.kill("briefdeck demo");
    killed.ended();

    let _running = open(&world);
    assert!(!abandoned.exists());
    let _another = open(&world);
    assert_eq!(shops(&world).len(), 2);
}

#[test]
fn without_a_terminal_it_makes_nothing() {
    let world = bare_machine();
    assert_has(&world.fails(2, &["demo"]), &["needs a terminal"]);
    assert!(!world.root.join("home/.local").exists());
}
