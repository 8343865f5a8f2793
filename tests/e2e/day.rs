//! Stacks, small amendments, and what `after` and the queue owe the person.

use crate::harness::{CHECK, PROJECT, RIGHT, SOURCE, WRONG, World, assert_has, until};

fn on(world: &World, parent: &str, brief: &str) -> String {
    world.json(&["delegate", "--on", parent, brief])[0]["id"].to_string()
}

fn after(world: &World, parent: &str, brief: String) -> String {
    world.write(&brief, &format!("---\nafter: {parent}\n---\n{}", world.read(&brief)));
    brief
}

#[test]
fn a_stack_follows_its_parents_and_lands_only_with_them() {
    let world = World::new();
    let first = world.delegate(&world.file_brief("a", "test ! -e a.txt || echo again > more.txt"));
    let second = on(&world, &first, &world.file_brief("b", "test -s a.txt || exit"));
    let third = on(&world, &second, &world.file_brief("c", "test -s b.txt || exit"));
    let is_ready = |id: &str| world.standing(id) == "review verified";
    until("the stack is verified", || is_ready(&third));
    assert!(!world.ok(&["diff", &third]).contains("b.txt"));

    world.ok(&["message", &first, "Add `more.txt` too."]);
    let top_has_more = || {
        world
            .sh(&format!("git ls-tree --name-only {}", world.show(&third)["snapshot"]))
            .contains("more.txt")
    };
    until("the top has moved", || top_has_more() && is_ready(&third));
    assert_eq!(
        (world.standing(&first), &world.show(&first)["attempt"]),
        ("review verified".into(), &1.into())
    );
    assert_eq!(world.note("roles").lines().count(), 4);

    assert_has(&world.fails(1, &["approve", &third]), &["built on #2"]);
    world.ok(&["approve", &third, &first, &second]);
    assert_eq!(world.sh("git log -3 --format=%s"), "Job «c»\nJob «b»\nJob «a»");
}

#[test]
fn a_stacked_task_does_not_land_without_a_parent_that_is_refused_or_cancelled() {
    let world = World::with(PROJECT, "gate = 'test ! -e a.txt'");
    let first = world.attempt(&world.file_brief("a", ""));
    let second = on(&world, &first, &world.file_brief("b", ""));
    world.wait(&second);
    world.fails(1, &["approve", &first, &second]);
    assert_eq!(world.states(), ["review", "review"]);

    world.ok(&["cancel", &first]);
    until("it pauses", || world.standing(&second) == "paused");
    world.ok(&["resume", &second]);
    world.wait(&second);
    world.ok(&["approve", &second]);
    assert_eq!(world.sh("git diff --name-only HEAD^"), "b.txt");
}

#[test]
fn a_file_is_dropped_and_a_check_added_without_the_worker() {
    let world = World::new();
    let script = format!("{RIGHT}; mkdir lib; echo x > lib/extra.sh");
    let id = world.attempt(&world.brief("fix", &script, &[SOURCE], &["true"]));
    assert_eq!(world.standing(&id), "review flagged");
    assert_has(&world.fails(2, &["drop", &id, "README.md"]), &["does not change README.md"]);
    world.sh(&format!("cd src; briefdeck drop {id} ../lib"));
    assert_eq!(world.wait(&id)["verdict"], "unproven");
    world.ok(&["rerun", &id, "--check", CHECK]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
    assert_eq!(world.note("roles").trim(), "worker");

    let ran =
        world.run(&["exec", &id, "--", "sh", "-c", &format!("test $PORT && {CHECK} && exit 7")]);
    assert_eq!(ran.code, Some(7), "{ran:?}");
    world.ok(&["approve", &id]);
}

#[test]
fn uncommitted_edits_are_taken_along_and_are_in_the_way_only_once_changed() {
    let world = World::new();
    world.sh("echo mine >> README.md; echo draft > notes.txt");
    let brief = world.area_brief(&format!("{RIGHT}; echo more >> notes.txt"));
    let id = world.json(&["delegate", "--wait", "--uncommitted", &brief])[0]["id"].to_string();
    assert_eq!(world.standing(&id), "review verified");
    world.sh("echo later >> README.md");
    assert_has(&world.fails(1, &["approve", &id]), &["README.md"]);
    assert_eq!(world.sh("git status --porcelain"), " M README.md\n?? notes.txt".trim());
    world.sh("sed -i '$d' README.md; umask 077; briefdeck approve 1");
    assert_eq!(world.sh("git status --porcelain; cat notes.txt"), "draft\nmore");
    assert_has(&world.sh(&format!("ls -l {SOURCE}")), &["-rw-------"]);
}

#[test]
fn a_paused_task_can_be_updated_and_a_look_keeps_its_question() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!(
        "test -e rates || {{ echo 'BLOCKED: Commit rates?'; exit; }}; {RIGHT}"
    )));
    world.ok(&["take-over", &id]);
    world.ok(&["rerun", &id]);
    assert_has(&world.ok(&["show", &id]), &["paused", "Commit rates?"]);
    world.sh("touch rates; git add rates; git commit -qm Rates");
    world.ok(&["update", &id]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
}

