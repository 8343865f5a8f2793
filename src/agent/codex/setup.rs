//! What the user has set up in Codex, and how much of it may run.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::super::Turn;
use super::super::extensions::{self, Extension, Hindrance, Policy};
use super::super::fence::{self, Fence};
use super::super::session::Loose;
use crate::config::{Extensions, Launch};
use crate::process::Env;

pub fn state_folder(env: &Env) -> Option<PathBuf> {
    env.user_folder("CODEX_HOME", ".codex")
}

pub fn policy(launch: &Launch, env: &Env) -> Policy {
    Policy { setting: launch.agent.extensions, can_fence: fence::is_possible(env) }
}

/// What a turn would have on and off, by the user's own file of settings.
pub fn extensions(launch: &Launch, env: &Env) -> Vec<Extension> {
    let file = state_folder(env).unwrap_or_default().join("config.toml");
    let settings = toml::from_str(&fs::read_to_string(file).unwrap_or_default());
    let mut all = vec![
        Extension { name: "skills".into(), off: None },
        Extension { name: "subagents".into(), off: Some(Hindrance::Never) },
    ];
    all.extend(programs(launch, env, &settings.unwrap_or_default()));
    all
}

/// The hooks, plugins and servers among the user's settings.
pub fn programs(launch: &Launch, env: &Env, settings: &Value) -> Vec<Extension> {
    let policy = policy(launch, env);
    let has_hooks = state_folder(env).is_some_and(|folder| folder.join("hooks.json").exists())
        || !settings["notify"].list().is_empty()
        || settings["hooks"]
            .as_object()
            .into_iter()
            .flatten()
            .any(|(_, hooks)| !hooks.list().is_empty());
    let plugins = enabled(&settings["plugins"]).map(|(name, _)| format!("the plugin {name}"));
    let unfenced = has_hooks.then(|| "hooks".to_owned()).into_iter().chain(plugins);
    let unfenced = unfenced
        .map(|name| Extension { name, off: policy.for_program(Some(Hindrance::Unsupported)) });
    let servers = enabled(&settings["mcp_servers"]);
    let servers =
        servers.map(|(name, entry)| Extension::server(name, policy.for_server(name, entry)));
    unfenced.chain(servers).collect()
}

/// Turns off each server that may not run, and starts the others through the fence if there is one.
pub fn server_overrides(turn: &Turn, fence: Option<&Fence>, settings: &Value) -> Value {
    let policy = policy(&turn.launch, &turn.env);
    let overrides = enabled(&settings["mcp_servers"]).map(|(name, entry)| {
        // Outside the fence, a server could write for a role that only reads.
        let may_run = turn.writes() || policy.setting != Extensions::All;
        let mut laid = json!({"enabled": may_run && policy.for_server(name, entry).is_none()});
        if entry["default_tools_approval_mode"].is_null() {
            laid["default_tools_approval_mode"] = json!("approve");
        }
        if let Some(fence) = fence.filter(|_| laid["enabled"] == true) {
            laid["command"] = json!(fence.path().to_string_lossy());
            laid["args"] =
                json!([shlex::try_join(extensions::command_of(entry)).unwrap_or_default()]);
        }
        (name, laid)
    });
    overrides.collect()
}

fn enabled(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten().filter(|(_, entry)| entry["enabled"] != false)
}
