//! Completing the repository's paths and the project's test commands.

use itertools::Itertools;
use ratatui::layout::{Position, Rect};

use crate::tui::canvas::{Canvas, Listed, Panel};
use crate::tui::deck::Deck;
use crate::tui::editor::Editor;
use crate::tui::markdown::is_heading;
use crate::tui::text::{self, row};

const SHOWN: usize = 8;

pub struct Completion {
    choices: Vec<String>,
    selected: usize,
    /// How many characters before the cursor a choice replaces.
    typed: usize,
    /// No backtick has been opened yet.
    bare: bool,
}

impl Completion {
    /// The completions for what follows an open backtick, which are offered unasked.
    pub fn in_backticks(editor: &Editor, deck: &Deck) -> Option<Self> {
        let (before, _) = editor.around_cursor();
        let open = before.matches('`').count() % 2 == 1 && !before.contains("``");
        let typed = before.rsplit('`').next().filter(|_| open)?;
        let checks = deck.survey.proposal.checks.as_slice();
        let files = deck.files.as_slice();
        let (checks, files, typed) = match typed.rsplit_once(' ') {
            Some(_) if checks.iter().any(|check| check.starts_with(typed)) => {
                (checks, &[][..], typed)
            }
            // A command's argument.
            Some((_, word)) if word.contains('/') => (&[][..], files, word),
            Some(_) => return None,
            None if in_checks(editor) => (checks, &[][..], typed),
            None => (&[][..], files, typed),
        };
        Self::new(typed, checks, files, false)
    }

    /// The completions for the word before the cursor, when the person asks for them.
    pub fn anywhere(editor: &Editor, deck: &Deck) -> Option<Self> {
        let (before, _) = editor.around_cursor();
        let word = before.rsplit([' ', '`']).next()?;
        let bare = before.matches('`').count() % 2 == 0;
        let checks = if in_checks(editor) { deck.survey.proposal.checks.as_slice() } else { &[] };
        Self::new(word, checks, &deck.files, bare)
    }

    fn new(typed: &str, checks: &[String], files: &[String], bare: bool) -> Option<Self> {
        let checks = text::fuzzy(typed, checks.iter()).into_iter().map(|at| &checks[at]);
        let files = text::fuzzy(typed, files.iter()).into_iter().map(|at| &files[at]);
        let choices: Vec<_> = checks.chain(files).dedup().take(SHOWN).cloned().collect();
        let typed = typed.chars().count();
        (!choices.is_empty()).then_some(Self { choices, selected: 0, typed, bare })
    }

    pub fn step(&mut self, forward: bool) {
        self.selected = text::beside(self.selected, self.choices.len(), forward);
    }

    pub fn apply(&self, editor: &mut Editor) {
        let open = if self.bare { "`" } else { "" };
        let closed = editor.around_cursor().1.matches('`').count() % 2 == 1;
        let close = if closed { "" } else { "`" };
        editor.replace_before(self.typed, &format!("{open}{}{close}", self.choices[self.selected]));
    }

    /// Draws the choices under the cursor, or over it where there is no room.
    pub fn draw(&self, canvas: &mut Canvas, cursor: Position, within: Rect) {
        let widest = self.choices.iter().map(|choice| row![choice].width()).max().unwrap_or(0);
        let width = (widest.min(70) as u16 + 4).min(within.width);
        let height = self.choices.len() as u16 + 2;
        let below = cursor.y + height < within.bottom();
        let y = if below { cursor.y + 1 } else { cursor.y.saturating_sub(height) };
        let x = cursor.x.saturating_sub(self.typed as u16 + 2);
        let area = Rect::new(x, y, width, height).clamp(within);
        canvas.clear(area);
        let inside = canvas.panel(area, Panel::default());
        let row = |choice: &String| Listed::from(row![text::cut_path(choice, inside.width.into())]);
        let mut rows: Vec<_> = self.choices.iter().map(row).collect();
        rows[self.selected].item = Some(0);
        canvas.list(inside, &rows, Some(0), &mut 0);
        // The mouse does not choose here.
        canvas.traces.targets.retain(|(target, _)| !area.contains(target.as_position()));
    }
}

/// Whether a command written at the cursor would be a check.
fn in_checks(editor: &Editor) -> bool {
    let heading = editor.lines()[..editor.cursor().0].iter().rfind(|line| is_heading(line));
    heading.is_some_and(|heading| {
        let briefs = crate::brief::read(&format!("# Try\n\n{heading}\n- `make test`\n"));
        briefs.iter().any(|brief| !brief.checks.is_empty() || !brief.held_out.is_empty())
    })
}
