//! Codex, through its app-server.

mod advisor;
mod failure;
mod invocation;
mod items;
mod setup;

use std::collections::HashMap;

pub use advisor::forward_variables;
pub use invocation::{prepare, server_arguments};
use jiff::Timestamp;
use serde_json::{Value, json};
pub use setup::extensions;

use super::fence::Fence;
use super::rpc::{self, Rpc, RpcMessage};
use super::session::{Loose, Protocol, Session, ToolRequest};
use super::{TurnEvent, extensions, pictures};
use crate::task::{PauseKind, Usage};

#[derive(Debug, Default)]
pub struct Codex {
    rpc: Rpc<CodexCall>,
    /// The right of its commands at each path, as a profile of permissions has it.
    filesystem: Value,
    fence: Option<Fence>,
    thread: String,
    /// The model of the thread, until it has answered and been reported.
    model: Option<String>,
    /// The turn under way.
    turn: Option<String>,

    /// The agent's latest message, as far as it has come.
    message: String,
    /// The files of each change under way, which a request for approval does not repeat.
    changes: HashMap<String, String>,
    limit_lifts: Option<Timestamp>,
}

#[derive(Debug)]
enum CodexCall {
    Initialize,
    ReadSettings,
    OpenThread,
    StartTurn,
    Steer(String),
    Interrupt,
}

impl Protocol for Codex {
    fn start(&mut self, session: &mut Session) {
        let params = json!({"clientInfo": rpc::client_info()});
        self.rpc.call(session, CodexCall::Initialize, "initialize", params);
    }

    fn receive(&mut self, message: &Value, session: &mut Session) {
        match self.rpc.read(message) {
            Some(RpcMessage::Reply(call, reply)) => self.reply(call, reply, session),
            Some(RpcMessage::Request { id, method, params }) => {
                self.request(id, method, params, session)
            }
            Some(RpcMessage::Notification { method, params }) => {
                self.notification(method, params, session)
            }
            None => {}
        }
    }

    fn steer(&mut self, text: String, session: &mut Session) {
        let Some(turn) = &self.turn else { return session.waiting.push(text) };
        let params = json!({"threadId": self.thread, "expectedTurnId": turn, "input": input(&text, session)});
        self.rpc.call(session, CodexCall::Steer(text), "turn/steer", params);
    }

    /// Interrupting leaves a running command alone; it goes with the rest of the process tree.
    fn interrupt(&mut self, session: &mut Session) -> bool {
        let Some(turn) = &self.turn else { return false };
        let params = json!({"threadId": self.thread, "turnId": turn});
        self.rpc.call(session, CodexCall::Interrupt, "turn/interrupt", params);
        true
    }
}

impl Codex {
    fn reply(&mut self, call: CodexCall, reply: Result<&Value, &Value>, session: &mut Session) {
        match (call, reply.map_err(|error| error["message"].text())) {
            (CodexCall::Initialize, Ok(_)) => {
                session.send(rpc::notification("initialized", json!({})));
                let params = json!({"cwd": session.turn.cwd.to_string_lossy()});
                self.rpc.call(session, CodexCall::ReadSettings, "config/read", params);
            }
            (CodexCall::ReadSettings, Ok(reply)) => self.open_thread(&reply["config"], session),
            (CodexCall::OpenThread, Ok(reply)) => self.thread_opened(reply, session),
            (CodexCall::StartTurn, Ok(reply)) => {
                self.turn = Some(reply["turn"]["id"].text().into())
            }
            (CodexCall::Steer(text), Err(_)) => session.waiting.push(text),
            (CodexCall::Steer(_) | CodexCall::Interrupt, _) => {}
            (CodexCall::OpenThread, Err(said)) if said.contains("no rollout found") => {
                session.forgotten(said)
            }
            (_, Err(said)) => session.fail(PauseKind::Agent, said),
        }
    }

    /// Starts or resumes the thread. A resumed one goes read-only unless given its settings again.
    fn open_thread(&mut self, user_settings: &Value, session: &mut Session) {
        let turn = session.turn;
        extensions::announce(&setup::programs(&turn.launch, &turn.env, user_settings), session);
        let mut params = json!({
            "model": turn.model(),
            // Naming the folder here would mark it as trusted in the user's own settings.
            "config": invocation::thread_settings(turn, self, user_settings),
            "approvalPolicy": if turn.writes() { "on-request" } else { "never" },
            "approvalsReviewer": "user",
        });
        let mut method = "thread/start";
        if let Some(thread) = &turn.conversation {
            method = "thread/resume";
            params["threadId"] = json!(thread);
            params["cwd"] = json!(turn.cwd.to_string_lossy());
            params["excludeTurns"] = json!(true);
        }
        self.rpc.call(session, CodexCall::OpenThread, method, params);
    }

    fn thread_opened(&mut self, reply: &Value, session: &mut Session) {
        let turn = session.turn;
        self.thread = reply["thread"]["id"].text().into();
        let model = reply["model"].text();
        if turn.conversation.as_ref().is_some_and(|thread| *thread != self.thread) {
            return session.forgotten("it opened another thread");
        }
        if let Some(wanted) = turn.model().filter(|wanted| *wanted != model) {
            return session.swapped(wanted, model);
        }
        self.model = Some(model.into());
        self.start_turn(&turn.prompt, session);
    }

