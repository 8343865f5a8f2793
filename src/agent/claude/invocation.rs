//! How Claude Code is started. A resumed conversation forgets its settings, so every turn gets all.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::super::bounds::Nested;
use super::super::extensions::{Extension, Policy};
use super::super::fence::{self, Fence};
use super::super::session::Loose;
use super::super::{Turn, probe};
use super::Claude;
use super::setup::{ClaudeSetup, state_folder};
use crate::config::{Extensions, Launch};
use crate::process::{self, Access, Env, Right, Spec};

pub const SANDBOX_MEND: &str =
    "Install bubblewrap and socat, and allow user namespaces, also inside bubblewrap.";

/// The starts of the names of its keys, each with the switch that puts it to use.
const KEYS: [(&str, Option<&str>); 4] = [
    ("ANTHROPIC_", None),
    ("CLAUDE_", None),
    ("AWS_", Some("CLAUDE_CODE_USE_BEDROCK")),
    ("AZURE_", Some("CLAUDE_CODE_USE_FOUNDRY")),
];

/// Keys that its own settings may set, where Briefdeck's environment does not show them.
const USUAL_KEYS: [&str; 6] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

/// What makes it speak its protocol.
pub fn stream_arguments() -> Vec<String> {
    let arguments = [
        "-p",
        "--verbose",
        "--include-partial-messages",
        "--replay-user-messages",
        "--include-hook-events",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--permission-prompt-tool=stdio",
    ];
    arguments.map(String::from).into()
}

pub async fn prepare(turn: &Turn) -> io::Result<(Spec, Claude)> {
    let sandboxed = sandbox_works(&turn.env).await;
    let policy = policy(&turn.launch, &turn.env, sandboxed);
    let setup = ClaudeSetup::read(policy, &turn.env, &turn.checkout, &turn.cwd);
    let is_on = |name: &str| turn.is_on(name) || !setup.user_settings()["env"][name].is_null();
    let is_enclosed = process::sandbox().in_force() && (!sandboxed || process::sandboxes_nest());
    let own = is_enclosed.then(|| turn.confinement_for("claude", is_on)).transpose()?;
    let servers = turn.private_file(&json!({"mcpServers": setup.carried_servers}).to_string())?;
    let Nested { mut outer, inner } = turn.nested(own, &[&servers]);
    let keys = keys(turn, is_on);

    let mut settings = setup.overrides.clone();
    // These beat whatever the user's own settings allow, so Briefdeck decides on each.
    let asked = ["Bash", "Edit", "Write", "NotebookEdit"].map(String::from).into();
    let denied = [read_denials(&inner), vec!["Agent(isolation:remote)".into()]].concat();
    for (list, rules) in [("ask", asked), ("deny", denied)] {
        let carried = settings["permissions"][list].list().iter().map(Loose::text);
        settings["permissions"][list] = carried.chain(rules.iter().map(String::as_str)).collect();
    }
    // A skill's inline command cannot be asked about, and the whole skill would fail.
    settings["disableSkillShellExecution"] = json!(true);
    let fence = match outer.as_mut().filter(|_| policy.needs_fence()) {
        Some(outer) => {
            let state = state_folder(&turn.env);
            Some(Fence::build(turn, &inner, outer, state.as_deref(), &keys)?)
        }
        None => None,
    };

    let mut spec = Spec { confinement: outer, ..turn.spec() };
    // Aliases fall back and old names are remapped unasked; a background shell outlives the result.
    for switch in ["NO_MODEL_FALLBACK", "DISABLE_LEGACY_MODEL_REMAP", "DISABLE_BACKGROUND_TASKS"] {
        spec.env.set(format!("CLAUDE_CODE_{switch}"), "1");
    }
    let prefix = fence.as_ref().map(|fence| fence.path().to_string_lossy().into_owned());
    for (name, value) in [("EFFORT_LEVEL", &turn.launch.effort), ("SHELL_PREFIX", &prefix)] {
        // A variable beats a flag, and the user's settings can set the variable.
        if let Some(value) = value {
            spec.env.set(format!("CLAUDE_CODE_{name}"), value);
            settings["env"][format!("CLAUDE_CODE_{name}")] = json!(value);
        }
    }
    if sandboxed {
        settings["sandbox"] = sandbox(turn, &inner, &keys, &mut spec.env)?;
    }
    spec.argv.extend(arguments(turn, policy, &settings, &servers));
    let claude = Claude {
        widenings: widenings(&setup, is_enclosed),
        extensions: setup.extensions,
        sandboxed,
        is_enclosed,
        access: turn.confinement.access(&turn.env),
        _files: (Some(servers), fence),
        ..Claude::default()
    };
    Ok((spec, claude))
}

/// What a turn in `checkout` would have on and off.
pub async fn extensions(launch: &Launch, env: &Env, checkout: &Path) -> Vec<Extension> {
    let policy = policy(launch, env, sandbox_works(env).await);
    ClaudeSetup::read(policy, env, checkout, checkout).extensions
}

fn policy(launch: &Launch, env: &Env, sandboxed: bool) -> Policy {
    Policy { setting: launch.agent.extensions, can_fence: sandboxed && fence::is_possible(env) }
}

