//! `implement`: a few refined issues become one branch and one pull request.

use super::item::Labelled;
use super::refine::Refinement;
use super::{BatchRun, pipeline};
use crate::brief::block;
use crate::config::{Label, Marker};
use crate::forge::github::{Issue, NewPull, Pull};
use crate::task::{Needs, Oid, State, Task};
use crate::workflow::flow::{EarlyEnd, FlowResult};
use crate::workflow::work::{TaskToLand, fails_gate};

const MOST_ISSUES: usize = 3;
/// Starts the name of each branch that this batch pushes.
const BRANCH_PREFIX: &str = "briefdeck/issue-";

impl BatchRun<'_> {
    pub async fn implement(&self) -> FlowResult<()> {
        let chosen = self.choose().await?;
        let numbers: Vec<_> =
            chosen.iter().map(|(item, _)| format!("#{}", item.number())).collect();
        if chosen.is_empty() || !self.acts(format!("implement {}", numbers.join(", "))) {
            return Ok(());
        }
        self.flow.stage(numbers.join(" "));
        let (items, briefs): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        let (trunk, base) = self.trunk().await?;
        for item in &items {
            // An interrupted batch got as far as pushing.
            if self.github.has_branch(&branch_for(item)).await? {
                return self.propose(&branch_for(item), &trunk, &base, &items).await;
            }
        }

        let key = items.iter().map(Labelled::turn).collect::<Vec<_>>().join("-");
        let scratch = self.scratch(&key, &base).await?;
        let ids = self.flow.delegate(&key, briefs, &scratch, self.settings().implementer()).await?;
        let mut jobs = Vec::new();
        for (item, dossier) in items.iter().zip(self.flow.dossiers(&ids)?) {
            let message = format!("[#{}] {}", item.number(), dossier.task.title);
            jobs.push((dossier.task.id, Some(message)));
        }
        let mut landed = Vec::new();
        for (item, outcome) in items.iter().zip(self.land(&jobs).await?) {
            if self.settle(item, outcome).await?.is_some() {
                landed.push(item);
            }
        }
        for item in &landed {
            if !self.still_stands(item).await? {
                let number = item.number();
                return Err(EarlyEnd::Stop(format!(
                    "#{number} has moved on meanwhile, so nothing is pushed."
                )));
            }
        }
        let Some(branch) = landed.first().map(|item| branch_for(item)) else { return Ok(()) };
        self.push(&scratch, &branch).await?;
        self.propose(&branch, &trunk, &base, &items).await
    }

    /// Lands what it can, and gives each job's fate. A task that needs a person is cancelled, so
    /// that it holds up no other.
    pub async fn land(&self, jobs: &[TaskToLand]) -> FlowResult<Vec<FlowResult<()>>> {
        let flow = self.flow;
        loop {
            let stuck = flow.drive(jobs).await?;
            if stuck.is_empty() {
                break;
            }
            for task in stuck {
                let why = async { Ok((is_mishap(&task), flow.trouble(&task)?)) };
                flow.once(&format!("trouble.{}", task.id), why).await?;
                flow.engine.cancel(task.id).await?;
            }
        }
        let fate = |(id, _): &TaskToLand| match flow
            .recall::<(bool, String)>(&format!("trouble.{id}"))?
        {
            _ if matches!(flow.engine.show(*id)?.dossier.task.state(), State::Landed { .. }) => {
                Ok(())
            }
            Some((true, why)) => Err(EarlyEnd::Failed(why)),
            Some((false, why)) => Err(EarlyEnd::Ask(format!(
                "{}\n\nThe work is kept as task {} on the machine that ran the batch.",
                block(&why),
                id.0
            ))),
            None => Err(EarlyEnd::Failed(format!("Task {} was cancelled.", id.0))),
        };
        Ok(jobs.iter().map(fate).collect())
    }

    /// The oldest issues that can be started, each with its brief.
    async fn choose(&self) -> FlowResult<Vec<(Labelled, String)>> {
        let ready = self.at_stage(Label::ReadyForImplementation).await?;
        let mut pulls = Vec::new();
        for pull in if ready.is_empty() { Vec::new() } else { self.github.open_pulls().await? } {
            if !pull.is_from_fork() && self.github.is_writer(pull.user.as_ref()).await? {
                pulls.push(pull);
            }
        }
        let mut chosen = Vec::new();
        for Issue { number, .. } in ready {
            let pull = pulls.iter().find(|pull| pull.closes().contains(&number));
            if chosen.len() == MOST_ISSUES && pull.is_none() {
                continue;
            }
            let taken = self.try_take(number, Label::ReadyForImplementation).await?;
            let Some(item) = taken else { continue };
            if let Some(pull) = pull {
                self.bear(number, self.announce(pull, &[&item]).await)?;
            } else if let Some(brief) =
                self.settle(&item, self.brief_for(&item).await).await?.flatten()
            {
                chosen.push((item, brief));
            }
        }
        Ok(chosen)
    }

    /// The issue's brief, if it has one and waits for no other issue.
    async fn brief_for(&self, item: &Labelled) -> FlowResult<Option<String>> {
        let number = item.number();
        let text = match self.latest(Marker::Refinement, &item.approved_comments()?) {
            Some(text) => Some(text),
            None => self.approved_body(&item.issue, item.labelled_at()).await?,
        };
        let refinement = Refinement::read(text.unwrap_or_default());
        let Some(brief) = refinement.sole_brief() else {
            self.say(number, "has no brief with a check.");
            return self.relabel(item, Label::NeedsRefinement).await.map(|()| None);
        };
        let read = self.flow.engine.read_briefs(&self.flow.caller, &brief.text)?;
        if let Some(problem) = read.iter().flat_map(|brief| brief.errors()).next() {
            return Err(EarlyEnd::Failed(problem.message.clone()));
        }
        let mut before = self.github.prerequisites(number).await?;
        for dependency in refinement.dependencies {
            before.extend(self.github.issue(dependency).await?);
        }
        Ok(match before.iter().find(|issue| issue.is_open()) {
            Some(open) => self.leave(number, format!("waits for #{}.", open.number)),
            None => Some(brief.text),
        })
    }

    /// Opens the pull request for a pushed branch, whose commits say which issues it closes.
    async fn propose(
        &self,
        branch: &str,
        trunk: &str,
        base: &Oid,
        items: &[Labelled],
    ) -> FlowResult<()> {
        let flow = self.flow;
        let repo = &flow.caller.repo;
        let head = repo.fetch(branch).await?;
        let ids = flow.engine.workflow(flow.id)?.tasks;
        let dossiers = flow.dossiers(&ids)?;
        let mut closes = Vec::new();
        let mut subjects = Vec::new();
        let mut parts = Vec::from_iter(flow.findings(&ids)?);
        for commit in repo.commits_between(base, &head)? {
            let message = repo.message(&commit)?;
            let subject = message.lines().next().unwrap_or_default();
            let issue = regex::regex!(r"^\[#([0-9]+)\]").captures(subject);
            closes.extend(issue.and_then(|issue| issue[1].parse::<u64>().ok()));
            subjects.push(subject.to_owned());
            let made_it = |task: &Task| matches!(task.state(), State::Landed { commit: own, .. } if *own == commit);
            // Work from another machine has only its commit's trailers to show.
            let dossier = dossiers.iter().find(|dossier| made_it(&dossier.task));
            parts.push(dossier.map_or_else(|| block(&message), |dossier| dossier.markdown()));
        }
        closes.sort_unstable();
        let new = NewPull {
            title: &subjects.join("; "),
            head: branch,
            base: trunk,
            closes: &closes,
            summary: "",
            evidence: &parts.join("\n\n"),
            // The `review` batch leaves a draft alone.
            draft: false,
        };
        let pull = self.outlet.open(new, base).await?;
        self.say(pull.number, format!("is open: {}", pull.html_url));
        let closed: Vec<_> = items.iter().filter(|item| closes.contains(&item.number())).collect();
        self.announce(&pull, &closed).await
    }

    /// Labels a pull request and then its issues, which until then lead the next batch back to it.
    async fn announce(&self, pull: &Pull, items: &[&Labelled]) -> FlowResult<()> {
        let name = self.label(Label::NeedsReview);
        let is_ours = pull.head.name.starts_with(BRANCH_PREFIX);
        let is_unlabelled =
            |issue: Issue| !pipeline(self.settings()).any(|name| issue.has_label(name));
        if is_ours
            && self.github.issue(pull.number).await?.is_some_and(is_unlabelled)
            && self.acts(format!("label #{} `{name}`", pull.number))
        {
            self.github.add_label(pull.number, name).await?;
        }
        for item in items {
            self.relabel(item, Label::Implementing).await?;
        }
        Ok(())
    }
}

/// An issue's branch. Every machine finds the same name, so git refuses a second push of it.
fn branch_for(item: &Labelled) -> String {
    format!("{BRANCH_PREFIX}{}-{}", item.number(), item.turn())
}

/// Whether the machine is at fault and not the issue, so that the next batch may fare better.
/// A red gate is left out: each batch would pay for the work again, and fail the same way.
fn is_mishap(task: &Task) -> bool {
    task.advice().first().is_some_and(|best| best.needs == Needs::Mending) && !fails_gate(task)
}
