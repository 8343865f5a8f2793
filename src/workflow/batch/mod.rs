//! The batches, which run a GitHub repository by its labels.
//!
//! Labels and stamped comments are the only shared state. Each batch reads them afresh, so it can
//! run alone, twice, or on another machine after an interruption.

mod hearing;
mod implement;
mod item;
mod refine;
mod review;
mod revise;
mod smoke;
mod stamp;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Mutex;

use self::item::Labelled;
use super::flow::{EarlyEnd, Flow, FlowResult};
use super::talk::Talk;
use crate::api::{self, Batch, BatchName, Error};
use crate::config::{self, Label};
use crate::engine::{Caller, Outlet};
use crate::forge::github::{GithubClient, Issue};
use crate::git::PushRule;
use crate::task::{Oid, count};

/// The labels that batches put on and take off, in the pipeline's order.
const STAGES: [Label; 5] = [
    Label::NeedsRefinement,
    Label::ReadyForImplementation,
    Label::Implementing,
    Label::NeedsReview,
    Label::ReadyForRevision,
];

/// The name of every label in the pipeline.
fn pipeline(settings: &config::Github) -> impl Iterator<Item = &str> {
    STAGES.into_iter().chain([Label::NeedsUserReview]).map(|label| settings.label(label))
}

pub(super) fn admit(caller: &Caller, batch: &Batch) -> api::Result<()> {
    let settings = &caller.settings;
    let usable =
        pipeline(&settings.github).filter(|name| !name.trim().is_empty() && !name.contains(','));
    let usable: BTreeSet<_> = usable.map(str::to_lowercase).collect();
    let problem = match (batch.name, &batch.notes) {
        (BatchName::Hearing, None) => "`hearing` needs a file of interview notes.".to_owned(),
        (name, Some(_)) if name != BatchName::Hearing => "Only `hearing` takes a file.".to_owned(),
        (BatchName::Smoke, _) if settings.smoke.is_none() => {
            format!("There is no end-to-end command to run. Set `smoke` in {}.", config::PATH)
        }
        _ if usable.len() <= STAGES.len() => {
            "Each label under [github.labels] needs a name of its own, with no comma.".to_owned()
        }
        _ => return Outlet::of_origin(caller, Box::new(drop)).map(drop),
    };
    Err(Error::input(problem))
}

/// One run of one batch.
struct BatchRun<'a> {
    flow: &'a Flow,
    outlet: &'a Outlet,
    github: &'a GithubClient,
    dry_run: bool,
    /// How many items an error has left where they were.
    failures: AtomicUsize,
}

/// Runs one batch to its end. `turn` keeps two from running at once.
pub(super) async fn run(flow: &Flow, batch: &Batch, turn: &Mutex<()>) -> FlowResult<String> {
    let name = batch.name;
    let outlet = &flow.outlet()?;
    let run = BatchRun {
        flow,
        outlet,
        github: &outlet.github,
        dry_run: batch.dry_run,
        failures: AtomicUsize::new(0),
    };
    flow.stage("waiting for its turn");
    let _turn =
        if batch.dry_run || name == BatchName::Status { None } else { Some(turn.lock().await) };
    flow.stage("reading GitHub");
    match name {
        BatchName::Refine => run.each(Label::NeedsRefinement).await?,
        BatchName::Implement => run.implement().await?,
        BatchName::Review => run.each(Label::NeedsReview).await?,
        BatchName::Revise => run.each(Label::ReadyForRevision).await?,
        BatchName::Smoke => run.smoke().await?,
        BatchName::Hearing => run.hearing(batch.notes.as_deref().unwrap_or_default()).await?,
        BatchName::Status => return run.status().await,
    }
    match run.failures.into_inner() {
        0 if flow.engine.workflow(flow.id)?.lines.is_empty() => {
            Ok("There was nothing to do.".to_owned())
        }
        0 if batch.dry_run => Ok("Nothing was changed.".to_owned()),
        0 => Ok(format!("The {name} batch is done.")),
        failures => {
            Err(EarlyEnd::Stop(format!("The next batch tries {} again.", count(failures, "item"))))
        }
    }
}

