//! The commands that act on a task, whichever screen it is on.

use itertools::Itertools;

use super::command::{Availability, Command, Keymap, require};
use super::deck::{Deck, News};
use super::log::LogSource;
use super::message::{Approving, Call, Effect, Use, Visit};
use super::overlay::{Overlay, Pager, Pick, Picker, PickerRow, Purpose};
use super::text::{self, Row};
use super::theme::Theme;
use super::{approve, badge};
use crate::api::{Decision, Hint, Shown, Start, Steer};
use crate::config::Land;
use crate::task::{Action, HistoryEntry, LogFile, State, Task, TaskId};

/// The commands that take each action of [`Task::allows`]. A search from either side takes the first.
const ACTIONS: &[(Action, Command)] = &[
    (Action::Show, Command::Dossier),
    (Action::Diff, Command::Open),
    (Action::Allow, Command::Allow),
    (Action::Deny, Command::Deny),
    (Action::Message, Command::Message),
    (Action::Answer, Command::Answer),
    (Action::Resume, Command::Resume),
    (Action::Rerun, Command::Rerun),
    (Action::Rerun, Command::AddCheck),
    (Action::Visit, Command::Shell),
    (Action::Visit, Command::RunApp),
    (Action::Review, Command::Review),
    (Action::Redelegate, Command::Redelegate),
    (Action::Redelegate, Command::DraftFix),
    (Action::HandOn, Command::HandOn),
    (Action::Update, Command::Update),
    (Action::Escalate, Command::Escalate),
    (Action::Revise, Command::Revise),
    (Action::TakeOver, Command::TakeOver),
    // One key does both, and asks for a reason where that is needed.
    (Action::Override, Command::Approve),
    (Action::Approve, Command::Approve),
    (Action::Override, Command::Propose),
    (Action::AdoptGate, Command::AdoptGate),
    (Action::Cancel, Command::Cancel),
    (Action::Undo, Command::Revert),
    (Action::Reopen, Command::Reopen),
];

pub fn action_of(command: Command) -> Option<Action> {
    ACTIONS.iter().find(|(_, taking)| *taking == command).map(|(action, _)| *action)
}

fn command_for(action: Action) -> Option<Command> {
    ACTIONS.iter().find(|(taken, _)| *taken == action).map(|(_, command)| *command)
}

pub fn permits(task: &Task, action: Action) -> Availability {
    task.allows(action).map_err(|refusal| format!("{} {refusal}.", task.id))
}

/// Whether the selected task allows a command. One that acts on no task is always allowed.
pub fn check(command: Command, task: Option<&Task>) -> Availability {
    let task = task.ok_or("No task is selected.");
    match action_of(command) {
        Some(action) => permits(task?, action),
        None if command == Command::Logs => require(task?.log.is_some(), "No agent has run yet."),
        None if command == Command::Redesign => {
            require(*task?.state() == State::Escalated, "Only an escalated task is redesigned.")
        }
        None => Ok(()),
    }
}

/// The commands that the task advises, best first.
pub fn advised(task: &Task) -> Vec<Command> {
    task.advice().iter().filter_map(|advice| command_for(advice.action)).collect()
}

/// Each hint beside its key or, where the interface has none, its command line.
pub fn hint_rows(hints: &[Hint], keys: &Keymap, theme: &Theme, width: usize) -> Vec<Row> {
    let rows = |hint: &Hint| {
        let way = match hint {
            Hint::Act { action: Action::Doctor, .. } => "briefdeck doctor".into(),
            Hint::Act { task, action: Action::Retarget, .. } => {
                format!("briefdeck approve {} --branch NAME", task.0)
            }
            Hint::Act { task, action, .. } => {
                format!("{} on {task}", keys.label(command_for(*action)?))
            }
            Hint::ListTasks => keys.label(Command::Workers),
            Hint::StopSupervisor => "briefdeck stop".into(),
            Hint::TryDemo => "briefdeck demo".into(),
        };
        Some(text::marked(&format!("{way}  "), theme.accent, hint.effect(), width))
    };
    hints.iter().filter_map(rows).flatten().collect()
}

