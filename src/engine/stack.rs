//! A task that is built on another's work follows that work until it lands.

use super::Caller;
use super::board::{Board, TaskEdit};
use crate::api::{Error, Result};
use crate::task::{Event, Oid, Pause, PauseKind, Phase, State, Task, TaskId, Wait};

impl Board {
    /// Moves each stacked task that is at rest along with its parent.
    pub(super) fn follow_parents(&mut self) {
        let at_rest = self.open.values().filter(|open| open.lock.is_free());
        let stacked =
            at_rest.filter_map(|open| Some((open.dossier.task.id, open.dossier.task.on?)));
        for (id, parent) in stacked.collect::<Vec<_>>() {
            super::report(self.follow(id, parent));
        }
    }

    fn follow(&mut self, id: TaskId, parent: TaskId) -> Result<()> {
        let task = self.task(id)?;
        let parent = self.task(parent)?;
        match parent.state() {
            State::Landed { undone_by: None, .. } => self.edit(id, |change| {
                step_off(&mut change.task, &parent);
                change.task.target = parent.target.clone();
                match &parent.pull {
                    // It may have been merged into the pull request beneath it.
                    Some(_) if parent.on.is_some() => change.task.on = parent.on,
                    Some(_) => change.task.after.push(parent.id),
                    None => {}
                }
            }),
            // Work that has not begun is held as any that comes after a task which did not land.
            State::Landed { .. } | State::Cancelled if task.base.is_none() => {
                self.edit(id, |change| {
                    step_off(&mut change.task, &parent);
                    change.task.after.push(parent.id);
                    change.forced = false;
                })
            }
            State::Landed { .. } | State::Cancelled => {
                self.change(id, |change| pause_without(change, &parent)).map(drop)
            }
            _ if has_fallen_behind(&task, &parent) => {
                self.change(id, |change| move_along_with(change, &parent)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The commit that the work would start from, or be moved onto, now.
    pub(super) fn starting_point(&self, caller: &Caller, task: &Task) -> Result<Oid> {
        let proposed_on = task.destination.as_ref().map(|destination| &destination.base);
        if let Some(tip) = proposed_on.and_then(|base| caller.repo.last_fetched(base)) {
            return Ok(tip);
        }
        match self.unlanded_parent(task)? {
            Some(Task { snapshot: Some(snapshot), .. }) => Ok(snapshot),
            Some(parent) => Err(Error::refused(format!("Task {} has no work yet.", parent.id))),
            None => self.tip_with_merges(caller, task),
        }
    }

    /// A stacked task starts once its parent has handed in some work.
    pub(super) fn wait_for_parent(&self, task: &Task) -> Option<Wait> {
        let parent = &self.open.get(&task.on?)?.dossier.task;
        let has_work = matches!(
            parent.state(),
            State::Review { .. } | State::Escalated | State::Landing | State::Proposed { .. }
        );
        (!has_work || parent.snapshot.is_none()).then_some(Wait::After { task: parent.id })
    }

    /// The open tasks beneath this one, nearest first.
    pub(super) fn beneath(&self, task: &Task) -> impl Iterator<Item = TaskId> {
        std::iter::successors(task.on, |id| self.open.get(id)?.dossier.task.on)
    }

    /// The parent of a stacked task, while that has not landed.
    pub(super) fn unlanded_parent(&self, task: &Task) -> Result<Option<Task>> {
        let parent = task.on.map(|parent| self.task(parent)).transpose()?;
        Ok(parent.filter(|parent| !matches!(parent.state(), State::Landed { undone_by: None, .. })))
    }
}

/// Has a task stand on whatever its parent, which has ended, stood on.
fn step_off(task: &mut Task, parent: &Task) {
    task.on = None;
    if let (Some(own), Some(beneath)) = (&mut task.destination, &parent.destination)
        && own.base == beneath.branch
    {
        own.base = parent.pull.as_ref().map_or(&beneath.base, |pull| &pull.base).clone();
        own.followed = None;
    }
}

fn pause_without(change: &mut TaskEdit, parent: &Task) -> Result<()> {
    let message = format!(
        "It was built on {}, which will not land. Resume it to move its work onto {}.",
        parent.id, change.task.target
    );
    step_off(&mut change.task, parent);
    if change.next == Phase::Work && change.follow_ups.is_empty() {
        change.follow_ups.push(super::fix::CARRY_ON.to_owned());
    }
    change.next = Phase::Update;
    change.apply(Event::Pause(Pause::new(PauseKind::Dependency, message)))
}

/// Whether a judged task lacks its parent's latest work. One that is bound for a pull request
/// follows only what has been pushed.
fn has_fallen_behind(task: &Task, parent: &Task) -> bool {
    let is_at_rest =
        |task: &Task| matches!(task.state(), State::Review { .. } | State::Proposed { .. });
    let is_behind = match &task.destination {
        Some(own) => {
            parent.open_pull().is_some_and(|pull| own.followed.as_ref() != Some(&pull.head))
        }
        None => task.base != parent.snapshot,
    };
    is_behind && is_at_rest(task) && is_at_rest(parent)
}

fn move_along_with(change: &mut TaskEdit, parent: &Task) -> Result<()> {
    change.note(format!("{} has changed, so this moves onto its new work", parent.id));
    if let Some(own) = &mut change.task.destination {
        own.followed = parent.open_pull().map(|pull| pull.head.clone());
    }
    change.next = Phase::Update;
    change.apply(Event::Continue)
}
