//! A task's work: giving it a workspace, saving it, bringing it up to date and putting it away.

use super::board::TaskEdit;
use super::stoppage::Stoppage;
use super::turn::Subject;
use super::{Caller, Engine, conflicts, snapshots};
use crate::api::{Error, Hint, Result};
use crate::git::{self, Merge};
use crate::task::{Action, Oid, Outset, State, Task, TaskId};
use crate::workspace::{Holder, Workspace, Worktree};

pub struct TaskWork {
    pub engine: Engine,
    pub id: TaskId,
}

/// Making on `onto` the change that leads from `from` to `snapshot`, which gives work on `base`.
pub struct Transplant<'a> {
    pub snapshot: Oid,
    pub from: &'a Oid,
    pub onto: &'a Oid,
    pub base: Oid,
}

impl TaskWork {
    /// The files that hold it, if it has a workspace and the folder is there.
    pub fn files(&self) -> Option<Worktree> {
        let callers = self.engine.board().caller(self.id).map(|caller| caller.repo.clone());
        self.engine.pool.work_of(self.holder(), callers.as_ref().unwrap_or(&self.engine.repo))
    }

    pub fn has_workspace(&self) -> bool {
        self.engine.pool.is_held_by(self.holder())
    }

    /// The task's workspace, ready to work in: at its starting point if it has no work yet, and at
    /// its last snapshot if the folder has gone.
    pub async fn workspace(&self, caller: &Caller) -> Result<Workspace, Stoppage> {
        let task = self.engine.board().task(self.id)?;
        let workspace = self
            .engine
            .pool
            .claim(self.engine.tenant(caller, Some(Subject::Task(self.id))), self.holder())
            .await?;
        if task.base.is_some() && workspace.worktree().exists() {
            return Ok(workspace);
        }
        workspace.announce("preparing the workspace");
        let history = self.engine.board().store.history_length().map_err(Error::from)?;
        let commit = match task.snapshot.as_ref().or(task.base.as_ref()) {
            Some(commit) => commit.clone(),
            None => self.engine.board().starting_point(caller, &task)?,
        };
        // A task that took the checkout's edits along has a snapshot before it has a base.
        let base = match (&task.base, &task.snapshot) {
            (Some(base), _) => base.clone(),
            (None, Some(copy)) => caller.repo.parent(copy)?.unwrap_or_default(),
            (None, None) => commit.clone(),
        };
        let pin = caller.repo.pin_base(self.id.0, &base);
        let (prepared, pinned) = tokio::join!(workspace.prepare(&commit), pin);
        prepared?;
        pinned?;
        drop(self.engine.looking_for_edits.write().await);
        self.engine.board().edit(self.id, |change| {
            if task.base.is_some() {
                change.note(format!(
                    "The workspace was gone, and was made again from {}",
                    commit.short()
                ));
            } else {
                change.task.base = Some(base.clone());
                change.outset.get_or_insert(Outset { base, history });
            }
            change.task.worktree = Some(workspace.location());
            change.task.progress = None;
        })?;
        Ok(workspace)
    }

    /// Puts whatever is in the task's worktree in a snapshot, under a ref, and returns the task's latest snapshot.
    pub async fn save(&self) -> Result<Option<Oid>> {
        let task = self.engine.board().task(self.id)?;
        let Some(worktree) = self.files() else { return Ok(task.snapshot) };
        let Some(base) = &self.base_in(&worktree, &task)? else { return Ok(task.snapshot) };
        let snapshot = worktree
            .snapshot(base, &format!("Snapshot of task {}: {}", self.id.0, task.title))
            .await?;
        let is_same = |last: &Oid| -> git::Result<bool> {
            let reader = self.engine.repo.reader()?;
            Ok(reader.tree_of(last)? == reader.tree_of(&snapshot)?
                && reader.parent(last)?.as_ref() == Some(base))
        };
        // If the worktree went back to the pool meanwhile, these files may be another task's.
        if !self.has_workspace()
            || task.snapshot.as_ref().is_some_and(|last| is_same(last).unwrap_or(false))
        {
            return Ok(self.engine.board().task(self.id)?.snapshot);
        }
        self.engine.repo.keep_snapshot(self.id.0, &snapshot).await?;
        self.engine.board().edit(self.id, |change| {
            change.note(format!("Snapshot {snapshot}"));
            // Edits made after the approval are kept, but the task goes on showing what landed.
            if !matches!(change.task.state(), State::Landed { .. }) {
                change.task.base = Some(base.clone());
                change.task.snapshot = Some(snapshot.clone());
            }
        })?;
        Ok(Some(snapshot))
    }

