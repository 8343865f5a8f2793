//! The unfinished tasks in memory, and the one way in which any task changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use jiff::Timestamp;
use tokio::sync::{broadcast, watch};

use super::lock::TaskLock;
use super::{Caller, Notifier};
use crate::api::{self, Error, Hint, Result};
use crate::brief::Scope;
use crate::store::Store;
use crate::task::{
    Action, Dossier, Event, Evidence, Refusal, State, Task, TaskId, Verdict, WorkflowId,
};

pub struct Board {
    pub store: Store,
    pub open: BTreeMap<TaskId, OpenTask>,
    pub running_workflows: BTreeSet<WorkflowId>,
    /// The supervisor is stopping, so nothing more may start.
    pub closing: bool,
    notifier: Notifier,
    events: broadcast::Sender<api::WatchEvent>,
    changed: watch::Sender<()>,
}

/// An unfinished task, with what is never stored.
pub struct OpenTask {
    pub dossier: Dossier,
    pub scope: Scope,
    /// The client that last asked for the task to run.
    pub caller: Option<Caller>,
    pub lock: TaskLock,
}

/// A copy of a dossier being edited. It takes effect only once it is stored.
pub struct TaskEdit {
    dossier: Dossier,
    history: Vec<String>,
}

impl Board {
    pub fn load(
        store: Store,
        notifier: Notifier,
        events: broadcast::Sender<api::WatchEvent>,
        changed: watch::Sender<()>,
    ) -> Result<Self> {
        let open = store
            .unfinished()?
            .into_iter()
            .map(|dossier| (dossier.task.id, OpenTask::new(dossier, None)))
            .collect();
        Ok(Self {
            store,
            open,
            running_workflows: BTreeSet::new(),
            closing: false,
            notifier,
            events,
            changed,
        })
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.open.values().map(|open| &open.dossier.task)
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        match self.open.get(&id) {
            Some(open) => Ok(open.dossier.task.clone()),
            None => self.dossier(id).map(|dossier| dossier.task),
        }
    }

    pub fn dossier(&self, id: TaskId) -> Result<Dossier> {
        if let Some(open) = self.open.get(&id) {
            return Ok(open.dossier.clone());
        }
        self.store
            .dossier(id)?
            .ok_or_else(|| Error::input(format!("There is no task {id}.")).hint(Hint::ListTasks))
    }

    /// The client that an unfinished task runs for.
    pub fn caller(&self, id: TaskId) -> Option<&Caller> {
        self.open.get(&id)?.caller.as_ref()
    }

    /// The task, if its state allows `action`.
    pub fn allowing(&self, id: TaskId, action: Action) -> Result<Task> {
        let task = self.task(id)?;
        task.allows(action).map_err(|refusal| Error::not_allowed(id, &refusal))?;
        Ok(task)
    }

    /// Stores new tasks, all or none.
    pub fn add(&mut self, dossiers: Vec<Dossier>, caller: &Caller) -> Result<()> {
        let history = ["Delegated".to_owned()];
        self.store.save(dossiers.iter().map(|dossier| (dossier, &history[..])))?;
        for dossier in dossiers {
            self.announce(api::WatchEvent::Task(Box::new(dossier.task.clone())));
            self.open.insert(dossier.task.id, OpenTask::new(dossier, Some(caller.clone())));
        }
        self.wake();
        Ok(())
    }

    /// Edits a task and stores it with its history in one transaction. On any error nothing has changed.
    pub fn change(
        &mut self,
        id: TaskId,
        edit: impl FnOnce(&mut TaskEdit) -> Result<()>,
    ) -> Result<Task> {
        let mut change = TaskEdit { dossier: self.dossier(id)?, history: Vec::new() };
        let needed_person = change.task.state().needs_person();
        edit(&mut change)?;
        self.store.save([(&change.dossier, &change.history[..])])?;

        let task = change.task.clone();
        if task.state().is_finished() {
            self.open.remove(&id);
        } else if let Some(open) = self.open.get_mut(&id) {
            if open.dossier.brief.scope != change.brief.scope {
                open.scope = Scope::new(&change.brief.scope);
            }
            open.dossier = change.dossier;
            if !needed_person
                && task.state().needs_person()
                && let Some(caller) = &open.caller
            {
                self.notifier.tell(caller, &task);
            }
        } else {
            self.open.insert(id, OpenTask::new(change.dossier, None));
        }
        self.announce(api::WatchEvent::Task(Box::new(task.clone())));
        self.wake();
        Ok(task)
    }

    /// A change that only the store can refuse.
    pub fn edit(&mut self, id: TaskId, edit: impl FnOnce(&mut TaskEdit)) -> Result<()> {
        self.change(id, |change| {
            edit(change);
            Ok(())
        })?;
        Ok(())
    }

