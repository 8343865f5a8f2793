//! From a snapshot to evidence.
//!
//! `facts` says what the change is, `experiments` runs the checks on trees made from it, and
//! `detectors` say what both mean, without any I/O. [`examine`] puts them in order.

mod detectors;
mod diagnose;
mod examine;
mod experiments;
mod facts;
mod machine;
mod output;
mod runner;

use std::io;

pub use diagnose::{diagnose, fails_as_on_base};
pub use examine::examine;
pub use experiments::exam::{run_exam, with_exam_files};
pub use facts::{Nature, Submission, reach_at};
pub use output::{excerpt, failure_pattern, gist, most_telling_first};
pub use runner::{first_failure, run_series};

use crate::{git, workspace};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no evidence could be gathered. None of these is the Worker's failure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The setup command {} failed:\n{output}", quote(command))]
    Setup { command: String, output: String },
    /// The machine could not run a check. The text says why, and what mends that.
    #[error("{0}")]
    Machine(String),
    #[error(transparent)]
    Git(#[from] git::Error),
    #[error(transparent)]
    Workspace(workspace::Error),
    #[error("A check could not be run: {0}")]
    Io(io::Error),
}

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        match error {
            workspace::Error::Setup(failed) => Self::Setup {
                command: failed.command,
                output: runner::read(failed.execution).account(),
            },
            other => Self::Workspace(other),
        }
    }
}

// Not `#[from]`: the message is already in the text, and a source would print it twice.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Does heavy work away from the runtime's own threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

/// The start of a command or a line of code, for use in a sentence.
fn quote(text: &str) -> String {
    let text = text.trim();
    let start: String = text.chars().take_while(|c| !c.is_control()).take(60).collect();
    format!("`{start}{}`", if start.len() < text.len() { "…" } else { "" })
}
