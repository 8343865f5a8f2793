//! The slow work behind a diff, done off the interface's thread.

use std::sync::Arc;

use super::paint::{self, Paint};
use super::{Body, Spot, Ticket};
use crate::git::{self, Change, Repo};
use crate::tui::text::{Query, around};

/// A load stops once it has this many rows, which fill any screen.
const ENOUGH_ROWS: usize = 200;

#[derive(Debug)]
pub enum Request {
    /// The list of files, and the first few of them. With nothing on the screen yet, a glimpse of a large one will do.
    Open {
        glimpse: bool,
    },
    /// Files by number, the most wanted first.
    Load(Arc<[Change]>, Vec<usize>),
    /// Chunks of lines, each with the number of its file.
    Paint(Vec<(usize, usize, Arc<Body>)>),
    Find {
        changes: Arc<[Change]>,
        from: Spot,
        query: Query,
        forward: bool,
    },
}

#[derive(Debug)]
pub enum Reply {
    Opened(Arc<[Change]>, Vec<(usize, Arc<Body>)>),
    Loaded(Vec<(usize, Arc<Body>)>),
    Painted(Vec<(usize, usize, Arc<Body>, Vec<Paint>)>),
    Found(Option<Spot>),
    Failed(String),
}

pub fn read(repo: &Repo, ticket: &Ticket, request: Request) -> Reply {
    answer(repo, ticket, request).unwrap_or_else(|error| Reply::Failed(error.to_string()))
}

fn answer(repo: &Repo, ticket: &Ticket, request: Request) -> git::Result<Reply> {
    let reader = repo.reader()?;
    let body = |change: &Change| {
        reader.hunks(change, ticket.context).map(|diff| Body::new(change, diff, ticket.split))
    };
    let start = |change: &Change| {
        let glimpse = repo.glimpse(&reader, change, ticket.context).ok()??;
        Some(Body::of_glimpse(change, glimpse, ticket.split))
            .filter(|it| it.rows.len() >= ENOUGH_ROWS)
    };
    let load = |changes: &[Change], files: Vec<usize>, glimpse: bool| -> git::Result<_> {
        let (mut bodies, mut rows) = (Vec::new(), 0);
        for file in files {
            let change = &changes[file];
            let body = glimpse.then(|| start(change)).flatten().map_or_else(|| body(change), Ok)?;
            rows += body.rows.len();
            bodies.push((file, Arc::new(body)));
            if rows >= ENOUGH_ROWS {
                break;
            }
        }
        Ok(bodies)
    };
    Ok(match request {
        Request::Open { glimpse } => {
            let changes = reader.changes(&ticket.span.base, &ticket.span.new)?;
            if let Some(first) = changes.first().map(|change| change.path.clone()) {
                std::thread::spawn(move || paint::warm_up(&first));
            }
            let bodies = load(&changes, (0..changes.len()).collect(), glimpse)?;
            Reply::Opened(changes.into(), bodies)
        }
        Request::Load(changes, files) => Reply::Loaded(load(&changes, files, false)?),
        Request::Paint(chunks) => {
            let paint = |(file, chunk, body): (_, _, Arc<Body>)| {
                (file, chunk, body.clone(), paint::chunk(&body, chunk))
            };
            Reply::Painted(chunks.into_iter().map(paint).collect())
        }
        Request::Find { changes, from, query, forward } => {
            // The cursor's file is searched first beyond the cursor, and last as a whole.
            let others = around(from.file, changes.len(), forward).map(|file| (file, None));
            let own = changes.get(from.file).map(|_| (from.file, Some(from.row)));
            for (file, beyond) in own.into_iter().chain(others) {
                if let Some(row) = find(&body(&changes[file])?, &query, beyond, forward) {
                    return Ok(Reply::Found(Some(Spot { file, row })));
                }
            }
            Reply::Found(None)
        }
    })
}

fn find(body: &Body, query: &Query, beyond: Option<usize>, forward: bool) -> Option<usize> {
    let matches = |row: &usize| match row {
        0 => query.matches(&body.path),
        _ => body.rows[*row].lines().any(|at| query.matches(&body.lines[at].text)),
    };
    match forward {
        true => (beyond.map_or(0, |row| row + 1)..body.rows.len()).find(matches),
        false => (0..beyond.unwrap_or(usize::MAX).min(body.rows.len())).rfind(matches),
    }
}
