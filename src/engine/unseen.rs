//! The checkout's uncommitted files that a brief relies on, which its Worker will not see.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use super::Caller;
use super::reading::Candidate;
use crate::brief::{Brief, Scope};
use crate::evidence;
use crate::syntax::{paths, shell};
use crate::task::Oid;

/// How many files a warning names.
const NAMED: usize = 5;
/// How many of a brief's words are looked for in the checkout.
const MOST_WORDS: usize = 500;
/// Where a runner that is given no path finds its tests, besides next to the code.
const TEST_FOLDERS: [&str; 4] = ["tests", "test", "__tests__", "spec"];

/// For each candidate, a warning if it relies on something uncommitted.
pub(super) async fn warnings(
    caller: &Caller,
    target: &str,
    tip: &Oid,
    candidates: &[Candidate],
) -> Vec<Option<String>> {
    if !caller.repo.current_branch().is_ok_and(|branch| branch == target) {
        return vec![None; candidates.len()];
    }
    let needs: Vec<_> =
        candidates.iter().map(|one| Reliance::of(caller, tip, &one.brief)).collect();
    let within = needs.iter().map(Reliance::places).collect::<Option<Vec<_>>>().unwrap_or_default();
    let within: Vec<_> = within.into_iter().flatten().unique().collect();
    let mut uncommitted = caller.repo.uncommitted(&within).await.unwrap_or_default();
    // Briefs and settings are not meant for the Worker.
    uncommitted.retain(|path| {
        let file = Some(caller.repo.checkout().join(path));
        !path.starts_with(".briefdeck/") && candidates.iter().all(|one| one.source != file)
    });
    needs.iter().map(|needs| needs.warning(&uncommitted)).collect()
}

/// What one brief relies on.
struct Reliance {
    scope: Scope,
    /// The files that its text names, and the files and folders that its checks do.
    named: BTreeSet<String>,
    /// Where its checks would find tests of their own accord.
    searched: BTreeSet<String>,
}

impl Reliance {
    fn of(caller: &Caller, tip: &Oid, brief: &Brief) -> Self {
        let checkout = caller.repo.checkout();
        let scope = Scope::new(&brief.scope);
        let mut named: BTreeSet<_> = mentions(&brief.worker_text).collect();
        named.retain(|path| checkout.join(path).is_file());
        let mut searches = false;
        for check in brief.checks.iter().chain(&brief.held_out) {
            let reach = evidence::reach_at(&caller.repo, tip, check).unwrap_or_default();
            let mut own = reach.named.clone();
            own.extend(operands(check).into_iter().filter(|path| checkout.join(path).exists()));
            searches |= reach.nature() == evidence::Nature::Tests
                && !own.iter().any(|path| paths::is_test(path));
            named.extend(own);
        }
        let mut searched = BTreeSet::new();
        if searches {
            let beside = scope.roots().into_iter().flatten().map(paths::folder);
            let folders = beside.map(|folder| folder.trim_end_matches('/')).chain(TEST_FOLDERS);
            searched.extend(folders.filter(|folder| !folder.is_empty()).map(str::to_owned));
        }
        Self { scope, named, searched }
    }

    /// Where git need look, unless that is everywhere.
    fn places(&self) -> Option<Vec<PathBuf>> {
        let others = self.named.iter().chain(&self.searched).map(String::as_str);
        Some(self.scope.roots()?.into_iter().chain(others).map(PathBuf::from).collect())
    }

    fn includes(&self, path: &str) -> bool {
        let is_in =
            |places: &BTreeSet<String>| places.iter().any(|place| paths::is_within(path, place));
        self.scope.contains(path)
            || is_in(&self.named)
            || is_in(&self.searched) && paths::is_named_as_test(path)
    }

    fn warning(&self, uncommitted: &[String]) -> Option<String> {
        let paths = uncommitted.iter().filter(|path| self.includes(path));
        // Those that are named outright matter most.
        let paths: Vec<_> = paths.sorted_by_key(|path| !self.named.contains(*path)).collect();
        let mut list = paths.chunks(NAMED).next()?.iter().join(", ");
        if paths.len() > NAMED {
            list += &format!(" and {} more", paths.len() - NAMED);
        }
        Some(format!(
            "The Worker will not see your uncommitted edits to {list}. If it should, commit them first, or take them along with --uncommitted."
        ))
    }
}

/// The words of a text that could be files.
fn mentions(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;:#*".contains(c));
    let words = words.map(|word| word.trim_end_matches(['.', '!', '?']));
    let words = words.filter(|word| word.contains(['.', '/'])).unique().take(MOST_WORDS);
    words.filter_map(|word| paths::resolve("", word))
}

/// The words of a check that could be paths, from the top. Those of the tree are in its reach too.
fn operands(check: &str) -> Vec<String> {
    let mut folder = String::new();
    let mut found = Vec::new();
    for command in shell::read(check) {
        if command.program() == "cd" {
            let inner = command.operands().next().and_then(|inner| paths::resolve(&folder, inner));
            folder = inner.unwrap_or(folder);
            continue;
        }
        // A program without a slash is found on PATH.
        let words = command.words.iter().enumerate();
        let words = words.filter(|(at, word)| *at > 0 || word.contains('/')).map(|(_, word)| word);
        let words = words.chain(&command.inputs).filter_map(|word| word.split("::").next());
        let words = words.filter_map(|word| paths::resolve(&folder, word.rsplit('=').next()?));
        found.extend(words.filter(|path| *path != folder && !path.is_empty()));
    }
    found
}
