//! Takes in events from the supervisor, and the results of effects.

use super::App;
use crate::api::{
    Approval, Configured, Decision, Delegated, Error, Overview, ProposedCommand, Result, Shown,
    Tally, WatchEvent,
};
use crate::task::{
    Attention, Obstacle, State, Task, TestRuling, Workflow, WorkflowKind, WorkflowStatus,
};
use crate::tui::briefs::SheetKey;
use crate::tui::deck::{News, Screen};
use crate::tui::message::{Call, Effect, Message, Use};
use crate::tui::overlay::{Overlay, Pager, Pick, Picker, PickerRow, Purpose};
use crate::tui::{approve, badge, conversation, decide, served, text};
use crate::{brief, config, evidence};

impl App {
    /// Takes one message from the runtime. Returns whether the screen may have changed.
    pub fn update(&mut self, message: Message) -> bool {
        let deck = &mut self.deck;
        let screens = &mut self.screens;
        match message {
            Message::Event(WatchEvent::Output) => {
                deck.logs.touch();
                return false;
            }
            Message::TypingPaused(serial) => {
                self.stray.pause(serial);
                return false;
            }
            Message::Echo => {
                deck.logs.touch_typed();
                return false;
            }
            Message::Pages(replies) => {
                let changed = replies.iter().any(|reply| reply.page.is_some());
                if deck.logs.receive(replies) {
                    deck.no_match();
                }
                return changed;
            }
            Message::Event(event) => self.event(event),
            Message::Disconnected => self.connected = false,
            Message::Busy(label, true) => self.busy.push(label),
            Message::Busy(label, false) => {
                let at = self.busy.iter().position(|busy| *busy == label);
                at.into_iter().for_each(|at| drop(self.busy.remove(at)));
            }
            Message::Note(text) => deck.say(News::Good, text),
            Message::Failed(error) => self.fail(error),
            Message::Surveyed(mut survey) => {
                // Settings that are being tried are not on disk yet.
                survey.configured |= deck.survey.configured && !self.busy.is_empty();
                deck.survey = survey;
            }
            Message::Configured(configured) => self.configured(&configured),
            Message::Elsewhere(tallies) => deck.elsewhere = tallies,
            Message::Repositories(tallies) => self.offer_repositories(tallies),
            Message::Files(files) => deck.files = files,
            Message::Themes(themes) => {
                let entry = |(name, theme)| PickerRow::new(name, "", Pick::Theme(Box::new(theme)));
                deck.overlays.push(Picker::open("Theme", themes.into_iter().map(entry).collect()));
            }
            Message::Drafts(drafts) => screens.briefs.listed(drafts),
            Message::Drafted(draft) => {
                self.go(Screen::Briefs);
                self.screens.briefs.open(draft, &mut self.deck);
            }
            Message::SaveDue => screens.briefs.sheets.save(deck),
            Message::Saved(key, result) => screens.briefs.sheets.saved(key, result, deck),
            Message::Read { key, text, tried, readings } => {
                screens.briefs.sheets.read(key, &text, tried, readings)
            }
            Message::ReadLater { text, tried, readings } => {
                if let Some(Overlay::Text(text_box)) = deck.overlays.first_mut() {
                    text_box.read(&text, tried, readings);
                }
            }
            Message::Delegated(keys, result) => self.delegated(&keys, result),
            Message::Shown(purpose, shown) => self.shown(purpose, &shown),
            Message::Span(task, span) => screens.verify.receive_span(task, span),
            Message::Seed(purpose, seed) => self.seed(&purpose, seed),
            Message::Advised(task, text) => screens.verify.advised(task, text, deck),
            Message::GateRead(approving) => decide::adopt_gate(approving, deck),
            Message::LandingWarning(task, warning) => approve::warn(task, warning, deck),
            Message::Approved(approvals) => self.approved(approvals),
            Message::Decided(Decision::RerunIfEdited, task)
                if *task.state() != State::Verifying => {}
            Message::Decided(decision, task) => {
                if let Decision::Revise { text, .. } = &decision {
                    screens.briefs.sheets.used(text, deck);
                    deck.unsent.forget(&Purpose::Revise(task.id));
                }
                deck.say(News::Good, decided(&decision, &task));
            }
            Message::Handover(task, handover) => {
                deck.effects.push(Effect::HandOver(task, handover))
            }
            Message::Visiting(task, visit, handover) => {
                deck.effects.push(Effect::Visit(task, visit, handover))
            }
            Message::Behind(tasks) => decide::update_all(tasks, deck),
            Message::AppStarted(task, app) => served::started(task, app, deck),
            Message::AppEnded(task, fault) => served::ended(task, fault, deck),
            Message::Started(workflow) => self.started(*workflow),
            Message::Backlog { findings, history, rates } => {
                screens.backlog.receive(findings, history, rates)
            }
            Message::Edited(text) => match deck.overlays.last_mut() {
                Some(overlay) => overlay.edit(|editor| editor.replace_all(&text)),
                None => screens.briefs.replace(&text, deck),
            },
            Message::Diff(ticket, reply) => screens.verify.receive_diff(&ticket, &reply, deck),
        }
        self.sync();
        true
    }

