//! How tasks read in a list, and what a person can do about each.

use itertools::Itertools;
use jiff::Timestamp;

use super::hints;
use super::out::Out;
use super::text::{self, Text, Tone};
use crate::api::view::{self, TaskView};
use crate::api::{Client, Decision, Error, Hint, Result};
use crate::task::{Outcome, Run, State, Task, TaskId, Verdict, dotted};

/// Takes one decision on each task in turn, and prints them. A refusal does not stop the others.
pub async fn decide_each(
    client: &Client,
    ids: &[TaskId],
    decision: Decision,
    out: &mut Out,
) -> Result<()> {
    let is_resuming = matches!(decision, Decision::Resume { .. }) && ids.len() > 1;
    let mut paused = if is_resuming { client.status(0).await? } else { Vec::new() };
    paused.retain(|task| task.state().pause().is_some());
    let mut decided = Vec::new();
    let mut refusals = Vec::new();
    for &id in ids.iter().unique() {
        // It may have gone on with an earlier one, which the same cause had paused.
        if paused.iter().any(|task| task.id == id) {
            let task = client.show(id).await?.dossier.task;
            if task.state().pause().is_none() {
                decided.push(task);
                continue;
            }
        }
        match client.decide(id, decision.clone()).await {
            Ok(task) => decided.push(task),
            Err(error) => refusals.push(error),
        }
    }
    if !decided.is_empty() {
        print(&decided, out);
    }
    fail_with(refusals, out)
}

/// Prints every error but the last, which it returns.
pub fn fail_with(mut errors: Vec<Error>, out: &mut Out) -> Result<()> {
    let last = errors.pop();
    errors.iter().for_each(|error| out.error(error));
    last.map_or(Ok(()), Err)
}

/// Prints the tasks that a command has just acted on.
pub fn print(tasks: &[Task], out: &mut Out) {
    out.result(&view::each::<_, TaskView>(tasks), || match tasks {
        [task] => single(task),
        _ => list(tasks),
    });
}

/// A task's line, with the whole of a long reason and its next steps.
pub fn single(task: &Task) -> Vec<Text> {
    let reason = task.state().reason().filter(|reason| reason.trim().contains('\n'));
    let address = task.open_pull().map(|pull| Text::from(&pull.url));
    let more = reason
        .map(|reason| Text::from(reason.trim()))
        .into_iter()
        .chain(address)
        .chain(next_steps(task));
    list(std::slice::from_ref(task)).into_iter().chain(more.map(|line| line.indent(2))).collect()
}

/// One line for each task, with the runners of a race together and the best of them first.
pub fn list(tasks: &[Task]) -> Vec<Text> {
    let tasks = Task::ranked(tasks);
    let races = tasks.chunk_by(|one, other| one.race.is_some() && one.race == other.race);
    text::table(races.flat_map(|race| {
        race.iter().zip(1..).map(move |(task, place)| {
            let runner = task.race.map(|_| {
                let ranked = race.len() > 1 && task.life.verdict.is_some();
                let place = if ranked { format!(" {place} of {}", race.len()) } else { "".into() };
                format!("race{place}: {}, {}", task.agent, task.tier)
            });
            vec![
                Tone::Strong.of(task.id),
                state(task),
                task.life.verdict.map(verdict).unwrap_or_default(),
                text::first_line(&task.title).into(),
                Tone::Quiet.of(dotted(runner.into_iter().chain(details(task)))),
            ]
        })
    }))
}

fn details(task: &Task) -> Vec<String> {
    let mut details = Vec::new();
    if task.life.attempt > 1 && !task.state().is_finished() {
        details.push(task.attempts());
    }
    match task.state() {
        State::Working { .. } => details.push(worked(task)),
        State::Landed { commit, undone_by: None } => {
            details.push(commit.short().to_owned());
            details.extend(task.pull.as_ref().map(|_| task.whereabouts()));
        }
        _ => {}
    }
    details.push(task.usage.to_string());
    details.extend(task.progress.iter().map(|progress| text::first_line(&progress.text)));
    details.extend(task.state().reason().as_deref().map(text::first_line));
    if !task.state().is_finished() {
        details.extend(task.failure());
        details.push(task.relations());
        let mut kinds: Vec<_> = task.flags.iter().map(|flag| flag.kind).collect();
        kinds.sort();
        kinds.dedup();
        details.extend(kinds.iter().map(ToString::to_string));
    }
    details.extend(task.unconfined.then(|| "unconfined".to_owned()));
    details
}

/// How long Workers have spent on it, and how long the present one has written nothing.
pub fn worked(task: &Task) -> String {
    let now = Timestamp::now();
    let written = task.log.as_ref().and_then(|log| log.path.metadata().ok()?.modified().ok());
    let silence = written.and_then(|written| task.silence(written.try_into().ok()?, now));
    let silent = silence.map(|millis| format!("silent {}", duration(millis / 1000)));
    dotted(std::iter::once(duration(task.worked_at(now) / 1000)).chain(silent))
}

/// Nothing, for less than a second.
fn duration(seconds: u64) -> String {
    match seconds {
        0 => String::new(),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn state(task: &Task) -> Text {
    let tone = match task.state() {
        State::Working { question: Some(_) } => return Tone::Doubt.of("◐ asks you"),
        State::Queued { .. } | State::Cancelled | State::Landed { undone_by: Some(_), .. } => {
            Tone::Quiet
        }
        State::Working { .. } | State::Verifying | State::Landing => Tone::Busy,
        State::Paused { .. } => Tone::Doubt,
        State::Proposed { .. } if task.state().needs_person() => Tone::Doubt,
        State::Review { .. } | State::Proposed { .. } => Tone::Strong,
        State::Escalated => Tone::Bad,
        State::Landed { .. } => Tone::Good,
    };
    tone.of(format!("{} {}", task.state().symbol(), task.state().name()))
}

pub fn verdict(verdict: Verdict) -> Text {
    let tone = match verdict {
        Verdict::Verified => Tone::Good,
        Verdict::Unproven => Tone::Plain,
        Verdict::Flagged => Tone::Doubt,
        Verdict::Failed => Tone::Bad,
    };
    tone.of(format!("{} {verdict}", verdict.symbol()))
}

pub fn outcome(run: &Run) -> Text {
    let tone = match run.outcome {
        Outcome::Passed => Tone::Good,
        Outcome::Failed { .. } | Outcome::TimedOut => Tone::Bad,
        Outcome::Unable => Tone::Doubt,
    };
    tone.of(run.summary())
}

/// The commands that make sense now, each with what it would do.
pub fn next_steps(task: &Task) -> Vec<Text> {
    hints::table(&Hint::advice(task))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;
    use crate::task::{LogFile, LogKind};

    #[test]
    fn a_long_silence_is_shown_until_the_worker_writes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().into();
        let log =
            Some(LogFile { path, kind: LogKind::Terminal, role: "worker".into(), attempt: 1 });
        let mut task = Task { log, ..Task::default() };
        task.life.state = State::Working { question: None };
        file.as_file().set_modified(SystemTime::now() - Duration::from_secs(3 * 3600)).unwrap();
        assert!(single(&task)[0].render(false).contains("silent 3h"));
        std::fs::write(&file, "awake").unwrap();
        assert!(!single(&task)[0].render(false).contains("silent"));
    }
}
