//! Where one repository's workspaces and their records live.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::{Error, Result};
use crate::git::disk;
use crate::process::Env;

#[derive(Clone, Debug)]
pub struct Folders {
    state: PathBuf,
}

impl Folders {
    /// `state` is the repository's private folder, which nothing confined can write.
    pub fn new(state: &Path) -> Self {
        Self { state: state.to_owned() }
    }

    /// A short name for the repository at this very place.
    pub fn key(&self) -> String {
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_URL, self.state.as_os_str().as_bytes());
        hash.simple().to_string().split_off(20)
    }

    /// Deletes every workspace, with whatever work it holds.
    pub fn remove_all(&self, env: &Env) -> Result<()> {
        let tally = self.tally(env)?;
        disk::remove(&tally)?;
        // Its folder stays while another repository has a file in it.
        tally.parent().map(std::fs::remove_dir);
        Ok(disk::remove(&self.parent(env)?)?)
    }

    /// The file that tells other repositories what waits in this one. Theirs are beside it.
    pub fn tally(&self, env: &Env) -> Result<PathBuf> {
        Ok(self.parent(env)?.with_file_name("tallies").join(self.key()))
    }

    /// Makes the folder that new workspaces go in: for the owner alone, as the checkout may be.
    pub(super) fn create_parent(&self, env: &Env) -> Result<PathBuf> {
        let path = self.parent(env)?;
        match disk::create_private(&path) {
            Ok(()) => Ok(path),
            Err(cause) => Err(Error::NoRoom { path, cause }),
        }
    }

    /// Whether a workspace was made for this repository, and not for one that it was copied from.
    pub(super) fn owns(&self, workspace: &Path) -> bool {
        workspace.parent().is_some_and(|folder| folder.ends_with(self.key()))
    }

    pub(super) fn all_records(&self) -> PathBuf {
        self.state.join("worktrees")
    }

    pub(super) fn records_of(&self, workspace: &Path) -> PathBuf {
        self.all_records().join(workspace.file_name().unwrap_or_default())
    }

    fn parent(&self, env: &Env) -> Result<PathBuf> {
        let data = env.user_folder("XDG_DATA_HOME", ".local/share").ok_or(Error::NoHome)?;
        Ok(data.join("briefdeck").join(self.key()))
    }
}
