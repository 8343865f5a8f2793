//! A key that cannot work says why, and the sentence that was meant to follow it runs nothing.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;

use super::App;
use crate::tui::command::{Command, KeyScope};
use crate::tui::deck::News;
use crate::tui::message::{Effect, Message};

/// After this long with no key, the person has stopped typing.
const PAUSE: Duration = Duration::from_secs(1);

/// Typing that a text box would have taken, had its key worked.
#[derive(Default)]
pub struct StrayTyping {
    /// What the refused key said, while the typing lasts.
    refusal: Option<String>,
    has_begun: bool,
    /// Counts the keys, so that only the pause after the last one ends it.
    serial: u32,
}

impl StrayTyping {
    pub fn pause(&mut self, serial: u32) {
        self.refusal.take_if(|_| serial == self.serial);
    }
}

impl App {
    /// Says why a key's commands cannot run, and expects text if one of them takes it.
    pub(super) fn refuse(&mut self, reason: String, meanings: &[Command]) {
        if meanings.iter().any(|command| command.takes_text()) {
            self.stray.refusal = Some(reason.clone());
            self.stray.has_begun = false;
            self.await_pause();
        }
        self.deck.say(News::Plain, reason);
    }

    /// Answers a key that has no command here with where it has one.
    pub(super) fn refuse_foreign(&mut self, key: KeyEvent) {
        let places: Vec<_> =
            KeyScope::ALL.iter().copied().filter(|scope| scope.place().is_some()).collect();
        let mut meanings: Vec<_> = self.keys.commands(key, &places).into_iter().unique().collect();
        let mut reason = match meanings.first() {
            Some(_) if !self.deck.overlays.is_empty() => {
                format!("Close this window first, with {}.", self.keys.label(Command::Back))
            }
            Some(_) => {
                let uses = meanings.iter().map(|command| where_it_works(*command)).unique();
                format!("That key is {}.", uses.format(", and "))
            }
            None => {
                format!("That key does nothing. {} lists the keys.", self.keys.label(Command::Help))
            }
        };
        if let Some(moved) = self.moved_from(key) {
            let new_key = self.keys.label(moved);
            reason = format!("For “{}”, press {new_key}. {reason}", moved.entry().hint);
            meanings.push(moved);
        }
        self.refuse(reason, &meanings);
    }

    /// The command that would run here, if it still had this key.
    fn moved_from(&self, key: KeyEvent) -> Option<Command> {
        let letter = key.code.as_char().filter(|_| key.modifiers.is_empty())?;
        let command = Command::formerly_on(letter)?;
        let is_here = self.scopes().iter().any(|scope| command.entry().scopes.contains(scope));
        (is_here && self.check(command).is_ok()).then_some(command)
    }

    /// Drops a key of stray typing. Returns whether it did.
    pub(super) fn drop_stray(&mut self, key: KeyEvent) -> bool {
        let Some(refusal) = self.stray.refusal.take() else { return false };
        let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let goes_on = match key.code {
            KeyCode::Char(typed) => is_plain && (self.stray.has_begun || typed.is_alphabetic()),
            KeyCode::Backspace => self.stray.has_begun,
            _ => false,
        };
        let submits = self.stray.has_begun && key.code == KeyCode::Enter;
        if !goes_on && !submits {
            return false;
        }
        self.deck.say(News::Plain, format!("{refusal} What you typed after it was ignored."));
        if goes_on {
            self.stray.refusal = Some(refusal);
            self.stray.has_begun = true;
            self.await_pause();
        }
        true
    }

    fn await_pause(&mut self) {
        self.stray.serial = self.stray.serial.wrapping_add(1);
        self.deck.effects.push(Effect::After(PAUSE, Message::TypingPaused(self.stray.serial)));
    }
}

/// Such as `“comment” in Verify`.
fn where_it_works(command: Command) -> String {
    let entry = command.entry();
    format!(
        "“{}” {}",
        entry.hint,
        entry.scopes.iter().filter_map(|scope| scope.place()).join(" or ")
    )
}
