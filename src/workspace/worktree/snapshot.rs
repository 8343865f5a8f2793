//! Recording all that is in a worktree, without touching the worktree or its git state.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::git::At;
use crate::git::command::Git;
use crate::git::mode;
use crate::git::status::Entry;
use crate::git::{Error, MAX_FILE_BYTES, Reader, Result, disk};
use crate::task::Oid;
use crate::workspace::inventory::Inventory;

impl Worktree {
    /// Commits the worktree's files as a child of `base`, under no ref. Included files are left
    /// out, and so are ignored ones that were not added by force. Edits inside a submodule cannot
    /// be part of it: they are kept in that submodule's repository, as
    /// `refs/briefdeck/work/<snapshot>`.
    pub async fn snapshot(&self, base: &Oid, message: &str) -> Result<Oid> {
        if disk::is_folder(&self.path) && !self.index().exists() {
            let _lock = self.lock().await?;
            self.rebuild_index(base).await?;
        }
        let snapshot = self.repo.commit_tree(&self.tree_now().await?, base, message).await?;
        self.keep_submodule_work(&snapshot, message).await?;
        Ok(snapshot)
    }

    /// Takes the files as they are for edits to `head`.
    pub(super) async fn rebuild_index(&self, head: &Oid) -> Result<()> {
        self.write_private(head).await?;
        self.git().args(["read-tree", head.as_str()]).run().await?;
        self.git().args(["sparse-checkout", "reapply"]).run_expecting(&[0, 128]).await.map(drop)
    }

    /// The tree that a snapshot would have now. Safe beside a running Worker.
    pub(in crate::workspace) async fn tree_now(&self) -> Result<Oid> {
        if !self.exists() {
            return Err(Error::WorktreeGone(self.path.clone()));
        }
        let _lock = self.lock().await?;
        // A file that shrinks or vanishes just as git reads it fails the try.
        for _ in 0..2 {
            if let Ok(tree) = self.write_tree().await {
                return Ok(tree);
            }
        }
        self.write_tree().await
    }

    /// Whether its files differ from `snapshot`. One that has only come to be ignored does not count.
    pub async fn was_edited_since(&self, snapshot: &Oid) -> Result<bool> {
        let now = self.tree_now().await?;
        let deltas = self.repo.reader()?.deltas(snapshot, &now)?;
        Ok(deltas.iter().any(|it| it.new.is_some() || !disk::is_present(&self.path.join(&it.path))))
    }

