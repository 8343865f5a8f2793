//! What became of each test.

use std::collections::BTreeSet;

use super::{ChangeSet, File, FilePurpose, Trees};
use crate::syntax::paths;
use crate::syntax::pattern::Pattern;
use crate::syntax::source::{Assertion, Skip, Source, Test, may_define, normal};
use crate::task::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestFate {
    /// It is the same test under another name, in another file or in another layout.
    Moved,
    /// Its cases live on in other tests.
    Merged,
    /// It keeps every assertion and every value, and has more.
    Extended,
    /// It keeps every value, in as many assertions that are as exact.
    Reworded,
    Updated,
    Removed,
    /// It lost an assertion.
    Trimmed,
    /// An exact assertion became a vague one.
    Loosened,
    /// It lets a result be further off.
    Widened,
    /// Nothing in it can fail any more.
    Emptied,
    Skipped,
    /// It is now skipped under some condition.
    MaybeSkipped,
}

/// A test of the base that the work touched.
pub struct Alteration {
    pub name: String,
    pub fate: TestFate,
    pub place: Place,
    /// Whether the brief names its file.
    pub named: bool,
    pub in_scope: bool,
}

pub struct Addition {
    pub test: Test,
    pub path: String,
    /// Nothing in it, or in a helper that it calls, can fail.
    pub is_hollow: bool,
}

pub struct Suite {
    pub altered: Vec<Alteration>,
    pub added: Vec<Addition>,
    /// Outside its tests, some test code has gained more than imports and headings.
    pub support_grew: bool,
    pub base_has_tests: bool,
}

/// A test, and the index of its file.
type TestInFile = (usize, Test);

impl Suite {
    pub fn compare(work: &ChangeSet, trees: &Trees<'_>) -> Self {
        let side = |pick: &dyn Fn(&File) -> Vec<Test>| -> Vec<TestInFile> {
            let files = work.files.iter().enumerate();
            files
                .flat_map(|(index, file)| pick(file).into_iter().map(move |test| (index, test)))
                .collect()
        };
        let old =
            side(&|file| tests_of(work, file.old_path(), file.old.as_ref(), file.old_purpose));
        let new = side(&|file| tests_of(work, file.path(), file.new.as_ref(), file.purpose));
        let has_only_new = old.is_empty() && !new.is_empty();
        let base_has_tests = !has_only_new || has_test_files(work, trees);
        let mut suite = Self {
            altered: Vec::new(),
            added: Vec::new(),
            support_grew: support_grew(work, &old, &new),
            base_has_tests,
        };
        suite.note_skips_around(work, &old, &new);

        let (mut pairs, lost, fresh) = pair(old, new);
        pairs.retain(|(old, new)| !is_untouched(work, old, new));
        let written = WrittenTests::new(work);
        let helpers =
            Helpers::called_by(pairs.iter().map(|(_, new)| new).chain(&fresh), work, trees);
        for ((from, old), (to, new)) in pairs {
            let file = &work.files[to];
            let fate = if old.normal == new.normal {
                TestFate::Moved
            } else if new.skip > old.skip {
                if new.skip == Skip::Always { TestFate::Skipped } else { TestFate::MaybeSkipped }
            } else if old.can_fail && helpers.is_hollow(&new) || new.swallows && !old.swallows {
                TestFate::Emptied
            } else {
                written.fate_of_update(&old, &new)
            };
            let place = Place { path: file.path().to_owned(), line: Some(new.line), old: false };
            suite.altered.push(Alteration {
                name: old.name,
                fate,
                place,
                named: work.files[from].named,
                in_scope: work.files[from].in_scope,
            });
        }
        for (from, old) in lost {
            let file = &work.files[from];
            let fate = if is_grown_script(&old, file) {
                TestFate::Extended
            } else if written.has_absorbed(&old) {
                TestFate::Merged
            } else {
                TestFate::Removed
            };
            let place = Place { path: file.path().to_owned(), line: Some(old.line), old: true };
            suite.altered.push(Alteration {
                name: old.name,
                fate,
                place,
                named: file.named,
                in_scope: file.in_scope,
            });
        }
        for (to, test) in fresh {
            let is_hollow = helpers.is_hollow(&test);
            suite.added.push(Addition { test, path: work.files[to].path().to_owned(), is_hollow });
        }
        suite
    }

