//! Delegating briefs to a workflow's own branch, and making the decisions that need no person.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;

use super::flow::{EarlyEnd, Flow, FlowResult};
use crate::api::{self, BriefText, Consent, Decision, Options};
use crate::config::Land;
use crate::task::{Action, Dossier, Needs, Obstacle, State, Task, TaskId, Wait, WorkflowKind};

/// A task, and the commit message that replaces its title.
pub(super) type TaskToLand = (TaskId, Option<String>);

impl Flow {
    /// Queues the briefs in `texts` for `branch`, once.
    pub async fn delegate(
        &self,
        key: &str,
        texts: Vec<String>,
        branch: &str,
        agent: Option<&str>,
    ) -> FlowResult<Vec<TaskId>> {
        let step = async {
            // Any that are there already were queued just before a crash, and never recorded.
            let recorded = self.engine.workflow(self.id)?.tasks;
            let mut tasks = self.unfinished()?;
            tasks.retain(|task| task.target == branch && !recorded.contains(&task.id));
            if tasks.is_empty() {
                let sources =
                    texts.into_iter().map(|text| BriefText { path: None, text }).collect();
                let agent = agent.map(str::to_owned);
                let options =
                    Options { branch: Some(branch.to_owned()), agent, ..Options::default() };
                tasks = self
                    .engine
                    .delegate(&self.caller, sources, options, Some(self.id))
                    .await?
                    .tasks;
            }
            tasks.iter().for_each(|task| self.say(format!("Task {}: {}", task.id, task.title)));
            Ok(tasks.iter().map(|task| task.id).collect())
        };
        let ids: Vec<TaskId> = self.once(key, step).await?;
        self.edit(|workflow, _| {
            workflow.tasks.extend(&ids);
            workflow.tasks.sort_unstable();
            workflow.tasks.dedup();
        })?;
        Ok(ids)
    }

    /// Lands what has passed and sends back what failed, until nothing more can happen without a
    /// person. Returns the tasks that need one.
    pub async fn drive(&self, jobs: &[TaskToLand]) -> FlowResult<Vec<Task>> {
        let attended = self.engine.workflow(self.id)?.kind != WorkflowKind::Batch;
        self.retry(jobs).await?;
        let mut changes = self.engine.changes();
        let mut refused = BTreeSet::new();
        loop {
            changes.mark_unchanged();
            let open = self.open(jobs)?;
            let mut actions = Vec::new();
            let mut stuck = Vec::new();
            let mut is_busy = false;
            for task in &open {
                let ahead = task.state().waiting().and_then(Wait::behind);
                match task.advised(Needs::Nothing) {
                    // Its wait ends only when another of these tasks moves.
                    Some(Action::Wait) if open.iter().any(|other| Some(other.id) == ahead) => {}
                    Some(Action::Wait) => is_busy = true,
                    Some(Action::Approve)
                        if refused.contains(&task.id) || !self.has_check(task)? =>
                    {
                        stuck.push(task.clone())
                    }
                    Some(action) => actions.push(self.act(task, action, jobs)),
                    None if self.fails_upheld_test(task)? => {
                        actions.push(self.act(task, Action::Redelegate, jobs))
                    }
                    // A person who is there can answer a request for permission as the Worker waits.
                    None if attended && task.state().is_working() => is_busy = true,
                    None => stuck.push(task.clone()),
                }
            }
            if !actions.is_empty() {
                refused.extend(try_join_all(actions).await?.into_iter().flatten());
            } else if is_busy {
                changes.changed().await.map_err(api::Error::refused)?;
            } else {
                return Ok(stuck);
            }
        }
    }

    /// Whether the work can go back to its Worker for a test of the examiner's that was judged right.
    fn fails_upheld_test(&self, task: &Task) -> api::Result<bool> {
        let can_go_back = task.advice().iter().any(|row| row.action == Action::Redelegate);
        Ok(can_go_back && self.engine.show(task.id)?.dossier.fails_only_upheld_tests())
    }

    /// Work that nothing has checked lands only by a person's decision.
    fn has_check(&self, task: &Task) -> api::Result<bool> {
        let dossier = self.engine.show(task.id)?.dossier;
        Ok(dossier.evidence().is_some_and(|evidence| !evidence.checks.is_empty()))
    }

    /// Gives another try to what a crash, a stop or the machine held up, and hands a Worker the
    /// person's answer to its question.
    async fn retry(&self, jobs: &[TaskToLand]) -> FlowResult<()> {
        let open = self.open(jobs)?;
        if open.is_empty() {
            return Ok(());
        }
        let mut answer = None;
        self.edit(|_, checkpoint| answer = checkpoint.answer.take())?;
        for task in &open {
            // Only the first question was put to the person.
            if let Some(note) = answer.take_if(|_| has_question(task)) {
                self.decide(task, Decision::Resume { note: Some(note) }).await?;
            } else if let Some(action) = task.advised(Needs::Mending) {
                self.act(task, action, jobs).await?;
            }
        }
        Ok(())
    }

