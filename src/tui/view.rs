//! What each screen provides.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Hotspot};
use super::command::{Availability, Command, KeyScope};
use super::deck::Deck;
use super::text::Query;
use crate::task::{Task, WorkflowId};

pub trait View {
    /// The screen's own scopes, the most particular first.
    fn scopes(&self) -> &'static [KeyScope];

    /// What the bottom line offers, the most useful first. It leaves out what is unavailable.
    fn hints(&self, deck: &Deck) -> Vec<Command>;

    /// A command's words in the bottom line.
    fn hint(&self, command: Command) -> &'static str {
        command.entry().hint
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability;

    fn run(&mut self, command: Command, deck: &mut Deck);

    /// Catches up with the deck. It is called after every change while the screen shows.
    fn sync(&mut self, deck: &mut Deck);

    /// Goes to the next match, or to the first when `afresh`.
    fn seek(&mut self, query: &Query, forward: bool, afresh: bool, deck: &mut Deck);

    /// A click. The panel under the mouse comes first, then what is in it.
    fn click(&mut self, target: Hotspot, deck: &mut Deck);

    fn wheel(&mut self, panel: usize, by: isize, deck: &mut Deck);

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck);

    /// The task that commands act on.
    fn task<'a>(&'a self, _deck: &'a Deck) -> Option<&'a Task> {
        None
    }

    /// The tasks that an approval takes in place of that one.
    fn marked(&self, _deck: &Deck) -> Vec<Task> {
        Vec::new()
    }

    /// The workflow that commands act on.
    fn workflow(&self) -> Option<WorkflowId> {
        None
    }
}
