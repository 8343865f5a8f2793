//! The terminal interface: four screens over the request API. It holds no rule and changes no repository.
//!
//! `runtime` owns the terminal and all I/O. It feeds `app`, which turns input into the `command`s of
//! one table, updates the screens, and asks for what it needs as `message::Effect` values.

mod app;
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
mod log;
mod markdown;
mod message;
mod overlay;
mod runtime;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod verify;
mod view;
mod workers;

use crate::api::Client;

/// Runs the interface until the person quits or the terminal goes. `banner` shows in the top line.
pub async fn run(client: Client, banner: Option<String>) -> anyhow::Result<()> {
    runtime::run(client, banner).await
}

/// Every command with its default keys, as Markdown.
pub fn key_reference() -> String {
    command::reference()
}
