//! One run of a workflow, and the record that lets a later run go on from it.
//!
//! A workflow is plain sequential code. To go on after a crash or a question it is run again from
//! the top, and each step that it took through [`Flow::once`] gives its recorded result at once.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{self, Error, Start};
use crate::engine::{Caller, Engine, Outlet, report};
use crate::forge::github::OnWait;
use crate::task::{Life, Speaker, Task, TaskId, TranscriptLine, Workflow, WorkflowId};
use crate::{forge, git};

pub(super) type FlowResult<T> = Result<T, EarlyEnd>;

/// Why a run ended before its workflow did. Each holds words for a person.
#[derive(Debug)]
pub(super) enum EarlyEnd {
    /// A role needs a person's answer.
    Ask(String),
    /// An agent or a service cannot be used for now, through no fault of the work.
    Paused(String),
    /// These tasks need a person.
    Stuck(String, Vec<Task>),
    /// An operation failed, and might not fail again.
    Failed(String),
    /// The workflow has reached an end that is no success.
    Stop(String),
}

/// Ends the run on a question for a person.
pub(super) fn ask<T>(question: impl Into<String>) -> FlowResult<T> {
    Err(EarlyEnd::Ask(question.into()))
}

impl From<Error> for EarlyEnd {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}

impl From<git::Error> for EarlyEnd {
    fn from(error: git::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<forge::Error> for EarlyEnd {
    fn from(error: forge::Error) -> Self {
        match error {
            forge::Error::Unavailable(message) => Self::Paused(message),
            hidden @ forge::Error::CiHidden(_) => Self::Paused(hidden.to_string()),
            other => Self::Failed(other.to_string()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub start: Start,
    /// The result of each step taken, by its key.
    pub steps: BTreeMap<String, Value>,
    /// What the person said, until the step that was waiting for it is over.
    pub answer: Option<String>,
    /// The tasks that it is stuck on, as they stood.
    pub watched: Vec<(TaskId, Life)>,
    /// Local branches to delete at the end.
    pub scratch: Vec<String>,
}

impl Checkpoint {
    pub fn new(start: Start) -> Self {
        Self { start, steps: BTreeMap::new(), answer: None, watched: vec![], scratch: vec![] }
    }

    pub fn of(workflow: &Workflow) -> api::Result<Self> {
        Self::deserialize(&workflow.checkpoint).map_err(|_| {
            Error::refused("Another version of Briefdeck began this workflow. Start it anew.")
        })
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// One workflow's way to the engine, and to its own checkpoint.
#[derive(Clone)]
pub(super) struct Flow {
    pub id: WorkflowId,
    pub engine: Engine,
    pub caller: Caller,
}

impl Flow {
    /// Takes a step, unless an earlier run took it to its end.
    pub async fn once<T>(
        &self,
        key: &str,
        step: impl Future<Output = FlowResult<T>>,
    ) -> FlowResult<T>
    where
        T: Serialize + DeserializeOwned,
    {
        if let Some(result) = self.recall(key)? {
            return Ok(result);
        }
        let result = step.await?;
        let recorded = serde_json::to_value(&result).map_err(Error::refused)?;
        self.edit(|_, checkpoint| {
            checkpoint.steps.insert(key.to_owned(), recorded);
            checkpoint.answer = None;
        })?;
        Ok(result)
    }

    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> api::Result<Option<T>> {
        let recorded = self.checkpoint()?.steps.remove(key);
        recorded.map(serde_json::from_value).transpose().map_err(Error::refused)
    }

    /// The person's answer at this point, once they have given it.
    pub async fn reply(&self, key: &str, question: String) -> FlowResult<String> {
        self.once(key, async { self.checkpoint()?.answer.ok_or(EarlyEnd::Ask(question)) }).await
    }

    pub fn checkpoint(&self) -> api::Result<Checkpoint> {
        Checkpoint::of(&self.engine.workflow(self.id)?)
    }

    pub fn edit(&self, edit: impl FnOnce(&mut Workflow, &mut Checkpoint)) -> api::Result<Workflow> {
        let mut read = Ok(());
        let workflow = self.engine.update_workflow(self.id, |workflow| {
            read = Checkpoint::of(workflow).map(|mut checkpoint| {
                edit(workflow, &mut checkpoint);
                workflow.checkpoint = checkpoint.to_value();
            });
        })?;
        read.map(|()| workflow)
    }

    pub fn stage(&self, stage: impl Into<String>) {
        report(self.engine.update_workflow(self.id, |workflow| workflow.stage = stage.into()));
    }

    pub fn say(&self, text: impl Into<String>) {
        self.record(Speaker::Briefdeck, text.into());
    }

    pub fn record(&self, speaker: Speaker, text: String) {
        let line = TranscriptLine { speaker, text };
        report(self.engine.update_workflow(self.id, |workflow| workflow.lines.push(line)));
    }

    /// The way to `origin`'s repository.
    pub fn outlet(&self) -> FlowResult<Outlet> {
        Ok(Outlet::of_origin(&self.caller, self.notices())?)
    }

    /// Puts in the transcript why a request to GitHub is taking long.
    pub fn notices(&self) -> OnWait {
        let flow = self.clone();
        Box::new(move |notice| flow.say(notice))
    }
}
