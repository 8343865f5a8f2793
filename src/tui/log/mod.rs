//! Logs on the screen. Only the page in view is ever in memory.

mod entry;
mod read;
mod screen;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::layout::{Position, Rect, Size};

pub use read::LogReader;

use super::canvas::Canvas;
use super::text::{self, Query, Row, row};
use crate::task::{LogFile, LogKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    Activity,
    /// Coloured lines, of which the tail is enough to emulate.
    #[default]
    Lines,
    /// A full-screen program, which is emulated throughout.
    Screen,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogSource {
    pub path: PathBuf,
    pub format: Format,
}

impl LogSource {
    pub fn lines(path: &Path) -> Self {
        Self { path: path.to_owned(), format: Format::Lines }
    }

    pub fn agent(log: &LogFile, interactive: bool) -> Self {
        let format = match log.kind {
            LogKind::Activity => Format::Activity,
            LogKind::Terminal if interactive => Format::Screen,
            LogKind::Terminal => Format::Lines,
        };
        Self { path: log.path.clone(), format }
    }
}

/// A row of a log: the offset of its entry in the file, and its number among that entry's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    offset: u64,
    row: usize,
}

#[derive(Clone, Debug, Default)]
pub struct PageRequest {
    pub source: LogSource,
    pub size: Size,
    /// The top row, or none to follow the end.
    top: Option<Anchor>,
    scroll: isize,
    seek: Option<Seek>,
    /// The file's length when this same page was last read.
    known: Option<u64>,
}

#[derive(Clone, Debug)]
struct Seek {
    query: Query,
    older: bool,
    /// The offset of the last match.
    from: Option<u64>,
}

#[derive(Debug)]
pub struct PageReply {
    pub path: PathBuf,
    /// None when nothing changed.
    pub page: Option<Page>,
}

#[derive(Debug, Default)]
pub struct Page {
    pub rows: Vec<Row>,
    pub modified: Option<Timestamp>,
    pub modes: Modes,
    top: Option<Anchor>,
    length: u64,
    cursor: Option<Position>,
    /// After a search: the match, if there was one.
    found: Option<Option<u64>>,
}

/// How an interactive program wants its keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modes {
    pub application_cursor: bool,
    pub bracketed_paste: bool,
}

#[derive(Default)]
struct LogView {
    next: PageRequest,
    page: Option<Page>,
    found: Option<u64>,
    stale: bool,
    /// A request for it is out.
    reading: bool,
    visible: bool,
    /// The person is typing to its program.
    typed: bool,
}

/// The logs that are on the screen, and those that were left scrolled back.
#[derive(Default)]
pub struct Logs {
    views: HashMap<PathBuf, LogView>,
}

impl Logs {
    pub fn begin_frame(&mut self) {
        self.views.retain(|_, view| {
            view.visible || view.reading || view.next.top.is_some() || view.next.seek.is_some()
        });
        self.views.values_mut().for_each(|view| view.visible = false);
    }

    /// Marks every page as stale, because the supervisor does not say which log grew.
    pub fn touch(&mut self) {
        self.views.values_mut().for_each(|view| view.stale = true);
    }

    /// The log of the program that has the keyboard may have grown.
    pub fn touch_typed(&mut self) {
        self.views.values_mut().for_each(|view| view.stale |= view.typed);
    }

    /// Has every page read again, because its rows hold the styles of the old theme.
    pub fn repaint(&mut self) {
        self.views.values_mut().for_each(LogView::invalidate);
    }

    pub fn page(&self, path: &Path) -> Option<&Page> {
        self.views.get(path)?.page.as_ref()
    }

    /// The last line of a log that says anything. It is read at the size of its pane, if it has one.
    pub fn last_words(&mut self, source: &LogSource) -> Option<String> {
        const TAIL: Size = Size::new(200, 4);
        let view =
            self.views.entry(source.path.clone()).or_insert_with(|| LogView::new(source, TAIL));
        view.visible = true;
        let page = view.page.as_ref().filter(|page| page.top.is_none())?;
        let mut lines =
            page.rows.iter().rev().map(|row| row.to_string().split_whitespace().join(" "));
        lines.find(|line| !line.is_empty())
    }

