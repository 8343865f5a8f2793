//! What a new task starts from.

use super::badge;
use super::deck::Deck;
use super::overlay::{Overlay, Pick, Picker, PickerRow};
use crate::api::Options;
use crate::task::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footing {
    /// The tip of the branch that is checked out.
    Target,
    /// Another task's work, before it has landed.
    Task(TaskId),
    Uncommitted,
}

impl Footing {
    pub fn options(self) -> Options {
        match self {
            Self::Target => Options::default(),
            Self::Task(task) => Options { on: Some(task), ..Options::default() },
            Self::Uncommitted => Options { uncommitted: true, ..Options::default() },
        }
    }

    /// What follows a task's name, such as ` on #3`.
    pub fn suffix(self) -> String {
        match self {
            Self::Target => String::new(),
            Self::Task(task) => format!(" on {task}"),
            Self::Uncommitted => " on your uncommitted edits".into(),
        }
    }
}

/// Offers the open tasks, with `selected` and then the newest first, and the checkout's edits.
pub fn picker(title: &str, selected: Option<TaskId>, deck: &Deck) -> Overlay {
    let mut tasks: Vec<_> = deck.tasks.values().rev().collect();
    tasks.sort_by_key(|task| Some(task.id) != selected);
    let mut rows = Vec::new();
    for task in tasks {
        let choice = Pick::Footing(Footing::Task(task.id));
        rows.push(PickerRow::new(badge::name(task), task.state().name(), choice));
    }
    let edits = PickerRow::new("Your uncommitted edits", "", Pick::Footing(Footing::Uncommitted));
    rows.insert(rows.len().min(1), edits);
    Picker::open(title, rows)
}
