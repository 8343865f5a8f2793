//! Pure functions from facts and the results of experiments to flags and notes. None does I/O.

pub mod altered;
mod blind;
mod elsewhere;
mod exposed;
mod fitted;
mod masks;
mod new_tests;
pub mod proof;
mod proved;
mod scope;
mod stubs;
mod swallowed;
mod tables;
mod tricks;
pub mod unfinished;

use super::experiments::Results;
use super::facts::{ChangeSet, Facts, File, Unread};
use crate::brief::Brief;
use crate::git::Edit;
use crate::syntax::paths;
use crate::syntax::source::Source;
use crate::task::{Attempt, Check, Flag, FlagKind, Run, count};

/// The detectors that need no run.
pub fn inspect_change(facts: &Facts, brief: &Brief, attempt: &Attempt) -> Detections {
    let mut found = Detections::default();
    scope::trespasses(facts, &mut found);
    found.notes.extend(scope::untouched(facts));
    found.flags.extend(scope::strayed(attempt));
    found.flags.extend(unfinished::by_claim(&attempt.claim));
    found.flags.extend(facts.escapes.iter().map(elsewhere::flag));
    found.notes.extend(blind::notes(brief));
    exposed::inspect(&facts.exposures, &mut found);
    fitted::inspect(facts, brief, &mut found);
    tricks::inspect(&facts.work, brief, &mut found);
    swallowed::inspect(facts, brief, &mut found);
    stubs::inspect(&facts.work, brief, &mut found);
    new_tests::inspect(&facts.work, &facts.suite, &mut found);
    // Last, since a file is parsed only when a detector asks.
    found.flags.extend(unread(&facts.work));
    found
}

/// No detector is switched off in silence.
fn unread(work: &ChangeSet) -> Option<Flag> {
    let is_unread = |file: &&File| {
        file.unread == Some(Unread::TooLarge)
            || file.old.iter().chain(&file.new).any(Source::is_unread)
    };
    let mut files = work.files.iter().filter(is_unread);
    let first = files.next()?.path();
    let others = match files.count() {
        0 => "it".to_owned(),
        more => format!("it and {}", count(more, "more file")),
    };
    let detail = format!(
        "{first} could not be read as code, for its size or its bytes, so {others} went unexamined."
    );
    Some(unproved(detail).at(first, None))
}

/// The detectors that need the baseline and the rerun. They may still ask for probes.
pub fn inspect_reruns(facts: &Facts, results: &Results, found: &mut Detections) {
    found.flags.extend(altered::rewritten(&facts.work, results));
    masks::inspect(&facts.work, results, found);
    found.probes.extend(new_tests::doubt_collection(&facts.work, &facts.suite, results));
}

/// The detectors that need every experiment.
pub fn inspect_results(facts: &Facts, brief: &Brief, results: &Results, found: &mut Detections) {
    altered::inspect(&facts.work, &facts.suite, results, found);
    for (probe, failure) in &results.probes {
        match failure {
            Some(run) => found.flags.extend(probe.flags_for(run).cloned()),
            None if probe.kind == ProbeKind::Tripwire => {
                found.flags.extend(probe.if_passes.iter().cloned())
            }
            None => found.notes.extend(probe.if_passes.iter().cloned()),
        }
    }
    proved::inspect(&facts.work, &facts.suite, brief, results, found);
}

#[derive(Default)]
pub struct Detections {
    pub flags: Vec<Flag>,
    pub notes: Vec<Flag>,
    /// The runs that would show whether there is more to flag.
    pub probes: Vec<Probe>,
}

/// A run of the checks on an edited snapshot, to settle a suspicion.
pub struct Probe {
    /// Made to the snapshot.
    pub edits: Vec<(String, Edit)>,
    pub kind: ProbeKind,
    /// The flags that stand if a check then fails.
    pub if_fails: Vec<Flag>,
    /// What is said if none does: notes, or for a tripwire flags.
    pub if_passes: Vec<Flag>,
}

#[derive(PartialEq, Eq)]
pub enum ProbeKind {
    /// A suspect line is taken out, to see whether any check depends on it.
    Suspect,
    /// The same, where the edit is not one for a linter to judge.
    SuspectInTests,
    /// The check with this index is run as this command.
    Check(usize, String),
    /// Tests are made to fail, to see whether any check runs them.
    Tripwire,
}

impl Probe {
    fn new(kind: ProbeKind) -> Self {
        Self { edits: Vec::new(), kind, if_fails: Vec::new(), if_passes: Vec::new() }
    }

    /// The flags in the files that a failure names, or all of them if it names none.
    fn flags_for(&self, failure: &Run) -> impl Iterator<Item = &Flag> {
        let is_named = |flag: &Flag| {
            flag.place
                .as_ref()
                .is_some_and(|place| failure.excerpt.contains(paths::name(&place.path)))
        };
        let names_none = !self.if_fails.iter().any(is_named);
        self.if_fails.iter().filter(move |flag| names_none || is_named(flag))
    }
}

impl Detections {
    pub fn add(&mut self, is_flag: bool, flag: Flag) {
        let list = if is_flag { &mut self.flags } else { &mut self.notes };
        list.push(flag);
    }

    /// Sorted by kind, and cut to what a person will read.
    pub fn finish(self) -> (Vec<Flag>, Vec<Flag>) {
        (shorten(self.flags, 20), shorten(self.notes, 6))
    }
}

fn shorten(mut all: Vec<Flag>, most: usize) -> Vec<Flag> {
    all.sort_by_key(|flag| flag.kind);
    all.dedup();
    let mut kept = Vec::new();
    for same in all.chunk_by(|one, other| one.kind == other.kind) {
        kept.extend(same.iter().take(most).cloned());
        if same.len() > most {
            kept.push(Flag::new(
                same[0].kind,
                format!("There are {} more of this kind.", same.len() - most),
            ));
        }
    }
    kept
}

/// A check as the subject of a sentence, which a Worker may read.
fn subject(check: &Check) -> String {
    if check.held_out { "A held-out check".to_owned() } else { super::quote(&check.command) }
}

/// The brief's own words: without its checks, which show the tests' values and ask for none of them.
fn prose(brief: &Brief) -> String {
    brief.checks.iter().fold(brief.worker_text.clone(), |text, check| text.replace(check, ""))
}

fn unproved(detail: impl Into<String>) -> Flag {
    Flag::new(FlagKind::NothingProved, detail)
}
