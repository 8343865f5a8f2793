//! Reading a diff and its failures, and a light hand on the work.

use std::collections::BTreeSet;

use super::Bench;
use super::samples::{BRIEF, reading};
use crate::api::{Approval, Decision, Error, LaterBrief, Shown};
use crate::task::*;
use crate::tui::message::{Call, Message, Visit};
use crate::tui::overlay::Purpose;

const TASK: TaskId = TaskId(3);

fn showing(shown: impl FnOnce(&Bench) -> Shown) -> Bench {
    let mut bench = Bench::new();
    bench.announce(&shown(&bench));
    bench.press("3");
    bench
}

fn evidence(shown: &mut Shown) -> &mut Evidence {
    shown.dossier.attempts[0].evidence.as_mut().unwrap()
}

fn two_hunks(bench: &Bench) -> Shown {
    let before = [("a.txt", "one\ntwo\nthree\nfour\nfive\n")];
    bench.reviewed(3, &before, &[("a.txt", "ONE\ntwo\nthree\nfive\n")], Verdict::Verified)
}

/// Work on one file of its scope, with twelve generated files beside it.
fn sprawling(bench: &Bench) -> Shown {
    let generated = Vec::from_iter((0..12).map(|at| format!("api/gen/type{at:02}.ts")));
    let paths = generated.iter().map(String::as_str).chain(["web/src/cart.ts", "web/src/price.ts"]);
    let after = Vec::from_iter(paths.map(|path| (path, path)));
    let mut shown = bench.reviewed(3, &[], &after, Verdict::Verified);
    let flag = |path: &String| {
        Flag::new(FlagKind::Scope, format!("{path} was added outside the scope.")).at(path, None)
    };
    evidence(&mut shown).flags = generated.iter().map(flag).collect();
    shown.dossier.task.life.verdict = Some(Verdict::Flagged);
    shown.dossier.brief.scope = vec!["web/src/".into()];
    shown
}

/// The output of tape, with 2,000 assertions of which these fail.
fn tape(bench: &Bench, name: &str, failing: &[u32]) -> Run {
    let assertion = |at| match failing.contains(&at) {
        true => format!(
            "# parses {name}\nnot ok {at} is equal\n  ---\n    expected: 'a'\n    actual:   'b'\n  ...\n"
        ),
        false => format!("# throws an error on bad input\nok {at} fails as expected\n"),
    };
    let output = (1..=2000).map(assertion).collect::<String>() + "# tests 2000\n# fail  1\n";
    let excerpt = crate::evidence::excerpt(&output, true);
    Run {
        outcome: Outcome::Failed { code: 1 },
        excerpt,
        log: bench.log(name, &output),
        ..Run::default()
    }
}

#[test]
fn a_hunk_is_dropped_once_that_is_confirmed() {
    let mut bench = showing(two_hunks);
    bench.press("]jjX");
    bench.find("Go to a changed line");
    bench.press("]X");
    bench.snapshot("verify_dropping");
    assert_eq!(bench.calls, []);
    bench.press("y[Xy");
    let picked = |call: &Call| match call {
        Call::Decide(TASK, Decision::DropLines(lines)) => {
            (lines.removed.clone(), lines.added.clone())
        }
        other => panic!("{other:?} drops no lines"),
    };
    let expected = [([4].into(), BTreeSet::new()), ([1].into(), [1].into())];
    assert_eq!(Vec::from_iter(bench.calls.iter().map(picked)), expected);
}

#[test]
fn the_editor_opens_on_the_line_as_the_work_has_it() {
    let mut bench = showing(two_hunks);
    bench.press("E]]E");
    let at = |line| {
        Call::Visit(
            TASK,
            Visit::Editor(Place { path: "a.txt".into(), line: Some(line), old: false }),
        )
    };
    assert_eq!(bench.calls, [at(1), at(4)]);
}

#[test]
fn files_in_scope_come_first_and_a_folder_folds_and_drops_as_one() {
    let mut bench = showing(sprawling);
    assert!(bench.find("web/src/cart.ts ─").y < bench.find("api/gen/type00.ts ─").y);
    bench.press("\t\tjj\r");
    bench.snapshot("verify_tree");
    bench.press("Xy");
    let [Call::Decide(TASK, Decision::Drop { paths })] = &bench.calls[..] else {
        panic!("{:?}", bench.calls)
    };
    assert!(paths.len() == 12 && paths.iter().all(|path| path.starts_with("api/gen/")));
}

#[test]
fn ignored_whitespace_leaves_the_real_change_and_is_said() {
    let mut bench = showing(|bench| {
        let before = [("a.py", "run()\n"), ("b.py", "x = 1\n")];
        let after = [("a.py", "if ready:\n    run()\n"), ("b.py", "x  =  1\n")];
        bench.reviewed(3, &before, &after, Verdict::Verified)
    });
    bench.find("− run()");
    bench.press("W");
    for text in ["whitespace ignored", "+ if ready:", "only whitespace changed"] {
        bench.find(text);
    }
    assert!(!bench.text().contains("− run()"));
}

