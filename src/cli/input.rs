//! Reading the files that a command names. `-` is standard input.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::api::{BriefText, Error, Result};
use crate::brief;

pub fn text(path: &Path) -> Result<String> {
    if is_stdin(path) {
        return brief::load_from(io::stdin().lock())
            .map_err(|error| Error::input(format!("Cannot read standard input: {error}.")));
    }
    brief::load(path).map_err(|error| {
        let name = path.display();
        let message = match error.kind() {
            ErrorKind::NotFound => format!("There is no file {name}. Check its path."),
            ErrorKind::IsADirectory => format!("{name} is a folder. Name the files in it."),
            _ => format!("Cannot read {name}: {error}."),
        };
        Error::input(message).about(path)
    })
}

pub fn sources(paths: &[PathBuf]) -> Result<Vec<BriefText>> {
    let source = |path: &PathBuf| {
        // A pipe such as `<(…)` has no real path.
        let real = path.canonicalize().ok().filter(|_| !is_stdin(path));
        Ok(BriefText { path: real, text: text(path)? })
    };
    paths.iter().map(source).collect()
}

/// Whether words on the command line are a file's name, even that of a file that is missing.
pub fn names_a_file(words: &str) -> bool {
    let path = Path::new(words);
    path.is_file()
        || !words.contains(char::is_whitespace)
            && path.extension().is_some_and(|end| !end.is_empty())
}

/// A path as short as it can be typed from here.
pub fn near(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}
