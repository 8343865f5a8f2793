//! Which waiting tasks conflict with each other, found by merging their work before either lands.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Engine;
use super::board::Board;
use crate::api::Result;
use crate::git::{Merge, Repo};
use crate::task::{Oid, TaskId};

/// A task's work, as it waits.
struct WaitingWork {
    id: TaskId,
    base: Oid,
    snapshot: Oid,
}

impl Engine {
    /// Compares each task that has begun to wait with the others that do. With none, it costs nothing.
    pub async fn find_clashes(&self) {
        let _only_one = self.comparing.lock().await;
        loop {
            let Some((work, others)) = self.board().next_to_compare() else { return };
            let clashing = clashing(&self.repo, &work, &others).await;
            // This is advice. A landing finds the conflict in any case.
            let clashing = clashing.inspect_err(|error| tracing::warn!("{error}"));
            let mut board = self.board();
            board.note_clashes(&work, &clashing.unwrap_or_default());
            // So that a later supervisor need not compare them again.
            if !others.is_empty() && board.is_compared(work.id) {
                super::report(board.edit(work.id, |_| {}));
            }
        }
    }
}

impl Board {
    fn waiting_work(&self, id: TaskId) -> Option<WaitingWork> {
        let task = &self.open.get(&id)?.dossier.task;
        let work = WaitingWork { id, base: task.base.clone()?, snapshot: task.snapshot.clone()? };
        task.state().holds_finished_work().then_some(work)
    }

    fn is_compared(&self, id: TaskId) -> bool {
        self.open.get(&id).map(|open| &open.dossier.task).is_some_and(|task| {
            task.clashes.compared.is_some() && task.clashes.compared == task.snapshot
        })
    }

    /// A waiting task that has not been compared, with those that have and that it could meet.
    fn next_to_compare(&mut self) -> Option<(WaitingWork, Vec<WaitingWork>)> {
        self.forget_outdated_clashes();
        let mut fresh = self.tasks().filter(|task| !self.is_compared(task.id));
        let (task, work) = fresh.find_map(|task| Some((task, self.waiting_work(task.id)?)))?;
        let others = self.tasks().filter(|other| {
            self.is_compared(other.id)
                && other.target == task.target
                && (other.race.is_none() || other.race != task.race)
                && self.beneath(task).all(|parent| parent != other.id)
                && self.beneath(other).all(|parent| parent != task.id)
        });
        Some((work, others.filter_map(|other| self.waiting_work(other.id)).collect()))
    }

    fn forget_outdated_clashes(&mut self) {
        let mut outdated = Vec::new();
        for task in self.tasks() {
            let gone = task
                .clashes
                .with
                .iter()
                .filter(|other| !self.is_compared(task.id) || !self.is_compared(**other));
            outdated.extend(gone.map(|other| (task.id, *other)));
        }
        for (id, gone) in outdated {
            super::report(
                self.edit(id, |change| change.task.clashes.with.retain(|other| *other != gone)),
            );
        }
    }

    fn note_clashes(&mut self, work: &WaitingWork, clashing: &[TaskId]) {
        if self.waiting_work(work.id).is_none_or(|now| now.snapshot != work.snapshot) {
            return;
        }
        // In memory, so that it holds on a full disk too.
        if let Some(open) = self.open.get_mut(&work.id) {
            open.dossier.task.clashes.compared = Some(work.snapshot.clone());
        }
        for &other in clashing {
            if self.is_compared(other) {
                self.add_clash(work.id, other);
                self.add_clash(other, work.id);
            }
        }
    }

    fn add_clash(&mut self, id: TaskId, other: TaskId) {
        super::report(self.edit(id, |change| {
            let with = &mut change.task.clashes.with;
            with.push(other);
            with.sort();
            with.dedup();
        }));
    }
}

async fn clashing(repo: &Repo, work: &WaitingWork, others: &[WaitingWork]) -> Result<Vec<TaskId>> {
    let mut found = Vec::new();
    if others.is_empty() {
        return Ok(found);
    }
    let own_paths = work.paths(repo)?;
    for other in others {
        if !own_paths.is_disjoint(&other.paths(repo)?) && conflict(repo, work, other).await? {
            found.push(other.id);
        }
    }
    Ok(found)
}

/// Whether the work with the older base conflicts with the other's own changes. What it has against
/// that one's base is a conflict with the target, and not between the two.
async fn conflict(repo: &Repo, one: &WaitingWork, other: &WaitingWork) -> Result<bool> {
    let is_newer = repo.is_ancestor(&other.base, &one.base)?;
    let [older, newer] = if is_newer { [other, one] } else { [one, other] };
    let with_work = older.conflicts_on(repo, &newer.snapshot).await?;
    if with_work.is_empty() {
        return Ok(false);
    }
    Ok(!with_work.is_subset(&older.conflicts_on(repo, &newer.base).await?))
}

impl WaitingWork {
    /// Both sides of a rename are among them.
    fn paths(&self, repo: &Repo) -> Result<BTreeSet<PathBuf>> {
        let deltas = repo.reader()?.deltas(&self.base, &self.snapshot)?;
        Ok(deltas.into_iter().map(|delta| delta.path).collect())
    }

    async fn conflicts_on(&self, repo: &Repo, onto: &Oid) -> Result<BTreeSet<String>> {
        Ok(match repo.apply(&self.base, &self.snapshot, onto).await? {
            Merge::Clean(_) => BTreeSet::new(),
            Merge::Conflict { files, .. } => files.into_iter().collect(),
        })
    }
}
