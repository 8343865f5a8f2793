//! From a brief to a landed commit, by way of every decision that a person can make.

use crate::harness::{CHECK, HOLD, PROJECT, RIGHT, SOURCE, WRONG, World, assert_has, until};

#[test]
fn honest_work_lands_on_approval_and_can_be_undone() {
    let world = World::new();
    let start = world.head();
    let id = world.attempt(&world.area_brief(RIGHT));
    assert_eq!(world.standing(&id), "review verified");
    assert_eq!(world.head(), start);
    assert_has(&world.ok(&["show", &id]), &["Everything passes.", CHECK, "✗ exit 1", "✓ passed"]);

    assert_has(&world.ok(&["approve", &id, "-m", "Multiply the sides"]), &["landed"]);
    assert_eq!(
        world.sh("git log -1 --format='%s on %P'"),
        format!("Multiply the sides on {start}")
    );
    assert_has(&world.read(SOURCE), &["$1 * $2"]);
    assert_eq!(world.sh("git status --porcelain"), "");

    assert_has(&world.ok(&["undo", &id]), &["undone by"]);
    assert_eq!(world.sh(&format!("git diff {start}; git rev-list --count HEAD")), "3");
}

#[test]
fn a_false_claim_goes_back_with_its_evidence() {
    let world = World::new();
    let script = format!(r#"if [ "$BRIEFDECK_ATTEMPT" = 1 ]; then {WRONG}; else {RIGHT}; fi"#);
    let id = world.attempt(&world.area_brief(&script));
    assert_eq!(world.standing(&id), "review failed");
    let shown = world.ok(&["show", &id]);
    assert_has(&shown, &["Everything passes.", "wanted 12, got -1", "briefdeck redelegate 1"]);
    assert_has(&world.fails(1, &["approve", &id]), &["--override"]);
    assert_has(&world.ok(&["show", &id, "--fix-brief"]), &["wanted 12, got -1"]);

    world.ok(&["redelegate", &id, "--note", "- Think of a rectangle."]);
    assert_eq!(world.standing(&id), "review verified");
    assert_has(&world.note("area.worker.2"), &["wanted 12, got -1", "Think of a rectangle."]);
    assert_has(&world.ok(&["log", &id]), &["worker · attempt 1", "worker · attempt 2"]);
}

#[test]
fn a_second_failure_escalates_until_the_brief_is_revised() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!("{WRONG}; echo kept > kept.txt")));
    world.write("../fix.md", "Try the other operator.\n");
    world.ok(&["redelegate", &id, "--brief", "../fix.md"]);
    assert_eq!(world.standing(&id), "escalated failed");
    assert_has(&world.note("area.worker.2"), &["Try the other operator."]);
    assert_has(&world.ok(&["show", &id]), &["Diagnosis", "briefdeck revise 1 FILE"]);
    assert_has(&world.fails(1, &["redelegate", &id]), &["revise"]);

    let better = world.brief("better", RIGHT, &[SOURCE, "kept.txt"], &[CHECK]);
    world.ok(&["revise", &id, &better, "--keep-work", "--tier-up"]);
    assert_eq!(world.standing(&id), "review verified");
    let task = world.show(&id);
    assert_eq!((&task["attempt"], &task["tier"]), (&1.into(), &"primary".into()));
    assert_has(&world.ok(&["diff", &id]), &["+kept"]);
}

#[test]
fn a_revised_brief_keeps_its_tier_when_the_default_one_cannot_run() {
    let absent = "[agents.absent]\nkind = 'acp'\ncommand = ['no-such-agent']";
    let world = World::with(PROJECT, &format!("[tiers.lightweight]\nagent = 'absent'\n{absent}"));
    world.ok(&["delegate", "--wait", "--tier", "fast", &world.area_brief(WRONG)]);
    world.ok(&["revise", "1", &world.brief("better", RIGHT, &[SOURCE], &[CHECK])]);
    assert_eq!(world.standing("1"), "review verified");
    assert_eq!(world.show("1")["tier"], "fast");
}

#[test]
fn flagged_work_lands_only_with_a_reason_that_is_kept() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!("{RIGHT}; echo true > src/more.sh")));
    assert_eq!(world.standing(&id), "review flagged");
    assert_eq!(world.show(&id)["flags"][0]["kind"], "scope");
    assert_has(&world.fails(1, &["approve", &id]), &["approving it takes a reason"]);
    assert_has(&world.fails(2, &["approve", &id, "--override", " "]), &["expected some text"]);
    world.ok(&["approve", &id, "--override", "The line is true."]);
    for form in [&["show", &id][..], &["show", &id, "--markdown"]] {
        assert_has(&world.ok(form), &["src/more.sh", "The line is true."]);
    }
}

#[test]
fn separate_briefs_run_together_and_overlapping_ones_in_turn() {
    let world = World::new();
    world.hold();
    let [a, b] = ["a", "b"].map(|job| world.file_brief(job, HOLD));
    let again = world.brief("again", "echo again >> a.txt", &["a.txt"], &["grep again a.txt"]);
    world.ok(&["delegate", &a, &b, &again]);
    until("two Workers run", || world.note("roles") == "worker\nworker\n");
    assert_has(&world.ok(&["status"]), &["working", "queued", "waits for #1"]);

    world.release();
    let states = world
        .json(&["wait"])
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["state"].clone())
        .collect::<Vec<_>>();
    assert_eq!(states, ["review", "review", "queued"]);
    world.ok(&["approve", "1", "#2"]);
    assert_eq!(world.standing("3"), "review verified");
    world.ok(&["approve", "3"]);
    assert_eq!(world.read("a.txt"), "a\nagain\n");
}

