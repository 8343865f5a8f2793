//! What the cursor, or a range, picks out of a diff: to comment on, to copy, to edit or to drop.

use std::ops::RangeInclusive;

use super::DiffView;
use super::body::RowKind;
use crate::git::{Line, LineKind, PickedLines};
use crate::task::{Comment, Place};

impl DiffView {
    pub fn toggle_range(&mut self) {
        self.anchor = self.anchor.xor(Some(self.cursor.row));
    }

    /// Ends the selection of a range. Returns whether there was one.
    pub fn drop_range(&mut self) -> bool {
        self.anchor.take().is_some()
    }

    pub(super) fn range(&self) -> RangeInclusive<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor.row);
        anchor.min(self.cursor.row)..=anchor.max(self.cursor.row)
    }

    /// The lines in the range. Where it has both sides, those that are in the new file.
    fn selected(&self) -> Vec<&Line> {
        let Some(body) = self.body(self.cursor.file) else { return Vec::new() };
        let rows = body.rows.get(self.range()).unwrap_or_default();
        let mut lines: Vec<_> =
            rows.iter().flat_map(RowKind::lines).map(|at| &body.lines[at]).collect();
        if lines.iter().any(|line| line.kind != LineKind::Removed) {
            lines.retain(|line| line.kind != LineKind::Removed);
        }
        lines
    }

    pub fn place(&self) -> Option<Place> {
        self.comment().map(|comment| comment.place)
    }

    /// An empty comment on the range or the line, or on the file when the cursor is on no line.
    pub fn comment(&self) -> Option<Comment> {
        let lines = self.selected();
        let number = |line: &&Line| line.new.or(line.old);
        let place = Place {
            path: self.change()?.1.path.clone(),
            line: lines.first().and_then(number),
            old: lines.first().is_some_and(|line| line.new.is_none()),
        };
        let through = lines.last().and_then(number).filter(|last| Some(*last) != place.line);
        let code = lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        Some(Comment { place, through, code, text: String::new() })
    }

    /// Whether a note on `place` is drawn under the cursor's row.
    pub fn is_on(&self, place: &Place) -> bool {
        self.change().is_some_and(|(file, change)| {
            let row = self.body(file).map(|body| body.row_of(place));
            change.path == place.path && row == Some(self.cursor.row)
        })
    }

    /// The cursor's line in the file as the work has it. For a removed line, that is the one after.
    pub fn line_in_work(&self) -> Option<u32> {
        let body = self.body(self.cursor.file)?;
        let number = |row: &RowKind| row.lines().find_map(|at| body.lines[at].new);
        // From the file's header it is the first change.
        let row = if self.cursor.row == 0 { body.changes().next()? } else { self.cursor.row };
        let (above, below) = body.rows.split_at_checked(row)?;
        let is_of_hunk = |row: &&RowKind| row.lines().next().is_some();
        let below = below.iter().skip_while(|row| !is_of_hunk(row)).take_while(is_of_hunk);
        below.chain(above.iter().rev()).find_map(number)
    }

    /// Whether the cursor is on a file as a whole, and on none of its lines.
    pub fn is_on_header(&self) -> bool {
        self.cursor.row == 0 && self.anchor.is_none()
    }

    /// The changed lines in the range or, with no range, the run of them that the cursor is in.
    pub fn picked(&self) -> Vec<&Line> {
        let Some(body) = self.whole(self.cursor.file) else { return Vec::new() };
        let rows = if self.anchor.is_some() { self.range() } else { body.run_at(self.cursor.row) };
        let lines = body.rows.get(rows).unwrap_or_default().iter().flat_map(RowKind::lines);
        lines.map(|at| &body.lines[at]).filter(|line| line.kind != LineKind::Context).collect()
    }

    /// The lines of [`Self::picked`], unless they are all that there is to the file's change.
    pub fn picked_part(&self) -> Option<PickedLines> {
        let (file, change) = self.change()?;
        let lines = self.picked();
        let is_all = lines.len() == self.body(file)?.lines.len() && change.old_blob.is_none();
        (change.leaves_a_file() && !is_all).then(|| PickedLines {
            change: change.clone(),
            whitespace: self.ticket.whitespace,
            removed: lines.iter().filter_map(|line| line.old).collect(),
            added: lines.iter().filter_map(|line| line.new).collect(),
        })
    }
}
