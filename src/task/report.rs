//! A task and its evidence in words: for a pull request, and for every face that shows it.

use jiff::Timestamp;

use super::{
    Check, Claim, Dossier, Evidence, Flag, PauseKind, Remark, Ruling, Run, State, Task, Usage,
};
use crate::brief::code_span;

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The parts that say something, between middle dots.
pub fn dotted(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

impl State {
    pub fn symbol(&self) -> &'static str {
        match self {
            Self::Queued { .. } => "○",
            Self::Working { .. } => "●",
            Self::Paused { .. } => "‖",
            Self::Verifying => "◇",
            Self::Review { .. } => "◆",
            Self::Escalated => "↑",
            Self::Landing => "↓",
            Self::Proposed { .. } => "↗",
            Self::Landed { undone_by: None, .. } => "✓",
            Self::Landed { .. } => "↺",
            Self::Cancelled => "–",
        }
    }

    /// The Worker has put a question, or asks for permission.
    pub fn asks(&self) -> bool {
        self.question().is_some()
            || self.pause().is_some_and(|pause| pause.kind == PauseKind::Question)
    }
}

impl Task {
    /// `of which the examiner $0.12`, if it has cost anything.
    pub fn examiner_cost(&self) -> String {
        let usage = self.examiner_usage;
        match usage == Usage::default() {
            true => String::new(),
            false => format!(
                "of which the examiner {}",
                usage.dollars().unwrap_or_else(|| usage.to_string())
            ),
        }
    }

    /// `attempt 1/2`.
    pub fn attempts(&self) -> String {
        format!("attempt {}/{}", self.life.attempt, self.life.last_attempt())
    }

    /// For how many milliseconds its Worker has `written` nothing, once that is worth saying.
    pub fn silence(&self, written: Timestamp, now: Timestamp) -> Option<u64> {
        const LONG: u64 = 120_000;
        let State::Working { question: None } = self.state() else { return None };
        let millis = now.as_millisecond() - written.max(self.since).as_millisecond();
        u64::try_from(millis).ok().filter(|millis| *millis >= LONG)
    }

    /// By number, but with the runners of a race together and the best of them first.
    pub fn ranked(tasks: &[Self]) -> Vec<&Self> {
        let mut tasks: Vec<_> = tasks.iter().collect();
        tasks.sort_by_key(|task| (task.race.unwrap_or(task.id), task.rank()));
        tasks
    }
}

impl Run {
    /// `✓ 12 passed`, `✗ exit 1 (11 passed, 1 failed)`.
    pub fn summary(&self) -> String {
        let symbol = self.outcome.symbol();
        match self.counts {
            Some(counts) if self.passed() => format!("{symbol} {counts}"),
            Some(counts) => format!("{symbol} {} ({counts})", self.outcome),
            None => format!("{symbol} {}", self.outcome),
        }
    }

    /// The output that matters, and under it how the command ended.
    pub fn account(&self) -> String {
        format!("{}\n({})", self.excerpt.trim_end(), self.outcome).trim().to_owned()
    }
}

impl Check {
    /// Each kind of run under its name, in the order of the evidence table.
    pub fn runs(&self) -> [(&'static str, Option<&Run>); 4] {
        [
            ("base", self.baseline.as_ref()),
            ("rerun", Some(&self.rerun)),
            ("original tests", self.original.as_ref()),
            ("new tests on base", self.new_tests.as_ref()),
        ]
    }

    /// The run that speaks against the work, if one does, under its name.
    pub fn objection(&self) -> Option<(&'static str, &Run)> {
        let [_, rerun, original, _] = self.runs();
        [rerun, original]
            .into_iter()
            .find_map(|(name, run)| Some((name, run.filter(|run| !run.passed())?)))
    }
}

impl Evidence {
    /// The first check that fails on the work, by a name that its Worker may hear.
    pub fn failing_check(&self) -> Option<String> {
        let check = self.checks.iter().find(|check| !check.rerun.passed())?;
        Some(if check.held_out { "a held-out check".to_owned() } else { code(&check.command) })
    }

