//! One attempt, from leaving the queue to a verdict.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::task::AbortOnDropHandle;

use super::caller::Cast;
use super::halt::Halt;
use super::hold::Hold;
use super::turn::{Reply, Subject, Turn};
use super::{Caller, Engine, fix, reading};
use crate::api::{self, Error};
use crate::role::{Assignment, Permission, Work};
use crate::task::{Attempt, Claim, Dossier, Event, PauseKind, Run, State, Step, TaskId};
use crate::verify::{self, Case, Site};

type Result<T> = std::result::Result<T, Halt>;

/// What a Worker leaves beside its files.
struct Handed {
    claim: Claim,
    strayed: Vec<String>,
    baseline: Baseline,
}

/// The checks on the base, run while the Worker works.
#[derive(Default)]
struct Baseline {
    runs: Option<AbortOnDropHandle<Option<Vec<Run>>>>,
    /// Set by whoever comes first: the baseline on getting a worktree, or the rerun, which will not wait for that.
    decided: Arc<AtomicBool>,
}

impl Engine {
    /// Takes a task that is `working` or `verifying` to its verdict, or to a pause.
    pub(super) async fn carry_out(self, caller: Caller, hold: Hold) -> api::Result<()> {
        let caller = caller.for_task(&self.board().task(hold.id)?);
        let outcome = async {
            let handed = self.work(&caller, &hold).await?;
            let examined = self.examine(&caller, &hold, handed);
            hold.stop.run_until_cancelled(examined).await.unwrap_or(Err(Halt::Stopped))
        };
        if let Err(Halt::Paused(pause)) = outcome.await {
            super::report(self.save_work(hold.id).await);
            self.board().record(hold.id, Event::Pause(pause));
        }
        Ok(())
    }

    /// Goes through the task's steps until there is something to verify.
    async fn work(&self, caller: &Caller, hold: &Hold) -> Result<Option<Handed>> {
        let id = hold.id;
        if self.board().task(id)?.life.state == State::Verifying {
            return Ok(None);
        }
        let site = hold
            .stop
            .run_until_cancelled(self.workspace(caller, id))
            .await
            .unwrap_or(Err(Halt::Stopped))?;
        loop {
            let dossier = self.board().dossier(id)?;
            match dossier.next {
                Step::Begin => {
                    self.clear_to_begin(caller, hold, &dossier).await?;
                    self.proceed(id, Step::Work, None)?;
                }
                Step::Update => {
                    let conflicts = self.update_work(caller, &site, id).await?;
                    let resolve = (!conflicts.is_empty())
                        .then(|| fix::for_conflicts(&dossier, conflicts))
                        .transpose()?;
                    let needs_worker = resolve.is_some() || !dossier.follow_ups.is_empty();
                    self.proceed(
                        id,
                        if needs_worker { Step::Work } else { Step::Verify },
                        resolve,
                    )?;
                }
                Step::Work => {
                    return self.run_workers(caller, hold, &site, &dossier).await.map(Some);
                }
                Step::Verify => return Ok(None),
            }
        }
    }

    /// Runs the Worker, then any other writing role that the task requires.
    async fn run_workers(
        &self,
        caller: &Caller,
        hold: &Hold,
        site: &Site,
        dossier: &Dossier,
    ) -> Result<Handed> {
        let (roles, brief) = (caller.roles(), &dossier.brief);
        let worker = caller.cast_worker(&roles, brief)?;
        let mut others = caller.required_roles(&roles, brief)?;
        others.retain(|cast| cast.role.permission == Permission::Write);
        let subject = Subject::Task(hold.id);
        let turn = |cast, first: String, follow_up: Option<String>| Turn {
            caller,
            subject,
            cast,
            site,
            whole: fix::join([Some(first), follow_up.clone()]).unwrap_or_default(),
            follow_up: Some(follow_up.unwrap_or_else(|| fix::CARRY_ON.to_owned())),
            checks: &brief.checks,
            stop: hold.stop.clone(),
        };

        let baseline = self.start_baseline(caller, dossier);
        let first = reading::first_prompt(caller, &worker, brief);
        let reply = self
            .take_turn(turn(
                &worker,
                first,
                fix::join(dossier.follow_ups.iter().cloned().map(Some)),
            ))
            .await?;
        let mut handed = Handed {
            claim: self.claim_of(hold.id, &worker, &reply)?,
            strayed: reply.strayed,
            baseline,
        };
        for cast in &others {
            let body = fix::after_the_worker(brief);
            let first = cast.role.prompt_for(&Assignment {
                body: &body,
                checks: &[],
                gate: &caller.settings.gate,
            });
            let reply = self.take_turn(turn(cast, first, None)).await?;
            let claim = self.claim_of(hold.id, cast, &reply)?;
            handed.claim.incomplete |= claim.incomplete || claim.timed_out;
            handed.strayed.extend(reply.strayed);
        }
        Ok(handed)
    }

