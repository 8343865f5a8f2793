//! Hints and a task's advice, as command lines.

use super::text::{self, Text, Tone};
use crate::api::{Error, Hint};
use crate::task::Action;

/// Each hint's command line, beside what it would do.
pub fn table(hints: &[Hint]) -> Vec<Text> {
    text::table(hints.iter().map(|hint| {
        vec![format!("briefdeck {}", arguments(hint)).into(), Tone::Quiet.of(hint.effect())]
    }))
}

/// An error's message, with its hints under it.
pub fn explain(error: &Error) -> Text {
    let hints = table(&error.hints).into_iter();
    hints.fold(error.message.trim_end().into(), |all: Text, hint| all + "\n" + hint.indent(2))
}

fn arguments(hint: &Hint) -> String {
    let (id, action) = match hint {
        Hint::Act { task, action, .. } => (task.0, action),
        Hint::ListTasks => return "status".into(),
        Hint::StopSupervisor => return "stop".into(),
        Hint::TryDemo => return "demo".into(),
    };
    match action {
        Action::Wait => format!("wait {id}"),
        Action::Show => format!("show {id}"),
        Action::Diff => format!("diff {id}"),
        Action::Doctor => "doctor".into(),
        Action::Allow => format!("answer {id} allow"),
        Action::Deny => format!("answer {id} deny"),
        Action::Message => format!("message {id} TEXT"),
        Action::Answer => format!("resume {id} --note TEXT"),
        Action::Resume => format!("resume {id}"),
        Action::Rerun => format!("rerun {id}"),
        Action::Review => format!("review {id}"),
        Action::Redelegate | Action::HandOn => format!("redelegate {id}"),
        Action::Update => format!("update {id}"),
        Action::Escalate => format!("escalate {id}"),
        Action::Revise => format!("revise {id} FILE"),
        Action::Visit => format!("exec {id} -- COMMAND"),
        Action::TakeOver => format!("take-over {id}"),
        Action::Approve => format!("approve {id}"),
        Action::Override => format!("approve {id} --override REASON"),
        Action::AdoptGate => format!("approve {id} --adopt-gate"),
        Action::Retarget => format!("approve {id} --branch NAME"),
        Action::Cancel => format!("cancel {id}"),
        Action::Reopen => format!("reopen {id}"),
        Action::Undo => format!("undo {id}"),
    }
}
