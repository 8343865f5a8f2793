//! The slow work behind a diff, done off the interface's thread.

use std::sync::Arc;

use super::paint::{self, Paint};
use super::{FileRows, Spot, Ticket};
use crate::git::{self, Change, Repo, Whitespace};
use crate::tui::text::{Query, around};

/// A load stops once it has this many rows, which fill any screen.
const ENOUGH_ROWS: usize = 200;

#[derive(Debug)]
pub enum DiffRequest {
    /// The list of files, and the first few of them. With nothing on the screen yet, a glimpse of a large one will do.
    Open {
        glimpse: bool,
    },
    /// Files by number, the most wanted first.
    Load(Arc<[Change]>, Vec<usize>),
    /// Chunks of lines, each with the number of its file.
    Paint(Vec<(usize, usize, Arc<FileRows>)>),
    Find {
        changes: Arc<[Change]>,
        from: Spot,
        query: Query,
        forward: bool,
    },
}

#[derive(Debug)]
pub enum DiffReply {
    Opened(Vec<Change>, Vec<Arc<FileRows>>),
    Loaded(Vec<Arc<FileRows>>),
    Painted(Vec<(usize, usize, Arc<FileRows>, Vec<Paint>)>),
    Found(Option<Spot>),
    Failed(String),
}

pub fn read(repo: &Repo, ticket: &Ticket, request: DiffRequest) -> DiffReply {
    answer(repo, ticket, request).unwrap_or_else(|error| DiffReply::Failed(error.to_string()))
}

fn answer(repo: &Repo, ticket: &Ticket, request: DiffRequest) -> git::Result<DiffReply> {
    let reader = repo.reader()?;
    let body = |change: &Change| {
        let diff = reader.hunks(change, ticket.context, ticket.whitespace);
        diff.map(|diff| FileRows::new(change, diff, ticket.split))
    };
    let start = |change: &Change| {
        let glimpse = repo.glimpse(&reader, change, ticket.context).ok()??;
        Some(FileRows::of_glimpse(change, glimpse, ticket.split))
            .filter(|body| body.rows.len() >= ENOUGH_ROWS)
    };
    let load = |changes: &[Change], files: Vec<usize>, glimpse: bool| -> git::Result<_> {
        let mut bodies = Vec::new();
        let mut rows = 0;
        for file in files {
            let change = &changes[file];
            let body = glimpse.then(|| start(change)).flatten().map_or_else(|| body(change), Ok)?;
            rows += body.rows.len();
            bodies.push(Arc::new(body));
            if rows >= ENOUGH_ROWS {
                break;
            }
        }
        Ok(bodies)
    };
    Ok(match request {
        DiffRequest::Open { glimpse } => {
            let changes = reader.changes(&ticket.span.base, &ticket.span.new)?;
            if let Some(first) = changes.first().map(|change| change.path.clone()) {
                std::thread::spawn(move || paint::warm_up(&first));
            }
            let glimpse = glimpse && ticket.whitespace == Whitespace::Counts;
            let bodies = load(&changes, (0..changes.len()).collect(), glimpse)?;
            DiffReply::Opened(changes, bodies)
        }
        DiffRequest::Load(changes, files) => DiffReply::Loaded(load(&changes, files, false)?),
        DiffRequest::Paint(chunks) => {
            let paint = |(file, chunk, body): (_, _, Arc<FileRows>)| {
                (file, chunk, body.clone(), paint::chunk(&body, chunk))
            };
            DiffReply::Painted(chunks.into_iter().map(paint).collect())
        }
        DiffRequest::Find { changes, from, query, forward } => {
            // The cursor's file is searched first beyond the cursor, and last as a whole.
            let others = around(from.file, changes.len(), forward).map(|file| (file, None));
            let own = changes.get(from.file).map(|_| (from.file, Some(from.row)));
            for (file, beyond) in own.into_iter().chain(others) {
                if let Some(row) = find(&body(&changes[file])?, &query, beyond, forward) {
                    return Ok(DiffReply::Found(Some(Spot { file, row })));
                }
            }
            DiffReply::Found(None)
        }
    })
}

fn find(body: &FileRows, query: &Query, beyond: Option<usize>, forward: bool) -> Option<usize> {
    let matches = |row: &usize| match row {
        0 => query.matches(&body.path),
        _ => body.rows[*row].lines().any(|at| query.matches(&body.lines[at].text)),
    };
    match forward {
        true => (beyond.map_or(0, |row| row + 1)..body.rows.len()).find(matches),
        false => (0..beyond.unwrap_or(usize::MAX).min(body.rows.len())).rfind(matches),
    }
}
