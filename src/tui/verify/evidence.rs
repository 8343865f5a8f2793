//! An attempt's evidence as a list: the claim, what was measured, and what was said about it.

use itertools::Itertools;
use ratatui::style::Style;

use super::exam::TestRow;
use super::{output, table};
use crate::task::{
    Attempt, Check, Comment, Dossier, Flag, FlagKind, LogKind, Place, PullComment, Remark, Task,
    TaskId,
};
use crate::tui::badge;
use crate::tui::canvas::Listed;
use crate::tui::deck::Deck;
use crate::tui::diff::Note;
use crate::tui::text::{self, Row, row, span};
use crate::tui::theme::Theme;

/// How many rows of a long reason show before it is opened.
const REASON_ROWS: usize = 8;

/// One entry of the evidence list, which the person can select.
#[derive(Clone, Debug, PartialEq)]
pub enum Exhibit {
    /// Why the task stands where it does.
    Reason,
    /// Its target has moved.
    Behind,
    /// Its pull request, and how that stands.
    Pull,
    FailedJob(usize),
    PullComment(PullComment),
    Claim,
    Check(usize),
    Test(TestRow),
    /// A drop or an edit of the person's.
    Amendment(String),
    Flag(Flag),
    Note(Flag),
    Remark(usize, Remark),
    Comment(Comment),
    Criterion(String),
    Rival(TaskId),
}

impl Exhibit {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Flag(flag) | Self::Note(flag) => flag.place.as_ref(),
            Self::Remark(_, remark) => remark.place.as_ref(),
            Self::Comment(comment) => Some(&comment.place),
            Self::PullComment(comment) => comment.place.as_ref(),
            _ => None,
        }
    }

    /// Its mark, words and style, for those that are also drawn under a line of the diff.
    fn said(&self, theme: &Theme) -> Option<(&'static str, String, Style)> {
        Some(match self {
            Self::Flag(flag) => ("▲", format!("{}: {}", flag.kind, flag.detail), theme.warning),
            Self::Amendment(note) => ("✎", note.clone(), theme.accent),
            Self::Note(note) => ("·", note.detail.clone(), theme.muted),
            Self::Comment(comment) => ("✎", comment.text.clone(), theme.accent),
            Self::PullComment(PullComment { author, text, .. }) => {
                ("✎", format!("{author}: {text}"), theme.warning)
            }
            Self::Remark(_, remark) if remark.flag().is_some() => {
                ("▲", remark.summary(), theme.warning)
            }
            Self::Remark(_, remark) => ("◇", remark.summary(), theme.muted),
            _ => return None,
        })
    }

    /// The heading over a run of such items. Those with none still get a gap.
    fn section(&self) -> &'static str {
        match self {
            Self::Reason | Self::Behind => "",
            Self::Pull | Self::FailedJob(_) | Self::PullComment(_) => "Pull request",
            Self::Claim => "The Worker says",
            Self::Check(_) => "Checks",
            Self::Test(_) => "The examiner's tests",
            Self::Flag(_) => "Flags",
            Self::Note(_) => "Notes",
            Self::Remark(..) => "Review",
            Self::Amendment(_) => "Your changes",
            Self::Comment(_) => "Your comments",
            Self::Criterion(_) => "For you to judge",
            Self::Rival(_) => "Race, best first",
        }
    }
}

pub fn items(dossier: &Dossier, attempt: Option<&Attempt>, deck: &Deck) -> Vec<Exhibit> {
    let task = &dossier.task;
    let status = task.state().pull_status();
    let reason = task.state().reason().filter(|_| status.is_none());
    let mut items = Vec::from_iter(reason.map(|_| Exhibit::Reason));
    items.extend(task.is_behind().then_some(Exhibit::Behind));
    items.extend(task.pull.as_ref().map(|_| Exhibit::Pull));
    items.extend(
        status.iter().flat_map(|status| (0..status.failed_jobs().len()).map(Exhibit::FailedJob)),
    );
    items.extend(pull_comments(task));
    if let Some(attempt) = attempt {
        items.extend(measured(attempt));
        // A red test's own row stands for its flag, and goes first.
        items
            .retain(|item| !matches!(item, Exhibit::Flag(flag) if flag.kind == FlagKind::Examined));
        let mut tests: Vec<_> = dossier.exam_results().iter().map(TestRow::of).collect();
        tests.sort_by_key(|test| !test.is_red);
        let checks_end =
            items.iter().rposition(|item| matches!(item, Exhibit::Claim | Exhibit::Check(_)));
        let at = checks_end.map_or(0, |last| last + 1);
        items.splice(at..at, tests.into_iter().map(Exhibit::Test));
        items.extend(attempt.amendments.iter().cloned().map(Exhibit::Amendment));
        items.extend(attempt.comments.iter().cloned().map(Exhibit::Comment));
        items.extend(dossier.brief.criteria.iter().cloned().map(Exhibit::Criterion));
    }
    let mut rivals: Vec<_> = deck.runners(task).collect();
    rivals.sort_by_key(|rival| rival.rank());
    items.extend(rivals.iter().map(|rival| Exhibit::Rival(rival.id)));
    items
}

