//! The question before a landing, for one task or several, whichever screen asks it.

use itertools::Itertools;

use super::badge;
use super::command::Command;
use super::deck::Deck;
use super::message::{Approving, Call, Use};
use super::overlay::{Confirm, Overlay, Purpose};
use super::text::count;
use crate::config::Land;
use crate::engine::branch_stem;
use crate::task::{Action, Dossier, Task, TaskId};

/// An approval of the task's work as the interface now shows it.
pub fn of(task: &Task) -> Option<Approving> {
    Some(Approving { task: task.id, seen: task.snapshot.clone()?, ..Approving::default() })
}

/// Asks for a yes or, where a single task needs one, for a reason.
pub fn ask(chosen: &[Task], land: Option<Land>, deck: &mut Deck) {
    if let [task] = chosen
        && task.allows(Action::Approve).is_err()
    {
        let land = land.or(Some(way_out(task, deck)));
        let approving = of(task).map(|approving| Approving { land, ..approving });
        return approving
            .into_iter()
            .for_each(|approving| deck.ask(Purpose::Reason(approving), ""));
    }
    let tasks = with_those_beneath(chosen, deck);
    let Some(mut approving) = tasks.first().and_then(of) else { return };
    approving.along =
        tasks[1..].iter().filter_map(|task| Some((task.id, task.snapshot.clone()?))).collect();

    approving.updates_pulls = tasks.iter().all(|task| task.open_pull().is_some());
    approving.land = land.or(tasks.iter().map(|task| way_out(task, deck)).all_equal_value().ok());

    let title = question(&approving, deck);
    let text = summary(&approving, deck);
    let unchosen = tasks.iter().filter(|task| chosen.iter().all(|one| one.id != task.id));
    let cautions = unchosen.map(|task| format!("{} lands too, since it lies beneath", task.id));
    let clashes = tasks
        .iter()
        .tuple_combinations()
        .filter(|(one, other)| one.clashes.with.contains(&other.id));
    let clashes = clashes.map(|(one, other)| {
        format!("{} conflicts with {}, and will not land after it", other.id, one.id)
    });
    let cautions = cautions.chain(clashes);
    let confirm = Confirm {
        title,
        text,
        cautions: cautions.collect(),
        if_landed: Vec::new(),
        call: Call::Approve(approving),
    };
    deck.overlays.push(Overlay::Confirm(confirm));
    for task in &tasks {
        deck.call(Call::Show(task.id, Use::Approving));
    }
    for task in
        tasks.iter().filter(|task| task.open_pull().is_none()).unique_by(|task| &task.target)
    {
        deck.call(Call::LandingWarning(task.id));
    }
}

/// The commands that would send the approval another way.
pub fn other_ways(approving: &Approving) -> &'static [Command] {
    match (approving.land, approving.draft) {
        _ if approving.updates_pulls => &[],
        (Some(Land::PullRequest), false) => {
            &[Command::AsDraft, Command::AsLanding, Command::OtherBranch]
        }
        (Some(Land::PullRequest), true) => {
            &[Command::AsPull, Command::AsLanding, Command::OtherBranch]
        }
        _ => &[Command::AsPull, Command::OtherBranch],
    }
}

/// Asks the same question for the way that `command` chooses.
pub fn redirect(mut confirm: Confirm, command: Command, deck: &mut Deck) {
    if let Call::Approve(approving) = &mut confirm.call {
        let is_landing = command == Command::AsLanding;
        approving.land = Some(if is_landing { Land::Branch } else { Land::PullRequest });
        approving.draft = command == Command::AsDraft;
        confirm.title = question(approving, deck);
        confirm.text = summary(approving, deck);
    }
    deck.overlays.push(Overlay::Confirm(confirm));
}

fn way_out(task: &Task, deck: &Deck) -> Land {
    task.way_out(task.on.and_then(|parent| deck.tasks.get(&parent)), deck.survey.land)
}

fn base_of<'a>(task: &'a Task, deck: &'a Deck) -> &'a str {
    let beneath = task.on.and_then(|parent| deck.tasks.get(&parent)?.open_pull());
    let earlier = task.destination.as_ref().map(|destination| &destination.base);
    beneath.map(|pull| &pull.branch).or(earlier).unwrap_or(&task.target)
}