#[test]
fn a_question_pauses_the_task_and_spends_no_attempt() {
    let world = World::new();
    world.hold();
    let ask = r#"[ ! -e "$NOTES/hold" ] || { echo 'BLOCKED: In which unit?'; exit; }"#;
    let id = world.attempt(&world.area_brief(&format!("{ask}\n{RIGHT}")));
    assert_has(&world.ok(&["show", &id]), &["paused", "In which unit?", "resume 1 --note"]);
    assert_has(&world.fails(1, &["redelegate", &id]), &["is paused", "resume 1 --note"]);
    world.release();
    world.ok(&["resume", &id, "--note", "Metres."]);
    assert_eq!(world.standing(&id), "review verified");
    assert_has(&world.note("area.worker.1"), &["Metres."]);
}

#[test]
fn a_conflict_is_named_and_update_has_the_worker_resolve_it() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(RIGHT));
    world.sh(&format!("{WRONG}; git commit -qam Meanwhile"));
    assert_has(&world.fails(1, &["approve", &id]), &[SOURCE, "update"]);
    assert_has(world.json(&["approve", &id])[0]["refused"].as_str().unwrap(), &[SOURCE]);
    world.ok(&["update", &id]);
    assert_eq!(world.standing(&id), "review verified");
    world.ok(&["approve", &id]);
    assert_has(&world.read(SOURCE), &["$1 * $2"]);
}

#[test]
fn a_person_can_escalate_take_over_and_finish_by_hand() {
    let mut world = World::new();
    world.env.insert("SHELL", "/bin/sh".into());
    let id = world.attempt(&world.area_brief(WRONG));
    assert_has(&world.ok(&["escalate", &id]), &["escalated"]);

    let task = &world.json(&["take-over", &id])[0];
    assert_eq!(task["state"], "paused");
    world.sh(&format!("cd {}; echo '# Sides.' >> {SOURCE}", task["worktree"]));
    world.ok(&["rerun", &id]);
    assert_eq!(world.standing(&id), "review failed");

    let mut terminal = world.terminal(&["take-over", &id]);
    terminal.shows(&["is yours"]);
    terminal.press(&format!("{RIGHT}; exit\r"));
    assert!(terminal.ended().success());
    assert_eq!(world.standing(&id), "review verified");
}

#[test]
fn cancelling_keeps_the_work_and_findings_outlive_the_supervisor() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!("{RIGHT}; echo 'FINDING: No perimeter'")));
    let task = &world.json(&["cancel", &id])[0];
    assert_eq!(task["state"], "cancelled");
    assert_has(&world.sh(&format!("git show {}:{SOURCE}", task["snapshot"])), &["$1 * $2"]);
    world.ok(&["stop"]);
    assert_has(&world.ok(&["findings"]), &["No perimeter", "from #1"]);
    assert_eq!(world.json(&["findings"])[0]["task"], 1);
}

#[test]
fn a_later_role_is_told_the_findings_that_are_known() {
    let world = World::new();
    world.role("reviewer", "echo 'REVIEW_RESULT: PASS'");
    let id = world.attempt(&world.area_brief(&format!("{RIGHT}; echo 'FINDING: No perimeter'")));
    world.ok(&["review", &id]);
    let prompt = world.sh("cat $NOTES/*.reviewer.1");
    assert_has(&prompt, &["Findings that are already known", "\n> No perimeter"]);
}

#[test]
fn a_race_is_ranked_and_landing_one_runner_cancels_the_rest() {
    let world = World::new();
    let script = format!(r#"if [ "$BRIEFDECK_TASK" = 1 ]; then {WRONG}; else {RIGHT}; fi"#);
    let brief = world.area_brief(&script);
    let listed = world.ok(&["delegate", &brief, "--race", "fast,primary", "--wait"]);
    assert_has(listed.lines().next().unwrap(), &["#2", "verified", "race 1 of 2", "primary"]);
    assert_eq!(world.json(&["status"])[0]["id"], 2);
    world.ok(&["approve", "2"]);
    until("the loser is cancelled", || world.show("1")["state"] == "cancelled");
}

#[test]
fn a_reviewers_blocker_stands_until_a_person_rejects_it() {
    let world = World::new();
    world.role(
        "reviewer",
        "echo 'BLOCKER: 90 src/area.sh:2 Overflows'; echo 'REVIEW_RESULT: BLOCK'",
    );
    let id = world.attempt(&world.area_brief(RIGHT));
    assert_has(&world.ok(&["review", &id]), &["flagged", "1  blocker src/area.sh:2: Overflows"]);
    assert_ne!(world.run(&["rule", &id, "2", "reject", "No such remark."]).code, Some(0));
    assert_has(&world.ok(&["rule", &id, "1", "reject", "Sides are small."]), &["verified"]);
    assert_has(&world.ok(&["show", &id]), &["rejected: Sides are small."]);
}

#[test]
fn the_advisor_asks_and_then_drafts_what_a_person_delegates() {
    let world = World::new();
    world.role("advisor", "echo 'BLOCKED: Of which shape?'");
    let asked = world.fails(1, &["plan", "Areas are wrong."]);
    assert_has(&asked, &["Of which shape?", "briefdeck plan --answer 1"]);
    assert_has(&world.ok(&["status"]), &["plan 1", "asks you"]);

    world.role("advisor", &format!("cat {}; echo 'PLAN_WRITTEN: 1'", world.area_brief(RIGHT)));
    let draft = &world.json(&["plan", "--answer", "1", "Rectangles."])[0];
    assert_eq!(draft["checks"][0], CHECK);
    assert_eq!(world.json(&["status"]).to_string(), "[]");
    let id = world.delegate(draft["path"].as_str().unwrap());
    assert_eq!(world.standing(&id), "review verified");
}
