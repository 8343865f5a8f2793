//! Asking a role that only reads, in a worktree that is thrown away.

use tokio_util::sync::CancellationToken;

use super::halt::Halt;
use super::turn::{Subject, Turn};
use super::{Caller, Engine, fix};
use crate::role::{Permission, Report};
use crate::task::{Oid, Pause, PauseKind, WorkflowId};

#[derive(Clone, Copy)]
pub struct Consult<'a> {
    pub role: &'a str,
    pub body: &'a str,
    /// The commit that the role reads.
    pub at: &'a Oid,
    /// In place of the role's own.
    pub agent: Option<&'a str>,
    /// Go on in the role's last conversation.
    pub resume: bool,
    /// Sent before `body` when there is no conversation to go on in.
    pub recap: &'a str,
}

pub struct Answer {
    pub message: String,
    pub report: Report,
}

impl Engine {
    /// One turn of a role for a workflow. Dropping the future ends the agent.
    pub async fn consult(
        &self,
        caller: &Caller,
        workflow: WorkflowId,
        consult: Consult<'_>,
    ) -> Result<Answer, Pause> {
        let (subject, stop) = (Subject::Workflow(workflow), CancellationToken::new());
        Box::pin(self.ask(caller, subject, consult, &stop)).await.map_err(Halt::into_pause)
    }

    pub(super) async fn ask(
        &self,
        caller: &Caller,
        subject: Subject,
        consult: Consult<'_>,
        stop: &CancellationToken,
    ) -> Result<Answer, Halt> {
        let mut cast = caller.cast(&caller.roles(), consult.role, consult.agent)?;
        cast.role.permission = Permission::ReadOnly;
        let site = self.lease_disposable(caller, subject).await?;
        // Code can be read without its dependencies.
        stop.run_until_cancelled(site.prepare_leniently(consult.at))
            .await
            .ok_or(Halt::Stopped)??;
        let turn = Turn {
            caller,
            subject,
            cast: &cast,
            site: &site,
            whole: caller.prompt(&cast, &fix::paragraphs(&[consult.recap, consult.body]), &[]),
            follow_up: consult.resume.then(|| consult.body.to_owned()),
            checks: &[],
            stop: stop.clone(),
        };
        let reply = self.take_turn(turn).await?;
        if reply.timed_out {
            let message =
                format!("The {} ran past `worker_timeout`. Raise it, or try again.", consult.role);
            return Err(Halt::pause(PauseKind::Agent, message));
        }
        Ok(Answer { message: reply.message, report: reply.report })
    }
}
