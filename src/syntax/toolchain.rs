//! The table of toolchains, `assets/toolchains.toml`, whose heading explains each field.
//!
//! The table is read on first use, and each of its patterns is compiled on first use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;

use super::conventions::{CommandPattern, Conventions, Sign};
use super::paths::{folder, name};
use super::pattern::{Pattern, table};

/// Where a workspace's build output goes when the user's settings would share one folder.
pub const BUILD_FOLDER: &str = ".briefdeck-build";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Toolchain {
    pub name: String,
    pub manifests: Vec<String>,
    lockfiles: Vec<String>,
    dependency_lists: Option<String>,
    settings: Option<String>,
    settings_keys: Vec<String>,
    installed: Vec<String>,
    build_caches: Vec<String>,
    incremental: Option<String>,
    pub own_work: Vec<OwnWork>,
    built: Option<String>,
    pub home_caches: Vec<HomeCache>,
    pub home_state: Vec<HomeCache>,
    pub cache_variables: Vec<String>,
    shared_output: BTreeMap<String, String>,
    pub output_settings: Option<OutputSettings>,
    pub variables: Vec<Variable>,
    pub dropped_variables: Vec<String>,
    pub import_paths: Vec<String>,
    pub editable_installs: Option<EditableInstalls>,
    runners: Vec<String>,
    tools: Vec<String>,
    utilities: Vec<String>,
    pub script_runners: Vec<String>,
    pub wrappers: Vec<Wrapper>,
    interpreters: Option<String>,
    fileless_options: Vec<String>,
    folder_options: Vec<String>,
    named_files: Vec<NamedFiles>,
    assertions: Option<String>,
    testers: Option<String>,
    linters: Option<String>,
    chores: Option<String>,
    endless: Option<String>,
    outward: Option<String>,
    destructive: Option<String>,
    pub conventions: Conventions,
    summary: Vec<SummaryFormat>,
}

/// What the project's own programs had a hand in, within one part of a build cache.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnWork {
    pub part: String,
    pub record: Pattern,
    pub foreign: Pattern,
    pub output: Pattern,
    pub follows: Option<Pattern>,
}

/// The files of settings that can make every tree build into one folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputSettings {
    pub folder: String,
    pub home: String,
    pub files: Vec<String>,
    pub any: Pattern,
    pub outside: Pattern,
}

/// A variable that workspaces get.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    pub value: Option<String>,
    pub lists_workspace: bool,
    pub folders: Vec<String>,
    pub when: Option<Sign>,
    pub unless: Option<Sign>,
}

/// Where packages are installed as links to their sources.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditableInstalls {
    pub import_path: String,
    pub programs: Vec<String>,
    pub prefixes: Vec<String>,
    pub sites: Vec<String>,
    pub links: Vec<EditableLink>,
}

/// One kind of installed file that leads to sources.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditableLink {
    pub file: Pattern,
    pub line: Pattern,
    pub folder: Pattern,
}

/// A cache that a tool keeps under the home folder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeCache {
    pub program: String,
    pub variable: Option<String>,
    pub folder: String,
    pub parts: Vec<String>,
    pub locks: Vec<String>,
}

/// A command that runs its arguments, such as `timeout` or `uv run`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wrapper {
    pub command: String,
    pub valued: Vec<String>,
    pub queries: Vec<String>,
    pub operands: usize,
}

/// The files that a word of a command may stand for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedFiles {
    command: CommandPattern,
    word: Pattern,
    files: Vec<String>,
}

/// How a test runner reports its counts.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SummaryFormat {
    pub hint: Vec<String>,
    pub text: Pattern,
    pub passed: Option<Pattern>,
    pub failed: Option<Pattern>,
    pub skipped: Option<Pattern>,
    pub total: Option<Pattern>,
    #[serde(default)]
    pub quiet: bool,
    pub rank: Option<u8>,
}

/// What the name of a known program tells a reader of prose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    /// It judges something when named alone, as `pytest` does.
    Runner,
    /// It needs arguments, as `cargo` does.
    Tool,
    /// Its name may be only an English word, as with `test` or `find`.
    Utility,
}

/// Every toolchain, in the table's order.
pub fn all() -> impl Iterator<Item = &'static Toolchain> {
    static TABLE: LazyLock<BTreeMap<String, Vec<Toolchain>>> =
        LazyLock::new(|| table(include_str!("../../assets/toolchains.toml")));
    TABLE.values().flatten()
}

