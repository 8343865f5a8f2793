//! Bringing a used worktree back to exactly one commit.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::Worktree;
use super::repository::OwnIndex;
use crate::git::command::shown;
use crate::git::{Result, disk};
use crate::task::Oid;

/// Git fills a worktree on every core. More at once would make each of them late, and starve the checks.
static FILLING: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)))
});

/// A fill that takes longer may be waiting for the network, so the next one starts beside it.
const LONGEST_TURN: Duration = Duration::from_secs(10);

type Predicate = dyn Fn(&str) -> bool + Send + Sync;

/// Which untracked files outlive a reset.
#[derive(Clone)]
pub struct Keep {
    ignored: Option<Arc<Predicate>>,
    paths: Vec<String>,
}

impl Keep {
    pub fn nothing() -> Self {
        Self { ignored: None, paths: Vec::new() }
    }

    /// Keeps the ignored paths that `wanted` accepts. A folder that is ignored as a whole is
    /// offered as one path, such as `web/node_modules`, with no slash at its end.
    pub fn ignored(wanted: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { ignored: Some(Arc::new(wanted)), paths: Vec::new() }
    }

    pub fn all_ignored() -> Self {
        Self::ignored(|_| true)
    }

    /// Keeps these paths too, ignored or not.
    #[must_use]
    pub fn and(self, paths: Vec<String>) -> Self {
        Self { paths, ..self }
    }

    /// The same choice, for paths that are relative to `folder`.
    pub(super) fn within(&self, folder: &Path) -> Self {
        let (Some(wanted), folder) = (self.ignored.clone(), shown(folder)) else {
            return Self::nothing();
        };
        Self::ignored(move |path| wanted(&format!("{folder}/{path}")))
    }
}

impl Worktree {
    /// Makes the worktree exactly `commit`, whatever was done to it. Untracked files go,
    /// and so do the ignored ones that `keep` does not want.
    pub(in crate::workspace) async fn reset(&self, commit: &Oid, keep: Keep) -> Result<()> {
        self.ensure_ours()?;
        Box::pin(self.check_out(&self.lock().await?, commit, commit, &keep)).await?;
        self.stop_watching()
    }

    /// Puts the files and the index at `tree`, and HEAD at `head`.
    pub(super) async fn check_out(
        &self,
        lock: &File,
        head: &Oid,
        tree: &Oid,
        keep: &Keep,
    ) -> Result<()> {
        let is_new = !disk::is_folder(&self.path);
        let (mut intact, listed) = tokio::join!(self.intact_tree(), self.take_listed_strays());
        if intact.is_none() || listed.is_none() {
            self.save_late_edits().await?;
        }
        disk::replace(&self.unfinished(), b"")?;
        disk::make_folder(&self.path)?;
        self.make_git_dir()?;
        if !is_new && self.remove_outdated_attributes(tree)? {
            // Git would leave each unchanged file as the old attributes had it.
            disk::remove(&self.index())?;
            intact = None;
        }
        self.write_private(head).await?;
        let is_current = intact.is_some() && intact == self.repo.tree_of(tree).ok();
        let listed = listed.filter(|_| is_current);
        let index = if listed.is_some() { OwnIndex::Untouched } else { OwnIndex::Doubtful };
        let (submodules, strays) = match listed {
            Some(strays) => (Vec::new(), strays),
            None if is_new => (self.fill(lock, tree).await?, Vec::new()),
            None => {
                let update = async {
                    if is_current {
                        Ok(())
                    } else {
                        self.read_tree(lock, tree, intact.is_some()).await
                    }
                };
                let outline = self.outline_during(tree, update).await?;
                let (found, strays) =
                    tokio::try_join!(self.survey(outline), self.others().paths())?;
                (found.submodules, strays)
            }
        };
        disk::replace(&self.tree_record(), tree.as_str().as_bytes())?;
        self.write_outside_cone(head, tree).await?;
        self.remove_strays(strays, keep).await?;
        let settings = self.repo.reader()?.settings_for_workspace()?;
        self.write_repository(head, &settings, index)?;
        self.fill_submodules(tree, submodules, keep).await?;
        disk::remove(&self.unfinished())
    }

