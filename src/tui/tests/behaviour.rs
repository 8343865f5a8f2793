//! What keys, pastes and the mouse lead to.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::samples::{BRIEF, draft, remark, task};
use super::{Bench, ago};
use crate::api::{Annotation, Decision, Error, Steer};
use crate::config::Land;
use crate::task::*;
use crate::tui::message::{Approving, Call, Effect, Message};
use crate::tui::overlay::Purpose;

const TASK: TaskId = TaskId(3);

fn reviewing(verdict: Verdict) -> (Bench, crate::api::Shown) {
    let mut bench = Bench::new();
    let shown = bench.totals(3, verdict);
    bench.announce(&shown);
    bench.press("3");
    (bench, shown)
}

/// A bench with verified work that changes `before` to `after`.
fn changing(before: &[(&str, &str)], after: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new();
    bench.announce(&bench.reviewed(3, before, after, Verdict::Verified));
    bench
}

impl Bench {
    fn mouse(&mut self, kind: MouseEventKind, at: Position) {
        self.input(Event::Mouse(MouseEvent {
            kind,
            column: at.x,
            row: at.y,
            modifiers: KeyModifiers::NONE,
        }));
    }

    fn drag(&mut self, from: Position, to: Position) {
        self.mouse(MouseEventKind::Down(MouseButton::Left), from);
        self.mouse(MouseEventKind::Drag(MouseButton::Left), to);
        self.mouse(MouseEventKind::Up(MouseButton::Left), to);
    }

    fn last_comment(&self) -> &Comment {
        match self.calls.last() {
            Some(Call::Annotate(_, Annotation::Comment(comment))) => comment,
            other => panic!("{other:?} is no comment"),
        }
    }
}

#[test]
fn approval_names_the_snapshot_that_was_on_the_screen() {
    let (mut bench, seen) = reviewing(Verdict::Verified);
    bench.press("a");
    let mut later = seen.clone();
    later.dossier.task.snapshot = Some(bench.commit(&[("late.txt", "unread\n")]));
    bench.announce(&later);
    assert_eq!(bench.calls, []);
    bench.press("y");
    let seen = seen.dossier.task.snapshot.unwrap();
    assert_eq!(
        bench.calls,
        [Call::Approve(Approving {
            task: TASK,
            seen,
            land: Some(Land::Branch),
            ..Approving::default()
        })]
    );
}

#[test]
fn flagged_work_needs_a_reason() {
    let (mut bench, _) = reviewing(Verdict::Flagged);
    bench.press("a\r");
    assert_eq!(bench.calls, []);
    bench.press("Meant.\r");
    assert!(
        matches!(&bench.calls[..], [Call::Approve(approving)] if approving.reason.as_deref() == Some("Meant."))
    );
}

#[test]
fn keys_work_with_korean_input_on_and_a_paste_is_no_key() {
    let (mut bench, _) = reviewing(Verdict::Verified);
    bench.input(Event::Paste("a\ny\n".into()));
    bench.press("ㅁ");
    bench.input(Event::Paste("y".into()));
    assert_eq!(bench.calls, []);
    bench.press("ㅛ");
    assert!(matches!(bench.calls[..], [Call::Approve(_)]));
}

#[test]
fn an_unavailable_command_says_why() {
    let mut bench = Bench::new();
    bench.announce(&bench.escalated());
    bench.press("3r");
    bench.find("#3 is escalated, so its brief is now the suspect");
    assert_eq!(bench.calls, []);
}

