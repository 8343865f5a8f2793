//! Landing as a pull request: prove the work on the remote, push it, and say so there.

use super::batch::{Member, Stack, commit_as_user};
use super::gate::LandingGate;
use super::proof::Proof;
use super::{QueuedApproval, message};
use crate::api::{Consent, Error, Result};
use crate::engine::pull::{Outlet, outlet_of};
use crate::engine::turn::Subject;
use crate::engine::{Caller, Engine, report};
use crate::forge::github::{self, NewPull};
use crate::git::{Merge, PushRule};
use crate::task::{
    Agreement, Destination, Dossier, Event, Obstacle, Oid, PullRequest, PullStatus, Task,
};
use crate::workspace::{Priority, Tenant, Trust, Workspace};

/// Where an approval sends the work. What GitHub would refuse at any rate is refused here.
pub async fn destination(
    engine: &Engine,
    caller: &Caller,
    dossier: &Dossier,
    parent: Option<&Task>,
    consent: &Consent,
) -> Result<Destination> {
    let task = &dossier.task;
    if let Some((pull, destination)) = task.open_pull().zip(task.destination.as_ref()) {
        if consent.branch.as_ref().is_some_and(|branch| *branch != destination.base) {
            let PullRequest { number, base, .. } = pull;
            return Err(Error::refused(format!(
                "Pull request {number} goes onto {base}. Change that on GitHub."
            )));
        }
        return Ok(destination.clone());
    }
    let outlet = Outlet::find(caller, &task.target, Box::new(drop)).await?;
    // An earlier approval may have got as far as pushing.
    let earlier = task.destination.as_ref().filter(|_| task.pull.is_none());
    let base = match parent.and_then(|parent| Some((parent.id, parent.destination.as_ref()?))) {
        Some((parent, _)) if outlet.remotes.fork_owner.is_some() => {
            return Err(Error::refused(format!(
                "Task {} is built on {parent}, and GitHub stacks no pull request from a fork. \
                 Approve it once that is merged.",
                task.id
            )));
        }
        Some((_, beneath)) => beneath.branch.clone(),
        None => {
            let chosen = consent.branch.clone().or(earlier.map(|earlier| earlier.base.clone()));
            let base = chosen.unwrap_or_else(|| caller.repo.remote_name_of(&task.target));
            outlet.fetch_base(&base).await?;
            base
        }
    };
    let branch = match earlier {
        Some(earlier) if is_ours(&outlet, &earlier.branch, dossier).await? => {
            earlier.branch.clone()
        }
        _ => {
            let reserved: Vec<_> = (engine.board().tasks())
                .filter_map(|other| Some(other.destination.as_ref()?.branch.clone()))
                .collect();
            let subject = consent.message.as_deref().and_then(|text| text.trim().lines().next());
            outlet
                .free_branch(subject.unwrap_or(&task.title), &task.id.0.to_string(), &reserved)
                .await?
        }
    };
    let followed = parent.and_then(Task::open_pull).map(|pull| pull.head.clone());
    Ok(Destination { remotes: outlet.remotes, base, branch, followed, ..Default::default() })
}

/// Whether the remote's branch of this name holds nothing but what this task pushed.
async fn is_ours(outlet: &Outlet, branch: &str, dossier: &Dossier) -> Result<bool> {
    let tip = outlet.pushed_tip(branch).await?;
    Ok(tip.is_none() || tip == dossier.candidate)
}

/// The task ends `proposed` or in `review`, unless it was seized.
pub async fn propose(engine: &Engine, approved: QueuedApproval) {
    let Some(member) = Member::admit(engine, approved).await else { return };
    let id = member.dossier.task.id;
    let task = &member.dossier.task;
    let caller = &member.approved.caller;
    let Some((destination, outlet)) = task.destination.as_ref().zip(outlet_of(caller, task)) else {
        return;
    };
    let proposing = Proposing { engine, caller, member: &member, destination, outlet };
    match member.guard.stop.run_until_cancelled(Box::pin(proposing.run())).await {
        None => {}
        Some(Ok(Ok(()))) => super::cancel_rivals(engine, id),
        Some(Ok(Err(obstacle))) => engine.board().refuse(id, obstacle),
        Some(Err(error)) => engine.board().refuse(id, Obstacle::Blocked { message: error.message }),
    }
}

struct Proposing<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    member: &'a Member,
    destination: &'a Destination,
    outlet: Outlet,
}

/// The next commit of a pull request's branch.
struct NextCommit<'a> {
    onto: Oid,
    tree: Oid,
    /// The commit of the base branch that an update has brought into the work.
    merges: Option<&'a Oid>,
}

