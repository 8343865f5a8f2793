//! The task state machine, and the types for activity, evidence and verdicts. Nothing here does I/O.

mod activity;
mod alike;
mod attention;
mod dossier;
mod evidence;
mod exam;
mod id;
mod life;
mod next;
mod pull;
mod report;
mod review;
mod state;
mod workflow;

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use activity::{Activity, LogFile, LogKind, Question, ToolKind, Usage};
pub use attention::{Attention, Clashes};
pub use dossier::{
    Attempt, Claim, Conflict, Conversation, Dossier, Finding, HistoryEntry, OpenQuestion, Outset,
    PassRate, Phase,
};
pub use evidence::{
    Check, Counts, Evidence, FileStat, Flag, FlagKind, Outcome, Place, Run, Verdict,
};
pub use exam::{Exam, ExamFile, ExamPaper, ExamResult, ExamRun, ExamTest, TestRuling};
pub use id::{Oid, TaskId, WorkflowId};
pub use life::{Event, Life, Refusal};
pub use next::{Action, Advice, Needs};
pub use pull::{
    Agreement, CiStatus, Destination, FailedJob, PullComment, PullRequest, PullStatus, Remotes,
};
pub use report::{count, dotted};
pub use review::{Comment, Remark, Ruling};
pub use state::{Obstacle, Pause, PauseKind, State, Wait};
pub use workflow::{Speaker, TranscriptLine, Workflow, WorkflowKind, WorkflowStatus};

/// What a list shows of a task. Once [`Task::redacted`], anyone may see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    #[serde(flatten)]
    pub life: Life,
    /// The flags behind the verdict: the evidence's own, then open review blockers.
    pub flags: Vec<Flag>,
    /// The first check that fails on the work, in words that hold nothing that is held out.
    #[serde(default)]
    pub failing_check: Option<String>,
    #[serde(default)]
    pub clashes: Clashes,
    /// The branch that the work lands on.
    pub target: String,
    /// The target's tip when the Worker started, or when the work was last updated.
    pub base: Option<Oid>,
    /// The task whose work this one starts from, in place of the target's tip.
    #[serde(default)]
    pub on: Option<TaskId>,
    /// Set while its latest approval was for a pull request.
    #[serde(default)]
    pub destination: Option<Destination>,
    /// The pull request that its approval opened.
    #[serde(default)]
    pub pull: Option<PullRequest>,
    /// As last noticed. See [`Task::is_behind`].
    #[serde(default)]
    pub target_moved: bool,
    pub snapshot: Option<Oid>,
    pub worktree: Option<PathBuf>,
    /// Tasks that must land first.
    pub after: Vec<TaskId>,
    /// The first task of the race that this one runs in.
    pub race: Option<TaskId>,
    pub workflow: Option<WorkflowId>,
    pub role: String,
    pub tier: String,
    pub agent: String,
    /// The model that answered or, until one has, the one asked for.
    pub model: Option<String>,
    /// The Worker has a terminal that a person can type into.
    pub interactive: bool,
    /// Something ran without the operating system's confinement.
    pub unconfined: bool,
    pub usage: Usage,
    /// The examiner's part of `usage`.
    #[serde(default)]
    pub examiner_usage: Usage,
    pub files_changed: usize,
    pub lines_changed: usize,
    /// What Briefdeck itself is doing for the task just now.
    pub progress: Option<Progress>,
    /// The latest agent log.
    pub log: Option<LogFile>,
    pub created: Timestamp,
    /// When the task entered its present state.
    pub since: Timestamp,
    /// Time spent in `working` before `since`.
    pub worked_ms: u64,
}

/// A slow step, and the log that it is writing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub text: String,
    pub log: Option<PathBuf>,
}

impl Task {
    pub fn state(&self) -> &State {
        &self.life.state
    }

    /// Milliseconds that Workers have spent on the task up to `now`.
    pub fn worked_at(&self, now: Timestamp) -> u64 {
        let running = match self.state() {
            State::Working { .. } => now.as_millisecond() - self.since.as_millisecond(),
            _ => 0,
        };
        self.worked_ms + u64::try_from(running).unwrap_or(0)
    }

    /// Moves the task through its state machine and keeps its clocks.
    pub fn apply(&mut self, event: Event, now: Timestamp) -> Result<(), Refusal> {
        let next = self.life.after(event)?;
        if next.state.name() != self.state().name() {
            self.worked_ms = self.worked_at(now);
            self.since = now;
            self.progress = None;
        }
        if next.verdict.is_none() {
            self.flags.clear();
        }
        if !next.state.holds_finished_work() {
            self.clashes = Clashes::default();
        }
        self.life = next;
        Ok(())
    }

    /// Without the held-out check that refused its landing, if one did.
    pub fn redacted(mut self) -> Self {
        if let State::Review {
            obstacle: Some(Obstacle::Gate { held_out: true, command, output, .. }),
        } = &mut self.life.state
        {
            command.clear();
            output.clear();
        }
        self
    }

    /// Orders the runners of a race, best first: by evidence, then size, then cost.
    pub fn rank(&self) -> impl Ord + use<> {
        // The examiner serves the whole race, whichever runner paid for it.
        let own = self.usage.cost.map(|all| all - self.examiner_usage.cost.unwrap_or(0.0));
        let cost = own.map_or(u64::MAX, |dollars| (dollars * 1e6) as u64);
        (
            self.life.verdict.is_none(),
            self.life.verdict,
            self.flags.len(),
            self.lines_changed,
            cost,
            self.id,
        )
    }
}
