//! Turning the text of a check into a command whose status can be believed.
//!
//! `pipefail` and `errexit` do most of it, and leave two holes. A writer that its reader has left
//! (`yes | head -1`) counts as a failure, and a failed `a && b` or `! a` does not stop a script.
//! Both are closed by adding calls between the commands; the commands themselves stay as written.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

/// On the script's first line, so that line numbers in messages stay true.
///
/// A writer that SIGPIPE ends has not failed. Python, Node and Rust report a closed pipe as an
/// error of their own instead, so a reader that is done keeps its pipe open a little longer.
const PRELUDE: &str = "command set -o pipefail 2>/dev/null; \
    _linger() { { read -rt 2 -d '' -n 1 _ && timeout 2 head -c 16000000; } >/dev/null 2>&1 || :; }; \
    _writer() { trap 'exit 0' PIPE; trap '_status=$?; '\"$1\"' [ $_status != 141 ] || exit 0' EXIT; }; \
    _reader() { trap _linger EXIT; }; \
    _stop_if_failed() { return; }; ";

/// Text that nests deeper is left as it is from there on.
const MAX_DEPTH: usize = 64;

/// The argv that runs a check or a setup command.
pub fn script(text: &str) -> Vec<String> {
    static BASH: LazyLock<Option<String>> =
        LazyLock::new(|| which::which("bash").ok()?.into_os_string().into_string().ok());

    let text = text.replace("\r\n", "\n");
    let mut reader = Reader { text: text.as_bytes(), ..Reader::default() };
    reader.commands();
    reader.additions.sort_by_key(|&(at, _)| at);

    let mut program = String::from(PRELUDE);
    if text.trim().contains('\n') {
        program.push_str("set -e; ");
    }
    let mut copied = 0;
    for (at, addition) in reader.additions {
        program.extend([&text[copied..at], addition]);
        copied = at;
    }
    program.push_str(&text[copied..]);
    match BASH.clone() {
        Some(bash) => vec![bash, "--norc".into(), "-c".into(), program, "sh".into()],
        None => vec!["/bin/sh".into(), "-c".into(), program],
    }
}

/// Reads just enough shell syntax to know where commands start and end.
#[derive(Default)]
struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    /// The closing words of here-documents whose bodies start on the next line.
    documents: Vec<Vec<u8>>,
    additions: Vec<(usize, &'static str)>,
}

/// The command being read, simple or compound.
#[derive(Default)]
struct Stage {
    span: Option<Range<usize>>,
    /// A pipe comes before it.
    reads: bool,
    /// Its next word is an argument, even if it is spelled like a keyword.
    takes_arguments: bool,
}

impl Stage {
    fn extend(&mut self, token: Range<usize>, takes_arguments: bool) {
        self.span.get_or_insert(token.clone()).end = token.end;
        self.takes_arguments = takes_arguments;
    }
}

impl<'a> Reader<'a> {
    /// Reads to the end of the text, or past the parenthesis that closes a nested list.
    fn commands(&mut self) {
        let mut stage = Stage::default();
        let mut around = Vec::new();
        let mut line_ended = false;
        while let Some(byte) = self.skip_blanks() {
            let here = self.at;
            if self.eat(b"\n") {
                self.skip_documents();
                if stage.span.is_some() {
                    line_ended = around.is_empty() && self.depth == 0;
                    self.close(&mut stage, false);
                }
                continue;
            }
            // A brace on a line of its own may be the body of a function.
            if std::mem::take(&mut line_ended) && byte != b'{' {
                self.additions.push((here, "_stop_if_failed; "));
            }
            if self.eat(b";;&") || self.eat(b";;") || self.eat(b";&") {
                self.close(&mut stage, false);
                self.skip_pattern();
            } else if self.redirection() {
                stage.extend(here..self.at, true);
            } else if self.eat(b"&&") || self.eat(b"||") || self.eat(b";") || self.eat(b"&") {
                self.close(&mut stage, false);
            } else if self.eat(b"|&") || self.eat(b"|") {
                self.close(&mut stage, true);
            } else if self.eat(b")") {
                break;
            } else if self.eat(b"()") {
                stage = Stage::default();
            } else {
                self.command_word(&mut stage, &mut around);
            }
        }
        self.close(&mut stage, false);
    }

    /// Reads a word, which may open or close one of the compound commands `around` the stage.
    fn command_word(&mut self, stage: &mut Stage, around: &mut Vec<Stage>) {
        let here = self.at;
        match self.word() {
            _ if stage.takes_arguments => stage.extend(here..self.at, true),
            b"!" | b"time" if !stage.reads => {}
            b"then" | b"else" | b"elif" | b"do" => self.close(stage, false),
            opener @ (b"if" | b"while" | b"until" | b"{" | b"for" | b"select" | b"case") => {
                stage.extend(here..self.at, false);
                around.push(std::mem::take(stage));
                if matches!(opener, b"for" | b"select" | b"case") {
                    self.skip_blanks();
                    self.word();
                }
                if opener == b"case" {
                    self.skip_past(b"in");
                    self.skip_pattern();
                }
            }
            b"fi" | b"done" | b"esac" | b"}" => {
                self.close(stage, false);
                *stage = around.pop().unwrap_or_default();
                stage.extend(here..self.at, false);
            }
            b"function" => {
                self.skip_blanks();
                self.word();
            }
            b"[[" => {
                self.skip_past(b"]]");
                stage.extend(here..self.at, false);
            }
            word => stage.extend(here..self.at, !word.starts_with(b"(")),
        }
    }

