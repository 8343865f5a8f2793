//! From a tier and its overrides to the agent, model and effort that will run.

use std::collections::BTreeMap;

use super::{Agent, AgentKind, Error, Settings, Tier};

/// Name, kind and command, in the order in which an installed one is looked for.
const AGENTS: [(&str, AgentKind, &[&str]); 4] = [
    ("claude", AgentKind::Claude, &["claude"]),
    ("codex", AgentKind::Codex, &["codex"]),
    ("gemini", AgentKind::Acp, &["gemini", "--acp", "--skip-trust"]),
    ("opencode", AgentKind::Acp, &["opencode", "acp"]),
];

/// Name, Claude's model, and the effort for agents whose tiers share one model.
const TIERS: [(&str, &str, &str); 3] =
    [("primary", "opus", "high"), ("lightweight", "sonnet", "medium"), ("fast", "haiku", "low")];

/// A tier, and what a role, a brief or a flag puts over it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub tier: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// What will run. With no model or effort the agent uses its own default.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub tier: String,
    pub agent_name: String,
    /// Its `command` is never empty.
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Settings {
    /// Whether a Worker on this kind of agent gets the network. Claude Code and Codex confine only
    /// their commands; any other agent is confined whole, and would lose its model.
    pub fn network_for(&self, kind: AgentKind) -> bool {
        self.network.unwrap_or(matches!(kind, AgentKind::Acp | AgentKind::Command))
    }

    pub fn tier_named(&self, name: &str) -> Result<&Tier, Error> {
        named("tier", name, &self.tiers)
    }

    pub fn agent_named(&self, name: &str) -> Result<&Agent, Error> {
        named("agent", name, &self.agents)
    }

    /// Resolves a choice. `installed` says whether a program can be found.
    pub fn launch(
        &self,
        choice: &Choice,
        installed: impl Fn(&str) -> bool,
    ) -> Result<Launch, Error> {
        let tier = self.tier_named(&choice.tier)?;
        // Where the settings leave the agent open, a model's maker is looked for first.
        let maker = choice.model.as_deref().or(tier.model.as_deref()).and_then(maker);
        let tier_agent = tier.agent.as_deref().or(self.agent.as_deref()).or_else(|| {
            maker.into_iter().chain(AGENTS.map(|(name, ..)| name)).find(|name| {
                let program = self.agents.get(*name).and_then(|agent| agent.command.first());
                program.is_some_and(|program| installed(program))
            })
        });
        let name = choice.agent.as_deref().or(tier_agent).ok_or(Error::NoAgent)?;
        let mut agent = self.agent_named(name)?.clone();
        if agent.command.is_empty() {
            agent.command.push(match agent.kind {
                AgentKind::Claude => "claude".into(),
                AgentKind::Codex => "codex".into(),
                AgentKind::Acp | AgentKind::Command => return Err(Error::NoCommand(name.into())),
            });
        }
        // A `command` agent may be a script of the repository, which only a worktree can find.
        if agent.kind != AgentKind::Command && !installed(&agent.command[0]) {
            return Err(Error::NotInstalled {
                name: name.into(),
                program: agent.command.remove(0),
            });
        }

        let own = if tier_agent == Some(name) { tier.clone() } else { Tier::default() };
        let built_in = TIERS.iter().find(|(name, ..)| *name == choice.tier);
        let (model, effort) = match (agent.kind, built_in) {
            (AgentKind::Claude, Some((_, model, _))) => (Some(model.to_string()), None),
            (AgentKind::Codex | AgentKind::Acp, Some((.., effort))) => {
                (None, Some(effort.to_string()))
            }
            _ => (None, None),
        };
        let first =
            |given: [Option<String>; 3]| given.into_iter().flatten().find(|name| !name.is_empty());
        Ok(Launch {
            tier: choice.tier.clone(),
            agent_name: name.into(),
            agent,
            model: first([choice.model.clone(), own.model, model]),
            effort: first([choice.effort.clone(), own.effort, effort]),
        })
    }
}

/// The built-in agent of the company that makes a model.
fn maker(model: &str) -> Option<&'static str> {
    match model.split(['-', '[']).next()? {
        "claude" | "opus" | "sonnet" | "haiku" => Some("claude"),
        "gpt" | "codex" | "o3" | "o4" => Some("codex"),
        "gemini" => Some("gemini"),
        _ => None,
    }
}

fn named<'a, T>(
    what: &'static str,
    name: &str,
    all: &'a BTreeMap<String, T>,
) -> Result<&'a T, Error> {
    let known = || all.keys().cloned().collect();
    all.get(name).ok_or_else(|| Error::Unknown { what, name: name.into(), known: known() })
}

pub(super) fn built_in_tiers() -> BTreeMap<String, Tier> {
    TIERS.map(|(name, ..)| (name.into(), Tier::default())).into()
}

pub(super) fn built_in_agents() -> BTreeMap<String, Agent> {
    let agent = |(name, kind, command): (&str, _, &[&str])| {
        let command = command.iter().map(|word| word.to_string()).collect();
        (name.into(), Agent::new(kind, command))
    };
    AGENTS.map(agent).into()
}
