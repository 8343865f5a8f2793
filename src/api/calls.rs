//! What a face can ask, and what it gets back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Annotation, Approval, BriefText, Cleaning, Client, Configured, Consent, Decision, Delegated,
    Draft, Handover, HeldFolder, LaterBrief, Options, Reading, Restored, Result, Shown, Span,
    Start, Steer,
};
use crate::task::{Finding, PassRate, Task, TaskId, Workflow, WorkflowId};

/// Each row is a [`Request`], and the [`Client`] method that sends it and returns its reply.
macro_rules! calls {
    ($($(#[$doc:meta])* $request:ident $method:ident $(($($field:ident: $type:ty),*))? -> $reply:ty;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Request {
            $($request $({ $($field: $type),* })?,)*
            // These keep their connection open.
            Watch { notifies: bool },
            Keyboard { task: TaskId },
            Stop,
        }

        impl Client {
            $($(#[$doc])* pub async fn $method(&self, $($($field: $type),*)?) -> Result<$reply> {
                self.call(Request::$request $({ $($field),* })?).await
            })*
        }
    };
}

calls! {
    /// Reads briefs and changes nothing. With `run`, it also tries their checks on the base.
    Check check(sources: Vec<BriefText>, options: Options, run: bool) -> Vec<Reading>;
    /// Like `check`, for a task's later brief. A fix brief's checks are tried on the work.
    CheckLater check_later(task: TaskId, kind: LaterBrief, text: String, run: bool) -> Vec<Reading>;
    /// Queues every brief, or none.
    Delegate delegate(sources: Vec<BriefText>, options: Options) -> Delegated;
    /// The unfinished tasks and the latest `finished` others, by number.
    Status status(finished: u32) -> Vec<Task>;
    Show show(task: TaskId) -> Shown;
    /// The task's work so far, also while its Worker runs.
    Span span(task: TaskId) -> Span;
    /// Returns once each task has ended, needs a person, or is queued behind one that does. None means all.
    Wait wait(tasks: Vec<TaskId>) -> Vec<Task>;
    /// Returns once each task has landed, been proposed or been refused.
    // `ids` and not `tasks`, so that a supervisor of 0.1.0 refuses it and does not ignore `consent`.
    Approve approve(ids: Vec<TaskId>, consent: Consent) -> Vec<Approval>;
    /// Asks GitHub about these tasks' open pull requests, with this client's login. None means all.
    LookUpPulls look_up_pulls(tasks: Vec<TaskId>) -> ();
    /// A sentence for each stored record that cannot be read.
    Damage damage -> Vec<String>;
    Decide decide(task: TaskId, decision: Decision) -> Task;
    Steer steer(task: TaskId, steer: Steer) -> ();
    Annotate annotate(task: TaskId, annotation: Annotation) -> ();
    /// The fix brief as drafted from the evidence, comments and accepted findings.
    FixBrief fix_brief(task: TaskId) -> String;
    /// The message that the task would land with, less its trailers.
    CommitMessage commit_message(task: TaskId) -> String;
    /// A warning, if the task's target lacks pull requests that have been merged.
    LandingWarning landing_warning(task: TaskId) -> Option<String>;
    /// Has a role, by default `reviewer`, read the task's diff. Returns when it has.
    Review review(task: TaskId, role: Option<String>) -> Shown;
    /// Stops any Worker and pauses the task for a person to work in its worktree.
    TakeOver take_over(task: TaskId) -> Handover;
    /// Says where and how a command of the person's runs on the task's work.
    Exec exec(task: TaskId, argv: Vec<String>) -> Handover;
    /// Oldest first.
    Drafts drafts -> Vec<Draft>;
    /// Overwrites a draft, if it is still as `over` has it, or else starts a new one.
    SaveDraft save_draft(over: Option<BriefText>, text: String) -> Draft;
    /// Moves a draft out of the list, and returns where its text is kept.
    DiscardDraft discard_draft(path: PathBuf) -> PathBuf;
    /// The open findings, oldest first.
    Findings findings -> Vec<Finding>;
    DismissFinding dismiss_finding(id: u32) -> ();
    /// Turns a finding into a draft.
    DraftFinding draft_finding(id: u32) -> Draft;
    PassRates pass_rates -> Vec<PassRate>;
    /// Returns at once; the workflow goes on in the supervisor.
    StartWorkflow start_workflow(start: Start) -> Workflow;
    /// Answers a waiting workflow, or talks on with the Advisor of a plan. Returns at once.
    AnswerWorkflow answer_workflow(id: WorkflowId, text: String) -> Workflow;
    /// Returns once the workflow is no longer running.
    WaitWorkflow wait_workflow(id: WorkflowId) -> Workflow;
    CancelWorkflow cancel_workflow(id: WorkflowId) -> Workflow;
    /// Unfinished and recent workflows, by number.
    Workflows workflows -> Vec<Workflow>;
    /// Tries the proposed `setup` and `gate`, and writes them as the settings, which must not exist yet.
    Configure configure -> Configured;
    /// Lists the disk in use, and frees what no task needs.
    Clean clean(cleaning: Cleaning) -> Vec<HeldFolder>;
    Restore restore(task: TaskId, branch: String, snapshot: Option<String>) -> Restored;
}

impl Client {
    /// Like [`Self::status`], after a look at GitHub if any pull request is open.
    pub async fn fresh_status(&self, finished: u32) -> Result<Vec<Task>> {
        let tasks = self.status(finished).await?;
        if self.has_looked_up(&tasks).await { self.status(finished).await } else { Ok(tasks) }
    }

    /// Like [`Self::show`], after a look at GitHub if its pull request is open.
    pub async fn fresh_show(&self, task: TaskId) -> Result<Shown> {
        let shown = self.show(task).await?;
        let task_alone = std::slice::from_ref(&shown.dossier.task);
        if self.has_looked_up(task_alone).await { self.show(task).await } else { Ok(shown) }
    }

    /// Broken settings, or being a Worker, must not keep a client from what is known.
    async fn has_looked_up(&self, tasks: &[Task]) -> bool {
        let followed =
            tasks.iter().filter(|task| !task.state().is_finished() && task.open_pull().is_some());
        let ids: Vec<_> = followed.map(|task| task.id).collect();
        !ids.is_empty() && self.look_up_pulls(ids).await.is_ok()
    }

    /// The tasks that an update of them all is for.
    pub async fn behind(&self) -> Result<Vec<TaskId>> {
        Ok(self.status(0).await?.into_iter().filter(Task::is_behind).map(|task| task.id).collect())
    }
}
