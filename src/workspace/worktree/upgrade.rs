//! Turning a linked worktree, which a store of format 1 has, into a repository of its own.

use std::path::{Path, PathBuf};

use super::Worktree;
use super::layout::name_for;
use super::repository::{OwnIndex, copy_index};
use crate::git::{LINKED_WORKTREE_PREFIX, Result, disk};

impl Worktree {
    /// Leaves the files as they are; commits made there become staged changes. The link goes last,
    /// so after a kill this runs again.
    pub(in crate::workspace) fn upgrade_if_linked(&self) -> Result<()> {
        let name = format!("{LINKED_WORKTREE_PREFIX}{}", name_for(&self.path));
        let link = self.repo.common_dir().join("worktrees").join(name);
        if link.exists() {
            self.replace_link(&link)?;
            disk::remove(&link)?;
        }
        Ok(())
    }

    fn replace_link(&self, link: &Path) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let settings = self.repo.reader()?.settings_for_workspace()?;
        self.write_repository(&self.head()?, &settings, OwnIndex::Doubtful)?;
        if link.join("index").is_file() {
            copy_index(&link.join("index"), &self.git_dir().join("index"))?;
        }
        for inner in self.filled_submodules() {
            let name = inner.private.file_name().map(PathBuf::from).unwrap_or_default();
            inner.replace_link(&link.join("modules").join(name))?;
        }
        Ok(())
    }
}
