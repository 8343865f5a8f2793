//! Gathering a brief's commands: a stated one is a check, and any other a suggestion.

use std::collections::HashMap;

use itertools::Itertools;
use regex::regex;

use super::blocks::{BlockKind, NumberedLine};
use super::claims::Expectation::{self, ByHand, Fails, Mentioned, Stated};
use super::claims::{self, Claimed};
use super::labels::Section::*;
use super::labels::{self, Weight::*};
use super::outline::OutlinedBlock;
use super::{Brief, Problem, Severity, Suggestion, commands};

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
}

/// Fills in the checks, the checklist and the suggestions. The scope is known by now.
pub(super) fn read(placed: &[OutlinedBlock], brief: &mut Brief) {
    let mut all = gather(placed, brief);
    all.retain_mut(|found| make_fit(found, brief));
    // A command's last expectation is the one that counts.
    let claimed = all.iter().filter(|found| matches!(found.claim, Stated | Fails));
    let last: HashMap<_, _> = claimed.map(|found| (&found.command, found.claim)).collect();
    let is_check = |found: &PlacedCommand| {
        found.line.is_accepted || found.claim == Stated && last[&found.command] == Stated
    };
    let checks_first = all.iter().sorted_by_key(|found| !is_check(found));
    for found in checks_first.unique_by(|found| (&found.command, found.is_held_out)) {
        if !is_check(found) {
            brief.problems.push(found.suggestion());
            continue;
        }
        let list = if found.is_held_out { &mut brief.held_out } else { &mut brief.checks };
        list.push(found.command.clone());
        if commands::destroys_data(&found.command) {
            let risk = "alters a database or removes volumes, and a check is run unasked";
            brief.problems.push(found.warning(risk));
        }
    }
    brief.criteria = brief.criteria.drain(..).unique().collect();
}

