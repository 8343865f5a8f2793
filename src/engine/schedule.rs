//! Which queued task starts next, and what each of the others waits for.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::attempt::TaskRun;
use super::board::{Board, OpenTask};
use super::{Caller, Engine, after};
use crate::api::Result;
use crate::role::EXAMINER;
use crate::task::{Event, Pause, PauseKind, Phase, State, Task, TaskId, Wait};

/// A sleeping laptop stops timers but not the clock, so a long wait is checked this often.
const CLOCK_CHECK: Duration = Duration::from_secs(60);

/// What holds for every task during one pass over the queue.
struct Capacity {
    working: usize,
    /// When each rate-limited agent may run again.
    limits: BTreeMap<String, Timestamp>,
    /// Each agent that cannot start, or has paused two tasks for one cause, with the first of them.
    broken: BTreeMap<String, TaskId>,
}

/// Schedules after every change, and when a rate limit lifts.
pub async fn keep_scheduling(engine: Engine) {
    let mut changes = engine.changes();
    loop {
        let lifts = start_what_can(&engine).map(|until| Timestamp::now().duration_until(until));
        let sleep = lifts.map_or(Duration::MAX, |left| {
            Duration::try_from(left).unwrap_or_default().min(CLOCK_CHECK)
        });
        tokio::time::timeout(sleep, changes.changed()).await.ok();
    }
}

/// Starts what can start. Returns when the next rate limit lifts.
pub fn start_what_can(engine: &Engine) -> Option<Timestamp> {
    advance(engine, &mut engine.board())
}

/// As [`start_what_can`], for a caller that has the board.
pub(super) fn advance(engine: &Engine, board: &mut Board) -> Option<Timestamp> {
    if board.closing {
        return None;
    }
    board.follow_parents();
    board.free_followers();
    board.notice_moved_targets(&engine.repo);
    let mut load = board.lift_limits(Timestamp::now());
    let is_queued = |task: &&Task| matches!(task.state(), State::Queued { .. });
    for id in board.tasks().filter(is_queued).map(|task| task.id).collect::<Vec<_>>() {
        let Some(open) = board.open.get(&id).filter(|open| open.lock.is_free()) else {
            continue;
        };
        match board.next_event(open, &load) {
            Ok(Event::Start) => load.working += usize::from(start(engine, board, id)),
            Ok(Event::Wait(wait)) if open.dossier.task.state().waiting() == Some(&wait) => {}
            Ok(event @ Event::Wait(_)) => board.apply_unsaved(id, event),
            Ok(event) => board.record(id, event),
            Err(error) => {
                let pause = Pause::new(PauseKind::Interrupted, error.message);
                board.record(id, Event::Pause(pause));
            }
        }
    }
    load.limits.into_values().min()
}

fn start(engine: &Engine, board: &mut Board, id: TaskId) -> bool {
    let Some(open) = board.open.get(&id) else { return false };
    let Some(caller) = open.caller.clone() else { return false };
    let Some(guard) = open.lock.try_acquire(engine, id) else { return false };
    board.record(id, Event::Start);
    TaskRun::start(engine, &caller, guard);
    true
}

impl Board {
    /// Queues the tasks whose rate limit has passed.
    fn lift_limits(&mut self, now: Timestamp) -> Capacity {
        let limited = |OpenTask { dossier, .. }: &OpenTask| {
            let State::Paused { pause } = dossier.task.state() else { return None };
            // The role that ran last hit the limit, and a reviewer may be on another agent.
            let last = dossier
                .logs
                .iter()
                .rfind(|log| log.role != EXAMINER)
                .and_then(|log| dossier.conversations.get(&log.role));
            let agent = last.map_or(&dossier.task.agent, |conversation| &conversation.agent);
            Some((dossier.task.id, agent.clone(), pause.until?))
        };
        let mut limits = BTreeMap::new();
        for (id, agent, until) in self.open.values().filter_map(limited).collect::<Vec<_>>() {
            if until <= now {
                self.record(id, Event::Resume);
            } else {
                let latest = limits.entry(agent).or_insert(until);
                *latest = until.max(*latest);
            }
        }
        let working = self.tasks().filter(|task| task.state().is_working()).count();
        let mut causes = BTreeMap::new();
        let mut broken = BTreeMap::new();
        for (task, cause) in self.tasks().filter_map(|task| Some((task, agent_fault(task)?))) {
            let first = *causes.entry(cause).or_insert(task.id);
            if first != task.id || task.state().pause().is_some_and(|pause| pause.holds_queue) {
                broken.entry(task.agent.clone()).or_insert(first);
            }
        }
        Capacity { working, limits, broken }
    }

