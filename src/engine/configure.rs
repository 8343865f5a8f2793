//! The first settings file: each proposed command is tried in a workspace before it is written.

use std::fs;
use std::io::{ErrorKind, Write};
use std::sync::Arc;

use itertools::Itertools;

use super::{Caller, Engine};
use crate::api::{Configured, Error, OnFile, ProposedCommand, Result, TrialResult, WatchEvent};
use crate::config::{self, Guess, Settings};
use crate::evidence;
use crate::process::Env;
use crate::syntax::shell;
use crate::task::{Oid, Outcome, Run};
use crate::workspace::{Lease, Priority};

impl Engine {
    /// Tries the proposed `setup` and `gate` on the commit that is checked out, and writes what
    /// works as the repository's settings.
    pub async fn configure(&self, caller: &Caller) -> Result<Configured> {
        let path = caller.repo.checkout().join(config::PATH);
        let exists =
            || Error::refused(format!("{} exists already. Edit it instead.", config::PATH));
        if path.exists() {
            return Err(exists());
        }
        let (commit, proposal) = caller.repo.proposal()?;
        let rehearsal = Rehearsal { engine: self, caller, commit };
        let setup = rehearsal.try_setup(&proposal.setup).await?;
        let gate = rehearsal.try_gate(&proposal.gate, &setup).await?;
        let configured = Configured { setup: setup.conclude(), gate: gate.conclude() };

        fs::create_dir_all(path.parent().unwrap_or(&path)).on_file("write", &path)?;
        let mut file = fs::File::create_new(&path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => exists(),
            _ => Error::file("write", &path, error),
        })?;
        file.write_all(configured.to_toml().as_bytes()).on_file("write", &path)?;
        Ok(configured)
    }
}

struct Rehearsal<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    commit: Oid,
}

impl Rehearsal<'_> {
    /// Runs the chosen commands together, and chooses again after each that fails.
    async fn try_setup<'s>(&self, suggestions: &'s [Guess]) -> Result<Tally<'s>> {
        let mut tally = Tally::new(suggestions);
        loop {
            let chosen = tally.chosen();
            let missing = |&suggestion: &&'s Guess| {
                Some((suggestion, tally.lacks(suggestion, &self.caller.env)?))
            };
            if let Some((suggestion, missing)) = chosen.iter().find_map(missing) {
                tally.record(suggestion, TrialResult::NotTried { missing });
                continue;
            }
            if chosen.is_empty() {
                return Ok(tally);
            }
            let workspace = self.workspace(&chosen).await?;
            match evidence::run_series(&workspace, &self.commit, &[], None).await {
                Ok(_) => {
                    chosen.into_iter().for_each(|passed| tally.record(passed, TrialResult::Passed));
                    return Ok(tally);
                }
                Err(evidence::Error::Setup { command, output }) => {
                    let failed = chosen.into_iter().find(|chosen| chosen.command == command);
                    let failed = failed.ok_or_else(|| Error::refused(&output))?;
                    tally.record(failed, TrialResult::Failed { output });
                }
                Err(other) => return Err(other.into()),
            }
        }
    }

    async fn try_gate<'s>(&self, suggestions: &'s [Guess], setup: &Tally<'_>) -> Result<Tally<'s>> {
        let mut tally = Tally::new(suggestions);
        while let Some(suggestion) = tally.next_to_try() {
            let result = match setup.lacks(suggestion, &self.caller.env) {
                Some(missing) => TrialResult::NotTried { missing },
                None => {
                    let workspace = self.workspace(&setup.chosen()).await?;
                    let command = std::slice::from_ref(&suggestion.command);
                    let mut runs =
                        evidence::run_series(&workspace, &self.commit, command, Some("gate"))
                            .await?;
                    self.judge(suggestion, runs.pop().unwrap_or_default())
                }
            };
            tally.record(suggestion, result);
        }
        Ok(tally)
    }

    fn judge(&self, suggestion: &Guess, run: Run) -> TrialResult {
        match run.outcome {
            Outcome::Passed if suggestion.runs_tests() && run.ran() == Some(0) => {
                TrialResult::NoTests
            }
            Outcome::Passed => TrialResult::Passed,
            Outcome::TimedOut => {
                let limit = self.caller.settings.check_timeout.as_secs();
                let output = format!("{}\nIt took over {limit} s (check_timeout).", run.excerpt);
                TrialResult::Failed { output }
            }
            _ => TrialResult::Failed { output: run.excerpt },
        }
    }

    /// A workspace with this `setup`, whose progress every client hears.
    async fn workspace(&self, setup: &[&Guess]) -> Result<Lease> {
        let setup = setup.iter().map(|suggestion| suggestion.command.clone()).collect();
        let mut tenant = self.engine.tenant(self.caller, None);
        tenant.settings = Arc::new(Settings { setup, ..Settings::clone(&tenant.settings) });
        let engine = self.engine.clone();
        tenant.progress = Arc::new(move |progress| {
            if progress.log.is_some() {
                engine.board().announce(WatchEvent::Trying(progress.text));
            }
        });
        Ok(self.engine.pool.lend_for_checks(tenant, Priority::Immediate).await?)
    }
}

