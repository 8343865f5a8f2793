//! `ship`: from a request to a pushed branch, by way of the clarifier, the Advisor, Workers, the
//! reviewer and the final gate.

mod request;

use itertools::Itertools;

use self::request::{Requested, ShipRequest};
use super::flow::{EarlyEnd, Flow, FlowResult, ask};
use super::prompt;
use super::sections::{listed, section};
use super::talk::{ADVISOR, REVIEWER, Talk, Wanted};
use super::work::has_question;
use crate::api::{self, Error, Ship};
use crate::brief::{Brief, code_span};
use crate::engine::{Caller, Outlet, branch_stem, first_free};
use crate::forge::github::NewPull;
use crate::forge::jira::JiraClient;
use crate::git::{self, PushRule};
use crate::role::Contract;
use crate::task::{Dossier, Oid, Remotes, State, Task, TaskId, Verdict, count};

const FIX_ROUNDS: usize = 2;

/// Refuses what would otherwise fail only once the work is done.
pub(super) fn admit(caller: &Caller, ship: &Ship) -> api::Result<()> {
    let repo = &caller.repo;
    repo.current_branch().map_err(Error::input)?;
    repo.remote_url()?.ok_or_else(|| Error::input(git::Error::NoRemote))?;
    if let Some(name) = &ship.branch
        && is_taken(caller, name).map_err(Error::input)?
    {
        return Err(Error::input(git::Error::BranchExists(name.clone())));
    }
    let source = Requested::of(&ship.request);
    if let Requested::Jira(_) = source {
        JiraClient::new(&caller.settings.jira, &caller.env).map_err(Error::input)?;
    }
    if ship.pull_request || matches!(source, Requested::Github(_)) {
        Outlet::of_origin(caller, Box::new(drop))?;
    }
    Ok(())
}

struct Shipment<'a> {
    flow: &'a Flow,
    request: ShipRequest,
    /// The branch that was checked out at the start, and its tip then.
    onto: String,
    base: Oid,
    branch: String,
    /// The plan's tasks, then those of the fix rounds.
    tasks: Vec<TaskId>,
}

pub(super) async fn run(flow: &Flow, ship: &Ship) -> FlowResult<String> {
    let repo = &flow.caller.repo;
    let origin = async { Ok((repo.current_branch()?, repo.resolve("HEAD")?)) };
    let (onto, base): (String, Oid) = flow.once("origin", origin).await?;
    let outlet = match ship.pull_request {
        true => {
            let remotes = flow.once("remotes", find_outlet(flow, &onto)).await?;
            Some(Outlet::at(&flow.caller, remotes, flow.notices()))
        }
        false => None,
    };
    let requested = Requested::of(&ship.request);
    let mut request = flow.once("request", requested.read(flow, outlet.as_ref())).await?;
    let plan = plan(flow, &mut request, &base).await?;

    flow.stage("working");
    let title = request.title.clone().unwrap_or_else(|| plan[0].title.clone());
    let name = async {
        let task = format!("ship-{}", flow.id);
        Ok(match (&ship.branch, &outlet) {
            (Some(name), _) => name.clone(),
            (None, Some(outlet)) => outlet.free_branch(&title, &task, &[]).await?,
            (None, None) => {
                let stem = branch_stem(&flow.caller.settings.github, &title, &task);
                first_free(&stem, |name| Ok(is_taken(&flow.caller, name)?))?
            }
        })
    };
    let branch: String = flow.once("name", name).await?;
    let create = async {
        if repo.tip(&branch)?.as_ref() != Some(&base) {
            repo.create_branch(&branch, &base).await?;
        }
        flow.say(format!("The work lands on `{branch}`."));
        Ok(())
    };
    flow.once("branch", create).await?;
    let mut shipment = Shipment { flow, request, onto, base, branch, tasks: Vec::new() };
    shipment.carry_out("work", plan.into_iter().map(|brief| brief.text).collect()).await?;
    let notes = shipment.prove().await?;
    shipment.publish(outlet.as_ref(), &title, notes).await
}

/// Where a pull request will go. It needs its base on GitHub, which is worth knowing before any work
/// is paid for.
async fn find_outlet(flow: &Flow, onto: &str) -> FlowResult<Remotes> {
    let outlet = Outlet::find(&flow.caller, onto, flow.notices()).await?;
    let base = flow.caller.repo.remote_name_of(onto);
    outlet.fetch_base(&base).await.map_err(|error| EarlyEnd::Stop(error.message))?;
    Ok(outlet.remotes)
}

