//! Why a turn stopped through no fault of the model, and what to do about it.

use std::fmt::Display;

use jiff::Timestamp;

use super::acp::AcpPreset;
use crate::config::{AgentKind, Launch};
use crate::process::plain;
use crate::task::{Pause, PauseKind};

/// A pause of some kind, quoting what the agent said.
pub fn because(launch: &Launch, kind: PauseKind, said: &str) -> Pause {
    let name = &launch.agent_name;
    let said = quote(said);
    let message = match kind {
        PauseKind::Login => {
            format!("{name} is not logged in{said}. {}, then resume.", login(launch))
        }
        PauseKind::RateLimit => {
            format!("{name} hit a rate limit{said}. Resume once it has lifted.")
        }
        PauseKind::Model => format!(
            "{name} cannot use the model{said}. Name one that it offers for the tier `{}`, then resume.",
            launch.tier
        ),
        _ => format!("{name} failed{said}. Resume to try again."),
    };
    Pause { holds_queue: kind == PauseKind::Login, ..Pause::new(kind, message) }
}

/// As [`because`], with the time at which it lifts if it is a rate limit.
pub fn until(launch: &Launch, kind: PauseKind, said: &str, lifts: Option<Timestamp>) -> Pause {
    Pause { until: lifts.filter(|_| kind == PauseKind::RateLimit), ..because(launch, kind, said) }
}

/// The kind of pause that an HTTP status from a model's service calls for.
pub fn kind_of_status(status: Option<i64>) -> PauseKind {
    match status {
        Some(401) => PauseKind::Login,
        Some(404) => PauseKind::Model,
        Some(429) => PauseKind::RateLimit,
        _ => PauseKind::Agent,
    }
}

pub fn swapped(launch: &Launch, wanted: &str, answered: &str) -> Pause {
    let message = format!(
        "{} used {answered} in place of {wanted}. Resume to ask for {wanted} again, or name another \
         model for the tier `{}`.",
        launch.agent_name, launch.tier
    );
    Pause::new(PauseKind::Model, plain(message.as_bytes()))
}

pub fn forgotten(launch: &Launch, said: &str) -> Pause {
    let message = format!(
        "{} could not continue the conversation{}. Resume to start a new one on the same work.",
        launch.agent_name,
        quote(said)
    );
    Pause::new(PauseKind::Agent, message)
}

pub fn cannot_start(launch: &Launch, why: impl Display) -> Pause {
    let message = format!(
        "{name} could not start{}. Install it or mend `command` under [agents.{name}], then resume.",
        quote(&why.to_string()),
        name = launch.agent_name
    );
    Pause { holds_queue: true, ..Pause::new(PauseKind::Agent, message) }
}

pub fn login(launch: &Launch) -> &'static str {
    match (launch.agent.kind, AcpPreset::of(launch)) {
        (AgentKind::Claude, _) => "Run `claude auth login` or set a valid ANTHROPIC_API_KEY",
        (AgentKind::Codex, _) => "Run `codex login`",
        (_, Some(AcpPreset::Gemini)) => "Run `gemini` to sign in or set a valid GEMINI_API_KEY",
        (_, Some(AcpPreset::Opencode)) => "Run `opencode auth login`",
        (_, None) => "Log in with the agent's own command",
    }
}

/// The end of what was said, on one line and in parentheses.
pub fn quote(said: &str) -> String {
    let line = plain(said.as_bytes()).split_whitespace().collect::<Vec<_>>().join(" ");
    match super::session::end_of(line.trim_end_matches('.'), 400) {
        end if end.is_empty() => end,
        end => format!(" ({end})"),
    }
}
