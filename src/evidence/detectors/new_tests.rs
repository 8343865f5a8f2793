//! New tests that could never fail because of the work.
//!
//! For example, the work changes `tax`, and its test starts with `patch("tax.tax", return_value=20)`.

use std::collections::BTreeSet;

use super::{Detections, Probe, ProbeKind, altered, unproved};
use crate::evidence::experiments::Results;
use crate::evidence::facts::{Addition, ChangeSet, File, FilePurpose, Nature, Reach, Suite};
use crate::git::Edit;
use crate::syntax::paths;
use crate::syntax::pattern::Pattern;
use crate::syntax::source::{Skip, Source, Test};
use crate::task::{Check, Flag, Run};

/// What the text of each new test shows.
pub fn inspect(work: &ChangeSet, suite: &Suite, found: &mut Detections) {
    for added in &suite.added {
        if added.test.skip == Skip::Always {
            found.notes.push(about(added, "is skipped"));
        } else if added.is_hollow {
            found.flags.push(about(added, "asserts nothing"));
        } else if added.test.catches_assertion {
            found.flags.push(about(added, "catches the failure of its own assertion"));
        } else if let Some(fact) = misses_subject(added, work) {
            found.flags.push(about(added, &fact));
        }
    }
}

fn about(added: &Addition, fact: &str) -> Flag {
    let detail = format!("The new test `{}` {fact}.", added.test.name);
    unproved(detail).at(&added.path, Some(added.test.line))
}

/// Says so if a test asserts on a mock or a copy of a function that the work wrote.
fn misses_subject(added: &Addition, work: &ChangeSet) -> Option<String> {
    let file = work.files.iter().find(|file| file.path() == added.path)?;
    let source = file.new.as_ref()?;
    let called = called_in_assertions(&added.test);
    let mut mocks = mocked(&added.test).chain(mocked_with_module(source));
    if let Some(name) = mocks.find(|mock| {
        let name = mock.rsplit('.').next().unwrap_or(mock);
        asserts_on(&added.test, mock) && is_written(name, work)
    }) {
        return Some(format!("replaces `{name}` with a mock, and then asserts on that mock"));
    }
    let (name, _) = source.functions().find(|(name, lines)| {
        let is_test_code = file.purpose == FilePurpose::Test
            || source.is_inline_test(source.line_span(*lines.start()).start);
        // A helper that wraps the real function, or a fake's method, is called through a name.
        let is_reached =
            [".", "::"].iter().any(|path| source.bare.contains(&format!("{path}{name}(")));
        called.contains(name)
            && is_test_code
            && file.adds_within(lines.clone())
            && !is_reached
            && !source.bare.contains(&format!("{name} as "))
            && is_written(name, work)
    })?;
    Some(format!("tests its own copy of `{name}`, and not the one that the work wrote"))
}

fn called_in_assertions(test: &Test) -> BTreeSet<&str> {
    static CALL: Pattern = Pattern::new(r"(\w+)\(");
    let calls = test.assertions.iter().flat_map(|claim| CALL.all(&claim.text));
    calls.filter_map(|found| found.group).collect()
}

/// Whether an assertion calls it. `service.find()` is no call of a mocked `store.find`.
fn asserts_on(test: &Test, callee: &str) -> bool {
    static CALL: Pattern = Pattern::new(r"([\w.]+)\(");
    let calls = test.assertions.iter().flat_map(|claim| CALL.all(&claim.text));
    calls
        .filter_map(|found| found.group?.strip_suffix(callee))
        .any(|receiver| receiver.is_empty() || receiver.ends_with('.'))
}

