//! A task's target, when the user has moved, renamed or deleted it, or names another.

use itertools::Itertools;

use super::board::Board;
use super::{Caller, Engine};
use crate::api::{Error, Hint, Result};
use crate::git::Repo;
use crate::task::{Action, Task, TaskId};

impl Engine {
    /// The name that the task's target has now.
    pub(super) fn present_target(&self, task: &Task) -> String {
        let is_gone = matches!(self.repo.tip(&task.target), Ok(None));
        let renamed = is_gone.then(|| self.repo.renamed(&task.target, task.created));
        renamed.flatten().unwrap_or_else(|| task.target.clone())
    }

    /// Has the task follow a rename of its target, and returns it.
    pub(super) fn follow_target(&self, id: TaskId) -> Result<Task> {
        let task = self.board().task(id)?;
        let target = self.present_target(&task);
        if target == task.target {
            return Ok(task);
        }
        self.board().change(id, |change| {
            change.note(format!("Its target {} was renamed to {target}", task.target));
            change.task.target = target;
            Ok(())
        })
    }

    /// The branch that an approval lands on. A `chosen` one that is missing is made where the
    /// target is or, if that has gone, where the work began.
    pub(super) async fn landing_branch(
        &self,
        caller: &Caller,
        id: TaskId,
        chosen: Option<&str>,
    ) -> Result<String> {
        let task = self.follow_target(id)?;
        let tip = caller.repo.tip(&task.target)?;
        match chosen {
            Some(branch) => {
                if caller.repo.tip(branch)?.is_none() {
                    caller
                        .repo
                        .create_branch(branch, &tip.or(task.base).unwrap_or_default())
                        .await?;
                }
                Ok(branch.to_owned())
            }
            None if tip.is_some() => Ok(task.target),
            None => {
                let message = format!("The target of task {id}, `{}`, is gone.", task.target);
                Err(Error::refused(message).hint(Hint::act(id, Action::Retarget, "land it there")))
            }
        }
    }
}

impl Board {
    /// Finds out whose target has moved. Nothing watches the branches, so this is done whenever a
    /// task changes or somebody looks.
    pub(super) fn notice_moved_targets(&mut self, repo: &Repo) {
        let waiting = self.tasks().filter(|task| task.follows_target());
        let groups = waiting.into_group_map_by(|task| (&task.target, &task.base));
        let Some(Ok(reader)) = (!groups.is_empty()).then(|| repo.reader()) else { return };
        let mut news = Vec::new();
        for ((target, base), tasks) in groups {
            let tip = reader.tip(target).ok().flatten();
            // By their files, since a landing that was undone leaves nothing to merge.
            let trees = [&tip, base].map(|commit| reader.tree_of(commit.as_ref()?).ok());
            let has_moved = matches!(trees, [Some(tip), Some(base)] if tip != base);
            let outdated = tasks.into_iter().filter(|task| task.target_moved != has_moved);
            news.extend(outdated.map(|task| (task.id, has_moved)));
        }
        for (id, has_moved) in news {
            self.touch(id, |task| task.target_moved = has_moved);
        }
    }
}