/// The claim, and all that bears on the verdict.
pub fn measured(attempt: &Attempt) -> Vec<Exhibit> {
    let mut items = vec![Exhibit::Claim];
    if let Some(evidence) = &attempt.evidence {
        let mut checks = Vec::from_iter(evidence.checks.iter().enumerate());
        checks.sort_by_key(|(_, check)| (check.rerun.passed(), check.objection().is_none()));
        items.extend(checks.into_iter().map(|(at, _)| Exhibit::Check(at)));
        items.extend(Flag::grouped(&evidence.flags).into_iter().map(Exhibit::Flag));
        items.extend(Flag::grouped(&evidence.notes).into_iter().map(Exhibit::Note));
    }
    items.extend(remarks(attempt));
    items
}

fn pull_comments(task: &Task) -> impl Iterator<Item = Exhibit> {
    let comments = task.state().pull_status().into_iter().flat_map(|status| &status.comments);
    comments.cloned().map(Exhibit::PullComment)
}

fn remarks(attempt: &Attempt) -> impl Iterator<Item = Exhibit> {
    attempt.remarks.iter().cloned().enumerate().map(|(at, remark)| Exhibit::Remark(at, remark))
}

pub fn checks(attempt: Option<&Attempt>) -> &[Check] {
    attempt.and_then(|attempt| attempt.evidence.as_ref()).map_or(&[], |found| &found.checks)
}

/// A comment is drawn under the last line that it covers.
pub fn end_of(comment: &Comment) -> Place {
    Place { line: comment.through.or(comment.place.line), ..comment.place.clone() }
}

/// What goes under the lines of the diff. There, each flag stands at its own place.
pub fn notes(task: &Task, attempt: Option<&Attempt>, theme: &Theme) -> Vec<Note> {
    let Some(attempt) = attempt else { return Vec::new() };
    let mut items = Vec::from_iter(pull_comments(task));
    if let Some(evidence) = &attempt.evidence {
        items.extend(evidence.flags.iter().cloned().map(Exhibit::Flag));
        items.extend(evidence.notes.iter().cloned().map(Exhibit::Note));
    }
    items.extend(remarks(attempt).chain(attempt.comments.iter().cloned().map(Exhibit::Comment)));
    let note = |item: &Exhibit| {
        let (mark, text, style) = item.said(theme)?;
        let place = match item {
            Exhibit::Comment(comment) => end_of(comment),
            _ => item.place()?.clone(),
        };
        Some(Note { place, mark, text, style })
    };
    items.iter().filter_map(note).collect()
}

pub struct EvidenceList<'a> {
    pub task: &'a Task,
    pub attempt: Option<&'a Attempt>,
    /// The check and column to bracket.
    pub cell: Option<(usize, usize)>,
    /// No gaps, and no heading that the rows can do without.
    pub tight: bool,
    /// How many rows the Worker's claim may take.
    pub claim_rows: usize,
    pub width: usize,
    pub theme: Theme,
}

impl<'a> EvidenceList<'a> {
    pub fn new(task: &'a Task, attempt: Option<&'a Attempt>, width: usize, theme: Theme) -> Self {
        Self { task, attempt, cell: None, tight: false, claim_rows: 2, width, theme }
    }

    pub fn rows(&self, items: &[Exhibit], deck: &Deck) -> Vec<Listed> {
        let mut rows: Vec<Listed> = Vec::new();
        for (at, item) in items.iter().enumerate() {
            if at == 0 || items[at - 1].section() != item.section() {
                rows.extend((at > 0 && !self.tight).then(|| Row::default().into()));
                rows.extend(self.heading(item).map(Listed::from));
            }
            rows.extend(
                self.item(item, deck).into_iter().map(|row| Listed { row, item: Some(at) }),
            );
        }
        let evidence = self.attempt.and_then(|attempt| attempt.evidence.as_ref());
        if evidence.is_some_and(|evidence| evidence.files.is_empty()) {
            rows.push(row!["✗ Nothing changed." => self.theme.bad].into());
        }
        rows
    }

    fn heading(&self, item: &Exhibit) -> Option<Row> {
        match item {
            Exhibit::Check(_) => {
                Some(table::heading(checks(self.attempt), self.width, &self.theme))
            }
            Exhibit::Reason | Exhibit::Behind => None,
            _ => (!self.tight).then(|| row![item.section() => self.theme.heading]),
        }
    }

