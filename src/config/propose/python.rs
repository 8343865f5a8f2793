//! What a Python project needs installed: its own dependencies, and the tools that its gate runs.

use itertools::Itertools;
use toml::{Table, Value};

use super::project::{Folder, ToolchainUse};
use super::recipe::RecipeEffect;
use super::{Guess, Job, choose, ci, tox};
use crate::syntax::pattern::Pattern;
use crate::syntax::shell;

/// The options that make the manager install what tests and linters need, and then tests alone.
pub(super) fn wanted(folder: &Folder, part: &ToolchainUse) -> Vec<String> {
    let conventions = part.conventions();
    let for_tests = conventions.test_sets.iter().cloned();
    let of_tox = ["extras", "dependency_groups"].iter().flat_map(|key| tox::setting(folder, key));
    let for_tests: Vec<_> = for_tests.chain(of_tox).unique().collect();
    let for_all = [for_tests.as_slice(), &conventions.lint_sets].concat();
    let options = [for_all, for_tests].into_iter().filter_map(|sets| options(folder, part, &sets));
    options.dedup().collect()
}

/// Nothing, if there is nothing to install.
fn options(folder: &Folder, part: &ToolchainUse, sets: &[String]) -> Option<String> {
    let manager = part.manager?;
    let manifest = folder.text("pyproject.toml").and_then(|text| text.parse::<Table>().ok());
    let manifest = Value::from(manifest.unwrap_or_default());
    let legacy = ["setup.cfg", "setup.py"].iter().filter_map(|file| folder.text(file)).join("\n");
    let legacy_extras = legacy.split_once("extras_require").map_or("", |(_, extras)| extras);
    let has =
        |keys: &[&str]| keys.iter().try_fold(&manifest, |table, key| table.get(key)).is_some();

    let mut extras = String::new();
    let mut groups = String::new();
    for set in sets {
        let is_legacy = [format!("\n{set} ="), format!("\"{set}\":"), format!("'{set}':")];
        if has(&["project", "optional-dependencies", set])
            || has(&["tool", "poetry", "extras", set])
            || is_legacy.iter().any(|key| legacy_extras.contains(key))
        {
            extras += &manager.extra.replace("{}", set);
        }
        if has(&["dependency-groups", set]) || has(&["tool", "poetry", "group", set, "optional"]) {
            groups += &manager.group.replace("{}", set);
        }
    }
    if manager.lockfile.is_some() {
        return Some(extras + &groups);
    }
    if extras.is_empty() && (folder.has("setup.py") || has(&["project"]) || has(&["build-system"]))
    {
        extras += " -e .";
    }
    let forms = &part.conventions().requirements;
    let lists = forms.iter().flat_map(|form| sets.iter().map(|set| form.replace("{}", set)));
    let lists = lists.unique().filter(|list| folder.has(list));
    let lists: String = lists.map(|list| format!(" -r {list}")).collect();
    Some(lists + &extras + &groups).filter(|options| !options.is_empty())
}

/// Installs the tools that the gate runs and the project does not lock, with whatever tox and CI
/// install for the tests. Failing that, the tools alone.
pub(super) fn tools(folder: &Folder, gate: &[Guess], steps: &[&ci::Step]) -> Vec<Guess> {
    let Some(part) = folder.part("Python") else { return Vec::new() };
    let Some(manager) = part.manager.filter(|manager| !manager.add.is_empty()) else {
        return Vec::new();
    };
    let locked = manager.lockfile.as_ref().and_then(|file| folder.text(file)).unwrap_or_default();
    let programs_of = |suggestion: &Guess| RecipeEffect::of(folder, &suggestion.command).programs;
    // Of the commands in reserve, only plain test runners are worth installing ahead.
    let reserves = gate.iter().filter(|reserve| reserve.runs_tests()).flat_map(programs_of);
    let reserves = reserves.filter(|program| part.conventions().tests.matches(program));
    let programs = choose(gate).into_iter().flat_map(programs_of).chain(reserves);
    let tools: Vec<_> = programs
        .filter(|program| part.conventions().packages.contains(program))
        .filter(|program| !locked.contains(&format!("name = \"{program}\"")))
        .unique()
        .map(|tool| pinned(folder, &tool).unwrap_or(tool))
        .collect();
    let asked = if locked.is_empty() { asked_for(folder, steps) } else { Vec::new() };
    let lists =
        [[asked, tools.clone()].concat(), tools].into_iter().filter(|list| !list.is_empty());
    let suggest = |list: Vec<String>| Guess {
        command: format!("{} {}", manager.add, list.iter().unique().join(" ")),
        duties: vec![part.duty(Job::Other("tools".to_owned()))],
    };
    lists.map(suggest).collect()
}

