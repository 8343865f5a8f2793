//! Markdown shown as it was written, with a little colour.

use ratatui::style::Style;

use super::text::{self, Row, row, span};
use super::theme::Theme;

/// Prose with its headings and code set apart.
pub fn rows(prose: &str, width: usize, theme: &Theme) -> Vec<Row> {
    let mut fenced = false;
    let line = |line: &str| {
        let fence = line.trim_start().starts_with("```");
        fenced ^= fence;
        let row = if fence {
            row![line => theme.muted]
        } else if fenced {
            row![line => theme.string]
        } else if let Some(style) = line_style(line, theme) {
            row![line => style]
        } else {
            inline_code(line, theme)
        };
        let indent = line.len() - line.trim_start_matches([' ', '-', '*']).len();
        text::wrap(row, width, indent)
    };
    prose.lines().flat_map(line).collect()
}

fn inline_code(line: &str, theme: &Theme) -> Row {
    let pieces = line.split('`').enumerate().map(|(at, piece)| match at % 2 {
        0 => span(piece, Style::new()),
        _ => span(&format!("`{piece}`"), theme.string),
    });
    match line.matches('`').count() % 2 {
        0 => pieces.collect::<Vec<_>>().into(),
        _ => row![line],
    }
}

pub fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

/// The style of a line that is a heading or a comment.
pub fn line_style(line: &str, theme: &Theme) -> Option<Style> {
    if is_heading(line) {
        Some(theme.heading.patch(theme.accent))
    } else {
        line.starts_with("<!--").then_some(theme.muted)
    }
}
