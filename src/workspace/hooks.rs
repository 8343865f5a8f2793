//! The commit that lands, through the user's hooks.
//!
//! Hooks run in the workspace's own repository, which is on the target with the work staged. So they
//! see what they would if the person committed there, and cannot write the checkout. The commit
//! itself is made afterwards and outside, where the signing key is.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::worktree::Committer;
use super::{Result, Workspace};
use crate::git::{self, At, Oversight, disk};
use crate::process::{self, Exit, Spec};
use crate::task::Oid;

const HOOKS_BEFORE: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

/// What `git commit` does up to the commit. The arguments are files to hide from `git add`.
const BEFORE_COMMIT: &str = r#"
set -e
export GIT_INDEX_FILE="$PWD/.git/index" GIT_EDITOR=:
for file; do git update-index --skip-worktree -- "$file" 2>/dev/null || :; done
git hook run --ignore-missing pre-commit
git hook run --ignore-missing prepare-commit-msg -- .git/COMMIT_EDITMSG message
git hook run --ignore-missing commit-msg -- .git/COMMIT_EDITMSG
git write-tree --missing-ok > .git/COMMIT_TREE
"#;

/// A signer is slow only while it waits for a passphrase or a touch.
const SIGNER_LIMIT: Duration = Duration::from_secs(60);

/// How much of a hook's output is kept.
const OUTPUT_BYTES: usize = 16 * 1024;

/// Whether a person has read the work that hooks may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Hooks have the user's logins, and may write their home folder.
    Reviewed,
    /// Hooks are confined like checks.
    Unread,
}

pub struct Committed {
    pub commit: Oid,
    /// [`Workspace::after_landing`] has something to run.
    pub has_post_commit: bool,
}

/// Where the user's hooks are.
enum HookFolder {
    /// In the git folder, from where they are copied.
    Private(PathBuf),
    /// At this path in the tree, such as husky's `.husky/_`.
    InTree(PathBuf),
    Elsewhere(PathBuf),
}

impl Workspace {
    /// Commits `tree` on `onto` as the user would. A refusal is [`git::Error::CommitRefused`].
    pub async fn commit(
        &self,
        onto: &Oid,
        tree: &Oid,
        message: &str,
        trust: Trust,
    ) -> Result<Committed> {
        let committer = self.worktree.committer().await?;
        let message = &self.secrets().publishable(message);
        let (tree, message) =
            if HOOKS_BEFORE.iter().any(|hook| self.has_hook(&committer, onto, hook)) {
                self.run_hooks_before(&committer, (onto, tree), message, trust).await?
            } else {
                (tree.clone(), message.to_owned())
            };
        let oversight = Oversight {
            owner: self.owner,
            log: self.open_log("commit", Some("committing"))?,
            limit: self.settings().check_timeout.min(SIGNER_LIMIT),
        };
        let commit =
            self.worktree.commit_as(&committer, (onto, &tree), &message, oversight).await?;
        Ok(Committed { commit, has_post_commit: self.has_hook(&committer, onto, "post-commit") })
    }

    /// Runs `post-commit` for a commit that has landed.
    pub async fn after_landing(&self, commit: &Oid, trust: Trust) -> Result<()> {
        let committer = self.worktree.committer().await?;
        self.stage_with_hooks(&committer, (commit, commit), trust).await?;
        self.run_hook_script("git hook run --ignore-missing post-commit", &[], trust).await
    }

    /// The tree and the message as the hooks leave them.
    async fn run_hooks_before(
        &self,
        committer: &Committer,
        (onto, tree): (&Oid, &Oid),
        message: &str,
        trust: Trust,
    ) -> Result<(Oid, String)> {
        let hidden = self.stage_with_hooks(committer, (onto, tree), trust).await?;
        let message_file = self.worktree.git_dir().join("COMMIT_EDITMSG");
        disk::replace(&message_file, &git::command::message_bytes(message))?;
        self.run_hook_script(BEFORE_COMMIT, &hidden, trust).await?;
        let made = Oid::new(self.read_text(".git/COMMIT_TREE").unwrap_or_default().trim());
        if made != *tree {
            self.worktree.take_tree(&made, tree).await?;
            self.require_only_formatting(onto, tree, &made)?;
        }
        match self.read_text(&message_file).filter(|message| !message.trim().is_empty()) {
            Some(message) => Ok((made, message)),
            None => Err(refused("a hook emptied the commit message".to_owned())),
        }
    }

    /// A hook may rewrite the work's own files. Anything more would land what nobody reviewed.
    fn require_only_formatting(&self, onto: &Oid, reviewed: &Oid, made: &Oid) -> Result<()> {
        let reader = self.repo().reader()?;
        let work = reader.deltas(onto, reviewed)?;
        let before: HashMap<_, _> = work.iter().map(|delta| (&delta.path, delta.old)).collect();
        for rewrite in reader.deltas(reviewed, made)? {
            let path = rewrite.path.display();
            let Some(&original) = before.get(&rewrite.path) else {
                return Err(refused(format!(
                    "a hook added a change to {path}, which is no part of the work"
                )));
            };
            if rewrite.new == original || rewrite.new.is_none() || rewrite.old.is_none() {
                return Err(refused(format!("a hook dropped the work's change to {path}")));
            }
        }
        Ok(())
    }

