//! Regular expressions for the tables and the detectors.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A multi-line expression, compiled on first use. Its classes are ASCII, which compiles many
/// times faster, so a verdict pays little for the patterns that it meets.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: Cow<'static, str>,
    regex: OnceLock<Regex>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source: source.into(), regex: OnceLock::new() }
    }
}

/// One match.
pub struct Found<'t> {
    pub span: Range<usize>,
    pub text: &'t str,
    /// The first group that took part.
    pub group: Option<&'t str>,
    pub group_span: Option<Range<usize>>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self { source: Cow::Borrowed(source), regex: OnceLock::new() }
    }

    #[expect(clippy::expect_used, reason = "patterns are constants, and the tests compile them")]
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let mut builder = RegexBuilder::new(&self.source);
            builder.unicode(false).multi_line(true).crlf(true).build().expect("a valid pattern")
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn all<'t>(&self, text: &'t str) -> impl Iterator<Item = Found<'t>> {
        self.regex().captures_iter(text.as_bytes()).filter_map(move |groups| {
            let span = groups.get(0)?.range();
            let group_span = groups.iter().skip(1).flatten().next().map(|it| it.range());
            let group = group_span.clone().and_then(|span| text.get(span));
            Some(Found { text: text.get(span.clone())?, span, group, group_span })
        })
    }

    pub fn first<'t>(&self, text: &'t str) -> Option<Found<'t>> {
        self.all(text).next()
    }

    /// Replaces every match. `with` may use `${1}`.
    pub fn replace(&self, text: &str, with: &str) -> String {
        String::from_utf8_lossy(&self.regex().replace_all(text.as_bytes(), with.as_bytes())).into()
    }
}

/// Reads one of the tables embedded from `assets`.
#[expect(clippy::expect_used, reason = "tables are constants, and the tests read them")]
pub fn table<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a valid table")
}
