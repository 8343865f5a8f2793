//! The landing queue: approvals wait here, and those that wait together land as one batch.

mod batch;
mod gate;
mod message;
mod proof;
mod propose;
mod since;
mod undo;

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
pub use message::drafted_message;
pub use undo::undo;

use super::board::Board;
use super::lock::TaskGuard;
use super::{Caller, Engine};
use crate::api::{Approval, Consent, Error, Hint, Result};
use crate::config::{Gate, Land};
use crate::git::Blocked;
use crate::task::{Action, Dossier, Event, Obstacle, Oid, State, Task, TaskId};

#[derive(Default)]
pub struct LandingQueue {
    /// Approvals that wait for the next batch, oldest first.
    waiting: Mutex<Vec<QueuedApproval>>,
    /// Held by whoever is about to move a branch.
    moving: tokio::sync::Mutex<()>,
    pub undoing: undo::UndoStops,
}

struct QueuedApproval {
    id: TaskId,
    target: String,
    gate: Gate,
    gate_adopted: bool,
    caller: Caller,
    message: Option<String>,
    land: Land,
    draft: bool,
}

impl Engine {
    /// Returns once each task has landed, been proposed or been refused.
    pub async fn approve(
        &self,
        caller: &Caller,
        ids: &[TaskId],
        mut consent: Consent,
    ) -> Result<Vec<Approval>> {
        consent.reason = consent.reason.filter(|reason| !reason.trim().is_empty());
        consent.message = consent.message.filter(|message| !message.trim().is_empty());
        if consent.message.is_some() && ids.len() > 1 {
            return Err(Error::input(
                "A commit message belongs to one task. Approve the others apart.",
            ));
        }
        if let Some(branch) = &consent.branch {
            caller.repo.tip(branch).map_err(Error::input)?;
        }
        // A number that names no task refuses them all.
        for &id in ids {
            self.board().task(id)?;
        }

        let mut admitted = Vec::new();
        let mut refusals = BTreeMap::new();
        for id in self.parents_first(ids)? {
            match self.admit(caller, id, &consent).await {
                Ok(approved) => admitted.extend(approved),
                Err(error) => {
                    refusals.insert(id, error);
                }
            }
        }
        self.landing.enqueue(admitted);
        self.spawn(land_waiting(self.clone()));

        self.until(|board| {
            let is_landing = |id| {
                board.open.get(id).is_some_and(|open| *open.dossier.task.state() == State::Landing)
            };
            if ids.iter().any(is_landing) {
                return Ok(None);
            }
            let outcome = |id: &TaskId| {
                let task = board.task(*id)?;
                let refused = refusals.get(id).cloned().or_else(|| match task.state() {
                    State::Landed { .. } | State::Proposed { .. } => None,
                    state => Some(Error::refused(format!(
                        "Task {id} did not land. {}",
                        state.reason().unwrap_or(state.name().to_owned())
                    ))),
                });
                Ok(Approval { task, refused })
            };
            ids.iter().map(outcome).collect::<Result<_>>().map(Some)
        })
        .await
    }

    /// The order that was asked for, but with each stacked task after those beneath it.
    fn parents_first(&self, ids: &[TaskId]) -> Result<Vec<TaskId>> {
        let board = self.board();
        let mut ordered = Vec::new();
        for &id in ids {
            let stack: Vec<_> = [id].into_iter().chain(board.beneath(&board.task(id)?)).collect();
            ordered.extend(stack.into_iter().rev().filter(|member| ids.contains(member)));
        }
        Ok(ordered.into_iter().unique().collect())
    }

