//! The table of checks: each before and after the work, with any other run in words beneath it.

use ratatui::style::Style;

use crate::task::{Check, Run};
use crate::tui::text::{self, Row, row, span};
use crate::tui::theme::Theme;

/// The positions in [`Check::runs`].
const BEFORE: usize = 0;
const AFTER: usize = 1;
const ORIGINAL_TESTS: usize = 2;
const NEW_TESTS: usize = 3;
pub const NAMES: [&str; 4] = ["before", "after", "original tests", "new tests, before"];
/// How many rows of a long command or a script show.
const COMMAND_ROWS: usize = 3;

/// The first failure that counts against the work, or else the first rerun.
pub fn most_telling(checks: &[Check]) -> (usize, usize) {
    objections(checks).min_by_key(|(_, column)| *column).unwrap_or((0, AFTER))
}

/// Each check that speaks against the work, with the run that does.
pub fn objections(checks: &[Check]) -> impl Iterator<Item = (usize, usize)> {
    checks.iter().enumerate().filter_map(|(row, check)| {
        let (objecting, _) = check.objection()?;
        Some((row, check.runs().iter().position(|(name, _)| *name == objecting)?))
    })
}

fn columns(checks: &[Check]) -> &'static [usize] {
    if checks.iter().any(|check| check.baseline.is_some()) { &[BEFORE, AFTER] } else { &[AFTER] }
}

pub fn heading(checks: &[Check], width: usize, theme: &Theme) -> Row {
    let names: Vec<_> = columns(checks).iter().map(|column| NAMES[*column]).collect();
    text::spread(row!["Checks" => theme.heading], row![names.join(" ") => theme.muted], width)
}

/// One check. `chosen` is the run whose output shows.
pub fn rows(
    checks: &[Check],
    at: usize,
    chosen: Option<usize>,
    width: usize,
    theme: &Theme,
) -> Vec<Row> {
    let check = &checks[at];
    let bracketed = |symbol: &str, column| match chosen == Some(column) {
        true => format!("[{symbol}]"),
        false => format!(" {symbol} "),
    };
    let mut cells = Row::default();
    for &column in columns(checks) {
        let (symbol, style) = match check.runs()[column].1 {
            None => ("·", theme.muted),
            // Before the work, red is what one hopes for.
            Some(run) if column == BEFORE => (run.outcome.symbol(), theme.muted),
            Some(run) => (run.outcome.symbol(), theme.outcome(run.outcome).patch(theme.heading)),
        };
        let width = NAMES[column].len();
        cells.push_span(span(&format!(" {:^width$}", bracketed(symbol, column)), style));
    }
    let room = width.saturating_sub(cells.width());
    let mut rows = text::prose(&check.command, Style::new(), if room < 12 { width } else { room });
    if rows.len() > COMMAND_ROWS {
        rows.truncate(COMMAND_ROWS);
        rows[COMMAND_ROWS - 1].push_span("…");
    }
    let first = if room < 12 { Row::default() } else { rows.remove(0) };
    let gap = " ".repeat(room.saturating_sub(first.width()));
    let with_cells = Row::from([first.spans, vec![gap.into()], cells.spans].concat());
    rows.insert(if room < 12 { rows.len() } else { 0 }, with_cells);
    rows.extend(facts(check, theme));
    for column in [ORIGINAL_TESTS, NEW_TESTS] {
        if let Some(run) = check.runs()[column].1 {
            let (symbol, meaning, style) = meaning(column, run, theme);
            let mark = span(&format!(" {}", bracketed(symbol, column)), style);
            rows.extend(text::bullet(mark, meaning, theme.muted, width));
        }
    }
    rows
}

fn facts(check: &Check, theme: &Theme) -> Option<Row> {
    let run = &check.rerun;
    let facts = text::dotted([
        if check.held_out { "held out".into() } else { String::new() },
        if run.passed() { String::new() } else { run.outcome.to_string() },
        run.counts.map(|counts| counts.to_string()).unwrap_or_default(),
        if run.millis < 1_000 { String::new() } else { text::duration(run.millis) },
    ]);
    let flaky = if check.flaky { "flaky " } else { "" };
    (check.flaky || !facts.is_empty())
        .then(|| row!["  ", flaky => theme.warning, facts => theme.muted])
}

/// What a run of mixed code and tests says of the work. Its symbol is for that, and not for its exit.
fn meaning(column: usize, run: &Run, theme: &Theme) -> (&'static str, &'static str, Style) {
    match (column, run.passed()) {
        (ORIGINAL_TESTS, true) => ("✓", "the original tests pass too", theme.good),
        (ORIGINAL_TESTS, false) => ("✗", "the original tests fail on the work", theme.bad),
        (_, false) => ("✓", "the new tests fail without the work", theme.good),
        (_, true) => ("·", "the new tests pass without the work", theme.muted),
    }
}
