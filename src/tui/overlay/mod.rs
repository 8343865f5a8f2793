//! Windows that open over a screen.

mod log_window;
mod pager;
mod picker;
mod text_box;

use ratatui::layout::Rect;
use ratatui::style::Style;

pub use log_window::{LogWindow, TitledLog, failures_like};
pub use pager::Pager;
pub use picker::{Pick, Picker, PickerRow};
pub use text_box::{Purpose, TextBox, Unsent};

pub use crate::api::RulingKind;

use super::area::Divide;
use super::canvas::{Canvas, Panel};
use super::command::{Command, KeyScope};
use super::editor::Editor;
use super::log::Logs;
use super::message::Call;
use super::text::{self, Query};

pub enum Overlay {
    Text(Box<TextBox>),
    Picker(Box<Picker>),
    Confirm(Confirm),
    Pager(Pager),
    Log(Box<LogWindow>),
}

/// A question that `y` answers.
pub struct Confirm {
    pub title: String,
    pub text: String,
    /// What the person may have overlooked.
    pub cautions: Vec<String>,
    /// Cautions that do not hold for a pull request.
    pub if_landed: Vec<String>,
    pub call: Call,
}

impl Overlay {
    pub fn scopes(&self) -> &'static [KeyScope] {
        match self {
            Self::Text(text) => text.scopes(),
            Self::Picker(_) => &[KeyScope::Choosing],
            Self::Confirm(_) => &[KeyScope::Asking],
            Self::Pager(_) => &[KeyScope::Moving, KeyScope::Everywhere],
            Self::Log(_) => &[KeyScope::Output, KeyScope::Moving, KeyScope::Everywhere],
        }
    }

    pub fn hints(&self) -> Vec<Command> {
        use Command as C;
        match self {
            Self::Text(text) => text.hints(),
            Self::Picker(_) => vec![C::Choose, C::Previous, C::Next, C::Close],
            Self::Confirm(confirm) => confirm.keys(),
            Self::Pager(_) => vec![C::Back, C::PageUp, C::PageDown, C::Top, C::Bottom, C::Search],
            Self::Log(_) => {
                vec![C::Back, C::NextFailure, C::PageUp, C::PageDown, C::Top, C::Bottom, C::Search]
            }
        }
    }

    /// Changes the text that is being typed, which starts a picker's list afresh.
    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        match self {
            Self::Text(text) => {
                text.editing.completion = None;
                change(&mut text.editing.editor);
            }
            Self::Picker(picker) => {
                picker.selected = 0;
                change(&mut picker.query);
            }
            _ => {}
        }
    }

    pub fn scroll(&mut self, by: isize, logs: &mut Logs) {
        match self {
            Self::Text(text) => text.editing.editor.scroll(by),
            Self::Picker(picker) => picker.step(by),
            Self::Pager(pager) => pager.scroll(by),
            Self::Log(log) => logs.scroll(&log.source().path, by),
            Self::Confirm(_) => {}
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        screen: Rect,
        logs: &mut Logs,
        search: Option<&Query>,
    ) {
        canvas.traces.cursor = None;
        match self {
            Self::Text(text) => text.draw(canvas, screen),
            Self::Picker(picker) => picker.draw(canvas, screen),
            Self::Pager(pager) => pager.draw(canvas, screen, search),
            Self::Confirm(confirm) => confirm.draw(canvas, screen),
            Self::Log(log) => log.draw(canvas, screen, logs, search),
        }
    }
}

impl Confirm {
    /// The answers to it. Only the landing of one task has a commit message to edit.
    pub fn keys(&self) -> Vec<Command> {
        let mut keys = vec![Command::Yes, Command::No];
        if let Call::Approve(approving) = &self.call {
            keys.extend(super::approve::other_ways(approving));
            keys.extend(approving.along.is_empty().then_some(Command::Reword));
        }
        keys
    }

    fn draw(&self, canvas: &mut Canvas, screen: Rect) {
        let width = screen.width.min(68);
        let room = Panel::room(width);
        let warning = canvas.theme.warning;
        let mut rows = text::prose(&self.text, Style::new(), room);
        let lands = matches!(&self.call, Call::Approve(approving) if approving.may_land());
        for caution in self.cautions.iter().chain(self.if_landed.iter().filter(|_| lands)) {
            rows.extend(text::bullet(text::span("! ", warning), caution, warning, room));
        }

        rows.extend([text::Row::default(), canvas.hints(&self.keys())]);
        let area = centred(canvas, screen, width, rows.len() as u16 + 2);
        let inside = window(canvas, area, Panel::new(&self.title, true));
        canvas.rows(inside, &rows);
    }
}

/// Fades the screen, and returns room in its middle. Slivers of it are not left showing.
fn centred(canvas: &mut Canvas, screen: Rect, width: u16, height: u16) -> Rect {
    canvas.buffer.set_style(screen, canvas.theme.muted.not_bold());
    let fit = |wanted: u16, room| {
        if wanted.saturating_add(5) > room { room } else { wanted }
    };
    screen.middle(fit(width, screen.width), fit(height, screen.height))
}

fn window(canvas: &mut Canvas, area: Rect, panel: Panel) -> Rect {
    canvas.clear(area);
    canvas.panel(area, panel)
}