    /// Shows how each command went, if any did not simply pass.
    fn configured(&mut self, configured: &Configured) {
        let wrote = format!("Wrote {}", config::PATH);
        if configured.commands().any(|proposed| proposed.remark().is_some()) {
            let commands = configured.with_outputs().into_iter().map(describe);
            let report = commands.chain(configured.warning()).collect();
            self.deck.overlays.push(Pager::markdown(&wrote, report));
        }
        self.deck.say(News::Good, wrote);
    }

    fn offer_repositories(&mut self, tallies: Vec<Tally>) {
        let rows: Vec<_> = tallies.iter().map(repository_row).collect();
        self.deck.elsewhere = tallies;
        if rows.is_empty() {
            return self.deck.say(News::Plain, "No other repository has had a task yet.");
        }
        self.deck.overlays.push(Picker::open("Switch to", rows));
    }

    fn fail(&mut self, error: Error) {
        self.deck.unsent.refused();
        self.deck.fail(error);
    }

    fn event(&mut self, event: WatchEvent) {
        match event {
            WatchEvent::Overview(overview) => self.overview(overview),
            WatchEvent::Task(task) => self.task(*task),
            WatchEvent::Workflow(workflow) => self.workflow_changed(*workflow),
            WatchEvent::Drafts => self.deck.call(Call::Drafts),
            WatchEvent::Findings(count) => {
                self.deck.findings = count;
                self.screens.backlog.outdate();
            }
            WatchEvent::SpentToday(usage) => self.deck.spent = usage,
            WatchEvent::Trying(step) => self.deck.say(News::Plain, format!("Trying {step}")),
            WatchEvent::Output => {}
        }
    }

    fn overview(&mut self, overview: Overview) {
        let deck = &mut self.deck;
        deck.tasks = overview.tasks.into_iter().map(|task| (task.id, task)).collect();
        deck.workflows = overview.workflows.into_iter().map(|flow| (flow.id, flow)).collect();
        deck.ended.extend(overview.ended.into_iter().map(|task| (task.id, task)));
        deck.ended.retain(|id, _| !deck.tasks.contains_key(id));
        deck.findings = overview.findings;
        deck.spent = overview.spent_today;
        self.connected = true;
        deck.logs.touch();
        deck.call(Call::Drafts);
        self.screens.briefs.sheets.outdate();
        self.screens.verify.resume(deck);
        self.screens.backlog.outdate();
    }

