//! The one table of next actions: what each state allows, what it advises, and why not.
//!
//! The faces only put it into words, and a workflow follows it.

use serde::{Deserialize, Serialize};

use super::{
    Event, Obstacle, Oid, Pause, PauseKind, PullStatus, Refusal, State, Task, Verdict, Wait,
};

/// Something that a person, an Advisor or a workflow can do about a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Wait,
    Show,
    Diff,
    /// Check the set-up of the agents.
    Doctor,
    Allow,
    Deny,
    Message,
    /// Resume, with a note for the Worker.
    Answer,
    Resume,
    Rerun,
    /// Have a role read the diff, or rule on what it found.
    Review,
    Redelegate,
    /// Send it back with its pull request's red CI and comments, as they are.
    HandOn,
    Update,
    Escalate,
    Revise,
    TakeOver,
    /// Run a program of one's own in its workspace.
    Visit,
    Approve,
    /// Approve, with a reason.
    Override,
    /// Approve, under the gate that the settings have now.
    AdoptGate,
    /// Approve, onto another branch.
    Retarget,
    Cancel,
    Undo,
    Reopen,
}

/// One row of a task's advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    pub action: Action,
    pub needs: Needs,
    /// What it would do, such as `land it`. It names no command, key or tool.
    pub effect: &'static str,
}

/// What must come before an advised action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// The evidence calls for it, so a workflow takes it unasked.
    Nothing,
    /// Something outside the task is at fault. A workflow takes it when it is told to go on.
    Mending,
    /// Somebody must decide.
    Judgement,
}

impl Action {
    fn advised(self, needs: Needs, effect: &'static str) -> Advice {
        Advice { action: self, needs, effect }
    }

    fn offered(self, effect: &'static str) -> Advice {
        self.advised(Needs::Judgement, effect)
    }
}

impl Task {
    /// Whether the task's state allows `action`, or why not.
    pub fn allows(&self, action: Action) -> Result<(), Refusal> {
        let state = self.state();
        let follows = |event| self.life.after(event).map(drop);
        let started = require(self.base.is_some(), Refusal::NotStarted);
        let is_damaged = state.pause().is_some_and(|pause| pause.kind == PauseKind::Damaged);
        match action {
            Action::Wait | Action::Show | Action::Doctor => Ok(()),
            Action::Diff => started,
            Action::Revise => follows(Event::Revise),
            Action::Cancel => follows(Event::Cancel),
            Action::Reopen => follows(Event::Reopen),
            _ if is_damaged => Err(Refusal::Damaged),
            Action::Allow | Action::Deny => require(state.question().is_some(), Refusal::NotAsking),
            Action::Message => require(
                !state.is_finished() && *state != State::Landing,
                Refusal::wrong_state(state, "told anything"),
            ),
            Action::Answer => require(state.pause().is_some(), Refusal::NotPaused),
            Action::Resume => follows(Event::Resume),
            // The state machine lets a Worker's own end start the checks, which nobody else may.
            Action::Rerun if state.is_working() => Err(Refusal::wrong_state(state, "rerun")),
            Action::Rerun => follows(Event::Verify).and(started),
            Action::Review => follows(Event::Rejudge(Verdict::Flagged)),
            Action::Redelegate => follows(Event::Redelegate),
            Action::HandOn => match state.pull_status() {
                Some(status) => require(status.has_feedback(), Refusal::NoFeedback),
                None => Err(Refusal::wrong_state(state, "given a pull request's feedback")),
            },
            Action::Update => follows(Event::Continue).and(started),
            Action::Escalate => follows(Event::Escalate),
            Action::TakeOver => follows(Event::Pause(Pause::new(PauseKind::TakenOver, "")))
                .map_err(|_| Refusal::wrong_state(state, "taken over"))
                .and(started),
            Action::Visit => {
                require(!state.is_finished(), Refusal::wrong_state(state, "opened in a workspace"))
                    .and(started)
            }
            Action::Approve => follows(Event::Approve { overridden: false }),
            Action::Override | Action::AdoptGate | Action::Retarget => {
                follows(Event::Approve { overridden: true })
            }
            Action::Undo => follows(Event::Undo(Oid::default()))
                .and(require(self.pull.is_none(), Refusal::Merged)),
        }
    }

