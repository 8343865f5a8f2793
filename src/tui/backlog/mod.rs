//! The Backlog screen: findings, workflows, and the tasks that have ended.

mod draw;

use ratatui::layout::Rect;

use super::canvas::{Canvas, Hotspot};
use super::command::{Availability, Command, KeyScope, require};
use super::deck::Deck;
use super::message::Call;
use super::preview::Preview;
use super::selection::Selection;
use super::text::Query;
use super::view::View;
use super::{badge, conversation};
use crate::task::{Finding, PassRate, Task, TaskId, WorkflowId};

const LIST: usize = 0;
const DETAIL: usize = 1;
/// How many ended tasks are fetched at first. Reaching the last one fetches more.
const FIRST_PAGE: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum BacklogItem {
    Finding(u32),
    Workflow(WorkflowId),
    Task(TaskId),
}

#[derive(Default)]
pub struct Backlog {
    findings: Vec<Finding>,
    /// The tasks that have ended, sorted by number so that they can be searched by halves.
    history: Vec<Task>,
    rates: Vec<PassRate>,
    loaded: bool,
    /// How many ended tasks were asked for, unless that has gone stale.
    asked: Option<u32>,
    list: Selection<BacklogItem, usize>,
    preview: Preview,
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
            self.list.set(self.workflow().map(BacklogItem::Workflow));
        }
    }

    pub fn preview(&mut self) -> &mut Preview {
        &mut self.preview
    }

    pub fn select_workflow(&mut self, id: WorkflowId) {
        self.list.set(Some(BacklogItem::Workflow(id)));
    }

    fn finding(&self, item: Option<BacklogItem>) -> Option<&Finding> {
        self.findings.iter().find(|finding| Some(BacklogItem::Finding(finding.id)) == item)
    }

    fn ended(&self, id: TaskId) -> Option<&Task> {
        self.history.get(self.history.binary_search_by_key(&id, |task| task.id).ok()?)
    }

    fn label(&self, item: BacklogItem, deck: &Deck) -> String {
        let label = match item {
            BacklogItem::Finding(_) => self.finding(Some(item)).map(|finding| finding.text.clone()),
            BacklogItem::Workflow(id) => deck.workflows.get(&id).map(conversation::name),
            BacklogItem::Task(id) => self.ended(id).map(badge::name),
        };
        label.unwrap_or_default()
    }
}

impl View for Backlog {
    fn scopes(&self) -> &'static [KeyScope] {
        match self.list.get() {
            Some(BacklogItem::Workflow(_)) => &[KeyScope::Workflow, KeyScope::Backlog],
            Some(BacklogItem::Task(_)) => &[KeyScope::Task, KeyScope::Backlog],
            Some(BacklogItem::Finding(_)) | None => &[KeyScope::Backlog],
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
            C::Reopen,
            C::Ship,
            if self.list.get().is_some() { C::Search } else { C::New },
        ]
    }

    fn hint(&self, command: Command) -> &'static str {
        if command == Command::Open { "diff" } else { command.entry().hint }
    }

    fn check(&self, command: Command, _: &Deck) -> Availability {
        match command {
            Command::DraftFinding | Command::Dismiss => {
                require(self.finding(self.list.get()).is_some(), "No finding is selected.")
            }

            _ => Ok(()),
        }
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        match (command, self.list.get()) {
            (Command::DraftFinding, Some(BacklogItem::Finding(id))) => {
                deck.call(Call::DraftFinding(id))
            }
            (Command::Dismiss, Some(item @ BacklogItem::Finding(id))) => {
                deck.confirm("Dismiss this finding?", self.label(item, deck), Call::Dismiss(id));
            }
            _ => {
                let paged = matches!(command, Command::PageUp | Command::PageDown);
                let panel = if paged { DETAIL } else { LIST };
                command.motion(self.height).into_iter().for_each(|by| self.wheel(panel, by, deck));
            }
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        let findings = self.findings.iter().map(|finding| BacklogItem::Finding(finding.id));
        let workflows = deck.workflows.keys().rev().map(|id| BacklogItem::Workflow(*id));
        let history = self.history.iter().rev().map(|task| BacklogItem::Task(task.id));
        self.list.refill(findings.chain(workflows).chain(history));
        let held = self.history.len() as u32;
        let at_end = self.list.position() + 1 == self.list.items().len();
        let wanted = match self.asked {
            None => held.max(FIRST_PAGE),
            Some(asked) if at_end && held == asked => asked * 4,
            Some(asked) => asked,
        };
        if self.asked.replace(wanted) != Some(wanted) {
            deck.call(Call::Backlog { finished: wanted });
        }
        if let Some(task) = self.task(deck).cloned() {
            self.preview.follow(&task, deck);
        }
    }

    fn seek(&mut self, query: &Query, forward: bool, _: bool, deck: &mut Deck) {
        match self.list.find(query, forward, |item| self.label(item, deck)) {
            Some(at) => self.list.go(at),
            None => deck.no_match(),
        }
    }

    fn click(&mut self, target: Hotspot, _: &mut Deck) {
        if let Hotspot::Item(at) = target {
            self.list.go(at);
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, _: &mut Deck) {
        if panel == LIST {
            return self.list.step(by);
        }
        let by = conversation::direction(self.workflow(), by);
        self.list.scrolled = self.list.scrolled.saturating_add_signed(by);
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.draw_panels(canvas, area, deck);
    }

    fn task<'a>(&'a self, _: &'a Deck) -> Option<&'a Task> {
        if let BacklogItem::Task(id) = self.list.get()? { self.ended(id) } else { None }
    }

    fn workflow(&self) -> Option<WorkflowId> {
        if let BacklogItem::Workflow(id) = self.list.get()? { Some(id) } else { None }
    }
}
