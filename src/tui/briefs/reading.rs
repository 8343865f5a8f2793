//! A brief as the Worker will get it.

use ratatui::style::Style;

use crate::api::{CommandRun, Reading, Result};
use crate::brief::{Severity, Suggestion};
use crate::evidence;
use crate::task::Outcome;
use crate::tui::canvas::Canvas;
use crate::tui::command::{Availability, Command, require};
use crate::tui::decide;
use crate::tui::overlay::{Overlay, Pager};
use crate::tui::text::{self, Row, row, span};
use crate::tui::theme::Theme;

/// How many lines of its output a failed trial shows.
const FAILURE_LINES: usize = 3;

/// How a brief reads while it is written, and how its checks went when they were tried.
#[derive(Default)]
pub struct LiveReading {
    /// The text that `reading` is of.
    pub text: String,
    reading: Option<Result<Vec<Reading>>>,
    trials: Vec<CommandRun>,
    pub trying: bool,
    /// Its checks are tried on a task's work, and not on the base.
    pub is_of_fix: bool,
}

impl LiveReading {
    pub fn readings(&self) -> &[Reading] {
        self.reading.as_ref().and_then(|reading| reading.as_deref().ok()).unwrap_or_default()
    }

    pub fn show(&mut self, text: &str, readings: Result<Vec<Reading>>) {
        self.text = text.into();
        self.reading = Some(readings);
    }

    pub fn start_trial(&mut self) {
        self.trying = true;
        self.trials.clear();
    }

    pub fn end_trial(&mut self, readings: &Result<Vec<Reading>>) {
        self.trying = false;
        self.trials =
            readings.iter().flatten().flat_map(|reading| reading.trials.clone()).collect();
    }

    pub fn check(&self, command: Command) -> Availability {
        let has_prompt = || self.readings().iter().any(|reading| !reading.prompt.is_empty());
        match command {
            Command::TryChecks => require(!self.trying, "Its checks are running."),
            Command::Prompt => {
                require(has_prompt(), "There is no prompt until the brief can be read.")
            }
            _ => Ok(()),
        }
    }

    pub fn prompt(&self) -> Overlay {
        let prompts: Vec<_> =
            self.readings().iter().map(|reading| reading.prompt.as_str()).collect();
        Pager::markdown("The exact prompt", prompts.join("\n---\n\n"))
    }

    pub fn rows(&self, canvas: &Canvas, width: usize) -> Vec<Row> {
        rows(self, canvas, width)
    }

    fn tried_on(&self) -> &'static str {
        if self.is_of_fix { "on the work" } else { "on the base" }
    }
}

fn rows(live: &LiveReading, canvas: &Canvas, width: usize) -> Vec<Row> {
    let theme = &canvas.theme;
    let readings = match &live.reading {
        None => {
            let waiting = "Its scope, checks and problems show here as you write.";
            return text::prose(waiting, theme.muted, width);
        }
        Some(Err(error)) => {
            let hints = decide::hint_rows(&error.hints, canvas.keys, theme, width);
            return [text::marked("✗ ", theme.bad, &error.message, width), hints].concat();
        }
        Some(Ok(readings)) => readings,
    };
    let mut sections = Vec::new();
    for reading in readings {
        let brief = &reading.brief;
        if readings.len() > 1 {
            sections.push(text::prose(&brief.title, theme.heading.patch(theme.accent), width));
        }
        let runner = [&brief.role, &brief.tier, &brief.agent, &brief.model];
        let runner = text::dotted(runner.into_iter().flatten().cloned());
        let listed = |title, mark, items: &[String]| {
            let item = |item: &String| text::marked(mark, theme.muted, item, width);
            titled(title, items.iter().flat_map(item).collect(), theme)
        };
        sections.extend([
            if runner.is_empty() { Vec::new() } else { text::prose(&runner, theme.muted, width) },
            problems(reading, theme, width),
            titled("Scope", scope(reading, theme, width), theme),
            listed("Out of scope", "– ", &brief.out_of_scope),
            listed("After", "↳ ", &brief.after),
            titled("Checks", checks(live, &brief.checks, theme, width), theme),
            titled("Held out", checks(live, &brief.held_out, theme, width), theme),
            titled("Suggested", suggestions(reading, theme, width), theme),
            listed("For you to judge", "□ ", &brief.criteria),
        ]);
    }
    let has_checks = readings.iter().any(|reading| !reading.brief.checks.is_empty());
    if has_checks && live.trials.is_empty() && !live.trying {
        sections.push(canvas.way(
            Command::TryChecks,
            &format!("try the checks {}", live.tried_on()),
            width,
        ));
    }
    sections.retain(|section| !section.is_empty());
    sections.join(&Row::default())
}

