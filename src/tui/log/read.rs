//! Reads one page of a log from its file, at a cost that does not depend on the file's length.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use ratatui::layout::{Position, Size};

use super::entry::{LogEntry, entries};
use super::{Anchor, Format, Modes, Page, PageReply, PageRequest, Seek, screen};
use crate::process::TERMINAL_COLUMNS;
use crate::tui::command::FAR;
use crate::tui::text::{self, Row, row};
use crate::tui::theme::Theme;

/// How much is read when looking for a page's rows: more each time, until they are found.
const REACHES: [u64; 4] = [16 << 10, 128 << 10, 1 << 20, 8 << 20];
/// How much a search or a full-screen program's emulator takes in at once.
const STRIDE: u64 = 1 << 20;
/// Past this many emulators, the one that was used longest ago is dropped.
const MOST_SCREENS: usize = 64;

/// Keeps the emulators of the full-screen programs.
#[derive(Default)]
pub struct LogReader {
    screens: Mutex<Vec<Emulator>>,
}

struct Emulator {
    path: PathBuf,
    parser: vt100::Parser,
    /// How much of the log it has taken in.
    fed: u64,
}

struct OpenLog<'a> {
    file: File,
    length: u64,
    format: Format,
    size: Size,
    theme: &'a Theme,
}

type Rows = Vec<(Anchor, Row)>;

impl LogReader {
    pub fn read(&self, request: PageRequest, theme: &Theme) -> PageReply {
        let page = self.page(&request, theme).unwrap_or_else(|error| {
            let path = request.source.path.display();
            let rows = match error.kind() {
                io::ErrorKind::NotFound => Vec::new(),
                _ => vec![row![format!("Cannot read {path}: {error}") => theme.bad]],
            };
            Some(Page { rows, ..Page::default() })
        });
        PageReply { path: request.source.path, page }
    }

    fn page(&self, request: &PageRequest, theme: &Theme) -> io::Result<Option<Page>> {
        let file = File::open(&request.source.path)?;
        let metadata = file.metadata()?;
        let length = metadata.len();
        if request.known == Some(length) {
            return Ok(None);
        }
        let log =
            OpenLog { file, length, format: request.source.format, size: request.size, theme };
        let mut top = request.top.filter(|top| top.offset < length);
        let mut scroll = request.scroll;
        let found = request.seek.as_ref().map(|seek| log.find(seek)).transpose()?;
        if let Some(Some(anchor)) = found {
            (top, scroll) = (Some(anchor), -log.height() / 3);
        } else if scroll.abs() > FAR / 2 {
            (top, scroll) = ((scroll < 0).then_some(Anchor { offset: 0, row: 0 }), 0);
        }
        let mut page = Page::default();
        if top.is_some() || scroll < 0 || log.format == Format::Activity {
            page = log.scrolled(top, scroll)?;
        }
        match log.format {
            Format::Lines if page.top.is_none() => page.rows = log.tail()?,
            Format::Screen if page.top.is_none() => page = self.screen(&log, request)?,
            _ => {}
        }
        let modified = metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
        let found = found.map(|anchor| anchor.map(|anchor| anchor.offset));
        Ok(Some(Page { length, modified, found, ..page }))
    }

    fn screen(&self, log: &OpenLog, request: &PageRequest) -> io::Result<Page> {
        let Emulator { path, mut parser, fed } = self.take(&request.source.path, log.size);
        let size = (screen::cells(log.size.height), screen::cells(log.size.width));
        if parser.screen().size() != size {
            parser.screen_mut().set_size(size.0, size.1);
        }
        let recent = log.length.saturating_sub(STRIDE);
        let from = if fed > log.length { recent } else { recent.max(fed) };
        parser.process(&log.bytes(from, log.length)?);
        let shown = parser.screen();
        let (y, x) = shown.cursor_position();
        let page = Page {
            rows: screen::rows(shown, log.theme),
            cursor: (!shown.hide_cursor()).then_some(Position { x, y }),
            modes: Modes {
                application_cursor: shown.application_cursor(),
                bracketed_paste: shown.bracketed_paste(),
            },
            ..Page::default()
        };
        self.screens().push(Emulator { path, parser, fed: log.length });
        Ok(page)
    }

    /// A log's emulator is out of the list while it is fed, so that no other log waits for it.
    fn take(&self, path: &Path, size: Size) -> Emulator {
        let mut screens = self.screens();
        if let Some(at) = screens.iter().position(|emulator| emulator.path == path) {
            return screens.remove(at);
        }
        if screens.len() >= MOST_SCREENS {
            screens.remove(0);
        }
        Emulator { path: path.to_owned(), parser: screen::parser(size), fed: 0 }
    }

    fn screens(&self) -> MutexGuard<'_, Vec<Emulator>> {
        self.screens.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenLog<'_> {
    fn height(&self) -> isize {
        isize::from(self.size.height.cast_signed())
    }

