//! A diff that scrolls through all its files as one, and loads only those that come into view.

mod body;
mod draw;
mod paint;
mod read;
mod selection;

use std::collections::HashMap;
use std::sync::Arc;

pub use body::FileRows;
pub use draw::{Note, stat};
pub use read::{DiffReply, DiffRequest, read};

use super::deck::Deck;
use super::message::Read;
use super::text::{Query, step};
use crate::api::Span;
use crate::brief::Scope;
use crate::git::{Change, Whitespace};
use crate::task::Place;

const CONTEXTS: [u32; 5] = [0, 3, 10, 30, 1_000_000];
/// Beyond this many lines in memory, files far from the cursor are let go.
const KEPT_LINES: usize = 200_000;

/// Which diff a view shows, and how. Each reply carries one, so that stale ones are dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ticket {
    pub span: Span,
    pub context: u32,
    pub split: bool,
    pub whitespace: Whitespace,
}

/// A row of a file. Row 0 is its header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub file: usize,
    pub row: usize,
}

/// Where the cursor goes once its file has loaded.
#[derive(Clone, Debug)]
enum Goal {
    Place(Place),
    FirstChange,
    LastChange,
    End,
}

#[derive(Default)]
struct DiffFile {
    body: Option<Arc<FileRows>>,
    /// By chunk of lines.
    paint: HashMap<usize, Vec<paint::Paint>>,
}

#[derive(Default)]
pub struct DiffView {
    pub ticket: Ticket,
    changes: Option<Result<Arc<[Change]>, String>>,
    files: Vec<DiffFile>,
    /// The brief's scope, whose files go first.
    scope: Vec<String>,
    /// How many of `changes` it has.
    pub in_scope: usize,
    cursor: Spot,
    top: Spot,
    goal: Option<Goal>,
    /// The other end of a range, as a row of the cursor's file.
    anchor: Option<usize>,
    /// What is in view is the last ticket's, until the new one has opened.
    opening: bool,
    /// The loaded files have the ticket's context and layout.
    laid_out: bool,
    loading: bool,
    painting: bool,
    pub height: u16,
}

impl DiffFile {
    /// Replaces the file's rows. Paint from its glimpse is kept where the lines are the same.
    fn fill(&mut self, body: Arc<FileRows>) {
        let lines = self.body.iter().flat_map(|glimpse| &glimpse.lines);
        let same = lines.zip(&body.lines).take_while(|(was, is)| was == is).count();
        self.paint.retain(|chunk, _| (chunk + 1) * paint::CHUNK <= same);
        self.body = Some(body);
    }
}

impl Ticket {
    pub fn new(span: Span) -> Self {
        Self { span, context: CONTEXTS[1], split: false, whitespace: Whitespace::Counts }
    }

    pub fn with_context(&self, steps: isize) -> Self {
        let at = CONTEXTS.iter().position(|context| *context == self.context).unwrap_or(0);
        Self { context: CONTEXTS[step(at, steps, CONTEXTS.len())], ..self.clone() }
    }
}

impl DiffView {
    pub fn open(ticket: Ticket, deck: &mut Deck) -> Self {
        deck.read(Read::Diff(ticket.clone(), DiffRequest::Open { glimpse: true }));
        Self { ticket, opening: true, ..Self::default() }
    }

    /// Shows something else, with the cursor on the same line if it is still there.
    pub fn reopen(&mut self, ticket: Ticket, deck: &mut Deck) {
        if ticket != self.ticket {
            self.laid_out &= self.ticket == Ticket { span: self.ticket.span.clone(), ..ticket };
            deck.read(Read::Diff(ticket.clone(), DiffRequest::Open { glimpse: false }));
            (self.ticket, self.opening) = (ticket, true);
        }
    }

    pub fn receive(&mut self, reply: &DiffReply, deck: &mut Deck) {
        match reply {
            DiffReply::Failed(error) => self.changes = Some(Err(error.clone())),
            DiffReply::Opened(changes, bodies) => self.opened(changes, bodies),
            _ if self.opening => {}
            DiffReply::Loaded(bodies) => self.keep(bodies),
            DiffReply::Painted(chunks) => {
                self.painting = false;
                for (file, chunk, body, paint) in chunks {
                    if self.body(*file).is_some_and(|shown| Arc::ptr_eq(shown, body)) {
                        self.files[*file].paint.insert(*chunk, paint.clone());
                    }
                }
            }
            DiffReply::Found(Some(spot)) if spot.file < self.files.len() => self.jump(*spot, None),
            DiffReply::Found(_) => deck.no_match(),
        }
        self.settle();
    }

