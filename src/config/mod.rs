//! Settings: the repository's file over the user's, and what follows from them.

mod forge;
mod gate;
mod launch;
mod load;
mod propose;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use forge::{Github, Jira, Label, Land, Marker, Preset, is_repository};
pub use gate::Gate;
pub use launch::{Choice, Launch};
#[cfg(test)]
pub(crate) use propose::tests::SampleFiles;
pub use propose::{Guess, ProjectFiles, Proposal, choose, propose};

/// Where a repository keeps its settings, from the top of the checkout.
pub const PATH: &str = ".briefdeck/config.toml";

/// Briefdeck's settings. Every key is optional.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The agent that tiers use unless they name one. By default the first installed of `claude`,
    /// `codex`, `gemini` and `opencode`.
    pub agent: Option<String>,
    /// How many Workers run at a time.
    #[serde(deserialize_with = "values::at_least_one")]
    #[schemars(range(min = 1))]
    pub max_workers: u32,
    /// How many checks run at a time.
    #[serde(deserialize_with = "values::at_least_one")]
    #[schemars(range(min = 1))]
    pub max_checks: u32,
    /// How many idle worktrees are kept warm for reuse.
    pub max_worktrees: u32,
    /// How many failed attempts escalate a task.
    #[serde(deserialize_with = "values::at_least_one")]
    #[schemars(range(min = 1))]
    pub max_attempts: u32,
    /// The final gate: commands that must pass before work lands. Workers are told of them and do
    /// not run them.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub gate: Vec<String>,
    /// Where approved work goes: `"branch"` commits it to its target, and `"pr"` opens a pull request.
    pub land: Land,
    /// Commands that prepare a new worktree, run again when a lockfile changes.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub setup: Vec<String>,
    /// Paths and globs that count as tests or runner settings, besides those found by convention.
    #[serde(deserialize_with = "values::globs")]
    #[schemars(with = "values::List")]
    pub protected: Vec<String>,
    /// Folders outside the worktree that Workers and checks may write to.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub writable: Vec<String>,
    /// Files and folders of credentials that Workers and checks may read after all, such as a key
    /// for private dependencies.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub readable: Vec<String>,
    /// Variables that Workers and checks get after all: a forge's token, or `SSH_AUTH_SOCK` for the
    /// SSH agent.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub pass_variables: Vec<String>,
    /// Whether `setup`, checks and the gate run confined. Turn it off only for a tool that cannot
    /// start in a sandbox, such as Electron on macOS: the work's code then runs with all your rights.
    pub confine_checks: bool,
    /// Whether Workers' commands may use the network. By default they may not, except under an
    /// `acp` or `command` agent, which needs it to reach its model. Checks always may.
    pub network: Option<bool>,
    /// How long one turn of a Worker may take, such as `"45m"` or `"1h 30m"`.
    #[serde(with = "values::duration")]
    #[schemars(with = "String")]
    pub worker_timeout: Duration,
    /// How long one check may take, such as `"90s"` or `"10m"`.
    #[serde(with = "values::duration")]
    #[schemars(with = "String")]
    pub check_timeout: Duration,
    /// A shell command to run when a task needs you.
    pub notify: Option<String>,
    /// The shell command that starts the app, which the interface offers to run in a task's workspace
    /// with its `PORT`.
    pub app: Option<String>,
    /// The name of the interface's theme.
    pub theme: Option<String>,
    /// Key bindings: a command's name, and the chord or chords that run it.
    #[serde(deserialize_with = "values::lists")]
    #[schemars(with = "BTreeMap<String, values::List>")]
    pub keys: BTreeMap<String, Vec<String>>,
    /// Roles that run on every task, such as `reviewer`.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "values::List")]
    pub roles: Vec<String>,
    /// When the examiner writes tests from the brief alone: `"auto"`, `"always"` or `"never"`. `auto`
    /// calls it when every check passes on the base, and in unattended work, but never with a
    /// `command` agent.
    pub examine: Examine,
    /// Spending limits, which pause the work when they are reached.
    pub budget: Budget,
    /// The end-to-end command that the `smoke` batch runs.
    pub smoke: Option<String>,
    /// Tiers by name. `primary`, `lightweight` and `fast` always exist.
    pub tiers: BTreeMap<String, Tier>,
    /// Agents by name. `claude`, `codex`, `gemini` and `opencode` always exist.
    pub agents: BTreeMap<String, Agent>,
    /// The GitHub repository, and the labels that the batches work by.
    pub github: Github,
    /// The Jira site that `ship` reads issues from.
    pub jira: Jira,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent: None,
            max_workers: 4,
            max_checks: 2,
            max_worktrees: 8,
            max_attempts: 2,
            gate: Vec::new(),
            land: Land::Branch,
            setup: Vec::new(),
            protected: Vec::new(),
            writable: Vec::new(),
            readable: Vec::new(),
            pass_variables: Vec::new(),
            confine_checks: true,
            network: None,
            worker_timeout: Duration::from_mins(45),
            check_timeout: Duration::from_mins(10),
            notify: None,
            app: None,
            theme: None,
            keys: BTreeMap::new(),
            roles: Vec::new(),
            examine: Examine::Auto,
            budget: Budget::default(),
            smoke: None,
            tiers: launch::built_in_tiers(),
            agents: launch::built_in_agents(),
            github: Github::default(),
            jira: Jira::default(),
        }
    }
}

