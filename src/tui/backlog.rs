//! The Backlog screen: findings, workflows, and the tasks that have ended.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;

use super::canvas::{Canvas, Listed, Panel, Target};
use super::command::{Availability, Command, Scope, require};
use super::deck::Deck;
use super::message::{Call, Use};
use super::overlay::Overlay;
use super::text::{self, Query, Row, row};
use super::verify::evidence::{self, Sheet};
use super::view::View;
use super::{badge, conversation, decide, diff, markdown};
use crate::api::{Decision, Shown};
use crate::task::{Event, Finding, Oid, PassRate, State, Task, TaskId, WorkflowId};

const LIST: usize = 0;
const DETAIL: usize = 1;
/// How many ended tasks are fetched at first. Reaching the last one fetches more.
const FIRST_PAGE: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Finding(u32),
    Workflow(WorkflowId),
    Task(TaskId),
}

#[derive(Default)]
pub struct Backlog {
    findings: Vec<Finding>,
    /// By number.
    history: Vec<Task>,
    rates: Vec<PassRate>,
    loaded: bool,
    /// How many ended tasks were asked for, unless that has gone stale.
    asked: Option<u32>,
    items: Vec<Item>,
    selected: Option<Item>,
    /// The task whose dossier was asked for, and the dossier.
    detail: Option<(TaskId, Option<Shown>)>,
    tops: [usize; 2],
    height: u16,
}

impl Backlog {
    pub fn outdate(&mut self) {
        self.asked = None;
    }

    pub fn receive(
        &mut self,
        findings: Vec<Finding>,
        mut history: Vec<Task>,
        rates: Vec<PassRate>,
    ) {
        history.retain(|task| task.state().is_finished());
        (self.findings, self.history, self.rates) = (findings, history, rates);
        if !std::mem::replace(&mut self.loaded, true) && !self.findings.is_empty() {
            self.selected.take_if(|selected| !matches!(selected, Item::Workflow(_)));
        }
    }

    pub fn receive_detail(&mut self, shown: &Shown) {
        if let Some((_, detail)) =
            self.detail.as_mut().filter(|(id, _)| *id == shown.dossier.task.id)
        {
            *detail = Some(shown.clone());
        }
    }

    pub fn select_workflow(&mut self, id: WorkflowId) {
        self.selected = Some(Item::Workflow(id));
    }

    fn position(&self) -> Option<usize> {
        self.items.iter().position(|item| Some(*item) == self.selected)
    }

    fn select(&mut self, at: usize) {
        self.selected = self.items.get(text::step(at, 0, self.items.len())).copied();
        self.tops[DETAIL] = 0;
    }

    fn finding(&self, item: Option<Item>) -> Option<&Finding> {
        self.findings.iter().find(|finding| Some(Item::Finding(finding.id)) == item)
    }

    fn ended(&self, id: TaskId) -> Option<&Task> {
        self.history.get(self.history.binary_search_by_key(&id, |task| task.id).ok()?)
    }

    fn label(&self, item: Item, deck: &Deck) -> String {
        let label = match item {
            Item::Finding(_) => self.finding(Some(item)).map(|finding| finding.text.clone()),
            Item::Workflow(id) => deck.workflows.get(&id).map(conversation::name),
            Item::Task(id) => self.ended(id).map(badge::name),
        };
        label.unwrap_or_default()
    }

