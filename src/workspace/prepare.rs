//! Making a workspace what a fresh clone of one commit would be after `setup`, without making one.
//!
//! Only two things outlive a reset: what `setup` made, while its inputs and the files themselves are
//! unchanged, and the work of compilers that they check against the sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Watch};
use super::inventory::{self, Inventory};
use super::rewrites::Rewrites;
use super::worktree::Keep;
use super::{Error, Execution, Result, Workspace, WorkspaceUse, own_work};
use crate::git::command::shown;
use crate::git::{At, disk};
use crate::process::Exit;
use crate::syntax::toolchain;
use crate::task::Oid;

#[derive(Debug)]
pub struct FailedSetup {
    pub command: String,
    pub execution: Execution,
}

/// What `setup` last did in a workspace.
#[derive(Default, Serialize, Deserialize)]
struct Preparation {
    setup: Vec<String>,
    /// The commit that it ran on, if it ran to its end.
    commit: Option<Oid>,
    inputs: Inputs,
    output: SetupOutput,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SetupOutput {
    /// The untracked paths that it made, and the build caches that were there.
    made: Vec<String>,
    /// The tracked and included files that it changed or removed.
    rewritten: Vec<String>,
}

impl Workspace {
    /// Makes the workspace exactly `commit`, with included files and what `setup` makes.
    pub async fn prepare(&self, commit: &Oid) -> Result<()> {
        self.try_prepare(commit).await?.map_or(Ok(()), |failed| Err(Error::Setup(failed.into())))
    }

    /// Like [`Self::prepare`], for work that can go on after `setup` has failed.
    pub async fn try_prepare(&self, commit: &Oid) -> Result<Option<FailedSetup>> {
        self.series().begin(None);
        let last = self.preparation();
        let has_same_setup = last.setup == self.settings().setup;
        let is_ready = has_same_setup
            && self.makes_the_same_of(&last, commit)
            && Box::pin(self.reset_keeping(commit, &last.output, true)).await?.is_some()
            && last.inputs.outside == self.stamp_of_outside().await?;
        if !is_ready {
            self.forget_setup()?;
            let nothing = SetupOutput::default();
            let caches = Box::pin(self.reset_keeping(commit, &nothing, has_same_setup)).await?;
            let caches = caches.unwrap_or_default();
            if let Some(failed) = Box::pin(self.set_up(commit, caches, last.inputs)).await? {
                return Ok(Some(failed));
            }
        }
        self.series().begin(Some(commit));
        Ok(None)
    }

    /// Undoes what a check did to the tree, and keeps what it built in ignored files.
    pub async fn undo_edits(&self, commit: &Oid) -> Result<()> {
        let output = self.preparation().output;
        let keep = Keep::ignored(|path| !toolchain::is_bytecode(path));
        self.reset(commit, keep.and(output.made.clone())).await?;
        self.put_back(&output).await
    }

    /// Makes the next [`Self::prepare`] run setup.
    pub fn forget_setup(&self) -> Result<()> {
        disk::remove(&self.worktree.inventory_file())?;
        let last = self.preparation();
        if last.commit.is_none() {
            return Ok(());
        }
        self.record(&Preparation { commit: None, output: SetupOutput::default(), ..last })
    }

    /// For when files other than those of the prepared commit may be built here.
    pub(super) fn forget_what_was_built(&self) -> Result<()> {
        Ok(disk::remove(&self.built_record())?)
    }

