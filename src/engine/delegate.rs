//! Trying briefs out, and turning them into queued tasks.

use itertools::Itertools;
use jiff::Timestamp;

use super::after::Predecessor;
use super::reading::{self, Candidate};
use super::{Caller, Engine, amend, revise, schedule, unseen};
use crate::api::{BriefText, CommandRun, Delegated, Error, LaterBrief, Options, Reading, Result};
use crate::brief::{Brief, Severity};
use crate::config::Gate;
use crate::task::{Dossier, Life, Oid, Task, TaskId, WorkflowId};
use crate::workspace::{Priority, Room};
use crate::{agent, evidence};

impl Engine {
    /// Queues every brief, or none.
    pub async fn delegate(
        &self,
        caller: &Caller,
        sources: Vec<BriefText>,
        options: Options,
        workflow: Option<WorkflowId>,
    ) -> Result<Delegated> {
        let options = self.aimed_at_parent(options)?;
        let (target, tip) = reading::target(caller, &options)?;
        let mut candidates = match options.race.as_slice() {
            [] => reading::read(self, caller, &sources, &options)?,
            _ => self.read_race(caller, &sources, &options)?,
        };
        reading::accept(&candidates)?;
        let copied_edits = match options.uncommitted {
            true => Some(take_edits_along(caller, &target, &tip, &mut candidates).await?),
            false => None,
        };
        let looking = self.looking_for_edits.read().await;

        let ids = {
            let mut board = self.board();
            // Under the lock, so that a draft that two clients send at once becomes one task.
            self.drafts.require_present(&sources)?;
            let first = board.store.next_task_id()?;
            let template = Task {
                life: Life::new(caller.settings.max_attempts),
                target: target.clone(),
                race: (!options.race.is_empty()).then_some(first),
                workflow,
                on: options.on,
                snapshot: copied_edits.clone(),
                created: Timestamp::now(),
                since: Timestamp::now(),
                ..Task::default()
            };
            let dossiers: Vec<_> = (first.0..)
                .zip(&candidates)
                .map(|(id, candidate)| Dossier {
                    gate: Gate::of(&caller.settings),
                    copied_edits: copied_edits.clone(),
                    ..candidate.freeze(id, first, &template)
                })
                .collect();
            let ids: Vec<_> = dossiers.iter().map(|dossier| dossier.task.id).collect();
            board.add(dossiers, caller)?;
            self.drafts.put_away(&sources);
            ids
        };
        schedule::start_what_can(self);

        // Meanwhile the workspaces are made ready.
        let unseen = match copied_edits {
            Some(_) => vec![None; candidates.len()],
            None => unseen::warnings(caller, &target, &tip, &candidates).await,
        };
        for (id, warning) in ids.iter().zip(&unseen) {
            if let Some(warning) = warning {
                self.board().edit(*id, |change| change.note(warning.clone()))?;
            }
        }
        drop(looking);
        if let Some(copy) = &copied_edits {
            for id in &ids {
                caller.repo.keep_snapshot(id.0, copy).await?;
            }
        }
        let warnings = candidates.iter().zip(unseen).flat_map(|(candidate, edits)| {
            let launch = candidate.cast.as_ref().map(|cast| &cast.launch);
            let billing = launch.and_then(|launch| agent::billing_notice(launch, &caller.env));
            candidate.problems(Severity::Warning).chain(edits).chain(billing)
        });
        let mut warnings: Vec<_> = warnings.unique().collect();
        let board = self.board();
        let tasks = ids.into_iter().map(|id| board.task(id)).collect::<Result<Vec<_>>>()?;
        if let Some(task) = tasks.first() {
            warnings.extend(board.unpulled_merges(caller, task).unwrap_or_default());
        }
        Ok(Delegated { tasks, warnings })
    }

    pub async fn check(
        &self,
        caller: &Caller,
        sources: Vec<BriefText>,
        options: Options,
        run: bool,
    ) -> Result<Vec<Reading>> {
        let candidates = reading::read(self, caller, &sources, &options)?;
        self.readings(caller, candidates, reading::target(caller, &options), run).await
    }

    /// Like [`Self::check`], for a brief that would go to a task that exists.
    pub async fn check_later(
        &self,
        caller: &Caller,
        id: TaskId,
        kind: LaterBrief,
        text: String,
        run: bool,
    ) -> Result<Vec<Reading>> {
        let dossier = self.board().dossier(id)?;
        let mut readings = match kind {
            LaterBrief::Fix => vec![amend::read_fix_brief(self, caller, dossier, text, run).await?],
            LaterBrief::Revision => {
                let candidates = revise::read(self, caller, &dossier, text, false)?;
                let options = Options { branch: Some(dossier.task.target), ..Options::default() };
                self.readings(caller, candidates, reading::target(caller, &options), run).await?
            }
        };
        for entry in readings.iter_mut().flat_map(|reading| &mut reading.entries) {
            // A task waits only for older ones, and only before its work has begun.
            entry.waits_for.take_if(|other| *other >= id || kind == LaterBrief::Fix);
        }
        Ok(readings)
    }

