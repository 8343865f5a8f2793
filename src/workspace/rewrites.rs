//! What `setup` did to files that a reset writes anew: copies of them, to be put back afterwards.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::git::{At, Result, disk};

/// A file that `setup` removed has no copy.
pub struct Rewrites {
    pub root: PathBuf,
    /// Out of reach of what runs in the workspace.
    pub store: PathBuf,
}

impl Rewrites {
    /// Copies these files in place of any earlier ones. Gives those that can be put back.
    pub fn save(&self, mut paths: Vec<String>) -> Result<Vec<String>> {
        disk::remove(&self.store)?;
        // Nothing is read through a link that `setup` put in place of a folder.
        paths.retain(|path| self.is_direct(path) && !disk::is_folder(&self.root.join(path)));
        paths.iter().try_for_each(|path| mirror(&self.root.join(path), &self.store.join(path)))?;
        Ok(paths)
    }

    /// Those whose copies are not as the files now are. Installers write a lockfile even to change nothing.
    pub fn that_differ(&self, mut paths: Vec<String>) -> Vec<String> {
        paths.retain(|path| content(&self.root.join(path)) != content(&self.store.join(path)));
        paths
    }

    pub fn restore(&self, paths: &[String]) -> Result<()> {
        let mut direct = paths.iter().filter(|path| self.is_direct(path));
        direct.try_for_each(|path| mirror(&self.store.join(path), &self.root.join(path)))
    }

    fn is_direct(&self, path: &str) -> bool {
        disk::blocking_parent(&self.root, path.as_ref()).is_none()
    }
}

/// Makes `to` what `from` is: a file, a link or nothing.
fn mirror(from: &Path, to: &Path) -> Result<()> {
    disk::remove(to)?;
    if !from.is_symlink() && !from.is_file() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all).at(to)?;
    match fs::read_link(from) {
        Ok(target) => symlink(target, to).at(to),
        Err(_) => fs::copy(from, to).map(drop).at(from),
    }
}

/// A file's mode and bytes, or a link's mode and target.
fn content(path: &Path) -> Option<(u32, Vec<u8>)> {
    let bytes = match fs::read_link(path) {
        Ok(target) => target.into_os_string().into_encoded_bytes(),
        Err(_) => fs::read(path).ok()?,
    };
    Some((path.symlink_metadata().ok()?.mode(), bytes))
}
