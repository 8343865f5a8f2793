//! Checks that pass because a status is thrown away.
//!
//! For example, the work leaves `test_total` failing, and the check `pytest; echo done` exits with 0.

use super::{Detections, Probe, ProbeKind, subject, unproved};
use crate::evidence::experiments::Results;
use crate::evidence::facts::ChangeSet;
use crate::git::Edit;
use crate::syntax::shell::{Link, Script, ShellCommand, ShellMode};
use crate::syntax::{manifest, paths};
use crate::task::count;

/// Flags what is plain to see, and asks for a probe where only a run can tell.
pub fn inspect(work: &ChangeSet, results: &Results, found: &mut Detections) {
    for (index, (check, reach)) in results.checks.iter().zip(&work.reaches).enumerate() {
        if !check.rerun.passed() {
            continue;
        }
        let name = subject(check);
        if let Some(&failed) = results.hidden_failures.get(&index) {
            let failed = count(failed as usize, "failed test");
            let detail = format!("{name} exits with 0, but its output reports {failed}.");
            found.flags.push(unproved(detail));
            continue;
        }
        let script = Script::of_check(&check.command);
        if let Some(fault) = plain_fault(&script, &check.command) {
            found.flags.push(unproved(format!("{name} {fault}.")));
            continue;
        }
        let probe = |edits, command, place: &str| Probe {
            edits,
            kind: ProbeKind::Check(index, command),
            if_fails: vec![unproved(format!(
                "{name} passes only because {place} ignores the status of a command that fails."
            ))],
            if_passes: Vec::new(),
        };
        for prefix in unheeded_prefixes(&script, &check.command) {
            found.probes.push(probe(Vec::new(), prefix, "it"));
        }
        // A known runner's summary has told the truth already.
        if check.rerun.counts.is_some() {
            continue;
        }
        // A changed script is run as it was, among the original tests.
        let changed = work.files_where(|_, _| true);
        let is_changed = |path: &str| changed.iter().any(|file| file.path() == path);
        for (path, text) in reach.texts.iter().filter(|(path, _)| !is_changed(path)) {
            let mode = reach.shell_modes.get(path).copied().unwrap_or(ShellMode::Plain);
            if manifest::is_manifest(path) {
                let detail = format!("{name} cannot fail, since {path} ignores the exit status.");
                found.flags.extend(ends_unheeded(text).then(|| unproved(detail).at(path, None)));
            } else if let Some(end) = last_unheeded(text, mode) {
                let cut = Edit::Content(format!("{}\n", &text[..end]).into());
                found.probes.push(probe(vec![(path.clone(), cut)], check.command.clone(), path));
            }
        }
    }
}

/// What keeps a check's status from being believed, where no run is needed to see it.
fn plain_fault(script: &Script, check: &str) -> Option<&'static str> {
    if script.ignores_status() {
        return Some("ignores the exit status, so it cannot fail");
    }
    // A check that is not understood still stops at a line that fails, but for these.
    let may_go_on = ["||", ";", "set +", "sh -"].iter().any(|sign| check.contains(sign));
    (!script.is_understood && may_go_on || script.has_unread_part)
        .then_some("could not be read as shell, so a failure in it may go unseen; simplify it")
}

/// In `a; b` only `b` counts. Gives the check up to each `a` that is there to judge.
fn unheeded_prefixes(script: &Script, check: &str) -> Vec<String> {
    let commands = script.uncaptured();
    let last = commands.iter().rposition(|command| !command.is_chore()).unwrap_or(0);
    let earlier = commands[..last].iter().filter(|command| judges(command));
    earlier
        .filter(|command| command.then == Link::Sequence && !command.stops)
        .filter(|command| !check[command.end..].contains("$?"))
        .map(|command| check[..command.end].to_owned())
        .collect()
}

/// Whether a command at the top of a check is there for its status.
fn judges(command: &ShellCommand) -> bool {
    let asserts = matches!(command.program(), "test" | "[" | "[[" | "grep" | "diff" | "cmp");
    let is_runner = !command.only_looks()
        && command.words.iter().take(3).any(|word| paths::sounds_like_check(paths::name(word)));
    (asserts || is_runner) && !(command.tested || command.nested || command.writes)
}

/// Whether the last line that does any work cannot fail. Each line runs in a shell of its own.
fn ends_unheeded(recipe: &str) -> bool {
    let mut lines = recipe.lines().map(|line| Script::new(line, ShellMode::Plain));
    let last = lines.rfind(|line| !line.commands.iter().all(ShellCommand::is_chore));
    last.is_some_and(|line| line.ignores_status())
}

/// Where a script's last real command ends, if what follows hides its status.
fn last_unheeded(text: &str, mode: ShellMode) -> Option<usize> {
    let script = Script::new(text, mode);
    let commands = script.uncaptured();
    let last = commands.iter().rposition(|command| !command.is_chore())?;
    let (real, tail) = commands[last..].split_first()?;
    let is_fallback = last > 0 && matches!(commands[last - 1].then, Link::Or | Link::And);
    let is_heeded = real.tested
        || real.nested
        || real.stops
        || is_fallback
        || real.program() == "exit"
        || text[real.end..].contains("$?");
    let is_hidden = !tail.is_empty() && matches!(real.then, Link::Or | Link::Sequence);
    let is_constant = tail.iter().all(|command| command.is_constant());
    (is_hidden && is_constant && !is_heeded).then_some(real.end)
}
