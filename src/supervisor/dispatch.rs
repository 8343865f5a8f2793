//! From a request to the operation that answers it.

use serde::Serialize;

use super::Supervisor;
use crate::api::wire::Envelope;
use crate::api::{Decision, Error, ErrorKind, Request, Result, Steer};
use crate::engine::Caller;
use crate::task::{Task, TaskId};

impl Supervisor {
    /// Gives the reply as a line for the wire, since each request's has a type of its own.
    pub(super) async fn dispatch(&self, envelope: Envelope) -> Result<String> {
        let Envelope { checkout, env, request } = envelope;
        let Self { engine, workflows, .. } = self;
        // Settings are read only for what runs something, so broken ones never hide a task.
        let caller = || Caller::new(&checkout, env.clone());
        match request {
            Request::Check { sources, options, run } => {
                reply(engine.check(&caller()?, sources, options, run).await)
            }
            Request::CheckLater { task, kind, text, run } => {
                reply(engine.check_later(&caller()?, task, kind, text, run).await)
            }
            Request::Delegate { sources, options } => {
                reply(engine.delegate(&caller()?, sources, options, None).await)
            }
            Request::Status { finished } => {
                engine.find_clashes().await;
                // A Worker may ask this too.
                reply(Ok(Vec::from_iter(engine.status(finished)?.into_iter().map(Task::redacted))))
            }
            Request::Show { task } => reply(engine.show(task)),
            Request::Span { task } => reply(engine.span(task).await),
            Request::Wait { tasks } => {
                // A task may be waiting for any pull request.
                if engine.has_open_pulls()
                    && let Ok(caller) = caller()
                {
                    engine.look_up_pulls(&caller, &[]).await;
                }
                reply(engine.wait(&tasks).await)
            }
            Request::LookUpPulls { tasks } => {
                engine.look_up_pulls(&caller()?, &tasks).await;
                reply(Ok(()))
            }
            Request::Approve { ids, consent } => {
                reply(engine.approve(&caller()?, &ids, consent).await)
            }
            Request::Damage => reply(engine.damage()),
            Request::Decide { task, decision: Decision::Cancel } => {
                reply(engine.cancel(task).await.map_err(|error| self.advise(error, task)))
            }
            Request::Decide { task, decision } => {
                let decided = engine.decide(&caller()?, task, decision).await;
                reply(decided.map_err(|error| self.advise(error, task)))
            }
            Request::Steer { task, steer: Steer::Message { text } } => {
                reply(engine.message(&caller()?, task, text).await)
            }
            Request::Exec { task, argv } => reply(engine.exec(&caller()?, task, argv).await),
            Request::Steer { task, steer } => reply(engine.steer(task, steer).await),
            Request::Annotate { task, annotation } => reply(engine.annotate(task, annotation)),
            Request::FixBrief { task } => reply(engine.fix_brief(task)),
            Request::CommitMessage { task } => reply(engine.commit_message(task)),
            Request::LandingWarning { task } => reply(engine.landing_warning(task)),
            Request::Review { task, role } => {
                reply(engine.review(&caller()?, task, role.as_deref()).await)
            }
            Request::TakeOver { task } => reply(engine.take_over(&caller()?, task).await),
            Request::Drafts => reply(engine.drafts.list()),
            Request::SaveDraft { over, text } => reply(engine.drafts.save(over, text)),
            Request::DiscardDraft { path } => reply(engine.drafts.discard(&path)),
            Request::Findings => reply(engine.findings()),
            Request::DismissFinding { id } => reply(engine.dismiss_finding(id)),
            Request::DraftFinding { id } => reply(engine.draft_finding(id)),
            Request::PassRates => reply(engine.pass_rates()),
            Request::StartWorkflow { start } => reply(workflows.start(caller()?, start).await),
            Request::AnswerWorkflow { id, text } => {
                reply(workflows.answer(caller()?, id, text).await)
            }
            Request::CancelWorkflow { id } => reply(workflows.cancel(caller()?, id).await),
            Request::WaitWorkflow { id } => reply(engine.wait_workflow(id).await),
            Request::Workflows => reply(engine.workflows()),
            Request::Configure => reply(engine.configure(&caller()?).await),
            Request::Clean { cleaning } => reply(engine.clean(&cleaning).await),
            Request::Restore { task, branch, snapshot } => {
                reply(engine.restore(&caller()?, task, &branch, snapshot.as_deref()).await)
            }
            Request::Watch { .. } | Request::Keyboard { .. } | Request::Stop => {
                Err(Error::input("That request has no single reply."))
            }
        }
    }

    /// Adds to a refused decision what can be done with the task instead.
    fn advise(&self, error: Error, task: TaskId) -> Error {
        match (error.kind, self.engine.show(task)) {
            (ErrorKind::Refused, Ok(shown)) => error.or_advice(&shown.dossier.task),
            _ => error,
        }
    }
}

fn reply(outcome: Result<impl Serialize>) -> Result<String> {
    serde_json::to_string(&Ok::<_, Error>(outcome?)).map_err(Error::refused)
}
