//! A person steps in: with a word to a running Worker, a mark on its work, or by taking its place.

use std::collections::BTreeSet;

use super::attempt::TaskRun;
use super::lock::TaskGuard;
use super::{AgentChannel, Caller, Engine, amend};
use crate::agent::{self, Control};
use crate::api::{Annotation, Error, Handover, Result, Shown, Steer};
use crate::task::{
    Action, Event, OpenQuestion, Pause, PauseKind, Phase, Refusal, State, Task, TaskId,
};

const REVIEWER: &str = "reviewer";

impl Engine {
    /// Has a role read the task's diff, and returns when it has.
    pub async fn review(&self, caller: &Caller, id: TaskId, role: Option<&str>) -> Result<Shown> {
        let cast = caller.cast(&caller.roles(), role.unwrap_or(REVIEWER), None)?;
        let run =
            TaskRun::new(self, caller, TaskGuard::for_action(self, id, Action::Review).await?);
        let reviewed = run.review_with(&cast).await;
        self.board().touch(id, |task| task.progress = None);
        reviewed?;
        self.board().change(id, |change| change.judge(Event::Rejudge))?;
        self.show(id)
    }

    /// Keeps a person's mark on the attempt under review.
    pub fn annotate(&self, id: TaskId, annotation: Annotation) -> Result<()> {
        self.board().change(id, |change| {
            let attempt =
                change.attempt_mut().ok_or_else(|| Error::not_allowed(id, &Refusal::NoEvidence))?;

            match annotation {
                Annotation::Comment(comment) => {
                    attempt.comments.retain(|other| other.place != comment.place);
                    if !comment.text.trim().is_empty() {
                        attempt.comments.push(comment);
                    }
                }
                Annotation::Reviewed { path, done } => mark(&mut attempt.reviewed, path, done),
                Annotation::Ticked { criterion, done } => {
                    mark(&mut attempt.ticked, criterion, done)
                }
                Annotation::Rule { remark, ruling } => {
                    let missing = || Error::input(format!("Task {id} has no such review finding."));
                    let remark = attempt.remarks.get_mut(remark).ok_or_else(missing)?;
                    let note = format!("Finding \"{}\" {ruling}", remark.text);
                    remark.ruling = Some(ruling);
                    change.note(note);
                    change.judge(Event::Rejudge)?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Stops any Worker and leaves the worktree to a person.
    pub async fn take_over(&self, caller: &Caller, id: TaskId) -> Result<Handover> {
        let task = self.board().allowing(id, Action::TakeOver)?;
        let launch = caller.cast_worker(&caller.roles(), &self.board().dossier(id)?.brief)?.launch;
        let seized = TaskGuard::seize(self, id).await;
        self.board().change(id, |change| {
            let state = change.task.state();
            if let Some(pause) = state.pause().filter(|_| state.awaits_answer()).cloned() {
                change.before_take_over = Some(OpenQuestion {
                    pause,
                    next: change.next,
                    snapshot: change.task.snapshot.clone(),
                });
            }
            change.note("Taken over");
            change.next = Phase::Verify;
            change.apply(Event::Pause(Pause::new(PauseKind::TakenOver, "You have taken it over.")))
        })?;
        // Making a lost workspace again runs `setup`, which a cancellation must be able to end.
        drop(seized);
        let guard = TaskGuard::for_action(self, id, Action::Rerun).await?;
        let workspace = guard.unless_seized(Box::pin(self.work(id).workspace(caller))).await?;
        self.work(id).save().await?;
        let conversation = self
            .board()
            .dossier(id)?
            .conversations
            .remove(&task.role)
            .and_then(|conversation| conversation.id);
        let argv = agent::take_over(&launch, conversation.as_deref(), &caller.env);
        Ok(Handover { argv, cwd: workspace.location(), env: None })
    }

    pub async fn exec(&self, caller: &Caller, id: TaskId, argv: Vec<String>) -> Result<Handover> {
        amend::exec(self, caller, id, argv).await
    }

    /// Reaches any open task: its running Worker at once, and any other as a follow-up.
    pub async fn message(&self, caller: &Caller, id: TaskId, text: String) -> Result<()> {
        if self.board().task(id)?.state().is_working() {
            return self.steer(id, Steer::Message { text }).await;
        }
        amend::follow_up(self, caller, id, text).await.map(drop)
    }

    /// Says something to a running agent.
    pub async fn steer(&self, id: TaskId, steer: Steer) -> Result<()> {
        let task = self.board().task(id)?;
        let channel = self.channel(id)?;
        let control = match steer {
            Steer::Message { text } => {
                self.require_steerable(id)?;
                self.board().edit(id, |change| {
                    change.note(format!("Message: {text}"));
                    amend::widen_scope(change, &text);
                })?;
                Control::Message(text)
            }
            Steer::Answer { question, allow } => {
                self.close_question(task, &question, allow)?;
                Control::Answer { id: question, allow }
            }
            Steer::Resize { rows, columns } => Control::Resize { rows, columns },
        };
        channel
            .controls
            .send(control)
            .await
            .map_err(|_| Error::not_allowed(id, &Refusal::NotRunning))
    }

    pub fn channel(&self, id: TaskId) -> Result<AgentChannel> {
        self.turns.channel(id).ok_or_else(|| Error::not_allowed(id, &Refusal::NotRunning))
    }

    /// Done before the agent hears, so that a `wait` that follows the answer does not see the old question.
    fn close_question(&self, task: Task, question: &str, allow: bool) -> Result<()> {
        let id = task.id;
        let open = match task.life.state {
            State::Working { question: Some(open) } if open.id == question => open,
            _ => return Err(Error::refused(format!("Task {id} is not asking that any more."))),
        };
        self.board().change(id, |change| {
            change.note(format!("{}: {}", if allow { "Allowed" } else { "Denied" }, open.text));
            change.apply(Event::Ask(None))
        })?;
        Ok(())
    }

    fn require_steerable(&self, id: TaskId) -> Result<()> {
        let Some(caller) = self.board().caller(id).cloned() else { return Ok(()) };
        let brief = self.board().dossier(id)?.brief;
        let launch = caller.cast_worker(&caller.roles(), &brief)?.launch;
        if agent::steers(&launch) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "The agent `{}` takes no message while it runs. Send a note with the next attempt.",
            launch.agent_name
        )))
    }
}

fn mark(set: &mut BTreeSet<String>, name: String, done: bool) {
    if done {
        set.insert(name);
    } else {
        set.remove(&name);
    }
}
