//! Everything that is kept about one task.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Comment, Evidence, Exam, ExamRun, Flag, LogFile, Oid, Remark, Task, TaskId, Usage, Verdict,
};
use crate::brief::{Brief, quote};
use crate::config::Gate;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    #[serde(flatten)]
    pub task: Task,
    /// Frozen at delegation, with the role, tier, agent and model that were asked for. Only `revise` replaces it.
    pub brief: Brief,
    /// What `after` may call it: its title and its file's name, in lower case.
    pub names: Vec<String>,
    /// Where the work on this brief began. Tasks that landed later have their checks run at its landing.
    #[serde(default)]
    pub outset: Option<Outset>,
    /// The gate at delegation, or the one that a person has adopted since.
    #[serde(default)]
    pub gate: Gate,
    /// The latest approval adopted `gate`, which then holds alone.
    #[serde(default)]
    pub gate_adopted: bool,
    /// The tasks whose checks have refused a landing of this one.
    #[serde(default)]
    pub refused_by: BTreeSet<TaskId>,
    /// What updates have left in conflict, by path.
    #[serde(default)]
    pub conflicts: BTreeMap<String, Conflict>,
    /// What the examiner made of this brief, once it has been called.
    #[serde(default)]
    pub exam: Option<Exam>,
    /// How often the brief has been revised.
    pub revision: u32,
    /// Oldest first, across revisions.
    pub attempts: Vec<Attempt>,
    /// Oldest first.
    pub logs: Vec<LogFile>,
    /// The latest conversation of each role.
    pub conversations: BTreeMap<String, Conversation>,
    /// Usage of conversations that were left behind.
    pub earlier_usage: Usage,
    /// What happens when the task next leaves the queue.
    pub next: Phase,
    /// What the Worker has yet to act on besides its brief: a fix brief, its question and the answer.
    pub follow_ups: Vec<String>,
    /// What a person has answered or added on resuming. It holds for every later attempt and review.
    #[serde(default)]
    pub settled: Vec<String>,
    /// The question that was open when a person took the task over.
    #[serde(default)]
    pub before_take_over: Option<OpenQuestion>,
    /// The checkout's uncommitted edits as they were at delegation, if the task took them along.
    #[serde(default)]
    pub copied_edits: Option<Oid>,
    /// A person said to start without waiting for other tasks.
    pub forced: bool,
    /// The reason given for approving work that was not verified.
    pub override_reason: Option<String>,
    /// The commit that a landing is about to move the target to, so that a crash can be read rightly.
    pub candidate: Option<Oid>,
}

impl Dossier {
    /// The attempt under way or under review, once it has a snapshot.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| self.is_current(attempt))
    }

    pub fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.attempt()?;
        self.attempts.last_mut()
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        self.attempt()?.evidence.as_ref()
    }

    /// What the work is to be: the brief as a Worker may see it, and what a person has settled since.
    pub fn assignment(&self) -> String {
        let brief = &self.brief.worker_text;
        if self.settled.is_empty() {
            return brief.clone();
        }
        let settled = quote(&self.settled.join("\n\n"));
        format!(
            "{}\n\nA person has settled this since, and it holds:\n\n{settled}\n",
            brief.trim_end()
        )
    }

    /// The attempts at the brief as it now stands.
    pub fn attempts_at_brief(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.revision == self.revision)
    }

    /// Brings the task's usage and model into line with its conversations.
    pub fn total_up(&mut self) {
        let current = self.conversations.values().map(|conversation| conversation.usage);
        self.task.usage = current.chain([self.earlier_usage]).sum();
        let worker = self.conversations.get(&self.task.role);
        let answered = worker.and_then(|conversation| conversation.model.clone());
        self.task.model = answered.or(self.task.model.take());
    }

    fn is_current(&self, attempt: &Attempt) -> bool {
        (attempt.revision, attempt.number) == (self.revision, self.task.life.attempt)
    }
}

/// A point in both histories, git's and Briefdeck's. An update leaves it where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outset {
    pub base: Oid,
    /// The number of the latest line of any task's history.
    pub history: u32,
}

/// A path that did not merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    /// The commit that has the path as the merge left it.
    pub merged: Oid,
    /// What happened, if no marker shows it.
    pub account: Option<String>,
}

/// One attempt's latest snapshot, and all that was said and measured about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub revision: u32,
    pub number: u32,
    pub base: Oid,
    pub snapshot: Oid,
    pub claim: Claim,
    /// Paths in the user's checkout that changed while an unconfined Worker ran.
    pub strayed: Vec<String>,
    pub evidence: Option<Evidence>,
    /// The runs of the examiner's tests. What they mean is in `evidence`.
    #[serde(default)]
    pub exam_runs: Vec<ExamRun>,
    /// The roles that have reviewed this snapshot.
    pub reviewers: BTreeSet<String>,
    pub remarks: Vec<Remark>,
    pub comments: Vec<Comment>,
    /// What a person has dropped or edited since the Worker made its claim.
    #[serde(default)]
    pub amendments: Vec<String>,
    /// Files that the person has marked as read.
    pub reviewed: BTreeSet<String>,
    /// Prose criteria that the person has ticked.
    pub ticked: BTreeSet<String>,
}

impl Attempt {
    pub fn flags(&self) -> Vec<Flag> {
        let measured = self.evidence.iter().flat_map(|evidence| evidence.flags.iter().cloned());
        measured.chain(self.remarks.iter().filter_map(Remark::flag)).collect()
    }

    pub fn verdict(&self) -> Option<Verdict> {
        Some(self.evidence.as_ref()?.verdict(&self.flags()))
    }
}

/// A pause that waits for an answer, and where the task stood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub pause: super::Pause,
    pub next: Phase,
    pub snapshot: Option<Oid>,
}

/// What the Worker says of its own work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub summary: String,
    /// It said `INCOMPLETE`.
    pub incomplete: bool,
    /// Its result was missing, unknown or contradictory.
    #[serde(default)]
    pub unclear: bool,
    /// It ran out of time before it could say anything.
    pub timed_out: bool,
}

/// A conversation with an agent, which a follow-up resumes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: String,
    /// The agent's own name for it. An agent that cannot resume gives none.
    pub id: Option<String>,
    /// What an alias resolved to. Later turns must be answered by the same model.
    pub model: Option<String>,
    /// A turn has run to its end, so the agent surely has its first prompt.
    pub briefed: bool,
    pub usage: Usage,
}

/// Where an attempt picks up when its task leaves the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Run the roles that come before the work, then the Worker.
    #[default]
    Begin,
    Work,
    /// Merge the target's tip in, then run the Worker if there is a conflict or a follow-up.
    Update,
    /// Examine the worktree as it is.
    Verify,
}

/// One line of a task's append-only history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub at: Timestamp,
    pub text: String,
}

/// Something that a role noticed outside its scope. It outlives its task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: u32,
    pub task: Option<TaskId>,
    /// The title of the task or workflow that it came from.
    pub source: String,
    pub text: String,
    pub at: Timestamp,
}

/// How often one tier on one agent was right the first time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassRate {
    pub tier: String,
    pub agent: String,
    pub tasks: u32,
    pub verified_first: u32,
}
