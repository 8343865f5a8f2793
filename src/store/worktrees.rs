//! The worktrees that a store of format 1 listed, until their records have moved out.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::{Result, Store};
use crate::workspace::{Holder, Record, WorkspaceUse};

impl Store {
    pub fn format_1_worktrees(&self) -> Result<Vec<Record>> {
        self.rows("SELECT path, for_checks, holder FROM format_1_worktrees", [], |row| {
            Ok(Record {
                path: OsString::from_vec(row.get(0)?),
                purpose: if row.get(1)? { WorkspaceUse::Checks } else { WorkspaceUse::Work },
                holder: row.get::<_, Option<u32>>(2)?.map(Holder),
            })
        })
    }

    pub fn forget_format_1_worktrees(&self) -> Result<()> {
        self.execute("DELETE FROM format_1_worktrees", [])
    }
}
