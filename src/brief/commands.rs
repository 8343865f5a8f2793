//! Telling commands from prose and code, and checks from other commands.

use itertools::Itertools;
use regex::regex;

use super::paths;
use super::words::{has, is_hangul};
use crate::syntax::shell::{self, Link, Script, ShellCommand};
use crate::syntax::toolchain::{self, ProgramKind, program_kind};

/// The first word of what may be a command, past any variables that it sets, and the other words.
fn program_and_arguments(text: &str) -> (&str, Vec<&str>) {
    let words = text.trim_start_matches("{ ").trim_start_matches('(').split_whitespace();
    let mut words = words.skip_while(|word| word.contains('=') || word.ends_with(['"', '\'']));
    (words.next().unwrap_or_default().trim_end_matches(';'), words.collect())
}

/// Whether a path is one that people run, such as `./test.sh` or `bin/check`.
fn is_script(word: &str) -> bool {
    let Some((folders, name)) = word.rsplit_once('/') else { return false };
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_placed = word.starts_with("./") || word.starts_with(['~', '$']);
    let is_in_bin = folders.split('/').any(|folder| has("bin .bin script scripts", folder));
    !name.is_empty()
        && !word.contains(['*', ':'])
        && (has("sh bash bats", extension)
            || is_placed && has("py rb pl js mjs", extension)
            || (is_placed || is_in_bin) && !paths::has_extension(word))
}

/// Whether a text starts with a known program or with a script's path.
pub(super) fn is_known(text: &str) -> bool {
    let (program, _) = program_and_arguments(text);
    program_kind(program).is_some() || is_script(program)
}

/// Whether a text parses as shell, and is no path, call, formula, import or list of CSS classes.
pub(super) fn is_shell(text: &str) -> bool {
    const KEYWORDS: &str = "import from use const let var def fn func class type interface return \
        new await async pub";
    let (program, arguments) = program_and_arguments(text);
    if is_known(text) {
        let is_code = program == "export" && !text.contains('=') || text.starts_with("[ ]");
        let is_whole = !has("for if", program) || text.contains("; do") || text.contains("; then");
        return !is_code && is_whole;
    }
    let is_name = regex!(r"^[a-z][a-z0-9+-]*$").is_match(program) && !has(KEYWORDS, program);
    let is_path = program.contains(['/', '_']) && program.is_ascii() && !program.starts_with("doc");
    let is_file = is_path && !arguments.is_empty();
    let is_formula = arguments.iter().any(|word| has("= == != => -> + * / >= <= :=", word));
    let is_class = |word: &&str| regex!(r"^[a-z]+[-:][a-z0-9:/-]+$").is_match(word);
    let is_style = text.split(' ').filter(is_class).count() > 1 && !text.contains(" -");
    (is_name || is_file) && !is_formula && !is_style && Script::of_check(text).is_understood
}

/// Whether a span in a sentence is more likely a command than the name of something.
pub(super) fn looks_like_one(span: &str) -> bool {
    let (program, arguments) = program_and_arguments(span);
    if arguments.is_empty() {
        return is_script(program) || program_kind(program) == Some(ProgramKind::Runner);
    }
    is_shell(span) && (is_known(span) || span.contains(" -"))
}

/// The known command that a line without backticks starts with, and the words that follow it.
pub(super) fn bare(line: &str) -> Option<(&str, &str)> {
    const PROSE: &str = "the an is are was be sure that should must of and or not with without when it \
        still all now has pass passes passed passing succeed succeeds green exits returns reports \
        prints shows fails finishes completes runs works stays remains - — – → -> => # ✅ ✓";
    let line = line.strip_prefix("$ ").unwrap_or(line);
    let (program, _) = program_and_arguments(line);
    is_known(program.trim_end_matches(is_hangul)).then_some(())?;
    let mut end = 0;
    for found in regex!(r#"(?:"[^"]*"|'[^']*'|\S)+"#).find_iter(line) {
        let word = found.as_str();
        // A Korean particle attaches directly to the last word.
        let stem = word.trim_end_matches([',', ':', '!']).trim_end_matches(is_hangul);
        let stem =
            stem.strip_suffix('.').filter(|s| s.ends_with(char::is_alphanumeric)).unwrap_or(stem);
        if stem.is_empty() || has(PROSE, stem) || word.starts_with(|c| c == '(' || is_hangul(c)) {
            break;
        }
        end = found.start() + stem.len();
        if stem != word {
            break;
        }
    }
    let (command, after) = line.split_at(end);
    let is_technical = [" -", "/", " run ", "npx "].iter().any(|mark| command.contains(mark));
    // "make tests pass" and "make sure" are English.
    let is_english = program == "make" && regex!(r"^ (sure|pass)\b").is_match(after);
    ((is_technical || judges(command)) && !is_english).then_some((command, after))
}

