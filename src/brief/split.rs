//! From one text to a standalone text for each brief in it.

use std::ops::Range;

use itertools::Itertools;

use super::blocks::{self, Block, BlockKind, NumberedLine};
use super::front_matter::FOLLOWS;
use super::labels::Section::*;
use super::labels::Weight::{Loose, Main, Plain};
use super::labels::{self, Weight};
use super::outline::{self, OutlinedBlock};

const MAX_BRIEFS: usize = 200;

pub(super) fn split(lines: Vec<NumberedLine>) -> Result<Vec<Vec<NumberedLine>>, &'static str> {
    let wrapped = unwrap(&lines);
    let mut briefs = Vec::new();
    for lines in if wrapped.is_empty() { vec![lines] } else { wrapped } {
        let blocks = blocks::scan(&lines);
        let placed = outline::outline(&blocks, outline::title(&blocks));
        let tasks = tasks(&placed);
        let is_plan = !tasks.is_empty();
        let parts = if is_plan { tasks } else { several(&placed) };
        if briefs.len() + parts.len().max(1) > MAX_BRIEFS {
            return Err("there are over 200 briefs in this text; divide it");
        } else if parts.is_empty() {
            briefs.push(lines);
        } else {
            briefs.extend(standalone(&lines, &placed, &parts, is_plan));
        }
    }
    Ok(briefs)
}

fn has_work(placed: &[OutlinedBlock], weight: Weight) -> bool {
    placed.iter().any(|one| one.starts_work(weight))
}

/// The briefs inside a document's Markdown fences, if the document is not one itself.
fn unwrap(lines: &[NumberedLine]) -> Vec<Vec<NumberedLine>> {
    let blocks = blocks::scan(lines);
    let is_markdown = |language: &str| matches!(language, "" | "md" | "markdown" | "text" | "txt");
    let fenced = blocks.iter().filter(|block| block.language().is_some_and(is_markdown));
    let inside = fenced.map(|block| blocks::lines(&block.text, block.line.number + 1));
    let inside: Vec<_> = inside.filter(|lines| is_filled_in(lines)).collect();
    let is_own =
        |one: &OutlinedBlock| one.starts_work(Main) || one.starts(Files, Loose) || one.is_task();
    let is_wrapper = !inside.is_empty() && !outline::outline(&blocks, None).iter().any(is_own);
    if is_wrapper { inside } else { Vec::new() }
}

/// Whether a text is a brief or a Task Packet, and not a blank form or one of another kind.
fn is_filled_in(lines: &[NumberedLine]) -> bool {
    let blocks = blocks::scan(lines);
    let placed = outline::outline(&blocks, None);
    let mut goal = placed.iter().filter(|one| one.section == Some(Goal));
    let has_goal = goal.any(|one| !one.text.is_empty() && !labels::is_placeholder(&one.text));
    has_work(&placed, if has_goal { Loose } else { Main }) || placed.iter().any(|one| one.is_task())
}

/// The blocks of each task, if the text is a plan.
fn tasks(placed: &[OutlinedBlock]) -> Vec<Range<usize>> {
    let starts: Vec<_> = placed.iter().positions(OutlinedBlock::is_task).collect();
    let mut tasks = Vec::new();
    for &start in &starts {
        let level = placed[start].block.level();
        // Some plans put a task's sections and steps on the level of the task itself.
        let is_flat =
            placed.get(start + 1).is_some_and(|next| next.opens && next.block.level() == level);
        let ends = |one: &OutlinedBlock| {
            let is_part = is_flat && one.opens || labels::is_step(&one.text);
            one.block.kind == BlockKind::FrontMatter
                || one.is_task()
                || one.block.level().is_some_and(|own| Some(own) <= level) && !is_part
        };
        let end = (start + 1..placed.len()).find(|&at| ends(&placed[at])).unwrap_or(placed.len());
        // A task with nothing of its own but sub-tasks is only their heading.
        let has_subtasks = placed.get(end).is_some_and(|next| next.block.level() > level);
        if !has_subtasks || has_work(&placed[start..end], Loose) {
            tasks.push(with_front_matter(placed, start)..end);
        }
    }
    // Numbered parts with no files or checks of their own belong to one brief.
    let before = &placed[..starts.first().copied().unwrap_or(0)];
    let is_one_brief = before.iter().any(|one| one.starts(ToDo, Main))
        || starts.len() == 1 && before.iter().all(|one| one.block.level().is_none())
        || has_work(placed, Plain)
            && !tasks.iter().any(|task| has_work(&placed[task.clone()], Loose));
    if is_one_brief { Vec::new() } else { tasks }
}

/// Where a brief starts whose title is at `title`.
fn with_front_matter(placed: &[OutlinedBlock], title: usize) -> usize {
    let before = title.checked_sub(1);
    before.filter(|&before| placed[before].block.kind == BlockKind::FrontMatter).unwrap_or(title)
}

/// How high a block stands as a title: a heading, then a `Task:` line, then a packet's `- Goal:`.
fn title_rank(one: &OutlinedBlock) -> Option<usize> {
    match one.section.filter(|_| one.opens) {
        None => one.block.level(),
        Some(Title | Packet) => one.block.level().or(Some(7)),
        Some(Goal) if one.block.kind == BlockKind::Item => Some(8),
        Some(_) => None,
    }
}

