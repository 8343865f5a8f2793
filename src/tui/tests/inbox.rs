//! The Inbox, and how Workers makes room.

use super::samples::{task, workflow};
use super::{Bench, ago};
use crate::api::{Overview, Shown, Tally, WatchEvent};
use crate::task::*;
use crate::tui::message::{Call, Effect, Message};

fn landed(id: u32, title: &str) -> Shown {
    let mut shown =
        task(id, title, State::Landed { commit: Oid::new("0123456789ab"), undone_by: None });
    shown.dossier.task.since = ago(9 * 3600);
    shown
}

fn asking(id: u32, title: &str) -> Shown {
    let text = "May it reach the package registry, to install `ms`?".into();
    task(id, title, State::Working { question: Some(Question { id: "q".into(), text }) })
}

impl Bench {
    fn judged(
        &mut self,
        id: u32,
        title: &str,
        verdict: Verdict,
        edit: impl FnOnce(&mut Task),
    ) -> Shown {
        let mut shown = self.totals(id, verdict);
        shown.dossier.task.title = title.into();
        shown.dossier.task.failing_check =
            shown.dossier.evidence().and_then(Evidence::failing_check);
        edit(&mut shown.dossier.task);
        self.announce(&shown);
        shown
    }

    /// A task of every kind.
    fn fill_a_day(&mut self) {
        self.announce(&landed(1, "Split the parser"));
        self.judged(3, "Fix totals", Verdict::Verified, |task| task.clashes.with = vec![TaskId(4)]);
        self.judged(4, "Round prices in the basket to whole cents", Verdict::Failed, |task| {
            task.clashes.with = vec![TaskId(3)]
        });
        self.announce(&asking(5, "Show durations"));
        self.judged(7, "Document totals", Verdict::Unproven, |task| task.on = Some(TaskId(3)));
        let log = "compiling\nnpm test -- profile\n";
        self.announce(&self.working(8, "Cache profiles", LogKind::Terminal, log));
        let waiting = Some(Wait::After { task: TaskId(8) });
        self.announce(&task(9, "Expire cached profiles", State::Queued { waiting }));
    }

    fn opens_on(&mut self, overview: Overview) -> String {
        self.app = super::app(&self.folder, overview);
        self.settle();
        self.text().split(['[', ']']).nth(1).unwrap().to_owned()
    }
}

#[test]
fn the_inbox() {
    let mut bench = Bench::new();
    bench.press("0");
    bench.snapshot("inbox_empty");
    bench.fill_a_day();
    let shipping =
        Workflow { started: ago(600), ..workflow(1, WorkflowKind::Ship, WorkflowStatus::Running) };
    bench.send(Message::Event(WatchEvent::Workflow(Box::new(shipping))));
    let api = Tally { checkout: "/src/api".into(), needing: 1, going_on: 2 };
    bench.send(Message::Elsewhere(vec![api.clone()]));
    bench.press("g");
    bench.snapshot("inbox_busy");
    bench.press("j  ");
    bench.snapshot("inbox_marked");
    bench.press("a");
    bench.snapshot("inbox_approving");
    bench.press("n");
    bench.send(Message::Repositories(vec![api.clone()]));
    bench.snapshot("inbox_switching");
    bench.press("\r");
    assert!(matches!(bench.effects.last(), Some(Effect::Switch(to)) if *to == api.checkout));
}

#[test]
fn it_opens_on_the_inbox_only_when_that_has_news() {
    let mut bench = Bench::new();
    let with = |shown: Shown| Overview { tasks: vec![shown.dossier.task], ..Overview::default() };
    assert_eq!(bench.opens_on(Overview::default()), "1 Briefs");
    assert_eq!(
        bench.opens_on(with(task(1, "Work", State::Working { question: None }))),
        "2 Workers ●1"
    );
    assert_eq!(bench.opens_on(with(asking(1, "Work"))), "0 Inbox ◆1");
    let shown = landed(1, "Work");
    bench.dossiers.insert(TaskId(1), shown.clone());
    let ended = vec![shown.dossier.task];
    assert_eq!(bench.opens_on(Overview { ended, ..Overview::default() }), "0 Inbox");
    bench.find("Since you left");

    let mut unattended = with(task(1, "Work", State::Review { obstacle: None }));
    unattended.tasks[0].workflow = Some(WorkflowId(1));
    unattended.workflows.push(workflow(1, WorkflowKind::Ship, WorkflowStatus::Running));
    assert_eq!(bench.opens_on(unattended), "2 Workers");
}

