//! The table of commands. Help, completions, the man page and `docs/commands.md` all come from it.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use super::{briefs, decide, diff, flows, house, init, log, look, schedule, show, wait};
use crate::api::SUPERVISE;
use crate::task::TaskId;

/// Supervises coding agents, and proves their work before it lands
///
/// You write briefs. Workers carry them out side by side, each in its own git worktree. Briefdeck
/// reruns the checks itself, and you approve, re-delegate or escalate. With no command it opens
/// the full-screen interface.
#[derive(Parser)]
#[command(name = "briefdeck", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", display_order = 100)]
    pub folder: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Verb>,
}

const AFTER_HELP: &str = "Exit status: 0 done, 1 refused or not achieved, 2 bad usage or input.\n\
    New here? `briefdeck demo` needs no agent and touches none of your repositories.";

#[derive(Subcommand)]
pub enum Verb {
    /// Try the interface on a sample repository with scripted Workers
    Demo,
    /// Show how briefs are read, and their problems
    Check(briefs::CheckArgs),
    /// Queue a task for each brief, and return
    Delegate(briefs::DelegateArgs),
    /// List tasks and running workflows
    Status(look::StatusArgs),
    /// Show a task's evidence, its history and what to do next
    Show(show::ShowArgs),
    /// Print a task's work so far as a patch
    Diff(diff::DiffArgs),
    /// Print what a task's agents said and did
    Log(log::LogArgs),
    /// List what Workers noticed outside their scope, or dismiss some of it
    Findings(look::FindingsArgs),
    /// Return once each task has ended or needs a person
    ///
    /// A task that is queued behind one that needs a person counts too. Without `--require`, the exit
    /// status is 0 whatever the verdicts are.
    Wait(wait::WaitArgs),
    /// Land tasks on their branch, after the final gate
    Approve(decide::Approve),
    #[command(flatten)]
    Decide(decide::Decide),
    /// Make a branch of any task's snapshot
    Restore(house::Restore),
    /// Have the Advisor read the code and draft briefs
    Plan(flows::Said),
    /// Have a reviewing role read a task's diff
    Review(flows::Review),
    /// Take a request through plan, work, review and gate to a pushed branch
    Ship(flows::ShipArgs),
    /// Run one stage of the GitHub label pipeline
    Batch(flows::BatchArgs),
    /// Write the files with which a scheduler runs the batches
    Schedule(schedule::ScheduleArgs),
    /// Serve the Advisor's tools over MCP on standard input and output
    Mcp,
    /// Propose settings for this repository, and connect your agents as Advisors
    Init(init::Init),
    /// Check git, the settings, each agent, the sandbox and gh
    Doctor,
    /// Show the disk that Briefdeck holds, and free what no task needs
    Clean(house::Clean),
    /// Pause what is running and end this repository's supervisor
    Stop,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the man page
    Man,
    /// Print the JSON Schema of the settings
    Schema,
    #[command(name = SUPERVISE, hide = true)]
    Supervise,
}

/// The task that a command is about.
#[derive(Args)]
pub struct One {
    /// The task's number
    #[arg(value_parser = task_id)]
    pub id: TaskId,
}

/// The tasks that a command takes in turn.
#[derive(Args)]
pub struct Several {
    /// The tasks' numbers
    #[arg(value_name = "ID", required = true, value_parser = task_id)]
    pub ids: Vec<TaskId>,
}

pub fn task_id(text: &str) -> Result<TaskId, &'static str> {
    text.trim().parse().map_err(|_| "expected a task's number, as `briefdeck status` lists them")
}

/// Text that a person must give, where a blank would record nothing.
pub fn words(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("expected some text"),
        _ => Ok(text.to_owned()),
    }
}
