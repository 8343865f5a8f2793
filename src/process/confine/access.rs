//! The full list of what a confined process may write, the same for every sandbox.

use std::collections::BTreeMap;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Confinement, Env};

/// A build tool's caches: the tool, the variable that moves its folder, that folder's usual place
/// under the home folder, and the parts of it that hold neither settings nor programs on `PATH`.
const CACHES: &[(&str, &str, &str, &[&str])] = &[
    ("sh", "XDG_CACHE_HOME", ".cache", &[""]),
    ("xcrun", "", "Library/Caches", &[""]),
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("npm", "npm_config_cache", ".npm", &[""]),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &["cache", "index", "metadata"]),
    ("bun", "BUN_INSTALL", ".bun", &["install/cache"]),
    ("go", "GOPATH", "go", &["pkg"]),
    ("java", "", ".m2", &["repository", "wrapper"]),
    (
        "java",
        "GRADLE_USER_HOME",
        ".gradle",
        &["caches", "wrapper", "daemon", "native", "workers", ".tmp"],
    ),
    ("dotnet", "", ".nuget", &["packages"]),
    ("dart", "PUB_CACHE", ".pub-cache", &["hosted", "hosted-hashes", "git", "_temp"]),
    ("mix", "HEX_HOME", ".hex", &["packages"]),
];

/// Variables that name a cache outright.
const CACHE_VARIABLES: &[&str] = &[
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "DENO_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "PYTHONPYCACHEPREFIX",
    "SCCACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
];

/// Existing, real paths and whether each is writable. The deepest one above a file decides.
#[derive(Debug, Default)]
pub struct Access(BTreeMap<PathBuf, bool>);

impl Confinement {
    /// Adds the places that every build needs, and makes those that a tool could not make itself.
    pub fn access(&self, env: &Env) -> Access {
        let home = env.path("HOME").and_then(real);
        let protected: Vec<_> = self.protected.iter().filter_map(real).collect();
        let mut access = Access::default();
        for path in temporary(env).into_iter().chain(caches(env)).filter_map(real) {
            // A link left in a cache must not open the checkout, unless all of home is one.
            if !protected.iter().any(|it| path.starts_with(it) && Some(it) != home.as_ref()) {
                access.0.insert(path, true);
            }
        }
        let programs = std::env::split_paths(env.get("PATH").unwrap_or_default());
        let guarded = programs.filter(|folder| folder.is_absolute()).filter_map(real).chain(home);
        let writable: Vec<_> = self.writable.iter().filter_map(real).collect();
        for path in guarded {
            if access.allows(&path) && !writable.iter().any(|it| path.starts_with(it)) {
                access.0.entry(path).or_insert(false);
            }
        }
        access.0.extend(writable.into_iter().map(|path| (path, true)));
        access.0.extend(protected.into_iter().map(|path| (path, false)));
        access
    }
}

impl Access {
    /// Each path and whether it is writable, parents first.
    pub(super) fn rules(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.0.iter().map(|(path, &writable)| (path.as_path(), writable))
    }

    /// The writable folders that hold nothing read-only, for an agent's own sandbox.
    pub fn whole_folders(&self, env: &mut Env) -> io::Result<Vec<PathBuf>> {
        let whole = self.rules().filter(|&(path, _)| path.is_dir() && !self.protects_within(path));
        Ok(whole.map(|(path, _)| path.to_owned()).chain(self.mend_temporary(env)?).collect())
    }

    /// Whether something read-only lies in any of the temporary folders.
    #[cfg(target_os = "linux")]
    pub(super) fn divides_temporary(&self, env: &Env) -> bool {
        temporary(env).into_iter().filter_map(real).any(|folder| self.divides(&folder))
    }

    /// Points `TMPDIR` at a folder that can be granted whole, if it cannot be already.
    pub(super) fn mend_temporary(&self, env: &mut Env) -> io::Result<Option<PathBuf>> {
        let temporary = real(env.path("TMPDIR").unwrap_or_else(|| "/tmp".into()));
        let Some(temporary) = temporary.filter(|it| self.divides(it)) else { return Ok(None) };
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
        self.allows(folder) && self.protects_within(folder)
    }

    fn allows(&self, path: &Path) -> bool {
        path.ancestors().find_map(|above| self.0.get(above)).is_some_and(|&writable| writable)
    }

    fn protects_within(&self, path: &Path) -> bool {
        self.rules().any(|(rule, writable)| !writable && rule.starts_with(path))
    }

    /// The writable paths, for a sandbox that can only grant whole folders. A folder that holds
    /// something read-only is replaced by its other entries, so nothing new can be made in it.
    #[cfg(target_os = "linux")]
    pub(super) fn grants(&self) -> Vec<PathBuf> {
        let mut pending: Vec<_> =
            self.rules().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        let read_only: Vec<_> = self.rules().filter(|it| !it.1).map(|it| it.0).collect();
        let mut grants = Vec::new();
        while let Some(path) = pending.pop() {
            if !read_only.iter().any(|it| it.starts_with(&path)) {
                grants.push(path);
                continue;
            }
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let entries = entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(entries.map(|it| it.path()).filter(|it| !self.0.contains_key(it)));
        }
        grants
    }
}

fn temporary(env: &Env) -> Vec<PathBuf> {
    let named = ["TMPDIR", "TMP", "TEMP"].into_iter().filter_map(|name| env.path(name));
    named.chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from)).collect()
}

fn caches(env: &Env) -> Vec<PathBuf> {
    let mut caches: Vec<_> = CACHE_VARIABLES.iter().filter_map(|name| env.path(name)).collect();
    for (tool, variable, usual, parts) in CACHES {
        let folder = env.path(variable).or_else(|| Some(env.path("HOME")?.join(usual)));
        if let Some(folder) = folder.filter(|it| it.exists() || env.which(tool).is_some()) {
            caches.extend(parts.iter().map(|part| folder.join(part)));
        }
    }
    caches.retain(|cache| cache.exists() || fs::create_dir_all(cache).is_ok());
    // Without its locks, Cargo would share the registry unguarded.
    let cargo = env.path("CARGO_HOME").or_else(|| Some(env.path("HOME")?.join(".cargo")));
    for lock in
        cargo.iter().flat_map(|it| [it.join(".package-cache"), it.join(".package-cache-mutate")])
    {
        if lock.exists() || fs::File::create_new(&lock).is_ok() {
            caches.push(lock);
        }
    }
    caches
}

fn real(path: impl AsRef<Path>) -> Option<PathBuf> {
    fs::canonicalize(path).ok()
}
