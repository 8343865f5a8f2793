//! What starts when: free Workers, `after`, overlapping scopes, rate limits and budgets.

use crate::harness::{HOLD, PROJECT, World, assert_has, until};

/// Gives a brief front matter, and returns its path.
pub fn with_front(world: &World, brief: String, front: &str) -> String {
    world.write(&brief, &format!("---\n{front}\n---\n{}", world.read(&brief)));
    brief
}

/// A world whose agent `model` speaks Claude Code's protocol. It runs `script`, then ends its turn
/// with the fields in `$result`.
pub fn with_model(settings: &str, script: &str) -> World {
    let world = World::new();
    let program = format!(
        r#"read -r prompt
        printf '%s\n' "$*" "$prompt" > "$NOTES/turn"
        model=claude-small-1 result='"result":"WORK_RESULT: DONE","total_cost_usd":0.75,"modelUsage":{{"claude-small-1":{{}}}}'
        echo '{{"type":"system","subtype":"init","session_id":"s1","model":"claude-small-1"}}'
        echo x > "$BRIEFDECK_TASK.txt"
        {script}
        echo '{{"type":"assistant","message":{{"model":"'$model'","content":[]}}}}'
        echo '{{"type":"result","subtype":"success",'"$result"'}}'"#
    );
    world.write("../scripts/model.sh", &program);
    let path = world.root.join("scripts/model.sh");
    world.configure(&format!(
        "{settings}\n[agents.model]\nkind = 'claude'\ncommand = ['sh', {path:?}]"
    ));
    world
}

pub fn delegate_to_model(world: &World) -> String {
    let args = ["delegate", "-m", "Add a file", "--check", "ls *.txt", "--agent", "model"];
    world.json(&args)[0]["id"].to_string()
}

#[test]
fn no_more_than_max_workers_run_unless_a_person_says_so() {
    let world = World::with(PROJECT, "max_workers = 1");
    world.hold();
    let [first, second, third] =
        ["a", "b", "c"].map(|job| world.delegate(&world.file_brief(job, HOLD)));
    assert_has(&world.ok(&["show", &second]), &["queued", "free Worker"]);
    world.ok(&["resume", &third]);
    until("the third starts", || world.show(&third)["state"] == "working");
    assert_eq!(world.show(&second)["state"], "queued");
    world.release();
    for id in [first, second, third] {
        assert_eq!(world.standing(&id), "review verified");
    }
}

#[test]
fn a_task_starts_from_what_it_comes_after_even_if_it_is_older_and_overlaps() {
    let world = World::new();
    let append = |job| {
        world.brief(
            job,
            "echo $JOB >> README.md",
            &["README.md"],
            &[&format!("grep {job} README.md")],
        )
    };
    let late = with_front(&world, append("late"), "after: early.md");
    world.ok(&["delegate", &late, &append("middle"), &append("early")]);
    for id in ["3", "1", "2"] {
        assert_eq!(world.standing(id), "review verified");
        world.ok(&["approve", id]);
    }
    assert_eq!(world.read("README.md"), "Shapes.\nearly\nlate\nmiddle\n");
}

#[test]
fn a_cancelled_dependency_pauses_its_dependants() {
    let world = World::new();
    let first = world.delegate(&world.file_brief("a", ""));
    let second = world.delegate(&with_front(&world, world.file_brief("b", ""), "after: a"));
    assert_eq!(world.standing(&second), "queued");
    world.ok(&["cancel", &first]);
    assert_eq!(world.standing(&second), "paused");
    assert_has(&world.ok(&["show", &second]), &["#1", "cancelled"]);
    world.ok(&["resume", &second]);
    assert_eq!(world.standing(&second), "review verified");
}

#[test]
fn cycles_and_unknown_dependencies_are_refused() {
    let world = World::new();
    let a = with_front(&world, world.file_brief("a", ""), "after: b");
    let b = with_front(&world, world.file_brief("b", ""), "after: a");
    assert_has(&world.fails(2, &["delegate", &a, &b]), &["cycle"]);
    assert_has(&world.fails(2, &["delegate", &a]), &["`b`", "no task"]);
    assert_eq!(world.json(&["status"]), serde_json::json!([]));

    world.attempt(&world.file_brief("a", ""));
    world.delegate(&b);
    assert_has(
        &world
            .fails(2, &["revise", "1", &with_front(&world, world.file_brief("a", ""), "after: b")]),
        &["cycle"],
    );
}

