//! `show`: the Worker's claim beside what Briefdeck measured.

use clap::Args;
use jiff::tz::TimeZone;

use super::args::One;
use super::out::Out;
use super::tasks;
use super::text::{self, Text, Tone};
use crate::api::view::ShownView;
use crate::api::{Client, Result, Shown};
use crate::task::{Claim, Dossier, Evidence, FileStat, Flag, HistoryEntry, Run, Task, dotted};

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    task: One,
    /// Print the evidence as Markdown, ready for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print only the brief, as it was delegated
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    brief: bool,
    /// Print only the fix brief that `redelegate` would send
    #[arg(long, conflicts_with_all = ["json", "markdown", "brief"])]
    fix_brief: bool,
}

impl ShowArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let shown = client.fresh_show(self.task.id).await?;
        if self.fix_brief {
            out.line(client.fix_brief(self.task.id).await?.trim_end());
            return Ok(());
        }
        if self.brief {
            out.line(shown.dossier.brief.text.trim_end());
        } else if self.markdown {
            let secrets = client.home().workspaces().secrets(client.repo());
            out.text(secrets.publishable(&shown.dossier.markdown()));
        } else {
            out.result(&ShownView::from(&shown), || describe(&shown));
        }
        Ok(())
    }
}

fn describe(shown: &Shown) -> Vec<Text> {
    let Shown { dossier, history, diagnosis } = shown;
    let task = &dossier.task;
    let attempt = dossier.attempt();
    let evidence = dossier.evidence();
    let criteria = dossier.brief.criteria.iter().map(|criterion| {
        let ticked = attempt.is_some_and(|attempt| attempt.ticked.contains(criterion));
        Text::from(if ticked { "[x] " } else { "[ ] " }) + criterion
    });
    let flags = evidence.iter().flat_map(|evidence| Flag::grouped(&evidence.flags));
    let notes = evidence.iter().flat_map(|evidence| Flag::grouped(&evidence.notes));
    let comments = attempt.iter().flat_map(|attempt| &attempt.comments);
    let sections = [
        (
            "Why",
            task.state()
                .reason()
                .iter()
                .filter(|_| task.state().pull_status().is_none())
                .map(|reason| reason.trim_end().into())
                .collect(),
        ),
        ("Pull request", pull_request(task)),
        ("Diagnosis", diagnosis.iter().map(Text::from).collect()),
        ("The Worker says", attempt.map(|attempt| claim(&attempt.claim)).unwrap_or_default()),
        ("Briefdeck measured", evidence.map(measured).unwrap_or_default()),
        ("The examiner's tests", super::exam::describe(dossier)),
        ("Flags", flags.map(|flag| Tone::Doubt.of("▲ ") + flag).collect()),
        ("Notes", notes.map(|note| Tone::Quiet.of("· ") + &note.detail).collect()),
        ("Review", remarks(dossier)),
        (
            "Comments",
            comments.map(|said| format!("{}: {}", said.place, said.text).into()).collect(),
        ),
        (
            "Approved all the same, because",
            dossier.override_reason.iter().map(Text::from).collect(),
        ),
        ("For you to check", criteria.collect()),
        ("Files", text::table(evidence.iter().flat_map(|evidence| &evidence.files).map(file))),
        ("History", entries(history)),
        ("Next", tasks::next_steps(task)),
    ];
    let mut lines = heading(task);
    for (name, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        lines.extend([Text::default(), Tone::Strong.of(name)]);
        lines.extend(body.into_iter().map(|line| line.indent(2)));
    }
    lines
}

fn heading(task: &Task) -> Vec<Text> {
    let verdict = task.life.verdict.map(|verdict| Text::from("  ") + tasks::verdict(verdict));
    let facts = [
        task.attempts(),
        task.role.clone(),
        task.tier.clone(),
        task.agent.clone(),
        task.model.clone().unwrap_or_default(),
        tasks::worked(task),
        task.usage.to_string(),
        task.examiner_cost(),
        if task.unconfined { "unconfined".into() } else { String::new() },
        task.progress.as_ref().map(|progress| progress.text.clone()).unwrap_or_default(),
    ];
    let places = [
        Some(format!("target {}", task.target)),
        task.base.as_ref().map(|base| format!("base {}", base.short())),
        task.snapshot.as_ref().map(|snapshot| format!("snapshot {}", snapshot.short())),
        task.worktree.as_ref().map(|worktree| worktree.display().to_string()),
    ];
    vec![
        Tone::Strong.of(format!("{} {}", task.id, task.title)),
        tasks::state(task) + verdict.unwrap_or_default() + "  " + Tone::Quiet.of(dotted(facts)),
        Tone::Quiet.of(dotted(places.into_iter().flatten())),
    ]
}

