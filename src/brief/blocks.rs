//! Cutting a text into blocks, a line at a time.
//!
//! CommonMark's block rules do not fit real briefs: plans nest fences and leave them open, and
//! `Run:` and `Expected:` are lines of one paragraph. So only inline code is left to its parser.

use std::ops::Range;

use pulldown_cmark::{Event, Parser};
use regex::regex;
use unicode_normalization::UnicodeNormalization;

use super::front_matter;
use super::labels::{is_section_heading, is_structure};
use super::words::{has, in_word, is_hangul, letters};

/// A line, and its number in the text that the user gave.
#[derive(Clone, Debug)]
pub(super) struct NumberedLine {
    pub number: usize,
    /// Without the [`ACCEPTED`] mark.
    pub text: String,
    pub is_accepted: bool,
}

/// Ends a line whose suggested commands are checks.
pub(super) const ACCEPTED: &str = " <!-- check -->";

impl NumberedLine {
    pub fn new(number: usize, text: &str) -> Self {
        let unmarked = text.trim_end().strip_suffix(ACCEPTED);
        Self { number, text: unmarked.unwrap_or(text).into(), is_accepted: unmarked.is_some() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum BlockKind {
    FrontMatter,
    Heading(usize),
    Item,
    Text,
    Quote,
    Comment,
    Code { language: String },
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub kind: BlockKind,
    /// Indices into the lines that were scanned.
    pub lines: Range<usize>,
    /// The first of them.
    pub line: NumberedLine,
    pub indent: usize,
    /// Without the marks of its kind. Prose is in NFC, and code is as written.
    pub text: String,
}

impl Block {
    pub fn level(&self) -> Option<usize> {
        if let BlockKind::Heading(level) = self.kind { Some(level) } else { None }
    }

    /// That of a block of code. It may be empty.
    pub fn language(&self) -> Option<&str> {
        if let BlockKind::Code { language } = &self.kind { Some(language) } else { None }
    }

    pub fn is_prose(&self) -> bool {
        !self.is_hidden() && self.language().is_none()
    }

    /// Whether it is neither read as part of a section nor shown to a Worker.
    pub fn is_hidden(&self) -> bool {
        matches!(self.kind, BlockKind::FrontMatter | BlockKind::Comment)
    }

    pub fn has_checkbox(&self) -> bool {
        self.kind == BlockKind::Item
            && ["[ ] ", "[x] ", "[X] "].iter().any(|mark| self.line.text.contains(mark))
    }
}

/// The lines of a text, whichever way it was saved, indented or quoted as a whole.
pub(super) fn lines(text: &str, first_number: usize) -> Vec<NumberedLine> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{a0}', '\u{202f}'], " ");
    let mut text = text.replace(['\u{feff}', '\u{200b}'], "");
    // Text copied from a terminal brings its colours.
    if text.contains('\x1b') {
        text = regex!(r"\x1b\[[0-9;]*m").replace_all(&text, "").into();
    }
    let mut lines: Vec<&str> = text.trim_end_matches(['\n', '\x1a']).split('\n').collect();
    if lines.iter().all(|line| line.is_empty() || line.starts_with('>')) {
        lines.iter_mut().for_each(|line| *line = line.trim_start_matches('>'));
    }
    let filled = lines.iter().filter(|line| !line.trim().is_empty());
    let margin = filled.map(|line| indent(line)).min().unwrap_or(0);
    let line = |(number, line)| NumberedLine::new(number, dedent(line, margin));
    (first_number..).zip(lines).map(line).collect()
}

pub(super) fn join<'a>(lines: impl IntoIterator<Item = &'a NumberedLine>) -> String {
    let mark = |line: &NumberedLine| if line.is_accepted { ACCEPTED } else { "" };
    lines.into_iter().flat_map(|line| [line.text.as_str(), mark(line), "\n"]).collect()
}

pub(super) fn scan(lines: &[NumberedLine]) -> Vec<Block> {
    let last_comment_end = lines.iter().rposition(|line| line.text.contains("-->"));
    let has_sections = lines.iter().filter(|line| line.text.starts_with('#')).count() > 1;
    let mut blocks = Vec::new();
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        if line.text.trim().is_empty() {
            at += 1;
            continue;
        }
        let rest = &lines[at..];
        let (kind, length, text) = front_matter::length(rest, blocks.is_empty())
            .map(|length| (BlockKind::FrontMatter, length, String::new()))
            .or_else(|| fenced(rest, &blocks))
            .or_else(|| indented(rest, at, blocks.last()?, has_sections))
            .or_else(|| (last_comment_end >= Some(at)).then(|| comment(rest))?)
            .unwrap_or_else(|| prose(rest));
        let indent = indent(&line.text);
        blocks.push(Block { kind, lines: at..at + length, line: line.clone(), indent, text });
        at += length;
    }
    blocks
}

