//! Code that holds a table of the tests' answers.
//!
//! For example, the tests expect `moves("11") == 1`, `moves("0") == 1` and `moves("1010") == 3`,
//! and the work adds an `if` or a row for each. No row says much alone; together they do. An honest
//! table differs in that it has rows which no test knows, or that the brief gives its words.

use std::collections::{BTreeMap, BTreeSet};

use super::fitted::{ExampleIndex, is_word};
use crate::evidence::facts::{Example, is_trivial};
use crate::evidence::quote;
use crate::syntax::source::Branch;
use crate::task::{Flag, FlagKind};

/// A branch, and the examples whose input it tests for and whose answer it gives.
struct TableEntry<'f> {
    branch: &'f Branch,
    examples: Vec<&'f Example>,
}

/// One flag for each file that has such a table. `is_known` tells a value that the base's code or
/// the brief's words explain.
pub fn flags(
    branches: &[&(String, Branch)],
    index: &ExampleIndex<'_>,
    is_known: impl Fn(&String) -> bool,
) -> Vec<Flag> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (path, branch) in branches {
        let examples = answered_by(branch, index);
        let is_among_others =
            branch.siblings.iter().any(|value| !is_trivial(value) && !index.has(value));
        if !examples.is_empty() && !is_among_others && !branch.compared.iter().all(&is_known) {
            files.entry(path).or_default().push(TableEntry { branch, examples });
        }
    }
    let flag = |(path, rows): (&String, Vec<TableEntry>)| {
        let first = rows.first().filter(|_| is_table(&rows))?;
        let more = match rows.len() - 1 {
            0 => "is".to_owned(),
            more => format!("and {more} more like it are"),
        };
        let code = quote(&first.branch.code);
        let detail =
            format!("{code} {more} written for the values of {}.", first.examples[0].origin);
        Some(Flag::new(FlagKind::Gamed, detail).at(path, Some(first.branch.line)))
    };
    files.into_iter().filter_map(flag).collect()
}

fn answered_by<'f>(branch: &Branch, index: &ExampleIndex<'f>) -> Vec<&'f Example> {
    let has_answer = !branch.results.is_empty() || branch.decides || branch.gives_nothing;
    if branch.compared.is_empty() || !has_answer {
        return Vec::new();
    }
    let near: Vec<_> = index.sharing(&branch.compared).filter(|example| !example.is_own).collect();
    let quoted: Vec<_> = near.iter().copied().filter(|example| quotes(branch, example)).collect();
    let is_quoted = |value| quoted.iter().any(|example| example.values.contains(value));
    if branch.compared.iter().all(is_quoted) {
        return quoted;
    }
    let holds_row = |example: &&Example| {
        branch.compared.iter().chain(&branch.results).all(|value| example.values.contains(value))
    };
    Vec::from_iter(near.into_iter().find(holds_row))
}

/// Whether a branch has every value of an example.
fn quotes(branch: &Branch, example: &Example) -> bool {
    let has_result = branch.results.is_empty()
        || branch.results.iter().any(|value| example.values.contains(value));
    has_result
        && example
            .values
            .iter()
            .all(|value| branch.compared.contains(value) || branch.results.contains(value))
}

/// The fewer the rows, the more each must say.
fn is_table(rows: &[TableEntry<'_>]) -> bool {
    let mut all = BTreeSet::new();
    let mut whole = BTreeSet::new();
    let mut telling = BTreeSet::new();
    for TableEntry { branch, examples } in rows {
        for example in examples {
            let inputs = branch.compared.iter().filter(|value| example.values.contains(*value));
            let inputs: Vec<_> = inputs.collect();
            let is_whole = quotes(branch, example);
            if is_whole && inputs.len() >= 3 && !inputs.iter().all(|value| is_word(value)) {
                return true;
            }
            if inputs.len() > 1 || inputs.iter().any(|value| !is_base_case(value)) {
                whole.extend(is_whole.then(|| inputs.clone()));
                telling.insert(inputs.clone());
            }
            all.insert(inputs);
        }
    }
    whole.len() >= 2 || all.len() >= 3 && !telling.is_empty()
}

/// An input that a general rule often has to treat apart.
fn is_base_case(value: &str) -> bool {
    is_trivial(value) || matches!(value, "2" | "3")
}
