//! The commands that one block names, and what it claims of each.

use regex::regex;

use super::blocks::pieces;
use super::commands::{self, is_known, judges};
use super::labels;
use super::words::{has, is_hangul};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expectation {
    /// It is to pass once the work is done.
    Stated,
    /// It is only named.
    Mentioned,
    /// It is to fail at this point of a plan.
    Fails,
    /// It is a manual step, or comes before the work.
    ByHand,
}

/// A command, and what is claimed of it.
pub(super) type Claimed = (String, Expectation);

impl Expectation {
    pub fn stated_if(is_stated: bool) -> Self {
        if is_stated { Self::Stated } else { Self::Mentioned }
    }
}

/// The commands in a line of Done when or Held out.
pub(super) fn in_criterion(text: &str) -> Vec<Claimed> {
    let pieces = pieces(text);
    if pieces.len() == 1 {
        return without_backticks(text);
    }
    let prose = prose(text);
    let is_alone = says_only("run and held out 와 과 및", &prose);
    let mut found = Vec::new();
    for around in pieces.windows(3).step_by(2) {
        let before = around[0].source;
        let after = around[2].source;
        let span = around[1].code.as_deref().unwrap_or_default().trim_start_matches("$ ");
        if is_alone && commands::is_shell(span) {
            found.push((span.into(), Expectation::stated_if(pieces.len() == 3 || is_known(span))));
        } else if commands::looks_like_one(span)
            || commands::is_shell(span) && is_said_to_pass(after)
        {
            found.push(in_sentence(span, before, after, &prose));
        }
    }
    found
}

fn without_backticks(text: &str) -> Vec<Claimed> {
    let line = text.trim_matches('*').trim_start_matches(|c: char| c == '#' || c.is_numeric());
    let line = line.trim_start().trim_start_matches("Run ");
    let mut next = commands::bare(line).or_else(|| commands::bare(labels::key_and_value(text)?.1));
    let mut found = Vec::new();
    while let Some((command, after)) = next {
        next = after.strip_prefix(", ").or(after.strip_prefix(" and ")).and_then(commands::bare);
        let after = if next.is_some() { "" } else { after };
        found.push(in_sentence(command, "", after, after));
    }
    found
}

/// What a sentence claims of a command. `prose` is all of it that is not code.
fn in_sentence(command: &str, before: &str, after: &str, prose: &str) -> Claimed {
    // A caption or a remark leaves it as good as alone: "Lint: `ruff check .` (all of it)".
    let is_captioned = regex!(r"^\W*$|[:：]\W*$").is_match(before)
        && regex!(r"^\W*$|^\s*(\(|[—–-] )").is_match(after);
    let doubt = regex!(r"(?i)\b(not|never|if|unless|may|optional(ly)?)\b|n[’']t\b|않");
    let is_doubted =
        doubt.is_match(prose) || of_outcome(after) == Expectation::Fails && !passes(after);
    let is_stated = match judges(command) {
        true => is_said_to_pass(after) || (is_captioned || passes(prose)) && !is_doubted,
        // Of any other program, such as `git status`, "clean" describes what it prints.
        false if prose.contains("clean") || !is_known(command) => false,
        false => is_said_to_pass(after) || passes(prose) && says_no_more(prose),
    };
    (command.into(), Expectation::stated_if(is_stated))
}

/// Whether any of these words say that something passes.
pub(super) fn passes(words: &str) -> bool {
    regex!(
        r"(?i)\b(pass(es|ing)?|succeeds?|successful(ly)?|green|clean(ly)?|(no|zero|without) (\w+ )?(errors|warnings)|no longer fails)\b|통과|성공|(에러|오류)[가는]? 없"
    )
    .is_match(words)
}

fn is_said_to_pass(after: &str) -> bool {
    regex!(
        r"^\W*((should|must|still|all|both|is) )*(pass(es)?\b|succeeds?\b|green\b|clean\b|exits (with )?(code )?0)|^\S*\s*(통과|성공)(\W*$|한|해|함)"
    )
    .is_match(after)
}

