//! The lists in a pull request or a review's comment.

use super::flow::Flow;
use crate::api;
use crate::task::{Remark, TaskId};

impl Flow {
    /// What these tasks' roles noticed outside their briefs, as a section of a pull request.
    pub fn findings(&self, ids: &[TaskId]) -> api::Result<Option<String>> {
        let mut findings = self.engine.findings()?;
        findings.retain(|finding| finding.task.is_some_and(|id| ids.contains(&id)));
        Ok(section("Findings", findings.into_iter().map(|finding| finding.text)))
    }
}

/// A reviewer's blockers, or its nits.
pub(super) fn listed(remarks: &[Remark], blockers: bool) -> Vec<String> {
    remarks.iter().filter(|remark| remark.blocker == blockers).map(Remark::summary).collect()
}

/// A heading and a list, if there is anything to list.
pub(super) fn section(heading: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let bullet = |item: String| format!("\n- {}", item.replace('\n', "\n  ").replace('<', "&lt;"));
    let list: String = items.into_iter().map(bullet).collect();
    (!list.is_empty()).then(|| format!("## {heading}\n{list}"))
}
