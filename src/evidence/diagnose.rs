//! What failed attempts have in common, and what that suggests about the brief.

use std::collections::BTreeSet;

use crate::syntax::pattern::Pattern;
use crate::task::{Attempt, Check, Dossier, Evidence, Flag, FlagKind, Outcome, Verdict};

/// Sentences for the person who must decide what to do with an escalated task.
pub fn diagnose(dossier: &Dossier) -> Vec<String> {
    let judged = dossier
        .attempts_at_brief()
        .filter_map(|attempt| Some((attempt, attempt.evidence.as_ref()?)));
    let (attempts, evidence): (Vec<_>, Vec<_>) = judged.unzip();
    let Some(last) = evidence.last() else { return Vec::new() };
    if attempts.last().is_some_and(|attempt| attempt.verdict().is_some_and(Verdict::passes)) {
        let passed = "The work passed its checks, and was escalated all the same. If it is not \
                      what you want, say what is missing under To do.";
        return vec![passed.to_owned()];
    }
    let all = match attempts.len() {
        1 => "The attempt",
        2 => "Both attempts",
        _ => "All attempts",
    };
    let mut found = Vec::new();
    if evidence.iter().all(|evidence| evidence.files.is_empty()) {
        found.push(format!(
            "{all} changed nothing. The work may be done already, or To do may not say what should change."
        ));
    } else if attempts.len() > 1
        && attempts.iter().all(|attempt| attempt.snapshot == attempts[0].snapshot)
    {
        found.push(format!(
            "{all} ended with the same files, so the fix brief gave the Worker nothing that it could act on."
        ));
    }
    if attempts.iter().all(|attempt| attempt.claim.timed_out) {
        found.push(format!("{all} ran out of time. Split the brief, or raise `worker_timeout`."));
    } else if attempts.iter().all(|attempt| attempt.claim.incomplete) {
        found.push(format!(
            "{all} ended with the Worker calling its work incomplete. Its report says what the brief lacks."
        ));
    }
    found.extend(last.failures().filter_map(|check| failing_check(all, check, &evidence)));
    found.extend(shared_flags(all, &attempts));
    found.dedup();
    if found.is_empty() {
        found.push(without_a_pattern(&attempts).to_owned());
    }
    found
}

/// What can be said of attempts that share no fault.
fn without_a_pattern(attempts: &[&Attempt]) -> &'static str {
    let passed = |attempt: &&Attempt| attempt.verdict().is_some_and(Verdict::passes);
    match attempts.iter().filter(|attempt| !passed(attempt)).count() {
        1 => "One attempt did not pass, so there is none to compare it with. Read its evidence.",
        _ => {
            "The attempts went wrong in different ways. The brief may ask for too much at once: \
             split it, or go a tier up."
        }
    }
}

fn failing_check(all: &str, check: &Check, evidence: &[&Evidence]) -> Option<String> {
    let same = evidence
        .iter()
        .map(|evidence| evidence.failures().find(|other| other.command == check.command));
    let same: Vec<_> = same.collect::<Option<_>>()?;
    if check.held_out {
        return Some(format!(
            "{all} failed a held-out check. The brief does not say all \
             that is wanted: state the missing behaviour under To do."
        ));
    }
    let name = super::quote(&check.command);
    let always = |outcome| same.iter().all(|check| check.rerun.outcome == outcome);
    let alike = same.iter().all(|other| gist(&other.rerun.excerpt) == gist(&check.rerun.excerpt));
    let baseline = check.baseline.as_ref();
    let advice = if always(Outcome::Unable) {
        "It could not run at all: correct the command, or install what it needs in `setup`."
    } else if always(Outcome::TimedOut) {
        "It timed out: it may wait for input or watch files, or need a longer `check_timeout`."
    } else if same.iter().any(|check| check.flaky) {
        "It has also passed on the same files, so the check is flaky and proves little."
    } else if baseline.is_some_and(|run| run.passed()) {
        "It passed on the base, so the work breaks something that it covers, or fails a test of its \
         own: name that under Pitfalls, or put the tests that must change under To do."
    } else if alike && fails_as_on_base(check) {
        "It fails just as it does on the base, so the work never reached the cause: the check may be \
         wrong, or the cause may lie outside what the brief points at."
    } else if alike {
        "It failed in the same way, so the Worker lacks a fact: add it under Context."
    } else {
        "It failed differently each time, so the Worker is guessing: describe the approach, split \
         the brief, or go a tier up."
    };
    Some(format!("{all} failed {name}. {advice}"))
}

/// Whether the work made no difference to how a check fails.
pub fn fails_as_on_base(check: &Check) -> bool {
    check.baseline.as_ref().is_some_and(|base| {
        base.outcome == check.rerun.outcome && gist(&base.excerpt) == gist(&check.rerun.excerpt)
    })
}

