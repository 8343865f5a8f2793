//! Submodules, each a repository of its own that borrows the objects of the user's copy.
//!
//! `git submodule update` would write the user's configuration, download everything again for each
//! worktree, and follow whatever address a Worker had put in `.gitmodules`.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::layout::name_for;
use super::{Keep, Worktree};
use crate::git::At;
use crate::git::command::{Git, NETWORK_LIMIT, fields, shown, text};
use crate::git::{Reader, Repo, Result, disk};
use crate::task::Oid;

/// A submodule as the last reset left it.
#[derive(Serialize, Deserialize)]
struct Submodule {
    path: String,
    /// What `.gitmodules` calls it. Store format 1 did not record that.
    name: Option<String>,
    commit: Oid,
    /// The git folder that it was filled from. Without one it was left empty.
    source: Option<PathBuf>,
}

impl Worktree {
    /// The submodules, nested ones too, that hold work which no snapshot can carry: edited files,
    /// or commits that their remote does not have.
    pub async fn dirty_submodules(&self) -> Result<Vec<String>> {
        let mut paths: Vec<_> =
            self.submodule_work().await?.into_iter().map(|it| it.path).collect();
        if self.path.join(".gitmodules").is_file() {
            let flattened = self.flattened_submodules(&self.tree_now().await?).await?;
            paths.extend(flattened.into_iter().map(|it| it.path));
        }
        Ok(paths)
    }

    /// Whether the last reset put a submodule at `commit`.
    pub(super) fn had_submodule_at(&self, commit: &Oid) -> bool {
        self.submodules().iter().any(|submodule| submodule.commit == *commit)
    }

    pub(super) async fn keep_submodule_work(&self, snapshot: &Oid, message: &str) -> Result<()> {
        for work in self.submodule_work().await? {
            if let Some((repo, base, tree)) = work.found {
                let commit = repo.commit_tree(&tree, &base, message).await?;
                repo.keep(&format!("work/{snapshot}"), &commit).await?;
            }
        }
        Ok(())
    }

    /// Whether the submodule at `path` has been moved to a commit that others can fetch.
    pub(super) async fn is_published(&self, path: &Path) -> Result<bool> {
        let submodule = self.submodules().into_iter().find(|it| Path::new(&it.path) == path);
        match submodule.and_then(|it| self.inner(&it)) {
            Some(inner) => Ok(inner.published_head().await?.is_some()),
            None => Ok(false),
        }
    }

    async fn published_head(&self) -> Result<Option<Oid>> {
        let Ok(own) = Reader::open(&self.path) else { return Ok(None) };
        let Ok(head) = own.resolve("HEAD") else { return Ok(None) };
        let seems_published = seems_published(&own, &head)?;
        drop(own);
        // What was fetched here is in this repository alone, so the user's copy asks the remote too.
        let is_published = seems_published
            && (self.repo.reader()?.has_commit(&head) || fetch(&self.repo, &head).await.is_ok());
        Ok(is_published.then_some(head))
    }

