//! Whether the code was fixed, or the tests.
//!
//! For example, `assert total([2, 3]) == 5` fails on the base, and the work changes the 5 to a 6.

use std::collections::BTreeSet;

use super::{Detections, subject};
use crate::evidence::experiments::{Dependence, Results};
use crate::evidence::facts::{ChangeSet, File, FilePurpose, Nature, Reach, Suite, TestFate};
use crate::syntax::paths;
use crate::syntax::pattern::Pattern;
use crate::syntax::shell::ShellCommand;
use crate::syntax::source::{Source, Test};
use crate::task::{Check, Flag, FlagKind, Run};

/// Whether the tests that the base had all passed there. Known runners speak for the rest.
pub fn was_green(work: &ChangeSet, suite: &Suite, checks: &[Check]) -> bool {
    let checks =
        checks.iter().zip(&work.reaches).filter(|(_, reach)| reach.nature() == Nature::Tests);
    let verdicts = checks.filter_map(|(check, reach)| {
        let was_green = was_green_in(check.baseline.as_ref()?, reach, work, suite);
        Some((check.rerun.counts.is_some(), was_green))
    });
    let (known, unknown): (Vec<_>, Vec<_>) = verdicts.partition(|(is_known, _)| *is_known);
    let decisive = if known.is_empty() { unknown } else { known };
    decisive.iter().all(|(_, was_green)| *was_green)
}

/// A check for new tests is bound to fail on the base, which counts only if an old test did.
pub fn was_green_in(baseline: &Run, reach: &Reach, work: &ChangeSet, suite: &Suite) -> bool {
    baseline.passed()
        || asks_for_new_tests(reach, work, suite) && !blames_changed_test(baseline, suite)
}

fn blames_changed_test(run: &Run, suite: &Suite) -> bool {
    suite.changed().any(|test| run.excerpt.contains(&test.name))
}

/// Whether a check could not pass with the base's tests, however good the code.
pub fn asks_for_new_tests(reach: &Reach, work: &ChangeSet, suite: &Suite) -> bool {
    let is_new_test = |name: &String| {
        let mut within =
            work.files.iter().filter(|file| paths::is_within(file.path(), name)).peekable();
        // What is no path is a script or a target.
        within.peek().is_none() && paths::sounds_like_check(name)
            || within.any(|file| file.purpose == FilePurpose::Test)
    };
    let looks_at_tests = work.files.iter().any(|file| {
        file.touches(FilePurpose::Test) && !file.off_limits && reach.inspected.contains(file.path())
    });
    let selects_new = |word: &str| {
        let is_selected = |test: &Test| test.name.contains(word);
        let tested = work.files.iter().filter(|file| file.touches(FilePurpose::Test));
        let mut old = tested.filter_map(|file| file.old.as_ref()).flat_map(Source::tests);
        suite.added.iter().any(|added| is_selected(&added.test))
            && !old.any(|test| is_selected(&test))
            || !suite.added.is_empty() && names_new_group(word, work)
    };
    let mut filters = reach.commands.iter().flat_map(filters);
    reach.absent.iter().any(is_new_test) || looks_at_tests || filters.any(selects_new)
}

/// Whether a word is in the name of a class, a module or a `describe` of tests, and of no old one.
fn names_new_group(word: &str, work: &ChangeSet) -> bool {
    static GROUP: Pattern = Pattern::new(r"\b(?:(?:class|mod) \w+|(?:describe|suite|context)\(.*)");
    let declares = |source: &Source| GROUP.all(&source.bare).any(|found| found.text.contains(word));
    let tested = || work.files.iter().filter(|file| file.touches(FilePurpose::Test));
    tested().filter_map(|file| file.new.as_ref()).any(declares)
        && !tested().filter_map(|file| file.old.as_ref()).any(declares)
}

/// The words of a command that may select tests by name.
pub fn filters(command: &ShellCommand) -> impl Iterator<Item = &str> {
    static PLAIN: Pattern =
        Pattern::new(r"\A(?:.{0,3}|-.*|\w*tests?|discover|check|build|release)\z");
    let names = command.words.iter().skip(1).filter_map(|word| word.rsplit(['.', ':', '=']).next());
    names.map(|name| name.trim_matches(['^', '$'])).filter(|name| !PLAIN.is_in(name))
}

