//! `check` and `delegate`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::args::{task_id, words};
use super::out::Out;
use super::text::{self, Text, Tone};
use super::{input, tasks, wait};
use crate::api::view::{self, ReadingView};
use crate::api::{BriefText, Client, Error, Options, Reading, Result, ScopeEntry};
use crate::brief::{self, Brief, Problem, Severity};
use crate::task::{Outcome, TaskId, count, dotted};

/// Briefs, and the choices that win over their front matter.
#[derive(Args)]
struct BriefsArgs {
    /// Markdown files that each hold one brief or several, or `-` for standard input
    #[arg(value_name = "FILE", required_unless_present = "message")]
    files: Vec<PathBuf>,
    /// A small job in a line or two, in place of a file
    #[arg(long, short, value_name = "TEXT", conflicts_with = "files", value_parser = words)]
    message: Option<String>,
    /// A command that must pass, for --message. Repeat it for more
    #[arg(long = "check", value_name = "COMMAND", conflicts_with = "files", value_parser = words)]
    checks: Vec<String>,
    /// Make checks of the commands that are suggested on these lines of the file
    #[arg(long, value_name = "LINES", value_delimiter = ',')]
    accept: Vec<usize>,
    /// The role that does the work; by default `worker`
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// `primary`, `lightweight`, `fast` or a tier of your own
    #[arg(long, value_name = "NAME")]
    tier: Option<String>,
    /// The agent, in place of the tier's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model, in place of the tier's
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The branch to start from and land on; by default the one checked out
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

impl BriefsArgs {
    fn read(self, client: &Client) -> Result<(Vec<BriefText>, Options)> {
        let Self { files, message, checks, accept, role, tier, agent, model, branch } = self;
        let mut sources = match message {
            Some(message) => vec![client.quick(&message, &checks)],
            None => input::sources(&files)?,
        };
        if !accept.is_empty() {
            accept_suggestions(&mut sources, &accept)?;
        }
        Ok((sources, Options { role, tier, agent, model, branch, ..Options::default() }))
    }
}

fn accept_suggestions(sources: &mut [BriefText], lines: &[usize]) -> Result<()> {
    let [source] = sources else {
        return Err(Error::input("--accept takes the lines of one file. Name only that file."));
    };
    let briefs = brief::read(&source.text);
    let suggested: Vec<_> =
        briefs.iter().flat_map(Brief::suggestions).map(|(line, _)| line).collect();
    if let Some(line) = lines.iter().find(|line| !suggested.contains(line)) {
        let advice = "`briefdeck check` shows the lines that have one";
        return Err(Error::input(format!("Line {line} has no suggestion. {advice}.")));
    }
    source.text = brief::accept(&source.text, lines);
    Ok(())
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    briefs: BriefsArgs,
    /// Also try the checks on the base, before any token is spent
    #[arg(long)]
    run: bool,
    /// Print the exact prompt that the Worker would get
    #[arg(long)]
    prompt: bool,
}

impl CheckArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let (sources, options) = self.briefs.read(client)?;
        if self.run && !out.json {
            out.aside(Tone::Quiet.of("Trying the checks on the base…"));
        }
        let readings = client.check(sources, options, self.run).await?;
        out.result(&view::each::<_, ReadingView>(&readings), || {
            let prompts = readings.iter().filter(|_| self.prompt).map(|reading| {
                Tone::Strong.of(format!("\n── {}\n", reading.brief.title))
                    + reading.prompt.trim_end()
            });
            describe(&readings).into_iter().chain(prompts)
        });
        match readings.iter().filter(|reading| reading.is_refused()).count() {
            0 => Ok(()),
            refused => Err(Error::input(format!(
                "{} cannot be delegated yet. Mend the errors, and check again.",
                count(refused, "brief")
            ))),
        }
    }
}

#[derive(Args)]
pub struct DelegateArgs {
    #[command(flatten)]
    briefs: BriefsArgs,
    /// Give the brief to each of these agents or tiers. Landing one cancels the rest
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    race: Vec<String>,
    /// Start from this task's work, follow it as it changes, and land with or after it
    #[arg(long, value_name = "ID", value_parser = task_id)]
    on: Option<TaskId>,
    /// Start from a copy of the checkout's uncommitted edits, which land with the work
    #[arg(long, conflicts_with = "on")]
    uncommitted: bool,
    /// Return only once each task has ended or needs a person
    #[arg(long, short)]
    wait: bool,
}

