//! What the tools answer: summaries that fit a model's context, and never a Worker's log.

use itertools::Itertools;

use crate::api::{Delegated, Error, Hint, Reading, Result, Shown};
use crate::brief::{self, Severity};
use crate::process;
use crate::task::{Action, Finding, Task};

/// Well under the 25,000 tokens at which Claude Code cuts a result, even for dense text.
const MOST_BYTES: usize = 24_000;

pub const WAIT_NEXT: &str = "Call `wait` for the result.";

/// Plain text within the limit, with a mark where it was cut.
fn bounded(text: String) -> String {
    let mut text = process::plain(text.as_bytes());
    if text.len() > MOST_BYTES {
        text.truncate(text.floor_char_boundary(MOST_BYTES));
        text.push_str("\n[The rest is cut.]");
    }
    text
}

/// A line for each task, after `lead`. The runners of a race come best first.
pub fn list(tasks: &[Task], lead: &str) -> String {
    if tasks.is_empty() {
        return "There is no task to report. `delegate` starts one.".to_owned();
    }
    let lines = Task::ranked(tasks).into_iter().map(line);
    bounded(format!("{lead}\n{}", lines.collect::<Vec<_>>().join("\n")).trim_start().to_owned())
}

fn line(task: &Task) -> String {
    let life = &task.life;
    let mut facts = vec![life.state.name().to_owned()];
    facts.extend(life.verdict.map(|verdict| verdict.to_string()));
    facts.push(format!("attempt {} of {}", life.attempt, life.last_attempt()));
    facts.extend(task.race.map(|_| format!("racing as {} on {}", task.agent, task.tier)));
    facts.extend(task.flags.iter().take(5).map(|flag| format!("flag {}", flag.kind)));
    facts.extend(task.failure().filter(|_| !life.state.is_finished()));
    facts.extend(Some(task.relations()).filter(|relations| !relations.is_empty()));
    facts.extend(life.state.reason().and_then(|reason| Some(reason.lines().next()?.to_owned())));
    format!("{} {}: {}", task.id, task.title, facts.join(", "))
}

pub fn delegated(delegated: &Delegated) -> String {
    let warnings = delegated.warnings.iter().map(|warning| format!("\nWarning: {warning}"));
    bounded(list(&delegated.tasks, WAIT_NEXT) + &warnings.collect::<String>())
}

pub fn readings(readings: &[Reading]) -> String {
    bounded(readings.iter().map(reading).collect::<Vec<_>>().join("\n\n"))
}

fn reading(reading: &Reading) -> String {
    let brief = &reading.brief;
    let fit =
        if reading.is_refused() { "It cannot be delegated yet." } else { "It can be delegated." };
    let mut lines = vec![format!("## {}\n{fit}", brief.title)];
    lines.extend(reading.entries.iter().map(|entry| {
        let new = if entry.exists { "" } else { " (new)" };
        let waits = entry.waits_for.map(|task| format!(" (waits for {task})")).unwrap_or_default();
        format!("Scope: {}{new}{waits}", entry.path)
    }));
    let fields = [
        ("After", &brief.after),
        ("Check", &brief.checks),
        ("Held out", &brief.held_out),
        ("For a person to check", &brief.criteria),
    ];
    for (name, values) in fields {
        lines.extend(values.iter().map(|value| format!("{name}: {value}")));
    }
    lines.extend(brief.problems.iter().map(|problem| {
        let severity = if problem.severity == Severity::Error { "Error" } else { "Warning" };
        format!("{severity} at line {}: {}", problem.line, problem.message)
    }));
    for trial in &reading.trials {
        lines.push(format!("On the base, `{}`: {}", trial.command, trial.run.summary()));
        lines.extend((!trial.run.passed()).then(|| brief::block(&trial.run.excerpt)));
    }
    lines.join("\n")
}

