//! Taking a landing back, with a new commit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio_util::sync::CancellationToken;

use super::batch::{after_landing, commit_as_user};
use crate::api::{Error, Result};
use crate::engine::turn::Subject;
use crate::engine::{Caller, Engine};
use crate::git::Merge;
use crate::task::{Action, Event, Oid, State, Task, TaskId};
use crate::workspace::{Committed, Priority, Trust};

/// How to stop each undo that is under way. A landed task has no lock to seize.
#[derive(Default)]
pub struct UndoStops(Mutex<HashMap<TaskId, Weak<CancellationToken>>>);

impl UndoStops {
    /// Returns whether the task was being undone.
    pub fn stop(&self, id: TaskId) -> bool {
        self.all().remove(&id).and_then(|stop| stop.upgrade()).map(|stop| stop.cancel()).is_some()
    }

    pub fn stop_all(&self) {
        self.all().values().filter_map(Weak::upgrade).for_each(|stop| stop.cancel());
    }

    fn begin(&self, id: TaskId) -> Arc<CancellationToken> {
        let mut all = self.all();
        let stop = all.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(id, Arc::downgrade(&stop));
        stop
    }

    fn all(&self) -> MutexGuard<'_, HashMap<TaskId, Weak<CancellationToken>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn undo(engine: &Engine, caller: &Caller, id: TaskId) -> Result<Task> {
    engine.board().allowing(id, Action::Undo)?;
    let stop = engine.landing.undoing.begin(id);
    let _moving = unless_stopped(&stop, engine.landing.moving.lock()).await?;
    engine.board().allowing(id, Action::Undo)?;
    engine.follow_target(id)?;
    let dossier = engine.board().dossier(id)?;
    let State::Landed { commit, .. } = dossier.task.state().clone() else {
        return Ok(dossier.task);
    };
    // A crash may have come between an earlier revert and its record.
    let revert = match super::arrived(engine, &dossier).await?.filter(|arrived| *arrived != commit)
    {
        Some(revert) => revert,
        None => revert(engine, caller, &dossier.task, &commit, &stop).await?,
    };
    engine.board().apply(id, Event::Undo(revert))
}

async fn revert(
    engine: &Engine,
    caller: &Caller,
    task: &Task,
    commit: &Oid,
    stop: &CancellationToken,
) -> Result<Oid> {
    let id = task.id;
    let refuse = |why: String| Error::refused(format!("Task {id} cannot be undone. {why}"));
    let repo = &caller.repo;
    let target = &task.target;
    let tip = caller.tip(target)?;
    let before = repo.parent(commit)?.unwrap_or_default();
    let tree = match repo.apply(commit, &before, &tip).await? {
        Merge::Clean(tree) if tree == repo.tree_of(&tip)? => {
            return Err(refuse(format!("{target} no longer has its change.")));
        }
        Merge::Clean(tree) => tree,
        Merge::Conflict { files, .. } => {
            let files = files.join(", ");
            let commit = commit.short();
            return Err(refuse(format!(
                "Later commits changed {files}. Run `git revert {commit}` and resolve that."
            )));
        }
    };
    let tenant = engine.tenant(caller, Some(Subject::Task(id)));
    let workspace =
        unless_stopped(stop, engine.pool.lend_for_checks(tenant, Priority::Immediate)).await??;
    let message = format!(
        "Revert \"{}\"\n\nThis reverts commit {commit}.\n\nBriefdeck-Undoes: {}\n",
        task.title, id.0
    );
    let Committed { commit: revert, has_post_commit } =
        unless_stopped(stop, commit_as_user(&workspace, (&tip, &tree), &message, Trust::Reviewed))
            .await??
            .map_err(|obstacle| refuse(obstacle.to_string()))?;
    engine.board().intend(id, &revert)?;
    repo.fast_forward(target, &tip, &revert)
        .await
        .map_err(|blocked| refuse(blocked.to_string()))?;
    drop(workspace);
    if has_post_commit {
        stop.run_until_cancelled(after_landing(engine, caller, id, &revert, Trust::Reviewed)).await;
    }
    Ok(revert)
}

async fn unless_stopped<T>(stop: &CancellationToken, step: impl Future<Output = T>) -> Result<T> {
    let outcome = stop.run_until_cancelled(Box::pin(step)).await;
    outcome.ok_or_else(|| Error::refused("The undo was stopped, and has changed nothing."))
}
