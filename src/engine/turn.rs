//! One turn of one role: the only way in which an agent runs.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::caller::Cast;
use super::running::RunningTurn;
use super::stoppage::Stoppage;
use super::{Caller, Engine};
use crate::agent::{self, Ending};
use crate::api::{Error, OnFile, Result};
use crate::process::{Log, Spec};
use crate::role::{self, Report};
use crate::task::{Conversation, LogFile, PauseKind, TaskId, Usage, WorkflowId};
use crate::workspace::Workspace;

/// How long a rate limit is taken to last when the agent does not say.
const UNSTATED_LIMIT: SignedDuration = SignedDuration::from_mins(5);

/// How many of the latest findings a role is told, so that it does not report them in other words.
const FINDINGS_TOLD: u32 = 20;

/// What a role works for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Task(TaskId),
    Workflow(WorkflowId),
}

pub struct RoleTurn<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    pub subject: Subject,
    pub cast: &'a Cast,
    pub workspace: &'a Workspace,
    /// All that the role needs, for a conversation that starts now.
    pub whole: String,
    /// What is new, for a conversation that goes on. With none, a new one starts.
    pub follow_up: Option<String>,
    pub checks: &'a [String],
    pub stop: CancellationToken,
}

/// What a role said at the end of its turn.
#[derive(Default)]
pub struct Answer {
    pub message: String,
    pub report: Report,
    pub timed_out: bool,
    /// Files in the user's checkout that changed while the agent ran unconfined.
    pub strayed: Vec<String>,
}

impl Subject {
    pub fn folder(self) -> String {
        match self {
            Self::Task(id) => id.0.to_string(),
            Self::Workflow(id) => format!("workflow-{id}"),
        }
    }

    pub fn task(self) -> Option<TaskId> {
        match self {
            Self::Task(id) => Some(id),
            Self::Workflow(_) => None,
        }
    }
}

