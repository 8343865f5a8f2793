//! `plan`, `review`, `ship` and `batch`: the commands that return when their roles are done.

use std::path::PathBuf;

use clap::Args;

use super::args::{One, words};
use super::out::{self, Out};
use super::text::{Text, Tone};
use super::{briefs, input, show, tasks, wait};
use crate::api::view::{self, ReadingView, ShownView, WorkflowView};
use crate::api::{Batch, BatchName, Client, Error, Options, Result, Ship, Start, WatchEvent};
use crate::brief;
use crate::task::{Speaker, Workflow, WorkflowId, WorkflowKind, WorkflowStatus};

/// What a workflow is told: a new request, or the answer to its question.
#[derive(Args)]
pub struct Said {
    /// What you want done, a file to turn into briefs, or your answer with --answer. `-` reads standard input
    #[arg(value_parser = words, required_unless_present = "cancel")]
    text: Option<String>,
    /// Answer the workflow with this number, and let it go on
    #[arg(long, value_name = "ID")]
    answer: Option<u32>,
    /// End the workflow with this number
    #[arg(long, value_name = "ID", conflicts_with_all = ["text", "answer"])]
    cancel: Option<u32>,
}

impl Said {
    /// Returns the workflow once it is no longer running, or nothing if it was cancelled.
    async fn run(
        self,
        client: &Client,
        start: impl FnOnce(String) -> Start,
        out: &mut Out,
    ) -> Result<Option<Workflow>> {
        if let Some(id) = self.cancel {
            let workflow = client.cancel_workflow(WorkflowId(id)).await?;
            let said = format!("Cancelled {} {id}: {}", workflow.kind.name(), workflow.title);
            out.result(&[WorkflowView::from(&workflow)], || [said.into()]);
            return Ok(None);
        }
        let text = match self.text.unwrap_or_default() {
            dash if dash == "-" => input::text(dash.as_ref())?,
            text => text,
        };
        let workflow = match self.answer {
            Some(id) => client.answer_workflow(WorkflowId(id), text).await?,
            None => client.start_workflow(start(text)).await?,
        };
        follow(client, &workflow, out).await.map(Some)
    }
}

pub async fn plan(mut said: Said, client: &Client, out: &mut Out) -> Result<()> {
    if let Some(name) =
        said.text.as_mut().filter(|text| said.answer.is_none() && input::names_a_file(text))
    {
        *name = brief::request_for_briefs(name, &input::text(name.as_ref())?);
    }
    let Some(plan) = said.run(client, |text| Start::Plan { text }, out).await? else {
        return Ok(());
    };
    // A draft that was delegated or discarded since an earlier turn is no longer there.
    let drafts: Vec<_> = plan.drafts.iter().filter(|path| path.exists()).cloned().collect();
    let readings = match drafts.is_empty() {
        true => Vec::new(),
        false => client.check(input::sources(&drafts)?, Options::default(), false).await?,
    };
    out.result(&view::each::<_, ReadingView>(&readings), || briefs::describe(&readings));
    let summary = outcome(&plan)?;
    let start =
        if drafts.is_empty() { "" } else { "`briefdeck delegate FILE…` starts the work, and " };
    out.aside(format!("\n{summary}\n{start}`briefdeck plan --answer {} TEXT` talks on.", plan.id));
    Ok(())
}

#[derive(Args)]
pub struct Review {
    #[command(flatten)]
    task: One,
    /// The role that reads it; by default `reviewer`
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
}

impl Review {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let id = self.task.id;
        let shown = wait::with_progress(client, &[id], client.review(id, self.role)).await?;
        out.result(&[ShownView::from(&shown)], || {
            let mut lines = tasks::list(std::slice::from_ref(&shown.dossier.task));
            match show::remarks(&shown.dossier) {
                remarks if remarks.is_empty() => lines.push(Text::from("No remarks.").indent(2)),
                remarks => lines.extend(remarks.into_iter().map(|line| line.indent(2))),
            }
            lines
        });
        Ok(())
    }
}

#[derive(Args)]
#[command(mut_arg("text", |arg| arg.help(
    "What you want done, a Jira key or `#` and an issue's number; or your answer with --answer"
)))]
pub struct ShipArgs {
    #[command(flatten)]
    said: Said,
    /// The new branch; by default one named after the request
    #[arg(long, value_name = "NAME", conflicts_with_all = ["answer", "cancel"])]
    branch: Option<String>,
    /// Also open a pull request that holds the evidence
    #[arg(long, conflicts_with_all = ["answer", "cancel"])]
    pr: bool,
}

