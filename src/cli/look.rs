//! `status` and `findings`.

use clap::Args;
use itertools::Itertools;

use super::args::task_id;
use super::out::Out;
use super::tasks;
use super::text::{self, Text, Tone};
use crate::api::view::{self, TaskView};
use crate::api::{Client, Result, Tally};
use crate::task::{State, Task, TaskId, Workflow, WorkflowKind, WorkflowStatus};

const RECENT: u32 = 20;

const NEEDS_YOU: &str = "needs-you";
const STATES: [&str; 12] = [
    NEEDS_YOU,
    "queued",
    "working",
    "paused",
    "verifying",
    "review",
    "escalated",
    "landing",
    "proposed",
    "landed",
    "undone",
    "cancelled",
];

#[derive(Args)]
pub struct StatusArgs {
    /// List these tasks alone
    #[arg(value_name = "ID", value_parser = task_id)]
    tasks: Vec<TaskId>,
    /// List only the tasks in these states. `needs-you` is any that waits for a person
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = STATES)]
    state: Vec<String>,
    /// List every finished task, not only the last 20
    #[arg(long, short)]
    all: bool,
}

impl StatusArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let mut tasks = Vec::new();
        for &id in self.tasks.iter().unique() {
            tasks.push(client.fresh_show(id).await?.dossier.task);
        }
        if tasks.is_empty() {
            tasks = client.fresh_status(if self.all { u32::MAX } else { RECENT }).await?;
        }
        tasks.retain(|task| self.wants(task.state()));
        let is_narrowed = !self.tasks.is_empty() || !self.state.is_empty();
        let workflows =
            if out.json || is_narrowed { Vec::new() } else { client.workflows().await? };
        out.result(&view::each::<_, TaskView>(Task::ranked(&tasks)), || {
            let mut lines = tasks::list(&tasks);
            let flows = text::table(workflows.iter().filter_map(|flow| workflow_row(flow, &tasks)));
            if !lines.is_empty() && !flows.is_empty() {
                lines.push(Text::default());
            }
            lines.extend(flows);
            if lines.is_empty() && !is_narrowed {
                lines.push("No tasks yet. `briefdeck delegate FILE` starts one.".into());
            }
            if let Some(elsewhere) = Tally::line(&client.elsewhere()) {
                lines.extend([Text::default(), Tone::Quiet.of(elsewhere)]);
            }
            lines
        });
        Ok(())
    }

    fn wants(&self, state: &State) -> bool {
        let matches =
            |name: &String| name == state.name() || name == NEEDS_YOU && state.needs_person();
        self.state.is_empty() || self.state.iter().any(matches)
    }
}

/// A shipment may end with nobody watching, so its end shows for as long as its tasks do.
fn workflow_row(workflow: &Workflow, tasks: &[Task]) -> Option<Vec<Text>> {
    let is_recent = workflow.kind == WorkflowKind::Ship
        && tasks.iter().any(|task| task.workflow == Some(workflow.id));
    let (state, detail) = match &workflow.status {
        WorkflowStatus::Running => (Tone::Busy.of(format!("● {}", workflow.stage)), String::new()),
        WorkflowStatus::Waiting { question } => {
            (Tone::Doubt.of("◐ asks you"), text::first_line(question))
        }
        _ if !is_recent => return None,
        WorkflowStatus::Done { summary } => (Tone::Good.of("✓ done"), text::first_line(summary)),
        WorkflowStatus::Stopped { reason } => (Tone::Bad.of("✗ stopped"), text::first_line(reason)),
    };
    let name = Tone::Strong.of(format!("{} {}", workflow.kind.name(), workflow.id));
    Some(vec![name, state, text::first_line(&workflow.title).into(), Tone::Quiet.of(detail)])
}

#[derive(Args)]
pub struct FindingsArgs {
    /// Take these findings off the list first
    #[arg(long, value_name = "N", num_args = 1..)]
    dismiss: Vec<u32>,
}

impl FindingsArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        for &id in self.dismiss.iter().unique() {
            client.dismiss_finding(id).await?;
        }
        list_findings(client, out).await
    }
}

async fn list_findings(client: &Client, out: &mut Out) -> Result<()> {
    let findings = client.findings().await?;
    out.result(&findings, || {
        if findings.is_empty() {
            return vec![
                "No findings. Workers leave them when they notice work out of scope.".into(),
            ];
        }
        text::table(findings.iter().map(|finding| {
            let task = finding.task.map(|task| format!("{task} ")).unwrap_or_default();
            let source = Tone::Quiet.of(format!("\nfrom {task}{}", finding.source));
            vec![Tone::Strong.of(finding.id), Text::from(&finding.text) + source]
        }))
    });
    Ok(())
}
