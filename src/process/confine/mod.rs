//! Keeping a process's writes where they belong.

mod access;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub use access::Access;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use seatbelt as system;
use tokio::process::Command;

use super::Env;

/// Where a process may write. It may read all that the user can.
///
/// Temporary folders, devices and the usual build caches are writable without being listed. Where
/// paths nest the deepest one decides, and a path in both lists is protected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    pub network: bool,
}

/// What enforces a [`Confinement`] on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sandbox {
    Landlock,
    Bubblewrap,
    Seatbelt,
    /// Nothing does, so processes run unconfined.
    Unavailable {
        why: &'static str,
        mend: &'static str,
    },
}

pub fn sandbox() -> Sandbox {
    system::sandbox()
}

impl Sandbox {
    pub fn in_force(&self) -> bool {
        !matches!(self, Self::Unavailable { .. })
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Landlock => f.write_str("Landlock"),
            Self::Bubblewrap => f.write_str("bubblewrap"),
            Self::Seatbelt => f.write_str("sandbox-exec"),
            Self::Unavailable { why, mend } => write!(f, "unconfined: {why}. {mend}"),
        }
    }
}

impl Confinement {
    /// A command that runs `program` confined, ready for its arguments.
    pub(super) fn command(&self, program: &Path, env: &mut Env) -> io::Result<Command> {
        system::command(program, self.access(env), self.network, env)
    }
}
