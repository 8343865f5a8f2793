//! Following open pull requests, with the login of whichever client is there.
//!
//! `landing/propose.rs` opens them. The supervisor has no login of its own, so it looks only when
//! a client asks, or while an interface is attached.

mod outlet;
mod status;
mod sync;

use std::time::Duration;

use futures_util::{StreamExt, stream};
pub use outlet::{Outlet, branch_stem, first_free};
pub use status::failed_job;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::board::Board;
use super::lock::TaskGuard;
use super::{Caller, Engine, landing, report};
use crate::api::{Error, Result};
use crate::forge::github::Pull;
use crate::task::{Event, Oid, Phase, PullRequest, State, Task, TaskId};

/// The pause between two rounds, for each open pull request. It keeps an attached interface to
/// about half of GitHub's 5,000 requests an hour.
const PAUSE_FOR_EACH: Duration = Duration::from_secs(10);
/// How long a client waits for a round before it goes on with what is known.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long one look may take. It is shorter than a rate limit's wait.
const LIMIT: Duration = Duration::from_secs(45);
const AT_ONCE: usize = 4;

impl Engine {
    pub fn has_open_pulls(&self) -> bool {
        !self.board().with_open_pulls().is_empty()
    }

    /// Asks GitHub about these tasks' open pull requests. None means all.
    pub async fn look_up_pulls(&self, caller: &Caller, ids: &[TaskId]) {
        let mut open = self.board().with_open_pulls();
        open.retain(|id| ids.is_empty() || ids.contains(id));
        let (done, round) = oneshot::channel();
        let engine = self.clone();
        let caller = caller.clone();
        // A merge is recorded whole, even if the client leaves.
        self.spawn(async move {
            let (engine, caller) = (&engine, &caller);
            let looks = stream::iter(open).for_each_concurrent(AT_ONCE, |id| async move {
                if let Err(error) = Box::pin(look_up(engine, caller, id)).await {
                    report(engine.board().mark_unreadable(id, &error));
                }
            });
            looks.await;
            report(retarget_stacked(engine, caller).await);
            done.send(()).ok();
            Ok(())
        });
        timeout(PATIENCE, round).await.ok();
    }

    /// Does so again and again, for as long as it is polled.
    pub async fn keep_looking_up_pulls(&self, caller: impl Fn() -> Result<Caller>) -> Result<()> {
        loop {
            let open = self
                .until(|board| Ok(Some(board.with_open_pulls().len()).filter(|open| *open > 0)))
                .await?;
            if let Ok(caller) = caller() {
                self.look_up_pulls(&caller, &[]).await;
            }
            sleep(PAUSE_FOR_EACH * open as u32).await;
        }
    }
}

async fn look_up(engine: &Engine, caller: &Caller, id: TaskId) -> Result<()> {
    let task = engine.board().task(id)?;
    let Some((known, outlet)) = task.open_pull().zip(outlet_of(caller, &task)) else {
        return Ok(());
    };
    let pull = in_time(outlet.github.pull_as_it_is(known.number)).await?;
    if pull.is_merged() {
        let tip = outlet.fetch_base(&pull.base.name).await?;
        let merge = pull.merge_commit_sha.clone().map(Oid::new);
        let commit = merge
            .filter(|commit| caller.repo.tree_of(commit).is_ok())
            .unwrap_or(known.head.clone());
        // First, so that whatever waits for this task starts from a target that has it.
        if pull.base.name == caller.repo.remote_name_of(&task.target) {
            let outcome = landing::catch_up_with_remote(engine, caller, &task.target, &tip).await;
            engine.board().edit(id, |change| {
                if let Some(pull) = &mut change.task.pull {
                    pull.missed_target = outcome.is_err();
                }
                change.note(match outcome {
                    Ok(()) => format!("Your {} has the merge", task.target),
                    Err(why) => format!("Your {} was left as it is: {why}", task.target),
                });
            })?;
        }
        return end(engine, caller, id, &pull, Event::Merge(commit)).await;
    }
    if pull.is_closed() {
        return end(engine, caller, id, &pull, Event::Cancel).await;
    }
    if let Some(earlier) = task.state().pull_status() {
        let mut status = in_time(status::read(&outlet, caller, known, &pull, earlier)).await?;
        let mut board = engine.board();
        let now = board.task(id)?;
        let handed_on = now.destination.as_ref().map(|destination| &destination.handed_on);
        status.comments.retain(|said| !handed_on.is_some_and(|keys| keys.contains(&said.key)));
        // The work may have gone back to its Worker, or been pushed again, meanwhile.
        if now.pull == task.pull && now.state().pull_status().is_some_and(|old| *old != status) {
            board.apply(id, Event::Propose(status))?;
        }
    }
    // Stacked work stays on its parent, wherever someone points its pull request.
    if pull.base.name != known.base && task.on.is_none() {
        note_new_base(engine, caller, &outlet, id, &pull.base.name).await?;
    }
    Ok(())
}

