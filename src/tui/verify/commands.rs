//! What can be done to the task on the Verify screen, and why not.

use itertools::Itertools;

use super::evidence::{Exhibit, end_of};
use super::output::refusal;
use super::{Pane, ShownTask, queue};
use crate::api::{Annotation, RulingKind};
use crate::task::{Action, Check, Comment, Remark, State, TestRuling};
use crate::tui::command::{Availability, Command, KeyScope, require};
use crate::tui::deck::{Deck, News};
use crate::tui::diff::DiffView;
use crate::tui::message::Call;
use crate::tui::overlay::{Pager, Purpose};
use crate::tui::{badge, decide, text};

impl ShownTask {
    pub(super) fn hints(&self, deck: &Deck) -> Vec<Command> {
        use Command as C;
        let mut hints =
            vec![C::Accept, C::Narrow, C::Reject, C::SendTest, C::RejectTest, C::KeepTest];
        let has_red_test =
            self.items(deck).iter().any(|item| matches!(item, Exhibit::Test(test) if test.is_red));
        hints.extend((has_red_test && self.chosen_test(deck).is_none()).then_some(C::NextFlag));
        hints.extend((self.focus == Pane::Output).then_some(C::NextFailure));
        hints.extend(decide::advised(&self.task).into_iter().filter(|command| *command != C::Open));
        let behind = deck.tasks.values().filter(|task| task.is_behind()).count();
        hints.extend((self.task.is_behind() && behind > 1).then_some(C::UpdateAll));
        // After the advice comes what else a person may want in this state.
        hints.extend_from_slice(match self.task.state() {
            State::Escalated => &[C::Redesign, C::Attempts],
            State::Review { obstacle: Some(_) } => &[C::NextFailure, C::Rerun],
            State::Working { .. } => &[C::Workers, C::TakeOver, C::Cancel],
            State::Landed { .. } | State::Cancelled => &[C::Backlog, C::Dossier, C::Logs],
            _ => &[C::Redelegate, C::NextFailure, C::Approve],
        });
        hints.extend(match self.focus {
            Pane::Diff => {
                vec![
                    C::Comment,
                    C::EditLine,
                    C::Drop,
                    C::PreviousHunk,
                    C::NextHunk,
                    C::PreviousFile,
                    C::NextFile,
                ]
            }
            Pane::Evidence if matches!(self.selected(deck), Some(Exhibit::Criterion(_))) => {
                vec![C::Mark]
            }
            Pane::Evidence => vec![C::Follow, C::Output],
            Pane::Files => vec![C::Follow, C::Mark, C::Drop],
            Pane::Output => vec![C::Output, C::Search],
        });
        hints.extend([
            C::NextPanel,
            C::Message,
            C::Shell,
            C::RunApp,
            C::PreviousTask,
            C::NextTask,
            C::NextFlag,
            C::Rerun,
            C::Escalate,
            C::Interdiff,
            C::Split,
            C::Whitespace,
            C::Select,
            C::DraftFix,
            C::Review,
            C::Zoom,
        ]);
        hints.into_iter().unique().collect()
    }

    pub(super) fn check(&self, command: Command, deck: &Deck) -> Availability {
        use Command as C;
        let diff =
            self.diff.as_ref().filter(|diff| diff.change().is_some()).ok_or("There is no diff.");
        match command {
            _ if decide::action_of(command).is_some() => Ok(()),
            C::Comment => {
                require(
                    self.attempt().is_some() && !self.task.state().is_finished(),
                    "Comments go on work that is under review.",
                )?;
                let removed = diff?.place().is_some_and(|place| place.old);
                require(!(removed && self.interdiff), "That line is not in this attempt.")
            }
            C::Mark => require(self.attempt().is_some(), "Marks go on work that is under review."),
            C::Accept | C::Narrow | C::Reject => {
                require(self.remark(deck).is_some(), "Go to a review finding first.")
                    .and(decide::permits(&self.task, Action::Review))
            }
            C::SendTest | C::RejectTest | C::KeepTest => self.may_rule_on_test(command, deck),
            C::Output if self.chosen_test(deck).is_some() => Ok(()),
            C::NextFlag => require(!self.flagged(deck).is_empty(), "Nothing is flagged."),
            C::NextTask | C::PreviousTask => require(
                queue(deck).iter().any(|task| task.id != self.task.id),
                "No other task is waiting.",
            ),
            C::NextFile | C::PreviousFile => {
                require(diff?.changes().len() > 1, "There is only one file.")
            }
            C::Interdiff => require(self.previous().is_some(), "This is the first attempt."),
            C::Attempts => require(
                *self.task.state() == State::Escalated && self.previous().is_some(),
                "Attempts show side by side once a task is escalated.",
            ),
            C::NextPanel | C::PreviousPanel => {
                require(!self.compares(), "Both diffs scroll together here.")
            }
            C::Output => require(self.output().is_some(), "No check has run."),
            C::NextFailure => require(!self.failures().is_empty(), "No check has failed."),
            C::EditLine => self.may_edit(diff?),
            C::Drop => self.may_drop(diff?),
            C::Follow => Ok(()),
            _ if command.entry().scopes == [KeyScope::Verify] => Ok(diff.map(drop)?),
            _ => Ok(()),
        }
    }

