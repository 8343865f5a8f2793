//! Lays out the Verify screen.

use ratatui::layout::Rect;

use super::evidence::{self, EvidenceList, Exhibit};
use super::{Pane, ShownTask, exam, output, strip};
use crate::git::Whitespace;
use crate::task::State;
use crate::tui::area::Divide;
use crate::tui::badge;
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::diff::{DiffView, Note, Spot};
use crate::tui::text::{self, row};

/// Below this width the evidence goes above the diff, so that code keeps its lines.
const BESIDE: u16 = 120;

pub fn screen(open: Option<&mut ShownTask>, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
    let Some(open) = open else {
        let inside = canvas.panel(area, Panel::new("Verify", false));
        let message = "Nothing is waiting for you.\nWhen a Worker ends, its diff opens here beside Briefdeck's own rerun of the checks.";
        let next = if deck.tasks.is_empty() { Command::New } else { Command::Workers };
        return canvas.empty(inside, message, &[next, Command::Backlog]);
    };
    let mut area = draw_queue(open, canvas, area, deck);
    if *open.task.state() == State::Escalated
        && !open.zoomed
        && (open.compares() || open.previous().is_none())
    {
        area = open.draw_ways_out(canvas, area);
    }
    if open.compares() {
        return open.draw_attempts(canvas, area, deck);
    }
    let items = open.items(deck);
    for (pane, area) in open.layout(canvas, area, &items, deck) {
        if !area.is_empty() {
            canvas.target(area, Hotspot::Panel(pane as usize));
            match pane {
                Pane::Diff if let Some(test) = open.chosen_test(deck) => {
                    exam::draw(&test, canvas, area)
                }
                Pane::Diff => open.draw_diff(canvas, area, deck),
                Pane::Evidence => open.draw_evidence(canvas, area, &items, deck),
                Pane::Files => open.draw_files(canvas, area),
                Pane::Output => open.draw_output(canvas, area, deck),
            }
        }
    }
}

/// A line of the tasks that are waiting, when there are others. Returns the room that is left.
fn draw_queue(open: &ShownTask, canvas: &mut Canvas, area: Rect, deck: &Deck) -> Rect {
    let queue = strip(deck);
    let theme = canvas.theme;
    if queue.iter().all(|task| task.id == open.task.id) || open.zoomed {
        return area;
    }
    let [mut line, rest] = area.split_top(1);
    let each = (usize::from(line.width) / queue.len()).clamp(20, 44);
    let here = queue.iter().position(|task| task.id == open.task.id).unwrap_or(0);
    let fitting = (usize::from(line.width) / each).max(1);
    for task in queue.iter().skip(here / fitting * fitting).take(fitting) {
        let (symbol, _, style) = badge::parts(task, &theme);
        let is_open = task.id == open.task.id;
        let tab = row![
            if is_open { " ▌" } else { "  " } => theme.accent,
            format!("{symbol} ") => style,
            badge::name(task) => if is_open { theme.heading } else { theme.muted },
        ];
        let tab = text::cut(tab, each - 1);
        let [spot, after] = line.split_left(tab.width() as u16 + 1);
        canvas.row(spot, &tab);
        canvas.target(spot, Hotspot::Task(task.id));
        line = after;
    }
    rest
}

impl ShownTask {
    fn layout(
        &self,
        canvas: &Canvas,
        area: Rect,
        items: &[Exhibit],
        deck: &Deck,
    ) -> Vec<(Pane, Rect)> {
        if self.zoomed {
            return vec![(self.focus, area)];
        }
        let needs = |width: u16| {
            let rows = self.evidence_rows(canvas, width.saturating_sub(4), items, deck).len();
            rows.clamp(2, 999) as u16 + 2
        };
        let failing = self.output().is_some_and(|printed| printed.has_failed);
        let asked =
            self.focus == Pane::Output || matches!(self.selected(deck), Some(Exhibit::Check(_)));
        let has_output = self.output().is_some() && (failing || self.is_running() || asked);
        if area.width < BESIDE {
            let shows_output = has_output && self.focus != Pane::Files;
            let width = area.width * if shows_output && failing { 52 } else { 58 } / 100;
            let least = match shows_output {
                true if failing => area.height,
                true => 8,
                false => self.tree_height().clamp(3, 999) as u16 + 2,
            };
            let height = needs(width).max(least).min(area.height / 2);
            let [above, diff] = area.split_top(height);
            let [evidence, side] = above.split_left(width);
            let beside = if shows_output { Pane::Output } else { Pane::Files };
            return vec![(Pane::Evidence, evidence), (beside, side), (Pane::Diff, diff)];
        }
        let [left, right] = area.split_left((area.width * 36 / 100).min(68));
        let files = self.tree_height().clamp(1, 999) as u16 + 2;
        let height = needs(left.width)
            .max(area.height / 2)
            .min(area.height.saturating_sub(files.min(area.height / 3)));
        let [evidence, files] = left.split_top(height);
        let [diff, output] = right.split_bottom(match self.chosen_test(deck) {
            // The test and its own output take the diff's place.
            Some(_) => 0,
            None => self.output_height(right, items, has_output),
        });
        vec![
            (Pane::Evidence, evidence),
            (Pane::Files, files),
            (Pane::Diff, diff),
            (Pane::Output, output),
        ]
    }