#[test]
fn a_gate_that_was_already_red_is_tried_again_and_not_sent_back() {
    let (mut bench, mut shown) = reviewing(Verdict::Verified);
    let gate = crate::task::Obstacle::Gate {
        command: "make".into(),
        output: "error\n".repeat(20),
        log: None,
        held_out: false,
        already_red: true,
        changed_to: None,
    };
    let refused = Some(crate::api::Error::refused(&gate));
    shown.dossier.task.life.state = State::Review { obstacle: Some(gate) };
    bench.announce(&shown);
    let text = bench.text();
    let keys = text.lines().last().unwrap();
    assert!(keys.starts_with(" a approve") && !keys.contains("re-delegate"), "{keys}");

    let task = shown.dossier.task;
    bench.send(Message::Approved(vec![crate::api::Approval { task, refused }]));
    bench.find(&format!("a on {TASK}  try again, once the gate passes on the target"));
}

#[test]
fn a_comment_covers_the_new_lines_of_its_range() {
    let (mut bench, _) = reviewing(Verdict::Failed);
    bench.press("]cWhy?\x13");
    assert_eq!((bench.last_comment().place.line, bench.last_comment().place.old), (Some(5), true));
    bench.drag(bench.find("def total"), bench.find("price - count"));
    bench.press("cMultiply.\x13");
    let Comment { place, through, code, text } = bench.last_comment();
    assert_eq!(
        (place.to_string().as_str(), place.old, *through),
        ("shop/price.py:4", false, Some(5))
    );
    assert_eq!(code, "def total(cart):\n    return sum(price - count for price, count in cart)");
    assert_eq!(text, "Multiply.");
}

#[test]
fn text_that_was_left_or_refused_comes_back() {
    let (mut bench, _) = reviewing(Verdict::Failed);
    let open = |bench: &mut Bench, seed: &str| {
        bench.press("r");
        bench.send(Message::Seed(Purpose::FixBrief(TASK), Ok(seed.into())));
    };
    open(&mut bench, "drafted");
    bench.press(" mine\x1b");
    open(&mut bench, "drafted");
    bench.press("\x13");
    let brief = Some("drafted mine".into());
    assert_eq!(
        bench.calls.last(),
        Some(&Call::Decide(TASK, Decision::Redelegate { note: None, brief }))
    );
    bench.refuse("The disk is full.");
    open(&mut bench, "drafted");
    bench.find("drafted mine");
    assert!(matches!(&bench.app.close()[..], [Call::Save(_, _, text)] if text == "drafted mine"));
}

#[test]
fn a_note_typed_before_the_fix_brief_arrives_is_kept() {
    let (mut bench, _) = reviewing(Verdict::Failed);
    let sent = |note, brief| Call::Decide(TASK, Decision::Redelegate { note, brief });
    bench.press("rEarly.\x13");
    assert_eq!(bench.calls.last(), Some(&sent(Some("Early.".into()), None)));
    bench.press("rMulti");
    bench.send(Message::Seed(Purpose::FixBrief(TASK), Ok("# Fix\n\nIt failed.".into())));
    bench.press("ply.\x13");
    assert_eq!(bench.calls.last(), Some(&sent(None, Some("# Fix\nMultiply.\nIt failed.".into()))));
}

#[test]
fn ctrl_c_copies_a_selection_and_otherwise_leaves_the_text() {
    let mut bench = Bench::new();
    bench.press("nab");
    bench.input(Event::Key(KeyEvent::new(KeyCode::Left, KeyModifiers::SHIFT)));
    bench.press("\x03");
    assert!(matches!(&bench.effects[..], [Effect::Copy(text)] if text == "b"));
    bench.press("\x03");
    bench.find("d delegate");
}

#[test]
fn a_small_panel_shows_the_lines_that_tell_of_the_failure() {
    let (mut bench, mut shown) = reviewing(Verdict::Failed);
    let run = &mut shown.dossier.attempts[0].evidence.as_mut().unwrap().checks[0].rerun;
    run.excerpt = format!("Error: no such cart\n{}Ran 2 tests", "at a frame\n-----\n".repeat(20));
    bench.announce(&shown);
    bench.resize((80, 24));
    assert!(bench.find("Error: no such cart").y < bench.find("Ran 2 tests").y);
    assert!(!bench.text().contains("-----"));
}

