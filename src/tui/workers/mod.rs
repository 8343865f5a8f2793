//! The Workers screen: a pane for each task under way, and a line for the others beneath them.

mod callout;
mod draw;
mod keyboard;

use std::collections::HashMap;
use std::path::PathBuf;

use crossterm::event::KeyEvent;
use itertools::Itertools;
use ratatui::layout::{Rect, Size};

pub use draw::{draw_frame, panel};

use super::badge;
use super::canvas::{Canvas, Hotspot};
use super::command::{Availability, Command, KeyScope, require};
use super::deck::Deck;
use super::log::{LogSource, Modes};
use super::message::Effect;
use super::selection::Selection;
use super::text::{self, Query};
use super::view::View;
use crate::task::{LogKind, State, Task, TaskId};

#[derive(Default)]
pub struct Workers {
    /// The tasks with panes, then those that have a line.
    list: Selection<TaskId>,
    panes: usize,
    zoomed: bool,
    typing: bool,
    /// As last drawn.
    columns: usize,
    per_page: usize,
    /// How many panes there is room for. With more tasks, those whose work ended first shrink to a line.
    room: Option<usize>,
    height: u16,
    /// The size that each interactive terminal was last given, by its log.
    sizes: HashMap<PathBuf, Size>,
}

/// What a task's pane shows: the agent's log, or that of a step such as set-up before it starts.
pub fn source(task: &Task) -> Option<LogSource> {
    let step = task.progress.as_ref().and_then(|progress| progress.log.as_deref());
    let step = step.filter(|_| task.state().is_working());
    step.map(LogSource::lines)
        .or_else(|| Some(LogSource::agent(task.log.as_ref()?, task.interactive)))
}

/// No Worker is at it any more, nor about to be.
pub fn has_left_work(state: &State) -> bool {
    state.holds_finished_work() || state.is_finished() || *state == State::Landing
}

fn takes_keys(task: &Task) -> bool {
    task.interactive && task.state().is_working()
}

impl Workers {
    /// On coming to the screen, the focus goes to a Worker that is waiting for the person.
    pub fn arrive(&mut self, deck: &Deck) {
        let waits = |task: &&Task| badge::is_held_up(task.state());
        let waiting = self.task(deck).filter(waits).or_else(|| deck.tasks.values().find(waits));
        self.list.set(waiting.map(|task| task.id).or(self.list.get()));
    }

    pub fn focus(&mut self, task: TaskId) {
        self.list.set(Some(task));
    }

    pub fn is_typing(&self) -> bool {
        self.typing
    }

    pub fn type_key(&self, key: KeyEvent, deck: &mut Deck) {
        self.send(deck, |modes| keyboard::key(key, modes));
    }

    pub fn paste(&self, text: &str, deck: &mut Deck) {
        self.send(deck, |modes| keyboard::paste(text, modes));
    }

    fn send(&self, deck: &mut Deck, encode: impl FnOnce(Modes) -> Vec<u8>) {
        let Some(task) = self.task(deck) else { return };
        let page = source(task).and_then(|source| deck.logs.page(&source.path));
        let bytes = encode(page.map(|page| page.modes).unwrap_or_default());
        deck.effects.push(Effect::Type(task.id, bytes));
    }

    /// Gives each task a pane or a line. If the panes take pages, those that wait for the person come first.
    fn arrange(&mut self, deck: &Deck) {
        let (queued, mut panes): (Vec<_>, Vec<_>) =
            deck.tasks.values().partition(|task| matches!(task.state(), State::Queued { .. }));
        let room = self.room.filter(|_| !self.zoomed).unwrap_or(usize::MAX);
        let ended = panes.iter().filter(|task| has_left_work(task.state()));
        let oldest_first = ended.sorted_by_key(|task| task.since).map(|task| task.id);
        let shrunk: Vec<_> = oldest_first.take(panes.len().saturating_sub(room)).collect();
        let lines: Vec<_> = panes.extract_if(.., |task| shrunk.contains(&task.id)).collect();
        if panes.len() > room {
            panes.sort_by_key(|task| !badge::is_held_up(task.state()));
        }
        self.panes = panes.len();
        if self.list.refill(panes.iter().chain(&lines).chain(&queued).map(|task| task.id)) {
            self.typing = false;
        }
        self.zoomed &= self.list.position() < self.panes;
    }

