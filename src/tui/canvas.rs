//! What screens draw with. It also records what a frame needs later: its mouse targets and its clock.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{
    Block, BorderType, Borders, Clear, Scrollbar, ScrollbarState, StatefulWidget, Widget,
};
use unicode_width::UnicodeWidthStr;

use super::area::Divide;
use super::command::{Command, Keymap};
use super::diff;
use super::text::{self, Query, Row, row};
use super::theme::Theme;

/// What lies under the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hotspot {
    Command(Command),
    /// A screen's panel, by the screen's own numbering.
    Panel(usize),
    /// A row of the list in the panel beneath it.
    Item(usize),
    Line(diff::Spot),
    Editor,
    Task(crate::task::TaskId),
}

/// What the mouse, the cursor and the clock need to know of the last frame.
#[derive(Default)]
pub struct Traces {
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Hotspot)>,
    /// The inside of each panel, which bounds a selection.
    pub panels: Vec<Rect>,
    pub cursor: Option<Position>,
    /// Milliseconds until a timer on the screen reads differently.
    pub stale_in: Option<u64>,
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: Theme,
    pub keys: &'a Keymap,
    pub now: Timestamp,
    /// A window will lie over what is being drawn, and has the focus.
    pub covered: bool,
    pub traces: Traces,
}

/// A border, and the words set into it.
#[derive(Default)]
pub struct Panel {
    pub title: Row,
    pub status: Row,
    pub footer: Row,
    /// At the right of the footer.
    pub corner: Row,
    pub focused: bool,
}

impl Panel {
    pub fn new(title: &str, focused: bool) -> Self {
        Self { title: row![title], focused, ..Self::default() }
    }

    pub fn status(self, status: Row) -> Self {
        Self { status, ..self }
    }

    pub fn footer(self, footer: Row) -> Self {
        Self { footer, ..self }
    }

    /// The room inside a panel, less a cell on either side.
    pub fn inside(area: Rect) -> Rect {
        area.inner(Margin::new(2, 1))
    }

    /// How many cells of text fit across a panel of this width.
    pub fn room(width: u16) -> usize {
        usize::from(width).saturating_sub(4)
    }
}

/// A row of a list. Those with an `item` can be selected, and an item may take several rows.
pub struct Listed {
    pub row: Row,
    pub item: Option<usize>,
}

impl Listed {
    fn is(&self, item: Option<usize>) -> bool {
        item.is_some() && self.item == item
    }

    /// Item `at` of a long list. Its row is made only if it is near enough to `selected` to show.
    pub fn if_near(at: usize, selected: usize, area: Rect, row: impl FnOnce() -> Row) -> Self {
        let near = at.abs_diff(selected) <= area.height.into();
        Self { row: near.then(row).unwrap_or_default(), item: Some(at) }
    }
}

impl From<Row> for Listed {
    fn from(row: Row) -> Self {
        Self { row, item: None }
    }
}

