//! A turn while its agent runs: what it says goes on record, and what a person says goes to it.

use std::time::Duration;

use jiff::ZonedDateTime;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Engine;
use super::board::Board;
use super::halt::Halt;
use super::steer::Line;
use super::turn::{Reply, Subject, Turn};
use crate::agent::{self, Control, Ending};
use crate::api::{self, Result};
use crate::git::CheckoutState;
use crate::process;
use crate::role::Report;
use crate::task::{Conversation, Event, TaskId, Usage};

/// The least time between two counts of the files that a running Worker has changed.
const RECOUNT: Duration = Duration::from_secs(3);

pub struct Live<'a> {
    engine: &'a Engine,
    turn: &'a Turn<'a>,
    /// The task, when a person can watch this agent and answer it.
    watched: Option<TaskId>,
    controls: mpsc::Sender<Control>,
    checkout: Option<CheckoutState>,
    /// The agent no longer has the conversation that it was to resume.
    pub lost: bool,
    /// Why the engine stopped the agent.
    pub halt: Option<Halt>,
}

impl Engine {
    pub(super) async fn run_agent<'a>(
        &'a self,
        turn: &'a Turn<'a>,
        asked: agent::Turn,
    ) -> Result<(Ending, Live<'a>), Halt> {
        let (event_sender, mut events) = mpsc::channel(64);
        let (controls, control_receiver) = mpsc::channel(256);
        let (steer_sender, mut steering) = mpsc::channel(256);
        let line = Line { controls: steer_sender, output: asked.log.growth() };
        let watched = turn.subject.task().filter(|id| self.board().attach(*id, line));
        let _counting = watched.map(|id| {
            AbortOnDropHandle::new(tokio::spawn(self.clone().count_files(id, asked.log.growth())))
        });
        let mut live =
            Live { engine: self, turn, watched, controls, checkout: None, lost: false, halt: None };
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
                () = turn.stop.cancelled(), if live.halt.is_none() => live.stop(Halt::Stopped),
            }
        };
        while let Ok(event) = events.try_recv() {
            live.hear(event).await;
        }
        Ok((ending, live))
    }

    /// Keeps a running Worker's count of changed files fresh, at no cost while it is silent or nobody is looking.
    async fn count_files(self, id: TaskId, mut output: watch::Receiver<()>) {
        while output.changed().await.is_ok() {
            tokio::time::sleep(RECOUNT).await;
            self.until(|board| Ok((board.audience > 0).then_some(()))).await.ok();
            output.mark_unchanged();
            let Ok(span) = self.span(id).await else { continue };
            let files = self.repo.changes(&span.base, &span.new).map_or(0, |changes| changes.len());
            self.board().touch(id, |task| task.files_changed = files);
        }
    }
}

impl Live<'_> {
    async fn hear(&mut self, event: agent::Event) {
        if let Err(halt) = self.handle(event).await {
            self.stop(halt);
        }
    }

    async fn handle(&mut self, event: agent::Event) -> Result<(), Halt> {
        match event {
            agent::Event::Conversation(id) => {
                self.converse(|conversation| conversation.id = Some(id))?
            }
            agent::Event::ConversationLost => self.lost = true,
            agent::Event::Model(model) => {
                self.converse(|conversation| conversation.model = Some(model))?
            }
            agent::Event::Usage(total) => {
                let mut more = Usage::default();
                self.converse(|conversation| {
                    more = total.since(std::mem::replace(&mut conversation.usage, total))
                })?;
                let board = self.engine.board();
                let today = board.store.spend(ZonedDateTime::now().date(), more);
                board.announce(api::Event::SpentToday(today.map_err(api::Error::from)?));
                board.within_budget(self.turn.caller, self.turn.subject)?;
            }
            agent::Event::Asks(question) => match self.watched {
                Some(id) => {
                    self.engine.board().apply(id, Event::Ask(Some(question)))?;
                }
                // Nobody is watching a role that only reads, and it needs no more than it was given.
                None => self.send(Control::Answer { id: question.id, allow: false }),
            },
            agent::Event::Unconfined => {
                self.watch_checkout().await?;
                if let Some(id) = self.turn.subject.task() {
                    self.engine.board().touch(id, |task| task.unconfined = true);
                }
            }
        }
        Ok(())
    }

    fn stop(&mut self, why: Halt) {
        self.halt.get_or_insert(why);
        // Unlike a key press, this must arrive however full the channel is.
        let controls = self.controls.clone();
        tokio::spawn(async move { controls.send(Control::Stop).await });
    }

    fn send(&self, control: Control) {
        self.controls.try_send(control).ok();
    }

    async fn watch_checkout(&mut self) -> Result<(), Halt> {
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
                self.engine
                    .update_workflow(id, |it| edit(it.conversations.entry(role).or_default()))?;
                Ok(())
            }
        }
    }

    /// `message` is absent when the agent ran out of time.
    pub async fn finish(self, message: Option<String>) -> Result<Reply, Halt> {
        if agent::resumes(&self.turn.cast.launch) {
            self.converse(|conversation| conversation.briefed = true)?;
        }
        let (timed_out, message) = (message.is_none(), message.unwrap_or_default());
        let report = Report::read(&message);
        let source = match self.turn.subject {
            Subject::Task(id) => self.engine.board().task(id)?.title,
            Subject::Workflow(id) => self.engine.workflow(id)?.title,
        };
        self.engine.board().keep_findings(self.turn.subject.task(), &source, &report.findings)?;
        let strayed = match &self.checkout {
            Some(before) => self.turn.caller.repo.checkout_state().await?.changed_since(before),
            None => Vec::new(),
        };
        Ok(Reply { message, report, timed_out, strayed })
    }
}

impl Board {
    /// Opens the way from a person to an agent, if its task is `working`.
    fn attach(&mut self, id: TaskId, line: Line) -> bool {
        match self.open.get_mut(&id) {
            Some(open) if open.dossier.task.state().is_working() => {
                open.line = Some(line);
                true
            }
            _ => false,
        }
    }
}
