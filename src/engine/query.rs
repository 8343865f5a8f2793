//! Looking at tasks, and waiting for them.

use std::sync::MutexGuard;

use jiff::ZonedDateTime;

use super::board::{Board, OpenTask};
use super::{Engine, fix, landing, schedule, snapshots};
use crate::api::{Overview, Result, Shown, Span};
use crate::evidence;
use crate::task::{Action, PassRate, State, Task, TaskId, Wait};

/// How many of the tasks that ended since the person left are shown to them.
const MOST_ENDED: u32 = 50;

impl Engine {
    pub fn overview(&self) -> Result<Overview> {
        let workflows = self.workflows()?;
        let left = self.last_attended();
        let board = self.board();
        Ok(Overview {
            tasks: board.tasks().cloned().collect(),
            workflows,
            left,
            ended: board.store.finished_since(left, MOST_ENDED)?,
            findings: board.store.count_open_findings()?,
            spent_today: board.store.spent_on(ZonedDateTime::now().date())?,
        })
    }

    /// The unfinished tasks and the latest `finished` others, by number.
    pub fn status(&self, finished: u32) -> Result<Vec<Task>> {
        let board = self.fresh_board();
        let mut tasks = board.store.finished(finished)?;
        tasks.extend(board.tasks().cloned());
        tasks.sort_unstable_by_key(|task| task.id);
        Ok(tasks)
    }

    pub fn show(&self, id: TaskId) -> Result<Shown> {
        let board = self.fresh_board();
        let dossier = board.dossier(id)?;
        let diagnosis = if *dossier.task.state() == State::Escalated {
            evidence::diagnose(&dossier)
        } else {
            Vec::new()
        };
        Ok(Shown { dossier, history: board.store.history(id)?, diagnosis })
    }

    /// The board, with what the user has done to the branches since it last changed.
    fn fresh_board(&self) -> MutexGuard<'_, Board> {
        let mut board = self.board();
        board.notice_moved_targets(&self.repo);
        board
    }

    pub fn fix_brief(&self, id: TaskId) -> Result<String> {
        fix::from_evidence(&self.board().dossier(id)?, None)
    }

    /// The message that a task lands with unless a person edits it. A Worker's own words are a claim, and stay out.
    pub fn commit_message(&self, id: TaskId) -> Result<String> {
        Ok(landing::drafted_message(&self.board().dossier(id)?))
    }

    pub fn landing_warning(&self, id: TaskId) -> Result<Option<String>> {
        let board = self.board();
        board.landing_warning(&self.repo, &board.task(id)?)
    }

    pub fn damage(&self) -> Result<Vec<String>> {
        Ok(self.board().store.damage()?)
    }

    pub fn pass_rates(&self) -> Result<Vec<PassRate>> {
        Ok(self.board().store.pass_rates()?)
    }

    /// The snapshot that was judged or, while a Worker or a person is at work, the worktree as it is now.
    pub async fn span(&self, id: TaskId) -> Result<Span> {
        let task = self.board().allowing(id, Action::Diff)?;
        let mut base = task.base.clone().unwrap_or_default();
        let in_flux = matches!(task.state(), State::Working { .. } | State::Paused { .. });
        let work = self.work(id);
        let new = match (work.files().filter(|_| in_flux), &task.snapshot) {
            (Some(worktree), _) => {
                base = work.base_in(&worktree, &task)?.unwrap_or(base);
                worktree.snapshot(&base, "Work so far").await?
            }
            (None, Some(snapshot)) => {
                snapshots::bring_back(self, &task, snapshot).await?;
                snapshot.clone()
            }
            (None, None) => base.clone(),
        };
        self.repo.fetch_missing(&base, &new).await?;
        Ok(Span { base, new })
    }

    /// Returns once each task has ended, needs a person, or is queued behind one that does. None means all.
    pub async fn wait(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let all = || self.board().open.keys().copied().collect();
        let ids: Vec<_> = if ids.is_empty() { all() } else { ids.to_vec() };
        let all_settled = |board: &Board| ids.iter().all(|id| board.is_settled(*id));
        self.until(|board| {
            // The scheduler may not yet have seen the change that made them look so.
            if all_settled(board) {
                schedule::advance(self, board);
            }
            let tasks = all_settled(board).then(|| ids.iter().map(|id| board.task(*id)).collect());
            tasks.transpose()
        })
        .await
    }
}

impl Board {
    /// Whether nothing more will happen to the task without a person.
    fn is_settled(&self, id: TaskId) -> bool {
        let unfinished = |id| self.open.get(&id).map(|open| &open.dossier.task);
        let Some(mut task) = unfinished(id) else { return true };
        // Bounded, since the scheduler may be about to break a circle.
        for _ in 0..self.open.len() {
            match task.state().waiting() {
                None if self.may_follow_its_stack(task) => return false,
                None => return task.state().needs_person() || task.state().pull_status().is_some(),
                Some(Wait::RateLimit { until, .. }) => return *until > jiff::Timestamp::now(),
                Some(Wait::Worker) => return self.every_worker_asks(),
                Some(wait) => match wait.behind().and_then(unfinished) {
                    Some(ahead) => task = ahead,
                    None => return false,
                },
            }
        }
        false
    }

    /// Whether a task in review stands on work that is still changing, and so may be moved.
    fn may_follow_its_stack(&self, task: &Task) -> bool {
        let is_changing = |open: &OpenTask| match open.dossier.task.state() {
            State::Queued { waiting: None } | State::Working { question: None } => true,
            State::Queued { waiting: Some(Wait::Worker) } => !self.every_worker_asks(),
            State::Verifying => true,
            // The scheduler cannot move a task that is held.
            state => state.needs_person() && !state.is_working() && !open.lock.is_free(),
        };
        let mut stack = self.beneath(task).chain(task.on.map(|_| task.id));
        matches!(task.state(), State::Review { .. })
            && stack.any(|id| self.open.get(&id).is_some_and(is_changing))
    }

    fn every_worker_asks(&self) -> bool {
        let working = || self.tasks().filter(|task| task.state().is_working());
        let count = working().count();
        let is_full = |open: &OpenTask| {
            open.caller.as_ref().is_some_and(|caller| count >= caller.settings.max_workers as usize)
        };
        working().all(|task| task.state().needs_person()) && self.open.values().any(is_full)
    }
}
