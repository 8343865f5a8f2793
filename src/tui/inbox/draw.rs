//! Lays out the Inbox: a line for each thing, and the selected one in full.

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{DETAIL, Inbox, InboxItem, LIST, beneath};
use crate::api::Tally;
use crate::task::{Action, Attention, Task, Workflow, WorkflowStatus};
use crate::tui::area::{Divide, share};
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel, scroll_into_view};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::text::{self, Row, row, span};
use crate::tui::theme::Theme;
use crate::tui::view::View;
use crate::tui::{badge, conversation, workers};

/// From this width the selected item shows beside the list, and not beneath it.
const BESIDE: u16 = 180;
/// The least height of the selected item's panel.
const LEAST_DETAIL: u16 = 6;
/// Room for `23h` and a gap before it.
const AGE: usize = 4;

/// One line of the list, before its columns are sized.
struct Cells {
    number: Row,
    badge: Row,
    title: Row,
    gist: Row,
    age: String,
}

fn heading(section: Attention, deck: &Deck) -> &'static str {
    match section {
        Attention::NeedsPerson => "Needs you",
        Attention::GoingOn => "Going on",
        Attention::Ended if deck.saw_an_end => "Ended",
        Attention::Ended => "Since you left",
    }
}

/// The rows that items of these sections take, with the rules between them and the border.
fn height_of(sections: &[Attention]) -> u16 {
    (sections.len() + sections.iter().dedup().count() + 1).min(999) as u16
}

impl Inbox {
    pub(super) fn draw_panels(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        let elsewhere =
            row![Tally::line(&deck.elsewhere).unwrap_or_default() => canvas.theme.warning];
        if self.sections.is_empty() {
            let inside = canvas.panel(area, Panel::new("Inbox", false).footer(elsewhere));
            let message = "Nothing needs you, and nothing is going on.";
            let switch = (!deck.elsewhere.is_empty()).then_some(Command::SwitchRepository);
            let ways: Vec<_> = [Command::New, Command::Quick].into_iter().chain(switch).collect();
            return canvas.empty(inside, message, &ways);
        }
        let [list, detail] = self.divide(area);
        self.height = detail.height;
        // First, so that a line of the list reads the log at the size that it has here.
        self.draw_detail(canvas, detail, deck);

        canvas.target(list, Hotspot::Panel(LIST));
        let marked = Some(self.marks.len())
            .filter(|count| *count > 0)
            .map(|count| format!("{count} marked"));
        let rows = self.rows(canvas, Panel::inside(list), deck);
        let selected = Some(self.list.position());
        scroll_into_view(Panel::inside(list), &rows, selected, &mut self.list.top);
        let at_top =
            rows[..=self.list.top.min(rows.len() - 1)].iter().rev().find_map(|listed| listed.item);
        let panel =
            Panel::new(heading(self.sections[at_top.unwrap_or(0)], deck), true).footer(elsewhere);
        let inside = canvas
            .panel(list, panel.status(row![marked.unwrap_or_default() => canvas.theme.accent]));
        canvas.list(inside, &rows, selected, &mut self.list.top);
        for (line, listed) in inside.rows().zip(&rows[self.list.top..]) {
            if listed.item.is_none() {
                canvas.rule(line, &listed.row);
            }
        }
        canvas.highlight(inside, deck.search.as_ref());
    }

    /// The list gets the rows that it needs, and the selected item the rest. What has ended takes
    /// the list to half the height at most.
    fn divide(&self, area: Rect) -> [Rect; 2] {
        if area.width >= BESIDE {
            return area.split_left(share(area.width, 3, 5));
        }
        let open = self.sections.iter().take_while(|section| **section != Attention::Ended).count();
        let needed =
            height_of(&self.sections).min(height_of(&self.sections[..open]).max(area.height / 2));
        let most = area.height.saturating_sub(LEAST_DETAIL.min(area.height / 3));
        area.split_top(needed.min(most))
    }

    fn rows(&self, canvas: &mut Canvas, inside: Rect, deck: &mut Deck) -> Vec<Listed> {
        let here = self.list.position();
        let mut cells = Vec::new();
        for (at, item) in self.list.items().iter().enumerate() {
            cells.push(match *item {
                _ if at.abs_diff(here) > inside.height.into() => None,
                InboxItem::Task(id) => {
                    deck.task(id).cloned().map(|task| self.task_cells(&task, canvas, deck))
                }
                InboxItem::Workflow(id) => {
                    deck.workflows.get(&id).map(|flow| workflow_cells(flow, canvas))
                }
            });
        }
        let columns = Columns::fitting(cells.iter().flatten(), inside.width.into());
        let mut rows = Vec::new();
        for (at, cells) in cells.into_iter().enumerate() {
            if at > 0 && self.sections[at - 1] != self.sections[at] {
                rows.push(row![heading(self.sections[at], deck) => canvas.theme.heading].into());
            }
            let row = cells.map(|cells| columns.row(cells, canvas)).unwrap_or_default();
            rows.push(Listed { row, item: Some(at) });
        }
        rows
    }

