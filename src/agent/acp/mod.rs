//! Any agent that speaks the Agent Client Protocol, confined by the operating system.

mod preset;
mod tools;

use std::io;

pub use preset::AcpPreset;
use serde_json::{Value, json};

use super::rpc::{self, Rpc, RpcMessage};
use super::session::{Loose, Protocol, Session};
use super::{Turn, TurnEvent, pictures};
use crate::process::{self, Confinement, Spec};
use crate::task::{PauseKind, Usage};

const VERSION: u64 = 1;

/// The code of an error that asks for a login.
const LOGIN_NEEDED: i64 = -32000;

pub fn prepare(turn: &Turn) -> io::Result<(Spec, Acp)> {
    let confined = process::sandbox().in_force();
    let mut spec = turn.spec();
    // The agent's calls to its model come from inside the confinement.
    let mut confinement = Confinement { network: true, ..turn.whole_confinement()? };
    if let Some(preset) = AcpPreset::of(&turn.launch) {
        let folders = preset.state_folders(&spec.env)?;
        confinement.hidden.retain(|path| !folders.iter().any(|folder| path.starts_with(folder)));
        confinement.writable.extend(folders);
        preset.configure(&mut spec.env, !(confined && turn.writes()))?;
    }
    spec.confinement = Some(confinement);
    Ok((spec, Acp { confined, usage: turn.usage, ..Acp::default() }))
}

#[derive(Debug, Default)]
pub struct Acp {
    rpc: Rpc<AcpCall>,
    confined: bool,
    /// Whether the agent can continue a conversation.
    loads: bool,
    /// Whether it can do so without replaying it.
    resumes: bool,
    takes_pictures: bool,
    /// A way to log in that needs nobody, until it has been tried.
    login_method: Option<String>,
    session: String,
    model: Option<String>,
    /// Updates that come before the prompt replay history.
    prompting: bool,

    /// The prose since the last tool call.
    message: String,
    /// The agent's name for the message that the last chunk belonged to.
    message_id: Option<String>,
    tools: tools::Tools,
    usage: Usage,
}

#[derive(Debug)]
enum AcpCall {
    Initialize,
    Authenticate,
    Open,
    SetModel,
    SetEffort,
    Prompt,
}

impl Protocol for Acp {
    fn start(&mut self, session: &mut Session) {
        if !self.confined {
            session.emit(TurnEvent::Unconfined);
        }
        let params = json!({
            "protocolVersion": VERSION,
            "clientInfo": rpc::client_info(),
            "clientCapabilities": {"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false},
        });
        self.rpc.call(session, AcpCall::Initialize, "initialize", params);
    }

    fn receive(&mut self, message: &Value, session: &mut Session) {
        match self.rpc.read(message) {
            Some(RpcMessage::Reply(call, Ok(reply))) => match call {
                AcpCall::Initialize => self.initialized(reply, session),
                AcpCall::Authenticate => self.open(session),
                AcpCall::Open => self.opened(reply, session),
                AcpCall::SetModel => self.model_set(reply, session),
                AcpCall::SetEffort => self.first_prompt(session),
                AcpCall::Prompt => self.answered(reply, session),
            },
            Some(RpcMessage::Reply(AcpCall::Open, Err(error)))
                if error["code"] == LOGIN_NEEDED && self.login_method.is_some() =>
            {
                let params = json!({"methodId": self.login_method.take()});
                self.rpc.call(session, AcpCall::Authenticate, "authenticate", params);
            }
            Some(RpcMessage::Reply(call, Err(error))) => refused(&call, error, session),
            Some(RpcMessage::Request { id, method: "session/request_permission", params }) => {
                self.message.clear();
                self.tools.request(id, params, self.confined, session);
            }
            Some(RpcMessage::Request { id, .. }) => session.send(rpc::unsupported(id)),
            Some(RpcMessage::Notification { method: "session/update", params })
                if self.prompting =>
            {
                self.update(&params["update"], session);
            }
            Some(RpcMessage::Notification { .. }) | None => {}
        }
    }

    /// The protocol takes a message only between prompts.
    fn steer(&mut self, text: String, session: &mut Session) {
        session.notice("The agent gets this message when it has finished its present turn.");
        session.waiting.push(text);
    }

    fn interrupt(&mut self, session: &mut Session) -> bool {
        if self.prompting {
            session.send(rpc::notification("session/cancel", json!({"sessionId": self.session})));
        }
        self.prompting
    }
}

impl Acp {
    fn initialized(&mut self, reply: &Value, session: &mut Session) {
        if let Some(other) = reply["protocolVersion"].as_u64().filter(|&spoken| spoken != VERSION) {
            let said =
                format!("it speaks version {other} of the protocol, and Briefdeck {VERSION}");
            return session.fail(PauseKind::Agent, &said);
        }
        let capabilities = &reply["agentCapabilities"];
        self.resumes = capabilities["sessionCapabilities"]["resume"].is_object();
        self.takes_pictures = capabilities["promptCapabilities"]["image"] == true;
        self.loads = self.resumes || capabilities["loadSession"] == true;
        let mut methods = reply["authMethods"].list().iter();
        let method = methods.find(|method| has_its_key(method, session.turn));
        self.login_method = method.map(|method| method["id"].text().into());
        self.open(session);
    }