    /// Moves a task to `landing`. Gives nothing if another client got there first.
    async fn admit(
        &self,
        caller: &Caller,
        id: TaskId,
        consent: &Consent,
    ) -> Result<Option<QueuedApproval>> {
        let approve = Event::Approve { overridden: consent.reason.is_some() };
        let action = if consent.reason.is_some() { Action::Override } else { Action::Approve };
        let _guard = match TaskGuard::for_action(self, id, action).await {
            Err(_) if self.board().task(id)?.life.state == State::Landing => return Ok(None),
            held => held?,
        };
        let dossier = self.board().dossier(id)?;
        let judged = dossier.attempt().map(|attempt| attempt.snapshot.clone()).unwrap_or_default();
        if consent.seen.iter().any(|(task, seen)| *task == id && *seen != judged) {
            return Err(Error::refused(format!(
                "Task {id} has changed since you read it. Read it again."
            )));
        }
        if let Some(worktree) = self.work(id).files()
            && worktree.was_edited_since(&judged).await?
        {
            let message = format!("The worktree of task {id} was edited after its checks ran.");
            return Err(Error::refused(message).hint(Hint::act(
                id,
                Action::Rerun,
                "check it as it is now",
            )));
        }
        let parent = self.board().unlanded_parent(&dossier.task)?;
        let land = way_out(&dossier.task, parent.as_ref(), caller, consent)?;
        let (target, destination) = match land {
            Land::Branch => {
                let target = self.landing_branch(caller, id, consent.branch.as_deref()).await?;
                self.board().require_merges_on(caller, &dossier.task, &target)?;
                (target, None)
            }
            Land::PullRequest => {
                let target = self.follow_target(id)?.target;
                let dossier = self.board().dossier(id)?;
                let found = propose::destination(self, caller, &dossier, parent.as_ref(), consent);
                (target, Some(Box::pin(found).await?))
            }
        };
        let gate = consent.gate.clone().unwrap_or_else(|| dossier.gate.clone());
        let mut board = self.board();
        let has_won = |rival: &&Task| {
            matches!(
                rival.state(),
                State::Landing | State::Proposed { .. } | State::Landed { undone_by: None, .. }
            )
        };
        if let Some(rival) = board.runners(&dossier.task).iter().find(has_won) {
            return Err(Error::refused(format!(
                "Task {id} races with {}, which is {}.",
                rival.id,
                rival.state().name()
            )));
        }
        board.adopt(id, caller);
        board.change(id, |change| {
            change.note(match &consent.reason {
                Some(why) => format!("Approved anyway: {why}"),
                None => "Approved".to_owned(),
            });
            if target != change.task.target {
                change.note(format!("Its target is now {target}"));
                change.task.target = target.clone();
            }
            change.task.destination = destination;
            change.task.pull.take_if(|pull| pull.has_ended);
            change.gate_adopted = consent.gate.is_some();
            if change.gate_adopted {
                change.note(format!("Gate adopted: {gate}. It was {}.", dossier.gate));
                change.gate = gate.clone();
            }
            change.override_reason = consent.reason.clone();
            change.apply(approve)
        })?;
        Ok(Some(QueuedApproval {
            id,
            target,
            gate,
            gate_adopted: consent.gate.is_some(),
            caller: caller.clone(),
            message: consent.message.clone(),
            land,
            draft: consent.draft,
        }))
    }
}

/// Where the approval sends the work, if the work can go that way now.
fn way_out(task: &Task, parent: Option<&Task>, caller: &Caller, consent: &Consent) -> Result<Land> {
    let id = task.id;
    let land = match consent {
        Consent { land: Some(land), .. } => *land,
        Consent { draft: true, .. } => Land::PullRequest,
        Consent { branch: Some(_), .. } => Land::Branch,
        _ => task.way_out(parent, caller.settings.land),
    };
    match (task.open_pull(), land) {
        (Some(_), Land::PullRequest) => return Ok(land),
        (Some(pull), Land::Branch) => {
            return Err(Error::refused(format!(
                "Task {id} has pull request {} open, so it lands by that being merged.",
                pull.number
            )));
        }
        (None, _) => {}
    }
    let goes_the_same_way = |parent: &&Task| {
        matches!(parent.state(), State::Landing | State::Proposed { .. })
            && parent.destination.is_some() == (land == Land::PullRequest)
    };
    match parent.filter(|parent| !goes_the_same_way(parent)) {
        Some(parent) => {
            let message =
                format!("Task {id} is built on {}, and lands only with or after it.", parent.id);
            Err(Error::refused(message).or_advice(parent))
        }
        None => Ok(land),
    }
}

impl LandingQueue {
    /// Approvals that are enqueued together land as one batch.
    fn enqueue(&self, approvals: Vec<QueuedApproval>) {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        for approval in approvals {
            // A batch locks each of its tasks, so one that came twice would wait for itself.
            waiting.retain(|earlier| earlier.id != approval.id);
            waiting.push(approval);
        }
    }

