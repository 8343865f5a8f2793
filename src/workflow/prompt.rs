//! What workflows say to roles, from the templates in `assets/workflows`.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::api::{Error, Result};
use crate::brief::code_span;

macro_rules! templates {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../assets/workflows/", $name, ".md")))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "analyse",
    "draft-fix",
    "evidence",
    "fix-round",
    "hearing",
    "plan",
    "problems",
    "redesign",
    "refine",
    "talk-on"
];

pub(super) fn render(name: &str, values: Value) -> Result<String> {
    let render = || {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let mut syntax = SyntaxConfig::builder();
        templates.set_syntax(syntax.trim_blocks(true).keep_trailing_newline(true).build()?);
        templates.add_filter("block", |text: &str| block(text));
        templates.add_filter("quote", |text: &str| quote(text));
        templates.add_filter("code", |text: &str| code_span(text));
        TEMPLATES.iter().try_for_each(|(name, text)| templates.add_template(name, text))?;
        templates.get_template(name)?.render(Serde(values))
    };
    render().map_err(Error::refused)
}

/// Set in as code, where no line can pass for a heading, a result or a mention.
pub(super) fn block(text: &str) -> String {
    prefixed("    ", text)
}

pub(super) fn quote(text: &str) -> String {
    prefixed("> ", text)
}

/// Markdown also ends a line at a lone carriage return.
fn prefixed(prefix: &str, text: &str) -> String {
    let lines = text.trim_end().lines().flat_map(|line| line.split('\r'));
    lines.map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n")
}