    /// Output that `matters` gets all the rows that the diff leaves, or else up to a third of them.
    /// Other output shows if there is room to spare.
    fn output_height(&self, area: Rect, items: &[Exhibit], matters: bool) -> u16 {
        let room = usize::from(area.height);
        let width = Panel::inside(area).width;
        // Reckoned from the task, so that nothing moves as the diff loads.
        let context = self.diff.as_ref().map_or(0, |diff| diff.ticket.context as usize);
        let files = self.task.lines_changed + self.task.files_changed * (2 * context + 4);
        let notes = items.iter().filter_map(Exhibit::place).count();
        let spare = room.saturating_sub((files + 2 * notes + 2).max(room / 2));
        let needed = self.excerpt().map(|excerpt| {
            excerpt.lines().map(|line| output::wrapped(line, width).len()).sum::<usize>() + 2
        });
        let height = match needed {
            _ if matters => needed.unwrap_or(room).min(room / 3).max(spare),
            Some(needed) if needed <= spare => needed,
            _ => 0,
        };
        height as u16
    }

    fn evidence_rows(
        &self,
        canvas: &Canvas,
        width: u16,
        items: &[Exhibit],
        deck: &Deck,
    ) -> Vec<Listed> {
        let theme = canvas.theme;
        let on_check =
            matches!(self.selected(deck), Some(Exhibit::Check(_))) || self.focus == Pane::Output;
        let mut list = EvidenceList::new(&self.task, self.attempt(), width.into(), theme);
        let screen = canvas.buffer.area;
        list.cell = on_check.then(|| self.cell());
        list.tight = !self.zoomed && (screen.width < BESIDE || screen.height < 30);
        list.claim_rows = match list.tight {
            _ if self.zoomed => usize::from(screen.height),
            true => 2,
            // A failure must not be pushed out of view.
            false if !self.failures().is_empty() => usize::from(screen.height / 6),
            false => usize::from(screen.height / 4),
        };
        let doing = match (&self.task.progress, self.task.state()) {
            (Some(progress), _) => Some(progress.text.as_str()),
            (None, State::Verifying) => Some("Running the checks"),
            (None, State::Landing) => Some("Landing"),
            (None, State::Working { .. }) => Some("The Worker is at it. This is its diff so far."),
            (None, _) => None,
        };
        let doing = doing.map(|doing| {
            text::bullet(text::span("… ", theme.accent), doing, theme.accent, width.into())
        });
        doing.into_iter().flatten().map(Listed::from).chain(list.rows(items, deck)).collect()
    }

    fn draw_evidence(&mut self, canvas: &mut Canvas, area: Rect, items: &[Exhibit], deck: &Deck) {
        let task = &self.task;
        let theme = canvas.theme;
        let focused = self.focus == Pane::Evidence;
        let unconfined = if task.unconfined { "unconfined" } else { "" };
        let facts = [
            task.attempts(),
            badge::runner(task),
            task.usage.to_string(),
            unconfined.into(),
            task.examiner_cost(),
        ];
        let panel = Panel::new(&badge::name(task), focused).status(badge::loud(task, &theme));
        let inside = canvas.panel(area, panel.footer(row![text::dotted(facts) => theme.muted]));
        let rows = self.evidence_rows(canvas, inside.width, items, deck);
        canvas.list(inside, &rows, focused.then_some(self.item), &mut self.evidence_top);
    }

    pub(super) fn draw_diff(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let theme = canvas.theme;
        let focused = self.focus == Pane::Diff;
        let title = match self.previous().filter(|_| self.interdiff) {
            Some(previous) => format!("Since attempt {}", previous.number),
            None => "Diff".into(),
        };
        let panel = Panel::new(&title, focused);
        let mut notes = evidence::notes(&self.task, self.attempt(), &theme);
        notes.retain(|note| !(self.interdiff && note.place.old));
        let Some(diff) = &mut self.diff else {
            let inside = canvas.panel(area, panel);
            let message = match &self.span {
                Some(Err(error)) => &error.message,
                None if self.is_live() => "Taking a look at the worktree…",
                _ => "There is no work to show.",
            };
            return canvas.empty(inside, message, &[]);
        };
        diff_panel(canvas, area, panel, diff, &notes, deck);
    }
}

/// A diff in its panel, which names the file once the file's own header has scrolled away.
pub fn diff_panel(
    canvas: &mut Canvas,
    area: Rect,
    mut panel: Panel,
    diff: &mut DiffView,
    notes: &[Note],
    deck: &mut Deck,
) {
    let before = canvas.traces.targets.len();
    diff.draw(canvas, Panel::inside(area), notes, panel.focused, deck);
    if let Some((file, change)) = diff.change() {
        let header = Hotspot::Line(Spot { file, row: 0 });
        let percent = diff.percent().map(|percent| format!("{percent}%"));
        let count = format!("{}/{}", file + 1, text::count(diff.changes().len(), "file"));
        let ignoring = diff.ticket.whitespace == Whitespace::Ignored;
        panel.status = row![
            if ignoring { "whitespace ignored · " } else { "" } => canvas.theme.warning,
            text::dotted(percent.into_iter().chain([count])) => canvas.theme.muted,
        ];
        if canvas.traces.targets[before..].iter().all(|(_, target)| *target != header) {
            let taken = panel.title.width() + panel.status.width() + 10;
            let path = text::cut_path(&change.path, usize::from(area.width).saturating_sub(taken));
            panel.title.extend(row![" · ", path]);
        }
    }
    canvas.panel(area, panel);
}
