//! The Advisor at a person's side: it plans a request, drafts a fix brief, or redesigns a task.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::fix_round::with_held_out;
use super::flow::{EarlyEnd, Flow, FlowResult};
use super::prompt::{self, render};
use super::talk::{ADVISOR, Drafted, Talk, Wanted};
use crate::api;
use crate::brief;
use crate::task::{Attempt, Dossier, Oid, Remark, TaskId, count};

/// How many finished tasks are searched for those that came of a plan.
const RECENT_TASKS: u32 = 50;

/// A draft, and the text that the Advisor gave it.
type Saved = (PathBuf, String);

#[derive(Clone, Copy)]
pub(super) enum Errand<'a> {
    Plan(&'a str),
    DraftFix(TaskId),
    Redesign(TaskId),
}

pub(super) async fn run(flow: &Flow, errand: Errand<'_>) -> FlowResult<String> {
    flow.stage("planning");
    let mut body: String = flow.once("opening", async { Ok(errand.opening(flow)?) }).await?;
    let mut talk = Talk::new(flow, "plan", ADVISOR, errand.commit(flow)?);
    let mut wanted = match errand {
        Errand::Plan(_) => Wanted::AnyOrWords,
        Errand::DraftFix(_) => Wanted::One,
        Errand::Redesign(_) => Wanted::AtLeastOne,
    };
    let mut saved = Vec::<Saved>::new();
    let mut titles = Vec::new();
    let mut summary = "The Advisor drafted no brief.".to_owned();
    let mut round = 0;
    loop {
        round += 1;
        let drafted = talk.briefs(&body, wanted).await?;
        if drafted.briefs.is_empty() {
            if let Some(objection) = drafted.objection() {
                body = talk.reply(objection).await?;
                continue;
            }
        } else if let Errand::DraftFix(_) = errand {
            summary = drafted.briefs.iter().map(|brief| brief.worker_text.as_str()).collect();
        } else {
            let step = async { Ok(save(flow, errand.texts(flow, &drafted)?, &saved)?) };
            saved = flow.once(&format!("drafts.{round}"), step).await?;
            titles.extend(drafted.briefs.iter().map(|brief| brief.title.clone()));
            summary = errand.summary(&drafted);
        }

        let said = match flow.reply(&format!("more.{round}"), String::new()).await {
            Err(EarlyEnd::Ask(_)) => return Ok(summary),
            said => said?,
        };
        let step = async { Ok(talk_on(flow, &said, &saved, &titles)?) };
        body = flow.once(&format!("news.{round}"), step).await?;
        wanted = Wanted::AnyOrWords;
    }
}

impl Errand<'_> {
    /// The commit that the Advisor reads, as of now.
    fn commit(self, flow: &Flow) -> api::Result<Oid> {
        let revision = match self {
            Self::Plan(_) => "HEAD".to_owned(),
            Self::DraftFix(id) => {
                return Ok(flow.engine.show(id)?.dossier.task.snapshot.unwrap_or_default());
            }
            Self::Redesign(id) => {
                format!("refs/heads/{}", flow.engine.show(id)?.dossier.task.target)
            }
        };
        Ok(flow.caller.repo.resolve(&revision)?)
    }

    fn opening(self, flow: &Flow) -> api::Result<String> {
        let (template, id) = match self {
            Self::Plan(request) => return prompt::plan(request, "", false),
            Self::DraftFix(id) => ("draft-fix", id),
            Self::Redesign(id) => ("redesign", id),
        };
        let shown = flow.engine.show(id)?;
        let values = json!({
            "brief": shown.dossier.assignment(),
            "task": evidence(&shown.dossier),
            "drafted": flow.engine.fix_brief(id)?,
            "diagnosis": shown.diagnosis,
        });
        render(template, values)
    }

    /// The drafts' texts. The last of a redesign gets the held-out checks, which the Advisor never saw.
    fn texts(self, flow: &Flow, drafted: &Drafted) -> api::Result<Vec<String>> {
        let mut texts: Vec<_> = drafted.briefs.iter().map(|brief| brief.text.clone()).collect();
        if let Self::Redesign(id) = self {
            let held_out = flow.engine.show(id)?.dossier.brief.held_out;
            let last = texts.pop().map(|last| with_held_out(last, &held_out));
            texts.extend(last);
        }
        Ok(texts)
    }

    fn summary(self, drafted: &Drafted) -> String {
        let advice = match self {
            Self::Redesign(id) if drafted.briefs.len() == 1 => {
                format!(" Revise task {id} with it.")
            }
            Self::Redesign(id) => format!(" Cancel task {id}, and delegate them."),
            Self::Plan(_) | Self::DraftFix(_) => String::new(),
        };
        let errors: String =
            drafted.errors.iter().map(|error| format!("\nTo mend: {error}")).collect();
        format!("The Advisor drafted {}.{advice}{errors}", count(drafted.briefs.len(), "brief"))
    }
}