/// A block's kind, its length in lines, and its text.
type ScannedBlock = (BlockKind, usize, String);

fn comment(lines: &[NumberedLine]) -> Option<ScannedBlock> {
    lines[0].text.trim_start().strip_prefix("<!--")?;
    let end = lines.iter().take(500).position(|line| line.text.contains("-->"))?;
    let is_alone = lines[end].text.trim_end().ends_with("-->");
    is_alone.then(|| (BlockKind::Comment, end + 1, String::new()))
}

fn prose(lines: &[NumberedLine]) -> ScannedBlock {
    let line = lines[0].text.trim();
    let next = lines.get(1).map_or("", |line| line.text.trim());
    let underline = ['=', '-'].into_iter().position(|mark| is_rule(next) && next.starts_with(mark));
    let (kind, mut length, text) = if let Some((level, text)) = heading(line) {
        (BlockKind::Heading(level), 1, text)
    } else if is_rule(line) {
        (BlockKind::Text, 1, "")
    } else if let Some(text) = item(line) {
        (BlockKind::Item, 1, text)
    } else if let Some(quoted) = line.strip_prefix('>').map(str::trim) {
        (BlockKind::Quote, 1, item(quoted).unwrap_or(quoted))
    } else if let Some(index) = underline.filter(|_| is_underlined(lines)) {
        (BlockKind::Heading(index + 1), 2, line)
    } else {
        (BlockKind::Text, 1, line)
    };

    // A code span that an editor wrapped goes on in the next line.
    let mut text = text.trim().to_owned();
    let is_open = |text: &str| text.matches('`').count() % 2 == 1;
    let below = lines[length..].iter().take(4).map(|line| line.text.trim());
    let wrapped: Vec<_> = below.take_while(|line| !starts_a_block(line)).collect();
    if let Some(last) = wrapped.iter().position(|line| is_open(&text) && is_open(line)) {
        text = format!("{text} {}", wrapped[..=last].join(" ")).replace(" \\ ", " ");
        length += last + 1;
    }
    let parts = pieces(&text).into_iter().map(|Piece { source, code, .. }| match code {
        Some(_) => source.to_owned(),
        None if source.contains("<!--") => {
            regex!(r"<!--.*?-->").replace_all(source, "").nfc().collect()
        }
        None => source.nfc().collect(),
    });
    (kind, length, parts.collect::<String>().trim().into())
}

fn starts_a_block(line: &str) -> bool {
    line.is_empty() || ["- ", "* ", "+ ", "#", "```"].iter().any(|mark| line.starts_with(mark))
}

/// A heading's level and text.
fn heading(line: &str) -> Option<(usize, &str)> {
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    // Without a space after it, a single `#` is more often an issue's number or a shebang.
    let titled =
        text.chars().next().is_none_or(|c| c.is_whitespace() || c.is_uppercase() || is_hangul(c));
    let unclosed =
        Some(text.trim_end_matches('#')).filter(|title| title.ends_with(char::is_whitespace));
    (matches!(level, 2..=6) || level == 1 && titled).then(|| (level, unclosed.unwrap_or(text)))
}

/// The text of a list's item, after its bullet or number and any checkbox.
fn item(line: &str) -> Option<&str> {
    const BOXES: [&str; 8] = ["[ ] ", "[x] ", "[X] ", "[] ", "☐", "☑", "✅", "✓"];
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let spaced = match line.len() - unnumbered.len() {
        0 => line.strip_prefix(['-', '*', '+', '–', '—']),
        1..=3 => unnumbered.strip_prefix(['.', ')']),
        _ => None,
    };
    let text = (spaced.filter(|text| text.chars().next().is_none_or(char::is_whitespace)))
        .or(line.strip_prefix(['•', '◦', '·', '▪', '‣']))
        .or(line.strip_prefix('-').filter(|text| text.starts_with(|c| in_word(c) || c == '`')))?
        .trim_start();
    Some(BOXES.iter().find_map(|checkbox| text.strip_prefix(checkbox)).unwrap_or(text))
}

pub(super) fn is_rule(line: &str) -> bool {
    let marks = line.trim_end();
    marks.len() >= 3 && marks.chars().all(|c| "-*_=".contains(c))
}

/// Whether dashes below a line make it a heading, and are not a rule or the next front matter.
fn is_underlined(lines: &[NumberedLine]) -> bool {
    let line = &lines[0].text;
    lines[1].text.contains('=')
        || !line.contains('`')
            && front_matter::length(&lines[1..], false).is_none()
            && (!line.contains(':') || is_structure(&format!("## {line}")))
}