impl RoleTurn<'_> {
    /// Runs the role. If its result is unclear and it has a conversation, it is asked once to restate it.
    pub async fn take(self) -> Result<Answer, Stoppage> {
        let first = self.run().await?;
        let contract = self.cast.contract;
        let is_unclear = first.report.is_unclear() && !first.timed_out;
        let Some(reminder) = contract.reminder().filter(|_| is_unclear) else { return Ok(first) };
        if !self.has_conversation()? {
            return Ok(first);
        }
        let Some(second) = self.restate(reminder).await? else { return Ok(first) };
        let message = contract.restated(&first.message, &second.message);
        let strayed = [first.strayed, second.strayed].concat();
        Ok(Answer { report: contract.read(&message), message, timed_out: false, strayed })
    }

    /// Nothing, if the turn cannot be had: the first reply then stands, and its work is not lost to a pause.
    async fn restate(self, reminder: String) -> Result<Option<Answer>, Stoppage> {
        if self.engine.board().within_budget(self.caller, self.subject).is_err() {
            return Ok(None);
        }
        let turn = Self { follow_up: Some(reminder), ..self };
        match Box::pin(RunningTurn::run(&turn, true)).await? {
            (Ending::Finished { message }, live) => live.finish(Some(message)).await.map(Some),
            _ if turn.stop.is_cancelled() => Err(Stoppage::Seized),
            _ => Ok(None),
        }
    }

    /// The examiner works beside the Worker, and never takes its place in front.
    pub(super) fn is_exam(&self) -> bool {
        self.cast.contract.is_exam()
    }

    fn has_conversation(&self) -> Result<bool> {
        let conversations = match self.subject {
            Subject::Task(id) => self.engine.board().dossier(id)?.conversations,
            Subject::Workflow(id) => self.engine.workflow(id)?.conversations,
        };
        Ok(conversations.get(&self.cast.role.name).is_some_and(|last| last.id.is_some()))
    }

    async fn run(&self) -> Result<Answer, Stoppage> {
        self.engine.board().within_budget(self.caller, self.subject)?;
        // A budget that was set after the task was queued binds it too.
        if let Ok(now) = self.caller.refreshed() {
            self.engine.board().within_budget(&now, self.subject)?;
        }
        let mut resume = self.follow_up.is_some() && agent::resumes(&self.cast.launch);
        loop {
            let (ending, live) = Box::pin(RunningTurn::run(self, resume)).await?;
            match ending {
                // It gets the whole brief in a new conversation.
                Ending::Paused(_) if resume && live.lost => resume = false,
                Ending::Paused(mut pause) => {
                    if pause.kind == PauseKind::RateLimit {
                        let now = Timestamp::now();
                        pause.until =
                            pause.until.filter(|until| *until > now).or(Some(now + UNSTATED_LIMIT));
                    }
                    return Err(Stoppage::Paused(pause));
                }
                Ending::Stopped => return Err(live.stoppage.unwrap_or(Stoppage::Seized)),
                Ending::TimedOut => return live.finish(None).await,
                Ending::Finished { message } => return live.finish(Some(message)).await,
            }
        }
    }

    pub(super) fn open_log(&self) -> Result<Log> {
        let name = format!("{}.log", Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f"));
        let path = self.engine.logs().join(self.subject.folder()).join(name);
        Log::create(&path, self.engine.pulse.clone()).on_file("write", &path)
    }

    /// Records the turn's log, and opens the conversation that it belongs to. A turn that runs
    /// `behind` another of the same task leaves the task showing that one.
    pub(super) fn begin(&self, log: &Log, resume: bool, behind: bool) -> Result<Conversation> {
        let role = &self.cast.role.name;
        let mut file = LogFile {
            path: log.path().to_owned(),
            kind: agent::log_kind(&self.cast.launch),
            role: role.clone(),
            attempt: 1,
        };
        let mut conversations = match self.subject {
            Subject::Task(id) => {
                let mut board = self.engine.board();
                board.edit(id, |change| {
                    let left = open_conversation(&mut change.conversations, self.cast, resume);
                    change.earlier_usage = change.earlier_usage + left;
                    if *role == change.task.role {
                        self.cast.write_to(&mut change.task);
                        change.total_up();
                    }
                    file.attempt = change.task.life.attempt;
                    change.logs.push(file.clone());
                    if !behind {
                        change.task.log = Some(file);
                        change.task.progress = None;
                    }
                })?;
                board.dossier(id)?.conversations
            }
            Subject::Workflow(id) => {
                let workflow = self.engine.update_workflow(id, |workflow| {
                    open_conversation(&mut workflow.conversations, self.cast, resume);
                    workflow.log = Some(file);
                })?;
                workflow.conversations
            }
        };
        Ok(conversations.remove(role).unwrap_or_default())
    }

    pub(super) fn for_agent(&self, conversation: &Conversation, log: Log) -> Result<agent::Turn> {
        let settings = &self.caller.settings;
        let task = self.subject.task().map(|id| self.engine.board().task(id)).transpose()?;
        let number = task.as_ref().map(|task| task.id.0.to_string()).unwrap_or_default();
        let attempt = task.map_or(1, |task| task.life.attempt).to_string();
        let variables = [
            ("BRIEFDECK_TASK", number.as_str()),
            ("BRIEFDECK_ATTEMPT", &attempt),
            ("BRIEFDECK_ROLE", &self.cast.role.name),
        ];
        let agent = &self.cast.launch.agent;
        let Spec { cwd, env, owner, confinement, .. } = self.workspace.agent_spec(
            agent.command.clone(),
            &variables,
            settings.network_for(agent.kind),
        );
        let prompt = match &self.follow_up {
            Some(follow_up) if conversation.briefed => follow_up.clone(),
            // A finding may give the work away.
            _ if self.is_exam() => self.whole.clone(),
            _ => {
                let known = self.engine.board().store.latest_findings(FINDINGS_TOLD)?;
                role::with_known_findings(&self.whole, &known)
            }
        };
        Ok(agent::Turn {
            launch: self.cast.launch.clone(),
            permission: self.cast.role.permission,
            prompt,
            conversation: conversation.id.clone(),
            usage: conversation.usage,
            expected_model: conversation.model.clone(),
            cwd,
            checkout: self.caller.repo.checkout().to_owned(),
            env,
            owner,
            confinement: confinement.unwrap_or_default(),
            passed_variables: settings.pass_variables.clone(),
            checks: self.checks.to_vec(),
            log,
            timeout: settings.worker_timeout,
        })
    }
}

impl Board {
    pub(super) fn within_budget(&self, caller: &Caller, subject: Subject) -> Result<(), Stoppage> {
        let budget = &caller.settings.budget;
        let task = subject.task().and_then(|id| self.open.get(&id)?.dossier.task.usage.cost);
        let day = self.store.spent_on(ZonedDateTime::now().date()).map_err(Error::from)?.cost;
        for (key, spent, limit) in [("task", task, budget.task), ("day", day, budget.day)] {
            if let Some((spent, limit)) = spent.zip(limit).filter(|(spent, limit)| spent >= limit) {
                let message = format!(
                    "The {key}'s budget of ${limit:.2} is used up (${spent:.2}). Raise `budget.{key}` in the settings, then resume."
                );
                return Err(Stoppage::pause(PauseKind::Budget, message));
            }
        }
        Ok(())
    }
}

/// Starts a conversation for the role, unless its last can be resumed. Returns the usage of one that is left behind.
fn open_conversation(all: &mut BTreeMap<String, Conversation>, cast: &Cast, resume: bool) -> Usage {
    let agent = cast.launch.agent_name.clone();
    let last = all.entry(cast.role.name.clone()).or_default();
    if resume && last.agent == agent && last.id.is_some() {
        return Usage::default();
    }
    std::mem::replace(last, Conversation { agent, ..Conversation::default() }).usage
}
