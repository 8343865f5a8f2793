//! The output of a check or of the gate: which shows, and how much of it.

use std::path::Path;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Pane, ShownTask, table};
use crate::brief::block;
use crate::evidence;
use crate::task::{Obstacle, Outcome, PullStatus, Run};
use crate::tui::canvas::{Canvas, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::log::LogSource;
use crate::tui::overlay::{LogWindow, Overlay, Pager, TitledLog, failures_like};
use crate::tui::text::{self, Row, row};

/// What one command printed.
#[derive(PartialEq)]
pub struct Printout<'a> {
    title: String,
    /// How it ended, where that is known.
    outcome: Option<Outcome>,
    pub has_failed: bool,
    excerpt: &'a str,
    log: Option<&'a Path>,
}

impl<'a> Printout<'a> {
    pub fn of(title: String, run: &'a Run) -> Self {
        let Run { outcome, excerpt, log, .. } = run;
        Self { title, outcome: Some(*outcome), has_failed: !run.passed(), excerpt, log: Some(log) }
    }

    fn titled_log(&self) -> Option<TitledLog> {
        let failures = self.has_failed.then(|| failures_like(self.excerpt)).flatten();
        Some(TitledLog { title: self.title.clone(), source: LogSource::lines(self.log?), failures })
    }

    /// Opens all of it. The failures of `others` come after its own.
    pub fn open(&self, others: &[Printout], deck: &mut Deck) {
        let others = others.iter().filter(|other| *other != self).filter_map(Printout::titled_log);
        deck.overlays.push(match self.titled_log() {
            Some(log) => LogWindow::open(log, others.collect(), &mut deck.logs),
            None => Pager::markdown(&self.title, block(self.excerpt)),
        });
    }
}

/// The output of what refused a landing, unless that is held out.
pub fn refusal(obstacle: &Obstacle) -> Option<Printout<'_>> {
    let (command, excerpt, log) = match obstacle {
        Obstacle::Gate { command, output, log, held_out: false, .. } => {
            (command.as_str(), output, log.as_deref())
        }
        Obstacle::Hook { output } => ("git commit", output, None),
        _ => return None,
    };
    Some(Printout {
        title: format!("landing · {command}"),
        outcome: None,
        has_failed: true,
        excerpt,
        log,
    })
}

/// An obstacle in words, less the output that has a panel of its own.
pub fn without_output(obstacle: &Obstacle) -> String {
    let words = obstacle.to_string();
    let lead = refusal(obstacle).and_then(|printed| words.strip_suffix(printed.excerpt));
    lead.map_or_else(|| words.clone(), |lead| format!("{}.", lead.trim_end_matches([':', '\n'])))
}

impl ShownTask {
    /// The check and run whose output shows: the chosen one, or else the one that tells most.
    pub(super) fn cell(&self) -> (usize, usize) {
        self.run.unwrap_or_else(|| table::most_telling(self.checks()))
    }