    /// Puts the files in this scope first.
    pub fn arrange(&mut self, scope: &[String]) {
        if self.scope != scope {
            self.scope = scope.to_vec();
            if let Some(Ok(changes)) = self.changes.clone().filter(|_| !self.opening) {
                let bodies = Vec::from_iter(self.files.iter().filter_map(|file| file.body.clone()));
                self.opened(&changes, &bodies);
            }
        }
    }

    fn opened(&mut self, changes: &[Change], bodies: &[Arc<FileRows>]) {
        (self.opening, self.loading, self.painting) = (false, false, false);
        let scope = Scope::new(&self.scope);
        let mut changes = changes.to_vec();
        changes.sort_by_cached_key(|change| (!scope.contains(&change.path), change.path.clone()));
        self.in_scope = changes.partition_point(|change| scope.contains(&change.path));
        let same = matches!(&self.changes, Some(Ok(known)) if **known == changes);
        if std::mem::replace(&mut self.laid_out, true) && same {
            return;
        }
        // A hunk's heading has no place of its own, so its first line stands in.
        if self.cursor.row > 0 && self.place().is_some_and(|place| place.line.is_none()) {
            let last = self.body(self.cursor.file).map_or(0, |body| body.rows.len() - 1);
            self.cursor.row = last.min(self.cursor.row + 1);
        }
        let place = self.place().filter(|_| self.cursor != Spot::default());
        let file = self.cursor.file.min(changes.len().saturating_sub(1));
        self.files = changes.iter().map(|_| DiffFile::default()).collect();
        self.changes = Some(Ok(changes.into()));
        (self.cursor, self.top, self.anchor, self.goal) = Default::default();
        self.keep(bodies);
        if place.is_some_and(|place| !self.go_to(&place)) {
            // Its file has gone, so the next one takes its place.
            self.jump(Spot { file, row: 0 }, None);
        }
    }

    fn keep(&mut self, bodies: &[Arc<FileRows>]) {
        self.loading = false;
        let held = self.files.iter().filter_map(|file| file.body.as_ref());
        if held.map(|body| body.lines.len()).sum::<usize>() > KEPT_LINES {
            let far = |at: usize| at.abs_diff(self.cursor.file) > self.height.into();
            let files = self.files.iter_mut().enumerate();
            files.filter(|(at, _)| far(*at)).for_each(|(_, file)| *file = DiffFile::default());
        }
        for body in bodies {
            // By path, because the files may have been arranged since it was asked for.
            if let Some(at) = self.changes().iter().position(|change| change.path == body.path) {
                self.files[at].fill(body.clone());
            }
        }
    }

    /// Moves the cursor to its goal, if its file is there now.
    fn settle(&mut self) {
        let Some(body) = self.whole(self.cursor.file).cloned() else { return };
        let last = body.rows.len() - 1;
        let row = match self.goal.take() {
            None => return self.cursor.row = self.cursor.row.min(last),
            Some(Goal::End) => return self.cursor.row = last,
            Some(Goal::Place(place)) => body.row_of(&place),
            Some(Goal::FirstChange) => body.changes().next().unwrap_or(0),
            Some(Goal::LastChange) => body.changes().next_back().unwrap_or(0),
        };
        self.jump(Spot { row, ..self.cursor }, None);
    }

    pub fn changes(&self) -> &[Change] {
        self.changes.as_ref().and_then(|changes| changes.as_deref().ok()).unwrap_or_default()
    }

    /// The file under the cursor.
    pub fn change(&self) -> Option<(usize, &Change)> {
        Some((self.cursor.file, self.changes().get(self.cursor.file)?))
    }

    /// How far through its file the cursor is, if that file is longer than the view.
    pub fn percent(&self) -> Option<usize> {
        let rows = self.whole(self.cursor.file)?.rows.len();
        (rows > usize::from(self.height).max(1)).then(|| self.cursor.row * 100 / (rows - 1))
    }

    fn body(&self, file: usize) -> Option<&Arc<FileRows>> {
        self.files.get(file)?.body.as_ref()
    }

    fn whole(&self, file: usize) -> Option<&Arc<FileRows>> {
        self.body(file).filter(|body| !body.is_glimpse)
    }

