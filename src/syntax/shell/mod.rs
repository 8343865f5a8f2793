//! The one reader of shell text, for briefs, the verifier and the runner. Nothing is expanded or run.

mod command;
mod reader;
#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

use command::ShellOptions;
pub use command::{Link, ShellCommand};

use super::pattern::Pattern;

#[derive(Default)]
pub struct Script {
    /// The simple commands, each after those that it captures.
    pub commands: Vec<ShellCommand>,
    pub pipe_stages: Vec<PipeStage>,
    /// Where each line starts that follows a whole command at the top level.
    pub line_starts: Vec<usize>,
    /// Where each `[[ … ]]` or `(( … ))` ends that is a whole command.
    pub bare_test_ends: Vec<usize>,
    /// If not, the rest is a best guess, and no command is said to stop the script.
    pub is_understood: bool,
    /// It gives `sh -c` a text that is not understood.
    pub has_unread_part: bool,
}

/// A command or a block that has a pipe before it, after it, or both.
pub struct PipeStage {
    pub span: Range<usize>,
    pub reads: bool,
    pub writes: bool,
}

/// How a script's shell is started, which decides what a failure does until `set` says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellMode {
    Plain,
    Errexit,
    /// With `errexit`, and stopping also after a line such as `a && b` or `! a` has failed.
    LineByLine,
}

impl ShellMode {
    /// A check of several lines stops at its first failure. One line means what it does in a terminal.
    pub fn of_check(text: &str) -> Self {
        if text.trim().contains('\n') { Self::LineByLine } else { Self::Plain }
    }

    /// How `command` starts the file with this text. `sh FILE` ignores the file's shebang.
    pub fn of_file(command: &ShellCommand, text: &str) -> Self {
        let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let interpreters = read(shebang.unwrap_or_default());
        let shell = [command].into_iter().chain(&interpreters).find(|command| command.is_shell());
        Self::with(shell.and_then(|shell| ShellOptions::of(shell).errexit))
    }

    fn with(errexit: Option<bool>) -> Self {
        if errexit == Some(true) { Self::Errexit } else { Self::Plain }
    }
}

impl Script {
    pub fn new(text: &str, mode: ShellMode) -> Self {
        reader::read(text, mode, 0)
    }

    pub fn of_check(text: &str) -> Self {
        Self::new(text, ShellMode::of_check(text))
    }

    /// The commands whose status the script sees, so not those in `$(…)`.
    pub fn uncaptured(&self) -> Vec<&ShellCommand> {
        self.commands.iter().filter(|command| !command.captured).collect()
    }

    /// Whether a status is thrown away: the script ends in a command that cannot fail.
    pub fn ignores_status(&self) -> bool {
        let commands = self.uncaptured();
        let Some(last) = commands.iter().rposition(|command| !command.is_constant()) else {
            return false;
        };
        let real = commands[last];
        // `t && exit 1 || true` asks for a failure.
        if real.tested || real.is_chore() || matches!(real.program(), "exit" | "false") {
            return false;
        }
        let always_follows =
            |next: &&ShellCommand| [0, real.branch].contains(&next.branch) && !next.writes;
        let goes_on = !real.stops && commands[last + 1..].iter().all(always_follows);
        let chain_end = commands[last..commands.len() - 1].iter().find(|end| !end.is_chained());
        chain_end.is_some_and(|end| end.then == Link::Or || goes_on)
    }
}

/// The simple commands of a text, each after those that it captures.
pub fn read(text: &str) -> Vec<ShellCommand> {
    Script::new(text, ShellMode::Plain).commands
}

/// Whether a check plainly throws its status away.
pub fn ignores_status(check: &str) -> bool {
    let script = Script::of_check(check);
    script.is_understood && script.ignores_status()
}

/// Whether a check plainly allows some command to fail.
pub fn expects_failure(check: &str) -> bool {
    let script = Script::of_check(check);
    script.is_understood && script.commands.iter().any(|command| command.tested)
}

/// A text up to where a path in a command or a list would end.
pub fn leading_path(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || ":;&|)'\"".contains(c)).next().unwrap_or_default()
}

/// A word as a shell must be given it.
pub fn quote(word: &str) -> String {
    // Only a NUL cannot be quoted, and no path or command holds one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// A script that means from the top what `script` means in `folder`.
pub fn in_folder(folder: &str, script: &str) -> String {
    let folder = folder.trim_end_matches('/');
    if folder.is_empty() {
        return script.to_owned();
    }
    let dot = if folder.starts_with('-') { "./" } else { "" };
    let link = if script.trim().contains('\n') { "\n" } else { " && " };
    format!("cd {dot}{}{link}{script}", quote(folder))
}

/// A simple command, cut after the variables that it sets for its program.
pub fn split_assignments(command: &str) -> (&str, &str) {
    static ASSIGNMENTS: Pattern = Pattern::new(r#"\A(?:\w+=(?:'[^']*'|"[^"]*"|[^\s'"])* +)*"#);
    command.split_at(ASSIGNMENTS.first(command).map_or(0, |found| found.span.end))
}
