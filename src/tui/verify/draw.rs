//! Lays out the Verify screen.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};

use super::evidence::{self, Item, Sheet};
use super::{Open, Pane, queue};
use crate::git::Status;
use crate::task::State;
use crate::tui::badge;
use crate::tui::canvas::{Canvas, Listed, Panel, Target};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::diff::{Diff, stat};
use crate::tui::log::Source;
use crate::tui::text::{self, Row, row};

/// Below this width the evidence goes above the diff, so that code keeps its lines.
const BESIDE: u16 = 120;

pub fn screen(open: Option<&mut Open>, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
    let Some(open) = open else {
        let inside = canvas.panel(area, Panel::new("Verify", false));
        let message = "Nothing is waiting for you. When a Worker ends, its diff opens here beside Briefdeck's own rerun of the checks.";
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
            canvas.target(area, Target::Panel(pane as usize));
            match pane {
                Pane::Diff => open.draw_diff(canvas, area, &items, deck),
                Pane::Evidence => open.draw_evidence(canvas, area, &items, deck),
                Pane::Files => open.draw_files(canvas, area, &items),
                Pane::Output => open.draw_output(canvas, area, deck),
            }
        }
    }
}

/// A line of the tasks that are waiting, when there are others. Returns the room that is left.
fn draw_queue(open: &Open, canvas: &mut Canvas, area: Rect, deck: &Deck) -> Rect {
    let (queue, theme) = (queue(deck), canvas.theme);
    if queue.iter().all(|task| task.id == open.task.id) || open.zoomed {
        return area;
    }
    let [mut line, rest] = Layout::vertical([Length(1), Fill(1)]).areas(area);
    let each = (usize::from(line.width) / queue.len()).clamp(20, 44);
    let here = queue.iter().position(|task| task.id == open.task.id).unwrap_or(0);
    let fitting = (usize::from(line.width) / each).max(1);
    for task in queue.iter().skip(here / fitting * fitting).take(fitting) {
        let mut tab = badge::task(task, &theme);
        tab.spans
            .iter_mut()
            .for_each(|badge| badge.content = badge.content.chars().take(2).collect());
        let is_open = task.id == open.task.id;
        tab.spans.insert(0, text::span(if is_open { " ▌" } else { "  " }, theme.accent));
        tab.extend(row![badge::name(task) => if is_open { theme.heading } else { theme.muted }]);
        let tab = text::cut(tab, each - 1);
        let [spot, after] =
            Layout::horizontal([Length(tab.width() as u16 + 1), Fill(1)]).areas(line);
        canvas.row(spot, &tab);
        canvas.target(spot, Target::Task(task.id));
        line = after;
    }
    rest
}

impl Open {
    fn layout(
        &self,
        canvas: &Canvas,
        area: Rect,
        items: &[Item],
        deck: &Deck,
    ) -> Vec<(Pane, Rect)> {
        if self.zoomed {
            return vec![(self.focus, area)];
        }
        let needs = |width: u16| {
            let rows = self.evidence_rows(canvas, width.saturating_sub(4), items, deck).len();
            rows.clamp(2, 999) as u16 + 2
        };
        let failing = self.output().is_some_and(|(.., run)| !run.passed());
        let live = self.task.progress.as_ref().is_some_and(|progress| progress.log.is_some());
        let asked =
            self.focus == Pane::Output || matches!(self.selected(deck), Some(Item::Check(_)));
        let has_output = self.log().is_some() && (failing || live || asked);
        if area.width < BESIDE {
            let width = area.width * 58 / 100;
            let height = needs(width).max(if has_output { 8 } else { 5 }).min(area.height / 2);
            let [above, diff] = Layout::vertical([Length(height), Fill(1)]).areas(area);
            let [evidence, side] = Layout::horizontal([Length(width), Fill(1)]).areas(above);
            let beside =
                if has_output && self.focus != Pane::Files { Pane::Output } else { Pane::Files };
            return vec![(Pane::Evidence, evidence), (beside, side), (Pane::Diff, diff)];
        }
        let [left, right] =
            Layout::horizontal([Length((area.width * 36 / 100).min(68)), Fill(1)]).areas(area);
        let files =
            self.diff.as_ref().map_or(0, |diff| diff.changes().len()).clamp(1, 999) as u16 + 2;
        let height = needs(left.width)
            .max(area.height / 2)
            .min(area.height.saturating_sub(files.min(area.height / 3)));
        let [evidence, files] = Layout::vertical([Length(height), Fill(1)]).areas(left);
        let [diff, output] =
            Layout::vertical([Fill(1), Percentage(if has_output { 32 } else { 0 })]).areas(right);
        vec![
            (Pane::Evidence, evidence),
            (Pane::Files, files),
            (Pane::Diff, diff),
            (Pane::Output, output),
        ]
    }

