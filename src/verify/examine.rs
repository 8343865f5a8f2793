//! Which runs a snapshot needs, and in which order.

use super::{Result, Site};
use crate::brief::{Brief, Scope};
use crate::task::{Attempt, Check, Evidence, FileStat, Flag, FlagKind, Run};

/// One attempt at one brief.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub brief: &'a Brief,
    /// Its `evidence`, if any, is an earlier result on this same tree.
    pub attempt: &'a Attempt,
    /// Submodules with work that the snapshot cannot hold.
    pub submodules: &'a [String],
}

/// Gathers the evidence. `baseline` gives one run for each of the brief's checks, or nothing if
/// they are to be run here.
pub async fn examine(
    site: &Site,
    case: Case<'_>,
    baseline: impl Future<Output = Option<Vec<Run>>> + Send,
) -> Result<Evidence> {
    let Case { brief, attempt, .. } = case;
    let commands = [&brief.checks[..], &brief.held_out[..]].concat();
    let reruns = site.run_at(&attempt.snapshot, &commands).await?;
    let mut baseline = match baseline.await {
        Some(runs) => runs,
        None => site.run_at(&attempt.base, &brief.checks).await?,
    }
    .into_iter();
    let mut evidence = Evidence::default();
    for (command, rerun) in commands.into_iter().zip(reruns) {
        let baseline = baseline.next();
        evidence.checks.push(Check {
            command,
            held_out: baseline.is_none(),
            baseline,
            rerun,
            ..Check::default()
        });
    }
    let scope = Scope::new(&brief.scope);
    for change in site.repo.changes(&attempt.base, &attempt.snapshot)? {
        let diff = site.repo.hunks(&change, 0)?;
        if !scope.contains(&change.path) {
            let detail = format!("{} is outside the scope.", change.path);
            evidence.flags.push(Flag::new(FlagKind::Scope, detail).at(&change.path, None));
        }
        evidence.files.push(FileStat {
            path: change.path,
            added: diff.added,
            removed: diff.removed,
        });
    }
    Ok(evidence)
}
