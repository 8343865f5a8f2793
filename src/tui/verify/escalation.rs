//! An escalated task: the ways out, over its last two attempts side by side.

use ratatui::layout::Rect;

use super::draw::diff_panel;
use super::evidence::{self, EvidenceList};
use super::output::gist;
use super::{Pane, ShownTask};
use crate::task::{Attempt, Check};
use crate::tui::area::{Divide, share};
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::text::{self, row};
use crate::tui::{badge, decide};

const WAYS_OUT: [(Command, &str); 7] = [
    (Command::Revise, "revise"),
    (Command::Redesign, "split"),
    (Command::TakeOver, "take over"),
    (Command::Cancel, "cancel"),
    (Command::Rerun, "rerun"),
    (Command::Update, "update: its target has moved"),
    (Command::Approve, "approve anyway"),
];
/// How many lines of its output a failing check shows.
const FAILURE_ROWS: usize = 6;

impl ShownTask {
    /// Draws the diagnosis and the keys that end an escalation, and returns the room below them.
    pub(super) fn draw_ways_out(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        let theme = canvas.theme;
        let width = Panel::room(area.width);
        let diagnosis = self.shown.iter().flat_map(|shown| &shown.diagnosis);
        let mut rows: Vec<_> =
            diagnosis.flat_map(|line| text::marked("· ", theme.muted, line, width)).collect();
        rows.truncate(usize::from(area.height / 5));
        let mut ways = vec![text::Row::default()];
        let is_open = |(command, _): &_| match command {
            Command::Update => self.task.is_behind(),
            _ => decide::check(*command, Some(&self.task)).is_ok(),
        };
        for (command, about) in WAYS_OUT.into_iter().filter(is_open) {
            let way = row![canvas.keys.label(command) => theme.accent, format!(" {about}   ")];
            match ways.last_mut().filter(|last| last.width() + way.width() <= width + 3) {
                Some(last) => last.extend(way),
                None => ways.push(way),
            }
        }
        rows.extend(ways);
        let [banner, rest] = area.split_top(rows.len() as u16 + 2);
        let title = format!("{} · the brief is now the suspect", badge::name(&self.task));
        let status = badge::loud(&self.task, &theme);
        let inside = canvas.panel(banner, Panel::new(&title, false).status(status));
        canvas.rows(inside, &rows);
        rest
    }

    pub(super) fn draw_attempts(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let theme = canvas.theme;
        let halves = area.split_left(share(area.width, 1, 2));
        let attempts = [self.previous(), self.attempt()];
        let rows = attempts.map(|attempt| {
            attempt.map_or_else(Vec::new, |attempt| self.summary(attempt, canvas, halves[0], deck))
        });
        let tallest = rows.iter().map(Vec::len).max().unwrap_or(0) as u16 + 2;
        let height = if self.zoomed { 0 } else { tallest.min(area.height / 2) };
        let [before, latest] = halves.map(|half| half.split_top(height));
        for ((attempt, rows), area) in attempts.iter().zip(&rows).zip([before[0], latest[0]]) {
            let title = attempt.map_or_else(
                || "No snapshot".into(),
                |attempt| format!("Attempt {}", attempt.number),
            );
            let verdict = attempt.and_then(Attempt::verdict);
            let status =
                verdict.map(|verdict| row![badge::verdict(verdict) => theme.verdict(verdict)]);
            let inside =
                canvas.panel(area, Panel::new(&title, false).status(status.unwrap_or_default()));
            canvas.list(inside, rows, None, &mut 0);
        }
        let notes = evidence::notes(&self.task, self.previous(), &theme);
        if let Some(diff) = &mut self.earlier {
            let panel = Panel::new("Diff", false);
            diff_panel(canvas, before[1], panel, diff, &notes, deck);
        }
        // The mouse points only into the latest diff.
        canvas.traces.targets.retain(|(target, _)| !target.intersects(area));
        canvas.target(area, Hotspot::Panel(Pane::Diff as usize));
        self.draw_diff(canvas, latest[1], deck);
    }

    fn summary(&self, attempt: &Attempt, canvas: &Canvas, half: Rect, deck: &Deck) -> Vec<Listed> {
        let theme = canvas.theme;
        let width = Panel::room(half.width);
        let list = EvidenceList {
            tight: true,
            ..EvidenceList::new(&self.task, Some(attempt), width, theme)
        };
        let mut rows = list.rows(&evidence::measured(attempt), deck);
        if let Some((_, run)) = evidence::checks(Some(attempt)).iter().find_map(Check::objection) {
            let quoted = |line: &str| vec![row!["│ " => theme.border, line => theme.muted]];
            let room =
                usize::from(half.height / 2).saturating_sub(rows.len() + 2).min(FAILURE_ROWS);
            rows.extend(gist(&run.excerpt, room, quoted).into_iter().map(Listed::from));
        }
        rows
    }
}
