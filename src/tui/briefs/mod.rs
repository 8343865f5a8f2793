//! The Briefs screen: drafts, their editor, and the Advisor's plans.

mod complete;
mod draw;
mod editing;
mod reading;
mod sheets;

use ratatui::layout::Rect;

pub use editing::Editing;
pub use reading::LiveReading;
pub use sheets::SheetKey;
use sheets::{Sheet, Sheets};

use super::canvas::{Canvas, Hotspot};
use super::command::{Availability, Command, KeyScope, require};
use super::deck::{Deck, News};
use super::message::Call;
use super::overlay::{Pick, Picker, PickerRow, Purpose};
use super::selection::Selection;
use super::text::Query;
use super::view::View;
use super::{badge, conversation};
use crate::api::{Draft, Options, Start};
use crate::task::{Action, State, Task, WorkflowId, WorkflowKind};

const LIST: usize = 0;
const PAGE: usize = 1;
const READING: usize = 2;

/// How many finished plans stay in the list, to be talked on with.
const RECENT_PLANS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BriefsItem {
    Sheet(SheetKey),
    Plan(WorkflowId),
}

#[derive(Default)]
struct Scrolled {
    page: usize,
    reading: usize,
}

#[derive(Default)]
pub struct Briefs {
    pub sheets: Sheets,
    list: Selection<BriefsItem, Scrolled>,
    editing: Option<Editing>,
    height: u16,
}

impl Briefs {
    fn key(&self) -> Option<SheetKey> {
        match self.list.get()? {
            BriefsItem::Sheet(key) => Some(key),
            BriefsItem::Plan(_) => None,
        }
    }

    fn sheet(&self) -> Option<&Sheet> {
        self.sheets.get(self.key()?)
    }

    pub fn select_plan(&mut self, id: WorkflowId) {
        if self.editing.is_none() {
            self.list.set(Some(BriefsItem::Plan(id)));
        }
    }

    pub fn is_editing(&self) -> bool {
        self.editing.is_some()
    }

    /// Opens the editor on a template, which becomes a draft once it is changed.
    pub fn start(&mut self, template: &str, deck: &mut Deck) {
        self.finish(deck);
        let key = self.sheets.add_template(template);
        self.list.set(Some(BriefsItem::Sheet(key)));
        self.edit(deck);
    }

    pub fn open(&mut self, draft: Draft, deck: &mut Deck) {
        self.finish(deck);
        let key = self.sheets.adopt(draft);
        self.list.set(Some(BriefsItem::Sheet(key)));
        self.edit(deck);
    }

    pub fn listed(&mut self, drafts: Vec<Draft>) {
        self.sheets.merge(drafts, self.key().filter(|_| self.is_editing()));
    }

    /// Delegates the selected draft.
    pub fn delegate(&mut self, options: Options, deck: &mut Deck) {
        if let Some(key) = self.key() {
            self.sheets.delegate(&[key], options, deck);
        }
    }

