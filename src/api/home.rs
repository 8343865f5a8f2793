//! Where one repository's state and socket live.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::getuid;
use tokio::net::{UnixListener, UnixStream};

use crate::git::Repo;
use crate::git::disk::create_private;
use crate::process::{Env, Owner};
use crate::workspace::Folders;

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

    pub fn workspaces(&self) -> Folders {
        Folders::new(&self.state)
    }

    /// An empty file, whose time says when an interface was last open.
    pub fn attended(&self) -> PathBuf {
        self.state.join("attended")
    }

    /// The database.
    pub fn store(&self) -> PathBuf {
        self.state.join("state.db")
    }

    /// The mark on every process that this repository's supervisor starts.
    pub fn owner(&self) -> Owner {
        Owner::of(&self.state)
    }

    /// Where the supervisor's own errors go.
    pub fn supervisor_log(&self) -> PathBuf {
        self.state.join("supervisor.log")
    }

    /// Reaches the supervisor, if one listens.
    pub async fn connect(&self) -> Option<UnixStream> {
        if let Ok(stream) = UnixStream::connect(self.socket_inside()).await {
            return Some(stream);
        }
        UnixStream::connect(self.socket_outside().ok()?).await.ok()
    }

    /// Makes the socket: in the state folder or, where that is too deep or its file system has no
    /// sockets, under `/tmp`. Only the holder of the lock may call this.
    pub fn listen(&self) -> io::Result<(UnixListener, PathBuf)> {
        bind(self.socket_inside()).or_else(|_| {
            create_private(&shared_folder())?;
            bind(self.socket_outside()?)
        })
    }

    fn socket_inside(&self) -> PathBuf {
        self.state.join("socket")
    }

    /// The same for every client, whatever its environment.
    fn socket_outside(&self) -> io::Result<PathBuf> {
        let folder = shared_folder();
        let found = folder.symlink_metadata()?;
        if found.uid() != getuid().as_raw() || found.mode() & 0o077 != 0 {
            let advice = format!("{} is not private to you. Remove it", folder.display());
            return Err(io::Error::other(advice));
        }
        Ok(folder.join(self.workspaces().key()))
    }

    /// The folder that holds the user's `briefdeck/config.toml`.
    pub fn user_config(env: &Env) -> Option<PathBuf> {
        env.user_folder("XDG_CONFIG_HOME", ".config")
    }
}

fn shared_folder() -> PathBuf {
    format!("/tmp/briefdeck-{}", getuid().as_raw()).into()
}

fn bind(socket: PathBuf) -> io::Result<(UnixListener, PathBuf)> {
    fs::remove_file(&socket).ok();
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(&socket, Permissions::from_mode(0o600))?;
    Ok((listener, socket))
}
