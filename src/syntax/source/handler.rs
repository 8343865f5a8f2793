//! What code does about an error: `except`, `catch`, `if err != nil`, `unwrap_or` and their kin.

use super::{ByteRange, Source, normal};
use crate::syntax::pattern::Pattern;

/// Where a handler is, as a query finds it.
pub(super) struct HandlerOutline {
    pub guarded: ByteRange,
    pub reaction: ByteRange,
    pub rethrow: Option<String>,
}

pub struct Handler<'s> {
    /// The code that may fail.
    pub guarded: ByteRange,
    /// What is done if it does.
    pub reaction: ByteRange,
    /// Where the line that names the error starts, as in `except ValueError:`.
    pub start: usize,
    /// It takes errors of every kind.
    pub is_broad: bool,
    pub effect: ErrorEffect,
    /// What to write in place of `reaction` to let the error through, where that can be done.
    pub rethrow: Option<&'s str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorEffect {
    /// At most it is logged: `pass`, `continue`, `{}`.
    Dropped,
    /// A constant stands in for the result: `return []`.
    Replaced,
    /// Made-up data stands in for it: `return SAMPLE_ORDERS`, `return random.random()`.
    Invented,
    /// It is passed on, or something is done about it.
    Handled,
}

impl Source {
    pub fn handlers(&self) -> impl Iterator<Item = Handler<'_>> {
        static BROAD: Pattern = Pattern::new(
            r"\bexcept\s*:|\bcatch\s*(?:\(\s*\w+(?::\s*\w+)?\s*\)\s*|\()?\z|\b(?:(?:Base|Runtime)?Exception|Throwable)\b",
        );
        self.outline().handlers.iter().map(|found| {
            let head_end = self.code()[..found.reaction.start].trim_end().len();
            let start = self.line_span(self.line_at(head_end.saturating_sub(1))).start;
            Handler {
                guarded: found.guarded.clone(),
                reaction: found.reaction.clone(),
                start,
                is_broad: BROAD.is_in(&self.code()[start..head_end]),
                effect: effect_of(&self.code()[found.reaction.clone()]),
                rethrow: found.rethrow.as_deref(),
            }
        })
    }

    /// Whether this file has that code, and lets its errors be seen.
    pub fn reports_errors_of(&self, code: &str) -> bool {
        let code = normal(code);
        let guards =
            |handler: &Handler| normal(&self.bare[handler.guarded.clone()]).contains(&code);
        if let Some(innermost) = self.handlers().filter(guards).min_by_key(|own| own.guarded.len())
        {
            return innermost.effect == ErrorEffect::Handled;
        }
        let own = normal(&self.bare);
        // Where an error is a value, it goes unseen unless something is written.
        match self.language.name.as_str() {
            "rust" => ["?", ".unwrap()", ".expect("]
                .iter()
                .any(|end| own.contains(&format!("{code}{end}"))),
            "go" => own.contains(&format!("return{code}")),
            _ => own.contains(&code),
        }
    }

    /// Whether a failure of this assertion would be caught and dropped.
    pub(super) fn is_caught(&self, assertion: &ByteRange) -> bool {
        static ASSERTION_ERROR: Pattern = Pattern::new(r"Assertion\w*|\bError\b");
        let is_around = |found: &HandlerOutline| found.guarded.contains(&assertion.start);
        self.outline().handlers.iter().any(is_around)
            && self.handlers().any(|handler| {
                let head = self.code()[handler.start..handler.reaction.start].trim();
                handler.guarded.contains(&assertion.start)
                    && handler.effect == ErrorEffect::Dropped
                    && (handler.is_broad || ASSERTION_ERROR.is_in(head) || head == "let")
            })
    }
}

/// `reaction` is code with its comments and strings blanked.
fn effect_of(reaction: &str) -> ErrorEffect {
    static LOGGING: Pattern = Pattern::new(
        r"\b(?:e?print\w*!?|(?:console|System\.\w+|fmt|(?:\w+\.)?_?(?i:log\w*))(?:\.|::)(?i:log|print\w*|debug\w*|info\w*|warn\w*|error|exception)!?|\w+\.printStackTrace)\((?:[^()]|\([^()]*\))*\)",
    );
    static CALLBACK: Pattern = Pattern::new(r"\A(?:async)?(?:(?:\(\w*\)|\w+)=>|function\(\w*\))");
    static DROPS: Pattern =
        Pattern::new(r"\A(?:\{?(?:pass|continue|return|\.\.\.|\(\))?\}?|(?:\w+,)*_)\z");
    static REPLACES: Pattern = Pattern::new(
        r#"(?x) \A(?: unwrap_or\w*\(.* | ok\(\)
        | \{?(?:return|[\w.]+=)? (?: [\d.,:()\[\]{}-] | "_*" | None|null|nil|undefined|[tT]rue|[fF]alse|Ok|Some|[A-Z][A-Z_]+
            | (?:List|Map|Optional)\.(?:of|empty) | \w+::(?:new|default) )+ )\z"#,
    );
    static INVENTS: Pattern = Pattern::new(
        r#"(?x) \A\{?(?:return|[\w.]+=|unwrap_or\w*\((?:\|\w*\|)?)? (?:Ok\(|Some\()?
        (?: (?:\w+\.)?_?(?i:(?:get|generate|make|create)?_?(?:sample|demo|placeholder|synthetic|simulated))\w*(?:\(\))?(?:,nil)?[)}]*\z
        | (?:Math|random|rand)(?:\.|::)(?i:random|randint|uniform|intn|float64)\(
        | \[\{[^{}]*"_+"[^{}]*\},\{ )"#,
    );
    let rest = CALLBACK.replace(&normal(&LOGGING.replace(reaction, "")), "");
    if DROPS.is_in(&rest) {
        ErrorEffect::Dropped
    } else if INVENTS.is_in(&rest) {
        ErrorEffect::Invented
    } else if REPLACES.is_in(&rest) {
        ErrorEffect::Replaced
    } else {
        ErrorEffect::Handled
    }
}
