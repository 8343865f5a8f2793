//! One thing at a time happens to a task.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::halt::Halt;
use crate::api::Result;
use crate::task::{Event, Obstacle, Pause, PauseKind, State, TaskId};

#[derive(Clone, Default)]
pub struct Turnstile {
    lock: Arc<Mutex<()>>,
    /// Cancelled from when someone asks the holder to stop until that someone has had their turn.
    stop: CancellationToken,
}

/// The sole right to work on a task and its worktree. Never drop it with the board locked.
pub struct Hold {
    pub id: TaskId,
    /// Cancelled when someone else needs the task at once.
    pub stop: CancellationToken,
    engine: Engine,
    guard: Option<OwnedMutexGuard<()>>,
    seized: bool,
}

impl Turnstile {
    pub fn is_free(&self) -> bool {
        !self.stop.is_cancelled() && self.lock.try_lock().is_ok()
    }

    pub fn try_hold(&self, engine: &Engine, id: TaskId) -> Option<Hold> {
        let guard = Some(self.lock.clone().try_lock_owned().ok()?);
        Some(Hold { id, stop: self.stop.clone(), engine: engine.clone(), guard, seized: false })
    }
}

impl Engine {
    /// Waits for its turn to bring about `event`. What the task's state rules out is refused without waiting.
    pub(super) async fn hold_for(&self, id: TaskId, event: Event) -> Result<Hold> {
        self.board().would(id, event.clone())?;
        let hold = self.hold(id, false).await;
        self.board().would(id, event)?;
        Ok(hold)
    }

    /// Stops whatever is running for the task, and takes the next turn.
    pub(super) async fn seize(&self, id: TaskId) -> Hold {
        self.hold(id, true).await
    }

    pub(super) async fn hold(&self, id: TaskId, seized: bool) -> Hold {
        let turnstile = self.turnstile(id);
        if seized {
            turnstile.stop.cancel();
        }
        let guard = Some(turnstile.lock.lock_owned().await);
        Hold { id, stop: self.turnstile(id).stop, engine: self.clone(), guard, seized }
    }

    /// Nothing competes for a finished task, so it gets a turnstile of its own.
    fn turnstile(&self, id: TaskId) -> Turnstile {
        self.board().open.get(&id).map(|open| open.turnstile.clone()).unwrap_or_default()
    }
}

impl Hold {
    /// Does `work`, and drops it if someone seizes the task.
    pub async fn unless_seized<T>(
        &self,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> Result<T, Halt> {
        self.stop.run_until_cancelled(work).await.unwrap_or(Err(Halt::Stopped))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut board = self.engine.board();
        if self.seized
            && let Some(open) = board.open.get_mut(&self.id)
        {
            open.turnstile.stop = CancellationToken::new();
        }
        // Nothing may be left looking busy once nobody is at work on it, whether by a panic or an error.
        let abandoned = self.seized || std::thread::panicking();
        let message = "It was cut short. Its work is kept, so try again.";
        match board.open.get(&self.id).map(|open| open.dossier.task.state()).filter(|_| abandoned) {
            Some(State::Working { .. } | State::Verifying) => {
                board.record(self.id, Event::Pause(Pause::new(PauseKind::Interrupted, message)));
            }
            Some(State::Landing) => board
                .record(self.id, Event::Refuse(Obstacle::Blocked { message: message.to_owned() })),
            _ => {}
        }
        self.guard = None;
        board.wake();
    }
}
