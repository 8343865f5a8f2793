//! Turning briefs into queued tasks.

use itertools::Itertools;
use jiff::Timestamp;

use super::after::Link;
use super::reading::{self, Candidate};
use super::{Caller, Engine};
use crate::agent;
use crate::api::{Delegated, Error, Options, Result, Source};
use crate::brief::Severity;
use crate::task::{Dossier, Life, Task, TaskId, WorkflowId};

impl Engine {
    /// Queues every brief, or none.
    pub async fn delegate(
        &self,
        caller: &Caller,
        sources: Vec<Source>,
        options: Options,
        workflow: Option<WorkflowId>,
    ) -> Result<Delegated> {
        let (target, _) = reading::target(caller, &options)?;
        let candidates = match options.race.as_slice() {
            [] => self.read(caller, &sources, &options)?,
            _ => self.read_race(caller, &sources, &options)?,
        };
        reading::accept(&candidates)?;

        let ids: Vec<TaskId> = {
            let mut board = self.board();
            // Under the lock, so that a draft that two clients send at once becomes one task.
            self.require_drafts(&sources)?;
            let first = board.store.next_task_id()?;
            let template = Task {
                life: Life::new(caller.settings.max_attempts),
                target: target.clone(),
                race: (!options.race.is_empty()).then_some(first),
                workflow,
                created: Timestamp::now(),
                since: Timestamp::now(),
                ..Task::default()
            };
            let dossiers: Vec<_> = (first.0..)
                .zip(&candidates)
                .map(|(id, it)| it.freeze(id, first, &template))
                .collect();
            let ids = dossiers.iter().map(|dossier| dossier.task.id).collect();
            board.add(dossiers, caller)?;
            self.put_away_drafts(&board, &sources);
            ids
        };
        self.schedule();

        let unseen = reading::unseen_edits(caller, &target, &candidates).await;
        let warnings = candidates.iter().flat_map(|candidate| {
            let launch = candidate.cast.as_ref().map(|cast| &cast.launch);
            let billing = launch.and_then(|launch| agent::billing_notice(launch, &caller.env));
            let edits = reading::unseen_warning(&candidate.brief, &unseen);
            candidate.problems(Severity::Warning).chain(edits).chain(billing)
        });
        let warnings = warnings.unique().collect();
        let board = self.board();
        let tasks = ids.into_iter().map(|id| board.task(id)).collect::<Result<_>>()?;
        Ok(Delegated { tasks, warnings })
    }

    /// One brief, once for each agent or tier in the race.
    fn read_race(
        &self,
        caller: &Caller,
        sources: &[Source],
        options: &Options,
    ) -> Result<Vec<Candidate>> {
        let mut runners = Vec::new();
        for name in &options.race {
            let mut options = options.clone();
            let choice = if caller.settings.tiers.contains_key(name) {
                &mut options.tier
            } else {
                &mut options.agent
            };
            *choice = Some(name.clone());
            runners.extend(self.read(caller, sources, &options)?);
        }
        if options.race.len() < 2 || runners.len() != options.race.len() {
            return Err(Error::input(
                "A race takes one brief and at least two agents or tiers, as in `--race claude,codex`.",
            ));
        }
        Ok(runners)
    }
}

impl Candidate {
    fn freeze(&self, id: u32, first: TaskId, template: &Task) -> Dossier {
        let mut dossier =
            Dossier { task: Task { id: TaskId(id), ..template.clone() }, ..Dossier::default() };
        self.write_to(&mut dossier, first);
        dossier
    }

    /// Makes this the dossier's brief. Siblings are numbered from `first`.
    pub(super) fn write_to(&self, dossier: &mut Dossier, first: TaskId) {
        dossier.brief = self.brief.clone();
        dossier.names = self.names.clone();
        dossier.task.title = self.brief.title.clone();
        dossier.task.after = self.after_ids(first);
        if let Some(cast) = &self.cast {
            cast.write_to(&mut dossier.task);
        }
    }

    pub(super) fn after_ids(&self, first: TaskId) -> Vec<TaskId> {
        let id = |link: &Link| match *link {
            Link::Sibling(index) => TaskId(first.0 + index as u32),
            Link::Task(id) => id,
        };
        self.after.iter().map(id).collect()
    }
}