/// Where it is and, while the task is proposed, its CI and reviews.
fn pull_request(task: &Task) -> Vec<Text> {
    let Some(pull) = &task.pull else { return Vec::new() };
    let route = Tone::Quiet.of(format!("  {} → {}", pull.branch, pull.base));
    let mut lines = vec![Text::from(&pull.url) + route];
    let Some(status) = task.state().pull_status() else { return lines };
    lines.push(status.into());
    for job in status.failed_jobs() {
        lines.extend([Text::default(), Tone::Bad.of(format!("✗ {}", job.name))]);
        lines.extend(job.output.lines().map(|line| Tone::Quiet.of("│ ") + line));
    }
    for comment in &status.comments {
        lines.extend([Text::default(), comment.to_string().trim_end().into()]);
    }
    lines
}

fn claim(claim: &Claim) -> Vec<Text> {
    let mut lines = Vec::new();
    lines.extend(claim.timed_out.then(|| Tone::Doubt.of("It ran out of time.")));
    lines.extend(claim.incomplete.then(|| Tone::Doubt.of("The work is incomplete.")));
    lines.extend(Some(claim.abridged()).filter(|said| !said.is_empty()).map(Text::from));
    lines
}

/// The evidence table, then the output that speaks against the work.
fn measured(evidence: &Evidence) -> Vec<Text> {
    let columns = evidence.columns();
    let names = columns.iter().map(|(name, _)| Tone::Quiet.of(name));
    let header = std::iter::once(Text::default()).chain(names).collect();
    let rows = evidence.checks.iter().enumerate().map(|(index, check)| {
        let name = Text::from(text::first_line(&check.command))
            + Tone::Quiet.of(if check.held_out { " (held out)" } else { "" })
            + Tone::Doubt.of(if check.flaky { " (flaky)" } else { "" });
        let runs = columns
            .iter()
            .map(|(name, runs)| runs[index].map(|run| cell(name, run)).unwrap_or_default());
        std::iter::once(name).chain(runs).collect()
    });
    let mut lines = match evidence.checks.is_empty() {
        true => vec!["No check ran.".into()],
        false => text::table(std::iter::once(header).chain(rows)),
    };
    lines.extend(evidence.files.is_empty().then(|| Tone::Bad.of("✗ Nothing changed.")));
    for check in &evidence.checks {
        if let Some((name, run)) = check.objection() {
            let command = text::first_line(&check.command);
            lines.extend([
                Text::default(),
                Tone::Bad.of(format!("{command} · {name} · {}", run.outcome)),
            ]);
            lines.extend(run.excerpt.trim_end().lines().map(|line| Tone::Quiet.of("│ ") + line));
            lines.push(Tone::Quiet.of(format!("└ {}", run.log.display())));
        }
    }
    lines
}

/// On the base, red is what one hopes for, so it has no colour of alarm.
fn cell(column: &str, run: &Run) -> Text {
    if column.ends_with("base") { Tone::Quiet.of(run.summary()) } else { tasks::outcome(run) }
}

/// The reviewers' remarks, under the numbers that `rule` takes.
pub fn remarks(dossier: &Dossier) -> Vec<Text> {
    let remarks = dossier.attempt().into_iter().flat_map(|attempt| &attempt.remarks);
    text::table(remarks.zip(1..).map(|(remark, number)| {
        let tone = if remark.flag().is_some() { Tone::Doubt } else { Tone::Plain };
        vec![Tone::Strong.of(number), tone.of(remark.summary())]
    }))
}

fn file(file: &FileStat) -> Vec<Text> {
    let added = format!("+{}", file.added);
    let removed = format!("−{}", file.removed);
    vec![Text::from(&file.path), Tone::Good.of(added), Tone::Bad.of(removed)]
}

fn entries(history: &[HistoryEntry]) -> Vec<Text> {
    let zone = TimeZone::system();
    text::table(history.iter().map(|entry| {
        let at = entry.at.to_zoned_datetime(zone.clone());
        vec![Tone::Quiet.of(at.strftime("%b %e %H:%M:%S")), text::first_line(&entry.text).into()]
    }))
}
