//! Remotes: which there are, and fetching from and pushing to them. None of the user's branches moves.

use std::collections::BTreeMap;

use super::command::{Git, NETWORK_LIMIT, message_bytes, text};
use super::config::GitConfig;
use super::error::Result;
use super::repo::{Repo, branch_ref};
use crate::task::Oid;

/// Two fetches of one branch would compete for its ref.
static FETCHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// A remote as it is configured.
pub struct GitRemote {
    pub name: String,
    pub url: String,
    pub push_url: Option<String>,
    /// `gh repo set-default` chose it.
    pub is_gh_default: bool,
}

/// What a push may do to the remote's branch.
#[derive(Clone, Copy)]
pub enum PushRule<'a> {
    /// Make it, or add commits to it.
    Extend,
    /// Make it, and fail if it exists.
    Create,
    /// Replace it, but only while it is at this commit.
    Replace(&'a Oid),
}

impl Repo {
    pub fn remotes(&self) -> Result<Vec<GitRemote>> {
        let reader = self.reader()?;
        let names = reader.repository.remotes()?;
        let remotes = names.iter_bytes().map(text).filter_map(|name| {
            let setting = |key| reader.setting(&format!("remote.{name}.{key}"));
            Some(GitRemote {
                url: setting("url")?,
                push_url: setting("pushurl"),
                is_gh_default: setting("gh-resolved").is_some_and(|choice| choice == "base"),
                name: name.clone(),
            })
        });
        Ok(remotes.collect())
    }

    /// The remote that a branch tracks, and its branch there.
    pub fn tracked(&self, branch: &str) -> Option<(String, String)> {
        let reader = self.reader().ok()?;
        let remote =
            reader.setting(&format!("branch.{branch}.remote")).filter(|name| name != ".")?;
        let merge = reader.setting(&format!("branch.{branch}.merge"))?;
        Some((remote, merge.strip_prefix("refs/heads/")?.to_owned()))
    }

    /// What the remote calls a local branch.
    pub fn remote_name_of(&self, branch: &str) -> String {
        self.tracked(branch).map_or_else(|| branch.to_owned(), |(_, name)| name)
    }

    /// The remote that the user has `git push` go to from a branch, or else `origin`.
    pub fn push_remote(&self, branch: &str) -> Result<String> {
        let reader = self.reader()?;
        let chosen = reader
            .setting(&format!("branch.{branch}.pushRemote"))
            .or_else(|| reader.setting("remote.pushDefault"));
        chosen.map_or_else(|| self.remote(), Ok)
    }

    /// Fetches a branch of `origin`, or else of the first remote, and returns its tip.
    pub async fn fetch(&self, branch: &str) -> Result<Oid> {
        self.fetch_from(&self.remote()?, branch).await
    }

    /// `remote` is a name or an address.
    pub async fn fetch_from(&self, remote: &str, branch: &str) -> Result<Oid> {
        let local = fetched_ref(branch);
        let _turn = FETCHING.lock().await;
        self.fetch_command()
            .args(["--", remote, &format!("+{}:{local}", branch_ref(branch)?)])
            .run_within(NETWORK_LIMIT)
            .await?;
        self.resolve(&local)
    }

    /// A remote branch's tip when Briefdeck last fetched it.
    pub fn last_fetched(&self, branch: &str) -> Option<Oid> {
        self.resolve(&fetched_ref(branch)).ok()
    }

    /// Takes a fetched branch out of `git log --all`.
    pub async fn forget_fetched(&self, branch: &str) -> Result<()> {
        self.git().args(["update-ref", "-d", &fetched_ref(branch)]).run().await.map(drop)
    }

    /// The remote's branches whose names start with `stem`, each with its tip.
    pub async fn remote_branches(&self, remote: &str, stem: &str) -> Result<BTreeMap<String, Oid>> {
        let pattern = format!("{}*", branch_ref(stem)?);
        let list = self.git().args(["ls-remote", "--heads", "--", remote, &pattern]);
        let listing = list.output_within(NETWORK_LIMIT).await?;
        let rows = listing.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(rows.map(|(tip, name)| (name.to_owned(), Oid::new(tip))).collect())
    }

    /// Pushes a commit to a remote's branch, through the user's hooks.
    pub async fn push(
        &self,
        remote: &str,
        commit: &Oid,
        branch: &str,
        rule: PushRule<'_>,
    ) -> Result<()> {
        let to = branch_ref(branch)?;
        let lease = match rule {
            PushRule::Extend => None,
            PushRule::Create => Some(format!("--force-with-lease={to}:")),
            PushRule::Replace(tip) => Some(format!("--force-with-lease={to}:{tip}")),
        };
        self.git()
            .with_hooks(&self.hooks_dir().await?)
            .args(["push", "--quiet", "--no-follow-tags"])
            .args(lease)
            .args(["--", remote, &format!("{commit}:{to}")])
            .run_within(NETWORK_LIMIT)
            .await
    }

    /// A merge commit under the user's name and signature. It runs no hook.
    pub async fn commit_merge(&self, tree: &Oid, parents: [&Oid; 2], message: &str) -> Result<Oid> {
        let settings = GitConfig::in_force(Git::plain(self.env(), self.cwd())).await?;
        self.git()
            .args(["commit-tree", tree.as_str()])
            .args(parents.into_iter().flat_map(|parent| ["-p", parent.as_str()]))
            .args(settings.is_on("commit.gpgSign").then_some("--gpg-sign"))
            .input(message_bytes(message))
            .oid()
            .await
    }
}

fn fetched_ref(branch: &str) -> String {
    format!("refs/briefdeck/fetched/{}", branch.replace('/', "%2F"))
}
