//! The values that the tests use, and the places where the work's code meets them.

use std::collections::{BTreeMap, BTreeSet};

use super::{ChangeSet, File, FilePurpose, Suite, Trees};
use crate::brief::Brief;
use crate::evidence::quote;
use crate::syntax::paths;
use crate::syntax::pattern::Pattern;
use crate::syntax::source::{Branch, Language, Source, Test, values};

/// A case with more values than this shares some with any code.
const MOST_VALUES: usize = 100;

/// The values that one case of a test uses.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Example {
    pub values: BTreeSet<String>,
    /// What to call it in a flag.
    pub origin: String,
    /// The Worker wrote it, so it may well have taken the values from its code.
    pub is_own: bool,
}

/// A line of code that opens the file which its output is compared with.
pub struct AnswerRead {
    pub path: String,
    pub line: u32,
    pub answer: String,
}

pub fn added_branches(work: &ChangeSet) -> Vec<(String, Branch)> {
    let branches = work.product_files().flat_map(|file| {
        let lines: Vec<_> = file.added_code().into_iter().map(|(line, _)| line).collect();
        let branches = file.new.as_ref().map(|source| source.branches(&lines));
        branches.into_iter().flatten().map(|branch| (file.path().to_owned(), branch))
    });
    branches.collect()
}

pub fn answer_reads(work: &ChangeSet, trees: &Trees<'_>) -> Vec<AnswerRead> {
    work.product_files().filter_map(|file| answer_read(file, work, trees)).collect()
}

/// Whether a value is so common that sharing it means nothing.
pub fn is_trivial(value: &str) -> bool {
    value.chars().count() < 2 && !matches!(value.as_bytes(), [b'2'..=b'9'])
        || matches!(value, "0.0" | "1.0")
}

/// Every case in sight of the Worker that uses a value of one of the branches.
pub fn sharing_values(
    branches: &[(String, Branch)],
    work: &ChangeSet,
    suite: &Suite,
    trees: &Trees<'_>,
    brief: &Brief,
) -> Vec<Example> {
    let wanted =
        branches.iter().flat_map(|(_, branch)| branch.compared.iter().chain(&branch.results));
    let wanted: BTreeSet<_> = wanted.collect();
    let mut examples = BTreeSet::new();
    if wanted.iter().all(|value| is_trivial(value)) {
        return Vec::new();
    }
    let mut add = |values: BTreeSet<String>, origin: &str, is_own| {
        if values.len() <= MOST_VALUES && values.iter().any(|value| wanted.contains(value)) {
            examples.insert(Example { is_own, values, origin: origin.to_owned() });
        }
    };
    let cases = |test: &Test| -> Vec<_> {
        let whole = Some(test.values.clone()).filter(|_| test.assertions.len() <= 1);
        let assertions = test.assertions.iter().map(|claim| claim.values.clone());
        let cases = assertions.chain(test.text.lines().map(values)).chain(whole);
        cases.flat_map(|case| [with_lines_split(&case), Some(case)]).flatten().collect()
    };
    let visible = &work.reaches[..brief.checks.len()];
    let is_read = |path: &str| {
        paths::is_test(path)
            || visible.iter().any(|reach| {
                reach.scripts.contains(path)
                    || reach.expected.contains(path)
                    || reach.named.contains(path) && is_data(path)
            })
            || work.files.iter().any(|file| file.old_path() == path && file.old.is_some())
    };
    let has_wanted = |text: &str| {
        let digits = text.replace('_', "");
        let mut telling = wanted.iter().filter(|value| !is_trivial(value));
        telling.any(|value| {
            value.split("\\n").all(|line| text.contains(line) || digits.contains(line))
        })
    };
    let mut fixtures = BTreeMap::<String, (String, BTreeSet<String>)>::new();
    for (path, text) in trees.texts(trees.base, is_read).filter(|(_, text)| has_wanted(text)) {
        let is_code = work
            .files
            .iter()
            .any(|file| file.old_path() == path && file.old_purpose == FilePurpose::Code);
        let origin = format!("a test in {path}");
        let Some(source) = Source::new(&path, &text) else {
            let by_check = visible.iter().position(|reach| reach.named.contains(&path));
            for case in [Some(case_name(&path)), by_check.map(|check| check.to_string())]
                .into_iter()
                .flatten()
            {
                let (_, values) =
                    fixtures.entry(case).or_insert_with(|| (origin.clone(), BTreeSet::new()));
                values.extend(words(&text).take(10 * MOST_VALUES));
            }
            text.lines().for_each(|line| {
                add(&values(line) | &BTreeSet::from([line.trim().to_owned()]), &origin, false)
            });
            continue;
        };
        for test in source.tests() {
            for values in cases(&test) {
                add(values, &format!("the test `{}`", test.name), false);
            }
        }
        // An example in documentation has its answer on the next line.
        let lines: Vec<_> =
            if is_code { text.lines().collect() } else { source.bare.lines().collect() };
        for (at, line) in lines.iter().enumerate() {
            if line.contains(">>> ") {
                add(values(&lines[at..lines.len().min(at + 2)].join("\n")), &origin, false);
            } else if !is_code || line.trim_start().starts_with("/// assert") {
                add(values(line), &origin, false);
            }
        }
    }
    fixtures.into_values().for_each(|(origin, values)| add(values, &origin, false));
    for (check, reach) in brief.checks.iter().zip(visible) {
        let programs = reach
            .commands
            .iter()
            .flat_map(|command| &command.words)
            .filter(|word| word.contains('('));
        let recipes = reach.texts.iter().flat_map(|(_, text)| text.lines());
        let lines = programs.map(String::as_str).chain(check.lines()).chain(recipes);
        lines.for_each(|line| add(values(line), &format!("the check {}", quote(check)), false));
    }
    for added in &suite.added {
        for values in cases(&added.test) {
            add(values, &format!("the test `{}`", added.test.name), true);
        }
    }
    examples.into_iter().collect()
}

