//! Finding editable installs, such as Python's, without starting an interpreter.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::git::disk;
use crate::process::Env;
use crate::syntax::toolchain::{self, EditableInstalls, EditableLink};

/// The source folders that are installed as editable, in any environment that a command may use.
/// Each comes with the variable of its import path.
pub fn sources(env: &Env, projects: &[&Path], command: &str) -> BTreeSet<(&'static str, PathBuf)> {
    let named = command.split(|c: char| c.is_whitespace() || "'\"".contains(c));
    let named = named.filter(|word| word.starts_with('/') && word.contains("/bin/"));
    let named: Vec<_> = named.map(PathBuf::from).collect();
    let mut folders = BTreeSet::new();
    for installs in toolchain::all().filter_map(|toolchain| toolchain.editable_installs.as_ref()) {
        for prefix in prefixes(installs, env, projects, &named) {
            let sites = installs.sites.iter().flat_map(|site| matching(&prefix, site));
            for file in sites.flat_map(|site| disk::children(&site)) {
                let found = installs.links.iter().flat_map(|link| leads_to(&file, link));
                folders.extend(found.map(|folder| (installs.import_path.as_str(), folder)));
            }
        }
    }
    folders
}

/// The folders that hold an installation: those of the programs in reach, and the usual ones.
fn prefixes(
    installs: &EditableInstalls,
    env: &Env,
    projects: &[&Path],
    named: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut prefixes = BTreeSet::new();
    let programs = installs.programs.iter().filter_map(|name| env.which(name));
    for program in programs.chain(named.iter().cloned()) {
        let Some(prefix) = program.ancestors().nth(2) else { continue };
        // A version manager's shim stands for any of its versions.
        if program.parent().is_some_and(|folder| folder.ends_with("shims")) {
            prefixes.extend(disk::children(&prefix.join("versions")));
        }
        prefixes.extend([prefix.to_owned(), prefix.join("local")]);
    }
    for place in &installs.prefixes {
        match place.starts_with('$') {
            true => prefixes.extend(env.place(place)),
            false => prefixes.extend(projects.iter().map(|project| project.join(place))),
        }
    }
    prefixes
}

/// The paths under `folder` that `pattern` stands for, in which one name may end with a `*`.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((start, rest)) = pattern.split_once("*/") else { return vec![folder.join(pattern)] };
    let (parent, start) = start.rsplit_once('/').unwrap_or(("", start));
    let found = disk::children(&folder.join(parent)).filter(|path| name(path).starts_with(start));
    found.map(|path| path.join(rest)).collect()
}

/// The import roots that one installed file adds.
fn leads_to(file: &Path, link: &EditableLink) -> Vec<PathBuf> {
    if !link.file.is_in(name(file)) {
        return Vec::new();
    }
    let text = fs::read_to_string(file).unwrap_or_default();
    let found = link.line.all(&text).flat_map(|line| link.folder.all(line.text));
    found.filter_map(|found| found.group).map(PathBuf::from).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
