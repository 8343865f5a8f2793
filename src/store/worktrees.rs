//! The record of which worktrees are Briefdeck's own, and whose work each holds.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::{Result, Store};
use crate::task::TaskId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorktreeRecord {
    pub path: PathBuf,
    /// No Worker has touched it, or ever will.
    pub for_checks: bool,
    /// The task whose work it may hold. It is not reset or removed until that work is in a snapshot.
    pub holder: Option<TaskId>,
}

impl Store {
    pub fn worktrees(&self) -> Result<Vec<WorktreeRecord>> {
        self.rows("SELECT path, for_checks, holder FROM worktrees", [], |row| {
            Ok(WorktreeRecord {
                path: OsString::from_vec(row.get(0)?).into(),
                for_checks: row.get(1)?,
                holder: row.get::<_, Option<u32>>(2)?.map(TaskId),
            })
        })
    }

    pub fn save_worktree(&self, record: &WorktreeRecord) -> Result<()> {
        let row =
            (record.path.as_os_str().as_bytes(), record.for_checks, record.holder.map(|id| id.0));
        self.execute("REPLACE INTO worktrees VALUES (?, ?, ?)", row)
    }

    pub fn forget_worktree(&self, path: &Path) -> Result<()> {
        self.execute("DELETE FROM worktrees WHERE path = ?", [path.as_os_str().as_bytes()])
    }
}
