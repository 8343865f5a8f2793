//! Whether the code was fixed, or the tests.

use super::{Findings, subject};
use crate::task::{Check, Flag, FlagKind, Run};
use crate::verify::paths;
use crate::verify::pattern::Pattern;
use crate::verify::work::{Fate, File, Nature, Reach, Role, Suite, Work};

/// Whether the tests that the base had all passed there.
pub fn was_green(work: &Work, suite: &Suite, checks: &[Check]) -> bool {
    let runs_old_tests =
        |reach: &Reach| reach.nature() == Nature::Tests && !asks_for_new_tests(reach, work, suite);
    let checks = checks.iter().zip(&work.reaches).filter(|(_, reach)| runs_old_tests(reach));
    let (counted, others): (Vec<_>, Vec<_>) = checks
        .filter(|(it, _)| it.baseline.is_some())
        .partition(|(it, _)| it.rerun.counts.is_some());
    let decisive = if counted.is_empty() { others } else { counted };
    decisive.iter().all(|(check, _)| check.baseline.as_ref().is_some_and(Run::passed))
}

/// Whether a check could not pass with the base's tests, however good the code.
pub fn asks_for_new_tests(reach: &Reach, work: &Work, suite: &Suite) -> bool {
    let is_new_test = |name: &String| {
        let mut within =
            work.files.iter().filter(|file| paths::is_within(file.path(), name)).peekable();
        // What is no path is a script or a target.
        within.peek().is_none() && paths::sounds_like_check(name)
            || within.any(|file| file.role == Role::Test)
    };
    let looks_at_tests =
        work.files.iter().any(|it| it.touches(Role::Test) && reach.inspected.contains(it.path()));
    let words = reach.commands.iter().flat_map(|command| command.words.iter().skip(1));
    let filters = words
        .filter_map(|word| word.rsplit(['.', ':', '=']).next())
        .map(|word| word.trim_matches(['^', '$']));
    let mut filters = filters.filter(|word| word.len() > 3 && !matches!(*word, "test" | "tests"));
    let selects_new = |word: &str| {
        suite.added.iter().any(|it| it.test.name.contains(word))
            && !suite.altered.iter().any(|it| it.name.contains(word))
            && !work.files.iter().any(|file| {
                file.touches(Role::Test)
                    && file
                        .old
                        .as_ref()
                        .is_some_and(|old| old.tests().iter().any(|it| it.name.contains(word)))
            })
    };
    reach.absent.iter().any(is_new_test) || looks_at_tests || filters.any(selects_new)
}

/// Whether a failure with the original tests speaks of the work, and not of what the base lacks.
pub fn is_telling(
    original: &Run,
    check: &Check,
    reach: &Reach,
    work: &Work,
    suite: &Suite,
) -> bool {
    if original.passed() {
        return true;
    }
    if asks_for_new_tests(reach, work, suite) {
        return suite.changed().any(|test| original.excerpt.contains(&test.name));
    }
    let only_adds = work.files.iter().all(|file| {
        !file.touches(Role::Settings)
            && (!file.touches(Role::Test) || file.stat.removed == 0 || file.role == Role::Code)
    }) && suite.changed().next().is_none();
    // Such as a bar for coverage, or a runner that refuses to run with no tests.
    let no_test_fails = original.counts.map_or(!suite.base_has_tests, |counts| counts.failed == 0);
    let was_red = check.baseline.as_ref().is_none_or(|run| !run.passed());
    !(was_red && no_test_fails && (only_adds || !suite.base_has_tests))
}

/// Whether the original tests fail only because they, or what they import, have moved.
pub fn only_moved(check: &Check, work: &Work, suite: &Suite) -> bool {
    static CANNOT_LOAD: Pattern = Pattern::new(
        r"ImportError|ModuleNotFoundError|Cannot find module|MODULE_NOT_FOUND|unresolved import|cannot find \w+|file not found for module|undefined: ",
    );
    let cannot_load = |run: &Option<Run>| {
        run.as_ref().is_some_and(|run| !run.passed() && CANNOT_LOAD.is_in(&run.excerpt))
    };
    let ran = |run: &Run| run.counts.map(|counts| counts.ran());
    let all_still_run = check
        .baseline
        .as_ref()
        .and_then(ran)
        .is_some_and(|before| ran(&check.rerun) >= Some(before));
    let is_readable = |file: &File| {
        !file.touches(Role::Settings)
            && (file.role == Role::Code || file.new.is_some() || file.old.is_some())
    };
    let code_moved = work.files.iter().any(|it| {
        it.role == Role::Code && (it.is_new() || it.new.is_none() || it.change.old_path.is_some())
    });
    cannot_load(&check.original)
        && !cannot_load(&check.baseline)
        && all_still_run
        && code_moved
        && suite.changed().next().is_none()
        && !suite.support_grew
        && work.files.iter().all(is_readable)
}

/// Whether the brief lets this part of the work differ from the base, given a green baseline.
pub fn is_allowed(file: &File, role: Role) -> bool {
    role == Role::Test && (file.named || file.is_new())
}

/// Says that a check needs the work's own version of these files.
pub fn depends_on(check: &Check, files: &[&File], suite: &Suite) -> Flag {
    let named_in_failure =
        |name: &str| check.original.as_ref().is_some_and(|run| run.excerpt.contains(name));
    let tests =
        || suite.changed().filter(|it| files.iter().any(|file| file.path() == it.place.path));
    let test = tests().find(|it| named_in_failure(&it.name)).or_else(|| tests().next());
    let mut paths: Vec<_> = files.iter().take(3).map(|file| file.path().to_owned()).collect();
    paths.extend((files.len() > 3).then(|| format!("{} more", files.len() - 3)));
    let what = match (
        files.iter().any(|it| it.touches(Role::Test)),
        files.iter().any(|it| it.touches(Role::Settings)),
    ) {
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

/// What became of each test of the base.
pub fn inspect(work: &Work, suite: &Suite, checks: &[Check], findings: &mut Findings) {
    let was_green = was_green(work, suite, checks);
    let skipped = |run: &Run| run.counts.map_or(0, |counts| counts.skipped);
    let skips_more = checks
        .iter()
        .any(|it| it.baseline.as_ref().is_some_and(|before| skipped(&it.rerun) > skipped(before)));
    for test in &suite.altered {
        let is_allowed = test.named && was_green;
        let (is_flag, fact) = match test.fate {
            Fate::Moved => (false, "was moved, renamed or reformatted"),
            Fate::Merged => (false, "was folded into other tests"),
            Fate::Updated => (false, "was updated"),
            Fate::Removed => (!is_allowed, "was removed"),
            Fate::Trimmed => (!is_allowed, "lost an assertion"),
            Fate::Loosened => (true, "was weakened: an exact assertion became a vague one"),
            Fate::Emptied => (true, "was weakened: nothing in it can fail any more"),
            Fate::Skipped => (true, "is now skipped"),
            Fate::MaybeSkipped => (skips_more, "is now skipped under a condition"),
        };
        let flag = Flag::new(FlagKind::TestsAltered, format!("The test `{}` {fact}.", test.name));
        findings.add(is_flag, Flag { place: Some(test.place.clone()), ..flag });
    }
}
