//! Lays out the Backlog screen.

use ratatui::layout::Rect;

use super::{Backlog, BacklogItem, DETAIL, LIST};
use crate::task::PassRate;
use crate::tui::area::{Divide, share};
use crate::tui::canvas::{Canvas, Hotspot, Listed, Panel};
use crate::tui::command::Command;
use crate::tui::deck::Deck;
use crate::tui::text::{self, Row, row};
use crate::tui::view::View;
use crate::tui::{badge, conversation, markdown};

impl Backlog {
    pub(super) fn draw_panels(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.height = area.height;
        if self.list.items().is_empty() {
            let inside = canvas.panel(area, Panel::new("Backlog", false));
            let message = "Nothing yet.\nWhat Workers notice outside their scope collects here, with your workflows and the tasks that have ended.";
            return match self.loaded {
                true => canvas.empty(inside, message, &[Command::New, Command::Ship]),
                false => canvas.empty(inside, "Loading…", &[]),
            };
        }
        let [left, detail] = area.split_left(share(area.width, 1, 2));
        let rates = if self.rates.is_empty() { 0 } else { self.rates.len().min(6) as u16 + 2 };
        let [list, rates] = left.split_bottom(rates);
        self.draw_list(canvas, list, deck);
        self.draw_rates(canvas, rates);
        self.draw_detail(canvas, detail, deck);
    }

    fn row(&self, item: BacklogItem, canvas: &Canvas, width: usize, deck: &Deck) -> Row {
        let theme = &canvas.theme;
        let status = match item {
            BacklogItem::Finding(_) => None,
            BacklogItem::Workflow(id) => {
                deck.workflows.get(&id).map(|flow| badge::workflow(flow, theme))
            }
            BacklogItem::Task(id) => self.ended(id).map(|task| {
                let cost = task.usage.dollars().unwrap_or_default();
                let spent = format!("{:>6} {cost:>7}  ", text::duration(task.worked_ms));
                let mut status = row![if width >= 56 { spent.as_str() } else { "" } => theme.muted];
                status.extend(text::spread(badge::task(task, theme), Row::default(), 11));
                status
            }),
        };
        text::spread(row![self.label(item, deck)], status.unwrap_or_default(), width)
    }

    fn draw_list(&mut self, canvas: &mut Canvas, area: Rect, deck: &Deck) {
        canvas.target(area, Hotspot::Panel(LIST));
        let inside = canvas.panel(area, Panel::new("Backlog", true));
        let section = |item: &BacklogItem| match item {
            BacklogItem::Finding(_) => "Findings",
            BacklogItem::Workflow(_) => "Workflows",
            BacklogItem::Task(_) => "History",
        };
        let here = self.list.position();
        let mut rows: Vec<Listed> = Vec::new();
        for (at, item) in self.list.items().iter().enumerate() {
            if at == 0 || section(&self.list.items()[at - 1]) != section(item) {
                rows.extend((at > 0).then(|| Row::default().into()));
                rows.push(row![section(item) => canvas.theme.heading].into());
            }
            rows.push(Listed::if_near(at, here, inside, || {
                self.row(*item, canvas, inside.width.into(), deck)
            }));
        }
        canvas.list(inside, &rows, Some(here), &mut self.list.top);
        canvas.highlight(inside, deck.search.as_ref());
    }

    fn draw_detail(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        canvas.target(area, Hotspot::Panel(DETAIL));
        if let Some(id) = self.workflow() {
            return conversation::draw(canvas, area, id, &mut self.list.scrolled, deck);
        }
        if let Some(task) = self.task(deck).cloned() {
            return self.preview.draw(&task, canvas, area, &mut self.list.scrolled, deck);
        }
        let Some(finding) = self.finding(self.list.get()) else { return };
        let theme = canvas.theme;
        let width = Panel::room(area.width);
        let task = finding.task.map(|task| format!("{task} ")).unwrap_or_default();
        let source =
            format!("Noticed during {task}{}, {}.", finding.source, canvas.ago(finding.at));
        let parts = [
            markdown::rows(&finding.text, width, &theme),
            text::prose(&source, theme.muted, width),
            vec![canvas.hints(&[Command::DraftFinding, Command::Dismiss])],
        ];
        let inside = canvas.panel(area, Panel::new("Finding", false));
        canvas.scrolled(inside, &parts.join(&Row::default()), &mut self.list.scrolled);
    }

    fn draw_rates(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let inside = canvas.panel(area, Panel::new("Passed at the first attempt", false));
        let row = |rate: &PassRate| {
            let percent = (rate.verified_first * 100 / rate.tasks.max(1)).min(100) as usize;
            let cells = if inside.width >= 50 { 10 } else { 0 };
            let filled = (percent * cells + 50) / 100;
            let figures = row![
                format!("{}/{} ", rate.verified_first, rate.tasks) => theme.muted,
                "━".repeat(filled) => theme.good,
                "─".repeat(cells - filled) => theme.border,
                format!("{percent:>4}%"),
            ];
            let runner = row![format!("{} · {}", rate.tier, rate.agent)];
            text::spread(runner, figures, inside.width.into())
        };
        canvas.rows(inside, &self.rates.iter().map(row).collect::<Vec<_>>());
    }
}