impl ShipArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let Self { said, branch, pr: pull_request } = self;
        let start = |request| Start::Ship(Ship { request, branch, pull_request });
        said.run(client, start, out).await?.map_or(Ok(()), |workflow| conclude(&workflow, out))
    }
}

#[derive(Args)]
pub struct BatchArgs {
    /// The stage to run, or `status` to see them all
    name: BatchName,
    /// A user's interview notes, for `hearing`
    #[arg(required_if_eq("name", "hearing"))]
    file: Option<PathBuf>,
    /// Only show what would be done
    #[arg(long, short = 'n')]
    dry_run: bool,
}

impl BatchArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let notes = self.file.as_deref().map(input::text).transpose()?;
        let batch = Batch { name: self.name, notes, dry_run: self.dry_run };
        let started = client.start_workflow(Start::Batch(batch)).await?;
        let ended = follow(client, &started, out).await?;
        conclude(&ended, out)
    }
}

/// Prints a workflow's lines as they come, until it is no longer running.
async fn follow(client: &Client, started: &Workflow, out: &mut Out) -> Result<Workflow> {
    let id = started.id;
    // What came before the person last spoke was printed by an earlier command.
    let spoken = started.lines.iter().rposition(|line| line.speaker == Speaker::Person);
    let mut printed = spoken.map_or(0, |index| index + 1);
    let mut asked = None;
    let mut stage = String::new();
    let mut events = client.observe().await?;
    let mut ended = std::pin::pin!(client.wait_workflow(id));
    loop {
        let event = tokio::select! {
            ended = &mut ended => {
                return ended.inspect(|workflow| print_lines(workflow, &mut printed, out));
            }
            Some(event) = events.next() => event,
        };
        let workflows = match event {
            WatchEvent::Overview(overview) => overview.workflows,
            WatchEvent::Workflow(workflow) => vec![*workflow],
            // The workflow cannot go on while one of its Workers waits for permission.
            WatchEvent::Task(task) if task.workflow == Some(id) => {
                if let Some(question) = task.state().question()
                    && asked.replace(question.clone()).as_ref() != Some(question)
                {
                    tasks::single(&task).into_iter().for_each(|line| out.aside(line));
                }
                continue;
            }
            _ => continue,
        };
        if let Some(workflow) = workflows.iter().find(|workflow| workflow.id == id) {
            print_lines(workflow, &mut printed, out);
            // A role can be silent for minutes.
            let is_new = workflow.status == WorkflowStatus::Running && workflow.stage != stage;
            if is_new && out::is_screen(&std::io::stderr()) {
                stage.clone_from(&workflow.stage);
                out.aside(Tone::Quiet.of(format!("{} {id}: {stage}…", workflow.kind.name())));
            }
        }
    }
}

fn print_lines(workflow: &Workflow, printed: &mut usize, out: &mut Out) {
    for line in workflow.lines.iter().skip(*printed) {
        let speaker = match &line.speaker {
            Speaker::Person => Tone::Strong.of("you: "),
            Speaker::Briefdeck => Text::default(),
            Speaker::Role(role) => Tone::Busy.of(format!("{role}: ")),
        };
        let text = speaker + line.text.trim_end();
        if out.json {
            out.aside(text)
        } else {
            out.line(text)
        }
        *printed += 1;
    }
    out.flush();
}

fn conclude(workflow: &Workflow, out: &mut Out) -> Result<()> {
    let summary = outcome(workflow);
    out.result(&[WorkflowView::from(workflow)], || {
        summary.as_ref().ok().map(|summary| Tone::Good.of("✓ ") + summary)
    });
    summary.map(drop)
}

/// The summary of a workflow that is done, or why it is not.
fn outcome(workflow: &Workflow) -> Result<&str> {
    let command = workflow.kind.name();
    let id = workflow.id;
    Err(Error::refused(match &workflow.status {
        WorkflowStatus::Done { summary } => return Ok(summary.trim_end()),
        WorkflowStatus::Stopped { reason } => reason.clone(),
        WorkflowStatus::Waiting { question } if workflow.kind == WorkflowKind::Batch => {
            question.clone()
        }
        WorkflowStatus::Waiting { question } => {
            format!(
                "{question}\nTo answer, or to try again: briefdeck {command} --answer {id} TEXT"
            )
        }
        WorkflowStatus::Running => {
            format!("The {command} is still running. See `briefdeck status`.")
        }
    }))
}