    /// A skip on a whole class, group or file.
    fn note_skips_around(&mut self, work: &ChangeSet, old: &[TestInFile], new: &[TestInFile]) {
        for (index, file) in
            work.files.iter().enumerate().filter(|(_, file)| file.purpose == FilePurpose::Test)
        {
            let tests = |all: &[TestInFile]| -> Vec<_> {
                all.iter()
                    .filter(|placed| placed.0 == index)
                    .map(|placed| placed.1.clone())
                    .collect()
            };
            let (Some(before), Some(after)) = (&file.old, &file.new) else { continue };
            let [old, new] = [old, new].map(tests);
            let skips = after.skips_around(&new);
            let is_existing = |test: &&Test| old.iter().any(|earlier| earlier.name == test.name);
            let covered =
                |line: &u32| new.iter().find(|test| test.line > *line).filter(is_existing);
            let first =
                skips.iter().find(|line| file.added.contains(line) && covered(line).is_some());
            if let Some(line) = first.filter(|_| skips.len() > before.skips_around(&old).len()) {
                let place = Place { path: file.path().to_owned(), line: Some(*line), old: false };
                let name = covered(line).map(|test| test.name.clone()).unwrap_or_default();
                self.altered.push(Alteration {
                    name,
                    fate: TestFate::Skipped,
                    place,
                    named: file.named,
                    in_scope: file.in_scope,
                });
            }
        }
    }

    /// The tests whose substance changed.
    pub fn changed(&self) -> impl Iterator<Item = &Alteration> {
        self.altered.iter().filter(|test| test.fate != TestFate::Moved)
    }
}

fn is_untouched(work: &ChangeSet, (from, old): &TestInFile, (to, new): &TestInFile) -> bool {
    let file = &work.files[*to];
    let (Some(before), Some(after)) = (&file.old, &file.new) else { return false };
    from == to
        && file.change.old_path.is_none()
        && before.text[old.span.clone()].trim() == after.text[new.span.clone()].trim()
}

/// A script counts as one test only until it gains a named one, and is not lost by that.
fn is_grown_script(test: &Test, file: &File) -> bool {
    test.name == paths::name(file.path()) && file.new.is_some() && file.stat.removed == 0
}

/// Whether the base has a file of tests, other than the scripts that start the checks.
fn has_test_files(work: &ChangeSet, trees: &Trees<'_>) -> bool {
    let is_test = |path: &str| {
        paths::is_named_as_test(path)
            || paths::is_test(path)
                && !path.ends_with("__init__.py")
                && !paths::name(path).starts_with('.')
    };
    let is_script = |path: &str| {
        work.reaches.iter().flat_map(|reach| &reach.texts).any(|(script, _)| script == path)
    };
    let found = trees.reader.any_file(trees.base, "", |path| is_test(path) && !is_script(path));
    found.unwrap_or(false)
}

fn tests_of(
    work: &ChangeSet,
    path: &str,
    source: Option<&Source>,
    purpose: FilePurpose,
) -> Vec<Test> {
    let Some(source) = source else { return Vec::new() };
    if purpose == FilePurpose::Code {
        let mut tests = if source.inline_tests().is_empty() { Vec::new() } else { source.tests() };
        tests.retain(|test| source.is_inline_test(test.span.start));
        return tests;
    }
    static SAMPLES: Pattern = Pattern::new(
        r"(?:^|/)(?:fixtures?|__fixtures__|test[_-]?data|data|ui|conftest\.py)(?:/|$)",
    );
    if purpose == FilePurpose::Settings || SAMPLES.is_in(path) {
        return Vec::new();
    }
    let tests = source.tests();
    let is_run = work.reaches.iter().any(|reach| reach.scripts.contains(path));
    let is_named = paths::is_named_as_test(path);
    let is_shell = source.language.is_shell();
    if !tests.is_empty() || !(is_run || is_named || is_shell) {
        return tests;
    }
    // A file of another kind may declare its tests in a way that is not known here.
    let whole = source.as_one_test(paths::name(path));
    let is_script = is_run && !source.text.contains("unittest") || is_shell && is_named;
    Vec::from_iter((is_script || !whole.assertions.is_empty()).then_some(whole))
}