    pub fn race(&mut self, key: SheetKey, runners: &str, deck: &mut Deck) {
        let race = runners.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from);
        self.sheets.delegate(&[key], Options { race: race.collect(), ..Options::default() }, deck);
    }

    fn title(&self, item: BriefsItem, deck: &Deck) -> String {
        match item {
            BriefsItem::Sheet(key) => self.sheets.get(key).map(Sheet::title),
            BriefsItem::Plan(id) => deck.workflows.get(&id).map(|plan| plan.title.clone()),
        }
        .unwrap_or_default()
    }

    /// Accepts the only suggestion, or lets the person choose among several.
    fn offer_suggestions(&mut self, key: SheetKey, deck: &mut Deck) {
        let suggestions = self.sheet().map(Sheet::suggestions).unwrap_or_default();
        let lines: Vec<_> = suggestions.iter().map(|(line, _)| *line).collect();
        if lines.len() == 1 {
            return self.sheets.accept(key, &lines, deck);
        }
        let each = suggestions.into_iter().map(|(line, command)| {
            PickerRow::new(
                command.replace('\n', " ⏎ "),
                format!("line {line}"),
                Pick::Accept(key, vec![line]),
            )
        });
        let rows =
            each.chain([PickerRow::new("All of them", "", Pick::Accept(key, lines))]).collect();
        deck.overlays.push(Picker::open("Which command is a check?", rows));
    }

    fn run_on(&mut self, key: SheetKey, command: Command, deck: &mut Deck) {
        match command {
            Command::Edit => self.edit(deck),
            Command::External => {
                self.edit(deck);
                self.run(command, deck);
            }
            Command::Delegate => self.delegate(Options::default(), deck),
            Command::Race => deck.ask(Purpose::Race(key), ""),
            Command::ReviseWith => {
                let text = self.sheet().map(|sheet| sheet.text.clone()).unwrap_or_default();
                let entry = |task: &Task| {
                    let pick = Pick::Revise(task.id, text.clone());
                    PickerRow::new(badge::name(task), task.state().name(), pick)
                };
                let entries = revisable(deck).into_iter().map(entry).collect();
                deck.overlays.push(Picker::open("Which task gets this brief?", entries));
            }
            Command::AcceptSuggestion => self.offer_suggestions(key, deck),
            Command::Convert => {
                let text = self.sheet().map_or("", |sheet| &sheet.text);
                let text = crate::brief::request_for_briefs("this draft", text);
                deck.call(Call::Start(Start::Plan { text }));
            }
            Command::TryChecks => self.sheets.try_checks(key, deck),
            Command::Prompt => deck.overlays.extend(self.sheet().map(|sheet| sheet.live.prompt())),
            Command::Discard => {
                let title = self.title(BriefsItem::Sheet(key), deck);
                let text = format!("{title}\nIts text is put aside, not deleted.");
                let call = Call::Discard(key, self.sheet().and_then(|sheet| sheet.path.clone()));
                deck.confirm("Discard this draft?", text, call);
            }
            _ => {}
        }
    }
}

/// Whether there is a first `setup` or `gate` to offer.
fn proposes(deck: &Deck) -> bool {
    let proposal = &deck.survey.proposal;
    !(deck.survey.configured || proposal.setup.is_empty() && proposal.gate.is_empty())
}

/// The tasks whose brief can be replaced, the escalated first.
fn revisable(deck: &Deck) -> Vec<&Task> {
    let mut tasks: Vec<_> =
        deck.tasks.values().filter(|task| task.allows(Action::Revise).is_ok()).collect();
    tasks.sort_by_key(|task| *task.state() != State::Escalated);
    tasks
}

