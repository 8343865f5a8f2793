//! One file's lines, laid out as rows.

use std::ops::RangeInclusive;

use crate::git::{Change, FileDiff, Glimpse, Line, LineKind, MAX_FILE_BYTES, Status, mode};
use crate::task::Place;

#[derive(Debug)]
pub struct FileRows {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<Line>,
    /// For each line, the one that it replaces or is replaced by.
    pub partners: Vec<Option<u32>>,
    /// The first line of each hunk.
    pub hunks: Vec<usize>,
    /// The header comes first.
    pub rows: Vec<RowKind>,
    /// The largest line number on either side.
    pub highest: u32,
    /// It is only the start of a large file, and the whole has yet to load.
    pub is_glimpse: bool,
}

#[derive(Debug)]
pub enum RowKind {
    Header,
    /// A hunk's heading, or a fact about the file.
    Remark(Box<str>),
    Line(usize),
    /// The old side and the new.
    Pair(Option<usize>, Option<usize>),
}

impl RowKind {
    pub fn lines(&self) -> impl Iterator<Item = usize> + use<> {
        let (first, second) = match *self {
            Self::Header | Self::Remark(_) => (None, None),
            Self::Line(line) => (Some(line), None),
            Self::Pair(old, new) => (old, new.filter(|_| new != old)),
        };
        first.into_iter().chain(second)
    }
}

impl FileRows {
    pub fn new(change: &Change, diff: FileDiff, split: bool) -> Self {
        let facts = facts(change, &diff).into_iter().map(|fact| RowKind::Remark(fact.into()));
        let lines = diff.hunks.last().into_iter().flat_map(|hunk| &hunk.lines);
        let mut body = Self {
            highest: lines.filter_map(|line| line.old.max(line.new)).max().unwrap_or(0),
            is_glimpse: false,
            path: change.path.clone(),
            added: diff.added,
            removed: diff.removed,
            lines: Vec::new(),
            partners: Vec::new(),
            hunks: Vec::new(),
            rows: std::iter::once(RowKind::Header).chain(facts).collect(),
        };
        for hunk in diff.hunks {
            if hunk.old_start > 1 || hunk.new_start > 1 {
                let within = hunk.header.splitn(3, "@@").nth(2).unwrap_or_default();
                body.rows.push(RowKind::Remark(format!("⋯{within}").into()));
            }
            body.add_hunk(hunk.lines, split);
        }
        body
    }

    pub fn of_glimpse(change: &Change, Glimpse { diff, length }: Glimpse, split: bool) -> Self {
        Self { is_glimpse: true, highest: length as u32, ..Self::new(change, diff, split) }
    }

    fn add_hunk(&mut self, mut lines: Vec<Line>, split: bool) {
        let mut at = self.lines.len();
        self.hunks.push(at);
        if at == 0 {
            self.lines = lines;
        } else {
            self.lines.append(&mut lines);
        }
        self.partners.resize(self.lines.len(), None);
        while at < self.lines.len() {
            let run = |from: usize, kind| {
                from..from + self.lines[from..].iter().take_while(|line| line.kind == kind).count()
            };
            let old = run(at, LineKind::Removed);
            let new = run(old.end, LineKind::Added);
            let end = new.end.max(at + 1);
            for (old, new) in old.clone().zip(new.clone()) {
                (self.partners[old], self.partners[new]) = (Some(new as u32), Some(old as u32));
            }
            match old.len().max(new.len()) {
                _ if !split => self.rows.extend((at..end).map(RowKind::Line)),
                0 => self.rows.push(RowKind::Pair(Some(at), Some(at))),
                count => {
                    let pair = |nth| RowKind::Pair(old.clone().nth(nth), new.clone().nth(nth));
                    self.rows.extend((0..count).map(pair));
                }
            }
            at = end;
        }
    }

    /// The row on which each run of changed lines starts.
    pub fn changes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..self.rows.len()).filter(|row| self.is_changed(*row) && !self.is_changed(row - 1))
    }

    /// The run of changed rows that `row` is in, or else that row alone.
    pub fn run_at(&self, row: usize) -> RangeInclusive<usize> {
        let above = (0..=row).rev().take_while(|row| self.is_changed(*row));
        let below = (row..).take_while(|row| self.is_changed(*row));
        above.last().unwrap_or(row)..=below.last().unwrap_or(row)
    }

    fn is_changed(&self, row: usize) -> bool {
        let mut lines = self.rows.get(row).into_iter().flat_map(RowKind::lines);
        lines.any(|at| self.lines[at].kind != LineKind::Context)
    }

    /// The row of a place's line, or of the nearest line that is shown.
    pub fn row_of(&self, place: &Place) -> usize {
        let Some(wanted) = place.line else { return 0 };
        let number = |at: usize| if place.old { self.lines[at].old } else { self.lines[at].new };
        let distances =
            self.rows.iter().enumerate().filter_map(|(row, kind)| {
                Some((kind.lines().find_map(number)?.abs_diff(wanted), row))
            });
        distances.min().map_or(0, |(_, row)| row)
    }
}

/// What happened to a file that its lines cannot show, such as a rename or a new mode.
fn facts(change: &Change, diff: &FileDiff) -> Vec<String> {
    let name = |mode| match mode {
        mode::EXECUTABLE => "executable",
        mode::LINK => "symbolic link",
        mode::SUBMODULE => "submodule",
        _ => "file",
    };
    let (old, new) = (name(change.old_mode), name(change.new_mode));
    let what = match change.status {
        Status::Added => Some(format!("new {new}")),
        Status::Deleted => Some(format!("deleted {old}")),
        _ => (old != new)
            .then(|| format!("mode {:o} → {:o} ({new})", change.old_mode, change.new_mode)),
    };
    let renamed = change.old_path.as_ref().map(|path| format!("renamed from {path}"));
    let binary = diff.binary.then(|| "binary: its contents are not shown".into());
    let large = diff.too_large.then(|| format!("over {} MiB: not shown", MAX_FILE_BYTES >> 20));
    let is_edited =
        change.old_blob.as_ref().zip(change.new_blob.as_ref()).is_some_and(|(old, new)| old != new);
    let has_no_lines = diff.hunks.is_empty() && !diff.binary && !diff.too_large;
    let spaced = (is_edited && has_no_lines).then(|| "only whitespace changed".into());
    [renamed, what, binary, large, spaced].into_iter().flatten().collect()
}
