//! Spawning, confining, logging and ending process trees. Knows no task.

mod env;

pub use env::Env;
