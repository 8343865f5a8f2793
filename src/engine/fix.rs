//! What a Worker is told after its first prompt.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::api::{Error, Result};
use crate::brief::{self, Failure, Fix};
use crate::task::{
    Conflict, Dossier, ExamResult, FlagKind, Obstacle, PauseKind, PullStatus, Remark, Run, State,
    TestRuling,
};

pub const CARRY_ON: &str =
    "Carry on with the brief from where the worktree stands, and report as before.";
pub const UPDATED: &str = "Your work has been moved onto the latest commit of its branch. Look again, carry on, and report as before.";
pub const KEPT_WORK: &str =
    "The worktree already holds earlier work on this task. Build on what is right in it.";

/// Drafts the fix brief. Of a held-out check it says only that one failed.
pub fn from_evidence(dossier: &Dossier, note: Option<String>) -> Result<String> {
    let mut fix = Fix { note, ..blank(dossier) };
    if let Some(status) = dossier.task.state().pull_status() {
        return from_pull_request(fix, status, dossier);
    }
    if let Some((attempt, evidence)) = dossier.attempt().zip(dossier.evidence()) {
        let tests_altered = evidence.flags.iter().any(|flag| flag.kind == FlagKind::TestsAltered);
        for check in &evidence.checks {
            let failure = |run: &Run, how: &str| Failure {
                command: check.command.clone(),
                context: format!("{how}, {}", run.outcome),
                output: run.excerpt.clone(),
            };
            match &check.original {
                _ if check.held_out => fix.held_out_failed += usize::from(!check.rerun.passed()),
                _ if !check.rerun.passed() => {
                    let how = match crate::evidence::fails_as_on_base(check) {
                        true => "rerun on your work; it fails in the same way on the base",
                        false => "rerun on your work",
                    };
                    fix.failures.push(failure(&check.rerun, how))
                }
                Some(run) if tests_altered && !run.passed() => {
                    fix.failures.push(failure(run, "with the original tests"))
                }
                _ => {}
            }
        }
        let flags = evidence.flags.iter().filter(|flag| flag.kind != FlagKind::Examined);
        fix.flags = flags.map(ToString::to_string).collect();
        let red_tests = dossier.exam_results().into_iter().filter(ExamResult::is_red);
        let red_tests = red_tests.map(|result| brief::RedTest {
            command: result.test.command.clone(),
            source: result.source(),
            output: result.run.on_work.account(),
            is_kept: result.test.ruling == Some(TestRuling::Keep),
        });
        fix.red_tests = red_tests.collect();
        if evidence.files.is_empty() {
            fix.flags.push("Nothing was changed.".to_owned());
        }
        fix.findings = attempt.remarks.iter().filter_map(Remark::accepted).collect();
        fix.comments = own_comments(dossier).collect();
    }
    let landing = |command: &str, output: &str| Failure {
        command: command.to_owned(),
        context: format!("once merged with {}", dossier.task.target),
        output: output.to_owned(),
    };
    match dossier.task.state().obstacle() {
        Some(Obstacle::Gate { held_out: true, .. }) => fix.held_out_failed += 1,
        Some(Obstacle::Gate { command, output, .. }) => fix.failures.push(landing(command, output)),
        Some(Obstacle::Hook { output }) => fix.failures.push(landing("git commit", output)),
        Some(Obstacle::Conflict { .. } | Obstacle::Blocked { .. }) | None => {}
    }
    brief::fix(&fix).map_err(Error::refused)
}

/// A person approved the work as it stands, so only what has been said since is to be mended.
fn from_pull_request(mut fix: Fix, status: &PullStatus, dossier: &Dossier) -> Result<String> {
    let failures = status.failed_jobs().iter().map(|job| Failure {
        command: job.name.clone(),
        context: "a job of the repository's CI, on the pull request".to_owned(),
        output: job.output.clone(),
    });
    fix.failures = failures.collect();
    let whole = format!("pull request {}", status.number);
    let comments = status.comments.iter().map(|comment| brief::FixComment {
        place: comment.place.as_ref().map_or_else(|| whole.clone(), ToString::to_string),
        code: String::new(),
        text: format!("{}: {}", comment.author, comment.text),
    });
    fix.comments = comments.chain(own_comments(dossier)).collect();
    brief::fix(&fix).map_err(Error::refused)
}

/// The person's comments on the diff.
fn own_comments(dossier: &Dossier) -> impl Iterator<Item = brief::FixComment> {
    let comments = dossier.attempt().into_iter().flat_map(|attempt| &attempt.comments);
    comments.map(|comment| brief::FixComment {
        place: comment
            .through
            .map_or_else(|| comment.place.to_string(), |last| format!("{}-{last}", comment.place)),
        code: comment.code.clone(),
        text: comment.text.clone(),
    })
}

pub fn for_conflicts(dossier: &Dossier, conflicts: &BTreeMap<String, Conflict>) -> Result<String> {
    let mut fix = blank(dossier);
    for (path, conflict) in conflicts {
        match &conflict.account {
            Some(account) => fix.unmarked_conflicts.push((path.clone(), account.clone())),
            None => fix.conflicts.push(path.clone()),
        }
    }
    brief::fix(&fix).map_err(Error::refused)
}

pub fn question(role: &str, question: &str) -> String {
    format!("The {role} asked: {question}")
}

pub fn objection(role: &str, objections: &str) -> String {
    format!("The {role} objected, and a person has chosen to go ahead: {objections}")
}

pub fn answer(note: Option<&str>) -> String {
    note.map_or_else(|| CARRY_ON.to_owned(), |note| format!("The person in charge says: {note}"))
}

/// A person's note as it is kept for later attempts and for reviewers, with the question that it answers.
pub fn settled(state: &State, note: &str) -> String {
    match state
        .pause()
        .filter(|pause| matches!(pause.kind, PauseKind::Question | PauseKind::Blocked))
    {
        Some(pause) => format!("Question: {}\nThe person's answer: {note}", pause.message),
        None => answer(Some(note)),
    }
}

pub fn after_the_worker(dossier: &Dossier) -> String {
    let lead = "A Worker has just carried out the brief below in this worktree. Do your own part for that change.";
    format!("{lead}\n\n{}", dossier.assignment())
}

/// The texts that say something, with blank lines between.
pub fn paragraphs(texts: &[&str]) -> String {
    texts.iter().filter(|text| !text.is_empty()).join("\n\n")
}

fn blank(dossier: &Dossier) -> Fix {
    Fix { title: dossier.task.title.clone(), korean: dossier.brief.is_korean(), ..Fix::default() }
}
