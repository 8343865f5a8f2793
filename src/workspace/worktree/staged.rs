//! What was done through the workspace's own git, and shows in no file: the index, and merges.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::git::command::{Git, fields, path, text};
use crate::git::patch::quoted;
use crate::git::{Reader, Result, disk, mode};
use crate::task::Oid;

/// One path at which the workspace's index differs from the last reset.
pub(super) struct StagedChange {
    path: PathBuf,
    old_mode: u32,
    new_mode: u32,
    old_blob: Oid,
    new_blob: Oid,
}

impl Worktree {
    /// The commit that the work now rests on. That is `base`, unless a merge or a rebase here has
    /// brought in more of the history of `tip`, which is then no part of the work.
    pub fn base_after_merges(&self, base: &Oid, tip: &Oid) -> Oid {
        if base == tip {
            return base.clone();
        }
        let Ok(own) = Reader::open(&self.git_dir()) else { return base.clone() };
        let shared = |revision| own.merge_base(&own.resolve(revision).ok()?, tip).ok()?;
        let is_news = |commit: &Oid| !own.is_ancestor(commit, base).unwrap_or(true);
        let mut found = ["MERGE_HEAD", "HEAD"].into_iter().filter_map(shared);
        found.find(is_news).unwrap_or_else(|| base.clone())
    }

    /// The stash and the branches here that hold commits of the Worker's, and which `snapshot` has
    /// neither as its files nor in its history.
    pub fn set_aside(&self, snapshot: &Oid) -> Result<Vec<String>> {
        let Ok(own) = Reader::open(&self.git_dir()) else { return Ok(Vec::new()) };
        let users = self.repo.reader()?;
        let (head, files) = (own.resolve("HEAD").ok(), users.tree_of(snapshot)?);
        let is_lost = |tip: &Oid| {
            !users.has_commit(tip)
                && own.tree_of(tip).is_ok_and(|tree| tree != files)
                && !head.as_ref().is_some_and(|head| own.is_ancestor(tip, head).unwrap_or(false))
        };
        let refs = ["refs/stash", "refs/heads/*"].map(|glob| own.refs(glob).unwrap_or_default());
        Ok(refs
            .into_iter()
            .flatten()
            .filter(|(_, tip)| is_lost(tip))
            .map(|(name, _)| name)
            .collect())
    }

