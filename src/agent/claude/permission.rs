//! Answering Claude Code when it asks to use a tool, as it must for each command and edit.

use std::path::Path;

use serde_json::{Value, json};

use super::super::Turn;
use super::super::session::{Loose, Session, ToolRequest};
use super::{Claude, tools};
use crate::config::Extensions;
use crate::process::Right;
use crate::task::ToolKind;

const REFUSAL: &str = "This was not allowed. Go on without it, or report BLOCKED.";

impl Claude {
    pub(super) fn request(&self, message: &Value, session: &mut Session) {
        let id = &message["request_id"];
        let request = &message["request"];
        if request["subtype"] != "can_use_tool" {
            let error = json!({"subtype": "error", "request_id": id, "error": "Unsupported"});
            return session.send(json!({"type": "control_response", "response": error}));
        }
        let turn = session.turn;
        let tool = request["tool_name"].text();
        let mut input = request["input"].clone();
        let (kind, title) = tools::describe(tool, &input);
        let mut text = format!("{} {}", kind.word(), session.relative(&title));
        let rule = match kind {
            ToolKind::Run if self.sandboxed => {
                input["command"] = json!(never_excluded(&title));
                Some(true)
            }
            ToolKind::Run if turn.is_check(&title) => Some(true),
            _ if tool == "SandboxNetworkAccess" => Some(turn.confinement.network),
            // An ask rule of the user's holds. Outside the fence, a server could write for a reader.
            _ if is_extension(tool) && request["decision_reason_type"] != "rule" => {
                let is_fenced = turn.launch.agent.extensions != Extensions::All;
                Some(turn.writes() || is_fenced || !tool.starts_with("mcp__"))
            }
            _ if !turn.writes() => Some(false),
            ToolKind::Edit => {
                let rule = self.rule_for_edit(&title, &input, turn);
                text.extend(
                    (rule == Some(false)).then_some(", which the setting `writable` does not list"),
                );
                rule
            }
            _ => None,
        };
        let deny = answer(id, json!({"behavior": "deny", "message": REFUSAL}));
        let allow = answer(id, json!({"behavior": "allow", "updatedInput": input}));
        session.decide(ToolRequest { text, allow, cancel: deny.clone(), deny }, rule);
    }

    /// Its own settings are put to the person, since they steer this very turn.
    fn rule_for_edit(&self, file: &str, input: &Value, turn: &Turn) -> Option<bool> {
        if let Some(inner) = turn.within(file) {
            let is_settings = inner.extension().is_some_and(|kind| kind == "json");
            let steers = inner == Path::new(".mcp.json")
                || inner.starts_with(".claude")
                    && (is_settings || input.to_string().contains("hooks:"));
            return (!steers).then_some(true);
        }
        let Some(path) = turn.locate(file) else { return Some(false) };
        let is_the_user_s = turn
            .confinement
            .protected
            .iter()
            .any(|folder| folder.canonicalize().is_ok_and(|folder| path.starts_with(folder)));
        match self.access.right(&path) {
            Right::Write => Some(true),
            // Under Briefdeck's sandbox a yes would change nothing.
            Right::Read | Right::Private if !self.is_enclosed && !is_the_user_s => None,
            Right::Read | Right::Private | Right::Hidden => Some(false),
        }
    }
}

fn is_extension(tool: &str) -> bool {
    tool.starts_with("mcp__") || tool.contains("McpResource") || matches!(tool, "Skill" | "Agent")
}

/// The same command, in a form that no entry of the user's `sandbox.excludedCommands` matches.
/// One that matched would run outside the sandbox.
fn never_excluded(command: &str) -> String {
    format!("eval '{}'", command.replace('\'', r"'\''"))
}

fn answer(id: &Value, decision: Value) -> Value {
    let response = json!({"subtype": "success", "request_id": id, "response": decision});
    json!({"type": "control_response", "response": response})
}
