//! The command line: arguments in, text or JSON out. It starts the other faces and holds no rule.

mod args;
mod briefs;
mod decide;
mod demo;
mod diff;
mod doctor;
mod exam;
mod flows;
mod hints;
mod house;
mod init;
mod input;
mod log;
mod look;
mod out;
mod schedule;
mod show;
mod tasks;
mod text;
mod wait;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Verb};
use self::out::Out;
use crate::api::{Client, Error, ErrorKind, Result};
use crate::{config, mcp, supervisor, tui};

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    let Cli { json, folder, command } = Cli::parse();
    let mut out = Out::new(json);
    let outcome = folder.as_deref().map_or(Ok(()), enter).and_then(|()| match command {
        // It sets its process up before there is a second thread, and makes its own runtime.
        Some(Verb::Supervise) => supervisor::run().map_err(failure),
        command => block_on(dispatch(command, &mut out)),
    });
    let Err(error) = outcome.and(out.finish()) else { return ExitCode::SUCCESS };
    out.error(&error);
    ExitCode::from(match error.kind {
        ErrorKind::Refused => 1,
        ErrorKind::Input => 2,
    })
}

/// The definition of every command and option.
pub fn definition() -> clap::Command {
    Cli::command()
}

fn enter(folder: &Path) -> Result<()> {
    std::env::set_current_dir(folder)
        .map_err(|error| Error { kind: ErrorKind::Input, ..Error::file("enter", folder, error) })
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::cannot("start", error))?;
    let outcome = runtime.block_on(work);
    // A thread that reads standard input would hold up an orderly shutdown for ever.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(command: Option<Verb>, out: &mut Out) -> Result<()> {
    let Some(command) = command else {
        let client = client()?;
        need_terminal()?;
        return Box::pin(tui::run(client, None)).await.map_err(failure);
    };
    match command {
        Verb::Demo => demo::run().await,
        Verb::Check(check) => check.run(&client()?, out).await,
        Verb::Delegate(delegate) => delegate.run(&client()?, out).await,
        Verb::Status(status) => status.run(&client()?, out).await,
        Verb::Show(show) => show.run(&client()?, out).await,
        Verb::Diff(diff) => diff.run(&client()?, out).await,
        Verb::Log(log) => log.run(&client()?, out).await,
        Verb::Findings(findings) => findings.run(&client()?, out).await,
        Verb::Wait(wait) => wait.run(&client()?, out).await,
        Verb::Approve(approve) => approve.run(&client()?, out).await,
        Verb::Decide(command) => decide::run(command, &client()?, out).await,
        Verb::Plan(said) => flows::plan(said, &client()?, out).await,
        Verb::Review(review) => review.run(&client()?, out).await,
        Verb::Ship(ship) => ship.run(&client()?, out).await,
        Verb::Batch(batch) => batch.run(&client()?, out).await,
        Verb::Schedule(schedule) => schedule.run(&client()?, out).await,
        // Any agent may load the user's servers, and this one would tell it that it is the Advisor.
        Verb::Mcp if std::env::var_os("BRIEFDECK_ROLE").is_some() => Err(Error::refused(
            "This server is for an Advisor outside Briefdeck, and not for an agent that it runs.",
        )),
        Verb::Mcp => mcp::serve(client()).await.map_err(failure),
        Verb::Init(init) => init.run(&client()?, out).await,
        Verb::Doctor => doctor::run(client(), out).await,
        Verb::Clean(clean) => house::clean(&client()?, clean, out).await,
        Verb::Restore(restore) => house::restore(&client()?, restore, out).await,
        Verb::Stop => house::stop(&client()?, out).await,
        Verb::Completions { shell } => house::completions(shell, out),
        Verb::Man => house::man(out).map_err(|error| Error::cannot("write the man page", error)),
        Verb::Schema => {
            out.raw(config::schema());
            Ok(())
        }
        Verb::Supervise => unreachable!("`run` starts the supervisor outside any runtime"),
    }
}

/// A client for the repository around the working directory.
fn client() -> Result<Client> {
    let cwd = std::env::current_dir().map_err(|error| {
        Error::input(format!("Cannot read the current folder: {error}. Change to your project."))
    })?;
    Client::open(&cwd)
}

fn need_terminal() -> Result<()> {
    out::is_attended().then_some(()).ok_or_else(|| {
        Error::input("The interface needs a terminal. `briefdeck --help` lists the other commands.")
    })
}

/// Keeps the kind of an error that has one.
fn failure(error: anyhow::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::refused(format!("{error:#}")))
}
