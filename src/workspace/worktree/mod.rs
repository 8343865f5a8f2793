//! The files of a workspace, and git's view of them.
//!
//! There are two git folders. `.git` is a repository of the workspace's own, which its Worker uses
//! and may spoil. The *private* folder is ours, and shares the user's objects and settings: its HEAD
//! and index stay at the last reset, snapshots are taken through it, and so no setting or hook that
//! a Worker wrote is ever run.

mod ahead;
mod commit;
mod gitlinks;
mod included;
mod late;
mod layout;
mod listing;
mod outline;
mod repository;
mod reset;
mod snapshot;
mod staged;
mod submodules;
mod upgrade;

use std::fs::File;
use std::path::{Path, PathBuf};

pub use commit::Committer;
pub use late::LateEdits;
pub use reset::Keep;
use tokio::sync::mpsc::UnboundedSender;

use crate::git::command::Git;
use crate::git::{Error, Repo, Result, disk};
use crate::task::Oid;

/// For the private index: notice every edit, keep the index in one file, and use every core.
const PRIVATE_SETTINGS: &[&str] = &[
    "core.trustctime=true",
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.untrackedCache=true",
    "core.logAllRefUpdates=false",
    "sparse.expectFilesOutsideOfPatterns=false",
    "checkout.workers=0",
];

#[derive(Clone, Debug)]
pub struct Worktree {
    repo: Repo,
    path: PathBuf,
    /// Its own repository: `.git`, or for a submodule a folder in that of the worktree around it.
    git_dir: PathBuf,
    private: PathBuf,
    /// Without one, HEAD is detached.
    branch: Option<String>,
    late_edits: Option<UnboundedSender<LateEdits>>,
}

impl Worktree {
    /// Looks at nothing: [`Self::reset`] makes the worktree, or mends the one that was there. Both
    /// paths are absolute, and `private_dir` is a folder of its own that no Worker can write.
    pub(super) fn open(repo: &Repo, path: impl AsRef<Path>, private_dir: impl AsRef<Path>) -> Self {
        Self {
            repo: repo.clone(),
            path: path.as_ref().to_owned(),
            git_dir: path.as_ref().join(".git"),
            private: private_dir.as_ref().join("git"),
            branch: None,
            late_edits: None,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it was made to the end and its folder is still there.
    pub fn exists(&self) -> bool {
        disk::is_folder(&self.path) && self.index().exists() && !self.unfinished().exists()
    }

    pub(super) fn was_reset_to(&self, commit: &Oid) -> bool {
        self.exists() && self.head().is_ok_and(|head| head == *commit)
    }

    /// Has the next reset put its repository on a branch of this name.
    #[must_use]
    pub(super) fn on_branch(self, branch: Option<String>) -> Self {
        Self { branch, ..self }
    }

    #[must_use]
    pub(super) fn telling(self, listener: UnboundedSender<LateEdits>) -> Self {
        Self { late_edits: Some(listener), ..self }
    }

    /// `.git` is named too, since agents' own sandboxes close it otherwise.
    pub(super) fn writable_paths(&self) -> Vec<PathBuf> {
        let git_dir = Some(self.git_dir()).filter(|folder| disk::is_folder(folder));
        [self.path.clone()].into_iter().chain(git_dir).collect()
    }

    /// A folder beside it, for what its sandbox needs. It goes with the worktree.
    pub(super) fn annex(&self) -> PathBuf {
        self.path.with_added_extension("annex")
    }

    /// Deletes the worktree with all that is in it. Take a snapshot first.
    pub(super) async fn remove(&self) -> Result<()> {
        self.ensure_ours()?;
        self.save_late_edits().await?;
        let this = self.clone();
        disk::blocking(move || {
            // The private folder goes last, as the proof that what is left is ours.
            [&this.index(), &this.annex(), &this.path, &this.private]
                .into_iter()
                .try_for_each(|it| disk::remove(it))?;
            this.private.parent().map_or(Ok(()), disk::remove)
        })
        .await
    }

    fn ensure_ours(&self) -> Result<()> {
        if self.private.exists() || disk::children(&self.path).next().is_none() {
            return Ok(());
        }
        Err(Error::NotOurs(self.path.clone()))
    }

    /// Takes this worktree for one operation.
    async fn lock(&self) -> Result<File> {
        disk::make_folder(&self.private)?;
        let lock = disk::lock(self.private.join("busy")).await?;
        // With the worktree ours, a lock of git's can only be left from a crash.
        disk::remove(&self.private.join("index.lock"))?;
        Ok(lock)
    }

    /// Where the list of what `setup` made is kept.
    pub(super) fn inventory_file(&self) -> PathBuf {
        self.private.join("inventory")
    }

    fn index(&self) -> PathBuf {
        self.private.join("index")
    }

    /// There during a reset, so that the files which a crash leaves never pass for someone's work.
    fn unfinished(&self) -> PathBuf {
        self.private.join("unfinished")
    }

    /// Git on the worktree's files and the private folder.
    fn git(&self) -> Git {
        Git::new(self.repo.env(), &self.path)
            .settings(PRIVATE_SETTINGS)
            .settings([format!("core.ignoreCase={}", self.ignores_case())])
            .env("GIT_DIR", &self.private)
            .env("GIT_WORK_TREE", &self.path)
    }
}