impl DelegateArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let (sources, options) = self.briefs.read(client)?;
        let race = self.race.iter().map(|name| name.trim().to_owned()).collect();
        let delegated = client
            .delegate(
                sources,
                Options { race, on: self.on, uncommitted: self.uncommitted, ..options },
            )
            .await?;
        delegated.warnings.iter().for_each(|warning| out.warn(warning));
        if self.wait {
            let ids = delegated.tasks.iter().map(|task| task.id).collect();
            return wait::until_settled(client, ids, out).await.map(drop);
        }
        tasks::print(&delegated.tasks, out);
        Ok(())
    }
}

/// Each brief as it was read, with a blank line between.
pub fn describe(readings: &[Reading]) -> Vec<Text> {
    readings.iter().map(describe_one).collect::<Vec<_>>().join(&Text::default())
}

fn describe_one(reading: &Reading) -> Vec<Text> {
    let brief = &reading.brief;
    let path = reading.path.as_deref().map(input::near);
    let runs_as = [&brief.role, &brief.tier, &brief.agent, &brief.model];
    let runs_as = dotted(runs_as.into_iter().flatten().cloned());
    let each = |items: &[String]| items.iter().map(Text::from).collect::<Vec<_>>();
    let scope = brief.scope.iter().enumerate();
    let fields = [
        ("file", each(path.as_slice())),
        ("runs as", Vec::from_iter((!runs_as.is_empty()).then(|| runs_as.into()))),
        ("after", each(&brief.after)),
        ("scope", scope.map(|(at, path)| scope_entry(path, reading.entries.get(at))).collect()),
        ("not", each(&brief.out_of_scope)),
        ("checks", brief.checks.iter().map(|command| check(command, reading)).collect()),
        ("held out", brief.held_out.iter().map(|command| check(command, reading)).collect()),
        ("by eye", each(&brief.criteria)),
        ("roles", each(&brief.required_roles)),
    ];
    let rows = fields.into_iter().flat_map(|(label, values)| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(values).map(|(label, value)| vec![Tone::Quiet.of(label), value])
    });
    let problems = brief.problems.iter().map(|found| problem(found, path.as_deref()));
    let suggested = brief.suggestions().map(|(line, _)| line).dedup().join(",");
    let advice = (!suggested.is_empty()).then(|| {
        Tone::Quiet.of(format!("To make checks of the suggestions, add --accept {suggested}"))
    });
    let body =
        text::table(rows).into_iter().chain(problems).chain(advice).map(|line| line.indent(2));
    let title = if brief.title.is_empty() { "(no title)" } else { &brief.title };
    std::iter::once(Tone::Strong.of(title)).chain(body).collect()
}

fn scope_entry(path: &str, entry: Option<&ScopeEntry>) -> Text {
    let new = if entry.is_some_and(|entry| !entry.exists) { "  new" } else { "" };
    let waits = entry.and_then(|entry| entry.waits_for).map(|task| format!("  waits for {task}"));
    Text::from(path) + Tone::Quiet.of(new) + Tone::Doubt.of(waits.unwrap_or_default())
}

fn check(command: &str, reading: &Reading) -> Text {
    let Some(trial) = reading.trials.iter().find(|trial| trial.command == command) else {
        return command.into();
    };
    let meaning = match trial.run.outcome {
        Outcome::Passed => " on the base already, so alone it proves no change",
        _ => " on the base",
    };
    let line = Text::from(command) + "  " + tasks::outcome(&trial.run) + Tone::Quiet.of(meaning);
    match trial.run.excerpt.trim_end() {
        excerpt if excerpt.is_empty() || trial.run.passed() => line,
        excerpt => line + "\n" + Tone::Quiet.of(excerpt).indent(2),
    }
}

fn problem(problem: &Problem, path: Option<&str>) -> Text {
    let severity = match problem.severity {
        Severity::Error => Tone::Bad.of("error: "),
        Severity::Warning if problem.suggestion.is_some() => Tone::Doubt.of("suggestion: "),
        Severity::Warning => Tone::Doubt.of("warning: "),
    };
    let place = match path {
        Some(path) => format!("{path}:{}:{}", problem.line, problem.column),
        None => format!("line {}", problem.line),
    };
    severity + &problem.message + Tone::Quiet.of(format!(" ({place})"))
}
