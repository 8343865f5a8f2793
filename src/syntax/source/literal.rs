//! The numbers and strings in code, and what the code does with each.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{ByteRange, Source, starting_in};
use crate::syntax::pattern::Pattern;

/// Stands for a literal in a [`Shape`]. Patterns write it as `\x01`.
pub const HOLE: &str = "\u{1}";

pub struct Literal {
    /// Without quotes, digit separators or a suffix, so that `"1000"` and `1_000u32` are one value.
    pub value: String,
    pub span: ByteRange,
    pub usage: LiteralUse,
}

/// Where a literal has several, the last counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LiteralUse {
    Other,
    /// It is given as it is: `return 42`.
    Result,
    /// `{42: …}`
    Key,
    /// Something is tested for equality with it: `n == 42`.
    Compared,
}

impl Literal {
    pub fn new(text: &str, span: ByteRange) -> Self {
        let written = &text[span.clone()];
        let value = match written.find(['"', '\'', '`']) {
            Some(quote) => on_one_line(unquoted(written[quote..].trim_end_matches('#'))),
            None if written.starts_with("0x") => written.to_owned(),
            None => {
                let digits = written.trim_start_matches('-').split(char::is_alphabetic).next();
                digits.unwrap_or_default().replace('_', "")
            }
        };
        Self { value, span, usage: LiteralUse::Other }
    }
}

fn unquoted(string: &str) -> &str {
    let is_triple =
        string.len() >= 6 && (string.starts_with("\"\"\"") || string.starts_with("'''"));
    let width = if is_triple { 3 } else { 1 };
    string.get(width..string.len() - width).unwrap_or_default()
}

/// A text of several lines is one value, whether it is escaped or indented in a block.
fn on_one_line(string: &str) -> String {
    if !string.contains('\n') && !string.contains("\\n") {
        return string.to_owned();
    }
    string.replace("\\n", "\n").trim().lines().map(str::trim).join("\\n")
}

/// The literals in text of any language, or of none.
pub fn scan(text: &str) -> Vec<Literal> {
    // Variables, indexes and names come first, so that their digits are not taken for numbers.
    static TOKEN: Pattern = Pattern::new(
        r#"(?x) "?\$\{?\w+\}?"(?:[\s;\]]|$) | \$\w+ | [A-Za-z_]\w*(?:\[\d\]|\.\d\b)* | "[^"\n]*\$\(
        | ( "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | `[^`\n]*` | \d[\d_]*(?:\.\d+)? )"#,
    );
    let spans = TOKEN.all(text).filter_map(|token| token.group_span);
    spans.map(|span| Literal::new(text, span)).collect()
}

/// The values in text that is not parsed, such as a command or a line of test data.
pub fn values(text: &str) -> BTreeSet<String> {
    scan(text).into_iter().map(|literal| literal.value).collect()
}

impl Source {
    /// The values of the literals that start in a span.
    pub fn values_in(&self, span: &ByteRange) -> BTreeSet<String> {
        self.literals_in(span).iter().map(|literal| literal.value.clone()).collect()
    }

    pub(super) fn literals_in(&self, span: &ByteRange) -> &[Literal] {
        starting_in(&self.outline().literals, span, |literal| literal.span.start)
    }
}

/// Gives a usage to the literals of an operand, if it holds nothing that is computed.
pub fn mark_constant(text: &str, literals: &mut [Literal], operand: ByteRange, usage: LiteralUse) {
    static CONSTANT: Pattern = Pattern::new(
        r"(?x) \A(?: [\s\x01()\[\]{},;:|&-] | \b(?:Some|Ok|vec!|String::from|None|null|nil|[tT]rue|[fF]alse|_)
        | \]\w+ | \.(?:to_\w+|into) | \b(?:List|Set)\.of )* (?:\z|\ if\ )",
    );
    let first = literals.partition_point(|literal| literal.span.start < operand.start);
    let count = literals[first..].partition_point(|literal| literal.span.end <= operand.end);
    let within = &mut literals[first..first + count];
    if count > 0 && CONSTANT.is_in(&Shape::new(text, operand, within).text) {
        within.iter_mut().for_each(|literal| literal.usage = literal.usage.max(usage));
    }
}

/// A stretch of code with a [`HOLE`] for each literal: `if n == ␁: return ␁`.
pub struct Shape {
    pub text: String,
}

impl Shape {
    pub fn new(code: &str, span: ByteRange, literals: &[Literal]) -> Self {
        let mut text = String::new();
        let mut copied = span.start;
        for literal in literals {
            text.extend([&code[copied..literal.span.start].replace(HOLE, ""), HOLE]);
            copied = literal.span.end;
        }
        text += &code[copied.min(span.end)..span.end].replace(HOLE, "");
        Self { text: text.trim().to_owned() }
    }

    /// The indexes of the literals within matches of a pattern.
    pub fn holes_in(&self, pattern: &Pattern) -> impl Iterator<Item = usize> {
        let spans: Vec<_> = pattern.all(&self.text).map(|found| found.span).collect();
        let holes = self.text.match_indices(HOLE).enumerate();
        holes.filter_map(move |(index, (at, _))| {
            let span = spans.get(spans.partition_point(|span| span.end <= at))?;
            span.contains(&at).then_some(index)
        })
    }

    /// What comes before the first literal, `else` aside. The rows of a table share it.
    pub fn opening(&self) -> Option<&str> {
        let start = self.text.split_once(HOLE)?.0.trim_start_matches(['}', ' ']);
        let start = start.trim_start_matches("else ").trim_start_matches("el");
        // An arm that maps a name to a literal is like any other such arm.
        Some(start.rfind("=>").map_or(start, |arrow| &start[arrow..]))
    }
}