    /// Ends a stage, wrapping it if it is part of a pipe.
    fn close(&mut self, stage: &mut Stage, writes: bool) {
        let Stage { span, reads, .. } =
            std::mem::replace(stage, Stage { reads: writes, ..Stage::default() });
        let opening = match (reads, writes) {
            (false, false) => return,
            (false, true) => "( _writer ''; ",
            (true, true) => "( _writer '_linger;'; ",
            (true, false) => "( _reader; ",
        };
        self.additions
            .extend(span.iter().flat_map(|span| [(span.start, opening), (span.end, " )")]));
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.at = self.text.len();
        }
        read(self);
        self.depth -= 1;
    }

    /// Reads one word with all that is quoted or nested in it, or else one byte.
    fn word(&mut self) -> &'a [u8] {
        let start = self.at;
        while let Some(byte) = self.peek() {
            let within = self.at > start;
            if within && (b" \t\n;&|<>)".contains(&byte) || self.rest().starts_with(b"()")) {
                break;
            }
            if self.eat(b"$'") {
                self.quoted(b'\'', false);
            } else if self.eat(b"'") {
                self.at += self.rest().iter().take_while(|&&byte| byte != b'\'').count();
                self.eat(b"'");
            } else if self.eat(b"\"") {
                self.quoted(b'"', true);
            } else if byte == b'(' && (within || self.rest().starts_with(b"((")) {
                self.nested(Self::skip_parentheses);
            } else if self.eat(b"(") {
                self.nested(Self::commands);
                break;
            } else if !self.expansion() {
                self.step();
                if b"\n;&|<>)".contains(&byte) {
                    break;
                }
            }
        }
        &self.text[start..self.at]
    }

    fn expansion(&mut self) -> bool {
        if self.rest().starts_with(b"$((") {
            self.at += 1;
            self.nested(Self::skip_parentheses);
        } else if self.eat(b"$(") {
            self.nested(Self::commands);
        } else if self.eat(b"${") {
            self.nested(|reader| reader.quoted(b'}', true));
        } else if self.eat(b"`") {
            self.quoted(b'`', false);
        } else {
            return false;
        }
        true
    }

    fn quoted(&mut self, close: u8, expands: bool) {
        while self.peek().is_some() && !self.eat(&[close]) {
            if !(expands && self.expansion()) {
                self.step();
            }
        }
    }

    fn redirection(&mut self) -> bool {
        if self.eat(b"<<<") {
            return true;
        }
        if self.eat(b"<<-") || self.eat(b"<<") {
            self.skip_blanks();
            let word = self.word().iter().copied();
            self.documents.push(word.filter(|byte| !b"'\"\\".contains(byte)).collect());
            return true;
        }
        [&b">|"[..], b">&", b"<&", b"&>", b">", b"<"].iter().any(|operator| self.eat(operator))
    }

    fn skip_documents(&mut self) {
        for close in std::mem::take(&mut self.documents) {
            for line in self.rest().split_inclusive(|&byte| byte == b'\n') {
                self.at += line.len();
                if line.trim_ascii() == close {
                    break;
                }
            }
        }
    }

    /// Skips the pattern that opens a branch of `case`, where `|` is no pipe.
    fn skip_pattern(&mut self) {
        while self.skip_blanks().is_some() && !self.rest().starts_with(b"esac") {
            if !self.eat(b"(") && self.word() == b")" {
                break;
            }
        }
    }

    fn skip_past(&mut self, word: &[u8]) {
        while self.skip_blanks().is_some() && self.word() != word {}
    }

    /// Skips arithmetic, an array or a pattern.
    fn skip_parentheses(&mut self) {
        self.eat(b"(");
        while self.skip_blanks().is_some() && !self.eat(b")") {
            if self.peek() == Some(b'(') {
                self.nested(Self::skip_parentheses);
            } else {
                self.word();
            }
        }
    }

    /// Skips spaces, continuations and a comment, and returns the next byte.
    fn skip_blanks(&mut self) -> Option<u8> {
        while self.eat(b" ") || self.eat(b"\t") || self.eat(b"\\\n") {}
        if self.peek() == Some(b'#') {
            self.at += self.rest().iter().take_while(|&&byte| byte != b'\n').count();
        }
        self.peek()
    }

    /// Moves past one byte, or an escaped one.
    fn step(&mut self) {
        self.eat(b"\\");
        self.at = (self.at + 1).min(self.text.len());
    }

    fn eat(&mut self, token: &[u8]) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }
}
