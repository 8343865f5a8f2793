//! Agent adapters: each speaks one program's protocol and reports the same activity.
//!
//! A `command` agent is a process on a terminal. The others are [`Protocol`](session::Protocol)s,
//! which do no I/O: `driver` carries their JSON lines and keeps the clock.

mod acp;
mod billing;
mod bounds;
mod claude;
mod codex;
mod command;
mod diagnose;
mod driver;
mod extensions;
mod fence;
mod pause;
mod pictures;
mod probe;
mod rpc;
mod session;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use billing::{billing_notice, scheduled_environment};
pub use codex::forward_variables;
pub use diagnose::{Diagnostic, Health, diagnose, diagnose_sandbox};
pub use pictures::locate_pictures;
use tempfile::TempPath;
use tokio::sync::mpsc;

use crate::config::{AgentKind, Launch};
use crate::process::{Confinement, Env, Log, Owner, Spec};
use crate::role::Permission;
use crate::task::{LogKind, Pause, Question, Usage};

/// One turn of one conversation.
#[derive(Clone, Debug)]
pub struct Turn {
    pub launch: Launch,
    pub permission: Permission,
    pub prompt: String,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// What that conversation has used so far, since not every agent keeps count.
    pub usage: Usage,
    /// What the model's alias resolved to earlier in this task. It is asked for, and required.
    pub expected_model: Option<String>,
    pub cwd: PathBuf,
    /// The user's own, under whose path the agent keeps what they have set up for this project.
    pub checkout: PathBuf,
    pub env: Env,
    pub owner: Owner,
    pub confinement: Confinement,
    /// Variables that the settings give to commands, though they hold a secret.
    pub passed_variables: Vec<String>,
    /// Commands that need nobody's permission.
    pub checks: Vec<String>,
    /// A log of this turn's own.
    pub log: Log,
    /// Time spent waiting for a person does not count.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEvent {
    Conversation(String),
    /// The agent no longer has the conversation, so the next turn must start a new one.
    ConversationLost,
    Model(String),
    /// The total for the conversation, earlier turns included.
    Usage(Usage),
    /// One at a time: the next comes after this one's answer.
    Asks(Question),
    /// A command has run outside every sandbox.
    Unconfined,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Control {
    Message(String),
    Answer { id: String, allow: bool },
    Input(Vec<u8>),
    Resize { rows: u16, columns: u16 },
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The agent's last message or, for a `command` agent, the end of its output.
    Finished {
        message: String,
    },
    Stopped,
    TimedOut,
    Paused(Pause),
}

/// Runs a turn. When it returns, or is dropped, all its processes are gone.
pub async fn run(
    mut turn: Turn,
    events: mpsc::Sender<TurnEvent>,
    controls: mpsc::Receiver<Control>,
) -> Ending {
    turn.env = billing::environment(&turn.launch, &turn.env);
    let ending = match turn.launch.agent.kind {
        AgentKind::Command => command::run(&turn, events, controls).await,
        AgentKind::Claude => {
            driver::run(claude::prepare(&turn).await, &turn, events, controls).await
        }
        AgentKind::Codex => driver::run(codex::prepare(&turn), &turn, events, controls).await,
        AgentKind::Acp => driver::run(acp::prepare(&turn), &turn, events, controls).await,
    };
    ending.unwrap_or_else(|error| Ending::Paused(pause::cannot_start(&turn.launch, error)))
}

pub fn log_kind(launch: &Launch) -> LogKind {
    match launch.agent.kind {
        AgentKind::Command => LogKind::Terminal,
        _ => LogKind::Activity,
    }
}

/// Whether a later turn can continue a conversation, given an [`TurnEvent::Conversation`].
pub fn resumes(launch: &Launch) -> bool {
    launch.agent.kind != AgentKind::Command
}

/// Whether a [`Control::Message`] reaches the agent.
pub fn steers(launch: &Launch) -> bool {
    launch.agent.kind != AgentKind::Command || launch.agent.interactive
}

/// The argv of the agent's own interface on a conversation, or else of the user's shell.
pub fn take_over(launch: &Launch, conversation: Option<&str>, env: &Env) -> Vec<String> {
    let own = conversation.and_then(|conversation| {
        let mut argv = launch.agent.command.clone();
        let resume = match launch.agent.kind {
            AgentKind::Claude => "--resume",
            AgentKind::Codex => "resume",
            AgentKind::Acp => {
                argv.retain(|word| !matches!(&**word, "acp" | "--acp" | "--experimental-acp"));
                acp::AcpPreset::of(launch)?.resume_flag()
            }
            AgentKind::Command => return None,
        };
        argv.extend([resume, conversation].map(String::from));
        argv.extend(launch.model.iter().flat_map(|model| ["--model".into(), model.clone()]));
        Some(argv)
    });
    let shell = env.get("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh");
    own.unwrap_or_else(|| vec![shell.into()])
}

/// Adds the path that an I/O error is about, which the system leaves out.
fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl Turn {
    /// The model to ask for.
    fn model(&self) -> Option<&str> {
        self.expected_model.as_deref().or(self.launch.model.as_deref())
    }

    fn writes(&self) -> bool {
        self.permission == Permission::Write
    }

    fn is_check(&self, command: &str) -> bool {
        self.checks.iter().any(|check| check.trim() == command.trim())
    }

    /// A file beside the turn's log, where no Worker can change it.
    fn private_file(&self, text: &str) -> io::Result<TempPath> {
        let folder = self.log.path().parent().unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder).map_err(naming(folder))?;
        file.write_all(text.as_bytes())?;
        Ok(file.into_temp_path())
    }

    /// The agent's command, unconfined and with nothing added.
    fn spec(&self) -> Spec {
        Spec {
            argv: self.launch.agent.command.clone(),
            cwd: self.cwd.clone(),
            env: self.env.clone(),
            owner: self.owner,
            confinement: None,
        }
    }
}
