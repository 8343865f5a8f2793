//! Tiles the panes, and draws each.

use ratatui::layout::{Margin, Rect, Size};

use super::{Workers, callout, source, takes_keys};
use crate::api::Steer;
use crate::task::{State, Task};
use crate::tui::area::Divide;
use crate::tui::badge;
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::message::Call;
use crate::tui::text::{self, Row, row};

const SMALLEST: Size = Size::new(40, 9);
const MOST_ACROSS: u16 = 4;
/// The lines beneath the panes get at least this many rows, if they need them.
const LEAST_LINES: usize = 3;

impl Workers {
    pub(super) fn draw_panes(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.room = Some(room_for_panes(area, deck));
        self.arrange(deck);
        let lines = if self.zoomed { 0 } else { self.list.items().len() - self.panes };
        // The lines get what the panes can spare.
        let bands = self.panes.div_ceil(grid(area)[0]).min(99) as u16;
        let spare = area.height.saturating_sub(bands * SMALLEST.height).min(area.height / 2);
        let [area, beneath] =
            area.split_bottom(lines.min(usize::from(spare).max(LEAST_LINES)) as u16);
        self.draw_lines(canvas, beneath.inner(Margin::new(2, 0)), deck);
        if self.panes == 0 {
            let inside = canvas.panel(area, Panel::new("Workers", false));
            let message = "No Worker is running.\nDelegate a brief, and its pane opens here.";
            return canvas.empty(inside, message, &[Command::New, Command::Briefs]);
        }
        let [across, down] = if self.zoomed { [1, 1] } else { grid(area) };
        self.per_page = across * down;
        let first = self.list.position().min(self.panes - 1) / self.per_page * self.per_page;
        let shown: Vec<_> = (first..self.panes).take(self.per_page).collect();
        let square = if shown.len() <= 3 { shown.len() } else { (shown.len() - 1).isqrt() + 1 };
        self.columns = square.max(shown.len().div_ceil(down)).min(across);
        let turn =
            [Command::PreviousPage, Command::NextPage].map(|command| canvas.keys.label(command));
        let page = match self.panes.div_ceil(self.per_page) {
            1 => Row::default(),
            pages => row![
                turn.join(" ") => canvas.theme.accent,
                format!(" page {}/{pages}", first / self.per_page + 1),
            ],
        };
        let bands = area.bands(shown.len().div_ceil(self.columns));
        for (band, panes) in bands.zip(shown.chunks(self.columns)) {
            for (cell, at) in band.strips(panes.len()).zip(panes) {
                let corner = if shown.last() == Some(at) { page.clone() } else { Row::default() };
                self.draw_pane(canvas, cell, *at, corner, deck);
            }
        }
    }

    /// The tasks that have no pane: those whose work has ended, then the queue.
    fn draw_lines(&mut self, canvas: &mut Canvas, area: Rect, deck: &Deck) {
        let theme = canvas.theme;
        let items = self.list.items().iter().enumerate().skip(self.panes);
        let tasks: Vec<_> = items.filter_map(|(at, id)| Some((at, deck.tasks.get(id)?))).collect();
        let widths = tasks.iter().map(|(_, task)| badge::task(task, &theme).width());
        let badge_width = widths.max().unwrap_or(0) + 2;
        let room = usize::from(area.width).saturating_sub(badge_width + 2);
        let mut rows = Vec::new();
        for (at, task) in tasks {
            let gist = row![task.gist() => theme.muted];
            let mut row = text::spread(badge::task(task, &theme), Row::default(), badge_width);
            row.extend(text::cut(
                row![badge::name(task)],
                room.saturating_sub(gist.width()).max(room / 2),
            ));
            row.push_span("  ");
            row.extend(gist);
            rows.push(Listed { row, item: Some(at) });
        }
        canvas.list(area, &rows, Some(self.list.position()), &mut self.list.top);
    }

