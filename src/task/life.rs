//! The state machine: which event may follow which state, and how attempts are counted.

use serde::{Deserialize, Serialize};

use super::{Action, Obstacle, Oid, Pause, PullStatus, Question, State, Verdict, Wait};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Life {
    #[serde(flatten)]
    pub state: State,
    /// Counts from 1 for each brief.
    pub attempt: u32,
    /// Failed attempts before this one. This one's fate is in `verdict`, so a rerun cannot count it twice.
    pub failures: u32,
    pub max_attempts: u32,
    /// Set only while it describes the work as it stands.
    pub verdict: Option<Verdict>,
    /// Work in review is being verified again with no turn of the Worker, so a failure escalates nothing.
    #[serde(default)]
    pub is_rerun: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Wait(Wait),
    Start,
    /// The open permission request, or none once it is answered.
    Ask(Option<Question>),
    Pause(Pause),
    Resume,
    /// There is a snapshot to examine: the Worker ended, or a person asked for a rerun.
    Verify,
    Judge(Verdict),
    /// A review finding or a ruling on one changed the verdict.
    Rejudge(Verdict),
    Redelegate,
    /// The Worker goes on with the same attempt: after an update, a message, or in a review's fix round.
    Continue,
    Escalate,
    Revise,
    Approve {
        overridden: bool,
    },
    Refuse(Obstacle),
    Land(Oid),
    /// The work is in a pull request, or there is news of that.
    Propose(PullStatus),
    /// Its pull request was merged as this commit, whatever the task was doing.
    Merge(Oid),
    Undo(Oid),
    Cancel,
    Reopen,
}

/// Why an event cannot happen now. Each reads on from the task's number.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("is {state}, so it cannot be {action}")]
    WrongState { state: &'static str, action: &'static str },
    #[error("is escalated, so its brief is now the suspect: revise it, take over or cancel")]
    Escalated,
    #[error("has the verdict `{0}`, so approving it takes a reason")]
    NeedsReason(Verdict),
    #[error("has no evidence yet: rerun it first")]
    NoEvidence,
    #[error("is already undone")]
    AlreadyUndone,
    #[error("has not started, so it has no work yet")]
    NotStarted,
    #[error("has no Worker running")]
    NotRunning,
    #[error("is not asking for permission")]
    NotAsking,
    #[error("has a damaged record, so it needs a brief again: revise it, or cancel it")]
    Damaged,
    #[error("is not paused")]
    NotPaused,
    #[error("was merged as a pull request, so it is reverted on GitHub")]
    Merged,
    #[error("has no red CI and no new comment on its pull request")]
    NoFeedback,
}

impl Refusal {
    pub(super) fn wrong_state(state: &State, action: &'static str) -> Self {
        let state = if matches!(state, State::Review { .. }) { "in review" } else { state.name() };
        Self::WrongState { state, action }
    }

    /// The action that gets past this refusal, and its effect.
    pub fn remedy(&self) -> Option<(Action, &'static str)> {
        match self {
            Self::NeedsReason(_) => Some((Action::Override, "land it all the same")),
            Self::WrongState { .. }
            | Self::Escalated
            | Self::NoEvidence
            | Self::AlreadyUndone
            | Self::NotStarted
            | Self::NotRunning
            | Self::NotAsking
            | Self::Damaged
            | Self::Merged
            | Self::NoFeedback
            | Self::NotPaused => None,
        }
    }
}

impl Default for Life {
    fn default() -> Self {
        Self::new(2)
    }
}

impl Life {
    pub fn new(max_attempts: u32) -> Self {
        Self {
            state: State::default(),
            attempt: 1,
            failures: 0,
            max_attempts,
            verdict: None,
            is_rerun: false,
        }
    }

    /// The number of the attempt whose failure would escalate the task.
    pub fn last_attempt(&self) -> u32 {
        self.attempt + self.max_attempts.saturating_sub(self.failures + 1)
    }

