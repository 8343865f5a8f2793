//! Terminal output as styled rows. The emulator swallows every control sequence.

use std::num::NonZeroU16;

use ratatui::layout::Size;
use vt100::{Parser, Screen};

use crate::process::TERMINAL_COLUMNS;
use crate::tui::text::{self, Row};
use crate::tui::theme::Theme;

pub fn cells(count: u16) -> NonZeroU16 {
    // A wide character needs two.
    NonZeroU16::MIN.saturating_add(count.max(2) - 1)
}

pub fn parser(size: Size) -> Parser {
    Parser::new(cells(size.height), cells(size.width), 0)
}

/// The lines left on a program's terminal of `height` rows by output that ends lines with a bare LF.
///
/// It is emulated at the width that the program saw, so that its redrawing works in any pane.
pub fn lines(bytes: &[u8], height: usize, theme: &Theme) -> Vec<Row> {
    let mut parser = parser(Size::new(TERMINAL_COLUMNS, height as u16));
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    for (at, line) in bytes.split(|byte| *byte == b'\n').enumerate() {
        if at > 0 {
            // CAN ends a sequence that the line before left open.
            parser.process(b"\x18\r\n");
        }
        parser.process(line);
    }
    let screen = parser.screen();
    let mut rows = rows(screen, theme);
    let used = rows.iter().rposition(|row| !row.spans.is_empty()).map_or(0, |last| last + 1);
    rows.truncate(used.max(usize::from(screen.cursor_position().0) + 1));
    let mut lines: Vec<Row> = Vec::new();
    for (y, row) in (0..).zip(rows) {
        match lines.last_mut() {
            Some(line) if screen.row_wrapped(y - 1) => line.extend(row),
            _ => lines.push(row),
        }
    }
    lines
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