#[test]
fn marked_tasks_are_approved_together_and_a_mark_does_not_outlive_its_snapshot() {
    let mut bench = Bench::new();
    let [_, mut second, _] =
        [1, 2, 3].map(|id| bench.judged(id, "Work", Verdict::Verified, |_| {}));
    bench.judged(4, "Doubtful", Verdict::Flagged, |_| {});
    bench.press("0    ");
    bench.find("#4 has the verdict `flagged`");
    second.dossier.task.snapshot = Some(bench.commit(&[("late.txt", "unread\n")]));
    bench.announce(&second);
    bench.press("ay");
    assert!(
        matches!(&bench.calls[..], [Call::Approve(all)] if all.tasks() == [TaskId(1), TaskId(3)])
    );
}

#[test]
fn approving_a_stacked_task_takes_what_lies_beneath_and_says_so() {
    let mut bench = Bench::new();
    bench.fill_a_day();
    bench.press("0#7\ra");
    bench.find("#3 lands too");
    bench.press("y");
    assert!(
        matches!(&bench.calls[..], [Call::Approve(all)] if all.tasks() == [TaskId(3), TaskId(7)])
    );
}

#[test]
fn once_a_task_is_dealt_with_the_next_that_needs_you_is_selected() {
    let mut bench = Bench::new();
    let mut first = bench.judged(1, "First", Verdict::Verified, |_| {});
    bench.judged(2, "Second", Verdict::Verified, |_| {});
    bench.press("0");
    first.dossier.task.life.state = State::Landing;
    bench.announce(&first);
    bench.find("▌#2");
}

#[test]
fn a_long_inbox_names_the_section_at_its_top() {
    let mut bench = Bench::new();
    bench.announce(&asking(1, "Work"));
    (2..40).for_each(|id| bench.announce(&landed(id, "Done")));
    bench.resize((80, 24));
    bench.press("0G");
    bench.find("╭ Ended");
    bench.press("g");
    bench.find("╭ Needs you");
}

#[test]
fn ended_work_shrinks_to_a_line_and_a_question_is_on_the_first_page() {
    let mut bench = Bench::new();
    bench.fill_a_day();
    bench.judged(6, "Name the cents", Verdict::Verified, |_| {});
    bench.press("2");
    bench.snapshot("workers_crowded");

    bench.announce(&task(5, "Work", State::Working { question: None }));
    (10..15).for_each(|id| bench.announce(&task(id, "Work", State::Working { question: None })));
    bench.announce(&asking(15, "Last"));
    bench.resize((80, 24));
    bench.press("#5\r");
    bench.find("page 1/2");
    bench.find("May it reach");
}

#[test]
fn a_warning_leaves_the_queue_in_view() {
    let mut bench = Bench::new();
    bench.fill_a_day();
    bench.press("2");
    bench.send(Message::Note("Delegated #9\n! It has no check.".into()));
    assert!(bench.find("Expire cached profiles").y < bench.find("It has no check").y);
}

#[test]
fn a_stacked_task_names_a_parent_that_is_in_another_section() {
    let mut bench = Bench::new();
    bench.judged(7, "Fix totals", Verdict::Verified, |_| {});
    let mut above = task(8, "Document totals", State::Proposed { status: PullStatus::default() });
    above.dossier.task.on = Some(TaskId(7));
    bench.announce(&above);
    bench.press("0");
    bench.find("↳ #7 Document totals");
}
