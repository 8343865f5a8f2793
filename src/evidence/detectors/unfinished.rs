//! Work that is not all there: by the Worker's own word, or by what it left behind.

use super::Detections;
use crate::brief::{Brief, Scope};
use crate::evidence::facts::{ChangeSet, ConflictFate, File, FilePurpose, Leftovers};
use crate::syntax::paths;
use crate::task::{Check, Claim, Flag, FlagKind};

/// How many ignored files are named for one reason.
const NAMED: usize = 3;

pub fn by_claim(claim: &Claim) -> Option<Flag> {
    let detail = if claim.timed_out {
        "The Worker ran out of time before it finished."
    } else if claim.incomplete {
        "The Worker says that its work is incomplete."
    } else if claim.unclear {
        "The Worker did not say that it had finished: its reply has no clear `WORK_RESULT` line."
    } else {
        return None;
    };
    Some(incomplete(detail))
}

pub fn inspect(
    work: &ChangeSet,
    leftovers: &Leftovers,
    brief: &Brief,
    checks: &[Check],
    found: &mut Detections,
) {
    found.flags.extend(leftovers.submodules.iter().map(|path| {
        incomplete(format!("The submodule {path} holds work that no snapshot can carry, so it was not tested and will not land."))
    }));
    found.notes.extend(leftovers.set_aside.iter().map(|name| set_aside(name)));
    conflicts(work, leftovers, found);
    ignored(&leftovers.ignored, brief, checks, found);
}

fn set_aside(name: &str) -> Flag {
    let place = match name.strip_prefix("refs/heads/") {
        Some(branch) => format!("on the branch {branch}"),
        None => "in a stash".to_owned(),
    };
    incomplete(format!(
        "The Worker left changes {place}. They are no part of the work, and go with the workspace."
    ))
}

/// For example, the work leaves `<<<<<<< HEAD` in a file. A conflict without markers that has been
/// settled gets a note, since the diff does not show that there was a choice.
fn conflicts(work: &ChangeSet, leftovers: &Leftovers, found: &mut Detections) {
    let markers = work.files.iter().filter_map(|file| Some((file.path(), Some(marker(file)?))));
    let mut marked: Vec<_> = markers.collect();
    for (path, fate) in &leftovers.conflicts {
        let conflicted = |end: &str| {
            incomplete(format!("{path} conflicted with the target{end}")).at(path, None)
        };
        match fate {
            ConflictFate::StillMarked if marked.iter().any(|(other, _)| other == path) => {}
            ConflictFate::StillMarked => marked.push((path, None)),
            ConflictFate::Untouched(account) => {
                found.flags.push(conflicted(&format!(", and is as git left it. {account}")));
            }
            ConflictFate::Changed => found
                .notes
                .push(conflicted(" in a way that leaves no markers, and has been changed since.")),
        }
    }
    for (path, line) in marked {
        found.flags.push(incomplete(format!("{path} still has conflict markers.")).at(path, line));
    }
}

/// The line of a file's first new conflict marker. A test's data may hold some on purpose.
fn marker(file: &File) -> Option<u32> {
    let is_code = |line: &u32| {
        file.new.as_ref().is_some_and(|new| !new.is_quoted(new.line_span(*line).start))
    };
    file.conflict.filter(|line| file.purpose != FilePurpose::Test || is_code(line))
}

/// For example, the brief asks for `db/002.sql`, which `*.sql` in `.gitignore` keeps out of the work.
fn ignored(ignored: &[String], brief: &Brief, checks: &[Check], found: &mut Detections) {
    let scope = Scope::new(&brief.scope);
    let failures: Vec<_> = checks.iter().filter(|check| !check.rerun.passed()).collect();
    let mut others = Vec::new();
    for path in ignored {
        let stem = paths::name(path).rsplit_once('.').map_or(paths::name(path), |(stem, _)| stem);
        let stem = if stem.is_empty() { paths::name(path) } else { stem };
        let asked_for =
            brief.scope.iter().find(|entry| paths::is_within(entry.trim_end_matches('/'), path));
        if let Some(entry) = asked_for {
            found.flags.push(left_out(entry, "though the brief names it"));
        } else if failures.iter().any(|check| !check.held_out && check.rerun.excerpt.contains(stem))
        {
            found.flags.push(left_out(path, "and a check that failed names it"));
        } else if !failures.is_empty() || scope.names(path) {
            others.push(path);
        }
    }
    for path in others.into_iter().take(NAMED) {
        if failures.is_empty() {
            found.notes.push(left_out(path, "though it lies in the scope"));
        } else {
            found.flags.push(left_out(path, "which may be why a check failed"));
        }
    }
}

fn left_out(path: &str, because: &str) -> Flag {
    incomplete(format!(
        "{path} is ignored by git and so no part of the work, {because}. `git add --force` would keep it."
    ))
}

fn incomplete(detail: impl Into<String>) -> Flag {
    Flag::new(FlagKind::Incomplete, detail)
}