    /// What to do next, best first. The task allows all of it.
    pub fn advice(&self) -> Vec<Advice> {
        let wait = Action::Wait.advised(Needs::Nothing, "return when it needs you");
        let mut advice = match self.state() {
            State::Queued {
                waiting: Some(Wait::After { .. } | Wait::Overlap { .. } | Wait::Agent { .. }),
            } => {
                vec![Action::Resume.offered("start it without waiting"), wait]
            }
            State::Queued { waiting: None | Some(Wait::Worker | Wait::RateLimit { .. }) }
            | State::Working { question: None }
            | State::Verifying
            | State::Landing => vec![wait],
            State::Working { question: Some(_) } => {
                vec![Action::Allow.offered("let it go ahead"), Action::Deny.offered("refuse")]
            }
            State::Paused { pause } => after_pause(pause.kind, wait),
            State::Review { obstacle: Some(obstacle) } => self.after_obstacle(obstacle),
            State::Review { obstacle: None } => self.after_verdict(),
            State::Proposed { status } => after_proposal(status),
            State::Escalated => vec![
                Action::Revise.offered("start over from a better brief"),
                Action::TakeOver.offered("finish it by hand"),
                Action::Cancel.offered("end it and keep the work"),
            ],
            State::Landed { .. } | State::Cancelled => {
                vec![Action::Reopen.offered("take it up again where it stood")]
            }
        };
        if self.is_behind() && advice.iter().all(|row| row.action != Action::Update) {
            advice.push(Action::Update.offered("bring it onto its target, which has moved"));
        }
        advice.retain(|row| self.allows(row.action).is_ok());
        advice
    }

    /// Whether it waits for a person with work that an update would bring onto its target's tip.
    pub fn follows_target(&self) -> bool {
        let is_taken_over =
            self.state().pause().is_some_and(|pause| pause.kind == PauseKind::TakenOver);
        let has_other_base = self.on.is_some() || self.destination.is_some();
        self.allows(Action::Update).is_ok() && !is_taken_over && !has_other_base
    }

    /// Whether its target has changed since the work began, or was last updated.
    pub fn is_behind(&self) -> bool {
        self.target_moved && self.follows_target()
    }

    /// The best action that needs exactly this.
    pub fn advised(&self, needs: Needs) -> Option<Action> {
        self.advice().into_iter().find(|row| row.needs == needs).map(|row| row.action)
    }

    /// Whether this was the last attempt, so that sending the work back would escalate the task.
    pub fn redelegating_escalates(&self) -> bool {
        self.life.after(Event::Redelegate).is_ok_and(|next| next.state == State::Escalated)
    }

    fn after_verdict(&self) -> Vec<Advice> {
        let diff = Action::Diff.offered("read the change");
        let rerun = Action::Rerun.offered("run the checks again");
        match self.life.verdict {
            Some(Verdict::Verified | Verdict::Unproven) => {
                let effect = match (self.open_pull(), &self.destination) {
                    (Some(_), _) => "push it to its pull request",
                    (None, Some(_)) => "open its pull request",
                    (None, None) => "land it",
                };
                vec![diff, Action::Approve.advised(Needs::Nothing, effect)]
            }
            Some(Verdict::Flagged) => vec![
                diff,
                self.send_back(Needs::Judgement),
                Action::Override.offered("land it all the same"),
            ],
            Some(Verdict::Failed) => vec![self.send_back(Needs::Nothing), rerun],
            None => vec![rerun],
        }
    }

    fn after_obstacle(&self, obstacle: &Obstacle) -> Vec<Advice> {
        // Work that took a reason to approve is never moved on without a person.
        let passed = self.life.verdict.is_some_and(Verdict::passes);
        let if_passed = |needs| if passed { needs } else { Needs::Judgement };
        let approve = if passed { Action::Approve } else { Action::Override };
        let mended = if_passed(Needs::Mending);
        let adopt = Action::AdoptGate.offered("land it under the gate in your settings alone");
        match obstacle {
            Obstacle::Conflict { .. } => vec![
                Action::Update
                    .advised(if_passed(Needs::Nothing), "have the Worker resolve the conflict"),
            ],
            Obstacle::Gate { already_red: true, .. } => {
                vec![
                    approve.advised(mended, "try again, once the gate passes on the target"),
                    adopt,
                ]
            }
            Obstacle::Gate { already_red: false, changed_to, .. } => {
                // Work that passed never escalates, so a workflow's tries are counted here.
                let has_tries = self.life.attempt < self.life.max_attempts;
                let needs = if has_tries { if_passed(Needs::Nothing) } else { Needs::Judgement };
                let ways = [self.send_back(needs), approve.offered("try again")];
                ways.into_iter().chain(changed_to.is_some().then_some(adopt)).collect()
            }
            Obstacle::Hook { .. } => {
                vec![self.send_back(Needs::Judgement), approve.advised(mended, "try again")]
            }
            Obstacle::Blocked { .. } => {
                vec![approve.advised(mended, "try again, once nothing is in the way")]
            }
        }
    }

