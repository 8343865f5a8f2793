//! Repositories, worktrees, snapshots and diffs.
