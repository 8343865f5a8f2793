//! A person's decisions on a task, other than approving it.

use super::board::{Change, refused};
use super::{Caller, Engine, after, fix, reading};
use crate::agent::{self, Control};
use crate::api::{Decision, Error, Handover, Options, Result, Source, Steer};
use crate::task::{Event, Obstacle, Pause, PauseKind, Refusal, State, Step, Task, TaskId};

/// From the weakest to the strongest.
const TIERS: [&str; 3] = ["fast", "lightweight", "primary"];

impl Engine {
    pub async fn decide(&self, caller: &Caller, id: TaskId, decision: Decision) -> Result<Task> {
        match decision {
            Decision::Rerun => self.rerun(caller, id).await,
            Decision::Redelegate { note, brief } => self.redelegate(caller, id, note, brief).await,
            Decision::Update => {
                self.requeue(caller, id, Event::Continue, |change| update(change, None)).await
            }
            Decision::Escalate => self.requeue(caller, id, Event::Escalate, |_| Ok(())).await,
            Decision::Revise { text, keep_work, tier_up } => {
                self.revise(caller, id, text, keep_work, tier_up).await
            }
            Decision::Resume { note } => {
                self.requeue(caller, id, Event::Resume, |change| resume(change, note)).await
            }
            Decision::Cancel => self.cancel(id).await,
            Decision::Undo => self.undo(caller, id).await,
        }
    }

    /// Ends whatever runs for the task and keeps its work. It needs no settings, so broken ones cannot prevent it.
    pub async fn cancel(&self, id: TaskId) -> Result<Task> {
        self.board().would(id, Event::Cancel)?;
        let _hold = self.seize(id).await;
        // If this fails the worktree stays the task's, until a later try succeeds.
        super::report(self.save_work(id).await);
        let mut board = self.board();
        let bound =
            board.open.get(&id).and_then(|open| Some(open.caller.as_ref()?.settings.max_worktrees));
        let task = board.apply(id, Event::Cancel)?;
        self.spawn(self.clone().retire(id, bound));
        Ok(task)
    }

    /// Stops any Worker and leaves the worktree to a person.
    pub async fn take_over(&self, caller: &Caller, id: TaskId) -> Result<Handover> {
        let message = format!("You have taken it over. `briefdeck rerun {}` hands it back.", id.0);
        let pause = Event::Pause(Pause::new(PauseKind::TakenOver, message));
        let task = self.board().task(id)?;
        if task.base.is_none() || task.life.after(pause.clone()).is_err() {
            return Err(refused(
                id,
                &Refusal::WrongState { state: task.state().name(), action: "taken over" },
            ));
        }
        let launch = caller.cast_worker(&caller.roles(), &self.board().dossier(id)?.brief)?.launch;
        let _hold = self.seize(id).await;
        self.board().change(id, |change| {
            change.next = Step::Verify;
            change.apply(pause)
        })?;
        let site = self.workspace(caller, id).await?;
        self.save_work(id).await?;
        let conversation =
            self.board().dossier(id)?.conversations.remove(&task.role).and_then(|it| it.id);
        let argv = agent::take_over(&launch, conversation.as_deref(), &caller.env);
        Ok(Handover { argv, cwd: site.worktree.path().to_owned() })
    }

