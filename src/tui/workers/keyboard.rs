//! Keys as the bytes that an xterm would send for them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::editor::typed;
use crate::tui::log::Modes;

pub fn key(key: KeyEvent, modes: Modes) -> Vec<u8> {
    let [shift, alt, control] = [KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL]
        .map(|modifier| key.modifiers.contains(modifier));
    let held = 1 + u8::from(shift) + 2 * u8::from(alt) + 4 * u8::from(control);
    let plain = |c: char| format!("{}{c}", if alt { "\x1b" } else { "" });
    let lettered = |letter: char, application: bool| match held {
        1 if application => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{held}{letter}"),
    };
    let numbered = |number: u8| match held {
        1 => format!("\x1b[{number}~"),
        _ => format!("\x1b[{number};{held}~"),
    };
    let text = match key.code {
        KeyCode::Char(c @ '4'..='7') if control => plain((c as u8 - b'4' + 0x1c).into()),
        KeyCode::Char(c) if control && c.is_ascii() => plain((c as u8 & 0x1f).into()),
        KeyCode::Char(c) => plain(c),
        KeyCode::Enter => plain('\r'),
        KeyCode::Tab => plain('\t'),
        KeyCode::Backspace => plain('\x7f'),
        KeyCode::Esc => plain('\x1b'),
        KeyCode::BackTab => "\x1b[Z".into(),
        KeyCode::Up => lettered('A', modes.application_cursor),
        KeyCode::Down => lettered('B', modes.application_cursor),
        KeyCode::Right => lettered('C', modes.application_cursor),
        KeyCode::Left => lettered('D', modes.application_cursor),
        KeyCode::End => lettered('F', modes.application_cursor),
        KeyCode::Home => lettered('H', modes.application_cursor),
        KeyCode::Insert => numbered(2),
        KeyCode::Delete => numbered(3),
        KeyCode::PageUp => numbered(5),
        KeyCode::PageDown => numbered(6),
        KeyCode::F(number @ 1..=4) => lettered((b'O' + number).into(), true),
        KeyCode::F(number @ 5..=12) => {
            numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)])
        }
        _ => String::new(),
    };
    text.into_bytes()
}

pub fn paste(text: &str, modes: Modes) -> Vec<u8> {
    let text = typed(text).replace('\n', "\r");
    if modes.bracketed_paste { format!("\x1b[200~{text}\x1b[201~") } else { text }.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_follow_the_modes_that_the_program_set() {
        let set = Modes { application_cursor: true, bracketed_paste: true };
        assert_eq!(key(KeyCode::Up.into(), Modes::default()), b"\x1b[A");
        assert_eq!(key(KeyCode::Up.into(), set), b"\x1bOA");
        assert_eq!(key(KeyEvent::new(KeyCode::Left, KeyModifiers::CONTROL), set), b"\x1b[1;5D");
        assert_eq!(key(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL), set), b"\x03");
        assert_eq!(paste("a\n\x1b[201~b", set), b"\x1b[200~a\r[201~b\x1b[201~");
    }
}