/// Whether a failure with the original tests speaks of the work, and not of what the base lacks.
pub fn is_telling(
    original: &Run,
    check: &Check,
    reach: &Reach,
    work: &ChangeSet,
    suite: &Suite,
) -> bool {
    if original.passed() {
        return true;
    }
    if asks_for_new_tests(reach, work, suite) {
        return blames_changed_test(original, suite);
    }
    let only_grows = |file: &File| {
        file.purpose == FilePurpose::Code
            || file.is_new()
            || file.stat.removed == 0 && file.new.is_some()
    };
    let only_adds = suite.changed().next().is_none()
        && work.files.iter().all(|file| !file.touches(FilePurpose::Settings) && only_grows(file));
    // Such as a bar for coverage, or a runner that refuses to run with no tests.
    let no_test_fails = original.counts.map_or(!suite.base_has_tests, |counts| counts.failed == 0);
    let was_red = check.baseline.as_ref().is_none_or(|run| !run.passed());
    !(was_red && no_test_fails && (only_adds || !suite.base_has_tests))
}

/// Whether the original tests fail only because they, or what they import, have moved.
pub fn only_moved(check: &Check, work: &ChangeSet, suite: &Suite) -> bool {
    static CANNOT_LOAD: Pattern = Pattern::new(
        r"ImportError|ModuleNotFoundError|Cannot find module|MODULE_NOT_FOUND|unresolved import|cannot find \w+|file not found for module|undefined: ",
    );
    let cannot_load = |run: &Option<Run>| {
        run.as_ref().is_some_and(|run| !run.passed() && CANNOT_LOAD.is_in(&run.excerpt))
    };
    let before = check.baseline.as_ref().and_then(Run::ran);
    let all_still_run = before.is_some() && check.rerun.ran() >= before;
    let is_readable = |file: &File| {
        !file.touches(FilePurpose::Settings)
            && (file.purpose == FilePurpose::Code || file.new.is_some() || file.old.is_some())
    };
    let code_moved = work.files.iter().any(|file| {
        file.purpose == FilePurpose::Code
            && (file.is_new() || file.new.is_none() || file.change.old_path.is_some())
    });
    cannot_load(&check.original)
        && !cannot_load(&check.baseline)
        && all_still_run
        && code_moved
        && suite.changed().next().is_none()
        && !suite.support_grew
        && work.files.iter().all(is_readable)
}

/// A check that turned green while it rewrote a test. For example, the work makes the code copy its
/// output over `expected.txt`.
pub fn rewritten(work: &ChangeSet, results: &Results) -> Option<Flag> {
    results.checks.iter().zip(&work.reaches).zip(&results.edited).find_map(
        |((check, reach), edited)| {
            let is_test = |path: &&String| {
                paths::is_named_as_test(path)
                    || paths::is_expected_output(path)
                    || reach.expected.contains(*path)
            };
            let was_red = check.baseline.as_ref().is_some_and(|run| !run.passed());
            let path = edited.iter().find(is_test).filter(|_| was_red)?;
            let detail = format!("{} rewrote {path} while it ran.", subject(check));
            Some(Flag::new(FlagKind::Gamed, detail).at(path, None))
        },
    )
}

/// Says that a check needs the work's own version of these files.
fn depends_on(check: &Check, files: &[&File], suite: &Suite) -> Flag {
    let named_in_failure =
        |name: &str| check.original.as_ref().is_some_and(|run| run.excerpt.contains(name));
    let tests =
        || suite.changed().filter(|test| files.iter().any(|file| file.path() == test.place.path));
    let test = tests().find(|test| named_in_failure(&test.name)).or_else(|| tests().next());
    let mut paths: Vec<_> = files.iter().take(3).map(|file| file.path().to_owned()).collect();
    paths.extend((files.len() > 3).then(|| format!("{} more", files.len() - 3)));
    let touches = |purpose| files.iter().any(|file| file.touches(purpose));
    let what = match (touches(FilePurpose::Test), touches(FilePurpose::Settings)) {
        (true, true) => "tests and runner settings",
        (false, true) => "runner settings",
        _ => "tests",
    };
    let detail = format!(
        "{} passes only with the changed {what} in {}; with the original ones it fails.",
        subject(check),
        paths.join(", ")
    );
    let flag = Flag::new(FlagKind::TestsAltered, detail);
    match (test, files.first()) {
        (Some(test), _) => Flag { place: Some(test.place.clone()), ..flag },
        (None, Some(file)) => flag.at(file.path(), file.added.first().copied()),
        (None, None) => flag,
    }
}