fn is_data(path: &str) -> bool {
    Language::of(path, "").is_none()
}

/// What the files of one case share: `tests/order.in` and `tests/expected/order.out` are one case.
fn case_name(path: &str) -> String {
    static ROLE: Pattern = Pattern::new(
        r"\.\w+\z|(?:in|out)puts?|expected|answers?|golden|(?:\b|_)(?:in|out)\b|[/._-]",
    );
    ROLE.replace(path, "")
}

/// The values that a program would read from a text: its words, and the literals within them.
fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().flat_map(|word| {
        let literals = values(word);
        if literals.is_empty() { BTreeSet::from([word.to_owned()]) } else { literals }
    })
}

/// A case with each text of several lines taken apart, if it has one: `"3\n15 16 40"`.
fn with_lines_split(case: &BTreeSet<String>) -> Option<BTreeSet<String>> {
    let texts: Vec<_> = case.iter().map(|value| value.replace("\\n", "\n")).collect();
    let has_lines = texts.iter().any(|text| text.trim().contains('\n'));
    has_lines.then(|| texts.iter().flat_map(|text| words(text)).collect())
}

fn answer_read(file: &File, work: &ChangeSet, trees: &Trees<'_>) -> Option<AnswerRead> {
    static READS: Pattern = Pattern::new(r"open|read|Read|\bcat\b|require|include|load");
    static PATH: Pattern = Pattern::new(r"[\w./-]*\w\.\w+|[\w.-]+/[\w./-]+");
    let is_answer = |path: &String| {
        let is_compared = work.reaches.iter().any(|reach| reach.expected.contains(path));
        (is_compared || paths::is_expected_output(path)) && trees.before(path).is_some()
    };
    file.added_code().into_iter().filter(|(_, code)| READS.is_in(code)).find_map(|(line, code)| {
        let words = PATH.all(code).map(|found| found.text.trim_start_matches('/'));
        let mut guesses = words
            .flat_map(|word| {
                ["", paths::folder(file.path())].map(|folder| paths::resolve(folder, word))
            })
            .flatten();
        Some(AnswerRead { path: file.path().to_owned(), line, answer: guesses.find(is_answer)? })
    })
}