impl Proposing<'_> {
    async fn run(&self) -> Result<Result<(), Obstacle>> {
        let Self { outlet, destination, .. } = self;
        let Member { dossier, attempt, .. } = self.member;
        let repo = &self.caller.repo;
        let parent = self.engine.board().unlanded_parent(&dossier.task)?;
        let open = dossier.task.open_pull().zip(destination.agreed.as_ref());
        self.announce("fetching");
        match (open, &parent) {
            (Some((pull, _)), _) => self.require_open(pull).await?,
            (None, Some(parent)) if parent.state().pull_status().is_none() => {
                let message = format!("It is built on {}, which was not proposed.", parent.id);
                return Err(Error::refused(message));
            }
            (None, _) => {}
        }
        let tip = outlet.fetch_base(&destination.base).await?;
        let (from, onto) = match open {
            Some((_, agreed)) => (&agreed.work, outlet.fetch_head(&destination.branch).await?),
            None => (&attempt.base, tip.clone()),
        };
        let is_updated = open.is_some_and(|(_, agreed)| agreed.base != attempt.base)
            && !repo.is_ancestor(&attempt.base, &onto)?;
        if is_updated && !repo.is_ancestor(&attempt.base, &tip)? {
            return Err(Error::refused(format!(
                "The work has taken in commits that GitHub's {} lacks. Update it, which takes them out.",
                destination.base
            )));
        }
        let tree = match repo.apply(from, &attempt.snapshot, &onto).await? {
            Merge::Conflict { files, .. } => return Ok(Err(Obstacle::Conflict { files })),
            Merge::Clean(tree) => tree,
        };
        let next = NextCommit { onto, tree, merges: is_updated.then_some(&attempt.base) };
        let is_empty = next.tree == repo.tree_of(&next.onto)? && next.merges.is_none();
        let head = match open {
            Some(_) if is_empty => next.onto.clone(),
            None if is_empty => {
                return Err(Error::refused(format!(
                    "It would change nothing on GitHub's {}. Cancel it, or send it back.",
                    destination.base
                )));
            }
            _ => match self.proven(&next, &tip).await? {
                Ok(commit) => commit,
                Err(obstacle) => return Ok(Err(obstacle)),
            },
        };
        self.announce("pushing");
        let (pull, fork_point) = match open {
            Some((pull, agreed)) => {
                let pull = self.add_to(pull, head, is_empty).await?;
                (pull, next.merges.unwrap_or(&agreed.fork_point).clone())
            }
            None => (self.open(head, &tip, parent.as_ref()).await?, tip),
        };
        self.record(pull, fork_point, parent.as_ref()).map(Ok)
    }

    async fn require_open(&self, pull: &PullRequest) -> Result<()> {
        if !self.outlet.github.pull_as_it_is(pull.number).await?.is_closed() {
            return Ok(());
        }
        Err(Error::refused(format!("Pull request {} has been merged or closed.", pull.number)))
    }

    /// Makes the commit, and runs the checks and the gate on it.
    async fn proven(&self, next: &NextCommit<'_>, base_tip: &Oid) -> Result<Result<Oid, Obstacle>> {
        let Self { engine, caller, member, .. } = self;
        let gate = LandingGate::of(caller, &member.dossier, base_tip).await?;
        let tenant = engine.tenant(&gate.imposed_on(caller), Some(Subject::Task(member.guard.id)));
        // A hook that guards the default branch must see that this commit is not for it.
        let tenant = Tenant { branch: Some(self.destination.branch.clone()), ..tenant };
        let workspace = engine.pool.lend_for_checks(tenant, Priority::Immediate).await?;
        let commit = match self.commit(&workspace, next).await? {
            Ok(commit) => commit,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let stack = Stack::of_one(base_tip.clone(), commit.clone());
        let members = std::slice::from_ref(*member);
        let culprit = Proof::default().find_culprit(engine, &workspace, members, &stack).await?;
        let Some((_, mut obstacle)) = culprit else { return Ok(Ok(commit)) };
        gate.explain(&mut obstacle);
        Ok(Err(obstacle))
    }

    async fn commit(
        &self,
        workspace: &Workspace,
        NextCommit { onto, tree, merges }: &NextCommit<'_>,
    ) -> Result<Result<Oid, Obstacle>> {
        let repo = &self.caller.repo;
        let message = message::with_trailers(&self.member.dossier, Some(&self.text()));
        if let Some(base) = merges.filter(|_| repo.tree_of(onto).is_ok_and(|own| own == *tree)) {
            return Ok(Ok(repo.commit_merge(tree, [onto, base], &message).await?));
        }
        let commit =
            match commit_as_user(workspace, (onto, tree), &message, Trust::Reviewed).await? {
                Ok(committed) => committed.commit,
                Err(obstacle) => return Ok(Err(obstacle)),
            };
        let Some(base) = merges else { return Ok(Ok(commit)) };
        // The same files and message, as the hooks left them, with the base for a second parent.
        let message = repo.message(&commit)?;
        Ok(Ok(repo.commit_merge(&repo.tree_of(&commit)?, [onto, base], &message).await?))
    }

    /// The commit's message, less its trailers.
    fn text(&self) -> String {
        let Member { dossier, approved, .. } = self.member;
        approved.message.clone().unwrap_or_else(|| message::drafted_message(dossier))
    }

    async fn open(&self, head: Oid, tip: &Oid, parent: Option<&Task>) -> Result<PullStanding> {
        let Self { outlet, member, .. } = self;
        let Destination { branch, base, .. } = self.destination;
        let left = outlet.pushed_tip(branch).await?;
        let left = left.filter(|tip| Some(tip) == member.dossier.candidate.as_ref());
        self.engine.board().intend(member.guard.id, &head)?;
        outlet
            .push(&head, branch, left.as_ref().map_or(PushRule::Create, PushRule::Replace))
            .await?;

        let text = self.text();
        let (subject, body) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        let mut summary = if body.is_empty() { subject } else { body.trim() }.to_owned();
        if let Some(beneath) = parent.and_then(Task::open_pull) {
            summary += &format!("\n\nThis is stacked on #{}.", beneath.number);
        }
        let new = NewPull {
            title: subject,
            head: branch,
            base,
            closes: &github::closed_by(&text),
            summary: &summary,
            evidence: &member.dossier.markdown(),
            draft: member.approved.draft || self.caller.settings.github.draft,
        };
        let opened = outlet.open(new, tip).await?;
        let pull = PullRequest {
            number: opened.number,
            url: opened.html_url,
            title: subject.to_owned(),
            branch: branch.clone(),
            base: base.clone(),
            head,
            ..PullRequest::default()
        };
        Ok(PullStanding { note: format!("Opened {}", pull.url), pull, is_draft: opened.draft })
    }

    /// Pushes to the open pull request, never by force, and comments the new evidence.
    async fn add_to(&self, pull: &PullRequest, head: Oid, is_empty: bool) -> Result<PullStanding> {
        let Self { outlet, destination, .. } = self;
        let github = &outlet.github;
        if pull.base != destination.base {
            github.retarget(pull.number, &destination.base).await?;
        }
        let note = if is_empty {
            format!("Pull request {} has this work already", pull.number)
        } else {
            outlet.push(&head, &pull.branch, PushRule::Extend).await?;
            let evidence = github::defused(&self.member.dossier.markdown());
            // The push has happened, and is on record whether or not this can be said.
            let said = github.comment(pull.number, &format!("Pushed {head}.\n\n{evidence}")).await;
            report(said.map_err(Error::from));
            format!("Pushed {} to pull request {}", head.short(), pull.number)
        };
        let pull = PullRequest { head, base: destination.base.clone(), ..pull.clone() };
        Ok(PullStanding { pull, note, is_draft: false })
    }

    fn record(&self, standing: PullStanding, fork_point: Oid, parent: Option<&Task>) -> Result<()> {
        let PullStanding { pull, note, is_draft } = standing;
        let Member { attempt, guard, .. } = self.member;
        let status = PullStatus { number: pull.number, is_draft, ..PullStatus::default() };
        self.engine.board().change(guard.id, |change| {
            change.note(note);
            let is_new = change.task.open_pull().is_none();
            if let Some(destination) = &mut change.task.destination {
                let (work, base) = (attempt.snapshot.clone(), attempt.base.clone());
                destination.agreed = Some(Agreement { work, base, fork_point });
                if is_new {
                    destination.followed =
                        parent.and_then(Task::open_pull).map(|pull| pull.head.clone());
                }
            }
            change.task.pull = Some(pull);
            change.apply(Event::Propose(status))
        })?;
        Ok(())
    }

    fn announce(&self, step: &str) {
        let progress = crate::task::Progress { text: step.to_owned(), log: None };
        self.engine.board().touch(self.member.guard.id, |task| task.progress = Some(progress));
    }
}

/// A pull request just after a push, and what the task's history is to say of that.
struct PullStanding {
    pull: PullRequest,
    is_draft: bool,
    note: String,
}