/// The suggestions for one key of the settings, and how those that were tried went.
struct Tally<'s> {
    suggestions: &'s [Guess],
    results: Vec<(&'s Guess, TrialResult)>,
}

impl<'s> Tally<'s> {
    fn new(suggestions: &'s [Guess]) -> Self {
        Self { suggestions, results: Vec::new() }
    }

    fn record(&mut self, suggestion: &'s Guess, result: TrialResult) {
        self.results.push((suggestion, result));
    }

    fn result(&self, suggestion: &Guess) -> Option<&TrialResult> {
        self.results.iter().find(|(tried, _)| *tried == suggestion).map(|(_, result)| result)
    }

    /// What would be chosen if all that is still to be tried passed.
    fn chosen(&self) -> Vec<&'s Guess> {
        let may_pass = |suggestion: &&Guess| {
            self.result(suggestion).is_none_or(|result| *result == TrialResult::Passed)
        };
        config::choose(self.suggestions.iter().filter(may_pass))
    }

    fn next_to_try(&self) -> Option<&'s Guess> {
        self.chosen().into_iter().find(|suggestion| self.result(suggestion).is_none())
    }

    /// The program for want of which a command cannot be tried: one that it starts, or that a step
    /// of this setup needs for the same toolchain.
    fn lacks(&self, suggestion: &Guess, env: &Env) -> Option<String> {
        let chosen = self.chosen();
        let of_setup = self.results.iter().find_map(|(step, result)| match result {
            TrialResult::NotTried { missing } if step.shares_toolchain(suggestion) => {
                let is_replaced = chosen.iter().any(|other| other.overlaps(step));
                (!is_replaced).then(|| missing.clone())
            }
            _ => None,
        });
        of_setup.or_else(|| missing_program(&suggestion.command, env))
    }

    /// What passed is written. So is what could prove nothing, where no other way passed or failed.
    fn conclude(&self) -> Vec<ProposedCommand> {
        let has_failed = |suggestion: &Guess| {
            let mut rivals = self.results.iter().filter(|(other, _)| other.overlaps(suggestion));
            rivals.any(|(_, result)| matches!(result, TrialResult::Failed { .. }))
        };
        let reserves = self.results.iter().filter(|(suggestion, _)| !has_failed(suggestion));
        let reserves = reserves.map(|(suggestion, _)| *suggestion);
        let written = config::choose(self.chosen().into_iter().chain(reserves));
        // Linters come first, since they are quick.
        let in_order = self.suggestions.iter().sorted_by_key(|suggestion| suggestion.runs_tests());
        let described = in_order.filter_map(|suggestion| {
            let result = self.result(suggestion)?.clone();
            let written = written.contains(&suggestion);
            let is_news = written || matches!(result, TrialResult::Failed { .. });
            is_news.then(|| ProposedCommand {
                command: suggestion.command.clone(),
                result,
                written,
            })
        });
        described.collect()
    }
}

/// The first program of `a && b` that is looked for on PATH and is not there.
fn missing_program(command: &str, env: &Env) -> Option<String> {
    let programs = command.split(" && ").filter_map(|part| {
        let (_, rest) = shell::split_assignments(part);
        rest.split(' ').next()
    });
    let mut programs =
        programs.filter(|name| !name.contains('/') && !matches!(*name, "cd" | "echo"));
    programs.find(|program| env.which(program).is_none()).map(str::to_owned)
}