    fn bytes(&self, from: u64, to: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (to - from) as usize];
        let read = self.file.read_at(&mut bytes, from)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// Up to `reach` bytes that end at `to`, from the start of a line if there is one.
    fn before(&self, to: u64, reach: u64) -> io::Result<(u64, Vec<u8>)> {
        let from = to.saturating_sub(reach);
        let mut bytes = self.bytes(from, to)?;
        let partial = memchr::memchr(b'\n', bytes.trim_ascii_end()).filter(|_| from > 0);
        let skipped = bytes.drain(..partial.map_or(0, |end| end + 1)).len();
        Ok((from + skipped as u64, bytes))
    }

    /// Up to `reach` bytes that start at `from`, to the end of a line if there is one.
    fn after(&self, from: u64, reach: u64) -> io::Result<Vec<u8>> {
        let to = self.length.min(from + reach);
        let mut bytes = self.bytes(from, to)?;
        if let Some(end) = memchr::memrchr(b'\n', &bytes).filter(|_| to < self.length) {
            bytes.truncate(end + 1);
        }
        Ok(bytes)
    }

    /// The last lines through one emulator, so that a program can redraw the lines above it.
    fn tail(&self) -> io::Result<Vec<Row>> {
        let (width, height) = (usize::from(self.size.width), usize::from(self.size.height));
        let (_, bytes) = self.before(self.length, REACHES[0].max((width * height * 8) as u64))?;
        let start = memchr::memrchr_iter(b'\n', &bytes).nth(height * 2).map_or(0, |end| end + 1);
        let emulated = height * width.div_ceil(TERMINAL_COLUMNS.into());
        let lines = screen::lines(&bytes[start..], emulated, self.theme).into_iter().rev();
        let rows = lines.flat_map(|line| text::wrap(line, width, 0).into_iter().rev());
        let mut rows: Vec<_> = rows.take(height).collect();
        rows.reverse();
        Ok(rows)
    }

    fn scrolled(&self, top: Option<Anchor>, scroll: isize) -> io::Result<Page> {
        let height = self.height();
        let (offset, row) =
            top.map_or((self.length, -height), |top| (top.offset, top.row as isize));
        let below = self.rows_from(offset, ((row + scroll).max(0) + height + 1) as usize)?;
        let last = below.len() as isize - height;
        let first = (row + scroll).min(last);
        let mut rows = self.rows_before(offset, (-first).max(0) as usize)?;
        let above = rows.len() as isize;
        rows.extend(below);
        let first = (above + first).max(0);
        let top = rows.get(first as usize).filter(|_| first < above + last).map(|(top, _)| *top);
        let rows = rows.into_iter().skip(first as usize).take(height as usize);
        Ok(Page { top, rows: rows.map(|(_, row)| row).collect(), ..Page::default() })
    }

    fn rows(&self, entry: &LogEntry) -> impl DoubleEndedIterator<Item = (Anchor, Row)> + use<> {
        let offset = entry.offset;
        let rows = entry.rows(self.size.width, self.theme);
        rows.into_iter().enumerate().map(move |(row, text)| (Anchor { offset, row }, text))
    }

    fn rows_from(&self, offset: u64, count: usize) -> io::Result<Rows> {
        let mut rows = Rows::new();
        for reach in REACHES {
            let bytes = self.after(offset, reach)?;
            let entries = entries(&bytes, offset, self.format);
            let all = offset + reach >= self.length;
            // The last entry may go on beyond what was read.
            let whole = &entries[..entries.len().saturating_sub(usize::from(!all))];
            rows = whole.iter().flat_map(|entry| self.rows(entry)).take(count).collect();
            if all || rows.len() == count {
                break;
            }
        }
        Ok(rows)
    }

    fn rows_before(&self, offset: u64, count: usize) -> io::Result<Rows> {
        let mut rows = Rows::new();
        for reach in REACHES {
            let (from, bytes) = self.before(offset, reach)?;
            let entries = entries(&bytes, from, self.format);
            // The first entry may have begun before what was read.
            let whole = entries.iter().skip(usize::from(from > 0 && reach < REACHES[3]));
            rows = whole.rev().flat_map(|entry| self.rows(entry).rev()).take(count).collect();
            if from == 0 || rows.len() == count {
                break;
            }
        }
        rows.reverse();
        Ok(rows)
    }

    fn find(&self, Seek { query, older, from }: &Seek) -> io::Result<Option<Anchor>> {
        let mut edge = from.unwrap_or(if *older { self.length } else { 0 }).min(self.length);
        while edge != if *older { 0 } else { self.length } {
            let (start, bytes) =
                if *older { self.before(edge, STRIDE)? } else { (edge, self.after(edge, STRIDE)?) };
            let entries = entries(&bytes, start, self.format);
            let mut hits =
                entries.iter().filter(|entry| Some(entry.offset) != *from && entry.matches(query));
            if let Some(hit) = if *older { hits.next_back() } else { hits.next() } {
                let row = self.rows(hit).position(|(_, row)| query.matches(&row.to_string()));
                return Ok(Some(Anchor { offset: hit.offset, row: row.unwrap_or(0) }));
            }
            if bytes.is_empty() {
                break;
            }
            edge = if *older { start } else { start + bytes.len() as u64 };
        }
        Ok(None)
    }
}
