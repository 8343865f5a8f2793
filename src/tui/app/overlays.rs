//! What commands do while a window is open, and what its answer leads to.

use super::App;
use crate::api::{Annotation, Decision, Ship, Start, Steer};
use crate::task::{Comment, Ruling, TaskId};
use crate::tui::command::{Availability, Command, KeyScope, require};
use crate::tui::decide;
use crate::tui::deck::News;
use crate::tui::message::{Approving, Call, Effect, Use, Visit};
use crate::tui::overlay::{
    Confirm, LogWindow, Overlay, Pick, Purpose, RulingKind, TextBox, TitledLog,
};
use crate::tui::text::Query;

pub fn check(overlay: &Overlay, command: Command) -> Availability {
    match (overlay, command) {
        (Overlay::Confirm(confirm), Command::Reword) => {
            require(confirm.keys().contains(&command), "This has no one commit message to edit.")
        }
        (Overlay::Confirm(confirm), Command::AsDraft)
            if confirm.keys().contains(&Command::AsPull) =>
        {
            Ok(())
        }
        (
            Overlay::Confirm(confirm),
            Command::AsPull | Command::AsDraft | Command::AsLanding | Command::OtherBranch,
        ) => require(confirm.keys().contains(&command), "That is no other way for this to go."),
        (Overlay::Text(text_box), _) => text_box.check(command),
        (Overlay::Log(log), Command::NextFailure) => {
            require(log.has_failures(), "This is not the output of a run that failed.")
        }
        (Overlay::Picker(picker), Command::Choose) => {
            picker.chosen().ok_or("Nothing matches.")?.refusal.clone().map_or(Ok(()), Err)
        }
        _ => Ok(()),
    }
}

impl App {
    pub(super) fn run_in_overlay(&mut self, command: Command) {
        let Some(overlay) = self.deck.overlays.pop() else { return };
        match (overlay, command) {
            (Overlay::Text(text_box), Command::Submit) => self.submit(*text_box),
            (overlay @ Overlay::Text(_), Command::Leave | Command::Done) => {
                self.deck.put_aside(overlay)
            }
            (Overlay::Text(mut text_box), _) => {
                let over_it = text_box.run(command, &mut self.deck);
                self.deck.overlays.extend([Overlay::Text(text_box)].into_iter().chain(over_it));
            }
            (Overlay::Picker(picker), Command::Choose) => {
                let Some(chosen) = picker.chosen() else { return };
                self.choose(&chosen.label, chosen.choice.clone());
            }
            (Overlay::Log(mut log), Command::NextFailure) => {
                self.deck.search = None;
                log.next_failure(&mut self.deck.logs);
                self.deck.overlays.push(Overlay::Log(log));
            }
            (
                Overlay::Confirm(confirm),
                Command::AsPull | Command::AsDraft | Command::AsLanding,
            ) => crate::tui::approve::redirect(confirm, command, &mut self.deck),
            (
                Overlay::Confirm(Confirm { call: Call::Approve(approving), .. }),
                Command::OtherBranch,
            ) => {
                self.deck.ask(Purpose::Branch(approving), "");
            }
            (Overlay::Confirm(Confirm { call, .. }), Command::Yes) => self.deck.call(call),
            (Overlay::Confirm(Confirm { call: Call::Approve(approving), .. }), Command::Reword) => {
                self.deck.ask_seeded(Purpose::CommitMessage(approving));
            }
            (
                overlay,
                Command::Back | Command::Quit | Command::Help | Command::No | Command::Close,
            ) => {
                self.deck.put_aside(overlay);
                self.deck.search = None;
            }
            // Anything else that works everywhere closes the window on its way.
            (overlay, _) if command.entry().scopes == [KeyScope::Everywhere] => {
                self.deck.put_aside(overlay);
                self.attempt(command);
            }
            (mut overlay, _) => {
                let page = self.traces.panels.last().map_or(10, |panel| panel.height);
                let by = match command {
                    Command::Next => Some(1),
                    Command::Previous => Some(-1),
                    _ => command.motion(page),
                };
                match by {
                    Some(by) => overlay.scroll(by, &mut self.deck.logs),
                    None => overlay.edit(|editor| editor.run(command, &mut self.deck.effects)),
                }
                self.deck.overlays.push(overlay);
            }
        }
    }

