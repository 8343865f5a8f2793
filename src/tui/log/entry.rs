//! A stretch of a log as entries, each of which can be drawn or searched alone.

use super::{Format, screen};
use crate::evidence;
use crate::process::{TERMINAL_COLUMNS, plain};
use crate::task::{Activity, ToolKind};
use crate::tui::markdown;
use crate::tui::text::{self, Query, Row, row, span};
use crate::tui::theme::Theme;

/// How many of its last lines a failed tool call shows.
const FAILURE_LINES: usize = 3;
/// A longer line is cut into several entries.
const LONGEST_LINE: usize = 16 << 10;

pub struct LogEntry<'a> {
    pub offset: u64,
    body: EntryKind<'a>,
}

enum EntryKind<'a> {
    Line(&'a [u8]),
    Said(Voice, String),
    Tool { id: String, kind: ToolKind, title: String, end: Option<End> },
}

#[derive(Clone, Copy, PartialEq)]
enum Voice {
    Agent,
    Thought,
    Person,
    Notice,
}

struct End {
    ok: bool,
    summary: String,
    output: String,
}

/// `bytes` starts at `offset` in the file.
pub fn entries(bytes: &[u8], offset: u64, format: Format) -> Vec<LogEntry<'_>> {
    let longest = if format == Format::Activity { usize::MAX } else { LONGEST_LINE };
    let mut entries = Vec::new();
    let mut offset = offset;
    for line in bytes.split_inclusive(|byte| *byte == b'\n').flat_map(|line| line.chunks(longest)) {
        if format != Format::Activity {
            entries.push(LogEntry { offset, body: EntryKind::Line(line) });
        } else if let Ok(activity) = serde_json::from_slice(line) {
            add(&mut entries, offset, activity);
        }
        offset += line.len() as u64;
    }
    entries
}

/// Joins pieces of prose, and a tool call with its end.
fn add(entries: &mut Vec<LogEntry>, offset: u64, activity: Activity) {
    let call = |entries: &[LogEntry], wanted: &str| {
        entries
            .iter()
            .rposition(|entry| matches!(&entry.body, EntryKind::Tool { id, .. } if id == wanted))
    };
    let (voice, text) = match activity {
        Activity::Text { text } => (Voice::Agent, text),
        Activity::Thought { text } => (Voice::Thought, text),
        Activity::Message { text } => (Voice::Person, text),
        Activity::Notice { text } => (Voice::Notice, text),
        Activity::Tool { id, kind, title } => {
            let open = call(entries, &id)
                .filter(|at| matches!(entries[*at].body, EntryKind::Tool { end: None, .. }));
            let body = EntryKind::Tool { id, kind, title, end: None };
            return match open {
                Some(at) => entries[at].body = body,
                None => entries.push(LogEntry { offset, body }),
            };
        }
        Activity::ToolDone { id, ok, summary, output } => {
            let body = call(entries, &id).map(|at| &mut entries[at].body);
            if let Some(EntryKind::Tool { end, .. }) = body {
                *end = Some(End { ok, summary, output });
            }
            return;
        }
    };
    match entries.last_mut().map(|entry| &mut entry.body) {
        Some(EntryKind::Said(last @ (Voice::Agent | Voice::Thought), said)) if *last == voice => {
            said.push_str(&text);
        }
        _ => entries.push(LogEntry { offset, body: EntryKind::Said(voice, text) }),
    }
}

impl LogEntry<'_> {
    pub fn matches(&self, query: &Query) -> bool {
        match &self.body {
            EntryKind::Line(bytes) if bytes.contains(&0x1b) => query.matches(&plain(bytes)),
            EntryKind::Line(bytes) => query.matches(&String::from_utf8_lossy(bytes)),
            EntryKind::Said(_, text) => query.matches(text),
            EntryKind::Tool { title, end, .. } => {
                query.matches(title)
                    || end.iter().flat_map(End::excerpt).any(|line| query.matches(&line))
            }
        }
    }

    pub fn rows(&self, width: u16, theme: &Theme) -> Vec<Row> {
        let room = usize::from(width);
        match &self.body {
            EntryKind::Line(bytes) => {
                let tabs = bytes.iter().filter(|byte| **byte == b'\t').count();
                let height = (bytes.len() + 8 * tabs) / usize::from(TERMINAL_COLUMNS) + 2;
                let lines = screen::lines(bytes, height, theme).into_iter();
                lines.flat_map(|line| text::wrap(line, room, 0)).collect()
            }
            EntryKind::Said(voice, said) => {
                let said = plain(said.as_bytes());
                let (mark, style) = match voice {
                    Voice::Agent => return markdown::rows(said.trim(), room, theme),
                    Voice::Thought => ("", theme.muted.italic()),
                    Voice::Person => ("you   ", theme.accent),
                    Voice::Notice => ("note  ", theme.warning),
                };
                text::bullet(span(mark, style), said.trim(), style, room)
            }
            EntryKind::Tool { kind, title, end, .. } => {
                let call =
                    row![format!("{:<6}", kind.word()) => theme.keyword, title => theme.muted];
                let result = match end {
                    None => row!["…" => theme.accent],
                    Some(End { ok: true, summary, .. }) if summary.is_empty() => {
                        row!["✓" => theme.good]
                    }
                    Some(End { ok: true, summary, .. }) => row![summary => theme.good],
                    Some(End { summary, .. }) => row![format!("✗ {summary}").trim() => theme.bad],
                };
                let output = end.iter().flat_map(End::excerpt);
                let output =
                    output.map(|line| text::cut(row!["      ", line => theme.muted], room));
                let call = text::spread(call, text::cut(result, room / 2), room);
                std::iter::once(call).chain(output).collect()
            }
        }
    }
}

impl End {
    fn excerpt(&self) -> Vec<String> {
        if self.ok {
            return Vec::new();
        }
        let output = plain(self.output.as_bytes());
        let excerpt = evidence::excerpt(&output, true);
        evidence::gist(&excerpt, FAILURE_LINES).into_iter().map(String::from).collect()
    }
}
