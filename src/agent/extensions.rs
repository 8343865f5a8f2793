//! The user's own MCP servers, hooks, skills and subagents: which an agent gets, and why not the rest.

use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use super::Diagnostic;
use super::session::{Loose, Session};
use crate::config::{Extensions, Launch};
use crate::process;

/// One thing that the user has set up, such as `the MCP server docs`.
#[derive(Debug)]
pub struct Extension {
    pub name: String,
    pub off: Option<Hindrance>,
}

/// Why an extension is off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hindrance {
    Setting,
    /// Briefdeck's own server would tell a Worker that it is the Advisor.
    Advisor,
    Remote,
    Secret,
    Container,
    /// There is no [`Fence`](super::fence::Fence) on this machine.
    NoFence,
    /// The agent would start this file's program without the fence.
    Unfenced(PathBuf),
    /// The agent has no way to start it in the fence.
    Unsupported,
    /// No setting turns it on.
    Never,
}

/// What decides on each extension.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub setting: Extensions,
    pub can_fence: bool,
}

impl Policy {
    /// For what only instructs the model, and so acts through its confined tools.
    pub fn for_prompts(self) -> Option<Hindrance> {
        (self.setting == Extensions::None).then_some(Hindrance::Setting)
    }

    /// For a program that the agent starts, which `escapes` the fence or not.
    pub fn for_program(self, escapes: Option<Hindrance>) -> Option<Hindrance> {
        match self.setting {
            Extensions::None => Some(Hindrance::Setting),
            Extensions::All => None,
            Extensions::Confined => escapes.or((!self.can_fence).then_some(Hindrance::NoFence)),
        }
    }

    /// Claude Code and Codex describe a server with the same keys.
    pub fn for_server(self, name: &str, entry: &Value) -> Option<Hindrance> {
        let words = command_of(entry);
        let line = words.join(" ");
        if name == "briefdeck" || regex!(r#"briefdeck['"]? (.* )?mcp\b"#).is_match(&line) {
            return Some(Hindrance::Advisor);
        }
        let variables = entry["env"].as_object().into_iter().flatten().map(|(name, _)| &**name);
        let variables = variables.chain(entry["env_vars"].list().iter().map(Loose::text));
        let options = words.iter().filter_map(|word| word.strip_prefix("--")?.split('=').next());
        self.for_program(if !entry["command"].is_string() {
            Some(Hindrance::Remote)
        } else if regex!(r"(^|[ /])(docker|podman|nerdctl) ").is_match(&line) {
            Some(Hindrance::Container)
        } else {
            variables.chain(options).any(process::is_secret).then_some(Hindrance::Secret)
        })
    }

    pub fn needs_fence(self) -> bool {
        self.setting == Extensions::Confined && self.can_fence
    }
}

/// A server's program and arguments.
pub fn command_of(entry: &Value) -> Vec<&str> {
    [&entry["command"]].into_iter().chain(entry["args"].list()).map(Loose::text).collect()
}

impl Extension {
    pub fn server(name: &str, off: Option<Hindrance>) -> Self {
        Self { name: format!("the MCP server {name}"), off }
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        let why = match &self.off {
            None | Some(Hindrance::Setting | Hindrance::Never) => return f.write_str(name),
            Some(Hindrance::Advisor) => "it is for the Advisor alone",
            Some(Hindrance::Remote) => "it runs on another machine",
            Some(Hindrance::Secret) => "it is given a secret",
            Some(Hindrance::Container) => "it runs in a container",
            Some(Hindrance::NoFence) => "only nested bubblewrap can confine it",
            Some(Hindrance::Unsupported) => "Briefdeck cannot confine it",
            Some(Hindrance::Unfenced(file)) => {
                return write!(f, "{name} ({} starts a program unconfined)", file.display());
            }
        };
        write!(f, "{name} ({why})")
    }
}

