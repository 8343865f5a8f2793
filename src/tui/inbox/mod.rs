//! The Inbox screen: what needs the person, what is going on, and what has ended since they left.

mod draw;

use ratatui::layout::Rect;

use super::canvas::{Canvas, Hotspot};
use super::command::{Availability, Command, KeyScope};
use super::deck::Deck;
use super::preview::Preview;
use super::selection::Selection;
use super::text::Query;
use super::view::View;
use super::{badge, conversation, decide, workers};
use crate::task::{Action, Attention, Oid, Task, TaskId, WorkflowId};

const LIST: usize = 0;
const DETAIL: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InboxItem {
    Workflow(WorkflowId),
    Task(TaskId),
}

#[derive(Default)]
pub struct Inbox {
    list: Selection<InboxItem, usize>,
    /// The section of each item of the list.
    sections: Vec<Attention>,
    /// The tasks to approve together, each with the snapshot that it had when it was marked.
    marks: Vec<(TaskId, Option<Oid>)>,
    preview: Preview,
    height: u16,
}

/// All that the inbox lists, in its order.
pub fn items(deck: &Deck) -> Vec<(Attention, InboxItem)> {
    let mut open: Vec<_> = deck.tasks.values().collect();
    // A Worker that waits for an answer comes first, and a stacked task follows its parent.
    open.sort_by_cached_key(|task| {
        let mut stack: Vec<_> = beneath(task, deck).map(|parent| parent.id).collect();
        stack.reverse();
        stack.push(task.id);
        (!badge::is_held_up(task.state()), stack)
    });
    let mut ended: Vec<_> = deck.ended.values().collect();
    ended.sort_by_key(|task| std::cmp::Reverse(task.since));
    let tasks =
        open.into_iter().chain(ended).map(|task| (deck.attention(task), InboxItem::Task(task.id)));
    let workflows = deck.workflows.values().filter(|workflow| {
        workflow.attention() != Attention::Ended || workflow.ended.is_some_and(|at| at > deck.left)
    });
    let workflows =
        workflows.map(|workflow| (workflow.attention(), InboxItem::Workflow(workflow.id)));
    let mut items: Vec<_> = workflows.chain(tasks).collect();
    items.sort_by_key(|(section, _)| *section);
    items
}

/// The tasks that this one is stacked on, nearest first, as far as they share its section.
fn beneath<'a>(task: &'a Task, deck: &'a Deck) -> impl Iterator<Item = &'a Task> {
    let parents = std::iter::successors(Some(task), |above| deck.tasks.get(&above.on?)).skip(1);
    parents.take_while(|parent| deck.attention(parent) == deck.attention(task))
}

fn label(item: InboxItem, deck: &Deck) -> String {
    match item {
        InboxItem::Task(id) => {
            deck.task(id).map(|task| format!("{} {}", badge::name(task), task.gist()))
        }
        InboxItem::Workflow(id) => deck.workflows.get(&id).map(conversation::name),
    }
    .unwrap_or_default()
}

impl Inbox {
    pub fn select(&mut self, task: TaskId) {
        self.list.set(Some(InboxItem::Task(task)));
    }

    pub fn preview(&mut self) -> &mut Preview {
        &mut self.preview
    }

    fn is_marked(&self, task: TaskId) -> bool {
        self.marks.iter().any(|(marked, _)| *marked == task)
    }

    fn toggle_mark(&mut self, deck: &Deck) {
        let Some(mark) = self.task(deck).map(|task| (task.id, task.snapshot.clone())) else {
            return;
        };
        if self.is_marked(mark.0) {
            self.marks.retain(|(marked, _)| *marked != mark.0);
        } else {
            self.marks.push(mark);
        }
        if self.sections.get(self.list.position() + 1) == Some(&Attention::NeedsPerson) {
            self.list.step(1);
        }
    }

    fn selected_section(&self) -> Option<Attention> {
        let at = self.list.items().iter().position(|item| Some(*item) == self.list.get())?;
        self.sections.get(at).copied()
    }
}

