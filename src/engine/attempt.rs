//! One attempt, from leaving the queue to a verdict.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::task::AbortOnDropHandle;

use super::lock::TaskGuard;
use super::stoppage::Stoppage;
use super::turn::{RoleTurn, Subject};
use super::{Caller, Engine, fix, objections};
use crate::api::{Error, Result};
use crate::evidence::{self, Submission};
use crate::role::Permission;
use crate::task::{Attempt, Claim, Dossier, Event, Evidence, Oid, Phase, Run, State};
use crate::workspace::{Priority, Room, Workspace};

/// Long work on one task: the right to do it, and the client that it is done for.
pub struct TaskRun {
    pub engine: Engine,
    pub caller: Caller,
    pub guard: TaskGuard,
}

/// What a Worker leaves beside its files.
struct HandedIn {
    claim: Claim,
    strayed: Vec<String>,
    baseline: Baseline,
}

/// The checks on the base, run while the Worker works.
#[derive(Default)]
struct Baseline {
    base: Oid,
    runs: Option<AbortOnDropHandle<Option<Vec<Run>>>>,
    /// Set by whoever comes first: the baseline on getting a worktree, or the rerun, which will not wait for that.
    decided: Arc<AtomicBool>,
}

impl TaskRun {
    pub fn new(engine: &Engine, caller: &Caller, guard: TaskGuard) -> Self {
        Self { engine: engine.clone(), caller: caller.clone(), guard }
    }

    /// In the background, takes a task that is `working` or `verifying` to its verdict, or to a pause.
    pub fn start(engine: &Engine, caller: &Caller, guard: TaskGuard) {
        let run = Self::new(engine, caller, guard);
        let id = run.guard.id;
        engine.spawn_for(id, async move {
            let outcome = async {
                let handed = run.work().await?;
                run.guard.unless_seized(Box::pin(run.examine(handed))).await
            };
            if let Err(Stoppage::Paused(pause)) = outcome.await {
                super::report(run.engine.work(id).save().await);
                run.engine.board().record(id, Event::Pause(pause));
            }
            Ok(())
        });
    }

    /// Goes through the task's phases until there is something to verify.
    async fn work(&self) -> Result<Option<HandedIn>, Stoppage> {
        if self.engine.follow_target(self.guard.id)?.life.state == State::Verifying {
            return Ok(None);
        }
        let work = self.engine.work(self.guard.id);
        let workspace = self.guard.unless_seized(Box::pin(work.workspace(&self.caller))).await?;
        self.guard.unless_seized(Box::pin(work.catch_up(&self.caller, &workspace))).await?;
        loop {
            let dossier = self.dossier()?;
            match dossier.next {
                Phase::Begin => {
                    if dossier.task.snapshot.is_some() && !dossier.task.after.is_empty() {
                        // Work that a revision kept lacks what the new brief waited for.
                        self.guard
                            .unless_seized(Box::pin(work.update(&self.caller, &workspace)))
                            .await?;
                    }
                    self.clear_to_begin(&dossier).await?;
                    self.proceed(Phase::Work, None)?;
                }
                Phase::Update => {
                    let update = work.update(&self.caller, &workspace);
                    self.guard.unless_seized(Box::pin(update)).await?;
                    let is_clean = self.dossier()?.follow_ups.is_empty();
                    self.proceed(if is_clean { Phase::Verify } else { Phase::Work }, None)?;
                }
                Phase::Work => return self.run_workers(&workspace, &dossier).await.map(Some),
                Phase::Verify => return Ok(None),
            }
        }
    }

