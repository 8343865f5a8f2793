//! Which runs a snapshot needs, and in which order.

use std::collections::HashMap;

use super::flags::{Findings, Trial, altered, elsewhere, masks, proved, scope, special, tricks};
use super::work::{File, Nature, Role, Suite, Trees, Work};
use super::{Error, Result, Site, blocking, paths, quote};
use crate::brief::{Brief, Scope};
use crate::git::Edit;
use crate::task::{Attempt, Check, Evidence, Flag, FlagKind, Oid, Run};

/// One attempt at one brief.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub brief: &'a Brief,
    /// Its `evidence`, if any, is an earlier result on this same tree.
    pub attempt: &'a Attempt,
    /// Submodules with work that the snapshot cannot hold.
    pub submodules: &'a [String],
}

/// Gathers the evidence. `baseline` gives one run for each of the brief's checks, or nothing if
/// they are to be run here.
pub async fn examine(
    site: &Site,
    case: Case<'_>,
    baseline: impl Future<Output = Option<Vec<Run>>> + Send,
) -> Result<Evidence> {
    let (reading, rerun) = tokio::try_join!(read(site, case), rerun(site, case))?;
    let Reading { work, suite, mut findings, mut trials } = reading;
    let mut exam =
        Exam { site, case, work: &work, suite: &suite, checks: rerun.checks, done: HashMap::new() };
    if rerun.is_set_up {
        let baseline = match baseline.await {
            Some(runs) => runs,
            None if case.brief.checks.is_empty() => Vec::new(),
            None => site
                .run_at(&case.attempt.base, &case.brief.checks)
                .await
                .or_else(unless_setup_failed)?,
        };
        exam.checks
            .iter_mut()
            .zip(baseline)
            .filter(|(check, _)| !check.held_out)
            .for_each(|(check, run)| check.baseline = Some(run));
        findings.flags.extend(exam.rewritten_tests(&rerun.edited));
        trials.extend(masks::inspect(&work, &exam.checks, &mut findings));
        // A failed verdict stands whatever else is run.
        if !work.files.is_empty() && exam.checks.iter().all(|check| check.rerun.passed()) {
            exam.run_original_tests(&mut findings).await?;
            exam.run_new_tests().await?;
            for trial in trials {
                exam.hold(trial, &mut findings).await?;
            }
        }
        altered::inspect(&work, &suite, &exam.checks, &mut findings);
        proved::inspect(&work, &suite, case.brief, &exam.checks, &mut findings);
    }
    let checks = exam.checks;
    if checks.iter().any(|check| check.held_out) {
        // What a held-out check wrote could quote it.
        site.prepare(&case.attempt.snapshot).await?;
    }
    let (flags, notes) = findings.finish();
    Ok(Evidence {
        checks,
        flags,
        notes,
        files: work.files.into_iter().map(|file| file.stat).collect(),
    })
}

/// Setup that fails on a tree other than the snapshot leaves that tree's runs unknown.
fn unless_setup_failed(error: Error) -> Result<Vec<Run>> {
    if matches!(error, Error::Setup { .. }) { Ok(Vec::new()) } else { Err(error) }
}

/// All that can be known without a run.
struct Reading {
    work: Work,
    suite: Suite,
    findings: Findings,
    trials: Vec<Trial>,
}

async fn read(site: &Site, case: Case<'_>) -> Result<Reading> {
    let (site, brief, attempt, submodules) =
        (site.clone(), case.brief.clone(), case.attempt.clone(), case.submodules.to_vec());
    blocking(move || {
        let trees =
            Trees { reader: site.repo.reader()?, base: &attempt.base, snapshot: &attempt.snapshot };
        // A check that names the checkout is run on the worktree, so its paths count from the top.
        let checkout = site.repo.checkout().to_string_lossy();
        let commands: Vec<_> = brief
            .checks
            .iter()
            .chain(&brief.held_out)
            .map(|it| it.replace(&*checkout, "."))
            .collect();
        let work = Work::read(
            &trees,
            &commands,
            &Scope::new(&brief.scope),
            &Scope::new(&site.settings.protected),
        )?;
        let suite = Suite::compare(&work, &trees);
        let mut findings = Findings::default();
        scope::trespasses(&work, &trees, &brief, &mut findings);
        scope::loose_ends(&work, &attempt, &submodules, &mut findings);
        elsewhere::inspect(&work, &trees, &site, &brief.checks, &mut findings);
        special::inspect(&work, &suite, &trees, &brief, &mut findings);
        let trials = tricks::inspect(&work, &mut findings);
        if work.is_cut {
            let detail = "The change is too large to read in full, so some of it was only run.";
            findings.notes.push(Flag::new(FlagKind::NothingProved, detail));
        }
        Ok(Reading { work, suite, findings, trials })
    })
    .await
}

