//! States as a symbol and a word, so that colour is never the only sign.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::Panel;
use super::text::{self, Row, row};
use super::theme::Theme;
use crate::task::{State, Task, Verdict, Workflow, WorkflowStatus};

/// The work has ended, and is for a person to decide on in Verify.
pub fn awaits_decision(state: &State) -> bool {
    match state {
        State::Proposed { .. } => state.needs_person(),
        _ => matches!(state, State::Review { .. } | State::Escalated),
    }
}

/// The work has not ended, and needs a person in Workers before it goes on.
pub fn is_held_up(state: &State) -> bool {
    state.needs_person() && !awaits_decision(state)
}

pub fn task(task: &Task, theme: &Theme) -> Row {
    let (symbol, word, style) = parts(task, theme);
    row![format!("{symbol} {word}") => style]
}

/// A task's badge in capitals, for where its state is the headline.
pub fn loud(task: &Task, theme: &Theme) -> Row {
    let (symbol, word, style) = parts(task, theme);
    row![format!("{symbol} {}", word.to_uppercase()) => style.patch(theme.heading)]
}

/// A task's symbol, its word and their style.
pub fn parts(task: &Task, theme: &Theme) -> (&'static str, String, Style) {
    let state = task.state();
    let plain = |style| (state.symbol(), state.name().into(), style);
    match (state, task.life.verdict) {
        _ if state.asks() => ("◐", "asks you".into(), theme.warning),
        (State::Review { obstacle: Some(_) }, _) => ("✗", "did not land".into(), theme.bad),
        (State::Review { .. }, Some(verdict)) => {
            (verdict.symbol(), verdict.to_string(), theme.verdict(verdict))
        }
        (State::Landed { undone_by: Some(_), .. }, _) => plain(theme.muted),
        (State::Queued { .. } | State::Cancelled, _) => plain(theme.muted),
        (State::Working { .. } | State::Verifying | State::Landing, _) => plain(theme.accent),
        (State::Paused { .. } | State::Review { .. }, _) => plain(theme.warning),
        (State::Proposed { .. }, _) if state.needs_person() => plain(theme.warning),
        (State::Proposed { .. }, _) => plain(theme.accent),
        (State::Escalated, _) => plain(theme.bad),
        (State::Landed { .. }, _) => plain(theme.good),
    }
}

pub fn verdict(verdict: Verdict) -> String {
    format!("{} {verdict}", verdict.symbol())
}

pub fn workflow(workflow: &Workflow, theme: &Theme) -> Row {
    match workflow.status {
        WorkflowStatus::Running => row![format!("● {}", workflow.stage) => theme.accent],
        WorkflowStatus::Waiting { .. } => row!["◐ asks you" => theme.warning],
        WorkflowStatus::Done { .. } => row!["✓ done" => theme.good],
        WorkflowStatus::Stopped { .. } => row!["✗ stopped" => theme.bad],
    }
}

pub fn name(task: &Task) -> String {
    format!("{} {}", task.id, task.title)
}

/// Takes a title that the border would cut out of it, and returns it as the panel's first rows.
pub fn spill_title(task: &Task, panel: &mut Panel, area: Rect) -> Vec<Row> {
    const MOST_ROWS: usize = 2;
    let width = Panel::room(area.width);
    if panel.title.width() + panel.status.width() + 3 <= width {
        return Vec::new();
    }
    panel.title = row![task.id];
    let title = text::cut(row![task.title => Style::new().bold()], width * MOST_ROWS - width / 3);
    text::wrap(title, width, 0)
}

/// The model, or the agent when it names none.
pub fn runner(task: &Task) -> String {
    task.model.clone().unwrap_or_else(|| task.agent.clone())
}