    pub(super) fn run(&mut self, command: Command, deck: &mut Deck) {
        use Command as C;
        match command {
            C::Comment => self.comment(deck),
            C::Mark => self.mark(deck),
            C::Accept => self.rule(RulingKind::Accept, deck),
            C::Narrow => self.rule(RulingKind::Narrow, deck),
            C::Reject => self.rule(RulingKind::Reject, deck),
            C::SendTest => self.rule_on_test(TestRuling::Send, deck),
            C::RejectTest => self.rule_on_test(TestRuling::Reject, deck),
            C::KeepTest => self.rule_on_test(TestRuling::Keep, deck),
            C::Follow | C::Output if self.chosen_test(deck).is_some() => {
                self.open_test(command, deck)
            }
            C::Follow | C::Left | C::Right if self.focus == Pane::Files && self.fold(command) => {}
            C::Follow => self.follow(deck),
            C::EditLine => self.edit_line(deck),
            C::Drop => self.ask_to_drop(deck),
            C::NextFailure => self.read_failures(deck),
            C::Output => self.read_output(deck),
            C::NextFlag => self.next_flag(deck),
            C::Interdiff => (self.interdiff, self.latest_only) = (!self.interdiff, true),
            C::Attempts => (self.latest_only, self.interdiff) = (!self.latest_only, false),
            C::Zoom => self.zoomed = !self.zoomed,
            C::Back if self.diff.as_mut().is_some_and(DiffView::drop_range) => {}
            C::Back => (self.zoomed, self.focus) = (false, Pane::Diff),
            C::NextPanel | C::PreviousPanel => {
                self.focus_on(self.neighbour(command == C::NextPanel), deck)
            }
            C::Left | C::Right if matches!(self.selected(deck), Some(Exhibit::Check(_))) => {
                let (row, column) = self.cell();
                let Some(runs) = self.checks().get(row).map(Check::runs) else { return };
                let mut columns = text::around(column, runs.len(), command == C::Right);
                let next = columns.find(|at| runs[*at].1.is_some());
                self.run = next.map(|column| (row, column));
            }
            C::Left if !self.compares() => self.focus = Pane::Evidence,
            C::Right => self.focus = Pane::Diff,
            _ => match command.motion(self.diff.as_ref().map_or(10, |diff| diff.height)) {
                Some(by) => self.scroll(self.focus, by, deck),
                None => self.run_in_diff(command, deck),
            },
        }
    }

    /// Returns whether the command had a folder to fold or unfold.
    fn fold(&mut self, command: Command) -> bool {
        self.diff.as_mut().is_some_and(|diff| match command {
            Command::Left => self.tree.fold(diff),
            Command::Right => self.tree.unfold(diff),
            _ => self.tree.toggle(diff),
        })
    }

    fn run_in_diff(&mut self, command: Command, deck: &mut Deck) {
        use Command as C;
        self.focus = Pane::Diff;
        for diff in self.diff.iter_mut().chain(&mut self.earlier) {
            match command {
                C::NextHunk | C::PreviousHunk => diff.next_change(command == C::NextHunk),
                C::NextFile => diff.go_to_file(1),
                C::PreviousFile => diff.go_to_file(-1),
                C::MoreContext => diff.reopen(diff.ticket.with_context(1), deck),
                C::LessContext => diff.reopen(diff.ticket.with_context(-1), deck),
                _ => {}
            }
        }
        let Some(diff) = &mut self.diff else { return };
        match (command, diff.comment()) {
            (C::Select, _) => diff.toggle_range(),
            (C::CopyLines, Some(lines)) => {
                diff.drop_range();
                deck.copy(if lines.place.line.is_some() { lines.code } else { lines.place.path });
            }
            _ => {}
        }
    }

