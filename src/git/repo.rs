//! Finding a repository, and its branches, refs and remote.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{ErrorCode, Repository, RepositoryOpenFlags};

use super::command::{Git, NETWORK_LIMIT};
use super::diff::{Change, Whitespace};
use super::disk;
use super::error::{At, Error, Result};
use super::reader::Reader;
use crate::process::Env;
use crate::task::Oid;

/// A file in the git folder of a workspace, which borrows the objects of the user's repository.
pub(crate) const WORKSPACE_MARK: &str = "briefdeck-workspace";

/// How the names of the linked worktrees of store format 1 begin.
pub(crate) const LINKED_WORKTREE_PREFIX: &str = "briefdeck-";

/// A repository, seen from one of the user's checkouts. Cheap to clone.
#[derive(Clone)]
pub struct Repo {
    place: Arc<Location>,
    env: Arc<Env>,
}

/// One checkout and the git folders behind it.
#[derive(Clone, Debug)]
struct Location {
    common_dir: PathBuf,
    git_dir: PathBuf,
    checkout: PathBuf,
}

impl Location {
    /// A repository with no checkout stands in its git folder.
    fn of(repository: &Repository) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().at(path);
        Ok(Self {
            common_dir: real(repository.commondir())?,
            git_dir: real(repository.path())?,
            checkout: real(repository.workdir().unwrap_or(repository.path()))?,
        })
    }

    /// The user's git folder, if this is one of Briefdeck's workspaces.
    fn lender(&self) -> Option<PathBuf> {
        if is_ours(&self.git_dir) {
            return Some(self.common_dir.clone());
        }
        self.git_dir.join(WORKSPACE_MARK).exists().then_some(())?;
        let objects = std::fs::read(self.git_dir.join("objects/info/alternates")).ok()?;
        Some(super::command::path(objects.trim_ascii_end()).parent()?.to_owned())
    }

    fn is_bare(&self) -> bool {
        self.checkout == self.git_dir
    }
}

// By hand, so that the environment is never printed.
impl std::fmt::Debug for Repo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place.fmt(f)
    }
}

impl Repo {
    /// Finds the repository that `cwd` is in, running nothing. From inside a workspace it
    /// finds the user's checkout, which is where settings must come from.
    pub fn discover(cwd: &Path, env: Env) -> Result<Self> {
        let ceilings =
            env.get("GIT_CEILING_DIRECTORIES").into_iter().flat_map(std::env::split_paths);
        let found = Reader::find(cwd, RepositoryOpenFlags::empty(), ceilings.collect());
        let reader = found.map_err(|error| match error.code() {
            ErrorCode::NotFound => Error::NotARepository(cwd.to_owned()),
            _ => error.into(),
        })?;
        let mut place = Location::of(&reader.repository)?;
        if let Some(common_dir) = place.lender() {
            let first = checkouts(&common_dir).next();
            place = first.ok_or(Error::Bare(common_dir))?;
        }
        if place.is_bare() {
            return Err(Error::Bare(place.git_dir));
        }
        Ok(Self { place: Arc::new(place), env: Arc::new(env) })
    }

    /// The same repository, running git in another client's environment.
    #[must_use]
    pub fn with_env(&self, env: Env) -> Self {
        Self { place: self.place.clone(), env: Arc::new(env) }
    }

