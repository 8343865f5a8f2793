//! The way from this repository to GitHub. Approvals, `ship` and the batches all take it.

use itertools::Itertools;

use crate::api::{Error, Home, Result};
use crate::engine::Caller;
use crate::forge::github::{self, GithubClient, NewPull, OnWait, Pull};
use crate::git::{self, GitRemote, PushRule};
use crate::task::{Oid, Remotes};
use crate::{config, forge};

/// The most characters of a title that go into a branch's name.
const SLUG_LENGTH: usize = 40;
/// What `gh` and most guides call the project that `origin` is a fork of.
const UPSTREAM: &str = "upstream";

pub struct Outlet {
    pub github: GithubClient,
    pub remotes: Remotes,
    caller: Caller,
}

impl Outlet {
    /// The repository that the settings name, or else `origin`'s. No request is made.
    pub fn of_origin(caller: &Caller, notice: OnWait) -> Result<Self> {
        let named = caller.repo.remote_url()?.and_then(|url| repository_at(caller, &url));
        let repository = caller.settings.github.repo.clone().or(named);
        let push = caller.repo.reader()?.remote()?.unwrap_or_default();
        let remotes = Remotes {
            repository: repository.ok_or_else(|| unknown_repository(caller))?,
            fetch: Some(push.clone()),
            push,
            fork_owner: None,
        };
        Ok(Self::at(caller, remotes, notice))
    }

    /// Where work for the local branch `target` is proposed, which may be from a fork.
    pub async fn find(caller: &Caller, target: &str, notice: OnWait) -> Result<Self> {
        let all = caller.repo.remotes()?;
        let push = caller.repo.push_remote(target)?;
        let own = all.iter().find(|remote| remote.name == push).ok_or(git::Error::NoRemote)?;
        let own_name = repository_at(caller, own.push_url.as_ref().unwrap_or(&own.url));
        let base = base_remote(caller, &all, own, target).await?;
        let repository = caller.settings.github.repo.clone();
        let repository = repository.or_else(|| repository_at(caller, &base.url));
        let repository = repository.ok_or_else(|| unknown_repository(caller))?;

        let client = client_for(caller, &repository, Box::new(drop));
        let present_name = client.record().await?.full_name;
        let fork_owner = match own_name.filter(|name| !name.eq_ignore_ascii_case(&repository)) {
            // Two names may be one repository, which has been renamed.
            Some(name) => {
                let fork = client_for(caller, &name, Box::new(drop)).record().await?.full_name;
                (fork != present_name).then(|| owner(&fork))
            }
            None if own.url != base.url && repository_at(caller, &own.url).is_none() => {
                Some(client.login().await?)
            }
            None => None,
        };
        let is_forks = repository_at(caller, &base.url)
            .is_some_and(|name| fork_owner.is_some() && !name.eq_ignore_ascii_case(&repository));
        let fetch = (!is_forks).then(|| base.name.clone());
        Ok(Self::at(caller, Remotes { repository, fetch, push, fork_owner }, notice))
    }

    pub fn at(caller: &Caller, remotes: Remotes, notice: OnWait) -> Self {
        let mut github = client_for(caller, &remotes.repository, notice);
        github.is_outsider = remotes.fork_owner.is_some();
        Self { github, remotes, caller: caller.clone() }
    }

    /// Fetches a branch that a pull request is to go onto, and returns its tip.
    pub async fn fetch_base(&self, branch: &str) -> Result<Oid> {
        let source = self.base_source()?;
        let repo = &self.caller.repo;
        let error = match repo.fetch_from(&source, branch).await {
            Ok(tip) => return Ok(tip),
            Err(error) => error,
        };
        match repo.remote_branches(&source, branch).await {
            Ok(found) if !found.contains_key(branch) => Err(Error::refused(format!(
                "GitHub has no branch `{branch}` for a pull request to go onto. Push it, or choose \
                 another branch."
            ))),
            _ => Err(error.into()),
        }
    }

    /// Fetches a branch that was pushed, and returns its tip.
    pub async fn fetch_head(&self, branch: &str) -> Result<Oid> {
        Ok(self.caller.repo.fetch_from(&self.head_source()?, branch).await?)
    }

    /// The tip of a branch where branches are pushed, if it is there.
    pub async fn pushed_tip(&self, branch: &str) -> Result<Option<Oid>> {
        Ok(self.caller.repo.remote_branches(&self.head_source()?, branch).await?.remove(branch))
    }

    /// A name by the `branch` setting that neither this repository, the remote nor `reserved` has.
    pub async fn free_branch(
        &self,
        title: &str,
        task: &str,
        reserved: &[String],
    ) -> Result<String> {
        let stem = branch_stem(&self.caller.settings.github, title, task);
        let pushed = self.caller.repo.remote_branches(&self.head_source()?, &stem).await?;
        first_free(&stem, |name| {
            let is_local = self.caller.repo.tip(name)?.is_some();
            Ok(is_local || pushed.contains_key(name) || reserved.iter().any(|other| other == name))
        })
    }