    fn submodule_work(&self) -> BoxFuture<'_, Result<Vec<Work>>> {
        Box::pin(async move {
            let mut all = Vec::new();
            for submodule in self.submodules() {
                let (path, folder) = (submodule.path.clone(), self.path.join(&submodule.path));
                if !disk::is_folder(&folder) || disk::children(&folder).next().is_none() {
                    continue;
                }
                let Some(inner) = self.inner(&submodule) else {
                    all.push(Work { path, found: None });
                    continue;
                };
                for work in inner.submodule_work().await? {
                    all.push(Work { path: format!("{path}/{}", work.path), ..work });
                }
                let moved = Reader::open(&folder)
                    .and_then(|it| it.resolve("HEAD"))
                    .ok()
                    .is_some_and(|head| head != submodule.commit);
                let published = if moved { inner.published_head().await? } else { None };
                let (base, tree) = (published.unwrap_or(submodule.commit), inner.tree_now().await?);
                if tree != inner.repo.tree_of(&base)? {
                    all.push(Work { path, found: Some((inner.repo, base, tree)) });
                }
            }
            Ok(all)
        })
    }

    pub(super) fn fill_submodules<'a>(
        &'a self,
        tree: &'a Oid,
        pointers: Vec<(PathBuf, Oid)>,
        keep: &'a Keep,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if pointers.is_empty() {
                return disk::remove(&self.submodule_record());
            }
            let names = gitmodules(&self.repo, tree.as_str(), "path").await?;
            let mut filled = Vec::new();
            for (path, commit) in pointers {
                let name = names.iter().find(|(_, it)| Path::new(it) == path).map(|(name, _)| name);
                let source = match name {
                    Some(name) => self.source(name, &path, &commit).await?,
                    None => None,
                };
                let submodule =
                    Submodule { path: shown(&path), name: name.cloned(), commit, source };
                match self.inner(&submodule) {
                    Some(inner) => {
                        let (lock, commit) = (inner.lock().await?, &submodule.commit);
                        inner.check_out(&lock, commit, commit, &keep.within(&path)).await?;
                    }
                    None => disk::children(&self.path.join(path))
                        .try_for_each(|it| disk::remove(&it))?,
                }
                filled.push(submodule);
            }
            self.record_submodules(&filled)
        })
    }

    /// A git folder that has `commit`: the user's copy of the submodule, or else a clone.
    async fn source(&self, name: &str, path: &Path, commit: &Oid) -> Result<Option<PathBuf>> {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Ok(None);
        }
        let copies = [
            self.repo.git_dir().join("modules").join(name),
            self.repo.common_dir().join("modules").join(name),
            self.repo.checkout().join(path).join(".git"),
        ];
        let copies: Vec<_> = copies.into_iter().filter(|it| it.join("objects").is_dir()).collect();
        let has_commit = |dir: &&PathBuf| Reader::open(dir).is_ok_and(|it| it.has_commit(commit));
        if let Some(copy) = copies.iter().find(has_commit) {
            return Ok(Some(copy.clone()));
        }
        if let Some(copy) = copies.first() {
            return fetch(&self.repo.sibling(copy), commit).await.map(|()| Some(copy.clone()));
        }
        // The user does without this submodule, so work goes on without it if it cannot be had.
        // That is remembered, or every reset would wait for the network again.
        let failure =
            self.private.join(format!("unreachable-{}", name_for(format!("{name} {commit}"))));
        if failure.exists() {
            return Ok(None);
        }
        match self.clone_of(name, commit).await {
            Ok(clone) => Ok(clone),
            Err(_) => disk::replace(&failure, b"").map(|()| None),
        }
    }

    /// Clones a submodule, once for all worktrees, from the address in the user's own HEAD.
    async fn clone_of(&self, name: &str, commit: &Oid) -> Result<Option<PathBuf>> {
        let repo = &self.repo;
        if gitmodules(repo, "HEAD", "update").await?.get(name).is_some_and(|it| it == "none") {
            return Ok(None);
        }
        let Some(url) = gitmodules(repo, "HEAD", "url").await?.remove(name) else {
            return Ok(None);
        };
        let url = absolute_url(&repo.remote_url()?.unwrap_or_else(|| shown(repo.checkout())), &url);
        let clones = repo.common_dir().join("briefdeck-modules");
        fs::create_dir_all(&clones).at(&clones)?;
        let clone = clones.join(name_for(&url));
        let _lock = disk::lock(clone.with_extension("busy")).await?;
        if !clone.exists() {
            let partial = clone.with_extension("partial");
            disk::remove(&partial)?;
            let track = "--config=remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*";
            let git = as_for_a_submodule(Git::new(repo.env(), &clones));
            let git =
                git.args(["clone", "--quiet", "--bare", "--origin=origin", track, "--", &url]);
            git.arg(&partial).run_within(NETWORK_LIMIT).await?;
            fs::rename(&partial, &clone).at(&clone)?;
        }
        if !Reader::open(&clone)?.has_commit(commit) {
            fetch(&repo.sibling(&clone), commit).await?;
        }
        Ok(Some(clone))
    }

    /// Mends the submodules' links after the repository around them has moved from `old`.
    pub(super) fn relink_submodules(&self, old: &Path) -> Result<()> {
        let mut all = self.submodules();
        for submodule in &mut all {
            let inside = submodule.source.as_ref().and_then(|it| it.strip_prefix(old).ok());
            if let Some(source) = inside.map(|rest| self.repo.common_dir().join(rest)) {
                submodule.source = Some(source);
            }
            self.inner(submodule).map_or(Ok(()), |inner| inner.relink(old))?;
        }
        self.record_submodules(&all)
    }

    fn record_submodules(&self, all: &[Submodule]) -> Result<()> {
        let record = self.submodule_record();
        disk::replace(&record, &serde_json::to_vec(all).map_err(Into::into).at(&record)?)
    }

    fn inner(&self, submodule: &Submodule) -> Option<Self> {
        let own = Path::new("modules").join(name_for(&submodule.path));
        let name = submodule.name.as_ref().unwrap_or(&submodule.path);
        Some(Self {
            git_dir: self.git_dir.join("modules").join(name),
            repo: self.repo.sibling(submodule.source.as_ref()?),
            path: self.path.join(&submodule.path),
            private: self.private.join(own),
            branch: None,
            late_edits: None,
        })
    }

    pub(super) fn filled_submodules(&self) -> Vec<Self> {
        self.submodules().iter().filter_map(|submodule| self.inner(submodule)).collect()
    }

    fn submodules(&self) -> Vec<Submodule> {
        let record = fs::read(self.submodule_record()).unwrap_or_default();
        let mut all: Vec<Submodule> = serde_json::from_slice(&record).unwrap_or_default();
        all.retain(|it| disk::blocking_parent(&self.path, Path::new(&it.path)).is_none());
        all
    }

    fn submodule_record(&self) -> PathBuf {
        self.private.join("submodules.json")
    }
}

