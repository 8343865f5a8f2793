//! The examiner's tests on the Verify screen: their rows, and a chosen one beside its output.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::evidence::Exhibit;
use super::output::Printout;
use super::{ShownTask, output};
use crate::api::Decision;
use crate::brief::block;
use crate::task::{Action, ExamFile, ExamResult, TestRuling};
use crate::tui::area::Divide;
use crate::tui::canvas::{Canvas, Panel};
use crate::tui::command::{Availability, Command, require};
use crate::tui::decide;
use crate::tui::deck::Deck;
use crate::tui::overlay::Pager;
use crate::tui::text::{self, Row, row};
use crate::tui::theme::Theme;

/// Below this width the output goes under the test.
const BESIDE: u16 = 76;

/// What the evidence list shows of one test.
#[derive(Clone, Debug, PartialEq)]
pub struct TestRow {
    pub index: usize,
    pub is_red: bool,
    is_proof: bool,
    symbol: &'static str,
    words: String,
}

impl TestRow {
    pub fn of(result: &ExamResult) -> Self {
        let (symbol, standing) = result.standing();
        Self {
            index: result.index,
            is_red: result.is_red(),
            is_proof: result.is_proof(),
            symbol,
            words: format!("Test {} {standing}: {}", result.index + 1, result.test.command),
        }
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let style = match (self.is_red, self.is_proof) {
            (true, _) => theme.warning,
            (false, true) => theme.good,
            (false, false) => theme.muted,
        };
        text::marked(&format!("{} ", self.symbol), style, &self.words, width)
    }
}

impl ShownTask {
    pub(super) fn chosen_test(&self, deck: &Deck) -> Option<ExamResult<'_>> {
        let Exhibit::Test(row) = self.selected(deck)? else { return None };
        let results = self.shown.as_ref()?.dossier.exam_results();
        results.into_iter().find(|result| result.index == row.index)
    }

    pub(super) fn may_rule_on_test(&self, command: Command, deck: &Deck) -> Availability {
        let result = self.chosen_test(deck).ok_or("Go to one of the examiner's tests first.")?;
        let is_kept = result.test.ruling == Some(TestRuling::Keep);
        require(
            command == Command::SendTest || !is_kept,
            "That test is part of the work already.",
        )?;
        require(command == Command::KeepTest || result.is_red(), "That test is not red.")?;
        let action = if command == Command::SendTest { Action::Redelegate } else { Action::Review };
        decide::permits(&self.task, action)
    }

    pub(super) fn rule_on_test(&self, ruling: TestRuling, deck: &mut Deck) {
        if let Some(test) = self.chosen_test(deck).map(|result| result.index) {
            deck.decide(self.task.id, Decision::RuleOnTest { test, ruling });
        }
    }

    /// Opens all of the chosen test, or all of its output.
    pub(super) fn open_test(&self, command: Command, deck: &mut Deck) {
        let Some(result) = self.chosen_test(deck) else { return };
        let title = result.test.command.clone();
        let run = &result.run.on_work;
        if command == Command::Output {
            return Printout::of(title, run).open(&[], deck);
        }
        let text = format!("{}\n\n{}", block(&result.source()), block(&run.account()));
        deck.overlays.push(Pager::markdown(title, text));
    }
}

pub fn draw(result: &ExamResult, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let [source, printed] = match area.width < BESIDE {
        true => area.split_top(area.height * 3 / 5),
        false => area.split_left(area.width * 55 / 100),
    };
    let opens = |canvas: &Canvas, command| row![canvas.keys.label(command) => theme.accent, " all of it" => theme.muted];
    let title = format!("The examiner's test {}", result.index + 1);
    let corner = opens(canvas, Command::Follow);
    let inside = canvas.panel(source, Panel { corner, ..Panel::new(&title, false) });
    let files = result.paper.files_of(result.test);
    let mut rows: Vec<_> = files.iter().flat_map(|file| file_rows(file, inside, &theme)).collect();
    if rows.is_empty() {
        rows = output::wrapped(&result.test.command, inside.width);
    }
    canvas.rows(inside, &rows);

    let run = &result.run.on_work;
    let status = row![run.outcome => theme.outcome(run.outcome)];
    let corner = opens(canvas, Command::Output);
    let inside =
        canvas.panel(printed, Panel { status, corner, ..Panel::new("On the work", false) });
    let rows = output::gist(&run.excerpt, inside.height.into(), |line| {
        output::wrapped(line, inside.width)
    });
    canvas.rows(inside, &rows);
}

/// A file under its path. One that does not fit loses its blank lines and then its start, since a
/// test's assertions come last.
fn file_rows(file: &ExamFile, area: Rect, theme: &Theme) -> Vec<Row> {
    let width = usize::from(area.width);
    let room = usize::from(area.height).saturating_sub(1);
    let is_tight = file.text.lines().count() >= room;
    let mut rows = Vec::new();
    for line in file.text.lines().filter(|line| !is_tight || !line.trim().is_empty()) {
        let code = line.trim_start();
        let indent = line[..line.len() - code.len()].replace('\t', "    ");
        rows.extend(text::bullet(text::span(&indent, Style::new()), code, Style::new(), width));
    }
    let hidden = rows.len().saturating_sub(room);
    let path = text::cut_path(&file.path, width.saturating_sub(2));
    let heading = row![path => theme.heading, if hidden > 0 { " …" } else { "" } => theme.muted];
    rows.splice(..hidden, [heading]);
    rows
}