/// What matters most comes first, so that a cut takes the least.
pub fn shown(Shown { dossier, diagnosis, .. }: &Shown) -> String {
    let task = &dossier.task;
    let mut parts = vec![line(task), next_steps(task)];
    parts.extend(
        task.state().reason().filter(|reason| reason.contains('\n')).as_deref().map(brief::block),
    );
    parts.extend(diagnosis.iter().cloned());
    parts.extend(task.pull.as_ref().map(|pull| format!("Its pull request is {}", pull.url)));
    if let Some(status) = task.state().pull_status() {
        let jobs = status.failed_jobs().iter();
        parts.extend(
            jobs.map(|job| format!("### CI: {}\n\n{}", job.name, brief::block(&job.output))),
        );
        parts.extend(status.comments.iter().map(|comment| brief::quote(&comment.to_string())));
    }
    if let Some(evidence) = dossier.evidence() {
        parts.push(dossier.markdown().trim_end().to_owned());
        for check in &evidence.checks {
            if let Some((name, run)) = check.objection() {
                let secret =
                    if check.held_out { ", held out: do not quote it to a Worker" } else { "" };
                parts.push(format!("### `{}` ({name}{secret})", check.command));
                parts.push(brief::block(&run.excerpt));
            }
        }
    }
    bounded(parts.join("\n\n"))
}

/// An error's message, with its hints under it.
pub fn error(error: &Error) -> String {
    let hints = error.hints.iter().map(|each| format!("\n{}", hint(each)));
    bounded(error.message.clone() + &hints.collect::<String>())
}

fn next_steps(task: &Task) -> String {
    match Hint::advice(task).as_slice() {
        [] if !task.state().is_finished() => {
            "It waits for its pull request to be merged.".to_owned()
        }
        [] => "It has ended.".to_owned(),
        hints => format!("Next:\n{}", hints.iter().map(hint).join("\n")),
    }
}

fn hint(hint: &Hint) -> String {
    match tool(hint) {
        Some(tool) => format!("- Call `{tool}` to {}.", hint.effect()),
        None => format!("- Tell the person, who can use `briefdeck` to {}.", hint.effect()),
    }
}

/// The tool that follows a hint. What has none is the person's to do.
fn tool(hint: &Hint) -> Option<&'static str> {
    let action = match hint {
        Hint::Act { action, .. } => action,
        Hint::ListTasks => return Some("status"),
        Hint::StopSupervisor | Hint::TryDemo => return None,
    };
    match action {
        Action::Wait => Some("wait"),
        Action::Show => Some("show"),
        Action::Diff => Some("diff"),
        Action::Redelegate | Action::HandOn => Some("redelegate"),
        Action::Revise => Some("revise"),
        Action::Cancel => Some("cancel"),
        Action::Message => Some("message"),
        Action::Rerun => Some("rerun"),
        Action::Update => Some("update"),
        Action::Reopen => Some("reopen"),
        _ => None,
    }
}

pub fn findings(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "There are no open findings.".to_owned();
    }
    let lines = findings
        .iter()
        .rev()
        .map(|finding| format!("\n- {} (from: {})", finding.text, finding.source));
    bounded(format!("{} open, newest first:{}", findings.len(), lines.collect::<String>()))
}

/// One page of a patch. Pages end with a line, unless a line is longer than a page.
pub fn page(patch: &str, number: usize) -> Result<String> {
    let mut pages = Vec::new();
    let mut rest = patch;
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(MOST_BYTES);
        let end = rest[..most].rfind('\n').map_or(most, |line_end| line_end + 1);
        pages.push(&rest[..end]);
        rest = &rest[end..];
    }
    let total = pages.len();
    match number.checked_sub(1).and_then(|index| pages.get(index)) {
        None if total == 0 => Ok("The task has changed nothing.".to_owned()),
        None => Err(Error::input(format!("There is no page {number}. Ask for 1 to {total}."))),
        Some(page) if number < total => {
            Ok(format!("Page {number} of {total}; ask for page {} next.\n{page}", number + 1))
        }
        Some(page) => Ok(format!("Page {number} of {total}.\n{page}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_are_small_and_add_up_to_the_patch() {
        let patch = "+short\n".repeat(5000) + &"한".repeat(20_000) + "\n+end\n";
        let pages: Vec<_> = (1..).map_while(|number| page(&patch, number).ok()).collect();
        assert!(pages.len() > 3 && pages.iter().all(|page| page.len() < MOST_BYTES + 50));
        let bodies = pages.iter().map(|page| page.split_once('\n').unwrap().1);
        assert_eq!(bodies.collect::<String>(), patch);
        assert!(page(&patch, 0).unwrap_err().message.starts_with("There is no page 0."));
    }
}
