//! Repositories, commits and diffs.
//!
//! `git2` only reads, and those calls are synchronous. All that touches an index, a worktree or a
//! ref runs the `git` program (2.39 or newer) and is `async`, because `git2` gives wrong answers
//! under filters and sparse checkouts, and knows neither hooks nor signing.

mod archive;
mod checkout;
pub(crate) mod command;
mod config;
pub(crate) mod diff;
pub(crate) mod disk;
mod error;
mod fast_forward;
mod glimpse;
mod history;
mod lfs;
pub(crate) mod patch;
mod picked;
pub(crate) mod reader;
mod remote;
mod renames;
mod repo;
pub(crate) mod status;
#[cfg(test)]
pub(crate) mod tests;
mod tracked;
mod trees;
mod uncommitted;

pub use archive::Archive;
pub use checkout::CheckoutState;
pub use command::Oversight;
pub use config::GitConfig;
pub use diff::{Change, FileDiff, Hunk, Line, LineKind, MAX_FILE_BYTES, Status, Whitespace, mode};
pub(crate) use error::At;
pub use error::{Error, Result};
pub use fast_forward::Blocked;
pub use glimpse::Glimpse;
pub use patch::MAX_PATCH_BYTES;
pub use picked::PickedLines;
pub use reader::Reader;
pub use remote::{GitRemote, PushRule};
pub use repo::Repo;
pub(crate) use repo::{LINKED_WORKTREE_PREFIX, WORKSPACE_MARK};
pub use trees::{Edit, Merge};
