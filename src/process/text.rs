//! Output as text that is safe to show.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anstream::adapter::strip_str;

/// The [`plain`] end of a file, from the start of a line where there is one.
pub fn tail(path: impl AsRef<Path>, max_bytes: usize) -> io::Result<String> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let whole = length <= max_bytes as u64;
    // One byte more tells whether the first line is complete.
    let start = if whole { 0 } else { length - max_bytes as u64 - 1 };
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(length - start).read_to_end(&mut bytes)?;
    let line_end = memchr::memchr(b'\n', bytes.trim_ascii_end()).unwrap_or(0);
    let skipped = if whole { 0 } else { line_end + 1 };
    Ok(plain(bytes.get(skipped..).unwrap_or_default()))
}

/// Text with no control sequence, and no control character but newline and tab.
///
/// A carriage return within a line, as a progress bar writes, starts a new one.
pub fn plain(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    // Piece by piece, so that a sequence left open hides no more than the rest of its piece.
    for line in String::from_utf8_lossy(bytes).split_inclusive('\n') {
        let line_start = text.len();
        for draft in line.split('\r') {
            let draft_start = text.len();
            for (index, cell) in draft.split('\t').enumerate() {
                text.extend((index > 0).then_some('\t'));
                push_printable(&mut text, cell.trim_end_matches('\n'));
            }
            if line_start < draft_start && draft_start < text.len() {
                text.insert(draft_start, '\n');
            }
        }
        text.extend(line.ends_with('\n').then_some('\n'));
    }
    text
}

fn push_printable(text: &mut String, piece: &str) {
    text.extend(strip_str(piece).flat_map(|shown| shown.split(char::is_control)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_newlines_and_tabs_remain() {
        for (raw, text) in [
            (&b"\x1b[31mred\x1b[0m\tok\r\n"[..], "red\tok\n"),
            (b"\x1b]52;c;ZXZpbA==\x07a\x07\x08\x7f\xc2\x9bb", "ab"),
            (b"\x1b]0;never closed\nnext", "\nnext"),
            (b"\r10%\r\x1b[K20%\r\x1b[K\r\n", "10%\n20%\n"),
            (b"caf\xe9 \xed\x95\x9c\r", "caf\u{fffd} 한"),
        ] {
            assert_eq!(plain(raw), text);
        }
    }

    #[test]
    fn a_tail_starts_at_a_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "one\ntwo\nthree\n").unwrap();
        for (max, text) in
            [(99, "one\ntwo\nthree\n"), (10, "two\nthree\n"), (9, "three\n"), (3, "ee\n"), (0, "")]
        {
            assert_eq!(tail(&file, max).unwrap(), text);
        }
    }
}
