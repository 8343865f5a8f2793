//! Whether an agent is ready to work, and how to mend it if not.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde::Serialize;

use super::acp::AcpPreset;
use super::probe::{Probed, ask, succeeds};
use super::{billing, claude, codex, extensions, pause};
use crate::config::{AgentKind, Extensions, Launch};
use crate::process::{
    self, Confinement, Env, Exit, HomeLayer, Log, Owner, Pulse, Right, Sandbox, Spec,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// `program`, `login`, `sandbox`, `billing` or `extensions`.
    pub topic: String,
    pub health: Health,
    pub fact: String,
    pub mend: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Good,
    Warning,
    /// The agent cannot work.
    Broken,
}

impl Diagnostic {
    pub(super) fn good(topic: &str, fact: impl Into<String>) -> Self {
        Self { topic: topic.into(), health: Health::Good, fact: fact.into(), mend: None }
    }

    pub(super) fn warning(topic: &str, fact: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { health: Health::Warning, mend: Some(mend.into()), ..Self::good(topic, fact) }
    }
}

/// Asks an agent's program about itself. A `command` agent is never run.
pub async fn diagnose(launch: &Launch, env: &Env, checkout: &Path) -> Vec<Diagnostic> {
    let env = &billing::environment(launch, env);
    let (program, login, sandbox) =
        tokio::join!(program(launch, env), login(launch, env), sandbox(launch, env));
    if program.health == Health::Broken {
        return vec![program];
    }
    let set_up = match launch.agent.kind {
        AgentKind::Claude => claude::extensions(launch, env, checkout).await,
        AgentKind::Codex => codex::extensions(launch, env),
        AgentKind::Acp | AgentKind::Command => Vec::new(),
    };
    [Some(program), login, Some(sandbox), billing::diagnose(launch, env)]
        .into_iter()
        .flatten()
        .chain(extensions::diagnose(launch, &set_up))
        .collect()
}

async fn program(launch: &Launch, env: &Env) -> Diagnostic {
    let name = launch.agent.command.first().map_or("", |name| name);
    let mend = format!("Install it, or set `command` under [agents.{}].", launch.agent_name);
    let broken =
        |fact| Diagnostic { health: Health::Broken, ..Diagnostic::warning("program", fact, mend) };
    let is_command = launch.agent.kind == AgentKind::Command;
    if is_command && name.contains('/') && Path::new(name).is_relative() {
        return Diagnostic::good("program", format!("{name}, from each worktree"));
    }
    let Some(path) = env.which(name) else {
        return broken(format!("`{name}` is not installed"));
    };
    let argv = match launch.agent.kind {
        AgentKind::Claude | AgentKind::Codex => with(launch, &["--version"]),
        AgentKind::Acp if AcpPreset::of(launch).is_some() => vec![name.into(), "--version".into()],
        AgentKind::Acp | AgentKind::Command => {
            return Diagnostic::good("program", path.display().to_string());
        }
    };
    match ask(argv, env).await {
        Some(Probed { ok: true, text }) => {
            let version = text.lines().next().unwrap_or_default();
            if !takes_arguments(launch, env).await {
                let fact =
                    format!("{version} is too old to start a task, or refuses its own settings");
                return Diagnostic { mend: Some(format!("Update {name}.")), ..broken(fact) };
            }
            Diagnostic::good("program", format!("{version}, {}", path.display()))
        }
        _ => broken(format!("`{} --version` fails", path.display())),
    }
}

/// Starts the agent as a turn would. With no input it ends at once, and calls no model.
async fn takes_arguments(launch: &Launch, env: &Env) -> bool {
    let arguments = match launch.agent.kind {
        AgentKind::Claude => {
            let no_hooks = r#"--settings={"disableAllHooks":true}"#;
            [claude::stream_arguments(), vec![no_hooks.into(), "--strict-mcp-config".into()]]
                .concat()
        }
        AgentKind::Codex => codex::server_arguments(Extensions::None),
        AgentKind::Acp | AgentKind::Command => return true,
    };
    let argv = [launch.agent.command.clone(), arguments].concat();
    ask(argv, env).await.is_none_or(|probed| probed.ok)
}