    fn choose(&mut self, label: &str, choice: Pick) {
        match choice {
            Pick::Command(command) => self.attempt(command),
            Pick::Call(call) => self.deck.call(call),
            Pick::Revise(task, text) => self.deck.overlays.push(decide::revise(task, &text)),
            Pick::Repository(checkout) => self.deck.effects.push(Effect::Switch(checkout)),
            Pick::StopApp(task) => self.deck.effects.push(Effect::StopApp(task)),
            Pick::Footing(footing) => self.build_on(footing),
            Pick::Template(text) => self.start_brief(&text),
            Pick::Accept(key, lines) => {
                self.screens.briefs.sheets.accept(key, &lines, &mut self.deck)
            }
            Pick::Log(source) => {
                let log = TitledLog { title: label.into(), source, failures: None };
                self.deck.overlays.push(LogWindow::open(log, Vec::new(), &mut self.deck.logs));
            }
            Pick::Theme(theme) => {
                self.theme = *theme;
                self.deck.logs.repaint();
                let how = format!("To keep it, put theme = \"{label}\" in your settings.");
                self.deck.say(News::Plain, how);
            }
        }
    }

    fn submit(&mut self, text_box: TextBox) {
        let whole = text_box.editing.editor.text();
        let unseeded = text_box.is_waiting();
        let text = whole.trim().to_owned();
        let purpose = text_box.purpose.clone();
        // These two have another step, which the person may back out of.
        match purpose {
            Purpose::Revise(_) | Purpose::Quick(_) => self.deck.unsent.keep(text_box),
            _ => self.deck.unsent.sent(text_box),
        }
        let call = match purpose {
            Purpose::Search => {
                self.deck.search = Query::new(&whole);
                return self.seek(true, true);
            }
            Purpose::TaskNumber => match text.trim_start_matches('#').parse() {
                Ok(number) => Call::Show(TaskId(number), Use::Reaching),
                Err(_) => {
                    return self.deck.say(News::Plain, format!("“{text}” is no task's number."));
                }
            },
            Purpose::AddCheck(task) => Call::Decide(task, Decision::AddCheck { command: text }),
            Purpose::RunApp(task) => {
                self.deck.app_command = Some(text.clone());
                Call::Visit(task, Visit::App(text))
            }
            Purpose::Quick(footing) => {
                let survey = &self.deck.survey;
                let known = survey.proposal.checks.first().filter(|_| !survey.is_below_top);
                let known = known.cloned().unwrap_or_default();
                return self.deck.ask(Purpose::QuickCheck(text, footing), &known);
            }
            Purpose::Race(key) => return self.screens.briefs.race(key, &text, &mut self.deck),
            Purpose::Revise(task) => {
                return self.deck.overlays.push(decide::revise(task, &(text + "\n")));
            }
            Purpose::QuickCheck(job, footing) => {
                let checks = Vec::from_iter(Some(text).filter(|check| !check.is_empty()));
                Call::Quick(job, checks, footing.options())
            }
            Purpose::Plan => Call::Start(Start::Plan { text }),
            Purpose::Ship { pull_request } => {
                Call::Start(Start::Ship(Ship { request: text, pull_request, branch: None }))
            }
            Purpose::Talk(id) => Call::Answer(id, text),
            Purpose::Message(task) => Call::Steer(task, Steer::Message { text }),
            Purpose::Answer(task) => Call::Decide(task, Decision::Resume { note: Some(text) }),
            Purpose::Branch(approving) => {
                Call::Approve(Approving { branch: Some(text), ..approving })
            }
            Purpose::Reason(approving) => {
                Call::Approve(Approving { reason: Some(text), ..approving })
            }
            Purpose::CommitMessage(approving) => {
                Call::Approve(Approving { message: Some(text), ..approving })
            }
            Purpose::FixBrief(task) if unseeded => {
                let note = Some(text).filter(|text| !text.is_empty());
                Call::Decide(task, Decision::Redelegate { note, brief: None })
            }
            Purpose::FixBrief(task) => {
                Call::Decide(task, Decision::Redelegate { note: None, brief: Some(whole) })
            }
            Purpose::Comment(task, comment) => {
                Call::Annotate(task, Annotation::Comment(Comment { text, ..comment }))
            }
            Purpose::Rule(task, remark, kind) => {
                let ruling = match kind {
                    RulingKind::Accept => Ruling::Accepted { reason: text },
                    RulingKind::Narrow => Ruling::Narrowed { to: text },
                    RulingKind::Reject => Ruling::Rejected { reason: text },
                };
                Call::Annotate(task, Annotation::Rule { remark, ruling })
            }
        };
        self.deck.call(call);
    }
}