    fn start_turn(&mut self, text: &str, session: &mut Session) {
        let params = json!({
            "threadId": self.thread,
            "input": input(text, session),
            "effort": session.turn.launch.effort,
        });
        self.rpc.call(session, CodexCall::StartTurn, "turn/start", params);
    }

    fn request(&mut self, id: &Value, method: &str, params: &Value, session: &mut Session) {
        let mut text = match method {
            "item/commandExecution/requestApproval" => {
                format!("run {} outside its sandbox", items::command(params))
            }
            "item/fileChange/requestApproval" => {
                let files = self.changes.get(params["itemId"].text());
                format!("edit {}", files.map_or("files", String::as_str))
            }
            _ => return decline(id, method, params, session),
        };
        text.extend(params["reason"].as_str().map(|reason| format!(": {reason}")));
        let [allow, deny, cancel] = ["accept", "decline", "cancel"]
            .map(|decision| rpc::reply(id, json!({"decision": decision})));
        let rule = (!session.turn.writes()).then_some(false);
        session.decide(ToolRequest { text, allow, deny, cancel }, rule);
    }

    fn notification(&mut self, method: &str, params: &Value, session: &mut Session) {
        let item = &params["item"];
        match (method, item["type"].text()) {
            ("turn/started", _) => {
                // Before its first turn, a thread is not saved.
                session.emit(TurnEvent::Conversation(self.thread.clone()));
                self.turn = Some(params["turn"]["id"].text().into());
                for text in std::mem::take(&mut session.waiting) {
                    self.steer(text, session);
                }
            }
            ("item/started", "agentMessage") => {
                self.message.clear();
                session.paragraph();
            }
            ("item/agentMessage/delta", _) => {
                self.message += params["delta"].text();
                session.say(params["delta"].text());
            }
            ("item/completed", "agentMessage") => {
                let whole = item["text"].text();
                session.say(whole.strip_prefix(&self.message).unwrap_or_default());
                self.message = whole.into();
            }
            ("item/reasoning/summaryTextDelta", _) => session.think(params["delta"].text()),
            ("item/started", kind) => {
                if kind == "fileChange" {
                    self.changes.insert(item["id"].text().into(), items::files(item, session));
                }
                items::started(item, session);
            }
            ("item/completed", _) => {
                self.changes.remove(item["id"].text());
                items::completed(item, session);
            }
            ("thread/tokenUsage/updated", _) => self.usage(&params["tokenUsage"]["total"], session),
            ("account/rateLimits/updated", _) => {
                self.limit_lifts = failure::lifts(&params["rateLimits"])
            }
            ("mcpServer/startupStatus/updated", _) if params["status"] == "failed" => {
                let server = format!("The MCP server {}", params["name"].text());
                extensions::report_failure(&server, params["error"].text(), session);
            }
            ("model/rerouted", _) => {
                session.swapped(params["fromModel"].text(), params["toModel"].text())
            }
            // Not every error is the end; the turn's own status says which is.
            ("error", _) => session.notice(params["error"]["message"].text()),
            ("turn/completed", _) => self.completed(&params["turn"], session),
            _ => {}
        }
    }

    /// Codex names no price. Its totals are the thread's, and include cached tokens.
    fn usage(&mut self, total: &Value, session: &mut Session) {
        if session.ending.is_none()
            && let Some(model) = self.model.take()
        {
            session.emit(TurnEvent::Model(model));
        }
        let (input_tokens, output_tokens) =
            (total["inputTokens"].count(), total["outputTokens"].count());
        session.emit(TurnEvent::Usage(Usage { input_tokens, output_tokens, ..Usage::default() }));
    }

    fn completed(&mut self, turn: &Value, session: &mut Session) {
        self.turn = None;
        if turn["status"] != "completed" {
            session.pause(failure::pause(&session.turn.launch, turn, self.limit_lifts));
        } else if let Some(next) = session.finish(&std::mem::take(&mut self.message)) {
            self.start_turn(&next, session);
        }
    }
}

/// Answers a request that no person is asked about, so that the turn goes on without it.
fn decline(id: &Value, method: &str, params: &Value, session: &mut Session) {
    let (what, answer) = match method {
        "item/permissions/requestApproval" => (
            format!(
                "more permissions, which the settings `writable` and `network` give: {}",
                params["permissions"]
            ),
            json!({"permissions": {}}),
        ),
        "mcpServer/elicitation/request" => {
            (format!("a form of {}", params["serverName"].text()), json!({"action": "decline"}))
        }
        "item/tool/requestUserInput" => {
            let reply =
                json!({"answers": ["Nobody can answer now. Decide yourself, or report BLOCKED."]});
            let questions = params["questions"].list().iter();
            let answers = questions.map(|question| (question["id"].text(), reply.clone()));
            ("a question in mid-turn".to_owned(), json!({"answers": answers.collect::<Value>()}))
        }
        _ => return session.send(rpc::unsupported(id)),
    };
    session.notice(format!("Denied: {what}"));
    session.send(rpc::reply(id, answer));
}

fn input(text: &str, session: &mut Session) -> Value {
    let pictures = pictures::attach(text, session).into_iter().map(|picture| {
        let url = format!("data:{};base64,{}", picture.media_type, picture.base64);
        json!({"type": "image", "url": url})
    });
    [json!({"type": "text", "text": text})].into_iter().chain(pictures).collect()
}
