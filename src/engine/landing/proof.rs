//! Which commands must pass on a stack, and whose fault it is when one does not.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::batch::{Member, Stack};
use super::since::landed_since;
use crate::api::Result;
use crate::engine::Engine;
use crate::evidence;
use crate::task::{Dossier, Obstacle, Oid, TaskId};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Proof {
    /// How each command fared on each tree, so that none runs twice in a batch. `None` is a pass.
    known: HashMap<(Oid, String), Option<FailedOutput>>,
    /// The commit that was last checked, and the commands whose build output is still beside it.
    series: (Oid, HashSet<String>),
}

struct RequiredCheck {
    command: String,
    /// The commands before it in its list, which may build what it needs.
    earlier: Vec<String>,
    held_out: bool,
    /// The task whose check it is.
    owner: Option<TaskId>,
    /// The first member that it must pass with.
    from: Option<usize>,
    /// It is the check of a task that landed earlier, and binds every member unless other commits have outdated it.
    inherited: bool,
}

#[derive(Clone)]
struct FailedOutput {
    excerpt: String,
    log: Option<PathBuf>,
}

impl Proof {
    /// The first member with which something fails, and what does.
    pub async fn find_culprit(
        &mut self,
        engine: &Engine,
        workspace: &Workspace,
        members: &[Member],
        stack: &Stack,
    ) -> Result<Option<(usize, Obstacle)>> {
        for member in members {
            let tree = workspace.repo().tree_of(&member.attempt.snapshot)?;
            let checks = member.attempt.evidence.iter().flat_map(|evidence| &evidence.checks);
            for check in checks.filter(|check| check.rerun.passed()) {
                self.known.entry((tree.clone(), check.command.clone())).or_insert(None);
            }
        }
        let Some(last) = stack.commits.len().checked_sub(1) else { return Ok(None) };
        for duty in duties(engine, workspace, members, &stack.tip)? {
            let Some(mut output) = self.failure(workspace, &stack.commits[last], &duty).await?
            else {
                continue;
            };
            let binds_all = duty.inherited
                && duty.from != Some(0)
                && self.failure(workspace, &stack.tip, &duty).await?.is_none();
            let Some(mut good) = (if binds_all { Some(0) } else { duty.from }) else { continue };
            let mut bad = last;
            while good < bad {
                let middle = good.midpoint(bad);
                match self.failure(workspace, &stack.commits[middle], &duty).await? {
                    Some(failed) => (bad, output) = (middle, failed),
                    None => good = middle + 1,
                }
            }
            // A task's own check is meant to fail without it.
            let is_own = members[bad].dossier.brief.checks.contains(&duty.command);
            let already_red = bad == 0
                && !is_own
                && workspace.settings().gate.contains(&duty.command)
                && self.failure(workspace, &stack.tip, &duty).await?.is_some();
            let RequiredCheck { command, held_out, owner, .. } = duty;
            let culprit = members[bad].dossier.task.id;
            if !is_own && let Some(owner) = owner.filter(|owner| *owner != culprit) {
                engine.board().edit(culprit, |change| change.refused_by.extend([owner]))?;
            }
            let obstacle = Obstacle::Gate {
                command,
                output: output.excerpt,
                log: output.log.filter(|_| !held_out),
                held_out,
                already_red,
                changed_to: None,
            };
            return Ok(Some((bad, obstacle)));
        }
        Ok(None)
    }

    /// The output that matters, if the command fails on the commit.
    async fn failure(
        &mut self,
        workspace: &Workspace,
        commit: &Oid,
        duty: &RequiredCheck,
    ) -> Result<Option<FailedOutput>> {
        let key = (workspace.repo().tree_of(commit)?, duty.command.clone());
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let mut outcome =
            evidence::first_failure(workspace, commit, std::slice::from_ref(&duty.command)).await;
        if matches!(outcome, Ok(Some(_)))
            && !duty.earlier.iter().all(|earlier| self.has_run(commit, earlier))
        {
            // It may only lack what a command that was skipped here would have built.
            let mut all = duty.earlier.clone();
            all.push(duty.command.clone());
            outcome = evidence::first_failure(workspace, commit, &all).await;
        }
        if self.series.0 != *commit {
            self.series = (commit.clone(), HashSet::new());
        }
        self.series.1.insert(duty.command.clone());
        let failure = match outcome {
            Ok(failure) => {
                failure.map(|(_, run)| FailedOutput { excerpt: run.account(), log: Some(run.log) })
            }
            Err(error @ evidence::Error::Setup { .. }) => {
                Some(FailedOutput { excerpt: error.to_string(), log: None })
            }
            Err(error) => return Err(error.into()),
        };
        self.known.insert(key, failure.clone());
        Ok(failure)
    }

    fn has_run(&self, commit: &Oid, command: &str) -> bool {
        self.series.0 == *commit && self.series.1.contains(command)
    }
}

/// The members' checks, those of tasks landed since their bases, then the gate: each command once.
fn duties(
    engine: &Engine,
    workspace: &Workspace,
    members: &[Member],
    tip: &Oid,
) -> Result<Vec<RequiredCheck>> {
    let own =
        members.iter().enumerate().flat_map(|(at, member)| checks_of(&member.dossier, Some(at)));
    let landed = landed_since(engine, members, tip)?;
    let inherited = landed.iter().flat_map(|dossier| checks_of(dossier, None));
    let all = own.chain(inherited).chain(series(&workspace.settings().gate, &[], Some(0)));

    let mut duties: Vec<RequiredCheck> = Vec::new();
    for duty in all {
        match duties.iter_mut().find(|known| known.command == duty.command) {
            // The strictest claim on a command holds.
            Some(known) => {
                known.from = known.from.into_iter().chain(duty.from).min();
                known.inherited |= duty.inherited;
                known.held_out &= duty.held_out || duty.inherited;
            }
            None => duties.push(duty),
        }
    }
    Ok(duties)
}

fn checks_of(
    Dossier { task, brief, .. }: &Dossier,
    from: Option<usize>,
) -> impl Iterator<Item = RequiredCheck> {
    let duties = series(&brief.checks, &brief.held_out, from).into_iter();
    duties.map(|duty| RequiredCheck { owner: Some(task.id), ..duty })
}

fn series(open: &[String], held_out: &[String], from: Option<usize>) -> Vec<RequiredCheck> {
    let all = [open, held_out].concat();
    let duty = |at: usize| RequiredCheck {
        command: all[at].clone(),
        earlier: all[..at].to_vec(),
        held_out: at >= open.len(),
        owner: None,
        from,
        inherited: from.is_none(),
    };
    (0..all.len()).map(duty).collect()
}
