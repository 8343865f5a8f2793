//! What the inbox needs besides the tasks: when the person left, their clashes, and word for other repositories.

use std::time::SystemTime;

use jiff::Timestamp;

use super::board::Board;
use super::{Engine, report};
use crate::api::{Home, OnFile, Result, Tally};
use crate::task::Attention;

impl Engine {
    /// When an interface was last open. With none so far, nothing has been missed.
    pub(super) fn last_attended(&self) -> Timestamp {
        let modified = self.home.attended().metadata().and_then(|file| file.modified());
        modified.ok().and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now)
    }

    /// Notes that the person has seen all that has ended so far.
    pub fn note_attended(&self) {
        let path = self.home.attended();
        let file = Home::own_file().open(&path);
        report(file.and_then(|file| file.set_modified(SystemTime::now())).on_file("write", &path));
    }
}

/// After every change, looks for clashes and tells other repositories what waits here.
pub async fn keep_current(engine: Engine) {
    let mut changes = engine.changes();
    let mut published = None;
    loop {
        let tally = tally(&engine, &engine.board());
        if let Ok(tally) = tally
            && published.as_ref() != Some(&tally)
        {
            report(tally.publish(&engine.home, engine.repo.env()));
            published = Some(tally);
        }
        engine.find_clashes().await;
        if changes.changed().await.is_err() {
            return;
        }
    }
}

fn tally(engine: &Engine, board: &Board) -> Result<Tally> {
    let workflows = board.store.workflows(0)?;
    let tasks = board.tasks().map(|task| {
        task.attention(workflows.iter().find(|workflow| Some(workflow.id) == task.workflow))
    });
    let all: Vec<_> = tasks.chain(workflows.iter().map(|workflow| workflow.attention())).collect();
    let needing = all.iter().filter(|attention| **attention == Attention::NeedsPerson).count();
    Ok(Tally {
        checkout: engine.repo.checkout().to_owned(),
        needing,
        going_on: all.len() - needing,
    })
}
