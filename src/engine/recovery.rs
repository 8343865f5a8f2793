//! Starting after a crash, and stopping in good order.
//!
//! | Found at start | Becomes |
//! |---|---|
//! | `working` | `paused`, once its processes are ended and its work is in a snapshot |
//! | `verifying` | verified again |
//! | `landing` | `landed` if the target has its commit, else `review` |
//! | finished, still holding a worktree | saved once more, and the worktree returned |

use futures_util::future::join_all;

use super::schedule::waiting;
use super::{Caller, Engine, report};
use crate::api::Result;
use crate::process;
use crate::task::{Event, Obstacle, Pause, PauseKind, State, TaskId, Wait};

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
        for id in holders.into_iter().filter(|id| crashed && !ids.contains(id)) {
            self.spawn(self.clone().retire(id, caller.map(|caller| caller.settings.max_worktrees)));
        }
        for id in ids {
            caller.into_iter().for_each(|caller| self.board().adopt(id, caller));
            report(self.recover_task(id, caller).await);
        }
        tokio::spawn(self.clone().keep_scheduling());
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
        let state = self.board().task(id)?.life.state;
        match (state, caller) {
            (State::Verifying, Some(caller)) => {
                self.spawn(self.clone().carry_out(caller.clone(), self.hold(id, false).await));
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
            State::Landing if self.notice_landed(id).await? => return Ok(()),
            State::Landing => Event::Refuse(Obstacle::Blocked {
                message: format!("{cause} before it landed. Approve it again."),
            }),
            State::Queued { .. } if waiting(&task).and_then(Wait::behind).is_some() => {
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
