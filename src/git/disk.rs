//! File operations for folders in which someone else may have left anything, links above all.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::error::{At, Error, Result};

/// Whether `path` is a folder, and not a link to one.
pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

/// Whether anything is at `path`, be it a dangling link.
pub(super) fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The entries of a folder; none if it cannot be read.
pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The first leading part of `path` that under `root` is a file or a link.
pub(super) fn blocking_parent<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let parents: Vec<_> = path.ancestors().skip(1).collect();
    parents
        .into_iter()
        .rev()
        .skip(1)
        .find(|parent| root.join(parent).symlink_metadata().is_ok_and(|meta| !meta.is_dir()))
}

/// Removes whatever is at `path`, following no link.
pub(super) fn remove(path: &Path) -> Result<()> {
    let removed = if is_folder(path) {
        fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        })
    } else {
        fs::remove_file(path)
    };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.at(path),
    }
}

/// Gives the owner back every folder under `path`. Some tools leave theirs read-only.
pub(super) fn make_writable(path: &Path) {
    if let Ok(meta) = path.symlink_metadata()
        && meta.is_dir()
    {
        let _ =
            fs::set_permissions(path, Permissions::from_mode(meta.permissions().mode() | 0o700));
        children(path).for_each(|child| make_writable(&child));
    }
}

/// Makes `path` a folder, in place of a file or a link if need be.
pub(super) fn make_folder(path: &Path) -> Result<()> {
    if is_folder(path) {
        return Ok(());
    }
    remove(path)?;
    fs::create_dir_all(path).at(path)
}

/// Puts a file in place of whatever is at `path`, so that no reader sees half of it.
pub(super) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let same_size = |meta: fs::Metadata| meta.is_file() && meta.len() == content.len() as u64;
    if path.symlink_metadata().is_ok_and(same_size)
        && fs::read(path).is_ok_and(|old| old == content)
    {
        return Ok(());
    }
    if is_folder(path) {
        remove(path)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at(path)?;
    file.write_all(content).at(path)?;
    file.persist(path).map(drop).map_err(|failure| failure.error).at(path)
}

/// Waits for the lock on `path`, which lasts until every copy of the file is closed.
pub(super) async fn lock(path: PathBuf) -> Result<File> {
    blocking(move || {
        let file = File::options().create(true).read(true).append(true).open(&path).at(&path)?;
        file.lock().at(&path)?;
        Ok(file)
    })
    .await
}

/// Runs slow file work off the async threads.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Spawn(error.into()))?
}