/// The blocks of each brief, if titles of one rank have the marks of several.
fn several(placed: &[OutlinedBlock]) -> Vec<Range<usize>> {
    // In a document with headings of its own, a `Task:` or `Goal:` line is a part of one.
    let is_list = placed.iter().filter(|one| one.block.level().is_some() && !one.opens).count() < 2;
    for rank in 1..=if is_list { 8 } else { 6 } {
        let titles = placed.iter().positions(|one| title_rank(one) == Some(rank));
        let is_brief = |&(title, end): &(usize, usize)| {
            let is_marked =
                rank == 1 || placed[title].opens || with_front_matter(placed, title) < title;
            let own = &placed[title..end];
            own.iter().any(|one| one.starts(ToDo, Main)) || is_marked && has_work(own, Plain)
        };
        let briefs = titles.chain([placed.len()]).tuple_windows().filter(is_brief);
        let starts = briefs.map(|(title, _)| with_front_matter(placed, title));
        let parts = starts.chain([placed.len()]).tuple_windows().map(|(start, end)| start..end);
        let parts: Vec<_> = parts.collect();
        if parts.len() > 1 {
            return parts;
        }
    }
    Vec::new()
}

/// Gives each part the front matter and the text that the parts share.
fn standalone(
    lines: &[NumberedLine],
    placed: &[OutlinedBlock],
    parts: &[Range<usize>],
    is_plan: bool,
) -> Vec<Vec<NumberedLine>> {
    let shared = SharedSections::new(lines, placed, parts);
    let mut briefs = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let first = placed[part.start].block;
        let has_own = first.kind == BlockKind::FrontMatter;
        let mut brief =
            if has_own { &lines[first.lines.clone()] } else { shared.front_matter }.to_vec();
        let own = &placed[part.start + usize::from(has_own)..part.end];
        let title = own[0].block;
        let made = |text: &str| NumberedLine::new(title.line.number, text);
        // Numbered briefs in Briefdeck's own form say with `after` what they need.
        let follows = is_plan && index > 0 && !own.iter().any(|one| one.starts(ToDo, Main));
        if follows && brief.is_empty() {
            brief.extend(["---", FOLLOWS, "---"].map(made));
        } else if follows && !brief.iter().any(|line| line.text == FOLLOWS) {
            brief.insert(1, made(FOLLOWS));
        }
        let last = own.iter().map(|one| one.block).rfind(|block| !is_rule(block)).unwrap_or(title);
        brief.extend_from_slice(&lines[title.lines.start..last.lines.end]);
        // On the title's level, so that what follows is no part of the brief's last section.
        let marks = "#".repeat(title.level().unwrap_or(2));
        let mut added = vec![("From the whole plan, of which this is one task", &shared.quoted)];
        if index + 1 == parts.len() {
            added.extend([("Done when", &shared.done_when), ("Held out", &shared.held_out)]);
        }
        for (heading, lines) in added.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            brief.extend([made(""), made(&format!("{marks} {heading}"))]);
            brief.extend_from_slice(lines);
        }
        briefs.push(brief);
    }
    briefs
}

fn is_rule(block: &Block) -> bool {
    block.kind == BlockKind::Text && blocks::is_rule(&block.line.text)
}

/// What stands outside every part.
#[derive(Default)]
struct SharedSections<'a> {
    front_matter: &'a [NumberedLine],
    /// Context for every part, quoted so that none of it is read as that part's own.
    quoted: Vec<NumberedLine>,
    /// Checks of the whole, which can only hold once the last part is done.
    done_when: Vec<NumberedLine>,
    held_out: Vec<NumberedLine>,
}

impl<'a> SharedSections<'a> {
    fn new(lines: &'a [NumberedLine], placed: &[OutlinedBlock], parts: &[Range<usize>]) -> Self {
        let mut shared = Self::default();
        let quote =
            |line: &NumberedLine| NumberedLine::new(line.number, &format!("> {}", line.text));
        let outside = (0..placed.len()).filter(|at| !parts.iter().any(|part| part.contains(at)));
        for one in outside.map(|at| &placed[at]).filter(|one| !is_rule(one.block)) {
            let own = &lines[one.block.lines.clone()];
            // A heading is replaced by ours, and only what follows its name is kept.
            let value = [NumberedLine { text: one.text.clone(), ..own[0] }];
            let checks = match one.block.level() {
                Some(_) if one.opens && !one.text.is_empty() => &value[..],
                Some(_) => &[],
                None => own,
            };
            match (&one.block.kind, one.section) {
                (BlockKind::Comment, _) => {}
                // Plans open by telling their reader to carry out every task.
                (BlockKind::Quote, _) if one.text.contains("SUB-SKILL") => {}
                (BlockKind::FrontMatter, _) => shared.front_matter = own,
                (_, Some(HeldOut)) => shared.held_out.extend_from_slice(checks),
                (_, Some(DoneWhen)) if one.weight > Loose => {
                    shared.done_when.extend_from_slice(checks)
                }
                _ => shared.quoted.extend(own.iter().map(quote)),
            }
        }
        shared
    }
}