/// The script in a shell fence, or in an unmarked one that starts with a command. In a
/// transcript, that is the lines with a prompt.
pub(super) fn in_fence(language: &str, body: &str) -> Option<String> {
    // A space after a `\` would end the line that it is meant to continue.
    let trimmed = body.lines().map(str::trim_end).join("\n");
    let body = if body.contains("<<") { body } else { &trimmed }.trim();
    let first = body.lines().find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let is_unmarked = language.is_empty() || has("text txt plaintext", language);
    let is_script =
        is_shell_fence(language) || is_unmarked && is_shell(first.trim_start_matches("$ "));
    if !first.starts_with("$ ") || !is_script {
        // People draw folders in a shell fence, too.
        return (is_script && !body.contains("── ")).then(|| body.into());
    }
    let typed = regex!(r"(?m)^\$ ((?:.*\\\n)*.*)").captures_iter(body);
    Some(typed.map(|found| found[1].to_owned()).join("\n"))
}

pub(super) fn is_shell_fence(language: &str) -> bool {
    has("sh bash zsh shell console terminal shell-session sh-session shellscript", language)
}

/// A script's lines, if each can be judged alone, and otherwise the whole.
pub(super) fn logical_lines(script: &str) -> Vec<&str> {
    if !script.contains('\n') || script.contains("<<") {
        return vec![script];
    }
    let lines = regex!(r"(?:.*\\\n)*.*").find_iter(script).map(|line| line.as_str()).collect_vec();
    let apart = lines.iter().all(|line| Script::of_check(line).is_understood);
    if apart { lines } else { vec![script] }
}

/// The commands of a script, less those that only set the scene for others.
fn acting(script: &str) -> Vec<ShellCommand> {
    let mut commands = shell::read(script);
    commands.retain(|command| !has("cd export set unset source . echo", command.program()));
    commands
}

/// Whether a script does nothing but test, lint or build, with commands that are known for it.
pub(super) fn judges(script: &str) -> bool {
    let mut commands = acting(script);
    commands.retain(|command| !has("head tail tee", command.program()));
    let is_judge = |command: &ShellCommand| {
        let invocation = command.invocation.trim_start_matches("./");
        toolchain::tests(invocation) || toolchain::lints(invocation)
    };
    let rewrites = script.split(' ').any(|word| has("--fix --write -u --update-snapshots", word));
    !commands.is_empty() && commands.iter().all(is_judge) && !rewrites
}

/// Whether a script commits, installs or moves things, and so could judge nothing.
pub(super) fn is_chore(script: &str) -> bool {
    let commands = acting(script);
    let is_idle = |command: &ShellCommand| {
        let only_shows = has("git cat ls", command.program()) && !script.contains("--check");
        only_shows || toolchain::is_chore(&command.invocation)
    };
    commands.iter().all(is_idle)
        || commands.iter().any(|command| command.invocation.starts_with("git commit"))
}

/// Whether a script has no command but such as `cd`.
pub(super) fn is_idle(script: &str) -> bool {
    acting(script).is_empty()
}

/// Every command of a text. What was lost in one that is not understood may be found line by line.
fn every_command(text: &str) -> impl Iterator<Item = ShellCommand> {
    let script = Script::of_check(text);
    let lines = text.lines().filter(move |_| !script.is_understood).flat_map(shell::read);
    let is_trial = |word: &str| has("--dry-run --help --version", word);
    let commands = script.commands.into_iter().chain(lines);
    commands.filter(move |command| !command.invocation.split([' ', '=']).any(is_trial))
}

/// Whether a script resets or alters a database, or removes volumes.
pub(super) fn destroys_data(script: &str) -> bool {
    every_command(script).any(|command| {
        toolchain::destroys(&command.invocation) || toolchain::destroys(&command.words.join(" "))
    })
}

/// Why a command can never be a check.
pub(super) fn unfit(text: &str) -> Option<&'static str> {
    let placeholder =
        || regex!(r#"(?m)^[^"'#\n]*(^|[\s=/@:])<[\p{L}…]([\w …/|-]*[\w…])?>([\s/.]|$)"#);
    if text.contains('<') && placeholder().is_match(text) {
        return Some("a placeholder in it is not filled in");
    }
    every_command(text).find_map(|command| match toolchain::outward_words(&command.invocation) {
        Some(name) if !only_inspects(name) => Some("it pushes or deploys"),
        _ => never_ends(&command).then_some("it never ends"),
    })
}

fn never_ends(command: &ShellCommand) -> bool {
    let invocation = &command.invocation;
    let attached = invocation.starts_with("docker")
        && regex!(r"^docker[ -]compose .*\bup\b").is_match(invocation)
        && !regex!(r" (-d|--detach|--wait|--abort-on|--exit-code)").is_match(invocation);
    // With arguments, `npm start` is as likely to run a tool as a server.
    let ends =
        command.then == Link::Background || command.timed || invocation.contains("start -- ");
    !ends && (attached || toolchain::never_ends(invocation))
}

/// Whether a name such as `deploy:check` says that nothing is sent.
fn only_inspects(name: &str) -> bool {
    let last = name.trim_end_matches(".sh").rsplit([':', '-', '_']).next();
    last.is_some_and(|last| has("check test lint dry verify validate", last))
}
