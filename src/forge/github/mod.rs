//! One repository on GitHub.
//!
//! Only `gh api` is used, because the other commands of `gh` send queries that differ by version.
//! Nothing here can edit a body or approve a pull request.

mod ci;
mod http;
mod items;
mod pulls;
mod reviews;
mod template;
mod text;

use std::collections::HashMap;
use std::fmt::Display;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Mutex;

pub use ci::{Ci, CiFailure};
pub use http::OnWait;
pub use items::{Issue, IssueChange, IssueComment, IssueEvent, Pull, Repository, User};
pub use pulls::{MergeOutcome, NewPull};
pub use reviews::{PullReviews, ReviewRemark};
pub use template::template_among;
pub use text::{closed_by, defused, repository_at};

use self::http::Http;
use self::text::encoded;
use super::{Error, Result};
use crate::config;
use crate::process::{Env, Secrets};

/// GitHub refuses a title of more characters.
const LONGEST_TITLE: usize = 256;

pub struct GithubClient {
    /// As `owner/name`.
    repository: String,
    http: Http,
    /// Masked in all that is published.
    secrets: Secrets,
    /// Whether each login that was asked about has write permission.
    writers: Mutex<HashMap<String, bool>>,
    /// The account contributes from a fork, so GitHub will not tell it who has write permission.
    pub is_outsider: bool,
}

/// The host that `gh` talks to.
pub fn host(env: &Env) -> &str {
    env.get("GH_HOST").filter(|host| !host.is_empty()).unwrap_or("github.com")
}

impl GithubClient {
    /// `repository` has passed [`config::is_repository`]. No request is made.
    pub fn new(
        repository: &str,
        settings: &config::Github,
        env: &Env,
        secrets: Secrets,
        notice: OnWait,
    ) -> Self {
        Self {
            repository: repository.to_owned(),
            http: Http::new(env, settings.write_pause, notice),
            secrets,
            writers: Mutex::default(),
            is_outsider: false,
        }
    }

    pub async fn record(&self) -> Result<Repository> {
        self.about().await
    }

    pub async fn default_branch(&self) -> Result<String> {
        Ok(self.record().await?.default_branch)
    }

    /// The account that requests are made as.
    pub async fn login(&self) -> Result<String> {
        Ok(self.http.get::<User>("user").await?.login)
    }