    /// Resets, keeps `output` and perhaps the build caches, and sweeps both. Gives the caches, or
    /// nothing if some of what `setup` made has been changed.
    async fn reset_keeping(
        &self,
        commit: &Oid,
        output: &SetupOutput,
        keeps_caches: bool,
    ) -> Result<Option<Vec<String>>> {
        let found = Arc::new(Mutex::new(Vec::new()));
        let caches = found.clone();
        let is_kept = move |path: &str| {
            let is_kept = keeps_caches && toolchain::is_build_cache(path);
            caches
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(is_kept.then(|| path.to_owned()));
            is_kept
        };
        self.reset(commit, Keep::ignored(is_kept).and(output.made.clone())).await?;
        self.put_back(output).await?;
        let caches = found.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let paths = output.made.iter().chain(&output.rewritten).chain(&caches);
        let paths: Vec<_> = paths.unique().cloned().collect();
        let mut is_intact = true;
        if !paths.is_empty() {
            let changed = self.changed_since_built(commit);
            let root = self.location();
            let file = self.worktree.inventory_file();
            is_intact = disk::blocking(move || {
                own_work::remove_doubtful(&root, &paths, changed.as_deref())?;
                Inventory::load(&file).sweep(&root, &paths)
            })
            .await?;
        }
        disk::replace(&self.built_record(), commit.as_str().as_bytes())?;
        Ok(is_intact.then_some(caches))
    }

    /// Runs `setup` on a clean tree with these build `caches`, and records what it read and made.
    async fn set_up(
        &self,
        commit: &Oid,
        caches: Vec<String>,
        earlier: Inputs,
    ) -> Result<Option<FailedSetup>> {
        self.forget_home()?;
        let setup = self.settings().setup.clone();
        if setup.is_empty() {
            return Ok(disk::remove(&self.record_path()).map(|()| None)?);
        }
        // Until it ends, what it reads is unknown.
        self.record(&Preparation { setup: setup.clone(), ..Preparation::default() })?;
        let is_warm = !caches.is_empty();
        let root = self.location();
        self.link_known_neighbours(&setup.join("\n"));
        let outside = self.stamp_of_outside().await?;
        let watch = disk::blocking(move || Ok(Watch::start(&root, &caches, outside))).await?;
        let failed = self.run_all(&setup).await?;
        let (mut inputs, written) = disk::blocking(move || Ok(watch.finish())).await?;
        let output = self.take_output(commit, written).await?;
        if is_warm {
            // With a warm cache a build reads less than it depends on.
            inputs.add(earlier);
        }
        let commit = failed.is_none().then(|| commit.clone());
        self.record(&Preparation { setup, commit, inputs, output })?;
        Ok(failed)
    }

    async fn run_all(&self, setup: &[String]) -> Result<Option<FailedSetup>> {
        let timeout = self.settings().check_timeout.max(self.settings().worker_timeout);
        for command in setup {
            let execution = self.run_setup(command, timeout).await?;
            if execution.exit != Exit::Code(0) {
                return Ok(Some(FailedSetup { command: command.clone(), execution }));
            }
        }
        Ok(None)
    }

    /// Lists what `setup` has left, and leaves the workspace as every later reset will.
    async fn take_output(&self, commit: &Oid, mut written: Vec<String>) -> Result<SetupOutput> {
        if self.purpose == WorkspaceUse::Work {
            // There it would pass for a Worker's edit that no snapshot can carry.
            written.retain(|path| !self.is_in_submodule(path));
        }
        let included = self.worktree.included();
        let strays = self.worktree.strays().await?.into_iter();
        let strays = strays.filter(|path| !toolchain::is_bytecode(path));
        let mut made: Vec<_> =
            strays.flat_map(|path| apart_from(&included, self.root(), path.as_ref())).collect();
        let rewrites = self.rewrites();
        let saved = disk::blocking(move || rewrites.save(written)).await?;
        self.reset(commit, Keep::ignored(toolchain::is_build_cache).and(made.clone())).await?;

        let rewrites = self.rewrites();
        let root = self.location();
        let file = self.worktree.inventory_file();
        let list = move || {
            made.extend(own_work::generated(&root, &made));
            Inventory::take(&root, &made)?.save(&file)?;
            Ok(SetupOutput { made, rewritten: rewrites.that_differ(saved) })
        };
        let output = disk::blocking(list).await?;
        self.put_back(&output).await?;
        Ok(output)
    }

    /// After a reset, brings back what `setup` did to tracked files, and keeps it out of the work.
    async fn put_back(&self, output: &SetupOutput) -> Result<()> {
        if self.purpose == WorkspaceUse::Work && !output.made.is_empty() {
            self.hide_from_git_add(&output.made)?;
        }
        if output.rewritten.is_empty() {
            return Ok(());
        }
        let rewrites = self.rewrites();
        let root = self.location();
        let file = self.worktree.inventory_file();
        let paths = output.rewritten.clone();
        let restore = move || {
            rewrites.restore(&paths)?;
            Inventory::load(&file).with(&root, &paths).save(&file)
        };
        Ok(disk::blocking(restore).await?)
    }

