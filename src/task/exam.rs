//! The examiner's tests: what it wrote, how they ran, and what that means for a verdict.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Dossier, Evidence, Flag, FlagKind, Oid, Run};
use crate::brief::code_span;

/// What the examiner made of one brief. It serves every attempt at that brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exam {
    Written(ExamPaper),
    NothingToTest,
    /// With the reason. The next decision on the task gives the examiner another try.
    BrokeDown(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExamPaper {
    /// The commit that the examiner read.
    pub base: Oid,
    /// That commit with the examiner's files.
    pub commit: Oid,
    pub files: Vec<ExamFile>,
    pub tests: Vec<ExamTest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExamFile {
    pub path: String,
    /// For reading: the start of a new file, or of the change to an old one.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExamTest {
    pub command: String,
    pub ruling: Option<TestRuling>,
}

/// What a person, or the role that stands in for one, decided about a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TestRuling {
    /// The test is wrong. It no longer counts, and is not run again
    Reject,
    /// The test is right. The Worker gets it in a fix brief
    Send,
    /// Its files join the work, and land with it
    Keep,
}

/// One test on one attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExamRun {
    /// An index into the paper's tests.
    pub test: usize,
    /// Absent if `setup` fails there.
    pub on_base: Option<Run>,
    pub on_work: Run,
    /// Why the test could not start, where that is not the work's doing.
    pub own_fault: Option<String>,
    /// It has both passed and failed on these same files.
    #[serde(default)]
    pub flaky: bool,
}

/// A test with all that is known of it in one attempt.
#[derive(Clone, Copy)]
pub struct ExamResult<'a> {
    pub index: usize,
    pub paper: &'a ExamPaper,
    pub test: &'a ExamTest,
    pub run: &'a ExamRun,
}

impl Exam {
    pub fn paper(&self) -> Option<&ExamPaper> {
        if let Self::Written(paper) = self { Some(paper) } else { None }
    }

    /// Replaces what the evidence says of the examiner's tests with what `runs` show.
    pub fn weigh(&self, runs: &[ExamRun], evidence: &mut Evidence) {
        evidence.flags.retain(|flag| flag.kind != FlagKind::Examined);
        evidence.notes.retain(|note| note.kind != FlagKind::Examined);
        let results: Vec<_> = self.paper().iter().flat_map(|paper| paper.results(runs)).collect();
        evidence.flags.extend(results.iter().filter_map(ExamResult::flag));
        evidence.notes.extend(results.iter().filter_map(ExamResult::note));
        if results.iter().any(ExamResult::is_proof) {
            evidence.notes.retain(|note| note.kind != FlagKind::Unproven);
        }
        let note = match self {
            Self::Written(paper) => return paper.excuse_kept_files(evidence),
            Self::NothingToTest => "The examiner found nothing to test.".to_owned(),
            Self::BrokeDown(why) => format!("The examiner wrote no tests. {why}"),
        };
        evidence.notes.push(Flag::new(FlagKind::Examined, note));
    }
}

impl ExamPaper {
    pub fn results<'a>(&'a self, runs: &'a [ExamRun]) -> impl Iterator<Item = ExamResult<'a>> {
        runs.iter().filter_map(|run| {
            Some(ExamResult { index: run.test, paper: self, test: self.tests.get(run.test)?, run })
        })
    }

    /// The files that a test's command names, then those that no command does, such as helpers.
    pub fn files_of(&self, test: &ExamTest) -> Vec<&ExamFile> {
        let own = self.files.iter().filter(|file| test.names(file));
        let is_shared = |file: &&ExamFile| !self.tests.iter().any(|other| other.names(file));
        own.chain(self.files.iter().filter(is_shared)).collect()
    }

    /// The files that a person has made part of the work.
    pub fn kept_paths(&self) -> Vec<&str> {
        let kept = self.tests.iter().filter(|test| test.ruling == Some(TestRuling::Keep));
        kept.flat_map(|test| self.files_of(test)).map(|file| file.path.as_str()).unique().collect()
    }

    fn excuse_kept_files(&self, evidence: &mut Evidence) {
        let kept = self.kept_paths();
        evidence.flags.retain(|flag| {
            let is_kept = flag.place.as_ref().is_some_and(|place| kept.contains(&&*place.path));
            !(flag.kind == FlagKind::Scope && is_kept)
        });
    }
}

impl ExamTest {
    /// By the file's name less its extension, since a runner may take `tests.exam_tax` or `--test exam_tax`.
    pub fn names(&self, file: &ExamFile) -> bool {
        let stem = Path::new(&file.path).file_stem().unwrap_or_default().to_string_lossy();
        let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        self.command.match_indices(&*stem).any(|(at, _)| {
            !self.command[..at].ends_with(in_name)
                && !self.command[at + stem.len()..].starts_with(in_name)
        })
    }
}

