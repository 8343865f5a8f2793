//! Claude Code, over its two-way stream of JSON.

mod invocation;
mod permission;
mod setup;
mod tools;

pub use invocation::{SANDBOX_MEND, extensions, prepare, sandbox_works, stream_arguments};
use jiff::Timestamp;
use regex::regex;
use serde_json::{Value, json};
use tempfile::TempPath;

use super::extensions::{self, Extension};
use super::fence::Fence;
use super::session::{Loose, Protocol, Session};
use super::{Ending, TurnEvent, pause, pictures};
use crate::config::Extensions;
use crate::process::Access;
use crate::task::{PauseKind, Usage};

#[derive(Debug, Default)]
pub struct Claude {
    /// Its own sandbox holds its commands.
    sandboxed: bool,
    /// Briefdeck's sandbox holds all of it.
    is_enclosed: bool,
    access: Access,
    /// The names of the user's settings that widen its sandbox.
    widenings: Vec<&'static str>,
    extensions: Vec<Extension>,
    /// The list of servers and the fence, which last as long as the turn.
    _files: (Option<TempPath>, Option<Fence>),
    /// What the requested model resolved to.
    model: Option<String>,
    model_has_answered: bool,
    /// The message whose text has come piece by piece already.
    streamed: String,
    /// The person's last message, until Claude Code has taken it up.
    unheard: Option<String>,
    /// The code of the last failure of the API.
    failure: String,
    limit_lifts: Option<Timestamp>,
    usage: Usage,
}

impl Protocol for Claude {
    fn start(&mut self, session: &mut Session) {
        for name in &self.widenings {
            session.notice(format!(
                "`{name}` in your Claude Code settings widens what its commands can reach."
            ));
        }
        extensions::announce(&self.extensions, session);
        self.usage = session.turn.usage;
        send_prompt(&session.turn.prompt, session);
    }

    fn receive(&mut self, message: &Value, session: &mut Session) {
        match (message["type"].text(), message["subtype"].text()) {
            ("system", "init") => self.init(message, session),
            ("system", "api_retry") => retry(message, session),
            ("system", "model_fallback") => {
                session.swapped(message["original_model"].text(), message["fallback_model"].text());
            }
            ("system", "permission_denied") => session.notice(message["message"].text()),
            ("system", "hook_started") => self.extension_ran(session),
            // Status 2 is how a hook objects, and the model is told of that.
            ("system", "hook_response")
                if message["outcome"] == "error" && message["exit_code"] != 2 =>
            {
                let hook = format!("The hook {}", message["hook_name"].text());
                extensions::report_failure(&hook, message["stderr"].text(), session);
            }
            // A subagent has the model that its file names, and reports to the main one.
            ("stream_event", _) if message["parent_tool_use_id"].is_string() => {}
            ("assistant", _) if message["parent_tool_use_id"].is_string() => {
                let blocks = message["message"]["content"].list().iter();
                blocks
                    .filter(|block| block["type"] == "tool_use")
                    .for_each(|block| tools::call(block, session));
            }
            ("stream_event", _) => self.stream(&message["event"], session),
            ("assistant", _) => self.assistant(message, session),
            ("user", _) if message["isReplay"] == true => {
                self.unheard.take_if(|text| {
                    tools::text(&message["message"]["content"]).contains(text.trim())
                });
            }
            ("user", _) => {
                let is_unconfined = !self.sandboxed && !self.is_enclosed;
                if is_unconfined && tools::has_run_command(message) {
                    session.emit(TurnEvent::Unconfined);
                }
                tools::results(message, session);
            }
            ("control_request", _) => self.request(message, session),
            ("rate_limit_event", _) => {
                let limit = &message["rate_limit_info"];
                let lifts = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                self.limit_lifts = lifts.and_then(|second| Timestamp::from_second(second).ok());
            }
            ("result", _) => self.result(message, session),
            _ => {}
        }
    }

    fn steer(&mut self, text: String, session: &mut Session) {
        send_prompt(&text, session);
        self.unheard = Some(text);
    }

    fn interrupt(&mut self, session: &mut Session) -> bool {
        let request = json!({"subtype": "interrupt"});
        session.send(json!({"type": "control_request", "request_id": "stop", "request": request}));
        true
    }
}

impl Claude {
    fn init(&mut self, init: &Value, session: &mut Session) {
        session.emit(TurnEvent::Conversation(init["session_id"].text().into()));
        let resolved = init["model"].text();
        match session.turn.model() {
            // Only a full name can be held against what it resolved to.
            Some(wanted) if wanted.contains("claude-") && !same_model(wanted, resolved) => {
                session.swapped(wanted, resolved);
            }
            _ => self.model = Some(resolved.into()),
        }
        for server in init["mcp_servers"].list() {
            self.extension_ran(session);
            if server["status"] == "failed" {
                let name = format!("The MCP server {}", server["name"].text());
                extensions::report_failure(&name, "", session);
            }
        }
        if self.sandboxed && init["sandbox_enabled"] == false {
            let said = "its sandbox is switched off by a setting that Briefdeck cannot override";
            session.give_up(PauseKind::Agent, said);
        }
    }

    fn extension_ran(&self, session: &mut Session) {
        if !self.is_enclosed && session.turn.launch.agent.extensions == Extensions::All {
            session.emit(TurnEvent::Unconfined);
        }
    }

    /// Checks for a swapped model, since only each message names the one that really wrote it.
    fn answered_by(&mut self, answered: &str, session: &mut Session) {
        let Some(model) = &self.model else { return };
        if !same_model(model, answered) {
            session.swapped(model, answered);
        } else if !std::mem::replace(&mut self.model_has_answered, true) {
            session.emit(TurnEvent::Model(model.clone()));
        }
    }

