//! Taking up a cancelled or undone task again.

use super::{Caller, Engine, snapshots};
use crate::api::{Error, Result};
use crate::task::{Action, Dossier, Event, Exam, Oid, Phase, State, Task, TaskId};

/// Queues the task where it stood: work that was handed in is verified, and a Worker that was cut
/// short goes on. No attempt is spent.
pub async fn reopen(engine: &Engine, caller: &Caller, id: TaskId) -> Result<Task> {
    engine.board().allowing(id, Action::Reopen)?;
    engine.until(|_| Ok(engine.retiring.is_empty().then_some(()))).await?;
    let task = engine.follow_target(id)?;
    let has_won = |rival: &Task| matches!(rival.state(), State::Landed { undone_by: None, .. });
    if let Some(winner) = engine.board().runners(&task).into_iter().find(has_won) {
        let message = format!("Task {id} lost its race to {}, which has landed.", winner.id);
        return Err(Error::refused(message));
    }
    // A workspace is kept if no snapshot could hold all that is in it.
    let has_workspace = engine.work(id).has_workspace();
    let work = if has_workspace { None } else { kept_again(engine, caller, id).await? };

    let mut board = engine.board();
    let task = board.change(id, |change| {
        change.note("Reopened");
        if !has_workspace {
            // Its next workspace starts from the snapshot, whose parent is the base.
            change.task.base = None;
            change.task.snapshot = work;
        }
        if change.task.pull.take_if(|pull| pull.has_ended).is_some() {
            change.task.destination = None;
        }
        change.task.workflow = None;
        change.candidate = None;
        change.override_reason = None;
        change.before_take_over = None;
        // Verifying takes no Worker, and no turn among the tasks that touch the same files.
        change.forced = change.next == Phase::Verify;
        change.apply(Event::Reopen)
    })?;
    board.adopt(id, caller);
    Ok(task)
}

/// Brings the task's snapshot back from the archive, and keeps it under a ref as an open task's is.
async fn kept_again(engine: &Engine, caller: &Caller, id: TaskId) -> Result<Option<Oid>> {
    let Dossier { task, attempts, exam, copied_edits, .. } = engine.board().dossier(id)?;
    let Some(snapshot) = &task.snapshot else { return Ok(None) };
    let commit = snapshots::with_history(engine, caller, &task, snapshot).await?;
    engine.repo.keep_snapshot(id.0, &commit).await?;
    // These came back with it, and a collection must not take them while the task is open.
    let paper = exam.as_ref().and_then(Exam::paper).map(|paper| &paper.commit);
    let earlier = attempts.iter().map(|attempt| &attempt.snapshot);
    for other in earlier.chain(paper).chain(&copied_edits).filter(|other| *other != snapshot) {
        super::report(engine.repo.keep_snapshot(id.0, other).await.map_err(Error::from));
    }
    Ok(Some(commit))
}
