//! Reviewing finished work: a light hand on it, a target that moves, and taking a task up again.

use crate::harness::{CHECK, HOLD, PROJECT, RIGHT, SOURCE, WRONG, World, assert_has, until};
use crate::screen::open;

/// The right fix, and a second hunk that breaks it.
fn fix_and_stray_hunk() -> String {
    format!("{RIGHT}; echo 'exit 3' >> {SOURCE}")
}

#[test]
fn a_hunk_is_dropped_and_a_line_edited_from_the_diff() {
    let mut world = World::new();
    let editor = r#"edit() { test -e $NOTES/hold || sed "${1#+}s/$/ # by hand/" "$2" > $NOTES/new; test ! -e $NOTES/new || cp $NOTES/new "$2"; touch $NOTES/edited; }; edit "$@""#;
    world.write("../editor", editor);
    world.env.insert("VISUAL", format!("sh {}/../editor", world.repo.display()).into());
    let id = world.attempt(&world.area_brief(&fix_and_stray_hunk()));
    let terminal = open(&world);
    terminal.step("3", &["FAILED", "exit 3", "$1 * $2"]);
    terminal.step("]]X", &["Drop this change from #1?", "+ exit 3"]);
    terminal.step("y", &["VERIFIED", "Dropped: 1 changed line of src/area.sh"]);

    world.hold();
    let history = world.show(&id)["history"].clone();
    terminal.press("g]E");
    until("the editor has run", || world.sh("ls $NOTES").contains("edited"));
    terminal.shows(&["VERIFIED"]);
    assert_eq!(world.show(&id)["history"], history, "a look changes nothing");

    world.release();
    terminal.step("E", &["$2)) # by hand", "Edited by hand", "VERIFIED"]);
    assert_eq!(world.show(&id)["attempt"], 1);
    assert_eq!(world.note("roles").trim(), "worker");
    world.ok(&["approve", &id]);
    assert_eq!(world.read(SOURCE), "area() {\n    echo $(($1 * $2)) # by hand\n}\n");
}

#[test]
fn a_persons_own_change_does_not_escalate_the_last_attempt() {
    let world = World::with(PROJECT, "max_attempts = 1");
    let id = world.attempt(&world.area_brief(RIGHT));
    world.ok(&["rerun", &id, "--check", "false"]);
    world.wait(&id);
    assert_eq!(world.standing(&id), "review failed");
}

#[test]
fn a_fix_brief_is_read_and_tried_and_what_it_asks_for_joins_the_task() {
    let world = World::new();
    let script =
        format!("test $BRIEFDECK_ATTEMPT = 1 && {WRONG} || {{ {RIGHT}; echo x > extra.sh; }}");
    let id = world.attempt(&world.area_brief(&script));
    let terminal = open(&world);
    terminal.step("3", &["FAILED"]);
    terminal.step("r", &["# Fix:", &format!("✓ {SOURCE}")]);
    terminal.paste("Also add `extra.sh`.\n## Done when\n- `test -s extra.sh`\n");
    terminal.shows(&["+ extra.sh", "$ test -s extra.sh"]);
    terminal.step("\x14", &["✗ test -s extra.sh", "exit 1 on the work"]);
    terminal.step("\x13", &["sent back"]);
    world.wait(&id);
    assert_eq!(world.standing(&id), "review verified");
    assert_eq!(world.show(&id)["brief"]["checks"], serde_json::json!([CHECK, "test -s extra.sh"]));
}

#[test]
fn a_path_that_is_named_to_have_it_reverted_stays_out_of_scope() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!("{RIGHT}; echo x > extra.sh")));
    world.ok(&["message", &id, "Revert `extra.sh`."]);
    assert_eq!(world.wait(&id)["verdict"], "flagged");
    world.ok(&["message", &id, "I do want `extra.sh`."]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
}

#[test]
fn work_with_no_check_is_verified_and_lands_while_other_checks_run() {
    let world = World::with(PROJECT, "max_checks = 1");
    world.hold();
    world.write("slow.sh", &format!("touch $NOTES/checking; {HOLD}\n"));
    world.sh("git add -A; git commit -qm Slow");
    world.delegate(&world.brief("slow", RIGHT, &[SOURCE], &["sh slow.sh"]));
    until("the slow check runs", || world.sh("ls $NOTES").contains("checking"));
    let id = world.attempt(&world.brief("docs", "echo More. >> README.md", &["README.md"], &[]));
    world.ok(&["approve", &id]);
    assert_has(&world.read("README.md"), &["More."]);
    world.release();
}