#[test]
fn uncommitted_edits_in_scope_are_named_at_delegation() {
    let world = World::new();
    world.write("a.txt", "mine");
    world.write("other.txt", "mine");
    let said = world.run(&["delegate", &world.file_brief("a", "")]).stderr;
    assert!(said.contains("uncommitted edits to a.txt") && !said.contains("other.txt"), "{said}");
    let history = world.show("1")["history"].take();
    assert_has(&history.to_string(), &["uncommitted edits to a.txt"]);
}

#[test]
fn a_failed_setup_spends_no_attempt() {
    let world = World::with(
        PROJECT,
        r#"setup = ['test ! -e "$NOTES/hold" || { echo no network; false; }']"#,
    );
    world.hold();
    let id = world.attempt(&world.file_brief("a", ""));
    assert_has(&world.ok(&["show", &id]), &["paused", "no network"]);
    world.release();
    world.ok(&["resume", &id]);
    assert_eq!(
        (world.standing(&id).as_str(), &world.show(&id)["attempt"]),
        ("review verified", &1.into())
    );
}

/// Reports a rate limit that lifts in `seconds`, the first time that it runs.
fn limited_once(seconds: u32) -> String {
    format!(
        r#"if mkdir "$NOTES/limited" 2>/dev/null; then
        echo '{{"type":"rate_limit_event","rate_limit_info":{{"status":"rejected","resetsAt":'$(($(date +%s) + {seconds}))'}}}}'
        result='"is_error":true,"api_error_status":429,"result":"Limit reached"'
        fi"#
    )
}

#[test]
fn a_rate_limit_holds_that_agents_queue_and_no_other() {
    let world = with_model("", &limited_once(3600));
    let limited = delegate_to_model(&world);
    assert_eq!(world.standing(&limited), "paused");
    let held = delegate_to_model(&world);
    assert_has(&world.ok(&["show", &held]), &["queued", "model is rate limited"]);
    assert_eq!(world.standing(&world.delegate(&world.file_brief("a", ""))), "review verified");
    world.ok(&["resume", &limited]);
    assert_eq!([world.standing(&limited), world.standing(&held)], ["review verified"; 2]);
}

#[test]
fn a_rate_limit_lifts_itself() {
    let world = with_model("", &limited_once(2));
    let id = delegate_to_model(&world);
    until("the task goes on", || world.show(&id)["verdict"] == "verified");
    assert_has(&world.ok(&["show", &id]), &["paused"]);
    assert_eq!(world.show(&id)["attempt"], 1);
}

#[test]
fn a_reading_role_waits_out_a_rate_limit() {
    let reply = r##"result='"result":"# Add\n## To do\n- `a.txt`\n## Done when\n- `ls a.txt`\nPLAN_WRITTEN: 1"'"##;
    // `echo` would turn each `\n` into a line break.
    let verbatim = r#"echo() { printf '%s\n' "$*"; }"#;
    let world = with_model("", &format!("{verbatim}\n{reply}\n{}", limited_once(2)));
    world.write(".briefdeck/roles/advisor.md", "---\nagent: model\n---\n");
    assert_has(&world.ok(&["plan", "Add a file."]), &["advisor is rate limited", "ls a.txt"]);
}

#[test]
fn a_spent_budget_pauses_until_it_is_raised() {
    for key in ["task", "day"] {
        let world = with_model(&format!("budget.{key} = 0.5"), "");
        let id = delegate_to_model(&world);
        assert_eq!(world.standing(&id), "review verified");
        world.ok(&["redelegate", &id, "--note", "Polish it."]);
        assert_eq!(world.standing(&id), "paused");
        assert_has(&world.ok(&["show", &id]), &[&format!("budget.{key}"), "$0.75"]);

        world.sh(
            "sed s/0.5/5/ .briefdeck/config.toml > ../raised; mv ../raised .briefdeck/config.toml",
        );
        world.ok(&["resume", &id]);
        assert_eq!(world.standing(&id), "review verified");
        assert_has(&world.note("turn"), &["--resume=s1", "Polish it."]);
    }
}

#[test]
fn the_notify_command_hears_of_a_task_as_text() {
    let world = World::with(
        PROJECT,
        r#"notify = 'echo "$BRIEFDECK_STATE: $BRIEFDECK_TITLE" > "$NOTES/heard"'"#,
    );
    world.role("worker", "echo x > x.txt; echo 'WORK_RESULT: DONE'");
    world.ok(&["delegate", "-m", "Mind $(this); and that", "--check", "test -s x.txt"]);
    until("the command runs", || world.note("heard") == "review: Mind $(this); and that\n");
}
