//! Telling a person that a task needs them, when no interface is there to do it.

use std::time::Duration;

use super::{Caller, Engine};
use crate::api::Home;
use crate::process::{self, Log, Owner, Pulse, Spec};
use crate::task::Task;

const LIMIT: Duration = Duration::from_secs(30);

/// An attached interface. While there is one, it does the notifying.
pub struct Audience(Engine);

impl Engine {
    pub fn attend(&self) -> Audience {
        let mut board = self.board();
        board.audience += 1;
        board.wake();
        Audience(self.clone())
    }
}

impl Drop for Audience {
    fn drop(&mut self) {
        self.0.board().audience -= 1;
    }
}

/// Runs the user's `notify` command. The task's text reaches it in variables, so none of it is read as shell.
pub(super) fn run_command(caller: &Caller, owner: Owner, task: &Task) {
    let Some(command) = &caller.settings.notify else { return };
    let mut env = caller.env.clone();
    env.set("BRIEFDECK_TASK", task.id.0.to_string());
    env.set("BRIEFDECK_TITLE", process::plain(task.title.as_bytes()));
    env.set("BRIEFDECK_STATE", task.state().name());
    let verdict = task.life.verdict.map(|verdict| verdict.to_string());
    env.set("BRIEFDECK_VERDICT", verdict.unwrap_or_default());
    let cwd = caller.repo.checkout().to_owned();
    let spec = Spec { argv: process::script(command), cwd, env, owner, confinement: None };
    let log = Home::of(&caller.repo).state().join("notify.log");
    tokio::spawn(async move {
        let run =
            async { Ok(process::run(spec, &Log::create(log, Pulse::default())?, LIMIT).await?) };
        super::report(run.await);
    });
}
