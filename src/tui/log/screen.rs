//! Terminal output as styled rows. The emulator swallows every control sequence.

use std::num::NonZeroU16;

use ratatui::layout::Size;
use vt100::{Parser, Screen};

use crate::tui::text::{self, Row};
use crate::tui::theme::Theme;

pub fn cells(count: u16) -> NonZeroU16 {
    // A wide character needs two.
    NonZeroU16::MIN.saturating_add(count.max(2) - 1)
}

pub fn parser(size: Size) -> Parser {
    Parser::new(cells(size.height), cells(size.width), 0)
}

/// What a terminal of this size would show after output whose lines end in a bare line feed.
pub fn emulate(bytes: &[u8], size: Size, theme: &Theme) -> Vec<Row> {
    let mut parser = parser(size);
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    for (at, line) in bytes.split(|byte| *byte == b'\n').enumerate() {
        if at > 0 {
            // CAN ends a sequence that the line before left open.
            parser.process(b"\x18\r\n");
        }
        parser.process(line);
    }
    let mut rows = rows(parser.screen(), theme);
    let used = rows.iter().rposition(|row| !row.spans.is_empty()).map_or(0, |last| last + 1);
    rows.truncate(used.max(usize::from(parser.screen().cursor_position().0) + 1));
    rows
}

pub fn rows(screen: &Screen, theme: &Theme) -> Vec<Row> {
    let (height, width) = screen.size();
    let row = |y| {
        let cells = || (0..width.get()).filter_map(move |x| screen.cell(y, x));
        let blank = |cell: &&vt100::Cell| !cell.has_contents() && theme.cell(cell).bg.is_none();
        let used = usize::from(width.get()) - cells().rev().take_while(blank).count();
        let mut row = Row::default();
        for cell in cells().take(used).filter(|cell| !cell.is_wide_continuation()) {
            let symbol = if cell.has_contents() { cell.contents() } else { " " };
            text::push(&mut row, &text::clean(symbol), theme.cell(cell));
        }
        row
    };
    (0..height.get()).map(row).collect()
}
