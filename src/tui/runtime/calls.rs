//! Makes the app's calls to the supervisor.
//!
//! Calls start in the order that they were made, and a quick one ends before the next starts. So a
//! draft is saved before it is delegated, and a comment is stored before the fix brief is drafted.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::sync::mpsc::{Sender, UnboundedReceiver};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::api::{Client, Consent, Decision, Error, Options, Result, Start, Steer};
use crate::config::Gate;
use crate::task::{TaskId, WorkflowStatus};
use crate::tui::briefs::SheetKey;
use crate::tui::message::{Approving, Call, Message, Visit};
use crate::tui::overlay::Purpose;
use crate::tui::text;

/// How long a slow call gets, as the interface ends, to reach the supervisor, which then sees it through.
const SENDING: Duration = Duration::from_millis(500);

pub async fn serve(client: Client, mut calls: UnboundedReceiver<Call>, sender: Sender<Message>) {
    let mut paths = HashMap::new();
    let mut background = JoinSet::new();
    while let Some(mut call) = calls.recv().await {
        while background.try_join_next().is_some() {}
        fill_in_paths(&mut call, &paths);
        if let Some(label) = slow(&call) {
            background.spawn(in_background(client.clone(), call, label, sender.clone()));
        } else if let Some(message) = answer(&client, call).await {
            if let Message::Saved(key, Ok(draft)) = &message {
                paths.insert(*key, draft.path.clone());
            }
            let _ = sender.send(message).await;
        }
    }
    let _ = timeout(SENDING, background.join_all()).await;
}

/// A call may have been made before the app heard where its draft was last saved.
fn fill_in_paths(call: &mut Call, paths: &HashMap<SheetKey, PathBuf>) {
    let fill = |key: &SheetKey, path: &mut Option<PathBuf>| {
        *path = paths.get(key).cloned().or(path.take());
    };
    match call {
        Call::Save(key, source, _) => fill(key, &mut source.path),
        Call::Discard(key, path) => fill(key, path),
        Call::Delegate(sources, _) => {
            for (key, source) in sources {
                key.iter().for_each(|key| fill(key, &mut source.path));
            }
        }
        _ => {}
    }
}

/// What the top line says during a call that may take a while. Some need no word.
fn slow(call: &Call) -> Option<Option<String>> {
    Some(match call {
        Call::Check { run: true, .. } | Call::CheckLater { run: true, .. } => {
            Some("trying the checks".into())
        }
        Call::Delegate(..) | Call::Quick(..) => Some("delegating".into()),
        Call::Configure => Some("trying the set-up".into()),
        Call::Approve(approving) => {
            Some(format!("landing {}", approving.tasks().iter().join(", ")))
        }
        Call::Update(_) => Some("updating".into()),
        Call::Review(task) => Some(format!("reviewing {task}")),
        Call::Advise(task) => Some(format!("the Advisor drafts for {task}")),
        Call::TakeOver(task) => Some(format!("stopping {task}")),
        Call::Visit(task, _) => Some(format!("opening {task}")),
        Call::Decide(_, Decision::RerunIfEdited) => None,
        Call::Decide(task, _) => Some(format!("working on {task}")),
        Call::Check { .. } | Call::CheckLater { .. } | Call::Span(_) | Call::Stop(_) => None,
        _ => return None,
    })
}

async fn in_background(client: Client, call: Call, label: Option<String>, sender: Sender<Message>) {
    if let Some(label) = &label {
        let _ = sender.send(Message::Busy(label.clone(), true)).await;
    }
    let message = answer(&client, call).await;
    for message in label.map(|label| Message::Busy(label, false)).into_iter().chain(message) {
        let _ = sender.send(message).await;
    }
}

async fn answer(client: &Client, call: Call) -> Option<Message> {
    make(client, call).await.unwrap_or_else(|error| Some(Message::Failed(error)))
}