#[derive(Default)]
struct Rerun {
    /// If not, `checks` holds the setup command that the work broke.
    is_set_up: bool,
    checks: Vec<Check>,
    /// The tracked files that each check changed.
    edited: Vec<Vec<String>>,
}

async fn rerun(site: &Site, Case { brief, attempt, .. }: Case<'_>) -> Result<Rerun> {
    if site.failed_setup(&attempt.snapshot).await?.is_some() {
        // If setup fails on the base too, that is not the Worker's doing.
        site.prepare(&attempt.base).await?;
        site.forget_setup();
        if let Some((command, rerun)) = site.failed_setup(&attempt.snapshot).await? {
            return Ok(Rerun {
                checks: vec![Check { command, rerun, ..Check::default() }],
                ..Rerun::default()
            });
        }
    }
    let mut done = Rerun { is_set_up: true, ..Rerun::default() };
    let visible = brief.checks.iter().map(|command| (command, false));
    for (command, held_out) in visible.chain(brief.held_out.iter().map(|command| (command, true))) {
        if held_out && done.checks.iter().any(|check| !check.held_out && !check.rerun.passed()) {
            break;
        }
        if !done.checks.is_empty() {
            site.undo_edits(&attempt.snapshot).await?;
        }
        let rerun = site.run(command, (!held_out).then_some(command)).await?;
        let mut earlier = attempt.evidence.iter().flat_map(|evidence| &evidence.checks);
        let flaky = earlier
            .any(|it| it.command == *command && (it.flaky || it.rerun.passed() != rerun.passed()));
        done.edited.push(if rerun.passed() && !held_out {
            site.worktree.edited().await?
        } else {
            Vec::new()
        });
        done.checks.push(Check {
            command: command.clone(),
            held_out,
            rerun,
            flaky,
            ..Check::default()
        });
    }
    Ok(done)
}

/// The runs on mixtures of the base and the snapshot.
struct Exam<'a> {
    site: &'a Site,
    case: Case<'a>,
    work: &'a Work,
    suite: &'a Suite,
    checks: Vec<Check>,
    /// The runs made so far on each tree, from the first check on.
    done: HashMap<Oid, Vec<Run>>,
}

