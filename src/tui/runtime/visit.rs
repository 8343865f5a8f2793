//! A shell, or the app, in a task's workspace.

use crate::api::Handover;
use crate::task::TaskId;
use crate::tui::message::Visit;

/// Runs `$1`. If that ends by itself, its last words stay on the screen until they have been read.
const RUN_AND_WAIT: &str = r#"trap 'exit 0' INT
sh -c "$1"
printf '\nIt ended with status %s. Press enter to go back. ' "$?"
read -r _"#;

pub fn argv(visit: &Visit) -> Vec<String> {
    match visit {
        Visit::Shell => {
            let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty());
            vec![shell.unwrap_or_else(|| "/bin/sh".into())]
        }
        Visit::App(command) => ["sh", "-c", RUN_AND_WAIT, "sh", command].map(String::from).into(),
    }
}

/// Says where the person is, and how to get back.
pub fn greeting(task: TaskId, visit: &Visit, handover: &Handover) -> String {
    let port = handover.env.as_ref().and_then(|env| env.get("PORT")).unwrap_or_default();
    match visit {
        Visit::Shell => format!(
            "\nThe workspace of {task}, with PORT={port}. Exit to go back. Edits are verified then.\n"
        ),
        Visit::App(_) => format!(
            "\nThe app of {task}, with PORT={port}: http://localhost:{port}\nctrl-c stops it and goes back.\n"
        ),
    }
}
