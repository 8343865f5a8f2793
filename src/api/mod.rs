//! The requests that every face sends, and the client that sends them.

mod calls;
mod client;
mod configure;
mod elsewhere;
mod error;
mod home;
mod quick;
mod reply;
mod request;
mod settings;
pub mod view;
pub mod wire;
mod workflow;

pub use calls::Request;
pub use client::{Client, Events, Keyboard};
pub use configure::{Configured, ProposedCommand, TrialResult};
pub use elsewhere::Tally;
pub use error::{Error, ErrorKind, Hint, OnFile, Result};
pub use home::Home;
pub use quick::current_folder;
pub use reply::{
    Approval, CommandRun, Delegated, Draft, Handover, HeldFolder, Overview, Reading, Restored,
    ScopeEntry, Shown, Span, WatchEvent,
};
pub use request::{
    Annotation, BriefText, Cleaning, Consent, Decision, LaterBrief, Options, RulingKind, Steer,
};
pub use settings::{load_settings, unknown_names};
pub use workflow::{Batch, BatchName, Ship, Start};

/// The hidden subcommand that runs a supervisor for the repository around the working directory.
pub const SUPERVISE: &str = "supervise";
