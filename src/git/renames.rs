//! Telling a moved file from one deleted and another added.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::diff::{Change, Status, mode};
use super::reader::Reader;
use crate::task::Oid;

/// With more pairs than this to compare, only files of the same name are compared.
const MAX_PAIRS: usize = 10_000;

/// A larger file counts as renamed only if it is unchanged.
const MAX_COMPARED_BYTES: usize = 1 << 20;

/// The share of its bytes that a file must keep, as in git.
const MIN_PERCENT: usize = 50;

/// How many bytes of a file are in each of its distinct lines.
struct Fingerprint {
    lines: HashMap<u64, usize>,
    size: usize,
}

impl Fingerprint {
    fn of(content: &[u8]) -> Self {
        let mut lines = HashMap::new();
        for line in content.split_inclusive(|byte| *byte == b'\n') {
            let mut hasher = DefaultHasher::new();
            line.hash(&mut hasher);
            *lines.entry(hasher.finish()).or_default() += line.len();
        }
        Self { lines, size: content.len() }
    }

    fn percent_shared(&self, other: &Self) -> usize {
        let shared =
            |(line, bytes): (_, &usize)| other.lines.get(line).map_or(0, |it| *it.min(bytes));
        self.lines.iter().map(shared).sum::<usize>() * 100 / self.size.max(other.size).max(1)
    }
}

/// The deleted and added files that are not yet paired, and every other change.
struct Pairing {
    deleted: Vec<Option<Change>>,
    added: Vec<Option<Change>>,
    settled: Vec<Change>,
}

impl Pairing {
    fn pair(&mut self, old: usize, new: usize) {
        if self.added[new].is_some()
            && let Some(old) = self.deleted[old].take()
            && let Some(new) = self.added[new].take()
        {
            let Change { path, old_mode, old_blob, .. } = old;
            let status = Status::Renamed;
            self.settled.push(Change { old_path: Some(path), status, old_mode, old_blob, ..new });
        }
    }

    /// The unpaired files, as positions, in groups that agree on `key`.
    fn groups<K: Hash + Ord>(&self, key: impl Fn(&Change) -> K) -> Vec<[Vec<usize>; 2]> {
        let mut groups = HashMap::<K, [Vec<usize>; 2]>::new();
        for (side, changes) in [&self.deleted, &self.added].into_iter().enumerate() {
            for (at, change) in changes.iter().enumerate() {
                if let Some(change) = change {
                    groups.entry(key(change)).or_default()[side].push(at);
                }
            }
        }
        groups.into_values().filter(|[old, new]| !old.is_empty() && !new.is_empty()).collect()
    }

    fn pair_identical<K: Hash + Ord>(&mut self, key: impl Fn(&Change) -> K) {
        for [old, new] in self.groups(|change| (blob(change).map(Oid::to_string), key(change))) {
            old.into_iter().zip(new).for_each(|(old, new)| self.pair(old, new));
        }
    }

    fn pair_similar<K: Hash + Ord>(&mut self, reader: &Reader, key: impl Fn(&Change) -> K) {
        for [old, new] in self.groups(key) {
            if old.len() * new.len() > MAX_PAIRS {
                continue;
            }
            let old: Vec<_> = fingerprints(reader, &self.deleted, old).collect();
            let mut scores = Vec::new();
            for (new, print) in fingerprints(reader, &self.added, new) {
                let scored = old.iter().map(|(old, was)| (was.percent_shared(&print), *old, new));
                scores.extend(scored.filter(|(percent, ..)| *percent >= MIN_PERCENT));
            }
            scores.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
            scores.into_iter().for_each(|(_, old, new)| self.pair(old, new));
        }
    }
}

/// A blob that cannot be read, as in a partial clone, is left out.
fn fingerprints(
    reader: &Reader,
    changes: &[Option<Change>],
    positions: Vec<usize>,
) -> impl Iterator<Item = (usize, Fingerprint)> {
    positions.into_iter().filter_map(|at| {
        let content =
            reader.blob_within(blob(changes[at].as_ref()?)?, MAX_COMPARED_BYTES).ok()??;
        Some((at, Fingerprint::of(&content)))
    })
}

fn blob(change: &Change) -> Option<&Oid> {
    change.old_blob.as_ref().or(change.new_blob.as_ref())
}

fn file_name(change: &Change) -> Option<String> {
    change.path.rsplit('/').next().map(Into::into)
}

impl Reader {
    pub(super) fn pair_renames(&self, changes: Vec<Change>) -> Vec<Change> {
        // Empty files are all alike, which says nothing about where one went.
        let format = self.repository.object_format();
        let empty = git2::Oid::hash_object_ext(git2::ObjectType::Blob, b"", format);
        let empty = empty.ok().map(super::reader::oid);
        let mut pairing = Pairing { deleted: Vec::new(), added: Vec::new(), settled: Vec::new() };
        for change in changes {
            let is_file =
                matches!(change.old_mode.max(change.new_mode), mode::FILE | mode::EXECUTABLE);
            match change.status {
                _ if !is_file || blob(&change) == empty.as_ref() => pairing.settled.push(change),
                Status::Deleted => pairing.deleted.push(Some(change)),
                Status::Added => pairing.added.push(Some(change)),
                Status::Modified | Status::Renamed => pairing.settled.push(change),
            }
        }
        pairing.pair_identical(file_name);
        pairing.pair_identical(|_| ());
        pairing.pair_similar(self, file_name);
        pairing.pair_similar(self, |_| ());
        let Pairing { deleted, added, mut settled } = pairing;
        settled.extend(deleted.into_iter().chain(added).flatten());
        settled
    }
}