    fn printout_at(&self, (row, column): (usize, usize)) -> Option<Printout<'_>> {
        let check = self.checks().get(row)?;
        let title = format!("{} · {}", table::NAMES[column], check.command);
        Some(Printout::of(title, check.runs()[column].1?))
    }

    fn running(&self) -> Option<Printout<'_>> {
        let progress = self.task.progress.as_ref()?;
        let log = Some(progress.log.as_deref()?);
        Some(Printout {
            title: progress.text.clone(),
            outcome: None,
            has_failed: false,
            excerpt: "",
            log,
        })
    }

    pub(super) fn is_running(&self) -> bool {
        self.running().is_some()
    }

    /// What the output panel is about.
    pub(super) fn output(&self) -> Option<Printout<'_>> {
        let later =
            || self.later_failures().take(self.job + 1).last().filter(|_| self.run.is_none());
        self.running().or_else(later).or_else(|| self.printout_at(self.cell()))
    }

    /// What has failed since the verdict: the landing, or the CI of the pull request.
    fn later_failures(&self) -> impl Iterator<Item = Printout<'_>> {
        let state = self.task.state();
        let jobs = state.pull_status().into_iter().flat_map(PullStatus::failed_jobs);
        let jobs = jobs.map(|job| Printout {
            title: format!("CI · {}", job.name),
            outcome: None,
            has_failed: true,
            excerpt: &job.output,
            log: None,
        });
        state.obstacle().and_then(refusal).into_iter().chain(jobs)
    }

    /// All that speaks against the work.
    pub(super) fn failures(&self) -> Vec<Printout<'_>> {
        let checks = table::objections(self.checks()).filter_map(|cell| self.printout_at(cell));
        self.later_failures().chain(checks).collect()
    }

    /// The log that the panel scrolls through, if it has one.
    pub(super) fn log(&self) -> Option<&Path> {
        self.output()?.log
    }

    /// The excerpt that stands for the log, which it does until the panel is focused.
    pub(super) fn excerpt(&self) -> Option<&str> {
        let Printout { excerpt, log, .. } = self.output()?;
        let is_whole = self.focus == Pane::Output || excerpt.trim().is_empty();
        (!is_whole || log.is_none()).then_some(excerpt)
    }

    pub(super) fn read_output(&self, deck: &mut Deck) {
        self.output().inspect(|printed| printed.open(&self.failures(), deck));
    }

    pub(super) fn read_failures(&self, deck: &mut Deck) {
        let failures = self.failures();
        let shown = failures.iter().find(|failure| Some(*failure) == self.output().as_ref());
        shown.or(failures.first()).inspect(|first| first.open(&failures, deck));
    }

    /// As the panel gets the focus, its log opens where the excerpt was.
    pub(super) fn scroll_to_failure(&self, deck: &mut Deck) {
        if let Some(TitledLog { source, failures: Some(query), .. }) =
            self.output().as_ref().and_then(Printout::titled_log)
        {
            deck.logs.seek_first(&source, &query);
        }
    }

    pub(super) fn draw_output(&self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let theme = canvas.theme;
        let focused = self.focus == Pane::Output;
        let Some(printed) = self.output() else { return };
        let status = match printed.outcome {
            Some(outcome) => row![outcome => theme.outcome(outcome)],
            None if printed.has_failed => row!["failed" => theme.bad],
            None => row!["live" => theme.accent],
        };
        let key = canvas.keys.label(Command::Output);
        let corner = row![key => theme.accent, " all of it" => theme.muted];
        let panel = Panel { status, corner, ..Panel::new(&printed.title, focused) };
        let inside = canvas.panel(area, panel);
        // A log is laid out for one size at a time.
        let is_in_window = matches!(deck.overlays.first(), Some(Overlay::Log(_)));
        match (self.excerpt(), printed.log) {
            (Some(excerpt), _) => {
                let rows = gist(excerpt, inside.height.into(), |line| wrapped(line, inside.width));
                canvas.rows(inside, &rows);
            }
            (None, Some(log)) if !is_in_window => {
                deck.logs.draw(canvas, inside, &LogSource::lines(log), false)
            }
            (None, _) => {}
        }
        canvas.highlight(inside, deck.search.as_ref().filter(|_| focused));
    }
}

/// A line of output. One that is only a rule is cut instead.
pub fn wrapped(line: &str, width: u16) -> Vec<Row> {
    match line.contains(char::is_alphanumeric) {
        true => text::prose(line, Style::new(), width.into()),
        false => vec![text::cut(row![line], width.into())],
    }
}

/// The lines of an excerpt that tell most and fit in `room` rows, in their own order. While some
/// are left out, no line takes more than a third of the rows.
pub fn gist(excerpt: &str, mut room: usize, rows: impl Fn(&str) -> Vec<Row>) -> Vec<Row> {
    let lines = evidence::most_telling_first(excerpt).into_iter();
    let mut lines: Vec<_> = lines.map(|(at, line)| (at, rows(line))).collect();
    let fits = lines.iter().map(|(_, rows)| rows.len()).sum::<usize>() <= room;
    let each = if fits { room } else { (room / 3).max(2) };
    for (_, rows) in &mut lines {
        rows.truncate(each.min(room));
        room -= rows.len();
    }
    lines.sort_by_key(|(at, _)| *at);
    lines.into_iter().flat_map(|(_, rows)| rows).collect()
}
