//! The parts of requests.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Gate, Land};
use crate::git::PickedLines;
use crate::task::{Comment, Oid, Ruling, TaskId, TestRuling};

/// What to free besides idle workspaces.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cleaning {
    pub dry_run: bool,
    pub snapshots_of: Vec<TaskId>,
    /// The snapshots of every task that ended longer ago than this.
    pub older_than: Option<std::time::Duration>,
}

/// What a person says in approving.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    /// Why work that is not verified may land.
    pub reason: Option<String>,
    /// The commit message of a single task, in place of its title.
    pub message: Option<String>,
    /// The snapshot that they read of each task. Any other is refused.
    pub seen: Vec<(TaskId, Oid)>,
    /// In place of the target. It is made if need be.
    pub branch: Option<String>,
    /// A gate that they were shown and adopt, in place of the task's and the target's.
    pub gate: Option<Gate>,
    /// In place of the `land` setting. For a pull request, `branch` is its base.
    #[serde(default)]
    pub land: Option<Land>,
    /// A new pull request is a draft.
    #[serde(default)]
    pub draft: bool,
}

/// Markdown that holds one brief or several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BriefText {
    /// Absolute. `after` can name a brief by its file, and a draft is put away once delegated.
    pub path: Option<PathBuf>,
    pub text: String,
}

impl From<String> for BriefText {
    fn from(text: String) -> Self {
        Self { path: None, text }
    }
}

/// Choices that win over a brief's front matter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub role: Option<String>,
    pub tier: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// The target. By default, the branch that is checked out.
    pub branch: Option<String>,
    /// Agents or tiers that each get the brief. Landing one cancels the rest.
    pub race: Vec<String>,
    /// The task whose work to start from.
    pub on: Option<TaskId>,
    /// Start from a copy of the checkout's uncommitted edits.
    pub uncommitted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Snapshots the worktree again and runs the checks afresh. It also hands back a task that was taken over.
    Rerun,
    /// Like `Rerun` if work that was judged has been edited since, and otherwise nothing.
    RerunIfEdited,
    /// Like `Rerun`, with one more check.
    AddCheck {
        command: String,
    },
    /// Takes files or folders out of the work. Paths are from the top of the tree.
    Drop {
        paths: Vec<String>,
    },
    /// Takes some changed lines of one file out of the work.
    DropLines(PickedLines),
    /// `brief` replaces the drafted fix brief; `note` is added to it.
    Redelegate {
        note: Option<String>,
        brief: Option<String>,
    },
    /// Merges the target's tip in, and gives the Worker any conflicts.
    Update,
    Escalate,
    Revise {
        text: String,
        keep_work: bool,
        tier_up: bool,
    },
    /// Goes on from a pause, with `note` as the answer, or starts a queued task without waiting for others.
    Resume {
        note: Option<String>,
    },
    /// `test` is an index into the examiner's tests.
    RuleOnTest {
        test: usize,
        ruling: TestRuling,
    },
    Cancel,
    Undo,
    /// Takes up a cancelled or undone task where it stood.
    Reopen,
}

/// A brief that is written for a task that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaterBrief {
    Revision,
    Fix,
}

/// Something said to a running agent. A message also reaches a task whose Worker is not running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steer {
    Message {
        text: String,
    },
    /// Answers the open permission request, if its id is still `question`.
    Answer {
        question: String,
        allow: bool,
    },
    Resize {
        rows: u16,
        columns: u16,
    },
}

/// A person's mark on the attempt under review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Annotation {
    /// Replaces any comment at the same place. An empty text removes it.
    Comment(Comment),
    Reviewed {
        path: String,
        done: bool,
    },
    Ticked {
        criterion: String,
        done: bool,
    },
    /// `remark` is an index into the attempt's remarks.
    Rule {
        remark: usize,
        ruling: Ruling,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum RulingKind {
    Accept,
    Narrow,
    Reject,
}

impl Annotation {
    /// `text` is the reason or, for a narrowed remark, the part that is accepted.
    pub fn rule(remark: usize, kind: RulingKind, text: String) -> Self {
        let ruling = match kind {
            RulingKind::Accept => Ruling::Accepted { reason: text },
            RulingKind::Narrow => Ruling::Narrowed { to: text },
            RulingKind::Reject => Ruling::Rejected { reason: text },
        };
        Self::Rule { remark, ruling }
    }
}
