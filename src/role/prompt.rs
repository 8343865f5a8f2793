//! The first prompt of a run. It is joined from parts, so no user's text is ever a template.

use itertools::Itertools;

use super::{Contract, Permission, Role};

const GROUND_RULES: &str = include_str!("../../assets/prompts/ground-rules.md");
const KNOWN_FINDINGS: &str = include_str!("../../assets/prompts/known-findings.md");

/// How many characters of a finding are enough to know it by.
const FINDING_LENGTH: usize = 240;

/// What one run of a role is given to do.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<'a> {
    /// The brief's `worker_text`, the request, or whatever the role is to judge.
    pub body: &'a str,
    pub checks: &'a [String],
    pub gate: &'a [String],
    pub contract: &'a Contract,
}

impl Role {
    /// The whole first prompt. No line of it reads as a result, even if the agent echoes it.
    pub fn prompt_for(&self, assignment: &Assignment) -> String {
        let (limit, about_checks) = match self.permission {
            Permission::Write => (
                "You are in a git worktree of your own. Change files there and nowhere else. \
                 Briefdeck takes your work from the files, so do not commit, push or switch branches.",
                "Run these before you report. Briefdeck will run them again in a clean worktree.",
            ),
            Permission::ReadOnly => (
                "You are read-only. Do not change any file: whatever you change is thrown away.",
                "Briefdeck runs these itself.",
            ),
        };
        let about_gate = "Work must pass these to land. Do not run them unless they are also checks: \
                          Briefdeck runs them once, at landing.";
        let parts = [
            self.prompt.clone(),
            format!("{GROUND_RULES}- {limit}"),
            format!("<assignment>\n{}\n</assignment>", assignment.body.trim()),
            commands("The checks", about_checks, assignment.checks),
            commands("The final gate", about_gate, assignment.gate),
            assignment.contract.instructions(),
        ];
        let whole =
            parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).join("\n\n");
        let mut prompt = String::new();
        for line in whole.replace("\r\n", "\n").split(['\n', '\r']) {
            let quote = if assignment.contract.line(line).mark.is_some() { "> " } else { "" };
            prompt.extend([quote, line, "\n"]);
        }
        prompt
    }
}

/// A first prompt, followed by the start of each finding, quoted so that none reads as a result.
pub fn with_known_findings(prompt: &str, findings: &[String]) -> String {
    if findings.is_empty() {
        return prompt.to_owned();
    }
    let quotes = findings.iter().map(|finding| {
        let start: String = finding.chars().take(FINDING_LENGTH).collect();
        format!("\n> {}\n", start.split_whitespace().join(" "))
    });
    format!("{}\n\n{KNOWN_FINDINGS}{}", prompt.trim_end(), quotes.collect::<String>())
}

fn commands(heading: &str, about: &str, commands: &[String]) -> String {
    if commands.is_empty() {
        return String::new();
    }
    let blocks =
        commands.iter().map(|command| format!("\n\n    {}", command.replace('\n', "\n    ")));
    format!("## {heading}\n\n{about}{}", blocks.collect::<String>())
}
