//! The mark that every process of one run inherits.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use uuid::Uuid;

/// The environment variable that carries a [`Mark`].
pub(super) const VARIABLE: &str = "BRIEFDECK_RUN";

/// Names one supervisor, and stays the same across its restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(u32);

impl Owner {
    pub fn of(path: &Path) -> Self {
        Self(Uuid::new_v5(&Uuid::NAMESPACE_URL, path.as_os_str().as_bytes()).as_fields().0)
    }
}

/// An owner and one of its runs, as a number too large to matter as a resource limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark(u64);

impl Mark {
    const RUN_BITS: u32 = 30;
    const TAG_BIT: u32 = Self::RUN_BITS + u32::BITS;

    pub fn new(owner: Owner) -> Self {
        let run = Uuid::new_v4().as_fields().0 >> (u32::BITS - Self::RUN_BITS);
        Self(1 << Self::TAG_BIT | u64::from(owner.0) << Self::RUN_BITS | u64::from(run))
    }

    pub fn from_number(number: u64) -> Option<Self> {
        (number >> Self::TAG_BIT == 1).then_some(Self(number))
    }

    /// Reads a `NAME=value` entry of an environment.
    pub fn from_entry(entry: &str) -> Option<Self> {
        Self::from_number(entry.strip_prefix(VARIABLE)?.strip_prefix('=')?.parse().ok()?)
    }

    pub fn number(self) -> u64 {
        self.0
    }

    pub fn owner(self) -> Owner {
        Owner((self.0 >> Self::RUN_BITS) as u32)
    }
}
