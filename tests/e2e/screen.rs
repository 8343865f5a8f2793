//! Work done through the interface, from the keyboard.

use std::fs;

use crate::harness::{
    CHECK, HOLD, PROJECT, RIGHT, SOURCE, Terminal, WRONG, World, assert_has, until,
};
use crate::scheduling::{delegate_to_model, with_model};

pub fn open(world: &World) -> Terminal {
    let terminal = world.terminal(&[]);
    terminal.shows(&["Briefs", "Workers", "Verify"]);
    terminal
}

impl Terminal {
    /// Types, and waits for what that should show.
    #[track_caller]
    pub fn step(&self, keys: &str, parts: &[&str]) {
        self.press(keys);
        self.shows(parts);
    }
}

#[test]
fn a_written_brief_lands_in_four_keys() {
    let world = World::new();
    let start = world.head();
    let brief = fs::read_to_string(world.area_brief(&format!("echo at-work; {RIGHT}"))).unwrap();
    let terminal = open(&world);
    terminal.step("n", &["EDITING"]);
    terminal.paste(&brief);
    terminal.shows(&[&format!("✓ {SOURCE}")]);
    terminal.step("\x14", &["red on the base"]);
    terminal.step("\x1b", &["d delegate"]);

    terminal.step("d", &["at-work", "✓ verified"]);
    terminal.step("3", &["$1 * $2", CHECK, "Everything passes."]);
    terminal.step("a", &["Land #1 on main?"]);
    assert_eq!(world.head(), start);
    terminal.step("y", &["Nothing is waiting"]);
    assert!(world.read(SOURCE).contains("$1 * $2"));
    assert_eq!(world.sh("git status --porcelain"), "");
    terminal.step("4", &["✓ landed", "1/1"]);
}

#[test]
fn a_comment_reaches_the_worker_and_an_escalated_brief_is_revised() {
    let world = World::new();
    let task = world.attempt(&world.area_brief(WRONG));
    let terminal = open(&world);
    terminal.step("3", &["$1 - $2", "wanted 12, got -1"]);
    terminal.step("]jcMultiply them.\x13r", &["Fix brief for #1", "Checks that failed"]);
    terminal.step("\x13", &["ESCALATED", "Attempt 1", "Attempt 2"]);
    assert!(world.note("area.worker.2").contains("Multiply them."));

    world.area_brief(RIGHT);
    terminal.step("B", &["Revise the brief of #1", "## Done when"]);
    terminal.step("\x05, multiplying\x13\r", &["VERIFIED"]);
    assert_eq!(world.show(&task)["title"], "Job «area», multiplying");
}

#[test]
fn the_advisor_s_fix_brief_is_what_the_worker_gets() {
    let world = World::new();
    world.attempt(&world.area_brief(WRONG));
    world.role("advisor", "echo '# Job «area»: use the product'; echo 'PLAN_WRITTEN: 1'");
    let terminal = open(&world);
    terminal.step("3F", &["The Advisor drafted a fix brief"]);
    terminal.step("r", &["Fix brief for #1", "use the product"]);
    terminal.step("\x13", &["ESCALATED"]);
    assert!(world.note("area.worker.2").contains("use the product"));
}

#[test]
fn a_conflict_is_updated_and_a_landing_is_undone() {
    let world = World::new();
    world.attempt(&world.area_brief(RIGHT));
    world.sh(&format!("{WRONG}; git commit -qam Meanwhile"));
    let terminal = open(&world);
    terminal.step("3", &["$1 * $2"]);
    terminal.step("ay", &["DID NOT LAND", "U update", "✗ Task #1 did not land. It conflicts"]);
    terminal.step("Uy", &["VERIFIED", "attempt 1/2", "$1 - $2"]);
    terminal.step("ay", &["Nothing is waiting"]);
    assert!(world.read(SOURCE).contains("$1 * $2"));
    terminal.step("4", &["u undo"]);
    terminal.step("uy", &["↺ undone"]);
    assert!(world.read(SOURCE).contains("$1 - $2"));
}