/// The way to the repository that a task's work is proposed to, if it is.
pub(super) fn outlet_of(caller: &Caller, task: &Task) -> Option<Outlet> {
    Some(Outlet::at(caller, task.destination.as_ref()?.remotes.clone(), Box::new(drop)))
}

async fn in_time<T>(request: impl Future<Output = crate::forge::Result<T>>) -> Result<T> {
    let late = |_| Error::refused("GitHub is slow to answer, or its rate limit is reached.");
    Ok(timeout(LIMIT, request).await.map_err(late)??)
}

/// Ends the task, whatever it is doing. Work that the pull request lacked is kept, and reported.
async fn end(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    pull: &Pull,
    event: Event,
) -> Result<()> {
    let _guard = TaskGuard::seize(engine, id).await;
    let task = engine.board().task(id)?;
    let Some(known) = task.open_pull().filter(|_| !task.state().is_finished()) else {
        return Ok(());
    };
    let saved = engine.work(id).save().await?;
    let agreed = task.destination.as_ref().and_then(|destination| destination.agreed.as_ref());
    let has_more = saved.as_ref().zip(agreed).is_some_and(|(work, agreed)| {
        caller.repo.tree_of(work).ok() != caller.repo.tree_of(&agreed.work).ok()
    });
    let fate = if pull.is_merged() { "merged" } else { "closed" };
    let ending = format!("Pull request {} was {fate}", known.number);
    {
        let mut board = engine.board();
        board.change(id, |change| {
            change.note(&ending);
            let base = pull.base.name.clone();
            change.task.pull = Some(PullRequest { has_ended: true, base, ..known.clone() });
            change.apply(event)
        })?;
        if has_more {
            let finding = format!(
                "{ending} before the latest work of {id} was pushed. Restore it to get that."
            );
            board.keep_findings(Some(id), &task.title, &[finding])?;
        }
    }
    engine.work(id).retire(Some(caller.settings.max_worktrees));
    Ok(caller.repo.forget_fetched(&known.branch).await?)
}

/// Points each stacked pull request whose parent has ended at the branch that is now beneath it.
async fn retarget_stacked(engine: &Engine, caller: &Caller) -> Result<()> {
    let tasks: Vec<Task> = {
        let mut board = engine.board();
        board.follow_parents();
        board.tasks().filter(|task| task.open_pull().is_some()).cloned().collect()
    };
    for task in tasks {
        let Some((pull, destination)) = task.open_pull().zip(task.destination.as_ref()) else {
            continue;
        };
        if let Some(outlet) = outlet_of(caller, &task).filter(|_| pull.base != destination.base) {
            let moved = async {
                in_time(outlet.github.retarget(pull.number, &destination.base)).await?;
                note_new_base(engine, caller, &outlet, task.id, &destination.base).await
            };
            if let Err(error) = moved.await {
                engine.board().mark_unreadable(task.id, &error)?;
            }
        }
    }
    Ok(())
}

/// Records that a pull request has another base. If that lacks the commits which the work was
/// built on, as after a squash, the pull request would show them as its own, so the work is moved.
async fn note_new_base(
    engine: &Engine,
    caller: &Caller,
    outlet: &Outlet,
    id: TaskId,
    base: &str,
) -> Result<()> {
    let tip = outlet.fetch_base(base).await?;
    let mut board = engine.board();
    board.adopt(id, caller);
    board.change(id, |change| {
        let task = &mut change.task;
        let (Some(pull), Some(destination)) = (&mut task.pull, &mut task.destination) else {
            return Ok(());
        };
        pull.base = base.to_owned();
        destination.base = base.to_owned();
        let fork_point = destination.agreed.as_ref().map_or(&tip, |agreed| &agreed.fork_point);
        let must_move = !caller.repo.is_ancestor(fork_point, &tip)?;
        change.note(format!("Its pull request now goes onto {base}"));
        if must_move && matches!(change.task.state(), State::Proposed { .. } | State::Review { .. })
        {
            change.next = Phase::Update;
            change.apply(Event::Continue)?;
        }
        Ok(())
    })?;
    Ok(())
}

impl Board {
    fn with_open_pulls(&self) -> Vec<TaskId> {
        self.tasks().filter(|task| task.open_pull().is_some()).map(|task| task.id).collect()
    }

    fn mark_unreadable(&mut self, id: TaskId, error: &Error) -> Result<()> {
        let Some(mut status) = self.task(id)?.state().pull_status().cloned() else { return Ok(()) };
        if status.unreadable.replace(error.message.clone()).as_ref() != Some(&error.message) {
            self.apply(id, Event::Propose(status))?;
        }
        Ok(())
    }
}
