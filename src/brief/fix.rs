//! The fix brief, drafted from the evidence of an attempt.

use minijinja::value::Serde;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::markup;

const ENGLISH: &str = include_str!("../../briefs/fix.md.jinja");
const KOREAN: &str = include_str!("../../briefs/fix.ko.md.jinja");

/// What a Worker is to mend.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fix {
    pub title: String,
    pub korean: bool,
    pub failures: Vec<Failure>,
    /// A count is all that a Worker may learn of held-out checks.
    pub held_out_failed: usize,
    pub red_tests: Vec<RedTest>,
    pub flags: Vec<String>,
    pub comments: Vec<FixComment>,
    /// Accepted review findings.
    pub findings: Vec<String>,
    /// Paths that an update left with conflict markers.
    pub conflicts: Vec<String>,
    /// Paths whose conflict has no markers, each with what happened to it.
    pub unmarked_conflicts: Vec<(String, String)>,
    pub note: Option<String>,
}

/// A check that failed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Failure {
    pub command: String,
    /// A few words on where or how, such as "with the original tests". It may be empty.
    pub context: String,
    /// The part of the output that matters.
    pub output: String,
}

/// A test of the examiner's that fails on the work.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RedTest {
    pub command: String,
    pub source: String,
    pub output: String,
    /// Its files are in the worktree.
    pub is_kept: bool,
}

/// A person's comment on lines of the diff.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FixComment {
    /// Such as `src/queue.ts:14`.
    pub place: String,
    pub code: String,
    pub text: String,
}

/// Renders a fix brief as Markdown.
pub fn fix(fix: &Fix) -> Result<String, minijinja::Error> {
    markup::environment()?.render_str(if fix.korean { KOREAN } else { ENGLISH }, Serde(fix))
}

/// The lines that a person has added to a drafted text, or changed in it.
pub fn added_lines(drafted: &str, edited: &str) -> String {
    let diff = TextDiff::from_lines(drafted, edited);
    let added = diff.iter_all_changes().filter(|change| change.tag() == ChangeTag::Insert);
    added.map(|change| change.value().to_owned()).collect()
}