    fn open(&mut self, session: &mut Session) {
        let mut params = json!({"cwd": session.turn.cwd.to_string_lossy(), "mcpServers": []});
        let mut method = "session/new";
        if let Some(conversation) = &session.turn.conversation {
            method = if self.resumes { "session/resume" } else { "session/load" };
            self.session.clone_from(conversation);
            params["sessionId"] = json!(conversation);
        }
        self.rpc.call(session, AcpCall::Open, method, params);
    }

    /// Chooses the model every time: an unknown one is replaced at launch, and a load may revert it.
    fn opened(&mut self, reply: &Value, session: &mut Session) {
        if let Some(id) = reply["sessionId"].as_str() {
            self.session = id.into();
        }
        self.model = reply["models"]["currentModelId"].as_str().map(String::from);
        match (session.turn.model(), option(reply, "model")) {
            (Some(wanted), Some(option)) => {
                self.set_option(AcpCall::SetModel, option, wanted, session)
            }
            (Some(wanted), None) => {
                self.model = Some(wanted.into());
                let params = json!({"sessionId": self.session, "modelId": wanted});
                self.rpc.call(session, AcpCall::SetModel, "session/set_model", params);
            }
            (None, _) => self.model_set(reply, session),
        }
    }

    /// Reads the model back, and sets the effort, which is offered only once the model is chosen.
    fn model_set(&mut self, reply: &Value, session: &mut Session) {
        if let Some(current) = option(reply, "model").map(|option| option["currentValue"].text()) {
            if let Some(wanted) = session.turn.model().filter(|wanted| *wanted != current) {
                return session.swapped(wanted, current);
            }
            self.model = Some(current.into());
        }
        if let Some(effort) = &session.turn.launch.effort
            && let Some(option) = option(reply, "thought_level")
        {
            if option["options"].list().iter().any(|offered| offered["value"] == *effort) {
                return self.set_option(AcpCall::SetEffort, option, effort, session);
            }
            let current = option["currentValue"].text();
            session
                .notice(format!("This model has no effort `{effort}`, and runs at `{current}`."));
        }
        self.first_prompt(session);
    }

    fn set_option(&mut self, call: AcpCall, option: &Value, value: &str, session: &mut Session) {
        let params = json!({"sessionId": self.session, "configId": option["id"], "value": value});
        self.rpc.call(session, call, "session/set_config_option", params);
    }

    fn first_prompt(&mut self, session: &mut Session) {
        if self.loads {
            session.emit(TurnEvent::Conversation(self.session.clone()));
        }
        self.prompt(&session.turn.prompt, session);
    }

    fn prompt(&mut self, text: &str, session: &mut Session) {
        self.prompting = true;
        self.message.clear();
        session.paragraph();
        let mut prompt = vec![json!({"type": "text", "text": text})];
        if self.takes_pictures {
            prompt.extend(pictures::attach(text, session).into_iter().map(|picture| {
                json!({"type": "image", "mimeType": picture.media_type, "data": picture.base64})
            }));
        }
        let params = json!({"sessionId": self.session, "prompt": prompt});
        self.rpc.call(session, AcpCall::Prompt, "session/prompt", params);
    }