    fn stream(&mut self, event: &Value, session: &mut Session) {
        match event["type"].text() {
            "message_start" => {
                let message = &event["message"];
                let usage = &event["message"]["usage"];
                self.streamed = message["id"].text().into();
                self.answered_by(message["model"].text(), session);
                let parts =
                    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
                self.usage.input_tokens +=
                    parts.iter().map(|part| usage[part].count()).sum::<u64>();
            }
            "content_block_start" if event["content_block"]["type"] == "text" => {
                session.paragraph()
            }
            "content_block_delta" => {
                session.say(event["delta"]["text"].text());
                session.think(event["delta"]["thinking"].text());
            }
            "message_delta" => {
                // The price comes only with the result.
                self.usage.output_tokens += event["usage"]["output_tokens"].count();
                self.usage.partly_priced = true;
                session.emit(TurnEvent::Usage(self.usage));
            }
            _ => {}
        }
    }

    fn assistant(&mut self, event: &Value, session: &mut Session) {
        let message = &event["message"];
        if message["model"] == "<synthetic>" {
            self.failure = event["error"].text().into();
            return session.notice(tools::text(&message["content"]));
        }
        let streamed = message["id"] == *self.streamed;
        if !streamed {
            self.answered_by(message["model"].text(), session);
        }
        for block in message["content"].list() {
            match block["type"].text() {
                "tool_use" => tools::call(block, session),
                "text" if !streamed => {
                    session.paragraph();
                    session.say(block["text"].text());
                }
                _ => {}
            }
        }
    }

    fn result(&mut self, result: &Value, session: &mut Session) {
        // These totals cover the whole conversation; `usage` covers one turn, and undercounts.
        if let Some(models) = result["modelUsage"].as_object().filter(|models| !models.is_empty()) {
            let sum = |field: &str| models.values().map(|model| model[field].count()).sum::<u64>();
            self.usage = Usage {
                input_tokens: sum("inputTokens")
                    + sum("cacheReadInputTokens")
                    + sum("cacheCreationInputTokens"),
                output_tokens: sum("outputTokens"),
                cost: result["total_cost_usd"].as_f64().filter(|&cost| cost > 0.0),
                partly_priced: false,
            };
            session.emit(TurnEvent::Usage(self.usage));
        }

        // A failure of the API has the subtype `success` too.
        if result["is_error"] != true {
            // A message that came too late for this turn starts another.
            if self.unheard.is_none() || session.ending.is_some() {
                session.end(Ending::Finished { message: result["result"].text().into() });
            }
            return;
        }
        let errors = result["errors"].list().iter().chain([&result["result"]]);
        let said = errors.map(Loose::text).collect::<Vec<_>>().join(" ");
        let kind = match self.failure.as_str() {
            _ if said.contains("No conversation found") => return session.forgotten(&said),
            "authentication_failed" => PauseKind::Login,
            "model_not_found" => PauseKind::Model,
            "rate_limit" => PauseKind::RateLimit,
            _ => pause::kind_of_status(result["api_error_status"].as_i64()),
        };
        session.pause(pause::until(&session.turn.launch, kind, &said, self.limit_lifts));
    }
}

fn retry(retry: &Value, session: &mut Session) {
    let error = retry["error"].text();
    let attempt = retry["attempt"].count();
    session.notice(format!("Retry {attempt} of {}: {error}", retry["max_retries"]));
    // One retry may renew a token. The other nine take three minutes and mend nothing.
    if error == "authentication_failed" && attempt > 1 {
        session.give_up(PauseKind::Login, error);
    }
}

fn send_prompt(text: &str, session: &mut Session) {
    let pictures = pictures::attach(text, session).into_iter().map(|picture| {
        let source =
            json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
        json!({"type": "image", "source": source})
    });
    let content = match pictures.len() {
        0 => json!(text),
        _ => pictures.chain([json!({"type": "text", "text": text})]).collect(),
    };
    session.send(json!({"type": "user", "message": {"role": "user", "content": content}}));
}

/// Whether two names mean one model, given that clouds add prefixes, dates and versions to them.
fn same_model(asked: &str, answered: &str) -> bool {
    let dressing = || regex!(r"^.*anthropic[./]|[-@][0-9]{8}|-v[0-9]+(:[0-9]+)?|-latest|\[.*\]");
    let bare = |name: &str| {
        dressing().replace_all(name, "").replace('.', "-").trim_end_matches("-0").to_owned()
    };
    // The name of an inference profile, or a gateway's own, says nothing of the model behind it.
    let is_anthropic_s =
        regex!(r"^claude-([a-z]+-[0-9]+(-[0-9]+)?|[0-9-]+[a-z]+)$").is_match(&bare(asked));
    !is_anthropic_s || bare(asked) == bare(answered)
}

#[cfg(test)]
mod tests {
    use super::same_model;

    #[test]
    fn a_cloud_s_name_for_a_model_is_no_swap() {
        for name in [
            "claude-haiku-4-5[1m]",
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "claude-haiku-4-5@20251001",
            "anthropic/claude-haiku-4.5",
        ] {
            assert!(same_model(name, "claude-haiku-4-5-20251001"), "{name}");
        }
        assert!(same_model("claude-sonnet-4-0", "claude-sonnet-4-20250514"));
        assert!(same_model("team-large", "claude-opus-5-6"));
        assert!(!same_model("claude-opus-5", "claude-opus-5-6"));
    }
}
