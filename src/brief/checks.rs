//! Gathering checks from Done when, from Held out and from the steps of a plan.

use regex::regex;

use super::blocks::{Kind, Line, pieces};
use super::labels::{self, Section};
use super::outline::Placed;
use super::{Problem, Severity, commands, has};

#[derive(Default)]
pub(super) struct Checks {
    /// Each command, and whether it is expected to pass, in the order written.
    found: Vec<(String, bool)>,
    pub criteria: Vec<String>,
    pub problems: Vec<Problem>,
    /// Where in `found` the commands start that the next `Expected:` is about.
    latest: usize,
    /// The title of the plan's step that is being read.
    step: String,
}

/// A block, with what is needed to judge it.
pub(super) struct Site<'a> {
    pub placed: &'a Placed<'a>,
    pub line: &'a Line,
    /// The text of the blocks before and after it.
    pub before: &'a str,
    pub after: &'a str,
}

impl Checks {
    /// The commands whose last expectation is to pass, each once.
    pub fn commands(&self) -> Vec<String> {
        let last: std::collections::HashMap<_, _> =
            self.found.iter().map(|(c, pass)| (c, *pass)).collect();
        super::unique(self.found.iter().map(|(command, _)| command).filter(|c| last[c]).cloned())
    }

    /// Reads a block of Done when or Held out.
    pub fn criterion(&mut self, site: &Site) {
        let text = site.placed.text.as_str();
        if let Kind::Code { language } = &site.placed.block.kind {
            let output =
                regex!(r"(?i)(output|prints?|shows?|returns?|expected|looks like|출력|결과)\W*$")
                    .is_match(site.before);
            let commands =
                text.lines().any(|line| commands::starts_command(line.trim_start_matches("$ ")));
            match script(language, text) {
                Some(script) if !language.is_empty() && is_shell(language) => {
                    self.run(&[script], site)
                }
                Some(script) if !output && (commands || language.is_empty()) => {
                    self.run(&[script], site)
                }
                _ if output => {}
                _ => self.warn(site, "", "this block is not a check; mark a script with ```sh"),
            }
        } else if labels::is_placeholder(text) {
            self.warn(site, text, "this placeholder is not filled in");
        } else if self.expectation(text) {
            self.criteria.push(text.into());
        } else if !labels::is_nothing(text) {
            self.sentence(&table_row(text), site);
        }
    }

    /// Reads a block of a plan's task, where only what is to be run and then judged is a check.
    pub fn step(&mut self, site: &Site) {
        let text = site.placed.text.as_str();
        let run = regex!(
            r"^[*_]*(?:(?i:run|re-?run|verify|command)(?: [^:`]{1,40})?|실행|검증)[*_]*\s*[:：][*_]*\s*"
        );
        let verifies = regex!(r"(?i)\b(run|verify|check|confirm|validate)\b|실행|검증|확인");
        if let Kind::Code { language } = &site.placed.block.kind {
            let announced = run.is_match(site.before) && !site.before.contains('`');
            let judged = expected(site.after).is_some();
            let is_output = expected(site.before).is_some();
            self.expect(expected(site.before) == Some(""), text);
            let script = script(language, text).filter(|script| {
                let commands = script.lines().find(|line| !commands::only_prepares(line));
                let is_file = script.starts_with("#!");
                announced
                    || !is_output
                        && !is_file
                        && (judged || verifies.is_match(&self.step) && is_shell(language))
                        && (commands.is_some_and(commands::starts_command)
                            || judged && is_shell(language) && !language.is_empty())
            });
            if let Some(script) = script {
                self.run(&[script], site);
            }
            return;
        }
        if labels::is_step(text) {
            self.step = text.into();
            self.latest = self.found.len();
        }
        if self.expectation(text) {
            return;
        }
        let label = run.find(text).or_else(|| regex!(r"\bRun:[*_]*\s*").find(text));
        let in_sentence = regex!(r"(^|[*:.] |\*\*)(Run|Re-?run|Verify with) `").find(text);
        let Some(start) = label.map(|m| m.end()).or(in_sentence.map(|m| m.end() - 1)) else {
            return;
        };
        let (to_run, outcome) = match regex!(r"\b(Expected|expect(ed)?:)|기대|예상|\s(→|->|—)\s")
            .find_at(text, start)
        {
            Some(found) if text[..found.start()].matches('`').count().is_multiple_of(2) => {
                text[start..].split_at(found.start() - start)
            }
            _ => (&text[start..], ""),
        };
        let pieces = pieces(to_run);
        let mut found = Vec::new();
        for pair in pieces.windows(2) {
            let Some(span) = &pair[1].code else { continue };
            let is_first = pair[0].start == 0 && pair[0].source.is_empty() && label.is_some();
            let joined = regex!(r"^\W*(and|then|and then|그리고|및)?\W*$").is_match(pair[0].source)
                && !pair[0].source.contains('(');
            if is_first && commands::is_command_alone(span)
                || (joined || pair[0].start == 0) && commands::is_command_in_prose(span, true)
            {
                found.push(span.clone());
            } else if !found.is_empty() {
                break;
            }
        }
        if pieces.len() == 1 {
            found.extend(commands::bare(to_run.trim()).map(|(command, _)| command.into()));
        }
        self.run(&found, site);
        self.expect(!outcome.is_empty(), outcome);
    }

