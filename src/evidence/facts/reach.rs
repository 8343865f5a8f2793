//! What a check runs and reads, followed through scripts, package scripts and make targets.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Trees;
use crate::brief::Scope;
use crate::syntax::makefile::{self, Makefile};
use crate::syntax::shell::{self, Link, ShellCommand, ShellMode};
use crate::syntax::source::Language;
use crate::syntax::{manifest, paths, toolchain};

/// What a check says about the tests that it is run with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// It only looks at files.
    Looks,
    /// It lints, formats or compiles, so tests are among its subjects and only its settings count.
    Lints,
    Tests,
}

#[derive(Default)]
pub struct Reach {
    /// Every command on the way, apart from those that only lead to others.
    pub commands: Vec<ShellCommand>,
    /// Every path of the tree that is named on the way.
    pub named: BTreeSet<String>,
    /// The named files that a command only looks at.
    pub inspected: BTreeSet<String>,
    /// The scripts that do the judging, as opposed to the program that is judged.
    pub scripts: BTreeSet<String>,
    /// The files that output is compared with.
    pub expected: BTreeSet<String>,
    /// The package scripts and make targets that do the judging.
    pub entries: BTreeSet<String>,
    /// The scripts, targets and files that the check needs and the base lacks.
    pub absent: BTreeSet<String>,
    /// The absolute folders that it changes to.
    pub folders: Vec<String>,
    /// The shell text of each script and recipe, with its file.
    pub texts: Vec<(String, String)>,
    /// How the shell of each script file is started.
    pub shell_modes: BTreeMap<String, ShellMode>,
}

impl Reach {
    /// Follows the base's version of each script, since the work's cannot be trusted to lead anywhere.
    pub fn of(check: &str, trees: &Trees<'_>, scope: &Scope) -> Self {
        let mut walk = Walk { reach: Self::default(), trees, scope, seen: BTreeSet::new() };
        walk.script(check, "", 0);
        walk.reach
    }

    pub fn nature(&self) -> Nature {
        let mut working = self.commands.iter().filter(|command| !command.only_looks()).peekable();
        if working.peek().is_none()
            && self.expected.is_empty()
            && self.scripts.is_empty()
            && self.entries.is_empty()
        {
            Nature::Looks
        } else if working.peek().is_some() && working.all(lints) {
            Nature::Lints
        } else {
            Nature::Tests
        }
    }
}

/// The program may be given by its path, as in `.venv/bin/ruff`.
fn lints(command: &ShellCommand) -> bool {
    let program = command.invocation.split(' ').next().unwrap_or_default();
    toolchain::lints(&command.invocation[paths::folder(program).len()..])
}

struct Walk<'a> {
    reach: Reach,
    trees: &'a Trees<'a>,
    scope: &'a Scope,
    seen: BTreeSet<(String, String)>,
}

