//! The API keys that an agent would bill in place of a subscription.

use super::acp::AcpPreset;
use super::{Diagnostic, probe};
use crate::config::{AgentKind, Launch};
use crate::process::Env;

/// Says so when a key in the environment will be billed in place of a subscription.
pub fn billing_notice(launch: &Launch, env: &Env) -> Option<String> {
    let Diagnostic { fact, mend, .. } = diagnose(launch, env)?;
    Some(format!("{fact}. {}", mend?))
}

pub fn diagnose(launch: &Launch, env: &Env) -> Option<Diagnostic> {
    let is_set = |key: &&&str| env.get(key).is_some_and(|value| !value.is_empty());
    let key = keys(launch, env).iter().find(is_set).filter(|_| launch.agent.api_key)?;
    let name = &launch.agent_name;
    let fact = format!("{key} is set, so {name} bills that API key and not a subscription");
    let mend = format!("To use a subscription, set `api_key = false` under [agents.{name}].");
    Some(Diagnostic::warning("billing", fact, mend))
}

/// The environment that the agent gets: without its keys, if the settings leave those out.
pub fn environment(launch: &Launch, env: &Env) -> Env {
    let mut given = env.clone();
    if !launch.agent.api_key {
        keys(launch, env).iter().for_each(|key| given.remove(key));
    }
    given
}

/// `env` with what a login shell adds to it, as a scheduler's jobs start in one.
pub async fn scheduled_environment(env: &Env) -> Env {
    let printed = probe::ask(["/bin/sh", "-lc", "env"].map(String::from).into(), env).await;
    let mut scheduled = env.clone();
    let lines = printed.iter().flat_map(|printed| printed.text.lines());
    for (name, value) in lines.filter_map(|line| line.split_once('=')) {
        scheduled.set(name, value);
    }
    scheduled
}

fn keys(launch: &Launch, env: &Env) -> &'static [&'static str] {
    match (launch.agent.kind, AcpPreset::of(launch)) {
        (AgentKind::Claude, _) => &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"],
        (AgentKind::Acp, Some(AcpPreset::Gemini)) if !gemini_uses_account(env) => {
            &["GEMINI_API_KEY"]
        }
        // Codex's app-server takes its login from `codex login` alone.
        _ => &[],
    }
}

fn gemini_uses_account(env: &Env) -> bool {
    let home = env.path("GEMINI_CLI_HOME").or_else(|| env.path("HOME"));
    let settings =
        home.and_then(|home| std::fs::read_to_string(home.join(".gemini/settings.json")).ok());
    settings.is_some_and(|settings| settings.contains("\"oauth-personal\""))
}
