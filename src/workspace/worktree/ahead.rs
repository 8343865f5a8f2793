//! Sparing a worktree that was reset ahead of need the search for strays when it is claimed.
//!
//! Nothing can be made in a folder, or leave it, without changing the folder's ctime. So while every
//! tracked folder keeps the one that it had, the strays are those that were listed then. Tracked
//! files are no part of this: git looks at each of them in every reset. The index of the workspace's
//! own repository is stamped too, which spares copying it again.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Keep, Worktree};
use crate::git::{Result, disk};
use crate::task::Oid;

/// An inode, and its ctime in seconds and nanoseconds.
type Stamp = (u64, i64, i64);

#[derive(Serialize, Deserialize)]
struct Listing {
    folders: Vec<(PathBuf, Option<Stamp>)>,
    strays: Vec<PathBuf>,
}

impl Worktree {
    /// Like [`Self::reset`], and makes the next reset to the same commit quicker.
    pub(in crate::workspace) async fn reset_ahead(&self, commit: &Oid, keep: Keep) -> Result<()> {
        self.ensure_ours()?;
        let lock = self.lock().await?;
        self.check_out(&lock, commit, commit, &keep).await?;
        let survey = self.survey(self.outline(commit).await?).await?;
        if !survey.submodules.is_empty() {
            return Ok(());
        }
        // The stamps come first, so that what appears during the listing outdates it.
        let folders = survey.folders.into_iter().chain([PathBuf::new(), ".git/index".into()]);
        let folders = folders.map(|folder| (folder.clone(), self.stamp(folder))).collect();
        let listing = Listing { folders, strays: self.others().paths().await? };
        // A name that is not UTF-8 leaves the worktree with no listing.
        serde_json::to_vec(&listing).map_or(Ok(()), |json| disk::replace(&self.listing(), &json))
    }

    /// When it was reset ahead of need, unless it has been used since.
    pub(in crate::workspace) fn readied_at(&self) -> Option<SystemTime> {
        self.listing().metadata().and_then(|meta| meta.modified()).ok()
    }

    /// Uses the listing up, and gives the strays if it still holds.
    pub(super) async fn take_listed_strays(&self) -> Option<Vec<PathBuf>> {
        let bytes = fs::read(self.listing()).ok()?;
        disk::remove(&self.listing()).ok()?;
        let Listing { folders, strays } = serde_json::from_slice(&bytes).ok()?;
        folders.into_iter().all(|(folder, stamp)| self.stamp(folder) == stamp).then_some(strays)
    }

    fn stamp(&self, folder: PathBuf) -> Option<Stamp> {
        let meta = self.path.join(folder).symlink_metadata().ok()?;
        Some((meta.ino(), meta.ctime(), meta.ctime_nsec()))
    }

    fn listing(&self) -> PathBuf {
        self.private.join("seal")
    }
}
