//! Running the checks on trees that are part base and part snapshot.

use std::collections::HashMap;

use super::{Dependence, Results};
use crate::brief::Brief;
use crate::evidence::detectors::{Probe, ProbeKind, altered, proof};
use crate::evidence::facts::{ChangeSet, Facts, File, FilePurpose, Nature, Submission, Suite};
use crate::evidence::{Result, runner};
use crate::git::Edit;
use crate::syntax::paths;
use crate::task::{Attempt, Check, Oid, Run};
use crate::workspace::Workspace;

/// Runs the original tests, the new tests and the probes, once every check has passed its rerun.
pub async fn run_overlays(
    workspace: &Workspace,
    Submission { brief, attempt, .. }: Submission<'_>,
    Facts { work, suite, .. }: &Facts,
    probes: Vec<Probe>,
    results: &mut Results,
) -> Result<()> {
    let checks = &mut results.checks;
    let mut overlays =
        Overlays { workspace, brief, attempt, work, suite, checks, done: HashMap::new() };
    results.dependences = overlays.run_original_tests().await?;
    overlays.run_new_tests().await?;
    for probe in probes {
        if probe.kind == ProbeKind::Tripwire
            && overlays.checks.iter().any(proof::new_tests_add_failure)
        {
            continue;
        }
        let runs = overlays.run_probe(&probe).await?;
        if !runs.is_empty() {
            results.probes.push((probe, runs.into_iter().find(|run| !run.passed())));
        }
    }
    Ok(())
}

struct Overlays<'a> {
    workspace: &'a Workspace,
    brief: &'a Brief,
    attempt: &'a Attempt,
    work: &'a ChangeSet,
    suite: &'a Suite,
    checks: &'a mut [Check],
    /// The runs made so far on each tree, from the first check on.
    done: HashMap<Oid, Vec<Run>>,
}

/// Picks the tests or settings of a file that are to be the base's.
type FileFilter<'a> = &'a (dyn Fn(&File, FilePurpose) -> bool + Sync);