    /// The columns of the evidence table that some check has a run in, with a cell for each check.
    pub fn columns(&self) -> Vec<(&'static str, Vec<Option<&Run>>)> {
        let names = Check::default().runs().map(|(name, _)| name);
        let cells = |index: usize| self.checks.iter().map(|check| check.runs()[index].1).collect();
        let mut columns: Vec<(_, Vec<_>)> = names.into_iter().zip((0..).map(cells)).collect();
        columns.retain(|(_, runs)| runs.iter().any(Option::is_some));
        columns
    }
}

impl Claim {
    /// What the Worker said or, if that is long, its first line and its end: a `command` agent's
    /// report is mixed with all its output.
    pub fn abridged(&self) -> String {
        const MOST_LINES: usize = 20;
        const MOST_BYTES: usize = 3000;
        /// More lines than this are a log, whose first says nothing of the work.
        const LONGEST_REPORT: usize = 200;
        let said = self.summary.trim();
        let by_lines = said.rmatch_indices('\n').nth(MOST_LINES - 1).map_or(0, |(at, _)| at + 1);
        match by_lines.max(said.ceil_char_boundary(said.len().saturating_sub(MOST_BYTES))) {
            0 => said.to_owned(),
            start if said.lines().count() > LONGEST_REPORT => format!("…\n{}", &said[start..]),
            start => {
                let first = said[..start].lines().next().unwrap_or_default();
                let first = &first[..first.floor_char_boundary(MOST_BYTES / 10)];
                format!("{first}\n…\n{}", &said[start..])
            }
        }
    }
}

impl Remark {
    /// `blocker src/cart.rs:12: Counts may be negative (reviewer, 92%); rejected: they cannot`,
    /// and under it any further lines.
    pub fn summary(&self) -> String {
        let weight = if self.blocker { "blocker" } else { "nit" };
        let place = self.place.as_ref().map(|place| format!(" {place}")).unwrap_or_default();
        let ruling = match &self.ruling {
            None => String::new(),
            Some(Ruling::Accepted { reason }) => format!("; accepted: {reason}"),
            Some(Ruling::Narrowed { to }) => format!("; narrowed to: {to}"),
            Some(Ruling::Rejected { reason }) => format!("; rejected: {reason}"),
        };
        let (gist, details) = self.text.split_at(self.text.find('\n').unwrap_or(self.text.len()));
        format!("{weight}{place}: {gist} ({}, {}%){ruling}{details}", self.role, self.confidence)
    }
}

impl Dossier {
    /// The evidence as Markdown. It is meant to be published, so a held-out check shows only its
    /// result, and no output is quoted.
    pub fn markdown(&self) -> String {
        let task = &self.task;
        let mut parts = vec![format!("## {}", inline(&task.title))];
        let (Some(attempt), Some(evidence)) = (self.attempt(), self.evidence()) else {
            parts.push(format!("Task {} is {}, with no evidence.", task.id.0, task.state().name()));
            return parts.join("\n\n") + "\n";
        };
        let verdict = evidence.verdict(&attempt.flags());
        let model = task.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        parts.push(format!(
            "**{} {verdict}** by Briefdeck's own runs on snapshot `{}`. \
             Task {}, attempt {}, worked on by {}.",
            verdict.symbol(),
            attempt.snapshot.short(),
            task.id.0,
            attempt.number,
            inline(&format!("{}{model}", task.agent)),
        ));
        parts.extend(evidence.files.is_empty().then(|| "Nothing changed.".to_owned()));
        parts.extend((!evidence.checks.is_empty()).then(|| table(evidence)));

        let claim = attempt.claim.abridged();
        let claim = claim.lines().map(|line| format!("> {}", inline(line)));
        let criteria = self.brief.criteria.iter().map(|criterion| {
            let mark = if attempt.ticked.contains(criterion) { 'x' } else { ' ' };
            format!("- [{mark}] {}", inline(criterion))
        });
        let files = evidence
            .files
            .iter()
            .take(MOST_FILES)
            .map(|file| format!("- {} +{} −{}", code(&file.path), file.added, file.removed));
        let unlisted = evidence.files.len().saturating_sub(MOST_FILES);
        let exam = self.exam_results().into_iter().map(|result| {
            let (symbol, words) = result.standing();
            format!("- {symbol} {}: {words}", code(&result.test.command))
        });
        let sections: [(_, Vec<_>); 8] = [
            ("The examiner's tests", exam.collect()),
            ("Flags", Flag::grouped(&evidence.flags).iter().map(bullet).collect()),
            ("Notes", Flag::grouped(&evidence.notes).iter().map(bullet).collect()),
            ("Review", attempt.remarks.iter().map(Remark::summary).map(bullet).collect()),
            ("Approved all the same, because", self.override_reason.iter().map(bullet).collect()),
            ("For a person to check", criteria.collect()),
            (
                "Files",
                files.chain((unlisted > 0).then(|| format!("- and {unlisted} more"))).collect(),
            ),
            ("The Worker's claim", claim.collect()),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        parts.extend(sections.map(|(name, lines)| format!("### {name}\n\n{}", lines.join("\n"))));
        parts.join("\n\n") + "\n"
    }
}

const MOST_FILES: usize = 50;

fn table(evidence: &Evidence) -> String {
    let columns = evidence.columns();
    let names: String = columns.iter().map(|(name, _)| format!(" {name} |")).collect();
    let mut rows = vec![format!("| check |{names}"), "|---".repeat(columns.len() + 1) + "|"];
    for (index, check) in evidence.checks.iter().enumerate() {
        let name = match check.held_out {
            true => "a held-out check".to_owned(),
            false => code(&check.command).replace('|', "\\|"),
        };
        let flaky = if check.flaky { " (flaky)" } else { "" };
        let cells = columns.iter().map(|(_, runs)| runs[index].map(Run::summary));
        let cells: String = cells.map(|cell| format!(" {} |", cell.unwrap_or_default())).collect();
        rows.push(format!("| {name}{flaky} |{cells}"));
    }
    rows.join("\n")
}

fn bullet(text: impl ToString) -> String {
    format!("- {}", inline(&text.to_string()))
}

/// Text on one line that opens no HTML element, which could hide the evidence after it.
fn inline(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join(" ").replace('<', "&lt;")
}

/// A code span on one line.
fn code(text: &str) -> String {
    code_span(&text.lines().collect::<Vec<_>>().join(" ↵ "))
}

#[cfg(test)]
mod tests {
    use super::super::{Attempt, FileStat, Outcome};
    use super::*;

