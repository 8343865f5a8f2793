//! Editing a brief: sections, pasting and completion.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use super::complete::Completion;
use super::{Briefs, SheetKey};
use crate::tui::canvas::Canvas;
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::editor::{Editor, typed};
use crate::tui::markdown::is_heading;
use crate::tui::message::Read;
use crate::tui::text::around;

pub struct Editing {
    pub editor: Editor,
    pub completion: Option<Completion>,
}

impl Editing {
    pub fn new(editor: Editor) -> Self {
        Self { editor, completion: None }
    }

    pub fn key(&mut self, key: KeyEvent, deck: &Deck) {
        self.editor.key(key);
        let typing = matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace);
        self.completion = typing.then(|| Completion::in_backticks(&self.editor, deck)).flatten();
    }

    pub fn run(&mut self, command: Command, deck: &mut Deck) {
        match (command, self.completion.take()) {
            (Command::Next | Command::Previous, Some(mut completion)) => {
                completion.step(command == Command::Next);
                self.completion = Some(completion);
            }
            (Command::Choose, Some(completion)) => completion.apply(&mut self.editor),
            (Command::Complete, _) => self.completion = Completion::anywhere(&self.editor, deck),
            (Command::NextSection, _) => self.jump_section(true),
            (Command::PreviousSection, _) => self.jump_section(false),
            _ => self.editor.run(command, &mut deck.effects),
        }
    }

    /// Draws the choices, if there are any, over all else that is `within` this area.
    pub fn draw_completion(&self, canvas: &mut Canvas, within: Rect) {
        if let Some((completion, cursor)) = self.completion.as_ref().zip(canvas.traces.cursor) {
            completion.draw(canvas, cursor, within);
        }
    }

    /// Goes to where one would type in the next or the previous section.
    fn jump_section(&mut self, forward: bool) {
        let lines = self.editor.lines();
        let headings: Vec<_> = (0..lines.len()).filter(|at| is_heading(&lines[*at])).collect();
        let here = headings.iter().rposition(|at| *at <= self.editor.cursor().0).unwrap_or(0);
        let Some(next) = around(here, headings.len(), forward).next() else { return };
        let (heading, end) =
            (headings[next], headings.get(next + 1).copied().unwrap_or(lines.len()));
        let is_comment = |at: &usize| lines[*at].starts_with("<!--");
        let written =
            (heading + 1..end).rfind(|at| !lines[*at].trim().is_empty() && !is_comment(at));
        let blank = (heading + 1..end).find(|at| !is_comment(at));
        let line = if lines[heading].starts_with("# ") { None } else { written.or(blank) };
        self.editor.jump(line.unwrap_or(heading), usize::MAX);
    }
}

fn is_whole_brief(text: &str) -> bool {
    text.trim().contains('\n') && text.lines().any(is_heading)
}

impl Briefs {
    pub(super) fn edit(&mut self, deck: &mut Deck) {
        let Some(sheet) = self.sheet().filter(|sheet| !sheet.delegating) else { return };
        let mut editor = Editor::new(&sheet.text);
        editor.jump(sheet.text.lines().position(is_heading).unwrap_or(0), usize::MAX);
        self.editing = Some(Editing::new(editor));
        deck.read(Read::Files);
    }

    /// Leaves the editor.
    pub fn finish(&mut self, deck: &mut Deck) {
        if self.editing.take().is_some() {
            let untouched = self.sheet().filter(|sheet| sheet.untouched).map(|sheet| sheet.key);
            self.sheets.remove(untouched.as_slice());
            deck.files = Vec::new();
        }
        self.sheets.save(deck);
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        self.editing.as_mut().map(|editing| &mut editing.editor)
    }

    /// Shows what another program wrote to the draft's file.
    pub(super) fn follow_file(&mut self, key: SheetKey) {
        if let Some((editing, sheet)) = self.editing.as_mut().zip(self.sheets.get(key))
            && editing.editor.text() != sheet.text
        {
            editing.editor.replace_all(&sheet.text);
        }
    }

    /// Changes the editor's text, and the draft with it.
    fn change(&mut self, deck: &mut Deck, change: impl FnOnce(&mut Editing, &mut Deck)) {
        if let Some((key, editing)) = self.key().zip(self.editing.as_mut()) {
            change(editing, deck);
            self.sheets.write(key, editing.editor.text(), deck);
        }
    }

    pub fn type_key(&mut self, key: KeyEvent, deck: &mut Deck) {
        self.change(deck, |editing, deck| editing.key(key, deck));
    }

    /// Outside the editor only a whole brief is taken, as a new draft. Returns whether it was.
    pub fn paste(&mut self, text: &str, deck: &mut Deck) -> bool {
        let whole = is_whole_brief(&typed(text));
        if whole && self.editing.is_none() {
            self.start("", deck);
        }
        let replaces = whole && self.sheet().is_some_and(|sheet| sheet.untouched);
        self.change(deck, |editing, _| {
            if replaces {
                editing.editor.select_all();
            }
            editing.editor.insert(text);
            editing.completion = None;
        });
        self.editing.is_some()
    }

    pub fn replace(&mut self, text: &str, deck: &mut Deck) {
        self.change(deck, |editing, _| {
            editing.editor.replace_all(text);
            editing.completion = None;
        });
    }

    pub(super) fn run_in_editor(&mut self, command: Command, deck: &mut Deck) {
        match command {
            Command::Save => self.sheets.save(deck),
            Command::Done | Command::Leave => self.finish(deck),
            _ => self.change(deck, |editing, deck| editing.run(command, deck)),
        }
    }
}