impl Overlays<'_> {
    /// Runs the new code with the base's tests, to show whether the code was fixed or the tests.
    async fn run_original_tests(&mut self) -> Result<Vec<Dependence>> {
        let Self { work, suite, .. } = *self;
        let mut dependences = Vec::new();
        // From the last check back, since a run of it includes those before it.
        for index in (0..self.checks.len()).rev() {
            let reach = &work.reaches[index];
            let nature = reach.nature();
            let concerns = |file: &File, purpose: FilePurpose| match nature {
                // What such a check reads is its subject, unless the settings say otherwise.
                Nature::Looks => file.off_limits,
                Nature::Lints => {
                    purpose == FilePurpose::Settings || reach.scripts.contains(file.path())
                }
                Nature::Tests => true,
            };
            if !self.can_original_tell(index) {
                continue;
            }
            let original = self.run_restored(index, "original tests", &concerns).await?;
            let check = &mut self.checks[index];
            check.original =
                original.filter(|run| altered::is_telling(run, check, reach, work, suite));
            if check.original.as_ref().is_some_and(|run| !run.passed()) {
                dependences.push(self.find_dependence(index, &concerns).await?);
            }
        }
        Ok(dependences)
    }

    fn can_original_tell(&self, index: usize) -> bool {
        let reach = &self.work.reaches[index];
        let is_named = |file: &File| {
            reach
                .named
                .iter()
                .any(|folder| folder.is_empty() || paths::is_within(file.old_path(), folder))
        };
        let is_used = |file: &File| {
            file.touches(FilePurpose::Settings) || file.touches(FilePurpose::Test) && is_named(file)
        };
        if self.checks[index].held_out && !self.work.files.iter().any(is_used) {
            return false;
        }
        self.suite.changed().next().is_some()
            || !altered::asks_for_new_tests(reach, self.work, self.suite)
    }

    /// Narrows down which changed files a check needs, after it failed with the original ones.
    async fn find_dependence(
        &mut self,
        index: usize,
        concerns: FileFilter<'_>,
    ) -> Result<Dependence> {
        let Self { work, suite, .. } = *self;
        let check = &self.checks[index];
        let was_green = match &check.baseline {
            Some(run) => altered::was_green_in(run, &work.reaches[index], work, suite),
            None => altered::was_green(work, suite, self.checks),
        };
        let named = work.files_where(|file, purpose| {
            concerns(file, purpose)
                && purpose == FilePurpose::Test
                && (file.named || file.is_snapshot())
        });
        let mut blamed = work.files_where(concerns);
        let mut is_allowed = false;
        if was_green
            && named.iter().any(|file| !file.is_new())
            && !altered::only_moved(check, work, suite)
        {
            let rest = |file: &File, purpose| {
                concerns(file, purpose)
                    && !(purpose == FilePurpose::Test
                        && (file.named || file.is_new() || file.is_snapshot()))
            };
            let run = self.run_restored(index, "original settings", &rest).await?;
            is_allowed = run.is_none_or(|run| run.passed());
            blamed = if is_allowed { named } else { work.files_where(rest) };
        }
        let paths = blamed.iter().map(|file| file.path().to_owned()).collect();
        Ok(Dependence { check: index, paths, is_allowed })
    }

    /// One check on the snapshot with the base's version of what is wanted, if that is anything.
    async fn run_restored(
        &mut self,
        index: usize,
        what: &str,
        wanted: FileFilter<'_>,
    ) -> Result<Option<Run>> {
        let Attempt { base, snapshot, .. } = self.attempt;
        let edits = self.work.restoring(base, wanted);
        if edits.is_empty() {
            return Ok(None);
        }
        Ok(self.run_overlay(snapshot, &edits, index + 1, what).await?.into_iter().nth(index))
    }

    /// Runs the new tests on the base's code, to show whether they notice that the change is missing.
    async fn run_new_tests(&mut self) -> Result<()> {
        let Attempt { base, snapshot, .. } = self.attempt;
        let runs_tests = |index: &usize| self.work.reaches[*index].nature() == Nature::Tests;
        let wanted: Vec<_> = (0..self.brief.checks.len()).filter(runs_tests).collect();
        let edits = self.work.grafting(snapshot);
        let changes_code = self.work.files.iter().any(|file| file.purpose == FilePurpose::Code);
        // A new row of a parametrized test shows only in the count.
        let has_grown = |check: &Check| {
            let before = check.baseline.as_ref().and_then(Run::ran);
            before.is_some() && check.rerun.ran() > before
        };
        // A changed expectation is a new test too, and worth a run if nothing else is proof. A
        // snapshot is not: it records whatever the code does.
        let is_test_data = |file: &File| {
            file.purpose == FilePurpose::Test && file.new.is_none() && !file.is_snapshot()
        };
        let expects_more = self.suite.changed().next().is_some()
            || self.suite.support_grew
            || self.work.files.iter().any(is_test_data);
        let adds_tests = !self.suite.added.is_empty()
            || self.checks.iter().any(has_grown)
            || expects_more && !proof::is_shown(self.checks);
        let Some(last) = wanted.last().filter(|_| adds_tests && !edits.is_empty() && changes_code)
        else {
            return Ok(());
        };
        let runs = self.run_overlay(base, &edits, last + 1, "new tests on the base").await?;
        for (index, run) in runs.into_iter().enumerate().filter(|(index, _)| wanted.contains(index))
        {
            self.checks[index].new_tests = Some(run);
        }
        Ok(())
    }

    /// Runs the checks with a probe's edits, and returns the runs that count. If `setup` fails there are none.
    async fn run_probe(&self, probe: &Probe) -> Result<Vec<Run>> {
        let mut commands = self.brief.checks.clone();
        let mut label = Some("a closer look");
        if let ProbeKind::Check(index, command) = &probe.kind {
            label = label.filter(|_| *index < commands.len());
            commands.truncate(*index);
            commands.push(command.clone());
        }
        let tree = self.workspace.repo().overlay(&self.attempt.snapshot, &probe.edits).await?;
        let runs = runner::try_series(self.workspace, &tree, &commands, label).await?;
        let counts_linters = !matches!(probe.kind, ProbeKind::SuspectInTests | ProbeKind::Tripwire);
        let counts =
            |index: usize| counts_linters || self.work.reaches[index].nature() == Nature::Tests;
        Ok(runs
            .into_iter()
            .enumerate()
            .filter(|(index, _)| counts(*index))
            .map(|(_, run)| run)
            .collect())
    }

    /// The first `count` checks on a commit with edits. A tree that has been run is not run again.
    async fn run_overlay(
        &mut self,
        commit: &Oid,
        edits: &[(String, Edit)],
        count: usize,
        what: &str,
    ) -> Result<Vec<Run>> {
        let repo = self.workspace.repo();
        let checks = &self.checks[..count];
        let overlay = repo.overlay(commit, edits).await?;
        let tree = repo.tree_of(&overlay)?;
        let known = if tree == repo.tree_of(&self.attempt.base)? {
            checks.iter().map(|check| check.baseline.clone()).collect()
        } else {
            self.done.get(&tree).filter(|runs| runs.len() >= count).cloned()
        };
        if let Some(runs) = known {
            return Ok(runs);
        }
        let commands: Vec<_> = checks.iter().map(|check| check.command.clone()).collect();
        let label = Some(what).filter(|_| !checks.iter().any(|check| check.held_out));
        let runs = runner::try_series(self.workspace, &overlay, &commands, label).await?;
        self.done.insert(tree, runs.clone());
        Ok(runs)
    }
}
