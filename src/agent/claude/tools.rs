//! Claude Code's tool calls and their results, as activity.

use serde_json::Value;

use super::super::session::{Loose, Session, edit_summary};
use crate::task::ToolKind;

pub fn describe(tool: &str, input: &Value) -> (ToolKind, String) {
    let (kind, field) = match tool {
        "Read" => (ToolKind::Read, "file_path"),
        "Grep" | "Glob" => (ToolKind::Search, "pattern"),
        "Edit" | "Write" => (ToolKind::Edit, "file_path"),
        "NotebookEdit" => (ToolKind::Edit, "notebook_path"),
        "Bash" => (ToolKind::Run, "command"),
        "SandboxNetworkAccess" => {
            return (ToolKind::Other, format!("network access to {}", input["host"].text()));
        }
        "Skill" => return (ToolKind::Other, format!("skill {}", input["skill"].text())),
        "Agent" => {
            let name = input["subagent_type"].as_str().unwrap_or("general-purpose");
            return (ToolKind::Other, format!("subagent {name}: {}", input["description"].text()));
        }
        _ => {
            let name = tool.trim_start_matches("mcp__").replace("__", " ");
            return (ToolKind::Other, format!("{name} {input}"));
        }
    };
    (kind, input[field].text().into())
}

pub fn call(block: &Value, session: &mut Session) {
    let (kind, title) = describe(block["name"].text(), &block["input"]);
    session.tool(block["id"].text(), kind, &title);
}

pub fn results(event: &Value, session: &mut Session) {
    let detail = &event["tool_use_result"];
    for block in
        event["message"]["content"].list().iter().filter(|block| block["type"] == "tool_result")
    {
        let ok = block["is_error"] != true;
        let mut output = text(&block["content"]);
        let summary = if detail["type"] == "create" {
            edit_summary(detail["content"].text().lines().count(), 0)
        } else if let Some(hunks) = detail["structuredPatch"].as_array() {
            let lines = hunks.iter().flat_map(|hunk| hunk["lines"].list());
            let count = |sign| lines.clone().filter(|line| line.text().starts_with(sign)).count();
            edit_summary(count('+'), count('-'))
        } else if let Some(lines) = detail["file"]["numLines"].as_u64() {
            format!("{lines} lines")
        } else {
            let code = output.lines().next().and_then(|line| line.strip_prefix("Exit code "));
            code.filter(|_| !ok).map(|code| format!("exit {code}")).unwrap_or_default()
        };
        // What was read or written is in the worktree, and the rest of such a result is for the model.
        if ok && !summary.is_empty() {
            output.clear();
        }
        session.tool_done(block["tool_use_id"].text(), ok, summary, &output);
    }
}

/// Content is a string, or a list of blocks.
pub fn text(content: &Value) -> String {
    let blocks = content.list().iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// Whether a result is that of a command that really ran, and not of one that was refused.
pub fn has_run_command(event: &Value) -> bool {
    let detail = &event["tool_use_result"];
    detail["stdout"].is_string() || detail.text().starts_with("Error: Exit code")
}
