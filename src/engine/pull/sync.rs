//! Bringing a task's work into line with its pull request, before its Worker goes on.

use itertools::Itertools;

use super::outlet_of;
use crate::engine::stoppage::Stoppage;
use crate::engine::work::{TaskWork, Transplant};
use crate::engine::{Caller, report};
use crate::task::{Agreement, Phase};
use crate::workspace::Workspace;

impl TaskWork {
    /// Only an update needs the remote. Anything else goes on without it.
    pub async fn catch_up(&self, caller: &Caller, workspace: &Workspace) -> Result<(), Stoppage> {
        let next = {
            let board = self.engine.board();
            let open = board.open.get(&self.id);
            open.filter(|open| open.dossier.task.destination.is_some())
                .map(|open| open.dossier.next)
        };
        match next {
            None | Some(Phase::Verify) => Ok(()),
            Some(Phase::Update) => self.move_onto_pull(caller, workspace).await,
            Some(Phase::Begin | Phase::Work) => {
                if let Err(Stoppage::Paused(pause)) = self.move_onto_pull(caller, workspace).await {
                    let note = format!("It goes on without news from GitHub: {}", pause.message);
                    report(self.engine.board().edit(self.id, |change| change.note(note)));
                }
                Ok(())
            }
        }
    }

    /// Gives the Worker what CI and the reviewers saw: the remote's base and not the user's, and
    /// whatever others have pushed.
    async fn move_onto_pull(&self, caller: &Caller, workspace: &Workspace) -> Result<(), Stoppage> {
        let task = self.engine.board().task(self.id)?;
        let Some((destination, outlet)) = task.destination.as_ref().zip(outlet_of(caller, &task))
        else {
            return Ok(());
        };
        let tip = outlet.fetch_base(&destination.base).await?;
        let Some(agreed) = destination.agreed.as_ref().filter(|_| task.open_pull().is_some())
        else {
            return Ok(());
        };
        let head = outlet.fetch_head(&destination.branch).await?;
        let saved = self.save().await?;
        let Some((snapshot, base)) = saved.zip(self.engine.board().task(self.id)?.base) else {
            return Ok(());
        };
        let repo = &caller.repo;
        // Someone may have merged the base in, or rebased the branch.
        let fork_point = match repo.merge_base(&head, &tip)? {
            Some(shared) if !repo.is_ancestor(&shared, &agreed.fork_point)? => shared,
            _ => agreed.fork_point.clone(),
        };
        let is_updated = base != agreed.base && !repo.is_ancestor(&base, &fork_point)?;
        let new_base = if is_updated { base.clone() } else { fork_point.clone() };
        if new_base == base && repo.tree_of(&head)? == repo.tree_of(&agreed.work)? {
            return Ok(());
        }
        self.engine.repo.keep_snapshot(self.id.0, &head).await?;
        let last_pushed = task.pull.as_ref().map_or(&head, |pull| &pull.head);
        let theirs = repo.changes(last_pushed, &head)?;
        let theirs = repo
            .changes(&fork_point, &head)?
            .into_iter()
            .filter(|own| theirs.iter().any(|change| change.path == own.path));
        let theirs: Vec<_> = theirs.map(|change| change.path).collect();
        let transplant = Transplant { snapshot, from: &agreed.work, onto: &head, base: new_base };
        self.transplant(caller, workspace, transplant, |change| {
            change.note(format!("Moved onto its pull request, at {}", head.short()));
            // What a teammate has pushed is no straying of the Worker's.
            if !change.brief.scope.is_empty() {
                change.brief.scope = change.brief.scope.drain(..).chain(theirs).unique().collect();
            }
            if let Some(destination) = &mut change.task.destination {
                let base = fork_point.clone();
                destination.agreed = Some(Agreement { work: head.clone(), base, fork_point });
            }
        })
        .await
    }
}
