//! The states of a task, each with the facts that hold only in that state.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Oid, PullStatus, Question, TaskId};
use crate::config::Gate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum State {
    Queued {
        waiting: Option<Wait>,
    },
    Working {
        question: Option<Question>,
    },
    Paused {
        pause: Pause,
    },
    Verifying,
    /// `obstacle` is why the last landing was refused.
    Review {
        obstacle: Option<Obstacle>,
    },
    Escalated,
    Landing,
    /// Its pull request is open, and holds the work as it stands.
    Proposed {
        status: PullStatus,
    },
    Landed {
        commit: Oid,
        undone_by: Option<Oid>,
    },
    Cancelled,
}

impl Default for State {
    fn default() -> Self {
        Self::Queued { waiting: None }
    }
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued { .. } => "queued",
            Self::Working { .. } => "working",
            Self::Paused { .. } => "paused",
            Self::Verifying => "verifying",
            Self::Review { .. } => "review",
            Self::Escalated => "escalated",
            Self::Landing => "landing",
            Self::Proposed { .. } => "proposed",
            Self::Landed { undone_by: None, .. } => "landed",
            Self::Landed { .. } => "undone",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Landed { .. } | Self::Cancelled)
    }

    pub fn is_working(&self) -> bool {
        matches!(self, Self::Working { .. })
    }

    /// What a queued task waits for.
    pub fn waiting(&self) -> Option<&Wait> {
        match self {
            Self::Queued { waiting } => waiting.as_ref(),
            _ => None,
        }
    }

    /// The Worker's open request for permission.
    pub fn question(&self) -> Option<&Question> {
        if let Self::Working { question } = self { question.as_ref() } else { None }
    }

    pub fn pause(&self) -> Option<&Pause> {
        if let Self::Paused { pause } = self { Some(pause) } else { None }
    }

    /// Why a task in review did not land.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        match self {
            Self::Review { obstacle } => obstacle.as_ref(),
            _ => None,
        }
    }

    /// How a proposed task's pull request stands.
    pub fn pull_status(&self) -> Option<&PullStatus> {
        if let Self::Proposed { status } = self { Some(status) } else { None }
    }

    pub fn needs_person(&self) -> bool {
        if let Self::Proposed { status } = self {
            return status.has_feedback() || status.conflicts;
        }
        matches!(
            self,
            Self::Working { question: Some(_) }
                | Self::Paused { .. }
                | Self::Review { .. }
                | Self::Escalated
        )
    }

    /// Why the task stands where it does, when the state's name does not say it all.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Queued { waiting } => waiting.as_ref().map(Wait::to_string),
            Self::Working { question } => question.as_ref().map(|question| question.text.clone()),
            Self::Paused { pause } => Some(pause.message.clone()),
            Self::Review { obstacle } => obstacle.as_ref().map(Obstacle::to_string),
            Self::Proposed { status } => Some(status.to_string()),
            Self::Landed { undone_by, .. } => {
                undone_by.as_ref().map(|commit| format!("undone by {}", commit.short()))
            }
            Self::Verifying | Self::Escalated | Self::Landing | Self::Cancelled => None,
        }
    }
}

/// What a queued task waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Wait {
    Worker,
    After {
        task: TaskId,
    },
    Overlap {
        task: TaskId,
        path: String,
    },
    RateLimit {
        agent: String,
        until: Timestamp,
    },
    /// Its agent could not start for `task`.
    Agent {
        task: TaskId,
    },
}

impl Wait {
    /// The task that stands in the way, if it is a task.
    pub fn behind(&self) -> Option<TaskId> {
        match self {
            Self::After { task } | Self::Overlap { task, .. } | Self::Agent { task } => Some(*task),
            Self::Worker | Self::RateLimit { .. } => None,
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Worker => write!(f, "waits for a free Worker"),
            Self::After { task } => write!(f, "after {task}"),
            Self::Overlap { task, path } => write!(f, "waits for {task}: both touch {path}"),
            Self::Agent { task } => write!(f, "its agent cannot start: see {task}"),
            Self::RateLimit { agent, until } => {
                write!(f, "{agent} is rate limited until {}", until.strftime("%H:%M UTC"))
            }
        }
    }
}

/// A stop that is not the Worker's failure, and so spends no attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub kind: PauseKind,
    /// What happened and what to do.
    pub message: String,
    /// When a rate limit lifts, if the agent said.
    pub until: Option<Timestamp>,
    /// Every task of its agent would meet the same cause.
    #[serde(default)]
    pub holds_queue: bool,
}

impl Pause {
    pub fn new(kind: PauseKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), until: None, holds_queue: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseKind {
    /// A role ended its turn with `BLOCKED:`.
    Question,
    /// A role that runs before the work blocked it.
    Blocked,
    RateLimit,
    Login,
    /// The model is unavailable, or another one answered.
    Model,
    /// The agent could not start, crashed, or its service failed.
    Agent,
    Setup,
    Budget,
    /// A task that this one comes after was cancelled.
    Dependency,
    /// A person has the worktree.
    TakenOver,
    /// Its record cannot be read, so it has no brief to go on with.
    Damaged,
    /// The supervisor was stopped or killed, or the machine failed it.
    Interrupted,
}

/// Why approved work did not land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    /// The work does not merge with the target's tip.
    Conflict { files: Vec<String> },
    /// A check or the final gate fails on the merged tree.
    Gate {
        command: String,
        output: String,
        /// All of the output. A held-out check has none here.
        #[serde(default)]
        log: Option<PathBuf>,
        held_out: bool,
        /// It is the final gate, and fails on the target without the work too.
        #[serde(default)]
        already_red: bool,
        /// The gate in the person's settings, when it lacks something that took part in the failure.
        #[serde(default)]
        changed_to: Option<Gate>,
    },
    /// A hook or the signer refused the commit.
    Hook { output: String },
    /// The target could not move, through no fault of the work.
    Blocked { message: String },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflict { files } => {
                write!(f, "It conflicts with the target in {}.", files.join(", "))
            }
            Self::Gate { held_out: true, .. } => {
                write!(f, "A held-out check fails once the work is merged.")
            }
            Self::Gate { command, output, changed_to: Some(gate), .. } => {
                write!(
                    f,
                    "`{command}` fails under the gate that the task was delegated with, or its \
                     target's own. That holds until you adopt the gate in your settings, which is \
                     {gate}:\n{output}"
                )
            }
            Self::Gate { command, output, already_red: true, .. } => {
                write!(
                    f,
                    "The gate `{command}` fails without this work too. Mend the target and \
                     approve again, or mend `gate` or `setup` in the settings and adopt that gate:\n{output}"
                )
            }
            Self::Gate { command, output, .. } => {
                write!(f, "`{command}` fails once the work is merged:\n{output}")
            }
            Self::Hook { output } => write!(f, "git refused the commit:\n{output}"),
            Self::Blocked { message } => f.write_str(message),
        }
    }
}