    /// Nothing if the index is spoilt. It is read with our settings, and none of the workspace's.
    pub(super) async fn staged(&self) -> Vec<StagedChange> {
        let index = self.git_dir().join("index");
        let written = |file: &Path| {
            file.symlink_metadata().ok().filter(|meta| meta.is_file())?.modified().ok()
        };
        if written(&index).is_none_or(|time| Some(time) == written(&self.index())) {
            return Vec::new();
        }
        // A sparse index names trees that only the workspace has.
        let own_objects = quoted(&self.git_dir().join("objects").to_string_lossy());
        let git = self.git().env("GIT_INDEX_FILE", &index);
        let compare =
            ["diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "HEAD"];
        let compare = git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", own_objects).args(compare);
        let listing = compare.run().await.unwrap_or_default();
        let records: Vec<_> = fields(&listing).collect();
        let mut changes: Vec<_> = records.chunks_exact(2).filter_map(parse).collect();
        if !self.builds_on_last_reset() {
            // After `git reset HEAD~1`, the index lacks files that nobody meant to remove.
            changes.retain(|change| change.new_mode != mode::ABSENT);
        }
        changes
    }

    /// Carries staged changes into the index that `git` uses. The content still comes from the files,
    /// so this adds to `changed` the paths that are to be read.
    pub(super) async fn apply_staged(
        &self,
        git: &impl Fn() -> Git,
        staged: Vec<StagedChange>,
        changed: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let (removed, present): (Vec<_>, Vec<_>) =
            staged.into_iter().partition(|change| change.new_mode == mode::ABSENT);
        let removed: Vec<_> = removed.into_iter().map(|change| change.path).collect();
        self.untrack(git, removed, changed).await?;

        let included = self.included();
        let mut entries = Vec::new();
        let mut with_staged_mode = Vec::new();
        for change in present.iter().filter(|change| !included.contains(&change.path)) {
            if self.is_file(&change.path) {
                entries.push((change.new_mode, self.blob_to_read_against(change), &*change.path));
                let usual =
                    if change.old_mode == mode::ABSENT { mode::FILE } else { change.old_mode };
                if change.new_mode == usual {
                    changed.insert(change.path.clone());
                } else {
                    changed.remove(&change.path);
                    with_staged_mode.push(&change.path);
                }
            } else if self.is_sparse() && self.repo.reader()?.size_of(&change.new_blob).is_ok() {
                // A merge changed it outside the sparse cone.
                entries.push((change.new_mode, change.new_blob.clone(), &change.path));
            }
        }
        if !entries.is_empty() {
            git().add_entries(entries).await?;
        }
        if !with_staged_mode.is_empty() {
            let read =
                git().settings(["core.fileMode=false"]).args(["update-index", "-z", "--stdin"]);
            read.input_paths(with_staged_mode).run().await?;
        }
        Ok(())
    }

    /// Whether a change stages `path` as it is on disk, as `git add -A` does.
    pub(super) fn merely_adds(&self, change: &StagedChange, path: &Path) -> bool {
        change.path == path && (change.new_mode != mode::ABSENT || !self.is_file(path))
    }

    /// `git rm --cached`. A file that was also edited, and is not ignored, stays, or its edit would be lost.
    async fn untrack(
        &self,
        git: &impl Fn() -> Git,
        mut paths: Vec<PathBuf>,
        changed: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let edited: Vec<_> = paths.extract_if(.., |path| changed.contains(path)).collect();
        if !edited.is_empty() {
            let ignored = git().args(["check-ignore", "--no-index", "-z", "--stdin"]);
            let ignored = ignored.input_paths(edited).run_expecting(&[0, 1]).await?;
            paths.extend(fields(&ignored.stdout).map(path));
        }
        if !paths.is_empty() {
            for path in &paths {
                changed.remove(path);
            }
            let remove = git().args(["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input_paths(paths).run().await?;
        }
        Ok(())
    }

    /// Git keeps a file's carriage returns only if the blob in the index has some. So that is the
    /// old blob, unless the staged one was renormalised.
    fn blob_to_read_against(&self, change: &StagedChange) -> Oid {
        let has_returns = |reader: Result<Reader>, blob| {
            let content =
                reader.and_then(|reader| reader.blob_within(blob, crate::git::MAX_FILE_BYTES));
            content.ok().flatten().is_some_and(|content| content.contains(&b'\r'))
        };
        let keeps_returns = change.old_mode != mode::ABSENT
            && has_returns(self.repo.reader(), &change.old_blob)
            && has_returns(Reader::open(&self.git_dir()), &change.new_blob);
        if keeps_returns { change.old_blob.clone() } else { change.new_blob.clone() }
    }

    fn builds_on_last_reset(&self) -> bool {
        let own = Reader::open(&self.git_dir());
        own.and_then(|own| own.is_ancestor(&self.head()?, &own.resolve("HEAD")?)).unwrap_or(false)
    }

    fn is_file(&self, path: &Path) -> bool {
        let found = self.path.join(path).symlink_metadata();
        found.is_ok_and(|meta| meta.is_file() || meta.is_symlink())
            && disk::blocking_parent(&self.path, path).is_none()
    }
}

/// Reads `:MODE MODE BLOB BLOB STATUS` and a path. Submodules and unresolved conflicts are left out.
fn parse(record: &[&[u8]]) -> Option<StagedChange> {
    let head = text(record[0]);
    let words: Vec<_> = head.trim_start_matches(':').split(' ').collect();
    let [old_mode, new_mode, old_blob, new_blob, "A" | "M" | "D" | "T"] = words[..] else {
        return None;
    };
    let change = StagedChange {
        path: path(record[1]),
        old_mode: u32::from_str_radix(old_mode, 8).ok()?,
        new_mode: u32::from_str_radix(new_mode, 8).ok()?,
        old_blob: Oid::new(old_blob),
        new_blob: Oid::new(new_blob),
    };
    (![change.old_mode, change.new_mode].contains(&mode::SUBMODULE)).then_some(change)
}
