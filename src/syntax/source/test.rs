//! The single tests in a file.

use std::collections::BTreeSet;

use super::{Assertion, ByteRange, Source, normal};
use crate::syntax::pattern::Pattern;
use crate::syntax::shell;

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub line: u32,
    pub span: ByteRange,
    /// Without its name and its comments.
    pub text: String,
    /// `text` without formatting, and without the words in which Go reports a failure.
    pub normal: String,
    /// Those of its literals, apart from its name and any count of its own assertions.
    pub values: BTreeSet<String>,
    pub assertions: Vec<Assertion>,
    pub skip: Skip,
    /// Something in it can fail, other than by a crash.
    pub can_fail: bool,
    /// It catches a failure and does nothing about it.
    pub swallows: bool,
    /// What it catches in that way is one of its own assertions.
    pub catches_assertion: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Never,
    Maybe,
    Always,
}

/// Generous, since a test is accused of asserting nothing only when none of this is there.
static CAN_FAIL: Pattern = Pattern::new(
    r"(?x) (?i:assert|expect[^e]|should|must|verify|check[^eo]|ensure|snapshot|matches|raise|throw|reject|panic|refute|fail[^eu])
    | \b(?:warns|deprecated_call|unwrap\w*|unreachable|abort|REQUIRE\w*|require\.\w+|benchmark|compile_\w+)\b | \?[;.)]
    | \bexit\((?:[^0)]) | \breturn\ (?:1|.*[!=]=) | \bdone\(\w | \bOutput: | \.Fuzz\( | @(?:given|FuzzTest)\b | ^\s*(?:let\ _\w*:|\w+::<)
    | \w\['_+'\]\( | \b(?:s\d?|ss)?t\.(?:Error|Fatal|\w*[eE]qual|is|not|ok|true|false|same|match|plan|error)\w*\( | \w\(t[,)]",
);

impl Source {
    pub fn tests(&self) -> Vec<Test> {
        let tests = self.outline().tests.iter();
        tests.map(|test| self.test(self.whole_lines(&test.span), test.name.clone())).collect()
    }

    /// The whole file as one test, for a script that is run from top to bottom.
    pub fn as_one_test(&self, name: &str) -> Test {
        Test { name: name.to_owned(), ..self.test(0..self.text.len(), 0..0) }
    }

    fn test(&self, span: ByteRange, name: ByteRange) -> Test {
        static RETURNS_AT_ONCE: Pattern =
            Pattern::new(r"\A(?:[^{]*\{|[^{]*?def [^:]*:)\s*return\s*(?:;|$)\s*[^\s})]");
        static SWALLOWS: Pattern = Pattern::new(
            r"\bexcept(?: \(?(?:AssertionError|(?:Base)?Exception)\b.*)?:\s*(?:pass|return|continue)\b|\bcatch\s*(?:\([^)]*\))?\s*\{\s*\}|suppress\((?:AssertionError|Exception)",
        );
        static RECOVERS_OWN_PANIC: Pattern =
            Pattern::new(r"(?s)\bdefer func\(\) \{\s*(?:_ = )?recover\(\)\s*\}.*\bpanic\(");
        static MESSAGE: Pattern = Pattern::new(r#"^(\s*t\.(?:Error|Fatal))f?\(".*\)\s*$"#);
        let text = [&self.bare[span.start..name.start], &self.bare[name.end..span.end]].concat();
        let code = &self.code()[span.clone()];
        let assertions = self.assertions(&(name.end..span.end));
        let skip = if self.language.skip.is_in(code) || RETURNS_AT_ONCE.is_in(code) {
            Skip::Always
        } else if self.language.maybe_skip.is_in(code) {
            Skip::Maybe
        } else {
            Skip::Never
        };
        let catches_assertion = assertions.iter().any(|claim| self.is_caught(&claim.span))
            || assertions.is_empty() && RECOVERS_OWN_PANIC.is_in(code);
        let line = self.line_at(name.start);
        let title = if name.is_empty() { self.line_span(line) } else { name.clone() };
        Test {
            name: self.text[title].trim().to_owned(),
            line,
            values: self.values_of_test(&span, &name),
            can_fail: self.can_fail(span.clone(), name, &assertions),
            swallows: catches_assertion || SWALLOWS.is_in(code),
            catches_assertion,
            normal: normal(&MESSAGE.replace(&text, "${1}")),
            span,
            text,
            assertions,
            skip,
        }
    }

    fn values_of_test(&self, span: &ByteRange, name: &ByteRange) -> BTreeSet<String> {
        let before_name = self.literals_in(&(span.start..name.start.saturating_sub(1)));
        let literals = before_name.iter().chain(self.literals_in(&(name.end..span.end)));
        let is_plan = |at: usize| {
            ["t.plan(", "expect.assertions("].iter().any(|call| self.code()[..at].ends_with(call))
        };
        let used = literals.filter(|literal| !is_plan(literal.span.start));
        used.map(|literal| literal.value.clone()).collect()
    }

    fn can_fail(&self, span: ByteRange, name: ByteRange, assertions: &[Assertion]) -> bool {
        static NO_CLAIM: Pattern = Pattern::new(
            r"^\s*(?:import|from|use|#include)\b.*|^.*\brequire\(.*|\b(?:function|async) *\(t\)|\A.*(?:@test|\(\)) .*?\{$",
        );
        let mut code = self.code()[span.clone()].to_owned();
        let vacuous =
            assertions.iter().filter(|claim| claim.is_vacuous()).map(|claim| claim.span.clone());
        for gap in vacuous.chain([name]) {
            code.replace_range(
                gap.start - span.start..gap.end - span.start,
                &" ".repeat(gap.len()),
            );
        }
        let code = NO_CLAIM.replace(&code, "");
        if self.language.is_shell() {
            return shell::read(&code).iter().any(|command| {
                !command.is_chore() && !matches!(command.program(), "." | "source")
            });
        }
        CAN_FAIL.is_in(&code)
    }

    /// The name and the start of each function here that can fail a test which calls it.
    pub fn helpers(&self) -> impl Iterator<Item = (&str, usize)> {
        let functions = self.outline().functions.iter();
        functions
            .filter(|function| CAN_FAIL.is_in(&self.code()[function.name.end..function.span.end]))
            .map(|function| (&self.text[function.name.clone()], function.span.start))
    }

    /// The lines outside any test that keep tests from running.
    pub fn skips_around(&self, tests: &[Test]) -> Vec<u32> {
        let skips = self.language.skip.all(self.code()).map(|found| found.span.start);
        let outside = skips.filter(|at| !tests.iter().any(|test| test.span.contains(at)));
        outside.map(|at| self.line_at(at)).collect()
    }
}