    /// Takes what paused a task as mended for all. Returns the others that it has paused, and gives
    /// those that it would have met the environment and settings in which it is mended.
    pub(super) fn share_mending(&mut self, id: TaskId, caller: &Caller) -> Vec<TaskId> {
        let Ok(mended) = self.task(id) else { return Vec::new() };
        let Some(pause) = mended.state().pause() else { return Vec::new() };
        let is_budget = pause.kind == PauseKind::Budget;
        if !is_budget && agent_fault(&mended).is_none() {
            return Vec::new();
        }
        let mut alike = Vec::new();
        for open in self.open.values_mut() {
            let task = &open.dossier.task;
            if task.id == id || !is_budget && task.agent != mended.agent {
                continue;
            }
            match task.state() {
                State::Queued { .. } => open.caller = Some(caller.clone()),
                State::Paused { pause: other }
                    if other.kind == pause.kind
                        && (is_budget || other.message == pause.message)
                        || other.holds_queue && pause.holds_queue =>
                {
                    alike.push(task.id)
                }
                _ => {}
            }
        }
        alike
    }

    fn next_event(&self, open: &OpenTask, load: &Capacity) -> Result<Event> {
        let task = &open.dossier.task;
        let Some(caller) = &open.caller else {
            let message = "The supervisor restarted and cannot read the settings. Mend them, then resume the task.";
            return Ok(Event::Pause(Pause::new(PauseKind::Interrupted, message)));
        };
        if let Some(wait) = self.wait_for_parent(task).filter(|_| task.base.is_none()) {
            return Ok(Event::Wait(wait));
        }
        if open.dossier.forced {
            return Ok(Event::Start);
        }
        let is_full = load.working >= caller.settings.max_workers as usize;
        // Work that has begun has had its turn, and what was clear of other tasks stays clear.
        let stays_clear = is_full && task.state().waiting() == Some(&Wait::Worker);
        if !stays_clear
            && open.dossier.next == Phase::Begin
            && let Some(event) = self.held_by_after(task, caller)?
        {
            return Ok(event);
        }
        if !stays_clear
            && task.base.is_none()
            && let Some(wait) = self.overlap(open)
        {
            return Ok(Event::Wait(wait));
        }
        if let Some(&task) = load.broken.get(&task.agent) {
            return Ok(Event::Wait(Wait::Agent { task }));
        }
        Ok(match load.limits.get(&task.agent) {
            Some(&until) => Event::Wait(Wait::RateLimit { agent: task.agent.clone(), until }),
            None if is_full => Event::Wait(Wait::Worker),
            None => Event::Start,
        })
    }

    /// The older task that may change the same files, if there is one.
    fn overlap(&self, open: &OpenTask) -> Option<Wait> {
        let task = &open.dossier.task;
        let ahead_of = |id| self.open.get(&id)?.dossier.task.state().waiting()?.behind();
        let waits_on = |id| Vec::from_iter(ahead_of(id));
        let overlap = |older: &OpenTask| {
            let other = &older.dossier.task;
            // One that has lost the task it came after may be waiting for this very work.
            let is_stranded = other.base.is_none()
                && other.state().pause().is_some_and(|pause| pause.kind == PauseKind::Dependency);
            let competes = other.target == task.target
                && (other.race.is_none() || other.race != task.race)
                && !is_stranded
                // A review on GitHub may take days.
                && other.open_pull().is_none()
                && !self.beneath(task).any(|parent| parent == other.id);
            let path = competes.then(|| older.scope.overlap(&open.scope))??;
            // `after` can put an older task behind a newer one, and then the newer must go first.
            (!after::reaches(vec![other.id], task.id, waits_on))
                .then_some(Wait::Overlap { task: other.id, path })
        };
        self.open.range(..task.id).find_map(|(_, older)| overlap(older))
    }

    /// The other tasks in this one's race. They were numbered in a row.
    pub(super) fn runners(&self, task: &Task) -> Vec<Task> {
        let Some(first) = task.race else { return Vec::new() };
        let race = (first.0..)
            .map_while(|id| self.task(TaskId(id)).ok().filter(|other| other.race == task.race));
        race.filter(|other| other.id != task.id).collect()
    }
}

/// The agent and the words of a pause that would meet every task of that agent.
fn agent_fault(task: &Task) -> Option<(&str, &str)> {
    let pause = task
        .state()
        .pause()
        .filter(|pause| matches!(pause.kind, PauseKind::Agent | PauseKind::Login))?;
    Some((&task.agent, &pause.message))
}