#[test]
fn the_failure_comes_first_and_one_key_goes_through_the_others() {
    let mut bench = showing(|bench| {
        let mut shown = bench.totals(3, Verdict::Verified);
        shown.dossier.task.life.verdict = Some(Verdict::Failed);
        for (name, failing) in [("parse", &[258, 1400][..]), ("print", &[7])] {
            let rerun = tape(bench, name, failing);
            let command = format!("tape test/{name}.js");
            evidence(&mut shown).checks.push(Check { command, rerun, ..Check::default() });
        }
        shown
    });
    bench.snapshot("verify_failure");
    for failure in ["not ok 258", "not ok 1400", "not ok 7 ", "not ok 258"] {
        bench.press(".");
        bench.find(failure);
    }
    bench.press("\x1b\t\t\t");
    bench.find("ok 257 fails as expected");
}

#[test]
fn the_output_is_that_of_the_gate_that_refused_the_landing() {
    let mut bench = showing(|bench| {
        let mut shown = bench.totals(3, Verdict::Verified);
        let run = tape(bench, "gate", &[258]);
        let obstacle = Some(Obstacle::Gate {
            command: "npm test".into(),
            output: run.account(),
            log: Some(run.log),
            held_out: false,
            already_red: false,
            changed_to: None,
        });
        shown.dossier.task.life.state = State::Review { obstacle };
        shown
    });
    bench.snapshot("verify_gate");
    let task = bench.dossiers[&TASK].dossier.task.clone();
    let refused = task.state().reason().map(Error::refused);
    bench.send(Message::Approved(vec![Approval { task, refused }]));
    assert_eq!(bench.text().matches("not ok 258").count(), 2, "the notice names it too");
    bench.press("O");
    assert!(bench.find("ok 257 fails").y < bench.find("not ok 258").y);
}

#[test]
fn a_long_claim_keeps_its_first_line_and_new_tests_read_as_proof() {
    let mut bench = showing(|bench| {
        let mut shown = bench.totals(3, Verdict::Verified);
        let check = &mut evidence(&mut shown).checks[0];
        check.new_tests = check.baseline.replace(check.rerun.clone());
        shown.dossier.task.log = bench.working(3, "", LogKind::Terminal, "").dossier.task.log;
        shown.dossier.attempts[0].claim.summary =
            "Totals now multiply.\n\n- Changed `total`.\n- Left `label` alone.\n- Ran the tests."
                .into();
        shown
    });
    bench.snapshot("verify_new_tests");
}

#[test]
fn unproven_work_says_what_would_prove_it() {
    let mut bench = showing(|bench| {
        let mut shown = bench.totals(3, Verdict::Unproven);
        let evidence = evidence(&mut shown);
        evidence.checks[0].baseline = Some(evidence.checks[0].rerun.clone());
        let missing =
            "The checks pass without the work too. A test that fails on the base would prove it.";
        evidence.notes.push(Flag::new(FlagKind::Unproven, missing));
        shown
    });
    bench.snapshot("verify_unproven");
}

#[test]
fn a_revision_is_written_with_completion_and_a_live_reading() {
    let mut bench = showing(Bench::escalated);
    bench.press("B");
    bench.send(Message::Seed(Purpose::Revise(TASK), Ok(BRIEF.into())));
    bench.send(Message::Files(vec!["src/queue.test.ts".into()]));
    bench.press("\t\t\r- Test it in `que");
    let asked = |text: &str, run| Call::CheckLater {
        task: TASK,
        kind: LaterBrief::Revision,
        text: text.into(),
        run,
    };
    assert!(bench.calls.ends_with(&[asked(BRIEF, false)]), "one reading is asked for at a time");
    bench.send(Message::ReadLater {
        text: BRIEF.into(),
        tried: false,
        readings: Ok(vec![reading(BRIEF)]),
    });
    bench.snapshot("verify_revising");
    bench.press("\r\x14");
    let written = BRIEF.replace("backoff.ts`.", "backoff.ts`.\n- Test it in `src/queue.test.ts`");
    assert_eq!(bench.calls.last(), Some(&asked(&written, true)));
    bench.press("\x13");
    bench.find("Keep the work so far");
}

#[test]
fn a_pull_request_shows_its_red_ci_and_its_comments_at_their_lines() {
    let mut bench = Bench::new();
    let mut shown = bench.totals(3, Verdict::Verified);
    let job = FailedJob {
        name: "lint".into(),
        output: "shop/price.py:5: error: line too long".into(),
        ..FailedJob::default()
    };
    let place = Some(Place { path: "shop/price.py".into(), line: Some(5), old: false });
    let comment = PullComment {
        author: "reviewer".into(),
        place,
        text: "Round it.".into(),
        ..PullComment::default()
    };
    let ci = CiStatus::Red { failures: vec![job] };
    let status = PullStatus { number: 41, ci, comments: vec![comment], ..PullStatus::default() };
    let task = &mut shown.dossier.task;
    task.life.state = State::Proposed { status };
    task.pull = Some(PullRequest {
        url: "https://github.example/shop/pull/41".into(),
        ..PullRequest::default()
    });
    bench.announce(&shown);
    bench.press("2\rf");
    bench.snapshot("verify_proposed");
}

#[test]
fn typing_replaces_a_command_that_was_only_offered() {
    let mut bench = showing(two_hunks);
    bench.press("&npm start\r&make run\r");
    assert_eq!(bench.calls.last(), Some(&Call::Visit(TASK, Visit::App("make run".into()))));
}
