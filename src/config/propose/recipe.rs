//! What a command does, followed through package scripts, make targets and just recipes.

use itertools::Itertools;

use super::project::Folder;
use super::{Duty, Guess, Job};
use crate::syntax::conventions::Conventions;
use crate::syntax::makefile::{self, Makefile};
use crate::syntax::pattern::Pattern;
use crate::syntax::shell::{self, ShellCommand};
use crate::syntax::{manifest, paths, toolchain};

const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const DEPTH: u8 = 5;

/// What a command comes to.
#[derive(Default)]
pub(super) struct RecipeEffect {
    pub duties: Vec<Duty>,
    /// The programs and Python modules that it starts.
    pub programs: Vec<String>,
    /// It deploys, never ends, rewrites files, or needs more than a workspace has.
    is_unfit: bool,
}

/// The targets of make and just whose names say that they judge the code.
pub(super) fn suggest(folder: &Folder) -> Vec<Guess> {
    let commands = ["make", "just"].into_iter().cartesian_product(task_names().collect_vec());
    commands.filter_map(|(runner, task)| judging(folder, &format!("{runner} {task}"))).collect()
}

/// The usual names of tasks that lint, and then of those that test.
pub(super) fn task_names() -> impl Iterator<Item = &'static String> {
    conventions().flat_map(|entry| entry.lint_tasks.iter().chain(&entry.test_tasks))
}

/// The command as a suggestion for the gate, if it judges the code and does no harm.
pub(super) fn judging(folder: &Folder, command: &str) -> Option<Guess> {
    let effect = RecipeEffect::of(folder, command);
    (!effect.is_unfit && !effect.duties.is_empty()).then(|| folder.suggest(command, effect.duties))
}

fn conventions() -> impl Iterator<Item = &'static Conventions> {
    toolchain::all().map(|toolchain| &toolchain.conventions)
}

impl RecipeEffect {
    pub fn of(folder: &Folder, text: &str) -> Self {
        let mut effect = Self::default();
        effect.follow(folder, text, 0);
        effect
    }

    pub fn runs_tests(&self) -> bool {
        self.duties.iter().any(|duty| duty.job == Job::Tests)
    }

    fn follow(&mut self, folder: &Folder, text: &str, depth: u8) {
        for command in shell::read(text).iter().filter(|command| !command.captured) {
            let invocation = without_folder(&command.invocation);
            self.is_unfit |= toolchain::never_ends(invocation)
                || toolchain::outward_words(invocation).is_some()
                || toolchain::destroys(invocation)
                || conventions().any(|entry| entry.unfit.matches(invocation));
            let tasks = if depth < DEPTH { tasks(folder, command) } else { Vec::new() };
            if tasks.is_empty() {
                self.note(folder, command, invocation);
            }
            for (name, script) in tasks {
                self.follow_task(folder, &name, &script, depth + 1);
            }
        }
    }

    /// A task that runs no known tool is taken at its name.
    fn follow_task(&mut self, folder: &Folder, name: &str, script: &str, depth: u8) {
        let mut inner = Self::default();
        inner.follow(folder, script, depth);
        let is_named = |names: &[String]| names.iter().any(|usual| usual == name);
        if conventions().any(|entry| is_named(&entry.test_tasks)) && !inner.runs_tests() {
            // `check` runs the tests by GNU's custom, and linters by most others.
            if name != "check" || inner.duties.is_empty() {
                inner.duties.push(folder.duty(Job::Tests));
            }
        } else if inner.duties.is_empty() && conventions().any(|entry| is_named(&entry.lint_tasks))
        {
            inner.duties.push(folder.duty(Job::Other(name.to_owned())));
        }
        self.duties.extend(inner.duties);
        self.programs.extend(inner.programs);
        self.is_unfit |= inner.is_unfit;
    }