#[test]
fn a_review_finding_is_ruled_on_where_it_shows() {
    let (mut bench, mut shown) = reviewing(Verdict::Verified);
    shown.dossier.attempts[0].remarks.push(remark());
    bench.announce(&shown);
    bench.press("fNCounts are validated.\r");
    let ruling = Ruling::Rejected { reason: "Counts are validated.".into() };
    assert_eq!(bench.calls, [Call::Annotate(TASK, Annotation::Rule { remark: 0, ruling })]);
}

#[test]
fn a_long_diff_scrolls_and_is_searched_through_files_that_never_loaded() {
    let file = |file| {
        (format!("{file:02}.txt"), (0..150).map(|line| format!("at {file}/{line}.\n")).collect())
    };
    let files: Vec<(String, String)> = (0..20).map(file).collect();
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let mut bench = changing(&[], &files);
    for (keys, line) in [
        ("3", "at 0/0."),
        ("G", "at 19/149."),
        ("/at 9/77\r", "at 9/77."),
        ("+s", "at 9/77."),
        ("{k", "at 7/149."),
        ("g}", "at 1/0."),
    ] {
        bench.press(keys);
        bench.find(line);
    }
    bench.press("\x04\x04");
    bench.find("Diff · 01.txt");
}

#[test]
fn a_large_file_shows_its_start_first_and_an_early_jump_reaches_its_true_end() {
    let text: String = (0..60_000).map(|line| format!("line {line}.\n")).collect();
    let mut bench = changing(&[], &[("a.txt", &text)]);
    bench.app.input(Event::Key(KeyCode::Char('3').into()));
    while !bench.text().contains("line 0.") {
        assert!(bench.step());
    }
    assert!(bench.text().contains("─ …"), "{}", bench.text());
    bench.press("G");
    bench.find("line 59999.");
    bench.press("g");
    bench.find("─ +60000 −0");
}

#[test]
fn a_wrapped_line_loses_no_character_to_a_wide_line_number() {
    let before = "old\n".repeat(1500) + &"§".repeat(300) + "\n";
    let mut bench = changing(&[("a.txt", &before)], &[("a.txt", "new\n")]);
    bench.press("3G");
    assert_eq!(bench.text().matches('§').count(), 300);
}

#[test]
fn more_context_from_a_hunks_heading_stays_at_that_hunk() {
    let lines = |changed: &str| -> String {
        let line = |at| format!("line {at}{}\n", if at % 10 == 9 { changed } else { "" });
        (0..300).map(line).collect()
    };
    let (before, after) = (lines(""), lines("!"));
    let mut bench = changing(&[("a.txt", &before)], &[("a.txt", &after)]);
    bench.press("3Gkkkkk+");
    bench.find("line 296");
}

#[test]
fn the_next_task_opens_once_one_is_approved() {
    let (mut bench, mut shown) = reviewing(Verdict::Verified);
    bench.announce(&bench.totals(4, Verdict::Failed));
    bench.find("VERIFIED");
    shown.dossier.task.life.state = State::Landing;
    bench.announce(&shown);
    bench.find("FAILED");
}

#[test]
fn a_whole_brief_replaces_an_untouched_template_and_is_saved_before_it_is_delegated() {
    let mut bench = Bench::new();
    bench.press("n\x1b");
    assert_eq!(bench.calls, [], "an untouched template is no draft");
    bench.press("n");
    bench.input(Event::Paste(BRIEF.replace('\n', "\r")));
    bench.press("- Last\x1bdd");
    let [Call::Save(key, _, saved), Call::Delegate(sent, _)] = &bench.calls[..] else {
        panic!("{:?}", bench.calls)
    };
    assert_eq!(*saved, format!("{BRIEF}- Last"));
    assert_eq!(sent, &[(Some(*key), saved.clone().into())]);
}

