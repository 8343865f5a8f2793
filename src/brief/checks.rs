//! Gathering a brief's commands: a stated one is a check, and any other a suggestion.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use regex::regex;

use super::blocks::{Block, BlockKind, NumberedLine};
use super::claims::{self, Expectation};
use super::labels::{self, Section, Weight};
use super::outline::{self, OutlinedBlock};
use super::{Brief, Problem, Suggestion, commands};

/// Words that leave what stands under them to a person, or put it before the work.
#[rustfmt::skip]
const NOT_FOR_THE_VERIFIER: [&str; 18] = [
    "manually", "manual:", "(manual", "manual step", "manual task", "manual test", "manual check", "manual verif",
    "manual qa", "by hand", "수동", "precondition", "prerequisite", "baseline", "before start", "before you start",
    "사전 조건", "작업 전",
];

/// A command at its place in the text.
struct PlacedCommand<'a> {
    command: String,
    claim: Expectation,
    line: &'a NumberedLine,
    /// Under Done when or Held out, and not among a plan's steps.
    is_criterion: bool,
    is_held_out: bool,
    /// Whatever is claimed of it, it is a check only if it is known to test, lint or build.
    must_judge: bool,
    is_by_hand: bool,
}

/// Fills in the checks, the checklist and the suggestions. The scope is known by now.
pub(super) fn read(lines: &[NumberedLine], placed: &[OutlinedBlock], brief: &mut Brief) {
    let mut found = gather(lines, placed, brief);
    found.retain_mut(|found| make_fit(found, brief));
    // A command's last expectation is the one that counts.
    let claimed = found.iter().filter(|found| found.claim != Expectation::Mentioned);
    let last: HashMap<_, _> = claimed.map(|found| (&found.command, found.claim)).collect();
    let (stated, others): (Vec<_>, Vec<_>) = found.iter().partition(|found| {
        found.line.is_accepted
            || found.claim == Expectation::Stated && last[&found.command] == found.claim
    });
    let mut seen = HashSet::new();
    for found in stated {
        if !seen.insert((&found.command, found.is_held_out)) {
            continue;
        }
        let list = if found.is_held_out { &mut brief.held_out } else { &mut brief.checks };
        list.push(found.command.clone());
        if commands::destroys_data(&found.command) {
            let risk = "alters a database or removes volumes, and a check is run unasked";
            brief.problems.push(found.warning(risk));
        }
    }
    for found in others.into_iter().filter(|found| seen.insert((&found.command, found.is_held_out)))
    {
        brief.problems.push(found.suggestion());
    }
    brief.criteria = brief.criteria.drain(..).unique().collect();
}

fn gather<'a>(
    lines: &'a [NumberedLine],
    placed: &[OutlinedBlock],
    brief: &mut Brief,
) -> Vec<PlacedCommand<'a>> {
    let mut found = Vec::<PlacedCommand>::new();
    // Where the commands start that the next `Expected:` is about.
    let mut awaiting = 0;
    let mut captions = Captions::default();
    let mut before = "";
    let has_headed_done_when = outline::has_headed_done_when(placed);
    let title = placed.iter().position(|one| one.block.level().is_some());
    for (index, one) in placed.iter().enumerate() {
        // "Stop retrying manually" is a title, and no instruction. A plan's task may be marked by its own.
        if title != Some(index) || labels::task_title(&one.block.text).is_some() {
            captions.enter(one);
        }
        if !may_hold_commands(one) {
            continue;
        }
        let line = &lines[one.block.lines.start];
        let is_criterion = match one.section {
            Some(Section::DoneWhen) => {
                one.headed && one.weight > Weight::Loose
                    || one.weight == Weight::Main
                    || !has_headed_done_when
            }
            section => section == Some(Section::HeldOut),
        };
        let is_loose = one.section == Some(Section::DoneWhen) && one.weight == Weight::Loose;
        let (text, outcome) = match one.block.kind {
            BlockKind::Code { .. } if claims::split_expected(before).1 == Some("") => {
                ("", Some(&*one.text))
            }
            BlockKind::Code { .. } => (&*one.text, None),
            _ => claims::split_expected(&one.text),
        };
        let named = match &one.block.kind {
            BlockKind::Code { language } => in_fence(language, text, before, is_criterion),
            _ if is_criterion => criterion(one, text, line, brief),
            _ => claims::in_step(text),
        };
        if !named.is_empty() || labels::is_step(text) {
            awaiting = found.len();
        }
        let mut comments =
            text.lines().filter(|line| !one.block.is_prose() && line.starts_with('#'));
        let is_by_hand =
            !named.is_empty() && (captions.leave_to_a_person() || comments.any(is_for_a_person));
        found.extend(named.into_iter().map(|(command, claim)| PlacedCommand {
            command,
            claim: if !is_criterion && captions.expect_failure() {
                Expectation::Fails
            } else {
                claim
            },
            line,
            is_criterion,
            is_held_out: one.section == Some(Section::HeldOut),
            must_judge: !is_criterion || is_loose,
            is_by_hand,
        }));
        if let Some(outcome) = outcome.filter(|outcome| !outcome.is_empty()) {
            found[awaiting..].iter_mut().for_each(|found| found.expect(outcome));
            awaiting = found.len();
        }
        before = if one.block.is_prose() { &one.text } else { "" };
    }
    found
}

