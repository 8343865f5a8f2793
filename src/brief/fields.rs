//! Reading the fields of one brief from its sections.

use itertools::Itertools;

use super::blocks::{self, BlockKind, NumberedLine};
use super::labels::Section::*;
use super::labels::{self, Weight};
use super::outline::{self, OutlinedBlock};
use super::{Brief, checks, foreign, front_matter, named, packet};

/// Reads a text that holds one brief. It has at least one line.
pub(super) fn read(lines: &[NumberedLine]) -> Brief {
    let blocks = blocks::scan(lines);
    let heading = outline::title(&blocks);
    let placed = outline::outline(&blocks, heading);
    let mut brief = Brief {
        text: blocks::join(lines),
        worker_text: worker_text(lines, &placed),
        ..Brief::default()
    };
    for block in blocks.iter().filter(|block| block.kind == BlockKind::FrontMatter) {
        front_matter::read(&lines[block.lines.clone()], &mut brief);
    }
    let (title, title_line) =
        title(&placed, heading).unwrap_or((std::mem::take(&mut brief.title), &lines[0]));
    brief.title = title;
    named::read(&placed, &mut brief);
    if let Some(kind) = foreign::document_kind(&placed, !brief.scope.is_empty()) {
        return foreign::refuse(brief, kind);
    }
    checks::read(&placed, &mut brief);
    packet::read(&placed, &mut brief);
    judge(&placed, title_line, &mut brief);
    brief.problems.sort_by_key(|problem| (problem.line, problem.column));
    brief.problems.dedup();
    brief
}

fn worker_text(lines: &[NumberedLine], placed: &[OutlinedBlock]) -> String {
    let mut shown = vec![true; lines.len()];
    for OutlinedBlock { block, section, .. } in placed {
        if block.is_hidden() || *section == Some(HeldOut) {
            shown[block.lines.clone()].fill(false);
        }
    }
    let text =
        blocks::join(lines.iter().zip(shown).filter_map(|(line, shown)| shown.then_some(line)));
    format!("{}\n", text.replace(blocks::ACCEPTED, "").trim())
}

/// The title and its line: a heading, a Task or Goal field, or a lone first line.
fn title<'a>(
    placed: &[OutlinedBlock<'a>],
    heading: Option<usize>,
) -> Option<(String, &'a NumberedLine)> {
    let said = |one: &&OutlinedBlock| one.block.is_prose() && !one.text.is_empty();
    let field = |section| {
        let start = placed.iter().position(|one| one.opens && one.section == Some(section))?;
        // A packet's heading has no value below it, only fields.
        let below = placed.get(start + 1).filter(|next| !next.opens && section != Packet);
        Some(&placed[start]).filter(said).or(below.filter(said))
    };
    let first_line = || {
        let mut content = placed.iter().filter(|one| one.block.is_prose());
        let first =
            content.next().filter(|first| first.block.kind == BlockKind::Text && !first.opens);
        first.filter(|_| content.next().is_some_and(|next| next.opens))
    };
    // A heading above a Task Packet titles the document that holds it.
    let in_packet = placed.iter().any(|one| one.section == Some(Packet) && one.text.is_empty());
    let one = (field(Goal).filter(|_| in_packet))
        .or(field(Title).filter(|one| one.opens && one.block.level() == Some(1)))
        .or(heading.map(|heading| &placed[heading]).filter(said))
        .or_else(|| [Title, Goal, Packet].into_iter().find_map(field))
        .or_else(first_line)?;
    let text = labels::task_title(&one.text).filter(|title| !title.is_empty()).unwrap_or(&one.text);
    let unbolded = text.strip_suffix("**").map(|text| text.trim_start_matches("**"));
    let text = unbolded.filter(|text| !text.contains('*')).unwrap_or(text).replace('`', "");
    let mut words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    Some((words.join(" "), &one.block.line))
}

/// Adds the problems of the brief as a whole.
fn judge(placed: &[OutlinedBlock], title: &NumberedLine, brief: &mut Brief) {
    let starts = |section| placed.iter().filter(move |one| one.starts(section, Weight::Loose));
    let to_do = starts(ToDo).chain(starts(Files)).next().map(|one| &one.block.line);
    let is_filled_in = placed.iter().any(|one| {
        let is_text = one.section.is_none() && one.block.level().is_none();
        (is_text || matches!(one.section, Some(ToDo | Files | Steps | Goal | Context)))
            && !labels::is_nothing(&one.text)
            && !labels::is_placeholder(&one.text)
    });
    if labels::is_placeholder(&brief.title) {
        let message = "the template is not filled in; write a title in place of the placeholder";
        brief.fault(title, message);
    } else if brief.title.is_empty() {
        let message = "the brief has no title; start it with a line such as `# Retry failed uploads`, \
                       or have the Advisor draft briefs from it with `briefdeck plan FILE`";
        brief.fault(title, message);
    }
    // The first of many `##` headings may only be that of a part.
    let peers = placed.iter().filter(|one| !one.opens && one.block.level() == Some(2));
    if title.text.starts_with("## ") && peers.count() > 2 {
        brief.warn(title, "", "this is taken for the title; if it is none, put a `# Title` above");
    }
    if let Some(line) = to_do.filter(|_| !is_filled_in && brief.checks.is_empty()) {
        return brief.fault(line, "the template is not filled in; say what is to be done");
    }
    let mut prose = placed.iter().map(|one| one.block).filter(|block| block.is_prose());
    if let Some(marker) = prose.find(|block| block.line.text.starts_with("<<<<<<< ")) {
        brief.fault(&marker.line, "the brief has a merge conflict; resolve it");
    }
    let mut repeated = starts(DoneWhen).duplicates_by(|one| &one.block.text);
    if let Some(again) = repeated.find(|one| one.weight > Weight::Loose) {
        let message = "this is a second Done when, and the file is still one brief; \
                       `briefdeck plan FILE` has the Advisor divide it";
        brief.warn(&again.block.line, "", message);
    }
    if brief.scope.is_empty() {
        let message = "no path is named under To do, so the Worker may change anything";
        brief.warn(to_do.unwrap_or(title), "", message);
    }
    if brief.checks.is_empty() {
        let message = "there is no check, so nothing will be proved; put a command in backticks under Done when";
        brief.warn(starts(DoneWhen).next().map_or(title, |one| &one.block.line), "", message);
    }
}
