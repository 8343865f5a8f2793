//! From tokens to commands: lists, pipelines and blocks, and where `set -e` is in force.

use std::ops::Range;

use super::command::{Link, ShellCommand, ShellOptions, is_assignment};
use super::tokens::{MAX_DEPTH, ShellToken, TokenKind, tokens};
use super::{PipeStage, Script, ShellMode};

/// What a command inherits from the text around it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    errexit: bool,
    tested: bool,
    captured: bool,
    branch: usize,
    depth: usize,
}

pub(super) fn read(text: &str, mode: ShellMode, depth: usize) -> Script {
    let (tokens, is_understood) = tokens(text);
    let script = Script { is_understood, ..Script::default() };
    let mut reader = ScriptReader { text, mode, tokens: &tokens, read_to: 0, branches: 0, script };
    let mut around =
        Surroundings { errexit: mode != ShellMode::Plain, depth, ..Default::default() };
    reader.read_all(&mut around);
    let mut script = reader.script;
    for command in &mut script.commands {
        command.stops &= script.is_understood;
    }
    script
}

fn is_builtin_test(command: &str) -> bool {
    [("[[", "]]"), ("((", "))")]
        .iter()
        .any(|(open, close)| command.starts_with(open) && command.ends_with(close))
}

struct ScriptReader<'a> {
    text: &'a str,
    mode: ShellMode,
    /// The tokens that are still to be read.
    tokens: &'a [ShellToken],
    read_to: usize,
    branches: usize,
    script: Script,
}

impl<'a> ScriptReader<'a> {
    fn read_all(&mut self, around: &mut Surroundings) {
        self.list(around);
        while self.next().is_some() {
            self.script.is_understood = false;
            self.list(around);
        }
    }

    /// Reads pipelines, up to a word that closes or divides the block around them.
    fn list(&mut self, around: &mut Surroundings) {
        let first = self.script.commands.len();
        let mut link = None;
        loop {
            let starts_line = self.skip_line_ends();
            let is_joined = matches!(link, Some(Link::And | Link::Or));
            if self.is_at_closer() {
                self.script.is_understood &= !is_joined;
                return;
            }
            if starts_line && link.is_some() && !is_joined && around.branch == 0 {
                self.script.line_starts.extend(self.tokens.first().map(|token| token.span.start));
                if self.mode == ShellMode::LineByLine && around.errexit {
                    self.heed_last_chain(first, true);
                }
            }
            let had_errexit = around.errexit;
            let next_link = self.pipeline(around, is_joined);
            // A `set -e` that may not have run is not counted on.
            around.errexit &= had_errexit || link != Some(Link::Or);
            link = Some(next_link);
        }
    }

    /// Reads one pipeline, and the link that follows it.
    fn pipeline(&mut self, around: &mut Surroundings, is_joined: bool) -> Link {
        let first = self.script.commands.len();
        let mut inner = *around;
        while self.peek(0) == "!" || self.peek(0) == "time" && closer_of(self.peek(1)).is_some() {
            inner.tested |= self.peek(0) == "!";
            self.next();
        }
        let mut reads = false;
        let link = loop {
            let start = self.tokens.first().map_or(self.read_to, |token| token.span.start);
            let own_first = self.script.commands.len();
            self.stage(&mut inner);
            let span = start..self.read_to;
            self.script.is_understood &= !span.is_empty();
            let link = self.link();
            self.link_last(own_first, link, around.captured);
            let writes = link == Link::Pipe;
            let is_bare = !is_joined && !reads && !inner.tested && link == Link::Sequence;
            if is_bare && self.text.get(span.clone()).is_some_and(is_builtin_test) {
                self.script.bare_test_ends.push(span.end);
            }
            if reads || writes {
                self.script.pipe_stages.push(PipeStage { span, reads, writes });
            }
            if !writes {
                break link;
            }
            reads = true;
            self.skip_line_ends();
        };
        if !reads && link != Link::Background {
            around.errexit = inner.errexit;
        }
        if link != Link::Sequence {
            self.script.commands[first..].iter_mut().for_each(|command| command.stops = false);
        }
        link
    }

    fn link(&mut self) -> Link {
        let link = match self.peek(0) {
            "&&" => Link::And,
            "||" => Link::Or,
            "|" | "|&" => Link::Pipe,
            "&" => Link::Background,
            ";" => Link::Sequence,
            _ => {
                self.script.is_understood &= self.is_at(TokenKind::LineEnd) || self.is_at_closer();
                return Link::Sequence;
            }
        };
        self.next();
        link
    }