    /// Moves a row through the grid, whose last row leads to the lines.
    fn go_vertically(&mut self, down: bool) {
        let at = self.list.position();
        let columns = self.columns.max(1);
        let last_row = self.panes.saturating_sub(1) / columns;
        self.list.go(match down {
            true if at >= self.panes => at + 1,
            true if at / columns < last_row => (at + columns).min(self.panes - 1),
            true if self.panes < self.list.items().len() => self.panes,
            false if at >= self.panes => at.saturating_sub(1),
            false if at >= columns => at - columns,
            _ => at,
        });
    }
}

impl View for Workers {
    fn scopes(&self) -> &'static [KeyScope] {
        if self.typing { &[KeyScope::Terminal] } else { &[KeyScope::Workers, KeyScope::Task] }
    }

    fn hints(&self, deck: &Deck) -> Vec<Command> {
        use Command as C;
        if self.typing {
            return vec![C::Release];
        }
        let Some(task) = self.task(deck) else { return vec![C::New, C::Quit] };
        let mut hints = callout::keys(task);
        hints.extend([C::Type, C::Open, C::Zoom]);
        // A plain program has nowhere to read a message.
        let listens = task.log.as_ref().is_none_or(|log| log.kind == LogKind::Activity);
        hints.extend((listens || task.interactive).then_some(C::Message));
        hints.extend((self.list.items().len() > 1).then_some(C::NextPanel));
        hints.extend([C::Shell, C::Quick, C::TakeOver, C::Cancel, C::PageUp, C::Search]);
        hints
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability {
        let task = self.task(deck).ok_or("No task is under way.");
        match command {
            Command::Zoom => {
                require(
                    !matches!(task?.state(), State::Queued { .. }),
                    "There is no pane to zoom.",
                )?;
                require(
                    self.zoomed || self.list.items().len() > 1,
                    "It has the whole screen already.",
                )
            }
            Command::Type => require(
                takes_keys(task?),
                "Only a running interactive agent has a terminal to type into.",
            ),
            Command::NextPage | Command::PreviousPage => {
                require(self.panes > self.per_page, "All panes are in view.")
            }
            _ => Ok(()),
        }
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        let at = self.list.position();
        let count = self.list.items().len();
        match command {
            Command::Zoom => self.zoomed = !self.zoomed,
            Command::Back => self.zoomed = false,
            Command::Type => {
                self.typing = true;
                // Connects now, so that the first key need not.
                self.send(deck, |_| Vec::new());
                self.wheel(at, super::command::FAR, deck);
            }
            Command::Release => self.typing = false,
            Command::Left => self.list.step(-1),
            Command::Right => self.list.step(1),
            Command::Up | Command::Down if !self.zoomed && count > 1 => {
                self.go_vertically(command == Command::Down);
            }
            Command::NextPanel | Command::PreviousPanel => {
                self.list.go(text::beside(at, count, command == Command::NextPanel));
            }
            Command::NextPage | Command::PreviousPage => {
                let size = self.per_page.max(1);
                let (page, pages) = (at.min(self.panes - 1) / size, self.panes.div_ceil(size));
                self.list.go(text::beside(page, pages, command == Command::NextPage) * size);
            }
            _ => command.motion(self.height).into_iter().for_each(|by| self.wheel(at, by, deck)),
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        self.arrange(deck);
    }

    fn seek(&mut self, query: &Query, forward: bool, afresh: bool, deck: &mut Deck) {
        match self.task(deck).and_then(source) {
            Some(source) => deck.logs.seek(&source.path, query, forward, afresh),
            None => deck.no_match(),
        }
    }

    fn click(&mut self, target: Hotspot, _: &mut Deck) {
        if let Hotspot::Panel(at) | Hotspot::Item(at) = target {
            self.typing &= at == self.list.position();
            self.list.go(at);
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, deck: &mut Deck) {
        if let Some(source) =
            self.list.items().get(panel).and_then(|id| deck.tasks.get(id)).and_then(source)
        {
            deck.logs.scroll(&source.path, by);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.draw_panes(canvas, area, deck);
    }

    fn task<'a>(&'a self, deck: &'a Deck) -> Option<&'a Task> {
        deck.tasks.get(&self.list.get()?)
    }
}