impl Walk<'_> {
    fn script(&mut self, text: &str, folder: &str, depth: u8) {
        let commands = shell::read(text);
        let compares = commands
            .iter()
            .any(|command| matches!(command.program(), "diff" | "cmp" | "test" | "[" | "[["));
        let mut folder = folder.to_owned();
        for (index, command) in commands.iter().enumerate().take(500) {
            if command.program() == "cd" {
                self.reach.folders.extend(
                    command.operands().filter(|path| path.starts_with('/')).map(str::to_owned),
                );
                let inner =
                    command.operands().next().and_then(|path| paths::resolve(&folder, path));
                folder = inner.filter(|path| self.trees.has(path)).unwrap_or(folder);
                continue;
            }
            self.note_paths(command, &folder, compares);
            let reader = commands.get(index + 1).filter(|_| command.then == Link::Pipe);
            let is_read = command.captured
                || reader
                    .is_some_and(|command| matches!(command.program(), "grep" | "diff" | "cmp"));
            if depth > 5 || !self.follow(command, &folder, is_read, depth + 1) {
                self.reach.commands.push(command.clone());
            }
        }
    }

    fn note_paths(&mut self, command: &ShellCommand, folder: &str, compares: bool) {
        let words = command.words.iter().chain(&command.inputs).take(200);
        let named: Vec<_> = words.filter_map(|word| self.path_of(word, folder, command)).collect();
        let is_doctest = command.words.iter().any(|word| word.contains("doctest"));
        let is_diff = matches!(command.program(), "diff" | "cmp");
        for path in &named {
            // Of two tracked files, the first is taken to be the one under test.
            let is_compared = is_diff && Some(path) == named.last()
                || compares
                    && (command.program() == "cat" && command.captured
                        || command.inputs.contains(path));
            let holds_examples =
                is_doctest && !path.ends_with(".py") && self.trees.before(path).is_some();
            if !self.trees.had(path) {
                self.reach.absent.insert(path.clone());
            } else if holds_examples || is_compared && !self.scope.names(path) {
                self.reach.expected.insert(path.clone());
            } else if command.only_looks() && !command.captured {
                self.reach.inspected.insert(path.clone());
            }
        }
        self.reach.named.extend(named);
    }

    /// The path that a word names: outright, or as its program reads it, such as a module or a test target.
    fn path_of(&self, word: &str, folder: &str, command: &ShellCommand) -> Option<String> {
        let word = word.rsplit('=').next()?.split("::").next()?;
        if word.is_empty()
            || word.contains(['\n', '\0'])
            || command.words.first().is_some_and(|first| first == word && !word.contains('/'))
        {
            return None;
        }
        let arguments = command.words.iter().skip(1).map(String::as_str);
        let line = [command.program()].into_iter().chain(arguments).join(" ");
        let guesses = toolchain::files_named_by(word, &line);
        let mut guesses = guesses.iter().filter_map(|guess| paths::resolve(folder, guess));
        guesses.find(|path| self.trees.had(path) || self.trees.has(path))
    }

    /// Goes into what the command runs. False if it is a program in its own right.
    fn follow(&mut self, command: &ShellCommand, folder: &str, is_read: bool, depth: u8) -> bool {
        let option = |is_named: fn(&str) -> bool| {
            let at = command.words.iter().position(|word| is_named(word))?;
            command.words.get(at + 1).map(String::as_str)
        };
        let inner = option(toolchain::is_folder_option);
        let within = paths::resolve(folder, inner.unwrap_or(".")).unwrap_or_default();
        let mut operands =
            command.operands().filter(|word| Some(*word) != inner && !word.contains('='));
        match command.program() {
            program if toolchain::runs_package_scripts(program) => {
                let name = operands.find(|word| !matches!(*word, "run" | "run-script"));
                name.is_some_and(|name| {
                    self.package_script(if name == "t" { "test" } else { name }, &within, depth)
                })
            }
            "make" | "gmake" => {
                let file = option(|word| word == "-f");
                let goals: Vec<_> = operands
                    .filter(|word| Some(*word) != file && word.parse::<u32>().is_err())
                    .collect();
                self.make(file, &goals, &within, depth)
            }
            program if toolchain::is_interpreter(program) => {
                let runs_no_file =
                    command.words.iter().take(2).any(|word| toolchain::is_fileless_option(word));
                let file = operands.next().filter(|_| !runs_no_file);
                file.is_some_and(|file| self.file(file, command, folder, is_read, depth))
            }
            _ => {
                command.words[0].contains('/')
                    && self.file(&command.words[0], command, folder, is_read, depth)
            }
        }
    }

    fn file(
        &mut self,
        word: &str,
        command: &ShellCommand,
        folder: &str,
        is_read: bool,
        depth: u8,
    ) -> bool {
        // A script finds its neighbours by a variable, as in `$(dirname "$0")/lib.sh`.
        let word = word
            .split_once('/')
            .filter(|(head, _)| head.contains('$'))
            .map_or(word, |(_, rest)| rest);
        let Some(path) = paths::resolve(folder, word) else { return false };
        let Some(text) = self.trees.before(&path).or_else(|| self.trees.after(&path)) else {
            return false;
        };
        let is_sourced = matches!(command.program(), "." | "source");
        if is_sourced && !self.trees.had(&path) && !self.scope.names(&path) {
            // A hook that the script loads if it is there.
            self.reach.absent.remove(&path);
            self.reach.scripts.insert(path);
            return true;
        }
        let is_subject = is_read || is_sourced || command.writes;
        let sounds_right = paths::sounds_like_check(paths::name(&path)) || path.starts_with(".ci/");
        // A script that the brief names is the subject, unless the work changed how it judges.
        let mut judging =
            text.lines().filter(|line| toolchain::asserts(line) && self.trees.had(&path));
        let now = self.trees.after(&path).filter(|_| self.scope.names(&path)).unwrap_or_default();
        let acts_right = judging.any(|line| !now.contains(line.trim()));
        let says_test = paths::is_test(&path);
        if !(says_test || !is_subject && (sounds_right || acts_right)) {
            return false;
        }
        self.reach.scripts.insert(path.clone());
        let is_shell = Language::of(&path, &text)
            .map_or(command.program().ends_with("sh"), Language::is_shell);
        if is_shell && self.seen.insert((path.clone(), String::new())) {
            self.script(&text, folder, depth);
            self.reach.shell_modes.insert(path.clone(), ShellMode::of_file(command, &text));
            self.reach.texts.push((path, text));
        }
        is_shell
    }

    fn package_script(&mut self, name: &str, folder: &str, depth: u8) -> bool {
        let Some(path) = paths::resolve(folder, "package.json") else { return false };
        let find =
            |manifest: &Option<String>, name: &str| manifest::script(manifest.as_ref()?, name);
        let mut manifest = self.trees.before(&path);
        if find(&manifest, name).is_none() {
            manifest = self.trees.after(&path);
            if find(&manifest, name).is_none() {
                return false;
            }
            self.reach.absent.insert(name.to_owned());
        }
        for name in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            if !self.scope.names(&path) {
                self.reach.entries.insert(name.clone());
            }
            if let Some(text) =
                find(&manifest, &name).filter(|_| self.seen.insert((path.clone(), name)))
            {
                self.script(&text, folder, depth);
                self.reach.texts.push((path.clone(), text));
            }
        }
        true
    }

    fn make(&mut self, file: Option<&str>, goals: &[&str], folder: &str, depth: u8) -> bool {
        let names = file.map_or(makefile::NAMES.to_vec(), |file| vec![file]);
        let paths: Vec<_> = names.iter().filter_map(|name| paths::resolve(folder, name)).collect();
        let found = paths
            .iter()
            .find(|path| self.trees.had(path))
            .or_else(|| paths.iter().find(|path| self.trees.has(path)));
        let Some(path) = found else { return false };
        let texts =
            [self.trees.before(path), self.trees.after(path)].map(Option::unwrap_or_default);
        let [old, new] = [0, 1].map(|side| Makefile::new(&texts[side]));
        let default = old.default_goal().or(new.default_goal()).filter(|_| goals.is_empty());
        let mut pending: Vec<_> = goals.iter().copied().chain(default).map(str::to_owned).collect();
        let mut is_known = true;
        while let Some(target) = pending.pop() {
            let Some((needs, recipe)) = old.rule(&target).or_else(|| new.rule(&target)) else {
                is_known &= !goals.contains(&target.as_str());
                continue;
            };
            if !self.seen.insert((path.clone(), target.clone())) {
                continue;
            }
            if old.rule(&target).is_none() {
                self.reach.absent.insert(target.clone());
            }
            let compares = recipe
                .iter()
                .flat_map(|line| shell::read(line.trim_start_matches('-')))
                .any(|command| matches!(command.program(), "diff" | "cmp" | "test" | "[" | "grep"));
            if paths::sounds_like_check(&target) || compares && !self.scope.names(path) {
                self.reach.entries.insert(target.clone());
                // make skips a failure on a line that starts with a dash.
                let shown = |line: &String| {
                    line.strip_prefix('-').map_or(line.clone(), |line| format!("{line} || true"))
                };
                self.reach
                    .texts
                    .push((path.clone(), recipe.iter().map(shown).collect::<Vec<_>>().join("\n")));
            }
            recipe.iter().for_each(|line| self.script(line.trim_start_matches('-'), folder, depth));
            pending.extend(needs);
        }
        is_known
    }
}
