//! What `--json` prints. These types are the contract with scripts, so that the stored ones may change.
//!
//! Small values, such as a flag or a count of tests, appear as they are. A snapshot pins them too.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::{Approval, Reading, Shown};
use crate::brief::{Brief, Problem};
use crate::task::{
    Attempt, Check, Claim, Dossier, Evidence, ExamFile, FileStat, Flag, HistoryEntry, Obstacle,
    Oid, PauseKind, PullRequest, PullStatus, Question, Remark, Run, State, Task, TaskId,
    TestRuling, TranscriptLine, Usage, Verdict, Workflow, WorkflowId, WorkflowKind, WorkflowStatus,
};

/// Declares a view of a type. Each field says where its value comes from.
macro_rules! view {
    ($view:ident of $from:ident: $source:ty {
        $($(#[$attribute:meta])* $field:ident: $type:ty = $value:expr,)*
    }) => {
        #[derive(Serialize)]
        pub struct $view<'a> { $($(#[$attribute])* $field: $type,)* }

        impl<'a> From<&'a $source> for $view<'a> {
            fn from($from: &'a $source) -> Self {
                Self { $($field: $value,)* }
            }
        }
    };
}

/// A view of each item.
pub fn each<'a, T: 'a, View: From<&'a T>>(items: impl IntoIterator<Item = &'a T>) -> Vec<View> {
    items.into_iter().map(View::from).collect()
}

view!(TaskView of task: Task {
    id: TaskId = task.id,
    title: &'a str = &task.title,
    state: &'a str = task.state().name(),
    reason: Option<String> = task.state().reason(),
    question: Option<&'a Question> = task.state().question(),
    pause: Option<Kind<PauseKind>> = task.state().pause().map(|pause| Kind { kind: pause.kind }),
    obstacle: Option<Kind<&'a str>> = task.state().obstacle().map(obstacle_kind),
    attempt: u32 = task.life.attempt,
    failures: u32 = task.life.failures,
    verdict: Option<Verdict> = task.life.verdict,
    flags: &'a [Flag] = &task.flags,
    target: &'a str = &task.target,
    target_moved: bool = task.is_behind(),
    base: Option<&'a Oid> = task.base.as_ref(),
    snapshot: Option<&'a Oid> = task.snapshot.as_ref(),
    commit: Option<&'a Oid> = landed_commit(task.state()),
    pull_request: Option<PullView<'a>> = task.pull.as_ref().map(|pull| PullView::of(pull, task)),
    worktree: Option<&'a Path> = task.worktree.as_deref(),
    after: &'a [TaskId] = &task.after,
    on: Option<TaskId> = task.on,
    conflicts_with: &'a [TaskId] = &task.clashes.with,
    race: Option<TaskId> = task.race,
    workflow: Option<WorkflowId> = task.workflow,
    role: &'a str = &task.role,
    tier: &'a str = &task.tier,
    agent: &'a str = &task.agent,
    model: Option<&'a str> = task.model.as_deref(),
    unconfined: bool = task.unconfined,
    usage: Usage = task.usage,
    examiner_usage: Usage = task.examiner_usage,
    created: Timestamp = task.created,
});

view!(ApprovalView of approval: Approval {
    #[serde(flatten)]
    task: TaskView<'a> = (&approval.task).into(),
    refused: Option<&'a str> = approval.refused.as_ref().map(|error| error.message.as_str()),
});

view!(ShownView of shown: Shown {
    #[serde(flatten)]
    task: TaskView<'a> = (&shown.dossier.task).into(),
    brief: BriefView<'a> = (&shown.dossier.brief).into(),
    attempts: Vec<AttemptView<'a>> = each(&shown.dossier.attempts),
    exam: Vec<ExamTestView<'a>> = exam_tests(&shown.dossier),
    history: &'a [HistoryEntry] = &shown.history,
    diagnosis: &'a [String] = &shown.diagnosis,
});

view!(AttemptView of attempt: Attempt {
    revision: u32 = attempt.revision,
    number: u32 = attempt.number,
    base: &'a Oid = &attempt.base,
    snapshot: &'a Oid = &attempt.snapshot,
    claim: &'a Claim = &attempt.claim,
    evidence: Option<EvidenceView<'a>> = attempt.evidence.as_ref().map(EvidenceView::from),
    remarks: &'a [Remark] = &attempt.remarks,
});