    pub fn apply(&mut self, id: TaskId, event: Event) -> Result<Task> {
        self.change(id, |change| change.apply(event))
    }

    /// Applies an event that reports a fact. If the store fails, as on a full disk, the fact still shows until the
    /// supervisor ends, and recovery reaches it again from the state that was stored.
    pub fn record(&mut self, id: TaskId, event: Event) {
        if let Err(error) = self.apply(id, event.clone()) {
            super::report::<()>(Err(error));
            self.apply_unsaved(id, event);
        }
    }

    /// Applies an event in memory alone, if the task's state allows it.
    pub fn apply_unsaved(&mut self, id: TaskId, event: Event) {
        self.touch(id, |task| {
            task.apply(event, Timestamp::now()).ok();
        });
        self.wake();
    }

    /// Edits what is only worth showing, such as progress, without writing to disk.
    pub fn touch(&mut self, id: TaskId, edit: impl FnOnce(&mut Task)) {
        if let Some(open) = self.open.get_mut(&id) {
            edit(&mut open.dossier.task);
            let event = api::WatchEvent::Task(Box::new(open.dossier.task.clone()));
            self.announce(event);
        }
    }

    /// From now on the task runs with this client's environment and settings.
    pub fn adopt(&mut self, id: TaskId, caller: &Caller) {
        if let Some(open) = self.open.get_mut(&id) {
            open.caller = Some(caller.clone());
        }
    }

    pub fn announce(&self, event: api::WatchEvent) {
        // There may be nobody watching.
        self.events.send(event).ok();
    }

    /// Has everything that waits on the board look again.
    pub fn wake(&self) {
        self.changed.send_replace(());
    }

    pub fn is_busy(&self) -> bool {
        let goes_on = |task: &Task| match task.state() {
            State::Queued { .. } | State::Working { .. } | State::Verifying | State::Landing => {
                true
            }
            State::Paused { pause } => pause.until.is_some(),
            State::Review { .. }
            | State::Escalated
            | State::Proposed { .. }
            | State::Landed { .. }
            | State::Cancelled => false,
        };
        !self.running_workflows.is_empty() || self.tasks().any(goes_on)
    }
}

impl OpenTask {
    fn new(dossier: Dossier, caller: Option<Caller>) -> Self {
        let scope = Scope::new(&dossier.brief.scope);
        Self { dossier, scope, caller, lock: TaskLock::default() }
    }
}

impl TaskEdit {
    /// Moves the task through its state machine, and notes a new state in its history.
    pub fn apply(&mut self, event: Event) -> Result<()> {
        let task = &mut self.dossier.task;
        let before = task.state().name();
        task.apply(event, Timestamp::now())
            .map_err(|refusal| Error::not_allowed(task.id, &refusal))?;
        if task.state().name() != before {
            let detail = match task.state() {
                State::Working { .. } => Some(format!("attempt {}", task.life.attempt)),
                State::Landed { commit, undone_by: None } => {
                    let branch = task.pull.as_ref().map_or(&task.target, |pull| &pull.base);
                    Some(format!("{} on {branch}", commit.short()))
                }
                State::Landed { undone_by: Some(revert), .. } => {
                    Some(format!("reverted by {}", revert.short()))
                }
                State::Review { obstacle: None } | State::Escalated => {
                    task.life.verdict.map(|verdict| verdict.to_string())
                }
                state => state.reason(),
            };
            let name = task.state().name();
            tracing::info!(task = task.id.0, "{before} -> {name}");
            self.history
                .push(detail.map_or_else(|| name.to_owned(), |detail| format!("{name}: {detail}")));
        }
        Ok(())
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.history.push(text.into());
    }

    /// Applies the verdict that the current attempt's evidence and review findings give.
    pub fn judge(&mut self, event: fn(Verdict) -> Event) -> Result<()> {
        let judged = self.attempt().and_then(|attempt| Some((attempt.verdict()?, attempt.flags())));
        let (verdict, flags) =
            judged.ok_or_else(|| Error::not_allowed(self.task.id, &Refusal::NoEvidence))?;
        self.apply(event(verdict))?;
        self.task.flags = flags;
        self.task.failing_check = self.evidence().and_then(Evidence::failing_check);
        Ok(())
    }
}

impl Deref for TaskEdit {
    type Target = Dossier;

    fn deref(&self) -> &Dossier {
        &self.dossier
    }
}

impl DerefMut for TaskEdit {
    fn deref_mut(&mut self) -> &mut Dossier {
        &mut self.dossier
    }
}