    /// Reads a writing role's reply. A question pauses the task, and is kept for the turn that gets the answer.
    fn claim_of(&self, id: TaskId, cast: &Cast, reply: &Reply) -> Result<Claim> {
        let report = &reply.report;
        let Some(question) = &report.blocked else {
            let incomplete = report.work == Some(Work::Incomplete);
            return Ok(Claim {
                summary: report.summary.clone(),
                incomplete,
                timed_out: reply.timed_out,
            });
        };
        self.board().change(id, |change| {
            change.follow_ups.push(fix::question(&cast.role.name, question));
            Ok(())
        })?;
        Err(Halt::pause(PauseKind::Question, question))
    }

    fn start_baseline(&self, caller: &Caller, dossier: &Dossier) -> Baseline {
        let (engine, caller, decided) =
            (self.clone(), caller.clone(), Arc::<AtomicBool>::default());
        let (id, checks, taken) = (dossier.task.id, dossier.brief.checks.clone(), decided.clone());
        let Some(base) = dossier.task.base.clone() else { return Baseline::default() };
        let known = known_baseline(dossier);
        decided.store(known.is_some(), Ordering::SeqCst);
        let runs = async move {
            super::report(engine.keep_a_spare(&caller, &base));
            if known.is_some() {
                return known;
            }
            let site =
                engine.lease_check(&caller, Some(Subject::Task(id)), false).await.ok()?.quiet();
            if taken.swap(true, Ordering::SeqCst) {
                return None;
            }
            site.run_at(&base, &checks).await.ok()
        };
        Baseline { runs: Some(AbortOnDropHandle::new(tokio::spawn(runs))), decided }
    }

    /// Takes the snapshot, gathers the evidence and any reviews, and gives the verdict.
    async fn examine(&self, caller: &Caller, hold: &Hold, handed: Option<Handed>) -> Result<()> {
        let id = hold.id;
        let (said, baseline) =
            handed.map(|handed| ((handed.claim, handed.strayed), handed.baseline)).unzip();
        let attempt = self.record_attempt(id, said).await?;
        let baseline = baseline.unwrap_or_default().finish();
        let submodules = match self.worktree_of(id) {
            Some(worktree) => worktree.dirty_submodules().await?,
            None => Vec::new(),
        };
        let brief = self.board().dossier(id)?.brief;
        caller.repo.fetch_missing(&attempt.base, &attempt.snapshot).await?;
        let evidence = {
            // Reruns wait in line, so that a landing has only the first of them to compete with.
            let next = self.next_rerun.lock().await;
            let site = self.lease_check(caller, Some(Subject::Task(id)), true).await?;
            drop(next);
            verify::examine(
                &site,
                Case { brief: &brief, attempt: &attempt, submodules: &submodules },
                baseline,
            )
            .await?
        };
        let worth_reviewing = evidence.verdict(&[]) != crate::task::Verdict::Failed;
        let reviewers = if worth_reviewing {
            self.reviewers_due(caller, &brief, &attempt)?
        } else {
            Vec::new()
        };
        self.board().change(id, |change| {
            change.task.files_changed = evidence.files.len();
            change.task.lines_changed =
                evidence.files.iter().map(|file| file.added + file.removed).sum();
            change.task.unconfined |= !crate::process::sandbox().in_force();
            change
                .attempt_mut()
                .into_iter()
                .for_each(|attempt| attempt.evidence = Some(evidence.clone()));
            if reviewers.is_empty() { change.judge(Event::Judge) } else { Ok(()) }
        })?;
        for cast in &reviewers {
            self.review_with(caller, hold, cast).await?;
        }
        if !reviewers.is_empty() {
            self.board().change(id, |change| change.judge(Event::Judge))?;
        }
        Ok(())
    }

    /// Makes the worktree's present content the attempt's snapshot. What was said of another tree no longer holds.
    async fn record_attempt(
        &self,
        id: TaskId,
        said: Option<(Claim, Vec<String>)>,
    ) -> Result<Attempt> {
        let gone = || {
            Error::refused(
                "The worktree was deleted before any of its work was saved. Resume to start again.",
            )
        };
        let snapshot =
            self.save_work(id).await?.filter(|_| said.is_none() || self.worktree_of(id).is_some());
        let snapshot = snapshot.ok_or_else(gone)?;
        let mut recorded = Attempt::default();
        self.board().change(id, |change| {
            let earlier = change
                .attempt()
                .is_some()
                .then(|| change.attempts.pop())
                .flatten()
                .unwrap_or_default();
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
                    ..Attempt::default()
                },
            };
            if let Some((claim, strayed)) = said {
                recorded.claim = claim;
                recorded.strayed.extend(strayed);
            }
            change.attempts.push(recorded.clone());
            (change.next, change.forced) = (Step::Verify, false);
            change.follow_ups.clear();
            if *change.task.state() == State::Verifying {
                Ok(())
            } else {
                change.apply(Event::Verify)
            }
        })?;
        Ok(recorded)
    }

    pub(super) fn proceed(
        &self,
        id: TaskId,
        next: Step,
        follow_up: Option<String>,
    ) -> api::Result<()> {
        let set = |change: &mut super::board::Change| {
            change.next = next;
            change.follow_ups.extend(follow_up);
            Ok(())
        };
        self.board().change(id, set).map(drop)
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