fn titled(title: &str, mut rows: Vec<Row>, theme: &Theme) -> Vec<Row> {
    if !rows.is_empty() {
        rows.insert(0, row![title => theme.heading]);
    }
    rows
}

fn problems(reading: &Reading, theme: &Theme, width: usize) -> Vec<Row> {
    let problems = reading.brief.problems.iter().filter(|problem| problem.suggestion.is_none());
    let rows = problems.flat_map(|problem| {
        let mark = match problem.severity {
            Severity::Error => span("✗ ", theme.bad),
            Severity::Warning => span("! ", theme.warning),
        };
        let line =
            if problem.line > 1 { format!(" (line {})", problem.line) } else { String::new() };
        text::bullet(mark, &format!("{}{line}", problem.message), Style::new(), width)
    });
    rows.collect()
}

fn suggestions(reading: &Reading, theme: &Theme, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for problem in &reading.brief.problems {
        let Some(Suggestion { command, caution }) = &problem.suggestion else { continue };
        rows.extend(text::bullet(span("? ", theme.warning), command, Style::new(), width));
        let note = caution.as_ref().map_or(String::new(), |caution| format!(": {caution}"));
        rows.extend(text::bullet(
            "  ".into(),
            &format!("line {}{note}", problem.line),
            theme.muted,
            width,
        ));
    }
    rows
}

fn scope(reading: &Reading, theme: &Theme, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for entry in &reading.entries {
        let (mark, note) = if entry.exists { ("✓ ", "") } else { ("+ ", "new") };
        let path = text::cut_path(&entry.path, width.saturating_sub(note.len() + 3));
        rows.push(text::spread(row![mark => theme.good, path], row![note => theme.muted], width));
        rows.extend(
            entry.waits_for.map(|task| row![format!("  ! waits for {task}") => theme.warning]),
        );
    }
    rows
}

fn checks(live: &LiveReading, commands: &[String], theme: &Theme, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for command in commands {
        let run =
            live.trials.iter().find(|trial| trial.command == *command).map(|trial| &trial.run);
        let mark = match run {
            Some(run) => span(&format!("{} ", run.outcome.symbol()), theme.outcome(run.outcome)),
            None => span(if live.trying { "… " } else { "$ " }, theme.muted),
        };
        rows.extend(text::bullet(mark, command, Style::new(), width));
        let Some(run) = run else { continue };
        let meaning = match run.outcome {
            outcome if live.is_of_fix => format!("{outcome} on the work"),
            Outcome::Passed => "green on the base already".into(),
            Outcome::Failed { .. } => "red on the base, so it can prove the work".into(),
            outcome => format!("{outcome} on the base"),
        };
        rows.extend(text::bullet("  ".into(), &meaning, theme.muted, width));
        let quoted = |line| text::cut(row!["  │ " => theme.border, line => theme.muted], width);
        let most = if run.passed() { 0 } else { FAILURE_LINES };
        rows.extend(evidence::gist(&run.excerpt, most).into_iter().map(quoted));
    }
    rows
}
