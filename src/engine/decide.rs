//! A person's decisions on a task: to run it again, send it back, let it go on or end it.

use super::board::TaskEdit;
use super::lock::TaskGuard;
use super::{Caller, Engine, amend, fix, landing, reopen, revise};
use crate::api::{Decision, Error, Result};
use crate::task::{Action, Event, Obstacle, PauseKind, Phase, Refusal, State, Task, TaskId};

impl Engine {
    pub async fn decide(&self, caller: &Caller, id: TaskId, decision: Decision) -> Result<Task> {
        match decision {
            Decision::Rerun => amend::rerun(self, caller, id, None).await,
            Decision::RerunIfEdited => amend::rerun_if_edited(self, caller, id).await,
            Decision::AddCheck { command } => amend::rerun(self, caller, id, Some(command)).await,
            Decision::Drop { paths } => Box::pin(amend::drop_paths(self, caller, id, &paths)).await,
            Decision::DropLines(picked) => {
                Box::pin(amend::drop_lines(self, caller, id, &picked)).await
            }
            Decision::Redelegate { note, brief } => self.redelegate(caller, id, note, brief).await,
            Decision::Update => {
                self.require_news(caller, id)?;
                self.requeue(caller, id, (Action::Update, Event::Continue), |change| {
                    update(change, None)
                })
                .await
            }
            Decision::Escalate => {
                self.requeue(caller, id, (Action::Escalate, Event::Escalate), |_| Ok(())).await
            }
            Decision::Revise { text, keep_work, tier_up } => {
                revise::revise(self, caller, id, text, keep_work, tier_up).await
            }
            Decision::Resume { note } => self.resume(caller, id, note).await,
            Decision::RuleOnTest { test, ruling } => {
                self.rule_on_test(caller, id, test, ruling).await
            }
            Decision::Cancel => self.cancel(id).await,
            Decision::Reopen => Box::pin(reopen::reopen(self, caller, id)).await,
            Decision::Undo => landing::undo(self, caller, id).await,
        }
    }

    /// Ends whatever runs for the task and keeps its work. It needs no settings, so broken ones cannot prevent it.
    pub async fn cancel(&self, id: TaskId) -> Result<Task> {
        if self.landing.undoing.stop(id) {
            return self.board().task(id);
        }
        self.board().allowing(id, Action::Cancel)?;
        let _guard = TaskGuard::seize(self, id).await;
        // If this fails the worktree stays the task's, until a later try succeeds.
        super::report(self.work(id).save().await);
        let mut board = self.board();
        let bound = board.caller(id).map(|caller| caller.settings.max_worktrees);
        let task = board.apply(id, Event::Cancel)?;
        self.work(id).retire(bound);
        Ok(task)
    }

    /// Refuses an update that would bring nothing, when what it is likely meant to bring is on GitHub.
    fn require_news(&self, caller: &Caller, id: TaskId) -> Result<()> {
        let board = self.board();
        let task = board.allowing(id, Action::Update)?;
        let is_on_tip = task.destination.is_none()
            && task.state().obstacle().is_none()
            && board.starting_point(caller, &task).ok() == task.base;
        match board.unpulled_merges(caller, &task)?.filter(|_| is_on_tip) {
            Some(lack) => {
                Err(Error::refused(format!("Task {id} has all of {} already. {lack}", task.target)))
            }
            None => Ok(()),
        }
    }

    /// Applies `edit` and then `event`, and has the task run for this caller from now on.
    async fn requeue(
        &self,
        caller: &Caller,
        id: TaskId,
        (action, event): (Action, Event),
        edit: impl FnOnce(&mut TaskEdit) -> Result<()>,
    ) -> Result<Task> {
        let _guard = TaskGuard::for_action(self, id, action).await?;
        let mut board = self.board();
        board.adopt(id, caller);
        board.change(id, |change| {
            edit(change)?;
            change.forget_exam_breakdown();
            change.apply(event)
        })
    }

