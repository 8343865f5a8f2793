//! What a list of tasks says at a glance: which need a person, and the one line that tells why.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Flag, Oid, PauseKind, State, Task, TaskId, Verdict, Workflow, WorkflowStatus, count, dotted,
};

/// Where a task or a workflow stands in the inbox, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    NeedsPerson,
    GoingOn,
    Ended,
}

/// The other waiting tasks whose work does not merge with this one's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clashes {
    /// The snapshot that has been compared with theirs.
    pub compared: Option<Oid>,
    pub with: Vec<TaskId>,
}

impl State {
    /// It is paused on something that a role has asked or objected to.
    pub fn awaits_answer(&self) -> bool {
        self.pause()
            .is_some_and(|pause| matches!(pause.kind, PauseKind::Question | PauseKind::Blocked))
    }

    /// The work has been handed in, and has yet to land.
    pub fn holds_finished_work(&self) -> bool {
        matches!(self, Self::Review { .. } | Self::Escalated | Self::Proposed { .. })
    }
}

impl Task {
    /// `workflow` is the task's own. While that runs, it decides on the work and asks when it must.
    pub fn attention(&self, workflow: Option<&Workflow>) -> Attention {
        let is_unattended = matches!(self.state(), State::Review { .. })
            && workflow.is_some_and(|workflow| workflow.status == WorkflowStatus::Running);
        match self.state() {
            state if state.is_finished() => Attention::Ended,
            state if state.needs_person() && !is_unattended => Attention::NeedsPerson,
            _ => Attention::GoingOn,
        }
    }

    /// How it stands to other work: `conflicts with #1, #4 · on #3`, or `main has moved`.
    pub fn relations(&self) -> String {
        let clashes = &self.clashes.with;
        let conflicts =
            (!clashes.is_empty()).then(|| format!("conflicts with {}", clashes.iter().join(", ")));
        let parent = self.on.filter(|_| !self.state().is_finished());
        let moved = self.is_behind().then(|| format!("{} has moved", self.target));
        let parent = parent.map(|parent| format!("on {parent}"));
        dotted([self.pull_errand(), conflicts, parent, moved].into_iter().flatten())
    }

    /// Why the work failed, if it did, such as `` `make test` fails ``.
    pub fn failure(&self) -> Option<String> {
        (self.life.verdict == Some(Verdict::Failed)).then(|| match &self.failing_check {
            _ if self.files_changed == 0 => "nothing changed".to_owned(),
            Some(check) => format!("{check} fails"),
            None => "a check fails".to_owned(),
        })
    }

    /// The one line that says most about it.
    pub fn gist(&self) -> String {
        let progress = self.progress.as_ref().map(|progress| progress.text.clone());
        let said = self.state().reason().or(progress).or_else(|| match self.state() {
            State::Landed { .. } => Some(self.whereabouts()),
            State::Review { .. } | State::Escalated => Some(self.finding()),
            _ => None,
        });
        said.unwrap_or_default().lines().next().unwrap_or_default().to_owned()
    }

    /// What is wrong with judged work or, if nothing is, its size.
    fn finding(&self) -> String {
        let flag = Flag::grouped(&self.flags).into_iter().next().map(|flag| flag.detail);
        self.failure().or(flag).unwrap_or_else(|| {
            format!("{}, {}", count(self.files_changed, "file"), count(self.lines_changed, "line"))
        })
    }
}

impl Workflow {
    pub fn attention(&self) -> Attention {
        match self.status {
            WorkflowStatus::Waiting { .. } => Attention::NeedsPerson,
            WorkflowStatus::Running => Attention::GoingOn,
            WorkflowStatus::Done { .. } | WorkflowStatus::Stopped { .. } => Attention::Ended,
        }
    }
}