impl ExamResult<'_> {
    /// It fails on the work, and nothing excuses that.
    pub fn is_red(&self) -> bool {
        !self.run.on_work.passed()
            && self.run.own_fault.is_none()
            && self.test.ruling != Some(TestRuling::Reject)
    }

    /// It fails on the base, and really ran and passed on the work.
    pub fn is_proof(&self) -> bool {
        let ExamRun { on_base, on_work, flaky, .. } = self.run;
        on_base.as_ref().is_some_and(|run| !run.passed())
            && on_work.passed()
            && !flaky
            && on_work.counts.is_none_or(|counts| counts.passed > 0 && counts.failed == 0)
    }

    /// A symbol and a few words for how it stands.
    pub fn standing(&self) -> (&'static str, String) {
        let passed_before = self.run.on_base.as_ref().is_some_and(Run::passed);
        let (symbol, words) = match self.test.ruling {
            Some(TestRuling::Reject) => ("–", "rejected"),
            _ if self.run.own_fault.is_some() => ("?", "cannot start"),
            _ if self.run.flaky && !self.is_red() => ("○", "flaky, so it proves nothing"),
            _ if self.is_red() && passed_before => ("▲", "passes on the base, fails on the work"),
            _ if self.is_red() => ("▲", "fails on the work"),
            _ if self.is_proof() => ("✓", "fails on the base, passes on the work"),
            _ if passed_before => ("○", "passes on both"),
            _ => ("○", "proves nothing"),
        };
        let ruling = match self.test.ruling {
            Some(TestRuling::Send) => "; upheld",
            Some(TestRuling::Keep) => "; kept",
            Some(TestRuling::Reject) | None => "",
        };
        (symbol, format!("{words}{ruling}"))
    }

    /// The test's files, each under its path.
    pub fn source(&self) -> String {
        let files = self.paper.files_of(self.test).into_iter();
        files.map(|file| format!("── {}\n{}", file.path, file.text.trim_end())).join("\n\n")
    }

    fn name(&self) -> String {
        format!("The examiner's test {}, {},", self.index + 1, code_span(&self.test.command))
    }

    fn flag(&self) -> Option<Flag> {
        let detail = || format!("{} fails on the work.", self.name());
        self.is_red().then(|| Flag::new(FlagKind::Examined, detail()))
    }

    fn note(&self) -> Option<Flag> {
        let detail = match (&self.run.own_fault, self.test.ruling) {
            (Some(fault), _) => format!("{} cannot start: {fault}", self.name()),
            (None, Some(TestRuling::Reject)) => format!("{} was rejected.", self.name()),
            (None, _) if self.run.flaky => format!(
                "{} is flaky: it has both passed and failed on these same files.",
                self.name()
            ),
            (None, _) => return None,
        };
        Some(Flag::new(FlagKind::Examined, detail))
    }
}

impl Dossier {
    pub fn exam_paper(&self) -> Option<&ExamPaper> {
        self.exam.as_ref()?.paper()
    }

    /// The examiner's tests that ran on the attempt under review.
    pub fn exam_results(&self) -> Vec<ExamResult<'_>> {
        let both = self.exam_paper().zip(self.attempt());
        both.into_iter().flat_map(|(paper, attempt)| paper.results(&attempt.exam_runs)).collect()
    }

    /// Whether all that stands against the work is tests which have been found right.
    pub fn fails_only_upheld_tests(&self) -> bool {
        let flags = &self.task.flags;
        let mut red = self.exam_results().into_iter().filter(ExamResult::is_red);
        !flags.is_empty()
            && flags.iter().all(|flag| flag.kind == FlagKind::Examined)
            && red.all(|result| result.test.ruling.is_some())
    }

    /// Records a ruling, and brings the attempt's flags into line with it.
    pub fn rule_on_test(&mut self, index: usize, ruling: TestRuling) {
        let Some(Exam::Written(paper)) = &mut self.exam else { return };
        let Some(test) = paper.tests.get_mut(index) else { return };
        // Sending a kept test to the Worker leaves it kept.
        if (test.ruling, ruling) != (Some(TestRuling::Keep), TestRuling::Send) {
            test.ruling = Some(ruling);
        }
        if let Some((exam, attempt)) = self.exam.clone().zip(self.attempt_mut())
            && let Some(evidence) = &mut attempt.evidence
        {
            exam.weigh(&attempt.exam_runs, evidence);
        }
    }

    /// A kept test is kept no longer once a person has dropped one of its files.
    pub fn release_kept_tests<'a>(&mut self, dropped: impl Iterator<Item = &'a str>) {
        let Some(Exam::Written(paper)) = &mut self.exam else { return };
        let before = paper.clone();
        let dropped: Vec<_> = dropped.collect();
        for test in &mut paper.tests {
            let is_hit = before.files_of(test).iter().any(|file| dropped.contains(&&*file.path));
            test.ruling.take_if(|ruling| *ruling == TestRuling::Keep && is_hit);
        }
    }

    pub fn forget_exam_breakdown(&mut self) {
        self.exam.take_if(|exam| matches!(exam, Exam::BrokeDown(_)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_its_own_file_however_its_runner_spells_that() {
        for (command, own, other) in [
            ("python3 exam_tax.py", "exam_tax.py", "exam_tax_zero.py"),
            ("python3 -m unittest tests.exam_tax.Tax", "tests/exam_tax.py", "tests/exam.py"),
            ("cargo test --test exam_tax", "tests/exam_tax.rs", "tests/exam_vat.rs"),
            ("cd web && npx vitest run tax.exam1.ts", "web/tax.exam1.ts", "web/tax.exam2.ts"),
        ] {
            let test = ExamTest { command: command.into(), ruling: None };
            let file = |path: &str| ExamFile { path: path.into(), text: String::new() };
            assert!(test.names(&file(own)) && !test.names(&file(other)), "{command}");
        }
    }
}
