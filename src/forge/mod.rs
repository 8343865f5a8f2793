//! GitHub, through `gh api`, and Jira, through `curl`. Nothing here knows a task.

pub mod github;
pub mod jira;
mod program;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message says what happened and what to do.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program, a login or a setting is missing, or the service is out of reach. No other request
    /// would fare better.
    #[error("{0}")]
    Unavailable(String),
    /// The token may not read CI, which holds for every pull request.
    #[error(
        "The GitHub token cannot read CI ({0}). Use one that may read checks and commit statuses."
    )]
    CiHidden(String),
    #[error("GitHub answered {status} to {request}: {message}")]
    Refused { request: String, status: u16, message: String },
    #[error("Cannot read the reply to {request}: {cause}")]
    Unreadable { request: String, cause: String },
}

impl Error {
    fn unreadable(request: &str, cause: impl ToString) -> Self {
        Self::Unreadable { request: request.to_owned(), cause: cause.to_string() }
    }
}
