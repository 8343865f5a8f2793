//! One line of a reply: the marker that it may bear, under Markdown dress and terminal noise.

use regex::regex;

use super::contract::{Contract, Item};

const EMPHASIS: [char; 3] = ['*', '_', '`'];

#[derive(Debug)]
pub(super) struct ReplyLine {
    /// Without escape sequences.
    pub text: String,
    pub mark: Option<LineMark>,
    /// It is in a code fence, or is one of its ends.
    pub fenced: bool,
}

#[derive(Debug)]
pub(super) struct LineMark {
    pub kind: MarkKind,
    /// The rest of the line.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MarkKind {
    Result,
    Item(Item),
}

impl ReplyLine {
    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_result(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.kind == MarkKind::Result)
    }

    pub fn is_rule(&self) -> bool {
        !self.fenced && regex!(r"^(-{3,}|\*{3,}|_{3,})$").is_match(&self.text)
    }

    pub fn heading_level(&self) -> Option<usize> {
        let (hashes, _) = self.text.split_once(' ').filter(|_| !self.fenced)?;
        (!hashes.is_empty() && hashes.bytes().all(|byte| byte == b'#')).then_some(hashes.len())
    }

    pub fn is_listed(&self) -> bool {
        is_list_item(&self.text)
    }

    pub fn is_indented(&self) -> bool {
        self.text.starts_with([' ', '\t'])
    }
}

/// The lines' text, without blank lines or rules at its end.
pub(super) fn joined<'a>(lines: impl IntoIterator<Item = &'a ReplyLine>) -> String {
    let mut lines: Vec<_> = lines.into_iter().skip_while(|line| line.is_blank()).collect();
    while lines.pop_if(|line| line.is_blank() || line.is_rule()).is_some() {}
    lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n")
}

pub(super) fn is_list_item(text: &str) -> bool {
    regex!(r"^[ \t]*([-+*•]|\(?([0-9]+|[A-Za-z])[.)]) ").is_match(text)
}

impl Contract {
    pub(super) fn lines(&self, message: &str) -> Vec<ReplyLine> {
        let texts = message.lines().flat_map(|line| line.trim_end().split('\r'));
        let mut lines: Vec<_> = texts.map(|text| self.line(text)).collect();
        mark_fences(&mut lines);
        lines
    }

    pub(super) fn line(&self, raw: &str) -> ReplyLine {
        let text: String = anstream::adapter::strip_str(raw).collect();
        let text = text.trim_end().to_owned();
        ReplyLine { mark: self.mark(&text), text, fenced: false }
    }

    fn mark(&self, line: &str) -> Option<LineMark> {
        // A line that is set in as far as code is a quotation, as is one behind `>`.
        if (line.starts_with("    ") || line.starts_with('\t')) && !is_list_item(line) {
            return None;
        }
        let bare = undressed(line);
        let word = regex!(r"^[A-Za-z]+(\\?_[A-Za-z]+)?").find(bare)?.as_str();
        let kind = self.kind_of(&word.replace('\\', ""))?;
        let dress = &line[..line.len() - bare.len()];
        let opened = &dress[dress.trim_end_matches(EMPHASIS).len()..];
        let rest = without_closing(&bare[word.len()..], opened);
        let is_capitals = !word.contains(char::is_lowercase);
        let value = match kind {
            // `BLOCKER 2: text`, `BLOCKER (95%): text`, `BLOCKER 95 path:3 text`.
            MarkKind::Item(Item::Blocker | Item::Nit) if is_capitals => {
                let rest = regex!("^ #?[0-9]:").replace(&rest, ":");
                let follows = regex!(r"^ *($|[:：]|[-–—] )|^ *(?<kept>[0-9(\[])");
                follows.is_match(&rest).then(|| follows.replace(&rest, "$kept").into_owned())?
            }
            _ if rest.is_empty() && is_capitals => rest,
            _ => rest.trim_start().strip_prefix([':', '：'])?.to_owned(),
        };
        Some(LineMark { kind, value: value.trim().to_owned() })
    }

    /// Ordinary words, such as the "Blocked:" of a status report, mark a line only in capitals.
    /// A remark is read in any case, since missing a blocker is worse than finding one too many.
    fn kind_of(&self, word: &str) -> Option<MarkKind> {
        if self.closing.marker().is_some_and(|marker| marker.eq_ignore_ascii_case(word)) {
            return Some(MarkKind::Result);
        }
        let item = self.items().find(|item| match item {
            Item::Blocker | Item::Nit => item.marker().eq_ignore_ascii_case(word),
            Item::Test | Item::Finding | Item::Question => item.marker() == word,
        });
        item.map(MarkKind::Item)
    }
}

/// A line from its first word: past headings, bullets, emphasis, and symbols such as a spinner's.
fn undressed(mut line: &str) -> &str {
    let is_noise = |c: char| {
        c.is_whitespace() || !c.is_ascii() && !c.is_alphanumeric() && !"“‘«「".contains(c)
    };
    loop {
        line = line.trim_start_matches(is_noise);
        match regex!(r"^(#+ |[-+] |[0-9]+[.)] |-{3,}|[*_`]+)").find(line) {
            Some(dress) => line = &line[dress.end()..],
            None => return line,
        }
    }
}

/// Takes out the end of the emphasis that `opened` before the marker, wherever that is.
fn without_closing(rest: &str, opened: &str) -> String {
    let closing: String = opened.chars().rev().collect();
    let follows_marker = rest.trim_start_matches(':').starts_with(&closing);
    match rest.strip_suffix(&closing) {
        Some(inside) if !follows_marker => inside.to_owned(),
        _ => rest.replacen(&closing, "", 1),
    }
}

/// Finds the code fences. One that the reply goes on after, and that does not open with a marked
/// line, quotes something else, so that nothing in it counts but a blocker.
fn mark_fences(lines: &mut [ReplyLine]) {
    let last_said = lines.iter().rposition(|line| !line.is_blank()).unwrap_or(0);
    let mut from = 0;
    while let Some((open, close)) = next_fence(lines, from) {
        let first = lines[open + 1..close].iter().find(|line| !line.is_blank());
        let is_dress = first.is_some_and(|line| line.mark.is_some());
        let is_quotation = !is_dress && close < last_said;
        for line in &mut lines[open..=close] {
            line.fenced = true;
            line.mark.take_if(|mark| is_quotation && mark.kind != MarkKind::Item(Item::Blocker));
        }
        if is_dress {
            lines[open].text.clear();
            lines[close].text.clear();
        }
        from = close + 1;
    }
}

/// The first and last line of the next fence that is closed.
fn next_fence(lines: &[ReplyLine], from: usize) -> Option<(usize, usize)> {
    let (open, ends) = (from..lines.len()).find_map(|index| {
        let found = regex!("^ *(`{3,}|~{3,})[^`]*$").captures(&lines[index].text)?;
        Some((index, found.get(1)?.as_str()))
    })?;
    let close = (open + 1..lines.len()).find(|index| {
        let text = lines[*index].text.trim_start();
        text.starts_with(ends) && text.trim_start_matches(['`', '~']).is_empty()
    })?;
    Some((open, close))
}