pub fn run(command: Command, task: &Task, deck: &mut Deck) {
    let id = task.id;

    match (command, task.state().question()) {
        (Command::Allow | Command::Deny, Some(question)) => {
            let answer =
                Steer::Answer { question: question.id.clone(), allow: command == Command::Allow };
            deck.call(Call::Steer(id, answer));
        }
        (Command::Message, _) => deck.ask(Purpose::Message(id), ""),
        (Command::Answer, _) => deck.ask(Purpose::Answer(id), ""),
        (Command::Resume, _) => deck.decide(id, Decision::Resume { note: None }),
        (Command::Rerun, _) => deck.decide(id, Decision::Rerun),
        (Command::HandOn, _) => deck.decide(id, Decision::Redelegate { note: None, brief: None }),
        (Command::AddCheck, _) => deck.ask(Purpose::AddCheck(id), ""),
        (Command::Shell, _) => deck.call(Call::Visit(id, Visit::Shell)),
        (Command::RunApp, _) => super::served::offer(id, deck),
        (Command::Approve, _) => approve::ask(std::slice::from_ref(task), None, deck),
        (Command::Propose, _) => {
            approve::ask(std::slice::from_ref(task), Some(Land::PullRequest), deck)
        }
        (Command::AdoptGate, _) => {
            deck.effects.extend(approve::of(task).map(Call::ReadGate).map(Effect::Call))
        }
        (Command::Escalate, _) => {
            let text = "That gives up on its brief. The work is kept, and goes on only under a revised brief or by your own hand.";
            let text = format!("{}\n{text}", task.title);
            deck.confirm(format!("Escalate {id}?"), text, Call::Decide(id, Decision::Escalate));
        }
        (Command::Update, _) => {
            let text = format!(
                "The tip of {} is merged into the work. The Worker gets any conflicts, and no attempt is spent.",
                task.target
            );
            deck.confirm(format!("Update {id}?"), text, Call::Decide(id, Decision::Update));
        }
        (Command::UpdateAll, _) => deck.call(Call::FindBehind),
        (Command::Reopen, _) => {
            let text = "Work that was handed in is verified again, and a Worker that was cut short goes on.";
            let text = format!("{}\n{text}", task.title);
            deck.confirm(format!("Reopen {id}?"), text, Call::Decide(id, Decision::Reopen));
        }
        (Command::Revert, _) => {
            let text = format!("{}\nA revert commit is added to its branch.", badge::name(task));
            deck.confirm(format!("Undo {id}?"), text, Call::Decide(id, Decision::Undo));
        }
        (Command::Review, _) => deck.call(Call::Review(id)),
        (Command::DraftFix, _) => deck.call(Call::Advise(id)),
        (Command::Redesign, _) => deck.call(Call::Start(Start::Redesign { task: id })),
        (Command::Revise, _) => deck.ask_seeded(Purpose::Revise(id)),
        (Command::Cancel, _) => {
            let text = format!("{}\nIts work is kept, and shows in the Backlog.", task.title);
            let left =
                task.open_pull().map(|pull| format!(" Pull request {} stays open.", pull.number));
            let text = text + &left.unwrap_or_default();
            deck.confirm(format!("Cancel {id}?"), text, Call::Decide(id, Decision::Cancel));
        }
        (Command::TakeOver, _) => {
            let text = "Any Worker stops, and this terminal opens in its worktree. When you exit, the work is verified again.";
            let text = format!("{}\n{text}", task.title);
            deck.confirm(format!("Take {id} over?"), text, Call::TakeOver(id));
        }
        (Command::Dossier, _) => deck.call(Call::Show(id, Use::Reading)),
        (Command::Logs, _) => deck.call(Call::Show(id, Use::Logs)),
        _ => {}
    }
}

