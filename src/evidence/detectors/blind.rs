//! Checks that could see the work in the Worker's own runs, and cannot in a rerun.

use crate::brief::Brief;
use crate::syntax::shell::{self, ShellCommand};
use crate::task::Flag;

/// For example, the check is `git diff --check`, which finds nothing once the work is committed.
pub fn notes(brief: &Brief) -> impl Iterator<Item = Flag> {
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
