//! What the user has set up in Claude Code, and the settings that leave on as much as may run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::super::extensions::{Extension, Hindrance, Policy, read_json};
use super::super::session::Loose;
use crate::config::Extensions;
use crate::process::Env;

/// The folders of Markdown whose front matter can hold hooks.
const PROMPT_FOLDERS: [&str; 3] = ["skills", "agents", "commands"];

#[derive(Debug)]
pub struct ClaudeSetup {
    /// The files of settings that apply, the weakest first.
    pub settings: Vec<(PathBuf, Value)>,
    pub extensions: Vec<Extension>,
    /// The servers that are on, and that Claude Code looks for in the checkout alone.
    pub carried_servers: Map<String, Value>,
    /// What Briefdeck lays over the user's settings.
    pub overrides: Value,
}

pub fn state_folder(env: &Env) -> Option<PathBuf> {
    env.user_folder("CLAUDE_CONFIG_DIR", ".claude")
}

impl ClaudeSetup {
    /// For a turn in `workspace`, which is a copy of the project in `checkout`.
    pub fn read(policy: Policy, env: &Env, checkout: &Path, workspace: &Path) -> Self {
        let state = state_folder(env).unwrap_or_default();
        let project = workspace.join(".claude");
        let local = project.join("settings.local.json");
        let uncommitted = checkout.join(".claude/settings.local.json");
        let is_carried = !local.exists();
        let files = [state.join("settings.json"), project.join("settings.json")];
        let files = files.into_iter().chain([if is_carried { uncommitted } else { local }]);
        let mut setup = Self {
            settings: files.map(|file| (file.clone(), read_json(&file))).collect(),
            extensions: Vec::new(),
            carried_servers: Map::new(),
            overrides: json!({"enabledPlugins": {}, "deniedMcpServers": []}),
        };
        if let Some((_, local)) = setup.settings.last_mut().filter(|_| is_carried) {
            *local = carried_settings(local);
            for (key, value) in local.as_object().into_iter().flatten() {
                setup.overrides[key] = value.clone();
            }
        }
        for name in ["skills", "subagents"] {
            setup.extensions.push(Extension { name: name.into(), off: policy.for_prompts() });
        }
        setup.decide_on_hooks(policy, [&state, &project]);
        setup.decide_on_servers(policy, env, checkout, workspace);
        setup.decide_on_plugins(policy, &state);
        setup
    }

    pub fn user_settings(&self) -> &Value {
        &self.settings[0].1
    }

    fn decide_on_hooks(&mut self, policy: Policy, folders: [&Path; 2]) {
        let in_settings = self.settings.iter().find(|(_, values)| skips_fence(&values["hooks"]));
        let unfenced = in_settings.map(|(file, _)| file.clone());
        let unfenced = unfenced.or_else(|| folders.into_iter().find_map(prompt_that_skips_fence));
        let has_any = unfenced.is_some()
            || self.settings.iter().any(|(_, values)| values["hooks"].is_object());
        let off = policy.for_program(unfenced.map(Hindrance::Unfenced));
        if off.is_some() {
            self.overrides["disableAllHooks"] = json!(true);
        }
        let choices = self.settings.iter().map(|(_, values)| &values["disableAllHooks"]);
        if has_any && choices.filter_map(Value::as_bool).next_back() != Some(true) {
            self.extensions.push(Extension { name: "hooks".into(), off });
        }
    }

    fn decide_on_servers(&mut self, policy: Policy, env: &Env, checkout: &Path, workspace: &Path) {
        let folder = env.path("CLAUDE_CONFIG_DIR").or_else(|| env.path("HOME")).unwrap_or_default();
        let user = read_json(&folder.join(".claude.json"));
        let local = &user["projects"][&*checkout.to_string_lossy()];
        let is_committed = workspace.join(".mcp.json").exists();
        let project = read_json(&if is_committed { workspace } else { checkout }.join(".mcp.json"));
        // Of two with one name, the later is used.
        let mut servers = BTreeMap::new();
        for (scope, is_carried) in [(&user, false), (&project, !is_committed), (local, true)] {
            let entries = scope["mcpServers"].as_object().into_iter().flatten();
            servers.extend(entries.map(|(name, entry)| (name, (entry, is_carried))));
        }
        let choices = self.settings.iter().map(|(_, values)| values).chain([local]);
        let declined: Vec<_> = choices
            .flat_map(|values| [&values["disabledMcpjsonServers"], &values["disabledMcpServers"]])
            .flat_map(Loose::list)
            .map(|name| name.text().to_owned())
            .collect();
        declined.iter().for_each(|name| self.deny(json!({"serverName": name})));
        for (name, (entry, is_carried)) in servers {
            if !declined.contains(name) && self.admit(policy, name, entry) && is_carried {
                self.carried_servers.insert(name.clone(), entry.clone());
            }
        }
        // A subagent can bring a server of its own, and an account can bring connectors.
        if policy.setting != Extensions::All {
            self.deny(json!({"serverUrl": "*"}));
            self.overrides["disableClaudeAiConnectors"] = json!(true);
        }
    }

