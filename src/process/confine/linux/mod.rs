//! Confinement on Linux.
//!
//! Bubblewrap comes first: its read-only mounts also stop a change of a file's mode, and only it can
//! hide a socket or lay a private layer over the home folder. Landlock needs nothing installed and
//! no user namespace, so it stands in where bubblewrap cannot start.

mod bubblewrap;
mod landlock;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

pub use bubblewrap::{can_layer, nests};
use tokio::process::Command;

use super::{Confinement, Env, Sandbox};

pub fn sandbox() -> Sandbox {
    if bubblewrap::program().is_some() {
        Sandbox::Bubblewrap
    } else if *landlock::IS_OFFERED {
        Sandbox::Landlock
    } else {
        Sandbox::Unavailable {
            why: "bubblewrap is missing or cannot start, and this kernel offers no Landlock",
            mend: "Install bubblewrap and allow user namespaces, or use Linux 5.19 or later with \
                   `landlock` in its `lsm=` list.",
        }
    }
}

pub fn command(program: &Path, confinement: &Confinement, env: &mut Env) -> io::Result<Command> {
    match bubblewrap::program() {
        Some(wrapper) => bubblewrap::command(wrapper, program, confinement, env),
        None if *landlock::IS_OFFERED => landlock::command(program, confinement, env),
        None => Ok(Command::new(program)),
    }
}