fn may_hold_commands(one: &OutlinedBlock) -> bool {
    match one.section {
        _ if matches!(one.block.kind, BlockKind::FrontMatter | BlockKind::Comment) => false,
        Some(Section::DoneWhen | Section::HeldOut) => true,
        Some(Section::OutOfScope | Section::StopIf) => false,
        Some(Section::Context | Section::Pitfalls | Section::ToDo)
            if one.weight > Weight::Loose =>
        {
            false
        }
        None if one.block.level().is_some() => labels::is_step(&one.text),
        _ => one.block.kind != BlockKind::Quote,
    }
}

fn in_fence(
    language: &str,
    body: &str,
    before: &str,
    is_criterion: bool,
) -> Vec<(String, Expectation)> {
    let Some(script) = commands::in_fence(language, body) else { return Vec::new() };
    let is_shell = commands::is_shell_fence(language)
        || commands::logical_lines(&script)
            .into_iter()
            .all(|line| commands::is_known(line) || commands::is_idle(line));
    match is_criterion {
        true => vec![(script, Expectation::stated_if(is_shell))],
        // With a shebang, it is a file to write.
        false if !is_shell || script.starts_with("#!") => Vec::new(),
        false => {
            vec![(script, Expectation::stated_if(claims::after_run_label(before) == Some("")))]
        }
    }
}

/// The commands in a line of Done when or Held out. What else it says goes on the checklist.
fn criterion(
    one: &OutlinedBlock,
    text: &str,
    line: &NumberedLine,
    brief: &mut Brief,
) -> Vec<(String, Expectation)> {
    // In a table, a `|` in a command is written `\|`.
    let row =
        text.strip_prefix('|').map(|row| row.trim_end_matches('|').trim().replace("\\|", "|"));
    let text = row.as_deref().unwrap_or(text);
    let mut named = claims::in_criterion(text);
    // A nested list is as often one of names: "It has these fields:".
    for (command, claim) in named.iter_mut().filter(|_| one.block.indent > 0) {
        *claim =
            Expectation::stated_if(*claim == Expectation::Stated && commands::is_known(command));
    }
    let rest =
        named.iter().fold(claims::prose(text), |rest, (command, _)| rest.replace(command, ""));
    let is_lead_in = text.ends_with(':') || one.block.level().is_some() && !one.opens;
    if labels::is_placeholder(text) {
        brief.problems.push(Problem::warning(line, text, "this placeholder is not filled in"));
    } else if named.is_empty() && text.starts_with('`') && rest.is_empty() && one.block.indent == 0
    {
        let advice = "is not read as a command; to run it, put it in a `sh` fence";
        brief.problems.push(Problem::warning(line, text, &format!("{text} {advice}")));
    } else if text.matches('`').count() == 1 {
        brief.problems.push(Problem::warning(line, "`", "this backtick is not closed"));
    }
    let is_all_run = !named.is_empty()
        && claims::says_no_more(&rest)
        && named.iter().all(|(_, claim)| *claim == Expectation::Stated);
    if !is_all_run
        && !is_lead_in
        && !labels::is_nothing(text)
        && one.section == Some(Section::DoneWhen)
    {
        brief.criteria.push(one.text.clone());
    }
    named
}