#[test]
fn a_moved_target_is_said_and_all_that_wait_are_updated() {
    let world = World::with(PROJECT, "max_attempts = 1");
    let verified = world.attempt(&world.file_brief("a", ""));
    world.attempt(&world.file_brief("b", "test -e rates || { echo 'BLOCKED: Rates?'; exit; }"));
    world.attempt(&world.brief("c", "touch c.txt", &["c.txt"], &["test -e rates"]));
    assert_eq!(world.states(), ["review", "paused", "escalated"]);
    assert!(!world.ok(&["status"]).contains("has moved"));

    world.sh("touch rates; git add rates; git commit -qm Rates");
    assert_eq!(world.ok(&["status"]).matches("main has moved").count(), 3);
    assert_has(&world.ok(&["show", &verified]), &["briefdeck update 1", "which has moved"]);
    world.ok(&["update", "--all"]);
    world.ok(&["wait"]);
    assert_eq!(world.states(), ["review"; 3]);
    assert_has(&format!("{:?}", world.run(&["update", "--all"])), &["No task's target has moved"]);

    let terminal = open(&world);
    terminal.step("3", &["The Worker says"]);
    world.ok(&["approve", &verified]);
    terminal.shows(&["main has moved"]);
    terminal.step("\x1bu", &["Update 2 tasks?", "#2, #3"]);
    terminal.press("y");
    until("both are updated", || {
        world.show("2")["base"] == world.head() && world.show("3")["base"] == world.head()
    });
}

#[test]
fn cancelled_work_is_reopened_after_a_collection_with_no_turn_of_the_worker() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(RIGHT));
    assert_has(&world.fails(1, &["reopen", &id]), &["in review, so it cannot be reopened"]);
    world.sh("briefdeck cancel 1 && briefdeck reopen 1");
    assert_eq!(world.wait(&id)["verdict"], "verified");

    world.ok(&["cancel", &id]);
    until("it is put away", || world.sh("git for-each-ref refs/briefdeck").is_empty());
    let other = world.attempt(&world.file_brief("a", ""));
    world.sh("git gc -q --prune=now");
    world.ok(&["reopen", &id]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
    assert_eq!(world.note("roles").lines().count(), 2);
    world.ok(&["approve", &id, &other]);
    world.sh(CHECK);
}

#[test]
fn a_reopened_worker_goes_on_from_what_it_had_written() {
    let world = World::new();
    world.hold();
    let id = world.delegate(
        &world.file_brief("a", &format!("echo turn >> a.log; touch $NOTES/began; {HOLD}")),
    );
    until("it has begun", || world.sh("ls $NOTES").contains("began"));
    world.ok(&["cancel", &id]);
    world.release();
    world.ok(&["reopen", &id]);
    assert_eq!(world.wait(&id)["attempt"], 1);
    assert_has(&world.ok(&["diff", &id]), &["+turn\n+turn\n", "a.txt"]);
}

#[test]
fn an_undone_task_is_not_landed_and_can_land_again() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(RIGHT));
    world.ok(&["approve", &id]);
    assert_has(&world.fails(1, &["reopen", &id]), &["is landed, so it cannot be reopened"]);
    world.ok(&["undo", &id]);
    assert_eq!(world.states(), ["undone"]);
    assert!(!world.ok(&["status"]).contains("landed"));

    let terminal = open(&world);
    terminal.step("4", &["undone", "alt-o reopen"]);
    terminal.step("\x1bo", &["Reopen #1?"]);
    terminal.step("y", &["#1 is open again"]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
    world.ok(&["approve", &id]);
    world.sh(CHECK);
    world.ok(&["undo", &id]);
    assert_has(&world.read(SOURCE), &["$1 + $2"]);
}

#[test]
fn diff_takes_paths_and_counts_lines_and_ignores_whitespace() {
    let world = World::new();
    let script = format!("{RIGHT}; echo '  Shapes.' > README.md; git mv tests/area.sh moved.sh");
    let id = world.attempt(&world.area_brief(&script));
    let stat = world.ok(&["diff", &id, "--stat"]);
    assert_has(&stat, &["tests/area.sh → moved.sh", "3 files"]);
    assert_eq!(world.json(&["diff", &id, "-w", "README.md"])[0]["added"], 0);
    assert!(!world.ok(&["diff", &id, "-w"]).contains("Shapes"));

    let here = world.sh("cd src; briefdeck diff 1 .");
    assert!(here.contains("$1 * $2") && !here.contains("README"), "{here}");
    assert_has(&world.ok(&["diff", &id, "--", "moved.sh"]), &["rename from tests/area.sh"]);
    assert_has(&world.ok(&["diff", &id, "."]), &["README", SOURCE]);
    assert_eq!(world.json(&["diff", &id, "docs"]), serde_json::json!([]));
}
