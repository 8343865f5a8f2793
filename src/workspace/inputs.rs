//! Which of the project's files `setup` reads or writes, so that it runs again exactly when one of
//! them changes.
//!
//! No list of names could know that `make client` reads `api.schema`. The file system does: every
//! access time is set back before `setup`, and those that have moved afterwards were read.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use serde::{Deserialize, Serialize};
use walkdir::DirEntry;

use super::inventory;
use crate::git::{Reader, Result};
use crate::syntax::toolchain;
use crate::task::Oid;

/// Paths from the top of the tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// Not on a disk that keeps no access times, where any change counts.
    are_known: bool,
    files: BTreeSet<String>,
    /// Folders that were listed or that hold a file that was read. A new file there may be looked for.
    folders: BTreeSet<String>,
    /// A stamp of those that no commit has, any of which may have been read.
    pub outside: u64,
}

/// The tree as it was before `setup`, with its access times set back.
pub struct Watch {
    root: PathBuf,
    inputs: Inputs,
    folders: Vec<PathBuf>,
    /// Each with its stamp.
    files: Vec<(u64, PathBuf)>,
}

impl Watch {
    /// Leaves out the build `caches`.
    pub fn start(root: &Path, caches: &[String], outside: u64) -> Self {
        let skipped: BTreeSet<_> = caches.iter().map(|path| root.join(path)).collect();
        let entries = walkdir::WalkDir::new(root).into_iter();
        let entries = entries
            .filter_entry(|entry| entry.file_name() != ".git" && !skipped.contains(entry.path()));
        let (folders, files): (Vec<_>, Vec<_>) =
            entries.flatten().partition(|entry| entry.file_type().is_dir());
        let probe = root.join(".git/HEAD");
        let are_known = set_back(&probe).is_ok()
            && fs::read(&probe).is_ok()
            && was_read(&probe)
            && folders.iter().chain(&files).all(|entry| set_back(entry.path()).is_ok());
        let files = files.into_iter().map(DirEntry::into_path);
        Self {
            root: root.to_owned(),
            inputs: Inputs { are_known, outside, ..Inputs::default() },
            folders: folders.into_iter().map(DirEntry::into_path).collect(),
            files: files.map(|file| (inventory::stamp_at(&file), file)).collect(),
        }
    }

    /// Also gives the files that were written or removed. They are inputs as well, since another
    /// version of one would be overwritten or added to.
    pub fn finish(self) -> (Inputs, Vec<String>) {
        let Self { root, mut inputs, folders, files } = self;
        let inner = |path: &Path| name(path.strip_prefix(&root).unwrap_or(path));
        inputs.folders.extend(folders.iter().filter(|path| was_read(path)).map(|path| inner(path)));
        let mut written = Vec::new();
        for (stamp, file) in &files {
            let is_written = inventory::stamp_at(file) != *stamp;
            written.extend(is_written.then(|| inner(file)));
            if is_written || was_read(file) {
                inputs.files.insert(inner(file));
                inputs.folders.extend(file.parent().map(inner));
            }
        }
        (inputs, written)
    }
}

impl Inputs {
    pub fn add(&mut self, earlier: Self) {
        self.are_known &= earlier.are_known;
        self.files.extend(earlier.files);
        self.folders.extend(earlier.folders);
    }

    /// Whether `setup` could make something else of `new` than it made of `old`.
    pub fn differ(&self, setup: &[String], reader: &Reader, old: &Oid, new: &Oid) -> Result<bool> {
        if !self.are_known {
            return Ok(reader.tree_of(old)? != reader.tree_of(new)?);
        }
        let mut testable = BTreeSet::new();
        for delta in reader.deltas(old, new)? {
            let path = name(&delta.path);
            // A submodule is one path here, and a folder among the inputs. Attributes can change any file.
            if self.files.contains(&path)
                || self.folders.contains(&path)
                || delta.path.ends_with(".gitattributes")
            {
                return Ok(true);
            }
            if let Some((before, after)) = delta.old.as_ref().zip(delta.new.as_ref()) {
                testable.extend(last_name(&delta.path).filter(|_| before.mode != after.mode));
                continue;
            }
            let without = if delta.old.is_some() { new } else { old };
            let absent = |path: &&Path| !reader.has_path(without, &name(path)).unwrap_or(true);
            testable.extend(delta.path.ancestors().take_while(absent).filter_map(last_name));
            let mut above = delta.path.ancestors().skip(1).map(name);
            let known = above.find(|folder| reader.has_path(old, folder).unwrap_or(false));
            if self.folders.contains(&known.unwrap_or_default())
                || toolchain::lists_dependencies(&path)
            {
                return Ok(true);
            }
        }
        Ok(!testable.is_empty() && self.mention(&testable, setup, reader, old)?)
    }

    /// Whether the commands, or a file that they read, have one of `names`. A test such as `[ -f x ]`
    /// moves no access time, so this is all that shows of it.
    fn mention(
        &self,
        names: &BTreeSet<String>,
        setup: &[String],
        reader: &Reader,
        commit: &Oid,
    ) -> Result<bool> {
        let has_one =
            |text: &[u8]| names.iter().any(|name| memmem::find(text, name.as_bytes()).is_some());
        for file in &self.files {
            if has_one(&reader.read(commit, file)?.unwrap_or_default()) {
                return Ok(true);
            }
        }
        Ok(setup.iter().any(|command| has_one(command.as_bytes())))
    }
}

fn last_name(path: &Path) -> Option<String> {
    path.file_name().map(|last| name(last.as_ref()))
}

fn name(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn set_back(path: &Path) -> rustix::io::Result<()> {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 1, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
}

/// A file that has been replaced or removed counts too.
fn was_read(path: &Path) -> bool {
    !path.symlink_metadata().is_ok_and(|file| file.atime() == 1)
}
