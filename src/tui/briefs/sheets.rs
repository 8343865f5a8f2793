//! Drafts as the interface holds them, kept in step with their files.

use std::path::PathBuf;
use std::time::Duration;

use super::LiveReading;
use crate::api::{BriefText, Draft, Options, Reading, Result};
use crate::tui::deck::{Deck, News};
use crate::tui::editor::typed;
use crate::tui::markdown::is_heading;
use crate::tui::message::{Call, Effect, Message};

/// How long a change waits for more before it is saved and read.
const SAVE_DELAY: Duration = Duration::from_millis(300);

/// Identifies a draft, which a path cannot do until the draft is first saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SheetKey(u32);

#[derive(Default)]
pub struct Sheet {
    pub key: SheetKey,
    pub path: Option<PathBuf>,
    pub text: String,
    /// A template that has not been changed. It has no file.
    pub untouched: bool,
    /// It names a brief that must land first.
    pub follows: bool,
    pub live: LiveReading,
    pub delegating: bool,
    /// What its file held when that was last read or written.
    confirmed: String,
    /// What its file will hold once the saves are through, unless another program writes to it.
    stored: String,
    unsaved: bool,
    saves_out: u32,
    /// `live` is up to date, or has been asked for.
    read: bool,
}

#[derive(Default)]
pub struct Sheets {
    all: Vec<Sheet>,
    keys_given: u32,
    timer_set: bool,
}

impl Sheet {
    pub fn title(&self) -> String {
        let heading = self.text.lines().find(|line| is_heading(line));
        let title = heading.map(|line| line.trim_start_matches('#').trim());
        title.filter(|title| !title.is_empty()).unwrap_or("Untitled").into()
    }

    pub fn readings(&self) -> &[Reading] {
        self.live.readings()
    }

    /// Each suggested command with its line, unless the text has changed since it was read.
    pub fn suggestions(&self) -> Vec<(usize, &str)> {
        let current = self.readings().iter().filter(|_| self.live.text == self.text);
        current.flat_map(|reading| reading.brief.suggestions()).collect()
    }

    /// Whether it is another kind of text, from which the Advisor could draft briefs.
    pub fn is_foreign(&self) -> bool {
        self.readings().iter().any(|reading| reading.brief.is_foreign)
    }

    pub fn is_saved(&self) -> bool {
        !self.unsaved && self.saves_out == 0
    }

    fn source(&self) -> BriefText {
        BriefText { path: self.path.clone(), text: self.text.clone() }
    }

    fn load(&mut self, draft: Draft) {
        let text = typed(&draft.text);
        if self.text != text {
            self.follows = crate::brief::read(&text).iter().any(|brief| !brief.after.is_empty());
            (self.text, self.read) = (text, false);
        }
        self.path = Some(draft.path);
        self.stored.clone_from(&draft.text);
        self.confirmed = draft.text;
    }
}

impl Sheets {
    pub fn iter(&self) -> impl Iterator<Item = &Sheet> {
        self.all.iter()
    }

    pub fn get(&self, key: SheetKey) -> Option<&Sheet> {
        self.all.iter().find(|sheet| sheet.key == key)
    }

    fn get_mut(&mut self, key: SheetKey) -> Option<&mut Sheet> {
        self.all.iter_mut().find(|sheet| sheet.key == key)
    }

    /// The drafts that could be delegated now.
    pub fn idle(&self) -> Vec<SheetKey> {
        self.iter()
            .filter(|sheet| !sheet.delegating && !sheet.untouched)
            .map(|sheet| sheet.key)
            .collect()
    }

    fn add(&mut self, sheet: Sheet) -> usize {
        self.keys_given += 1;
        self.all.push(Sheet { key: SheetKey(self.keys_given), ..sheet });
        self.all.len() - 1
    }

    pub fn add_template(&mut self, text: &str) -> SheetKey {
        let at = self.add(Sheet { text: typed(text), untouched: true, ..Sheet::default() });
        self.all[at].key
    }

    /// Takes in a file's text, unless there are newer changes on their way to it.
    pub fn adopt(&mut self, draft: Draft) -> SheetKey {
        let known = self.all.iter().position(|sheet| sheet.path.as_ref() == Some(&draft.path));
        let at = known.unwrap_or_else(|| self.add(Sheet::default()));
        if self.all[at].is_saved() {
            self.all[at].load(draft);
        }
        self.all[at].key
    }

