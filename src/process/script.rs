//! Turning the text of a check into a command whose status can be believed.
//!
//! `pipefail` and `errexit` do most of it, and leave two holes. A writer that its reader has left
//! (`yes | head -1`) counts as a failure, and a failed `a && b` or `! a` does not stop a script.
//! Both are closed by adding calls between the commands; the commands themselves stay as written.

use std::sync::LazyLock;

/// On the script's first line, so that line numbers in messages stay true.
const PRELUDE: &str = "command set -o pipefail 2>/dev/null; \
    _writer() { trap 'exit 0' PIPE; trap '[ $? != 141 ] || exit 0' EXIT; }; \
    _stop_if_failed() { return; }; ";

/// The argv that runs a check or a setup command.
pub fn script(text: &str) -> Vec<String> {
    static BASH: LazyLock<Option<String>> =
        LazyLock::new(|| which::which("bash").ok()?.into_os_string().into_string().ok());

    let text = text.replace("\r\n", "\n");
    let mut reader = Reader { text: text.as_bytes(), at: 0, documents: vec![], additions: vec![] };
    reader.commands(true);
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
struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// The closing words of here-documents whose bodies start on the next line.
    documents: Vec<Vec<u8>>,
    additions: Vec<(usize, &'static str)>,
}

impl<'a> Reader<'a> {
    /// Reads to the end of the text, or past the parenthesis that closes a nested list.
    fn commands(&mut self, outermost: bool) {
        // Where the current command starts, and where each compound command around it does.
        let mut start = None;
        let mut around = Vec::new();
        let mut line_ended = false;
        while let Some(byte) = self.skip_blanks() {
            let here = self.at;
            if self.eat(b"\n") {
                self.skip_documents();
                line_ended |= start.take().is_some() && around.is_empty();
                continue;
            }
            // A brace on a line of its own may be the body of a function.
            if std::mem::take(&mut line_ended) && outermost && byte != b'{' {
                self.additions.push((here, "_stop_if_failed; "));
            }
            if self.eat(b";;&") || self.eat(b";;") || self.eat(b";&") {
                start = None;
                self.skip_pattern();
            } else if self.redirection() {
                start.get_or_insert(here);
            } else if self.eat(b"&&") || self.eat(b"||") || self.eat(b";") || self.eat(b"&") {
                start = None;
            } else if self.eat(b"|&") || self.eat(b"|") {
                if let Some(start) = start.take() {
                    self.additions.extend([(start, "( _writer; "), (here, " ) ")]);
                }
            } else if self.eat(b")") {
                return;
            } else if self.eat(b"()") {
                start = None;
            } else {
                match (self.word(), start) {
                    (_, Some(_)) => {}
                    (b"!" | b"time" | b"then" | b"else" | b"elif" | b"do", _) => {}
                    (b"if" | b"while" | b"until" | b"{", _) => around.push(here),
                    (b"for" | b"select", _) => {
                        around.push(here);
                        start = Some(here);
                    }
                    (b"case", _) => {
                        around.push(here);
                        self.skip_past(b"in");
                        self.skip_pattern();
                    }
                    (b"fi" | b"done" | b"esac" | b"}", _) => start = around.pop(),
                    (b"function", _) => {
                        self.skip_blanks();
                        self.word();
                    }
                    (word, _) => {
                        if word == b"[[" {
                            self.skip_past(b"]]");
                        }
                        start = Some(here);
                    }
                }
            }
        }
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
                self.skip_parentheses();
            } else if self.eat(b"(") {
                self.commands(false);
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
            self.skip_parentheses();
        } else if self.eat(b"$(") {
            self.commands(false);
        } else if self.eat(b"${") {
            self.quoted(b'}', true);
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
                self.skip_parentheses();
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

#[cfg(test)]
mod tests {
    use super::*;

    fn status(text: &str) -> i32 {
        let argv = script(text);
        let output = std::process::Command::new(&argv[0]).args(&argv[1..]).output().unwrap();
        output.status.code().unwrap()
    }

    #[test]
    fn these_pass() {
        for text in [
            "yes | grep -q y",
            "yes | cat | head -1 && true",
            "yes 2>&1 | grep -q y || exit 1",
            "while :; do echo y; done | head -1",
            "{ echo a; yes; } | head -2",
            "(yes) | head -1",
            "false; true",
            "false || true",
            "false | cat || true",
            "sh -c 'exit 2'; test $? = 2",
            "! false | cat",
            "first=\"$(yes | head -1)\"\ntest \"$first\" = y",
            "if yes | grep -q y; then true; else false; fi",
            "test 'a|b' = \"a|b\" && test a\\|b = $'a|b' # c | d",
            "case b in\n  a|b) yes | head -1;;\n  (*) false;;\nesac\ntrue",
            "cat <<'END' | grep -qx 'a | b'\na | b\nit's\nEND\nyes | head -1",
            "[[ b =~ ^(a|b)$ && c == c ]] && (( (1 | 2) == 3 )) && test $((4|1)) = 5",
            "f()\n{\n  yes | head -1\n}\nfunction g { f; }\ng",
            "list=(a\n'b)')\ntest ${#list[@]} = 2",
            "true &&\n  yes |\n  head -1 \\\n  >| /dev/null\n\n# done\n",
            "for n in 1 2; do\n  [ $n = 3 ] && exit 1\n  true\ndone\ntrue",
            "set +e\nfalse\ntest $? = 1",
            "grep -q 한 <(echo 한 | cat)\r\ntrue\r\n",
        ] {
            assert_eq!(status(text), 0, "{text}");
        }
    }

    #[test]
    fn these_fail_with_the_status_of_what_failed() {
        for (text, code) in [
            ("sh -c 'exit 3' | cat", 3),
            ("echo | (exit 4) | cat && true", 4),
            ("yes | grep -q y && exit 5", 5),
            ("! yes | grep -q y", 1),
            ("false\ntrue", 1),
            ("false && true\ntrue", 1),
            ("! true\ntrue", 1),
            ("for n in 1 2; do\n  test $n = 2\ndone", 1),
            ("exit 141", 141),
            ("no-such-program | cat", 127),
            ("echo 'open | cat", 2),
        ] {
            assert_eq!(status(text), code, "{text}");
        }
    }
}
