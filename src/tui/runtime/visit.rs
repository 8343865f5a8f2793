//! A shell, the app or the editor in a task's workspace.

use super::own_editor;
use crate::api::Handover;
use crate::task::TaskId;
use crate::tui::message::Visit;

/// Runs `$1`. If that ends by itself, its last words stay on the screen until they have been read.
const RUN_AND_WAIT: &str = r#"trap 'exit 0' INT
sh -c "$1"
printf '\nIt ended with status %s. Press enter to go back. ' "$?"
read -r _"#;

/// Runs its arguments. If they fail, what they said stays on the screen in the same way.
const RUN_OR_EXPLAIN: &str = r#""$@" && exit
printf '\nYour editor ended with status %s. Check $VISUAL and $EDITOR. Press enter to go back. ' "$?"
read -r _"#;

pub fn argv(visit: &Visit) -> Vec<String> {
    match visit {
        Visit::Shell => {
            let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty());
            vec![shell.unwrap_or_else(|| "/bin/sh".into())]
        }
        Visit::App(command) => ["sh", "-c", RUN_AND_WAIT, "sh", command].map(String::from).into(),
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
        Visit::Editor(_) => String::new(),
        Visit::App(_) => format!(
            "\nThe app of {task}, with PORT={port}: http://localhost:{port}\nctrl-c stops it and goes back.\n"
        ),
    }
}
