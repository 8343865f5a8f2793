//! What the supervisor answers.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::brief::{Brief, Severity};
use crate::task::{Dossier, HistoryEntry, Oid, Run, Task, TaskId, Usage, Workflow};

/// A brief as the Worker would get it. Whatever would stop or weaken its delegation is among `brief.problems`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// With the role, tier, agent and model that would be used.
    #[serde(flatten)]
    pub brief: Brief,
    pub path: Option<PathBuf>,
    /// One for each of `brief.scope`.
    pub entries: Vec<ScopeEntry>,
    pub prompt: String,
    /// The checks as they ran on the base, when that was asked for.
    pub trials: Vec<CommandRun>,
}

impl Reading {
    pub fn is_refused(&self) -> bool {
        self.brief.problems.iter().any(|problem| problem.severity == Severity::Error)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScopeEntry {
    pub path: String,
    /// The target's tip has it.
    pub exists: bool,
    /// An unfinished task that also touches it, and so runs first.
    pub waits_for: Option<TaskId>,
}

/// A command that was tried outside any task, and how it went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    pub run: Run,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delegated {
    pub tasks: Vec<Task>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub dossier: Dossier,
    pub history: Vec<HistoryEntry>,
    /// For an escalated task: what its attempts have in common, and what that suggests about the brief.
    pub diagnosis: Vec<String>,
}

/// The two commits whose difference is a task's work so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub base: Oid,
    pub new: Oid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub task: Task,
    /// Why it did not land.
    pub refused: Option<Error>,
}

/// What to run, and where, to take a task over. [`Decision::Rerun`](super::Decision::Rerun) hands it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    /// In place of the client's own.
    pub env: Option<crate::process::Env>,
    pub argv: Vec<String>,
    pub cwd: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub path: PathBuf,
    pub text: String,
    pub modified: Timestamp,
}

/// Disk that Briefdeck holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldFolder {
    pub path: PathBuf,
    pub bytes: u64,
    /// What it is, such as `worktree of #4` or `idle check worktree`.
    pub purpose: String,
    /// It was freed or, in a dry run, would be.
    pub freed: bool,
}

/// All that an interface needs for its first frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// The unfinished tasks, by number.
    pub tasks: Vec<Task>,
    /// Unfinished and recent workflows.
    pub workflows: Vec<Workflow>,
    /// When an interface was last open.
    #[serde(default)]
    pub left: Timestamp,
    /// The tasks that have ended since then, latest first.
    #[serde(default)]
    pub ended: Vec<Task>,
    pub findings: u32,
    pub spent_today: Usage,
}

/// A watcher gets an overview first, and again if it falls behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchEvent {
    Overview(Overview),
    /// The task, or anything in its dossier, changed.
    Task(Box<Task>),
    Workflow(Box<Workflow>),
    /// A draft was written or put away.
    Drafts,
    /// The number of open findings.
    Findings(u32),
    SpentToday(Usage),
    /// A proposed command has started its trial.
    Trying(String),
    /// Some log grew. Bursts are merged.
    Output,
}

/// A branch made of a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restored {
    pub task: TaskId,
    pub branch: String,
    pub commit: Oid,
    /// The history beneath the snapshot is gone, so its files were put on the target's tip.
    pub moved: bool,
}
