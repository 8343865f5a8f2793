//! Taking some of a file's changed lines back.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::diff::{Change, Whitespace, compare, lines};
use super::error::Result;
use super::reader::Reader;

/// Changed lines of one file, as a person picked them from its diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PickedLines {
    /// The file as they saw it.
    pub change: Change,
    pub whitespace: Whitespace,
    /// By their numbers on the old side.
    pub removed: BTreeSet<u32>,
    /// By their numbers on the new side.
    pub added: BTreeSet<u32>,
}

impl Reader {
    /// The file's new content, with the picked lines as they were before. Nothing, if the change
    /// does not have them all.
    pub fn without_lines(&self, picked: &PickedLines) -> Result<Option<Vec<u8>>> {
        let Some((old, new)) = self.contents(&picked.change)? else { return Ok(None) };
        picked.take_back(&old, &new)
    }
}

impl PickedLines {
    pub fn count(&self) -> usize {
        self.removed.len() + self.added.len()
    }

    fn take_back(&self, old: &[u8], new: &[u8]) -> Result<Option<Vec<u8>>> {
        // With context, as the person saw it: lines can pair up in another way with none.
        let patch = compare(old, new, 3, self.whitespace)?;
        let old_lines = Vec::from_iter(lines(old));
        let mut restored = Vec::new();
        let mut found = 0;
        for run in runs(&patch)? {
            let removed = Vec::from_iter(self.removed.range(run.old));
            let mut added = self.added.range(run.new.clone()).peekable();
            // Old lines come back in place of the first new one that goes.
            let before = added.peek().map_or(run.new.start, |first| **first);
            found += removed.len() + added.count();
            restored
                .extend(removed.into_iter().map(|line| (before, old_lines[*line as usize - 1])));
        }
        let kept = (1..).zip(lines(new)).filter(|(number, _)| !self.added.contains(number));
        let mut content = Vec::new();
        for (_, line) in itertools::merge_join_by(restored, kept, |old, new| old.0 <= new.0)
            .map(itertools::Either::into_inner)
        {
            // A line that ended its file may have others after it now.
            content.extend(content.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
            content.extend(line);
        }
        Ok((found == self.count()).then_some(content))
    }
}

/// Changed lines that follow one another, by their numbers on each side.
struct ChangedRun {
    old: Range<u32>,
    new: Range<u32>,
}

fn runs(patch: &git2::Patch<'_>) -> Result<Vec<ChangedRun>> {
    let mut runs = Vec::new();
    for at in 0..patch.num_hunks() {
        let (hunk, count) = patch.hunk(at)?;
        let empty_at = |old: u32, new: u32| ChangedRun { old: old..old, new: new..new };
        let mut run = empty_at(hunk.old_start().max(1), hunk.new_start().max(1));
        for number in 0..count {
            match patch.line_in_hunk(at, number)?.origin() {
                '-' => run.old.end += 1,
                '+' => run.new.end += 1,
                ' ' => {
                    let next = empty_at(run.old.end + 1, run.new.end + 1);
                    runs.push(std::mem::replace(&mut run, next));
                }
                _ => {}
            }
        }
        runs.push(run);
    }
    Ok(runs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::git::diff::{Delta, FileDiff};

    fn take_back(old: &str, new: &str, removed: &[u32], added: &[u32]) -> Option<String> {
        let picked = PickedLines {
            change: Delta { path: "a".into(), old: None, new: None }.into(),
            whitespace: Whitespace::Counts,
            removed: removed.iter().copied().collect(),
            added: added.iter().copied().collect(),
        };
        let content = picked.take_back(old.as_bytes(), new.as_bytes()).unwrap();
        content.map(|content| String::from_utf8(content).unwrap())
    }

    #[test]
    fn only_the_picked_lines_go_back() {
        let old = "a\r\nb\r\nsame\r\nlast";
        let new = "A\r\nB\r\nsame\r\nend";
        assert_eq!(take_back(old, new, &[2], &[2]).unwrap(), "A\r\nb\r\nsame\r\nend");
        assert_eq!(take_back(old, new, &[1, 2], &[]).unwrap(), "a\r\nb\r\nA\r\nB\r\nsame\r\nend");
        assert_eq!(take_back(old, new, &[4], &[]).unwrap(), "A\r\nB\r\nsame\r\nlast\nend");
        assert_eq!(take_back(old, new, &[3], &[]), None);
        assert_eq!(take_back(old, new, &[], &[9]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::with_cases(256)
        })]

        #[test]
        fn taking_back_every_line_gives_the_old_file(
            old in "([a-d]\n){0,20}a?",
            new in "([a-d]\n){0,20}a?",
            context in prop::sample::select(vec![0, 3, 30]),
        ) {
            let diff = FileDiff::between(old.as_bytes(), new.as_bytes(), context, Whitespace::Counts);
            let lines = Vec::from_iter(diff.unwrap().hunks.into_iter().flat_map(|hunk| hunk.lines));
            let removed = Vec::from_iter(lines.iter().filter_map(|line| line.old.filter(|_| line.new.is_none())));
            let added = Vec::from_iter(lines.iter().filter_map(|line| line.new.filter(|_| line.old.is_none())));
            prop_assert_eq!(take_back(&old, &new, &removed, &added), Some(old));
        }
    }
}
