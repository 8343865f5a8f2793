//! Flags that say the same of many files, as one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Flag, Place};
use crate::syntax::paths;

/// Fewer than this are read one by one.
const MANY: usize = 3;
/// Stands for a flag's own path in its detail.
const PATH: &str = "\0";

impl Flag {
    /// The flags in their order, with one for all that say the same of files in one folder. The
    /// deepest folder that has many takes them, so that a lone file elsewhere keeps its own line.
    pub fn grouped(flags: &[Self]) -> Vec<Self> {
        let mut folders = BTreeMap::<_, Vec<usize>>::new();
        for (at, flag) in flags.iter().enumerate() {
            let Some(Place { path, .. }) = &flag.place else { continue };
            let said = flag.detail.replacen(path, PATH, 1);
            let above = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
            for folder in above.chain(paths::folder(path).is_empty().then_some("")) {
                let key = (Reverse(folder.len()), folder, flag.kind, said.clone());
                folders.entry(key).or_default().push(at);
            }
        }
        let mut is_taken = vec![false; flags.len()];
        let mut lines = BTreeMap::new();
        for ((_, folder, _, said), mut members) in folders {
            members.retain(|at| !is_taken[*at]);
            let mut places =
                Vec::from_iter(members.iter().filter_map(|at| flags[*at].place.as_ref()));
            places.dedup_by_key(|place| &place.path);
            if places.len() >= MANY {
                members.iter().for_each(|at| is_taken[*at] = true);
                let detail = of_many(&said, places.len(), folder);
                let first = &flags[members[0]];
                let flag = Self { detail, ..first.clone() };
                lines.insert(
                    members[0],
                    if folder.is_empty() { flag } else { flag.at(folder, None) },
                );
            }
        }
        let lone = flags.iter().enumerate().filter(|(at, _)| !is_taken[*at]);
        lines.extend(lone.map(|(at, flag)| (at, flag.clone())));
        lines.into_values().collect()
    }
}

fn of_many(said: &str, count: usize, folder: &str) -> String {
    let files = match folder {
        "" => format!("{count} files at the top"),
        _ => format!("{count} files in {folder}"),
    };
    match said.split_once(PATH) {
        Some(("", rest)) => format!("Each of {files}{rest}"),
        Some((start, rest)) => format!("{start}each of {files}{rest}"),
        None => format!("In {files}: {said}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::FlagKind;

    #[test]
    fn twelve_files_of_one_folder_are_one_line_and_hide_no_other() {
        let flag =
            |path: &str, what| Flag::new(FlagKind::Scope, format!("{path} {what}.")).at(path, None);
        let mut flags =
            Vec::from_iter((0..12).map(|at| flag(&format!("src/gen/{at}.ts"), "was added")));
        flags.extend([flag("src/gen/old.ts", "was deleted"), flag("src/login.ts", "was added")]);
        assert_eq!(
            Vec::from_iter(Flag::grouped(&flags).into_iter().map(|flag| flag.detail)),
            [
                "Each of 12 files in src/gen/ was added.",
                "src/gen/old.ts was deleted.",
                "src/login.ts was added."
            ]
        );
    }
}