    #[test]
    fn published_evidence_keeps_its_shape_and_its_secrets() {
        let passed = Run { outcome: Outcome::Passed, ..Run::default() };
        let failed = Run { outcome: Outcome::Failed { code: 1 }, ..Run::default() };
        let checks = vec![
            Check {
                command: "echo `date` | wc\nmake".into(),
                baseline: Some(failed.clone()),
                rerun: passed,
                ..Check::default()
            },
            Check { command: "secret".into(), held_out: true, rerun: failed, ..Check::default() },
        ];
        let attempt = Attempt {
            number: 1,
            claim: Claim { summary: "Done.\n<!--".into(), ..Claim::default() },
            evidence: Some(Evidence {
                checks,
                files: vec![FileStat::default()],
                ..Evidence::default()
            }),
            ..Attempt::default()
        };
        let text = Dossier { attempts: vec![attempt], ..Dossier::default() }.markdown();
        let table = "| check | base | rerun |\n|---|---|---|\n\
            | `` echo `date` \\| wc ↵ make `` | ✗ exit 1 | ✓ passed |\n\
            | a held-out check |  | ✗ exit 1 |\n";
        assert!(text.contains(table) && text.contains("**✗ failed**"), "{text}");
        assert!(!text.contains("secret") && text.ends_with("> Done.\n> &lt;!--\n"), "{text}");
    }
}