    /// Says whether `tree` has other attributes than the files were last checked out with, or that
    /// is unknown. The old ones must go first: git reads from the disk those that a tree lacks.
    fn remove_outdated_attributes(&self, tree: &Oid) -> Result<bool> {
        let last = std::fs::read_to_string(self.tree_record()).map(Oid::new).ok();
        let deltas = last.and_then(|last| self.repo.reader().ok()?.deltas(&last, tree).ok());
        let Some(mut deltas) = deltas else { return Ok(true) };
        deltas.retain(|delta| delta.path.ends_with(".gitattributes"));
        for delta in &deltas {
            if disk::blocking_parent(&self.path, &delta.path).is_none() {
                disk::remove(&self.path.join(&delta.path))?;
            }
        }
        Ok(!deltas.is_empty())
    }

    /// Under a sparse checkout, also writes the files that the work changes outside the cone.
    async fn write_outside_cone(&self, head: &Oid, tree: &Oid) -> Result<()> {
        let Some(branch) = self.branch.as_ref().filter(|_| self.is_sparse()) else { return Ok(()) };
        let fork =
            self.repo.tip(branch)?.map(|tip| self.repo.merge_base(&tip, head)).transpose()?;
        let Some(fork) = fork.flatten() else { return Ok(()) };
        let work = self
            .repo
            .reader()?
            .deltas(&fork, tree)?
            .into_iter()
            .filter(|delta| delta.new.is_some());
        let absent: Vec<_> = work
            .map(|delta| delta.path)
            .filter(|path| !disk::is_present(&self.path.join(path)))
            .collect();
        if !absent.is_empty() {
            let write = self.git().settings(["index.sparse=false"]);
            let write =
                write.args(["checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"]);
            write.input_paths(absent).run().await?;
        }
        Ok(())
    }

    fn tree_record(&self) -> PathBuf {
        self.private.join("tree")
    }

    /// Writes every file of a new worktree, and returns its submodules.
    async fn fill(&self, lock: &File, tree: &Oid) -> Result<Vec<(PathBuf, Oid)>> {
        let turn = FILLING.acquire().await;
        let _turn = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LONGEST_TURN).await;
            drop(turn);
        }));
        let mut outline = self.outline_during(tree, self.read_tree(lock, tree, false)).await?;
        outline.submodules.retain(|(path, _)| disk::is_folder(&self.path.join(path)));
        Ok(outline.submodules)
    }

    /// The tree of the last reset, if no tracked file has changed since. `status` looks on every
    /// core where `read-tree --reset` uses one, and most worktrees are found intact.
    async fn intact_tree(&self) -> Option<Oid> {
        if self.is_sparse() || !self.exists() {
            return None;
        }
        let changes = self.git().status(false, &[]).await.ok()?;
        self.repo.tree_of(&self.head().ok()?).ok().filter(|_| changes.is_empty())
    }

    async fn read_tree(&self, lock: &File, tree: &Oid, is_intact: bool) -> Result<()> {
        let read = async |how| {
            self.git().holding(lock)?.args(["read-tree", how, "-u", tree.as_str()]).run().await
        };
        if (is_intact && read("-m").await.is_ok()) || read("--reset").await.is_ok() {
            return Ok(());
        }
        // A folder was made read-only, or a crash tore the index.
        let path = self.path.clone();
        disk::blocking(move || {
            disk::make_writable(&path);
            Ok(())
        })
        .await?;
        disk::remove(&self.index())?;
        read("--reset").await.map(drop)
    }

    async fn remove_strays(&self, strays: Vec<PathBuf>, keep: &Keep) -> Result<()> {
        if strays.is_empty() {
            return Ok(());
        }
        let mut kept: HashSet<_> = keep.paths.iter().map(|path| self.path.join(path)).collect();
        if let Some(wanted) = &keep.ignored {
            let ignored =
                self.others().args(["--ignored", "--exclude-standard"]).narrowed_to(&strays);
            let ignored = ignored.paths().await?.into_iter().filter(|path| wanted(&shown(path)));
            kept.extend(ignored.map(|path| self.path.join(path)));
        }
        let root = self.path.clone();
        disk::blocking(move || {
            let parents = kept.iter().flat_map(|path| path.ancestors().skip(1)).collect();
            // Without the slash at its end, which would make a link count as its target.
            let full = |stray: &PathBuf| root.join(stray).components().collect::<PathBuf>();
            strays.iter().try_for_each(|stray| remove_except(&full(stray), &kept, &parents))
        })
        .await
    }
}

fn remove_except(path: &Path, kept: &HashSet<PathBuf>, parents: &HashSet<&Path>) -> Result<()> {
    if kept.contains(path) {
        Ok(())
    } else if parents.contains(path) {
        disk::children(path).try_for_each(|child| remove_except(&child, kept, parents))
    } else {
        disk::remove(path)
    }
}