    fn sentence(&mut self, text: &str, site: &Site) {
        let pieces = pieces(text);
        let prose: String =
            pieces.iter().filter(|piece| piece.code.is_none()).map(|piece| piece.source).collect();
        let mut found = Vec::new();
        if let [_, span, _] = &pieces[..]
            && !regex!(r"(?i)\(held[ -]?out\)|^\W*run\b")
                .replace_all(&prose, "")
                .contains(char::is_alphanumeric)
        {
            let span = span.code.as_deref().unwrap_or_default().trim_start_matches("$ ");
            if commands::is_command_alone(span) {
                return self.run(&[span.into()], site);
            }
            let advice =
                "is read as a name, not a command; to run it, start it with `./` or its program";
            self.warn(site, span, &format!("`{span}` {advice}"));
        } else if pieces.len() == 1 {
            let value = labels::key_and_value(text).map(|(_, value)| value);
            let unlabelled = regex!(r"^(?i:run)\s+").replace(text.trim_matches('*'), "");
            let mut rest =
                Some(&*unlabelled).filter(|line| commands::bare(line).is_some()).or(value);
            while let Some((command, after)) = rest.and_then(commands::bare) {
                found.extend(self.unless_denied(command, "", after, site));
                rest = after.strip_prefix(", ");
                if rest.is_none() && says_no_more(after) && !found.is_empty() {
                    return self.run(&found, site);
                }
            }
            if found.is_empty()
                && (text.contains('`')
                    || commands::starts_command(text) && text.contains(['-', '/']))
            {
                self.warn(
                    site,
                    "",
                    "this is read as prose; to run it, put the command between two backticks",
                );
            }
        } else {
            for window in pieces.windows(3) {
                let [before, span, after] = window else { continue };
                let Some(span) = span.code.as_deref().map(|span| span.trim_start_matches("$ "))
                else {
                    continue;
                };
                let vouched = says_no_more(&prose)
                    || regex!(r"(?i)\b(run|running|runs|via|with|by)\W*$|^[^.]*:\W*$").is_match(before.source)
                    || regex!(r"^\W*((should|must|still|all|is) )*(pass|succeed|exits|green|clean|reports|prints)|통과|성공|실행").is_match(after.source);
                let leads = before.start == 0 && before.source.is_empty();
                let passes = leads && says_no_more(&prose) && commands::is_command_alone(span);
                let vouched = vouched
                    || leads
                        && regex!(r"^\s*(\(|[—–:-] )").is_match(after.source)
                        && commands::starts_command(span);
                if passes || commands::is_command_in_prose(span, vouched) {
                    found.extend(self.unless_denied(span, before.source, after.source, site));
                }
            }
        }
        self.run(&found, site);
        let is_lead_in =
            text.ends_with(':') || site.placed.block.level().is_some() && !site.placed.opens;
        if !is_lead_in && (found.is_empty() || !says_no_more(&prose)) {
            self.criteria.push(text.into());
        }
    }

