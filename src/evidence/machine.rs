//! Telling a fault of the machine from a failure of the work.

use super::{output, quote};
use crate::config;
use crate::syntax::pattern::Pattern;
use crate::syntax::shell;
use crate::syntax::toolchain::{self, ProgramKind};
use crate::task::{Check, Outcome, Run};
use crate::workspace::Workspace;

/// How shells, `env`, make, Python and Cargo say that a program is not there.
static NOT_INSTALLED: Pattern = Pattern::new(
    r"(?:^|: )([\w.+-]+): (?:command )?not found$|^(?:\S*env|make(?:\[\d+\])?): \W*([\w.+-]+)\W*: No such file|python[\d.]*: No module named ([\w.]+)$|no such command: `([\w-]+)`",
);

/// How shells and loaders say that a program cannot start, be it named by its path.
static CANNOT_START: Pattern = Pattern::new(
    r"(?:^|[ /])([\w.+-]+): (?:not found$|No such file or directory$|Permission denied$|\S+: bad interpreter|cannot execute|Exec format error|error while loading shared libraries)",
);

/// A program that is missing is the last thing that a command speaks of.
const LAST_LINES: usize = 12;

/// Why a check could not judge the work, and what mends that. Nothing, if the failure is the work's.
pub fn fault(workspace: &Workspace, check: &Check) -> Option<String> {
    let cause = workspace.fault_in(&output::read(&check.rerun.log));
    let cause = cause.or_else(|| missing_tool(check)).or_else(|| broken_runner(check))?;
    // A Worker can read why a task is paused.
    Some(match check.held_out {
        true => format!(
            "This machine could not run a held-out check. See {}, then resume.",
            check.rerun.log.display()
        ),
        false => format!("{} could not run. {cause} Then resume.", quote(&check.command)),
    })
}

/// A program that the base lacks too. A name that is no known tool and that the check does not
/// run itself may be a function or a script that the work was to add.
fn missing_tool(check: &Check) -> Option<String> {
    let tool = missing_in(&check.rerun)?;
    let is_missing_on_base =
        check.baseline.as_ref().is_none_or(|run| missing_in(run).as_ref() == Some(&tool));
    let commands = shell::read(&check.command);
    let is_named = commands.iter().all(|command| !matches!(command.program(), "." | "source"))
        && commands.iter().any(|command| command.program() == tool);
    let is_subcommand = commands
        .iter()
        .any(|command| command.program() == "cargo" && command.words.contains(&tool));
    (is_missing_on_base && (is_named || is_subcommand || toolchain::program_kind(&tool).is_some()))
        .then(|| {
            format!(
                "`{tool}` is not installed. Install it, or have `setup` in {} do so.",
                config::PATH
            )
        })
}

/// A known runner or tool that starts neither on the base nor on the work.
fn broken_runner(check: &Check) -> Option<String> {
    let (runner, said) = unstartable_in(&check.rerun)?;
    (unstartable_in(check.baseline.as_ref()?)?.0 == runner).then(|| {
        format!(
            "`{runner}` starts neither on the base nor on the work ({said}). Mend it, or have `setup` in {} install it.",
            config::PATH
        )
    })
}

/// The program, and the line that tells of it.
fn unstartable_in(run: &Run) -> Option<(String, String)> {
    let is_known = |name: &&str| {
        matches!(toolchain::program_kind(name), Some(ProgramKind::Runner | ProgramKind::Tool))
    };
    let text = (run.outcome == Outcome::Unable).then(|| output::read(&run.log))?;
    text.lines().rev().take(LAST_LINES).find_map(|line| {
        let name = CANNOT_START.all(line).filter_map(|found| found.group).find(is_known)?;
        Some((name.to_owned(), line.to_owned()))
    })
}

fn missing_in(run: &Run) -> Option<String> {
    let text = output::read(&run.log);
    let mut last = text.lines().rev().take(LAST_LINES);
    last.find_map(|line| Some(NOT_INSTALLED.first(line)?.group?.to_owned()))
}
