//! The record of a workspace. Only a folder that has one is ever reset or removed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Folders, Result};
use crate::git::{At, disk};

const FILE: &str = "record.json";

/// Workspaces of the two purposes never mix, so no check runs where a Worker has been.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkspaceUse {
    Work,
    Checks,
}

/// The number by which a caller claims a workspace, and finds it again after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Not a `PathBuf`, which JSON could hold only as UTF-8.
    pub path: OsString,
    pub purpose: WorkspaceUse,
    /// Whose work it may hold. It is not reset or removed until the holder releases it.
    pub holder: Option<Holder>,
}

impl Record {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// A record that cannot be read is passed over, which leaves its folder as it is.
    pub(super) fn load_all(folders: &Folders) -> impl Iterator<Item = Self> {
        let read =
            |folder: PathBuf| serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok();
        disk::children(&folders.all_records()).filter_map(read)
    }

    pub fn save(&self, folders: &Folders) -> Result<()> {
        let folder = folders.records_of(self.path());
        disk::create_private(&folder).at(&folder)?;
        let file = folder.join(FILE);
        let json = serde_json::to_vec(self).map_err(Into::into).at(&file)?;
        Ok(disk::replace_durably(&file, &json)?)
    }
}
