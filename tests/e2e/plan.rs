//! The Advisor inside Briefdeck.

use serde_json::Value;

use crate::harness::{CHECK, RIGHT, WRONG, World, assert_has, until};
use crate::ship::plans;

fn titles(briefs: &Value) -> Vec<&str> {
    briefs.as_array().unwrap().iter().map(|brief| brief["title"].as_str().unwrap()).collect()
}

/// The Advisor's latest prompt, whichever job it names.
fn prompt(world: &World) -> String {
    world.sh("cat \"$NOTES/$(ls -At $NOTES | grep advisor | head -n 1)\"")
}

#[test]
fn the_advisor_asks_and_then_drafts_and_changes_nothing() {
    let world = World::new();
    world.role("advisor", "echo meddled >> README.md; echo 'BLOCKED: Which shapes?'");
    assert_has(&world.fails(1, &["plan", "Mend {{ areas }}."]), &["Which shapes?", "--answer 1"]);
    plans(&world, &[world.area_brief(RIGHT), world.file_brief("notes", "")]);
    let briefs = world.json(&["plan", "--answer", "1", "Rectangles."]);
    assert_eq!(titles(&briefs), ["Job «area»", "Job «notes»"]);
    assert_has(&prompt(&world), &["Mend {{ areas }}.", "Which shapes?", "Rectangles."]);
    assert_eq!(
        (world.json(&["status"]).to_string(), world.sh("git status --short")),
        ("[]".into(), String::new())
    );
    assert_eq!(
        world.standing(&world.attempt(briefs[0]["path"].as_str().unwrap())),
        "review verified"
    );
}