    /// Runs the Worker, then any other writing role that the task requires.
    async fn run_workers(
        &self,
        workspace: &Workspace,
        dossier: &Dossier,
    ) -> Result<HandedIn, Stoppage> {
        let Self { engine, caller, guard } = self;
        let roles = caller.roles();
        let brief = &dossier.brief;
        let worker = caller.cast_worker(&roles, brief)?;
        let mut others = caller.required_roles(&roles, brief)?;
        others.retain(|cast| cast.role.permission == Permission::Write);
        let subject = Subject::Task(guard.id);
        let turn = |cast, first: String, news: &str| RoleTurn {
            engine,
            caller,
            subject,
            cast,
            workspace,
            whole: fix::paragraphs(&[&first, news]),
            follow_up: Some(if news.is_empty() { fix::CARRY_ON } else { news }.to_owned()),
            checks: &brief.checks,
            stop: guard.stop.clone(),
        };

        let first = caller.prompt(&worker, &dossier.assignment(), &brief.checks);
        // In this order, so that the Worker is running before the baseline competes with it.
        let (reply, baseline) = tokio::join!(
            biased;
            turn(&worker, first, &dossier.follow_ups.join("\n\n")).take(),
            async { self.start_baseline(dossier) },
        );
        let reply = reply?;
        let mut handed = HandedIn {
            claim: self.claim_of(&worker, &reply, dossier).await?,
            strayed: reply.strayed,
            baseline,
        };
        for cast in &others {
            let first = caller.prompt(cast, &fix::after_the_worker(dossier), &[]);
            let reply = turn(cast, first, "").take().await?;
            let claim = self.claim_of(cast, &reply, dossier).await?;
            handed.claim.incomplete |= claim.incomplete || claim.timed_out;
            handed.claim.unclear |= claim.unclear;
            handed.strayed.extend(reply.strayed);
        }
        Ok(handed)
    }

    fn start_baseline(&self, dossier: &Dossier) -> Baseline {
        let Some(base) = &dossier.task.base else { return Baseline::default() };
        let known = known_baseline(dossier);
        let decided = Arc::new(AtomicBool::new(known.is_some()));
        let taken = decided.clone();
        let engine = self.engine.clone();
        let caller = self.caller.clone();
        let task = dossier.task.clone();
        let checks = dossier.brief.checks.clone();
        let commit = base.clone();
        let runs = async move {
            let tip = caller.tip(&task.target);
            super::report(tip.and_then(|tip| engine.keep_a_spare(&caller, tip, Room::MayGrow)));
            if known.is_some() {
                return known;
            }
            let tenant = engine.tenant(&caller, Some(Subject::Task(task.id)));
            let workspace = engine.pool.lend_for_checks(tenant, Priority::Background).await.ok()?;
            if taken.swap(true, Ordering::SeqCst) {
                return None;
            }
            evidence::run_series(&workspace, &commit, &checks, Some("check")).await.ok()
        };
        let examiner = self.examine_ahead(dossier);
        let runs = async move {
            let runs = runs.await;
            examiner.send(runs.clone()).ok();
            runs
        };
        Baseline {
            base: base.clone(),
            runs: Some(AbortOnDropHandle::new(tokio::spawn(runs))),
            decided,
        }
    }

    /// Takes the snapshot, gathers the evidence and any reviews, and gives the verdict.
    async fn examine(&self, handed: Option<HandedIn>) -> Result<(), Stoppage> {
        let id = self.guard.id;
        let attempt = self.record_attempt(handed.as_ref()).await?;
        // A merge in the workspace may have moved the base since.
        let baseline =
            handed.map(|handed| handed.baseline).filter(|early| early.base == attempt.base);
        let dossier = self.dossier()?;
        let brief = &dossier.brief;
        let mut evidence =
            self.run_checks(&dossier, &attempt, baseline.unwrap_or_default()).await?;
        Box::pin(self.add_exam(&attempt, &mut evidence)).await?;
        let is_failure = evidence.verdict(&[]).is_failure();
        let reviewers = if is_failure { Vec::new() } else { self.reviewers_due(brief, &attempt)? };
        self.engine.board().change(id, |change| {
            change.task.files_changed = evidence.files.len();
            change.task.lines_changed =
                evidence.files.iter().map(|file| file.added + file.removed).sum();
            change.task.unconfined |= !crate::process::sandbox().in_force();
            if let Some(attempt) = change.attempt_mut() {
                attempt.evidence = Some(evidence);
            }
            if reviewers.is_empty() { change.judge(Event::Judge) } else { Ok(()) }
        })?;
        for cast in &reviewers {
            self.review_with(cast).await?;
        }
        if !reviewers.is_empty() {
            self.engine.board().change(id, |change| change.judge(Event::Judge))?;
        }
        Ok(())
    }

