//! The real Claude Code, Codex, Gemini CLI and opencode, against a mock model.
//!
//! These run when `BRIEFDECK_TEST_AGENTS` names the folder that `tests/agents/install` prints.

use serde_json::{Value, json};

use crate::harness::{CHECK, RIGHT, SOURCE, WRONG, World, assert_has, finish, until};

/// Makes a test of a case for each of the agents named.
macro_rules! each {
    ($($case:ident: $($agent:ident)+;)+) => {$(
        mod $case {$(
            #[test]
            fn $agent() {
                crate::agents::with_real_agents(|| super::$case(stringify!($agent)));
            }
        )+}
    )+};
}

mod adapters;
mod model;

use model::{Model, programs, with_real_agents};

each! {
    a_false_claim_is_sent_back_fixed_and_landed: claude codex;
    a_task_is_finished: gemini opencode;
    the_work_is_watched_and_approved_in_the_interface: claude codex;
    a_crash_in_mid_command_leaves_only_the_work: claude codex;
}

const CLAIM: &str = "All checks pass.\nWORK_RESULT: DONE";

fn connected(steps: Value) -> (World, Model) {
    let (mut world, model) = (World::new(), Model::serve(steps));
    let variables = model.connect(&world.root.join("home"));
    world.env.extend(variables.into_iter().map(|(name, value)| (name, value.into())));
    let path = format!("{}:{}", programs().display(), world.env["PATH"].display());
    world.env.insert("PATH", path.into());
    (world, model)
}

fn delegate(world: &World, agent: &str) -> String {
    world.json(&["delegate", &world.area_brief(""), "--agent", agent])[0]["id"].to_string()
}

fn a_false_claim_is_sent_back_fixed_and_landed(agent: &str) {
    let (world, model) = connected(json!([
        {"run": WRONG}, {"say": CLAIM},
        {"run": RIGHT}, {"run": CHECK}, {"say": CLAIM},
    ]));
    let id = delegate(&world, agent);
    assert_eq!(world.standing(&id), "review failed", "{}", world.show(&id));

    world.ok(&["redelegate", &id, "--note", "Multiply them."]);
    assert_eq!(world.standing(&id), "review verified", "{}", world.show(&id));
    // One conversation holds the first claim, the rerun's output and the note.
    let requests = model.requests();
    assert_has(
        &requests[2].to_string(),
        &["All checks pass.", "wanted 12, got -1", "Multiply them."],
    );
    assert!(requests.iter().all(|request| request["model"] == requests[0]["model"]));
    let task = world.show(&id);
    assert_eq!((&task["model"], &task["attempt"]), (&requests[0]["model"], &json!(2)));
    assert_eq!(
        (&task["usage"]["input_tokens"], &task["unconfined"]),
        (&json!(5000), &json!(false))
    );
    assert_has(&world.ok(&["log", &id]), &[CHECK, "All checks pass."]);

    world.ok(&["approve", &id]);
    assert_eq!(world.sh("git diff --name-only HEAD^ HEAD"), SOURCE);
    world.sh(CHECK);
}

fn the_work_is_watched_and_approved_in_the_interface(agent: &str) {
    let (world, _model) =
        connected(json!([{"run": CHECK}, {"run": RIGHT}, {"run": CHECK}, {"say": CLAIM}]));
    let terminal = crate::screen::open(&world);
    delegate(&world, agent);
    terminal.step("2", &["run   ", "✗ exit 1", "wanted 12, got 7", "4k tok", "✓ verified"]);
    terminal.step("3", &["All checks pass.", "$1 * $2"]);
    terminal.step("ay", &["Nothing is waiting"]);
}

fn a_task_is_finished(agent: &str) {
    let fixed = "area() {\n    echo $(($1 * $2))\n}\n";
    let (world, _model) = connected(json!([
        {"run": format!("rm {SOURCE}")}, {"write": SOURCE, "text": fixed}, {"run": CHECK}, {"say": CLAIM},
    ]));
    world.configure("[tiers.lightweight]\nagent = 'gemini'\nmodel = 'gemini-2.5-pro'");
    let id = delegate(&world, agent);
    assert_eq!(world.standing(&id), "review verified", "{}", world.show(&id));
    world.ok(&["approve", &id]);
    assert_eq!(world.read(SOURCE), fixed);
}

/// Claude Code's sandbox puts empty files in the worktree for as long as a command runs.
fn a_crash_in_mid_command_leaves_only_the_work(agent: &str) {
    let (world, _model) = connected(
        json!([{"run": format!("{RIGHT}; touch $NOTES/edited; sleep 7101")}, {"say": CLAIM}]),
    );
    let id = delegate(&world, agent);
    until("the command runs", || world.notes.join("edited").exists());
    assert_eq!(world.ok(&["diff", &id]).matches("diff --git").count(), 1);
    world.kill(crate::harness::PROGRAM);
    world.kill(if agent == "claude" { "--input-format" } else { "app-server" });
    assert_eq!(world.standing(&id), "paused");
    until("the command is gone", || world.processes("sleep 7101").is_empty());
    world.ok(&["resume", &id]);
    assert_eq!(world.standing(&id), "review verified", "{}", world.show(&id));
}

#[test]
fn doctor_finds_each_program_and_shows_no_key() {
    with_real_agents(|| {
        let (world, _model) = connected(json!([]));
        let report = world.ok(&["doctor"]);
        let paths = ["claude", "codex", "gemini", "opencode"].map(|name| programs().join(name));
        assert_has(&report, &paths.each_ref().map(|path| path.to_str().unwrap()));
        assert_has(&report, &["ANTHROPIC_API_KEY is set"]);
        assert!(!report.contains("mock-secret") && !report.contains("cannot start"), "{report}");
    });
}

#[test]
fn claude_code_as_the_advisor_delegates_and_reads_the_evidence() {
    with_real_agents(|| {
        let brief =
            format!("# Job «area»\n\n## To do\n- Edit `{SOURCE}`.\n\n## Done when\n- `{CHECK}`\n");
        let (world, model) = connected(json!([
            {"call": "mcp__briefdeck__delegate", "with": {"brief": brief}},
            {"call": "mcp__briefdeck__wait", "with": {"ids": [1]}},
            {"call": "mcp__briefdeck__show", "with": {"id": 1}},
            {"say": "The Worker's claim is false."},
        ]));
        world.area_brief(WRONG);
        let servers =
            json!({"mcpServers": {"briefdeck": {"command": "briefdeck", "args": ["mcp"]}}});
        let mut claude = world.command("claude");
        claude.args(["-p", "Have the area fixed.", "--allowedTools", "mcp__briefdeck"]);
        let ran = finish(claude.args(["--mcp-config", &servers.to_string()]));
        assert_has(&ran.stdout, &["claim is false"]);

        let last = model.requests().pop().unwrap();
        assert_has(&last["messages"].to_string(), &["failed", "wanted 12, got -1"]);
        assert!(!last["tools"].to_string().contains("mcp__briefdeck__approve"));
        assert_eq!(world.standing("1"), "review failed");
    });
}