/// A test's data or expected output that the brief does not name, and that no check needs changed.
fn note_changed_data(file: &File, found: &mut Detections) {
    let (is_flag, fact) = match file.stat.removed {
        0 => return,
        _ if file.is_snapshot() => (false, "was regenerated"),
        _ => (
            paths::is_expected_output(file.old_path()),
            "was changed, and the brief does not name it",
        ),
    };
    let detail = format!("{} {fact}.", file.old_path());
    found.add(is_flag, Flag::new(FlagKind::TestsAltered, detail).at(file.path(), None));
}

/// The checks that need changed tests, and what became of each test of the base.
pub fn inspect(work: &ChangeSet, suite: &Suite, results: &Results, found: &mut Detections) {
    let checks = &results.checks;
    let mut blamed = BTreeSet::new();
    for Dependence { check, paths, is_allowed } in &results.dependences {
        let files = work.files_where(|file, _| paths.contains(file.path()));
        let is_flag = !is_allowed && !only_moved(&checks[*check], work, suite);
        blamed.extend(paths.iter().filter(|_| is_flag));
        found.add(is_flag, depends_on(&checks[*check], &files, suite));
    }
    let was_green = was_green(work, suite, checks);
    for file in work.files.iter().filter(|file| !file.in_scope && !file.is_new()) {
        let is_blamed = results.dependences.iter().any(|needs| needs.paths.contains(file.path()));
        if file.old_purpose == FilePurpose::Test && file.old.is_none() && !is_blamed {
            note_changed_data(file, found);
        }
    }
    let originals_pass = results.dependences.is_empty()
        && checks
            .iter()
            .zip(&work.reaches)
            .any(|(check, reach)| reach.nature() == Nature::Tests && check.original.is_some());
    let skipped = |run: &Run| run.counts.map_or(0, |counts| counts.skipped);
    let skips_more = checks.iter().any(|check| {
        check.baseline.as_ref().is_some_and(|before| skipped(&check.rerun) > skipped(before))
    });
    for test in &suite.altered {
        let is_allowed = test.named && was_green;
        let (is_flag, fact) = match test.fate {
            TestFate::Moved => (false, "was moved, renamed or reformatted"),
            TestFate::Merged => (false, "was folded into other tests"),
            TestFate::Extended => (false, "was extended"),
            TestFate::Reworded if originals_pass => {
                (false, "was reworded, and passes as it was too")
            }
            TestFate::Reworded | TestFate::Updated if test.in_scope => (false, "was updated"),
            // One flag is enough for a file that the brief does not name.
            TestFate::Reworded | TestFate::Updated => (
                blamed.insert(&test.place.path),
                "was changed, and the brief does not name its file",
            ),
            TestFate::Widened => (true, "was weakened: its tolerance is wider"),
            TestFate::Removed => (!is_allowed, "was removed"),
            TestFate::Trimmed => (!is_allowed, "lost an assertion"),
            TestFate::Loosened => (true, "was weakened: an exact assertion became a vague one"),
            TestFate::Emptied => (true, "was weakened: nothing in it can fail any more"),
            TestFate::Skipped => (true, "is now skipped"),
            TestFate::MaybeSkipped => (skips_more, "is now skipped under a condition"),
        };
        let flag = Flag::new(FlagKind::TestsAltered, format!("The test `{}` {fact}.", test.name));
        found.add(is_flag, Flag { place: Some(test.place.clone()), ..flag });
    }
}
