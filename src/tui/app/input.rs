//! Turns keys and pastes into commands or text.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::App;
use crate::tui::command::{Command, KeyScope, as_latin};
use crate::tui::deck::{News, Screen};
use crate::tui::message::{Call, Effect, Read};
use crate::tui::overlay::Overlay;

impl App {
    /// Takes one of the terminal's events. Returns whether the screen may have changed.
    pub fn input(&mut self, event: Event) -> bool {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                let clears = self.deck.notice.is_some() || self.drag.is_some();
                (self.deck.notice, self.drag) = (None, None);
                let asked = self.deck.effects.len();
                if !self.drop_stray(key) {
                    self.key(key);
                }
                // Until the agent answers, a key that went to it changes nothing here.
                let passed_on = matches!(self.deck.effects.get(asked..), Some([Effect::Type(_, keys)]) if !keys.is_empty());
                if passed_on && !clears {
                    return false;
                }
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) if !self.mouse(mouse) => return false,
            Event::Mouse(_) | Event::Resize(..) => {}
            // The branch or a draft may have changed in another window.
            Event::FocusGained => {
                self.deck.read(Read::Survey);
                self.deck.read(Read::Elsewhere);
                self.deck.call(Call::Drafts);
            }
            Event::Key(_) | Event::FocusLost => return false,
        }
        self.sync();
        true
    }

    /// Whether letters are text just now.
    pub(super) fn is_typing(&self) -> bool {
        match (self.deck.overlays.last(), self.deck.screen) {
            (Some(overlay), _) => matches!(overlay, Overlay::Text(_) | Overlay::Picker(_)),
            (None, Screen::Briefs) => self.screens.briefs.is_editing(),
            (None, Screen::Workers) => self.screens.workers.is_typing(),
            (None, _) => false,
        }
    }

    /// The scopes in force, the most particular first.
    pub(super) fn scopes(&self) -> Vec<KeyScope> {
        let overlay = self.deck.overlays.last();
        let mut scopes = overlay.map_or_else(|| self.view().scopes(), Overlay::scopes).to_vec();
        if overlay.is_none() && !self.is_typing() {
            scopes.extend([KeyScope::Everywhere, KeyScope::Moving]);
        }
        if self.deck.search.is_some() && scopes.contains(&KeyScope::Moving) {
            scopes.insert(0, KeyScope::Search);
        }
        scopes
    }

    fn key(&mut self, key: KeyEvent) {
        let is_command =
            |app: &Self| !app.is_typing() || key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code.as_char().and_then(as_latin).filter(|_| is_command(self)) {
            None => self.press(key),
            Some(letters) => {
                for letter in letters.chars() {
                    if is_command(self) {
                        self.press(KeyEvent { code: KeyCode::Char(letter), ..key });
                        self.sync();
                    }
                }
            }
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let commands = self.keys.commands(key, &self.scopes());
        let available = commands.iter().find(|command| self.check(**command).is_ok());
        match available.or(commands.first()) {
            Some(command) => self.attempt(*command),
            None if self.is_typing() => self.type_key(key),
            // A question shows its own keys.
            None if matches!(self.deck.overlays.last(), Some(Overlay::Confirm(_))) => {}
            None => self.refuse_foreign(key),
        }
    }

    fn type_key(&mut self, key: KeyEvent) {
        let submits = key.code == KeyCode::Enter && key.modifiers.is_empty();
        match (self.deck.overlays.last_mut(), self.deck.screen) {
            (Some(Overlay::Text(text)), _) if submits && text.purpose.is_one_line() => {
                self.attempt(Command::Submit);
            }
            (Some(Overlay::Text(_)), _) => {
                if let Some(Overlay::Text(mut text_box)) = self.deck.overlays.pop() {
                    text_box.key(key, &self.deck);
                    self.deck.overlays.push(Overlay::Text(text_box));
                }
            }
            (Some(overlay), _) => overlay.edit(|editor| editor.key(key)),
            (None, Screen::Workers) => self.screens.workers.type_key(key, &mut self.deck),
            (None, _) => self.screens.briefs.type_key(key, &mut self.deck),
        }
    }

    fn paste(&mut self, text: &str) {
        let typing = self.is_typing();
        if let Some(overlay) = self.deck.overlays.last_mut() {
            return overlay.edit(|editor| editor.insert(text));
        }
        let screen = self.deck.screen;
        match screen {
            Screen::Workers if typing => self.screens.workers.paste(text, &mut self.deck),
            Screen::Briefs if self.screens.briefs.paste(text, &mut self.deck) => {}
            _ => self.deck.say(News::Plain, "The paste was ignored: no text box is open."),
        }
    }
}