    /// What follows a block joins its last member to the next command. A bare assignment is no
    /// command, so the chain that leads to it takes its link.
    fn link_last(&mut self, first: usize, link: Link, captured: bool) {
        let mut commands = self.script.commands.iter_mut().enumerate();
        if let Some((index, last)) = commands.rfind(|(_, command)| command.captured == captured)
            && (index >= first || last.is_chained())
        {
            last.then = link;
        }
    }

    /// Reads a simple command, a block or a function, with its redirections.
    fn stage(&mut self, around: &mut Surroundings) {
        let first = self.script.commands.len();
        let opener = self.peek(0);
        if around.depth >= MAX_DEPTH {
            self.script.is_understood = false;
            self.tokens = &[];
        } else if let Some(closer) = closer_of(opener) {
            self.block(opener, closer, around);
            let mut redirections = ShellCommand::default();
            while self.redirection(&mut redirections, around) {}
            self.redirect_members(first, &redirections);
            if opener == "(" {
                self.leave_process(first, around);
            }
        } else if opener == "function" || self.peek(1) == "(" && self.peek(2) == ")" {
            self.tokens = &self.tokens[usize::from(opener == "function")..];
            self.next();
            if self.peek(0) == "(" && self.peek(1) == ")" {
                self.tokens = &self.tokens[2..];
            }
            self.skip_line_ends();
            let mut body = self.branch_of(around);
            self.stage(&mut body);
            around.errexit &= body.errexit;
        } else {
            self.simple_command(around);
        }
    }

    fn block(&mut self, opener: &'a str, closer: &str, around: &mut Surroundings) {
        if matches!(opener, "for" | "select" | "case") {
            let mut heading = self.branch_of(around);
            self.simple_command(&mut heading);
            if self.peek(0) != "do" {
                self.link();
            }
        } else {
            self.next();
        }
        let mut keyword = opener;
        loop {
            let mut inner = self.branch_of(around);
            inner.tested |= matches!(keyword, "if" | "elif" | "while" | "until");
            self.list(&mut inner);
            match opener {
                "(" => {}
                "{" => around.errexit = inner.errexit,
                _ => around.errexit &= inner.errexit,
            }
            let found = self.peek(0);
            let divides = self.is_at(TokenKind::CaseBranch) || DIVIDERS.contains(&found);
            self.next();
            if !divides {
                let has_body = keyword != opener || matches!(opener, "(" | "{" | "case");
                self.script.is_understood &= found == closer && has_body;
                return;
            }
            keyword = found;
        }
    }

    fn simple_command(&mut self, around: &mut Surroundings) {
        let mut command = ShellCommand {
            tested: around.tested,
            captured: around.captured,
            nested: around.branch != 0,
            branch: around.branch,
            stops: around.errexit && !around.tested,
            ..ShellCommand::default()
        };
        let mut words: Vec<(String, bool)> = Vec::new();
        loop {
            // `for name do` needs no `;`.
            if self.peek(0) == "do" && matches!(&words[..], [(first, _), _] if first == "for") {
                break;
            } else if self.is_at(TokenKind::Word) {
                let is_quoted = self.peek(0).starts_with(['"', '\'']);
                let word = self.word(around);
                if !words.is_empty() || !is_assignment(&word) {
                    words.push((word, is_quoted));
                }
            } else if !self.redirection(&mut command, around) {
                break;
            }
        }
        command.end = self.read_to;
        command.set_words(words);
        let options = ShellOptions::of(&command);
        if command.program() == "set" {
            around.errexit = options.errexit.unwrap_or(around.errexit);
        }
        match options.inline_script {
            Some(text) => {
                self.inline_script(text, ShellMode::with(options.errexit), &command, around)
            }
            None if command.words.is_empty() => {}
            None => self.script.commands.push(command),
        }
    }

    /// Puts the commands of `sh -c TEXT` in the place of that shell.
    fn inline_script(
        &mut self,
        text: &str,
        mode: ShellMode,
        shell: &ShellCommand,
        around: &Surroundings,
    ) {
        let first = self.script.commands.len();
        let inner = read(text, mode, around.depth + 1);
        self.script.has_unread_part |= !inner.is_understood || inner.has_unread_part;
        let first_branch = self.branches + 1;
        for command in inner.commands {
            let branch = first_branch + command.branch;
            self.branches = self.branches.max(branch);
            self.script.commands.push(ShellCommand {
                tested: shell.tested || command.tested,
                captured: shell.captured || command.captured,
                timed: shell.timed || command.timed,
                nested: true,
                end: shell.end,
                branch,
                ..command
            });
        }
        // The last one gives the shell its status, and so stands for it.
        if let Some(last) = self.script.commands[first..].last_mut()
            && last.branch == first_branch
        {
            last.nested = shell.nested;
            last.branch = shell.branch;
        }
        self.redirect_members(first, shell);
        self.leave_process(first, around);
    }

