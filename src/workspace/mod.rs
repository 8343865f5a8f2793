//! A place where things run: its files, its environment, its confinement, and the pool it comes from.
//!
//! Agents, checks, `setup` and commit hooks all start here. Callers name commits and commands, and
//! never touch the folder, so a workspace need not be on their machine.

mod bounds;
mod editable;
mod environment;
mod faults;
mod folders;
mod hooks;
mod inputs;
mod inventory;
mod neighbours;
mod omissions;
mod own_work;
mod pool;
mod prepare;
mod record;
mod reports;
mod rewrites;
mod run;
mod secrets;
#[cfg(test)]
mod tests;
mod traffic;
mod worktree;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use folders::Folders;
pub use hooks::{Committed, Trust};
pub use omissions::{Omission, omissions};
pub use pool::{DiskUse, Lease, Pool, Priority, Room};
pub use prepare::FailedSetup;
pub use record::{Holder, Record, WorkspaceUse};
pub use run::Execution;
pub use traffic::OnFailure;
use traffic::{Series, Traffic};
pub use worktree::{LateEdits, Worktree};

use crate::config::Settings;
use crate::git::{self, Repo};
use crate::process::{Env, Owner, Pulse};
use crate::task::Progress;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The setup command `{}` failed with {}.", .0.command, .0.execution.exit)]
    Setup(Box<FailedSetup>),
    #[error("HOME is not set, so there is no place for workspaces. Set it.")]
    NoHome,
    #[error("Cannot make {path} for workspaces: {cause}. XDG_DATA_HOME names another place.")]
    NoRoom { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Git(#[from] git::Error),
}

/// Whoever a workspace is lent to: their checkout, environment and settings, and where they look
/// for what it is doing.
#[derive(Clone)]
pub struct Tenant {
    pub repo: Repo,
    pub settings: Arc<Settings>,
    /// The name that the workspace's own branch gets.
    pub branch: Option<String>,
    /// The folder for the logs of its commands.
    pub logs: PathBuf,
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

/// A repository of its own from the pool, with all that is needed to run something in it.
#[derive(Clone)]
pub struct Workspace {
    tenant: Tenant,
    purpose: WorkspaceUse,
    worktree: Worktree,
    /// The folder for its own records, out of reach of what runs in it.
    records: PathBuf,
    owner: Owner,
    pulse: Pulse,
    traffic: Arc<Traffic>,
    series: Arc<Mutex<Series>>,
}

impl Workspace {
    /// The user's repository, where its commits come from and its snapshots go.
    pub fn repo(&self) -> &Repo {
        &self.tenant.repo
    }

    pub fn settings(&self) -> &Settings {
        &self.tenant.settings
    }

    pub fn worktree(&self) -> &Worktree {
        &self.worktree
    }

    /// Where a person finds it.
    pub fn location(&self) -> PathBuf {
        self.root().to_owned()
    }

    /// Tells the tenant of a slow step that writes no log.
    pub fn announce(&self, step: &str) {
        self.tenant.announce(step);
    }

    fn root(&self) -> &Path {
        self.worktree.path()
    }

    /// The tenant's own environment, which nothing here runs with unchanged.
    fn client_env(&self) -> &Env {
        self.tenant.repo.env()
    }

    /// The text of a regular file, as a command here would read it. A link to a device, which a
    /// tree can hold, would be read without end.
    pub fn read_text(&self, file: impl AsRef<Path>) -> Option<String> {
        let file = self.root().join(file);
        file.is_file().then(|| fs::read_to_string(file).ok())?
    }
}

impl Tenant {
    fn announce(&self, step: &str) {
        (self.progress)(Progress { text: step.to_owned(), log: None });
    }
}
