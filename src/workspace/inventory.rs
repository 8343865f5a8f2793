//! What `setup` left, file by file, so that whatever else appears there can be told from it.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::git::{At, Result, disk};
use crate::syntax::toolchain;

/// A hash of each path from the top of the tree, and one of its size, time and mode.
#[derive(Default)]
pub struct Inventory(HashMap<u64, u64>);

impl Inventory {
    /// Lists what is under `folders`. On the way it gives each file an inode of its own: installers
    /// link files from their caches, where one edit would reach every project that has the package.
    pub fn take(root: &Path, folders: &[String]) -> Result<Self> {
        let mut inventory = Self::default();
        walk(root, folders, &mut |path, found| {
            if found.is_file() && found.nlink() > 1 && !is_in_cache(path) {
                copy_in_place(&root.join(path), found).at(&root.join(path))?;
            }
            inventory.0.insert(hash(path), stamp(found));
            Ok(true)
        })?;
        Ok(inventory)
    }

    /// Lists these files as they now are, be they absent.
    #[must_use]
    pub fn with(mut self, root: &Path, files: &[String]) -> Self {
        self.0.extend(files.iter().map(|file| (hash(Path::new(file)), stamp_at(&root.join(file)))));
        self
    }

    /// Removes from `folders` all that is not listed, but for compilers' incremental work. Says
    /// whether all that is listed is still as it was.
    pub fn sweep(&self, root: &Path, folders: &[String]) -> Result<bool> {
        let is_gone = |path: &&String| !disk::is_present(&root.join(path));
        let gone = folders.iter().filter(is_gone);
        let mut unchanged = gone.filter(|path| self.has_unchanged(root, path.as_ref())).count();
        walk(root, folders, &mut |path, found| match self.0.get(&hash(path)) {
            Some(listed) => {
                unchanged += usize::from(*listed == stamp(found));
                Ok(true)
            }
            None if found.is_dir() && is_in_cache(path) => Ok(true),
            None => disk::remove(&root.join(path)).map(|()| false),
        })?;
        Ok(unchanged == self.0.len())
    }

    /// Whether `setup` made this, and nobody has changed it since.
    pub fn has_unchanged(&self, root: &Path, path: &Path) -> bool {
        self.0.get(&hash(path)).is_some_and(|listed| *listed == stamp_at(&root.join(path)))
    }

    pub fn load(file: &Path) -> Self {
        let bytes = fs::read(file).unwrap_or_default();
        let (words, _) = bytes.as_chunks();
        Self(
            words
                .chunks_exact(2)
                .map(|pair| (u64::from_le_bytes(pair[0]), u64::from_le_bytes(pair[1])))
                .collect(),
        )
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        let words = self.0.iter().flat_map(|(path, stamp)| [path, stamp]);
        disk::replace(file, &words.flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }
}

/// A number that changes when the file is written, made or removed.
pub fn stamp_at(path: &Path) -> u64 {
    path.symlink_metadata().map_or(u64::MAX, |found| stamp(&found))
}

/// A number that changes when one of these files does, or a source in one of these folders.
pub fn stamp_of_sources(paths: &[PathBuf]) -> u64 {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_a_tools = toolchain::is_dependencies(&name) || toolchain::is_build_cache(&name);
        entry.depth() == 0 || !(name == ".git" || is_a_tools || toolchain::is_bytecode(&name))
    };
    let walks = paths.iter().map(|path| walkdir::WalkDir::new(path).sort_by_file_name());
    let entries = walks.flat_map(|walk| walk.into_iter().filter_entry(is_source)).flatten();
    let stamps = entries.map(|entry| {
        let stamp = entry.path().metadata().ok().as_ref().map(stamp);
        hash((entry.path(), stamp))
    });
    hash(stamps.collect::<Vec<_>>())
}

/// Shows `visit` each entry, and enters the folders that it approves. It passes over what a compiler
/// or Python checks against the sources before each use.
fn walk(
    root: &Path,
    folders: &[String],
    visit: &mut dyn FnMut(&Path, &Metadata) -> Result<bool>,
) -> Result<()> {
    for folder in folders {
        let is_cache = toolchain::is_build_cache(folder);
        let mut entries =
            walkdir::WalkDir::new(root.join(folder)).follow_root_links(false).into_iter();
        while let Some(entry) = entries.next() {
            let Ok((found, entry)) = entry.and_then(|entry| Ok((entry.metadata()?, entry))) else {
                continue;
            };
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let checks_itself = if is_cache {
                toolchain::is_incremental(&path.to_string_lossy())
            } else {
                entry.file_name() == "__pycache__" && toolchain::is_dependencies(folder)
            };
            let enters = !checks_itself && visit(path, &found)?;
            if found.is_dir() && !enters {
                entries.skip_current_dir();
            }
        }
    }
    Ok(())
}

fn is_in_cache(path: &Path) -> bool {
    let mut parts = path.iter().filter_map(|part| part.to_str());
    let outermost =
        parts.find(|part| toolchain::is_build_cache(part) || toolchain::is_dependencies(part));
    outermost.is_some_and(toolchain::is_build_cache)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A folder's time changes with its entries, which are listed by themselves.
fn stamp(found: &Metadata) -> u64 {
    if found.is_dir() {
        0
    } else {
        hash((found.len(), found.mtime(), found.mtime_nsec(), found.mode()))
    }
}

fn copy_in_place(file: &Path, found: &Metadata) -> io::Result<()> {
    let copy = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?.into_temp_path();
    fs::copy(file, &copy)?;
    // Build tools tell what is fresh by its time.
    File::open(&copy)?.set_modified(found.modified()?)?;
    Ok(copy.persist(file)?)
}