fn gather<'a>(placed: &[OutlinedBlock<'a>], brief: &mut Brief) -> Vec<PlacedCommand<'a>> {
    let mut found = Vec::<PlacedCommand>::new();
    // Where the commands start that the next `Expected:` is about.
    let mut awaiting = 0;
    let mut captions = Captions::default();
    let mut before = "";
    // Under a heading such as "Appendix", a "Verification" may be that of anything.
    let mut is_aside = false;
    // Beside a Done when heading, a line such as "Verification:" is more often a note or a log.
    let has_notes = placed.iter().any(|one| one.headed && one.starts(DoneWhen, Main));
    let title = placed.iter().position(|one| one.block.level().is_some());
    for (index, one) in placed.iter().enumerate() {
        // "Stop retrying manually" is a title, and no instruction. A plan's task may be marked by its own.
        if title != Some(index) || one.is_task() {
            captions.enter(one);
        }
        if one.block.level().is_some() && captions.0.len() == 1 {
            is_aside = one.section.is_none() && !one.is_task();
        }
        if !may_hold_commands(one) {
            continue;
        }
        let is_held_out = one.section == Some(HeldOut);
        let least = if one.headed { Plain } else { Main };
        let is_note = has_notes && one.weight < least;
        let is_criterion = is_held_out || one.section == Some(DoneWhen) && !is_note;
        let is_sure = is_held_out || one.weight == Main || one.weight == Plain && !is_aside;
        let (text, outcome) = match claims::split_expected(before) {
            _ if one.block.is_prose() => claims::split_expected(&one.text),
            (_, Some("")) => ("", Some(&*one.text)),
            _ => (&*one.text, None),
        };
        let named = match one.block.language() {
            Some(language) => Vec::from_iter(in_fence(language, text, before, is_criterion)),
            _ if is_criterion => criterion(one, text, brief),
            _ => claims::in_step(text),
        };
        if !named.is_empty() || labels::is_step(text) {
            awaiting = found.len();
        }
        found.extend(named.into_iter().map(|(command, claim)| PlacedCommand {
            claim: captions.claim(&command, is_criterion).unwrap_or(claim),
            command,
            line: &one.block.line,
            is_criterion,
            is_held_out,
            must_judge: !is_criterion || !is_sure,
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
        _ if one.block.is_hidden() => false,
        Some(DoneWhen | HeldOut) => true,
        Some(OutOfScope | StopIf) => false,
        Some(Context | Pitfalls | ToDo) if one.weight > Loose => false,
        None if one.block.level().is_some() => labels::is_step(&one.text),
        _ => one.block.kind != BlockKind::Quote,
    }
}

fn in_fence(language: &str, body: &str, before: &str, is_criterion: bool) -> Option<Claimed> {
    let script = commands::in_fence(language, body)?;
    let is_known = |line: &&str| commands::is_known(line) || commands::is_idle(line);
    let is_shell =
        commands::is_shell_fence(language) || commands::logical_lines(&script).iter().all(is_known);
    let is_stated = is_shell && (is_criterion || claims::after_run_label(before) == Some(""));
    // In a step, a script with a shebang is a file to write.
    let is_command = is_criterion || is_shell && !script.starts_with("#!");
    is_command.then(|| (script, Expectation::stated_if(is_stated)))
}

/// The commands in a line of Done when or Held out. What else it says goes on the checklist.
fn criterion(one: &OutlinedBlock, text: &str, brief: &mut Brief) -> Vec<Claimed> {
    // In a table, a `|` in a command is written `\|`.
    let row = text.strip_prefix('|').map(|row| row.trim_end_matches('|').replace("\\|", "|"));
    let text = row.as_deref().unwrap_or(text).trim();
    let mut named = claims::in_criterion(text);
    // A nested list is as often one of names: "It has these fields:".
    for (command, claim) in named.iter_mut().filter(|_| one.block.indent > 0) {
        *claim = Expectation::stated_if(*claim == Stated && commands::is_known(command));
    }
    let rest =
        named.iter().fold(claims::prose(text), |rest, (command, _)| rest.replace(command, ""));
    if labels::is_placeholder(text) {
        brief.warn(&one.block.line, text, "this placeholder is not filled in");
    } else if named.is_empty() && text.starts_with('`') && rest.is_empty() && one.block.indent == 0
    {
        let advice = "is not read as a command; to run it, put it in a `sh` fence";
        brief.warn(&one.block.line, text, &format!("{text} {advice}"));
    } else if text.matches('`').count() == 1 {
        brief.warn(&one.block.line, "`", "this backtick is not closed");
    }
    let is_lead_in = text.ends_with(':') || one.block.level().is_some() && !one.opens;
    let is_run = !named.is_empty() && named.iter().all(|(_, claim)| *claim == Stated);
    let is_for_the_list = one.section == Some(DoneWhen) && !is_lead_in && !labels::is_nothing(text);
    if is_for_the_list && !(is_run && claims::says_no_more(&rest)) {
        brief.criteria.push(one.text.clone());
    }
    named
}

/// Takes out of a script what cannot be part of a check, and returns whether anything is left.
fn make_fit(found: &mut PlacedCommand, brief: &mut Brief) -> bool {
    let script = in_this_tree(found, brief);
    let mut kept = commands::logical_lines(&script);
    kept.retain(|line| {
        let start = line.lines().next().unwrap_or_default().trim();
        let Some(reason) = commands::unfit(line) else {
            return found.is_criterion || !start.starts_with("git ") || !commands::is_chore(line);
        };
        // Steps name servers and pushes all the time, and only `Run:` asks for one.
        if found.is_criterion || found.claim == Stated {
            brief.warn(found.line, start, &format!("`{start}` is not a check: {reason}"));
        }
        false
    });
    found.command = kept.join("\n").trim().into();
    if found.claim != ByHand && found.must_judge && !commands::judges(&found.command) {
        found.claim = Mentioned;
    }
    if !found.command.is_ascii() && regex!(r#"^[^"']* ([“‘]|[–—][a-z])"#).is_match(&found.command)
    {
        brief.problems.push(found.warning("has a curly quote or a long dash; type the plain one"));
    }
    match found.is_criterion {
        true => found.command == script.trim() || !commands::is_idle(&found.command),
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
        brief.warn(found.line, folder, &message);
        kept
    });
    relative.into_owned()
}

impl PlacedCommand<'_> {
    fn expect(&mut self, outcome: &str) {
        if self.claim == Stated || self.must_judge && self.claim != ByHand {
            self.claim = claims::of_outcome(outcome);
            // An outcome such as "no matches" describes the output, and not the exit status.
            self.must_judge |= !claims::passes(outcome);
        }
    }

    fn suggestion(&self) -> Problem {
        let caution = match self.claim {
            _ if commands::destroys_data(&self.command) => {
                Some("it alters a database or removes volumes")
            }
            Fails => Some("it is last expected to fail"),
            ByHand => Some("it is a manual step, or comes before the work"),
            Stated | Mentioned => None,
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
        Problem::new(Severity::Warning, self.line, start, &format!("`{start}{more}` {message}"))
    }
}

fn is_for_a_person(caption: &str) -> bool {
    let caption = claims::prose(caption).to_lowercase();
    caption == "manual" || NOT_FOR_THE_VERIFIER.iter().any(|words| caption.contains(words))
}

/// The headings, step, lead-in and bullets that a block stands under, outermost first.
#[derive(Default)]
struct Captions<'a>(Vec<(usize, &'a str)>);

impl<'a> Captions<'a> {
    fn enter(&mut self, one: &OutlinedBlock<'a>) {
        let block = one.block;
        let is_lead_in = block.text.ends_with([':', '：']) || block.text.ends_with("**");
        let depth = match block.kind {
            BlockKind::Heading(level) => level,
            _ if !block.is_prose() => return,
            _ if labels::is_step(&block.text) || one.opens => 7,
            BlockKind::Text if is_lead_in => 8,
            BlockKind::Text if claims::after_run_label(&block.text).is_some() => usize::MAX,
            _ => 9 + block.indent,
        };
        self.0.retain(|(outer, _)| *outer < depth);
        self.0.push((depth, &block.text));
    }

    /// What they claim of a command, as "Manual testing" and "Step 2: Verify that it fails" do.
    fn claim(&self, command: &str, is_criterion: bool) -> Option<Expectation> {
        let captions = self.0.iter().map(|(_, caption)| *caption);
        let comments = command.lines().filter(|line| line.starts_with('#'));
        if captions.clone().chain(comments).any(is_for_a_person) {
            return Some(ByHand);
        }
        let mut steps = captions.filter(|caption| !is_criterion && labels::is_step(caption));
        let red = || regex!(r"(?i)\b(fails?|failure|red)\b|실패.{0,6}확인");
        steps.any(|step| red().is_match(&claims::prose(step))).then_some(Fails)
    }
}
