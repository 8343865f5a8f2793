//! Every screen in its empty, busy and error states, at 80×24 and 160×45.

use super::samples::{BRIEF, draft, reading, remark, task, workflow};
use super::{Bench, ago};
use crate::api::{Decision, Error, Result, WatchEvent};
use crate::config;
use crate::task::*;
use crate::tui::message::{Call, Message, Survey};
use crate::tui::overlay::Purpose;

impl Bench {
    /// Answers the last request to read a draft.
    fn read_draft(&mut self, answer: impl FnOnce(&str) -> Result<crate::api::Reading>) {
        let Some(Call::Check { key, source, run }) = self.calls.pop() else {
            panic!("no draft is being read")
        };
        let readings = answer(&source.text).map(|reading| vec![reading]);
        self.send(Message::Read { key, text: source.text, tried: run, readings });
    }
}

#[test]
fn empty_screens_say_what_to_do() {
    let mut bench = Bench::new();
    for (key, name) in [
        ("1", "briefs_empty"),
        ("2", "workers_empty"),
        ("3", "verify_empty"),
        ("4", "backlog_loading"),
    ] {
        bench.press(key);
        bench.snapshot(name);
    }
    bench.send(Message::Backlog { findings: Vec::new(), history: Vec::new(), rates: Vec::new() });
    bench.snapshot("backlog_empty");
    bench.send(Message::Disconnected);
    bench.refuse("The supervisor stopped before it answered.");
    bench.snapshot("backlog_error");
}

#[test]
fn briefs() {
    let mut bench = Bench::new();
    let later = "---\nafter: Retry failed uploads\n---\n# 업로드 형식을 문서로 남기기\n## 할 일\n- `docs/`\n";
    bench.send(Message::Drafts(vec![draft("retry", BRIEF), draft("formats", later)]));
    bench.read_draft(|text| Ok(reading(text)));
    bench.snapshot("briefs_drafts");

    bench.press("\x14\r\t\t");
    bench.send(Message::Files(
        ["README.md", "src/queue.test.ts", "src/queue.ts"].map(Into::into).into(),
    ));
    bench.press("\r- Test it in `que");
    bench.snapshot("briefs_busy");

    bench.press("\x1b\x1bj");
    bench.read_draft(|text| Ok(reading(text)));
    bench.refuse("The brief has nothing to do.");
    bench.snapshot("briefs_error");
}

#[test]
fn briefs_offer_suggestions_and_the_advisor() {
    let mut bench = Bench::new();
    let text = "# Count stock\n\n## To do\n- `src/stock.ts`\n\n## Done when\n- `npm test`\n\
                - `node cli.js stock` prints 3\n- It starts after `npm run db:reset`\n";
    bench.send(Message::Drafts(vec![
        draft("stock", text),
        draft("list", "- [ ] Cards\n- [ ] Refunds\n"),
    ]));
    bench.read_draft(|text| Ok(reading(text)));
    bench.snapshot("briefs_suggestions");

    bench.press("a\r");
    bench.send(Message::SaveDue);
    let accepted = text.replace("prints 3", "prints 3 <!-- check -->");
    assert!(format!("{:?}", bench.calls.last()).contains(&format!("{accepted:?}")));

    bench.press("j");
    bench.read_draft(|text| Ok(reading(text)));
    bench.snapshot("briefs_foreign");
    bench.press("P");
    assert!(format!("{:?}", bench.calls.last()).contains("- [ ] Refunds"));
}

