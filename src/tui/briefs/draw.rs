//! Lays out the Briefs screen.

use ratatui::layout::Rect;

use super::{Briefs, BriefsItem, LIST, PAGE, READING, Sheet, SheetKey, proposes};
use crate::api::Reading;
use crate::tui::area::{Divide, share};
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::text::{self, Row, row};
use crate::tui::{badge, conversation, markdown};

/// Below this width the reading goes under the list, or takes its place while editing.
const THREE_COLUMNS: u16 = 110;

impl Briefs {
    pub(super) fn draw_panels(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let offered = proposes(deck) && self.editing.is_none();
        let area = if offered { draw_proposal(canvas, area, deck) } else { area };
        self.height = area.height;
        let Some(selected) = self.list.get() else {
            let inside = canvas.panel(area, Panel::new("Drafts", false));
            let message =
                "A brief tells a Worker what to do, and names the commands that prove it done.";
            let ways =
                [Command::New, Command::Template, Command::Quick, Command::Plan, Command::Ship];
            return canvas.empty(inside, message, &ways);
        };
        let side = (area.width / 5).clamp(28, 44);
        let key = match selected {
            BriefsItem::Sheet(key) => key,
            BriefsItem::Plan(id) => {
                let [list, page] = area.split_left(side);
                self.draw_list(canvas, list, deck);
                canvas.target(page, Hotspot::Panel(PAGE));
                return conversation::draw(canvas, page, id, &mut self.list.scrolled.page, deck);
            }
        };
        let [list, page, reading] = if area.width >= THREE_COLUMNS {
            let [list, rest] = area.split_left(side);
            let [page, reading] = rest.split_right(area.width - share(area.width, 70, 100));
            [list, page, reading]
        } else {
            let [side, page] = area.split_left(share(area.width, 38, 100));
            let rows =
                if self.editing.is_some() { 0 } else { self.list.items().len().min(99) as u16 + 4 };
            let [list, reading] = side.split_top(rows.min(area.height / 2));
            [list, page, reading]
        };
        self.draw_list(canvas, list, deck);
        self.draw_page(canvas, page, key, deck);
        if let Some(sheet) = self.sheets.get(key) {
            canvas.target(reading, Hotspot::Panel(READING));
            let inside = canvas.panel(reading, Panel::new("As the Worker will get it", false));
            let rows = reading_with_ways(sheet, canvas, inside.width.into());
            canvas.scrolled(inside, &rows, &mut self.list.scrolled.reading);
        }
        self.editing.iter().for_each(|editing| editing.draw_completion(canvas, area));
    }

    fn draw_list(&mut self, canvas: &mut Canvas, area: Rect, deck: &Deck) {
        let theme = canvas.theme;
        canvas.target(area, Hotspot::Panel(LIST));
        let inside = canvas.panel(area, Panel::new("Drafts", self.editing.is_none()));
        let mut rows: Vec<Listed> = Vec::new();
        for (at, item) in self.list.items().iter().enumerate() {
            let title = self.title(*item, deck);
            let (left, right) = match item {
                BriefsItem::Sheet(key) => {
                    let Some(sheet) = self.sheets.get(*key) else { continue };
                    let refused = sheet.readings().iter().any(Reading::is_refused);
                    let mark = match (sheet.delegating, refused) {
                        (true, _) => "…",
                        (false, true) => "✗",
                        (false, false) => "",
                    };
                    let follows = if sheet.follows { "↳ " } else { "" };
                    (row![follows => theme.muted, title], row![mark => theme.bad])
                }
                BriefsItem::Plan(id) => {
                    if at == 0 || matches!(self.list.items()[at - 1], BriefsItem::Sheet(_)) {
                        rows.extend((at > 0).then(|| Row::default().into()));
                        rows.push(row!["Advisor" => theme.muted].into());
                    }
                    let badge = deck.workflows.get(id).map(|plan| badge::workflow(plan, &theme));
                    (row![title], badge.unwrap_or_default())
                }
            };
            let row = text::spread(left, right, inside.width.into());
            rows.push(Listed { row, item: Some(at) });
        }
        canvas.list(inside, &rows, Some(self.list.position()), &mut self.list.top);
        canvas.highlight(inside, deck.search.as_ref());
    }

    fn draw_page(&mut self, canvas: &mut Canvas, area: Rect, key: SheetKey, deck: &Deck) {
        let Some(sheet) = self.sheets.get(key) else { return };
        let theme = canvas.theme;
        canvas.target(area, Hotspot::Panel(PAGE));
        let panel = Panel::new(&sheet.title(), self.editing.is_some());
        let Some(editing) = &mut self.editing else {
            let inside = canvas.panel(area, panel);
            let rows = markdown::rows(&sheet.text, inside.width.into(), &theme);
            canvas.scrolled(inside, &rows, &mut self.list.scrolled.page);
            return canvas.highlight(inside, deck.search.as_ref());
        };
        let saved = if sheet.is_saved() && !sheet.untouched { "saved" } else { "" };
        let footer =
            text::dotted([format!("line {}", editing.editor.cursor().0 + 1), saved.into()]);
        let panel =
            panel.status(row!["EDITING" => theme.accent]).footer(row![footer => theme.muted]);
        let inside = canvas.panel(area, panel);
        editing.editor.draw(canvas, inside);
        editing.editor.tint_markdown(canvas);
    }
}

/// A draft's reading, with the keys that mend what it finds.
fn reading_with_ways(sheet: &Sheet, canvas: &Canvas, width: usize) -> Vec<Row> {
    let accept = (!sheet.suggestions().is_empty())
        .then(|| canvas.way(Command::AcceptSuggestion, "make a check of a suggestion", width));
    let convert = sheet
        .is_foreign()
        .then(|| canvas.way(Command::Convert, "have the Advisor turn it into briefs", width));
    let sections = accept.into_iter().chain([sheet.live.rows(canvas, width)]).chain(convert);
    Vec::from_iter(sections.filter(|section| !section.is_empty())).join(&Row::default())
}

/// Draws the proposed `setup` and `gate` at the foot of `area`, and returns the rest of it.
fn draw_proposal(canvas: &mut Canvas, area: Rect, deck: &Deck) -> Rect {
    let theme = canvas.theme;
    let proposal = &deck.survey.proposal;
    let width = Panel::room(area.width);
    let mut rows = Vec::new();
    for (name, commands) in
        [("setup  ", proposal.first_setup()), ("gate   ", proposal.first_gate())]
    {
        if !commands.is_empty() {
            let commands = text::dotted(commands);
            let name = text::span(name, theme.muted);
            rows.extend(text::bullet(name, &commands, theme.string, width));
        }
    }
    let accept = format!("try them, and write {}", crate::config::PATH);
    rows.extend(canvas.way(Command::Configure, &accept, width));
    let [rest, offer] = area.split_bottom(rows.len() as u16 + 2);
    let inside = canvas.panel(offer, Panel::new("Proposed from this project's files", false));
    canvas.rows(inside, &rows);
    rest
}
