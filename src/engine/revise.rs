//! Giving a task a new brief.

use super::lock::TaskGuard;
use super::{Caller, Engine, after, fix, reading};
use crate::api::{Error, Result};
use crate::brief::Brief;
use crate::task::{Action, Dossier, Event, Outset, Phase, Task, TaskId};

pub async fn revise(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    text: String,
    keep_work: bool,
    tier_up: bool,
) -> Result<Task> {
    let _guard = TaskGuard::for_action(engine, id, Action::Revise).await?;
    let old = engine.board().dossier(id)?;
    let candidates = read(engine, caller, &old, text, tier_up)?;
    let [candidate] = candidates.as_slice() else {
        return Err(Error::input(
            "A task is revised with one brief. To split it, delegate the parts and cancel it.",
        ));
    };
    reading::accept(&candidates)?;
    engine.work(id).save().await?;

    let mut board = engine.board();
    let waits_on =
        |id| board.open.get(&id).map(|open| open.dossier.task.after.clone()).unwrap_or_default();
    if after::reaches(candidate.after_ids(id), id, waits_on) {
        return Err(Error::input(after::CYCLE));
    }
    let history = board.store.history_length()?;
    board.adopt(id, caller);
    board.change(id, |change| {
        candidate.write_to(change, id);
        if candidate.brief.after.is_empty() {
            change.task.after = old.task.after;
        }
        start_over(change, keep_work);
        change.outset = change.task.base.clone().map(|base| Outset { base, history });
        change.task.life.max_attempts = caller.settings.max_attempts;
        change.note("Revised");
        change.apply(Event::Revise)
    })
}

/// The briefs in a text, as the task would get them.
pub fn read(
    engine: &Engine,
    caller: &Caller,
    old: &Dossier,
    text: String,
    tier_up: bool,
) -> Result<Vec<reading::Candidate>> {
    reading::read_with(engine, caller, &[text.into()], |new| inherit(new, old, tier_up))
}

/// What the new brief does not choose stays as it was.
fn inherit(new: &mut Brief, old: &Dossier, tier_up: bool) {
    if new.role.is_none() {
        new.role.clone_from(&old.brief.role);
    }
    if new.tier.is_none() && new.agent.is_none() && new.model.is_none() {
        new.tier.clone_from(&old.brief.tier);
        new.agent.clone_from(&old.brief.agent);
        new.model.clone_from(&old.brief.model);
    }
    if tier_up {
        let above = if old.task.tier == "fast" { "lightweight" } else { "primary" };
        new.tier = Some(above.to_owned());
        new.model = None;
    }
}

/// Forgets what belonged to the last brief, but for its attempts and what they cost.
fn start_over(dossier: &mut Dossier, keep_work: bool) {
    dossier.revision += 1;
    dossier.next = Phase::Begin;
    dossier.override_reason = None;
    dossier.earlier_usage = dossier.task.usage;
    dossier.conversations.clear();
    dossier.exam = None;
    dossier.follow_ups.clear();
    dossier.refused_by.clear();
    let task = &mut dossier.task;
    if !keep_work {
        dossier.conflicts.clear();
        task.base = None;
        task.snapshot = None;
        task.files_changed = 0;
        task.lines_changed = 0;
    } else if task.snapshot.is_some() {
        dossier.follow_ups.push(fix::KEPT_WORK.to_owned());
    }
}