    /// A failure that ends a subshell ends the script only if the script then stops too.
    fn leave_process(&mut self, first: usize, around: &Surroundings) {
        let mut rest = self.tokens.iter().filter(|token| token.kind == TokenKind::Word);
        if !around.errexit && self.peek(0) != "|" && rest.next().is_some() {
            self.script.commands[first..].iter_mut().for_each(|command| command.stops = false);
        }
        self.heed_last_chain(first, around.errexit && !around.tested);
    }

    /// Says whether a failure in the `a && b | c` that was read last ends the script.
    fn heed_last_chain(&mut self, first: usize, stops: bool) {
        let members = self.script.commands[first..].iter_mut().rev();
        for (index, command) in members.filter(|command| !command.captured).enumerate() {
            if index > 0 && !command.is_chained() || command.then == Link::Background {
                break;
            }
            command.stops = stops;
        }
    }

    fn redirect_members(&mut self, first: usize, whole: &ShellCommand) {
        let members = &mut self.script.commands[first..];
        members.iter_mut().for_each(|member| member.writes |= whole.writes);
        if let Some(member) = members.first_mut() {
            member.inputs.extend_from_slice(&whole.inputs);
        }
    }

    fn redirection(&mut self, command: &mut ShellCommand, around: &Surroundings) -> bool {
        if !self.is_at(TokenKind::Redirect) {
            return false;
        }
        let operator = self.peek(0);
        self.next();
        command.writes |= matches!(operator.trim_start_matches(['1', '&']), ">" | ">>" | ">|");
        if !operator.ends_with("&-") && self.is_at(TokenKind::Word) {
            let target = self.word(around);
            command.inputs.extend((operator == "<").then_some(target));
        }
        true
    }

    /// Reads a word and the commands in it. It loses its quotes, and `$(…)` becomes `$`.
    fn word(&mut self, around: &Surroundings) -> String {
        let Some(token) = self.next() else { return String::new() };
        let rest = self.tokens;
        let mut word = String::new();
        let mut copied = token.span.start;
        for (span, tokens) in &token.substitutions {
            word += self.slice(copied..span.start);
            word.push(if self.slice(span.clone()).starts_with(['<', '>']) { '-' } else { '$' });
            copied = span.end;
            self.tokens = tokens;
            let inner = self.branch_of(around);
            self.read_all(&mut Surroundings { captured: true, tested: false, ..inner });
        }
        word += self.slice(copied..token.span.end);
        self.tokens = rest;
        self.read_to = token.span.end;
        shlex::split(&word).map_or(word, |parts| parts.join(" "))
    }

    fn branch_of(&mut self, around: &Surroundings) -> Surroundings {
        self.branches += 1;
        Surroundings { branch: self.branches, depth: around.depth + 1, ..*around }
    }

    fn skip_line_ends(&mut self) -> bool {
        let count = self.tokens.iter().take_while(|token| token.kind == TokenKind::LineEnd).count();
        self.tokens = &self.tokens[count..];
        count > 0
    }

    fn is_at_closer(&self) -> bool {
        self.tokens.is_empty()
            || self.is_at(TokenKind::CaseBranch)
            || DIVIDERS.contains(&self.peek(0))
            || matches!(self.peek(0), ")" | "}" | "fi" | "done" | "esac")
    }

    fn is_at(&self, kind: TokenKind) -> bool {
        self.tokens.first().is_some_and(|token| token.kind == kind)
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(ahead).map_or("", |token| self.slice(token.span.clone()))
    }

    fn next(&mut self) -> Option<&'a ShellToken> {
        let token = self.tokens.split_off_first()?;
        self.read_to = token.span.end;
        Some(token)
    }

    fn slice(&self, span: Range<usize>) -> &'a str {
        self.text.get(span).unwrap_or_default()
    }
}

/// The keywords that part the branches of a block.
const DIVIDERS: &[&str] = &["then", "elif", "else", "do"];

fn closer_of(opener: &str) -> Option<&'static str> {
    match opener {
        "(" => Some(")"),
        "{" => Some("}"),
        "if" => Some("fi"),
        "case" => Some("esac"),
        "for" | "select" | "while" | "until" => Some("done"),
        _ => None,
    }
}
