//! Landing one batch: stack it on the tip, prove the stack, and only then move the target.

use futures_util::FutureExt;
use futures_util::future::{select, select_all};

use super::gate::LandingGate;
use super::proof::Proof;
use super::{QueuedApproval, message};
use crate::api::{Error, Result};
use crate::engine::lock::TaskGuard;
use crate::engine::turn::Subject;
use crate::engine::{Caller, Engine, report};
use crate::git::{self, Blocked, Merge};
use crate::task::{Attempt, Dossier, Obstacle, Oid, State, TaskId};
use crate::workspace::{self, Committed, Priority, Trust, Workspace};

/// How often a target may move under a batch before the batch gives up.
const MAX_RESTARTS: u32 = 10;

pub struct Member {
    pub dossier: Dossier,
    pub attempt: Attempt,
    pub(super) approved: QueuedApproval,
    pub(super) guard: TaskGuard,
}

/// The batch's commits on one tip: `commits[i]` has the first `i + 1` members.
pub struct Stack {
    pub tip: Oid,
    pub commits: Vec<Oid>,
    has_post_commit: bool,
}

struct LandingBatch<'a> {
    engine: &'a Engine,
    caller: Caller,
    target: String,
    members: Vec<Member>,
    proof: Proof,
    restarts: u32,
    set_aside: Vec<SetAside>,
}

/// A member that failed on top of others. It is to blame only if they all land.
struct SetAside {
    approved: QueuedApproval,
    obstacle: Obstacle,
    beneath: Vec<TaskId>,
}

/// Every task ends `landed` or in `review`, unless it was seized or must wait for the next batch.
pub(super) async fn land(engine: &Engine, approvals: Vec<QueuedApproval>) {
    let mut members = Vec::new();
    for approved in approvals {
        members.extend(Member::admit(engine, approved).await);
    }
    // The latest approval has the freshest settings.
    let Some(latest) = members.last().map(|member| &member.approved) else { return };
    let mut batch = LandingBatch {
        engine,
        caller: latest.caller.clone(),
        target: latest.target.clone(),
        members,
        proof: Proof::default(),
        restarts: 0,
        set_aside: Vec::new(),
    };
    while !batch.members.is_empty() {
        if let Err(error) = batch.round().await {
            batch.refuse_where(|_| true, &Obstacle::Blocked { message: error.message });
        }
    }
    let mut board = engine.board();
    for SetAside { approved, obstacle, beneath } in batch.set_aside {
        let is = |id, state| board.task(id).is_ok_and(|task| task.state().name() == state);
        if !is(approved.id, "landing") {
            continue;
        }
        if beneath.into_iter().all(|id| is(id, "landed")) {
            board.refuse(approved.id, obstacle);
        } else {
            engine.landing.enqueue(vec![approved]);
        }
    }
}