/// What is on and what is off, for `doctor`.
pub fn diagnose(launch: &Launch, extensions: &[Extension]) -> Vec<Diagnostic> {
    let (on, off): (Vec<_>, Vec<_>) = extensions.iter().partition(|each| each.off.is_none());
    let mut rows = Vec::new();
    if !on.is_empty() {
        let fact = format!("on: {}", on.iter().join(", "));
        rows.push(match launch.agent.extensions {
            Extensions::All => Diagnostic::warning("extensions", fact, UNFENCED),
            Extensions::Confined | Extensions::None => Diagnostic::good("extensions", fact),
        });
    }
    if !off.is_empty() {
        let fact = format!("off: {}", off.iter().join(", "));
        let mend = off.iter().any(|each| each.is_held_back()).then(|| how_to_allow(launch));
        rows.push(Diagnostic { mend, ..Diagnostic::good("extensions", fact) });
    }
    rows
}

const UNFENCED: &str =
    "With `extensions = \"all\"`, hooks and MCP servers have the network and the agent's login.";

/// Starts a conversation's log with what the person might not expect.
pub fn announce(extensions: &[Extension], session: &mut Session) {
    let launch = &session.turn.launch;
    if session.turn.conversation.is_some() {
        return;
    }
    let held_back = extensions.iter().filter(|each| each.is_held_back()).join(", ");
    match launch.agent.extensions {
        Extensions::All => session.notice(UNFENCED),
        Extensions::Confined if !held_back.is_empty() => {
            session.notice(format!("Off: {held_back}. {}", how_to_allow(launch)));
        }
        Extensions::Confined | Extensions::None => {}
    }
}

/// Says that a hook or a server failed, and what would lift its bounds if those are the cause.
pub fn report_failure(what: &str, said: &str, session: &mut Session) {
    let launch = &session.turn.launch;
    let mut text = format!("{what} failed{}.", super::pause::quote(said));
    if launch.agent.extensions == Extensions::Confined {
        text += &format!(" It has a Worker's bounds. {}", how_to_allow(launch));
    }
    session.notice(text);
}

impl Extension {
    fn is_held_back(&self) -> bool {
        self.off.as_ref().is_some_and(|why| !matches!(why, Hindrance::Advisor | Hindrance::Never))
    }
}

fn how_to_allow(launch: &Launch) -> String {
    let name = &launch.agent_name;
    format!("`extensions = \"all\"` under [agents.{name}] runs all, outside a Worker's bounds.")
}

/// The file's JSON, or null.
pub fn read_json(file: &Path) -> Value {
    let bytes = std::fs::read(file).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_is_on_by_default_only_if_the_fence_holds_it() {
        let policy = Policy { setting: Extensions::Confined, can_fence: true };
        let local = json!({"command": "/tmp/briefdeck-1/npx", "args": ["-y", "docs", "mcp"]});
        let cases = [
            (json!({"type": "http", "url": "https://mcp.test"}), Hindrance::Remote),
            (json!({"command": "forge", "env": {"GITHUB_TOKEN": "x"}}), Hindrance::Secret),
            (json!({"command": "docs", "args": ["--api-key=x"]}), Hindrance::Secret),
            (json!({"command": "/usr/bin/docker", "args": ["run", "db"]}), Hindrance::Container),
        ];
        assert_eq!(policy.for_server("docs", &local), None);
        let bare = Policy { can_fence: false, ..policy };
        assert_eq!(bare.for_server("docs", &local), Some(Hindrance::NoFence));
        for (entry, why) in cases {
            assert_eq!(policy.for_server("docs", &entry), Some(why));
            assert_eq!(
                Policy { setting: Extensions::All, ..bare }.for_server("docs", &entry),
                None
            );
        }
    }

    #[test]
    fn no_setting_gives_an_agent_the_advisor_s_server_under_any_name() {
        let policy = Policy { setting: Extensions::All, can_fence: true };
        for entry in [
            json!({"command": "/opt/bin/briefdeck", "args": ["-C", "shop", "mcp"]}),
            json!({"command": "sh", "args": ["-c", "exec 'briefdeck' mcp"]}),
        ] {
            assert_eq!(policy.for_server("deck", &entry), Some(Hindrance::Advisor));
        }
    }
}
