//! What in the user's checkouts stands in the way of a fast-forward.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Blocked;
use crate::git::command::shown;
use crate::git::diff::{Delta, mode};
use crate::git::reader::mode_of;
use crate::git::{Repo, Result, disk};
use crate::task::Oid;

/// What git keeps in a checkout's git folder, as a file or a ref, during each operation.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "A rebase"),
    ("rebase-apply", "A rebase or `git am`"),
    ("MERGE_HEAD", "A merge"),
    ("CHERRY_PICK_HEAD", "A cherry-pick"),
    ("REVERT_HEAD", "A revert"),
    ("sequencer", "A cherry-pick or revert"),
    ("BISECT_LOG", "A bisect"),
];

/// The files that name the branches which an operation on a detached HEAD will come back to.
const RETURNS_TO: &[&str] = &[
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
];

/// The checkout that is on `branch`, if there is one and it is at rest.
pub(super) fn holder(repo: &Repo, branch: &str) -> Result<Option<Repo>, Blocked> {
    let mut holder: Option<Repo> = None;
    for checkout in repo.checkouts() {
        let (reader, git_dir) = (checkout.reader()?, checkout.git_dir());
        let names_branch = |file: &&str| {
            let text = fs::read_to_string(git_dir.join(file)).unwrap_or_default();
            text.lines().any(|line| line.strip_prefix("refs/heads/").unwrap_or(line) == branch)
        };
        let is_on_it = reader.head_branch()?.as_deref() == Some(branch);
        if !is_on_it && !RETURNS_TO.iter().any(names_branch) {
            continue;
        }
        let place = checkout.checkout().display();
        let busy = |what: String| Err(Blocked::Busy(format!("{what}, then approve again.")));
        let is_marked =
            |mark| git_dir.join(mark).exists() || reader.repository.find_reference(mark).is_ok();
        if let Some((_, operation)) = OPERATIONS.iter().find(|(mark, _)| is_marked(*mark)) {
            return busy(format!("{operation} is under way in {place}. Finish or abort it"));
        }
        let lock = git_dir.join("index.lock");
        if lock.exists() {
            let lock = lock.display();
            return busy(format!(
                "A git command holds {lock}. Let it end, or delete the file if none runs"
            ));
        }
        if let Some(first) = &holder {
            let first = first.checkout().display();
            return busy(format!(
                "`{branch}` is checked out in both {first} and {place}. Switch one away"
            ));
        }
        holder = is_on_it.then(|| checkout.clone());
    }
    Ok(holder)
}

/// The user's files that going from `from` to `to` would overwrite or remove, sorted.
pub(super) async fn files_in_the_way(repo: &Repo, from: &Oid, to: &Oid) -> Result<Vec<String>> {
    let deltas = repo.reader()?.deltas(from, to)?;
    if deltas.is_empty() {
        return Ok(Vec::new());
    }
    let by_path: HashMap<&Path, &Delta> = deltas.iter().map(|it| (it.path.as_path(), it)).collect();
    let folders: HashSet<&Path> =
        deltas.iter().flat_map(|it| it.path.ancestors().skip(1)).collect();
    let (mut in_the_way, mut arrived) = (BTreeSet::new(), HashSet::new());

    let roots = roots(repo, from, &deltas)?;
    for entry in repo.peek(false, &roots).await? {
        let clashes = match by_path.get(entry.path.as_path()) {
            // Only the recorded commit changes; the submodule's own files are left alone.
            Some(delta) if is_submodule(delta.old) && is_submodule(delta.new) => false,
            // Already as it will be, as after a power cut half-way through.
            Some(delta)
                if !entry.unstaged
                    && entry.staged == delta.new.map(|new| (new.mode, new.id.to_string())) =>
            {
                // A file that is to go, and is gone from the index only, is now the user's own.
                arrived.insert(&delta.path);
                delta.new.is_none() && is_file(&repo.checkout().join(&delta.path))
            }
            Some(_) => true,
            None => {
                folders.contains(entry.path.as_path())
                    || entry.path.ancestors().any(|it| by_path.contains_key(it))
            }
        };
        in_the_way.extend(clashes.then_some(entry.path));
    }

    // Git itself would overwrite what is ignored, so look at the disk wherever a file is to appear.
    let disk = Disk {
        root: repo.checkout(),
        leaving: deltas.iter().filter(|it| it.new.is_none()).map(|it| it.path.as_path()).collect(),
    };
    for delta in deltas.iter().filter(|delta| delta.new.is_some() && !arrived.contains(&delta.path))
    {
        match disk::blocking_parent(disk.root, &delta.path) {
            Some(parent) if disk.leaving.contains(parent) => {}
            Some(parent) => drop(in_the_way.insert(parent.to_owned())),
            None if is_submodule(delta.new) && disk::is_folder(&disk.root.join(&delta.path)) => {}
            None if delta.old.is_none() || is_submodule(delta.old) => {
                disk.collect(&delta.path, &mut in_the_way)
            }
            None => {}
        }
    }
    Ok(in_the_way.iter().map(|path| shown(path)).collect())
}

fn is_submodule(side: Option<crate::git::diff::Side>) -> bool {
    side.is_some_and(|side| side.mode == mode::SUBMODULE)
}

fn is_file(path: &Path) -> bool {
    disk::is_present(path) && !disk::is_folder(path)
}

/// Each changed path, cut short at its first folder that is new: a staged file may have that name.
fn roots(repo: &Repo, from: &Oid, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let reader = repo.reader()?;
    let mut roots = BTreeSet::new();
    for delta in deltas {
        let mut root = delta.path.as_path();
        while let Some(parent) = root.parent().filter(|parent| parent.file_name().is_some())
            && reader.entry(from, parent)?.is_none_or(|entry| mode_of(&entry) != mode::FOLDER)
        {
            root = parent;
        }
        roots.insert(root.to_owned());
    }
    Ok(roots.into_iter().collect())
}

struct Disk<'a> {
    root: &'a Path,
    /// The tracked files that the fast-forward removes.
    leaving: HashSet<&'a Path>,
}

impl Disk<'_> {
    /// Adds the files at or under `path` that are not about to leave.
    fn collect(&self, path: &Path, found: &mut BTreeSet<PathBuf>) {
        let full = self.root.join(path);
        if disk::is_folder(&full)
            && !self.leaving.iter().any(|it| it.starts_with(path) && *it != path)
        {
            found.extend(disk::children(&full).next().map(|_| path.to_owned()));
        } else if disk::is_folder(&full) {
            for child in disk::children(&full) {
                self.collect(child.strip_prefix(self.root).unwrap_or(&child), found);
            }
        } else if disk::is_present(&full) && !self.is_leaving(path) {
            found.insert(path.to_owned());
        }
    }

    /// Also under another name, which is how a rename of case alone looks on macOS.
    fn is_leaving(&self, path: &Path) -> bool {
        let inode =
            |path: &Path| self.root.join(path).symlink_metadata().ok().map(|meta| meta.ino());
        let same = |other: &&Path| {
            other.as_os_str().eq_ignore_ascii_case(path) && inode(other) == inode(path)
        };
        self.leaving.contains(path) || self.leaving.iter().any(same)
    }
}