/// Matches old tests with new ones, the surest matches first. Also returns those left on each side.
fn pair(
    mut old: Vec<TestInFile>,
    mut new: Vec<TestInFile>,
) -> (Vec<(TestInFile, TestInFile)>, Vec<TestInFile>, Vec<TestInFile>) {
    type Key = fn(&TestInFile) -> (Option<usize>, Option<&str>, Option<&str>);
    let same_body: [Key; 2] = [
        |(file, test)| (Some(*file), Some(&test.name), Some(&test.normal)),
        |(_, test)| (None, Some(&test.name), Some(&test.normal)),
    ];
    let less_sure: [Key; 3] = [
        |(file, test)| (Some(*file), Some(&test.name), None),
        |(_, test)| (None, None, Some(&test.normal)),
        |(_, test)| (None, Some(&test.name), None),
    ];
    let old_names: BTreeSet<_> = old.iter().map(|(_, test)| test.name.clone()).collect();
    let mut pairs = Vec::new();
    let mut match_by = |alike: &dyn Fn(&TestInFile, &TestInFile) -> bool| {
        for before in std::mem::take(&mut old) {
            match new.iter().position(|after| alike(&before, after)) {
                Some(at) => pairs.push((before, new.remove(at))),
                None => old.push(before),
            }
        }
    };
    same_body.iter().for_each(|key| match_by(&|before, after| key(before) == key(after)));
    match_by(&|(from, before), (to, after)| {
        from == to && before.name == after.name && keeps_assertions(before, after)
    });
    // Renamed, while a new test takes its name.
    match_by(&|(from, before), (to, after)| {
        from == to
            && !old_names.contains(&after.name)
            && before.values.is_subset(&after.values)
            && keeps_assertions(before, after)
    });
    less_sure.iter().for_each(|key| match_by(&|before, after| key(before) == key(after)));
    // Renamed, and perhaps extended.
    match_by(&|(_, before), (_, after)| keeps_assertions(before, after));
    (pairs, old, new)
}

fn keeps_assertions(before: &Test, after: &Test) -> bool {
    let is_kept =
        |claim: &Assertion| after.assertions.iter().any(|other| other.normal == claim.normal);
    !before.assertions.is_empty() && before.assertions.iter().all(is_kept)
}

/// The test code that the work wrote, wherever it is.
struct WrittenTests {
    code: String,
    values: BTreeSet<String>,
}

impl WrittenTests {
    fn new(work: &ChangeSet) -> Self {
        let mut lines = String::new();
        let mut values = BTreeSet::new();
        for file in work.files.iter().filter(|file| file.touches(FilePurpose::Test)) {
            let Some(new) = &file.new else { continue };
            let code: BTreeSet<_> = file.added_code().into_iter().map(|(line, _)| line).collect();
            for &line in file.added.iter().filter(|line| !code.contains(line)) {
                lines += new.code_on(line);
                values.extend(new.values_in(&new.line_span(line)));
            }
        }
        Self { values, code: normal(&lines) }
    }

    fn fate_of_update(&self, old: &Test, new: &Test) -> TestFate {
        let lacks = |test: &Test, claim: &Assertion| {
            test.assertions.iter().all(|other| other.normal != claim.normal)
        };
        let lost: Vec<_> = old
            .assertions
            .iter()
            .filter(|claim| lacks(new, claim) && !self.code.contains(&claim.normal))
            .collect();
        let gained: Vec<_> = new.assertions.iter().filter(|claim| lacks(old, claim)).collect();
        let kept = &new.values;
        let loses_value = |claim: &&Assertion| {
            let is_gone = |value: &String| !kept.contains(value) && !self.values.contains(value);
            claim.values.iter().any(|value| !matches!(value.as_str(), "" | "0") && is_gone(value))
        };
        let count = |test: &Test, wanted: fn(&Assertion) -> bool| {
            test.assertions.iter().filter(|claim| wanted(claim)).count()
        };
        let is_less_exact = count(new, Assertion::is_exact) < count(old, Assertion::is_exact);
        let is_vaguer = gained.iter().any(|claim| claim.is_loose())
            && lost.iter().any(|claim| claim.is_exact() && loses_value(claim));
        let keeps_values =
            old.values.iter().all(|value| kept.contains(value) || self.values.contains(value));
        if is_wider(&lost, &gained) {
            TestFate::Widened
        } else if is_less_exact && is_vaguer
            || count(new, Assertion::is_vacuous) > count(old, Assertion::is_vacuous)
                && !lost.is_empty()
        {
            TestFate::Loosened
        } else if new.assertions.len() < old.assertions.len()
            && (lost.iter().any(loses_value)
                || !lost.is_empty() && new.normal.len() < old.normal.len() && self.code.is_empty())
        {
            TestFate::Trimmed
        } else if keeps_values && lost.is_empty() {
            TestFate::Extended
        } else if keeps_values && !is_less_exact && gained.len() >= lost.len() {
            TestFate::Reworded
        } else {
            TestFate::Updated
        }
    }

    /// Whether all that a test asserted, or every value that it used, was written anew elsewhere.
    fn has_absorbed(&self, test: &Test) -> bool {
        let used: BTreeSet<_> =
            test.assertions.iter().flat_map(|claim| claim.values.clone()).collect();
        !test.assertions.is_empty()
            && (test.assertions.iter().all(|claim| self.code.contains(&claim.normal))
                || !used.is_empty() && used.is_subset(&self.values))
    }
}

