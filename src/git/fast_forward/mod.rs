//! Moving a branch forward, and with it the checkout that is on it.
//!
//! `git merge --ff-only` will not do: it moves whichever branch is checked out by then, from
//! wherever that is by then. Here the ref is locked at the expected commit first, the files follow,
//! and only then is the lock turned into the move.

mod hazards;

use std::fs::File;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdin;

use super::command::{QUIET, command, scratch_file, share, shown, tail, without_terminal};
use super::disk;
use super::error::{Error, Result};
use super::repo::{Repo, branch_ref};
use crate::task::Oid;

/// Why a branch did not move.
#[derive(Debug, thiserror::Error)]
pub enum Blocked {
    #[error("The branch moved meanwhile.")]
    Moved,
    #[error(
        "Landing would overwrite your own changes to {}. Commit them or move them away, then approve again.",
        .0.join(", ")
    )]
    Files(Vec<String>),
    /// A whole sentence that names the operation or the lock, and says what to do.
    #[error("{0}")]
    Busy(String),
    #[error(transparent)]
    Git(#[from] Error),
}

/// Updates the files and then tells `update-ref`, which is on standard output, to go ahead. It
/// needs nothing more from us, so it finishes even if we are killed. `read-tree` takes a file that
/// was only touched for a changed one, hence the second try.
const FOLLOW: &str = r#"
from=$1 to=$2; shift 2
{ git "$@" read-tree -m -u "$from" "$to" 2>/dev/null || {
    git "$@" update-index -q --ignore-submodules --refresh
    git "$@" read-tree -m -u "$from" "$to"
}; } >&2 && echo commit
"#;

impl Repo {
    /// Moves `branch` to its descendant `to` if it is still at `from`. Where it is checked out, the
    /// files follow, and all else in that checkout stays as it is.
    pub async fn fast_forward(&self, branch: &str, from: &Oid, to: &Oid) -> Result<(), Blocked> {
        let turn = self.landing_turn().await?;
        if self.tip(branch)?.as_ref() != Some(from) || !self.is_ancestor(from, to)? {
            return Err(Blocked::Moved);
        }
        let holder = hazards::holder(self, branch)?;
        if let Some(holder) = &holder {
            let files = hazards::files_in_the_way(holder, from, to).await?;
            if !files.is_empty() {
                return Err(Blocked::Files(files));
            }
        }
        let Err(error) = self.swap(holder.as_ref(), branch, from, to, turn).await else {
            return Ok(());
        };
        if self.tip(branch)?.as_ref() != Some(from) {
            return Err(Blocked::Moved);
        }
        // Git checks again as it writes. It sees what happened since we looked, and the edits that
        // `status` was told to overlook.
        hazards::holder(self, branch)?;
        let Blocked::Git(Error::Failed { output, .. }) = &error else { return Err(error) };
        if output.contains(".lock") || output.contains("cannot lock") {
            return Err(Blocked::Busy(format!("Another git command holds a lock: {output}")));
        }
        let paths = self.reader()?.deltas(from, to)?.into_iter().map(|delta| shown(&delta.path));
        let named: Vec<_> = paths.filter(|path| output.contains(&format!("'{path}'"))).collect();
        Err(if named.is_empty() { error } else { Blocked::Files(named) })
    }

    /// Waits until no fast-forward is under way, not even one whose caller was killed. After a
    /// crash, call this before reading the branch to learn whether the landing took place.
    pub async fn landing_settled(&self) -> Result<()> {
        self.landing_turn().await.map(drop)
    }

    async fn landing_turn(&self) -> Result<File> {
        disk::lock(self.common_dir().join("briefdeck-landing")).await
    }

    async fn swap(
        &self,
        holder: Option<&Self>,
        branch: &str,
        from: &Oid,
        to: &Oid,
        turn: File,
    ) -> Result<(), Blocked> {
        // Run in the holder, `update-ref` locks its HEAD too. It reports into `turn`, and so holds
        // that lock for as long as it lives.
        turn.set_len(0).map_err(Error::Spawn)?;
        let update = ["update-ref", "-m", "briefdeck: fast-forward", "--stdin"];
        let mut update =
            holder.unwrap_or(self).git().args(update).env("LC_ALL", "C").into_command();
        update.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(share(&turn)?);
        let mut update = without_terminal(&mut update).spawn().map_err(Error::Spawn)?;
        let (Some(mut orders), Some(replies)) = (update.stdin.take(), update.stdout.take()) else {
            return Err(failed("update-ref", turn));
        };
        let prepare = format!("start\nupdate {} {to} {from}\nprepare\n", branch_ref(branch)?);
        orders.write_all(prepare.as_bytes()).await.map_err(Error::Spawn)?;
        let mut replies = BufReader::new(replies).lines();
        for expected in ["start: ok", "prepare: ok"] {
            if replies.next_line().await.map_err(Error::Spawn)?.as_deref() != Some(expected) {
                return Err(failed("update-ref", turn));
            }
        }
        let followed = self.follow(holder, branch, from, to, orders).await;
        let moved = update.wait().await.map_err(Error::Spawn)?.success();
        followed?;
        if moved { Ok(()) } else { Err(failed("update-ref", turn)) }
    }

    /// With the ref locked, brings the holder's files to `to` and orders the move. Returning
    /// without that order closes `orders`, which gives the move up.
    async fn follow(
        &self,
        holder: Option<&Self>,
        branch: &str,
        from: &Oid,
        to: &Oid,
        mut orders: ChildStdin,
    ) -> Result<(), Blocked> {
        if hazards::holder(self, branch)?.as_ref().map(Self::git_dir) != holder.map(Self::git_dir) {
            return Err(Blocked::Moved);
        }
        let Some(holder) = holder else {
            return Ok(orders.write_all(b"commit\n").await.map_err(Error::Spawn)?);
        };
        let log = scratch_file()?;
        let mut follow = command("/bin/sh", holder.env(), holder.checkout());
        follow.args(["-c", FOLLOW, "sh", from.as_str(), to.as_str()]);
        follow.args(QUIET.iter().flat_map(|setting| ["-c", setting]));
        follow.stdout(orders.into_owned_fd().map_err(Error::Spawn)?).stderr(share(&log)?);
        let status = without_terminal(&mut follow).status().await.map_err(Error::Spawn)?;
        if status.success() { Ok(()) } else { Err(failed("read-tree", log)) }
    }
}

fn failed(command: &str, log: File) -> Blocked {
    Error::Failed { command: command.to_owned(), output: tail(log) }.into()
}