    /// Moves the work onto its starting point, and leaves the Worker a follow-up about any conflicts.
    pub async fn update(&self, caller: &Caller, workspace: &Workspace) -> Result<(), Stoppage> {
        let saved = self.save().await?;
        let task = self.engine.board().task(self.id)?;
        let Some((base, snapshot)) = task.base.clone().zip(saved) else {
            return Ok(());
        };
        let tip = self.engine.board().starting_point(caller, &task)?;
        if tip == base {
            return Ok(());
        }
        let transplant = Transplant { snapshot, from: &base, onto: &tip, base: tip.clone() };
        let note = format!("Updated to {}", tip.short());
        self.transplant(caller, workspace, transplant, |change| change.note(note)).await
    }

    /// Moves the work, and makes `edit` as it records that.
    pub async fn transplant(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        Transplant { snapshot, from, onto, base }: Transplant<'_>,
        edit: impl FnOnce(&mut TaskEdit),
    ) -> Result<(), Stoppage> {
        let task = self.engine.board().task(self.id)?;
        let history = self.engine.board().store.history_length().map_err(Error::from)?;
        if let Some(path) = workspace.worktree().dirty_submodules().await?.first() {
            let message = format!("Updating would drop the work in the submodule {path}.");
            return Err(Error::refused(message)
                .hint(Hint::act(self.id, Action::TakeOver, "save it"))
                .into());
        }
        let merge = caller.repo.apply(from, &snapshot, onto).await?;
        let (Merge::Clean(tree) | Merge::Conflict { tree, .. }) = &merge;
        let message = format!("Task {} merged with {}", self.id.0, task.target);
        let merged = caller.repo.commit_tree(tree, &base, &message).await?;
        self.engine.repo.keep_snapshot(self.id.0, &merged).await?;
        self.engine.board().change(self.id, |change| {
            // A task from 0.1.0 has no outset yet, and is about to leave its first base.
            change.outset.get_or_insert(Outset { base: from.clone(), history });
            conflicts::record(&caller.repo.reader()?, change, &snapshot, merge, &merged)
        })?;
        // The worktree moves before the record does: after a crash between them, merging again is harmless.
        // A conflict in a lockfile breaks set-up, and is the Worker's to resolve.
        workspace.try_prepare(&merged).await?;
        self.engine.board().edit(self.id, |change| {
            edit(change);
            change.note(format!("Snapshot {merged}"));
            change.task.base = Some(base);
            change.task.snapshot = Some(merged);
        })?;
        Ok(())
    }

    /// Puts `tree` in place of the work, which must be in a snapshot.
    pub async fn replace(&self, caller: &Caller, base: &Oid, tree: &Oid) -> Result<(), Stoppage> {
        let workspace = self.workspace(caller).await?;
        let message = format!("Task {} as a person amended it", self.id.0);
        workspace.try_prepare(&caller.repo.commit_tree(tree, base, &message).await?).await?;
        self.save().await?;
        Ok(())
    }

    /// In the background, saves a finished task's work one last time, and only then returns its
    /// workspace to a pool of at most `max_idle`.
    pub fn retire(self, max_idle: Option<u32>) {
        let retiring = self.engine.retiring.token();
        self.engine.clone().spawn_for(self.id, async move {
            let _retiring = retiring;
            self.save().await?;
            if let Some(worktree) = self.files()
                && !worktree.dirty_submodules().await?.is_empty()
            {
                // No snapshot can hold that work, so the workspace stays the task's.
                return Ok(());
            }
            let Engine { repo, pool, .. } = &self.engine;
            self.engine.board().edit(self.id, |change| change.task.worktree = None)?;
            let task = self.engine.board().task(self.id)?;
            let next = repo.tip(&task.target)?.map_or_else(|| repo.resolve("HEAD"), Ok)?;
            let released = pool.release(self.holder(), next, max_idle).await;
            snapshots::put_away(&self.engine, self.id).await?;
            Ok(released?)
        });
    }

    /// The task's base, moved on by whatever a merge or a rebase in its workspace has brought from the target.
    pub fn base_in(&self, worktree: &Worktree, task: &Task) -> Result<Option<Oid>> {
        let tip = self.engine.repo.tip(&task.target)?;
        let moved =
            task.base.as_ref().zip(tip).map(|(base, tip)| worktree.base_after_merges(base, &tip));
        Ok(moved.or_else(|| task.base.clone()))
    }

    fn holder(&self) -> Holder {
        Holder(self.id.0)
    }
}
