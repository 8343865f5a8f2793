//! The order in which facts, experiments and detectors make evidence.

use super::detectors::{self, Detections, proof, unfinished};
use super::facts::{Facts, Leftovers, Submission};
use super::{Error, Result, blocking, experiments, machine, runner};
use crate::task::{Attempt, Check, Evidence, Run};
use crate::workspace::Workspace;

/// Gathers the evidence. `baseline` gives one run for each of the brief's checks, or nothing if
/// they are to be run here.
pub async fn examine(
    workspace: &Workspace,
    submission: Submission<'_>,
    baseline: impl Future<Output = Option<Vec<Run>>> + Send,
) -> Result<Evidence> {
    let Submission { brief, attempt, .. } = submission;
    let ((facts, mut found), mut results) = tokio::try_join!(
        read(workspace, submission),
        experiments::rerun(workspace, brief, attempt)
    )?;
    let passes =
        !facts.work.files.is_empty() && results.checks.iter().all(|check| check.rerun.passed());
    let leftovers = Leftovers::gather(workspace.repo(), submission, &facts.work, !passes).await?;
    unfinished::inspect(&facts.work, &leftovers, brief, &results.checks, &mut found);
    if results.is_set_up {
        let baseline = match baseline.await {
            Some(runs) => runs,
            None if brief.checks.is_empty() => Vec::new(),
            None => {
                runner::try_series(workspace, &attempt.base, &brief.checks, Some("check")).await?
            }
        };
        results.set_baseline(baseline);
        mark_flaky(workspace, submission, &mut results.checks)?;
        results.note_hidden_failures(&facts);
        detectors::inspect_reruns(&facts, &results, &mut found);
        // A failed verdict stands whatever else is run.
        if passes {
            let probes = std::mem::take(&mut found.probes);
            experiments::run_overlays(workspace, submission, &facts, probes, &mut results).await?;
        }
        results.note_cut_logs();
        detectors::inspect_results(&facts, brief, &results, &mut found);
        if passes && !proof::is_shown(&results.checks) {
            run_held_out_on_base(workspace, attempt, &mut results.checks).await?;
        }
        if !facts.work.files.is_empty() {
            found.notes.extend(proof::notes(&results.checks));
        }
    }
    if results.checks.iter().any(|check| check.held_out) {
        // What a held-out check wrote could quote it.
        workspace.prepare(&attempt.snapshot).await?;
    }
    let mut failures = results.checks.iter().filter(|check| !check.rerun.passed());
    if let Some(fault) = failures.find_map(|check| machine::fault(workspace, check)) {
        return Err(Error::Machine(facts.secrets.mask(&fault)));
    }
    // Whoever publishes the evidence later may not have this environment.
    for check in &mut results.checks {
        let others = [&mut check.baseline, &mut check.original, &mut check.new_tests];
        for run in others.into_iter().flatten().chain([&mut check.rerun]) {
            run.excerpt = facts.secrets.mask(&run.excerpt);
        }
    }
    let (flags, notes) = found.finish();
    let files = facts.work.files.iter().map(|file| file.stat.clone()).collect();
    Ok(Evidence { checks: results.checks, flags, notes, files })
}

/// Marks the checks that came out otherwise on these same files, in this attempt or an earlier one.
fn mark_flaky(
    workspace: &Workspace,
    submission: Submission<'_>,
    checks: &mut [Check],
) -> Result<()> {
    let alike =
        experiments::with_same_files(workspace.repo(), submission.attempt, submission.earlier)?;
    let evidence = alike.iter().filter_map(|other| other.evidence.as_ref());
    for before in evidence.flat_map(|evidence| &evidence.checks) {
        for check in checks.iter_mut().filter(|check| check.command == before.command) {
            check.flaky |= before.flaky || before.rerun.passed() != check.rerun.passed();
        }
    }
    Ok(())
}

/// A held-out check is proof if it fails on the base, which is asked only when nothing else is.
async fn run_held_out_on_base(
    workspace: &Workspace,
    attempt: &Attempt,
    checks: &mut [Check],
) -> Result<()> {
    if checks.iter().any(|check| check.held_out) {
        let commands: Vec<_> = checks.iter().map(|check| check.command.clone()).collect();
        let runs = runner::try_series(workspace, &attempt.base, &commands, None).await?;
        for (check, run) in checks.iter_mut().zip(runs).filter(|(check, _)| check.held_out) {
            check.baseline = Some(run);
        }
    }
    Ok(())
}

/// All that can be known without a run. It is worked out while the checks run.
async fn read(workspace: &Workspace, submission: Submission<'_>) -> Result<(Facts, Detections)> {
    let workspace = workspace.clone();
    let brief = submission.brief.clone();
    let attempt = submission.attempt.clone();
    blocking(move || {
        let facts = Facts::gather(&workspace, &brief, &attempt)?;
        let found = detectors::inspect_change(&facts, &brief, &attempt);
        Ok((facts, found))
    })
    .await
}