    /// The git folder that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.place.common_dir
    }

    /// The root of the user's worktree.
    pub fn checkout(&self) -> &Path {
        &self.place.checkout
    }

    /// Opens the repository once for many reads. Each read on `Repo` opens it anew.
    pub fn reader(&self) -> Result<Reader> {
        // The checkout may be a linked worktree that the user has removed since.
        Reader::open(self.git_dir()).or_else(|_| Reader::open(self.common_dir()))
    }

    /// The branch that is checked out, which has at least one commit.
    pub fn current_branch(&self) -> Result<String> {
        let reader = self.reader()?;
        let branch = reader.head_branch()?.ok_or(Error::Detached)?;
        reader.tip(&branch)?.map(|_| branch).ok_or(Error::NoCommit)
    }

    pub fn is_on(&self, branch: &str) -> bool {
        self.current_branch().is_ok_and(|current| current == branch)
    }

    /// Keeps `commit` from garbage collection, as `refs/briefdeck/<suffix>`.
    pub async fn keep(&self, suffix: &str, commit: &Oid) -> Result<()> {
        let name = format!("refs/briefdeck/{suffix}");
        self.git().args(["update-ref", "--no-deref", &name, commit.as_str()]).run().await.map(drop)
    }

    /// Makes a branch that does not exist yet, and checks nothing out.
    pub async fn create_branch(&self, name: &str, commit: &Oid) -> Result<()> {
        let full = branch_ref(name)?;
        if self.tip(name)?.is_some() {
            return Err(Error::BranchExists(name.to_owned()));
        }
        self.git().args(["update-ref", &full, commit.as_str(), ""]).run().await.map(drop)
    }

    /// Deletes a branch, merged or not, unless it is checked out.
    pub async fn delete_branch(&self, name: &str) -> Result<()> {
        branch_ref(name)?;
        self.git().args(["branch", "--quiet", "-D", "--", name]).run().await.map(drop)
    }

    /// The address of `origin`, or else of the first remote, as it is configured.
    pub fn remote_url(&self) -> Result<Option<String>> {
        let reader = self.reader()?;
        Ok(reader.remote()?.and_then(|remote| reader.setting(&format!("remote.{remote}.url"))))
    }

    /// In a partial clone, fetches what a diff of the two commits needs.
    pub async fn fetch_missing(&self, base: &Oid, new: &Oid) -> Result<()> {
        if !self.reader()?.is_partial()? {
            return Ok(());
        }
        // Counting lines makes git fetch the blobs, in one batch.
        let count = ["diff-tree", "-r", "--shortstat", base.as_str(), new.as_str()];
        self.git().args(count).run_within(NETWORK_LIMIT).await
    }

    /// The command that prints a patch for `git apply`: exact in any encoding, with binary files,
    /// and of any size. [`Reader::patch`] is the one to show.
    pub fn exact_patch(
        &self,
        base: &Oid,
        new: &Oid,
        whitespace: Whitespace,
        paths: &[String],
    ) -> tokio::process::Command {
        let diff = ["diff-tree", "--binary", "--find-renames", base.as_str(), new.as_str()];
        self.git()
            .settings(["core.quotePath=false"])
            .args(diff)
            .args((whitespace == Whitespace::Ignored).then_some("--ignore-all-space"))
            .arg("--")
            .args(paths.iter().map(|path| format!(":(top,literal){path}")))
            .into_command()
    }

    pub(crate) fn remote(&self) -> Result<String> {
        self.reader()?.remote()?.ok_or(Error::NoRemote)
    }

    pub(crate) fn fetch_command(&self) -> Git {
        self.git()
            .args(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"])
            .args(["--no-recurse-submodules", "--no-prune"])
    }

    /// The user's hooks. A relative `core.hooksPath` is taken from the checkout: there it has its
    /// ignored helper files, and no Worker has edited it.
    pub(crate) async fn hooks_dir(&self) -> Result<PathBuf> {
        let ask = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let answer = Git::plain(&self.env, self.cwd()).args(ask).run().await?;
        Ok(super::command::path(answer.trim_ascii_end()))
    }

    /// The repository whose git folder is `git_dir`, for its objects and refs.
    pub(crate) fn sibling(&self, git_dir: &Path) -> Self {
        let dir = || git_dir.to_owned();
        self.at(Location { common_dir: dir(), git_dir: dir(), checkout: dir() })
    }

    fn at(&self, place: Location) -> Self {
        Self { place: Arc::new(place), env: self.env.clone() }
    }

    /// Every checkout of the user's, this one first.
    pub(crate) fn checkouts(&self) -> impl Iterator<Item = Self> {
        let others = checkouts(self.common_dir()).filter(|place| place.git_dir != self.git_dir());
        let this = self.git_dir().exists().then(|| self.clone());
        this.into_iter().chain(others.map(|place| self.at(place)))
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.place.git_dir
    }

    pub(crate) fn env(&self) -> &Env {
        &self.env
    }

    pub(crate) fn git(&self) -> Git {
        let git = Git::new(&self.env, self.cwd());
        if self.place.is_bare() {
            // A submodule's `core.worktree` may name a folder that is gone.
            return git.env("GIT_DIR", self.git_dir()).env("GIT_WORK_TREE", self.git_dir());
        }
        git
    }

    pub(crate) fn cwd(&self) -> &Path {
        if self.checkout().exists() { self.checkout() } else { self.common_dir() }
    }
}

/// The main worktree and the linked ones, less Briefdeck's own and those whose folder is gone.
fn checkouts(common_dir: &Path) -> impl Iterator<Item = Location> + use<> {
    let linked = disk::children(&common_dir.join("worktrees")).filter(|dir| !is_ours(dir));
    std::iter::once(common_dir.to_owned())
        .chain(linked)
        .filter_map(|git_dir| Location::of(&Reader::open(&git_dir).ok()?.repository).ok())
        .filter(|place| !place.is_bare())
}

/// Whether a git folder belongs to a linked worktree of Briefdeck's, which the next supervisor upgrades.
fn is_ours(git_dir: &Path) -> bool {
    let name =
        git_dir.file_name().and_then(|name| name.to_str()?.strip_prefix(LINKED_WORKTREE_PREFIX));
    name.is_some_and(|name| uuid::Uuid::try_parse(name).is_ok())
}

pub(crate) fn branch_ref(name: &str) -> Result<String> {
    if name != "@" && git2::Branch::name_is_valid(name).unwrap_or(false) {
        return Ok(format!("refs/heads/{name}"));
    }
    Err(Error::BadBranchName(name.to_owned()))
}

/// Offers a [`Reader`]'s methods on [`Repo`], for a single read.
macro_rules! single_reads {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        impl Repo {$(
            #[doc = concat!("See [`Reader::", stringify!($name), "`].")]
            pub fn $name(&self, $($arg: $type),*) -> Result<$result> {
                self.reader()?.$name($($arg),*)
            }
        )*}
    };
}

single_reads! {
    tip(branch: &str) -> Option<Oid>;
    resolve(revision: &str) -> Oid;
    tree_of(commit: &Oid) -> Oid;
    parent(commit: &Oid) -> Option<Oid>;
    message(commit: &Oid) -> String;
    is_ancestor(ancestor: &Oid, descendant: &Oid) -> bool;
    merge_base(one: &Oid, other: &Oid) -> Option<Oid>;
    commits_between(from: &Oid, to: &Oid) -> Vec<Oid>;
    files(commit: &Oid) -> Vec<String>;
    changes(base: &Oid, new: &Oid) -> Vec<Change>;
    patch(base: &Oid, new: &Oid) -> String;
}
