//! Keeping a process to what it may read and write.

mod access;
mod denial;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub use access::{Access, Right};
pub use denial::Denial;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use seatbelt as system;
use tokio::process::Command;
use uuid::Uuid;

use super::Env;

/// Where a process may write, and what it may not read.
///
/// Temporary folders, devices and the usual build caches are writable without being listed. Where
/// paths nest the deepest one decides, and a path in both lists is protected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Exceptions to `hidden`: at or inside one of its paths.
    pub readable: Vec<PathBuf>,
    /// Hidden files, each with the one that bubblewrap shows in its place.
    pub stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// Without one, or where the sandbox cannot lay it, the home folder is read-only.
    pub home_layer: Option<HomeLayer>,
    /// Protected folders that get such a layer too, where it can be laid.
    pub layered: Vec<PathBuf>,
    pub network: bool,
}

/// A private layer over the home folder, so that any tool can keep its state there and none can
/// change the user's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HomeLayer {
    /// Holds what earlier processes kept.
    pub folder: PathBuf,
    /// Whether this process's writes are kept too. Otherwise they end with it.
    pub keeps_writes: bool,
}

impl HomeLayer {
    /// The like of it for another folder, kept inside this one's.
    fn for_folder(&self, path: &Path) -> Self {
        let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, path.as_os_str().as_encoded_bytes());
        Self { folder: self.folder.join(name.to_string()), ..*self }
    }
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

/// Finds out in the background what the sandbox can do, which the first process would wait for.
pub fn probe_sandbox(env: &Env) {
    if let Some(home) = env.path("HOME").and_then(access::real) {
        tokio::task::spawn_blocking(move || system::can_layer(&home, None));
    }
}

/// Whether an agent's own sandbox can start inside Briefdeck's.
pub fn sandboxes_nest() -> bool {
    system::nests()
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
        system::command(program, self, env)
    }
}