/// Whether the agent is logged in. An ACP agent cannot be asked without opening a conversation.
async fn login(launch: &Launch, env: &Env) -> Option<Diagnostic> {
    let (words, health) = match launch.agent.kind {
        AgentKind::Claude => (["auth", "status"], Health::Broken),
        // A provider of the user's own needs no login.
        AgentKind::Codex => (["login", "status"], Health::Warning),
        AgentKind::Acp | AgentKind::Command => return None,
    };
    let mend = format!("{}.", pause::login(launch));
    Some(match ask(with(launch, &words), env).await?.ok {
        true => Diagnostic::good("login", "logged in"),
        false => Diagnostic { health, ..Diagnostic::warning("login", "not logged in", mend) },
    })
}

async fn sandbox(launch: &Launch, env: &Env) -> Diagnostic {
    let asks = "its sandbox cannot start, so commands are put to you";
    match (launch.agent.kind, process::sandbox()) {
        (AgentKind::Claude, _) if !claude::sandbox_works(env).await => {
            Diagnostic::warning("sandbox", asks, claude::SANDBOX_MEND)
        }
        (AgentKind::Codex, _) if !succeeds(with(launch, &["sandbox", "true"]), env).await => {
            Diagnostic::warning(
                "sandbox",
                asks,
                "Allow user namespaces; `codex sandbox true` shows the error.",
            )
        }
        (AgentKind::Claude | AgentKind::Codex, sandbox) if process::sandboxes_nest() => {
            Diagnostic::good("sandbox", format!("its own, inside {sandbox}"))
        }
        (AgentKind::Claude | AgentKind::Codex, _) => Diagnostic::good("sandbox", "its own"),
        (_, Sandbox::Unavailable { why, mend }) => {
            Diagnostic::warning("sandbox", format!("unconfined: {why}"), mend)
        }
        (_, sandbox) => Diagnostic::good("sandbox", sandbox.to_string()),
    }
}

fn with(launch: &Launch, words: &[&str]) -> Vec<String> {
    launch.agent.command.iter().cloned().chain(words.iter().map(|&word| word.into())).collect()
}

/// Proves the sandbox of checks by running a script in it, which may write one folder and not another.
pub async fn diagnose_sandbox(env: &Env) -> Diagnostic {
    let sandbox = process::sandbox();
    if let Sandbox::Unavailable { why, mend } = sandbox {
        return Diagnostic::warning("sandbox", format!("checks run unconfined: {why}"), mend);
    }
    let fact = format!("checks are confined by {sandbox}");
    match try_sandbox(env).await {
        Err(said) => {
            let fact = format!("{sandbox} does not hold a trial command: {said}");
            Diagnostic { health: Health::Broken, ..Diagnostic::good("sandbox", fact) }
        }
        Ok(_) if sandbox == Sandbox::Landlock => Diagnostic::warning(
            "sandbox",
            format!("{fact}, which cannot stop a change of a file's mode"),
            "Install bubblewrap, and allow user namespaces.",
        ),
        Ok(Right::Private) => Diagnostic::good(
            "sandbox",
            format!("{fact}, with a private layer over the home folder"),
        ),
        Ok(_) => Diagnostic::good("sandbox", format!("{fact}, and the home folder is read-only")),
    }
}

/// The right that the trial had in the home folder, or what went wrong.
async fn try_sandbox(env: &Env) -> io::Result<Right> {
    let folder = tempfile::tempdir()?;
    let [open, closed] = ["open", "closed"].map(|name| folder.path().join(name));
    fs::create_dir(&open)?;
    fs::create_dir(&closed)?;
    fs::write(closed.join("key"), "key\n")?;
    let confinement = Confinement {
        writable: vec![open.clone()],
        hidden: vec![closed],
        home_layer: Some(HomeLayer { folder: folder.path().join("layer"), keeps_writes: false }),
        network: true,
        ..Confinement::default()
    };
    let home = env.path("HOME").and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let right = confinement.access(env).right(&home);
    let script = "echo > new && ! (read key < ../closed/key) && ! (echo > ../closed/new)";
    let argv = ["/bin/sh", "-c", script].map(String::from).into();
    let owner = Owner::of(&open);
    let spec = Spec { argv, cwd: open, env: env.clone(), owner, confinement: Some(confinement) };
    let log = Log::create(folder.path().join("log"), Pulse::default())?;
    let exit = process::run(spec, &log, Duration::from_secs(20)).await?.exit;
    let said = process::tail(log.path(), 400)?;
    // Overlayfs leaves a folder that its owner cannot enter.
    crate::git::disk::make_writable(folder.path());
    if exit == Exit::Code(0) {
        Ok(right)
    } else {
        Err(io::Error::other(format!("{} ({exit})", said.trim())))
    }
}