    /// Takes an action that the task advises. Returns the task if it was refused as it stands.
    async fn act(
        &self,
        task: &Task,
        action: Action,
        jobs: &[TaskToLand],
    ) -> FlowResult<Option<TaskId>> {
        let decision = match action {
            Action::Approve => return self.approve(task, jobs).await,
            Action::Resume => Decision::Resume { note: None },
            Action::Update => Decision::Update,
            Action::Redelegate => Decision::Redelegate { note: None, brief: None },
            _ => return Err(EarlyEnd::Failed(self.trouble(task)?)),
        };
        if action != Action::Resume {
            self.say(format!("{}\nIt goes back to its Worker.", self.trouble(task)?));
        }
        self.decide(task, decision).await.map(|()| None)
    }

    async fn decide(&self, task: &Task, decision: Decision) -> FlowResult<()> {
        let decided = self.engine.decide(&self.caller, task.id, decision).await;
        // A person may have decided first.
        if self.engine.show(task.id)?.dossier.task.life == task.life {
            decided?;
        }
        Ok(())
    }

    async fn approve(&self, task: &Task, jobs: &[TaskToLand]) -> FlowResult<Option<TaskId>> {
        let Self { engine, caller, .. } = self;
        let message = jobs.iter().find(|(id, _)| *id == task.id).and_then(|job| job.1.clone());
        let seen = Vec::from_iter(task.snapshot.clone().map(|snapshot| (task.id, snapshot)));
        let consent = Consent { message, seen, land: Some(Land::Branch), ..Consent::default() };
        let verdict = task.life.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
        for approval in engine.approve(caller, &[task.id], consent).await? {
            match approval.refused {
                None => self.say(format!("Task {} is {verdict}, and has landed.", task.id)),
                Some(why) if approval.task.life == task.life => {
                    self.say(why.message);
                    return Ok(Some(task.id));
                }
                Some(_) => {}
            }
        }
        Ok(None)
    }

    /// Why a task has not landed. It may be published, so it names no held-out check.
    pub fn trouble(&self, task: &Task) -> api::Result<String> {
        let dossier = self.engine.show(task.id)?.dossier;
        let standing = match (task.state(), task.life.verdict) {
            (State::Review { obstacle: Some(_) }, _) => "did not land".to_owned(),
            (State::Review { .. }, Some(verdict)) if verdict.is_failure() => {
                "has failed".to_owned()
            }
            (State::Review { .. }, Some(verdict)) => format!("is {verdict}"),
            (state, _) => format!("is {}", state.name()),
        };
        let mut lines = vec![format!("Task {} “{}” {standing}.", task.id.0, task.title)];
        if fails_gate(task) {
            lines.push("TEST_RESULT: FAIL".to_owned());
        }
        lines.extend(task.state().reason());
        if let Some(evidence) = dossier.evidence() {
            lines.extend(evidence.files.is_empty().then(|| "Nothing changed.".to_owned()));
            lines.extend(evidence.missing_proof().map(str::to_owned));
            lines.extend(evidence.failures().map(|check| match check.held_out {
                true => "A held-out check fails.".to_owned(),
                false => format!("`{}`: {}", check.command, check.rerun.summary()),
            }));
        }
        lines.extend(task.flags.iter().map(ToString::to_string));
        Ok(lines.join("\n"))
    }

    pub fn dossiers(&self, ids: &[TaskId]) -> api::Result<Vec<Dossier>> {
        ids.iter().map(|id| Ok(self.engine.show(*id)?.dossier)).collect()
    }

    /// This workflow's tasks that have neither landed nor been cancelled.
    pub fn unfinished(&self) -> api::Result<Vec<Task>> {
        let mut tasks = self.engine.status(0)?;
        tasks.retain(|task| task.workflow == Some(self.id));
        Ok(tasks)
    }

    fn open(&self, jobs: &[TaskToLand]) -> api::Result<Vec<Task>> {
        let mut tasks = self.unfinished()?;
        tasks.retain(|task| jobs.iter().any(|(id, _)| *id == task.id));
        Ok(tasks)
    }
}

/// Whether the task is paused on a question that a person's words would answer.
pub(super) fn has_question(task: &Task) -> bool {
    task.advised(Needs::Judgement) == Some(Action::Answer)
}

pub(super) fn fails_gate(task: &Task) -> bool {
    matches!(task.state().obstacle(), Some(Obstacle::Gate { .. }))
}