impl Canvas<'_> {
    /// Draws a panel's border, and returns the room inside it.
    pub fn panel(&mut self, area: Rect, panel: Panel) -> Rect {
        let theme = self.theme;
        let inside = Panel::inside(area);
        let focused = panel.focused && !self.covered;
        let style = if focused { theme.focus } else { theme.border };
        let emphasis = if focused { theme.heading.patch(style) } else { Style::new() };
        let label = |mut label: Row| {
            if label.width() > 0 {
                label.spans.insert(0, " ".into());
                label.push_span(" ");
            }
            // The label's style is reset, or it would take on the border's.
            let style = Style::reset().patch(theme.text).patch(label.style);
            label.style(style)
        };
        let ends = |left: Row, right: Row| {
            let room = usize::from(inside.width);
            let right = text::cut(right, room * 2 / 3);
            let taken = if right.width() > 0 { right.width() + 3 } else { 0 };
            (label(text::cut(left, room.saturating_sub(taken))), label(right))
        };
        let top =
            (Borders::TOP, area.rows().next(), ends(panel.title.style(emphasis), panel.status));
        let bottom = (Borders::BOTTOM, area.rows().next_back(), ends(panel.footer, panel.corner));
        // Edge by edge, because a block visits every cell of its area.
        let border = |sides| {
            Block::new().borders(sides).border_type(BorderType::Rounded).border_style(style)
        };
        for column in area.columns().next().into_iter().chain(area.columns().next_back()) {
            border(Borders::LEFT).render(column, self.buffer);
        }
        for (side, line, (left, right)) in [top, bottom] {
            let edge = border(side | Borders::LEFT | Borders::RIGHT);
            edge.title(left)
                .title(right.right_aligned())
                .render(line.unwrap_or_default(), self.buffer);
        }
        self.traces.panels.push(inside);
        inside
    }

    /// Parts a panel at one of its inner lines, under a heading.
    pub fn rule(&mut self, line: Rect, heading: &Row) {
        let style = if self.covered { self.theme.border } else { self.theme.focus };
        let dashes = "─".repeat(usize::from(line.width).saturating_sub(heading.width()));
        let mut rule = row!["├" => style, " "];
        rule.extend(heading.clone());
        rule.extend(row![" ", dashes => style, "┤" => style]);
        self.row(line.outer(Margin::new(2, 0)), &rule);
    }

    /// Blanks an area, so that something can be drawn over what was there.
    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        // A wide character just outside would spill in.
        for y in area.top()..area.bottom() {
            let before = area.x.checked_sub(1).and_then(|x| self.buffer.cell_mut((x, y)));
            if let Some(cell) = before.filter(|cell| cell.symbol().width() > 1) {
                cell.set_symbol(" ");
            }
        }
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.text);
    }

    pub fn row(&mut self, area: Rect, row: &Row) {
        let area = area.intersection(self.buffer.area);
        if !area.is_empty() {
            self.buffer.set_line(area.x, area.y, row, area.width);
        }
    }

    pub fn rows<'r>(&mut self, area: Rect, rows: impl IntoIterator<Item = &'r Row>) {
        for (line, row) in area.rows().zip(rows) {
            self.row(line, row);
        }
    }

    /// Draws rows from `top`, which is kept within bounds.
    pub fn scrolled(&mut self, area: Rect, rows: &[Row], top: &mut usize) {
        *top = (*top).min(rows.len().saturating_sub(area.height.into()));
        self.rows(area, &rows[*top..]);
        self.scrollbar(area, *top, rows.len());
    }

    /// Draws a list inside a panel, scrolled so that the selected item shows.
    pub fn list(&mut self, area: Rect, rows: &[Listed], selected: Option<usize>, top: &mut usize) {
        scroll_into_view(area, rows, selected, top);
        for (line, listed) in area.rows().zip(&rows[*top..]) {
            let whole = line.outer(Margin::new(1, 0));
            if listed.is(selected) {
                self.buffer.set_style(whole, self.theme.selected);
                self.row(whole, &row!["▌" => self.theme.accent]);
            }
            self.row(line, &text::cut(listed.row.clone(), line.width.into()));
            self.traces.targets.extend(listed.item.map(|item| (whole, Hotspot::Item(item))));
        }
        self.scrollbar(area, *top, rows.len());
    }

    /// Thickens the part of a panel's right border that stands for what is in view.
    fn scrollbar(&mut self, inside: Rect, top: usize, total: usize) {
        let hidden = total.saturating_sub(inside.height.into());
        let edge =
            Rect { x: inside.right() + 1, width: 1, ..inside }.intersection(self.buffer.area);
        if hidden > 0 && !edge.is_empty() {
            let bar = Scrollbar::default().begin_symbol(None).end_symbol(None).track_symbol(None);
            let mut state = ScrollbarState::new(hidden + 1).position(top);
            bar.thumb_symbol("┃").render(edge, self.buffer, &mut state);
        }
    }

    /// What an empty panel says: how things stand, and the keys to go on with.
    pub fn empty(&mut self, area: Rect, message: &str, ways: &[Command]) {
        let width = usize::from(area.width).min(60);
        let mut rows = text::prose(message, Style::new(), width);
        rows.extend((!ways.is_empty()).then(Row::default));
        let labels = ways.iter().map(|command| self.keys.label(*command));
        let column = labels.clone().map(|label| label.chars().count()).max().unwrap_or(0);
        for (command, label) in ways.iter().zip(labels) {
            rows.extend(self.keyed(&format!("{label:column$}"), command.entry().about, width));
        }
        let widest = rows.iter().map(Row::width).max().unwrap_or(0) as u16;
        self.rows(area.middle(widest, rows.len() as u16), &rows);
    }

    /// A key and what it does.
    pub fn way(&self, command: Command, about: &str, width: usize) -> Vec<Row> {
        self.keyed(&self.keys.label(command), about, width)
    }

    fn keyed(&self, label: &str, about: &str, width: usize) -> Vec<Row> {
        let key = text::span(&format!("{label}  "), self.theme.accent);
        text::bullet(key, about, self.theme.muted, width)
    }

    /// Keys and their hints on one row.
    pub fn hints(&self, commands: &[Command]) -> Row {
        let hint = |command: &Command| {
            let key = self.keys.label(*command);
            row![key => self.theme.accent, format!(" {}   ", command.entry().hint)]
        };
        commands.iter().flat_map(hint).collect::<Vec<_>>().into()
    }

    pub fn target(&mut self, area: Rect, target: Hotspot) {
        self.traces.targets.push((area, target));
    }

    /// A duration that is still growing. The frame is drawn again when it would read differently.
    pub fn timer(&mut self, millis: u64) -> String {
        let unit = if millis < 60_000 { 1_000 } else { 60_000 };
        self.stale_after(unit - millis % unit);
        text::duration(millis)
    }

    fn millis_since(&self, then: Timestamp) -> u64 {
        u64::try_from(self.now.as_millisecond() - then.as_millisecond()).unwrap_or(0)
    }

    /// `now`, `3m` or `9h`. All ages are drawn again together, on a whole minute.
    pub fn age(&mut self, then: Timestamp) -> String {
        let millis = self.millis_since(then);
        let (unit, letter) = match millis {
            ..3_600_000 => (60_000, 'm'),
            3_600_000..86_400_000 => (3_600_000, 'h'),
            _ => (86_400_000, 'd'),
        };
        let now = self.now.as_millisecond().unsigned_abs();
        self.stale_after((now + unit - millis % unit).next_multiple_of(60_000) - now);
        if millis < unit { "now".into() } else { format!("{}{letter}", millis / unit) }
    }

    fn stale_after(&mut self, millis: u64) {
        self.traces.stale_in = Some(self.traces.stale_in.map_or(millis, |other| other.min(millis)));
    }

    /// `just now`, or `3m ago`.
    pub fn ago(&mut self, then: Timestamp) -> String {
        let millis = self.millis_since(then);
        let age = self.timer(if millis < 60_000 { millis + 60_000 } else { millis });
        if millis < 60_000 { "just now".into() } else { format!("{age} ago") }
    }

    /// Marks the matches of a search in what has been drawn.
    pub fn highlight(&mut self, area: Rect, query: Option<&Query>) {
        let Some(query) = query else { return };
        for line in area.intersection(self.buffer.area).rows() {
            let cells = cells(self.buffer, line);
            let text: String = cells.iter().map(|(_, symbol)| symbol.as_str()).collect();
            let matches: Vec<_> =
                query.pattern.find_iter(&text).map(|found| found.range()).collect();
            let mut offset = 0;
            for (position, symbol) in cells {
                if matches.iter().any(|range| range.contains(&offset)) {
                    self.buffer[position].set_style(self.theme.found.not_dim());
                }
                offset += symbol.len();
            }
        }
    }
}

/// Moves a list's `top` as little as brings the selected item into view.
pub fn scroll_into_view(area: Rect, rows: &[Listed], selected: Option<usize>, top: &mut usize) {
    let height = usize::from(area.height);
    let is_selected = |listed: &Listed| listed.is(selected);
    let first = rows.iter().position(is_selected);
    if let Some((first, last)) = first.zip(rows.iter().rposition(is_selected)) {
        let leads = rows[..first].iter().all(|listed| listed.item.is_none());
        let above = if leads { 0 } else { first - 1 };
        *top = (*top).min(above).max((last + 2).saturating_sub(height)).min(first);
    }
    *top = (*top).min(rows.len().saturating_sub(height));
}

/// The characters drawn on one line, without the cells that wide ones cover.
pub fn cells(buffer: &Buffer, line: Rect) -> Vec<(Position, String)> {
    let mut next = line.x;
    let drawn = line.positions().filter_map(|position| {
        let symbol = buffer.cell(position).filter(|_| position.x >= next)?.symbol();
        next = position.x + symbol.width() as u16;
        Some((position, symbol.to_owned()))
    });
    drawn.collect()
}
