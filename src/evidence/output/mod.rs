//! Reading a check's output: how many tests ran, and which lines matter.

mod counts;
mod excerpt;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use counts::{counts, ends_in_failure, may_fall_silent, sum};
pub use excerpt::{excerpt, failure_pattern, gist, most_telling_first};

use crate::process;

/// How much of a log's end is read, so that memory stays flat.
const MOST_BYTES: usize = 8 << 20;

/// The end of a log as plain text, or nothing if the log has gone.
pub fn read(log: &Path) -> String {
    process::tail(log, MOST_BYTES).unwrap_or_default()
}

/// Whether [`read`] gives all of the log, so that its counts are whole.
pub fn is_whole(log: &Path) -> bool {
    !log.metadata().is_ok_and(|file| file.len() > MOST_BYTES as u64)
}