    /// All the evidence that needs no role: the runs, what they mean, and the refusals that stand.
    async fn run_checks(
        &self,
        dossier: &Dossier,
        attempt: &Attempt,
        baseline: Baseline,
    ) -> Result<Evidence, Stoppage> {
        let Self { engine, caller, guard } = self;
        let baseline = baseline.finish();
        let brief = &dossier.brief;
        caller.repo.fetch_missing(&attempt.base, &attempt.snapshot).await?;
        let priority = if brief.has_checks() { Priority::Rerun } else { Priority::NoChecks };
        let tenant = engine.tenant(caller, Some(Subject::Task(guard.id)));
        let workspace = engine.pool.lend_for_checks(tenant, priority).await?;
        let worktree = engine.work(guard.id).files();
        let submission = Submission {
            brief,
            attempt,
            earlier: &dossier.attempts,
            worktree: worktree.as_ref(),
            conflicts: &dossier.conflicts,
        };
        let mut evidence = evidence::examine(&workspace, submission, baseline).await?;
        if !evidence.verdict(&[]).is_failure() {
            let refusals =
                objections::standing_refusals(engine, caller, &workspace, dossier, attempt);
            evidence.flags.extend(refusals.await?);
        }
        Ok(evidence)
    }

    /// Makes the worktree's present content the attempt's snapshot. What was said of other work no longer holds.
    async fn record_attempt(&self, handed: Option<&HandedIn>) -> Result<Attempt, Stoppage> {
        let id = self.guard.id;
        let saved = self.engine.work(id).save().await?;
        // An earlier snapshot is not what a Worker has just handed in.
        let is_gone = handed.is_some() && self.engine.work(id).files().is_none();
        let Some(snapshot) = saved.filter(|_| !is_gone) else {
            let message =
                "The worktree was deleted before any of its work was saved. Resume to start again.";
            return Err(Error::refused(message).into());
        };
        let objected =
            objections::unanswered(&self.caller.repo, &self.dossier()?, &snapshot).await?;
        let mut recorded = Attempt::default();
        self.engine.board().change(id, |change| {
            let is_current = change.attempt().is_some();
            let mut earlier = change.attempts.pop_if(|_| is_current).unwrap_or_default();
            // A file stays read for as long as it stays the same.
            earlier.reviewed.retain(|path| {
                let reader = self.caller.repo.reader();
                reader
                    .and_then(|reader| reader.is_same_at(&earlier.snapshot, &snapshot, path))
                    .unwrap_or(false)
            });
            recorded = match earlier.snapshot == snapshot {
                true => earlier,
                false => Attempt {
                    revision: change.revision,
                    number: change.task.life.attempt,
                    base: change.task.base.clone().unwrap_or_default(),
                    snapshot,
                    claim: Claim { summary: earlier.claim.summary, ..Claim::default() },
                    strayed: earlier.strayed,
                    comments: earlier.comments,
                    reviewed: earlier.reviewed,
                    amendments: if handed.is_some() { Vec::new() } else { earlier.amendments },
                    ..Attempt::default()
                },
            };
            if let Some(handed) = handed {
                recorded.claim = handed.claim.clone();
                recorded.strayed.extend_from_slice(&handed.strayed);
            }
            if let Some(objected) = objected {
                objections::carry_over(objected, &mut recorded, handed.is_some());
            }
            change.attempts.push(recorded.clone());
            change.next = Phase::Verify;
            change.forced = false;
            change.follow_ups.clear();
            if *change.task.state() == State::Verifying {
                Ok(())
            } else {
                change.apply(Event::Verify)
            }
        })?;
        Ok(recorded)
    }

    pub fn dossier(&self) -> Result<Dossier> {
        self.engine.board().dossier(self.guard.id)
    }

    pub fn proceed(&self, next: Phase, follow_up: Option<String>) -> Result<()> {
        self.engine.board().edit(self.guard.id, |change| {
            change.next = next;
            change.follow_ups.extend(follow_up);
        })
    }
}

impl Baseline {
    /// A baseline that has not begun is given up, so that the rerun goes first.
    fn finish(self) -> impl Future<Output = Option<Vec<Run>>> + Send {
        let runs = self.runs.filter(|_| self.decided.swap(true, Ordering::SeqCst));
        async move { runs?.await.ok()? }
    }
}

/// The baseline needs no running when there is no check, or when an earlier attempt had the same base.
fn known_baseline(dossier: &Dossier) -> Option<Vec<Run>> {
    if dossier.brief.checks.is_empty() {
        return Some(Vec::new());
    }
    let earlier = dossier
        .attempts_at_brief()
        .rfind(|attempt| Some(&attempt.base) == dossier.task.base.as_ref())?;
    let checks = earlier.evidence.as_ref()?.checks.iter().filter(|check| !check.held_out);
    checks
        .map(|check| check.baseline.clone())
        .collect::<Option<Vec<_>>>()
        .filter(|runs| runs.len() == dossier.brief.checks.len())
}
