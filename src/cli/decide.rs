//! The commands by which a person decides about a task, or steers its Worker.

use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};

use super::args::{One, Several, task_id, words};
use super::out::{self, Out};
use super::{input, tasks, wait};
use crate::api::view::{self, ApprovalView};
use crate::api::{
    Annotation, Approval, Client, Consent, Decision, Error, ErrorKind, Handover, Hint, Result,
    RulingKind, Steer,
};
use crate::config::{Gate, Land};
use crate::task::{Action, Refusal, Task, TaskId, TestRuling};

#[derive(Subcommand)]
pub enum Decide {
    /// Snapshot a task's worktree again and run its checks afresh
    Rerun {
        #[command(flatten)]
        tasks: Several,
        /// Add this command to its checks first
        #[arg(long, value_name = "COMMAND", value_parser = words)]
        check: Option<String>,
    },
    /// Take files out of a task's work, and verify the rest
    Drop {
        #[command(flatten)]
        task: One,
        /// Files or folders
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<String>,
    },
    /// Run a command of your own in a task's workspace, with its `PORT`
    ///
    /// It is not confined, and its exit status is passed on. If it edits the work, `rerun` before approving.
    Exec {
        #[command(flatten)]
        task: One,
        /// The program and its arguments, after `--`
        #[arg(value_name = "COMMAND", required = true, last = true)]
        argv: Vec<String>,
    },
    /// Send a task back to its Worker with a fix brief drafted from the evidence
    ///
    /// A proposed task gets its pull request's red CI and new comments.
    Redelegate {
        #[command(flatten)]
        tasks: Several,
        /// Add this to the fix brief
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Send this file in place of the drafted fix brief, or `-` for standard input
        #[arg(long, value_name = "FILE")]
        brief: Option<PathBuf>,
    },
    /// Give up on a task's brief without spending another attempt
    Escalate(Several),
    /// Replace a task's brief, and count its attempts anew
    Revise {
        #[command(flatten)]
        task: One,
        /// The new brief, or `-` for standard input
        file: PathBuf,
        /// Go on from the work so far, not from the base
        #[arg(long)]
        keep_work: bool,
        /// Use the next stronger tier
        #[arg(long)]
        tier_up: bool,
    },
    /// Go on with a paused task, or start a queued one without waiting for others
    Resume {
        #[command(flatten)]
        tasks: Several,
        /// Tell the Worker this, such as the answer to its question
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Merge the target's tip into a task, and have its Worker resolve the conflicts
    Update {
        /// The tasks' numbers
        #[arg(value_name = "ID", value_parser = task_id, required_unless_present = "all")]
        ids: Vec<TaskId>,
        /// Every task that waits for you and whose target has moved, paused and escalated ones too
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
    /// Say something to a task's Worker. After its turn, that is a follow-up and spends no attempt
    Message {
        #[command(flatten)]
        task: One,
        /// What to say
        #[arg(value_parser = words)]
        text: String,
    },
    /// Allow or deny what a Worker asks permission for
    Answer {
        #[command(flatten)]
        task: One,
        /// Your answer
        answer: Reply,
    },
    /// Open the agent's own interface, or a shell, in a task's worktree
    ///
    /// The checks run again when you leave it. Without a terminal the task stays paused until
    /// `briefdeck rerun` hands it back.
    TakeOver(One),
    /// Accept, narrow or reject a reviewer's remark
    Rule {
        #[command(flatten)]
        task: One,
        /// The remark's number, as `briefdeck show` lists it
        #[arg(value_name = "N")]
        remark: NonZeroUsize,
        /// What becomes of the remark. Only what is accepted goes into the fix brief
        ruling: RulingKind,
        /// Your reason, which is kept; for `narrow`, the part that you accept
        #[arg(value_parser = words)]
        text: String,
    },
    /// Reject one of the examiner's tests, send it to the Worker, or keep it with the work
    Exam {
        #[command(flatten)]
        task: One,
        /// The test's number, as `briefdeck show` lists it
        #[arg(value_name = "N")]
        test: NonZeroUsize,
        /// What becomes of the test
        ruling: TestRuling,
    },
    /// End a task. Its work is kept as a snapshot
    Cancel(Several),
    /// Add a commit that reverts a landed task
    Undo(Several),
    /// Take up a cancelled or undone task where it stood
    Reopen(Several),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Reply {
    Allow,
    Deny,
}

pub async fn run(command: Decide, client: &Client, out: &mut Out) -> Result<()> {
    let (ids, decision) = match command {
        Decide::Rerun { tasks, check: None } => (tasks.ids, Decision::Rerun),
        Decide::Rerun { tasks, check: Some(command) } => {
            (tasks.ids, Decision::AddCheck { command })
        }
        Decide::Drop { task, paths } => {
            let paths =
                paths.iter().map(|path| client.path_from_top(path)).collect::<Result<_>>()?;
            (vec![task.id], Decision::Drop { paths })
        }
        Decide::Exec { task, argv } => {
            return Err(become_program(client.exec(task.id, argv).await?));
        }
        Decide::Escalate(tasks) => (tasks.ids, Decision::Escalate),
        Decide::Update { ids, all: false } => (ids, Decision::Update),
        Decide::Update { all: true, .. } => {
            let ids = client.behind().await?;
            if ids.is_empty() {
                out.aside("No task's target has moved.");
            }
            (ids, Decision::Update)
        }
        Decide::Reopen(tasks) => (tasks.ids, Decision::Reopen),
        Decide::Cancel(tasks) => (tasks.ids, Decision::Cancel),
        Decide::Undo(tasks) => (tasks.ids, Decision::Undo),
        Decide::Exam { task, test, ruling } => {
            (vec![task.id], Decision::RuleOnTest { test: test.get() - 1, ruling })
        }
        Decide::Resume { tasks, note: Some(_) } if tasks.ids.len() > 1 => {
            return Err(Error::input("A note answers one task. Resume each with its own."));
        }
        Decide::Resume { tasks, note } => (tasks.ids, Decision::Resume { note }),
        Decide::Redelegate { tasks, note, brief } => {
            let brief = brief.as_deref().map(input::text).transpose()?;
            (tasks.ids, Decision::Redelegate { note, brief })
        }
        Decide::Revise { task, file, keep_work, tier_up } => {
            (vec![task.id], Decision::Revise { text: input::text(&file)?, keep_work, tier_up })
        }
        Decide::Message { task, text } => {
            client.steer(task.id, Steer::Message { text }).await?;
            return print_task(client, task.id, out).await;
        }
        Decide::Rule { task, remark, ruling, text } => {
            client.annotate(task.id, Annotation::rule(remark.get() - 1, ruling, text)).await?;
            return print_task(client, task.id, out).await;
        }
        Decide::Answer { task, answer } => return reply(client, task.id, answer, out).await,
        Decide::TakeOver(task) => return take_over(client, task.id, out).await,
    };
    tasks::decide_each(client, &ids, decision, out).await
}

async fn print_task(client: &Client, id: TaskId, out: &mut Out) -> Result<()> {
    tasks::print(&[client.show(id).await?.dossier.task], out);
    Ok(())
}

async fn reply(client: &Client, id: TaskId, reply: Reply, out: &mut Out) -> Result<()> {
    let task = client.show(id).await?.dossier.task;
    let Some(question) = task.state().question().cloned() else {
        return Err(Error::not_allowed(id, &Refusal::NotAsking).or_advice(&task));
    };
    let allow = reply == Reply::Allow;
    client.steer(id, Steer::Answer { question: question.id, allow }).await?;
    out.aside(format!("{}: {}", if allow { "Allowed" } else { "Denied" }, question.text));
    print_task(client, id, out).await
}

/// Returns only if the program cannot be run.
fn become_program(Handover { argv, cwd, env }: Handover) -> Error {
    let program = argv.first().cloned().unwrap_or_default();
    let mut command = std::process::Command::new(&program);
    if let Some(env) = &env {
        command.env_clear().envs(env.iter());
    }
    let error = command.args(argv.iter().skip(1)).env("PWD", &cwd).current_dir(&cwd).exec();
    Error::file("run", program.as_ref(), error)
}

async fn take_over(client: &Client, id: TaskId, out: &mut Out) -> Result<()> {
    let Handover { argv, cwd, .. } = client.take_over(id).await?;
    let Some((program, arguments)) = argv.split_first().filter(|_| out::is_attended()) else {
        out.aside(format!("{id} is yours in {}", cwd.display()));
        return print_task(client, id, out).await;
    };
    out.aside(format!("{id} is yours in {}. Its checks run when you leave.", cwd.display()));
    // Ctrl-C is for the program in front, and must not end the wait for it.
    let _interrupts =
        signal(SignalKind::interrupt()).map_err(|error| Error::cannot("catch Ctrl-C", error))?;
    let status = tokio::process::Command::new(program).args(arguments).current_dir(cwd).status();
    status.await.map_err(|error| {
        let hand_back = Hint::act(id, Action::Rerun, "hand the task back");
        Error::file("run", program.as_ref(), error).hint(hand_back)
    })?;
    tasks::decide_each(client, &[id], Decision::Rerun, out).await
}

#[derive(Args)]
pub struct Approve {
    /// The tasks' numbers. They land in this order, one commit each
    #[arg(value_name = "ID", required = true, value_parser = task_id)]
    tasks: Vec<TaskId>,
    /// Land work that is flagged or failed, and record why
    #[arg(long = "override", value_name = "REASON", value_parser = words)]
    reason: Option<String>,
    /// The commit message, for a single task
    #[arg(long, short, value_name = "TEXT", value_parser = words)]
    message: Option<String>,
    /// Open a pull request that holds this work alone, in place of landing it
    #[arg(long)]
    pr: bool,
    /// Open the pull request as a draft
    #[arg(long)]
    draft: bool,
    /// Land on this branch in place of the target, and make it if need be. With `--pr`, the remote's branch to go onto
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Land under the `gate` and `setup` in your settings alone, and record that
    #[arg(long)]
    adopt_gate: bool,
}

impl Approve {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let gate = if self.adopt_gate { Some(Gate::of(&client.settings()?)) } else { None };
        if let Some(gate) = &gate {
            out.aside(format!("The gate for this landing: {gate}"));
        }
        let consent = Consent {
            reason: self.reason,
            message: self.message,
            seen: Vec::new(),
            branch: self.branch,
            gate,
            land: self.pr.then_some(Land::PullRequest),
            draft: self.draft,
        };
        let landing = client.approve(self.tasks.clone(), consent);
        let approvals = wait::with_progress(client, &self.tasks, landing).await?;
        out.result(&view::each::<_, ApprovalView>(&approvals), || {
            let tasks: Vec<_> = approvals.iter().map(|each| each.task.clone()).collect();
            let addresses = tasks.iter().filter_map(Task::open_pull).map(|pull| (&pull.url).into());
            tasks::list(&tasks).into_iter().chain(addresses).collect::<Vec<_>>()
        });
        tasks::fail_with(approvals.iter().filter_map(refusal).collect(), out)
    }
}

/// Why a task did not land, which is never bad usage.
fn refusal(Approval { task, refused }: &Approval) -> Option<Error> {
    Some(Error { kind: ErrorKind::Refused, ..refused.clone()?.or_advice(task) })
}
