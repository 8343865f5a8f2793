//! What a brief's `after` refers to, and whether a task would start with that code.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Caller;
use super::board::{Board, OpenTask};
use super::reading::Candidate;
use crate::api::{Error, Result};
use crate::brief::Severity;
use crate::config::Land;
use crate::git::{self, Repo};
use crate::task::{Event, Oid, Pause, PauseKind, Phase, State, Task, TaskId, Wait};

/// How many finished tasks are searched for merges that the user has not pulled.
const RECENT_TASKS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Predecessor {
    /// Another of the briefs being delegated together, by position.
    Sibling(usize),
    Task(TaskId),
}

/// The form in which names are compared.
pub fn normal(name: &str) -> String {
    name.trim().replace('`', "").to_lowercase()
}

/// Fills in each candidate's links. A name that fits nothing, and a cycle, become problems.
pub fn link(candidates: &mut [Candidate], board: &Board) -> Result<()> {
    for index in 0..candidates.len() {
        if index > 0 && candidates[index].brief.follows_previous {
            candidates[index].after.push(Predecessor::Sibling(index - 1));
        }
        for name in candidates[index].brief.after.clone() {
            match find(&name, candidates, board)? {
                Some(link) => candidates[index].after.push(link),
                None => candidates[index].complain(
                    Severity::Error,
                    format!("`after` names `{name}`, which is no task. Delegate that brief first, or both together."),
                ),
            }
        }
    }
    for index in 0..candidates.len() {
        // A cycle has a link that points forwards, so only those need following.
        let after = &candidates[index].after;
        let forwards =
            after.iter().any(|link| matches!(link, Predecessor::Sibling(to) if *to >= index));
        let siblings = |link| match link {
            Predecessor::Sibling(at) => candidates[at].after.clone(),
            Predecessor::Task(_) => Vec::new(),
        };
        if forwards && reaches(after.clone(), Predecessor::Sibling(index), siblings) {
            candidates[index].complain(Severity::Error, CYCLE);
        }
    }
    Ok(())
}

pub const CYCLE: &str =
    "`after` makes a cycle: this brief would wait for itself. Remove one of the links.";

/// Whether `goal` is among `from` or anything that follows from them.
pub fn reaches<T: Copy + Ord>(mut from: Vec<T>, goal: T, next: impl Fn(T) -> Vec<T>) -> bool {
    let mut seen = BTreeSet::new();
    while let Some(item) = from.pop() {
        if item == goal {
            return true;
        }
        if seen.insert(item) {
            from.extend(next(item));
        }
    }
    false
}

fn find(written: &str, candidates: &[Candidate], board: &Board) -> Result<Option<Predecessor>> {
    let whole = normal(written);
    // A file may be named with its folder.
    let file = whole.rsplit('/').next().unwrap_or(&whole).to_owned();
    for name in [&whole, &file] {
        if let Some(sibling) =
            candidates.iter().position(|candidate| candidate.names.contains(name))
        {
            return Ok(Some(Predecessor::Sibling(sibling)));
        }
        let numbered = name.parse().ok().filter(|id| board.task(*id).is_ok());
        let open = || board.open.values().rev().find(|open| open.dossier.names.contains(name));
        let task = match numbered.or_else(|| open().map(|open| open.dossier.task.id)) {
            None => board.store.landed_named(name)?,
            found => found,
        };
        if let Some(task) = task {
            return Ok(Some(Predecessor::Task(task)));
        }
    }
    Ok(None)
}

impl Board {
    /// What keeps the task from having the code of those that it comes after, if anything does.
    pub(super) fn held_by_after(&self, task: &Task, caller: &Caller) -> Result<Option<Event>> {
        for &other in &task.after {
            let runners = self.with_runners(other)?;
            let fate = if let Some((winner, commit)) = runners.iter().find_map(standing_commit) {
                // A target that has gone is reported when the task starts.
                let Ok(start) = self.starting_point(caller, task) else { continue };
                let branch = winner.pull.as_ref().map_or(&winner.target, |pull| &pull.base);
                let is_same_branch = *branch == task.target && task.on.is_none();
                match task.on {
                    _ if has_change(&caller.repo, &start, commit, is_same_branch) => continue,
                    Some(parent) => format!("is not in the work of {parent} until that is updated"),
                    None if is_same_branch => format!("is no longer on {branch}"),
                    None => format!("landed on {branch} and not on {}", task.target),
                }
            } else if let Some(open) = runners.iter().find(|runner| !runner.state().is_finished()) {
                return Ok(Some(Event::Wait(Wait::After { task: open.id })));
            } else if runners.iter().all(|runner| *runner.state() == State::Cancelled) {
                "was cancelled".to_owned()
            } else {
                "was undone".to_owned()
            };
            let message = format!(
                "It comes after {other}, which {fate}. Resume it to start anyway, revise its \
                 `after`, or cancel it."
            );
            return Ok(Some(Event::Pause(Pause::new(PauseKind::Dependency, message))));
        }
        Ok(None)
    }

    /// Queues again each task that was paused for code which it would now get, or can wait for.
    pub(super) fn free_followers(&mut self) {
        let is_freed = |OpenTask { dossier, caller, lock, .. }: &&OpenTask| {
            let task = &dossier.task;
            task.state().pause().is_some_and(|pause| pause.kind == PauseKind::Dependency)
                && dossier.next == Phase::Begin
                && !task.after.is_empty()
                && lock.is_free()
                && caller.as_ref().is_some_and(|caller| {
                    matches!(self.held_by_after(task, caller), Ok(None | Some(Event::Wait(_))))
                })
        };
        let freed = self.open.values().filter(is_freed);
        for id in freed.map(|open| open.dossier.task.id).collect::<Vec<_>>() {
            self.record(id, Event::Resume);
        }
    }

