//! Starting after a crash, and stopping in good order.
//!
//! | Found at start | Becomes |
//! |---|---|
//! | `working` | `paused`, once its processes are ended and its work is in a snapshot |
//! | `verifying` | verified again |
//! | `landing` | `landed` if the target has its commit, else `review` |
//! | finished, still holding a worktree | saved once more, and the worktree returned |

use futures_util::future::join_all;

use super::{Caller, Engine, report};
use crate::api::Result;
use crate::process;
use crate::task::{Event, Obstacle, Pause, PauseKind, State, Task, TaskId};

impl Engine {
    /// Brings every task to a true state, then lets work go on. `caller` stands in for the clients whose environments
    /// ended with the last supervisor; it is absent when the settings cannot be read.
    pub async fn recover(&self, caller: Option<&Caller>, crashed: bool) {
        if crashed {
            process::sweep(&self.home.owner());
        }
        let ids: Vec<_> = self.board().open.keys().copied().collect();
        let holders: Vec<_> =
            self.board().pool.slots.iter().filter_map(|slot| slot.record.holder).collect();
        for id in holders.into_iter().filter(|id| !ids.contains(id)) {
            self.spawn(self.clone().retire(id, caller.map(|caller| caller.settings.max_worktrees)));
        }
        for id in ids {
            if let Some(caller) = caller {
                self.board().adopt(id, caller);
            }
            report(self.recover_task(id, caller).await);
        }
        tokio::spawn(self.clone().keep_scheduling());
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
        let stop = async |id| {
            let _hold = self.seize(id).await;
            report(self.interrupt(id, "Briefdeck was stopped").await);
        };
        join_all(ids.into_iter().map(stop)).await;
        self.background.close();
        self.background.wait().await;
    }

    async fn recover_task(&self, id: TaskId, caller: Option<&Caller>) -> Result<()> {
        let hold = self.hold(id, false).await;
        let Task { life, worktree, .. } = self.board().task(id)?;
        if worktree.is_some() && self.board().pool.held_by(id).is_none() {
            // This is a copy of the repository, and that worktree is the original's.
            self.board().touch(id, |task| task.worktree = None);
        }
        match (life.state, caller) {
            (State::Verifying, Some(caller)) => {
                self.spawn(self.clone().carry_out(caller.clone(), hold));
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
        let pause =
            format!("{cause}. The work is kept: `briefdeck resume {}` goes on with it.", id.0);
        let event = match task.state() {
            State::Landing => {
                let message = match self.notice_landed(id).await {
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
                report(self.save_work(id).await);
                Event::Pause(Pause::new(PauseKind::Interrupted, pause))
            }
            _ => return Ok(()),
        };
        self.board().record(id, event);
        Ok(())
    }
}
