//! The Verify screen: one task's evidence beside its diff.

mod amend;
mod commands;
mod draw;
mod escalation;
pub mod evidence;
mod exam;
mod files;
mod output;
mod screen;
mod table;

use evidence::Exhibit;
use files::FileTree;

use super::badge::awaits_decision;
use super::command::FAR;
use super::deck::{Deck, News};
use super::diff::{self, DiffView, Ticket};
use super::message::{Call, Use};
use super::text;
use crate::api::{Result, Shown, Span};
use crate::git::Whitespace;
use crate::task::{Attempt, Check, Place, State, Task, TaskId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Pane {
    #[default]
    Diff,
    Evidence,
    Files,
    Output,
}

const PANES: [Pane; 4] = [Pane::Diff, Pane::Evidence, Pane::Files, Pane::Output];

#[derive(Default)]
pub struct Verify {
    open: Option<ShownTask>,
    /// Side by side, which outlasts the task.
    split: bool,
    /// This outlasts it too.
    whitespace: Whitespace,
    /// Fix briefs that the Advisor drafted, each for one snapshot.
    advice: Vec<(Span, String)>,
}

/// The task on the screen.
#[derive(Default)]
struct ShownTask {
    task: Task,
    shown: Option<Shown>,
    /// The dossier has changed since it was asked for.
    stale: bool,
    /// The whole of the work, or why it cannot be had.
    span: Option<Result<Span>>,
    /// A snapshot of the worktree is being taken.
    spanning: bool,
    diff: Option<DiffView>,
    /// The attempt before, beside an escalated one.
    earlier: Option<DiffView>,
    interdiff: bool,
    /// An escalated task shows only its latest attempt.
    latest_only: bool,
    /// Both attempts' diffs have been brought to their first change.
    aligned: bool,
    focus: Pane,
    zoomed: bool,
    /// The selected row of the evidence.
    item: usize,
    /// The check and column whose output shows, once the person has chosen one.
    run: Option<(usize, usize)>,
    /// Which of the failed jobs of its pull request shows otherwise.
    job: usize,
    flags_visited: usize,
    evidence_top: usize,
    tree: FileTree,
}

/// The tasks that this screen is for: those that need a decision, the longest wait first.
pub fn queue(deck: &Deck) -> Vec<&Task> {
    let busy = |task: &Task| matches!(task.state(), State::Verifying | State::Landing);
    let mut tasks: Vec<_> =
        deck.tasks.values().filter(|task| awaits_decision(task.state()) || busy(task)).collect();
    // A race counts as one wait, and its best runner goes first.
    let since = |task: &Task| {
        let rivals = deck.runners(task);
        rivals
            .filter(|rival| awaits_decision(rival.state()))
            .map(|rival| rival.since)
            .min()
            .unwrap_or(task.since)
    };
    tasks.sort_by_cached_key(|task| (!awaits_decision(task.state()), since(task), task.rank()));
    tasks
}

/// The same tasks by number, so that one which is verified again keeps its place among them.
fn strip(deck: &Deck) -> Vec<&Task> {
    let mut tasks = queue(deck);
    tasks.sort_by_key(|task| (task.race.unwrap_or(task.id), task.rank()));
    tasks
}

impl Verify {
    pub fn show(&mut self, task: Task) {
        if self.open.as_ref().is_none_or(|open| open.task.id != task.id) {
            self.open = Some(ShownTask { task, stale: true, ..ShownTask::default() });
        }
    }

    /// On coming to the screen, a task that needs no decision gives way.
    pub fn arrive(&mut self) {
        self.open.take_if(|open| !awaits_decision(open.task.state()));
    }

    pub fn changed(&mut self, task: &Task, deck: &Deck) {
        let Some(open) = self.open.as_mut().filter(|open| open.task.id == task.id) else { return };
        let moved = open.task.state().name() != task.state().name();
        let gives_way = match task.state() {
            State::Landing => queue(deck).first().is_some_and(|next| awaits_decision(next.state())),
            State::Queued { .. } | State::Landed { .. } | State::Cancelled => true,
            _ => false,
        };
        (open.task, open.stale) = (task.clone(), true);
        self.open.take_if(|_| moved && gives_way);
    }

    /// Fetches the open task again after a reconnection, because its events may have been missed.
    pub fn resume(&mut self, deck: &Deck) {
        let Some(open) = self.open.as_ref().filter(|open| !open.task.state().is_finished()) else {
            return;
        };
        match deck.tasks.get(&open.task.id) {
            Some(task) => self.changed(task, deck),
            None => self.open = None,
        }
    }

    pub fn receive(&mut self, shown: &Shown) {
        if let Some(open) = self.open.as_mut().filter(|open| open.task.id == shown.dossier.task.id)
        {
            open.shown = Some(shown.clone());
        }
    }

    pub fn receive_span(&mut self, task: TaskId, span: Result<Span>) {
        if let Some(open) = self.open.as_mut().filter(|open| open.task.id == task) {
            (open.span, open.spanning) = (Some(span), false);
        }
    }

    pub fn receive_diff(&mut self, ticket: &Ticket, reply: &diff::DiffReply, deck: &mut Deck) {
        let diffs =
            self.open.iter_mut().flat_map(|open| open.diff.iter_mut().chain(&mut open.earlier));
        diffs.filter(|diff| diff.ticket == *ticket).for_each(|diff| diff.receive(reply, deck));
    }

    pub fn advised(&mut self, task: TaskId, text: String, deck: &mut Deck) {
        self.advice.extend(deck.tasks.get(&task).and_then(snapshot).map(|span| (span, text)));
        let news = format!("The Advisor drafted a fix brief. Re-delegate {task} to read it.");
        deck.say(News::Good, news);
    }

    pub fn redelegate(&self, task: &Task, deck: &mut Deck) {
        let work = snapshot(task);
        let advice = self.advice.iter().rfind(|(span, _)| Some(span) == work.as_ref());
        super::decide::redelegate(task, advice.map(|(_, text)| text.as_str()), deck);
    }

    pub fn drag(&mut self, spot: diff::Spot) {
        if let Some(ShownTask { diff: Some(diff), .. }) = &mut self.open {
            diff.point(spot, true);
        }
    }
}

fn snapshot(task: &Task) -> Option<Span> {
    Some(Span { base: task.base.clone()?, new: task.snapshot.clone()? })
}

impl ShownTask {
    /// Whether the worktree may be ahead of the last snapshot.
    fn is_live(&self) -> bool {
        matches!(
            self.task.state(),
            State::Queued { .. } | State::Working { .. } | State::Paused { .. }
        )
    }

    fn attempt(&self) -> Option<&Attempt> {
        self.shown.as_ref()?.dossier.attempt().filter(|_| !self.is_live())
    }

    fn previous(&self) -> Option<&Attempt> {
        let dossier = &self.shown.as_ref()?.dossier;
        dossier.attempts.iter().nth_back(usize::from(dossier.attempt().is_some()))
    }

    /// Whether the last two attempts show side by side.
    fn compares(&self) -> bool {
        *self.task.state() == State::Escalated && !self.latest_only && self.previous().is_some()
    }

    fn items(&self, deck: &Deck) -> Vec<Exhibit> {
        let Some(shown) = &self.shown else { return Vec::new() };
        evidence::items(&shown.dossier, self.attempt(), deck)
    }

    fn selected(&self, deck: &Deck) -> Option<Exhibit> {
        self.items(deck).into_iter().nth(self.item).filter(|_| self.focus == Pane::Evidence)
    }

    fn checks(&self) -> &[Check] {
        evidence::checks(self.attempt())
    }

    /// The next panel in the ring, or the one before.
    fn neighbour(&self, forward: bool) -> Pane {
        let present = |pane: &Pane| *pane != Pane::Output || self.output().is_some();
        let ring = text::around(self.focus as usize, PANES.len(), forward);
        ring.map(|at| PANES[at]).find(present).unwrap_or_default()
    }

    fn focus_on(&mut self, pane: Pane, deck: &mut Deck) {
        if std::mem::replace(&mut self.focus, pane) != pane && pane == Pane::Output {
            self.scroll_to_failure(deck);
        }
    }

    fn is_on_folder(&self) -> bool {
        self.diff.as_ref().is_some_and(|diff| self.chosen_files(diff).1.len() > 1)
    }

    fn go_to(&mut self, place: Option<&Place>) -> bool {
        self.diff.as_mut().zip(place).is_some_and(|(diff, place)| diff.go_to(place))
    }

    /// Selects a row of the evidence, and brings what it names into view.
    fn select(&mut self, item: usize, deck: &Deck) {
        let items = self.items(deck);
        self.item = text::step(item, 0, items.len());
        match items.get(self.item) {
            Some(Exhibit::Check(row)) => {
                let check = self.checks().get(*row).map_or(&[][..], std::slice::from_ref);
                self.run = Some((*row, table::most_telling(check).1));
            }
            Some(Exhibit::Reason) => self.run = None,
            Some(Exhibit::FailedJob(job)) => {
                self.run = None;
                self.job = *job;
            }
            Some(item) => _ = self.go_to(item.place()),
            None => {}
        }
    }

    fn scroll(&mut self, pane: Pane, by: isize, deck: &mut Deck) {
        match pane {
            Pane::Diff => {
                self.diff.iter_mut().chain(&mut self.earlier).for_each(|diff| diff.scroll(by))
            }
            Pane::Evidence => self.select(self.item.saturating_add_signed(by), deck),
            Pane::Files => self.diff.iter_mut().for_each(|diff| self.tree.step(by, diff)),
            Pane::Output => self.log().into_iter().for_each(|log| deck.logs.scroll(log, by)),
        }
    }

    fn sync(&mut self, split: bool, whitespace: Whitespace, deck: &mut Deck) {
        if !self.spanning && std::mem::take(&mut self.stale) {
            deck.call(Call::Show(self.task.id, Use::Screen));
            self.spanning = self.is_live();
            if self.spanning {
                deck.call(Call::Span(self.task.id));
            }
        }
        if !self.is_live() {
            self.span = snapshot(&self.task).map(Ok);
        }
        let previous = self
            .previous()
            .map(|attempt| Span { base: attempt.base.clone(), new: attempt.snapshot.clone() });
        let span = self.span.clone().and_then(Result::ok).map(|span| match &previous {
            Some(previous) if self.interdiff => Span { base: previous.new.clone(), ..span },
            _ => span,
        });
        let compares = self.compares();
        if compares {
            self.focus = Pane::Diff;
        }
        for (diff, span) in
            [(&mut self.diff, span), (&mut self.earlier, previous.filter(|_| compares))]
        {
            let split = split && !compares;
            match (diff.as_mut(), span) {
                (_, None) => *diff = None,
                (None, Some(span)) => {
                    *diff = Some(DiffView::open(
                        Ticket { split, whitespace, ..Ticket::new(span) },
                        deck,
                    ))
                }
                (Some(diff), Some(span)) => {
                    diff.reopen(Ticket { span, split, whitespace, ..diff.ticket }, deck)
                }
            }
            if let Some((diff, shown)) = diff.as_mut().zip(self.shown.as_ref()) {
                diff.arrange(&shown.dossier.brief.scope);
            }
        }
        // Two attempts leave each other few rows, and those are for the change.
        let both = [&mut self.diff, &mut self.earlier];
        let loaded =
            both.iter().all(|diff| diff.as_ref().is_some_and(|diff| diff.change().is_some()));
        if !std::mem::replace(&mut self.aligned, loaded) && loaded {
            for diff in both.into_iter().flatten() {
                diff.scroll(-FAR);
                diff.next_change(true);
            }
        }
    }
}