/// The functions that a test replaces outright, each with its receiver where the mock has one.
/// A spy calls the real function.
fn mocked(test: &Test) -> impl Iterator<Item = String> {
    static MOCK: Pattern = Pattern::new(
        r#"(?x) \b(?:patch|setattr)\(\s*['"][\w.]*\b(\w+)['"]
        | \b(?:patch\.object|setattr|stub)\(\s*[\w.]+,\s*['"](\w+)['"]
        | \b(?:mock\.method\(\s*[\w.]+,\s*['"](\w+)['"],) | \bspyOn\(\s*[\w.]+,\s*['"](\w+)['"]\)\s*\.mock[IR]
        | \b([\w.]+)\)?\.mock(?:Return|Resolved)Value | \bwhen\(\s*(?:\(\)\ ->\ )?([\w.]+)\([^;]*\)\s*\.thenReturn
        | ^\s*([\w.]+)\ =\ (?:\w*\.?\w*Mock\(|(?:jest|vi)\.fn\() | ^\s*(\w+\.\w+)\ =\ (?:lambda\b|\(.*\)\ =>)
        | \b(\w+\.(?:expect_|EXPECT\(\)\.|On\(")\w+)
        | ^\s*(?:let\ )?([\w.]+)\ :?=\ (?:\|[^|\n]*\|\ |func\(.*\{\s*return\ )(?:[\d"]|true\b|false\b)"#,
    );
    static EXPECTATION: Pattern = Pattern::new(r#"\.(?:expect_|EXPECT\(\)\.|On\(")"#);
    let wraps = test.text.contains("wraps=") || test.text.contains("side_effect");
    let names = MOCK.all(&test.text).filter_map(move |found| found.group.filter(|_| !wraps));
    names.map(|name| EXPECTATION.replace(name, "."))
}

/// The functions that a file's `vi.mock` or `jest.mock` replaces, unless it calls a method so named.
fn mocked_with_module(source: &Source) -> impl Iterator<Item = String> {
    static FACTORY: Pattern = Pattern::new(r"^(?:vi|jest)\.mock\(.*(?:\n[ \t].*)*");
    static MEMBER: Pattern = Pattern::new(r"\b(\w+): (?:(?:vi|jest)\.fn\(|\(.*\) =>)");
    let members = FACTORY.all(&source.bare).flat_map(|factory| MEMBER.all(factory.text));
    let names = members.filter_map(|member| member.group);
    names.filter(|name| !source.bare.contains(&format!(".{name}("))).map(str::to_owned)
}

/// Whether the work added to a function of the product with this name.
fn is_written(name: &str, work: &ChangeSet) -> bool {
    work.product_files().any(|file| {
        let Some(new) = file.new.as_ref().filter(|new| new.bare.contains(name)) else {
            return false;
        };
        let is_assigned = |code: &str| code.contains(&format!("exports.{name} ="));
        file.added_code().iter().any(|(_, code)| is_assigned(code))
            || new.functions().any(|(own, lines)| {
                own == name
                    && !new.is_inline_test(new.line_span(*lines.start()).start)
                    && file.adds_within(lines)
            })
    })
}

/// Where no more tests ran than before, asks for a run in which every new test would fail.
pub fn doubt_collection(work: &ChangeSet, suite: &Suite, results: &Results) -> Option<Probe> {
    let has_grown = |check: &Check| {
        let before = check.baseline.as_ref().and_then(Run::ran);
        check.rerun.ran() > before && (before.is_some() || check.rerun.ran() > Some(0))
    };
    if results.checks.iter().any(has_grown) {
        return None;
    }
    let mut probe = Probe::new(ProbeKind::Tripwire);
    for file in &work.files {
        let Some(source) = &file.new else { continue };
        let own = suite.added.iter().filter(|added| added.path == file.path());
        let own: Vec<_> = own.filter(|added| added.test.skip == Skip::Never).collect();
        let wires: Option<Vec<_>> =
            own.iter().map(|added| source.tripwire(&added.test.span)).collect();
        let mut wires = wires?;
        let visible = results.checks.iter().zip(&work.reaches).filter(|(check, _)| !check.held_out);
        let mut reaches = visible.map(|(_, reach)| reach);
        if own.is_empty() || !reaches.any(|reach| should_collect(reach, file, source)) {
            continue;
        }
        let mut text = source.text.clone();
        wires.sort();
        wires.iter().rev().for_each(|(at, statement)| text.insert_str(*at, statement));
        probe.edits.push((file.path().to_owned(), Edit::Content(text.into())));
        probe.if_passes.push(about(own[0], "is never run: no check collects it"));
    }
    (!probe.edits.is_empty()).then_some(probe)
}

/// Whether a check runs the tests at large, and does not pick out others than this file's.
fn should_collect(reach: &Reach, file: &File, source: &Source) -> bool {
    static OPTIONAL: Pattern =
        Pattern::new(r"\bcfg\((?:[^t]|t[^e])|go:build|\+build|\bmark\.|importorskip|[sS]kip");
    static SELECTS: Pattern =
        Pattern::new(r"\A-(?:k|run|short|-lib|-doc|-bins?|-package|-grep|Dtest)\b|[*]");
    let is_elsewhere = |path: &String| {
        let holds_tests = paths::is_test(path) || paths::is_test(&format!("{path}/"));
        holds_tests && !paths::is_within(file.path(), path) && !reach.scripts.contains(path)
    };
    let runners: Vec<_> = reach.commands.iter().filter(|command| !command.only_looks()).collect();
    // `unittest test_cart` and `javac CartTest.java` name this very file.
    let is_own_name = |word: &str| {
        paths::is_named_as_test(file.path())
            && paths::name(file.path()).split('.').any(|part| part == word)
    };
    let selects = runners.iter().any(|command| {
        command.words.iter().any(|word| SELECTS.is_in(word))
            || altered::filters(command).any(|word| !is_own_name(word))
    });
    reach.nature() == Nature::Tests
        && !runners.is_empty()
        && !selects
        && !reach.named.iter().any(is_elsewhere)
        && !OPTIONAL.is_in(&source.text)
}