/// Asks before updating the tasks whose targets have moved.
pub fn update_all(ids: Vec<TaskId>, deck: &mut Deck) {
    if ids.is_empty() {
        return deck.say(News::Plain, "No task's target has moved.");
    }
    let text = format!(
        "{}\nEach gets its target's tip. Its Worker gets any conflicts, and goes on if it was paused. No attempt is spent.",
        ids.iter().join(", ")
    );
    deck.confirm(format!("Update {}?", text::count(ids.len(), "task")), text, Call::Update(ids));
}

/// Opens the fix brief, on the Advisor's draft if there is one.
pub fn redelegate(task: &Task, advice: Option<&str>, deck: &mut Deck) {
    let id = task.id;
    if task.redelegating_escalates() {
        let text = "This was its last attempt, so sending it back escalates it. Revise the brief from there.";
        let call = Call::Decide(id, Decision::Redelegate { note: None, brief: None });
        return deck.confirm(format!("Escalate {id}?"), text, call);
    }
    match advice {
        Some(advice) => deck.ask(Purpose::FixBrief(id), advice),
        None => deck.ask_seeded(Purpose::FixBrief(id)),
    }
}

/// Shows the gate that an approval would adopt, and asks for a yes or a reason.
pub fn adopt_gate(approving: Approving, deck: &mut Deck) {
    let Some((task, gate)) = deck.tasks.get(&approving.task).zip(approving.gate.as_ref()) else {
        return;
    };
    if task.allows(Action::Approve).is_err() {
        return deck.ask(Purpose::Reason(approving), "");
    }
    let title = format!("Land {} on {} under this gate?", task.id, task.target);
    let text = format!(
        "{gate}\nIt is the gate in your settings. It replaces the one from delegation and the target's own, and that is recorded."
    );
    deck.confirm(title, text, Call::Approve(approving));
}

/// The task's standing, its brief and its history, to read.
pub fn dossier(Shown { dossier, history, .. }: &Shown) -> Overlay {
    let task = &dossier.task;
    let zone = jiff::tz::TimeZone::system();
    let entry = |HistoryEntry { at, text }: &HistoryEntry| {
        format!("- {}  {text}\n", at.to_zoned_datetime(zone.clone()).strftime("%b %d %H:%M"))
    };
    let reason = task.state().reason().map(|reason| format!("{reason}\n\n")).unwrap_or_default();
    let worktree = task.worktree.as_ref().map(|path| format!("\nWorktree: `{}`\n", path.display()));
    let history: String = history.iter().map(entry).collect();
    let brief = dossier.brief.text.trim_end();
    let text = format!("{reason}{brief}\n\n# History\n{history}{}", worktree.unwrap_or_default());
    Pager::markdown(badge::name(task), text)
}

pub fn logs(Shown { dossier, .. }: &Shown) -> Overlay {
    let entry = |(turn, log): (usize, &LogFile)| {
        let label = format!("{} · attempt {}", log.role, log.attempt);
        PickerRow::new(label, format!("turn {}", turn + 1), Pick::Log(LogSource::agent(log, false)))
    };
    let entries = dossier.logs.iter().enumerate().rev().map(entry).collect();
    Picker::open(format!("Logs of {}", badge::name(&dossier.task)), entries)
}

/// The last step of revising: where the next attempt starts, and on which tier.
pub fn revise(task: TaskId, text: &str) -> Overlay {
    let ways = [
        ("Start again from the base", false, false),
        ("Keep the work so far", true, false),
        ("Start again from the base, a tier up", false, true),
        ("Keep the work so far, a tier up", true, true),
    ];
    let entry = |(label, keep_work, tier_up)| {
        let decision = Decision::Revise { text: text.into(), keep_work, tier_up };
        PickerRow::new(label, "", Pick::Call(Call::Decide(task, decision)))
    };
    Picker::open(format!("Revise {task}"), ways.map(entry).into())
}