    pub async fn push(&self, commit: &Oid, branch: &str, rule: PushRule<'_>) -> Result<()> {
        Ok(self.caller.repo.push(&self.remotes.push, commit, branch, rule).await?)
    }

    /// Opens a pull request for a pushed branch, within the template that `base_tip` has.
    pub async fn open(&self, new: NewPull<'_>, base_tip: &Oid) -> forge::Result<Pull> {
        let template = self.template(base_tip).await.unwrap_or_default();
        self.github.open_pull(new, self.remotes.fork_owner.as_deref(), &template).await
    }

    async fn template(&self, commit: &Oid) -> Option<String> {
        let paths = self.caller.repo.files(commit).ok()?;
        let file =
            self.caller.repo.file_at(commit, github::template_among(&paths)?).await.ok()??;
        Some(String::from_utf8_lossy(&file).into_owned())
    }

    /// A remote fetches from its `url`, which need not be where it pushes.
    fn head_source(&self) -> Result<String> {
        let remote = self.push_remote()?;
        Ok(remote.push_url.unwrap_or(remote.name))
    }

    /// With no remote of its own, the project is reached as its fork is.
    fn base_source(&self) -> Result<String> {
        if let Some(remote) = &self.remotes.fetch {
            return Ok(remote.clone());
        }
        let url = self.push_remote()?.url;
        let fork = repository_at(&self.caller, &url).unwrap_or_default();
        Ok(url.replacen(&fork, &self.remotes.repository, 1))
    }

    fn push_remote(&self) -> Result<GitRemote> {
        let mut remotes = self.caller.repo.remotes()?.into_iter();
        Ok(remotes.find(|remote| remote.name == self.remotes.push).ok_or(git::Error::NoRemote)?)
    }
}

/// The remote of the repository that pull requests go to.
async fn base_remote<'a>(
    caller: &Caller,
    all: &'a [GitRemote],
    own: &'a GitRemote,
    target: &str,
) -> Result<&'a GitRemote> {
    let called = |name: &str| all.iter().find(|remote| remote.name == name);
    let setting = caller.settings.github.repo.as_deref();
    let is_set = |remote: &&GitRemote| {
        let name = repository_at(caller, &remote.url);
        name.zip(setting).is_some_and(|(name, setting)| name.eq_ignore_ascii_case(setting))
    };
    let tracked = caller.repo.tracked(target).and_then(|(remote, _)| called(&remote));
    let chosen = (all.iter().find(is_set))
        .or_else(|| all.iter().find(|remote| remote.is_gh_default))
        .or(tracked.filter(|remote| remote.name != own.name));
    if let Some(remote) = chosen {
        return Ok(remote);
    }
    let Some(upstream) = called(UPSTREAM) else { return Ok(called("origin").unwrap_or(own)) };
    // A team's own copy of a project has an `upstream` too, and its work must not go there.
    let contributes = match repository_at(caller, &own.url).filter(|_| setting.is_none()) {
        Some(name) => client_for(caller, &name, Box::new(drop)).record().await?.is_personal_fork(),
        None => setting.is_some(),
    };
    Ok(if contributes { upstream } else { own })
}

fn client_for(caller: &Caller, repository: &str, notice: OnWait) -> GithubClient {
    let secrets = Home::of(&caller.repo).workspaces().secrets(&caller.repo);
    GithubClient::new(repository, &caller.settings.github, &caller.env, secrets, notice)
}

fn repository_at(caller: &Caller, url: &str) -> Option<String> {
    let name = github::repository_at(url, github::host(&caller.env));
    name.filter(|name| config::is_repository(name)).map(str::to_owned)
}

fn unknown_repository(caller: &Caller) -> Error {
    Error::input(format!(
        "Cannot tell which repository on {} this is. Set `repo = \"owner/name\"` under [github] \
         in {}, and GH_HOST for GitHub Enterprise.",
        github::host(&caller.env),
        config::PATH
    ))
}

fn owner(repository: &str) -> String {
    repository.split('/').next().unwrap_or_default().to_owned()
}

/// The `branch` setting, filled in.
pub fn branch_stem(settings: &config::Github, title: &str, task: &str) -> String {
    let title: String = title.to_lowercase().chars().take(SLUG_LENGTH).collect();
    let slug =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let slug = if slug.is_empty() { "work" } else { &slug };
    settings.branch.replace("{title}", slug).replace("{task}", task)
}

/// `stem`, with a number after it if that is taken.
pub fn first_free(stem: &str, is_taken: impl Fn(&str) -> Result<bool>) -> Result<String> {
    let mut name = stem.to_owned();
    let mut number = 1;
    while is_taken(&name)? {
        number += 1;
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

impl From<forge::Error> for Error {
    fn from(error: forge::Error) -> Self {
        Self::refused(error)
    }
}