/// Takes out of a script what cannot be part of a check, and returns whether anything is left.
fn make_fit(found: &mut PlacedCommand, brief: &mut Brief) -> bool {
    let script = in_this_tree(found, brief);
    let mut kept = commands::logical_lines(&script);
    let written = kept.len();
    kept.retain(|line| {
        let reason = commands::unfit(line);
        // Steps name servers and pushes all the time, and only `Run:` asks for one.
        if let Some(reason) =
            reason.filter(|_| found.is_criterion || found.claim == Expectation::Stated)
        {
            let start = line.lines().next().unwrap_or_default().trim();
            let message = format!("`{start}` is not a check: {reason}");
            brief.problems.push(Problem::warning(found.line, start, &message));
        }
        reason.is_none()
            && (found.is_criterion
                || !line.trim_start().starts_with("git ")
                || !commands::is_chore(line))
    });
    let is_whole = kept.len() == written;
    found.command = kept.join("\n").trim().into();
    if found.is_by_hand || found.must_judge && !commands::judges(&found.command) {
        found.claim = Expectation::Mentioned;
    }
    if !found.command.is_ascii() && regex!(r#"^[^"']* ([“‘]|[–—][a-z])"#).is_match(&found.command)
    {
        brief.problems.push(found.warning("has a curly quote or a long dash; type the plain one"));
    }
    match found.is_criterion {
        true => is_whole || !commands::is_idle(&found.command),
        false => !commands::is_chore(&found.command),
    }
}

/// Makes a `cd` into the author's own checkout, which would test the wrong tree, relative.
fn in_this_tree(found: &PlacedCommand, brief: &mut Brief) -> String {
    if found.command.starts_with("cd ..") {
        brief.problems.push(found.warning("leaves the worktree, so it would not test the work"));
    }
    if !found.command.contains("cd ") || found.is_held_out {
        return found.command.clone();
    }
    let cd = regex!(
        r#"(?m)^[ \t]*cd\s+("(?:[/~]|\$HOME|\w:)[^"\n]*"|'[/~][^'\n]*'|(?:[/~]|\$HOME|\w:)(?:\\ |[^\s;&])*)([ \t]*(?:&&|;|$)\s*)"#
    );
    let relative = cd.replace_all(&found.command, |cd: &regex::Captures| {
        let folder = cd[1].trim_matches(['"', '\'']).trim_end_matches('/');
        // The first three names are at least a home and a checkout.
        let mut ends = folder.match_indices('/').skip(3).map(|(slash, _)| &folder[slash + 1..]);
        let inner =
            ends.find(|end| brief.scope.iter().any(|path| path.starts_with(&format!("{end}/"))));
        let (kept, advice) = match inner {
            _ if folder.starts_with("/tmp") => (cd[0].to_owned(), "leaves the worktree".into()),
            Some(inner) => (format!("cd {inner}{}", &cd[2]), format!("is read as `cd {inner}`")),
            None => (String::new(), "is left out".into()),
        };
        let message =
            format!("`cd {folder}` {advice}: a check starts at the top of the tree under test");
        brief.problems.push(Problem::warning(found.line, folder, &message));
        kept
    });
    relative.into_owned()
}

impl PlacedCommand<'_> {
    fn expect(&mut self, outcome: &str) {
        if claims::finds_nothing(&self.command, outcome) {
            self.command.insert_str(0, "! ");
            self.claim = Expectation::Mentioned;
        } else if self.must_judge || self.claim == Expectation::Stated {
            self.claim = claims::of_outcome(outcome);
        }
    }

    fn suggestion(&self) -> Problem {
        let caution = match self.claim {
            _ if commands::destroys_data(&self.command) => {
                Some("it alters a database or removes volumes")
            }
            Expectation::Fails => Some("it is last expected to fail"),
            _ => self.is_by_hand.then_some("it is a manual step, or comes before the work"),
        };
        let message = ["is not run unless you accept it"].into_iter().chain(caution).join("; ");
        let suggestion =
            Suggestion { command: self.command.clone(), caution: caution.map(String::from) };
        Problem { suggestion: Some(suggestion), ..self.warning(&message) }
    }

    fn warning(&self, message: &str) -> Problem {
        let start =
            self.command.lines().find(|line| !commands::is_idle(line)).unwrap_or(&self.command);
        let more = if start.len() < self.command.len() { " …" } else { "" };
        Problem::warning(self.line, start, &format!("`{start}{more}` {message}"))
    }
}

fn is_for_a_person(caption: &str) -> bool {
    let caption = claims::prose(caption).to_lowercase();
    caption == "manual" || NOT_FOR_THE_VERIFIER.iter().any(|words| caption.contains(words))
}

/// The headings, step, lead-in and bullets that a block stands under, outermost first.
#[derive(Default)]
struct Captions<'a>(Vec<(usize, &'a Block)>);

impl<'a> Captions<'a> {
    fn enter(&mut self, one: &OutlinedBlock<'a>) {
        let block = one.block;
        let depth = match block.kind {
            BlockKind::Heading(level) => level,
            _ if !block.is_prose() => return,
            _ if labels::is_step(&block.text) || one.opens => 7,
            BlockKind::Text
                if block.text.trim_end_matches('*').ends_with(':')
                    || block.text.ends_with("**") =>
            {
                8
            }
            BlockKind::Text if claims::after_run_label(&block.text).is_some() => usize::MAX,
            _ => 9 + block.indent,
        };
        self.0.retain(|(outer, _)| *outer < depth);
        self.0.push((depth, block));
    }

    fn leave_to_a_person(&self) -> bool {
        self.0.iter().any(|(_, block)| is_for_a_person(&block.text))
    }

    /// Whether the step is one such as "Verify that it fails".
    fn expect_failure(&self) -> bool {
        let mut steps = self.0.iter().filter(|(_, block)| labels::is_step(&block.text));
        let red = || regex!(r"(?i)\b(fails?|failure|red)\b|실패.{0,6}확인");
        steps.any(|(_, step)| red().is_match(&claims::prose(&step.text)))
    }
}
