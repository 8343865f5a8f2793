//! A shell, the app or the editor in a task's workspace.

use super::own_editor;
use crate::api::Handover;
use crate::task::TaskId;
use crate::tui::message::Visit;

/// Runs its arguments. If they fail, what they said stays on the screen until it has been read.
const RUN_OR_EXPLAIN: &str = r#""$@" && exit
printf '\nYour editor ended with status %s. Check $VISUAL and $EDITOR. Press enter to go back. ' "$?"
read -r _"#;

pub fn argv(visit: &Visit) -> Vec<String> {
    match visit {
        Visit::Shell => {
            let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty());
            vec![shell.unwrap_or_else(|| "/bin/sh".into())]
        }
        Visit::App(command) => ["sh", "-c", command].map(String::from).into(),
        Visit::Editor(place) => {
            let wrapper = ["sh", "-c", RUN_OR_EXPLAIN, "sh"].map(String::from);
            wrapper.into_iter().chain(own_editor::opening_at(place)).collect()
        }
    }
}

/// Says where the person is, and how to get back.
pub fn greeting(task: TaskId, visit: &Visit, handover: &Handover) -> String {
    let port = handover.env.as_ref().and_then(|env| env.get("PORT")).unwrap_or_default();
    match visit {
        Visit::Shell => format!(
            "\nThe workspace of {task}, with PORT={port}. Exit to go back. Edits are verified then.\n"
        ),
        Visit::Editor(_) | Visit::App(_) => String::new(),
    }
}
