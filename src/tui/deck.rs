//! What the screens share: the supervisor's state as last heard, and the means to ask for things.

use std::collections::BTreeMap;
use std::time::Duration;

use super::log::Logs;
use super::message::{Call, Effect, Message, Read, Survey};
use super::overlay::{Confirm, Overlay, Purpose, TextBox, Unsent};
use super::served::ServedApp;
use super::text::{Query, count};
use crate::api::{Decision, Error, Hint, Tally};
use crate::task::{Attention, Task, TaskId, Usage, Workflow, WorkflowId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Screen {
    Inbox,
    #[default]
    Briefs,
    Workers,
    Verify,
    Backlog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Good,
    Plain,
    Bad,
}

/// Word of what just happened. The next key clears it.
pub struct Notice {
    pub news: News,
    pub text: String,
    pub hints: Vec<Hint>,
    pub shown: Option<jiff::Timestamp>,
}

#[derive(Default)]
pub struct Deck {
    pub screen: Screen,
    /// The unfinished tasks.
    pub tasks: BTreeMap<TaskId, Task>,
    /// When an interface was last open, before this one.
    pub left: jiff::Timestamp,
    /// The tasks that have ended since then.
    pub ended: BTreeMap<TaskId, Task>,
    /// One of them ended while this interface was open.
    pub saw_an_end: bool,
    pub elsewhere: Vec<Tally>,
    pub workflows: BTreeMap<WorkflowId, Workflow>,
    pub findings: u32,
    pub spent: Usage,
    pub survey: Survey,
    /// What starts the app: as last typed, or else from the settings.
    pub app_command: Option<String>,
    pub served: BTreeMap<TaskId, ServedApp>,
    /// The repository's files, to complete paths from, while a brief is being written.
    pub files: Vec<String>,
    pub logs: Logs,
    pub search: Option<Query>,
    /// The last is on top, and takes the keys.
    pub overlays: Vec<Overlay>,
    pub unsent: Unsent,
    pub notice: Option<Notice>,
    pub effects: Vec<Effect>,
}

impl Deck {
    /// An unfinished task, or one that has ended since the person left.
    pub fn task(&self, id: TaskId) -> Option<&Task> {
        self.tasks.get(&id).or_else(|| self.ended.get(&id))
    }

    pub fn attention(&self, task: &Task) -> Attention {
        task.attention(task.workflow.and_then(|workflow| self.workflows.get(&workflow)))
    }

    pub fn call(&mut self, call: Call) {
        self.effects.push(Effect::Call(call));
    }

    pub fn read(&mut self, read: Read) {
        self.effects.push(Effect::Read(read));
    }

    pub fn decide(&mut self, task: TaskId, decision: Decision) {
        self.call(Call::Decide(task, decision));
    }

    pub fn say(&mut self, news: News, text: impl Into<String>) {
        self.notice = Some(Notice { news, text: text.into(), hints: Vec::new(), shown: None });
    }

    pub fn fail(&mut self, Error { message, hints, .. }: Error) {
        self.notice = Some(Notice { news: News::Bad, text: message, hints, shown: None });
    }

    /// Asks before making `call`.
    pub fn confirm(&mut self, title: impl Into<String>, text: impl Into<String>, call: Call) {
        let confirm = Confirm {
            title: title.into(),
            text: text.into(),
            cautions: Vec::new(),
            if_landed: Vec::new(),
            call,
        };
        self.overlays.push(Overlay::Confirm(confirm));
    }

    /// The unfinished runners of `task`'s race, itself included.
    pub fn runners(&self, task: &Task) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|runner| runner.race.is_some() && runner.race == task.race)
    }

    /// Copies to the clipboard. Its notice comes as a message, because a frame may be half drawn.
    pub fn copy(&mut self, text: String) {
        let note = Message::Note(format!("Copied {}", count(text.lines().count(), "line")));
        self.effects.extend([Effect::Copy(text), Effect::After(Duration::ZERO, note)]);
    }

    pub fn no_match(&mut self) {
        if let Some(query) = &self.search {
            self.say(News::Plain, format!("No more matches for “{}”", query.text));
        } else if let Some(Overlay::Log(log)) = self.overlays.last_mut()
            && log.go_round(&mut self.logs)
        {
            self.say(News::Plain, "That was the last failure, so this is the first.");
        }
    }

    /// Keeps what was typed in a window that is closing.
    pub fn put_aside(&mut self, overlay: Overlay) {
        if let Overlay::Text(text_box) = overlay {
            self.unsent.keep(*text_box);
        }
    }

    /// Opens a text box on `seed`, or on what was left unsent in it.
    pub fn ask(&mut self, purpose: Purpose, seed: &str) {
        let mut text_box = TextBox::waiting(purpose);
        text_box.seed(seed, &self.unsent);
        self.open_box(text_box);
    }

    /// Opens a text box whose seed the supervisor has.
    pub fn ask_seeded(&mut self, purpose: Purpose) {
        self.open_box(TextBox::waiting(purpose.clone()));
        self.call(Call::Seed(purpose));
    }

    fn open_box(&mut self, text_box: TextBox) {
        if text_box.purpose.later_brief().is_some() {
            self.read(Read::Files);
        }
        self.overlays.push(Overlay::Text(Box::new(text_box)));
    }
}
