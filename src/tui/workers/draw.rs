//! Tiles the panes, and draws each.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::style::Style;

use super::{Workers, source, takes_keys};
use crate::api::Steer;
use crate::task::{PauseKind, State, Task, Verdict};
use crate::tui::badge;
use crate::tui::canvas::{Canvas, Listed, Panel, Target};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::message::Call;
use crate::tui::text::{self, Row, row, span};

const SMALLEST: Size = Size::new(40, 9);
const MOST_ACROSS: u16 = 4;
const QUEUE_ROWS: usize = 3;
/// A Worker that has written nothing for this long is said to be silent.
const SILENT_MILLIS: u64 = 120_000;

impl Workers {
    pub(super) fn draw_panes(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let queued = if self.zoomed { 0 } else { self.order.len() - self.panes };
        let [area, queue] =
            Layout::vertical([Fill(1), Length(queued.min(QUEUE_ROWS) as u16)]).areas(area);
        self.draw_queue(canvas, queue, deck);
        let fit = |room: u16, least: u16| match self.zoomed {
            true => 1,
            false => usize::from((room / least).clamp(1, MOST_ACROSS)),
        };
        let (across, down) = (fit(area.width, SMALLEST.width), fit(area.height, SMALLEST.height));
        self.per_page = across * down;
        if self.panes == 0 {
            let inside = canvas.panel(area, Panel::new("Workers", false));
            let message = "No Worker is running. Delegate a brief, and its pane opens here.";
            return canvas.empty(inside, message, &[Command::New, Command::Briefs]);
        }
        let first = self.position().min(self.panes - 1) / self.per_page * self.per_page;
        let shown: Vec<_> = (first..self.panes).take(self.per_page).collect();
        let square = if shown.len() <= 3 { shown.len() } else { (shown.len() - 1).isqrt() + 1 };
        self.columns = square.max(shown.len().div_ceil(down)).min(across);
        let bands = Layout::vertical(vec![Fill(1); shown.len().div_ceil(self.columns)]).split(area);
        for (band, panes) in bands.iter().zip(shown.chunks(self.columns)) {
            let cells = Layout::horizontal(vec![Fill(1); panes.len()]).split(*band);
            for (cell, at) in cells.iter().zip(panes) {
                self.draw_pane(canvas, *cell, *at, deck);
            }
        }
        if self.panes > self.per_page {
            let pages = self.panes.div_ceil(self.per_page);
            let page =
                row![format!(" {}/{pages} ", first / self.per_page + 1) => canvas.theme.accent];
            let width = page.width() as u16;
            let corner = Rect::new(
                area.right().saturating_sub(width + 1),
                area.bottom().saturating_sub(1),
                width,
                1,
            );
            canvas.clear(corner);
            canvas.row(corner, &page);
        }
    }

    fn draw_queue(&mut self, canvas: &mut Canvas, area: Rect, deck: &Deck) {
        let theme = canvas.theme;
        let listed = |(at, id)| {
            let task: &Task = deck.tasks.get(id)?;
            let mut row = badge::task(task, &theme);
            let reason = task.state().reason().unwrap_or_default();
            row.extend(row!["  ", badge::name(task), "  ", reason => theme.muted]);
            Some(Listed { row, item: Some(at) })
        };
        let rows: Vec<_> =
            self.order.iter().enumerate().skip(self.panes).filter_map(listed).collect();
        let inside = area.inner(ratatui::layout::Margin::new(2, 0));
        canvas.list(inside, &rows, Some(self.position()), &mut self.queue_top);
    }

