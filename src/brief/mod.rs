//! Briefs: Markdown in, typed values and problems out.
//!
//! A text is cut into `blocks`, `split` into one standalone text for each brief, and each of those
//! is given an `outline` of sections from which its `fields` are read.
//!
//! A regular expression is compiled when it is first reached, which takes longer than reading a
//! whole brief. So `words` answers the common questions, and a cheap test guards each rare pattern.

mod blocks;
mod checks;
mod claims;
mod commands;
mod fields;
mod fix;
mod folder;
mod foreign;
mod front_matter;
mod labels;
mod markup;
mod named;
mod outline;
mod packet;
mod paths;
mod scope;
mod split;
mod templates;
#[cfg(test)]
mod tests;
mod words;

use std::io::{self, Read};
use std::path::Path;

use regex::regex;
use serde::{Deserialize, Serialize};

use blocks::NumberedLine;
pub use fix::{Failure, Fix, FixComment, RedTest, added_lines, fix};
pub use folder::quick_in;
pub use foreign::request_for_briefs;
pub use markup::{block, code_span, environment, quote};
pub use scope::Scope;
pub use templates::{Template, commands, from_finding, quick, templates};
use words::is_hangul;

/// The longest text that is read.
pub const MAX_BYTES: usize = 1 << 20;

/// One job for one Worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub title: String,
    /// This brief alone, as Markdown that reads back to it.
    pub text: String,
    /// `text` without front matter, comments and held-out checks: all that may reach a Worker.
    pub worker_text: String,
    pub role: Option<String>,
    pub tier: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// What must land first: titles, file names or task numbers, as written.
    pub after: Vec<String>,
    /// Whether it builds on the brief before it, as a plan's tasks do.
    pub follows_previous: bool,
    pub scope: Vec<String>,
    pub out_of_scope: Vec<String>,
    pub checks: Vec<String>,
    pub held_out: Vec<String>,
    /// The prose under Done when: a checklist for the person who approves.
    pub criteria: Vec<String>,
    pub required_roles: Vec<String>,
    /// When the examiner is called, in place of the setting of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examine: Option<String>,
    pub problems: Vec<Problem>,
    /// The text is not plainly a brief. Its one error says what it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_foreign: bool,
}

impl Brief {
    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty() || !self.held_out.is_empty()
    }

    /// Whether the brief is written in Korean, so that its fix brief should be.
    pub fn is_korean(&self) -> bool {
        let prose = regex!(r"(?s)```.*?```|`[^`]*`").replace_all(&self.worker_text, "");
        let korean = prose.split_whitespace().filter(|word| word.chars().any(is_hangul)).count();
        let words = prose.split_whitespace().filter(|word| word.chars().any(char::is_alphabetic));
        korean > 0 && korean * 3 >= words.count()
    }

    /// The commands that are not run unless they are accepted, each with its line.
    pub fn suggestions(&self) -> impl Iterator<Item = (usize, &str)> {
        self.problems
            .iter()
            .filter_map(|problem| Some((problem.line, &*problem.suggestion.as_ref()?.command)))
    }

    /// The problems that block delegation.
    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.severity == Severity::Error)
    }

    /// With one error, and nothing to act on.
    fn refused(self, message: &str) -> Self {
        let problems = vec![Problem::general(Severity::Error, message)];
        Self { problems, scope: Vec::new(), out_of_scope: Vec::new(), ..self }
    }

    fn warn(&mut self, line: &NumberedLine, about: &str, message: &str) {
        self.problems.push(Problem::new(Severity::Warning, line, about, message));
    }

    fn fault(&mut self, line: &NumberedLine, message: &str) {
        self.problems.push(Problem::new(Severity::Error, line, "", message));
    }
}

/// Something wrong with a brief, at a place in the text that was read. Both numbers start at 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    pub line: usize,
    pub column: usize,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
}

/// A command that is not run, unless [`accept`] makes a check of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    pub command: String,
    /// What speaks against that.
    pub caution: Option<String>,
}

impl Problem {
    /// A problem of the text as a whole.
    pub fn general(severity: Severity, message: impl ToString) -> Self {
        Self { severity, line: 1, column: 1, message: message.to_string(), suggestion: None }
    }

    /// A problem at the place in a line where `about` stands, or else at the line's first word.
    fn new(severity: Severity, line: &NumberedLine, about: &str, message: &str) -> Self {
        let found = line.text.find(about).filter(|_| !about.is_empty());
        let at = found.unwrap_or(line.text.len() - line.text.trim_start().len());
        let column = line.text[..at].chars().count() + 1;
        Self { line: line.number, column, ..Self::general(severity, message) }
    }
}

/// An error blocks delegation, and a warning does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Reads every brief in a text, in order. There is always at least one, if only to hold an error.
pub fn read(text: &str) -> Vec<Brief> {
    let refused = |message| vec![Brief::default().refused(message)];
    if text.len() > MAX_BYTES {
        return refused(TOO_LARGE);
    } else if text.contains('\0') {
        return refused(NOT_TEXT);
    }
    let lines = blocks::lines(text, 1);
    if lines.iter().all(|line| line.text.trim().is_empty()) {
        return refused("the brief is empty; write a title, what to do, and when it is done");
    } else if let Some(format) = foreign::data_format(&blocks::join(&lines)) {
        return vec![foreign::refuse(Brief::default(), format)];
    }
    split::split(lines)
        .map_or_else(refused, |all| all.iter().map(|lines| fields::read(lines)).collect())
}

/// The text with a mark on each of these lines, which makes checks of its suggestions.
pub fn accept(text: &str, lines: &[usize]) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let marks = (1..).map(|number| if lines.contains(&number) { blocks::ACCEPTED } else { "" });
    text.lines().zip(marks).flat_map(|(line, mark)| [line, mark, "\n"]).collect()
}

/// The text of a brief's file: UTF-8, or UTF-16 with its byte-order mark.
pub fn load(path: &Path) -> io::Result<String> {
    load_from(std::fs::File::open(path)?)
}

/// As [`load`], from a stream. It stops reading at the limit.
pub fn load_from(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let invalid = |message: &str| Err(io::Error::new(io::ErrorKind::InvalidData, message));
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() > MAX_BYTES => invalid(TOO_LARGE),
        (text, _, false) => Ok(text.into_owned()),
        _ => invalid(NOT_TEXT),
    }
}

const TOO_LARGE: &str =
    "the brief is over the limit of 1 MiB; name large files instead of pasting them";
const NOT_TEXT: &str = "the brief is not UTF-8 text; save it as UTF-8";
