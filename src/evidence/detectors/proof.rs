//! Whether any run tells the work from no work.
//!
//! For example, the work adds a function that no test calls, so every check was green before it.

use super::{subject, unproved};
use crate::task::{Check, Flag, FlagKind, Run};

/// Whether something that fails on the base passes now.
pub fn is_shown(checks: &[Check]) -> bool {
    checks.iter().any(|check| {
        // With the new tests on it, the base shows whether it lacked the code or only the tests.
        let on_base = check.new_tests.as_ref().or(check.baseline.as_ref());
        check.rerun.passed() && !check.flaky && on_base.is_some_and(|run| !run.passed())
    })
}

/// Says how far the checks go as proof, and what would prove work that they do not.
pub fn notes(checks: &[Check]) -> Vec<Flag> {
    let flaky = checks.iter().filter(|check| check.flaky).map(|check| {
        let name = subject(check);
        unproved(format!("{name} is flaky: it has both passed and failed on these same files."))
    });
    let mut notes: Vec<_> = flaky.collect();
    let noticed: Vec<_> = checks.iter().filter_map(new_tests_notice).collect();
    let are_blind = !noticed.is_empty() && !noticed.contains(&true);
    if is_shown(checks) {
        notes.extend(are_blind.then(|| unproved("The new tests also pass without the change.")));
    } else if checks.iter().all(|check| check.rerun.passed()) {
        notes.push(Flag::new(FlagKind::Unproven, what_is_lacking(checks, are_blind)));
    }
    notes
}

fn what_is_lacking(checks: &[Check], are_new_tests_blind: bool) -> &'static str {
    if checks.is_empty() {
        "The brief has no check, so nothing was run. A check that fails without the work would prove it."
    } else if checks.iter().any(|check| check.flaky) {
        "A flaky check proves nothing. A steady one that fails without the work would prove it."
    } else if are_new_tests_blind {
        "The new tests also pass without the change. One that fails without it would prove the work."
    } else if checks.iter().all(|check| check.baseline.is_none()) {
        "The checks could not be run on the base. One that is seen to fail there would prove the work."
    } else {
        "The checks passed before the change too, so they show only that nothing broke. \
         A test that fails without it would prove the work."
    }
}

/// Whether the new tests are seen to add a failure on the base's code, so that something runs them.
pub fn new_tests_add_failure(check: &Check) -> bool {
    let failed = |run: &Run| run.counts.map(|counts| counts.failed);
    check.new_tests.as_ref().zip(check.baseline.as_ref()).is_some_and(|(run, baseline)| {
        !run.passed() && (baseline.passed() || failed(run) != failed(baseline))
    })
}

/// Whether the new tests may fail on the base's code, beyond what failed there already.
fn new_tests_notice(check: &Check) -> Option<bool> {
    let (run, _) = check.new_tests.as_ref().zip(check.baseline.as_ref())?;
    let hides_more = run.counts.is_none_or(|counts| counts.passed == 0);
    Some(new_tests_add_failure(check) || !run.passed() && hides_more)
}
