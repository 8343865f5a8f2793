//! The inbox, and the keys that reach into a task's workspace.

use serde_json::{Value, json};

use crate::harness::{RIGHT, World, assert_has, until};
use crate::screen::open;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// A task that also rewrites one line of `shared.txt`, which its scope does not name.
fn rewriting(world: &World, job: &str, line: u32) -> String {
    let edit = format!("sed '{line}s/.*/{job}/' shared.txt > new && mv new shared.txt");
    world.attempt(&world.file_brief(job, &edit))
}

fn with_shared_file() -> World {
    let world = World::new();
    world.write("shared.txt", LINES);
    world.sh("git add shared.txt && git commit -qm Share");
    world
}

fn conflicts(world: &World) -> Vec<Value> {
    let tasks = world.json(&["status"]);
    tasks.as_array().unwrap().iter().map(|task| task["conflicts_with"].clone()).collect()
}

#[test]
fn waiting_tasks_say_which_of_the_others_they_conflict_with() {
    let world = with_shared_file();
    rewriting(&world, "one", 1);
    rewriting(&world, "apart", 9);
    rewriting(&world, "three", 1);
    assert_eq!(conflicts(&world), [json!([3]), json!([]), json!([1])]);
    world.ok(&["stop"]);
    assert_has(&world.ok(&["status"]), &["conflicts with #3", "conflicts with #1"]);
    open(&world).shows(&["[0 Inbox ◆3]", "conflicts with #3"]);

    world.ok(&["drop", "3", "shared.txt"]);
    world.wait("3");
    assert_eq!(conflicts(&world), [json!([]), json!([]), json!([])]);
}

#[test]
fn a_conflict_with_the_target_is_none_between_tasks() {
    let world = with_shared_file();
    rewriting(&world, "one", 1);
    world.write("shared.txt", &LINES.replace('1', "mine"));
    world.sh("git commit -qam Mine");
    rewriting(&world, "apart", 9);
    assert_eq!(conflicts(&world), [json!([]), json!([])]);
}

#[test]
fn marked_tasks_land_together_and_what_ended_meanwhile_shows_once() {
    let world = World::new();
    for job in ["one", "two", "three"] {
        world.attempt(&world.file_brief(job, "true"));
    }
    let mut terminal = open(&world);
    terminal.step("  ", &["2 marked"]);
    terminal.step("a", &["Land #1, #2 on main?"]);
    terminal.step("y", &["Landed #1", "Landed #2", "Ended"]);
    terminal.press("q");
    terminal.ended();

    world.ok(&["approve", "3"]);
    let mut terminal = open(&world);
    assert!(!terminal.shows(&["[0 Inbox]", "Since you left", "#3"]).contains("#1"));
    terminal.press("q");
    terminal.ended();
    world.ok(&["status"]);
    open(&world).shows(&["[1 Briefs]"]);
}

#[test]
fn what_waits_in_another_repository_shows_and_is_switched_to() {
    let mut world = World::new();
    world.attempt(&world.area_brief(RIGHT));
    let name = world.repo.file_name().unwrap().to_str().unwrap().to_owned();
    world.sh("git clone -q . ../other");
    let other = world.repo.with_file_name("other");
    let first = std::mem::replace(&mut world.repo, other);

    let elsewhere = format!("Elsewhere: {name} ◆1");
    until("the other repository hears of it", || world.ok(&["status"]).contains(&elsewhere));
    let terminal = open(&world);
    terminal.step("0", &["Nothing needs you", &elsewhere]);
    terminal.step("w", &["╭ Switch to"]);
    terminal.step("\r", &["[0 Inbox ◆1]", "✓ verified"]);
    terminal.step("a", &["Land #1 on main?"]);
    terminal.step("y", &["Landed #1"]);
    world.ok(&["stop"]);
    world.repo = first;
}

#[test]
fn a_shell_has_the_port_and_only_an_edit_is_verified_again() {
    let world = World::new();
    let task = world.attempt(&world.area_brief(RIGHT));
    let history = world.show(&task)["history"].clone();
    let terminal = open(&world);
    terminal.step("!", &["The workspace of #1, with PORT="]);
    terminal.step("test \"$PORT\" -gt 1024 && echo has-$((1+1))\r", &["has-2"]);
    terminal.step("exit\r", &["Needs you"]);
    terminal.step("!", &["The workspace of #1"]);
    assert_eq!(world.show(&task)["history"], history);

    terminal.step("echo x > stray.txt; exit\r", &["▲ flagged", "stray.txt"]);
    assert_eq!(world.show(&task)["attempt"], 1);
}

#[test]
fn the_app_runs_beside_the_interface_until_it_is_stopped_or_that_ends() {
    let world = World::new();
    world.configure("app = 'echo serving-$((PORT > 0)); cat - app-that-waits'");
    world.attempt(&world.area_brief(RIGHT));
    let is_running = || !world.processes("app-that-waits").is_empty();
    let mut terminal = open(&world);
    terminal.step("&", &["Run in the workspace of #1", "echo serving"]);
    terminal.step("\r", &["http://localhost:", "serving-1"]);
    terminal.step("3", &["$1 * $2", "#1 at :"]);
    assert!(is_running());
    terminal.step("&", &["Stop it"]);
    terminal.press("stop\r");
    until("it is stopped", || !is_running() && !terminal.screen().contents().contains("#1 at :"));

    terminal.step("&\r", &["serving-1"]);
    terminal.press("qq");
    terminal.ended();
    assert!(!is_running());
}

#[test]
fn an_app_that_ends_by_itself_says_why() {
    let world = World::new();
    world.attempt(&world.area_brief(RIGHT));
    open(&world).step("&echo port-$((1+1))-taken\r", &["The app of #1 has ended.", "port-2-taken"]);
}

#[test]
fn the_settings_open_in_the_editor_and_a_fault_is_named() {
    let mut world = World::new();
    world.env.insert("EDITOR", "sh ../edit.sh".into());
    let terminal = open(&world);
    world.write("../edit.sh", "echo 'max_workers = 0' > \"$1\"");
    terminal.step(",", &["✗", "max_workers"]);
    world.write("../edit.sh", "echo 'max_workers = 1' > \"$1\"");
    terminal.step(",", &["The settings are sound"]);
    assert_eq!(world.read(".briefdeck/config.toml"), "max_workers = 1\n");
}
