//! States as a symbol and a word, so that colour is never the only sign.

use super::text::{Row, row};
use super::theme::Theme;
use crate::task::{PauseKind, State, Task, Workflow, WorkflowStatus};

pub fn task(task: &Task, theme: &Theme) -> Row {
    let (text, style) = match (task.state(), task.life.verdict) {
        (State::Queued { .. }, _) => ("○ queued", theme.muted),
        (State::Working { question: None }, _) => ("● working", theme.accent),
        (State::Working { .. }, _) => ("◐ asks you", theme.warning),
        (State::Paused { pause }, _) if pause.kind == PauseKind::Question => {
            ("◐ asks you", theme.warning)
        }
        (State::Paused { .. }, _) => ("‖ paused", theme.warning),
        (State::Verifying, _) => ("◇ verifying", theme.accent),
        (State::Review { obstacle: Some(_) }, _) => ("✗ did not land", theme.bad),
        (State::Review { .. }, Some(verdict)) => {
            return row![format!("{} {verdict}", verdict.symbol()) => theme.verdict(verdict)];
        }
        (State::Review { .. }, None) => ("◆ review", theme.warning),
        (State::Escalated, _) => ("↑ escalated", theme.bad),
        (State::Landing, _) => ("↓ landing", theme.accent),
        (State::Landed { undone_by: None, .. }, _) => ("✓ landed", theme.good),
        (State::Landed { .. }, _) => ("↺ undone", theme.muted),
        (State::Cancelled, _) => ("– cancelled", theme.muted),
    };
    row![text => style]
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

pub fn attempt(task: &Task) -> String {
    format!("attempt {}/{}", task.life.attempt, task.life.last_attempt())
}

/// The model, or the agent when it names none.
pub fn runner(task: &Task) -> String {
    task.model.clone().unwrap_or_else(|| task.agent.clone())
}
