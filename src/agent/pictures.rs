//! The pictures that a prompt names, for an agent that can see them.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::regex;

use super::session::Session;
use crate::process::Right;

/// For one prompt. Claude Code echoes it in one message, which must stay under the driver's limit.
const MOST_PICTURES: usize = 8;
const MOST_BYTES: u64 = 10 << 20;

/// How far before its extension a path may start.
const LONGEST_PATH: usize = 400;

pub struct Picture {
    pub media_type: &'static str,
    pub base64: String,
}

/// Reads each picture that `text` names, and that the agent may read. The log says which.
pub fn attach(text: &str, session: &mut Session) -> Vec<Picture> {
    let turn = session.turn;
    let home = turn.env.path("HOME").unwrap_or_default();
    // A screenshot in the checkout is seldom committed, and then the workspace lacks it.
    let files = named(text, &home, &[&turn.cwd, &turn.checkout]);
    if files.is_empty() {
        return Vec::new();
    }
    let access = turn.confinement.access(&turn.env);
    let mut pictures = Vec::new();
    let mut room = MOST_BYTES;
    for file in files.iter().filter(|file| access.right(file) != Right::Hidden) {
        let name = session.relative(&file.to_string_lossy()).to_owned();
        let size = file.metadata().map_or(0, |found| found.len());
        if size > room || pictures.len() == MOST_PICTURES {
            session
                .notice(format!("Not attached, past {MOST_PICTURES} pictures or 10 MiB: {name}"));
        } else if let Some(picture) = read(file) {
            room -= size;
            pictures.push(picture);
            session.notice(format!("Attached {name}"));
        }
    }
    pictures
}

/// A sentence for each picture that Markdown in `folder` shows, which says where it is.
pub fn locate_pictures(markdown: &str, folder: &Path) -> String {
    let links = regex!(r"!\[[^\]]*\]\(.*\)").find_iter(markdown).map(|link| link.as_str());
    let files = named(&links.collect::<Vec<_>>().join("\n"), folder, &[folder]);
    files.iter().map(|file| format!("\nA picture above is the file {}\n", file.display())).collect()
}

/// The real files that a text names. A name may have spaces, so the longest that exists is meant.
fn named(text: &str, home: &Path, folders: &[&Path]) -> Vec<PathBuf> {
    let endings = regex!(r"(?i)\.(png|jpe?g|gif|webp)\b").find_iter(text);
    let files = endings.filter_map(|ending| {
        let near = &text
            [text.ceil_char_boundary(ending.start().saturating_sub(LONGEST_PATH))..ending.end()];
        let line = near.lines().next_back()?;
        let starts = regex!(r#"^|[\s'"`(<\[:=@]"#).find_iter(line).map(|start| start.end());
        let typed = starts.map(|start| &line[start..]);
        typed.flat_map(spellings).find_map(|name| {
            let in_home = name.strip_prefix("~/").map(|rest| home.join(rest));
            let places = in_home.into_iter().chain(folders.iter().map(|folder| folder.join(&name)));
            places.filter(|place| place.is_file()).find_map(|place| place.canonicalize().ok())
        })
    });
    files.unique().collect()
}

/// A path as it stands, as a terminal escapes a file that is dropped on it, and as a link has it.
fn spellings(typed: &str) -> [String; 3] {
    let unescaped = regex!(r"\\(.)").replace_all(typed, "$1").into_owned();
    [typed.to_owned(), unescaped, percent_decode_str(typed).decode_utf8_lossy().into_owned()]
}

/// Nothing, if the file is no picture, as with a pointer of Git LFS.
fn read(file: &Path) -> Option<Picture> {
    let bytes = fs::read(file).ok()?;
    let media_type = match bytes.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    };
    Some(Picture { media_type, base64: BASE64_STANDARD.encode(bytes) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_found_however_its_path_was_typed_or_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let shot = home.join("Shot (2) at 9.14\u{202f}AM.PNG");
        fs::write(&shot, "").unwrap();
        let path = shot.to_str().unwrap();
        for text in [
            format!("The total is wrong, see '{path}'."),
            format!("See {}", path.replace(' ', r"\ ").replace('(', r"\(").replace(')', r"\)")),
            format!("![It](file://{})", path.replace(' ', "%20")),
            "As `~/Shot (2) at 9.14\u{202f}AM.PNG` shows".to_owned(),
            "One line.\nShot (2) at 9.14\u{202f}AM.PNG, and ./Shot (2) at 9.14\u{202f}AM.PNG"
                .to_owned(),
        ] {
            assert_eq!(named(&text, &home, &[&home]), [shot.as_path()], "{text}");
        }
        assert!(named("Draw `logo.png`, like https://a.test/b.png", &home, &[&home]).is_empty());
    }
}