    fn task(&mut self, task: Task) {
        let before = if task.state().is_finished() {
            self.deck.ended.insert(task.id, task.clone());
            self.deck.saw_an_end = true;
            if self.deck.served.contains_key(&task.id) {
                self.deck.effects.push(Effect::StopApp(task.id));
            }
            self.deck.tasks.remove(&task.id)
        } else {
            self.deck.ended.remove(&task.id);
            self.deck.tasks.insert(task.id, task.clone())
        };
        if before.is_none() || task.state().is_finished() {
            // A task that is reopened leaves the history.
            self.screens.backlog.outdate();
            self.screens.briefs.sheets.outdate();
        }
        let moved = before.is_none_or(|before| before.state() != task.state());
        if moved && self.deck.attention(&task) == Attention::NeedsPerson {
            let text = format!("{}: {}", badge::name(&task), badge::task(&task, &self.theme));
            self.deck.effects.push(Effect::Notify(text));
        }
        self.deck.logs.touch();
        self.screens.verify.changed(&task, &self.deck);
    }

    fn workflow_changed(&mut self, workflow: Workflow) {
        let before = self.deck.workflows.get(&workflow.id).map(|before| &before.status);
        if before != Some(&workflow.status) && workflow.status != WorkflowStatus::Running {
            let badge = badge::workflow(&workflow, &self.theme);
            let text = format!("{}: {badge}", conversation::name(&workflow));
            self.deck.effects.push(Effect::Notify(text));
        }
        self.deck.workflows.insert(workflow.id, workflow);
    }

    fn started(&mut self, workflow: Workflow) {
        let id = workflow.id;
        let kind = workflow.kind;
        self.deck.workflows.entry(id).or_insert(workflow);
        if self.is_typing() {
            return;
        }
        if kind == WorkflowKind::Plan {
            self.go(Screen::Briefs);
            self.screens.briefs.select_plan(id);
        } else {
            self.go(Screen::Backlog);
            self.screens.backlog.select_workflow(id);
        }
    }

    fn delegated(&mut self, keys: &[SheetKey], result: Result<Delegated>) {
        let sheets = &mut self.screens.briefs.sheets;
        let Delegated { tasks, warnings } = match result {
            Ok(delegated) => delegated,
            Err(error) => {
                sheets.refused(keys);
                return self.fail(error);
            }
        };
        sheets.remove(keys);
        let none_left = sheets.iter().next().is_none();
        if keys.is_empty() {
            self.deck.unsent.forget_one_liners();
        }
        if none_left && self.deck.screen == Screen::Briefs && self.deck.overlays.is_empty() {
            self.go(Screen::Workers);
            if let Some(first) = tasks.first() {
                // Its event may still be on its way.
                self.deck.tasks.entry(first.id).or_insert_with(|| first.clone());
                self.screens.workers.focus(first.id);
            }
        }
        let names: Vec<_> = tasks.iter().map(badge::name).collect();
        let warnings: String = warnings.iter().map(|warning| format!("\n! {warning}")).collect();
        self.deck.say(News::Good, format!("Delegated {}{warnings}", names.join(", ")));
    }

    fn shown(&mut self, purpose: Use, shown: &Shown) {
        match purpose {
            Use::Screen => {
                self.screens.verify.receive(shown);
                self.screens.backlog.preview().receive(shown);
                self.screens.inbox.preview().receive(shown);
            }
            Use::Reading => self.deck.overlays.push(decide::dossier(shown)),
            Use::Approving => approve::caution(&shown.dossier, &mut self.deck),
            Use::Reaching => self.reach(shown.dossier.task.clone()),
            Use::Logs => self.deck.overlays.push(decide::logs(shown)),
        }
    }

    fn seed(&mut self, purpose: &Purpose, seed: Result<String>) {
        let Some(Overlay::Text(text_box)) = self.deck.overlays.last_mut() else { return };
        match seed {
            _ if text_box.purpose != *purpose || !text_box.is_waiting() => {}
            Ok(seed) => text_box.seed(&seed, &self.deck.unsent),
            Err(error) => {
                self.deck.overlays.pop();
                self.deck.fail(error);
            }
        }
    }

