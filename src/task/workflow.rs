//! What is kept and shown of a workflow: a plan, a shipment or a batch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Conversation, LogFile, TaskId, WorkflowId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub id: WorkflowId,
    pub kind: WorkflowKind,
    pub title: String,
    /// A word or two, such as `clarifying` or `review 2`.
    pub stage: String,
    #[serde(flatten)]
    pub status: WorkflowStatus,
    /// What has been said and done so far, for a person to read.
    pub lines: Vec<TranscriptLine>,
    pub tasks: Vec<TaskId>,
    /// The drafts that it wrote.
    pub drafts: Vec<PathBuf>,
    /// The log of the role that ran last.
    pub log: Option<LogFile>,
    /// The latest conversation of each role.
    pub conversations: BTreeMap<String, Conversation>,
    pub started: Timestamp,
    #[serde(default)]
    pub ended: Option<Timestamp>,
    /// The workflow's own record of where it stands, from which it goes on after a crash.
    pub checkpoint: serde_json::Value,
}

impl Workflow {
    /// Whether a person's words would move it on, or why not. A finished plan can be talked on with.
    pub fn takes_answer(&self) -> Result<(), String> {
        match self.status {
            WorkflowStatus::Running => {
                Err(format!("Workflow {} is at work. Wait until it asks.", self.id))
            }
            WorkflowStatus::Done { .. } if self.kind == WorkflowKind::Plan => Ok(()),
            _ => self.is_under_way(),
        }
    }

    /// Whether it can still be cancelled, or why not.
    pub fn is_under_way(&self) -> Result<(), String> {
        let ended = || format!("Workflow {} has ended. Start another.", self.id);
        if self.status.is_finished() { Err(ended()) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkflowKind {
    #[default]
    Plan,
    Ship,
    Batch,
}

impl WorkflowKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Ship => "ship",
            Self::Batch => "batch",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum WorkflowStatus {
    #[default]
    Running,
    /// It goes on from a person's answer, or once they have dealt with what it names.
    Waiting {
        question: String,
    },
    Done {
        summary: String,
    },
    Stopped {
        reason: String,
    },
}

impl WorkflowStatus {
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Done { .. } | Self::Stopped { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TranscriptLine {
    pub speaker: Speaker,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Person,
    Briefdeck,
    Role(String),
}