#[test]
fn a_file_that_is_no_brief_is_refused_and_the_advisor_turns_it_into_drafts() {
    let world = World::new();
    world.write("../tasks.json", r#"{"tasks": [{"title": "Mend the area"}]}"#);
    assert_has(&world.fails(2, &["delegate", "../tasks.json"]), &["this is JSON", "plan FILE"]);
    plans(&world, &[world.area_brief(RIGHT)]);
    assert_eq!(titles(&world.json(&["plan", "../tasks.json"])), ["Job «area»"]);
    assert_has(&prompt(&world), &["Turn ../tasks.json into briefs", "Mend the area"]);
    assert_has(&world.fails(2, &["plan", "../taks.json"]), &["There is no file ../taks.json"]);
}

#[test]
fn a_suggested_command_runs_only_once_it_is_accepted() {
    let world = World::new();
    let file = world.area_brief(RIGHT);
    let brief = "# Job «area»\n## Done when\n- `touch $NOTES/ran` leaves a note\n";
    std::fs::write(&file, brief).unwrap();
    assert_has(&world.ok(&["check", "--run", &file]), &["suggestion: `touch", "--accept 3"]);
    world.attempt(&file);
    assert_eq!(world.sh("ls $NOTES | grep -cx ran || true"), "0");
    assert_has(&world.fails(2, &["check", &file, "--accept", "2"]), &["Line 2 has no suggestion"]);
    world.ok(&["check", "--run", &file, "--accept", "3"]);
    assert_eq!(world.sh("ls $NOTES | grep -cx ran"), "1");
}

#[test]
fn briefs_with_problems_go_back_once() {
    let world = World::new();
    let brief = world.area_brief(RIGHT);
    let bad =
        format!("printf -- '---\\ntier: medium\\n---\\n'; cat {brief}; echo 'PLAN_WRITTEN: 1'");
    world.role("advisor", &format!("if grep -q problems $NOTES/area.advisor.1; then cat {brief}; echo 'PLAN_WRITTEN: 1'; else {bad}; fi"));
    assert_eq!(world.json(&["plan", "Mend it."])[0]["problems"].to_string(), "[]");
    assert_has(&prompt(&world), &["no tier named `medium`"]);

    world.role("advisor", &bad);
    assert_has(&world.json(&["plan", "Mend it."])[0]["problems"].to_string(), &["medium"]);
    assert_eq!(world.note("roles").lines().count(), 4);
}

#[test]
fn a_plan_that_lost_a_brief_on_the_way_goes_back() {
    let world = World::new();
    world.role("advisor", &format!("cat {}; echo 'PLAN_WRITTEN: 2'", world.area_brief(RIGHT)));
    let ran = world.run(&["plan", "Mend it."]);
    assert_has(&(ran.stdout + &ran.stderr), &["states 2 as the number of briefs, and holds 1"]);
    assert_eq!(world.note("roles"), "advisor\nadvisor\n");
}

#[test]
fn talking_on_replaces_drafts_but_keeps_edits_and_brings_evidence() {
    let world = World::new();
    let noisy = world.area_brief(&format!("echo Began; echo LOG-LINE; seq 30; {WRONG}"));
    plans(&world, &[noisy, world.file_brief("edited", ""), world.file_brief("stale", "")]);
    let first = world.json(&["plan", "Mend it."]);
    let path = |index: usize| first[index]["path"].as_str().unwrap();
    world.attempt(path(0));
    world.write(path(1), &world.read(path(1)).replace("None.", "My own words."));

    world.role("advisor", "echo 'Because they are independent.'");
    assert_has(
        &world.ok(&["plan", "--answer", "1", "Why three?"]),
        &["Because they are independent."],
    );
    let told = prompt(&world);
    assert_has(&told, &["Why three?", "My own words.", "is failed", "wanted 12, got -1"]);
    assert!(!told.contains("LOG-LINE"), "{told}");

    plans(&world, &[world.file_brief("fresh", "")]);
    let second = world.json(&["plan", "--answer", "1", "Replace the last."]);
    assert_eq!(titles(&second), ["Job «fresh»", "Job «edited»"]);
    assert!(!std::path::Path::new(path(2)).exists());
}

/// A failed task with a held-out check, whose every attempt is wrong in its own way.
fn failed_task(world: &World) -> String {
    let brief = world
        .area_brief("printf 'area() { echo %s; }' $BRIEFDECK_ATTEMPT > src/area.sh; echo Began; echo LOG-LINE; seq 30; echo No database");
    world.write(&brief, &(world.read(&brief) + "\n## Held out\n- `echo hidden-check; false`\n"));
    world.attempt(&brief)
}

#[track_caller]
fn assert_told_evidence_alone(world: &World, evidence: &[&str]) {
    let told = prompt(world);
    assert_has(&told, evidence);
    assert!(!told.contains("LOG-LINE") && !told.contains("hidden-check"), "{told}");
}

#[test]
fn the_advisor_drafts_a_fix_brief_from_the_evidence() {
    let world = World::new();
    failed_task(&world);
    plans(&world, &[world.brief("mend", "", &["src/area.sh"], &[CHECK])]);
    let terminal = world.terminal(&[]);
    terminal.shows(&["Job «area»"]);
    terminal.press("3");
    terminal.shows(&["wanted 12"]);
    terminal.press("F");
    terminal.shows(&["drafted a fix brief"]);
    terminal.press("r");
    terminal.shows(&["Job «mend»"]);
    assert_told_evidence_alone(&world, &["wanted 12, got 1"]);
}

#[test]
fn the_advisor_splits_an_escalated_task_which_keeps_its_held_out_checks() {
    let world = World::new();
    let id = failed_task(&world);
    world.ok(&["redelegate", &id]);
    assert_eq!(world.standing(&id), "escalated failed");
    plans(&world, &[world.file_brief("first", ""), world.file_brief("second", "")]);
    let terminal = world.terminal(&[]);
    terminal.shows(&["Job «area»"]);
    terminal.press("3");
    terminal.shows(&["ESCALATED"]);
    terminal.press("S");
    let drafts = || world.sh("ls .git/briefdeck/drafts/*.md 2>/dev/null || true");
    until("both drafts are there", || drafts().lines().count() == 2);
    assert_told_evidence_alone(&world, &["wanted 12, got 1", "wanted 12, got 2", "No database"]);
    let last = world.json(&["check", drafts().lines().last().unwrap()]);
    assert_eq!(last[0]["held_out"][0], "echo hidden-check; false");
}

#[test]
fn a_teams_planner_plans_and_a_file_that_is_passed_over_is_named() {
    let world = World::new();
    world.write(".claude/agents/planner.md", "---\nname: Planner\n---\nPlan as our team does.");
    world.write(".claude/agents/implementer.md", "---\ntools: Read\n---\nOnly look.");
    plans(&world, &[world.area_brief(RIGHT)]);
    let problems = world.json(&["plan", "Mend it."])[0]["problems"].to_string();
    assert_has(&prompt(&world), &["Plan as our team does."]);
    assert_has(&problems, &["implementer.md does not play the worker"]);
}