    /// The command, unless its sentence says that it is not to be run or will not exit with 0.
    fn unless_denied(
        &mut self,
        command: &str,
        before: &str,
        after: &str,
        site: &Site,
    ) -> Option<String> {
        let forbidden = regex!(r"(?i)\b(do not|don[’']t|never|no need to|without|instead of|not) (run|running|use|using)?\W*$").is_match(before)
            || regex!(r"^\S*\s*(실행|사용)\s*(하지|금지)").is_match(after);
        let fails = regex!(r"^\W*((should|must|still|now|will) )*(fails?\b|exits? (with )?((exit )?(code|status) )?([1-9]|non-?zero|a non|an error))|^\S*\s*실패(한다|해야|함|\s*$)").is_match(after);
        let fails = fails && !regex!(r"\b(pass|succeed)|통과|성공").is_match(after);
        let finds_nothing = regex!(r"^(git )?(e?grep|rg) [^|]*$").is_match(command)
            && regex!(r"(?i)\b(nothing|empty|(no|zero|0) (match|result|hit|output|line|occurrence))|없|0건").is_match(after);
        if !forbidden && (fails || finds_nothing) {
            self.warn(site, command, &format!("`{command}` is not a check, since it is meant to fail; write `! {command}` to have that checked"));
        }
        (!forbidden && !fails && !finds_nothing).then(|| command.into())
    }

