//! The terminal interface: five screens over the request API. It holds no rule and changes no repository.
//!
//! `runtime` owns the terminal and all I/O. It feeds `app`, which turns input into the `command`s of
//! one table, updates the screens, and asks for what it needs as `message::Effect` values.

mod app;
mod approve;
mod area;
mod backlog;
mod badge;
mod briefs;
mod canvas;
mod command;
mod conversation;
mod decide;
mod deck;
mod diff;
mod editor;
mod footing;
mod inbox;
mod log;
mod markdown;
mod message;
mod overlay;
mod preview;
mod runtime;
mod selection;
mod served;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod verify;
mod view;
mod workers;

pub use command::reference as key_reference;
pub use runtime::{check_settings, run};
