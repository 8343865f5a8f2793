//! What CI says of a commit, from both check runs and commit statuses.

use itertools::Itertools;
use serde::Deserialize;

use super::{GithubClient, Result};
use crate::forge::Error;

/// How much of the end of a job's log is read.
const LOG_TAIL: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Ci {
    /// No check has reported: CI has not started, or there is none.
    Silent,
    Pending,
    Green,
    Red(Vec<CiFailure>),
}

#[derive(Debug, PartialEq)]
pub struct CiFailure {
    pub name: String,
    pub summary: String,
    /// The job on GitHub Actions, which has a log.
    pub job: Option<u64>,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    output: CheckRunOutput,
    app: Option<CiApp>,
    check_suite: Option<CheckSuite>,
}

#[derive(PartialEq, Deserialize)]
struct CheckSuite {
    id: u64,
}

#[derive(Deserialize)]
struct CheckRunOutput {
    title: Option<String>,
    summary: Option<String>,
}

#[derive(Deserialize)]
struct CiApp {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CommitStatuses {
    statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
}

impl GithubClient {
    pub async fn ci(&self, commit: &str) -> Result<Ci> {
        let path = |part| self.path(format_args!("commits/{commit}/{part}"));
        let runs: Vec<CheckRuns> = self.http.pages(&path("check-runs")).await.map_err(denied)?;
        let statuses: Vec<CommitStatuses> =
            self.http.pages(&path("status")).await.map_err(denied)?;
        let runs: Vec<_> = runs.into_iter().flat_map(|page| page.check_runs).collect();
        let runs = standing(&runs).map(CheckRun::outcome);
        let statuses =
            statuses.into_iter().flat_map(|page| page.statuses).map(CommitStatus::outcome);
        Ok(runs.chain(statuses).fold(Ci::Silent, Ci::and))
    }

    /// The end of a failed job's log. Logs expire, and other kinds of CI keep theirs elsewhere.
    pub async fn log(&self, failure: &CiFailure) -> Option<String> {
        let path = self.path(format_args!("actions/jobs/{}/logs", failure.job?));
        self.http.tail(&path, LOG_TAIL).await.map(|log| steps_output(&log))
    }
}

/// A log without the time that starts each line, and without the cleaning up after its last error.
fn steps_output(log: &str) -> String {
    let after_error = |at| log[at..].find('\n').map_or(log.len(), |length| at + length);
    let steps = &log[..log.rfind("##[error]").map_or(log.len(), after_error)];
    regex::regex!(r"(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ").replace_all(steps, "").into_owned()
}

fn denied(error: Error) -> Error {
    match error {
        Error::Refused { status: 403, message, .. } => Error::CiHidden(message),
        other => other,
    }
}

/// The runs that no later one replaces. A rerun stays in its suite. In another suite the same name
/// may be another workflow's job, so there only a run that was cancelled gives way.
fn standing(runs: &[CheckRun]) -> impl Iterator<Item = &CheckRun> {
    let replaces = |later: &CheckRun, run: &CheckRun| {
        let is_rerun = run.check_suite.is_some() && later.check_suite == run.check_suite;
        let was_cancelled = run.conclusion.as_deref() == Some("cancelled");
        later.id > run.id && later.name == run.name && (is_rerun || was_cancelled)
    };
    runs.iter().filter(move |run| !runs.iter().any(|later| replaces(later, run)))
}

impl Ci {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Red(mut failures), Self::Red(more)) => {
                failures.extend(more);
                Self::Red(failures)
            }
            (red @ Self::Red(_), _) | (_, red @ Self::Red(_)) => red,
            (Self::Pending, _) | (_, Self::Pending) => Self::Pending,
            (Self::Green, _) | (_, Self::Green) => Self::Green,
            (Self::Silent, Self::Silent) => Self::Silent,
        }
    }
}

impl CheckRun {
    fn outcome(&self) -> Ci {
        match self.conclusion.as_deref() {
            _ if self.status != "completed" => Ci::Pending,
            Some("success" | "neutral" | "skipped") => Ci::Green,
            _ => {
                // A plain failure goes without saying.
                let conclusion = self.conclusion.clone().filter(|word| word != "failure");
                let words = [&conclusion, &self.output.title, &self.output.summary];
                let summary = words.into_iter().flatten().join("\n");
                let slug = self.app.as_ref().and_then(|app| app.slug.as_deref());
                let job = (slug == Some("github-actions")).then_some(self.id);
                Ci::Red(vec![CiFailure { name: self.name.clone(), summary, job }])
            }
        }
    }
}

impl CommitStatus {
    fn outcome(self) -> Ci {
        match self.state.as_str() {
            "success" => Ci::Green,
            "pending" => Ci::Pending,
            _ => {
                let summary = self.description.unwrap_or(self.state);
                Ci::Red(vec![CiFailure { name: self.context, summary, job: None }])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(id: u64, suite: u64, status: &str, conclusion: Option<&str>) -> CheckRun {
        CheckRun {
            id,
            name: "test".into(),
            status: status.into(),
            conclusion: conclusion.map(Into::into),
            output: CheckRunOutput { title: None, summary: None },
            app: None,
            check_suite: Some(CheckSuite { id: suite }),
        }
    }

    fn of(runs: &[(&str, Option<&str>)]) -> Ci {
        let outcomes = runs.iter().map(|(status, ending)| run(1, 1, status, *ending).outcome());
        outcomes.fold(Ci::Silent, Ci::and)
    }

    #[test]
    fn a_log_ends_with_its_error() {
        let lines =
            ["not ok 3", "##[error]Process completed with exit code 1.", "Post job cleanup."];
        let log: String =
            lines.map(|line| format!("2026-03-01T10:00:00.1234567Z {line}\n")).concat();
        assert_eq!(steps_output(&log), lines[..2].join("\n"));
    }

    #[test]
    fn a_rerun_replaces_a_failure_and_another_workflow_does_not() {
        let left = |first, suite| {
            let runs = [run(1, 1, "completed", Some(first)), run(2, suite, "queued", None)];
            standing(&runs).map(|run| run.id).collect::<Vec<_>>()
        };
        assert_eq!(left("failure", 1), [2]);
        assert_eq!(left("cancelled", 2), [2]);
        assert_eq!(left("failure", 2), [1, 2]);
    }

    #[test]
    fn a_commit_status_counts_beside_the_check_runs() {
        let with = |state: &str| {
            let status =
                CommitStatus { context: "deploy".into(), state: state.into(), description: None };
            Ci::Green.and(status.outcome())
        };
        assert_eq!((with("success"), with("pending")), (Ci::Green, Ci::Pending));
        assert!(matches!(with("error"), Ci::Red(_)));
    }

    #[test]
    fn green_takes_a_check_and_no_doubt() {
        let (passed, queued) = (("completed", Some("success")), ("queued", None));
        assert_eq!(of(&[]), Ci::Silent);
        assert_eq!(of(&[passed, ("completed", Some("skipped"))]), Ci::Green);
        assert_eq!(of(&[passed, queued]), Ci::Pending);
        for conclusion in [Some("failure"), Some("cancelled"), Some("a new word"), None] {
            assert!(matches!(of(&[passed, ("completed", conclusion), queued]), Ci::Red(_)));
        }
    }
}