    /// Takes the commands that one block gives, less what cannot be a check.
    fn run(&mut self, scripts: &[String], site: &Site) {
        if !scripts.is_empty() {
            self.latest = self.found.len();
        }
        let in_steps = !matches!(site.placed.section, Some(Section::DoneWhen | Section::HeldOut));
        let to_fail = in_steps
            && regex!(
                r"(?i)\b(it|they|to|tests?) fails?\b|(verify|confirm) (red|failure)|실패.{0,6}확인"
            )
            .is_match(&self.step);
        for script in scripts {
            let script = self.in_this_tree(script, in_steps, site);
            // A line that is continued, or a here-document, is not judged in pieces.
            let lines: Vec<&str> = if script.contains("<<") {
                vec![&script]
            } else {
                regex!(r"(?:.*\\\n)*.*").find_iter(&script).map(|m| m.as_str()).collect()
            };
            let mut kept = lines.clone();
            kept.retain(|line| {
                let unquoted = regex!(r#""[^"]*"|'[^']*'|#.*"#).replace_all(line, "");
                let blank = !line.contains("<<")
                    && regex!(r"(^|[\s=/])<[\p{L}…][\w …/|-]*[\w…]>([\s/.]|$)").is_match(&unquoted);
                let reason = commands::unfit(line)
                    .or(blank.then_some("a placeholder in it is not filled in"));
                if let Some(reason) = reason {
                    self.warn(site, line, &format!("`{}` is not a check: {reason}", line.trim()));
                }
                reason.is_none()
                    && !(in_steps
                        && commands::is_chore(line)
                        && (lines.len() == 1 || line.trim_start().starts_with("git ")))
            });
            let whole = kept.len() == lines.len() && !in_steps && site.placed.block.is_prose();
            let idle =
                |line: &&str| commands::only_prepares(line) || in_steps && commands::is_chore(line);
            if whole || !kept.iter().all(idle) {
                self.found.push((kept.join("\n").trim().into(), !to_fail));
            }
        }
    }

    /// Drops a leading `cd` to the author's own checkout, which would test the wrong tree.
    fn in_this_tree(&mut self, script: &str, in_steps: bool, site: &Site) -> String {
        let cd = regex!(
            r#"(?m)^[ \t]*cd\s+("(?:[/~$]|\w:)[^"\n]*"|'[/~][^'\n]*'|(?:[/~]|\$HOME|\w:)(?:\\ |[^\s;&])*)[ \t]*(?:&&|;|$)\s*"#
        );
        let dropped = cd.replace_all(script, |found: &regex::Captures| {
            let folder = found[1].trim_matches(['"', '\'']);
            let home = regex!(r"^(~|\$HOME|/Users/|/home/|/mnt/\w/|\w:)").is_match(folder);
            let scratch = regex!(r"^(/tmp/?$|\$)").is_match(folder) && !home;
            if site.placed.section == Some(Section::HeldOut) || scratch {
                return found[0].to_owned();
            }
            let (kept, advice) = if in_steps || home {
                ("", "is left out")
            } else {
                (&found[0], "leaves the worktree")
            };
            self.warn(
                site,
                folder,
                &format!(
                    "`cd {folder}` {advice}: a check starts at the top of the tree under test"
                ),
            );
            kept.to_owned()
        });
        dropped.into_owned()
    }

    /// Applies an `Expected:` line to the commands before it. False for any other line.
    fn expectation(&mut self, text: &str) -> bool {
        let outcome = expected(text);
        self.expect(
            outcome.is_some_and(|outcome| !outcome.is_empty()),
            outcome.unwrap_or_default(),
        );
        outcome.is_some()
    }

    fn expect(&mut self, stated: bool, outcome: &str) {
        if !stated {
            return;
        }
        let nothing = regex!(r"(?i)^\W*(nothing|empty|(no|zero|0) (match|result|hit|output|line|occurrence))|없음|없어야").is_match(outcome);
        let fails = means_failure(outcome);
        for (command, passes) in &mut self.found[self.latest..] {
            let searches = regex!(r"(^|&& |\| )(git )?(e?grep|rg) [^&;]*$").is_match(command)
                && !command.contains("||");
            *passes = !(fails || nothing && searches);
        }
        self.latest = self.found.len();
    }

    fn warn(&mut self, site: &Site, about: &str, message: &str) {
        self.problems.push(Problem::new(Severity::Warning, site.line, about, message));
    }
}

fn expected(text: &str) -> Option<&str> {
    let label = regex!(r"^[*_→\s]*(?i:expect(?:ed)?|기대|예상)[^:：`]{0,40}[:：][*_]*\s*");
    label.find(text).map(|label| &text[label.end()..])
}

/// Whether an expectation is of failure. English gives its verdict first, and Korean last.
fn means_failure(outcome: &str) -> bool {
    let denied = regex!(
        r"(?i)`[^`]*`|\b(0|no|zero|without|not)( \w+){0,2} (fail\w*|errors?)|\b(fail\w*|errors?)[:= ]+0\b|(실패|오류|에러)\s*(0|없|하지 않)\S*"
    );
    let outcome = denied.replace_all(outcome, |found: &regex::Captures| {
        let is_verdict = regex!(r"^`(FAIL|PASS)").is_match(&found[0]);
        if is_verdict {
            found[0].to_owned()
        } else if found[0].starts_with('`') {
            String::new()
        } else {
            " ok ".into()
        }
    });
    let verdict = regex!(
        r"(?i)(\bfail(?:s|ed|ing|ures?)?\b|^\W*red\b|^\W*(?:\w+ ){0,2}\w*errors?\b|\bnon-?zero|\bexits? (?:code |status )?[1-9]|(?:does not|won't|doesn't) compile|실패|(?:에러|오류) 발생|(?:컴파일|타입|빌드) (?:에러|오류)|(?-u:\b)FAIL)|(?-u:\b)pass|\bsucce|\bok\b|\bgreen\b|\bclean|통과|성공"
    );
    let mut verdicts = verdict.captures_iter(&outcome).map(|found| found.get(1).is_some());
    let some_fail = regex!(r"\b[1-9]\d* (failed|failing)\b").is_match(&outcome);
    let opens_with_verdict = regex!(r"^\W*(PASS|FAIL)").is_match(&outcome);
    let korean = outcome.contains(super::is_hangul) && !opens_with_verdict;
    some_fail && !opens_with_verdict
        || if korean { verdicts.last() } else { verdicts.next() } == Some(true)
}

/// Whether the words beside a command say only that it is to pass.
fn says_no_more(prose: &str) -> bool {
    const FILLER: &str = "and both all also still should must is are run runs pass passes passing passed succeed \
        succeeds green clean cleanly exit exits 0 with without no errors ok successfully held out 가 이 과 와 및 모두 \
        실행 오류 에러 없이 끝난다 통과 통과한다 통과해야 한다 성공 성공한다";
    let mut words = prose.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| has(FILLER, &word.to_lowercase()))
}

/// A row of a table as a sentence. There, a `|` in a command is written `\|`.
fn table_row(text: &str) -> String {
    if text.starts_with('|') {
        text.trim_matches('|').trim().replace("\\|", "|")
    } else {
        text.into()
    }
}

fn is_shell(language: &str) -> bool {
    language.is_empty()
        || has("sh bash zsh shell console terminal shell-session sh-session shellscript", language)
}

/// The script in a fence. In a transcript, that is the lines with a prompt.
fn script(language: &str, body: &str) -> Option<String> {
    (is_shell(language) || has("text txt plaintext", language)).then_some(())?;
    let body = body.trim();
    let mut continued = false;
    let typed = body.lines().filter_map(|line| {
        let command = if continued { Some(line) } else { line.strip_prefix("$ ") };
        continued = command.is_some_and(|command| command.ends_with('\\'));
        command
    });
    let typed: Vec<_> = typed.collect();
    let is_transcript =
        body.lines().find(|line| !line.starts_with('#')).is_some_and(|line| line.starts_with("$ "));
    Some(if is_transcript { typed.join("\n") } else { body.into() })
}