pub fn summary_formats() -> impl Iterator<Item = &'static SummaryFormat> {
    all().flat_map(|toolchain| &toolchain.summary)
}

/// The variables that can make every tree build into one folder, each with its own subfolder.
pub fn shared_output() -> impl Iterator<Item = (&'static str, &'static str)> {
    let pairs = all().flat_map(|toolchain| &toolchain.shared_output);
    pairs.map(|(variable, folder)| (variable.as_str(), folder.as_str()))
}

/// The keys that set up runners and linters in a manifest of this name, with dots for nesting.
pub fn settings_keys(manifest: &str) -> impl Iterator<Item = &'static str> {
    let owners = all().filter(move |entry| entry.manifests.iter().any(|name| name == manifest));
    owners.flat_map(|entry| &entry.settings_keys).map(String::as_str)
}

/// The manifests that could stand beside a lockfile. Any other file has none.
pub fn manifests_of(path: &str) -> Vec<String> {
    let owners =
        all().filter(|toolchain| toolchain.lockfiles.iter().any(|lock| lock == name(path)));
    let manifests = owners.flat_map(|toolchain| &toolchain.manifests);
    manifests.map(|manifest| format!("{}{manifest}", folder(path))).collect()
}

/// Whether a file says which dependencies to install.
pub fn lists_dependencies(path: &str) -> bool {
    static LISTS: LazyLock<Pattern> = LazyLock::new(|| any_path(|entry| &entry.dependency_lists));
    is_listed(name(path), |entry| &entry.manifests)
        || is_listed(name(path), |entry| &entry.lockfiles)
        || LISTS.is_in(path)
}

/// Whether a runner or a linter loads the whole file of its own accord.
pub fn is_runner_settings(path: &str) -> bool {
    static SETTINGS: LazyLock<Pattern> = LazyLock::new(|| any_path(|entry| &entry.settings));
    SETTINGS.is_in(path) || is_bytecode(path)
}

/// Whether a folder holds installed dependencies.
pub fn is_dependencies(path: &str) -> bool {
    is_listed(name(path), |entry| &entry.installed)
}

/// Whether a path is a part of a build cache that its tool checks against the sources before each use.
pub fn is_incremental(path: &str) -> bool {
    static PARTS: LazyLock<Pattern> = LazyLock::new(|| any_path(|entry| &entry.incremental));
    path.strip_prefix(BUILD_FOLDER) == Some("/.gitignore") || PARTS.is_in(path)
}

/// Whether a folder holds a compiler's work, some of which [`is_incremental`].
pub fn is_build_cache(path: &str) -> bool {
    name(path) == BUILD_FOLDER || is_listed(name(path), |entry| &entry.build_caches)
}

/// Whether a path is, by its name, built from the project's own sources.
pub fn is_built(path: &str) -> bool {
    static BUILT: LazyLock<Pattern> = LazyLock::new(|| any_path(|entry| &entry.built));
    BUILT.is_in(path)
}

/// Python trusts bytecode whose source has the same size and second, so it is never kept.
pub fn is_bytecode(path: &str) -> bool {
    name(path) == "__pycache__" || path.ends_with(".pyc")
}

pub fn program_kind(program: &str) -> Option<ProgramKind> {
    let is_python = program.strip_prefix("python3.").is_some_and(|n| n.parse::<u8>().is_ok());
    if is_listed(program, |entry| &entry.runners) {
        Some(ProgramKind::Runner)
    } else if is_python || is_listed(program, |entry| &entry.tools) {
        Some(ProgramKind::Tool)
    } else {
        is_listed(program, |entry| &entry.utilities).then_some(ProgramKind::Utility)
    }
}

/// Whether a program runs the scripts of a `package.json`.
pub fn runs_package_scripts(program: &str) -> bool {
    is_listed(program, |entry| &entry.script_runners)
}

/// Whether a program runs the file that it is given.
pub fn is_interpreter(program: &str) -> bool {
    static NAMES: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.interpreters));
    NAMES.is_in(program)
}

/// Whether an option keeps an interpreter from running a file, as `python -m` does.
pub fn is_fileless_option(word: &str) -> bool {
    is_listed(word, |entry| &entry.fileless_options)
}

/// Whether an option's value is the folder in which a task runs, as with `make -C`.
pub fn is_folder_option(word: &str) -> bool {
    is_listed(word, |entry| &entry.folder_options)
}

