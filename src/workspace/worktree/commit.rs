//! The git side of a commit for a branch: the user's settings there, the tree that hooks see, and
//! the commit itself.

use std::fs;
use std::path::Path;

use super::{Keep, Worktree};
use crate::git::command::{Git, Oversight, joined};
use crate::git::patch::quoted;
use crate::git::{At, Error, GitConfig, Result, disk};
use crate::task::Oid;

/// The user's git, as it would be with one branch checked out.
pub struct Committer {
    pub settings: GitConfig,
    /// A git folder whose HEAD is the branch, if the checkout's is not.
    stand_in: Option<std::path::PathBuf>,
}

impl Worktree {
    /// `includeIf` asks where the git folder is and which branch it is on, so both must be true.
    pub(in crate::workspace) async fn committer(&self) -> Result<Committer> {
        let mut committer = Committer { settings: GitConfig::default(), stand_in: None };
        if let Some(branch) = self.branch.as_ref().filter(|branch| !self.repo.is_on(branch)) {
            let git_dir = self.private.join("on-branch");
            disk::make_folder(&git_dir)?;
            self.write_links(&git_dir, &format!("ref: refs/heads/{branch}"))?;
            committer.stand_in = Some(git_dir);
            // A reftable keeps HEAD in its tables.
            let switch = ["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")];
            self.as_user(&committer)
                .settings(["core.hooksPath=/dev/null"])
                .args(switch)
                .run()
                .await?;
        }
        committer.settings = GitConfig::in_force(self.as_user(&committer)).await?;
        Ok(committer)
    }

    /// Commits `tree` under the user's name and signature. It runs no hook, and touches no file here.
    pub(in crate::workspace) async fn commit_as(
        &self,
        committer: &Committer,
        (onto, tree): (&Oid, &Oid),
        message: &str,
        oversight: Oversight,
    ) -> Result<Oid> {
        let message = git2::message_prettify(message.replace('\0', ""), None)?;
        let file = self.private.join("message");
        disk::make_folder(&self.private)?;
        disk::replace(&file, message.as_bytes())?;
        let commit = self.as_user(committer).settings(crate::git::command::DURABLE);
        let commit =
            commit.args(["commit-tree", "-p", onto.as_str(), tree.as_str(), "-F"]).arg(&file);
        let signs = committer.settings.is_on("commit.gpgSign");
        match commit.args(signs.then_some("--gpg-sign")).run_overseen(oversight).await {
            Ok(output) => Ok(Oid::new(output.lines().last().unwrap_or_default())),
            Err(Error::Failed { output, .. }) => Err(Error::CommitRefused(output)),
            Err(other) => Err(other),
        }
    }

    /// Puts HEAD at `head` and the files and the index at `tree`, as they are just before a commit.
    pub(in crate::workspace) async fn stage(
        &self,
        head: &Oid,
        tree: &Oid,
        settings: &GitConfig,
    ) -> Result<()> {
        self.ensure_ours()?;
        Box::pin(self.check_out(&self.lock().await?, head, tree, &Keep::all_ignored())).await?;
        self.write_settings(settings)
    }

    /// Copies a tree that was made in the workspace into the user's repository, which has `known`.
    pub(in crate::workspace) async fn take_tree(&self, tree: &Oid, known: &Oid) -> Result<()> {
        let own_objects = quoted(&self.git_dir().join("objects").to_string_lossy());
        let pack = self.repo.git().env("GIT_ALTERNATE_OBJECT_DIRECTORIES", own_objects);
        let pack = pack.args(["pack-objects", "--quiet", "--revs", "--non-empty"]);
        let pack = pack.arg(joined("", &self.repo.common_dir().join("objects/pack/pack")));
        pack.input(format!("{tree}\n^{known}\n").into()).run().await.map(drop)
    }

    /// Writes the version of a file that `commit` has, if it has one, and keeps its mode.
    pub(in crate::workspace) fn put_back(&self, commit: &Oid, path: &Path) -> Result<()> {
        use std::os::unix::fs::PermissionsExt;
        let reader = self.repo.reader()?;
        let file = self.path.join(path);
        let (Some(entry), Some(content)) =
            (reader.entry(commit, path)?, reader.read(commit, &path.to_string_lossy())?)
        else {
            return Ok(());
        };
        if let Some(link) = disk::blocking_parent(&self.path, path) {
            disk::remove(&self.path.join(link))?;
        }
        file.parent().map_or(Ok(()), fs::create_dir_all).at(&file)?;
        disk::replace(&file, &content)?;
        let mode = crate::git::reader::mode_of(&entry) & 0o777;
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).at(&file)
    }

    fn as_user(&self, committer: &Committer) -> Git {
        let git = Git::plain(self.repo.env(), self.repo.cwd());
        match &committer.stand_in {
            Some(git_dir) => git.env("GIT_DIR", git_dir),
            None => git,
        }
    }
}