    fn is_glimpse(&self, file: usize) -> bool {
        self.body(file).is_some_and(|body| body.is_glimpse)
    }

    fn rows_in(&self, file: usize) -> usize {
        self.body(file).map_or(1, |body| body.rows.len())
    }

    fn after(&self, Spot { file, row }: Spot) -> Option<Spot> {
        if row + 1 < self.rows_in(file) {
            return Some(Spot { file, row: row + 1 });
        }
        (file + 1 < self.files.len() && !self.is_glimpse(file))
            .then_some(Spot { file: file + 1, row: 0 })
    }

    fn before(&self, Spot { file, row }: Spot) -> Option<Spot> {
        if row > 0 {
            return Some(Spot { file, row: row - 1 });
        }
        file.checked_sub(1).map(|file| Spot { file, row: self.rows_in(file) - 1 })
    }

    /// Stops on reaching a file that has not loaded, because its length is unknown.
    fn walk(&self, from: Spot, by: isize) -> Spot {
        let next = |spot: &Spot| {
            self.body(spot.file)?;
            if by > 0 { self.after(*spot) } else { self.before(*spot) }
        };
        let spots = std::iter::successors(Some(from), next);
        spots.take(by.unsigned_abs() + 1).last().unwrap_or(from)
    }

    /// Moves the cursor, and for more than a row the view with it.
    pub fn scroll(&mut self, by: isize) {
        if by.abs() >= super::command::FAR {
            let file = step(0, by, self.files.len());
            return self.jump(Spot { file, row: 0 }, (by > 0).then_some(Goal::End));
        }
        if by.abs() > 1 {
            self.top = self.walk(self.top, by);
        }
        self.point(self.walk(self.cursor, by), false);
        if by < 0 && self.body(self.cursor.file).is_none() {
            self.goal = Some(Goal::End);
        }
    }

    /// Puts the cursor on a row in view. A drag starts a range.
    pub fn point(&mut self, spot: Spot, dragging: bool) {
        let anchor = self.anchor.or(dragging.then_some(self.cursor.row));
        self.anchor = anchor.filter(|_| spot.file == self.cursor.file);
        (self.cursor, self.goal) = (spot, None);
    }

    /// Moves the cursor, and brings the view to just above it.
    fn jump(&mut self, spot: Spot, goal: Option<Goal>) {
        self.point(spot, false);
        self.top =
            Spot { row: spot.row.saturating_sub(usize::from(self.height / 3).max(2)), ..spot };
        if goal.is_some() {
            self.goal = goal;
            self.settle();
        }
    }

    pub fn go_to(&mut self, place: &Place) -> bool {
        let file = self.changes().iter().position(|change| change.is_within(&place.path));
        if let Some(file) = file {
            self.anchor = None;
            self.jump(Spot { file, row: 0 }, Some(Goal::Place(place.clone())));
        }
        file.is_some()
    }

    /// Goes to the start of the file `by` files on, unless there is none that way.
    pub fn go_to_file(&mut self, by: isize) {
        let file = step(self.cursor.file, by, self.files.len());
        if file != self.cursor.file || by <= 0 {
            self.jump(Spot { file, row: 0 }, None);
        }
    }

    pub fn show_file(&mut self, file: usize) {
        self.jump(Spot { file, row: 0 }, None);
    }

    pub fn next_change(&mut self, forward: bool) {
        let Spot { file, row } = self.cursor;
        let within = self.body(file).and_then(|body| match forward {
            true => body.changes().find(|start| *start > row),
            false => body.changes().rfind(|start| *start < row),
        });
        let other = step(file, if forward { 1 } else { -1 }, self.files.len());
        match within {
            Some(row) => self.jump(Spot { file, row }, None),
            None if other == file || forward && self.is_glimpse(file) => {}
            None if forward => self.jump(Spot { file: other, row: 0 }, Some(Goal::FirstChange)),
            None => self.jump(Spot { file: other, row: 0 }, Some(Goal::LastChange)),
        }
    }

    pub fn seek(&self, query: &Query, forward: bool, deck: &mut Deck) {
        if let Some(Ok(changes)) = &self.changes {
            let changes = changes.clone();
            let query = query.clone();
            let find = DiffRequest::Find { changes, from: self.cursor, query, forward };
            deck.read(Read::Diff(self.ticket.clone(), find));
        }
    }
}