/// Clarifies and plans, to at least one brief. The person's answers become part of the request.
async fn plan(flow: &Flow, request: &mut ShipRequest, base: &Oid) -> FlowResult<Vec<Brief>> {
    flow.stage("clarifying");
    let mut clarifier = Talk::new(flow, "clarify", "clarifier", base.clone());
    let clarified = clarifier.conclude(&request.text, Contract::CLARIFY).await?.summary;
    request.text += &paragraphs(&clarifier.settled);

    flow.stage("planning");
    let step = async {
        let mut advisor = Talk::new(flow, "plan", ADVISOR, base.clone());
        let body = prompt::plan(&request.text, &clarified, true)?;
        let mut drafted = advisor.briefs(&body, Wanted::AtLeastOne).await?;
        while let Some(objection) = drafted.objection() {
            let said = advisor.reply(objection).await?;
            drafted = advisor.briefs(&said, Wanted::AtLeastOne).await?;
        }
        Ok((drafted.briefs, advisor.settled))
    };
    let (briefs, settled): (_, Vec<String>) = flow.once("plan", step).await?;
    request.text += &paragraphs(&settled);
    Ok(briefs)
}

impl Shipment<'_> {
    /// Delegates briefs, and returns once all have landed.
    async fn carry_out(&mut self, key: &str, texts: Vec<String>) -> FlowResult<()> {
        let ids = self.flow.delegate(key, texts, &self.branch, None).await?;
        let jobs: Vec<_> = ids.iter().map(|id| (*id, None)).collect();
        let stuck = self.flow.drive(&jobs).await?;
        let is_cancelled = |dossier: &Dossier| *dossier.task.state() == State::Cancelled;
        if let Some(dossier) = self.flow.dossiers(&ids)?.into_iter().find(is_cancelled) {
            return Err(self.stop(&format!("Task {} was cancelled.", dossier.task.id)));
        }
        if !stuck.is_empty() {
            return Err(EarlyEnd::Stuck(self.question(&stuck)?, stuck));
        }
        self.tasks.extend(ids);
        Ok(())
    }

    /// What to ask about stuck tasks. Of Workers' questions only the first shows: one answer serves one.
    fn question(&self, stuck: &[Task]) -> api::Result<String> {
        if let Some(task) = stuck.iter().find(|task| has_question(task)) {
            return self.flow.trouble(task);
        }
        let mut question = String::new();
        for task in stuck {
            let ways = task.advice().iter().map(|advice| advice.effect).join("; or ");
            question += &format!("{}\nYou can {ways}.\n", self.flow.trouble(task)?);
        }
        Ok(question + "Nothing is pushed. The shipment goes on by itself once you have decided.")
    }

    /// Reviews, fixes and tests until the branch's tip has passed. Returns what a pull request is to
    /// say of that.
    async fn prove(&mut self) -> FlowResult<Vec<String>> {
        let flow = self.flow;
        let as_settled =
            |dossier: Dossier| Brief { worker_text: dossier.assignment(), ..dossier.brief };
        let briefs: Vec<_> = flow.dossiers(&self.tasks)?.into_iter().map(as_settled).collect();
        let texts = briefs.iter().map(|brief| format!("\n\n{}", brief.worker_text));
        let mut asked = self.request.text.clone() + &texts.collect::<String>();
        let mut round = 0;
        let mut fixes = 0;
        let mut nits = Vec::new();
        loop {
            round += 1;
            flow.stage(format!("review {round}"));
            let head = flow.once(&format!("head.{round}"), async { self.tip() }).await?;
            let mut reviewer = Talk::new(flow, format!("review.{round}"), REVIEWER, head.clone());
            let (remarks, _) = reviewer.review(&asked, &self.base).await?;
            let settled = paragraphs(&reviewer.settled);
            asked += &settled;
            let tell = async {
                remarks.iter().for_each(|remark| flow.say(remark.summary()));
                Ok(())
            };
            flow.once(&format!("remarks.{round}"), tell).await?;
            nits.extend(listed(&remarks, false));
            let blockers = listed(&remarks, true).join("\n");

            if blockers.is_empty() {
                // A commit made since the review, such as a person's fix, is reviewed in its turn.
                if self.tip()? != head {
                    continue;
                }
                let tested = flow.once(&format!("test.{round}"), self.test(&head, &briefs)).await?;
                if self.tip()? == head {
                    let review = format!("The review passed, after {}.", count(fixes, "fix round"));
                    return Ok([tested, review]
                        .into_iter()
                        .chain(self.unproven_tasks()?)
                        .chain(section("Nits", nits.into_iter().unique()))
                        .collect());
                }
            } else if fixes == FIX_ROUNDS {
                return Err(
                    self.stop(&format!("Blockers remain after {fixes} fix rounds:\n{blockers}"))
                );
            } else {
                fixes += 1;
                flow.stage(format!("fix {fixes}"));
                let brief = flow.fix_round(&format!("{blockers}{settled}"), &briefs, &head)?;
                let earlier = self.tasks.len();
                self.carry_out(&format!("fix.{fixes}"), vec![brief]).await?;
                asked += &format!("\n\nA later commit was to resolve these blockers:\n{blockers}");
                for dossier in flow.dossiers(&self.tasks[earlier..])? {
                    asked += &paragraphs(&dossier.settled);
                }
            }
        }
    }

    /// Tells a pull request's reader which work rests on the review, since no run proves it.
    fn unproven_tasks(&self) -> api::Result<Option<String>> {
        let tasks = self.flow.dossiers(&self.tasks)?.into_iter().map(|dossier| dossier.task);
        let unproven = tasks.filter(|task| task.life.verdict == Some(Verdict::Unproven));
        let list = unproven.map(|task| format!("task {}", task.id.0)).join(", ");
        Ok((!list.is_empty()).then(|| {
            format!(
                "Unproven, and shipped because nothing fails and the reviewer passed it: {list}."
            )
        }))
    }

    /// Runs the final gate or, where there is none, the plan's checks.
    async fn test(&self, head: &Oid, briefs: &[Brief]) -> FlowResult<String> {
        let Flow { engine, caller, .. } = self.flow;
        self.flow.stage("testing");
        let commands = match caller.settings.gate.as_slice() {
            [] => briefs.iter().flat_map(|brief| brief.checks.clone()).unique().collect(),
            gate => gate.to_vec(),
        };
        if commands.is_empty() {
            return ask("There is nothing to test the branch with. Set `gate`.");
        }
        let trials = engine.run_at(caller, head, &commands).await?;
        let line = |trial: &api::CommandRun| {
            format!("\n- {}: {}", code_span(&trial.command), trial.run.summary())
        };
        let summary: String = trials.iter().map(line).collect();
        if let Some(failed) = trials.iter().find(|trial| !trial.run.passed()) {
            return ask(format!(
                "TEST_RESULT: FAIL{summary}\n{}\nNothing is pushed. Commit a fix on `{}`, or go on to test again.",
                failed.run.excerpt.trim_end(),
                self.branch
            ));
        }
        let result = format!("TEST_RESULT: PASS{summary}");
        self.flow.say(&result);
        Ok(result)
    }

    /// Pushes the branch and, given the way there, opens a pull request.
    async fn publish(
        &self,
        outlet: Option<&Outlet>,
        title: &str,
        notes: Vec<String>,
    ) -> FlowResult<String> {
        let Self { flow, branch, .. } = self;
        let repo = &flow.caller.repo;
        flow.stage("pushing");
        let tip = self.tip()?;
        let remote =
            outlet.map_or_else(|| repo.remote(), |outlet| Ok(outlet.remotes.push.clone()))?;
        repo.push(&remote, &tip, branch, PushRule::Extend).await?;
        let commits = repo.commits_between(&self.base, &tip)?;
        let pushed = format!("Pushed `{branch}` with {}.", count(commits.len(), "commit"));
        let Some(outlet) = outlet else { return Ok(pushed) };

        let evidence = flow.dossiers(&self.tasks)?.into_iter().map(|dossier| dossier.markdown());
        let mut parts = notes.into_iter().chain(flow.findings(&self.tasks)?).chain(evidence);
        let new = NewPull {
            title,
            head: branch,
            base: &repo.remote_name_of(&self.onto),
            closes: self.request.closes.as_slice(),
            summary: "",
            evidence: &parts.join("\n\n"),
            draft: flow.caller.settings.github.draft,
        };
        let pull = outlet.open(new, &self.base).await?;
        Ok(format!("{pushed} Its pull request is {}", pull.html_url))
    }

    fn tip(&self) -> FlowResult<Oid> {
        let gone = || EarlyEnd::Stop(format!("The branch `{}` has been deleted.", self.branch));
        self.flow.caller.repo.tip(&self.branch)?.ok_or_else(gone)
    }

    fn stop(&self, why: &str) -> EarlyEnd {
        EarlyEnd::Stop(format!(
            "{why}\nNothing is pushed. The work so far is on `{}`.",
            self.branch
        ))
    }
}

/// Each text as a paragraph that follows another.
fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| format!("\n\n{text}")).collect()
}

fn is_taken(caller: &Caller, name: &str) -> git::Result<bool> {
    let repo = &caller.repo;
    Ok(repo.tip(name)?.is_some() || repo.resolve(&format!("refs/remotes/origin/{name}")).is_ok())
}