    /// One cause that has paused several tasks is mended once, so they all go on.
    async fn resume(&self, caller: &Caller, id: TaskId, note: Option<String>) -> Result<Task> {
        let alike = self.board().share_mending(id, caller);
        let how = (Action::Resume, Event::Resume);
        let task =
            self.requeue(caller, id, how.clone(), |change| resume(change, caller, note)).await?;
        for other in alike {
            super::report(
                self.requeue(caller, other, how.clone(), |change| resume(change, caller, None))
                    .await,
            );
        }
        Ok(task)
    }

    async fn redelegate(
        &self,
        caller: &Caller,
        id: TaskId,
        note: Option<String>,
        brief: Option<String>,
    ) -> Result<Task> {
        if brief.is_none() && self.board().task(id)?.state().pull_status().is_some() {
            self.look_up_pulls(caller, &[id]).await;
        }
        let dossier = self.board().dossier(id)?;
        let has_more = note.is_some()
            || brief.is_some()
            || dossier.attempt().is_some_and(|attempt| !attempt.comments.is_empty());
        if !has_more && dossier.task.state().pull_status().is_some() {
            self.board().allowing(id, Action::HandOn)?;
        }
        let draft = |change: &TaskEdit| match &brief {
            Some(brief) => Ok(fix::paragraphs(&[brief, note.as_deref().unwrap_or_default()])),
            None => fix::from_evidence(change, note.clone()),
        };
        if matches!(dossier.task.state().obstacle(), Some(Obstacle::Conflict { .. })) {
            let edit = |change: &mut TaskEdit| {
                amend::take_up_fix(change, brief.as_deref(), note.as_deref())?;
                update(change, has_more.then(|| draft(change)).transpose()?)
            };
            return self.requeue(caller, id, (Action::Update, Event::Continue), edit).await;
        }
        let edit = |change: &mut TaskEdit| {
            let fix_brief = draft(change)?;
            change.task.hand_on_comments_in(&fix_brief);
            change.follow_ups = vec![fix_brief];
            amend::take_up_fix(change, brief.as_deref(), note.as_deref())?;
            // A Worker can only mend what fails after merging once it has the merged code.
            change.next = if fails_merged(change) { Phase::Update } else { Phase::Work };
            change.note(match &note {
                Some(note) => format!("Sent back: {note}"),
                None => "Sent back".to_owned(),
            });
            Ok(())
        };
        let task = self.requeue(caller, id, (Action::Redelegate, Event::Redelegate), edit).await?;
        if *task.state() == State::Escalated {
            Err(Error::not_allowed(id, &Refusal::Escalated))
        } else {
            Ok(task)
        }
    }
}

fn fails_merged(change: &TaskEdit) -> bool {
    matches!(change.task.state().obstacle(), Some(Obstacle::Gate { .. }))
}

fn update(change: &mut TaskEdit, follow_up: Option<String>) -> Result<()> {
    let failure = fails_merged(change).then(|| fix::from_evidence(change, None)).transpose()?;
    // A paused Worker is not done, and keeps what it was told.
    let is_unfinished = change.task.state().pause().is_some() && change.next != Phase::Verify;
    let carry_on = is_unfinished.then(|| fix::UPDATED.to_owned());
    change.follow_ups.extend(follow_up.or(failure).or(carry_on));
    change.next = Phase::Update;
    Ok(())
}

fn resume(change: &mut TaskEdit, caller: &Caller, note: Option<String>) -> Result<()> {
    let kind = match change.task.state() {
        State::Paused { pause } => Some(pause.kind),
        _ => None,
    };
    change.before_take_over = None;
    change.forced = matches!(kind, None | Some(PauseKind::Dependency));
    if kind == Some(PauseKind::Setup) {
        // The `setup` from delegation has failed, so the gate needs the mended one.
        change.gate.setup.clone_from(&caller.settings.setup);
    }
    if kind == Some(PauseKind::Model) {
        // The person may have chosen another model since.
        change.conversations.values_mut().for_each(|conversation| conversation.model = None);
    }
    if note.is_some() || kind == Some(PauseKind::Question) {
        change.follow_ups.push(fix::answer(note.as_deref()));
        if change.next == Phase::Verify {
            change.next = Phase::Work;
        }
    }
    if let Some(note) = note {
        amend::widen_scope(change, &note);
        let settled = fix::settled(change.task.state(), &note);
        change.settled.push(settled);
        change.note(format!("Note: {note}"));
    }
    Ok(())
}
