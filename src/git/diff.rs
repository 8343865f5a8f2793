//! What differs between two trees: which files, and then, file by file, which lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{DiffOptions, Patch, Tree};
use serde::{Deserialize, Serialize};

use super::command::{path, shown};
use super::error::Result;
use super::reader::{Reader, mode_of, oid};
use crate::syntax::paths;
use crate::task::Oid;

/// A file larger than this is reported as changed, without its lines.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// Comparing takes over 100 bytes a line, so the supervisor compares no more lines than this at once.
const MOST_LINES: usize = 150_000;

/// The modes that git records.
pub mod mode {
    /// The mode of the side of a change on which the file does not exist.
    pub const ABSENT: u32 = 0;
    pub const FILE: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const LINK: u32 = 0o120_000;
    pub const SUBMODULE: u32 = 0o160_000;
    pub const FOLDER: u32 = 0o040_000;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
}

/// One changed file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    /// Where a renamed file was.
    pub old_path: Option<String>,
    pub status: Status,
    pub old_mode: u32,
    pub new_mode: u32,
    pub old_blob: Option<Oid>,
    pub new_blob: Option<Oid>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDiff {
    pub binary: bool,
    /// One side is over [`MAX_FILE_BYTES`], or the lines were too many to list.
    pub too_large: bool,
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// `@@ -1,3 +1,4 @@ fn name`
    pub header: String,
    pub old_start: u32,
    pub new_start: u32,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// Without its line ending.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

/// Whether lines that differ only in their whitespace count as changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Whitespace {
    #[default]
    Counts,
    Ignored,
}

/// A file on one side of a [`Delta`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Side {
    pub mode: u32,
    pub id: git2::Oid,
}

/// A path that differs, with its exact bytes and before renames are looked for.
pub(crate) struct Delta {
    pub path: PathBuf,
    pub old: Option<Side>,
    pub new: Option<Side>,
}

impl FileDiff {
    pub(crate) fn between(
        old: &[u8],
        new: &[u8],
        context: u32,
        whitespace: Whitespace,
    ) -> Result<Self> {
        let patch = compare(old, new, context, whitespace)?;
        let (_, added, removed) = patch.line_stats()?;
        let hunks = (0..patch.num_hunks()).map(|at| hunk(&patch, at)).collect::<Result<_>>()?;
        let binary = patch.delta().flags().is_binary();
        Ok(Self { binary, too_large: false, added, removed, hunks })
    }

    /// Only the counts. If the lines between the shared ends are still too many, all count as changed.
    fn counted(old: &[u8], new: &[u8]) -> Result<Self> {
        let [old, new] = without_shared_ends(old, new);
        let (_, added, removed) = match are_too_long(old, new) {
            true => (0, lines(new).count(), lines(old).count()),
            false => compare(old, new, 0, Whitespace::Counts)?.line_stats()?,
        };
        Ok(Self { too_large: true, added, removed, ..Self::default() })
    }
}

impl Change {
    /// Its path and, if it was renamed, the one before.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.old_path.iter().chain([&self.path])
    }

    /// Whether it is the file at `path`, or lies in that folder, on either side.
    pub fn is_within(&self, path: &str) -> bool {
        let folder = path.trim_end_matches('/');
        folder.is_empty() || self.paths().any(|own| paths::is_within(own, folder))
    }

    /// Whether the work has a plain file here, as opposed to a link, a submodule or nothing.
    pub fn leaves_a_file(&self) -> bool {
        matches!(self.new_mode, mode::FILE | mode::EXECUTABLE)
    }
}

impl From<Delta> for Change {
    fn from(Delta { path, old, new }: Delta) -> Self {
        Self {
            path: shown(&path),
            old_path: None,
            status: match (old, new) {
                (None, _) => Status::Added,
                (_, None) => Status::Deleted,
                _ => Status::Modified,
            },
            old_mode: old.map_or(mode::ABSENT, |side| side.mode),
            new_mode: new.map_or(mode::ABSENT, |side| side.mode),
            old_blob: old.map(|side| oid(side.id)),
            new_blob: new.map(|side| oid(side.id)),
        }
    }
}