    /// The approvals that share the oldest one's target, up to the first with another gate. One
    /// for a pull request is alone.
    fn next_batch(&self) -> Option<Vec<QueuedApproval>> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let first = waiting.first()?;
        if first.land == Land::PullRequest {
            return Some(vec![waiting.remove(0)]);
        }
        let target = first.target.clone();
        let end = waiting.iter().position(|other| {
            other.target == target
                && (&other.gate, other.gate_adopted) != (&first.gate, first.gate_adopted)
        });
        let end = end.unwrap_or(waiting.len());
        Some(
            waiting
                .extract_if(..end, |approval| {
                    approval.target == target && approval.land == Land::Branch
                })
                .collect(),
        )
    }
}

async fn land_waiting(engine: Engine) -> Result<()> {
    let _moving = engine.landing.moving.lock().await;
    while let Some(mut approvals) = engine.landing.next_batch() {
        match approvals.pop_if(|approval| approval.land == Land::PullRequest) {
            Some(approval) => propose::propose(&engine, approval).await,
            None => batch::land(&engine, approvals).await,
        }
    }
    Ok(())
}

/// Fast-forwards a branch to the remote's tip, as a landing would move it, or says why not.
pub(super) async fn catch_up_with_remote(
    engine: &Engine,
    caller: &Caller,
    branch: &str,
    theirs: &Oid,
) -> Result<()> {
    let _moving = engine.landing.moving.lock().await;
    let repo = &caller.repo;
    let tip = caller.tip(branch)?;
    if repo.is_ancestor(theirs, &tip)? {
        return Ok(());
    }
    if !repo.is_ancestor(&tip, theirs)? {
        return Err(Error::refused(
            "It has commits of its own. `git pull --rebase` joins the two.",
        ));
    }
    repo.fast_forward(branch, &tip, theirs).await.map_err(|blocked| match blocked {
        Blocked::Files(files) => Error::refused(format!("You have edited {}.", files.join(", "))),
        other => Error::refused(other),
    })
}

/// After a crash: records that a task landed, if its target has the commit that it was about to be given.
pub(super) async fn notice_landed(engine: &Engine, id: TaskId) -> Result<bool> {
    let dossier = engine.board().dossier(id)?;
    let Some(commit) = arrived(engine, &dossier).await? else { return Ok(false) };
    mark_landed(engine, id, commit);
    Ok(true)
}

/// The commit that the task's target was last about to be moved to, if it has it.
async fn arrived(engine: &Engine, dossier: &Dossier) -> Result<Option<Oid>> {
    let Some(commit) = &dossier.candidate else { return Ok(None) };
    engine.repo.landing_settled().await?;
    let tip = engine.repo.tip(&engine.present_target(&dossier.task))?;
    let has_it = tip.is_some_and(|tip| engine.repo.is_ancestor(commit, &tip).unwrap_or(false));
    Ok(has_it.then(|| commit.clone()))
}

fn mark_landed(engine: &Engine, id: TaskId, commit: Oid) {
    let mut board = engine.board();
    let bound = board.caller(id).map(|caller| caller.settings.max_worktrees);
    board.record(id, Event::Land(commit));
    engine.work(id).retire(bound);
    drop(board);
    cancel_rivals(engine, id);
}

/// Ends the race that this task has won.
fn cancel_rivals(engine: &Engine, id: TaskId) {
    let board = engine.board();
    let rivals = board.task(id).map(|task| board.runners(&task)).unwrap_or_default();
    for loser in rivals.into_iter().filter(|rival| !rival.state().is_finished()) {
        let canceller = engine.clone();
        engine.spawn_for(loser.id, async move { canceller.cancel(loser.id).await.map(drop) });
    }
}

impl Board {
    fn refuse(&mut self, id: TaskId, mut obstacle: Obstacle) {
        // A Worker may list the tasks, so what is held out goes in the history, which it may not read.
        if let Obstacle::Gate { command, output, held_out: true, .. } = &mut obstacle {
            let failure = format!("`{}` fails once merged:\n{}", take(command), take(output));
            super::report(self.edit(id, |change| change.note(failure)));
        }
        self.record(id, Event::Refuse(obstacle));
    }

    /// Records where the task's target is about to move, so that a crash can be read rightly.
    fn intend(&mut self, id: TaskId, commit: &Oid) -> Result<()> {
        self.edit(id, |change| change.candidate = Some(commit.clone()))
    }
}