    pub fn merge(&mut self, drafts: Vec<Draft>, being_edited: Option<SheetKey>) {
        let listed: Vec<_> = drafts.into_iter().map(|draft| self.adopt(draft)).collect();
        self.all.retain(|sheet| {
            listed.contains(&sheet.key) || !sheet.is_saved() || Some(sheet.key) == being_edited
        });
    }

    pub fn remove(&mut self, keys: &[SheetKey]) {
        self.all.retain(|sheet| !keys.contains(&sheet.key));
    }

    pub fn write(&mut self, key: SheetKey, text: String, deck: &mut Deck) {
        let Some(sheet) = self.get_mut(key).filter(|sheet| sheet.text != text) else { return };
        (sheet.text, sheet.unsaved, sheet.untouched, sheet.read) = (text, true, false, false);
        if !std::mem::replace(&mut self.timer_set, true) {
            deck.effects.push(Effect::After(SAVE_DELAY, Message::SaveDue));
        }
    }

    pub fn accept(&mut self, key: SheetKey, lines: &[usize], deck: &mut Deck) {
        if let Some(sheet) = self.get(key) {
            self.write(key, crate::brief::accept(&sheet.text, lines), deck);
        }
    }

    pub fn save(&mut self, deck: &mut Deck) {
        self.timer_set = false;
        for sheet in self.all.iter_mut().filter(|sheet| sheet.unsaved) {
            sheet.unsaved = false;
            sheet.saves_out += 1;
            let known = std::mem::replace(&mut sheet.stored, sheet.text.clone());
            let over = BriefText { path: sheet.path.clone(), text: known };
            deck.call(Call::Save(sheet.key, over, sheet.text.clone()));
        }
    }

    pub fn saved(&mut self, key: SheetKey, result: Result<Draft>, deck: &mut Deck) {
        let Some(sheet) = self.get_mut(key) else { return };
        sheet.saves_out -= 1;
        match result {
            Ok(draft) => {
                sheet.confirmed = draft.text;
                if sheet.path.replace(draft.path.clone()).is_some_and(|old| old != draft.path) {
                    deck.say(
                        News::Plain,
                        "That draft was changed elsewhere, so yours is now a second one.",
                    );
                }
            }
            Err(error) => {
                sheet.unsaved = true;
                sheet.stored.clone_from(&sheet.confirmed);
                deck.say(News::Bad, format!("The draft is not saved: {error}"));
            }
        }
    }

    /// Tasks changed, so what a draft would wait for may have too.
    pub fn outdate(&mut self) {
        self.all.iter_mut().for_each(|sheet| sheet.read = false);
    }

    pub fn refresh(&mut self, key: SheetKey, deck: &mut Deck) {
        let due = |sheet: &&mut Sheet| !sheet.read && sheet.is_saved() && !sheet.untouched;
        if let Some(sheet) = self.get_mut(key).filter(due) {
            sheet.read = true;
            deck.call(Call::Check { key, source: sheet.source(), run: false });
        }
    }

    pub fn try_checks(&mut self, key: SheetKey, deck: &mut Deck) {
        if let Some(sheet) = self.get_mut(key) {
            sheet.live.start_trial();
            deck.call(Call::Check { key, source: sheet.source(), run: true });
        }
    }

    pub fn read(&mut self, key: SheetKey, text: &str, tried: bool, readings: Result<Vec<Reading>>) {
        let Some(sheet) = self.get_mut(key) else { return };
        if tried {
            sheet.live.end_trial(&readings);
        }
        if sheet.text == text {
            sheet.live.show(text, readings);
            sheet.follows = sheet.readings().iter().any(|reading| !reading.brief.after.is_empty());
        }
    }

    pub fn delegate(&mut self, keys: &[SheetKey], options: Options, deck: &mut Deck) {
        self.save(deck);
        let chosen = self.all.iter_mut().filter(|sheet| keys.contains(&sheet.key));
        let sources = chosen.map(|sheet| {
            sheet.delegating = true;
            (Some(sheet.key), sheet.source())
        });
        deck.call(Call::Delegate(sources.collect(), options));
    }

    /// Puts away the draft, if any, that has become a task's brief.
    pub fn used(&self, text: &str, deck: &mut Deck) {
        if let Some(sheet) = self.iter().find(|sheet| sheet.text == text && sheet.path.is_some()) {
            deck.call(Call::Discard(sheet.key, sheet.path.clone()));
        }
    }

    pub fn refused(&mut self, keys: &[SheetKey]) {
        self.all.iter_mut().for_each(|sheet| sheet.delegating &= !keys.contains(&sheet.key));
    }
}