    fn item(&self, item: &Exhibit, deck: &Deck) -> Vec<Row> {
        let theme = &self.theme;
        let width = self.width;
        match item {
            Exhibit::Reason => {
                let style =
                    if self.task.state().needs_person() { theme.warning } else { theme.muted };
                let state = self.task.state();
                let reason =
                    state.obstacle().map(output::without_output).or_else(|| state.reason());
                let reason = reason.unwrap_or_default();
                self.excerpt(text::prose(&reason, style, width), REASON_ROWS)
            }
            Exhibit::Behind => {
                let said = format!("{} has moved since these runs.", self.task.target);
                text::bullet(span("↑ ", theme.accent), &said, theme.muted, width)
            }
            Exhibit::Pull => self.pull(),
            Exhibit::FailedJob(at) => {
                let job = self
                    .task
                    .state()
                    .pull_status()
                    .and_then(|status| status.failed_jobs().get(*at));
                job.map_or_else(Vec::new, |job| text::marked("✗ ", theme.bad, &job.name, width))
            }
            Exhibit::Claim => self.claim(),
            Exhibit::Test(test) => test.rows(width, theme),
            Exhibit::Check(at) => {
                let chosen = self.cell.filter(|(row, _)| row == at).map(|(_, column)| column);
                table::rows(checks(self.attempt), *at, chosen, width, theme)
            }
            Exhibit::Criterion(criterion) => {
                let ticked = self.attempt.is_some_and(|attempt| attempt.ticked.contains(criterion));
                let mark =
                    if ticked { span("[x] ", theme.good) } else { span("[ ] ", theme.muted) };
                text::bullet(mark, criterion, Style::new(), width)
            }
            Exhibit::Rival(id) => Vec::from_iter(deck.tasks.get(id).map(|rival| {
                let size = text::count(rival.lines_changed, "line");
                let cost = rival.usage.dollars().unwrap_or_default();
                let facts = text::dotted([badge::runner(rival), size, cost]);
                let style = if *id == self.task.id { theme.heading } else { Style::new() };
                let runner = row![format!("{id} {facts}") => style];
                text::spread(runner, badge::task(rival, theme), width)
            })),
            _ => {
                let Some((mark, said, style)) = item.said(theme) else { return Vec::new() };
                let mut rows = text::marked(&format!("{mark} "), style, &said, width);
                if matches!(item, Exhibit::PullComment(_) | Exhibit::Amendment(_)) {
                    rows = self.excerpt(rows, self.claim_rows);
                }
                let place = item.place().filter(|place| !self.tight && !said.contains(&place.path));
                let place =
                    place.map(|place| text::cut_path(&place.to_string(), width.saturating_sub(2)));
                rows.extend(place.map(|place| row!["  ", place => theme.muted]));
                rows
            }
        }
    }

    fn pull(&self) -> Vec<Row> {
        let standing = self.task.state().pull_status().map(ToString::to_string);
        let mut rows = standing
            .map_or_else(Vec::new, |said| text::marked("↗ ", self.theme.accent, &said, self.width));
        let url = self
            .task
            .pull
            .as_ref()
            .map(|pull| text::cut_path(&pull.url, self.width.saturating_sub(2)));
        rows.extend(url.map(|url| row!["  ", url => self.theme.muted]));
        rows
    }

    fn claim(&self) -> Vec<Row> {
        let Some(claim) = self.attempt.map(|attempt| &attempt.claim) else { return Vec::new() };
        let mark = span(if self.tight { "Says " } else { "" }, self.theme.heading);
        let rows = |mark, said: &str| text::bullet(mark, said, Style::new().italic(), self.width);
        let summary = claim.summary.trim();
        let lines = || summary.lines().filter(|line| !line.trim().is_empty());
        let between = if self.tight { " " } else { "\n" };
        let said = match lines().take(self.claim_rows + 1).join(between) {
            _ if claim.timed_out => "Nothing: it ran out of time.".into(),
            start if start.is_empty() => "Nothing.".into(),
            start if lines().nth(self.claim_rows + 1).is_some() => format!("“{start} …"),
            whole => format!("“{whole}”"),
        };
        let whole = rows(mark.clone(), &said);
        let is_output = self.task.log.as_ref().is_some_and(|log| log.kind == LogKind::Terminal);
        let is_cut = whole.len() > self.claim_rows || said.ends_with('…');
        // A model's report starts with what matters. A program's may follow its other output.
        let Some((first, rest)) = summary.split_once('\n').filter(|_| is_output && is_cut) else {
            return self.excerpt(whole, self.claim_rows);
        };
        let paragraph = rest.rsplit_once("\n\n").map(|(_, last)| last.lines().join(between));
        let end = paragraph.unwrap_or_else(|| lines().next_back().unwrap_or_default().into());
        let indent = " ".repeat(mark.width()).into();
        let mut kept = self.excerpt(rows(mark, &format!("“{first}")), self.claim_rows / 2);
        kept.extend(self.excerpt(rows(indent, &format!("… {end}”")), self.claim_rows - kept.len()));
        kept
    }

    fn excerpt(&self, mut rows: Vec<Row>, most: usize) -> Vec<Row> {
        if rows.len() > most {
            rows.truncate(most);
            let mut last = rows.pop().unwrap_or_default();
            last.push_span("…");
            rows.push(text::cut(last, self.width));
        }
        rows
    }
}
