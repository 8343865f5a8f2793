//! A light hand on the work in the diff: dropping part of it, or editing it.

use super::{Pane, ShownTask};
use crate::api::Decision;
use crate::git::{Change, Line, LineKind};
use crate::task::{Action, Place};
use crate::tui::command::{Availability, require};
use crate::tui::decide;
use crate::tui::deck::Deck;
use crate::tui::diff::DiffView;
use crate::tui::message::{Call, Visit};
use crate::tui::text::{self, row};

/// How many of the lines or files to be dropped the question lists.
const LISTED: usize = 8;
/// A listed line is cut to this, which a question has room for.
const LISTED_WIDTH: usize = 64;

impl ShownTask {
    pub(super) fn may_edit(&self, diff: &DiffView) -> Availability {
        decide::permits(&self.task, Action::Rerun)?;
        let is_file = diff.change().is_some_and(|(_, change)| change.leaves_a_file());
        require(is_file, "The work has no plain file there to edit.")
    }

    pub(super) fn edit_line(&self, deck: &mut Deck) {
        let Some(diff) = &self.diff else { return };
        let Some((_, change)) = diff.change() else { return };
        let place = Place { path: change.path.clone(), line: diff.line_in_work(), old: false };
        deck.call(Call::Visit(self.task.id, Visit::Editor(place)));
    }

    pub(super) fn may_drop(&self, diff: &DiffView) -> Availability {
        decide::permits(&self.task, Action::Rerun)?;
        require(!self.interdiff, "Drop from the whole diff, and not from that of one attempt.")?;
        require(
            self.is_on_files(diff) || self.focus == Pane::Diff && !diff.picked().is_empty(),
            "Go to a changed line, a file's heading or the list of files first.",
        )
    }

    fn is_on_files(&self, diff: &DiffView) -> bool {
        self.focus == Pane::Files || self.focus == Pane::Diff && diff.is_on_header()
    }

    /// The file under the diff's cursor or, in the tree, all those of the selected row.
    pub(super) fn chosen_files<'a>(&self, diff: &'a DiffView) -> (&'a str, &'a [Change]) {
        match (self.tree.current(diff).filter(|_| self.focus == Pane::Files), diff.change()) {
            (Some(node), _) => (node.path, &diff.changes()[node.files]),
            (None, Some((_, change))) => (&change.path, std::slice::from_ref(change)),
            (None, None) => ("", &[]),
        }
    }

    pub(super) fn ask_to_drop(&mut self, deck: &mut Deck) {
        let Some(diff) = &self.diff else { return };
        let id = self.task.id;
        let (name, files) = self.chosen_files(diff);
        let (what, listed, decision) = match diff.picked_part().filter(|_| !self.is_on_files(diff))
        {
            Some(picked) => {
                let lines = diff.picked().into_iter().map(signed).collect();
                ("this change".to_owned(), lines, Decision::DropLines(picked))
            }
            None => {
                let paths = Vec::from_iter(files.iter().map(|change| change.path.clone()));
                let listed = paths.iter().filter(|_| files.len() > 1);
                let listed = listed.map(|path| text::cut_path(path, LISTED_WIDTH)).collect();
                (text::count(files.len(), "file"), listed, Decision::Drop { paths })
            }
        };
        let then = match self.task.state().awaits_answer() {
            true => "The question stays open",
            false => "The rest is verified again",
        };
        let text = format!("{name}\n{}\n{then}, and no attempt is spent.", list(listed));
        deck.confirm(format!("Drop {what} from {id}?"), text, Call::Decide(id, decision));
        self.diff.iter_mut().for_each(|diff| _ = diff.drop_range());
    }
}

fn signed(line: &Line) -> String {
    let sign = if line.kind == LineKind::Added { "+ " } else { "− " };
    text::cut(row![sign, line.text.trim()], LISTED_WIDTH).to_string()
}

fn list(mut lines: Vec<String>) -> String {
    if lines.len() > LISTED {
        let more = lines.split_off(LISTED - 1).len();
        lines.push(format!("and {more} more"));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
