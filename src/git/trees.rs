//! Making trees and commits without a worktree.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

use super::command::{message_bytes, text};
use super::diff::mode;
use super::error::Result;
use super::patch::quoted;
use super::reader::{Reader, mode_of};
use super::repo::Repo;
use crate::task::Oid;

const NAME: &str = "Briefdeck";
const EMAIL: &str = "briefdeck@localhost";

const NO_LINES: &str = "Both sides changed it, and it is binary or otherwise has no lines to merge. \
                        The target's version was left.";

/// What to put at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Remove,
    /// The content as git stores it. An executable file stays executable.
    Content(Vec<u8>),
    /// What another commit has at that path: a file with its mode, a folder, or nothing.
    From(Oid),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean(Oid),
    /// `tree` has conflict markers in `files`, except in those that are `unmarked`.
    Conflict {
        files: Vec<String>,
        tree: Oid,
        /// Paths whose conflict no marker can show, each with a sentence that says what happened.
        unmarked: BTreeMap<String, String>,
    },
}

impl Repo {
    /// A child of `commit` with these edits, under no ref. The same edits give the same commit.
    pub async fn overlay(&self, commit: &Oid, edits: &[(String, Edit)]) -> Result<Oid> {
        let script = self.import_script(commit, edits)?;
        self.git().args(["fast-import", "--quiet", "--done"]).input(script).oid().await
    }

    /// `fast-import` rewrites only the folders on the way to an edit, where an index has them all.
    fn import_script(&self, commit: &Oid, edits: &[(String, Edit)]) -> Result<Vec<u8>> {
        const BRANCH: &str = "refs/briefdeck/overlay";
        let reader = self.reader()?;
        let (mut removals, mut writes) = (String::new(), Vec::new());
        for (path, edit) in edits {
            let entry_in = |commit| reader.entry(commit, Path::new(path));
            let name = quoted(path.trim_end_matches('/'));
            removals += &format!("D {name}\n");
            match edit {
                Edit::Remove => {}
                Edit::From(other) => {
                    if let Some(entry) = entry_in(other)? {
                        writes.extend(
                            format!("M {:06o} {} {name}\n", mode_of(&entry), entry.id()).bytes(),
                        );
                    }
                }
                Edit::Content(content) => {
                    let old = entry_in(commit)?.map(|entry| mode_of(&entry));
                    let mode = old.filter(|old| *old == mode::EXECUTABLE).unwrap_or(mode::FILE);
                    writes.extend(
                        format!("M {mode:o} inline {name}\ndata {}\n", content.len()).bytes(),
                    );
                    writes.extend(content.iter().chain(b"\n"));
                }
            }
        }
        let head = format!(
            "commit {BRANCH}\nmark :1\ncommitter {NAME} <{EMAIL}> 0 +0000\ndata 8\nOverlay\nfrom {commit}\n"
        );
        // Resetting the branch before the end keeps it from ever being written.
        let end = format!("\nget-mark :1\nreset {BRANCH}\n\ndone\n");
        Ok([head.as_bytes(), removals.as_bytes(), &writes, end.as_bytes()].concat())
    }

