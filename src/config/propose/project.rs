//! The folders of a project that hold something to build, and the toolchains of each.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Duty, Guess, Job, ci};
use crate::syntax::conventions::{Conventions, Manager, Sign, UsualCommand};
use crate::syntax::toolchain::{self, Toolchain};
use crate::syntax::{paths, shell};

/// How many of the files that a `*` stands for are read.
const SAMPLE: usize = 20;
const MOST_FOLDERS: usize = 8;
/// Folders whose manifests are not the project's own.
const ASIDE: [&str; 8] =
    ["doc", "docs", "example", "examples", "vendor", "third_party", "test", "tests"];

/// A project's tracked files, by their paths from the top.
pub trait ProjectFiles {
    /// Whether there is a file or a folder at the path.
    fn has(&self, path: &str) -> bool;
    fn text(&self, path: &str) -> Option<String>;
    /// The names in a folder, which is empty for the top or else ends in a slash.
    fn names(&self, folder: &str) -> Vec<String>;
}

pub(super) struct Folder<'a> {
    files: &'a dyn ProjectFiles,
    /// Empty for the top, or else with a closing slash.
    pub path: String,
    pub parts: Vec<ToolchainUse>,
}

/// One toolchain, as one folder uses it.
pub(super) struct ToolchainUse {
    key: String,
    pub toolchain: &'static Toolchain,
    pub manager: Option<&'static Manager>,
}

/// The top, and the folders in which CI runs tests. Where the top has no toolchain, those in it too.
pub(super) fn folders<'a>(files: &'a dyn ProjectFiles, steps: &[ci::Step]) -> Vec<Folder<'a>> {
    let top = Folder::open(files, String::new());
    let mut paths: BTreeSet<_> = steps.iter().map(|step| step.folder.clone()).collect();
    if top.parts.is_empty() {
        paths.extend(files.names("").into_iter().map(|name| name + "/"));
    }
    let is_own = |path: &String| {
        let first = path.split('/').next().unwrap_or_default();
        !(first.is_empty() || first.starts_with('.') || ASIDE.contains(&first))
    };
    let is_new = |folder: &Folder| folder.parts.iter().any(|part| top.part(part.name()).is_none());
    let inner = paths.into_iter().filter(is_own).map(|path| Folder::open(files, path));
    let inner: Vec<_> = inner.filter(is_new).take(MOST_FOLDERS).collect();
    [top].into_iter().chain(inner).collect()
}

impl<'a> Folder<'a> {
    fn open(files: &'a dyn ProjectFiles, path: String) -> Self {
        let mut folder = Self { files, path, parts: Vec::new() };
        for toolchain in toolchain::all() {
            let Conventions { when, managers, .. } = &toolchain.conventions;
            if folder.shows_any(when) {
                let suits =
                    |manager: &&Manager| manager.when.is_empty() || folder.shows_any(&manager.when);
                let manager = managers.iter().find(suits);
                let key = format!("{}{}", folder.path, toolchain.name);
                folder.parts.push(ToolchainUse { key, toolchain, manager });
            }
        }
        folder
    }

    pub fn has(&self, path: &str) -> bool {
        paths::resolve(&self.path, path).is_some_and(|path| self.files.has(&path))
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.files.text(&paths::resolve(&self.path, path)?)
    }

    /// A file at the top of the project, whichever folder this is.
    pub fn text_at_top(&self, path: &str) -> Option<String> {
        self.files.text(path)
    }

    /// The paths that a path with a `*` in its last name stands for, or the path itself.
    pub fn matching(&self, path: &str) -> Vec<String> {
        let Some((start, end)) = paths::name(path).split_once('*') else {
            return Vec::from_iter(self.has(path).then(|| path.to_owned()));
        };
        let inner = paths::folder(path);
        let names = self.files.names(&format!("{}{inner}", self.path)).into_iter();
        let names = names.filter(|name| name.starts_with(start) && name.ends_with(end));
        names.map(|name| format!("{inner}{name}")).collect()
    }

