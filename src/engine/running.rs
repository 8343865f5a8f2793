//! A turn while its agent runs: what it says goes on record, and what a person says goes to it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::ZonedDateTime;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Engine;
use super::stoppage::Stoppage;
use super::turn::{Answer, RoleTurn, Subject};
use crate::agent::{self, Control, Ending};
use crate::api::{self, Result};
use crate::git::CheckoutState;
use crate::process;
use crate::task::{Conversation, Event, TaskId, Usage};

/// The least time between two counts of the files that a running Worker has changed.
const RECOUNT: Duration = Duration::from_secs(3);

/// The turn in front of each task: the one that a person sees and steers. A second turn of the
/// same task runs behind it.
#[derive(Clone, Default)]
pub struct RunningTurns(Arc<Mutex<HashMap<TaskId, AgentChannel>>>);

/// The way to a running agent, and back.
#[derive(Clone)]
pub struct AgentChannel {
    pub controls: mpsc::Sender<Control>,
    /// Beats when its log grows.
    pub output: watch::Receiver<()>,
}

pub struct RunningTurn<'a> {
    engine: &'a Engine,
    turn: &'a RoleTurn<'a>,
    /// The task, when a person can watch this agent and answer it.
    watched: Option<TaskId>,
    controls: mpsc::Sender<Control>,
    checkout: Option<CheckoutState>,
    /// The agent no longer has the conversation that it was to resume.
    pub lost: bool,
    /// Why the engine stopped the agent.
    pub stoppage: Option<Stoppage>,
}

impl RunningTurns {
    pub fn channel(&self, id: TaskId) -> Option<AgentChannel> {
        self.open().get(&id).cloned()
    }

    /// Puts a turn in front, until its channel closes. False if another is there.
    fn step_in_front(&self, id: TaskId, channel: AgentChannel) -> bool {
        let mut open = self.open();
        let is_free = !open.contains_key(&id);
        open.entry(id).or_insert(channel);
        is_free
    }

    fn open(&self) -> MutexGuard<'_, HashMap<TaskId, AgentChannel>> {
        let mut channels = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        channels.retain(|_, channel| !channel.controls.is_closed());
        channels
    }
}

/// Keeps a running Worker's count of changed files fresh, at no cost while it is silent or nobody is looking.
async fn count_files(engine: Engine, id: TaskId, mut output: watch::Receiver<()>) {
    while output.changed().await.is_ok() {
        tokio::time::sleep(RECOUNT).await;
        engine.notifier.until_attended().await;
        output.mark_unchanged();
        let Ok(span) = engine.span(id).await else { continue };
        let files = engine.repo.changes(&span.base, &span.new).map_or(0, |changes| changes.len());
        engine.board().touch(id, |task| task.files_changed = files);
    }
}

impl<'a> RunningTurn<'a> {
    /// Runs the agent to its end.
    pub async fn run(turn: &'a RoleTurn<'a>, resume: bool) -> Result<(Ending, Self), Stoppage> {
        let engine = turn.engine;
        let (event_sender, mut events) = mpsc::channel(64);
        let (controls, control_receiver) = mpsc::channel(256);
        let (steer_sender, mut steering) = mpsc::channel(256);
        let log = turn.open_log()?;
        let channel = AgentChannel { controls: steer_sender, output: log.growth() };
        let is_working =
            |id: &TaskId| engine.board().task(*id).is_ok_and(|task| task.state().is_working());
        let working = turn.subject.task().filter(is_working);
        let watched =
            working.filter(|id| !turn.is_exam() && engine.turns.step_in_front(*id, channel));
        let _counting = watched.map(|id| {
            AbortOnDropHandle::new(tokio::spawn(count_files(engine.clone(), id, log.growth())))
        });
        let conversation = turn.begin(&log, resume, watched != working || turn.is_exam())?;
        let asked = turn.for_agent(&conversation, log)?;
        let mut live =
            Self { engine, turn, watched, controls, checkout: None, lost: false, stoppage: None };
        // The checkout's owner edits it all day, so it is watched only where nothing else guards it.
        if !process::sandbox().in_force() {
            live.watch_checkout().await?;
        }

        let run = agent::run(asked, event_sender, control_receiver);
        tokio::pin!(run);
        let ending = loop {
            tokio::select! {
                biased;
                Some(event) = events.recv() => live.hear(event).await,
                ending = &mut run => break ending,
                Some(control) = steering.recv() => live.send(control),
                () = turn.stop.cancelled(), if live.stoppage.is_none() => live.stop(Stoppage::Seized),
            }
        };
        while let Ok(event) = events.try_recv() {
            live.hear(event).await;
        }
        Ok((ending, live))
    }