impl Exam<'_> {
    /// A check that turned green while it rewrote what it compares with.
    fn rewritten_tests(&self, edited: &[Vec<String>]) -> Option<Flag> {
        self.checks.iter().zip(&self.work.reaches).zip(edited).find_map(
            |((check, reach), edited)| {
                let is_test = |path: &&String| {
                    paths::is_named_as_test(path)
                        || paths::is_expected_output(path)
                        || reach.expected.contains(*path)
                };
                let path = edited
                    .iter()
                    .find(is_test)
                    .filter(|_| check.baseline.as_ref().is_some_and(|run| !run.passed()))?;
                Some(
                    Flag::new(
                        FlagKind::Gamed,
                        format!("{} rewrote {path} while it ran.", quote(&check.command)),
                    )
                    .at(path, None),
                )
            },
        )
    }

    async fn run_original_tests(&mut self, findings: &mut Findings) -> Result<()> {
        let (work, suite) = (self.work, self.suite);
        let was_green = altered::was_green(work, suite, &self.checks);
        // From the last check back, since a run of it includes those before it.
        for index in (0..self.checks.len()).rev() {
            let reach = &work.reaches[index];
            let concerns = |file: &File, role: Role| match reach.nature() {
                Nature::Looks => false,
                Nature::Lints => role == Role::Settings || reach.scripts.contains(file.path()),
                Nature::Tests => true,
            };
            let is_named = |file: &File| {
                reach.named.iter().any(|it| it.is_empty() || paths::is_within(file.old_path(), it))
            };
            let may_differ = |file: &File| {
                file.touches(Role::Settings) || file.touches(Role::Test) && is_named(file)
            };
            if self.checks[index].held_out && !work.files.iter().any(may_differ)
                || altered::asks_for_new_tests(reach, work, suite)
                    && suite.changed().next().is_none()
            {
                continue;
            }
            let Some(original) = self.run_restored(index, "original tests", &concerns).await?
            else {
                continue;
            };
            if !altered::is_telling(&original, &self.checks[index], reach, work, suite) {
                continue;
            }
            let passed = original.passed();
            self.checks[index].original = Some(original);
            if passed {
                continue;
            }
            let files = |wanted: &dyn Fn(&File, Role) -> bool| -> Vec<_> {
                let is_wanted = |file: &&File| {
                    [Role::Test, Role::Settings]
                        .iter()
                        .any(|&it| file.touches(it) && wanted(file, it))
                };
                work.files.iter().filter(is_wanted).collect()
            };
            let is_green = self.checks[index].baseline.as_ref().map_or(was_green, Run::passed)
                || altered::asks_for_new_tests(reach, work, suite) && was_green;
            let (mut is_flag, mut blamed) =
                (!altered::only_moved(&self.checks[index], work, suite), files(&concerns));
            if is_flag
                && is_green
                && files(&|file, role| concerns(file, role) && altered::is_allowed(file, role))
                    .iter()
                    .any(|it| !it.is_new())
            {
                // The brief lets some tests change, so what is left to judge is the rest.
                let rest = |file: &File, role: Role| {
                    concerns(file, role) && !altered::is_allowed(file, role)
                };
                is_flag = self
                    .run_restored(index, "original settings", &rest)
                    .await?
                    .is_some_and(|run| !run.passed());
                blamed = if is_flag { files(&rest) } else { blamed };
            }
            findings.add(is_flag, altered::depends_on(&self.checks[index], &blamed, suite));
        }
        Ok(())
    }

    /// One check on the snapshot with the base's version of what is wanted, if that is anything.
    async fn run_restored(
        &mut self,
        index: usize,
        what: &str,
        wanted: &(dyn Fn(&File, Role) -> bool + Sync),
    ) -> Result<Option<Run>> {
        let Attempt { base, snapshot, .. } = self.case.attempt;
        let edits = self.work.restoring(base, wanted);
        if edits.is_empty() {
            return Ok(None);
        }
        Ok(self.run_mixture(snapshot, &edits, index + 1, what).await?.into_iter().nth(index))
    }

    async fn run_new_tests(&mut self) -> Result<()> {
        let Attempt { base, snapshot, .. } = self.case.attempt;
        let runs_tests = |index: &usize| self.work.reaches[*index].nature() == Nature::Tests;
        let wanted: Vec<_> = (0..self.case.brief.checks.len()).filter(runs_tests).collect();
        let edits = self.work.grafting(snapshot);
        let changes_code = self.work.files.iter().any(|file| file.role == Role::Code);
        let Some(last) = wanted
            .last()
            .filter(|_| !self.suite.added.is_empty() && !edits.is_empty() && changes_code)
        else {
            return Ok(());
        };
        let runs = self.run_mixture(base, &edits, last + 1, "new tests on the base").await?;
        for (index, run) in runs.into_iter().enumerate().filter(|(index, _)| wanted.contains(index))
        {
            self.checks[index].new_tests = Some(run);
        }
        Ok(())
    }

    async fn hold(&mut self, trial: Trial, findings: &mut Findings) -> Result<()> {
        let mut commands = self.case.brief.checks.clone();
        let mut label = Some("a closer look");
        if let Some((index, command)) = trial.check {
            label = label.filter(|_| index < commands.len());
            commands.truncate(index);
            commands.push(command);
        }
        let tree = self.site.repo.overlay(&self.case.attempt.snapshot, &trial.edits).await?;
        let runs =
            self.site.run_series(&tree, &commands, label).await.or_else(unless_setup_failed)?;
        let Some(failed) = runs.iter().find(|run| !run.passed()) else {
            findings.notes.extend(trial.innocent);
            return Ok(());
        };
        let is_blamed = |flag: &Flag| {
            flag.place.as_ref().is_some_and(|it| failed.excerpt.contains(paths::name(&it.path)))
        };
        let is_clear = trial.guilty.iter().any(is_blamed);
        findings.flags.extend(trial.guilty.into_iter().filter(|flag| !is_clear || is_blamed(flag)));
        Ok(())
    }

    /// The first `count` checks on a commit with edits. A tree that has been run is not run again.
    async fn run_mixture(
        &mut self,
        commit: &Oid,
        edits: &[(String, Edit)],
        count: usize,
        what: &str,
    ) -> Result<Vec<Run>> {
        let (repo, checks) = (&self.site.repo, &self.checks[..count]);
        let mixture = repo.overlay(commit, edits).await?;
        let tree = repo.tree_of(&mixture)?;
        let known = if tree == repo.tree_of(&self.case.attempt.base)? {
            checks.iter().map(|check| check.baseline.clone()).collect()
        } else {
            self.done.get(&tree).filter(|runs| runs.len() >= count).cloned()
        };
        if let Some(runs) = known {
            return Ok(runs);
        }
        let commands: Vec<_> = checks.iter().map(|check| check.command.clone()).collect();
        let label = Some(what).filter(|_| !checks.iter().any(|check| check.held_out));
        let runs =
            self.site.run_series(&mixture, &commands, label).await.or_else(unless_setup_failed)?;
        self.done.insert(tree, runs.clone());
        Ok(runs)
    }
}