    /// The part of the repository's own record that `T` reads.
    async fn about<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        self.http.get(&format!("repos/{}", self.repository)).await
    }

    pub async fn has_branch(&self, name: &str) -> Result<bool> {
        let path = self.path(format_args!("git/ref/heads/{name}"));
        Ok(existing(self.http.get::<Value>(&path).await)?.is_some())
    }

    /// Whether a user has write permission, which being a member or a collaborator does not imply.
    pub async fn is_writer(&self, user: Option<&User>) -> Result<bool> {
        let Some(User { login }) = user else { return Ok(false) };
        let mut writers = self.writers.lock().await;
        if let Some(known) = writers.get(login) {
            return Ok(*known);
        }
        let path = self.path(format_args!("collaborators/{}/permission", encoded(login)));
        let reply: Value = existing(self.http.get(&path).await)?.unwrap_or_default();
        let writes = matches!(reply["permission"].as_str(), Some("admin" | "write"));
        writers.insert(login.clone(), writes);
        Ok(writes)
    }

    /// Whether a comment's author is listened to: a writer or, for an outsider, one of the project's own.
    async fn is_heeded(&self, user: Option<&User>, association: Option<&str>) -> Result<bool> {
        if self.is_outsider {
            return Ok(matches!(association, Some("OWNER" | "MEMBER" | "COLLABORATOR")));
        }
        self.is_writer(user).await
    }

    /// The open issues and pull requests, oldest first, with `label` if one is given.
    pub async fn open_items(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let filter = label.map(|name| format!("&labels={}", encoded(name))).unwrap_or_default();
        let query = format!("issues?state=open&sort=created&direction=asc{filter}");
        self.http.list(&self.path(query)).await
    }

    /// Everything that this account has opened, closed or not.
    pub async fn own_items(&self) -> Result<Vec<Issue>> {
        let login = encoded(&self.login().await?);
        self.http.list(&self.path(format!("issues?state=all&creator={login}"))).await
    }

    /// None if there is no such issue, or it was deleted.
    pub async fn issue(&self, number: u64) -> Result<Option<Issue>> {
        existing(self.http.get(&self.issue_path(number, "")).await)
    }

    /// The comments of people with write permission, oldest first. No other is ever read.
    pub async fn writers_comments(&self, number: u64) -> Result<Vec<IssueComment>> {
        let mut comments = Vec::new();
        for comment in self.http.list::<IssueComment>(&self.issue_path(number, "/comments")).await?
        {
            if self.is_heeded(comment.user.as_ref(), comment.author_association.as_deref()).await? {
                comments.push(comment);
            }
        }
        Ok(comments)
    }

    /// What has been done to an issue, oldest first.
    pub async fn events(&self, number: u64) -> Result<Vec<IssueEvent>> {
        let mut events: Vec<IssueEvent> =
            self.http.list(&self.issue_path(number, "/events")).await?;
        events.sort_by_key(|event| (event.created_at, event.id));
        Ok(events)
    }

    /// The issues that block this one, and its parent.
    pub async fn prerequisites(&self, number: u64) -> Result<Vec<Issue>> {
        let blockers = self.http.list(&self.issue_path(number, "/dependencies/blocked_by")).await;
        let mut issues = existing(blockers)?.unwrap_or_default();
        issues.extend(existing(self.http.get(&self.issue_path(number, "/parent")).await)?);
        Ok(issues)
    }

    /// When an issue's body was last edited, which only GraphQL tells.
    pub async fn body_edited(&self, number: u64) -> Result<Option<Timestamp>> {
        let query = "query($owner: String!, $name: String!, $number: Int!) { \
            repository(owner: $owner, name: $name) { \
            issue: issueOrPullRequest(number: $number) { ... on Comment { lastEditedAt } } } }";
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        let variables = json!({ "owner": owner, "name": name, "number": number });
        let request = json!({ "query": query, "variables": variables });
        let reply: Value = self.http.send("POST", "graphql", Some(request)).await?.json()?;
        let edited = reply.pointer("/data/repository/issue/lastEditedAt");
        let edited = edited.ok_or_else(|| Error::unreadable("POST graphql", &reply["errors"]))?;
        serde_json::from_value(edited.clone())
            .map_err(|cause| Error::unreadable("POST graphql", cause))
    }

    pub async fn open_issue(&self, title: &str, body: &str, label: &str) -> Result<Issue> {
        let (title, body) = (self.title(title), self.publishable(body));
        let issue = json!({ "title": title, "body": body, "labels": [label] });
        self.http.write("POST", &self.path("issues"), Some(issue)).await?.json()
    }

    pub async fn comment(&self, number: u64, body: &str) -> Result<()> {
        let comment = json!({ "body": self.publishable(body) });
        self.http.write("POST", &self.issue_path(number, "/comments"), Some(comment)).await?;
        Ok(())
    }

    pub async fn add_label(&self, number: u64, label: &str) -> Result<()> {
        let labels = json!({ "labels": [label] });
        self.http.write("POST", &self.issue_path(number, "/labels"), Some(labels)).await.map(drop)
    }

    /// It is no error if the label is gone already.
    pub async fn remove_label(&self, number: u64, label: &str) -> Result<()> {
        let path = self.issue_path(number, &format!("/labels/{}", encoded(label)));
        existing(self.http.write("DELETE", &path, None).await).map(drop)
    }

    fn path(&self, rest: impl Display) -> String {
        format!("repos/{}/{rest}", self.repository)
    }

    fn issue_path(&self, number: u64, rest: &str) -> String {
        self.path(format_args!("issues/{number}{rest}"))
    }

    fn publishable(&self, body: &str) -> String {
        text::fitted(self.secrets.publishable(body))
    }

    fn title(&self, title: &str) -> String {
        self.publishable(title).chars().take(LONGEST_TITLE).collect()
    }
}

/// Turns "not found" and "gone" into `None`.
fn existing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Refused { status: 404 | 410, .. }) => Ok(None),
        other => other.map(Some),
    }
}