/// Puts new drafts in place of earlier ones. A draft that the person has edited stays.
fn save(flow: &Flow, texts: Vec<String>, earlier: &[Saved]) -> api::Result<Vec<Saved>> {
    let present = flow.engine.drafts.list()?;
    let mut saved = Vec::new();
    for text in texts {
        let same = present.iter().find(|draft| draft.text == text).cloned();
        let draft = same.map_or_else(|| flow.engine.drafts.save(None, text), Ok)?;
        saved.push((draft.path, draft.text));
    }
    for (path, text) in earlier {
        match present.iter().find(|draft| draft.path == *path) {
            Some(_) if saved.iter().any(|(kept, _)| kept == path) => {}
            Some(draft) if draft.text == *text => drop(flow.engine.drafts.discard(path)?),
            Some(_) => saved.push((path.clone(), text.clone())),
            None => {}
        }
    }
    flow.edit(|workflow, _| workflow.drafts = saved.iter().map(|draft| draft.0.clone()).collect())?;
    Ok(saved)
}

/// The person's words, with what has become of the drafts meanwhile.
fn talk_on(flow: &Flow, said: &str, saved: &[Saved], titles: &[String]) -> api::Result<String> {
    let mut edited = flow.engine.drafts.list()?;
    edited.retain(|draft| {
        saved.iter().any(|(path, text)| draft.path == *path && draft.text != *text)
    });
    let edited = edited.iter().flat_map(|draft| brief::read(&draft.text));
    let edited: Vec<_> = edited.map(|brief| brief.worker_text).collect();

    let started = flow.engine.workflow(flow.id)?.started;
    let tasks = flow.engine.status(RECENT_TASKS)?.into_iter();
    let ours = tasks.filter(|task| task.created >= started && titles.contains(&task.title));
    let ids: Vec<_> = ours.map(|task| task.id).collect();
    let tasks: Vec<_> = flow.dossiers(&ids)?.iter().map(evidence).collect();
    render("talk-on", json!({ "said": said, "edited": edited, "tasks": tasks }))
}

/// What Briefdeck measured of each attempt, and the end of the Worker's own report.
fn evidence(dossier: &Dossier) -> Value {
    let task = &dossier.task;
    let attempts: Vec<_> = dossier.attempts_at_brief().filter_map(attempt_evidence).collect();
    json!({ "id": task.id, "title": task.title, "state": task.state().name(), "attempts": attempts })
}

fn attempt_evidence(attempt: &Attempt) -> Option<Value> {
    let evidence = attempt.evidence.as_ref()?;
    let checks = evidence.checks.iter().map(|check| match check.objection() {
        _ if check.held_out => format!("A held-out check: {}", check.rerun.outcome),
        Some((how, run)) => {
            format!("{} ({how}): {}\n{}", check.command, run.summary(), run.excerpt)
        }
        None => format!("{}: {}", check.command, check.rerun.summary()),
    });
    let flags = evidence.flags.iter().map(ToString::to_string);
    let facts: Vec<_> =
        checks.chain(flags).chain(attempt.remarks.iter().map(Remark::summary)).collect();
    Some(json!({
        "number": attempt.number,
        "snapshot": attempt.snapshot,
        "verdict": attempt.verdict(),
        "files": evidence.files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        "facts": facts,
        "claim": attempt.claim.abridged(),
    }))
}