    /// The life that follows `event`.
    pub fn after(&self, event: Event) -> Result<Self, Refusal> {
        use State::{
            Cancelled, Escalated, Landed, Landing, Paused, Proposed, Queued, Review, Verifying,
            Working,
        };
        let to = |state| Self { state, ..self.clone() };
        let unjudged = |state| Self { state, verdict: None, is_rerun: false, ..self.clone() };
        let action = event.action();
        Ok(match (&self.state, event) {
            (Queued { .. }, Event::Wait(wait)) => to(Queued { waiting: Some(wait) }),
            (Queued { .. }, Event::Start) => to(Working { question: None }),
            (Working { .. }, Event::Ask(question)) => to(Working { question }),
            (
                Queued { .. }
                | Working { .. }
                | Verifying
                | Paused { .. }
                | Review { .. }
                | Proposed { .. }
                | Escalated,
                Event::Pause(pause),
            ) => unjudged(Paused { pause }),
            (Queued { .. } | Paused { .. }, Event::Resume) => to(State::default()),
            (Working { .. } | Paused { .. } | Escalated, Event::Verify) => unjudged(Verifying),
            (Review { .. } | Proposed { .. }, Event::Verify) => {
                Self { is_rerun: true, ..unjudged(Verifying) }
            }
            (Verifying, Event::Judge(verdict)) => {
                let spent = verdict.is_failure() && self.is_last() && !self.is_rerun;
                Self {
                    verdict: Some(verdict),
                    ..unjudged(if spent { Escalated } else { Review { obstacle: None } })
                }
            }
            (Review { .. } | Escalated, Event::Rejudge(verdict)) if self.verdict.is_some() => {
                Self { verdict: Some(verdict), ..self.clone() }
            }
            (Escalated, Event::Redelegate) => return Err(Refusal::Escalated),
            (Review { .. }, Event::Redelegate) => {
                match !self.verdict.is_some_and(Verdict::passes) {
                    true if self.is_last() => to(Escalated),
                    failed => Self {
                        attempt: self.attempt + 1,
                        failures: self.failures + u32::from(failed),
                        ..unjudged(State::default())
                    },
                }
            }
            // A person approved this work, so whatever is asked of it now is no failure.
            (Proposed { .. }, Event::Redelegate) => {
                Self { attempt: self.attempt + 1, ..unjudged(State::default()) }
            }
            (Review { .. } | Paused { .. } | Proposed { .. } | Escalated, Event::Continue) => {
                unjudged(State::default())
            }
            (Review { .. } | Paused { .. }, Event::Escalate) => to(Escalated),
            (
                Queued { .. } | Paused { .. } | Review { .. } | Proposed { .. } | Escalated,
                Event::Revise,
            ) => Self::new(self.max_attempts),
            (Review { .. } | Escalated, Event::Approve { overridden }) => match self.verdict {
                None => return Err(Refusal::NoEvidence),
                Some(verdict) if !verdict.passes() && !overridden => {
                    return Err(Refusal::NeedsReason(verdict));
                }
                Some(_) => to(Landing),
            },
            (Landing, Event::Refuse(obstacle)) => to(Review { obstacle: Some(obstacle) }),
            (Landing, Event::Land(commit)) => to(Landed { commit, undone_by: None }),
            (Landing | Proposed { .. }, Event::Propose(status)) => to(Proposed { status }),
            (state, Event::Merge(commit)) if !state.is_finished() => {
                to(Landed { commit, undone_by: None })
            }
            (Landed { undone_by: Some(_), .. }, Event::Undo(_)) => {
                return Err(Refusal::AlreadyUndone);
            }
            (Landed { commit, .. }, Event::Undo(revert)) => {
                to(Landed { commit: commit.clone(), undone_by: Some(revert) })
            }
            (state, Event::Cancel) if !state.is_finished() => to(Cancelled),
            (Cancelled | Landed { undone_by: Some(_), .. }, Event::Reopen) => {
                unjudged(State::default())
            }
            (state, _) => return Err(Refusal::wrong_state(state, action)),
        })
    }

    fn is_last(&self) -> bool {
        self.failures + 1 >= self.max_attempts
    }
}

impl Event {
    fn action(&self) -> &'static str {
        match self {
            Self::Wait(_) => "held",
            Self::Start => "started",
            Self::Ask(_) => "answered",
            Self::Pause(_) => "paused",
            Self::Resume => "resumed",
            Self::Verify => "rerun",
            Self::Judge(_) => "judged",
            Self::Rejudge(_) => "reviewed",
            Self::Redelegate => "re-delegated",
            Self::Continue => "updated",
            Self::Escalate => "escalated",
            Self::Revise => "revised",
            Self::Approve { .. } => "approved",
            Self::Refuse(_) => "sent back",
            Self::Land(_) => "landed",
            Self::Propose(_) => "proposed",
            Self::Merge(_) => "merged",
            Self::Undo(_) => "undone",
            Self::Cancel => "cancelled",
            Self::Reopen => "reopened",
        }
    }
}

#[cfg(test)]
mod tests;