#[test]
fn a_running_model_gets_an_answer_to_each_request_and_a_message() {
    let script = r#"for tool in first second; do
            echo '{"type":"control_request","request_id":"'$tool'","request":{"subtype":"can_use_tool","tool_name":"Deploy","input":{"command":"install '$tool'"}}}'
            read -r answer; printf '%s\n' "$answer" > "$NOTES/$tool"
        done
        read -r message; printf '%s\n' "$message" > "$NOTES/message""#;
    let world = with_model("", script);
    delegate_to_model(&world);
    let terminal = open(&world);
    terminal.shows(&["asks you", "install first", "y allow"]);
    terminal.step("y", &["asks you", "install second"]);
    terminal.step("N", &["● working"]);
    terminal.step("m짧게 써 주세요\x13", &["you   짧게 써 주세요"]);
    until("the message arrives", || world.note("message").contains("짧게 써 주세요"));
    assert!(world.note("first").contains(r#""behavior":"allow""#));
    assert!(world.note("second").contains(r#""behavior":"deny""#));
}

#[test]
fn a_drag_puts_text_on_the_terminal_s_clipboard() {
    let world = World::new();
    world.attempt(&world.area_brief("echo copy-me"));
    let terminal = open(&world);
    terminal.press("2");
    let screen = terminal.shows(&["│ copy-me"]);
    let row = 1 + screen.lines().position(|line| line.starts_with("│ copy-me")).unwrap();
    terminal.step(&format!("\x1b[<0;3;{row}M\x1b[<32;9;{row}M\x1b[<0;9;{row}m"), &["Copied"]);
    until("it is sent", || terminal.written().contains("\x1b]52;c;Y29weS1tZQ=="));
}

#[test]
fn the_advisor_is_talked_with_and_its_draft_revises_a_task() {
    let world = World::new();
    let task = world.attempt(&world.area_brief(WRONG));
    world.ok(&["escalate", &task]);
    let better = world.brief("better", RIGHT, &[SOURCE], &[CHECK]);
    let ask =
        r#"[ -e "$NOTES/asked" ] || { touch "$NOTES/asked"; echo 'BLOCKED: Which shape?'; exit; }"#;
    world.role("advisor", &format!("{ask}\ncat '{better}'; echo 'PLAN_WRITTEN: 1'"));
    let terminal = open(&world);
    terminal.step("3S", &["Which shape?", "enter reply"]);
    terminal.step("\rRectangles.\r", &["✓ done", "│ Job «better»"]);
    terminal.step("g", &["▌Job «better»"]);
    terminal.press("B\r\r");
    until("the draft is put away", || !terminal.shows(&[]).contains("As the Worker"));
    terminal.step("3", &["Job «better»", "VERIFIED"]);
}

#[test]
fn a_shipment_shows_in_the_backlog_until_it_is_pushed() {
    let world = World::new();
    world.sh("git init -q --bare ../origin && git remote add origin ../origin");
    world.role("clarifier", "echo 'CLARIFY_RESULT: CLEAR'");
    world.role("advisor", &format!("cat '{}'; echo 'PLAN_WRITTEN: 1'", world.area_brief(RIGHT)));
    world.role("reviewer", "echo 'REVIEW_RESULT: PASS'");
    let terminal = open(&world);
    terminal.step("\x1bsMend the area\x13", &["Workflows", "ship: Mend the area", "✓ done"]);
    assert!(world.sh("git -C ../origin log --all --format=%s").contains("area"));
}

#[test]
fn an_approval_just_before_quitting_still_lands() {
    let world = World::new();
    let start = world.head();
    world.attempt(&world.area_brief(RIGHT));
    let mut terminal = open(&world);
    terminal.press("3ayq");
    terminal.ended();
    until("the work lands", || world.head() != start);
}

#[test]
fn a_question_is_answered_and_a_finding_becomes_a_brief() {
    let world = World::new();
    let ask =
        r#"[ -e "$NOTES/asked" ] || { touch "$NOTES/asked"; echo 'BLOCKED: Which unit?'; exit; }"#;
    world.attempt(&world.area_brief(&format!("{ask}\n{RIGHT}\necho 'FINDING: volume is missing'")));
    let terminal = open(&world);
    terminal.shows(&["asks you", "Which unit?"]);
    terminal.step("mMetres.\r", &["✓ verified"]);
    assert!(world.note("area.worker.1").contains("Metres."));
    terminal.step("4", &["Noticed during #1"]);
    terminal.step("\r", &["EDITING", "# volume is missing"]);
}

#[test]
fn a_running_worker_shows_its_diff_so_far_and_is_taken_over() {
    let mut world = World::new();
    world.env.insert("SHELL", "/bin/sh".into());
    world.hold();
    world.delegate(&world.area_brief(&format!("{WRONG}; echo half-way; {HOLD}")));
    let terminal = open(&world);
    terminal.shows(&["half-way"]);
    terminal.step("\r", &["$1 - $2", "diff so far"]);
    terminal.step("ty", &["You have the worktree of #1"]);
    terminal.step(&format!("{RIGHT}; exit\r"), &["VERIFIED", "$1 * $2"]);
}

#[test]
fn an_interactive_agent_is_typed_into_on_a_terminal_of_its_pane_s_size() {
    let world = World::new();
    let script = r#"echo ready; read -r line; echo "got $line on $(stty size)"; read -r _"#;
    world.configure(&format!(
        "[tiers.lightweight]\nagent = 'own'\n\
         [agents.own]\nkind = 'command'\ninteractive = true\ncommand = ['sh', '-c', '{script}']"
    ));
    world.delegate(&world.area_brief(""));
    let terminal = open(&world);
    terminal.shows(&["ready"]);
    terminal.step("iq 한글\r", &["TYPING", "got q 한글 on 41 156"]);
    terminal.step("\x1d1", &["Drafts"]);
}

#[test]
fn keys_reach_the_agent_that_has_the_keyboard_also_in_its_next_attempt() {
    let world = World::new();
    let script = r#"run=$BRIEFDECK_TASK.$BRIEFDECK_ATTEMPT; echo "ready $run"
        while read -r line && [ "$line" != bye ]; do echo "$run got $line"; done
        echo "WORK_RESULT: DONE""#;
    world.configure(&format!(
        "[tiers.lightweight]\nagent = 'own'\n\
         [agents.own]\nkind = 'command'\ninteractive = true\ncommand = ['sh', '-c', '''{script}''']"
    ));
    let [first, second] = ["one", "two"].map(|job| world.delegate(&world.file_brief(job, "")));
    let terminal = open(&world);
    terminal.shows(&["ready 1.1", "ready 2.1"]);
    terminal.step("ia\r\x1dlib\r", &["1.1 got a", "2.1 got b"]);
    terminal.step("\x1dhibye\r", &["Nothing changed"]);
    terminal.step("x", &["has no Worker running"]);
    world.ok(&["redelegate", &first]);
    terminal.shows(&["ready 1.2"]);
    terminal.step("c\r", &["1.2 got c"]);
    terminal.press("\x1dlilast\r\x1dq");
    until("the last keys arrive", || world.ok(&["log", &second]).contains("2.1 got last"));
}

#[test]
fn the_interface_finds_a_new_supervisor_when_its_own_is_killed() {
    let world = World::new();
    world.hold();
    world.delegate(&world.area_brief(&format!("echo started; {HOLD}; {RIGHT}")));
    let terminal = open(&world);
    terminal.shows(&["started"]);
    world.kill("supervise");
    terminal.shows(&["paused"]);
    world.release();
    terminal.step("u", &["✓ verified"]);
}

#[test]
fn keys_are_rebound_and_bad_settings_are_named() {
    let world = World::new();
    world.configure("[keys]\nnew = ['f2', 'N']");
    open(&world).step("nN", &["EDITING", "Untitled"]);
    for (settings, error) in [("[keys]\nnwe = 'N'", "`nwe`"), ("theme = 'drak'", "high-contrast")] {
        world.configure(settings);
        let mut terminal = world.terminal(&[]);
        terminal.shows(&[error]);
        assert_eq!(terminal.ended().code(), Some(2));
    }
}

#[test]
fn a_note_in_a_fix_brief_outlives_a_comment_and_the_interface() {
    let world = World::new();
    world.attempt(&world.area_brief(WRONG));
    let mut terminal = open(&world);
    terminal.step("3", &["$1 - $2"]);
    terminal.step("r", &["Checks that failed"]);
    terminal.step("Mind the sign.", &["Mind the sign."]);
    terminal.step("\x1b", &["re-delegate"]);
    terminal.step("c", &["Comment on"]);
    terminal.step("Multiply here.\x13", &["re-delegate", "Multiply here."]);
    terminal.step("r", &["Checks that failed", "Mind the sign."]);
    terminal.step("\x1b", &["re-delegate"]);
    terminal.press("q");
    terminal.ended();
    assert_has(&world.sh("cat .git/briefdeck/drafts/*.md"), &["Mind the sign.", "Multiply here."]);
}

#[test]
fn two_interfaces_on_one_draft_lose_neither_text() {
    let world = World::new();
    world.write(".git/briefdeck/drafts/one.md", "# Shared\n");
    let [first, second] = [open(&world), open(&world)];
    first.shows(&["Shared"]);
    first.step("\r early\x13", &["Shared early"]);
    second.shows(&["Shared early"]);

    // An editor of the person's own tells nobody.
    world.write(".git/briefdeck/drafts/one.md", "# Shared elsewhere\n");
    second.step("\r late\x13", &["changed elsewhere"]);
    let drafts = world.sh("cat .git/briefdeck/drafts/*.md");
    assert_has(&drafts, &["Shared elsewhere", "Shared early late"]);
}

#[test]
fn a_mended_gate_is_shown_before_it_is_adopted() {
    let world = World::with(PROJECT, "gate = ['no-such-tool']");
    let task = world.attempt(&world.area_brief(RIGHT));
    world.fails(1, &["approve", &task]);
    let terminal = open(&world);
    terminal.step("3", &["$1 * $2", "A adopt gate"]);
    world.configure("gate = ['test -e README.md']");
    terminal.step("A", &["under this gate?", "`test -e README.md`"]);
    terminal.step("y", &["Nothing is waiting"]);
    assert_has(&world.sh("git log -1"), &["Briefdeck-Gate: adopted"]);
}