fn question(approving: &Approving, deck: &Deck) -> String {
    let ids = approving.tasks();
    let tasks: Vec<_> = ids.iter().filter_map(|id| deck.tasks.get(id)).collect();
    let which = ids.iter().join(", ");
    let draft = if approving.draft { "draft " } else { "" };
    match (approving.land, tasks.as_slice()) {
        (None, _) => format!("Approve {which}, some as pull requests?"),
        (Some(Land::Branch), _) => {
            format!(
                "Land {which} on {}?",
                tasks.iter().map(|task| &task.target).unique().join(" and ")
            )
        }
        (_, [task]) if let Some(pull) = task.open_pull() => {
            format!("Push {which} to pull request {}?", pull.number)
        }
        (_, [task]) => {
            format!("Open a {draft}pull request for {which}, onto {}?", base_of(task, deck))
        }
        _ if approving.updates_pulls => format!("Push {which} to their pull requests?"),
        _ => format!("Open {draft}pull requests for {which}?"),
    }
}

/// How each task stands, and the branch that it would be pushed to.
fn summary(approving: &Approving, deck: &Deck) -> String {
    let tasks = approving.tasks().into_iter().filter_map(|id| deck.tasks.get(&id));
    let entries = tasks.map(|task| {
        let is_pushed = approving.land.unwrap_or_else(|| way_out(task, deck)) == Land::PullRequest;
        let push =
            if is_pushed { format!("\nPushes to {}", head_of(task, deck)) } else { String::new() };
        match approving.along.is_empty() {
            true => format!("{}\n{}{push}", task.title, standing(task)),
            false => format!("{} · {}{push}", badge::name(task), standing(task)),
        }
    });
    entries.format("\n").to_string()
}

/// The branch that it has been pushed to, or else the name that the setting gives.
fn head_of(task: &Task, deck: &Deck) -> String {
    let earlier = task.destination.as_ref().filter(|_| task.pull.is_none());
    let known =
        task.open_pull().map(|pull| &pull.branch).or(earlier.map(|earlier| &earlier.branch));
    let by_setting = || branch_stem(&deck.survey.github, &task.title, &task.id.0.to_string());
    known.cloned().unwrap_or_else(by_setting)
}

/// Adds to the open question what speaks against landing this task.
pub fn warn(task: TaskId, warning: String, deck: &mut Deck) {
    if let Some(Overlay::Confirm(Confirm { call: Call::Approve(approving), if_landed, .. })) =
        deck.overlays.last_mut()
        && approving.tasks().contains(&task)
        && !if_landed.contains(&warning)
    {
        if_landed.push(warning);
    }
}

/// Adds to the open question what a task's dossier says that the person may have overlooked.
pub fn caution(dossier: &Dossier, deck: &mut Deck) {
    let task = &dossier.task;
    let Some(attempt) = dossier.attempt() else { return };
    let unticked = dossier.brief.criteria.iter().filter(|item| !attempt.ticked.contains(*item));
    let rivals = deck.runners(task).filter(|runner| runner.id != task.id);
    let counted = [
        (unticked.count(), "checklist item", "not ticked"),
        (attempt.comments.len(), "comment", "will not reach the Worker"),
        (rivals.count(), "other runner", "will be cancelled"),
    ];
    if let Some(Overlay::Confirm(Confirm { call: Call::Approve(approving), cautions, .. })) =
        deck.overlays.last_mut()
        && approving.tasks().contains(&task.id)
    {
        let whose =
            if approving.along.is_empty() { String::new() } else { format!("{}: ", task.id) };
        for (number, noun, fate) in counted.into_iter().filter(|(number, ..)| *number > 0) {
            cautions.push(format!("{whose}{} {fate}", count(number, noun)));
        }
    }
}

/// Each task after the waiting ones that it is stacked on, without which it cannot land.
fn with_those_beneath(chosen: &[Task], deck: &Deck) -> Vec<Task> {
    let stacks = chosen.iter().flat_map(|task| {
        let stack = std::iter::successors(Some(task), |above| {
            deck.tasks.get(&above.on?).filter(|parent| parent.allows(Action::Approve).is_ok())
        });
        stack.collect::<Vec<_>>().into_iter().rev()
    });
    stacks.unique_by(|task| task.id).cloned().collect()
}

fn standing(task: &Task) -> String {
    let verdict = task.life.verdict.map(badge::verdict).unwrap_or_default();
    format!("{verdict} · {}", count(task.files_changed, "file"))
}