    fn task_cells(&self, task: &Task, canvas: &mut Canvas, deck: &mut Deck) -> Cells {
        let theme = canvas.theme;
        let mark = match self.is_marked(task.id) {
            true => "■ ",
            false if self.marks.is_empty() => "",
            false => "  ",
        };
        let branch = match beneath(task, deck).count() {
            // Its parent is in another section, so the row above says nothing of it.
            0 => match task
                .on
                .filter(|on| deck.tasks.contains_key(on) && !task.state().is_finished())
            {
                Some(parent) => format!("↳ {parent} "),
                None => String::new(),
            },
            depth => format!("{}↳ ", " ".repeat((depth - 1).min(4))),
        };
        let mut gist = task.gist();
        if gist.is_empty() && task.state().is_working() {
            gist = workers::source(task)
                .and_then(|log| deck.logs.last_words(&log))
                .unwrap_or_default();
        }
        Cells {
            number: row![mark => theme.accent, task.id],
            badge: badge::task(task, &theme),
            title: row![branch => theme.muted, task.title],
            gist: gist_and_relations(task, &gist, &theme),
            age: canvas.age(task.since),
        }
    }

    fn draw_detail(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        canvas.target(area, Hotspot::Panel(DETAIL));
        if let Some(id) = self.workflow() {
            return conversation::draw(canvas, area, id, &mut self.list.scrolled, deck);
        }
        let Some(task) = self.task(deck).cloned() else { return };
        if workers::has_left_work(task.state()) {
            self.preview.draw(&task, canvas, area, &mut self.list.scrolled, deck);
        } else {
            let panel = workers::panel(&task, canvas, area, deck);
            let log = workers::draw_frame(&task, canvas, area, panel, true);
            if let Some(source) = workers::source(&task) {
                deck.logs.draw(canvas, log, &source, false);
            }
        }
    }
}

/// What says most comes first, since the end of the line may be cut.
fn gist_and_relations(task: &Task, gist: &str, theme: &Theme) -> Row {
    let is_urgent = badge::is_held_up(task.state()) || task.state().obstacle().is_some();
    let relations_style = if task.clashes.with.is_empty() { theme.muted } else { theme.warning };
    let mut parts = vec![
        span(gist, if is_urgent { Style::new() } else { theme.muted }),
        span(&task.relations(), relations_style),
    ];
    if task.allows(Action::Approve).is_ok() && !is_urgent {
        parts.reverse();
    }
    parts.retain(|part| part.width() > 0);
    Vec::from_iter(Itertools::intersperse(parts.into_iter(), span(" · ", theme.muted))).into()
}

fn workflow_cells(workflow: &Workflow, canvas: &mut Canvas) -> Cells {
    let theme = canvas.theme;
    let said = match &workflow.status {
        WorkflowStatus::Running => "",
        WorkflowStatus::Waiting { question } => question,
        WorkflowStatus::Done { summary } => summary,
        WorkflowStatus::Stopped { reason } => reason,
    };
    Cells {
        number: Row::default(),
        badge: badge::workflow(workflow, &theme),
        title: row![conversation::name(workflow)],
        gist: row![said.lines().next().unwrap_or_default() => theme.muted],
        age: canvas.age(workflow.ended.unwrap_or(workflow.started)),
    }
}

/// The widths of the list's columns, each with the gap after it.
struct Columns {
    number: usize,
    badge: usize,
    title: usize,
    whole: usize,
}

impl Columns {
    /// Titles get what the longest needs or, when the gists need it too, a little over half.
    fn fitting<'a>(cells: impl Iterator<Item = &'a Cells> + Clone, whole: usize) -> Self {
        let widest = |column: fn(&Cells) -> &Row| {
            cells.clone().map(|cells| column(cells).width()).max().unwrap_or(0)
        };
        let number = widest(|cells| &cells.number) + 1;
        let badge = widest(|cells| &cells.badge) + 2;
        let room = whole.saturating_sub(number + badge + AGE);
        let most = (room * 11 / 20).max(room.saturating_sub(widest(|cells| &cells.gist)));
        Self { number, badge, title: (widest(|cells| &cells.title) + 2).min(most), whole }
    }

    fn row(&self, cells: Cells, canvas: &Canvas) -> Row {
        let mut row = Row::default();
        for (cell, width, gap) in [
            (cells.number, self.number, 1),
            (cells.badge, self.badge, 2),
            (cells.title, self.title, 2),
        ] {
            row.extend(text::spread(
                text::cut(cell, width.saturating_sub(gap)),
                Row::default(),
                width,
            ));
        }
        row.extend(cells.gist);
        text::spread(row, row![cells.age => canvas.theme.muted], self.whole)
    }
}
