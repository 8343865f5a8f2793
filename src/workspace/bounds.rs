//! What the things that run in a workspace may read and write.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::{Result, Workspace};
use crate::git::disk;
use crate::process::{self, Confinement, Env, HomeLayer, MixedFile, Sandbox};
use crate::syntax::pattern::Pattern;

/// The file that a line of git's settings includes.
static INCLUDED: Pattern = Pattern::new(
    r##"^[ \t]*(?:\[include[^\n]*\][ \t]*)?path[ \t]*=[ \t]*"?([^"#;\r\n]*[^"#;\s])"##,
);

/// Includes may form a circle.
const INCLUDE_DEPTH: usize = 4;

/// The ways to the user's SSH agent.
const SSH_AGENT: [&str; 2] = ["SSH_AUTH_SOCK", "SSH_AGENT_PID"];

/// What `ssh` needs beside a key that `readable` opens.
const SSH_SETTINGS: [&str; 2] = ["~/.ssh/config", "~/.ssh/known_hosts"];

impl Workspace {
    /// The bounds of a Worker, a check or `setup`.
    pub(super) fn confinement(&self, network: bool) -> Confinement {
        let mut confinement = self.confinement_with_logins();
        confinement.network = network;
        let env = self.client_env();
        let mut stores = process::credential_stores(env);
        let passed: Vec<_> =
            self.settings().pass_variables.iter().filter_map(|name| env.path(name)).collect();
        // The repository itself may be one, as with `pass`.
        stores
            .retain(|store| !passed.contains(store) && !self.repo().checkout().starts_with(store));
        // Landlock could hide a file there only by refusing every new cache beside it.
        if process::sandbox() == Sandbox::Landlock {
            stores.retain(|store| !store.starts_with(self.user_path("~/.cache")));
        }
        confinement.hidden.extend(stores);
        let opened = self.settings().readable.iter().map(String::as_str).chain(SSH_SETTINGS);
        confinement.readable.extend(opened.map(|path| self.user_path(path)));
        confinement
    }

    /// The bounds of a hook on work that a person has read: the user's logins are in reach.
    pub(super) fn confinement_with_logins(&self) -> Confinement {
        let mut writable = self.worktree.writable_paths();
        writable.extend(self.settings().writable.iter().map(|path| self.user_path(path)));
        let state = self.records.ancestors().nth(2).unwrap_or(&self.records);
        let neighbours = self.linked_neighbours();
        let is_opened = |link: &PathBuf| {
            writable.iter().any(|path| path.canonicalize().ok() == link.canonicalize().ok())
        };
        let closed = neighbours.iter().filter(|link| !is_opened(link)).cloned();
        Confinement {
            protected: self.protected().into_iter().chain(closed).collect(),
            writable,
            hidden: vec![state.to_owned(), self.data_folder().to_owned()],
            readable: [vec![state.join("socket"), self.stand_in_folder()], neighbours].concat(),
            stand_ins: BTreeMap::new(),
            home_layer: Some(HomeLayer { folder: self.home_layer(), keeps_writes: false }),
            layered: Vec::new(),
            network: true,
        }
    }

    /// The client's variables that nothing here gets.
    pub(super) fn withheld_variables(&self) -> impl Iterator<Item = &str> {
        let names = self.client_env().iter().filter_map(|(name, _)| name.to_str());
        names.filter(|name| {
            (process::opens_forge(name) || SSH_AGENT.contains(name)) && !self.passes(name)
        })
    }

    fn passes(&self, variable: &str) -> bool {
        self.settings().pass_variables.iter().any(|passed| passed == variable)
    }

    /// Hides each file of settings that holds a login, behind a copy that holds none.
    pub(super) fn censor_settings(&self, confinement: &mut Confinement, env: &mut Env) {
        let repository =
            MixedFile { path: self.repo().common_dir().join("config"), variable: None };
        let files = process::mixed_files(self.client_env()).into_iter().chain([repository]);
        for file in files {
            let copy = self.censor(&file, confinement, INCLUDE_DEPTH);
            if let Some((variable, copy)) = file.variable.zip(copy)
                && process::sandbox() != Sandbox::Bubblewrap
            {
                env.set(variable, copy);
            }
        }
    }

    /// The copy that stands in for `file`, if it or a file that it includes holds a login.
    fn censor(
        &self,
        file: &MixedFile,
        confinement: &mut Confinement,
        depth: usize,
    ) -> Option<PathBuf> {
        if depth == 0 || confinement.readable.contains(&file.path) {
            return None;
        }
        let mut text = file.text()?;
        let mut includes_login = false;
        for span in included_paths(&text).into_iter().rev() {
            let path = match &text[span.clone()] {
                named if named.starts_with('~') => self.user_path(named),
                named => file.path.with_file_name(named),
            };
            let included = MixedFile { path, variable: None };
            let copy = self.censor(&included, confinement, depth - 1);
            includes_login |= copy.is_some();
            text.replace_range(span, &copy.unwrap_or(included.path).to_string_lossy());
        }
        let text = process::without_logins(&text).or(includes_login.then_some(text))?;
        let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, file.path.as_os_str().as_encoded_bytes());
        let copy = self.stand_in_folder().join(name.to_string());
        if disk::create_private(&self.stand_in_folder()).is_err()
            || disk::replace(&copy, text.as_bytes()).is_err()
        {
            confinement.hidden.push(file.path.clone());
            return None;
        }
        confinement.stand_ins.insert(file.path.clone(), copy.clone());
        Some(copy)
    }

    /// Drops what `setup` installed in the home folder.
    pub(super) fn forget_home(&self) -> Result<()> {
        Ok(disk::remove(&self.home_layer())?)
    }

    /// The checkout, the git folder and Briefdeck's data, which nothing here may write.
    pub(super) fn protected(&self) -> Vec<PathBuf> {
        let repo = self.repo();
        [repo.checkout(), repo.common_dir(), self.data_folder()].map(Path::to_owned).into()
    }

    /// A path from the user's settings: under their home if it starts with `~`, else from the checkout.
    pub(super) fn user_path(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("~") {
            Ok(rest) => self.client_env().path("HOME").unwrap_or_default().join(rest),
            Err(_) => self.repo().checkout().join(path),
        }
    }

    /// It holds the workspaces of every repository.
    fn data_folder(&self) -> &Path {
        self.root().ancestors().nth(2).unwrap_or(self.root())
    }

    fn home_layer(&self) -> PathBuf {
        self.worktree.annex().join("home")
    }

    fn stand_in_folder(&self) -> PathBuf {
        self.worktree.annex().join("settings")
    }
}

/// Where git's settings name the files that they include. Other sections have a `path` too.
fn included_paths(text: &str) -> Vec<Range<usize>> {
    if !text.contains("[include") {
        return Vec::new();
    }
    let is_included = |span: &Range<usize>| {
        let header =
            text[..span.start].lines().rev().find(|line| line.trim_start().starts_with('['));
        header.is_some_and(|header| header.trim_start().starts_with("[include"))
    };
    INCLUDED.all(text).filter_map(|found| found.group_span).filter(is_included).collect()
}