impl BatchRun<'_> {
    /// Works on every item at a stage, one after another.
    async fn each(&self, stage: Label) -> FlowResult<()> {
        for Issue { number, .. } in self.at_stage(stage).await? {
            let Some(item) = self.try_take(number, stage).await? else { continue };
            self.flow.stage(format!("#{number}"));
            let outcome = match stage {
                Label::NeedsRefinement => self.refine(&item).await,
                Label::NeedsReview => self.review(&item).await,
                _ => self.revise(&item).await,
            };
            self.settle(&item, outcome).await?;
        }
        Ok(())
    }

    /// As [`Self::take`], but an item that cannot be read is left for the next batch.
    async fn try_take(&self, number: u64, stage: Label) -> FlowResult<Option<Labelled>> {
        Ok(self.bear(number, self.take(number, stage).await)?.flatten())
    }

    /// Deals with an item's outcome. Nobody attends a batch, so a question becomes a comment.
    async fn settle<T>(&self, item: &Labelled, outcome: FlowResult<T>) -> FlowResult<Option<T>> {
        let outcome = match outcome {
            Err(EarlyEnd::Ask(why)) => self.hand_over(item, &why).await.map(|()| None),
            other => other.map(Some),
        };
        Ok(self.bear(item.number(), outcome)?.flatten())
    }

    /// Counts and reports a failure in place of returning it, so that one item holds up no other.
    fn bear<T>(&self, number: u64, outcome: FlowResult<T>) -> FlowResult<Option<T>> {
        let Err(EarlyEnd::Failed(why)) = outcome else { return outcome.map(Some) };
        self.failures.fetch_add(1, Ordering::Relaxed);
        Ok(self.leave(number, format!("stays as it is: {why}")))
    }

    async fn status(&self) -> FlowResult<String> {
        let open = self.github.open_items(None).await?;
        if open.is_empty() {
            return Ok("complete: no issue or pull request is open.".to_owned());
        }
        let names: Vec<_> = pipeline(self.settings()).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        for name in &names {
            let items = open.iter().filter(|item| item.has_label(name));
            let numbers: Vec<_> = items.map(|item| format!("#{}", item.number)).collect();
            let row = format!("{name:width$} {:>3}  {}", numbers.len(), numbers.join(" "));
            self.flow.say(row.trim_end());
        }
        let pulls = open.iter().filter(|item| item.is_pull()).count();
        let outside = open.iter().filter(|item| !names.iter().any(|name| item.has_label(name)));
        Ok(format!(
            "Open: {} and {}, {} of them outside the pipeline.",
            count(open.len() - pulls, "issue"),
            count(pulls, "pull request"),
            outside.count()
        ))
    }

    /// The default branch and its tip on the remote.
    async fn trunk(&self) -> FlowResult<(String, Oid)> {
        let name = self.github.default_branch().await?;
        let tip = self.flow.caller.repo.fetch(&name).await?;
        Ok((name, tip))
    }

    /// A local branch for this batch alone, so that none of the user's moves. It starts at `at`
    /// unless an interrupted run made it.
    async fn scratch(&self, purpose: &str, at: &Oid) -> FlowResult<String> {
        let name = format!("briefdeck/batch-{}-{purpose}", self.flow.id);
        let repo = &self.flow.caller.repo;
        self.flow.edit(|_, checkpoint| {
            checkpoint.scratch.retain(|other| *other != name);
            checkpoint.scratch.push(name.clone());
        })?;
        if repo.tip(&name)?.is_none() {
            repo.create_branch(&name, at).await?;
        }
        Ok(name)
    }

    /// Pushes a scratch branch to the remote's `branch`, never by force.
    async fn push(&self, scratch: &str, branch: &str) -> FlowResult<()> {
        let tip = self.flow.caller.repo.resolve(&format!("refs/heads/{scratch}"))?;
        Ok(self.outlet.push(&tip, branch, PushRule::Extend).await?)
    }

    /// A conversation with a role that plans or reviews, on the agent that the settings give those.
    fn judge(&self, key: impl Into<String>, role: &'static str, at: Oid) -> Talk<'_> {
        Talk::new(self.flow, key, role, at).on(self.settings().reviewer())
    }

    /// Whether to go ahead with something. A dry run only names it.
    fn acts(&self, deed: impl Display) -> bool {
        if self.dry_run {
            self.flow.say(format!("Would {deed}."));
        }
        !self.dry_run
    }

    fn say(&self, number: u64, news: impl Display) {
        self.flow.say(format!("#{number} {news}"));
    }

    fn settings(&self) -> &config::Github {
        &self.flow.caller.settings.github
    }

    fn label(&self, label: Label) -> &str {
        self.settings().label(label)
    }
}