#[test]
fn a_drop_or_a_new_check_leaves_a_question_open() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!(
        "test -e \"$NOTES/asked\" || {{ touch \"$NOTES/asked\"; echo x > stray; echo 'BLOCKED: Which unit?'; exit; }}
         case $(cat \"$NOTES\"/area.worker.*) in *'Dropped: stray'*'Check added: test ! -e stray'*) {RIGHT};; esac"
    )));
    for amendment in [&["drop", &id, "stray"][..], &["rerun", &id, "--check", "test ! -e stray"]] {
        let said = world.ok(amendment);
        assert_has(&said, &["paused", "Which unit?"]);
        assert!(!said.contains("verif"), "{said}");
    }
    assert!(!world.ok(&["diff", &id]).contains("stray"));
    world.ok(&["message", &id, "Metres."]);
    assert_eq!(world.wait(&id)["verdict"], "verified");
    assert_has(&world.ok(&["show", &id]), &["test ! -e stray"]);
}

#[test]
fn after_never_starts_a_task_without_the_code_that_it_waited_for() {
    let world = World::new();
    let revised = world.attempt(&world.area_brief(WRONG));
    let parent = world.attempt(&world.file_brief("a", ""));
    let brief = world.area_brief(&format!("test -s a.txt && {RIGHT}"));
    world.ok(&["revise", &revised, &after(&world, &parent, brief), "--keep-work"]);
    assert_eq!(world.wait(&revised)["state"], "queued");
    world.ok(&["approve", &parent]);
    assert_eq!(world.wait(&revised)["verdict"], "verified");

    let elsewhere = world.attempt(&world.file_brief("b", ""));
    let follower = world.delegate(&after(&world, &elsewhere, world.file_brief("c", "")));
    world.ok(&["approve", &elsewhere, "--branch", "topic"]);
    assert_has(world.wait(&follower)["reason"].as_str().unwrap(), &["landed on topic"]);
    world.sh("git merge -q --squash topic && git commit -qm Squashed");
    assert_eq!(world.wait(&follower)["verdict"], "verified", "it goes on once the code is there");
}

#[test]
fn after_waits_for_a_parent_that_is_undone_or_cancelled_and_then_reopened() {
    for ending in ["undo", "cancel"] {
        let world = World::new();
        let parent = world.attempt(&world.file_brief("a", ""));
        if ending == "undo" {
            world.ok(&["approve", &parent]);
        }
        world.ok(&[ending, &parent]);
        let follower =
            world.delegate(&after(&world, &parent, world.file_brief("b", "test -s a.txt || exit")));
        assert_eq!(world.wait(&follower)["state"], "paused");
        world.ok(&["reopen", &parent]);
        world.wait(&parent);
        assert_eq!(world.wait(&follower)["reason"], "after #1");
        world.ok(&["approve", &parent]);
        assert_eq!(world.wait(&follower)["verdict"], "verified");
    }
}

#[test]
fn after_goes_by_the_files_that_the_task_would_start_from() {
    let world = World::new();
    let older = world.attempt(&world.file_brief("old", ""));
    let parent = world.attempt(&world.file_brief("a", ""));
    world.ok(&["approve", &parent]);
    let needing = |job| after(&world, &parent, world.file_brief(job, "test -s a.txt || exit"));
    let stacked = on(&world, &older, &needing("b"));
    assert_has(world.wait(&stacked)["reason"].as_str().unwrap(), &["not in the work of #1"]);
    world.ok(&["update", &older]);
    until("it has started on the updated work", || world.standing(&stacked) == "review verified");

    world.sh("git revert --no-edit HEAD");
    let late = world.delegate(&needing("c"));
    assert_has(world.wait(&late)["reason"].as_str().unwrap(), &["is no longer on main"]);
}

#[test]
fn a_follower_of_a_split_task_is_pointed_at_the_parts() {
    let world = World::new();
    let whole = world.attempt(&world.area_brief(WRONG));
    let script = "test -s a.txt && test -s b.txt || exit";
    let follower = world.delegate(&after(&world, &whole, world.file_brief("c", script)));
    let parts = ["a", "b"].map(|job| world.attempt(&world.file_brief(job, "")));
    world.ok(&["cancel", &whole]);
    assert_has(&world.ok(&["wait", &follower]), &["was cancelled", "briefdeck revise 2"]);
    world.ok(&["revise", &follower, &after(&world, "[3, 4]", world.file_brief("c", script))]);
    world.ok(&["approve", &parts[0]]);
    assert_eq!(world.wait(&follower)["reason"], "after #4");
    world.ok(&["approve", &parts[1]]);
    assert_eq!(world.wait(&follower)["verdict"], "verified");
}

#[test]
fn an_agent_that_cannot_start_holds_its_queue_and_one_resume_frees_it() {
    let world = World::with(PROJECT, "max_workers = 2");
    world.role(
        "worker",
        "test -e $NOTES/installed || exit 127; touch $BRIEFDECK_TASK; echo 'WORK_RESULT: DONE'",
    );
    let briefs = ["a", "b", "c", "d", "e", "f"].map(|job| world.file_brief(job, ""));
    let mut delegate = vec!["delegate", "--wait"];
    delegate.extend(briefs.iter().map(String::as_str));
    world.ok(&delegate);
    assert!(
        world.states().iter().filter(|state| *state == "paused").count() <= 3,
        "{:?}",
        world.states()
    );
    world.sh("touch $NOTES/installed");
    world.ok(&["resume", "1"]);
    world.ok(&["wait"]);
    assert_eq!(world.states(), ["review"; 6]);
}