    fn row(&self, item: Item, canvas: &Canvas, width: usize, deck: &Deck) -> Row {
        let theme = &canvas.theme;
        let status = match item {
            Item::Finding(_) => None,
            Item::Workflow(id) => deck.workflows.get(&id).map(|it| badge::workflow(it, theme)),
            Item::Task(id) => self.ended(id).map(|task| {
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
        canvas.target(area, Target::Panel(LIST));
        let inside = canvas.panel(area, Panel::new("Backlog", true));
        let section = |item: &Item| match item {
            Item::Finding(_) => "Findings",
            Item::Workflow(_) => "Workflows",
            Item::Task(_) => "History",
        };
        let here = self.position();
        let mut rows: Vec<Listed> = Vec::new();
        for (at, item) in self.items.iter().enumerate() {
            if at == 0 || section(&self.items[at - 1]) != section(item) {
                rows.extend((at > 0).then(|| Row::default().into()));
                rows.push(row![section(item) => canvas.theme.heading].into());
            }
            // Only rows near the selection can come into view.
            let near = at.abs_diff(here.unwrap_or(0)) <= inside.height.into();
            let row = if near {
                self.row(*item, canvas, inside.width.into(), deck)
            } else {
                Row::default()
            };
            rows.push(Listed { row, item: Some(at) });
        }
        canvas.list(inside, &rows, here, &mut self.tops[LIST]);
        canvas.highlight(inside, deck.search.as_ref());
    }

    fn draw_detail(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        canvas.target(area, Target::Panel(DETAIL));
        if let Some(id) = self.workflow() {
            return conversation::draw(canvas, area, id, &mut self.tops[DETAIL], deck);
        }
        let (theme, width) = (canvas.theme, usize::from(area.width).saturating_sub(4));
        let (panel, rows) = if let Some(finding) = self.finding(self.selected) {
            let task = finding.task.map(|task| format!("{task} ")).unwrap_or_default();
            let source =
                format!("Noticed during {task}{}, {}.", finding.source, canvas.ago(finding.at));
            let parts = [
                markdown::rows(&finding.text, width, &theme),
                text::prose(&source, theme.muted, width),
                vec![canvas.hints(&[Command::DraftFinding, Command::Dismiss])],
            ];
            (Panel::new("Finding", false), parts.join(&Row::default()))
        } else if let Some(task) = self.task(deck) {
            let panel = Panel::new(&badge::name(task), false).status(badge::task(task, &theme));
            (panel, self.task_rows(task, canvas, width, deck))
        } else {
            return;
        };
        let inside = canvas.panel(area, panel);
        canvas.scrolled(inside, &rows, &mut self.tops[DETAIL]);
    }

    fn task_rows(&self, task: &Task, canvas: &mut Canvas, width: usize, deck: &Deck) -> Vec<Row> {
        let theme = canvas.theme;
        let commit = match task.state() {
            State::Landed { commit, .. } => format!("{} on {}", commit.short(), task.target),
            _ => String::new(),
        };
        let verdict = task.life.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
        let outcome = text::dotted([canvas.ago(task.since), commit, verdict, badge::attempt(task)]);
        let spent = [
            task.tier.clone(),
            badge::runner(task),
            text::duration(task.worked_ms),
            task.usage.to_string(),
        ];
        let mut rows =
            text::prose(&format!("{outcome}\n{}", text::dotted(spent)), theme.muted, width);
        let Some((_, Some(Shown { dossier, .. }))) = &self.detail else { return rows };
        if let Some(reason) = &dossier.override_reason {
            rows.extend(text::bullet(
                text::span("▲ approved anyway: ", theme.warning),
                reason,
                Style::new(),
                width,
            ));
        }
        let attempt = dossier.attempts.last();
        let sheet = Sheet { task, attempt, cell: None, tight: false, width, theme };
        rows.push(Row::default());
        rows.extend(
            sheet.rows(&evidence::items(dossier, attempt, deck), deck).into_iter().map(|it| it.row),
        );
        rows.push(Row::default());
        for file in attempt.iter().flat_map(|it| &it.evidence).flat_map(|it| &it.files).take(100) {
            let stat = diff::stat(file.added, file.removed, &theme);
            let path = text::cut_path(&file.path, width.saturating_sub(stat.width() + 1));
            rows.push(text::spread(row![path], stat, width));
        }
        rows
    }

    fn draw_rates(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let inside = canvas.panel(area, Panel::new("Verified at the first attempt", false));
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
            text::spread(
                row![format!("{} · {}", rate.tier, rate.agent)],
                figures,
                inside.width.into(),
            )
        };
        canvas.rows(inside, &self.rates.iter().map(row).collect::<Vec<_>>());
    }
}

impl View for Backlog {
    fn scopes(&self) -> &'static [Scope] {
        if self.workflow().is_some() {
            &[Scope::Workflow, Scope::Backlog]
        } else {
            &[Scope::Backlog]
        }
    }

    fn hints(&self, _: &Deck) -> Vec<Command> {
        use Command as C;
        vec![
            C::DraftFinding,
            C::Dismiss,
            C::Talk,
            C::Stop,
            C::Open,
            C::Dossier,
            C::Logs,
            C::Revert,
            C::Ship,
            C::Search,
        ]
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability {
        match command {
            Command::DraftFinding | Command::Dismiss => {
                require(self.finding(self.selected).is_some(), "No finding is selected.")
            }
            Command::Revert => decide::permits(
                self.task(deck).ok_or("No task is selected.")?,
                Event::Undo(Oid::default()),
            ),
            _ => Ok(()),
        }
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        match (command, self.selected) {
            (Command::DraftFinding, Some(Item::Finding(id))) => deck.call(Call::DraftFinding(id)),
            (Command::Dismiss, Some(Item::Finding(id))) => deck.call(Call::Dismiss(id)),
            (Command::Revert, Some(item @ Item::Task(id))) => {
                let text =
                    format!("{}\nA revert commit is added to its branch.", self.label(item, deck));
                deck.overlays.push(Overlay::confirm(
                    format!("Undo {id}?"),
                    text,
                    Call::Decide(id, Decision::Undo),
                ));
            }
            _ => {
                let paged = matches!(command, Command::PageUp | Command::PageDown);
                let panel = if paged && self.workflow().is_some() { DETAIL } else { LIST };
                command.motion(self.height).into_iter().for_each(|by| self.wheel(panel, by, deck));
            }
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        let was = self.position().unwrap_or(0);
        let findings = self.findings.iter().map(|finding| Item::Finding(finding.id));
        let workflows = deck.workflows.keys().rev().map(|id| Item::Workflow(*id));
        let history = self.history.iter().rev().map(|task| Item::Task(task.id));
        self.items = findings.chain(workflows).chain(history).collect();
        if self.position().is_none() {
            self.select(was);
        }
        let held = self.history.len() as u32;
        let at_end = self.position().is_some_and(|at| at + 1 == self.items.len());
        let wanted = match self.asked {
            None => held.max(FIRST_PAGE),
            Some(asked) if at_end && held == asked => asked * 4,
            Some(asked) => asked,
        };
        if self.asked.replace(wanted) != Some(wanted) {
            deck.call(Call::Backlog { finished: wanted });
        }
        if let Some(Item::Task(id)) = self.selected
            && self.detail.as_ref().is_none_or(|(shown, _)| *shown != id)
        {
            self.detail = Some((id, None));
            deck.call(Call::Show(id, Use::Screen));
        }
    }

    fn seek(&mut self, query: &Query, forward: bool, _: bool, deck: &mut Deck) {
        let label = |at: usize| self.label(self.items[at], deck);
        match query.next(self.position().unwrap_or(0), self.items.len(), forward, label) {
            Some(at) => self.select(at),
            None => deck.no_match(),
        }
    }

    fn click(&mut self, target: Target, _: &mut Deck) {
        if let Target::Item(at) = target {
            self.select(at);
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, _: &mut Deck) {
        if panel == LIST {
            return self.select(self.position().unwrap_or(0).saturating_add_signed(by));
        }
        // A conversation is scrolled back from its end.
        let by = if self.workflow().is_some() { -by } else { by };
        self.tops[DETAIL] = self.tops[DETAIL].saturating_add_signed(by);
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.height = area.height;
        if self.items.is_empty() {
            let inside = canvas.panel(area, Panel::new("Backlog", false));
            let message = "Nothing yet. What Workers notice outside their scope collects here, with your workflows and the tasks that have ended.";
            return match self.loaded {
                true => canvas.empty(inside, message, &[Command::New, Command::Ship]),
                false => canvas.empty(inside, "Loading…", &[]),
            };
        }
        let [left, detail] = Layout::horizontal([Percentage(50), Fill(1)]).areas(area);
        let rates = if self.rates.is_empty() { 0 } else { self.rates.len().min(6) as u16 + 2 };
        let [list, rates] = Layout::vertical([Fill(1), Length(rates)]).areas(left);
        self.draw_list(canvas, list, deck);
        self.draw_rates(canvas, rates);
        self.draw_detail(canvas, detail, deck);
    }

    fn task<'a>(&'a self, _: &'a Deck) -> Option<&'a Task> {
        if let Item::Task(id) = self.selected? { self.ended(id) } else { None }
    }

    fn workflow(&self) -> Option<WorkflowId> {
        if let Item::Workflow(id) = self.selected? { Some(id) } else { None }
    }
}