impl Reader {
    /// The files that differ, sorted by path. The cost follows the change and not the tree.
    pub fn changes(&self, base: &Oid, new: &Oid) -> Result<Vec<Change>> {
        let changes = self.deltas(base, new)?.into_iter().map(Change::from).collect();
        let mut changes = self.pair_renames(changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// The changed lines of one file. Attributes play no part, so a change cannot hide itself.
    pub fn hunks(&self, change: &Change, context: u32, whitespace: Whitespace) -> Result<FileDiff> {
        let Some((old, new)) = self.contents(change)? else {
            return Ok(FileDiff { too_large: true, ..FileDiff::default() });
        };
        FileDiff::between(&old, &new, context, whitespace)
    }

    /// Like [`Self::hunks`] without context, in bounded memory: a very long file has only its counts.
    pub fn bounded_hunks(&self, change: &Change) -> Result<FileDiff> {
        match self.contents(change)? {
            None => Ok(FileDiff { too_large: true, ..FileDiff::default() }),
            Some((old, new)) if are_too_long(&old, &new) => FileDiff::counted(&old, &new),
            Some((old, new)) => FileDiff::between(&old, &new, 0, Whitespace::Counts),
        }
    }

    /// libgit2's own tree diff visits every file, so this one skips the folders that are equal.
    pub(crate) fn deltas(&self, base: &Oid, new: &Oid) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        self.descend([Some(self.tree(base)?), Some(self.tree(new)?)], Path::new(""), &mut deltas)?;
        Ok(deltas)
    }

    fn descend(
        &self,
        trees: [Option<Tree<'_>>; 2],
        folder: &Path,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let mut names = BTreeMap::<Vec<u8>, [Option<Side>; 2]>::new();
        for (side, tree) in trees.iter().enumerate() {
            for entry in tree.iter().flatten() {
                let sides = names.entry(entry.name_bytes().to_vec()).or_default();
                sides[side] = Some(Side { mode: mode_of(&entry), id: entry.id() });
            }
        }
        for (name, sides) in names.into_iter().filter(|(_, [old, new])| old != new) {
            let path = folder.join(path(&name));
            let [old, new] = sides.map(|side| side.filter(|side| side.mode == mode::FOLDER));
            if old.or(new).is_some() {
                let open = |side: Option<Side>| side.map(|it| self.repository.find_tree(it.id));
                self.descend([open(old).transpose()?, open(new).transpose()?], &path, deltas)?;
            }
            let [old, new] = sides.map(|side| side.filter(|side| side.mode != mode::FOLDER));
            if old.or(new).is_some() {
                deltas.push(Delta { path, old, new });
            }
        }
        Ok(())
    }

    /// A blob's content, unless it is larger than `limit`.
    pub(crate) fn blob_within(&self, blob: &Oid, limit: usize) -> Result<Option<Vec<u8>>> {
        if self.size_of(blob)? > limit {
            return Ok(None);
        }
        Ok(Some(self.repository.find_blob(self.id(blob)?)?.content().to_vec()))
    }

    pub(crate) fn size_of(&self, blob: &Oid) -> Result<usize> {
        Ok(self.repository.odb()?.read_header(self.id(blob)?)?.0)
    }

    /// Both sides of a change, unless one is too large.
    pub(super) fn contents(&self, change: &Change) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let side = |blob: &Option<Oid>, mode| match blob {
            None => Ok(Some(Vec::new())),
            Some(_) if change.old_blob == change.new_blob => Ok(Some(Vec::new())),
            Some(id) if mode == mode::SUBMODULE => {
                Ok(Some(format!("Subproject commit {id}\n").into()))
            }
            Some(id) => self.blob_within(id, MAX_FILE_BYTES),
        };
        Ok(side(&change.old_blob, change.old_mode)?.zip(side(&change.new_blob, change.new_mode)?))
    }
}

pub(super) fn compare<'a>(
    old: &'a [u8],
    new: &'a [u8],
    context: u32,
    whitespace: Whitespace,
) -> Result<Patch<'a>> {
    let mut options = DiffOptions::new();
    options.context_lines(context).indent_heuristic(true);
    options.ignore_whitespace(whitespace == Whitespace::Ignored);
    Ok(Patch::from_buffers(old, None, new, None, Some(&mut options))?)
}

pub(super) fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// Whether two texts have too many lines to compare. Binary files are never compared by line.
pub(super) fn are_too_long(old: &[u8], new: &[u8]) -> bool {
    let sides = [old, new];
    let feeds = sides.iter().flat_map(|side| memchr::memchr_iter(b'\n', side));
    feeds.take(MOST_LINES + 1).count() > MOST_LINES
        && sides.iter().all(|side| !side.iter().take(8000).any(|byte| *byte == 0))
}

/// Both texts, less the lines that they both start or end with.
fn without_shared_ends<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    fn shared_length<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let head = shared_length(lines(old).zip(lines(new)));
    let [old, new] = [old, new].map(|text| &text[head..]);
    let tail = shared_length(lines(old).rev().zip(lines(new).rev()));
    [old, new].map(|text| &text[..text.len() - tail])
}

pub(super) fn line_kind(origin: char) -> Option<LineKind> {
    match origin {
        ' ' => Some(LineKind::Context),
        '+' => Some(LineKind::Added),
        '-' => Some(LineKind::Removed),
        _ => None,
    }
}

fn hunk(patch: &Patch<'_>, at: usize) -> Result<Hunk> {
    let one_line = |bytes| String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned();
    let (hunk, count) = patch.hunk(at)?;
    let mut lines = Vec::with_capacity(count);
    for number in 0..count {
        let line = patch.line_in_hunk(at, number)?;
        if let Some(kind) = line_kind(line.origin()) {
            let text = one_line(line.content());
            lines.push(Line { kind, old: line.old_lineno(), new: line.new_lineno(), text });
        }
    }
    let header = one_line(hunk.header());
    Ok(Hunk { header, old_start: hunk.old_start(), new_start: hunk.new_start(), lines })
}
