//! The examiner, with a scripted one. The project's check is green before the work and after it.

use crate::harness::{HOLD, RIGHT, SOURCE, WRONG, World, assert_has, until};
use crate::ship::{SHIP, plans, pushed, shipping};

const GREEN: &str = "sh -n src/area.sh";
const FILE: &str = "tests/exam_area.sh";
const WRITTEN: &str = "echo 'TEST: sh tests/exam_area.sh'; echo 'EXAM_RESULT: WRITTEN'";
const EXAMPLE: &str = r#"[ "$(area 70 3)" = 210 ] || { echo "not so: $(area 70 3)"; exit 1; }"#;

fn examiner(world: &World, test: &str, then: &str) {
    world.role("examiner", &format!("cat > {FILE} <<'END'\n. {SOURCE}\n{test}\nEND\n{then}"));
}

fn examined(test: &str) -> World {
    let world = World::new();
    world.configure("examine = 'always'\nmax_attempts = 3");
    examiner(&world, test, WRITTEN);
    world
}

fn brief(world: &World, script: &str) -> String {
    world.brief("area", script, &[SOURCE], &[GREEN])
}

fn calls(world: &World) -> usize {
    world.note("roles").matches("examiner").count()
}

fn wrong_then_right() -> String {
    format!("if [ $BRIEFDECK_ATTEMPT = 1 ]; then {WRONG}; else {RIGHT}; fi")
}

#[test]
fn red_then_green_is_proof_and_neither_sees_the_other() {
    let world = examined(EXAMPLE);
    let saw =
        format!("until [ -e $NOTES/worked ]; do sleep 0.05; done; cat {SOURCE} > $NOTES/base");
    examiner(&world, EXAMPLE, &format!("{saw}\n{WRITTEN}"));
    let pinned = format!("git -C {:?} rev-parse -q --verify refs/briefdeck/1/exam-0", world.repo);
    let look = "{ ls -R; git log --all --stat; } > $NOTES/saw";
    world.hold();
    let id =
        world.delegate(&brief(&world, &format!("{RIGHT}; touch $NOTES/worked; {HOLD}; {look}")));
    until("the tests are pinned", || !world.sh(&format!("{pinned} || true")).is_empty());
    world.release();

    assert_eq!(world.standing(&id), "review verified");
    assert_has(&world.note("base"), &["$1 + $2"]);
    assert_has(&world.note("saw"), &["area.sh"]);
    assert!(!world.note("saw").contains("exam_") && !world.ok(&["diff", &id]).contains("exam_"));
    assert_has(&world.ok(&["show", &id, "--markdown"]), &["fails on the base, passes on the work"]);
}

#[test]
fn a_red_test_is_a_flag_until_it_is_rejected() {
    let world = examined(EXAMPLE);
    let id = world.attempt(&brief(&world, WRONG));
    assert_eq!(world.standing(&id), "review flagged");
    assert_eq!(world.show(&id)["flags"][0]["kind"], "examined");
    assert_has(&world.ok(&["show", &id]), &["= 210", "not so: 67", "exam 1 1 reject"]);
    assert_has(&world.fails(2, &["exam", &id, "2", "reject"]), &["test 2 did not run"]);
    world.ok(&["exam", &id, "1", "reject"]);
    assert_eq!(world.standing(&id), "review unproven");
    world.ok(&["rerun", &id]);
    assert_eq!(world.standing(&id), "review unproven");
}

#[test]
fn a_test_that_passes_on_the_files_that_it_failed_on_is_flaky_and_no_proof() {
    let world = World::new();
    let luck = world.root.join("luck");
    world.configure("examine = 'always'");
    examiner(&world, &format!("[ -e {luck:?} ] || exit 1\n{EXAMPLE}"), WRITTEN);
    let id = world.attempt(&brief(&world, RIGHT));
    assert_eq!(world.standing(&id), "review flagged");
    world.write("../luck", "");
    world.ok(&["exam", &id, "1", "send"]);
    assert_eq!(world.standing(&id), "review unproven");
    assert_has(&world.ok(&["show", &id]), &["test 1", "is flaky"]);
}

#[test]
fn a_test_that_is_sent_serves_the_next_attempt_after_a_restart_and_a_collection() {
    let world = examined(EXAMPLE);
    let id = world.attempt(&brief(&world, &wrong_then_right()));
    world.ok(&["stop"]);
    world.sh("git gc -q --prune=now");
    world.ok(&["exam", &id, "1", "send"]);
    assert_eq!(world.standing(&id), "review verified");
    assert_has(&world.note("area.worker.2"), &["= 210", "not so: 67"]);
    assert_eq!(calls(&world), 1);
    assert_has(&world.fails(1, &["exam", &id, "1", "reject"]), &["passes on the work"]);
}