    fn draw_pane(&mut self, canvas: &mut Canvas, area: Rect, at: usize, deck: &mut Deck) {
        let Some(task) = deck.tasks.get(&self.order[at]) else { return };
        let (theme, focused) = (canvas.theme, self.focus == Some(task.id));
        let source = source(task);
        let mut status = badge::task(task, &theme);
        if matches!(task.state(), State::Working { question: None }) {
            status.push_span(span(
                &format!(" {}", canvas.timer(task.worked_at(canvas.now))),
                theme.accent,
            ));
            let written = source.as_ref().and_then(|source| deck.logs.page(&source.path)?.modified);
            let silence = written.map_or(0, |written| canvas.millis_since(written.max(task.since)));
            if silence >= SILENT_MILLIS {
                status.push_span(span(
                    &format!(" · silent {}", text::duration(silence)),
                    theme.warning,
                ));
            }
        }
        if focused && self.typing {
            status = row!["TYPING" => theme.marked];
        }
        let mut panel = Panel::new(&badge::name(task), focused).status(status);
        panel.footer = row![footer(task, usize::from(area.width).saturating_sub(4)) => theme.muted];
        canvas.target(area, Target::Panel(at));
        let inside = canvas.panel(area, panel);
        let callout = callout(task, canvas, inside, focused);
        let [log, foot] = Layout::vertical([Fill(1), Length(callout.len() as u16)]).areas(inside);
        canvas.rows(foot, &callout);
        let Some(source) = source else { return };
        deck.logs.draw(canvas, log, &source, focused && self.typing);
        if focused {
            self.height = log.height;
            canvas.highlight(log, deck.search.as_ref());
        }
        let size = log.as_size();
        if takes_keys(task) && !log.is_empty() && self.sizes.insert(source.path, size) != Some(size)
        {
            deck.call(Call::Steer(
                task.id,
                Steer::Resize { rows: size.height, columns: size.width },
            ));
        }
    }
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
    let (runner, usage) = (badge::runner(task), task.usage.to_string());
    let parts =
        [runner, badge::attempt(task), files.unwrap_or_default(), usage, unconfined.into(), worked];
    let full = text::dotted(parts);
    let shorter = full.replace(" · attempt ", " · ");
    let shortest = shorter.replace(" · ", "  ");
    [full, shorter].into_iter().find(|text| row![text].width() <= width).unwrap_or(shortest)
}

/// What the task needs from the person, or what Briefdeck is doing for it.
fn callout(task: &Task, canvas: &Canvas, inside: Rect, focused: bool) -> Vec<Row> {
    use Command as C;
    let (theme, width) = (&canvas.theme, usize::from(inside.width));
    let (style, keys): (_, &[_]) = match task.state() {
        State::Working { question: Some(_) } => (theme.warning, &[C::Allow, C::Deny]),
        State::Paused { pause } => match pause.kind {
            PauseKind::Question | PauseKind::Blocked => (theme.warning, &[C::Answer, C::Resume]),
            PauseKind::TakenOver => (theme.warning, &[C::Rerun, C::TakeOver]),
            _ => (theme.warning, &[C::Resume]),
        },
        State::Review { .. } | State::Escalated => (theme.bad, &[]),
        _ => (Style::new(), &[]),
    };
    let mut rows: Vec<_> =
        task.state().reason().iter().flat_map(|it| text::prose(it, style, width)).collect();
    if let (true, Some(verdict)) = (rows.is_empty() && task.flags.is_empty(), task.life.verdict) {
        let sentence = match verdict {
            Verdict::Failed if task.files_changed == 0 => "Nothing changed.",
            Verdict::Failed => "A check fails when Briefdeck reruns it.",
            _ => "Every check passes when Briefdeck reruns it.",
        };
        let mark = span(&format!("{} ", verdict.symbol()), theme.verdict(verdict));
        rows.extend(text::bullet(mark, sentence, Style::new(), width));
    }
    let flags = task.flags.iter().take(2).map(|flag| row!["▲ " => theme.warning, flag.detail]);
    rows.extend(flags.map(|flag| text::cut(flag, width)));
    rows.extend(
        task.progress.iter().map(|it| text::cut(row!["… " => theme.accent, it.text], width)),
    );
    // A request for permission gets the whole pane if it needs it.
    let asks = matches!(task.state(), State::Working { .. });
    let room = usize::from(if asks { inside.height } else { inside.height * 2 / 3 })
        .saturating_sub(2)
        .max(1);
    if rows.len() > room {
        rows.truncate(room - 1);
        rows.push(
            row![format!("… {} shows it all", canvas.keys.label(C::Dossier)) => theme.warning],
        );
    }
    if !keys.is_empty() {
        rows.push(if focused { canvas.hints(keys) } else { Row::default() });
    }
    if rows.iter().any(|row| row.width() > 0) && inside.height > 4 {
        rows.insert(0, row!["╌".repeat(width) => theme.border]);
    }
    rows
}
