//! Code that compares with a literal, or answers with one.

use super::literal::{Literal, LiteralUse, Shape};
use super::{ByteRange, Source, starting_in};
use crate::syntax::pattern::Pattern;

/// A longer condition or line is data.
const MOST_BYTES: usize = 1200;

/// How many lines away the other rows of a table are looked for.
const NEARBY: u32 = 12;

pub struct Branch {
    pub line: u32,
    pub code: String,
    /// The literals that something is tested for equality with.
    pub compared: Vec<String>,
    /// The literals that are then given as they are.
    pub results: Vec<String>,
    /// The compared literals are alternatives, and not the parts of one value.
    pub is_membership: bool,
    /// The compared literal is a key in a table.
    pub is_key: bool,
    /// The result is true or false.
    pub decides: bool,
    /// The result is empty, or none.
    pub gives_nothing: bool,
    /// The result leaves the function or the program.
    pub returns: bool,
    /// Returning it is the first thing that a function with parameters does.
    pub is_whole_function: bool,
    /// The first literal of each line nearby that has the same shape.
    pub siblings: Vec<String>,
}

static REFUSES: Pattern = Pattern::new(r"\b(?:raise|throw|Err|panic|assert\w*|\w*Error\w*)\b");
static ALTERNATIVES: Pattern =
    Pattern::new(r" in |\x01 *\| *\x01|\|\||\sor\s|(?:includes|contains)\(&?\w|case .*,");
static DECIDES: Pattern = Pattern::new(r"\b(?:[tT]rue|[fF]alse)\b|\breturn .*[=!]=");
static RETURNS: Pattern =
    Pattern::new(r"\b(?:return|echo|print\w*|puts)\b|\?|\A\x01\z|\{ *\x01 *\}");
static NOTHING: Pattern =
    Pattern::new(r"(?:\breturn|:|=>) *(?:\[\]|\{\}|\(\)|None|null|nil|vec!\[\])[,; }]*\z");
static SIGNATURE: Pattern = Pattern::new(
    r"\b(?:def|fn|func|function|int|long|double)\b[^(]*\((?:&?self, *)?(?:[a-rt-z]|s[^e])[^)]*\).*[:{]\z",
);

impl Source {
    /// The branches that start on these lines, which are in order.
    pub fn branches(&self, lines: &[u32]) -> Vec<Branch> {
        // No branch is without one of these signs, so lines that have none need no parse.
        static SIGN: Pattern = Pattern::new(
            r#"(?x) [=!]= | \ =\ .*\] | => | \? | \b(?:in|is|if|case|when|return|echo|print\w*|puts|test)\b | -(?:eq|ne)\b
            | [eE]qual | \.eq\b | includes | contains | starts | strcmp | \bMap\. | matches! | [\d"'`][\s)\]]*:
            | \b\d[\d_]{3} | (?:\A|\{)\s*(?:\w{1,2}\#*)?["'`] | (?:\A|\{)\s*\d"#,
        );
        let mut branches = Vec::new();
        if !lines.iter().any(|&line| SIGN.is_in(self.code_on(line))) {
            return branches;
        }
        let mut read_to = 0;
        for &line in lines {
            let span = self.with_condition(line);
            if span.start >= read_to && span.len() < MOST_BYTES {
                read_to = span.end;
                let mut following = (self.line_at(span.end)..).take(4);
                let next = following.find(|next| !self.code_on(*next).is_empty()).filter(|next| {
                    lines.binary_search(next).is_ok() && !REFUSES.is_in(self.code_on(*next))
                });
                branches.extend(self.branch(line, span, next));
            }
        }
        branches
    }

    /// A line, and the further lines of a condition that starts on it.
    fn with_condition(&self, line: u32) -> ByteRange {
        let span = self.line_span(line);
        let conditions =
            starting_in(&self.outline().conditions, &span, |condition| condition.start);
        let end = conditions.iter().map(|condition| condition.end).max();
        span.start..end.map_or(span.end, |end| self.line_span(self.line_at(end)).end)
    }

    /// `next` is the line that may hold the result.
    fn branch(&self, line: u32, span: ByteRange, next: Option<u32>) -> Option<Branch> {
        let code = self.bare[span.clone()].trim();
        let literals = self.literals_in(&span);
        if literals.is_empty() || REFUSES.is_in(code) {
            return None;
        }
        let is_key = literals.iter().all(|literal| literal.usage != LiteralUse::Compared);
        let compared =
            used_as(literals, if is_key { LiteralUse::Key } else { LiteralUse::Compared });
        let is_answered = compared.is_empty()
            || is_key
            || NOTHING.is_in(code)
            || !used_as(literals, LiteralUse::Result).is_empty();
        let outcome = next.filter(|_| !is_answered).map_or(span.clone(), |n| self.line_span(n));
        let results = used_as(self.literals_in(&outcome), LiteralUse::Result);
        let outcome = self.shape(outcome);
        let returns = RETURNS.is_in(&outcome.text);
        let is_large = |value: &String| value.parse::<u64>().is_ok_and(|number| number > 1000);
        if compared.is_empty() && !results.iter().any(|value| returns || is_large(value)) {
            return None;
        }
        let shape = self.shape(span);
        let mut siblings = self.siblings(line, &shape);
        if is_key && compared.len() > 1 {
            siblings.extend(compared.iter().cloned());
        }
        Some(Branch {
            line,
            code: code.to_owned(),
            is_membership: ALTERNATIVES.is_in(&shape.text)
                || is_key && !shape.text.contains([')', ']']),
            decides: DECIDES.is_in(code) || DECIDES.is_in(&outcome.text),
            gives_nothing: NOTHING.is_in(&outcome.text),
            is_whole_function: compared.is_empty()
                && shape.text.len() < 12
                && SIGNATURE.is_in(self.code_on(line - 1)),
            compared,
            results,
            is_key,
            returns,
            siblings,
        })
    }

    fn siblings(&self, line: u32, shape: &Shape) -> Vec<String> {
        (line.saturating_sub(NEARBY).max(1)..line + NEARBY)
            .filter(|other| *other != line)
            .map(|other| self.line_span(other))
            .filter(|other| self.shape(other.clone()).opening() == shape.opening())
            .filter_map(|other| Some(self.literals_in(&other).first()?.value.clone()))
            .collect()
    }

    fn shape(&self, span: ByteRange) -> Shape {
        Shape::new(&self.bare, span.clone(), self.literals_in(&span))
    }
}

fn used_as(literals: &[Literal], usage: LiteralUse) -> Vec<String> {
    let wanted = literals.iter().filter(|literal| literal.usage == usage);
    wanted.map(|literal| literal.value.clone()).collect()
}