/// When the examiner is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Examine {
    Auto,
    Always,
    Never,
}

impl Examine {
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

/// Spending limits in US dollars.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The most that one task may cost, in US dollars.
    #[serde(deserialize_with = "values::dollars")]
    pub task: Option<f64>,
    /// The most that all tasks may cost in a day, in US dollars.
    #[serde(deserialize_with = "values::dollars")]
    pub day: Option<f64>,
}

/// An agent, a model and an effort under one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tier {
    /// The tier's agent. By default the top-level `agent`.
    pub agent: Option<String>,
    /// A model of that agent, by alias or full id.
    pub model: Option<String>,
    /// The reasoning effort, such as `low`, `medium` or `high`.
    pub effort: Option<String>,
}

/// How a model is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The protocol that the program speaks.
    pub kind: AgentKind,
    /// The program and its arguments.
    #[serde(default, deserialize_with = "values::words")]
    #[schemars(with = "values::List")]
    pub command: Vec<String>,
    /// Whether a `command` agent goes on reading its terminal after the prompt.
    #[serde(default)]
    pub interactive: bool,
    /// Whether the agent gets an API key that is in your environment, and bills it. With `false` it
    /// uses its own login, such as a subscription.
    #[serde(default = "values::yes")]
    pub api_key: bool,
    /// Which of your own MCP servers, hooks, skills and subagents Claude Code or Codex gets:
    /// `"confined"`, those that keep to a Worker's bounds; `"all"`, also outside them; or `"none"`.
    #[serde(default)]
    pub extensions: Extensions,
}

impl Agent {
    pub fn new(kind: AgentKind, command: Vec<String>) -> Self {
        Self { kind, command, interactive: false, api_key: true, extensions: Extensions::default() }
    }
}

/// How much of the user's own set-up an agent gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Extensions {
    #[default]
    Confined,
    All,
    None,
}

/// The protocol that an agent's program speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    /// Claude Code's stream-json.
    Claude,
    /// Codex's app-server.
    Codex,
    /// The Agent Client Protocol.
    Acp,
    /// Any program that takes its prompt on standard input.
    Command,
}

/// A setting that cannot be used. The message says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("{}:{line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
    #[error("there is no {what} named `{name}`; use one of {}, or add [{what}s.{name}] to {PATH}", known.join(", "))]
    Unknown { what: &'static str, name: String, known: Vec<String> },
    #[error("the agent `{0}` has no program; set `command` under [agents.{0}] in {PATH}")]
    NoCommand(String),
    #[error(
        "the agent `{name}` needs `{program}`, which is not on PATH; install it, or set `agent` in {PATH}"
    )]
    NotInstalled { name: String, program: String },
    #[error(
        "no agent is installed; install Claude Code (claude), Codex (codex), Gemini CLI (gemini) or \
         opencode, or name your own under [agents.NAME] in {PATH}"
    )]
    NoAgent,
}

/// The JSON Schema of a settings file.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Settings).as_value())
}