    fn draw_pane(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        at: usize,
        corner: Row,
        deck: &mut Deck,
    ) {
        let Some(task) = deck.tasks.get(&self.list.items()[at]) else { return };
        let focused = self.list.get() == Some(task.id);
        let mut panel = Panel { corner, focused, ..panel(task, canvas, area, deck) };
        if focused && self.typing {
            panel.status = row!["TYPING" => canvas.theme.marked];
        }
        canvas.target(area, Hotspot::Panel(at));
        let log = draw_frame(task, canvas, area, panel, focused);
        let Some(source) = source(task) else { return };
        deck.logs.draw(canvas, log, &source, focused && self.typing);
        if focused {
            self.height = log.height;
            canvas.highlight(log, deck.search.as_ref());
        }
        let size = log.as_size();
        if takes_keys(task) && !log.is_empty() && self.sizes.insert(source.path, size) != Some(size)
        {
            let resize = Steer::Resize { rows: size.height, columns: size.width };
            deck.call(Call::Steer(task.id, resize));
        }
    }
}

/// How many panes fit above the lines, of which there are more if not every task gets a pane.
fn room_for_panes(area: Rect, deck: &Deck) -> usize {
    let above = |lines: usize| grid(area.split_bottom(lines as u16)[0]).iter().product();
    let queued =
        deck.tasks.values().filter(|task| matches!(task.state(), State::Queued { .. })).count();
    let room: usize = above(queued.min(LEAST_LINES));
    if deck.tasks.len() - queued <= room { room } else { above(LEAST_LINES) }
}

/// How many panes fit across an area, and down it.
fn grid(area: Rect) -> [usize; 2] {
    [area.width / SMALLEST.width, area.height / SMALLEST.height]
        .map(|fitting| fitting.clamp(1, MOST_ACROSS).into())
}

/// The border of a task's pane: its name, its state and clock, and its cost.
pub fn panel(task: &Task, canvas: &mut Canvas, area: Rect, deck: &Deck) -> Panel {
    let theme = canvas.theme;
    let mut status = badge::task(task, &theme);
    if matches!(task.state(), State::Working { question: None }) {
        let timer = canvas.timer(task.worked_at(canvas.now));
        status.extend(row![format!(" {timer}") => theme.accent]);
        let written = source(task).and_then(|source| deck.logs.page(&source.path)?.modified);
        if let Some(silence) = written.and_then(|written| task.silence(written, canvas.now)) {
            status.extend(row![format!(" · silent {}", text::duration(silence)) => theme.warning]);
        }
    }
    let footer = row![footer(task, Panel::room(area.width)) => theme.muted];
    Panel::new(&badge::name(task), false).status(status).footer(footer)
}

/// Draws all of a pane but its log, and returns the room for that.
pub fn draw_frame(
    task: &Task,
    canvas: &mut Canvas,
    area: Rect,
    mut panel: Panel,
    shows_keys: bool,
) -> Rect {
    // A title that came and went with the state's width would resize the agent's terminal.
    let title =
        if takes_keys(task) { Vec::new() } else { badge::spill_title(task, &mut panel, area) };
    let [head, inside] = canvas.panel(area, panel).split_top(title.len() as u16);
    canvas.rows(head, &title);
    let callout = callout::rows(task, canvas, inside, shows_keys);
    let [log, foot] = inside.split_bottom(callout.len() as u16);
    canvas.rows(foot, &callout);
    log
}

/// Who is working and what it has cost, in fewer words when there is little room.
fn footer(task: &Task, width: usize) -> String {
    let worked = match task.state() {
        State::Working { .. } => String::new(),
        _ => text::duration(task.worked_ms),
    };
    let files =
        Some(task.files_changed).filter(|count| *count > 0).map(|count| text::count(count, "file"));
    let unconfined = if task.unconfined { "unconfined" } else { "" };
    let runner = badge::runner(task);
    let usage = task.usage.to_string();
    let parts =
        [runner, task.attempts(), files.unwrap_or_default(), usage, unconfined.into(), worked];
    let full = text::dotted(parts);
    let shorter = full.replace(" · attempt ", " · ");
    let shortest = shorter.replace(" · ", "  ");
    [full, shorter].into_iter().find(|text| row![text].width() <= width).unwrap_or(shortest)
}