/// A tool at the version of its pre-commit hook, unless the project's dependencies pin it themselves.
fn pinned(folder: &Folder, tool: &str) -> Option<String> {
    static REVISION: Pattern =
        Pattern::new(r#"rev: *['"]?(?:\w{40}['"]? *# *(?:frozen: *)?)?v?(\d+\.[\w.]+)"#);
    static HOOK: Pattern = Pattern::new(r#"\bid: *['"]?([\w-]+)"#);
    let lists = ["pyproject.toml", "requirements*.txt", "requirements/*.txt"].iter();
    let mut lists =
        lists.flat_map(|list| folder.matching(list)).filter_map(|list| folder.text(&list));
    if lists.any(|text| text.contains(&format!("{tool}=="))) {
        return None;
    }
    let hooks = folder.text_at_top(".pre-commit-config.yaml")?;
    let is_own = |entry: &&str| {
        let mut ids = HOOK.all(entry).filter_map(|hook| hook.group);
        ids.any(|id| id.trim_end_matches("-check") == tool)
    };
    let entry = hooks.split("repo:").find(is_own)?;
    Some(format!("{tool}=={}", REVISION.first(entry)?.group?))
}

/// The requirements that tox names, or else those that CI gives pip in a job with tests.
fn asked_for(folder: &Folder, steps: &[&ci::Step]) -> Vec<String> {
    let of_tox = tox::setting(folder, "deps");
    let of_tox = of_tox.iter().map(|line| match line.strip_prefix("-r") {
        Some(list) => vec!["-r".to_owned(), list.trim().to_owned()],
        None => vec![line.clone()],
    });
    let mut lines: Vec<_> = of_tox.collect();
    let testing = steps.iter().find(|step| RecipeEffect::of(folder, &step.command).runs_tests());
    if let Some(testing) = testing.filter(|_| lines.is_empty()) {
        let own =
            steps.iter().filter(|step| step.job == testing.job && !step.command.contains('$'));
        let commands = own.flat_map(|step| shell::read(&step.command));
        let installs = commands.filter(|command| command.invocation.contains("pip install"));
        let after_verb = |words: Vec<String>| {
            words.into_iter().skip_while(|word| word != "install").skip(1).collect()
        };
        lines.extend(installs.map(|command| after_verb(command.words)));
    }
    lines.iter().flat_map(|words| requirements(folder, words)).collect()
}

/// The packages and tracked lists among pip's arguments, quoted for a shell.
fn requirements(folder: &Folder, words: &[String]) -> Vec<String> {
    static PACKAGE: Pattern = Pattern::new(r"\A[A-Za-z][\w.-]*(?:\[[\w,-]+\])? ?(?:[<>=~!;].*)?\z");
    let mut found = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if word == "-r" {
            let list = words.next().filter(|list| folder.has(list));
            found.extend(list.map(|list| format!("-r {}", shell::quote(list))));
        } else if word.starts_with(".[") {
            found.push(format!("-e {}", shell::quote(word)));
        } else if PACKAGE.is_in(word) && word != "pip" && !folder.has(word) {
            found.push(shell::quote(word));
        }
    }
    found
}