fn arguments(turn: &Turn, policy: Policy, settings: &Value, servers: &Path) -> Vec<String> {
    let mut tools = "Read,Grep,Glob,Bash".to_owned();
    tools.extend(turn.writes().then_some(",Edit,Write,NotebookEdit"));
    if policy.setting != Extensions::None {
        tools += ",Skill,Agent,ListMcpResourcesTool,ReadMcpResourceTool";
    }
    let settings = settings.to_string();
    let options = [
        ("--permission-mode", Some(if turn.writes() { "acceptEdits" } else { "default" })),
        ("--tools", Some(&tools)),
        ("--allowedTools", Some("Read,Grep,Glob")),
        ("--settings", Some(&settings)),
        ("--mcp-config", servers.to_str()),
        ("--model", turn.model()),
        ("--effort", turn.launch.effort.as_deref()),
        ("--resume", turn.conversation.as_deref()),
    ];
    let options = options.iter().filter_map(|(name, value)| Some(format!("{name}={}", (*value)?)));
    let no_servers = policy.for_program(None).map(|_| "--strict-mcp-config".to_owned());
    stream_arguments().into_iter().chain(options).chain(no_servers).collect()
}

/// Whether the programs behind Claude Code's sandbox are there and can start. It makes a second
/// user namespace inside its first.
pub async fn sandbox_works(env: &Env) -> bool {
    let line = "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --dev /dev --proc /proc \
                bwrap --unshare-user --ro-bind / / true";
    let argv = line.split(' ').map(String::from).collect();
    cfg!(target_os = "macos") || env.which("socat").is_some() && probe::succeeds(argv, env).await
}

fn sandbox(turn: &Turn, access: &Access, keys: &[&str], env: &mut Env) -> io::Result<Value> {
    // A denial beats every grant, so a folder that holds the workspace cannot be named.
    let mut read_only = turn.confinement.protected.clone();
    read_only.retain(|path| path.exists() && !turn.cwd.starts_with(path));
    read_only.extend(state_folder(env).filter(|folder| !turn.cwd.starts_with(folder)));
    read_only.extend((!turn.writes()).then(|| turn.cwd.clone()));
    // A denial also beats the user's `allowedDomains`, and their rules for `WebFetch`.
    let denied_hosts: &[_] = if turn.confinement.network { &[] } else { &["*"] };
    let keys: Value = keys.iter().map(|name| json!({"name": name, "mode": "deny"})).collect();
    Ok(json!({
        "enabled": true,
        "failIfUnavailable": true,
        "allowUnsandboxedCommands": false,
        "autoAllowBashIfSandboxed": false,
        "filesystem": {
            "allowWrite": serde_json::to_value(access.whole_folders(env)?)?,
            "denyWrite": serde_json::to_value(read_only)?,
            "denyRead": serde_json::to_value(access.undivided(Right::Hidden))?,
        },
        "network": {"allowLocalBinding": true, "deniedDomains": denied_hosts},
        "credentials": {"envVars": keys},
    }))
}

/// Its file tools run outside its sandbox, and obey rules that are written as in `.gitignore`.
fn read_denials(access: &Access) -> Vec<String> {
    let rule = |path: PathBuf| {
        let name = path.to_string_lossy();
        let escaped = regex::regex!(r"[\[\]*?\\]").replace_all(&name, r"\$0");
        format!("Read(/{escaped}{})", if path.is_dir() { "/**" } else { "" })
    };
    access.undivided(Right::Hidden).into_iter().map(rule).collect()
}

/// The variables that pay for its model, which its commands do not get.
fn keys(turn: &Turn, is_on: impl Fn(&str) -> bool) -> Vec<&str> {
    let is_key = |name: &&str| {
        process::is_secret(name)
            && KEYS
                .iter()
                .any(|(start, switch)| name.starts_with(start) && switch.is_none_or(&is_on))
    };
    let set = turn.env.iter().filter_map(|(name, _)| name.to_str()).filter(is_key);
    let is_passed = |name: &&str| turn.passed_variables.iter().any(|passed| passed == name);
    set.chain(USUAL_KEYS).filter(|name| !is_passed(name)).collect()
}

/// The user's settings that widen its sandbox, and that nothing of Briefdeck's can take back.
fn widenings(setup: &ClaudeSetup, is_enclosed: bool) -> Vec<&'static str> {
    let settings = [
        ("sandbox.network.httpProxyPort", true),
        ("sandbox.network.socksProxyPort", true),
        ("sandbox.network.allowUnixSockets", true),
        ("sandbox.network.allowAllUnixSockets", true),
        ("sandbox.filesystem.allowWrite", !is_enclosed),
        ("permissions.additionalDirectories", !is_enclosed),
    ];
    let is_set = |name: &str| {
        let files = setup.settings.iter();
        let mut values = files.map(|(_, all)| name.split('.').fold(all, |table, key| &table[key]));
        values.any(|value| *value == true || value.is_number() || !value.list().is_empty())
    };
    settings
        .into_iter()
        .filter(|&(name, matters)| matters && is_set(name))
        .map(|(name, _)| name)
        .collect()
}
