//! The records of workflows, which the `workflow` module keeps through the engine.

use jiff::Timestamp;

use super::Engine;
use super::board::Board;
use crate::api::{Error, Event, Result};
use crate::task::{Workflow, WorkflowId, WorkflowKind, WorkflowStatus};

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
        board.save_workflow(workflow)
    }

    pub fn workflow(&self, id: WorkflowId) -> Result<Workflow> {
        self.board().workflow(id)
    }

    /// The unfinished and the recent ones, by number.
    pub fn workflows(&self) -> Result<Vec<Workflow>> {
        Ok(self.board().store.workflows(RECENT)?)
    }

    /// Returns once the workflow is no longer running.
    pub async fn wait_workflow(&self, id: WorkflowId) -> Result<Workflow> {
        self.until(|board| {
            Ok(Some(board.workflow(id)?).filter(|it| it.status != WorkflowStatus::Running))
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
        self.announce(Event::Workflow(Box::new(workflow.clone())));
        self.wake();
        Ok(workflow)
    }
}
