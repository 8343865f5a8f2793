//! The fix brief, drafted from the evidence of an attempt.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};

use super::templates::code_span;

const ENGLISH: &str = include_str!("../../briefs/fix.md.jinja");
const KOREAN: &str = include_str!("../../briefs/fix.ko.md.jinja");

/// What a Worker is to mend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub korean: bool,
    pub failures: Vec<Failure>,
    /// A count is all that a Worker may learn of held-out checks.
    pub held_out_failed: usize,
    pub flags: Vec<String>,
    pub comments: Vec<Comment>,
    /// Accepted review findings.
    pub findings: Vec<String>,
    /// Paths left in conflict by an update.
    pub conflicts: Vec<String>,
    pub note: Option<String>,
}

/// A check that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    /// A few words on where or how, such as "with the original tests". It may be empty.
    pub context: String,
    /// The part of the output that matters.
    pub output: String,
}

/// A person's comment on lines of the diff.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// Such as `src/queue.ts:14`.
    pub place: String,
    pub code: String,
    pub text: String,
}

/// Renders a fix brief as Markdown.
pub fn fix(fix: &Fix) -> Result<String, minijinja::Error> {
    let prefixed = |prefix: &str, text: &str| {
        let lines = text.trim_end().lines().map(|line| format!("{prefix}{line}"));
        lines.collect::<Vec<_>>().join("\n")
    };
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    // Quoted text is set in, so that none of it can pass for a heading or a result line.
    templates.add_filter("block", move |text: &str| prefixed("    ", text));
    templates.add_filter("quote", move |text: &str| prefixed("> ", text));
    templates.add_filter("item", |text: &str| text.trim().replace('\n', "\n  > "));
    templates.add_filter("code", |text: &str| code_span(text));
    templates.render_str(if fix.korean { KOREAN } else { ENGLISH }, Serde(fix))
}