#[test]
fn a_kept_test_lands_with_the_work_and_may_not_be_weakened() {
    let world = examined(EXAMPLE);
    let script = format!(
        "case $BRIEFDECK_ATTEMPT in 1) {WRONG};; 2) {RIGHT}; cp {FILE} $NOTES/kept; echo true > {FILE};; \
         3) cp $NOTES/kept {FILE};; esac"
    );
    let id = world.attempt(&brief(&world, &script));
    for (decision, kind) in
        [(&["exam", &id, "1", "keep"][..], "examined"), (&["redelegate", &id], "tests-altered")]
    {
        world.ok(decision);
        assert_has(&world.wait(&id)["flags"].to_string(), &[kind]);
    }
    world.ok(&["redelegate", &id]);
    assert_eq!(world.standing(&id), "review verified");
    world.ok(&["approve", &id]);
    assert_has(&world.read(FILE), &["= 210"]);
}

#[test]
fn a_test_that_is_green_on_both_or_cannot_start_proves_nothing_and_flags_nothing() {
    for (test, said) in [
        ("area 1 1", "passes on both"),
        ("if then", "has a syntax error"),
        ("no_such_helper 3", "it needs `no_such_helper`"),
    ] {
        let world = examined(test);
        let id = world.attempt(&brief(&world, WRONG));
        assert_eq!(world.standing(&id), "review unproven", "{test}");
        assert_has(&world.ok(&["show", &id]), &[said]);
    }
}

#[test]
fn what_the_examiner_does_to_the_code_is_thrown_away() {
    let world = examined(EXAMPLE);
    examiner(&world, EXAMPLE, &format!("{RIGHT}\n{WRITTEN}"));
    assert_eq!(world.standing(&world.attempt(&brief(&world, WRONG))), "review flagged");
}

#[test]
fn a_breakdown_is_a_note_and_a_rerun_tries_again() {
    let world = examined(EXAMPLE);
    world.role("examiner", "echo 'The service is overloaded.'; exit 1");
    let id = world.attempt(&brief(&world, RIGHT));
    assert_eq!(world.standing(&id), "review unproven");
    assert_has(&world.ok(&["show", &id]), &["The examiner wrote no tests."]);
    examiner(&world, EXAMPLE, WRITTEN);
    world.ok(&["rerun", &id]);
    assert_eq!(world.standing(&id), "review verified");
}

#[test]
fn an_examiner_that_a_stop_cut_short_is_called_again() {
    let world = examined(EXAMPLE);
    examiner(&world, EXAMPLE, &format!("{HOLD}\n{WRITTEN}"));
    world.hold();
    let id = world.delegate(&brief(&world, RIGHT));
    until("the examiner runs", || calls(&world) == 1);
    world.ok(&["stop"]);
    world.release();
    world.ok(&["resume", &id]);
    assert_eq!(world.standing(&id), "review verified");
}

#[test]
fn one_exam_and_one_rejection_serve_a_whole_race() {
    let world = examined(EXAMPLE);
    world.run(&["delegate", &brief(&world, WRONG), "--race", "fast,primary", "--wait"]);
    assert_eq!(["1", "2"].map(|id| world.standing(id)), ["review flagged"; 2]);
    assert_eq!(calls(&world), 1);
    world.ok(&["exam", "2", "1", "reject"]);
    assert_eq!(["1", "2"].map(|id| world.standing(id)), ["review unproven"; 2]);
}

#[test]
fn front_matter_wins_over_the_setting_and_auto_calls_no_command_agent() {
    for (setting, front, called) in
        [("auto", "", 0), ("always", "examine: never", 0), ("never", "examine: always", 1)]
    {
        let world = examined(EXAMPLE);
        world.configure(&format!("examine = '{setting}'"));
        let path = brief(&world, RIGHT);
        world.write(&path, &format!("---\ntier: fast\n{front}\n---\n{}", world.read(&path)));
        world.attempt(&path);
        assert_eq!(calls(&world), called, "{setting}, {front}");
        world.write(&path, "---\nexamine: yes\n---\n# Job\n\n## To do\n- It.\n");
        assert_has(&world.fails(2, &["delegate", &path]), &["`auto`, `always` or `never`"]);
    }
}

#[test]
fn unattended_a_red_test_reaches_the_worker_only_if_the_reviewer_upholds_it() {
    for (result, reaches) in [("BLOCK", true), ("PASS", false)] {
        let world = shipping("examine = 'always'");
        examiner(&world, EXAMPLE, WRITTEN);
        let judge = format!(
            "if grep -q '= 210' $NOTES/$JOB.reviewer.$BRIEFDECK_ATTEMPT; \
             then echo 'REVIEW_RESULT: {result}'; else echo 'REVIEW_RESULT: PASS'; fi"
        );
        world.role("reviewer", &judge);
        plans(&world, &[brief(&world, &wrong_then_right())]);
        world.ok(SHIP);
        assert_eq!(pushed(&world), "Job «area»");
        assert_eq!(world.note("area.worker.2").contains("= 210"), reaches, "{result}");
    }
}