    async fn hear(&mut self, event: agent::TurnEvent) {
        if let Err(stoppage) = self.handle(event).await {
            self.stop(stoppage);
        }
    }

    async fn handle(&mut self, event: agent::TurnEvent) -> Result<(), Stoppage> {
        match event {
            agent::TurnEvent::Conversation(id) => {
                self.converse(|conversation| conversation.id = Some(id))?
            }
            agent::TurnEvent::ConversationLost => self.lost = true,
            agent::TurnEvent::Model(model) => {
                self.converse(|conversation| conversation.model = Some(model))?
            }
            agent::TurnEvent::Usage(total) => {
                let mut more = Usage::default();
                self.converse(|conversation| {
                    more = total.since(std::mem::replace(&mut conversation.usage, total))
                })?;
                let mut board = self.engine.board();
                if let Some(id) = self.turn.subject.task().filter(|_| self.turn.is_exam()) {
                    board.edit(id, |change| {
                        change.task.examiner_usage = change.task.examiner_usage + more
                    })?;
                }
                let today = board.store.spend(ZonedDateTime::now().date(), more);
                board.announce(api::WatchEvent::SpentToday(today.map_err(api::Error::from)?));
                board.within_budget(self.turn.caller, self.turn.subject)?;
            }
            agent::TurnEvent::Asks(question) => match self.watched {
                Some(id) => {
                    self.engine.board().apply(id, Event::Ask(Some(question)))?;
                }
                // Nobody is watching a role that only reads, and it needs no more than it was given.
                None => self.send(Control::Answer { id: question.id, allow: false }),
            },
            agent::TurnEvent::Unconfined => {
                if let Some(id) = self.turn.subject.task() {
                    self.engine.board().touch(id, |task| task.unconfined = true);
                }
            }
        }
        Ok(())
    }

    fn stop(&mut self, why: Stoppage) {
        self.stoppage.get_or_insert(why);
        // Unlike a key press, this must arrive however full the channel is.
        let controls = self.controls.clone();
        tokio::spawn(async move { controls.send(Control::Stop).await });
    }

    fn send(&self, control: Control) {
        self.controls.try_send(control).ok();
    }

    async fn watch_checkout(&mut self) -> Result<(), Stoppage> {
        if self.checkout.is_none() && self.watched.is_some() {
            self.checkout = Some(self.turn.caller.repo.checkout_state().await?);
        }
        Ok(())
    }

    fn converse(&self, edit: impl FnOnce(&mut Conversation)) -> Result<()> {
        let role = self.turn.cast.role.name.clone();
        match self.turn.subject {
            Subject::Task(id) => self.engine.board().edit(id, |change| {
                edit(change.conversations.entry(role).or_default());
                change.total_up();
            }),
            Subject::Workflow(id) => {
                self.engine.update_workflow(id, |workflow| {
                    edit(workflow.conversations.entry(role).or_default())
                })?;
                Ok(())
            }
        }
    }

    /// `message` is absent when the agent ran out of time.
    pub async fn finish(self, message: Option<String>) -> Result<Answer, Stoppage> {
        if agent::resumes(&self.turn.cast.launch) {
            self.converse(|conversation| conversation.briefed = true)?;
        }
        let timed_out = message.is_none();
        let mut message = message.unwrap_or_default();
        // Whoever publishes a task's report later may not have this environment.
        if self.turn.subject.task().is_some() {
            message = self.turn.workspace.secrets().mask(&message);
        }
        let report = self.turn.cast.contract.read(&message);
        let source = match self.turn.subject {
            Subject::Task(id) => self.engine.board().task(id)?.title,
            Subject::Workflow(id) => self.engine.workflow(id)?.title,
        };
        self.engine.board().keep_findings(self.turn.subject.task(), &source, &report.findings)?;
        let strayed = match &self.checkout {
            Some(before) => self.turn.caller.repo.checkout_state().await?.changed_since(before),
            None => Vec::new(),
        };
        Ok(Answer { message, report, timed_out, strayed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_turn_runs_behind_the_first_until_that_ends() {
        let turns = RunningTurns::default();
        let (worker, worker_end) = mpsc::channel(1);
        let (second, _second_end) = mpsc::channel(1);
        let channel = |controls| AgentChannel { controls, output: watch::channel(()).1 };
        assert!(turns.step_in_front(TaskId(1), channel(worker.clone())));
        assert!(!turns.step_in_front(TaskId(1), channel(second.clone())));
        assert!(turns.channel(TaskId(1)).unwrap().controls.same_channel(&worker));
        drop(worker_end);
        assert!(turns.channel(TaskId(1)).is_none());
        assert!(turns.step_in_front(TaskId(1), channel(second)));
    }
}
