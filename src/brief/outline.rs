//! Which section each block of a text stands in.

use regex::regex;

use super::blocks::{Block, BlockKind};
use super::labels::Section::*;
use super::labels::{self, Section, SectionLabel, Weight};
use super::words::letters;

/// A block in its place.
pub(super) struct OutlinedBlock<'a> {
    pub block: &'a Block,
    pub section: Option<Section>,
    /// The weight of the name that opened the section.
    pub weight: Weight,
    /// Whether a heading opened the section.
    pub headed: bool,
    /// Whether this block opened it.
    pub opens: bool,
    /// The block's text, less the section's name.
    pub text: String,
}

impl OutlinedBlock<'_> {
    /// Whether it opens this section, with a name of at least this weight.
    pub fn starts(&self, section: Section, weight: Weight) -> bool {
        self.opens && self.section == Some(section) && self.weight >= weight
    }

    /// Whether it opens To do, Files or Done when, with a name of at least this weight.
    pub fn starts_work(&self, weight: Weight) -> bool {
        [ToDo, Files, DoneWhen].into_iter().any(|section| self.starts(section, weight))
    }

    /// Whether it heads a task of a plan.
    pub fn is_task(&self) -> bool {
        self.block.level().is_some() && labels::task_title(&self.block.text).is_some()
    }
}

#[derive(Clone, Copy)]
struct OpenSection<'a> {
    section: Section,
    weight: Weight,
    by: &'a Block,
    has_value: bool,
}

/// Places every block. The one at `title` opens no section, whatever it says.
pub(super) fn outline(blocks: &[Block], title: Option<usize>) -> Vec<OutlinedBlock<'_>> {
    // The section that a heading opened, and the one that a label opened inside it.
    let mut outer = None::<OpenSection>;
    let mut inner = None::<OpenSection>;
    let mut placed = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if let Some(level) = block.level() {
            outer.take_if(|open| open.by.level() >= Some(level));
            inner = None;
        }
        inner.take_if(|open| ends(open, block, outer.is_some()));
        if block.is_prose() && labels::is_step(&block.text) {
            outer.take_if(|open| matches!(open.section, Files | Notes));
            inner.take_if(|open| {
                !matches!(open.section, HeldOut | OutOfScope) || block.indent <= open.by.indent
            });
        }

        let label = labels::label(block).filter(|label| {
            title != Some(index) && opens(label, block, inner.as_ref(), outer.as_ref())
        });
        if let Some(&SectionLabel { section, weight, ref value }) = label.as_ref() {
            let open = OpenSection { section, weight, by: block, has_value: !value.is_empty() };
            match section {
                // Below a title, "## Task" heads what is to be done.
                Title if title.is_some() && !open.has_value && block.level().is_some() => {
                    outer = Some(OpenSection { section: ToDo, weight: Weight::Plain, ..open });
                }
                Title | Packet => (outer, inner) = (None, None),
                _ if block.level().is_some() => outer = Some(open),
                _ => inner = Some(open),
            }
        }
        let open = inner.or(outer);
        let aside =
            block.text.rsplit_once('(').filter(|_| block.is_prose() && title != Some(index));
        let held_out = aside.filter(|(_, aside)| letters(aside) == "heldout").map(|_| HeldOut);
        let opened = label.as_ref().map(|label| label.section);
        placed.push(OutlinedBlock {
            block,
            section: opened.or(held_out).or(open.map(|open| open.section)),
            weight: open.map_or(Weight::Loose, |open| open.weight),
            headed: inner.is_none() && outer.is_some(),
            opens: label.is_some(),
            text: label.map_or_else(|| block.text.clone(), |label| label.value),
        });
    }
    placed
}

/// Whether a section opened by a label ends before this block.
fn ends(open: &OpenSection, block: &Block, inside_another: bool) -> bool {
    if !matches!(block.kind, BlockKind::Item | BlockKind::Text) || block.indent > open.by.indent {
        return false;
    }
    let keyed = labels::key_and_value(&block.text).is_some_and(|(key, _)| key.len() < 30);
    let holds_commands = matches!(open.section, DoneWhen | HeldOut);
    let is_item = block.kind == BlockKind::Item;
    let is_sibling = is_item && open.by.kind == BlockKind::Item && open.has_value;
    if open.section == Files && (!is_item || block.has_checkbox() || keyed && is_sibling) {
        // A list of files ends where prose or the steps begin.
        !regex!(r"^([`|]|\S+[./]\w*(\s|$)|(Create|Modify|Test|Delete|Read|Reference)\b.{0,20}:)")
            .is_match(&block.text)
    } else if is_item {
        is_sibling && (inside_another || keyed && !holds_commands)
    } else {
        // Any other bold label ends it, but nothing that is held out may be shown for that.
        let is_firm = open.section == HeldOut || holds_commands && open.weight == Weight::Main;
        keyed && block.text.starts_with("**") && !is_firm
    }
}

/// Whether a name opens its section here, or is only a word inside the section that is open.
fn opens(
    label: &SectionLabel,
    block: &Block,
    inner: Option<&OpenSection>,
    outer: Option<&OpenSection>,
) -> bool {
    let below = |open: &&OpenSection| {
        block.indent > open.by.indent
            || open.by.kind == BlockKind::Text && block.kind == BlockKind::Item
    };
    let Some(around) = inner.filter(below).or(outer) else {
        let held_out = inner.is_some_and(|open| open.section == HeldOut);
        return !held_out || label.weight > Weight::Loose || label.section != DoneWhen;
    };
    let is_heading = block.level().is_some();
    match around.section {
        // "TODO: …" in running text is a quotation from the code.
        _ if !is_heading && block.text.starts_with("TODO") && !label.value.is_empty() => false,
        HeldOut => label.weight == Weight::Main,
        // "- Context: `make context`" is a check with a caption.
        DoneWhen if block.kind == BlockKind::Item && !label.value.is_empty() => {
            label.weight == Weight::Main && !matches!(label.section, Context | ToDo)
        }
        Goal => true,
        Steps | Notes if around.by.level().is_some() => true,
        // "Notes" is no list of checks, and "Hidden" must not be shown.
        DoneWhen if is_heading && matches!(label.section, Notes | HeldOut) => true,
        Context | Files | Pitfalls if is_heading && label.section == Steps => true,
        _ => label.weight > Weight::Loose,
    }
}

/// The heading that titles a brief: one that comes before its sections.
pub(super) fn title(blocks: &[Block]) -> Option<usize> {
    let is_main =
        |block: &Block| labels::label(block).is_some_and(|label| label.weight == Weight::Main);
    let index = blocks.iter().position(|block| block.level().is_some() || is_main(block))?;
    let level = blocks[index].level()?;
    let Some(label) = labels::label(&blocks[index]) else {
        // "## 1. Set up" is the first part of a document.
        let is_second = |next: &Block| next.level() == Some(level) && next.text.starts_with("2. ");
        let is_first = level > 1 && blocks[index].text.starts_with("1. ");
        return (!is_first || !blocks.iter().any(is_second)).then_some(index);
    };
    // A section's name can be a title too, as in "# Validation" above "## To do".
    let later = &blocks[index + 1..];
    let is_above_all = later.iter().filter_map(Block::level).min() > Some(level);
    let holds_nothing = label.value.is_empty() && later.first().and_then(Block::level).is_some();
    let is_title = match label.section {
        _ if label.weight == Weight::Main && label.value.is_empty() => false,
        Packet => false,
        Title | Goal => holds_nothing,
        _ => holds_nothing || is_above_all,
    };
    is_title.then_some(index)
}