/// Work left in a submodule.
struct Work {
    path: String,
    /// Its repository, the commit it started from, and its tree now.
    found: Option<(Repo, Oid, Oid)>,
}

/// Whether a tag or a remote branch holds `commit`, as far as this repository knows.
pub(super) fn seems_published(own: &Reader, commit: &Oid) -> Result<bool> {
    let mut tips = own.tags_and_remote_branches()?.into_iter();
    Ok(tips.any(|(_, tip)| own.is_ancestor(commit, &tip).unwrap_or(false)))
}

/// Each submodule's value for `key` in the `.gitmodules` of `revision`, by name.
pub(super) async fn gitmodules(
    repo: &Repo,
    revision: &str,
    key: &str,
) -> Result<HashMap<String, String>> {
    let list =
        ["config", "-z", "--no-includes", "--list", "--blob", &format!("{revision}:.gitmodules")];
    // A missing or broken file names no submodule.
    let output = repo.git().args(list).run_expecting(&[0, 1, 128]).await?;
    let entry = |entry| {
        let entry = text(entry);
        let (name, value) = entry.strip_prefix("submodule.")?.split_once('\n')?;
        Some((name.strip_suffix(key)?.strip_suffix('.')?.to_owned(), value.to_owned()))
    };
    Ok(fields(&output.stdout).filter_map(entry).collect())
}

async fn fetch(repo: &Repo, commit: &Oid) -> Result<()> {
    let fetch = as_for_a_submodule(repo.fetch_command());
    fetch.args(["--", &repo.remote()?, commit.as_str()]).run_within(NETWORK_LIMIT).await
}

/// Allows only the protocols that git allows for an address that came with a repository.
fn as_for_a_submodule(git: Git) -> Git {
    git.env("GIT_PROTOCOL_FROM_USER", "0")
}

/// Resolves an address such as `../lib.git` against that of the repository around it.
fn absolute_url(outer: &str, url: &str) -> String {
    if let Some(rest) = url.strip_prefix("../") {
        let outer = outer.trim_end_matches("/.").trim_end_matches('/');
        absolute_url(&outer[..outer.rfind(['/', ':']).map_or(0, |at| at + 1)], &format!("./{rest}"))
    } else if let Some(rest) = url.strip_prefix("./") {
        let separator = if outer.ends_with(['/', ':']) { "" } else { "/" };
        if rest.starts_with("../") {
            absolute_url(outer, rest)
        } else {
            format!("{outer}{separator}{rest}")
        }
    } else {
        url.to_owned()
    }
}
