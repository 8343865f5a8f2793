//! The part of a log that a person or a Worker needs.

use crate::syntax::pattern::Pattern;

const MOST_LINES: usize = 60;
const LAST_LINES: usize = 8;
const LINE_WIDTH: usize = 300;
const BEFORE: usize = 3;
const AFTER: usize = 14;
/// This many lines after a failure are taken to explain it, whatever their words.
const CLOSE: usize = 3;
const GAP: &str = "…";

/// Progress, passing tests and the runner's own stack frames.
static NOISE: Pattern = Pattern::new(
    r"(?x) \.\.\.\ ok$ | \ PASSED\b | ^\s*(?:ok\ \d+|✔|✓|PASS\b|---\ PASS|===\ RUN|\#\ Subtest:)
    | ^\s*not\ ok\ .*\#\ TODO\b | ^\s*(?:Compiling|Checking|Downloading|Downloaded|Blocking|Updating)\s
    | [(\ ]node:(?:internal|async_hooks) | ^\s+at\ .*node_modules/ | ^\s*(?:\#\ )?duration_ms
    | ^note:\ run\ with\ .RUST_BACKTRACE | ^\s+(?:---|\.\.\.)$",
);

/// The line with which a runner or a compiler names one failure.
static HEADLINE: Pattern = Pattern::new(
    r"(?x) ^\s*(?:FAIL|ERROR:|not\ ok\ |---\ FAIL|✖|✕|×|●|panic:|\d+\)\ )
    | ^_{3,}\ .+\ _{3,}$ | ^----\ .+\ stdout
    | (?:^|:\ |\ -\ )(?:fatal\ )?error(?:\[\w+\]|\ TS\d+)?:",
);

/// What went wrong, whether or not a headline comes before it.
static CAUSE: Pattern = Pattern::new(
    r"(?x) ^\s*Traceback\s | ^E\ {3} | \ panicked\ at\s | ^@@\s
    | ^\s*\w*(?:Error|Exception)\b.*: | \*\*\*",
);

/// What hints at a failure, in the output of a tool that is not known.
static TROUBLE: Pattern =
    Pattern::new(r"(?i)\b(?:fail(?:ed|ure|s)?|errors?|fatal|expected|mismatch|assert\w*)\b");

/// The two values that an assertion compared.
static COMPARED: Pattern =
    Pattern::new(r"(?i)^\s*(?:expected|actual|received|left|right)\b|\b(?:got|want)\b");

fn is_failure(line: &str) -> bool {
    HEADLINE.is_in(line) || CAUSE.is_in(line)
}

/// The expression that finds each failure in the log that this is the excerpt of.
pub fn failure_pattern(excerpt: &str) -> &'static str {
    [&HEADLINE, &CAUSE].into_iter().find(|known| known.is_in(excerpt)).unwrap_or(&TROUBLE).source()
}

/// An excerpt's lines with their numbers, for a place that may not hold them all. The first failure
/// leads, and what it compared; then the last line, the other failures, and all the rest.
pub fn most_telling_first(excerpt: &str) -> Vec<(usize, &str)> {
    let mut lines: Vec<_> = excerpt.lines().enumerate().collect();
    let last = lines.len().saturating_sub(1);
    let first = excerpt.lines().position(is_failure);
    let first = first.or_else(|| excerpt.lines().position(|line| TROUBLE.is_in(line)));
    let first = first.unwrap_or(last);
    let ends_it = |(at, line): &&(usize, &str)| *at > first + 1 && HEADLINE.is_in(line);
    let second = lines.iter().find(ends_it).map_or(last, |(at, _)| *at);
    // A long value stands on the line below its label.
    let labels =
        lines.iter().filter(|(_, line)| COMPARED.is_in(line) && line.ends_with([':', '-']));
    let values = Vec::from_iter(labels.map(|(at, _)| at + 1));
    lines.sort_by_cached_key(|&(at, line)| {
        let is_of_first = (first..second).contains(&at);
        let weight = match line {
            _ if at == first => 0,
            _ if !line.contains(char::is_alphanumeric) && line != GAP => 6,
            _ if is_of_first
                && (is_failure(line) || COMPARED.is_in(line) || values.contains(&at)) =>
            {
                1
            }
            _ if at == last => 2,
            _ if is_of_first && at <= first + CLOSE => 3,
            _ if at > first && HEADLINE.is_in(line) => 4,
            _ => 5,
        };
        (weight, at < first, at.abs_diff(first))
    });
    lines
}

/// At most `most` lines of an excerpt, those that tell most, in their own order.
pub fn gist(excerpt: &str, most: usize) -> Vec<&str> {
    let mut lines = most_telling_first(excerpt);
    lines.truncate(most);
    lines.sort_unstable();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// The assertions under one `# name` of TAP, read from the last to the first.
#[derive(Default)]
struct TapGroup {
    has_passed: bool,
    has_failed: bool,
}

impl TapGroup {
    /// Takes the next line up. Returns whether it names a group in which all passed.
    fn ends_all_green(&mut self, line: &str) -> bool {
        self.has_passed = line.starts_with("ok ") || self.has_passed && line.starts_with("# ");
        self.has_failed |= line.starts_with("not ok ");
        line.starts_with("# ") && !std::mem::take(&mut self.has_failed) && self.has_passed
    }
}

/// The first failures with their surroundings, and the end. A gap is shown as `…`.
pub fn excerpt(output: &str, failed: bool) -> String {
    let mut tap = TapGroup::default();
    let wanted = |line: &&str| {
        !(line.trim().is_empty() || failed && (tap.ends_all_green(line) || NOISE.is_in(line)))
    };
    let mut lines: Vec<_> = output.lines().rev().filter(wanted).take(100_000).collect();
    lines.reverse();
    let mut shown = vec![failed && lines.len() <= MOST_LINES; lines.len()];
    let mut last = LAST_LINES;
    if failed && lines.len() > MOST_LINES {
        let marks = |is_mark: fn(&str) -> bool| -> Vec<_> {
            (0..lines.len()).filter(|&at| is_mark(lines[at])).take(MOST_LINES).collect()
        };
        let marks = Some(marks(is_failure))
            .filter(|marks| !marks.is_empty())
            .unwrap_or_else(|| marks(|line| TROUBLE.is_in(line)));
        let mut around: Vec<_> = marks
            .iter()
            .flat_map(|at| at.saturating_sub(BEFORE)..(at + AFTER).min(lines.len()))
            .collect();
        around.sort_unstable();
        around.dedup();
        around.iter().take(MOST_LINES - LAST_LINES).for_each(|&at| shown[at] = true);
        if marks.is_empty() {
            last = MOST_LINES / 2;
        }
    }
    shown[lines.len().saturating_sub(last)..].fill(true);

    let mut text = Vec::new();
    for at in (0..lines.len()).filter(|&at| shown[at]) {
        if at > 0 && !shown[at - 1] {
            text.push(GAP.to_owned());
        }
        let line = lines[at].trim_end();
        text.push(match line.char_indices().nth(LINE_WIDTH) {
            Some((cut, _)) => format!("{}…", &line[..cut]),
            None => line.to_owned(),
        });
    }
    text.join("\n")
}
