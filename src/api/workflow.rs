//! How a workflow is asked for.

use serde::{Deserialize, Serialize};

use crate::task::TaskId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// The Advisor drafts briefs.
    Plan {
        text: String,
    },
    /// The Advisor drafts a fix brief, which is the summary that the workflow ends with.
    DraftFix {
        task: TaskId,
    },
    /// The Advisor redesigns or splits an escalated task, as drafts.
    Redesign {
        task: TaskId,
    },
    Ship(Ship),
    Batch(Batch),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ship {
    /// Text, a Jira key, or `#` and an issue's number.
    pub request: String,
    pub branch: Option<String>,
    pub pull_request: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub name: BatchName,
    /// The interview notes, for `hearing`.
    pub notes: Option<String>,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BatchName {
    Refine,
    Implement,
    Review,
    Revise,
    Smoke,
    Hearing,
    Status,
}

impl std::fmt::Display for BatchName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
