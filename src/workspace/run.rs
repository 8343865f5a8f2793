//! Starting things in a workspace: a check, or an agent.

use std::path::PathBuf;
use std::time::Duration;

use super::reports::Reports;
use super::{Result, Workspace};
use crate::git::{At, disk};
use crate::process::{self, Exit, Log, Spec};
use crate::task::Progress;

/// How much of a failed command's output is searched for a fault of the machine.
const EXPLAINED_BYTES: usize = 32 * 1024;

/// How one command went.
#[derive(Debug)]
pub struct Execution {
    pub exit: Exit,
    pub took: Duration,
    pub log: PathBuf,
    /// The JUnit reports that it wrote.
    pub reports: Vec<String>,
    /// How its output spells the top of the tree.
    pub root: PathBuf,
}

impl Workspace {
    pub(super) async fn run_within(
        &self,
        command: &str,
        label: Option<&str>,
        timeout: Duration,
    ) -> Result<Execution> {
        self.execute(command, label, timeout, false).await
    }

    /// What a command of `setup` installs in the home folder stays, for this workspace alone.
    pub(super) async fn run_setup(&self, command: &str, timeout: Duration) -> Result<Execution> {
        self.execute(command, Some(&format!("setup: {command}")), timeout, true).await
    }

    async fn execute(
        &self,
        command: &str,
        label: Option<&str>,
        timeout: Duration,
        keeps_home: bool,
    ) -> Result<Execution> {
        let earlier_reports = Reports::find(self.root(), command);
        let (ended, log) = loop {
            let log = self.open_log("check", label)?;
            let mut spec =
                self.spec(process::script(&self.redirect_command(command)), command, true);
            spec.confinement.take_if(|_| !self.settings().confine_checks);
            if let Some(bounds) = &mut spec.confinement {
                bounds.home_layer.iter_mut().for_each(|layer| layer.keeps_writes = keeps_home);
                // An installer builds a path dependency where it lies. An agent gets no layer there,
                // in which its edits would be lost without a word.
                bounds.layered = self.linked_neighbours();
            }
            let ended = process::run(spec, &log, timeout).await.at(self.root())?;
            if matches!(ended.exit, Exit::Code(1..)) {
                let output = process::tail(log.path(), EXPLAINED_BYTES).unwrap_or_default();
                if self.link_missed_neighbours(&output) {
                    continue;
                }
                self.advise(&log, command, &output);
            }
            break (ended, log);
        };
        let root = self.location();
        let command = command.to_owned();
        let finish = move || {
            let reports = Reports::find(&root, &command).written_since(&earlier_reports);
            let log = log.path().to_owned();
            Ok(Execution { exit: ended.exit, took: ended.took, log, reports, root })
        };
        Ok(disk::blocking(finish).await?)
    }

    /// The environment in which a person's own command runs here.
    pub fn environment(&self) -> process::Env {
        self.environment_for("")
    }

    /// What starts an agent here. `variables` tell it who it is.
    pub fn agent_spec(&self, argv: Vec<String>, variables: &[(&str, &str)], network: bool) -> Spec {
        let mut spec = self.spec(argv, "", network);
        for (name, value) in variables {
            spec.env.set(name, value);
        }
        spec
    }

    /// What starts `argv` here, confined. `command` is the check that it runs, if any.
    pub(super) fn spec(&self, argv: Vec<String>, command: &str, network: bool) -> Spec {
        self.link_known_neighbours(command);
        let mut confinement = self.confinement(network);
        let mut env = self.environment_for(command);
        self.censor_settings(&mut confinement, &mut env);
        Spec { argv, cwd: self.location(), env, owner: self.owner, confinement: Some(confinement) }
    }

    /// Ends a failed command's log with the setting that may mend it, so that all who read it see that.
    fn advise(&self, log: &Log, command: &str, output: &str) {
        if let Some(advice) = self.advice_on(command, output) {
            log.write(format!("\n[Briefdeck] {advice}\n").as_bytes());
        }
    }

    pub(super) fn open_log(&self, kind: &str, label: Option<&str>) -> Result<Log> {
        let path = self.tenant.logs.join(format!("{kind}-{}.log", uuid::Uuid::new_v4().simple()));
        let log = Log::create(&path, self.pulse.clone()).at(&path)?;
        let text = label.and_then(|label| label.lines().next()).unwrap_or("running a check");
        (self.tenant.progress)(Progress { text: text.to_owned(), log: label.map(|_| path) });
        Ok(log)
    }
}
