//! What the project's own programs had a hand in, inside a build cache.
//!
//! A compiler checks its work against the sources that it read. It knows neither what a build script
//! or a macro read, nor which of a script's files are left from an earlier run. So those parts go,
//! and the compiler makes them again with the help of its incremental work. Dependencies stay built.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::git::command::shown;
use crate::git::{Result, disk};
use crate::syntax::toolchain::{self, OwnWork};

/// How far below a build cache its parts lie, at most.
const DEEPEST_PART: usize = 4;

/// Removes it from the caches among the `kept` paths, unless it is one of those itself. `changed`
/// has the files that differ from the last build, if they are known.
pub fn remove_doubtful(root: &Path, kept: &[String], changed: Option<&[PathBuf]>) -> Result<()> {
    let is_doubtful = |rule: &OwnWork| match rule.follows.as_ref().zip(changed) {
        Some((sources, changed)) => changed.iter().any(|path| !sources.is_in(&shown(path))),
        None => true,
    };
    let mut found = find(root, kept, is_doubtful).into_iter().filter(|path| !kept.contains(path));
    found.try_for_each(|path| disk::remove(&root.join(path)))
}

/// What build scripts have written into the caches among `paths`.
pub fn generated(root: &Path, paths: &[String]) -> Vec<String> {
    find(root, paths, |rule| rule.follows.is_none())
}

fn find(root: &Path, paths: &[String], applies: impl Fn(&OwnWork) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for cache in paths.iter().filter(|path| toolchain::is_build_cache(path)) {
        for part in incremental_parts(root, cache) {
            let rules = toolchain::all().flat_map(|toolchain| &toolchain.own_work);
            for rule in rules.filter(|rule| part.ends_with(&rule.part) && applies(rule)) {
                let own = own_entries(&root.join(&part), rule);
                found.extend(own.iter().map(|entry| shown(&part.join(entry))));
            }
        }
    }
    found
}

/// Their paths from the top of the tree. No link is followed.
fn incremental_parts(root: &Path, cache: &str) -> Vec<PathBuf> {
    let walk = WalkDir::new(root.join(cache)).follow_root_links(false).max_depth(DEEPEST_PART);
    let mut folders = walk.into_iter().filter_entry(|entry| entry.file_type().is_dir());
    let mut parts = Vec::new();
    while let Some(folder) = folders.next() {
        let Ok(folder) = folder else { continue };
        let path = folder.path().strip_prefix(root).unwrap_or(folder.path());
        if toolchain::is_incremental(&shown(path)) {
            parts.push(path.to_owned());
            folders.skip_current_dir();
        }
    }
    parts
}

/// The entries of one part that belong to the project's own packages, by their paths within it.
fn own_entries(part: &Path, rule: &OwnWork) -> Vec<String> {
    let entries = WalkDir::new(part).min_depth(1).max_depth(2).into_iter().flatten();
    let mut entries: Vec<_> =
        entries.filter_map(|entry| Some(shown(entry.path().strip_prefix(part).ok()?))).collect();
    let is_own = |record: &&String| {
        let file = part.join(record);
        file.is_file() && fs::read_to_string(file).is_ok_and(|text| !rule.foreign.is_in(&text))
    };
    let records = entries.iter().filter(|entry| rule.record.is_in(entry)).filter(is_own);
    let keys: BTreeSet<_> =
        records.filter_map(|record| Some(rule.record.first(record)?.group?.to_owned())).collect();
    entries.retain(|entry| {
        rule.output.first(entry).and_then(|found| found.group).is_some_and(|key| keys.contains(key))
    });
    entries
}