/// The commands in a line of a plan's steps. Only one after `Run:` is stated.
pub(super) fn in_step(text: &str) -> Vec<Claimed> {
    let after_label = after_run_label(text);
    let mut found: Vec<_> = pieces(text).into_iter().filter_map(|piece| piece.code).collect();
    found.retain(|span| {
        // In a step, a script's path alone is mostly a file to write or to read.
        let is_mentioned = commands::looks_like_one(span)
            && (span.contains(' ') || span.starts_with("./") || !span.contains('/'));
        is_mentioned || after_label.is_some() && commands::is_shell(span)
    });
    found.extend(after_label.and_then(commands::bare).map(|(command, _)| command.into()));
    let claim = Expectation::stated_if(after_label.is_some());
    found.into_iter().map(|command| (command, claim)).collect()
}

/// What follows `Run:`, if a line has it.
pub(super) fn after_run_label(text: &str) -> Option<&str> {
    let (label, rest) = text.split_once(labels::COLONS)?;
    let is_label =
        has("run rerun re-run verify 실행 검증", &label.trim_matches(['*', '_']).to_lowercase());
    is_label.then(|| rest.trim_start_matches(['*', '_', ' ']))
}

/// Splits a line at `Expected:`, into what comes before it and the outcome.
pub(super) fn split_expected(text: &str) -> (&str, Option<&str>) {
    let label =
        || regex!(r"(?:\bExpect(?:ed)?\b|^\W*(?:expected|기대|예상))[^:：`]{0,40}[:：][*_]*\s*");
    let may_have_it = ["xpect", "기대", "예상"].iter().any(|word| text.contains(word));
    match may_have_it.then(|| label().find(text)).flatten() {
        Some(label) if text[..label.start()].matches('`').count().is_multiple_of(2) => {
            (&text[..label.start()], Some(&text[label.end()..]))
        }
        _ => (text, None),
    }
}

/// What an outcome claims. English gives its verdict first, and Korean last.
pub(super) fn of_outcome(outcome: &str) -> Expectation {
    let no_failure = regex!(
        r"(?i)\b(previously|formerly) fail\w*|\b(0|no|zero|without)( \w+){0,2} (fail\w*|errors?)|\b(fail\w*|errors?)[:= ]+0\b|\b0\s*[개건]?의?\s*(실패|오류|에러)|(실패|오류|에러)\s*(0|없)"
    );
    let outcome = no_failure.replace_all(outcome, " ok ");
    let verdict = regex!(
        r"(?i)((?-u:\b)fail|^\W*red\b|^\W*(?:\w+ ){0,2}\w*errors?\b|\bnon-?zero|\bexits? (?:code )?[1-9]|(?:\bnot|n[’']t) (?:yet )?(?:compile|pass|succeed)|하지 (?:않|못)|실패|에러|오류)|(?-u:\b)pass|\bsucce|\bok\b|\bgreen\b|\bclean|통과|성공"
    );
    let mut verdicts = verdict.captures_iter(&outcome).map(|found| found.get(1).is_some());
    let fails = if outcome.contains(is_hangul) { verdicts.last() } else { verdicts.next() };
    let some_fail = regex!(r"\b[1-9]\d* (failed|failing)\b").is_match(&outcome);
    if some_fail || fails == Some(true) { Expectation::Fails } else { Expectation::Stated }
}

/// A line without its code spans.
pub(super) fn prose(text: &str) -> String {
    pieces(text).iter().filter(|piece| piece.code.is_none()).map(|piece| piece.source).collect()
}

/// Whether the words beside a command say only that it is to pass.
pub(super) fn says_no_more(prose: &str) -> bool {
    const FILLER: &str = "and both all also still should must is are run runs pass passes passing succeed \
        succeeds green clean cleanly exit exits 0 with without no errors ok successfully held out 가 이 과 와 및 모두 \
        실행 오류 에러 없이 끝난다 통과 통과한다 통과해야 한다 성공 성공한다";
    says_only(FILLER, prose)
}

fn says_only(list: &str, prose: &str) -> bool {
    let mut words = prose.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| has(list, &word.to_lowercase()))
}
