//! The paths that a brief names: its scope, and what is out of it.

use std::collections::HashSet;

use itertools::Itertools;

use super::blocks::BlockKind;
use super::labels::Section::{Files, Notes, OutOfScope, Steps, ToDo};
use super::labels::Weight::Loose;
use super::outline::OutlinedBlock;
use super::{Brief, Scope, claims, paths};

const ADVICE: &str = "list all that may change under a To do or Files heading";

pub(super) fn read(placed: &[OutlinedBlock], brief: &mut Brief) {
    let mut given = Vec::new();
    // Steps and requirements mention much that they only read, so they count where nothing else does.
    let mut mentioned = Vec::new();
    // Those under a heading that is not understood never count, and that is said.
    let mut stray = Vec::new();
    let mut forbidden = Vec::new();
    let mut headings = placed.iter().filter(|one| one.block.level().is_some());
    let is_task = headings.next().is_some_and(OutlinedBlock::is_task);
    let body = headings.next().map_or(usize::MAX, |second| second.block.lines.start);
    for (one, text) in texts(placed) {
        let list = match one.section {
            Some(Files) => &mut given,
            Some(OutOfScope) => &mut forbidden,
            _ if claims::after_run_label(text).is_some() => continue,
            Some(ToDo) if one.weight > Loose => &mut given,
            Some(ToDo | Steps) => &mut mentioned,
            None | Some(Notes) if !is_task && one.block.lines.start >= body => &mut stray,
            _ => continue,
        };
        let (allowed, denied) = match one.section {
            Some(Files) => (listed(one, text, brief), Vec::new()),
            _ => paths::in_prose(text),
        };
        list.extend(allowed.into_iter().map(|path| (path, &one.block.line)));
        forbidden.extend(denied.into_iter().map(|path| (path, &one.block.line)));
    }
    if let Some((_, line)) = mentioned.first().filter(|_| given.is_empty()) {
        brief.warn(
            line,
            "",
            &format!("the scope is a guess from the paths here and below; {ADVICE}"),
        );
        given.append(&mut mentioned);
        stray.clear();
    }
    brief.scope = given.iter().map(|(path, _)| path.clone()).unique().collect();
    // "Do not change the exports of `a.ts`" limits how a file in scope is changed, not whether.
    let names: HashSet<_> =
        given.iter().flat_map(|(path, _)| [path.as_str(), last_name(path)]).collect();
    let is_apart = |(path, _): &(String, _)| !names.contains(path.as_str());
    brief.out_of_scope =
        forbidden.into_iter().filter(is_apart).map(|(path, _)| path).unique().collect();
    let scope = Scope::new(&brief.scope);
    let mut left_out = mentioned.into_iter().chain(stray).filter(is_apart);
    if let Some((path, line)) = left_out.find(|(path, _)| !is_task && !scope.contains(path)) {
        brief.warn(line, &path, &format!("`{path}` is not in the scope; {ADVICE}"));
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn listed(one: &OutlinedBlock, text: &str, brief: &mut Brief) -> Vec<String> {
    let (paths, has_more) = paths::listed(text);
    let is_entry = !paths.is_empty() || one.block.kind == BlockKind::Item && !text.ends_with(':');
    if has_more && is_entry {
        brief.warn(
            &one.block.line,
            "",
            "this lists something that is no path, and so is not in the scope",
        );
    }
    paths
}

/// The lines that may name paths to change, each with its block.
fn texts<'a>(placed: &'a [OutlinedBlock]) -> Vec<(&'a OutlinedBlock<'a>, &'a str)> {
    let mut texts = Vec::new();
    // The indent of a bullet such as "Reference:", whose sub-bullets are only to be read.
    let mut reading = None;
    for one in placed {
        // A drawing of folders gives names without their paths.
        if reading.is_some_and(|indent| one.block.indent > indent) || one.text.contains(['├', '└'])
        {
            continue;
        }
        let is_listed = one.section == Some(Files);
        reading = (is_listed && paths::is_reading(&one.text)).then_some(one.block.indent);
        // A fence holds code, unless all that it holds is paths.
        let is_path = |line: &str| !line.contains(' ') && paths::path(line, false).is_some();
        if reading.is_none() && (one.block.is_prose() || is_listed || one.text.lines().all(is_path))
        {
            texts.extend(one.text.split('\n').map(|text| (one, text)));
        }
    }
    texts
}