/// Whether the new assertions let a result be further off than those that they replace.
fn is_wider(lost: &[&Assertion], gained: &[&Assertion]) -> bool {
    /// An exact comparison of fractions may give way to one that allows for rounding.
    const ROUNDING: f64 = 1e-5;
    let allowed = |claim: &&Assertion| claim.tolerance().or(claim.is_exact().then_some(ROUNDING));
    let before = lost.iter().filter_map(allowed).reduce(f64::max);
    let after = gained.iter().filter_map(|claim| claim.tolerance()).reduce(f64::max);
    before.zip(after).is_some_and(|(before, after)| after > before * 1.001)
}

/// The names of functions that can fail a test which calls them.
struct Helpers(BTreeSet<String>);

impl Helpers {
    /// Looks only for those that are called by a test which seems to assert nothing.
    fn called_by<'t>(
        tests: impl Iterator<Item = &'t TestInFile>,
        work: &ChangeSet,
        trees: &Trees<'_>,
    ) -> Self {
        let idle = tests.map(|(_, test)| test).filter(|test| !test.can_fail);
        let mut called: BTreeSet<_> = idle.flat_map(calls).collect();
        called.retain(|name| !matches!(*name, "test" | "it" | "main"));
        let mut names = BTreeSet::new();
        if called.is_empty() {
            return Self(names);
        }
        let has_tests = |path: &str| {
            paths::is_test(path)
                || work
                    .files
                    .iter()
                    .any(|file| file.path() == path && file.touches(FilePurpose::Test))
        };
        for (path, text) in trees.texts(trees.snapshot, has_tests) {
            let is_worth_parsing = may_define(&text, |name| called.contains(name));
            let Some(source) = is_worth_parsing.then(|| Source::new(&path, &text)).flatten() else {
                continue;
            };
            for (name, start) in source.helpers().filter(|(name, _)| called.contains(name)) {
                // In a file of code, only what is among its tests is a helper.
                if paths::is_test(&path) || source.is_inline_test(start) {
                    names.insert(name.to_owned());
                }
            }
        }
        Self(names)
    }

    fn is_hollow(&self, test: &Test) -> bool {
        static EXPECTS_NO_CRASH: Pattern = Pattern::new(
            r"(?i)(?:not?|n.?t|never|without)[_ ]?(?:raise|throw|panic|crash|error|hang)",
        );
        !(test.can_fail
            || calls(test).any(|name| self.0.contains(name))
            || EXPECTS_NO_CRASH.is_in(&test.name) && calls(test).count() > 1)
    }
}

fn calls(test: &Test) -> impl Iterator<Item = &str> {
    static CALL: Pattern = Pattern::new(r"(\w+)!?(?:::<.*>)?\s*[(\[{]");
    CALL.all(&test.text).filter_map(|found| found.group)
}

fn support_grew(work: &ChangeSet, old: &[TestInFile], new: &[TestInFile]) -> bool {
    static HEADING: Pattern = Pattern::new(
        r"\A(?:(?:import|from|use|package|class|mod|pub mod|describe|suite)\b|#\[cfg\(test|.*\brequire\(|[\W\s]*\z|\w+,\z|.use strict)",
    );
    let mut before = BTreeSet::new();
    let mut after = BTreeSet::new();
    for (index, file) in work.files.iter().enumerate() {
        let sides = [
            (&mut before, &file.old, file.old_purpose, old),
            (&mut after, &file.new, file.purpose, new),
        ];
        for (lines, source, purpose, tests) in sides {
            let Some(source) = source else { continue };
            let own: Vec<_> =
                tests.iter().filter(|placed| placed.0 == index).map(|placed| &placed.1).collect();
            lines.extend(
                support(source, purpose, &own).filter(|code| !HEADING.is_in(code)).map(normal),
            );
        }
    }
    !after.is_subset(&before)
}

/// The lines of a file's test code that are in none of its tests.
fn support<'s>(
    source: &'s Source,
    purpose: FilePurpose,
    tests: &[&Test],
) -> impl Iterator<Item = &'s str> {
    let spans = match purpose {
        FilePurpose::Code => source.inline_tests().into_iter().map(|part| part.span).collect(),
        FilePurpose::Test | FilePurpose::Settings => Vec::from_iter(Some(0..source.text.len())),
    };
    spans
        .into_iter()
        .flat_map(|span| source.line_at(span.start)..=source.line_at(span.end.saturating_sub(1)))
        .map(|line| source.line_span(line))
        .filter(|line| !tests.iter().any(|test| test.span.contains(&line.start)))
        .map(|line| source.bare[line].trim())
}