    /// Stages the work with the hooks in place. Returns the hooks' own files that the work changes:
    /// the target's versions judge it, and must not be staged in place of the work's.
    async fn stage_with_hooks(
        &self,
        committer: &Committer,
        (onto, tree): (&Oid, &Oid),
        trust: Trust,
    ) -> Result<Vec<PathBuf>> {
        // Hooks use the project's own tools. Where `setup` fails, this very commit may be what mends it.
        self.try_prepare(onto).await?;
        let mut settings = committer.settings.clone().portable();
        if trust == Trust::Unread {
            settings = settings.without_logins();
        }
        let folder = self.hook_folder(committer);
        match &folder {
            HookFolder::InTree(path) | HookFolder::Elsewhere(path) => {
                settings.push("core.hooksPath", &path.to_string_lossy());
            }
            HookFolder::Private(_) => {}
        }
        self.forget_what_was_built()?;
        self.worktree.stage(onto, tree, &settings).await?;
        let scripts = match folder {
            HookFolder::Elsewhere(_) => return Ok(Vec::new()),
            HookFolder::Private(hooks) => {
                copy_missing(&hooks, &self.worktree.git_dir().join("hooks"))?;
                return Ok(Vec::new());
            }
            HookFolder::InTree(path) => path,
        };
        // Husky's folder holds only stubs, which run the scripts beside it.
        let own =
            if scripts.ends_with("_") { scripts.parent().unwrap_or(&scripts) } else { &scripts };
        let deltas = self.repo().reader()?.deltas(onto, tree)?.into_iter();
        let changed: Vec<_> =
            deltas.map(|delta| delta.path).filter(|path| path.starts_with(own)).collect();
        for path in &changed {
            self.worktree.put_back(onto, path)?;
        }
        if disk::blocking_parent(self.root(), &scripts.join("hook")).is_none() {
            copy_missing(&self.repo().checkout().join(&scripts), &self.root().join(&scripts))?;
            self.hide_from_git_add(&[scripts.to_string_lossy().into_owned()])?;
        }
        Ok(changed)
    }

    async fn run_hook_script(
        &self,
        script: &str,
        arguments: &[PathBuf],
        trust: Trust,
    ) -> Result<()> {
        let mut argv: Vec<_> = ["/bin/sh", "-c", script, "sh"].map(String::from).into();
        argv.extend(arguments.iter().map(|path| path.to_string_lossy().into_owned()));
        let spec = match trust {
            Trust::Reviewed => self.spec_with_logins(argv),
            Trust::Unread => self.spec(argv, "", true),
        };
        let log = self.open_log("hook", Some("running the commit hooks"))?;
        let limit = self.settings().check_timeout;
        let exit = process::run(spec, &log, limit).await.at(self.root())?.exit;
        let output = process::tail(log.path(), OUTPUT_BYTES).at(log.path())?.trim().to_owned();
        match exit {
            Exit::Code(0) => Ok(()),
            Exit::TimedOut => {
                let seconds = limit.as_secs();
                Err(git::Error::TimedOut { command: "commit".to_owned(), seconds, output }.into())
            }
            _ if output.is_empty() => Err(refused("a hook failed without a word".to_owned())),
            Exit::Code(_) | Exit::Signal(_) => {
                let advice = self.advice_on("", &output).filter(|_| trust == Trust::Unread);
                Err(refused([output].into_iter().chain(advice).collect::<Vec<_>>().join("\n")))
            }
        }
    }

    fn spec_with_logins(&self, argv: Vec<String>) -> Spec {
        let mut confinement = self.confinement_with_logins();
        confinement.writable.extend(self.client_env().path("HOME"));
        let mut env = self.environment_for("");
        if let Some(socket) = self.client_env().path("SSH_AUTH_SOCK") {
            env.set("SSH_AUTH_SOCK", socket);
        }
        Spec { argv, cwd: self.location(), env, owner: self.owner, confinement: Some(confinement) }
    }

    fn has_hook(&self, committer: &Committer, onto: &Oid, hook: &str) -> bool {
        let is_in_folder = match self.hook_folder(committer) {
            HookFolder::Private(folder) | HookFolder::Elsewhere(folder) => {
                folder.join(hook).exists()
            }
            HookFolder::InTree(path) => {
                let on_target =
                    self.repo().reader().and_then(|reader| reader.entry(onto, &path.join(hook)));
                self.repo().checkout().join(path).join(hook).exists()
                    || on_target.is_ok_and(|it| it.is_some())
            }
        };
        // Newer gits also take hooks from their settings.
        is_in_folder || committer.settings.has_section("hook")
    }

    fn hook_folder(&self, committer: &Committer) -> HookFolder {
        let repo = self.repo();
        let folder = match committer.settings.get("core.hooksPath") {
            Some(path) => self.user_path(path),
            None => repo.common_dir().join("hooks"),
        };
        let folder = folder.canonicalize().unwrap_or(folder);
        match folder.strip_prefix(repo.checkout()) {
            _ if folder.starts_with(repo.common_dir()) => HookFolder::Private(folder),
            Ok(inner) => HookFolder::InTree(inner.to_owned()),
            Err(_) => HookFolder::Elsewhere(folder),
        }
    }
}

fn refused(why: String) -> super::Error {
    git::Error::CommitRefused(why).into()
}

/// Copies what `to` lacks. A relative link stays one if it leads somewhere here, as
/// `../../scripts/pre-commit` does, so that the hook finds this tree by its own path.
fn copy_missing(from: &Path, to: &Path) -> git::Result<()> {
    disk::make_folder(to)?;
    for source in disk::children(from) {
        let copy = to.join(source.file_name().unwrap_or_default());
        let link =
            fs::read_link(&source).ok().filter(|link| link.is_relative() && to.join(link).exists());
        match link {
            _ if disk::is_folder(&source) => copy_missing(&source, &copy)?,
            _ if disk::is_present(&copy) || !source.is_file() => {}
            Some(link) => symlink(link, &copy).at(&copy)?,
            None => fs::copy(&source, &copy).map(drop).at(&copy)?,
        }
    }
    Ok(())
}