#[test]
fn a_draft_keeps_what_was_typed_over_an_old_listing_or_a_failed_save() {
    let mut bench = Bench::new();
    bench.send(Message::Drafts(vec![draft("one", "# One")]));
    bench.press("\r more\x13");
    bench.send(Message::Drafts(vec![draft("one", "# One")]));
    let Some(Call::Save(key, ..)) = bench.calls.pop() else { panic!("nothing was saved") };
    bench.send(Message::Saved(key, Err(Error::refused("the disk is full"))));
    bench.send(Message::Drafts(Vec::new()));
    bench.find("The draft is not saved: the disk is full");
    assert!(matches!(&bench.app.close()[..], [Call::Save(_, _, text)] if text == "# One more"));
}

#[test]
fn the_cursor_sits_at_the_caret_after_wide_text() {
    let mut bench = Bench::new();
    bench.press("n가나다");
    let title = bench.find("# 가나다");
    assert_eq!(bench.cursor, Some(Position::new(title.x + 8, title.y)));
}

#[test]
fn a_permission_request_notifies_once_and_is_answered_by_its_id() {
    let mut bench = Bench::new();
    let question = Some(Question { id: "q1".into(), text: "May I?".into() });
    let asking = task(3, "Fix totals", State::Working { question });
    bench.announce(&asking);
    bench.announce(&asking);
    assert!(matches!(&bench.effects[..], [Effect::Notify(text)] if text.contains("#3 Fix totals")));
    bench.press("2N");
    assert_eq!(
        bench.calls,
        [Call::Steer(TASK, Steer::Answer { question: "q1".into(), allow: false })]
    );
}

#[test]
fn a_drag_copies_from_one_pane_only() {
    let mut bench = Bench::new();
    for (id, log) in [(1, "left one\nleft two\n"), (2, "right one\nright two\n")] {
        bench.announce(&bench.working(id, "Work", LogKind::Terminal, log));
    }
    bench.mouse(MouseEventKind::Down(MouseButton::Left), bench.find("Workers"));
    bench.drag(bench.find("one"), bench.find("right two"));
    assert!(matches!(&bench.effects[..], [Effect::Copy(text)] if text == "one\nleft two"));
}

#[test]
fn the_clock_runs_only_for_a_timer_in_view() {
    let (mut bench, _) = reviewing(Verdict::Verified);
    bench.announce(&task(4, "Work", State::Working { question: None }));
    assert_eq!(bench.stale_in, None);
    bench.press("2");
    assert_eq!(bench.stale_in, Some(8_000), "it has worked for 1:52, and shows minutes");
}

#[test]
fn a_worker_that_writes_nothing_for_minutes_is_said_to_be_silent() {
    let mut bench = Bench::new();
    bench.press("2");
    for (id, written) in [(1, 30), (2, 200)] {
        let mut shown = bench.working(id, "Work", LogKind::Terminal, "text\n");
        let task = &mut shown.dossier.task;
        task.since = ago(600);
        let log = std::fs::File::open(&task.log.as_ref().unwrap().path).unwrap();
        let seconds = ago(written).as_second().cast_unsigned();
        log.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
        bench.announce(&shown);
    }
    assert_eq!(bench.find("silent"), bench.find("silent 3m"));
    assert!(bench.find("silent").x > bench.find("#2 Work").x);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..proptest::test_runner::Config::with_cases(8)
    })]

    #[test]
    fn no_run_of_keys_panics(keys in "[\\x1b\\x1b\\r\\t\\x13\\x15\\x04\\x1a1-4a-zA-Z\\[\\]{}<>/:+` 가-]{150}") {
        let (mut bench, _) = reviewing(Verdict::Flagged);
        let mut escalated = bench.escalated();
        escalated.dossier.task.id = TaskId(4);
        bench.announce(&escalated);
        bench.resize((80, 24));
        for (count, key) in keys.chars().enumerate() {
            // Or the run would spend itself in the first text box.
            bench.press(&format!("{key}{}", if count % 4 == 0 { "\x1b" } else { "" }));
        }
    }
}