    fn comment(&mut self, deck: &mut Deck) {
        let Some(diff) = &self.diff else { return };
        let Some(mut comment) = diff.comment() else { return };
        let ranged = comment.through.is_some();
        let mut made = self.attempt().into_iter().flat_map(|attempt| &attempt.comments);
        if let Some(made) =
            made.find(|made| made.place == comment.place || !ranged && diff.is_on(&end_of(made)))
        {
            comment =
                if ranged { Comment { text: made.text.clone(), ..comment } } else { made.clone() };
        }
        let seed = std::mem::take(&mut comment.text);
        deck.ask(Purpose::Comment(self.task.id, comment), &seed);
        self.diff.iter_mut().for_each(|diff| _ = diff.drop_range());
    }

    fn mark(&mut self, deck: &mut Deck) {
        let Some(attempt) = self.attempt() else { return };
        let id = self.task.id;
        if let Some(Exhibit::Criterion(criterion)) = self.selected(deck) {
            let done = !attempt.ticked.contains(&criterion);
            return deck.call(Call::Annotate(id, Annotation::Ticked { done, criterion }));
        }
        let Some(diff) = &self.diff else { return };
        let (_, files) = self.chosen_files(diff);
        let done = files.iter().any(|file| !attempt.reviewed.contains(&file.path));
        for file in files {
            deck.call(Call::Annotate(id, Annotation::Reviewed { done, path: file.path.clone() }));
        }
        let past = files.len().cast_signed();
        self.diff.iter_mut().filter(|_| done).for_each(|diff| diff.go_to_file(past));
    }

    /// The review finding that is selected, or else one under the diff's cursor.
    fn remark(&self, deck: &Deck) -> Option<(usize, &Remark)> {
        let mut remarks = self.attempt()?.remarks.iter().enumerate();
        if let Some(selected) = self.selected(deck) {
            return remarks
                .find(|(at, _)| matches!(selected, Exhibit::Remark(chosen, _) if chosen == *at));
        }
        let diff = self.diff.as_ref()?;
        let here = remarks
            .filter(|(_, remark)| remark.place.as_ref().is_some_and(|place| diff.is_on(place)));
        here.min_by_key(|(_, remark)| remark.ruling.is_some())
    }

    fn rule(&self, kind: RulingKind, deck: &mut Deck) {
        if let Some((at, remark)) = self.remark(deck) {
            let seed = if kind == RulingKind::Narrow { remark.text.as_str() } else { "" };
            deck.ask(Purpose::Rule(self.task.id, at, kind), seed);
        }
    }

    /// The rows of the evidence that say something is amiss.
    fn flagged(&self, deck: &Deck) -> Vec<usize> {
        let items = self.items(deck).into_iter().enumerate();
        let flags = items.filter(|(_, item)| {
            matches!(
                item,
                Exhibit::Flag(_) | Exhibit::Note(_) | Exhibit::Remark(..) | Exhibit::PullComment(_)
            ) || matches!(item, Exhibit::Test(test) if test.is_red)
        });
        flags.map(|(at, _)| at).collect()
    }

    fn next_flag(&mut self, deck: &mut Deck) {
        let flagged = self.flagged(deck);
        self.item = flagged[self.flags_visited % flagged.len()];
        self.flags_visited += 1;
        self.latest_only = true;
        let shown = self.go_to(self.items(deck)[self.item].place());
        self.focus = if shown { Pane::Diff } else { Pane::Evidence };
    }

    fn follow(&mut self, deck: &mut Deck) {
        let name = badge::name(&self.task);
        let read = |title: &str, text: Option<String>| {
            Pager::markdown(format!("{name} · {title}"), text.unwrap_or_default())
        };
        match self.selected(deck) {
            Some(Exhibit::Check(_) | Exhibit::FailedJob(_)) => self.read_output(deck),
            Some(Exhibit::Behind) => decide::run(Command::Update, &self.task, deck),
            Some(Exhibit::Pull) => {
                self.task.pull.iter().for_each(|pull| deck.copy(pull.url.clone()))
            }
            Some(Exhibit::PullComment(comment)) if !self.go_to(comment.place.as_ref()) => {
                deck.overlays.push(read(&comment.author, Some(comment.text.clone())))
            }
            Some(Exhibit::Criterion(_)) => self.mark(deck),
            Some(Exhibit::Reason) if self.task.state().obstacle().and_then(refusal).is_some() => {
                self.read_failures(deck)
            }
            Some(Exhibit::Reason) => {
                deck.overlays.push(read(self.task.state().name(), self.task.state().reason()))
            }
            Some(Exhibit::Claim) => {
                let claim = self.attempt().map(|attempt| attempt.claim.summary.clone());
                deck.overlays.push(read("the Worker says", claim));
            }
            Some(item) if !self.go_to(item.place()) => {
                deck.say(News::Plain, "That names no line of the diff.")
            }
            _ => self.focus = Pane::Diff,
        }
    }
}
