//! The workspace's own repository, written as gitrepository-layout(5) describes it.
//!
//! It borrows the user's objects and has copies of their tags, remote branches and settings. Whatever
//! runs in the workspace may do as it likes with it: every reset writes it anew.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::git::{At, GitConfig, Result, WORKSPACE_MARK, disk};
use crate::task::Oid;

/// The user's files that say what is ignored, how files are read, and how much of the history is there.
const COPIED: [&str; 3] = ["info/exclude", "info/attributes", "shallow"];

/// Nothing may run on in the background or wait for a signer. Learning what `setup` reads changes
/// every file's ctime, which must not make git read them all.
const FIXED_SETTINGS: [(&str, &str); 8] = [
    ("core.trustCtime", "false"),
    ("core.bare", "false"),
    ("core.fsmonitor", "false"),
    ("core.splitIndex", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("commit.gpgSign", "false"),
    ("tag.gpgSign", "false"),
];

/// What is known of the repository's index, which takes a while to copy in a large project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OwnIndex {
    /// It is as a reset to the same tree left it.
    Untouched,
    Doubtful,
}

impl Worktree {
    /// Makes the repository anew: on its branch at `head`, with the private index and these settings.
    pub(super) fn write_repository(
        &self,
        head: &Oid,
        settings: &GitConfig,
        index: OwnIndex,
    ) -> Result<()> {
        let git_dir = self.git_dir();
        self.make_git_dir()?;
        let is_kept = |entry: &PathBuf| index == OwnIndex::Untouched && entry.ends_with("index");
        disk::children(&git_dir)
            .filter(|entry| !is_kept(entry))
            .try_for_each(|entry| disk::remove(&entry))?;
        for folder in ["objects/info", "objects/pack", "refs", "hooks", "info"] {
            fs::create_dir_all(git_dir.join(folder)).at(&git_dir)?;
        }
        let write =
            |name: &str, content: &[u8]| fs::write(git_dir.join(name), content).at(&git_dir);
        let mut refs = self.repo.reader()?.tags_and_remote_branches()?;
        match &self.branch {
            Some(branch) => {
                refs.push((format!("refs/heads/{branch}"), head.clone()));
                write("HEAD", format!("ref: refs/heads/{branch}\n").as_bytes())?;
            }
            None => write("HEAD", format!("{head}\n").as_bytes())?,
        }
        let refs: String = refs.iter().map(|(name, target)| format!("{target} {name}\n")).collect();
        write("packed-refs", refs.as_bytes())?;
        write(WORKSPACE_MARK, b"")?;
        self.write_settings(settings)?;
        self.borrow_objects()?;
        self.lend_filter_keys(&git_dir)?;
        let copies = COPIED.map(|name| (self.repo.common_dir(), name));
        for (folder, name) in copies.into_iter().chain([(&*self.private, "info/sparse-checkout")]) {
            fs::read(folder.join(name)).map_or(Ok(()), |content| write(name, &content))?;
        }
        match index {
            OwnIndex::Untouched => Ok(()),
            OwnIndex::Doubtful => copy_index(&self.index(), &git_dir.join("index")),
        }
    }

    /// A submodule's is where git itself puts it. `git rm` would otherwise have to move it there,
    /// which a sandbox that mounts `.git` apart refuses.
    pub(super) fn make_git_dir(&self) -> Result<()> {
        disk::make_folder(&self.git_dir)?;
        if self.is_submodule() {
            let link = self.path.join(".git");
            disk::remove(&link)?;
            let line = [b"gitdir: ", self.git_dir.as_os_str().as_bytes(), b"\n"].concat();
            disk::replace(&link, &line)?;
        }
        Ok(())
    }

    fn is_submodule(&self) -> bool {
        !self.git_dir.starts_with(&self.path)
    }

    pub(super) fn write_settings(&self, inherited: &GitConfig) -> Result<()> {
        let mut settings = inherited.clone();
        for (key, value) in FIXED_SETTINGS {
            settings.push(key, value);
        }
        settings.push("core.ignoreCase", &self.ignores_case().to_string());
        if self.is_submodule() {
            settings.push("core.worktree", &self.path.to_string_lossy());
        }
        settings.push("core.repositoryFormatVersion", "1");
        settings.push("extensions.objectFormat", self.repo.reader()?.object_format());
        disk::replace(&self.git_dir().join("config"), settings.to_string().as_bytes())
    }

    pub(super) fn borrow_objects(&self) -> Result<()> {
        let objects = self.repo.common_dir().join("objects");
        let line = [objects.as_os_str().as_bytes(), b"\n"].concat();
        disk::replace(&self.git_dir().join("objects/info/alternates"), &line)
    }

    /// Asked of the disk, since the user's `core.ignoreCase` describes the checkout's.
    pub(super) fn ignores_case(&self) -> bool {
        disk::is_present(&self.path.join(".GIT"))
    }

    pub(in crate::workspace) fn git_dir(&self) -> PathBuf {
        self.git_dir.clone()
    }
}

/// Git distrusts files as young as the index, so the copy must keep the original's time.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let written = from.metadata().and_then(|meta| meta.modified()).at(from)?;
    fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(written)).at(to)
}
