//! The full list of what a confined process may read and write, the same for every sandbox.

use std::collections::BTreeMap;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Confinement, Env, system};
use crate::syntax::toolchain::{self, HomeCache};

/// What a process may do at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    Hidden,
    Read,
    /// It may write, into a layer that nobody else sees.
    Private,
    Write,
}

/// Existing, real paths and the right at each. The deepest one above a file decides, and what lies
/// under none can be read.
#[derive(Debug, Default)]
pub struct Access(BTreeMap<PathBuf, Right>);

impl Confinement {
    /// Adds the places that every build needs, and makes those that a tool could not make itself.
    pub fn access(&self, env: &Env) -> Access {
        let home = env.path("HOME").and_then(real);
        let protected: Vec<_> = self.protected.iter().filter_map(real).collect();
        let writable: Vec<_> = self.writable.iter().filter_map(real).collect();
        let layer = self.home_layer.as_ref().zip(home.as_ref());
        let is_layered = layer.is_some_and(|(layer, home)| {
            system::can_layer(home, layer.keeps_writes.then_some(layer))
        });
        let mut access = Access::default();
        for path in temporary(env).into_iter().chain(caches(env, is_layered)).filter_map(real) {
            // A link left in a cache must not open the checkout, unless all of home is one.
            if !protected
                .iter()
                .any(|folder| path.starts_with(folder) && Some(folder) != home.as_ref())
            {
                access.0.insert(path, Right::Write);
            }
        }
        let is_granted = |path: &Path| writable.iter().any(|folder| path.starts_with(folder));
        if let Some(home) = home.filter(|home| !is_granted(home)) {
            access.0.entry(home).or_insert(if is_layered { Right::Private } else { Right::Read });
        }
        let programs = std::env::split_paths(env.get("PATH").unwrap_or_default());
        for folder in programs.filter(|folder| folder.is_absolute()).filter_map(real) {
            if access.right(&folder) == Right::Write && !is_granted(&folder) {
                access.0.entry(folder).or_insert(Right::Read);
            }
        }
        access.0.extend(protected.iter().map(|path| (path.clone(), Right::Read)));
        for path in self.layered.iter().filter_map(real).filter(|_| is_layered) {
            let layer = self.home_layer.as_ref().filter(|layer| layer.keeps_writes);
            if system::can_layer(&path, layer.map(|layer| layer.for_folder(&path)).as_ref()) {
                access.0.insert(path, Right::Private);
            }
        }
        let hidden = self.hidden.iter().chain(self.stand_ins.keys());
        access.0.extend(hidden.filter_map(real).map(|path| (path, Right::Hidden)));
        for path in self.readable.iter().filter_map(real) {
            if access.right(&path) == Right::Hidden {
                access.0.insert(path, Right::Read);
            }
        }
        let writable = writable.into_iter().filter(|path| !protected.contains(path));
        access.0.extend(writable.map(|path| (path, Right::Write)));
        access
    }
}

