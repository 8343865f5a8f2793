//! What `tox.ini` installs and runs for every interpreter. Running that directly spares each landing
//! the building of tox's own environment.

use super::project::Folder;
use super::{Guess, Job, recipe};
use crate::syntax::pattern::Pattern;
use crate::syntax::shell;

pub(super) fn suggest(folder: &Folder) -> Vec<Guess> {
    let Some(part) = folder.part("Python") else { return Vec::new() };
    if !folder.text("tox.ini").is_some_and(|text| text.contains("[testenv]")) {
        return Vec::new();
    }
    let variables = ["setenv", "set_env"].iter().flat_map(|key| setting(folder, key));
    let variables: String = variables.filter_map(|line| assignment(&line)).collect();
    let commands = setting(folder, "commands").into_iter();
    let mut suggestions: Vec<_> = commands
        .filter_map(|command| recipe::judging(folder, &format!("{variables}{command}")))
        .collect();
    if !suggestions.iter().any(Guess::runs_tests) {
        suggestions.push(folder.suggest("tox -e py", vec![part.duty(Job::Tests)]));
    }
    suggestions
}

/// The lines of a key of `[testenv]` that hold for every environment, with tox's blanks filled in.
pub(super) fn setting(folder: &Folder, key: &str) -> Vec<String> {
    static ARGUMENTS: Pattern = Pattern::new(r"\{posargs:?([^{}]*)\}");
    static CONDITIONAL: Pattern = Pattern::new(r"\A[\w!,{}.-]+ ?: |\{");
    let text = folder.text("tox.ini").unwrap_or_default().replace("\\\n", " ");
    let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    let section = lines.skip_while(|line| line.trim_end() != "[testenv]").skip(1);
    let mut section = section.take_while(|line| !line.starts_with('['));
    let first = section.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix('='));
    let rest = section.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let lines = first.into_iter().chain(rest).map(|line| {
        let line = ARGUMENTS.replace(line.split(" #").next().unwrap_or_default(), "${1}");
        let line = line.replace("{envpython}", "python").replace("{toxinidir}", ".");
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    });
    lines.filter(|line| !line.is_empty() && !CONDITIONAL.is_in(line)).collect()
}

/// `NAME = value` as the start of a command.
fn assignment(line: &str) -> Option<String> {
    let (name, value) = line.split_once('=')?;
    Some(format!("{}={} ", name.trim(), shell::quote(value.trim())))
}
