//! `schedule`: prints or saves the files that run the batches. It installs nothing.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::failure;
use super::out::Out;
use super::text::{Text, Tone};
use crate::agent;
use crate::api::{Client, Error, OnFile, Result};
use crate::config::Choice;
use crate::process::Env;
use crate::role::Roles;
use crate::workflow::{self, Schedule, Scheduler};

#[derive(Args)]
pub struct ScheduleArgs {
    /// What is to run the batches
    scheduler: Scheduler,
    /// Save the files in this folder; by default they are printed
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl ScheduleArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let program =
            std::env::current_exe().map_err(|error| Error::cannot("find this program", error))?;
        let checkout = client.repo().checkout();
        let Schedule { mut files, install } =
            workflow::schedule(self.scheduler, &program, checkout).map_err(failure)?;
        if let Some(folder) = &self.output {
            files.iter_mut().for_each(|(path, _)| *path = folder.join(&*path));
            save(folder, &files)?;
        }
        let rows: Vec<_> =
            files.iter().map(|(path, text)| json!({ "path": path, "text": text })).collect();
        out.result(&rows, || {
            files.iter().map(|(path, text)| match (&self.output, files.len()) {
                (Some(_), _) => Text::from(path.display()),
                (None, 1) => text.trim_end().into(),
                (None, _) => Tone::Strong.of(format!("── {}\n", path.display())) + text,
            })
        });
        out.aside(install);
        // A workflow's keys are its secrets, which `install` names.
        if self.scheduler != Scheduler::Actions {
            billed_keys(client).await?.iter().for_each(|notice| out.warn(notice));
        }
        Ok(())
    }
}

/// A notice for each key that an agent of the batches would bill every hour, with nobody watching.
async fn billed_keys(client: &Client) -> Result<Vec<String>> {
    let settings = client.settings()?;
    let here = Env::current();
    let scheduled = agent::scheduled_environment(&here).await;
    let is_installed =
        |program: &str| here.which(program).or_else(|| scheduled.which(program)).is_some();
    let roles = Roles::load(client.repo().checkout());
    let named = roles.all().into_iter().filter_map(|role| role.agent.as_deref());
    let named = named.chain(settings.github.reviewer()).chain(settings.github.implementer());
    let agents: Vec<_> = named.map(|name| Some(name.to_owned())).chain([None]).collect();
    let choices = settings.tiers.keys().cloned().cartesian_product(agents);
    let notices = choices.filter_map(|(tier, agent)| {
        let launch = settings.launch(&Choice { tier, agent, ..Choice::default() }, is_installed);
        agent::billing_notice(&launch.ok()?, &scheduled)
    });
    Ok(notices.unique().collect())
}

fn save(folder: &Path, files: &[(PathBuf, String)]) -> Result<()> {
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        let name = path.display();
        return Err(Error::refused(format!("{name} exists. Remove it, or name another folder.")));
    }
    files.iter().try_for_each(|(path, text)| {
        fs::create_dir_all(folder)
            .and_then(|()| File::create_new(path)?.write_all(text.as_bytes()))
            .on_file("write", path)
    })
}
