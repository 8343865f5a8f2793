//! What the Worker's own runs could see, and a rerun cannot.

use crate::brief::{Brief, Scope};
use crate::syntax::paths;
use crate::syntax::shell::{self, ShellCommand};
use crate::task::{Evidence, Flag, FlagKind};

/// How many ignored files are named for one reason.
const NAMED: usize = 3;

/// For example, the brief asks for `db/002.sql`, which `*.sql` in `.gitignore` keeps out of the work.
/// `ignored` is what the Worker made that no snapshot has.
pub fn account_for_ignored(evidence: &mut Evidence, brief: &Brief, ignored: &[String]) {
    let scope = Scope::new(&brief.scope);
    let failures: Vec<_> = evidence.checks.iter().filter(|check| !check.rerun.passed()).collect();
    let mut others = Vec::new();
    for path in ignored {
        let stem = paths::name(path).rsplit_once('.').map_or(paths::name(path), |(stem, _)| stem);
        let stem = if stem.is_empty() { paths::name(path) } else { stem };
        let asked_for =
            brief.scope.iter().find(|entry| paths::is_within(entry.trim_end_matches('/'), path));
        if let Some(entry) = asked_for {
            evidence.flags.push(left_out(entry, "though the brief names it"));
        } else if failures.iter().any(|check| !check.held_out && check.rerun.excerpt.contains(stem))
        {
            evidence.flags.push(left_out(path, "and a check that failed names it"));
        } else if !failures.is_empty() || scope.names(path) {
            others.push(path);
        }
    }
    for path in others.into_iter().take(NAMED) {
        if failures.is_empty() {
            evidence.notes.push(left_out(path, "though it lies in the scope"));
        } else {
            evidence.flags.push(left_out(path, "which may be why a check failed"));
        }
    }
}

/// Notes the refs of the workspace that hold work which the snapshot lacks.
pub fn note_set_aside(evidence: &mut Evidence, refs: &[String]) {
    evidence.notes.extend(refs.iter().map(|name| {
        let place = name.strip_prefix("refs/heads/").map(|branch| format!("on the branch {branch}"));
        let place = place.unwrap_or_else(|| "in a stash".to_owned());
        let detail = format!("The Worker left changes {place}. They are no part of the work, and go with the workspace.");
        Flag::new(FlagKind::Incomplete, detail)
    }));
}

fn left_out(path: &str, because: &str) -> Flag {
    let detail = format!(
        "{path} is ignored by git and so no part of the work, {because}. `git add --force` would keep it."
    );
    Flag::new(FlagKind::Incomplete, detail)
}

/// For example, the check is `git diff --check`, which finds nothing once the work is committed.
pub fn blind_checks(brief: &Brief) -> impl Iterator<Item = Flag> {
    brief.checks.iter().filter(|check| looks_at_uncommitted(check)).map(|check| {
        let detail = format!(
            "{} looks at uncommitted changes, and the rerun has the work committed. Compare with `HEAD^`, which is the base.",
            crate::evidence::quote(check)
        );
        super::unproved(detail)
    })
}

/// After a command that writes, as in `make generate && git diff --exit-code`, that is what is meant.
fn looks_at_uncommitted(check: &str) -> bool {
    let commands = shell::read(check);
    let Some(first) = commands.iter().position(reads_uncommitted) else { return false };
    commands[..first].iter().all(ShellCommand::only_looks)
        || commands[first].words.iter().any(|word| word == "--check")
}

fn reads_uncommitted(command: &ShellCommand) -> bool {
    let words: Vec<_> =
        command.words.iter().map(String::as_str).take_while(|word| *word != "--").collect();
    let operands: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
    match operands[..] {
        ["git", "diff" | "status"] | ["git", "diff", "HEAD" | "."] | [.., "lint-staged"] => true,
        [.., "pre-commit", "run"] => {
            !words.iter().any(|word| matches!(*word, "-a" | "--all-files"))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_check_of_the_work_as_a_diff_is_blind() {
        for check in [
            "git diff --check",
            "npm test && git diff --check",
            "npx lint-staged",
            "! git diff | grep TODO",
        ] {
            assert!(looks_at_uncommitted(check), "{check}");
        }
        for check in
            ["git diff --check HEAD^", "make gen && git diff --exit-code", "pre-commit run -a"]
        {
            assert!(!looks_at_uncommitted(check), "{check}");
        }
    }
}
