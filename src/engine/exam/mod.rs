//! The examiner: tests that are written from the brief and the base alone, and run on the work.
//!
//! It is called ahead, while the Worker works, and again before the verdict. The second call only
//! waits for the first, unless a restart or a late baseline kept that from happening.

mod rulings;
mod writing;

use tokio::sync::oneshot;

use super::attempt::TaskRun;
use super::stoppage::Stoppage;
use super::turn::Subject;
use super::{Caller, report};
use crate::config::{AgentKind, Examine};
use crate::evidence;
use crate::role::EXAMINER;
use crate::task::{Attempt, Dossier, Evidence, ExamPaper, Flag, FlagKind, Progress, Run};
use crate::workspace::Priority;
pub use writing::ExamLocks;
use writing::Examiner;

/// Whether a task is to be examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Need {
    No,
    /// If every check passes on the base, so that none can tell the work from no work.
    IfBaseIsGreen,
    Yes,
}

impl TaskRun {
    /// Starts the examiner beside the Worker. It goes on through a pause of the Worker's. The
    /// baseline, which may decide whether it is needed, is to be sent to what this returns.
    pub(super) fn examine_ahead(&self, dossier: &Dossier) -> oneshot::Sender<Option<Vec<Run>>> {
        let (sender, baseline) = oneshot::channel::<Option<Vec<Run>>>();
        let need = need(&self.caller, dossier);
        if need != Need::No {
            let examiner = Examiner::of(self, dossier);
            self.engine.spawn_for(self.guard.id, async move {
                let is_green = async {
                    baseline.await.ok().flatten().is_some_and(|runs| runs.iter().all(Run::passed))
                };
                if need == Need::Yes || is_green.await {
                    examiner.write_once().await?;
                }
                Ok(())
            });
        }
        sender
    }

    /// Runs the examiner's tests on work that has passed its checks, and adds what they show.
    pub(super) async fn add_exam(
        &self,
        attempt: &Attempt,
        evidence: &mut Evidence,
    ) -> Result<(), Stoppage> {
        let id = self.guard.id;
        let mut runs = Vec::new();
        let has_failed = evidence.verdict(&[]).is_failure();
        if !has_failed {
            self.wait_for_examiner(evidence).await?;
        }
        let dossier = self.dossier()?;
        if let Some(paper) = dossier.exam_paper().filter(|_| !has_failed) {
            let tenant = self.engine.tenant(&self.caller, Some(Subject::Task(id)));
            let workspace = self.engine.pool.lend_for_checks(tenant, Priority::Rerun).await?;
            runs = evidence::run_exam(&workspace, &dossier, attempt, paper).await?;
            evidence.flags.extend(self.altered_kept_files(paper, attempt).await?);
        }
        if dossier.exam.is_none() {
            return Ok(());
        }
        self.engine.board().edit(id, |change| {
            if let Some(attempt) = change.attempt_mut() {
                attempt.exam_runs.clone_from(&runs);
            }
        })?;
        if dossier.task.workflow.is_some() {
            self.judge_red_tests(attempt).await?;
        }
        if let Some(exam) = self.dossier()?.exam {
            exam.weigh(&runs, evidence);
        }
        Ok(())
    }

    async fn wait_for_examiner(&self, evidence: &Evidence) -> Result<(), Stoppage> {
        let dossier = self.dossier()?;
        let mut visible = evidence.checks.iter().filter(|check| !check.held_out);
        let is_needed = match need(&self.caller, &dossier) {
            Need::No => false,
            Need::IfBaseIsGreen => {
                visible.all(|check| check.baseline.as_ref().is_some_and(Run::passed))
            }
            Need::Yes => true,
        };
        if is_needed {
            let progress = Progress { text: "the examiner is writing its tests".into(), log: None };
            self.engine.board().touch(self.guard.id, |task| task.progress = Some(progress));
            report(Examiner::of(self, &dossier).write_once().await);
        }
        Ok(())
    }

    /// A kept test is always run as it was written, so it must also land that way.
    async fn altered_kept_files(
        &self,
        paper: &ExamPaper,
        attempt: &Attempt,
    ) -> Result<Vec<Flag>, Stoppage> {
        let mut flags = Vec::new();
        let kept = paper.kept_paths();
        if kept.is_empty() {
            return Ok(flags);
        }
        let repo = &self.caller.repo;
        let as_run = evidence::with_exam_files(repo, paper, &attempt.snapshot).await?;
        for path in kept {
            if !repo.reader()?.is_same_at(&as_run, &attempt.snapshot, path)? {
                let detail =
                    format!("{path} is a test that you kept, and the work changed or removed it.");
                flags.push(Flag::new(FlagKind::TestsAltered, detail).at(path, None));
            }
        }
        Ok(flags)
    }
}

/// The brief's choice wins over the settings'. To list the role is to ask for it always.
fn need(caller: &Caller, Dossier { task, brief, exam, .. }: &Dossier) -> Need {
    let settings = &caller.settings;
    let mut listed = brief.required_roles.iter().chain(&settings.roles);
    let is_listed = listed.any(|role| role.eq_ignore_ascii_case(EXAMINER));
    let choice = brief.examine.as_deref().and_then(Examine::named);
    let is_program = |agent: &str| {
        settings.agents.get(agent).is_some_and(|agent| agent.kind == AgentKind::Command)
    };
    let examiner_is_program = || {
        let cast = caller.cast(&caller.roles(), EXAMINER, None);
        cast.is_ok_and(|cast| is_program(&cast.launch.agent_name))
    };
    match choice.or(is_listed.then_some(Examine::Always)).unwrap_or(settings.examine) {
        _ if exam.is_some() || task.role == EXAMINER => Need::No,
        Examine::Never => Need::No,
        Examine::Always => Need::Yes,
        Examine::Auto if is_program(&task.agent) || examiner_is_program() => Need::No,
        Examine::Auto if task.workflow.is_some() => Need::Yes,
        Examine::Auto if brief.checks.is_empty() => Need::No,
        Examine::Auto => Need::IfBaseIsGreen,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::config::{Agent, Settings};
    use crate::git::Repo;
    use crate::process::Env;
    use crate::task::WorkflowId;

    #[test]
    fn auto_calls_a_model_where_the_checks_may_prove_nothing_or_nobody_watches() {
        let folder = tempfile::tempdir().unwrap();
        git2::Repository::init(folder.path()).unwrap();
        let env = Env::default();
        let mut settings = Settings::default();
        let program = Agent::new(AgentKind::Command, Vec::new());
        settings.agents.insert("script".into(), program);
        let repo = Repo::discover(folder.path(), env.clone()).unwrap();
        let caller = Caller { repo, env, settings: Arc::new(settings) };

        let mut dossier = Dossier::default();
        dossier.task.agent = "claude".into();
        assert_eq!(need(&caller, &dossier), Need::No);
        dossier.brief.checks = vec!["make test".into()];
        assert_eq!(need(&caller, &dossier), Need::IfBaseIsGreen);
        dossier.task.workflow = Some(WorkflowId(1));
        assert_eq!(need(&caller, &dossier), Need::Yes);
        dossier.task.agent = "script".into();
        assert_eq!(need(&caller, &dossier), Need::No);
        dossier.brief.examine = Some("always".into());
        assert_eq!(need(&caller, &dossier), Need::Yes);
    }
}
