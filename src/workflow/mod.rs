//! Plan, ship and the GitHub batches, composed of the engine's operations.
//!
//! Nothing here runs an agent or a check except through the engine. [`flow`] says how a workflow
//! survives a crash.

mod batch;
mod fix_round;
mod flow;
mod plan;
mod prompt;
mod runs;
mod schedule;
mod sections;
mod ship;
mod talk;
mod work;

pub use runs::Workflows;
pub use schedule::{Schedule, Scheduler, schedule};