    fn evidence_rows(
        &self,
        canvas: &Canvas,
        width: u16,
        items: &[Item],
        deck: &Deck,
    ) -> Vec<Listed> {
        let theme = canvas.theme;
        let on_check =
            matches!(self.selected(deck), Some(Item::Check(_))) || self.focus == Pane::Output;
        let sheet = Sheet {
            task: &self.task,
            attempt: self.attempt(),
            cell: on_check.then(|| self.cell()),
            tight: !self.zoomed
                && (canvas.buffer.area.width < BESIDE || canvas.buffer.area.height < 30),
            width: width.into(),
            theme,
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
        doing.into_iter().flatten().map(Listed::from).chain(sheet.rows(items, deck)).collect()
    }

    fn draw_evidence(&mut self, canvas: &mut Canvas, area: Rect, items: &[Item], deck: &Deck) {
        let (task, theme, focused) = (&self.task, canvas.theme, self.focus == Pane::Evidence);
        let unconfined = if task.unconfined { "unconfined" } else { "" };
        let facts =
            [badge::attempt(task), badge::runner(task), task.usage.to_string(), unconfined.into()];
        let mut status = badge::task(task, &theme).patch_style(theme.heading);
        status
            .spans
            .iter_mut()
            .for_each(|badge| badge.content = badge.content.to_uppercase().into());
        let panel = Panel::new(&badge::name(task), focused).status(status);
        let inside = canvas.panel(area, panel.footer(row![text::dotted(facts) => theme.muted]));
        let rows = self.evidence_rows(canvas, inside.width, items, deck);
        canvas.list(inside, &rows, focused.then_some(self.item), &mut self.evidence_top);
    }

    fn draw_files(&mut self, canvas: &mut Canvas, area: Rect, items: &[Item]) {
        let theme = canvas.theme;
        let changes = self.diff.as_ref().map_or(&[][..], Diff::changes);
        let current = self.diff.as_ref().and_then(Diff::change).map(|(at, _)| at);
        let attempt = self.attempt();
        let read = attempt.map_or(0, |attempt| attempt.reviewed.len());
        let progress =
            if read > 0 { format!("{read}/{} read", changes.len()) } else { String::new() };
        let panel =
            Panel::new("Files", self.focus == Pane::Files).status(row![progress => theme.muted]);
        let inside = canvas.panel(area, panel);
        let stats = attempt.and_then(|it| it.evidence.as_ref()).filter(|_| !self.interdiff);
        let row = |change: &crate::git::Change| {
            let flags = |item: &Item| {
                matches!(item, Item::Flag(_))
                    && item.place().is_some_and(|it| it.path == change.path)
            };
            let is_read = attempt.is_some_and(|attempt| attempt.reviewed.contains(&change.path));
            let (letter, style) = match change.status {
                Status::Added => ("A ", theme.good),
                Status::Modified => ("M ", theme.muted),
                Status::Deleted => ("D ", theme.bad),
                Status::Renamed => ("R ", theme.accent),
            };
            let counted =
                stats.and_then(|it| it.files.iter().find(|file| file.path == change.path));
            let mut right = row![if items.iter().any(flags) { "▲ " } else { "" } => theme.warning];
            right.extend(
                counted.map(|file| stat(file.added, file.removed, &theme)).unwrap_or_default(),
            );
            let path = text::cut_path(
                &change.path,
                usize::from(inside.width).saturating_sub(right.width() + 3),
            );
            let left = match is_read {
                true => row!["✓ " => theme.good, path => theme.muted],
                false => row![letter => style, path],
            };
            text::spread(left, right, inside.width.into())
        };
        // Only rows near the current file can come into view.
        let near = |at: usize| at.abs_diff(current.unwrap_or(0)) <= inside.height.into();
        let listed = |(at, change)| Listed {
            row: if near(at) { row(change) } else { Row::default() },
            item: Some(at),
        };
        let rows: Vec<_> = changes.iter().enumerate().map(listed).collect();
        canvas.list(inside, &rows, current, &mut self.files_top);
    }

    pub(super) fn draw_diff(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        items: &[Item],
        deck: &mut Deck,
    ) {
        let (theme, focused) = (canvas.theme, self.focus == Pane::Diff);
        let since = self
            .previous()
            .filter(|_| self.interdiff)
            .map(|it| format!("since attempt {}", it.number));
        let mut notes = evidence::notes(items, &theme);
        notes.retain(|note| !(self.interdiff && note.place.old));
        let Some(diff) = &mut self.diff else {
            let inside = canvas.panel(area, Panel::new("Diff", focused));
            let message = match &self.span {
                Some(Err(error)) => &error.message,
                None if self.is_live() => "Taking a look at the worktree…",
                _ => "There is no work to show.",
            };
            return canvas.empty(inside, message, &[]);
        };
        let inside = diff_panel(canvas, area, diff, since, focused);
        diff.draw(canvas, inside, &notes, focused, deck);
    }

    fn draw_output(&self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let (theme, focused) = (canvas.theme, self.focus == Pane::Output);
        let Some(log) = self.log() else { return };
        let run = self.output().map(|(.., run)| run).filter(|run| run.log == log);
        let status = run.map_or_else(
            || row!["live" => theme.accent],
            |run| row![run.outcome => theme.outcome(run.outcome)],
        );
        let inside = canvas.panel(area, Panel::new(&self.output_title(), focused).status(status));
        match run.filter(|run| !focused && !run.passed() && !run.excerpt.trim().is_empty()) {
            Some(run) => {
                let rows = text::prose(&run.excerpt, Default::default(), inside.width.into());
                canvas.scrolled(inside, &rows, &mut { usize::MAX });
            }
            None => deck.logs.draw(canvas, inside, &Source::lines(log), false),
        }
        canvas.highlight(inside, deck.search.as_ref().filter(|_| focused));
    }
}

pub fn diff_panel(
    canvas: &mut Canvas,
    area: Rect,
    diff: &Diff,
    since: Option<String>,
    focused: bool,
) -> Rect {
    let theme = canvas.theme;
    let count = diff
        .change()
        .map(|(at, _)| format!("{}/{}", at + 1, text::count(diff.changes().len(), "file")));
    let percent = diff.percent().filter(|_| diff.height > 0).map(|percent| format!("{percent}%"));
    let room = usize::from(area.width).saturating_sub(26);
    let title = diff
        .change()
        .map_or_else(|| "Diff".into(), |(_, change)| text::cut_path(&change.path, room));
    let panel = Panel::new(&title, focused)
        .status(row![text::dotted(percent.into_iter().chain(count)) => theme.muted]);
    canvas.panel(area, panel.footer(row![since.unwrap_or_default() => theme.warning]))
}
