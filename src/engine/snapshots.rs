//! The snapshots of finished tasks: putting them away, bringing them back, and freeing disk.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Caller, Engine, report};
use crate::api::{Cleaning, Error, HeldFolder, Restored, Result};
use crate::git::{Archive, disk};
use crate::task::{Oid, Task, TaskId};
use crate::workspace::{DiskUse, LateEdits, WorkspaceUse};

impl Engine {
    /// Makes a branch of a task's latest snapshot, or of the one that `snapshot` begins.
    pub async fn restore(
        &self,
        caller: &Caller,
        id: TaskId,
        branch: &str,
        snapshot: Option<&str>,
    ) -> Result<Restored> {
        let task = self.board().task(id)?;
        let snapshot = match snapshot {
            Some(start) => named_in_history(self, id, start)?,
            None if task.state().is_finished() || self.work(id).files().is_none() => {
                task.snapshot.clone()
            }
            None => Some(self.span(id).await?.new),
        };
        let missing = || Error::refused(format!("Task {id} has no such snapshot."));
        let snapshot = snapshot.ok_or_else(missing)?;
        let commit = with_history(self, caller, &task, &snapshot).await?;
        caller.repo.create_branch(branch, &commit).await?;
        Ok(Restored { task: id, branch: branch.to_owned(), moved: commit != snapshot, commit })
    }

    /// Frees idle workspaces, and the snapshots of the finished tasks that `cleaning` picks.
    pub async fn clean(&self, cleaning: &Cleaning) -> Result<Vec<HeldFolder>> {
        for &id in &cleaning.snapshots_of {
            if !self.board().task(id)?.state().is_finished() {
                return Err(Error::refused(format!(
                    "Task {id} is not finished, so its snapshots stay."
                )));
            }
        }
        let workspaces = self.pool.clean(cleaning.dry_run).await?;
        let mut folders: Vec<_> = workspaces.into_iter().map(describe).collect();
        put_away_finished(self.clone()).await?;
        folders.extend(clean_archive(self, cleaning)?);
        let path = self.logs();
        let bytes = disk::size(&path).await?;
        folders.push(HeldFolder { path, bytes, purpose: "logs".to_owned(), freed: false });
        Ok(folders)
    }
}

/// Takes a finished task's snapshots out of the user's refs.
pub async fn put_away(engine: &Engine, id: TaskId) -> Result<()> {
    // It may have been reopened since.
    if engine.board().open.contains_key(&id) {
        return Ok(());
    }
    Ok(archive(engine).store(id.0).await?)
}

/// Does that for every finished task that a crash or an earlier release left with refs.
pub async fn put_away_finished(engine: Engine) -> Result<()> {
    for id in archive(&engine).owners_with_refs()?.into_iter().map(TaskId) {
        let is_finished = engine.board().task(id).is_ok_and(|task| task.state().is_finished());
        let is_closing = engine.board().closing;
        if is_finished && !is_closing && !engine.work(id).has_workspace() {
            report(put_away(&engine, id).await);
        }
    }
    Ok(())
}

/// Makes sure that a snapshot can be read, though the user's `git gc` may have collected it.
pub async fn bring_back(engine: &Engine, task: &Task, snapshot: &Oid) -> Result<()> {
    if !task.state().is_finished() || archive(engine).bring_back(task.id.0, snapshot).await? {
        return Ok(());
    }
    Err(Error::refused(format!("The snapshots of task {} have been freed.", task.id)))
}

/// The snapshot or, if the history beneath it has been collected, its files on the target's tip.
pub async fn with_history(
    engine: &Engine,
    caller: &Caller,
    task: &Task,
    snapshot: &Oid,
) -> Result<Oid> {
    bring_back(engine, task, snapshot).await?;
    let fallback = caller.tip(&task.target).or_else(|_| caller.repo.resolve("HEAD"))?;
    Ok(archive(engine).restorable(snapshot, &fallback).await?)
}

/// Records the edits that the pool finds in finished tasks' workspaces, and tells the person in the backlog.
pub async fn record_late_edits(engine: Engine, mut found: UnboundedReceiver<LateEdits>) {
    while let Some(LateEdits { holder, snapshot }) = found.recv().await {
        let id = TaskId(holder.0);
        let note = format!("Edits made in its workspace after it ended are in snapshot {snapshot}");
        let finding = format!(
            "Files were edited in the workspace of {id} after it ended. Restore its snapshot {} to get them.",
            snapshot.short()
        );
        let recorder = engine.clone();
        engine.spawn_for(id, async move {
            recorder.board().edit(id, |change| change.note(note))?;
            recorder.board().keep_findings(Some(id), "Late edits", &[finding])?;
            put_away(&recorder, id).await
        });
    }
}

/// Every snapshot ends a line of its task's history.
fn named_in_history(engine: &Engine, id: TaskId, start: &str) -> Result<Option<Oid>> {
    let history = engine.board().store.history(id)?;
    let mut last_words = history.iter().filter_map(|entry| entry.text.rsplit(' ').next());
    let is_commit =
        |word: &str| word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(last_words.rfind(|word| is_commit(word) && word.starts_with(start)).map(Oid::new))
}

/// A row for each task that is freed or holds much, and one for all the others.
fn clean_archive(engine: &Engine, cleaning: &Cleaning) -> Result<Vec<HeldFolder>> {
    const WORTH_A_ROW: u64 = 1 << 20;
    let archive = archive(engine);
    let cutoff = cleaning.older_than.and_then(|age| Timestamp::now().checked_sub(age).ok());
    let is_old = |id| {
        cutoff.is_some_and(|cutoff| engine.board().task(id).is_ok_and(|task| task.since < cutoff))
    };
    let row = |purpose, bytes, freed| HeldFolder {
        path: archive.folder().to_owned(),
        bytes,
        purpose,
        freed,
    };
    let mut rows = Vec::new();
    let mut freed = BTreeSet::new();
    let mut rest = 0;
    for (owner, bytes) in archive.sizes() {
        let id = TaskId(owner);
        let is_freed = cleaning.snapshots_of.contains(&id) || is_old(id);
        freed.extend(is_freed.then_some(owner));
        if is_freed || bytes >= WORTH_A_ROW {
            rows.push(row(format!("snapshots of {id}"), bytes, is_freed));
        } else {
            rest += bytes;
        }
    }
    rows.extend(
        (rest > 0).then(|| row("small snapshots of finished tasks".to_owned(), rest, false)),
    );
    if !cleaning.dry_run {
        archive.free(&freed)?;
    }
    Ok(rows)
}

fn archive(engine: &Engine) -> Archive {
    Archive::new(&engine.repo, engine.home.state().join("snapshots"))
}

fn describe(DiskUse { record, bytes, idle }: DiskUse) -> HeldFolder {
    let kind = match record.purpose {
        WorkspaceUse::Work => "workspace",
        WorkspaceUse::Checks => "check workspace",
    };
    let purpose = match record.holder {
        Some(holder) => format!("workspace of {}", TaskId(holder.0)),
        None if idle => format!("idle {kind}"),
        None => format!("{kind} in use"),
    };
    HeldFolder { path: record.path.into(), bytes, purpose, freed: idle }
}