    fn update(&mut self, update: &Value, session: &mut Session) {
        let text = update["content"]["text"].text();
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => {
                if let Some(id) = update["messageId"].as_str()
                    && self.message_id.replace(id.into()).is_some_and(|last| last != id)
                {
                    if !self.message.is_empty() {
                        self.message.push('\n');
                    }
                    session.paragraph();
                }
                self.message += text;
                session.say(text);
            }
            "agent_thought_chunk" => session.think(text),
            kind @ ("tool_call" | "tool_call_update") => {
                if kind == "tool_call" {
                    self.message.clear();
                }
                self.tools.update(update, session);
            }
            "usage_update" if update["cost"]["currency"] == "USD" => {
                // Zero is what an agent reports for a model whose price it does not know.
                self.usage.cost = update["cost"]["amount"].as_f64().filter(|&cost| cost > 0.0);
                session.emit(TurnEvent::Usage(self.usage));
            }
            _ => {}
        }
    }

    fn answered(&mut self, reply: &Value, session: &mut Session) {
        self.prompting = false;
        // Agents differ on whether input includes cached tokens; the total always does.
        let output =
            reply["usage"]["outputTokens"].count() + reply["usage"]["thoughtTokens"].count();
        self.usage.input_tokens += reply["usage"]["totalTokens"].count().saturating_sub(output);
        self.usage.output_tokens += output;
        session.emit(TurnEvent::Usage(self.usage));
        self.confirm_model(reply["_meta"]["quota"]["model_usage"].list(), session);

        match reply["stopReason"].text() {
            "end_turn" => {
                if let Some(next) = session.finish(&self.message) {
                    self.prompt(&next, session);
                }
            }
            reason => session.fail(PauseKind::Agent, &format!("it stopped early: {reason}")),
        }
    }

    /// Gemini CLI lists the models that it called. Small ones help with routing and summaries, so
    /// the one that read the most did the work.
    fn confirm_model(&self, used: &[Value], session: &mut Session) {
        let main = used.iter().max_by_key(|model| model["token_count"]["input_tokens"].count());
        // An alias, such as `auto` or `pro`, has no version in it.
        let named = self.model.as_deref().filter(|model| {
            main.is_none()
                || model.contains(|c: char| c.is_ascii_digit()) && !model.starts_with("auto")
        });
        let bare = |model: &str| model.trim_end_matches("-customtools").to_owned();
        match (named, main.map(|model| model["model"].text())) {
            (Some(wanted), Some(answered)) if bare(wanted) != bare(answered) => {
                session.swapped(wanted, answered)
            }
            (Some(model), _) | (None, Some(model)) => session.emit(TurnEvent::Model(model.into())),
            (None, None) => {}
        }
    }
}

/// Whether a way to log in takes a variable that is set: one that it lists, or one that is named
/// like it, as `gemini-api-key` is. The other ways open a browser.
fn has_its_key(method: &Value, turn: &Turn) -> bool {
    let listed = method["vars"].list().iter().map(|variable| variable["name"].text().to_owned());
    let alike = method["id"].text().to_uppercase().replace('-', "_");
    listed.chain([alike]).any(|name| process::is_secret(&name) && turn.is_on(&name))
}

fn option<'a>(reply: &'a Value, category: &str) -> Option<&'a Value> {
    reply["configOptions"].list().iter().find(|option| option["category"] == category)
}

/// Agents pass their provider's failure on as prose, with a code that seldom says which it was.
fn refused(call: &AcpCall, error: &Value, session: &mut Session) {
    let said = format!("{} {}", error["message"].text(), error["data"]["details"].text());
    let code = error["code"].as_i64().unwrap_or_default().to_string();
    let lower = said.to_lowercase();
    let mentions = |status: &str, phrases: &[&str]| {
        code == status
            || lower.split(|c: char| !c.is_alphanumeric()).any(|word| word == status)
            || phrases.iter().any(|phrase| lower.contains(phrase))
    };
    let kind = match call {
        AcpCall::Authenticate => PauseKind::Login,
        _ if error["code"] == LOGIN_NEEDED => PauseKind::Login,
        AcpCall::Open if session.turn.conversation.is_some() => return session.forgotten(&said),
        AcpCall::SetModel => PauseKind::Model,
        _ if mentions("429", &["rate limit", "too many requests", "quota"]) => PauseKind::RateLimit,
        _ if mentions("401", &["unauthorized", "api key", "api-key", "authentication"]) => {
            PauseKind::Login
        }
        _ if mentions("404", &["model not found", "does not exist"]) => PauseKind::Model,
        _ => PauseKind::Agent,
    };
    session.fail(kind, &said);
}