    /// Says what landed, and why the first that did not was refused.
    fn approved(&mut self, approvals: Vec<Approval>) {
        let mut news = Vec::new();
        let mut refusal = None;
        for Approval { task, refused } in approvals {
            match (refused, task.state()) {
                (Some(error), _) if refusal.is_none() => {
                    refusal = Some(abridged(error, &task).or_advice(&task))
                }
                (Some(_), _) => news.push(format!("{} did not land either", task.id)),
                (None, State::Landed { commit, .. }) => {
                    let name = badge::name(&task);
                    news.push(format!("Landed {name} on {} as {}", task.target, commit.short()));
                }
                (None, _) => news.extend(
                    task.open_pull()
                        .map(|pull| format!("Pushed {} to {}", badge::name(&task), pull.url)),
                ),
            }
        }
        match refusal {
            Some(error) => {
                news.insert(0, error.message.clone());
                self.fail(Error { message: news.join("\n"), ..error });
            }
            None if news.is_empty() => {}
            None => self.deck.say(News::Good, news.join("\n")),
        }
    }
}

/// A refused landing's error with only the gist of the output, since a notice has few rows.
fn abridged(error: Error, task: &Task) -> Error {
    const LINES: usize = 2;
    let output = match task.state().obstacle() {
        Some(Obstacle::Gate { output, held_out: false, .. } | Obstacle::Hook { output }) => output,
        _ => return error,
    };
    match error.message.strip_suffix(output) {
        Some(lead) => {
            Error { message: lead.to_owned() + &evidence::gist(output, LINES).join("\n"), ..error }
        }
        None => error,
    }
}

fn repository_row(tally: &Tally) -> PickerRow {
    let counts = [("◆", tally.needing), ("●", tally.going_on)];
    let counts = counts.iter().filter(|(_, count)| *count > 0);
    let counts: String = counts.map(|(symbol, count)| format!(" {symbol}{count}")).collect();
    let place = text::cut_path(&tally.checkout.to_string_lossy(), 44);
    PickerRow::new(tally.name() + &counts, place, Pick::Repository(tally.checkout.clone()))
}

fn decided(decision: &Decision, task: &Task) -> String {
    let outcome = match decision {
        _ if *task.state() == State::Escalated => "is escalated".into(),
        Decision::RuleOnTest { ruling: TestRuling::Reject, .. } => {
            "no longer has to pass that test".into()
        }
        Decision::RuleOnTest { ruling: TestRuling::Keep, .. } => {
            "keeps that test, and is being verified again".into()
        }
        Decision::Redelegate { .. } | Decision::RuleOnTest { ruling: TestRuling::Send, .. } => {
            format!("is sent back for {}", task.attempts())
        }
        // The verdict may come while these still show, so they say only what was done.
        Decision::Rerun => "was sent to its checks again".into(),
        Decision::RerunIfEdited => "has your edit".into(),
        Decision::AddCheck { .. } => "has that check".into(),
        Decision::Drop { .. } | Decision::DropLines(_) => "no longer has that change".into(),
        Decision::Update => format!("is being updated from {}", task.target),
        Decision::Revise { .. } => "starts again with the revised brief".into(),
        Decision::Resume { .. } if task.log.is_none() => "starts now".into(),
        Decision::Resume { .. } => "goes on".into(),
        Decision::Reopen => "is open again".into(),
        Decision::Undo => "is undone".into(),
        Decision::Escalate | Decision::Cancel => format!("is {}", task.state().name()),
    };
    let waits = if task.state().awaits_answer() { ", and waits for your answer" } else { "" };
    format!("{} {outcome}{waits}", task.id)
}

/// How a proposed command went, as Markdown.
fn describe((proposed, output): (&ProposedCommand, &str)) -> String {
    let remark = proposed.remark().unwrap_or_else(|| "passed".to_owned());
    let heading =
        format!("{} {} {remark}\n\n", proposed.symbol(), brief::code_span(&proposed.command));
    if output.is_empty() { heading } else { format!("{heading}{}\n\n", brief::block(output)) }
}