    pub(super) async fn write_tree(&self) -> Result<Oid> {
        let (entries, mut staged) = tokio::join!(self.git().status(true, &[]), self.staged());
        let entries = entries?;
        if entries.is_empty() && staged.is_empty() {
            return self.repo.tree_of(&self.head()?);
        }
        // The private index stays as it is, so that a file which one snapshot took and which
        // the next ignores does not linger. Git never writes an index in place, so a link will do.
        let draft = self.private.join("draft");
        disk::remove(&draft)?;
        disk::remove(&draft.with_extension("lock"))?;
        fs::hard_link(self.index(), &draft).at(&draft)?;
        let git = || self.git().env("GIT_INDEX_FILE", &draft);

        let (mut gone, mut changed, mut nested) = (Vec::new(), BTreeSet::new(), Vec::new());
        let made = Inventory::load(&self.inventory_file());
        let reader = self.repo.reader()?;
        for entry in entries.into_iter().filter(|entry| entry.unstaged) {
            let was_submodule =
                entry.staged.as_ref().is_some_and(|(mode, _)| *mode == mode::SUBMODULE);
            match entry.mode {
                _ if entry.untracked && made.has_unchanged(&self.path, &entry.path) => {}
                _ if made.has_unchanged(&self.path, &entry.path) => {
                    staged.retain(|change| !self.merely_adds(change, &entry.path));
                }
                _ if self.is_as_committed(&reader, &entry) => {}
                _ if is_repository(&entry.path) => nested.push(entry.path),
                _ if entry.untracked && self.is_placeholder(&entry.path) => {}
                mode::SUBMODULE if was_submodule => {
                    if self.is_published(&entry.path).await? {
                        changed.insert(entry.path);
                    }
                }
                mode::SUBMODULE => nested.push(entry.path),
                mode::ABSENT if !entry.untracked => gone.push(entry.path),
                _ => {
                    changed.insert(entry.path);
                }
            }
        }
        // A file that gave way to a folder, or a folder to a link, is one that `--remove` refuses.
        let (replaced, gone): (Vec<_>, Vec<_>) = gone.into_iter().partition(|path| {
            disk::is_present(&self.path.join(path))
                || disk::blocking_parent(&self.path, path).is_some()
        });
        if !replaced.is_empty() {
            let remove = git().args(["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input_paths(&replaced).run().await?;
            nested.extend(replaced.into_iter().filter(|path| {
                disk::blocking_parent(&self.path, path).is_none()
                    && disk::is_present(&self.path.join(path).join(".git"))
            }));
        }
        let has_repositories = !nested.is_empty();
        changed.extend(self.open_nested(&git, nested).await?);
        self.apply_staged(&git, staged, &mut changed).await?;

        let included = self.included();
        let paths = gone.iter().chain(changed.iter().filter(|path| !included.contains(*path)));
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git().settings(["core.fsyncMethod=batch"]).args(update).input_paths(paths).run().await?;
        let tree = git().args(["write-tree", "--missing-ok"]).oid().await?;
        if has_repositories { self.link_submodules(&git, tree).await } else { Ok(tree) }
    }

    /// Git takes a file that was committed before its `text` attribute or its filter for a changed one.
    fn is_as_committed(&self, reader: &Reader, entry: &Entry) -> bool {
        let Some((_, blob)) = entry.staged.as_ref().filter(|(mode, _)| *mode == entry.mode) else {
            return false;
        };
        let blob = Oid::new(blob);
        let file = self.path.join(&entry.path);
        let size = file
            .symlink_metadata()
            .ok()
            .filter(fs::Metadata::is_file)
            .map(|found| found.len() as usize);
        size.is_some()
            && size == reader.size_of(&blob).ok()
            && reader
                .blob_within(&blob, MAX_FILE_BYTES)
                .is_ok_and(|content| content.is_some() && content == fs::read(&file).ok())
    }

    /// A sandbox keeps names such as `.bashrc` from being made by mounting over empty, read-only
    /// files. They are there while a command runs, and stay if the sandbox is killed.
    fn is_placeholder(&self, path: &Path) -> bool {
        let blank =
            |file: fs::Metadata| file.is_file() && file.len() == 0 && file.permissions().readonly();
        path.as_os_str().as_bytes().starts_with(b".")
            && self.path.join(path).symlink_metadata().is_ok_and(blank)
    }

    /// Lists the files of repositories that were made or cloned inside the worktree. Git would
    /// record each as a pointer to a commit that exists nowhere else, but it does look inside a
    /// folder of which the index has an entry. So each gets one, which is among the paths returned
    /// and goes again because there is no such file.
    async fn open_nested(
        &self,
        git: &impl Fn() -> Git,
        mut nested: Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        while !nested.is_empty() {
            let blob = git().args(["hash-object", "-w", "--stdin"]).oid().await?;
            let markers: Vec<_> = nested.iter().map(|it| it.join(".briefdeck-nested")).collect();
            let entries = markers.iter().map(|path| (mode::FILE, blob.clone(), path.as_path()));
            git().add_entries(entries.collect()).await?;
            let others = git().args(["ls-files", "-z", "--others", "--exclude-standard"]);
            let files: Vec<_>;
            (nested, files) = others.paths().await?.into_iter().partition(|it| is_repository(it));
            paths.extend(markers.into_iter().chain(files));
        }
        Ok(paths)
    }
}

/// Where git lists untracked files one by one, a folder in the list is a repository.
fn is_repository(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b"/")
}
