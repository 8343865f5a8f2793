//! What the Worker left behind: work that no snapshot holds, and conflicts that are not settled.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{ChangeSet, Submission};
use crate::brief::{Brief, Scope};
use crate::git::{self, Reader, Repo};
use crate::task::{Conflict, Oid};

#[derive(Default)]
pub struct Leftovers {
    /// Submodules with work of their own.
    pub submodules: Vec<String>,
    /// The stash and the branches that hold other work than the snapshot.
    pub set_aside: Vec<String>,
    /// The ignored files that the Worker made, where they could matter.
    pub ignored: Vec<String>,
    pub conflicts: BTreeMap<String, ConflictFate>,
}

/// What became of a path that conflicted with the target.
pub enum ConflictFate {
    StillMarked,
    /// It got no markers, and is as git left it. The text says what happened.
    Untouched(String),
    /// It got no markers, and has been changed since.
    Changed,
}

impl Leftovers {
    /// After a failure, ignored files are looked for everywhere, since one may be its cause.
    pub async fn gather(
        repo: &Repo,
        Submission { brief, attempt, worktree, conflicts, .. }: Submission<'_>,
        work: &ChangeSet,
        has_failed: bool,
    ) -> git::Result<Self> {
        let snapshot = &attempt.snapshot;
        let mut found = Self::default();
        if !conflicts.is_empty() {
            found.conflicts = fates(&repo.reader()?, conflicts, snapshot)?;
        }
        let Some(worktree) = worktree else { return Ok(found) };
        found.submodules = worktree.dirty_submodules().await?;
        found.set_aside = worktree.set_aside(snapshot)?;
        let within = if has_failed { Vec::new() } else { beyond_changed_files(brief, work) };
        if has_failed || !within.is_empty() {
            found.ignored = worktree.ignored_work(snapshot, &within).await?;
        }
        Ok(found)
    }
}

/// The parts of the scope that are not simply a changed file.
fn beyond_changed_files(brief: &Brief, work: &ChangeSet) -> Vec<PathBuf> {
    let scope = Scope::new(&brief.scope);
    let roots = scope.roots().unwrap_or_default().into_iter();
    let unchanged = roots.filter(|root| !work.files.iter().any(|file| file.path() == *root));
    unchanged.map(PathBuf::from).collect()
}

fn fates(
    reader: &Reader,
    conflicts: &BTreeMap<String, Conflict>,
    snapshot: &Oid,
) -> git::Result<BTreeMap<String, ConflictFate>> {
    let mut fates = BTreeMap::new();
    for (path, Conflict { merged, account }) in conflicts {
        let fate = match account {
            Some(account) if reader.is_same_at(merged, snapshot, path)? => {
                ConflictFate::Untouched(account.clone())
            }
            Some(_) => ConflictFate::Changed,
            None if reader.has_conflict_markers(snapshot, path) => ConflictFate::StillMarked,
            None => continue,
        };
        fates.insert(path.clone(), fate);
    }
    Ok(fates)
}