    pub fn scroll(&mut self, path: &Path, by: isize) {
        if let Some(view) = self.views.get_mut(path) {
            let far = super::command::FAR;
            view.next.scroll = (view.next.scroll + by).clamp(-far, far);
            view.found = None;
            view.invalidate();
        }
    }

    /// Looks for the next match. When `afresh`, that is from the far end.
    pub fn seek(&mut self, path: &Path, query: &Query, older: bool, afresh: bool) {
        if let Some(view) = self.views.get_mut(path) {
            let from = view.found.or(view.next.top.map(|top| top.offset)).filter(|_| !afresh);
            view.next.seek = Some(Seek { query: query.clone(), older, from });
            view.invalidate();
        }
    }

    /// Has a log show its first match, from when it is next drawn.
    pub fn seek_first(&mut self, source: &LogSource, query: &Query) {
        let unseen = || LogView { visible: false, ..LogView::new(source, Size::ZERO) };
        self.views.entry(source.path.clone()).or_insert_with(unseen);
        self.seek(&source.path, query, false, true);
    }

    /// The pages to read now, in batches: the log that is typed to waits for no other. Each has one
    /// batch out at a time, so a flood cannot queue up.
    pub fn requests(&mut self) -> impl Iterator<Item = Vec<PageRequest>> + use<> {
        let batches = [true, false].map(|typed| {
            let views = self.views.values_mut().filter(|view| view.typed == typed);
            let views: Vec<_> = views.collect();
            let is_free = views.iter().all(|view| !view.reading);
            let wanted = views.into_iter().filter(|view| is_free && view.visible && view.stale);
            wanted.map(LogView::take_request).collect::<Vec<_>>()
        });
        batches.into_iter().filter(|batch| !batch.is_empty())
    }

    /// Takes in the pages that were read. Returns whether a search came to nothing.
    pub fn receive(&mut self, replies: Vec<PageReply>) -> bool {
        let mut missed = false;
        for PageReply { path, page } in replies {
            let Some(view) = self.views.get_mut(&path) else { continue };
            view.reading = false;
            let Some(page) = page else { continue };
            missed |= page.found == Some(None);
            view.found = page.found.flatten().or(view.found);
            view.next.top = page.top;
            view.next.known = view.next.known.and(Some(page.length));
            view.page = Some(page);
        }
        missed
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, source: &LogSource, typing: bool) {
        if area.is_empty() {
            return;
        }
        let size = area.as_size();
        let view =
            self.views.entry(source.path.clone()).or_insert_with(|| LogView::new(source, size));
        if view.next.size != size {
            view.next.size = size;
            view.invalidate();
        }
        (view.visible, view.typed) = (true, typing);
        let Some(page) = &view.page else { return };
        let hidden =
            if page.top.is_none() { page.rows.len().saturating_sub(area.height.into()) } else { 0 };
        canvas.rows(area, &page.rows[hidden..]);
        if let Some(top) = page.top {
            let percent = top.offset * 100 / page.length.max(1);
            let end = canvas.keys.label(super::command::Command::Bottom);
            let label = row![format!(" {percent}% · {end} end ") => canvas.theme.marked];
            let width = (label.width() as u16).min(area.width);
            let corner = Rect::new(area.right() - width, area.bottom() - 1, width, 1);
            canvas.clear(corner);
            canvas.row(corner, &text::cut(label, width.into()));
        }
        if let Some(cursor) = page.cursor.filter(|_| typing) {
            canvas.traces.cursor = Some(Position::new(area.x + cursor.x, area.y + cursor.y));
        }
    }
}

impl LogView {
    fn new(source: &LogSource, size: Size) -> Self {
        let next = PageRequest { source: source.clone(), size, ..PageRequest::default() };
        Self { next, stale: true, visible: true, ..Self::default() }
    }

    fn invalidate(&mut self) {
        self.stale = true;
        self.next.known = None;
    }

    fn take_request(&mut self) -> PageRequest {
        let request = self.next.clone();
        (self.stale, self.reading) = (false, true);
        (self.next.scroll, self.next.seek) = (0, None);
        // The reply fills in `known`, unless the view changes first.
        self.next.known.get_or_insert(0);
        request
    }
}