    /// Makes on the commit `onto` the change that leads from `base` to `snapshot`.
    pub async fn apply(&self, base: &Oid, snapshot: &Oid, onto: &Oid) -> Result<Merge> {
        let (ours, theirs) = (self.tree_of(onto)?, self.tree_of(snapshot)?);
        if self.tree_of(base)? == ours {
            return Ok(Merge::Clean(theirs));
        }
        // As children of `base` they have it for their merge base: git 2.39 has no option for that.
        let (ours, theirs) = tokio::try_join!(
            self.commit_tree(&ours, base, "The target"),
            self.commit_tree(&theirs, base, "The work")
        )?;
        let merge = self
            .git()
            .args(["merge-tree", "--write-tree", "-z", "--name-only"])
            .env("LC_ALL", "C")
            .args([ours.as_str(), theirs.as_str()]);
        let output = merge.run_expecting(&[0, 1]).await?;
        let mut fields = output.stdout.split(|byte| *byte == 0).map(String::from_utf8_lossy);
        let Some(tree) = fields.next().filter(|tree| !tree.is_empty()).map(Oid::new) else {
            let (command, output) = ("merge-tree".to_owned(), text(&output.stderr));
            return Err(super::Error::Failed { command, output });
        };
        if output.status.success() {
            return Ok(Merge::Clean(tree));
        }
        let fields = &mut fields.map(String::from);
        let mut files: Vec<_> = fields.take_while(|file| !file.is_empty()).collect();
        let mut unmarked = structural_conflicts(fields);
        for account in unmarked.values_mut() {
            *account = account.replace(&format!(" {ours}"), " the target");
            *account = account.replace(&format!(" {theirs}"), " the work");
        }
        let reader = self.reader()?;
        for file in files.iter().filter(|file| !reader.has_conflict_markers(&tree, file)) {
            unmarked.entry(file.clone()).or_insert_with(|| NO_LINES.to_owned());
        }
        files = files.into_iter().chain(unmarked.keys().cloned()).unique().collect();
        Ok(Merge::Conflict { files, tree, unmarked })
    }

    /// A commit in Briefdeck's own name, with no hook and no signature.
    pub async fn commit_tree(&self, tree: &Oid, parent: &Oid, message: &str) -> Result<Oid> {
        self.git()
            .env("GIT_AUTHOR_NAME", NAME)
            .env("GIT_AUTHOR_EMAIL", EMAIL)
            .env("GIT_COMMITTER_NAME", NAME)
            .env("GIT_COMMITTER_EMAIL", EMAIL)
            .args(["commit-tree", "--no-gpg-sign", "-p", parent.as_str(), tree.as_str()])
            .input(message_bytes(message))
            .oid()
            .await
    }
}

impl Reader {
    /// Whether a file has a marker that [`Repo::apply`] left, which ends with a commit's id.
    pub fn has_conflict_markers(&self, commit: &Oid, path: &str) -> bool {
        let content = self.read(commit, path).ok().flatten().unwrap_or_default();
        content.split(|byte| *byte == b'\n').any(is_marker)
    }

    /// Whether two commits have the same at `path`, which may be nothing.
    pub fn is_same_at(&self, one: &Oid, other: &Oid, path: &str) -> Result<bool> {
        let held = |commit| -> Result<_> {
            Ok(self.entry(commit, Path::new(path))?.map(|entry| (entry.id(), entry.filemode())))
        };
        Ok(held(one)? == held(other)?)
    }
}

/// Reads `merge-tree`'s messages, each a count, that many paths, a type and a sentence. It keeps
/// those about a deletion, a rename or a change of type.
fn structural_conflicts(fields: &mut impl Iterator<Item = String>) -> BTreeMap<String, String> {
    let mut conflicts = BTreeMap::new();
    while let Some(count) = fields.next().and_then(|count| count.parse().ok()) {
        let paths: Vec<_> = fields.take(count).collect();
        let Some((kind, sentence)) = fields.next_tuple() else { break };
        let is_of_content = ["CONFLICT (contents)", "CONFLICT (binary)"].contains(&kind.as_str());
        if kind.starts_with("CONFLICT") && !is_of_content {
            let sentence = sentence.split_once("): ").map_or(sentence.as_str(), |parts| parts.1);
            let sentence = sentence.split_whitespace().join(" ");
            conflicts.extend(paths.into_iter().map(|path| (path, sentence.clone())));
        }
    }
    conflicts
}

fn is_marker(line: &[u8]) -> bool {
    let signs = line.iter().take_while(|byte| b"<>".contains(byte)).count();
    let label = line[signs..].strip_prefix(b" ").and_then(|label| label.get(..40));
    signs > 0 && label.is_some_and(|label| label.iter().all(u8::is_ascii_hexdigit))
}