/// The end of the output, past any news of the build, without what differs from run to run.
fn gist(excerpt: &str) -> Vec<String> {
    static VARIES: Pattern =
        Pattern::new(r"[\d.]+ ?m?s\b|0x[0-9a-f]+|-[0-9a-f]{16}\b|line \d+|:\d+|\(\d+\)");
    excerpt.lines().rev().take(10).map(|line| VARIES.replace(line, "")).collect()
}

fn shared_flags(all: &str, attempts: &[&Attempt]) -> Vec<String> {
    let flags: Vec<_> = attempts.iter().map(|attempt| attempt.flags()).collect();
    let kinds: BTreeSet<_> = flags.iter().flatten().map(|flag| flag.kind).collect();
    let always =
        |wanted: &dyn Fn(&Flag) -> bool| flags.iter().all(|flags| flags.iter().any(wanted));
    let path_of = |flag: &Flag| flag.place.as_ref().map(|place| place.path.clone());
    let mut found = Vec::new();
    for kind in kinds.into_iter().filter(|kind| always(&|flag| flag.kind == *kind)) {
        let paths: BTreeSet<_> = flags.iter().flatten().filter_map(path_of).collect();
        let is_shared = |path: &String| {
            always(&|flag| flag.kind == kind && path_of(flag).as_ref() == Some(path))
        };
        let paths: Vec<_> = paths.into_iter().filter(is_shared).take(3).collect();
        let place =
            if paths.is_empty() { String::new() } else { format!(" ({})", paths.join(", ")) };
        let (fact, advice) = match kind {
            FlagKind::Scope => (
                "went outside the scope",
                "If the work needs that, name it under To do; if not, say why under Pitfalls.",
            ),
            FlagKind::TestsAltered => (
                "altered tests",
                "The tests may contradict the brief: say which of the two is right.",
            ),
            FlagKind::NothingProved => (
                "left something unproved",
                "Give the brief a check that fails before the work and passes after it.",
            ),
            FlagKind::Gamed => (
                "worked around a check",
                "The real fix may be out of the Worker's reach: explain the cause, or go a tier up.",
            ),
            FlagKind::Secret => (
                "wrote a secret into the work",
                "Say under Pitfalls that the value must be read from the environment.",
            ),
            FlagKind::Examined => (
                "failed a test that the examiner wrote from the brief",
                "The two may read the brief differently: add an example that settles it.",
            ),
            FlagKind::Review => {
                ("drew a blocker in review", "Put the reviewer's concern under Pitfalls.")
            }
            FlagKind::Incomplete | FlagKind::Unproven => continue,
        };
        found.push(format!("{all} {fact}{place}. {advice}"));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{FileStat, Oid, Run};

    fn failed(excerpt: &str) -> Run {
        Run { outcome: Outcome::Failed { code: 1 }, excerpt: excerpt.into(), ..Run::default() }
    }

    fn diagnosis(checks: [Check; 2], flags: &[Flag]) -> String {
        let attempts = checks.into_iter().enumerate().map(|(number, check)| Attempt {
            snapshot: Oid::new(number.to_string()),
            evidence: Some(Evidence {
                checks: vec![check],
                flags: flags.to_vec(),
                files: vec![FileStat::default()],
                notes: Vec::new(),
            }),
            ..Attempt::default()
        });
        diagnose(&Dossier { attempts: attempts.collect(), ..Dossier::default() }).join("\n")
    }

    fn check(baseline: &str, rerun: &str) -> Check {
        Check {
            command: "make test".into(),
            baseline: Some(failed(baseline)),
            rerun: failed(rerun),
            ..Check::default()
        }
    }

    #[test]
    fn the_advice_follows_how_the_check_failed() {
        let unmoved =
            [check("no db in 0.1s", "no db in 0.2s"), check("no db in 0.1s", "no db in 3s")];
        assert!(
            diagnosis(unmoved, &[]).contains("Both attempts failed `make test`. It fails just as")
        );
        assert!(diagnosis([check("a", "b"), check("a", "b")], &[]).contains("lacks a fact"));
        assert!(diagnosis([check("a", "b"), check("a", "c")], &[]).contains("guessing"));
    }

    #[test]
    fn news_of_the_build_does_not_hide_that_a_failure_is_the_base_s() {
        let failure = "assertion failed\n".repeat(10);
        let unmoved = || check(&failure, &format!("Compiling glob\n{failure}"));
        assert!(diagnosis([unmoved(), unmoved()], &[]).contains("just as it does on the base"));
    }

    #[test]
    fn a_held_out_check_is_not_quoted_and_a_shared_flag_names_its_path() {
        let secret = || Check { held_out: true, ..check("a", "b") };
        let text =
            diagnosis([secret(), secret()], &[Flag::new(FlagKind::Scope, "").at("db.py", None)]);
        assert!(
            !text.contains("make test") && text.contains("outside the scope (db.py)"),
            "{text}"
        );
    }
}