impl LandingBatch<'_> {
    /// One try on the target's present tip. Each round lands the batch, shrinks it, or counts a restart.
    async fn round(&mut self) -> Result<()> {
        let seized = self.any_seized();
        let proven = tokio::select! {
            biased;
            _ = seized => None,
            proven = self.prove() => proven?,
        };
        // Whoever seized a task says what becomes of it.
        let before = self.members.len();
        self.members.retain(|member| !member.guard.stop.is_cancelled());
        match proven {
            Some(stack) if self.members.len() == before => self.move_target(stack).await,
            _ => Ok(()),
        }
    }

    /// Returns once someone needs any of the members.
    fn any_seized(&self) -> impl Future<Output = ()> + use<> {
        let stops = self.members.iter().map(|member| member.guard.stop.clone());
        select_all(stops.map(|stop| Box::pin(stop.cancelled_owned()))).map(drop)
    }

    /// A stack on which every check and the gate pass, or none if a member had to go.
    async fn prove(&mut self) -> Result<Option<Stack>> {
        let tip = self.caller.tip(&self.target)?;
        let Some(first) = self.members.first() else { return Ok(None) };
        let gate = LandingGate::of(&self.caller, &first.dossier, &tip).await?;
        let subject = Some(Subject::Task(first.guard.id));
        let tenant = self.engine.tenant(&gate.imposed_on(&self.caller), subject);
        let has_checks = !tenant.settings.gate.is_empty()
            || self.members.iter().any(|member| member.dossier.brief.has_checks());
        let priority = if has_checks { Priority::Immediate } else { Priority::NoChecks };
        let workspace = self.engine.pool.lend_for_checks(tenant, priority).await?;
        let stack = self.stack(&workspace, tip).await?;
        if self.members.is_empty() {
            return Ok(None);
        }
        let Some((culprit, mut obstacle)) =
            self.proof.find_culprit(self.engine, &workspace, &self.members, &stack).await?
        else {
            return Ok(Some(stack));
        };
        gate.explain(&mut obstacle);
        self.take_out(culprit, obstacle);
        Ok(None)
    }

    fn take_out(&mut self, at: usize, obstacle: Obstacle) {
        let Member { approved, .. } = self.members.remove(at);
        let beneath: Vec<_> = self.members[..at].iter().map(|member| member.guard.id).collect();
        if beneath.is_empty() {
            self.engine.board().refuse(approved.id, obstacle);
        } else {
            self.set_aside.push(SetAside { approved, obstacle, beneath });
        }
    }

    /// Commits each member on the one before. Those that cannot be committed leave the batch.
    async fn stack(&mut self, workspace: &Workspace, tip: Oid) -> Result<Stack> {
        let mut commits: Vec<Oid> = Vec::new();
        let mut has_post_commit = false;
        while let Some(member) = self.members.get(commits.len()) {
            let onto = commits.last().unwrap_or(&tip);
            match self.commit(workspace, member, onto).await? {
                Ok(committed) => {
                    commits.push(committed.commit);
                    has_post_commit = committed.has_post_commit;
                }
                Err(obstacle) => self.take_out(commits.len(), obstacle),
            }
        }
        Ok(Stack { tip, commits, has_post_commit })
    }

    async fn commit(
        &self,
        workspace: &Workspace,
        member: &Member,
        onto: &Oid,
    ) -> Result<Result<Committed, Obstacle>> {
        let parent = self.engine.board().unlanded_parent(&member.dossier.task)?;
        if let Some(parent) =
            parent.filter(|parent| !self.members.iter().any(|other| other.guard.id == parent.id))
        {
            let message = format!("It is built on {}, which did not land.", parent.id);
            return Ok(Err(Obstacle::Blocked { message }));
        }
        let repo = &self.caller.repo;
        let tree = match repo.apply(&member.attempt.base, &member.attempt.snapshot, onto).await? {
            Merge::Conflict { files, .. } => return Ok(Err(Obstacle::Conflict { files })),
            Merge::Clean(tree) if tree == repo.tree_of(onto)? => {
                let message = format!(
                    "It would change nothing on {}. Cancel it, or send it back.",
                    self.target
                );
                return Ok(Err(Obstacle::Blocked { message }));
            }
            Merge::Clean(tree) => tree,
        };
        let message = message::with_trailers(&member.dossier, member.approved.message.as_deref());
        commit_as_user(workspace, (onto, &tree), &message, self.trust()).await
    }

    async fn move_target(&mut self, stack: Stack) -> Result<()> {
        let Some(head) = stack.commits.last() else { return Ok(()) };
        for (member, commit) in self.members.iter().zip(&stack.commits) {
            self.engine.board().intend(member.guard.id, commit)?;
        }
        let copies: Vec<_> =
            self.members.iter().filter_map(|member| member.dossier.copied_edits.clone()).collect();
        let blocked = match self
            .caller
            .repo
            .fast_forward_over(&self.target, (&stack.tip, head), &copies)
            .await
        {
            Ok(()) => {
                self.landed(stack).await;
                return Ok(());
            }
            Err(blocked) => blocked,
        };
        match &blocked {
            Blocked::Moved if self.restarts < MAX_RESTARTS => self.restarts += 1,
            Blocked::Files(files) if self.members.iter().any(|member| member.touches(files)) => {
                let obstacle = Obstacle::Blocked { message: blocked.to_string() };
                self.refuse_where(|member| member.touches(files), &obstacle);
            }
            _ => return Err(Error::refused(blocked)),
        }
        Ok(())
    }

    /// A hook sees the whole stack, so one unread member confines it.
    fn trust(&self) -> Trust {
        let is_unread = self.members.iter().any(|member| member.dossier.task.workflow.is_some());
        if is_unread { Trust::Unread } else { Trust::Reviewed }
    }

    async fn landed(&mut self, stack: Stack) {
        let trust = self.trust();
        let seized = self.any_seized().shared();
        for (member, commit) in std::mem::take(&mut self.members).into_iter().zip(stack.commits) {
            if stack.has_post_commit {
                let hook =
                    after_landing(self.engine, &self.caller, member.guard.id, &commit, trust);
                select(seized.clone(), Box::pin(hook)).await;
            }
            super::mark_landed(self.engine, member.guard.id, commit);
        }
    }

    fn refuse_where(&mut self, chosen: impl Fn(&Member) -> bool, obstacle: &Obstacle) {
        for member in self.members.extract_if(.., |member| chosen(member)) {
            self.engine.board().refuse(member.guard.id, obstacle.clone());
        }
    }
}

impl Stack {
    pub fn of_one(tip: Oid, commit: Oid) -> Self {
        Self { tip, commits: vec![commit], has_post_commit: false }
    }
}

impl Member {
    /// Takes hold of an approved task, unless it has left `landing` while it waited.
    pub(super) async fn admit(engine: &Engine, approved: QueuedApproval) -> Option<Self> {
        let guard = TaskGuard::acquire(engine, approved.id).await;
        let dossier = engine.board().dossier(approved.id).ok()?;
        let attempt =
            dossier.attempt().filter(|_| *dossier.task.state() == State::Landing)?.clone();
        Some(Self { dossier, attempt, approved, guard })
    }

    fn touches(&self, files: &[String]) -> bool {
        let mut changed = self.attempt.evidence.iter().flat_map(|evidence| &evidence.files);
        changed.any(|file| files.contains(&file.path))
    }
}

/// A commit with the user's hooks and signing.
pub async fn commit_as_user(
    workspace: &Workspace,
    (onto, tree): (&Oid, &Oid),
    message: &str,
    trust: Trust,
) -> Result<Result<Committed, Obstacle>> {
    match workspace.commit(onto, tree, message, trust).await {
        Ok(committed) => Ok(Ok(committed)),
        Err(workspace::Error::Git(git::Error::CommitRefused(output))) => {
            Ok(Err(Obstacle::Hook { output }))
        }
        Err(error) => Err(error.into()),
    }
}

/// Runs the user's `post-commit` hook for a commit that has landed. As in git, its failure undoes nothing.
pub async fn after_landing(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    commit: &Oid,
    trust: Trust,
) {
    let run = async {
        let tenant = engine.tenant(caller, Some(Subject::Task(id)));
        let workspace = engine.pool.lend_for_checks(tenant, Priority::Immediate).await?;
        workspace.after_landing(commit, trust).await
    };
    match run.await {
        Ok(()) => {}
        Err(error) => {
            let output = match error {
                workspace::Error::Git(git::Error::CommitRefused(output)) => output,
                other => other.to_string(),
            };
            let note = format!("The post-commit hook failed: {output}");
            report(engine.board().edit(id, |change| change.note(note)));
        }
    }
}
