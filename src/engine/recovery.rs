//! Starting after a crash, and stopping in good order.
//!
//! | Found at start | Becomes |
//! |---|---|
//! | `working` | `paused`, once its processes are ended and its work is in a snapshot |
//! | `verifying` | verified again |
//! | `landing` | `landed` if the target has its commit, else `review` |
//! | finished, still holding a worktree | saved once more, and the worktree returned |

use futures_util::future::join_all;

use super::attempt::TaskRun;
use super::lock::TaskGuard;
use super::{Caller, Engine, landing, report, schedule, snapshots};
use crate::api::{Home, Result};
use crate::process;
use crate::store::Store;
use crate::task::{Event, Obstacle, Pause, PauseKind, State, Task, TaskId};

/// Gives the worktrees that a store of format 1 lists records of their own. A kill half-way loses
/// nothing, since the rows go last.
pub fn hand_over_worktrees(store: &Store, home: &Home) -> Result<()> {
    let records = store.format_1_worktrees()?;
    for record in &records {
        record.save(&home.workspaces())?;
    }
    if !records.is_empty() {
        store.forget_format_1_worktrees()?;
    }
    Ok(())
}

/// Squares the pool with the store. A workspace whose task the store does not know, as after a
/// damaged one was moved away, is left alone for good: a new task will get that number.
pub fn take_stock(engine: &Engine) -> Result<()> {
    let board = engine.board();
    engine.pool.upgrade(|holder| Some(board.task(TaskId(holder.0)).ok()?.target))?;
    for holder in engine.pool.holders() {
        let id = TaskId(holder.0);
        if !board.open.contains_key(&id) && matches!(board.store.dossier(id), Ok(None)) {
            engine.pool.abandon(holder)?;
        }
    }
    Ok(())
}

impl Engine {
    /// Brings every task to a true state, then lets work go on. `caller` stands in for the clients whose environments
    /// ended with the last supervisor; it is absent when the settings cannot be read.
    pub async fn recover(&self, caller: Option<&Caller>, crashed: bool) {
        if crashed {
            process::sweep(&self.home.owner());
        }
        let ids: Vec<_> = self.board().open.keys().copied().collect();
        let holders = self.pool.holders().into_iter().map(|holder| TaskId(holder.0));
        for id in holders.filter(|id| !ids.contains(id)) {
            self.work(id).retire(caller.map(|caller| caller.settings.max_worktrees));
        }
        for id in ids {
            if let Some(caller) = caller {
                self.board().adopt(id, caller);
            }
            report(self.recover_task(id, caller).await);
        }
        self.spawn(snapshots::put_away_finished(self.clone()));
        tokio::spawn(schedule::keep_scheduling(self.clone()));
        tokio::spawn(super::inbox::keep_current(self.clone()));
    }

    /// Whether the repository has been moved or deleted under this supervisor.
    pub fn is_displaced(&self) -> bool {
        !self.home.lock().exists()
    }

    /// Pauses what is running or about to run, with its work saved, and waits for background work to end.
    pub async fn shut_down(&self) {
        let ids: Vec<_> = {
            let mut board = self.board();
            board.closing = true;
            board.open.keys().copied().collect()
        };
        self.landing.undoing.stop_all();
        let stop = async |id| {
            let _guard = TaskGuard::seize(self, id).await;
            report(self.interrupt(id, "Briefdeck was stopped").await);
        };
        join_all(ids.into_iter().map(stop)).await;
        self.background.close();
        self.background.wait().await;
    }

    async fn recover_task(&self, id: TaskId, caller: Option<&Caller>) -> Result<()> {
        let guard = TaskGuard::acquire(self, id).await;
        let Task { life, worktree, .. } = self.board().task(id)?;
        if worktree.is_some() && !self.work(id).has_workspace() {
            // This is a copy of the repository, and that worktree is the original's.
            self.board().touch(id, |task| task.worktree = None);
        }
        if life.state.pause().is_some_and(|pause| pause.kind == PauseKind::Damaged) {
            let pinned = self.repo.resolve(&format!("refs/briefdeck/{}/base", id.0)).ok();
            self.board().touch(id, |task| {
                let beneath =
                    task.snapshot.as_ref().and_then(|work| self.repo.parent(work).ok()?);
                task.base = task.base.take().or(beneath).or(pinned);
            });
        }
        match (life.state, caller) {
            (State::Verifying, Some(caller)) => {
                TaskRun::start(self, caller, guard);
                Ok(())
            }
            (State::Working { .. } | State::Verifying | State::Landing, _) => {
                self.interrupt(id, "The supervisor ended unexpectedly").await
            }
            _ => Ok(()),
        }
    }

    /// Says what has become of a task whose run was cut short.
    async fn interrupt(&self, id: TaskId, cause: &str) -> Result<()> {
        let task = self.board().task(id)?;
        let event = match task.state() {
            State::Landing => {
                let message = match landing::notice_landed(self, id).await {
                    Ok(true) => return Ok(()),
                    Ok(false) => format!("{cause} before it landed. Approve it again."),
                    Err(error) => format!("{cause}, and its target cannot be read. {error}"),
                };
                Event::Refuse(Obstacle::Blocked { message })
            }
            State::Queued { waiting: Some(wait) } if wait.behind().is_some() => {
                return Ok(());
            }
            State::Queued { .. } | State::Working { .. } | State::Verifying => {
                report(self.work(id).save().await);
                Event::Pause(Pause::new(
                    PauseKind::Interrupted,
                    format!("{cause}. The work is kept."),
                ))
            }
            _ => return Ok(()),
        };
        self.board().record(id, event);
        Ok(())
    }
}
