//! The runs that a snapshot needs, and what came of them. No flag is raised here.

pub mod exam;
mod overlays;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use overlays::run_overlays;

use super::detectors::Probe;
use super::facts::Facts;
use super::{Result, output, runner};
use crate::brief::Brief;
use crate::git::Repo;
use crate::task::{Attempt, Check, Run};
use crate::workspace::{FailedSetup, Workspace};

#[derive(Default)]
pub struct Results {
    /// If not, `checks` holds the setup command that the work broke.
    pub is_set_up: bool,
    pub checks: Vec<Check>,
    /// The tracked files that each check changed.
    pub edited: Vec<Vec<String>>,
    /// How many tests failed in a rerun that exited with 0, by the index of its check.
    pub hidden_failures: BTreeMap<usize, u32>,
    pub dependences: Vec<Dependence>,
    /// Each probe that was run, with its first failure.
    pub probes: Vec<(Probe, Option<Run>)>,
    /// The logs that were too long to read in full.
    cut_logs: BTreeSet<PathBuf>,
}

/// A check that fails with the base's version of some tests or settings.
pub struct Dependence {
    pub check: usize,
    pub paths: BTreeSet<String>,
    /// The check was green, and needs no other change than to tests that the brief names.
    pub is_allowed: bool,
}

impl Results {
    pub fn set_baseline(&mut self, runs: Vec<Run>) {
        for (check, run) in self.checks.iter_mut().filter(|check| !check.held_out).zip(runs) {
            check.baseline = Some(run);
        }
    }

    pub fn note_hidden_failures(&mut self, facts: &Facts) {
        for (index, (check, reach)) in self.checks.iter().zip(&facts.work.reaches).enumerate() {
            let failed = runner::hidden_failures(&check.command, reach, &check.rerun);
            self.hidden_failures.extend(failed.map(|failed| (index, failed)));
        }
    }

    pub fn note_cut_logs(&mut self) {
        let runs = self.checks.iter().flat_map(|check| {
            [&check.rerun].into_iter().chain(&check.baseline).chain(&check.original)
        });
        let cut = runs.filter(|run| !output::is_whole(&run.log));
        self.cut_logs = cut.map(|run| run.log.clone()).collect();
    }

    /// Whether a run's counts come from all of its output.
    pub fn is_whole(&self, run: &Run) -> bool {
        !self.cut_logs.contains(&run.log)
    }
}

/// Those of `all` that have been judged on the very files of this attempt. It may be among them.
pub fn with_same_files<'a>(
    repo: &Repo,
    attempt: &Attempt,
    all: &'a [Attempt],
) -> Result<Vec<&'a Attempt>> {
    let tree = repo.tree_of(&attempt.snapshot)?;
    let judged = all.iter().filter(|other| other.evidence.is_some());
    Ok(judged.filter(|other| repo.tree_of(&other.snapshot).is_ok_and(|own| own == tree)).collect())
}

/// Runs the checks on the snapshot. The held-out ones run only if the others pass.
pub async fn rerun(workspace: &Workspace, brief: &Brief, attempt: &Attempt) -> Result<Results> {
    if workspace.try_prepare(&attempt.snapshot).await?.is_some() {
        // If setup fails on the base too, that is not the Worker's doing.
        workspace.prepare(&attempt.base).await?;
        workspace.forget_setup()?;
        if let Some(FailedSetup { command, execution }) =
            workspace.try_prepare(&attempt.snapshot).await?
        {
            let rerun = runner::read(execution);
            return Ok(Results {
                checks: vec![Check { command, rerun, ..Check::default() }],
                ..Results::default()
            });
        }
    }
    let mut done = Results { is_set_up: true, ..Results::default() };
    let visible = brief.checks.iter().map(|command| (command, false));
    for (command, held_out) in visible.chain(brief.held_out.iter().map(|command| (command, true))) {
        if held_out && done.checks.iter().any(|check| !check.held_out && !check.rerun.passed()) {
            break;
        }
        if !done.checks.is_empty() {
            workspace.undo_edits(&attempt.snapshot).await?;
        }
        let rerun = runner::run(workspace, command, (!held_out).then_some(command)).await?;
        done.edited.push(if rerun.passed() && !held_out {
            workspace.worktree().edited().await?
        } else {
            Vec::new()
        });
        done.checks.push(Check { command: command.clone(), held_out, rerun, ..Check::default() });
    }
    Ok(done)
}
