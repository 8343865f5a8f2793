//! One simple command, with the wrappers around it taken off.

use itertools::Itertools;

use crate::syntax::paths;
use crate::syntax::toolchain::{self, Wrapper};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// The program and its arguments, without quotes, assignments, keywords or wrappers.
    pub words: Vec<String>,
    /// The words as one text, for the patterns in the table of toolchains. It starts with what
    /// `sh` or `python -m` is given to run, and has `_` for a quoted phrase or option, which is data.
    pub invocation: String,
    /// Files given with `<`.
    pub inputs: Vec<String>,
    /// A wrapper ends it after a time.
    pub timed: bool,
    /// Its output goes to a file.
    pub writes: bool,
    /// It is negated, or is the condition of an `if` or a loop, so it is allowed to fail.
    pub tested: bool,
    /// It stands in `$(…)` or `<(…)`.
    pub captured: bool,
    /// It stands in a block, so the script cannot be cut after it.
    pub nested: bool,
    /// If it fails, the script stops and fails too, whatever follows.
    pub stops: bool,
    pub then: Link,
    /// Where its text ends.
    pub end: usize,
    /// Tells apart the bodies of blocks, such as `then` from `else`. The top level is 0.
    pub(super) branch: usize,
}

/// What joins a command to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    Sequence,
    And,
    Or,
    Pipe,
    Background,
}

impl ShellCommand {
    /// The program's name, without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.words
            .iter()
            .skip(1)
            .map(String::as_str)
            .filter(|word| *word == "-" || !word.starts_with('-'))
    }

    /// Whether it succeeds whatever came before it.
    pub fn is_constant(&self) -> bool {
        match self.program() {
            "true" | ":" | "echo" | "printf" => true,
            "exit" | "return" => self.operands().eq(["0"]),
            _ => false,
        }
    }

    /// Whether it only arranges things, and judges nothing.
    pub fn is_chore(&self) -> bool {
        const CHORES: &[&str] = &[
            "cd", "set", "export", "unset", "trap", "mkdir", "rm", "touch", "sleep", "chmod",
            "kill", "wait", "dirname", "pwd", "mktemp", "local", "pushd", "popd", "exec",
        ];
        self.is_constant() || CHORES.contains(&self.program())
    }

    /// Whether it only looks at files or text, so that what it names is the subject and no test.
    pub fn only_looks(&self) -> bool {
        const LOOKS: &[&str] = &[
            "grep", "egrep", "rg", "test", "[", "[[", "ls", "wc", "cat", "head", "tail", "git",
            "yes", "find", "tee", "sort", "uniq", "cut", "tr", "sed", "awk", "jq", "stat", "exit",
            "false",
        ];
        self.is_chore() || LOOKS.contains(&self.program())
    }

    /// Whether its failure is passed on as the status of the next command's list.
    pub(super) fn is_chained(&self) -> bool {
        matches!(self.then, Link::And | Link::Pipe)
    }

    pub(super) fn is_shell(&self) -> bool {
        matches!(self.program(), "sh" | "bash" | "dash" | "ksh" | "zsh")
    }

    /// Takes the words as written, each with whether it was quoted.
    pub(super) fn set_words(&mut self, written: Vec<(String, bool)>) {
        let (mut words, quoted): (Vec<_>, Vec<_>) = written.into_iter().unzip();
        let mut start = 0;
        while let Some(length) = wrapper_length(&words[start..]) {
            start += length;
        }
        self.words = words.split_off(start);
        self.timed = words.iter().any(|word| word.ends_with("timeout"));
        let launcher = match self.words.get(1).map(String::as_str) {
            Some("-m") if self.program().starts_with("python") => 2,
            Some("-n") => 0,
            _ if self.is_shell() => ShellOptions::of(self).first_operand,
            _ => 0,
        };
        let words = self.words.iter().zip(&quoted[start..]).skip(launcher);
        self.invocation = words
            .map(|(word, is_quoted)| {
                let is_data = *is_quoted && word.starts_with('-') || word.contains([' ', '\n']);
                if is_data { "_" } else { word }
            })
            .join(" ");
    }
}

/// How many of the first words belong to a wrapper, if there is one and it is given a command.
fn wrapper_length(words: &[String]) -> Option<usize> {
    let mut wrappers = toolchain::all().flat_map(|toolchain| &toolchain.wrappers);
    let wrapper = wrappers.find(|wrapper| starts_with(words, wrapper))?;
    let mut length = wrapper.command.split(' ').count();
    while let Some(word) = words.get(length).filter(|w| w.starts_with('-') || is_assignment(w)) {
        if wrapper.queries.contains(word) {
            return None;
        }
        length += if wrapper.valued.contains(word) { 2 } else { 1 };
    }
    Some(length + wrapper.operands).filter(|length| *length < words.len())
}

fn starts_with(words: &[String], wrapper: &Wrapper) -> bool {
    let mut names = words.iter().map(|word| paths::name(word));
    wrapper.command.split(' ').all(|wanted| names.next() == Some(wanted))
}

pub(super) fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map_or("", |(name, _)| name.trim_end_matches('+'));
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The options of a shell or of `set`, which are written alike.
#[derive(Default)]
pub(super) struct ShellOptions<'c> {
    /// What they turn `errexit` to, if they mention it.
    pub errexit: Option<bool>,
    /// The text given with `-c`.
    pub inline_script: Option<&'c str>,
    /// The index of the first word that is no option.
    pub first_operand: usize,
}

impl<'c> ShellOptions<'c> {
    pub fn of(command: &'c ShellCommand) -> Self {
        let mut options = Self { first_operand: 1, ..Self::default() };
        let mut is_inline = false;
        while let Some(word) = command.words.get(options.first_operand)
            && let Some(letters) = word.strip_prefix(['-', '+'])
        {
            options.first_operand += 1;
            match letters {
                "" | "-" => break,
                _ if letters.starts_with('-') => continue,
                _ => is_inline |= letters.contains('c') && command.is_shell(),
            }
            let name =
                command.words.get(options.first_operand).filter(|_| letters.contains(['o', 'O']));
            options.first_operand += usize::from(name.is_some());
            if letters.contains('e') || name.is_some_and(|name| name == "errexit") {
                options.errexit = Some(word.starts_with('-'));
            }
        }
        let operand = command.words.get(options.first_operand);
        Self { inline_script: operand.filter(|_| is_inline).map(String::as_str), ..options }
    }
}
