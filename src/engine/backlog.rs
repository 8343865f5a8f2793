//! Findings: what agents noticed beside their tasks.

use super::Engine;
use super::board::Board;
use crate::api::{Draft, Error, Result, WatchEvent};
use crate::brief;
use crate::task::{Finding, TaskId};

impl Engine {
    pub fn findings(&self) -> Result<Vec<Finding>> {
        Ok(self.board().store.open_findings()?)
    }

    pub fn dismiss_finding(&self, id: u32) -> Result<()> {
        self.finding(id)?;
        let board = self.board();
        board.store.close_finding(id)?;
        board.announce_findings()
    }

    pub fn draft_finding(&self, id: u32) -> Result<Draft> {
        let finding = self.finding(id)?;
        let draft = self.drafts.save(None, brief::from_finding(&finding.text, &finding.source))?;
        self.dismiss_finding(id)?;
        Ok(draft)
    }

    fn finding(&self, id: u32) -> Result<Finding> {
        let finding = self.findings()?.into_iter().find(|finding| finding.id == id);
        finding.ok_or_else(|| Error::input(format!("There is no open finding {id}.")))
    }
}

impl Board {
    pub(super) fn keep_findings(
        &self,
        task: Option<TaskId>,
        source: &str,
        texts: &[String],
    ) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        self.store.add_findings(task, source, texts)?;
        self.announce_findings()
    }

    fn announce_findings(&self) -> Result<()> {
        self.announce(WatchEvent::Findings(self.store.count_open_findings()?));
        Ok(())
    }
}