async fn make(client: &Client, call: Call) -> Result<Option<Message>> {
    Ok(Some(match call {
        Call::Drafts => Message::Drafts(client.drafts().await?),
        Call::Save(key, over, text) => {
            Message::Saved(key, client.save_draft(Some(over), text).await)
        }
        Call::Discard(_, path) => {
            let kept = client.discard_draft(path.unwrap_or_default()).await?;
            let kept = kept.strip_prefix(client.repo().checkout()).unwrap_or(&kept);
            Message::Note(format!("The draft is put away in {}", kept.display()))
        }
        Call::Check { key, source, run } => {
            let text = source.text.clone();
            let readings = client.check(vec![source], Options::default(), run).await;
            Message::Read { key, text, tried: run, readings }
        }
        Call::Delegate(sources, options) => {
            let (keys, sources): (Vec<_>, _) = sources.into_iter().unzip();
            let keys = keys.into_iter().flatten().collect();
            Message::Delegated(keys, client.delegate(sources, options).await)
        }
        Call::Quick(job, checks, options) => {
            let sources = vec![client.quick(&job, &checks)];
            Message::Delegated(Vec::new(), client.delegate(sources, options).await)
        }
        Call::Configure => Message::Configured(client.configure().await?),
        Call::Show(task, purpose) => Message::Shown(purpose, Box::new(client.show(task).await?)),
        Call::Span(task) => Message::Span(task, client.span(task).await),
        Call::LandingWarning(task) => {
            let warning = client.landing_warning(task).await?;
            return Ok(warning.map(|warning| Message::LandingWarning(task, warning)));
        }
        Call::ReadGate(approving) => {
            Message::GateRead(Approving { gate: Some(Gate::of(&client.settings()?)), ..approving })
        }
        Call::Approve(approving) => {
            let tasks = approving.tasks();
            let Approving { task, seen, reason, message, gate, along, land, draft, branch, .. } =
                approving;
            let seen = along.into_iter().chain([(task, seen)]).collect();
            let consent = Consent { reason, message, seen, gate, land, draft, branch };
            Message::Approved(client.approve(tasks, consent).await?)
        }
        Call::Seed(purpose) => Message::Seed(purpose.clone(), seed(client, purpose).await),
        Call::Advise(task) => Message::Advised(task, advise(client, task).await?),
        Call::Decide(task, decision) => {
            let task = client.decide(task, decision.clone()).await?;
            Message::Decided(decision, Box::new(task))
        }
        // A terminal that has just closed needs no size.
        Call::Steer(task, resize @ Steer::Resize { .. }) => {
            return Ok(client.steer(task, resize).await.ok().and(None));
        }
        Call::Steer(task, message @ Steer::Message { .. }) => {
            client.steer(task, message).await?;
            Message::Note(format!("Sent to {task}"))
        }
        Call::Steer(task, steer) => return client.steer(task, steer).await.map(|()| None),
        Call::Annotate(task, annotation) => {
            return client.annotate(task, annotation).await.map(|()| None);
        }
        Call::Review(task) => {
            let shown = client.review(task, None).await?;
            let found = shown.dossier.attempt().map_or(0, |attempt| attempt.remarks.len());
            Message::Note(format!("The review of {task} has {}", text::count(found, "finding")))
        }
        Call::CheckLater { task, kind, text, run } => {
            let readings = client.check_later(task, kind, text.clone(), run).await;
            Message::ReadLater { text, tried: run, readings }
        }
        Call::FindBehind => Message::Behind(client.behind().await?),
        Call::Update(tasks) => {
            // One that is refused holds up no other.
            let updates = tasks.iter().map(|task| client.decide(*task, Decision::Update));
            join_all(updates).await.into_iter().collect::<Result<Vec<_>>>()?;
            Message::Note(format!("Updating {}", text::count(tasks.len(), "task")))
        }
        Call::TakeOver(task) => Message::Handover(task, client.take_over(task).await?),
        Call::Visit(task, visit) => {
            let mut handover = client.exec(task, super::visit::argv(&visit)).await?;
            // The editor is the person's own, and must not be looked for on the workspace's `PATH`.
            handover.env.take_if(|_| matches!(visit, Visit::Editor(_)));
            Message::Visiting(task, visit, handover)
        }
        Call::Backlog { finished } => {
            let (findings, history, rates) =
                tokio::try_join!(client.findings(), client.status(finished), client.pass_rates())?;
            Message::Backlog { findings, history, rates }
        }
        Call::Dismiss(finding) => return client.dismiss_finding(finding).await.map(|()| None),
        Call::DraftFinding(finding) => Message::Drafted(client.draft_finding(finding).await?),
        Call::Start(start) => Message::Started(Box::new(client.start_workflow(start).await?)),
        Call::Answer(id, text) => return client.answer_workflow(id, text).await.map(|_| None),
        Call::Stop(id) => return client.cancel_workflow(id).await.map(|_| None),
    }))
}

async fn seed(client: &Client, purpose: Purpose) -> Result<String> {
    match purpose {
        Purpose::CommitMessage(approving) => client.commit_message(approving.task).await,
        Purpose::FixBrief(task) => client.fix_brief(task).await,
        Purpose::Revise(task) => Ok(client.show(task).await?.dossier.brief.text),
        _ => Ok(String::new()),
    }
}

async fn advise(client: &Client, task: TaskId) -> Result<String> {
    let started = client.start_workflow(Start::DraftFix { task }).await?;
    match client.wait_workflow(started.id).await?.status {
        WorkflowStatus::Done { summary } => Ok(summary),
        WorkflowStatus::Stopped { reason } => Err(Error::refused(reason)),
        _ => Err(Error::refused("The Advisor has a question. Answer it in Briefs.")),
    }
}
