//! A one-line job, as the person meant it where they stand.

use std::path::Path;

use super::{BriefText, Client};
use crate::brief;
use crate::git::Repo;

impl Client {
    /// The brief for a job that was typed in this process's folder.
    pub fn quick(&self, text: &str, checks: &[String]) -> BriefText {
        let exists = |path: &str| self.repo().checkout().join(path).exists();
        brief::quick_in(&current_folder(self.repo()), text, checks, exists).into()
    }

    /// A path as typed in this process's folder, from the top of the checkout.
    pub fn path_from_top(&self, typed: &str) -> super::Result<String> {
        let inside =
            Path::new(typed).strip_prefix(self.repo().checkout()).ok().and_then(Path::to_str);
        let path = inside
            .map(str::to_owned)
            .or_else(|| crate::syntax::paths::resolve(&current_folder(self.repo()), typed));
        path.ok_or_else(|| super::Error::input(format!("{typed} is outside the repository.")))
    }
}

/// This process's folder from the top of the checkout. It is empty where that holds no work.
pub fn current_folder(repo: &Repo) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let folder = here.strip_prefix(repo.checkout()).ok();
    let is_work = |folder: &&Path| !folder.starts_with(".git") && !folder.starts_with(".briefdeck");
    folder.filter(is_work).and_then(Path::to_str).unwrap_or_default().to_owned()
}
