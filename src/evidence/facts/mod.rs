//! What can be known about a change without running it. Only this module reads the two trees.

mod escapes;
mod examples;
mod exposures;
mod leftovers;
mod named;
mod reach;
mod suite;
mod trees;
mod work;

use std::collections::BTreeMap;

pub use escapes::{Escape, Route};
pub use examples::{AnswerRead, Example, is_trivial};
pub use exposures::{Exposure, ExposureKind};
pub use leftovers::{ConflictFate, Leftovers};
pub use named::NamedPath;
pub use reach::{Nature, Reach};
pub use suite::{Addition, Suite, TestFate};
pub use trees::Trees;
pub use work::{ChangeSet, File, FilePurpose, Unread};

use crate::brief::{Brief, Scope};
use crate::git;
use crate::process::Secrets;
use crate::syntax::source::Branch;
use crate::task::{Attempt, Conflict, Oid};
use crate::workspace::{Workspace, Worktree};

/// One attempt at one brief.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub brief: &'a Brief,
    pub attempt: &'a Attempt,
    /// Every attempt that the task has made. Some may have evidence about these same files.
    pub earlier: &'a [Attempt],
    /// The Worker's own files, if they are still there. They may hold what the snapshot cannot.
    pub worktree: Option<&'a Worktree>,
    /// The paths that did not merge when the work was brought up to date.
    pub conflicts: &'a BTreeMap<String, Conflict>,
}

pub struct Facts {
    pub work: ChangeSet,
    /// The brief's scope.
    pub named: Vec<NamedPath>,
    /// What the brief puts out of scope.
    pub forbidden: Vec<NamedPath>,
    pub suite: Suite,
    /// The branches that the work added to the product, each with its file's path.
    pub branches: Vec<(String, Branch)>,
    /// The cases of tests that share a value with one of `branches`.
    pub examples: Vec<Example>,
    pub answer_reads: Vec<AnswerRead>,
    pub escapes: Vec<Escape>,
    pub secrets: Secrets,
    pub exposures: Vec<Exposure>,
}

impl Facts {
    pub fn gather(workspace: &Workspace, brief: &Brief, attempt: &Attempt) -> git::Result<Self> {
        let reader = workspace.repo().reader()?;
        let trees = Trees { reader, base: &attempt.base, snapshot: &attempt.snapshot };
        let checks = brief.checks.iter().chain(&brief.held_out);
        let checks: Vec<_> = checks.map(|check| from_top(workspace, check)).collect();
        let protected = Scope::new(&workspace.settings().protected);
        let changes = trees.reader.changes(trees.base, trees.snapshot)?;
        let named = named::follow(&brief.scope, &changes, &trees);
        let forbidden = named::follow(&brief.out_of_scope, &changes, &trees);
        let work =
            ChangeSet::read(changes, &trees, &checks, &Scope::new(&named.concat()), &protected)?;
        let suite = Suite::compare(&work, &trees);
        let branches = examples::added_branches(&work);
        let secrets = workspace.secrets();
        Ok(Self {
            exposures: exposures::find(&work, &trees, &secrets),
            secrets,
            examples: examples::sharing_values(&branches, &work, &suite, &trees, brief),
            answer_reads: examples::answer_reads(&work, &trees),
            escapes: escapes::find(&work, &trees, workspace, &brief.checks),
            work,
            named,
            forbidden,
            suite,
            branches,
        })
    }
}

/// What a check runs and reads on one commit.
pub fn reach_at(repo: &git::Repo, commit: &Oid, check: &str) -> git::Result<Reach> {
    let trees = Trees { reader: repo.reader()?, base: commit, snapshot: commit };
    Ok(Reach::of(check, &trees, &Scope::default()))
}

/// A check that names the checkout is run in the workspace, so its paths count from the top.
pub fn from_top(workspace: &Workspace, check: &str) -> String {
    check.replace(&*workspace.repo().checkout().to_string_lossy(), ".")
}