#[test]
fn first_use_proposes_settings() {
    let mut bench = Bench::new();
    let files = [("package.json", r#"{"scripts": {"test": "jest"}}"#), ("package-lock.json", "")];
    let proposal = config::propose(&config::SampleFiles(&files));
    bench.send(Message::Surveyed(Survey { name: "shop".into(), proposal, ..Survey::default() }));
    bench.snapshot("briefs_proposal");
    bench.press("A");
    assert_eq!(bench.calls, [Call::Configure]);
}

#[test]
fn the_advisor_asks() {
    let mut bench = Bench::new();
    let question = WorkflowStatus::Waiting { question: "Should a retry outlive a reload?".into() };
    bench.send(Message::Started(Box::new(workflow(1, WorkflowKind::Plan, question))));
    bench.press("\rYes");
    bench.snapshot("briefs_advisor");
    bench.press("\r");
    assert_eq!(bench.calls, [Call::Answer(WorkflowId(1), "Yes".into())]);
}

#[test]
fn workers() {
    let mut bench = Bench::new();
    let tool =
        |id: &str, kind, title: &str| Activity::Tool { id: id.into(), kind, title: title.into() };
    let done = |id: &str, ok, summary: &str, output: &str| Activity::ToolDone {
        id: id.into(),
        ok,
        summary: summary.into(),
        output: output.into(),
    };
    let activity = [
        tool("1", ToolKind::Read, "src/profile.ts"),
        done("1", true, "", ""),
        Activity::Text {
            text: "I'll keep the cache beside the client, in `src/profile.ts`.".into(),
        },
        tool("2", ToolKind::Edit, "src/profile.ts"),
        done("2", true, "+24 −3", ""),
        tool("3", ToolKind::Run, "npm test -- profile"),
        done("3", false, "exit 1", "2 failed"),
        Activity::Message { text: "Expire it after a minute.".into() },
        tool("4", ToolKind::Run, "npm test -- profile"),
    ];
    let log: String =
        activity.iter().map(|activity| serde_json::to_string(activity).unwrap() + "\n").collect();
    let question = Question { id: "q".into(), text: "May I run `npm install moo`?".into() };
    let output = "\x1b[32mok\x1b[0m lexer\n\x1b[31mFAIL\x1b[0m parser\n";
    let waiting = Some(Wait::Overlap { task: TaskId(4), path: "src/profile.ts".into() });
    bench.announce(&bench.working(4, "Cache profiles", LogKind::Activity, &log));
    let mut parser = bench.working(5, "Split the parser", LogKind::Terminal, output);
    parser.dossier.task.life.state = State::Working { question: Some(question) };
    bench.announce(&parser);
    bench.announce(&task(6, "Retry failed uploads", State::Queued { waiting }));
    bench.send(Message::Event(WatchEvent::SpentToday(Usage {
        cost: Some(0.84),
        ..Usage::default()
    })));
    bench.press("2");
    bench.snapshot("workers_busy");

    let pause = Pause::new(
        PauseKind::Login,
        "Claude Code is not logged in. Run `claude` and log in, then resume.",
    );
    parser.dossier.task.life.state = State::Paused { pause };
    bench.announce(&parser);
    for (id, verdict) in [(1, Verdict::Verified), (2, Verdict::Flagged), (3, Verdict::Failed)] {
        bench.announce(&bench.totals(id, verdict));
    }
    bench.snapshot("workers_error");
}

#[test]
fn verify() {
    let mut bench = Bench::new();
    let mut shown = bench.totals(3, Verdict::Flagged);
    let place = Place { path: "tests/test_price.py".into(), line: Some(6), old: false };
    let comment = Comment {
        place,
        through: None,
        code: String::new(),
        text: "Fix the code, not the test.".into(),
    };
    shown.dossier.attempts[0].comments.push(comment);
    shown.dossier.attempts[0].remarks.push(remark());
    bench.announce(&shown);
    bench.press("3f");
    bench.snapshot("verify_flagged");
    bench.press("sz");
    bench.snapshot("verify_side_by_side");
    bench.press("szr");
    bench.send(Message::Seed(
        Purpose::FixBrief(TaskId(3)),
        Ok("# Fix: Fix totals\n\nThe original tests still fail.\n".into()),
    ));
    bench.snapshot("verify_fix_brief");
}

#[test]
fn verify_a_red_test_of_the_examiners_and_rule_on_it_with_one_key() {
    let mut bench = Bench::new();
    let mut shown = bench.totals(3, Verdict::Verified);
    let text = "from shop.price import total\n\n\ndef test_a_count_multiplies():\n    \
                # \"Three at 250 cost 750\"\n    assert total([(250, 3)]) == 750\n";
    let exam = Exam::Written(ExamPaper {
        files: vec![ExamFile { path: "tests/exam_count.py".into(), text: text.into() }],
        tests: vec![ExamTest { command: "pytest tests/exam_count.py".into(), ruling: None }],
        ..ExamPaper::default()
    });
    let excerpt = "E   assert 253 == 750\n1 failed in 0.02s".to_owned();
    let on_work = Run { outcome: Outcome::Failed { code: 1 }, excerpt, ..Run::default() };
    let attempt = &mut shown.dossier.attempts[0];
    attempt.exam_runs = vec![ExamRun { on_work, ..ExamRun::default() }];
    exam.weigh(&attempt.exam_runs, attempt.evidence.as_mut().unwrap());
    shown.dossier.exam = Some(exam);
    shown.dossier.task.life.verdict = Some(Verdict::Flagged);
    shown.dossier.task.examiner_usage.cost = Some(0.03);
    bench.announce(&shown);
    bench.press("3f");
    bench.snapshot("verify_red_test");
    bench.calls.clear();
    bench.press("Ny");
    bench.press_alt('p');
    let decided = [TestRuling::Reject, TestRuling::Send, TestRuling::Keep]
        .map(|ruling| Call::Decide(TaskId(3), Decision::RuleOnTest { test: 0, ruling }));
    assert_eq!(bench.calls, decided);
}

#[test]
fn verify_while_checks_run() {
    let mut bench = Bench::new();
    let mut shown = bench.totals(3, Verdict::Verified);
    let log = Some(bench.log("live.log", "collected 12 items\ntests/test_price.py ....\n"));
    shown.dossier.task.life = Life { state: State::Verifying, ..Life::default() };
    shown.dossier.task.progress = Some(Progress { text: "rerun: pytest tests".into(), log });
    shown.dossier.attempts[0].evidence = None;
    bench.announce(&shown);
    bench.press("3");
    bench.snapshot("verify_busy");
}

#[test]
fn verify_after_a_refused_landing() {
    let mut bench = Bench::new();
    let mut shown = bench.totals(3, Verdict::Verified);
    let obstacle = Some(Obstacle::Conflict { files: vec!["shop/price.py".into()] });
    shown.dossier.task.life.state = State::Review { obstacle };
    bench.announce(&shown);
    bench.press("3");
    bench.snapshot("verify_error");
}

#[test]
fn verify_of_work_that_cannot_be_read() {
    let mut bench = Bench::new();
    let mut shown = task(3, "Fix totals", State::Working { question: None });
    shown.dossier.task.base = Some(Oid::default());
    bench.announce(&shown);
    bench.press("2\r");
    bench.send(Message::Span(TaskId(3), Err(Error::refused("The worktree is gone."))));
    bench.find("The worktree is gone.");
}

#[test]
fn verify_a_race_with_every_kind_of_file() {
    let mut bench = Bench::new();
    let moved = "one\ntwo\nthree\n";
    let before = [("old.txt", moved), ("gone.txt", "bye\n"), ("logo.png", "\0a")];
    let decomposed = "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}.txt";
    let after = [
        ("old.txt", ""),
        ("new.txt", moved),
        ("gone.txt", ""),
        ("logo.png", "\0b"),
        (decomposed, "\x1b[2J안녕\n"),
    ];
    let runners =
        [bench.totals(1, Verdict::Failed), bench.reviewed(2, &before, &after, Verdict::Verified)];
    for mut shown in runners {
        shown.dossier.task.race = Some(TaskId(1));
        bench.announce(&shown);
    }
    bench.press("3");
    bench.snapshot("verify_race");
    bench.press("a");
    bench.snapshot("verify_approving");
}

#[test]
fn escalation() {
    let mut bench = Bench::new();
    bench.announce(&bench.escalated());
    bench.press("3");
    bench.snapshot("verify_escalated");
    bench.press("i");
    bench.find("For “since last attempt”, press I.");
    bench.press("\x1bI");
    bench.snapshot("verify_since_last_attempt");
}

#[test]
fn backlog() {
    let mut bench = Bench::new();
    let mut landed = bench.totals(1, Verdict::Verified);
    landed.dossier.task.life.state =
        State::Landed { commit: Oid::new("0123456789ab"), undone_by: None };
    let ended = [landed, task(2, "Split the parser", State::Cancelled)];
    ended.iter().for_each(|shown| bench.announce(shown));
    let text = "`label` ignores the locale".into();
    let finding =
        Finding { id: 1, task: Some(TaskId(1)), source: "Fix totals".into(), text, at: ago(4_000) };
    let rate = |tier: &str, tasks, verified_first| PassRate {
        tier: tier.into(),
        agent: "claude".into(),
        tasks,
        verified_first,
    };
    bench.send(Message::Event(WatchEvent::Workflow(Box::new(workflow(
        1,
        WorkflowKind::Ship,
        WorkflowStatus::Running,
    )))));
    bench.send(Message::Event(WatchEvent::Findings(1)));
    bench.send(Message::Backlog {
        findings: vec![finding],
        history: ended.map(|shown| shown.dossier.task).into(),
        rates: vec![rate("lightweight", 12, 9), rate("primary", 3, 3)],
    });
    bench.press("4");
    bench.snapshot("backlog_finding");
    bench.press("j");
    bench.snapshot("backlog_busy");
    bench.press("G");
    bench.snapshot("backlog_history");
}

#[test]
fn help_and_palette() {
    let mut bench = Bench::new();
    bench.press("?");
    bench.snapshot("help");
    bench.press("\x1b:delegate");
    bench.snapshot("palette");
}
