//! Taking a landing back, with a new commit.

use super::batch::commit_as_user;
use crate::api::{Error, Result};
use crate::engine::{Caller, Engine};
use crate::git::Merge;
use crate::task::{Event, Oid, State, Task, TaskId};

impl Engine {
    pub(in crate::engine) async fn undo(&self, caller: &Caller, id: TaskId) -> Result<Task> {
        let _lander = self.lander.lock().await;
        let dossier = self.board().dossier(id)?;
        let State::Landed { commit, .. } =
            self.board().would(id, Event::Undo(Oid::default()))?.state
        else {
            return Ok(dossier.task);
        };
        // A crash may have come between an earlier revert and its record.
        let revert = match self.arrived(&dossier).await?.filter(|arrived| *arrived != commit) {
            Some(revert) => revert,
            None => self.revert(caller, &dossier.task, &commit).await?,
        };
        self.board().change(id, |change| {
            change.note(format!("Undone by {}", revert.short()));
            change.apply(Event::Undo(revert))
        })
    }

    async fn revert(&self, caller: &Caller, task: &Task, commit: &Oid) -> Result<Oid> {
        let id = task.id;
        let refuse = |why: String| Error::refused(format!("Task {id} cannot be undone. {why}"));
        let (repo, target) = (&caller.repo, &task.target);
        let tip = caller.tip(target)?;
        let before = repo.parent(commit)?.unwrap_or_default();
        let tree = match repo.apply(commit, &before, &tip).await? {
            Merge::Clean(tree) if tree == repo.tree_of(&tip)? => {
                return Err(refuse(format!("{target} no longer has its change.")));
            }
            Merge::Clean(tree) => tree,
            Merge::Conflict { files, .. } => {
                let (files, commit) = (files.join(", "), commit.short());
                return Err(refuse(format!(
                    "Later commits changed {files}. Run `git revert {commit}` and resolve that."
                )));
            }
        };
        let site = self.lease_check(caller, None, true).await?;
        let message = format!(
            "Revert \"{}\"\n\nThis reverts commit {commit}.\n\nBriefdeck-Undoes: {}\n",
            task.title, id.0
        );
        let revert = commit_as_user(&site, &tip, &tree, &message)
            .await?
            .map_err(|obstacle| refuse(obstacle.to_string()))?;
        self.board().intend(id, &revert)?;
        repo.fast_forward(target, &tip, &revert)
            .await
            .map_err(|blocked| refuse(blocked.to_string()))?;
        Ok(revert)
    }
}