/// People also indent lists and steps, so those are no code. A heading among them shows that they
/// are quoted, unless the text has no sections besides.
fn indented(
    lines: &[NumberedLine],
    at: usize,
    before: &Block,
    has_sections: bool,
) -> Option<ScannedBlock> {
    let apart = before.level().is_some() || before.kind == BlockKind::Text && before.lines.end < at;
    let set_in = |line: &NumberedLine| line.text.starts_with("    ") || line.text.starts_with('\t');
    if !apart || before.indent > 0 || !set_in(&lines[0]) {
        return None;
    }
    let is_own = |line: &NumberedLine| {
        regex!(r"^\s*([-*+] |\d+[.)] |#|`|\*\*|Run:|Expected)").is_match(&line.text)
    };
    let run = lines.iter().take_while(|line| set_in(line) || line.text.trim().is_empty());
    let length = if has_sections && run.clone().any(|line| is_section_heading(line.text.trim())) {
        run.count()
    } else {
        run.take_while(|line| set_in(line) && !is_own(line)).count()
    };
    (length > 0).then(|| code(String::new(), length, &lines[..length], indent(&lines[0].text)))
}

fn fenced(lines: &[NumberedLine], earlier: &[Block]) -> Option<ScannedBlock> {
    let line = lines[0].text.trim_start();
    let start = item(line).unwrap_or(line);
    let info = start.trim_start_matches(start.chars().next().filter(|c| "`~".contains(*c))?);
    let margin = lines[0].text.len() - start.len();
    let fence = &start[..start.len() - info.len()];
    if fence.len() < 3 || info.contains('`') {
        return None;
    }
    let language = info.split_whitespace().next().unwrap_or_default().to_lowercase();
    // What follows a fence like this one on a line: nothing if it closes, a language if it opens.
    let after = |line: &'_ NumberedLine| {
        let rest = line.text.trim().strip_prefix(fence)?.trim_start_matches(['`', '~']);
        let opens = || regex!(r"^\s*[\w+#.-]+(\s+\S+=\S+)*$").is_match(rest);
        (rest.is_empty() || opens()).then_some(rest.is_empty())
    };
    let body = &lines[1..];
    // After a fence nested without a language, what looks like an opening is the outer one's end.
    let first = body.iter().take(3).position(|line| !line.text.trim().is_empty());
    if language.is_empty()
        && first.is_some_and(|first| first > 0 && is_structure(&body[first].text))
        && earlier.iter().any(|block| block.language().is_some())
    {
        return Some((BlockKind::Text, 1, String::new()));
    }
    let source = !has("md markdown mdx text txt diff", &language) && !language.is_empty();
    let shell = matches!(language.as_str(), "sh" | "bash");
    let mut depth = 1;
    let mut here_document = false;
    for (index, line) in body.iter().enumerate() {
        depth += after(line).map_or(0, |closes| if closes { -1 } else { 1 });
        here_document |= line.text.contains("<<");
        // A script has no such comment, and a fence left open must not show what is held out.
        let section =
            shell && line.text.starts_with("##") && has("heldout donewhen", &letters(&line.text));
        let step = source && fence.len() == 3 && line.text.starts_with("- [ ] **Step ");
        if depth == 0 {
            return Some(code(language, index + 2, &body[..index], margin));
        } else if depth > 3 || (section || step) && !here_document {
            break;
        }
    }
    // It was left open, so it ends where the document plainly goes on.
    let end = body.iter().position(|line| after(line).is_some() || is_structure(&line.text));
    let end = end.unwrap_or(body.len());
    let closed = body.get(end).and_then(after) == Some(true);
    Some(code(language, end + 1 + usize::from(closed), &body[..end], margin))
}

fn code(language: String, length: usize, body: &[NumberedLine], margin: usize) -> ScannedBlock {
    let body: Vec<_> = body.iter().map(|line| dedent(&line.text, margin)).collect();
    (BlockKind::Code { language }, length, body.join("\n"))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn dedent(line: &str, margin: usize) -> &str {
    &line[indent(line).min(margin)..]
}

/// A code span, or the prose between two.
pub(super) struct Piece<'a> {
    pub source: &'a str,
    pub start: usize,
    pub code: Option<String>,
}

/// A line as prose and code spans in turn. It starts and ends with prose, which may be empty.
pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    const LEAD: &str = "a "; // keeps the line from being read as any other kind of block
    let piece =
        |range: Range<usize>, code| Piece { start: range.start, source: &text[range], code };
    let mut pieces = Vec::new();
    let mut at = 0;
    if text.contains('`') {
        for (event, range) in Parser::new(&format!("{LEAD}{text}")).into_offset_iter() {
            if let Event::Code(code) = event {
                let range = range.start - LEAD.len()..range.end - LEAD.len();
                pieces.push(piece(at..range.start, None));
                at = range.end;
                pieces.push(piece(range, Some(code.trim().into())));
            }
        }
    }
    pieces.push(piece(at..text.len(), None));
    pieces
}
