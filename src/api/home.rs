//! Where one repository's state, socket and worktrees live.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::git::Repo;
use crate::process::{Env, Owner};

/// The longest socket path that both Linux and macOS accept.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Clone, Debug)]
pub struct Home {
    state: PathBuf,
}

impl Home {
    pub fn of(repo: &Repo) -> Self {
        Self { state: repo.common_dir().join("briefdeck") }
    }

    /// The folder with the store, logs and drafts.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// Makes the state folder, for the owner alone.
    pub fn create(&self) -> io::Result<()> {
        create_private(&self.state)?;
        // A copy or a backup may have lost the mode.
        fs::set_permissions(&self.state, Permissions::from_mode(0o700))
    }

    /// Options that open a file for writing, and make it for the owner alone.
    pub fn own_file() -> OpenOptions {
        let mut options = File::options();
        options.create(true).append(true).mode(0o600);
        options
    }

    /// The file that the supervisor holds locked. It has a length only then, or after a crash.
    pub fn lock(&self) -> PathBuf {
        self.state.join("lock")
    }

    /// Where a worktree's own records are, out of its Worker's reach.
    pub fn private(&self, worktree: &Path) -> PathBuf {
        self.state.join("worktrees").join(worktree.file_name().unwrap_or_default())
    }

    /// The mark on every process that this repository's supervisor starts.
    pub fn owner(&self) -> Owner {
        Owner::of(&self.state)
    }

    /// Where the supervisor's own errors go.
    pub fn supervisor_log(&self) -> PathBuf {
        self.state.join("supervisor.log")
    }

    /// The same for every client, whatever its environment.
    pub fn socket(&self) -> io::Result<PathBuf> {
        let inside = self.state.join("socket");
        if inside.as_os_str().len() <= MAX_SOCKET_PATH {
            return Ok(inside);
        }
        let user = rustix::process::getuid().as_raw();
        let folder = PathBuf::from(format!("/tmp/briefdeck-{user}"));
        create_private(&folder)?;
        let found = folder.symlink_metadata()?;
        if found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!(
                "{} is not private to you. Remove it.",
                folder.display()
            )));
        }
        Ok(folder.join(self.key()))
    }

    /// The folder for this repository's worktrees, in the user's data directory.
    pub fn worktrees(&self, env: &Env) -> io::Result<PathBuf> {
        let data = user_dir(env, "XDG_DATA_HOME", ".local/share").ok_or_else(|| {
            io::Error::other("HOME is not set, so there is no place for worktrees. Set it.")
        })?;
        Ok(data.join("briefdeck").join(self.key()))
    }

    /// Makes that folder, for the owner alone as the checkout may be.
    pub fn create_worktrees(&self, env: &Env) -> io::Result<PathBuf> {
        let folder = self.worktrees(env)?;
        create_private(&folder).map_err(|error| {
            let folder = folder.display();
            io::Error::other(format!(
                "Cannot make {folder} for worktrees: {error}. XDG_DATA_HOME names another place."
            ))
        })?;
        Ok(folder)
    }

    /// Whether a worktree was made for a repository at this very place.
    pub fn owns(&self, worktree: &Path) -> bool {
        worktree.parent().is_some_and(|folder| folder.ends_with(self.key()))
    }

    /// The folder that holds the user's `briefdeck/config.toml`.
    pub fn user_config(env: &Env) -> Option<PathBuf> {
        user_dir(env, "XDG_CONFIG_HOME", ".config")
    }

    fn key(&self) -> String {
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_URL, self.state.as_os_str().as_bytes());
        hash.simple().to_string().split_off(20)
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The supervisor serves clients with different environments, so it cannot ask its own.
fn user_dir(env: &Env, variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = env.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| env.get("HOME").map(|home| Path::new(home).join(under_home)))
}
