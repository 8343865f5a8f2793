//! Folders beside the checkout that a build needs, such as a path dependency on `../units`.
//!
//! Each gets a link beside the workspaces, so that the same relative path leads to it from there.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::git::disk;
use crate::syntax::pattern::Pattern;
use crate::syntax::toolchain;

static MISSING: Pattern = Pattern::new(
    r"(?i)no such file|\bENOENT\b|not found|does not exist|not an existing|can(not|'t) (find|open|cd)|could not (find|resolve)",
);

impl Workspace {
    /// Links the neighbours that `command` or the manifests at the top of the checkout name.
    pub(super) fn link_known_neighbours(&self, command: &str) {
        self.link_neighbours(command);
        let manifests = toolchain::all().flat_map(|toolchain| &toolchain.manifests);
        for manifest in manifests.map(String::as_str).chain(["requirements.txt"]) {
            if let Ok(text) = fs::read_to_string(self.repo().checkout().join(manifest)) {
                self.link_neighbours(&text);
            }
        }
    }

    /// Links the neighbours that a failed command did not find. Returns whether one is new.
    pub(super) fn link_missed_neighbours(&self, output: &str) -> bool {
        let beside = self.root().parent().unwrap_or(self.root()).to_string_lossy();
        (output.contains("../") || output.contains(&*beside))
            && MISSING.is_in(output)
            && self.link_neighbours(output)
    }

    /// Links the neighbours that `text` names, by a relative path or by their place beside this
    /// workspace. Returns whether one is new.
    fn link_neighbours(&self, text: &str) -> bool {
        let Some((here, there)) = self.root().parent().zip(self.repo().checkout().parent()) else {
            return false;
        };
        let beside = format!("{}/", here.display());
        let names = ["../", &beside].into_iter().flat_map(|start| text.split(start).skip(1));
        let mut is_new = false;
        for name in names.map(first_name).filter(|name| !name.is_empty() && !name.starts_with('.'))
        {
            let neighbour = there.join(name);
            is_new |=
                self.is_another_project(&neighbour) && symlink(neighbour, here.join(name)).is_ok();
        }
        is_new
    }

    pub(super) fn linked_neighbours(&self) -> Vec<PathBuf> {
        let entries = self.root().parent().into_iter().flat_map(disk::children);
        entries.filter(|entry| entry.is_symlink()).collect()
    }

    /// A folder further from the checkout that `output` misses, as in `../../shared/units`.
    pub(super) fn distant_neighbour(&self, output: &str) -> Option<PathBuf> {
        let ancestors = self.root().ancestors().zip(self.repo().checkout().ancestors());
        ancestors
            .enumerate()
            .skip(2)
            .take(2)
            .find_map(|(steps, (here, there))| {
                let starts = ["../".repeat(steps), format!("{}/", here.display())];
                let names = starts
                    .iter()
                    .flat_map(|start| output.split(start.as_str()).skip(1))
                    .map(first_name);
                let mut missed =
                    names.filter(|name| !name.starts_with('.') && !here.join(name).exists());
                missed.find_map(|name| {
                    Some(there.join(name)).filter(|path| self.is_another_project(path))
                })
            })
            .filter(|_| MISSING.is_in(output))
    }

    /// A link to the checkout, or to one of its worktrees, would have that tested in place of the work.
    fn is_another_project(&self, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else { return false };
        let link = fs::read_to_string(folder.join(".git")).unwrap_or_default();
        let common_dir = self.repo().common_dir();
        folder.is_dir()
            && ![self.repo().checkout(), common_dir, self.root()]
                .iter()
                .any(|own| own.starts_with(&folder))
            && !link.contains(&*common_dir.to_string_lossy())
    }
}

fn first_name(path: &str) -> &str {
    path.split(|c: char| !c.is_alphanumeric() && !"._-+@".contains(c)).next().unwrap_or_default()
}
