//! The one error that crosses the socket.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// `message` says what happened and what to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Refused or not achieved: exit status 1.
    Refused,
    /// Bad usage or input: exit status 2.
    Input,
}

impl Error {
    pub fn refused(message: impl ToString) -> Self {
        Self { kind: ErrorKind::Refused, message: message.to_string() }
    }

    pub fn input(message: impl ToString) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string() }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::refused(error)
    }
}

impl From<crate::git::Error> for Error {
    fn from(error: crate::git::Error) -> Self {
        Self::refused(error)
    }
}

impl From<crate::config::Error> for Error {
    fn from(error: crate::config::Error) -> Self {
        Self::input(error)
    }
}

impl From<crate::role::Error> for Error {
    fn from(error: crate::role::Error) -> Self {
        Self::input(error)
    }
}