    fn send_back(&self, needs: Needs) -> Advice {
        if self.redelegating_escalates() {
            Action::Revise.offered("start over from a better brief; no attempt is left")
        } else {
            Action::Redelegate.advised(needs, "send it back with a fix brief")
        }
    }
}

fn after_proposal(status: &PullStatus) -> Vec<Advice> {
    let hand_on = match (status.failed_jobs(), status.comments.as_slice()) {
        (_, []) => "hand the red CI to the Worker",
        ([], _) => "hand the comments to the Worker",
        _ => "hand the red CI and the comments to the Worker",
    };
    let update = Action::Update.offered("merge its base in, and have the Worker resolve that");
    [Action::HandOn.offered(hand_on)]
        .into_iter()
        .chain(status.conflicts.then_some(update))
        .collect()
}

fn after_pause(kind: PauseKind, wait: Advice) -> Vec<Advice> {
    let go_on = Action::Resume.advised(Needs::Mending, "go on; no attempt is spent");
    match kind {
        PauseKind::Question | PauseKind::Blocked => {
            vec![Action::Answer.offered("answer it"), Action::Resume.offered("go on unanswered")]
        }
        PauseKind::TakenOver => vec![Action::Rerun.offered("hand it back and run the checks")],
        PauseKind::Damaged => vec![
            Action::Revise.offered("give it a brief again"),
            Action::Cancel.offered("end it and keep the work"),
        ],
        PauseKind::Dependency => vec![
            Action::Resume.offered("start it all the same"),
            Action::Revise.offered("give it another brief, or other tasks to come after"),
        ],
        PauseKind::RateLimit => vec![Action::Resume.offered("try now; no attempt is spent"), wait],
        PauseKind::Agent => vec![go_on, Action::Doctor.offered("check the agent's set-up")],
        PauseKind::Login
        | PauseKind::Model
        | PauseKind::Setup
        | PauseKind::Budget
        | PauseKind::Interrupted => vec![go_on],
    }
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Life;

    fn in_review(verdict: Verdict, obstacle: Option<Obstacle>) -> Task {
        let life =
            Life { state: State::Review { obstacle }, verdict: Some(verdict), ..Life::new(2) };
        Task { life, base: Some(Oid::default()), ..Task::default() }
    }

    fn gate(already_red: bool) -> Option<Obstacle> {
        let command = "make".to_owned();
        Some(Obstacle::Gate {
            command,
            output: String::new(),
            log: None,
            held_out: false,
            already_red,
            changed_to: None,
        })
    }

    fn actions(task: &Task) -> Vec<Action> {
        task.advice().iter().map(|row| row.action).collect()
    }

    #[test]
    fn only_a_gate_that_the_work_broke_sends_it_back() {
        let blameless = in_review(Verdict::Verified, gate(true));
        assert_eq!(actions(&blameless), [Action::Approve, Action::AdoptGate]);
        assert_eq!(blameless.advised(Needs::Nothing), None);

        let mut guilty = in_review(Verdict::Verified, gate(false));
        assert_eq!(guilty.advised(Needs::Nothing), Some(Action::Redelegate));
        guilty.life.attempt = 2;
        assert_eq!(guilty.advised(Needs::Nothing), None);
    }

    #[test]
    fn work_that_took_a_reason_takes_one_again() {
        let task = in_review(Verdict::Flagged, gate(true));
        assert_eq!(actions(&task), [Action::Override, Action::AdoptGate]);
        assert_eq!(task.advised(Needs::Mending), None);
        assert_eq!(task.allows(Action::Approve), Err(Refusal::NeedsReason(Verdict::Flagged)));
    }

    #[test]
    fn the_last_attempt_is_revised_and_not_sent_back() {
        let mut task = in_review(Verdict::Flagged, None);
        task.life.failures = 1;
        assert_eq!(actions(&task), [Action::Diff, Action::Revise, Action::Override]);
    }
}