    /// Says something to a running agent.
    pub async fn steer(&self, id: TaskId, steer: Steer) -> Result<()> {
        let task = self.board().task(id)?;
        let controls = self.board().open.get(&id).and_then(|open| open.controls.clone());
        let not_running = || Error::refused(format!("Task {id} has no Worker running."));
        let controls = controls.filter(|controls| !controls.is_closed()).ok_or_else(not_running)?;
        let (control, note) = match steer {
            Steer::Message { text } => {
                self.require_steerable(id)?;
                (Control::Message(text.clone()), Some(format!("Message: {text}")))
            }
            Steer::Answer { question, allow } => match task.life.state {
                State::Working { question: Some(open) } if open.id == question => {
                    let note =
                        format!("{}: {}", if allow { "Allowed" } else { "Denied" }, open.text);
                    (Control::Answer { id: question, allow }, Some(note))
                }
                _ => return Err(Error::refused(format!("Task {id} is not asking that any more."))),
            },
            Steer::Input { bytes } => (Control::Input(bytes), None),
            Steer::Resize { rows, columns } => (Control::Resize { rows, columns }, None),
        };
        if let Some(note) = note {
            self.board().change(id, |change| {
                change.note(note);
                // At once, so that a `wait` that follows the answer does not see the old question.
                if matches!(control, Control::Answer { .. }) {
                    change.apply(Event::Ask(None))
                } else {
                    Ok(())
                }
            })?;
        }
        controls.send(control).await.map_err(|_| not_running())
    }

    fn require_steerable(&self, id: TaskId) -> Result<()> {
        let running = self
            .board()
            .open
            .get(&id)
            .and_then(|open| Some((open.caller.clone()?, open.dossier.brief.clone())));
        let Some((caller, brief)) = running else { return Ok(()) };
        let launch = caller.cast_worker(&caller.roles(), &brief)?.launch;
        let message = format!(
            "The agent `{}` takes no message while it runs. Send a note with the next attempt.",
            launch.agent_name
        );
        agent::steers(&launch).then_some(()).ok_or_else(|| Error::refused(message))
    }

    /// Applies `edit` and then `event`, and has the task run for this caller from now on.
    async fn requeue(
        &self,
        caller: &Caller,
        id: TaskId,
        event: Event,
        edit: impl FnOnce(&mut Change) -> Result<()>,
    ) -> Result<Task> {
        let _hold = self.hold_for(id, event.clone()).await?;
        let mut board = self.board();
        board.adopt(id, caller);
        board.change(id, |change| edit(change).and_then(|()| change.apply(event)))
    }

    async fn rerun(&self, caller: &Caller, id: TaskId) -> Result<Task> {
        let task = self.board().task(id)?;
        if matches!(task.state(), State::Working { .. }) || task.base.is_none() {
            return Err(refused(
                id,
                &Refusal::WrongState { state: task.state().name(), action: "rerun" },
            ));
        }
        let hold = self.hold_for(id, Event::Verify).await?;
        let mut board = self.board();
        board.adopt(id, caller);
        let task = board.apply(id, Event::Verify);
        drop(board);
        if task.is_ok() {
            self.spawn(self.clone().carry_out(caller.clone(), hold));
        }
        task
    }

    async fn redelegate(
        &self,
        caller: &Caller,
        id: TaskId,
        note: Option<String>,
        brief: Option<String>,
    ) -> Result<Task> {
        let dossier = self.board().dossier(id)?;
        let has_more = note.is_some()
            || brief.is_some()
            || dossier.attempt().is_some_and(|it| !it.comments.is_empty());
        let draft = |change: &Change| match &brief {
            Some(brief) => Ok(fix::join([Some(brief.clone()), note.clone()]).unwrap_or_default()),
            None => fix::from_evidence(change, note.clone()),
        };
        if matches!(fix::obstacle(&dossier), Some(Obstacle::Conflict { .. })) {
            let edit =
                |change: &mut Change| update(change, has_more.then(|| draft(change)).transpose()?);
            return self.requeue(caller, id, Event::Continue, edit).await;
        }
        let edit = |change: &mut Change| {
            change.follow_ups = vec![draft(change)?];
            // A Worker can only mend what fails after merging once it has the merged code.
            let merged = matches!(fix::obstacle(change), Some(Obstacle::Gate { .. }));
            change.next = if merged { Step::Update } else { Step::Work };
            change.note(
                note.as_ref()
                    .map_or_else(|| "Sent back".to_owned(), |note| format!("Sent back: {note}")),
            );
            Ok(())
        };
        let task = self.requeue(caller, id, Event::Redelegate, edit).await?;
        if *task.state() == State::Escalated {
            Err(refused(id, &Refusal::Escalated))
        } else {
            Ok(task)
        }
    }

