//! What waits in the person's other repositories. Each supervisor keeps one small file about its own,
//! so that looking starts none of them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Client, Error, Home, OnFile, Result};
use crate::git::disk;
use crate::process::Env;

/// How many tasks and workflows of one repository are open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub checkout: PathBuf,
    pub needing: usize,
    pub going_on: usize,
}

impl Tally {
    /// A repository is listed from its first task on.
    pub fn publish(&self, home: &Home, env: &Env) -> Result<()> {
        let path = home.workspaces().tally(env).map_err(Error::refused)?;
        if self.needing + self.going_on == 0 && !path.exists() {
            return Ok(());
        }
        let folder = path.parent().unwrap_or(&path);
        disk::create_private(folder).on_file("make", folder)?;
        Ok(disk::replace(&path, &serde_json::to_vec(self).map_err(Error::refused)?)?)
    }

    pub fn name(&self) -> String {
        self.checkout.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Those of every other repository that is still there, the one that needs most first.
    pub fn elsewhere(home: &Home, env: &Env) -> Vec<Self> {
        let Ok(own) = home.workspaces().tally(env) else { return Vec::new() };
        let files = own.parent().into_iter().flat_map(disk::children).filter(|file| *file != own);
        let mut tallies: Vec<_> = files.filter_map(|file| Self::read(&file)).collect();
        tallies.sort_by_key(|tally| {
            (std::cmp::Reverse((tally.needing, tally.going_on)), tally.name())
        });
        tallies
    }

    /// `api ◆1, web ◆2`, for those that need a person.
    pub fn line(tallies: &[Self]) -> Option<String> {
        let needing = tallies.iter().filter(|tally| tally.needing > 0);
        let parts: Vec<_> =
            needing.map(|tally| format!("{} ◆{}", tally.name(), tally.needing)).collect();
        (!parts.is_empty()).then(|| format!("Elsewhere: {}", parts.join(", ")))
    }

    fn read(file: &Path) -> Option<Self> {
        let tally: Self = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        tally.checkout.join(".git").exists().then_some(tally)
    }
}

impl Client {
    pub fn elsewhere(&self) -> Vec<Tally> {
        Tally::elsewhere(self.home(), self.repo().env())
    }
}
