//! What a script needs of the command line.

use crate::harness::{RIGHT, SOURCE, WRONG, World, assert_has};

fn ids(tasks: serde_json::Value) -> Vec<u64> {
    tasks.as_array().unwrap().iter().map(|task| task["id"].as_u64().unwrap()).collect()
}

#[test]
fn a_command_runs_as_if_started_in_another_folder() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(&format!("{RIGHT}; echo x > src/extra.sh")));
    world.sh(&format!("cd /; briefdeck -C '{}/src' drop {id} extra.sh", world.repo.display()));
    assert_eq!(world.standing(&id), "review verified");
    assert_has(&world.fails(2, &["status", "-C", "nowhere"]), &["Cannot enter nowhere"]);
}

#[test]
fn a_decision_takes_several_tasks_and_goes_on_past_a_refusal() {
    let world = World::new();
    for job in ["a", "b", "c"] {
        world.attempt(&world.file_brief(job, ""));
    }
    assert_eq!(ids(world.json(&["rerun", "1", "3", "1"])), [1, 3]);
    world.ok(&["wait"]);
    world.ok(&["approve", "2"]);
    assert_has(&world.fails(1, &["cancel", "1", "2", "3"]), &["#2 is landed"]);
    assert_eq!(world.states(), ["cancelled", "landed", "cancelled"]);
    assert_has(&world.fails(2, &["resume", "1", "3", "--note", "Go."]), &["one task"]);
}

#[test]
fn status_is_narrowed_by_state_or_number_and_wait_exits_by_the_verdict() {
    let world = World::new();
    world.attempt(&world.file_brief("a", ""));
    world.attempt(&world.area_brief(WRONG));
    world.attempt(&world.brief("words", "echo More. >> README.md", &["README.md"], &[]));
    world.attempt(&world.file_brief("b", "echo 'BLOCKED: Which?'; exit"));
    world.ok(&["approve", "1"]);
    assert_eq!(ids(world.json(&["status", "--state", "landed,paused"])), [1, 4]);
    assert_eq!(ids(world.json(&["status", "--state", "needs-you"])), [2, 3, 4]);
    assert_eq!(ids(world.json(&["status", "1", "3"])), [1, 3]);
    assert_eq!(world.ok(&["status", "--state", "working"]), "");
    assert_has(&world.fails(2, &["status", "--state", "done"]), &["landed"]);

    world.ok(&["wait", "1", "3", "--require", "unproven"]);
    let refusal = world.fails(1, &["wait", "--require", "verified"]);
    assert_has(&refusal, &["#2 is failed, #3 is unproven, #4 is paused"]);
    world.ok(&["cancel", "3"]);
    assert_has(&world.fails(1, &["wait", "3", "--require", "unproven"]), &["#3 is cancelled"]);
}

#[test]
fn the_advisor_s_server_does_not_start_for_a_worker() {
    let world = World::new();
    world.attempt(&world.file_brief("a", "briefdeck mcp < /dev/null 2> $NOTES/said"));
    assert_has(&world.note("said"), &["not for an agent that it runs"]);
}

#[test]
fn findings_are_dismissed_by_number() {
    let world = World::new();
    world.attempt(&world.file_brief("a", "echo 'FINDING: One.'; echo 'FINDING: Two.'"));
    assert_eq!(ids(world.json(&["findings", "--dismiss", "1"])), [2]);
    assert_has(&world.fails(2, &["findings", "--dismiss", "1"]), &["no open finding 1"]);
}

#[test]
fn wait_outlasts_the_move_of_a_stack() {
    let world = World::new();
    world.delegate(&world.file_brief("a", "for n in 1 2 3; do echo x > extra$n; done"));
    world.ok(&["delegate", "--on", "1", &world.file_brief("b", "")]);
    world.ok(&["delegate", "--on", "2", &world.file_brief("c", "")]);
    assert_eq!(world.wait("3")["verdict"], "verified");
    for (file, awaited) in
        [("extra1", &["1", "2", "3"][..]), ("extra2", &["2", "3"]), ("extra3", &["3"])]
    {
        world.ok(&["drop", "1", file]);
        let tasks = world.json(&[&["wait"], awaited].concat());
        let top = tasks.as_array().unwrap().last().unwrap();
        assert_eq!(top["verdict"], "verified");
        assert!(!world.sh(&format!("git ls-tree --name-only {}", top["snapshot"])).contains(file));
    }
}

#[test]
fn a_long_one_line_task_is_whole_in_its_commit_message() {
    let world = World::new();
    world.role("worker", &format!("{RIGHT}; echo 'WORK_RESULT: DONE'"));
    let job = format!(
        "Make `area` in {SOURCE} multiply its two arguments, since adding them gives the wrong \
         size for every room but a square of two."
    );
    world.ok(&["delegate", "--wait", "-m", &job]);
    world.ok(&["approve", "1"]);
    assert!(world.sh("git log -1 --format=%s").ends_with('…'));
    assert!(world.sh("git log -1 --format=%b").starts_with(&format!("{job}\n\nBriefdeck-Task")));
}

#[test]
fn a_picture_beside_a_brief_is_located_for_its_worker() {
    let world = World::new();
    world.write("tasks/shots/a b.png", "");
    world.write("tasks/total.md", "# Total\n\n## To do\nMend this:\n![Wrong](shots/a%20b.png)\n");
    let prompt = world.json(&["check", "tasks/total.md"])[0]["prompt"].to_string();
    assert_has(&prompt, &["/tasks/shots/a b.png"]);
}

#[test]
fn escalated_work_that_passed_is_not_said_to_have_gone_wrong() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(RIGHT));
    world.ok(&["escalate", &id]);
    let diagnosis = world.show(&id)["diagnosis"].to_string();
    assert!(diagnosis.contains("passed its checks") && !diagnosis.contains("wrong"), "{diagnosis}");
}

#[test]
fn the_queue_that_a_missing_agent_held_goes_on_with_the_mended_settings() {
    let world = World::new();
    let settings = |program: &str| {
        format!(
            "max_workers = 2\n[agents.other]\nkind = 'command'\n\
             command = ['{program}', '-c', 'touch $BRIEFDECK_TASK; echo WORK_RESULT: DONE']"
        )
    };
    world.configure(&settings("no-such-shell"));
    let briefs = ["a", "b", "c", "d"].map(|job| world.file_brief(job, ""));
    let delegate = ["delegate", "--wait", "--agent", "other"];
    world.ok(&[delegate, briefs.each_ref().map(String::as_str)].concat());
    assert_eq!(world.states(), ["paused", "paused", "queued", "queued"]);
    world.configure(&settings("sh"));
    world.ok(&["resume", "1", "2"]);
    world.ok(&["wait"]);
    assert_eq!(world.states(), ["review"; 4]);
}