    pub fn part(&self, toolchain: &str) -> Option<&ToolchainUse> {
        self.parts.iter().find(|part| part.name() == toolchain)
    }

    /// A duty that no toolchain has claimed goes to the folder's first.
    pub fn duty(&self, job: Job) -> Duty {
        Duty { part: self.parts.first().map_or(&self.path, |part| &part.key).clone(), job }
    }

    /// Suggests a command as the toolchains that it serves need it to be run.
    pub fn suggest(&self, command: &str, duties: Vec<Duty>) -> Guess {
        let served = self.parts.iter().filter(|part| duties.iter().any(|own| own.part == part.key));
        let command = served.fold(command.to_owned(), |command, part| part.adapt(&command));
        Guess { command, duties }
    }

    pub fn suits(&self, part: &ToolchainUse, usual: &UsualCommand) -> bool {
        let manager = part.manager.map(|manager| &manager.program);
        (usual.manager.is_none() || usual.manager.as_ref() == manager)
            && (usual.when.is_empty() || self.shows_any(&usual.when))
            && usual.with.iter().all(|sign| self.shows(sign))
    }

    pub fn fill(&self, part: &ToolchainUse, command: &str) -> String {
        let mut command = command.to_owned();
        for blank in &part.conventions().blanks {
            let mark = format!("{{{}}}", blank.name);
            if let Some(pattern) = blank.from.holds.as_ref().filter(|_| command.contains(&mark)) {
                let text = self.text(&blank.from.path).unwrap_or_default();
                let found = pattern.all(&text).map(|found| found.group.unwrap_or_default());
                let filling: String =
                    found.unique().map(|found| blank.text.replace("{}", found)).collect();
                command = command.replace(&mark, &filling);
            }
        }
        command
    }

    pub fn for_top(&self, suggestion: Guess) -> Guess {
        Guess { command: self.entering(&suggestion.command), ..suggestion }
    }

    /// A command of this folder, as it is run from the top.
    pub fn entering(&self, command: &str) -> String {
        shell::in_folder(&self.path, command)
    }

    fn shows_any(&self, signs: &[Sign]) -> bool {
        signs.iter().any(|sign| self.shows(sign))
    }

    fn shows(&self, sign: &Sign) -> bool {
        self.matching(&sign.path).iter().take(SAMPLE).any(|path| match &sign.holds {
            Some(pattern) => self.text(path).is_some_and(|text| pattern.is_in(&text)),
            None => true,
        })
    }
}

impl ToolchainUse {
    pub fn name(&self) -> &'static str {
        &self.toolchain.name
    }

    pub fn conventions(&self) -> &'static Conventions {
        &self.toolchain.conventions
    }

    pub fn duty(&self, job: Job) -> Duty {
        Duty { part: self.key.clone(), job }
    }

    /// A simple command, made to run among the installed dependencies: `pytest` becomes
    /// `.venv/bin/pytest`, and `make test` becomes `poetry run make test`.
    pub fn adapt(&self, command: &str) -> String {
        let conventions = self.conventions();
        let mut command = command.to_owned();
        for (words, option) in &conventions.safeguards {
            if !command.contains(option) {
                command = command.replacen(words, &format!("{words} {option}"), 1);
            }
        }
        let Some(manager) = self.manager else { return command };
        let (assignments, rest) = shell::split_assignments(&command);
        let program = rest.split(' ').next().unwrap_or_default();
        let is_managed = conventions.managers.iter().any(|any| program.starts_with(&any.program));
        if conventions.programs.iter().chain(&conventions.packages).any(|name| name == program) {
            let alias = manager.aliases.get(program).map_or(program, String::as_str);
            format!("{assignments}{}{alias}{}", manager.run, &rest[program.len()..])
        } else if is_managed {
            command
        } else {
            format!("{assignments}{}{rest}", manager.within)
        }
    }
}