impl View for Briefs {
    fn scopes(&self) -> &'static [KeyScope] {
        match &self.editing {
            Some(Editing { completion: Some(_), .. }) => {
                &[KeyScope::Choosing, KeyScope::Editor, KeyScope::Text]
            }
            Some(_) => &[KeyScope::Editor, KeyScope::Text],
            None if self.workflow().is_some() => &[KeyScope::Workflow, KeyScope::Briefs],
            None => &[KeyScope::Briefs],
        }
    }

    fn hints(&self, deck: &Deck) -> Vec<Command> {
        use Command as C;
        let mut hints = match &self.editing {
            Some(Editing { completion: Some(_), .. }) => {
                vec![C::Choose, C::Previous, C::Next, C::Close]
            }
            Some(_) => vec![
                C::Done,
                C::NextSection,
                C::Save,
                C::TryChecks,
                C::External,
                C::Prompt,
                C::Undo,
            ],
            None => vec![
                C::Talk,
                C::Stop,
                C::Edit,
                C::Delegate,
                C::ReviseWith,
                C::DelegateAll,
                C::New,
                C::Plan,
                C::Configure,
                C::Quick,
                C::BuildOn,
                C::Ship,
                C::Template,
                C::Race,
                C::TryChecks,
                C::Discard,
            ],
        };
        let escalated = deck.tasks.values().any(|task| *task.state() == State::Escalated);
        hints.retain(|hint| *hint != C::ReviseWith || escalated);
        hints
    }

    fn check(&self, command: Command, deck: &Deck) -> Availability {
        use Command as C;
        let sheet = self.sheet().ok_or("No draft is selected.");
        match command {
            C::Edit | C::External | C::Discard | C::Delegate | C::Race => {
                require(!sheet?.delegating, "It is being delegated.")?
            }
            C::DelegateAll => {
                require(!self.sheets.idle().is_empty(), "There is no draft to delegate.")?
            }
            C::ReviseWith => {
                require(sheet.map(|_| !revisable(deck).is_empty())?, "No task can be revised now.")?
            }
            C::AcceptSuggestion => {
                require(!sheet?.suggestions().is_empty(), "No command is suggested.")?
            }
            C::Convert => require(!sheet?.untouched, "The draft is still empty.")?,
            C::TryChecks | C::Prompt => sheet?.live.check(command)?,
            C::Configure => require(proposes(deck), "There is no set-up to propose.")?,
            _ => {}
        }
        self.editing.as_ref().map_or(Ok(()), |editing| editing.editor.check(command))
    }

    fn run(&mut self, command: Command, deck: &mut Deck) {
        match command {
            Command::TryChecks | Command::Prompt => {}
            _ if self.editing.is_some() => return self.run_in_editor(command, deck),
            _ => {}
        }
        match command {
            Command::Template => {
                let entry = |template: &crate::brief::Template| {
                    PickerRow::new(&template.name, "", Pick::Template(template.text.clone()))
                };
                let entries = deck.survey.templates.iter().map(entry).collect();
                deck.overlays.push(Picker::open("Start from a template", entries));
            }
            Command::Plan => deck.ask(Purpose::Plan, ""),
            Command::Configure => {
                deck.survey.configured = true;
                deck.say(News::Plain, "Trying the commands in a workspace…");
                deck.call(Call::Configure);
            }
            Command::DelegateAll => {
                self.sheets.delegate(&self.sheets.idle(), Options::default(), deck)
            }
            Command::PageUp | Command::PageDown => {
                for panel in [PAGE, READING] {
                    self.wheel(panel, command.motion(self.height).unwrap_or(0), deck);
                }
            }
            _ => match (command.motion(self.height), self.key()) {
                (Some(by), _) => self.wheel(LIST, by, deck),
                (None, Some(key)) => self.run_on(key, command, deck),
                (None, None) => {}
            },
        }
    }

    fn sync(&mut self, deck: &mut Deck) {
        let plans =
            deck.workflows.values().rev().filter(|workflow| workflow.kind == WorkflowKind::Plan);
        let plans = plans
            .enumerate()
            .filter(|(age, plan)| *age < RECENT_PLANS || !plan.status.is_finished());
        let sheets = self.sheets.iter().map(|sheet| BriefsItem::Sheet(sheet.key));
        if self.list.refill(sheets.chain(plans.map(|(_, plan)| BriefsItem::Plan(plan.id)))) {
            self.editing = None;
        }
        if let Some(key) = self.key() {
            self.sheets.refresh(key, deck);
            self.follow_file(key);
        }
    }

    fn seek(&mut self, query: &Query, forward: bool, _: bool, deck: &mut Deck) {
        let text = |item| match item {
            BriefsItem::Sheet(key) => {
                self.sheets.get(key).map(|sheet| sheet.text.clone()).unwrap_or_default()
            }
            plan => self.title(plan, deck),
        };
        match self.list.find(query, forward, text) {
            Some(at) => self.list.go(at),
            None => deck.no_match(),
        }
    }

    fn click(&mut self, target: Hotspot, deck: &mut Deck) {
        match target {
            Hotspot::Item(at) => {
                let item = self.list.items().get(at).copied();
                self.finish(deck);
                self.list.set(item);
            }
            Hotspot::Panel(PAGE) if self.editing.is_none() => self.edit(deck),
            _ => {}
        }
    }

    fn wheel(&mut self, panel: usize, by: isize, _: &mut Deck) {
        match (panel, &mut self.editing) {
            (LIST, Some(_)) => {}
            (PAGE, Some(editing)) => editing.editor.scroll(by),
            (LIST, None) => self.list.step(by),
            _ => {
                let by = conversation::direction(self.workflow(), by);
                let Scrolled { page, reading } = &mut self.list.scrolled;
                let top = if panel == PAGE { page } else { reading };
                *top = top.saturating_add_signed(by);
            }
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, deck: &mut Deck) {
        self.draw_panels(canvas, area, deck);
    }

    fn workflow(&self) -> Option<WorkflowId> {
        match self.list.get()? {
            BriefsItem::Plan(id) => Some(id),
            BriefsItem::Sheet(_) => None,
        }
    }
}
