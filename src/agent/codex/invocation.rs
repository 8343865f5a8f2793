//! How Codex is started, and the settings that its thread gets over the user's own.

use std::io;

use serde_json::{Map, Value, json};

use super::super::Turn;
use super::super::bounds::Nested;
use super::super::fence::Fence;
use super::super::session::Loose;
use super::Codex;
use super::setup::{self, policy, state_folder};
use crate::config::Extensions;
use crate::process::{self, Right, Spec};

const PROFILE: &str = "briefdeck";

pub fn server_arguments(extensions: Extensions) -> Vec<String> {
    let settings = [
        // A subagent's thread would be taken for the main one.
        "agents.enabled=false",
        // Without a network it would retry until the time limit.
        "features.unbounded_connection_retries=false",
        // A login shell may reset `PATH`, and so lose the tools that the checks run with.
        "allow_login_shell=false",
    ];
    // These act with the user's accounts and the network, outside its sandbox and the fence.
    let unfenced =
        ["features.apps=false", "features.plugins=false", "features.hooks=false", "notify=[]"];
    let unfenced = unfenced.into_iter().filter(|_| extensions != Extensions::All);
    let options = settings.into_iter().chain(unfenced).flat_map(|setting| ["-c", setting]);
    ["app-server"].into_iter().chain(options).map(String::from).collect()
}

pub fn prepare(turn: &Turn) -> io::Result<(Spec, Codex)> {
    let own = process::sandboxes_nest().then(|| turn.confinement_for("codex", |_| false));
    let mut own = own.transpose()?;
    // It may keep its login in the keyring, which this socket leads to.
    if let Some(confinement) = &mut own {
        confinement.hidden.retain(|path| !path.ends_with("bus"));
    }
    let Nested { mut outer, inner } = turn.nested(own, &[]);
    let state = state_folder(&turn.env);
    let fence = match outer.as_mut().filter(|_| policy(&turn.launch, &turn.env).needs_fence()) {
        Some(outer) => Some(Fence::build(turn, &inner, outer, state.as_deref(), &[])?),
        None => None,
    };
    let mut spec = Spec { confinement: outer, ..turn.spec() };
    spec.argv.extend(server_arguments(turn.launch.agent.extensions));

    let mut filesystem = json!({":root": "read"});
    // While anything is denied, none of the user's rules takes a command out of its sandbox.
    filesystem["/nonexistent"] = json!("deny");
    // Its commands can use no socket, and its sandbox cannot cover one.
    let hidden = inner.undivided(Right::Hidden).into_iter();
    for path in hidden.filter(|path| path.is_dir() || path.is_file()) {
        filesystem[&*path.to_string_lossy()] = json!("deny");
    }
    if turn.writes() {
        for path in inner.whole_folders(&mut spec.env)? {
            filesystem[&*path.to_string_lossy()] = json!("write");
        }
        if let Some(own) = state.filter(|own| own.is_dir()) {
            filesystem[&*own.to_string_lossy()] = json!("read");
        }
        // Left alone, it keeps a repository read-only.
        let repository = turn.cwd.join(".git");
        if repository.is_dir() {
            filesystem[&*repository.to_string_lossy()] = json!("write");
        }
    } else {
        filesystem[&*turn.cwd.to_string_lossy()] = json!("read");
    }
    Ok((spec, Codex { filesystem, fence, ..Codex::default() }))
}

/// What the user's settings forbid stays forbidden, and what they add is taken away.
pub fn thread_settings(turn: &Turn, codex: &Codex, user_settings: &Value) -> Value {
    let mut filesystem = codex.filesystem.clone();
    let mut profile = &user_settings["permissions"][user_settings["default_permissions"].text()];
    let profiles = user_settings["permissions"].as_object().map_or(0, Map::len);
    for _ in 0..profiles {
        add_denials(&profile["filesystem"], &mut filesystem);
        profile = &user_settings["permissions"][profile["extends"].text()];
    }
    json!({
        "default_permissions": PROFILE,
        "permissions": {PROFILE: {"filesystem": filesystem, "network": {"enabled": turn.confinement.network}}},
        "mcp_servers": setup::server_overrides(turn, codex.fence.as_ref(), user_settings),
        "shell_environment_policy": withheld_variables(turn, &user_settings["shell_environment_policy"]),
    })
}

fn add_denials(rules: &Value, profile: &mut Value) {
    for (path, rule) in rules.as_object().into_iter().flatten() {
        if rule.is_object() && !profile[path].is_string() {
            let mut inner = profile[path].take();
            add_denials(rule, &mut inner);
            profile[path] = inner;
        } else if matches!(rule.text(), "deny" | "none")
            || path == "glob_scan_max_depth" && !rule.is_null()
        {
            profile[path] = rule.clone();
        }
    }
    if let Some(rules) = profile.as_object_mut() {
        rules.retain(|_, rule| !rule.is_null());
    }
}

/// Keeps keys from the model's commands. Its own filter also drops `GIT_CONFIG_KEY_0` and the like.
fn withheld_variables(turn: &Turn, user_policy: &Value) -> Value {
    let names = turn.env.iter().filter_map(|(name, _)| name.to_str());
    let secrets = names.filter(|name| {
        process::is_secret(name) && !turn.passed_variables.iter().any(|passed| passed == name)
    });
    // It takes either form of the list, but not both.
    if user_policy["filters"].is_object() {
        return json!({"filters": secrets.map(|name| (name, "exclude")).collect::<Value>()});
    }
    let excluded = user_policy["exclude"].list().iter().map(Loose::text);
    json!({"exclude": excluded.chain(secrets).collect::<Value>()})
}
