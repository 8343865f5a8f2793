//! What the Verify screen does with commands, searches and the mouse, whichever task it shows.

use ratatui::layout::Rect;

use super::evidence::Exhibit;
use super::{PANES, Pane, ShownTask, Verify, draw, queue, strip};
use crate::git::Whitespace;
use crate::task::Task;
use crate::tui::canvas::{Canvas, Hotspot};
use crate::tui::command::{Availability, Command, KeyScope};
use crate::tui::deck::Deck;
use crate::tui::text::{self, Query};
use crate::tui::view::View;

impl View for Verify {
    fn scopes(&self) -> &'static [KeyScope] {
        &[KeyScope::Verify, KeyScope::Task]
    }

    fn hints(&self, deck: &Deck) -> Vec<Command> {
        self.open
            .as_ref()
            .map_or_else(|| vec![Command::New, Command::Quit], |open| open.hints(deck))
    }

    fn hint(&self, command: Command) -> &'static str {
        let Some(open) = &self.open else { return command.entry().hint };
        match (command, open.neighbour(true)) {
            (Command::NextPanel, Pane::Diff) => "diff",
            (Command::NextPanel, Pane::Evidence) => "evidence",
            (Command::NextPanel, Pane::Files) => "files",
            (Command::NextPanel, Pane::Output) => "output",
            (Command::Split, _) if self.split => "unified",
            (Command::Follow, _) if open.is_on_folder() => "fold",
            (Command::Drop, _) if open.is_on_folder() => "drop folder",
            (Command::Attempts, _) if open.compares() => "latest only",
            (Command::Interdiff, _) if open.interdiff => "whole diff",
            _ => command.entry().hint,
        }
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability {
        match &self.open {
            Some(open) => open.check(command, deck),
            None if command.entry().scopes.iter().any(|scope| self.scopes().contains(scope)) => {
                Err("No task is waiting to be verified.".into())
            }
            None => Ok(()),
        }
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        let Some(open) = &mut self.open else { return };
        match command {
            Command::Split => self.split = !self.split,
            Command::Whitespace => {
                self.whitespace = match self.whitespace {
                    Whitespace::Counts => Whitespace::Ignored,
                    Whitespace::Ignored => Whitespace::Counts,
                }
            }
            Command::NextTask | Command::PreviousTask => {
                let queue = strip(deck);
                let at = queue.iter().position(|task| task.id == open.task.id);
                let next =
                    at.map_or(0, |at| text::beside(at, queue.len(), command == Command::NextTask));
                if let Some(task) = queue.get(next) {
                    self.show((*task).clone());
                }
            }
            Command::Follow if let Some(Exhibit::Rival(task)) = open.selected(deck) => {
                self.click(Hotspot::Task(task), deck);
            }
            _ => open.run(command, deck),
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        if let Some(task) = queue(deck).first().filter(|_| self.open.is_none()) {
            self.show((*task).clone());
        }
        self.open.iter_mut().for_each(|open| open.sync(self.split, self.whitespace, deck));
    }

    fn seek(&mut self, query: &Query, forward: bool, afresh: bool, deck: &mut Deck) {
        let Some(open) = &self.open else { return };
        match open.log().filter(|_| open.focus == Pane::Output) {
            Some(log) => deck.logs.seek(log, query, forward, afresh),
            None => open.diff.iter().for_each(|diff| diff.seek(query, forward, deck)),
        }
    }

    fn click(&mut self, target: Hotspot, deck: &mut Deck) {
        match (target, &mut self.open) {
            (Hotspot::Task(id), _) => {
                deck.tasks.get(&id).into_iter().for_each(|task| self.show(task.clone()))
            }
            (Hotspot::Panel(at), Some(open)) => open.focus_on(PANES[at], deck),
            (Hotspot::Item(at), Some(open)) if open.focus == Pane::Evidence => {
                open.select(at, deck)
            }
            (Hotspot::Item(at), Some(ShownTask { diff: Some(diff), tree, .. })) => {
                tree.select(at, diff);
                tree.toggle(diff);
            }
            (Hotspot::Line(spot), Some(ShownTask { diff: Some(diff), .. })) => {
                diff.drop_range();
                diff.point(spot, false);
            }
            _ => {}
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, deck: &mut Deck) {
        let Some(open) = &mut self.open else { return };
        let is_list = matches!(PANES[panel], Pane::Evidence | Pane::Files);
        if is_list || PANES[panel] == Pane::Output {
            open.focus_on(PANES[panel], deck);
        }
        open.scroll(PANES[panel], if is_list { by.signum() } else { by }, deck);
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        draw::screen(self.open.as_mut(), canvas, area, deck);
    }

    fn task<'a>(&'a self, _: &'a Deck) -> Option<&'a Task> {
        self.open.as_ref().map(|open| &open.task)
    }
}