/// The paths that a word of `command` may stand for, the likeliest first.
pub fn files_named_by(word: &str, command: &str) -> Vec<String> {
    let mut rules = all().flat_map(|toolchain| &toolchain.named_files);
    let Some(rule) = rules.find(|rule| rule.command.matches(command) && rule.word.is_in(word))
    else {
        return vec![word.to_owned()];
    };
    let names: Vec<_> = word.split('.').collect();
    let modules = (1..=names.len()).rev().map(|length| names[..length].join("/"));
    let forms = rule.files.iter().cartesian_product(modules);
    forms
        .map(|(form, module)| form.replace("{}", word).replace("{module}", &module))
        .dedup()
        .collect()
}

/// Whether a line of a script judges something.
pub fn asserts(line: &str) -> bool {
    static LINES: LazyLock<Pattern> =
        LazyLock::new(|| all().filter_map(|entry| entry.assertions.as_ref()).join("|").into());
    LINES.is_in(line)
}

/// Whether a command runs tests or builds the project.
pub fn tests(command: &str) -> bool {
    static TESTERS: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.testers));
    TESTERS.is_in(command)
}

/// Whether a command resets or alters a database, or removes volumes.
pub fn destroys(command: &str) -> bool {
    static NAMES: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.destructive));
    NAMES.is_in(command)
}

/// Whether a command lints, formats or compiles.
pub fn lints(command: &str) -> bool {
    static LINTERS: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.linters));
    LINTERS.is_in(command)
}

/// Whether a command installs, commits or moves things, and so judges nothing.
pub fn is_chore(command: &str) -> bool {
    static CHORES: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.chores));
    CHORES.is_in(command)
}

/// Whether a command serves or watches until it is stopped.
pub fn never_ends(command: &str) -> bool {
    static ENDLESS: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.endless));
    ENDLESS.is_in(command)
}

/// The first words of a command, if they say that it pushes or deploys.
pub fn outward_words(command: &str) -> Option<&str> {
    static OUTWARD: LazyLock<Pattern> = LazyLock::new(|| any_command(|entry| &entry.outward));
    OUTWARD.is_in(command).then(|| OUTWARD.first(command))?.map(|found| found.text.trim_end())
}

fn is_listed(word: &str, list: fn(&Toolchain) -> &Vec<String>) -> bool {
    all().flat_map(list).any(|listed| listed == word)
}

type PatternField = fn(&Toolchain) -> &Option<String>;

fn any_path(field: PatternField) -> Pattern {
    format!(r"(?:\A|/)(?:(?:{}))\z", all().flat_map(field).join(")|(?:")).into()
}

fn any_command(field: PatternField) -> Pattern {
    format!(r"\A(?:(?:{}))(?: |\z)", all().flat_map(field).join(")|(?:")).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_known_in_any_folder() {
        assert_eq!(manifests_of("web/yarn.lock"), ["web/package.json"]);
        assert!(manifests_of("web/package.json").is_empty());
        assert!(
            ["a/go.sum", "requirements/dev.txt", "patches/a"].map(lists_dependencies) == [true; 3]
        );
        assert!(
            ["a/.npmrc", "conftest.py", "a/node_modules/b"].map(is_runner_settings) == [true; 3]
        );
        assert!(!lists_dependencies("src/patches/a") && !is_runner_settings("tests/conftest.py"));
        assert!(is_dependencies("web/node_modules") && is_build_cache("a/target"));
        assert!(is_built("a/dist") && is_built("a/b.o") && !is_built("distance"));
    }

    #[test]
    fn a_word_names_files_as_its_program_reads_it() {
        assert_eq!(files_named_by("a.b", "python3 -m a.b"), ["a.b", "a/b.py", "a.py"]);
        assert_eq!(
            files_named_by("cli", "cargo test --test cli"),
            ["tests/cli.rs", "tests/cli/main.rs"]
        );
        assert_eq!(files_named_by("test", "make test"), [""; 0]);
        assert_eq!(files_named_by("test", "ls test"), ["test"]);
    }

    #[test]
    fn commands_are_known_by_whole_words() {
        assert!(lints("cargo clippy --all") && !lints("blackbox"));
        assert!(never_ends("pnpm -F web run dev") && !never_ends("npm run devtools"));
        assert!(is_chore("uv add rich") && !is_chore("rmdir-test"));
        assert!(is_interpreter("python3.12") && !is_interpreter("shellcheck"));
        assert_eq!(outward_words("git -C a push origin"), Some("git -C a push"));
        assert_eq!(program_kind("pytest"), Some(ProgramKind::Runner));
    }
}