    fn note(&mut self, folder: &Folder, command: &ShellCommand, invocation: &str) {
        static TEST_SCRIPT: Pattern = Pattern::new(r"\A(?:run[_-]?)?tests?(?:\.(?:sh|py))?\z");
        let words = || invocation.split(' ');
        self.programs.extend(words().take(1).map(str::to_owned));
        let modules = words().tuple_windows().filter(|(option, _)| *option == "-m");
        self.programs.extend(modules.map(|(_, module)| module.to_owned()));

        // `pnpm vitest` runs a program of a dependency.
        let invocation = match invocation.split_once(' ') {
            Some((runner, rest)) if toolchain::runs_package_scripts(runner) => rest,
            _ => invocation,
        };
        let known = self.duties.len();
        for part in &folder.parts {
            let conventions = part.conventions();
            if conventions.tests.matches(invocation) {
                self.duties.push(part.duty(Job::Tests));
            } else if let Some(tool) = conventions.inspections.tool(invocation) {
                self.duties.push(part.duty(Job::Other(tool.to_owned())));
            }
        }
        let mut words = command.words.iter().map(String::as_str);
        let script = match toolchain::is_interpreter(command.program()) {
            true => command.operands().next(),
            false => words.next().filter(|word| word.contains('/')),
        };
        let is_test_script = |path: &str| TEST_SCRIPT.is_in(paths::name(path)) && folder.has(path);
        if self.duties.len() == known && script.is_some_and(is_test_script) {
            self.duties.push(folder.duty(Job::Tests));
        }
    }
}

/// `.venv/bin/ruff check` is `ruff check`.
fn without_folder(invocation: &str) -> &str {
    let program = invocation.split(' ').next().unwrap_or_default();
    &invocation[paths::folder(program).len()..]
}

/// The tasks that a command names and the folder defines, each with its shell text.
fn tasks(folder: &Folder, command: &ShellCommand) -> Vec<(String, String)> {
    let names = command.operands().filter(|word| !word.contains('='));
    let first_text = |files: &[&str]| files.iter().find_map(|file| folder.text(file));
    let with_script = |name: &str, script: Option<String>| Some((name.to_owned(), script?));
    match command.program() {
        "make" => {
            let text = first_text(&makefile::NAMES).unwrap_or_default();
            let rules = Makefile::new(&text);
            let script = |name| rules.rule(name).and_then(|rule| script_of("make", rule));
            names.filter_map(|name| with_script(name, script(name))).collect()
        }
        "just" => {
            let text = first_text(&JUSTFILES).unwrap_or_default();
            let script = |name| just_recipe(&text, name).and_then(|rule| script_of("just", rule));
            names.take(1).filter_map(|name| with_script(name, script(name))).collect()
        }
        runner if toolchain::runs_package_scripts(runner) => {
            let text = folder.text("package.json").unwrap_or_default();
            let names = names.filter(|word| !matches!(*word, "run" | "run-script")).take(1);
            names.filter_map(|name| with_script(name, manifest::script(&text, name))).collect()
        }
        _ => Vec::new(),
    }
}

/// A rule's prerequisites and recipe as one script, unless it has neither.
fn script_of(runner: &str, (needs, recipe): (Vec<String>, Vec<String>)) -> Option<String> {
    let lines = needs.iter().map(|need| format!("{runner} {need}")).chain(recipe).join("\n");
    (!lines.is_empty()).then_some(lines)
}

/// A recipe's dependencies and lines.
fn just_recipe(justfile: &str, name: &str) -> Option<(Vec<String>, Vec<String>)> {
    static RECIPE: Pattern =
        Pattern::new(r"^@?([\w-]+)(?: [^:\n]*)?:(?:[^=\n].*)?\r?\n?(?:[ \t]+.*\r?\n?|\r?\n)*");
    let recipe = RECIPE.all(justfile).find(|recipe| recipe.group == Some(name))?;
    let mut lines = recipe.text.lines();
    let needs = lines.next()?.split_once(':')?.1.split_whitespace().map(str::to_owned);
    let lines = lines.map(|line| line.trim().trim_start_matches('@').to_owned());
    Some((needs.collect(), lines.filter(|line| !line.is_empty()).collect()))
}
