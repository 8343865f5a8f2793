//! Scheduling, attempts, drafts and the landing queue: the only writer of state.
//!
//! Each part owns its state: the [`Board`] the tasks, the pool the workspaces, and so the landing
//! queue, the running turns, the drafts and the notifier. None is locked across an `await`. Whatever
//! works on one task for longer (an attempt, a decision, a landing) has its [`lock::TaskGuard`].

mod after;
mod amend;
mod attempt;
mod backlog;
mod board;
mod caller;
mod claim;
mod clashes;
mod configure;
mod conflicts;
mod consult;
mod decide;
mod delegate;
mod drafts;
mod exam;
mod fix;
mod held_out;
mod inbox;
mod judges;
mod landing;
mod lock;
mod notify;
mod objections;
mod pull;
mod query;
mod reading;
mod recovery;
mod reopen;
mod revise;
mod running;
mod schedule;
mod snapshots;
mod stack;
mod steer;
mod stoppage;
mod target;
mod turn;
mod unseen;
mod work;
mod workflows;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{broadcast, mpsc, watch};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::api::{Error, Home, OnFile, Result, WatchEvent};
use crate::git::Repo;
use crate::process::Pulse;
use crate::store::Store;
use crate::task::{Oid, TaskId};
use crate::workspace::{Pool, Room, Tenant};
use crate::{evidence, store, workspace};
use board::Board;
pub use caller::Caller;
pub use consult::Consult;
pub use drafts::Drafts;
pub use judges::{remarks, review_body};
use landing::LandingQueue;
pub use notify::Notifier;
pub use pull::{Outlet, branch_stem, failed_job, first_free};
pub use running::AgentChannel;
use running::RunningTurns;
pub use turn::Answer;
use turn::Subject;
use work::TaskWork;

/// Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    pub drafts: Drafts,
    pub notifier: Notifier,
    /// Seen from the supervisor's own environment. Whatever runs a user's command takes a [`Caller`]'s instead.
    repo: Repo,
    home: Arc<Home>,
    board: Arc<Mutex<Board>>,
    pool: Pool,
    landing: Arc<LandingQueue>,
    turns: RunningTurns,
    exam_locks: exam::ExamLocks,
    /// Held while waiting tasks are compared with each other.
    comparing: Arc<tokio::sync::Mutex<()>>,
    /// Shared by the delegations that are looking for uncommitted files, which no Worker starts before.
    looking_for_edits: Arc<tokio::sync::RwLock<()>>,
    events: broadcast::Sender<WatchEvent>,
    /// Beats when anything changes that someone may be waiting for.
    changed: watch::Sender<()>,
    pulse: Pulse,
    background: TaskTracker,
    /// Finished tasks whose workspaces and snapshots are being put away.
    retiring: TaskTracker,
}

