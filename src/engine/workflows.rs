//! What the `workflow` module needs of the engine: its records, and turns of its own.

use jiff::Timestamp;

use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::stoppage::Stoppage;
use super::turn::Subject;
use super::{Answer, Caller, Consult, Engine};
use crate::api::{Error, Result, WatchEvent};
use crate::task::{Pause, Workflow, WorkflowId, WorkflowKind, WorkflowStatus};

/// How many finished workflows are listed.
const RECENT: u32 = 10;

impl Engine {
    pub fn create_workflow(
        &self,
        kind: WorkflowKind,
        title: String,
        checkpoint: serde_json::Value,
    ) -> Result<Workflow> {
        let mut board = self.board();
        let id = board.store.next_workflow_id()?;
        board.save_workflow(Workflow {
            id,
            kind,
            title,
            checkpoint,
            started: Timestamp::now(),
            ..Workflow::default()
        })
    }

    /// `edit` runs with the engine's state locked, so it must not call the engine.
    pub fn update_workflow(
        &self,
        id: WorkflowId,
        edit: impl FnOnce(&mut Workflow),
    ) -> Result<Workflow> {
        let mut board = self.board();
        let mut workflow = board.workflow(id)?;
        edit(&mut workflow);
        let ended = workflow.ended.unwrap_or_else(Timestamp::now);
        workflow.ended = workflow.status.is_finished().then_some(ended);
        board.save_workflow(workflow)
    }

    pub fn workflow(&self, id: WorkflowId) -> Result<Workflow> {
        self.board().workflow(id)
    }

    /// The unfinished and the recent ones, by number.
    pub fn workflows(&self) -> Result<Vec<Workflow>> {
        Ok(self.board().store.workflows(RECENT)?)
    }

    /// One turn of a role for a workflow. Dropping the future ends the agent.
    pub async fn consult(
        &self,
        caller: &Caller,
        id: WorkflowId,
        consult: Consult<'_>,
    ) -> Result<Answer, Pause> {
        let never_stops = CancellationToken::new();
        let turn = consult.ask(self, caller, Subject::Workflow(id), &never_stops);
        Box::pin(turn).await.map_err(Stoppage::into_pause)
    }

    /// Returns once the workflow is no longer running.
    pub async fn wait_workflow(&self, id: WorkflowId) -> Result<Workflow> {
        self.until(|board| {
            Ok(Some(board.workflow(id)?)
                .filter(|workflow| workflow.status != WorkflowStatus::Running))
        })
        .await
    }
}

impl Board {
    fn workflow(&self, id: WorkflowId) -> Result<Workflow> {
        self.store.workflow(id)?.ok_or_else(|| Error::input(format!("There is no workflow {id}.")))
    }

    fn save_workflow(&mut self, workflow: Workflow) -> Result<Workflow> {
        self.store.save_workflow(&workflow)?;
        if workflow.status == WorkflowStatus::Running {
            self.running_workflows.insert(workflow.id);
        } else {
            self.running_workflows.remove(&workflow.id);
        }
        self.announce(WatchEvent::Workflow(Box::new(workflow.clone())));
        self.wake();
        Ok(workflow)
    }
}
