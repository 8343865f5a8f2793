//! Putting a checkout back after git failed half-way through its files, on a full disk, a folder
//! that cannot be written or a filter that fails.

use std::collections::HashSet;
use std::fs;

use crate::git::diff::{Delta, mode};
use crate::git::error::At;
use crate::git::reader::oid;
use crate::git::{Repo, Result, disk};

/// Removes only files that are exactly the incoming ones, and writes only where there is no file,
/// so that nothing of the user's can be lost on the way back either.
pub(super) async fn put_back(repo: &Repo, deltas: &[Delta]) -> Result<()> {
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let aside = || {
        repo.git()
            .settings(["core.splitIndex=false"])
            .env("GIT_INDEX_FILE", scratch.path().join("index"))
    };
    let incoming: Vec<_> = deltas
        .iter()
        .filter_map(|delta| {
            Some((delta.path.as_path(), delta.new.filter(|new| new.mode != mode::SUBMODULE)?))
        })
        .collect();
    aside()
        .add_entries(incoming.iter().map(|(path, new)| (new.mode, oid(new.id), *path)).collect())
        .await?;
    aside().args(["update-index", "-q", "--refresh"]).run().await?;
    let differing = aside().args(["diff-files", "--name-only", "-z"]).paths().await?;
    let differing: HashSet<_> = differing.iter().map(|path| path.as_path()).collect();

    for (path, _) in incoming {
        let full = repo.checkout().join(path);
        if !differing.contains(path) {
            disk::remove(&full)?;
        }
        // Folders made for it go too, as far up as they are empty.
        let _ = full.ancestors().skip(1).try_for_each(fs::remove_dir);
    }
    let restore = repo.git().args(["checkout-index", "--quiet", "-z", "--stdin"]);
    // It passes over the files that exist, and says so in its status.
    restore
        .input_paths(deltas.iter().map(|delta| &delta.path))
        .run_expecting(&[0, 1])
        .await
        .map(drop)
}