impl Engine {
    /// Opens the store. Nothing runs until [`Self::recover`].
    pub fn open(repo: Repo) -> Result<Self> {
        let home = Home::of(&repo);
        let path = home.store();
        // SQLite would make it readable by all.
        Home::own_file().open(&path).on_file("open", &path)?;
        let store = Store::open(&path)?;
        recovery::hand_over_worktrees(&store, &home)?;
        let events = broadcast::Sender::new(1024);
        let changed = watch::Sender::new(());
        let notifier = Notifier::default();
        let pulse = Pulse::default();
        let board = Board::load(store, notifier.clone(), events.clone(), changed.clone())?;
        let (late_edits, found_late) = mpsc::unbounded_channel();
        let engine = Self {
            drafts: Drafts::new(home.state().join("drafts"), events.clone()),
            notifier,
            pool: Pool::open(
                repo.clone(),
                home.workspaces(),
                home.owner(),
                pulse.clone(),
                late_edits,
            )?,
            repo,
            home: Arc::new(home),
            board: Arc::new(Mutex::new(board)),
            landing: Arc::default(),
            comparing: Arc::default(),
            looking_for_edits: Arc::default(),
            turns: RunningTurns::default(),
            exam_locks: exam::ExamLocks::default(),
            events,
            changed,
            pulse,
            background: TaskTracker::new(),
            retiring: TaskTracker::new(),
        };
        recovery::take_stock(&engine)?;
        tokio::spawn(snapshots::record_late_edits(engine.clone(), found_late));
        Ok(engine)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<WatchEvent> {
        self.events.subscribe()
    }

    /// Beats when any log grows.
    pub fn output(&self) -> watch::Receiver<()> {
        self.pulse.subscribe()
    }

    /// Beats when [`Self::is_busy`] may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Whether anything is queued or running.
    pub fn is_busy(&self) -> bool {
        !self.background.is_empty() || self.board().is_busy()
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        // A change reaches the board whole or not at all, so a panic elsewhere leaves it sound.
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, id: TaskId) -> TaskWork {
        TaskWork { engine: self.clone(), id }
    }

    /// Waits until `found` gives a value, trying again after each change.
    async fn until<T>(&self, mut found: impl FnMut(&mut Board) -> Result<Option<T>>) -> Result<T> {
        let mut changes = self.changes();
        loop {
            if let Some(value) = found(&mut self.board())? {
                return Ok(value);
            }
            changes.changed().await.map_err(Error::refused)?;
        }
    }

    /// Runs work that keeps the supervisor up, and that nobody waits for.
    fn spawn(&self, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.spawn_in(tracing::Span::current(), work);
    }

    /// Like [`Self::spawn`], with all that it logs under the task's number.
    fn spawn_for(&self, id: TaskId, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.spawn_in(tracing::info_span!(parent: None, "task", id = id.0), work);
    }

    fn spawn_in(
        &self,
        span: tracing::Span,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        let busy = self.background.token();
        let changed = self.changed.clone();
        let run = async move {
            report(work.await);
            drop(busy);
            changed.send_replace(());
        };
        tokio::spawn(run.instrument(span));
    }

    /// Who a workspace is lent to. A task shows the progress of what runs there.
    fn tenant(&self, caller: &Caller, subject: Option<Subject>) -> Tenant {
        let engine = self.clone();
        let task = subject.and_then(Subject::task).and_then(|id| self.board().task(id).ok());
        Tenant {
            branch: task.map(|task| task.target).or_else(|| caller.repo.current_branch().ok()),
            repo: caller.repo.clone(),
            settings: caller.settings.clone(),
            logs: self.logs().join(subject.map_or_else(|| "checks".to_owned(), Subject::folder)),
            progress: Arc::new(move |progress| {
                if let Some(Subject::Task(id)) = subject {
                    engine.board().touch(id, |task| task.progress = Some(progress));
                }
            }),
        }
    }

    /// Has a workspace ready at `tip`, so that the next Worker starts at once.
    fn keep_a_spare(&self, caller: &Caller, tip: Oid, room: Room) -> Result<()> {
        let room = if caller.settings.max_worktrees > 0 { room } else { Room::AsItIs };
        let is_closing = self.board().closing;
        if !is_closing && let Some(reset) = self.pool.spare(&caller.repo, tip, room)? {
            self.spawn(async { Ok(reset.await?) });
        }
        Ok(())
    }

    fn logs(&self) -> PathBuf {
        self.home.state().join("logs")
    }
}

/// Puts a failure that nobody is there to hear of in the supervisor's log.
pub fn report<T>(outcome: Result<T>) {
    if let Err(error) = outcome {
        tracing::warn!("{error}");
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        Self::refused(&error).about(&error.path)
    }
}

impl From<evidence::Error> for Error {
    fn from(error: evidence::Error) -> Self {
        match error {
            evidence::Error::Git(error)
            | evidence::Error::Workspace(workspace::Error::Git(error)) => error.into(),
            other => Self::refused(other),
        }
    }
}

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        evidence::Error::from(error).into()
    }
}
