//! The YAML between two `---` lines above a brief.

use std::collections::BTreeMap;

use regex::regex;
use serde_json::Value;

use super::Brief;
use super::blocks::{NumberedLine, join};
use super::words::in_word;

const KEYS: [&str; 9] =
    ["title", "role", "roles", "tier", "agent", "model", "after", "follows", "examine"];

const NOT_CLOSED: &str = "front matter is YAML that starts and ends with a `---` line";

/// The line that says a brief builds on the one before it.
pub(super) const FOLLOWS: &str = "follows: previous";

/// How many of these lines are front matter. Below the top of a text, `---` is mostly a rule, so
/// there it takes one of our keys.
pub(super) fn length(lines: &[NumberedLine], at_top: bool) -> Option<usize> {
    let fence = lines[0].text.trim_end();
    if fence != "---" && !(at_top && fence == "+++") {
        return None;
    }
    let inside = lines[1..].iter().take(200).take_while(|line| line.text.trim_end() != fence);
    let inside: Vec<_> = inside.take_while(|line| !line.text.starts_with("##")).collect();
    let closed = lines.get(inside.len() + 1).is_some_and(|line| line.text.trim_end() == fence);
    let first = inside.iter().find(|line| !line.text.trim().is_empty());
    let ours = |line: &&NumberedLine| key(line).is_some_and(|key| KEYS.contains(&key.as_str()));
    if closed {
        let yaml = first.is_some_and(|line| key(line).is_some() || line.text.starts_with('#'));
        let titled = first.is_some_and(|line| line.text.starts_with('#'));
        (at_top && !titled || yaml && inside.iter().any(ours)).then_some(inside.len() + 2)
    } else {
        let keys = inside.iter().take_while(|line| key(line).is_some()).count();
        (keys > 0 && (at_top || first.is_some_and(ours))).then_some(keys + 1)
    }
}

fn key(line: &NumberedLine) -> Option<String> {
    let key = line.text.split_once([':', '='])?.0.trim().trim_matches('"');
    (!key.is_empty() && key.chars().all(|c| in_word(c) || c == '-')).then(|| key.to_lowercase())
}

/// Reads front matter, with its fences, into a brief.
pub(super) fn read(lines: &[NumberedLine], brief: &mut Brief) {
    let (first, inside) = match lines {
        [first, inside @ .., last] if last.text.trim_end() == "---" => (first, inside),
        _ => return brief.fault(&lines[0], NOT_CLOSED),
    };
    let fields = match serde_saphyr::from_str::<Option<BTreeMap<String, Value>>>(&join(inside)) {
        Ok(fields) => fields.unwrap_or_default(),
        Err(error) => {
            let at =
                error.location().and_then(|at| inside.get((at.line() as usize).checked_sub(1)?));
            let message = "the front matter is not valid YAML; write each key once, as `key: value`, \
                           and put quotes round a value that holds `: ` or `#`";
            return brief.fault(at.unwrap_or(first), message);
        }
    };
    for (name, value) in fields {
        let name = name.to_lowercase();
        let line = inside.iter().find(|line| key(line).as_ref() == Some(&name)).unwrap_or(first);
        if let Err(message) = set(&name, &value, line, brief) {
            brief.fault(line, &format!("`{name}` {message}"));
        }
    }
}

fn set(key: &str, value: &Value, line: &NumberedLine, brief: &mut Brief) -> Result<(), String> {
    let one = |value: &Value| match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err("takes a name; put quotes round one that holds `: `"),
    };
    let many = || -> Result<Vec<String>, _> {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        values.iter().filter_map(|value| one(value).transpose()).collect()
    };
    match key {
        "title" => brief.title = one(value)?.unwrap_or_default(),
        "role" => brief.role = one(value)?,
        "tier" => brief.tier = one(value)?,
        "agent" => brief.agent = one(value)?,
        "model" => brief.model = one(value)?,
        "examine" if ["auto", "always", "never"].iter().any(|choice| value == choice) => {
            brief.examine = one(value)?
        }
        "examine" => return Err("takes `auto`, `always` or `never`".into()),
        "follows" if value == "previous" => brief.follows_previous = true,
        "follows" => return Err("takes only `previous`; name a brief with `after`".into()),
        "roles" => brief.required_roles = many()?.iter().flat_map(|names| commas(names)).collect(),
        // To YAML, `#12` is a comment.
        "after" if line.text.contains('#') && regex!(r":\s*#\d").is_match(&line.text) => {
            return Err("takes a task's number without `#`".into());
        }
        "after" => brief.after = many()?.into_iter().flat_map(predecessors).collect(),
        _ => {
            let near = similar::get_close_matches(key, &KEYS, 1, 0.75).first().copied();
            let near = near.or((key.starts_with("depends") || key == "needs").then_some("after"));
            if let Some(near) = near {
                return Err(format!("is not a key of front matter; did you mean `{near}`?"));
            }
            brief.warn(line, "", &format!("`{key}` is ignored; the keys are {}", KEYS.join(", ")));
        }
    }
    Ok(())
}

/// A comma parts numbers and file names, but not the words of a title.
fn predecessors(names: String) -> Vec<String> {
    let is_one =
        |part: &String| part.parse::<u64>().is_ok() || part.ends_with(".md") && !part.contains(' ');
    match commas(&names) {
        parts if parts.iter().all(is_one) => parts,
        _ => Vec::from_iter(Some(names).filter(|name| !super::labels::is_nothing(name))),
    }
}

fn commas(list: &str) -> Vec<String> {
    list.split(',').map(|item| item.trim().to_owned()).collect()
}