impl View for Inbox {
    fn scopes(&self) -> &'static [KeyScope] {
        match self.workflow() {
            Some(_) => &[KeyScope::Workflow, KeyScope::Inbox],
            None => &[KeyScope::Inbox, KeyScope::Task],
        }
    }

    fn hints(&self, deck: &Deck) -> Vec<Command> {
        use Command as C;
        if !self.marks.is_empty() {
            return vec![C::Approve, C::Mark, C::Back];
        }
        let mut hints = vec![C::Talk, C::Stop];
        if let Some(task) = self.task(deck) {
            hints.push(C::Open);
            hints.extend(decide::advised(task).into_iter().filter(|advised| *advised != C::Open));
            hints.push(C::Mark);
            hints.extend((!hints.contains(&C::Answer)).then_some(C::Message));
            hints.push(C::Shell);
        }
        hints.extend((!deck.elsewhere.is_empty()).then_some(C::SwitchRepository));
        hints.extend(
            self.task(deck).map(|_| [C::RunApp, C::BuildOn, C::Revert]).into_iter().flatten(),
        );
        hints.extend([C::Quick, C::New]);
        hints
    }

    fn hint(&self, command: Command) -> &'static str {
        match command {
            Command::Open => "open",
            Command::Approve if !self.marks.is_empty() => "approve the marked",
            Command::Back if !self.marks.is_empty() => "unmark all",
            _ => command.entry().hint,
        }
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability {
        match command {
            Command::Mark => {
                decide::permits(self.task(deck).ok_or("No task is selected.")?, Action::Approve)
            }
            _ => Ok(()),
        }
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        match command {
            Command::Mark => self.toggle_mark(deck),
            Command::Back => self.marks.clear(),
            _ => {
                let is_paged = matches!(command, Command::PageUp | Command::PageDown);
                let panel = if is_paged { DETAIL } else { LIST };
                command.motion(self.height).into_iter().for_each(|by| self.wheel(panel, by, deck));
            }
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        let was_needing = self.selected_section() == Some(Attention::NeedsPerson);
        let position = self.list.position();
        let (sections, items): (Vec<_>, Vec<_>) = items(deck).into_iter().unzip();
        self.sections = sections;
        self.list.refill(items.into_iter());
        // Once one thing has been dealt with, the next takes its place.
        let needing =
            self.sections.iter().filter(|section| **section == Attention::NeedsPerson).count();
        if was_needing && needing > 0 && self.selected_section() != Some(Attention::NeedsPerson) {
            self.list.go(position.min(needing - 1));
        }
        self.marks.retain(|(id, seen)| {
            let task = deck.tasks.get(id);
            task.is_some_and(|task| task.snapshot == *seen && task.allows(Action::Approve).is_ok())
        });
        let judged = self.task(deck).filter(|task| workers::has_left_work(task.state())).cloned();
        if let Some(task) = judged {
            self.preview.follow(&task, deck);
        }
    }

    fn seek(&mut self, query: &Query, forward: bool, _: bool, deck: &mut Deck) {
        match self.list.find(query, forward, |item| label(item, deck)) {
            Some(at) => self.list.go(at),
            None => deck.no_match(),
        }
    }

    fn click(&mut self, target: Hotspot, _: &mut Deck) {
        if let Hotspot::Item(at) = target {
            self.list.go(at);
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, deck: &mut Deck) {
        let at_work = self.task(deck).filter(|task| !workers::has_left_work(task.state()));
        if panel == LIST {
            self.list.step(by);
        } else if let Some(source) = at_work.and_then(workers::source) {
            deck.logs.scroll(&source.path, by);
        } else {
            let by = conversation::direction(self.workflow(), by);
            self.list.scrolled = self.list.scrolled.saturating_add_signed(by);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.draw_panels(canvas, area, deck);
    }

    fn task<'a>(&'a self, deck: &'a Deck) -> Option<&'a Task> {
        if let InboxItem::Task(id) = self.list.get()? { deck.task(id) } else { None }
    }

    fn marked(&self, deck: &Deck) -> Vec<Task> {
        self.marks.iter().filter_map(|(id, _)| deck.tasks.get(id).cloned()).collect()
    }

    fn workflow(&self) -> Option<WorkflowId> {
        if let InboxItem::Workflow(id) = self.list.get()? { Some(id) } else { None }
    }
}