impl Access {
    /// Each path and the right there, parents first.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Right)> {
        self.0.iter().map(|(path, &right)| (path.as_path(), right))
    }

    /// The right at a real path, which need not exist.
    pub fn right(&self, path: &Path) -> Right {
        path.ancestors().find_map(|above| self.0.get(above).copied()).unwrap_or(Right::Read)
    }

    /// The folders that an agent's own sandbox can grant whole: those that hold nothing read-only,
    /// and the private layer, whose exceptions Briefdeck's sandbox enforces.
    pub fn whole_folders(&self, env: &mut Env) -> io::Result<Vec<PathBuf>> {
        let whole = self.rules().filter(|&(path, right)| match right {
            // It can hide a single file inside a grant.
            Right::Write => {
                path.is_dir()
                    && !self.rules().any(|(inner, right)| {
                        inner.starts_with(path)
                            && right != Right::Write
                            && (right != Right::Hidden || inner.is_dir())
                    })
            }
            Right::Private => true,
            Right::Hidden | Right::Read => false,
        });
        Ok(whole.map(|(path, _)| path.to_owned()).chain(self.mend_temporary(env)?).collect())
    }

    /// All that has `right`, as paths with no exception inside, for a sandbox that cannot nest
    /// rules. A folder with an exception is replaced by its other entries, as they are now.
    pub fn undivided(&self, right: Right) -> Vec<PathBuf> {
        let roots = self.rules().filter(|rule| rule.1 == right).map(|(path, _)| path.to_owned());
        self.divide(roots.collect(), |other| other != right)
    }

    /// Like [`Self::undivided`], for all that is not hidden.
    #[cfg(target_os = "linux")]
    pub(super) fn visible(&self) -> Vec<PathBuf> {
        let roots = self.rules().filter(|rule| rule.1 != Right::Hidden).map(|(path, _)| path);
        let roots = roots.chain([Path::new("/")]).map(Path::to_owned);
        self.divide(roots.collect(), |other| other == Right::Hidden)
    }

    fn divide(
        &self,
        mut pending: Vec<PathBuf>,
        is_exception: impl Fn(Right) -> bool,
    ) -> Vec<PathBuf> {
        let exceptions = self.rules().filter(|rule| is_exception(rule.1)).map(|(path, _)| path);
        // Landlock does not govern sockets, and the SSH agent's would divide the temporary folder.
        let exceptions: Vec<_> =
            exceptions.filter(|path| path.is_dir() || path.is_file()).collect();
        let mut whole = Vec::new();
        while let Some(path) = pending.pop() {
            if !exceptions.iter().any(|inner| inner.starts_with(&path)) {
                whole.push(path);
                continue;
            }
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let entries =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(
                entries.map(|entry| entry.path()).filter(|path| !self.0.contains_key(path)),
            );
        }
        whole
    }

    /// Points `TMPDIR` at a folder that can be granted whole, if it cannot be already.
    pub(super) fn mend_temporary(&self, env: &mut Env) -> io::Result<Option<PathBuf>> {
        let temporary = real(env.path("TMPDIR").unwrap_or_else(|| "/tmp".into()));
        let Some(temporary) = temporary.filter(|folder| self.divides(folder)) else {
            return Ok(None);
        };
        let user = rustix::process::getuid().as_raw();
        let folder = temporary.join(format!("briefdeck-scratch-{user}"));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let found = folder.symlink_metadata()?;
        if !found.is_dir() || found.uid() != user {
            let message = format!("{} is not a folder of yours: remove it", folder.display());
            return Err(io::Error::other(message));
        }
        env.set("TMPDIR", &folder);
        Ok(Some(folder))
    }

    fn divides(&self, folder: &Path) -> bool {
        self.right(folder) == Right::Write && self.protects_within(folder)
    }

    fn protects_within(&self, folder: &Path) -> bool {
        let mut inner = self.rules().filter(|(path, _)| path.starts_with(folder));
        inner.any(|(path, right)| right != Right::Write && (path.is_dir() || path.is_file()))
    }
}

fn temporary(env: &Env) -> Vec<PathBuf> {
    let named = ["TMPDIR", "TMP", "TEMP"].into_iter().filter_map(|name| env.path(name));
    // On macOS the user's temporary folder, `/var/folders/…/T`, has their cache beside it.
    let cache = env.path("TMPDIR").filter(|folder| folder.starts_with("/var/folders"));
    let cache = cache.map(|folder| folder.with_file_name("C"));
    named.chain(cache).chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from)).collect()
}

/// The caches of every toolchain, made if they are missing. With no private layer, also what tools install.
fn caches(env: &Env, is_layered: bool) -> Vec<PathBuf> {
    let variables = toolchain::all().flat_map(|toolchain| &toolchain.cache_variables);
    let mut caches: Vec<_> = variables.filter_map(|name| env.path(name)).collect();
    let mut locks = Vec::new();
    let state =
        toolchain::all().flat_map(|toolchain| &toolchain.home_state).filter(|_| !is_layered);
    for cache in toolchain::all().flat_map(|toolchain| &toolchain.home_caches).chain(state) {
        let Some(folder) = folder_in_use(cache, env) else { continue };
        locks.extend(cache.locks.iter().map(|lock| folder.join(lock)));
        caches.extend(cache.parts.iter().map(|part| folder.join(part)));
        caches.extend(cache.parts.is_empty().then_some(folder));
    }
    caches.retain(|cache| cache.exists() || fs::create_dir_all(cache).is_ok());
    locks.retain(|lock| lock.exists() || fs::File::create_new(lock).is_ok());
    [caches, locks].concat()
}

/// Where a cache is, unless neither it nor its program is on this machine.
fn folder_in_use(cache: &HomeCache, env: &Env) -> Option<PathBuf> {
    let moved = cache.variable.as_ref().and_then(|name| env.path(name));
    let folder = moved.or_else(|| Some(env.path("HOME")?.join(&cache.folder)))?;
    (folder.exists() || env.which(&cache.program).is_some()).then_some(folder)
}

pub(super) fn real(path: impl AsRef<Path>) -> Option<PathBuf> {
    fs::canonicalize(path).ok()
}