    /// The target's tip or, where the user has yet to pull a merge that matters, the remote's.
    pub(super) fn tip_with_merges(&self, caller: &Caller, task: &Task) -> Result<Oid> {
        let repo = &caller.repo;
        let tip = caller.tip(&task.target)?;
        let needs_merge = self.merge_lacking(repo, task, &tip)?.is_some();
        if !needs_merge && caller.settings.land == Land::Branch {
            return Ok(tip);
        }
        let fetched = repo.last_fetched(&repo.remote_name_of(&task.target));
        let is_better =
            |theirs: &Oid| needs_merge || repo.is_ancestor(&tip, theirs).unwrap_or(false);
        Ok(fetched.filter(is_better).unwrap_or(tip))
    }

    /// Refuses to land work on a branch that lacks the pull request which the work builds on.
    pub(super) fn require_merges_on(
        &self,
        caller: &Caller,
        task: &Task,
        branch: &str,
    ) -> Result<()> {
        match self.merge_lacking(&caller.repo, task, &caller.tip(branch)?)? {
            None => Ok(()),
            Some(other) => Err(Error::refused(format!(
                "Task {} builds on {other}, which was merged on GitHub and is not on your {branch}. \
                 Pull that first, or approve it as a pull request.",
                task.id
            ))),
        }
    }

    /// A warning, if the task would start without pull requests of its target that have been merged.
    pub(super) fn unpulled_merges(&self, caller: &Caller, task: &Task) -> Result<Option<String>> {
        let start = || self.starting_point(caller, task).ok().filter(|_| task.on.is_none());
        self.warn_of_merges(&caller.repo, task, start, "work from it does too")
    }

    /// The same, if it would land without them.
    pub(super) fn landing_warning(&self, repo: &Repo, task: &Task) -> Result<Option<String>> {
        let tip = repo.tip(&task.target)?;
        self.warn_of_merges(repo, task, || tip, "what lands is checked without it")
    }

    /// `commit` is asked for only if the target has ever been fetched.
    fn warn_of_merges(
        &self,
        repo: &Repo,
        task: &Task,
        commit: impl FnOnce() -> Option<Oid>,
        consequence: &str,
    ) -> Result<Option<String>> {
        let Some(theirs) = repo.last_fetched(&repo.remote_name_of(&task.target)) else {
            return Ok(None);
        };
        let Some(ours) = commit() else { return Ok(None) };
        if repo.is_ancestor(&theirs, &ours)? {
            return Ok(None);
        }
        let finished = self.store.finished(RECENT_TASKS)?;
        let merged = finished
            .iter()
            .rev()
            .filter(|other| other.pull.is_some() && other.target == task.target);
        let missing = merged
            .filter_map(standing_commit)
            .filter(|(_, commit)| !has_change(repo, &ours, commit, false));
        let ids = missing.map(|(other, _)| other.id).join(", ");
        Ok((!ids.is_empty()).then(|| {
            format!(
                "Your {} lacks {ids}, merged on GitHub, so {consequence}. `git pull --rebase` brings that in.",
                task.target
            )
        }))
    }

    /// A task that this one builds on, whose pull request was merged and is not in `tip`.
    fn merge_lacking(&self, repo: &Repo, task: &Task, tip: &Oid) -> Result<Option<TaskId>> {
        for &other in task.after.iter().chain(&task.on) {
            let runners = self.with_runners(other)?;
            if let Some((winner, commit)) = runners.iter().find_map(standing_commit)
                && winner.pull.is_some()
                && !has_change(repo, tip, commit, false)
            {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    /// A task and the others of its race, since any of them will do.
    fn with_runners(&self, id: TaskId) -> Result<Vec<Task>> {
        let task = self.task(id)?;
        let others = self.runners(&task);
        Ok([task].into_iter().chain(others).collect())
    }
}

/// The task with its commit, if it has landed and has not been undone.
fn standing_commit(task: &Task) -> Option<(&Task, &Oid)> {
    match task.state() {
        State::Landed { commit, undone_by: None } => Some((task, commit)),
        _ => None,
    }
}

/// Whether `tip` has what `commit` changed. Files tell more than history: a rebase or a squash keeps
/// the change without the commit, and a revert the commit without the change. If the files have
/// changed again since and the commit is not there, the answer is `in_doubt`.
fn has_change(repo: &Repo, tip: &Oid, commit: &Oid, in_doubt: bool) -> bool {
    let compare = || -> git::Result<bool> {
        let reader = repo.reader()?;
        let before = reader.parent(commit)?.unwrap_or_default();
        let changes = reader.changes(&before, commit)?;
        let is_as_in = |other: &Oid| {
            changes
                .iter()
                .all(|change| reader.is_same_at(other, tip, &change.path).unwrap_or(false))
        };
        Ok(is_as_in(commit)
            || !is_as_in(&before) && (in_doubt || reader.is_ancestor(commit, tip)?))
    };
    // The commit of an old landing may have been rewritten and collected.
    compare().unwrap_or(in_doubt)
}
