//! Spawning, confining, logging and ending process trees. Knows no task.

mod confine;
mod credentials;
mod env;
mod log;
mod mark;
mod output;
mod script;
mod spawn;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod tree;

pub use confine::{
    Access, Confinement, Denial, HomeLayer, Right, Sandbox, probe_sandbox, sandbox, sandboxes_nest,
};
pub use credentials::{
    MixedFile, Secrets, agent_logins, all_agent_logins, cloud_logins, credential_stores, is_secret,
    mixed_files, opens_forge, without_logins,
};
pub use env::Env;
pub use log::{Log, Pulse};
pub use mark::Owner;
pub use script::script;
pub use spawn::{Finished, Piped, Spec, TERMINAL_COLUMNS, Terminal, TerminalInput, run};
pub use text::{plain, tail};
pub use tree::{Exit, Tree, adopt_orphans, is_ours, sweep};