    /// Has the workspace's own git ignore these paths, so that `git add -A` passes them over.
    pub(super) fn hide_from_git_add(&self, paths: &[String]) -> Result<()> {
        let file = self.worktree.git_dir().join("info/exclude");
        let mut text = self.read_text(&file).unwrap_or_default();
        for path in paths.iter().filter(|path| !path.contains('\n')) {
            text += "\n/";
            for letter in path.chars() {
                text.extend(r"\*?[ ".contains(letter).then_some('\\'));
                text.push(letter);
            }
        }
        Ok(disk::replace(&file, (text + "\n").as_bytes())?)
    }

    /// Whether `setup` would make of `commit` what it made last time.
    fn makes_the_same_of(&self, last: &Preparation, commit: &Oid) -> bool {
        let Some(old) = last.commit.as_ref().filter(|_| self.worktree.exists()) else {
            return false;
        };
        let differ = |reader| last.inputs.differ(&last.setup, &reader, old, commit);
        !self.repo().reader().and_then(differ).unwrap_or(true)
    }

    /// The paths at which `commit` differs from what was last built here, if that is known.
    fn changed_since_built(&self, commit: &Oid) -> Option<Vec<PathBuf>> {
        let built = Oid::new(fs::read_to_string(self.built_record()).ok()?);
        let deltas = self.repo().reader().ok()?.deltas(&built, commit).ok()?;
        Some(deltas.into_iter().map(|delta| delta.path).collect())
    }

    fn is_in_submodule(&self, path: &str) -> bool {
        let folders = Path::new(path).ancestors().skip(1);
        let mut folders = folders.filter(|folder| !folder.as_os_str().is_empty());
        folders.any(|folder| disk::is_present(&self.root().join(folder).join(".git")))
    }

    /// A stamp of the inputs that no commit has: included files, and neighbouring folders.
    async fn stamp_of_outside(&self) -> Result<u64> {
        let included = self.worktree.included().into_iter();
        let mut paths: Vec<_> = included.map(|file| self.repo().checkout().join(file)).collect();
        paths.extend(self.linked_neighbours().into_iter().sorted());
        Ok(disk::blocking(move || Ok(inventory::stamp_of_sources(&paths))).await?)
    }

    async fn reset(&self, commit: &Oid, keep: Keep) -> Result<()> {
        self.worktree.reset(commit, keep).await?;
        self.worktree.copy_included(self.repo().checkout()).await?;
        self.make_build_folder()
    }

    fn preparation(&self) -> Preparation {
        serde_json::from_slice(&fs::read(self.record_path()).unwrap_or_default())
            .unwrap_or_default()
    }

    fn record(&self, preparation: &Preparation) -> Result<()> {
        let file = self.record_path();
        let json = serde_json::to_vec(preparation).map_err(Into::into).at(&file)?;
        Ok(disk::replace(&file, &json)?)
    }

    fn rewrites(&self) -> Rewrites {
        Rewrites { root: self.location(), store: self.records.join("rewritten") }
    }

    fn record_path(&self) -> PathBuf {
        self.records.join("setup.json")
    }

    fn built_record(&self) -> PathBuf {
        self.records.join("built")
    }
}

/// The untracked `path`, or the parts of it that hold none of the `included` files.
fn apart_from(included: &BTreeSet<PathBuf>, root: &Path, path: &Path) -> Vec<String> {
    match included.range(path.to_owned()..).next() {
        Some(file) if file == path => Vec::new(),
        Some(file) if file.starts_with(path) && disk::is_folder(&root.join(path)) => {
            let inner = disk::children(&root.join(path));
            let inner = inner.map(|child| path.join(child.file_name().unwrap_or_default()));
            inner.flat_map(|child| apart_from(included, root, &child)).collect()
        }
        _ => vec![shown(path)],
    }
}