    async fn revise(
        &self,
        caller: &Caller,
        id: TaskId,
        text: String,
        keep_work: bool,
        tier_up: bool,
    ) -> Result<Task> {
        let _hold = self.hold_for(id, Event::Revise).await?;
        let old = self.board().dossier(id)?;
        let mut candidates =
            self.read(caller, &[Source { path: None, text }], &Options::default())?;
        let [candidate] = candidates.as_mut_slice() else {
            return Err(Error::input(
                "A task is revised with one brief. To split it, delegate the parts and cancel it.",
            ));
        };
        // What the new brief does not choose stays as it was.
        let (new, kept) = (&mut candidate.brief, &old.brief);
        if new.tier.is_none() && new.agent.is_none() && new.model.is_none() {
            (new.tier, new.agent, new.model) =
                (kept.tier.clone(), kept.agent.clone(), kept.model.clone());
        }
        new.role = new.role.take().or(kept.role.clone());
        if tier_up {
            let above =
                TIERS.iter().skip_while(|tier| **tier != old.task.tier).nth(1).unwrap_or(&TIERS[2]);
            (new.tier, new.model) = (Some((*above).to_owned()), None);
        }
        candidate.recast(caller, &caller.roles());
        reading::accept(&candidates)?;
        self.save_work(id).await?;

        let mut board = self.board();
        let mut revised = board.dossier(id)?;
        candidates[0].write_to(&mut revised, id);
        let waits_on = |id| {
            board.open.get(&id).map(|open| open.dossier.task.after.clone()).unwrap_or_default()
        };
        if after::reaches(revised.task.after.clone(), id, waits_on) {
            return Err(Error::input(after::CYCLE));
        }
        board.adopt(id, caller);
        board.change(id, |change| {
            **change = revised;
            change.note("Revised");
            if candidates[0].brief.after.is_empty() {
                change.task.after = old.task.after;
            }
            change.revision += 1;
            (change.earlier_usage, change.next, change.override_reason) =
                (change.task.usage, Step::Begin, None);
            change.conversations.clear();
            let has_work = keep_work && change.task.snapshot.is_some();
            change.follow_ups = has_work.then(|| fix::KEPT_WORK.to_owned()).into_iter().collect();
            if !keep_work {
                let task = &mut change.task;
                (task.base, task.snapshot, task.files_changed, task.lines_changed) =
                    (None, None, 0, 0);
            }
            change.task.life.max_attempts = caller.settings.max_attempts;
            change.apply(Event::Revise)
        })
    }
}

fn update(change: &mut Change, follow_up: Option<String>) -> Result<()> {
    let fails_merged = matches!(fix::obstacle(change), Some(Obstacle::Gate { .. }));
    let failure = fails_merged.then(|| fix::from_evidence(change, None)).transpose()?;
    change.next = Step::Update;
    change.follow_ups = follow_up.or(failure).into_iter().collect();
    Ok(())
}

fn resume(change: &mut Change, note: Option<String>) -> Result<()> {
    let kind = match change.task.state() {
        State::Paused { pause } => Some(pause.kind),
        _ => None,
    };
    change.forced = matches!(kind, None | Some(PauseKind::Dependency));
    if kind == Some(PauseKind::Model) {
        // The person may have chosen another model since.
        change.conversations.values_mut().for_each(|conversation| conversation.model = None);
    }
    if note.is_some() || kind == Some(PauseKind::Question) {
        change.follow_ups.push(fix::answer(note.as_deref()));
        if change.next == Step::Verify {
            change.next = Step::Work;
        }
    }
    note.into_iter().for_each(|note| change.note(format!("Note: {note}")));
    Ok(())
}