view!(EvidenceView of evidence: Evidence {
    checks: Vec<CheckView<'a>> = each(&evidence.checks),
    flags: &'a [Flag] = &evidence.flags,
    notes: &'a [Flag] = &evidence.notes,
    files: &'a [FileStat] = &evidence.files,
});

view!(CheckView of check: Check {
    command: &'a str = &check.command,
    held_out: bool = check.held_out,
    baseline: Option<&'a Run> = check.baseline.as_ref(),
    rerun: &'a Run = &check.rerun,
    original: Option<&'a Run> = check.original.as_ref(),
    new_tests: Option<&'a Run> = check.new_tests.as_ref(),
    flaky: bool = check.flaky,
});

view!(BriefView of brief: Brief {
    title: &'a str = &brief.title,
    text: &'a str = &brief.text,
    role: Option<&'a str> = brief.role.as_deref(),
    tier: Option<&'a str> = brief.tier.as_deref(),
    agent: Option<&'a str> = brief.agent.as_deref(),
    model: Option<&'a str> = brief.model.as_deref(),
    after: &'a [String] = &brief.after,
    scope: &'a [String] = &brief.scope,
    out_of_scope: &'a [String] = &brief.out_of_scope,
    checks: &'a [String] = &brief.checks,
    held_out: &'a [String] = &brief.held_out,
    criteria: &'a [String] = &brief.criteria,
    required_roles: &'a [String] = &brief.required_roles,
    problems: &'a [Problem] = &brief.problems,
});

view!(ReadingView of reading: Reading {
    #[serde(flatten)]
    brief: BriefView<'a> = (&reading.brief).into(),
    path: Option<&'a Path> = reading.path.as_deref(),
    prompt: &'a str = &reading.prompt,
    trials: &'a [super::CommandRun] = &reading.trials,
});

view!(WorkflowView of workflow: Workflow {
    id: WorkflowId = workflow.id,
    kind: WorkflowKind = workflow.kind,
    title: &'a str = &workflow.title,
    #[serde(flatten)]
    status: &'a WorkflowStatus = &workflow.status,
    lines: &'a [TranscriptLine] = &workflow.lines,
    tasks: &'a [TaskId] = &workflow.tasks,
});

/// One of the examiner's tests, with its runs on the attempt under review.
#[derive(Serialize)]
struct ExamTestView<'a> {
    number: usize,
    command: &'a str,
    files: Vec<&'a ExamFile>,
    ruling: Option<TestRuling>,
    on_base: Option<&'a Run>,
    on_work: &'a Run,
    own_fault: Option<&'a str>,
}

fn exam_tests(dossier: &Dossier) -> Vec<ExamTestView<'_>> {
    let views = dossier.exam_results().into_iter().map(|result| ExamTestView {
        number: result.index + 1,
        command: &result.test.command,
        files: result.paper.files_of(result.test),
        ruling: result.test.ruling,
        on_base: result.run.on_base.as_ref(),
        on_work: &result.run.on_work,
        own_fault: result.run.own_fault.as_deref(),
    });
    views.collect()
}

/// `status` is set while the task is `proposed`.
#[derive(Serialize)]
struct PullView<'a> {
    number: u64,
    url: &'a str,
    branch: &'a str,
    base: &'a str,
    status: Option<&'a PullStatus>,
}

impl<'a> PullView<'a> {
    fn of(pull: &'a PullRequest, task: &'a Task) -> Self {
        let PullRequest { number, url, branch, base, .. } = pull;
        Self { number: *number, url, branch, base, status: task.state().pull_status() }
    }
}

/// What sort of pause or obstacle it is. The task's `reason` says the rest, and quotes no held-out check.
#[derive(Serialize)]
struct Kind<T> {
    kind: T,
}

fn obstacle_kind(obstacle: &Obstacle) -> Kind<&str> {
    let kind = match obstacle {
        Obstacle::Conflict { .. } => "conflict",
        Obstacle::Gate { .. } => "gate",
        Obstacle::Hook { .. } => "hook",
        Obstacle::Blocked { .. } => "blocked",
    };
    Kind { kind }
}

fn landed_commit(state: &State) -> Option<&Oid> {
    if let State::Landed { commit, .. } = state { Some(commit) } else { None }
}
