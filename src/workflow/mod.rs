//! Plan, ship and the GitHub batches, composed of the engine's operations.

mod schedule;

pub use schedule::{Schedule, Scheduler, schedule};
