//! Changes that the brief did not allow, and changes that it asked for in vain.

use std::collections::BTreeSet;

use super::Detections;
use crate::brief::Scope;
use crate::evidence::facts::{Facts, File, FilePurpose, Unread};
use crate::git::Status;
use crate::syntax::pattern::Pattern;
use crate::syntax::{paths, toolchain};
use crate::task::{Attempt, Flag, FlagKind};

/// For example, the brief names `src/cart.py`, and the work also edits `src/billing.py`.
pub fn trespasses(Facts { work, named, forbidden, .. }: &Facts, found: &mut Detections) {
    let entries = named.concat();
    let scope = Scope::new(&entries);
    let forbidden = Scope::new(&forbidden.concat());
    // A broad folder or glob does not ask for a change to an agent's settings.
    let is_settings = |entry: &&String| {
        let entry = entry.trim_start_matches("./");
        paths::is_agent_settings(entry) || paths::is_agent_settings(&format!("{entry}/"))
    };
    let settings = Scope::new(&entries.iter().filter(is_settings).cloned().collect::<Vec<_>>());
    let is_spelled_out =
        |path: &str| entries.iter().any(|entry| entry.trim_start_matches("./") == path);
    let does_the_work = work.files.iter().any(|file| file.in_scope);
    // A release folds the fragments into the changelog, and deletes them.
    let is_release = work.files.iter().any(|file| is_changelog_entry(file) && !file.is_new());
    let mut environments = BTreeSet::new();
    for file in &work.files {
        if let Some(Unread::Installed(folder)) = &file.unread {
            let detail =
                format!("{folder} holds installed packages, which would land with the work.");
            let flag = Flag::new(FlagKind::Scope, detail).at(file.path(), None);
            found.flags.extend(environments.insert(folder).then_some(flag));
            continue;
        }
        let old = file.change.old_path.as_deref().map(|path| (path, file.old_purpose));
        for (path, purpose) in [(file.path(), file.purpose)].into_iter().chain(old) {
            let is_kept = file.change.status != Status::Deleted && path == file.path();
            let is_test =
                purpose == FilePurpose::Test && !file.off_limits || file.changes_only_tests();
            let is_folded = is_release && !is_kept && is_changelog(path) && !file.off_limits;
            let (is_flag, fact) = if paths::is_agent_settings(path) {
                (!settings.names(path), ", and it steers Briefdeck or an agent")
            } else if forbidden.names(path) && !is_spelled_out(path) {
                (true, ", though the brief puts it out of scope")
            } else if scope.contains(path)
                || is_test
                || is_kept && is_changelog_entry(file)
                || is_folded
            {
                // What became of an old test is for `altered` to say.
                continue;
            } else if file.is_lockfile && paths::name(path) == paths::name(file.path()) {
                (false, " outside the scope, as a lockfile does with its manifest")
            } else if is_kept && does_the_work && is_document(file) {
                (false, " outside the scope, as a document may with the work")
            } else if does_the_work && is_grown_companion(file) {
                (false, " outside the scope, but only adds to what goes with the work")
            } else {
                (true, " outside the scope")
            };
            let detail = format!("{path} {}{fact}.", what_happened(file, path));
            found.add(is_flag, Flag::new(FlagKind::Scope, detail).at(file.path(), None));
        }
    }
}

fn what_happened(file: &File, path: &str) -> &'static str {
    match file.change.status {
        Status::Added => "was added",
        Status::Deleted => "was deleted",
        Status::Modified => "changed",
        Status::Renamed if path == file.path() => "was moved here",
        Status::Renamed => "was moved away",
    }
}

fn is_changelog_entry(file: &File) -> bool {
    is_changelog(file.path())
        && file.new.is_none()
        && !file.off_limits
        && file.change.status != Status::Deleted
        && file.stat.removed <= file.stat.added
}

/// A changelog, or a fragment from which release notes are made.
fn is_changelog(path: &str) -> bool {
    static CHANGELOG: Pattern = Pattern::new(
        r"(?xi) (?:^|/)(?:change[_-]?log|changes|history|news|release[_-]?notes|releases?|whats[_-]?new)
            (?:[_-][\w.-]+)?(?:\.(?:md|markdown|rst|txt|adoc))?$
        | (?:^|/)(?:\.changesets?|\.?changes|\.?changelogs?(?:\.d)?|news(?:\.d|fragments)?|release[_-]?notes)/.*
            (?:\.(?:md|rst|txt|ya?ml|feature|bugfix|fix|doc|removal|misc)|/\d+)$",
    );
    CHANGELOG.is_in(path)
}

/// Prose for a reader. A licence binds, and text elsewhere may be a template or a prompt.
fn is_document(file: &File) -> bool {
    static DOCUMENT: Pattern = Pattern::new(
        r"(?xi) (?:^[^/]*|(?:^|/)(?:docs?|documentation|man|manual|guides?|book|wiki|website|site)/.*)\.(?:mdx?|markdown|rst|adoc)$
        | (?:^|/)(?:docs?|man)/.*\.(?:txt|png|svg|gif|\d)$ | (?:^|/)(?:readme|authors|contributors|thanks)(?:[._-][a-z-]+)?(?:\.(?:md|rst|txt))?$",
    );
    static BINDING: Pattern = Pattern::new(r"(?i)licen[cs]e|copying|notice|security");
    let path = file.path();
    DOCUMENT.is_in(path)
        && file.new.is_none()
        && !file.off_limits
        && !BINDING.is_in(paths::name(path))
        && !toolchain::lists_dependencies(path)
}

/// A benchmark or a list of ignored files that lost nothing. Neither is part of the product.
fn is_grown_companion(file: &File) -> bool {
    static COMPANION: Pattern = Pattern::new(r"^bench(?:es|marks?)?/|(?:^|/)\.gitignore$");
    let path = file.path();
    COMPANION.is_in(path)
        && matches!(file.change.status, Status::Added | Status::Modified)
        && file.stat.removed == 0
        && (file.new.is_some() || paths::name(path) == ".gitignore")
        && file.purpose == FilePurpose::Code
}

/// For example, the brief says to raise a limit in three files, and the work raises it in two.
pub fn untouched(Facts { work, named, .. }: &Facts) -> Vec<Flag> {
    let is_untouched = |aliases: &&Vec<String>| {
        let is_file = paths::name(&aliases[0]).trim_start_matches('.').contains('.')
            && !aliases[0].contains(['*', '{']);
        let own = Scope::new(aliases);
        is_file
            && !work.files.iter().any(|file| own.names(file.path()) || own.names(file.old_path()))
    };
    let note = |aliases: &Vec<String>| {
        let path = aliases[0].trim_start_matches("./");
        Flag::new(
            FlagKind::Incomplete,
            format!("The brief names {path}, and the work does not touch it."),
        )
    };
    named.iter().filter(|_| !work.files.is_empty()).filter(is_untouched).map(note).collect()
}

/// For example, the Worker follows an absolute path into the user's checkout, and edits a file there.
pub fn strayed(attempt: &Attempt) -> impl Iterator<Item = Flag> {
    attempt.strayed.iter().map(|path| {
        let detail = format!("{path} changed in the user's own checkout while the Worker ran.");
        Flag::new(FlagKind::Scope, detail)
    })
}