    async fn readings(
        &self,
        caller: &Caller,
        candidates: Vec<Candidate>,
        target: Result<(String, Oid)>,
        run: bool,
    ) -> Result<Vec<Reading>> {
        let mut unseen = match &target {
            Ok((branch, tip)) => unseen::warnings(caller, branch, tip, &candidates).await,
            Err(_) => Vec::new(),
        }
        .into_iter();
        if let Ok((_, tip)) = &target {
            // A brief that is being checked is about to be delegated.
            super::report(self.keep_a_spare(caller, tip.clone(), Room::AsItIs));
        }
        let mut readings = Vec::new();
        for mut candidate in candidates {
            let mut entries = Vec::new();
            let mut trials = Vec::new();
            match &target {
                Err(error) => candidate.complain(Severity::Error, error),
                Ok((branch, tip)) => {
                    entries = reading::scope_entries(self, caller, &candidate.brief, branch, tip)?;
                    if let Some(warning) = unseen.next().flatten() {
                        candidate.complain(Severity::Warning, warning);
                    }
                    if run {
                        trials = self.run_at(caller, tip, &candidate.brief.checks).await?;
                    }
                }
            }
            readings.push(candidate.into_reading(caller, entries, trials));
        }
        Ok(readings)
    }

    /// The briefs in a text with their problems, whatever branch they may be meant for.
    pub fn read_briefs(&self, caller: &Caller, text: &str) -> Result<Vec<Brief>> {
        let candidates =
            reading::read(self, caller, &[text.to_owned().into()], &Options::default())?;
        Ok(candidates.into_iter().map(|candidate| candidate.brief).collect())
    }

    /// Runs commands on a commit, in a workspace for checks.
    pub async fn run_at(
        &self,
        caller: &Caller,
        commit: &Oid,
        commands: &[String],
    ) -> Result<Vec<CommandRun>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let workspace =
            self.pool.lend_for_checks(self.tenant(caller, None), Priority::Immediate).await?;
        let runs = evidence::run_series(&workspace, commit, commands, Some("check")).await?;
        let trials = commands.iter().cloned().zip(runs);
        Ok(trials.map(|(command, run)| CommandRun { command, run }).collect())
    }

    /// A stacked task has its parent's target.
    fn aimed_at_parent(&self, mut options: Options) -> Result<Options> {
        let Some(id) = options.on else { return Ok(options) };
        let parent = self.board().task(id)?;
        if parent.state().is_finished() {
            return Err(Error::input(format!(
                "Task {id} has ended, so nothing can be built on it."
            )));
        }
        if options.uncommitted
            || options.branch.as_ref().is_some_and(|branch| *branch != parent.target)
        {
            return Err(Error::input(format!(
                "Work that is built on {id} starts from it, and lands on {}.",
                parent.target
            )));
        }
        options.branch = Some(parent.target);
        Ok(options)
    }

    /// One brief, once for each agent or tier in the race.
    fn read_race(
        &self,
        caller: &Caller,
        sources: &[BriefText],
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
            runners.extend(reading::read(self, caller, sources, &options)?);
        }
        if options.race.len() < 2 || runners.len() != options.race.len() {
            return Err(Error::input("A race takes one brief and at least two agents or tiers."));
        }
        Ok(runners)
    }
}

/// Commits a copy of the checkout's edits on `tip`, and adds their paths to each scope. Briefs and
/// settings are not meant for the Worker.
async fn take_edits_along(
    caller: &Caller,
    target: &str,
    tip: &Oid,
    candidates: &mut [Candidate],
) -> Result<Oid> {
    let repo = &caller.repo;
    if !repo.is_on(target) {
        return Err(Error::input(format!(
            "Your uncommitted edits are not edits to {target}, which is not checked out."
        )));
    }
    let briefs: Vec<_> =
        candidates.iter().filter_map(|candidate| candidate.source.clone()).collect();
    let is_work = |path: &str| {
        !path.starts_with(".briefdeck/") && !briefs.contains(&repo.checkout().join(path))
    };
    let tree = repo.uncommitted_tree(is_work).await?;
    let paths: Vec<_> = repo
        .changes(tip, &tree)?
        .into_iter()
        .flat_map(|change| change.old_path.into_iter().chain([change.path]))
        .collect();
    if paths.is_empty() {
        return Err(Error::input("The checkout has no uncommitted edit to take along."));
    }
    for candidate in candidates.iter_mut().filter(|candidate| !candidate.brief.scope.is_empty()) {
        candidate.brief.scope =
            candidate.brief.scope.iter().chain(&paths).unique().cloned().collect();
    }
    Ok(repo.commit_tree(&tree, tip, "Uncommitted edits of the checkout").await?)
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
        let id = |link: &Predecessor| match *link {
            Predecessor::Sibling(index) => TaskId(first.0 + index as u32),
            Predecessor::Task(id) => id,
        };
        self.after.iter().map(id).collect()
    }
}
