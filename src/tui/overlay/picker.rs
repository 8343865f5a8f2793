//! A list to choose from, narrowed by typing.

use ratatui::layout::Rect;

use super::{Overlay, centred, window};
use crate::task::TaskId;
use crate::tui::area::Divide;
use crate::tui::canvas::{Canvas, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::editor::Editor;
use crate::tui::footing::Footing;
use crate::tui::log::LogSource;
use crate::tui::message::Call;
use crate::tui::text::{self, row};
use crate::tui::theme::Theme;

#[derive(Clone)]
pub enum Pick {
    Command(Command),
    Call(Call),
    Template(String),
    Footing(Footing),
    StopApp(TaskId),
    Repository(std::path::PathBuf),
    /// A task, and its new brief.
    Revise(TaskId, String),
    /// A draft, and the lines whose suggestions become checks.
    Accept(crate::tui::briefs::SheetKey, Vec<usize>),
    Theme(Box<Theme>),
    Log(LogSource),
}

pub struct PickerRow {
    pub label: String,
    /// Shown at the right, and searched too.
    pub detail: String,
    /// Why it cannot be chosen now.
    pub refusal: Option<String>,
    pub choice: Pick,
}

impl PickerRow {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, choice: Pick) -> Self {
        Self { label: label.into(), detail: detail.into(), refusal: None, choice }
    }
}

pub struct Picker {
    title: String,
    pub query: Editor,
    entries: Vec<PickerRow>,
    /// Among the matches.
    pub selected: usize,
    top: usize,
}

impl Picker {
    pub fn open(title: impl Into<String>, entries: Vec<PickerRow>) -> Overlay {
        let query = Editor::new("");
        Overlay::Picker(Box::new(Self { title: title.into(), query, entries, selected: 0, top: 0 }))
    }

    fn matches(&self) -> Vec<&PickerRow> {
        let texts = self.entries.iter().map(|entry| format!("{} {}", entry.detail, entry.label));
        text::fuzzy(&self.query.text(), texts).into_iter().map(|at| &self.entries[at]).collect()
    }

    pub fn chosen(&self) -> Option<&PickerRow> {
        self.matches().get(self.selected).copied()
    }

    pub fn step(&mut self, by: isize) {
        self.selected = text::step(self.selected, by, self.matches().len());
    }

    pub fn draw(&mut self, canvas: &mut Canvas, screen: Rect) {
        let theme = canvas.theme;
        let area = centred(canvas, screen, 84, self.entries.len().min(16) as u16 + 4);
        let refusal = self.chosen().and_then(|entry| entry.refusal.clone()).unwrap_or_default();
        let panel = Panel::new(&self.title, true).footer(row![refusal => theme.warning]);
        let inside = window(canvas, area, panel);
        let [query, list] = inside.split_top(2);
        let listed = |(at, entry): (usize, &&PickerRow)| {
            let style = if entry.refusal.is_some() { theme.muted } else { Default::default() };
            let row = text::spread(
                row![entry.label => style],
                row![entry.detail => theme.muted],
                list.width.into(),
            );
            Listed { row, item: Some(at) }
        };
        let rows: Vec<_> = self.matches().iter().enumerate().map(listed).collect();
        canvas.list(list, &rows, Some(self.selected), &mut self.top);
        if rows.is_empty() {
            canvas.row(list, &row!["Nothing matches." => theme.muted]);
        }
        self.query.placeholder("Type to narrow the list", theme.muted);
        self.query.draw(canvas, Rect { height: query.height.min(1), ..query });
    }
}