    /// A plugin that would start a program past the fence is off as a whole.
    fn decide_on_plugins(&mut self, policy: Policy, state: &Path) {
        let installed = read_json(&state.join("plugins/installed_plugins.json"));
        let mut plugins = Vec::new();
        for (id, installs) in installed["plugins"].as_object().into_iter().flatten() {
            let choices = self.settings.iter().map(|(_, values)| &values["enabledPlugins"][id]);
            if choices.filter_map(Value::as_bool).next_back() == Some(true) {
                let install = installs.list().last().unwrap_or(installs);
                let folder = PathBuf::from(install["installPath"].text());
                plugins.push((id.clone(), folder, &install["entryDeclarations"]));
            }
        }
        for entry in fs::read_dir(state.join("skills")).into_iter().flatten().flatten() {
            if entry.path().join(".claude-plugin").is_dir() {
                let id = format!("{}@skills-dir", entry.file_name().display());
                plugins.push((id, entry.path(), &Value::Null));
            }
        }
        for (id, folder, declared) in plugins {
            let unfenced = part_that_skips_fence(&folder, declared).map(Hindrance::Unfenced);
            let off =
                policy.for_prompts().or(unfenced.and_then(|why| policy.for_program(Some(why))));
            if off.is_some() {
                self.overrides["enabledPlugins"][&id] = json!(false);
            } else {
                self.admit_servers_of(policy, &id, &folder, declared);
            }
            self.extensions.push(Extension { name: format!("the plugin {id}"), off });
        }
    }

    fn admit_servers_of(&mut self, policy: Policy, plugin: &str, folder: &Path, declared: &Value) {
        let name = plugin.split('@').next().unwrap_or(plugin);
        let file = read_json(&folder.join(".mcp.json"));
        let manifest = read_json(&folder.join(".claude-plugin/plugin.json"));
        let lists = [
            file.get("mcpServers").unwrap_or(&file),
            &manifest["mcpServers"],
            &declared["mcpServers"],
        ];
        for (server, entry) in lists.into_iter().filter_map(Value::as_object).flatten() {
            self.admit(policy, &format!("plugin:{name}:{server}"), entry);
        }
    }

    /// Records whether a server is on, and returns that.
    fn admit(&mut self, policy: Policy, name: &str, entry: &Value) -> bool {
        let off = policy.for_server(name, entry);
        let is_on = off.is_none();
        if !is_on {
            self.deny(json!({"serverName": name}));
        }
        self.extensions.push(Extension::server(name, off));
        is_on
    }

    fn deny(&mut self, server: Value) {
        if let Some(denied) = self.overrides["deniedMcpServers"].as_array_mut() {
            denied.push(server);
        }
    }
}

/// What a workspace gets of the settings that git ignores: the extensions, and the rules that hold them in.
fn carried_settings(local: &Value) -> Value {
    let part = |table: &Value, keys: &[&str]| -> Value {
        keys.iter().filter_map(|&key| Some((key, table.get(key)?.clone()))).collect()
    };
    let mut carried =
        part(local, &["hooks", "enabledPlugins", "disabledMcpjsonServers", "disableAllHooks"]);
    carried["permissions"] = part(&local["permissions"], &["ask", "deny"]);
    carried
}

/// Whether settings hold a hook with `args`. It is started without a shell, and so without the fence.
fn skips_fence(values: &Value) -> bool {
    match values {
        Value::Object(table) => {
            values["type"] == "command" && table.contains_key("args")
                || table.values().any(skips_fence)
        }
        Value::Array(list) => list.iter().any(skips_fence),
        _ => false,
    }
}

/// A skill, a subagent or a command under `folder` that has such a hook.
fn prompt_that_skips_fence(folder: &Path) -> Option<PathBuf> {
    let walks =
        PROMPT_FOLDERS.map(|name| WalkDir::new(folder.join(name)).follow_links(true).max_depth(3));
    let files = walks.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path);
    files.filter(|file| file.extension().is_some_and(|kind| kind == "md")).find(|file| {
        let text = fs::read_to_string(file).unwrap_or_default();
        let front = text.strip_prefix("---").and_then(|rest| rest.split("\n---").next());
        front
            .and_then(|front| front.split_once("\nhooks:"))
            .is_some_and(|(_, hooks)| hooks.contains("args"))
    })
}

/// The file in which a plugin has such a hook, a language server, or code that runs inside Claude Code.
fn part_that_skips_fence(folder: &Path, declared: &Value) -> Option<PathBuf> {
    let is_unfenced = |values: &Value| {
        skips_fence(&values["hooks"])
            || !values["lspServers"].is_null()
            || !values["modules"].is_null()
    };
    let hooks = fs::read_dir(folder.join("hooks")).into_iter().flatten().flatten();
    let hooks = hooks
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|kind| kind == "json"));
    let mut files = hooks.chain([folder.join(".claude-plugin/plugin.json")]);
    files
        .find(|file| is_unfenced(&read_json(file)))
        .or_else(|| Some(folder.join(".lsp.json")).filter(|file| file.exists()))
        .or_else(|| is_unfenced(declared).then(|| folder.to_owned()))
        .or_else(|| prompt_that_skips_fence(folder))
}
