//! Proposing `setup` and `gate` from a project's tracked files. Nothing here runs anything.
//!
//! Each source suggests commands, the project's own word first: its CI, its tasks, tox, and last what
//! is usual for its toolchain. A suggestion has duties, such as running the Rust tests, and is chosen
//! unless earlier ones have all of them. So when one fails its trial, the next steps in.

mod ci;
mod node;
mod project;
mod python;
mod recipe;
#[cfg(test)]
pub(super) mod tests;
mod tox;

use itertools::Itertools;

pub use project::ProjectFiles;
use project::{Folder, ToolchainUse};

use crate::syntax::conventions::CommandPurpose;

/// Commands that a project's files suggest, the likeliest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposal {
    pub setup: Vec<Guess>,
    pub gate: Vec<Guess>,
    /// The project's known test commands, to complete a brief's checks from.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guess {
    pub command: String,
    pub duties: Vec<Duty>,
}

/// One thing that `setup` or the gate should do for one toolchain in one folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Duty {
    /// The folder and the toolchain.
    part: String,
    job: Job,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Job {
    Tests,
    /// A linter or a step of setup, by its name.
    Other(String),
}

pub fn propose(files: &dyn ProjectFiles) -> Proposal {
    let steps = ci::steps(files);
    let mut proposal = Proposal::default();
    for folder in project::folders(files, &steps) {
        let steps: Vec<_> = steps.iter().filter(|step| step.folder == folder.path).collect();
        let mut gate = ci::suggest(&folder, &steps);
        gate.extend(recipe::suggest(&folder));
        gate.extend(node::suggest(&folder));
        gate.extend(tox::suggest(&folder));
        gate.extend(usual(&folder, &[CommandPurpose::Lint, CommandPurpose::Test]));
        let mut setup = usual(&folder, &[CommandPurpose::Setup]);
        setup.extend(python::tools(&folder, &gate, &steps));

        proposal.setup.extend(setup.into_iter().map(|suggestion| folder.for_top(suggestion)));
        proposal.gate.extend(gate.into_iter().map(|suggestion| folder.for_top(suggestion)));
        proposal.checks.extend(node::other_checks(&folder).map(|check| folder.entering(&check)));
    }
    for list in [&mut proposal.setup, &mut proposal.gate] {
        *list = list.drain(..).unique_by(|suggestion| suggestion.command.clone()).collect();
    }
    // The first is offered as a one-line task's proof, which a linter is not.
    let known = proposal.gate.iter().sorted_by_key(|suggestion| !suggestion.runs_tests());
    let known = known.map(|suggestion| suggestion.command.clone());
    proposal.checks = known.chain(proposal.checks).unique().collect();
    proposal
}

/// The suggestions that each do something which none before them does.
pub fn choose<'a>(suggestions: impl IntoIterator<Item = &'a Guess>) -> Vec<&'a Guess> {
    let mut chosen: Vec<&Guess> = Vec::new();
    for suggestion in suggestions {
        let is_done = |duty| chosen.iter().any(|earlier| earlier.duties.contains(duty));
        if !suggestion.duties.iter().all(is_done) {
            chosen.push(suggestion);
        }
    }
    chosen
}

impl Proposal {
    /// The `setup` that results if every command works.
    pub fn first_setup(&self) -> Vec<String> {
        choose(&self.setup).into_iter().map(|suggestion| suggestion.command.clone()).collect()
    }

    /// The `gate` that results if every command works. Linters come first, since they are quick.
    pub fn first_gate(&self) -> Vec<String> {
        let chosen = choose(&self.gate).into_iter().sorted_by_key(|chosen| chosen.runs_tests());
        chosen.map(|suggestion| suggestion.command.clone()).collect()
    }
}

impl Guess {
    pub fn runs_tests(&self) -> bool {
        self.duties.iter().any(|duty| duty.job == Job::Tests)
    }

    /// Whether both have a duty in common, so that one stands in for the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.duties.iter().any(|duty| other.duties.contains(duty))
    }

    /// Whether both serve one toolchain in one folder.
    pub fn shares_toolchain(&self, other: &Self) -> bool {
        self.duties.iter().any(|own| other.duties.iter().any(|theirs| own.part == theirs.part))
    }
}

/// What the table of toolchains holds usual for these purposes.
fn usual(folder: &Folder, purposes: &[CommandPurpose]) -> Vec<Guess> {
    let mut suggestions = Vec::new();
    for part in &folder.parts {
        let commands = part.conventions().usual.iter();
        for usual in commands.filter(|usual| purposes.contains(&usual.purpose)) {
            if !folder.suits(part, usual) {
                continue;
            }
            let step = usual.step.as_deref().unwrap_or("install");
            let job = match usual.purpose {
                CommandPurpose::Test => Job::Tests,
                CommandPurpose::Setup | CommandPurpose::Lint => Job::Other(step.to_owned()),
            };
            for command in filled(folder, part, &usual.command) {
                let command = match usual.purpose {
                    CommandPurpose::Setup => command,
                    CommandPurpose::Lint | CommandPurpose::Test => part.adapt(&command),
                };
                suggestions.push(Guess { command, duties: vec![part.duty(job.clone())] });
            }
        }
    }
    suggestions
}

/// A usual command with its blanks filled in, in each way that is worth trying.
fn filled(folder: &Folder, part: &ToolchainUse, command: &str) -> Vec<String> {
    let command = folder.fill(part, command);
    if !command.contains("{wanted}") {
        return vec![command];
    }
    python::wanted(folder, part).iter().map(|wanted| command.replace("{wanted}", wanted)).collect()
}
