//! A whole log in a window, and stepping through the failures in the output of checks.

use ratatui::layout::Rect;
use regex::RegexBuilder;

use super::{Overlay, window};
use crate::evidence;
use crate::tui::canvas::{Canvas, Panel};
use crate::tui::log::{LogSource, Logs};
use crate::tui::text::{self, Query, row};

pub struct TitledLog {
    pub title: String,
    pub source: LogSource,
    /// What finds its failures, if it is of a run that failed.
    pub failures: Option<Query>,
}

pub struct LogWindow {
    shown: TitledLog,
    /// The logs whose failures come after this one's.
    others: Vec<TitledLog>,
    /// The next failure has been asked for, so a miss goes on to the next log.
    is_stepping: bool,
}

/// What finds each failure in the log that this is the excerpt of.
pub fn failures_like(excerpt: &str) -> Option<Query> {
    let mut pattern = RegexBuilder::new(evidence::failure_pattern(excerpt));
    let pattern = pattern.multi_line(true).crlf(true).build().ok()?;
    Some(Query { text: String::new(), pattern })
}

impl LogWindow {
    /// Opens at the first failure, or else at the end.
    pub fn open(shown: TitledLog, others: Vec<TitledLog>, logs: &mut Logs) -> Overlay {
        shown.failures.iter().for_each(|query| logs.seek_first(&shown.source, query));
        Overlay::Log(Box::new(Self { shown, others, is_stepping: false }))
    }

    pub fn source(&self) -> &LogSource {
        &self.shown.source
    }

    pub fn has_failures(&self) -> bool {
        self.shown.failures.is_some()
    }

    pub fn next_failure(&mut self, logs: &mut Logs) {
        self.is_stepping = true;
        let TitledLog { source, failures, .. } = &self.shown;
        failures.iter().for_each(|query| logs.seek(&source.path, query, false, false));
    }

    /// Past a log's last failure comes the first of the next log. Returns whether that is this one again.
    pub fn go_round(&mut self, logs: &mut Logs) -> bool {
        if !std::mem::take(&mut self.is_stepping) {
            return false;
        }
        if let Some(next) = self.others.first_mut() {
            std::mem::swap(&mut self.shown, next);
            self.others.rotate_left(1);
        }
        self.shown.failures.iter().for_each(|query| logs.seek_first(&self.shown.source, query));
        self.others.is_empty()
    }

    pub fn draw(&self, canvas: &mut Canvas, screen: Rect, logs: &mut Logs, search: Option<&Query>) {
        let TitledLog { title, source, failures } = &self.shown;
        let mut panel = Panel::new(title, true);
        if !self.others.is_empty() {
            let more = format!("{} failed too", text::count(self.others.len(), "other"));
            panel.status = row![more => canvas.theme.muted];
        }
        let inside = window(canvas, screen, panel);
        logs.draw(canvas, inside, source, false);
        canvas.highlight(inside, search.or(failures.as_ref()));
    }
}
