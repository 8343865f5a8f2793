//! Decides whether a command can run, and sends it to whoever runs it.

use super::App;
use crate::task::{Task, Workflow};
use crate::tui::command::{Availability, Command, CommandSpec, KeyScope};
use crate::tui::deck::{News, Screen};
use crate::tui::footing::{self, Footing};
use crate::tui::message::{Call, Effect, Read};
use crate::tui::overlay::{Overlay, Pager, Pick, Picker, PickerRow, Purpose};
use crate::tui::view::View;
use crate::tui::{approve, conversation, decide};

fn acts_on_task(command: Command) -> bool {
    command == Command::Open || command.entry().scopes.contains(&KeyScope::Task)
}

fn is_with_its_worker(task: &Task) -> bool {
    task.state().is_working() || task.state().pause().is_some()
}

impl App {
    fn workflow(&self) -> Option<&Workflow> {
        self.deck.workflows.get(&self.view().workflow()?)
    }

    pub(super) fn check(&self, command: Command) -> Availability {
        let workflow = self.workflow().ok_or("No workflow is selected.");
        match command {
            _ if let Some(overlay) = self.deck.overlays.last() => {
                super::overlays::check(overlay, command)
            }
            Command::Approve if !self.view().marked(&self.deck).is_empty() => Ok(()),
            Command::Talk => workflow?.takes_answer(),
            Command::Stop => workflow?.is_under_way(),
            _ => {
                self.view().check(command, &self.deck)?;
                decide::check(command, self.view().task(&self.deck))
            }
        }
    }

    /// Runs a command, or says why it cannot run.
    pub(super) fn attempt(&mut self, command: Command) {
        match self.check(command) {
            Ok(()) => self.run(command),
            Err(reason) if self.is_typing() => self.deck.say(News::Plain, reason),
            Err(reason) => self.refuse(reason, &[command]),
        }
    }

    fn run(&mut self, command: Command) {
        match command {
            Command::Redraw => self.deck.effects.push(Effect::Redraw),
            Command::Suspend => self.deck.effects.push(Effect::Suspend),
            Command::Search => self.deck.ask(Purpose::Search, ""),
            Command::NextMatch | Command::PreviousMatch => {
                self.seek(command == Command::NextMatch, false)
            }
            Command::Back if self.deck.search.take().is_some() => {}
            _ if !self.deck.overlays.is_empty() => self.run_in_overlay(command),
            Command::Inbox => self.go(Screen::Inbox),
            Command::SwitchRepository => self.deck.read(Read::Repositories),
            Command::Briefs => self.go(Screen::Briefs),
            Command::Workers => self.go(Screen::Workers),
            Command::Verify => self.go(Screen::Verify),
            Command::Backlog => self.go(Screen::Backlog),
            Command::Quit => self.deck.effects.push(Effect::Quit),
            Command::Help => self.deck.overlays.push(Pager::keys(&self.scopes())),
            Command::Palette => self.open_palette(),
            Command::Settings => self.deck.effects.push(Effect::EditSettings),
            Command::Theme => self.deck.read(Read::Themes),
            Command::Ship | Command::ShipForReview => {
                self.deck.ask(Purpose::Ship { pull_request: command != Command::Ship }, "")
            }
            Command::Quick => self.deck.ask(Purpose::Quick(Footing::Target), ""),
            Command::Plan | Command::Template => self.screens.briefs.run(command, &mut self.deck),
            Command::BuildOn => {
                let title = match self.has_draft_in_view() {
                    true => "Delegate the draft on top of",
                    false => "Start a one-line task on top of",
                };
                let selected = self.view().task(&self.deck).map(|task| task.id);
                self.deck.overlays.push(footing::picker(title, selected, &self.deck));
            }
            Command::GoToTask => self.deck.ask(Purpose::TaskNumber, ""),
            Command::New => {
                let template = self.deck.survey.templates.first().map(|first| first.text.clone());
                self.start_brief(&template.unwrap_or_default());
            }
            Command::Talk if let Some(id) = self.view().workflow() => {
                self.deck.ask(Purpose::Talk(id), "")
            }
            Command::Stop if let Some(workflow) = self.workflow() => {
                let stop = Call::Stop(workflow.id);
                self.deck.confirm("Stop this workflow?", conversation::name(workflow), stop);
            }
            Command::Approve
                if let marked @ [_, ..] = self.view().marked(&self.deck).as_slice() =>
            {
                approve::ask(marked, None, &mut self.deck)
            }
            _ if acts_on_task(command) => self.run_on_task(command),
            _ => self.with_view(|view, deck| view.run(command, deck)),
        }
    }

    pub(super) fn start_brief(&mut self, template: &str) {
        self.go(Screen::Briefs);
        self.screens.briefs.start(template, &mut self.deck);
    }

    fn run_on_task(&mut self, command: Command) {
        let Some(task) = self.view().task(&self.deck).cloned() else { return };
        match command {
            Command::Open if self.deck.screen == Screen::Inbox && is_with_its_worker(&task) => {
                self.go(Screen::Workers);
                self.screens.workers.focus(task.id);
            }
            Command::Open => self.open(task),
            Command::Redelegate => self.screens.verify.redelegate(&task, &mut self.deck),
            _ => decide::run(command, &task, &mut self.deck),
        }
    }

    fn open(&mut self, task: Task) {
        self.go(Screen::Verify);
        self.screens.verify.show(task);
    }

    /// Selects a task on this screen if it is listed here, and otherwise opens it.
    pub(super) fn reach(&mut self, task: Task) {
        let is_open = self.deck.tasks.contains_key(&task.id);
        if self.deck.screen == Screen::Inbox && self.deck.task(task.id).is_some() {
            self.screens.inbox.select(task.id);
        } else if is_open && (self.deck.screen == Screen::Workers || task.base.is_none()) {
            self.go(Screen::Workers);
            self.screens.workers.focus(task.id);
        } else {
            self.open(task);
        }
    }

    fn has_draft_in_view(&self) -> bool {
        self.deck.screen == Screen::Briefs && self.check(Command::Delegate).is_ok()
    }

    pub(super) fn build_on(&mut self, footing: Footing) {
        match self.has_draft_in_view() {
            true => self.screens.briefs.delegate(footing.options(), &mut self.deck),
            false => self.deck.ask(Purpose::Quick(footing), ""),
        }
    }

    fn open_palette(&mut self) {
        let scopes = self.scopes().into_iter().filter(|scope| *scope != KeyScope::Moving);
        let entry = |spec: &CommandSpec| {
            let key = self.keys.labels(spec.command).next().unwrap_or_default();
            PickerRow {
                label: spec.about.into(),
                detail: format!("{}  {key:>6}", spec.name),
                refusal: self.check(spec.command).err(),
                choice: Pick::Command(spec.command),
            }
        };
        let mut entries: Vec<_> = scopes.flat_map(KeyScope::commands).map(entry).collect();
        entries.sort_by_key(|entry| entry.refusal.is_some());
        self.deck.overlays.push(Picker::open("Commands", entries));
    }

    pub(super) fn seek(&mut self, forward: bool, afresh: bool) {
        let Some(query) = self.deck.search.clone() else { return };
        match self.deck.overlays.last_mut() {
            Some(Overlay::Log(log)) => {
                self.deck.logs.seek(&log.source().path, &query, forward, afresh)
            }
            Some(Overlay::Pager(pager)) => {
                if !pager.seek(&query, forward) {
                    self.deck.no_match();
                }
            }
            _ => self.with_view(|view, deck| view.seek(&query, forward, afresh, deck)),
        }
    }
}
