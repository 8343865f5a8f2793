//! Opening, reading and merging pull requests.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{GithubClient, Pull, Result, defused, template};
use crate::forge::Error;

/// How often to ask about something that GitHub works out in the background, a second apart.
const POLLS: u32 = 10;

#[derive(Debug)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub head: &'a str,
    pub base: &'a str,
    /// The only issues that it closes, whatever its texts say.
    pub closes: &'a [u64],
    pub summary: &'a str,
    pub evidence: &'a str,
    pub draft: bool,
}

#[derive(Debug, PartialEq)]
pub enum MergeOutcome {
    Merged,
    /// It is in a merge queue, which may yet turn it down.
    Queued,
    HeadMoved,
    /// GitHub has yet to merge it with the new tip of its base, and asks to be asked again.
    BaseMoved,
    Refused(String),
}

/// The kinds of merge that a repository allows. GitHub hides them from some tokens.
#[derive(Deserialize)]
struct MergeRules {
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
}

impl MergeRules {
    fn method(&self) -> &'static str {
        match (self.allow_merge_commit, self.allow_squash_merge) {
            (Some(false), Some(false)) => "rebase",
            (Some(false), _) => "squash",
            _ => "merge",
        }
    }
}

impl GithubClient {
    pub async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.http.list(&self.path("pulls?state=open")).await
    }

    /// The pull request, once GitHub knows whether it is mergeable or has been waited for enough.
    pub async fn pull(&self, number: u64) -> Result<Pull> {
        let path = self.path(format_args!("pulls/{number}"));
        self.poll(&path, |pull: &Pull| pull.mergeable.is_some()).await
    }

    /// The pull request, without waiting to hear whether it is mergeable.
    pub async fn pull_as_it_is(&self, number: u64) -> Result<Pull> {
        let path = self.path(format_args!("pulls/{number}"));
        self.http.get(&path).await
    }

    /// Opens a pull request within `template`, unless its branch has one already.
    pub async fn open_pull(
        &self,
        new: NewPull<'_>,
        fork_owner: Option<&str>,
        template: &str,
    ) -> Result<Pull> {
        let is_ours = |pull: &Pull| pull.head.name == new.head && pull.fork_owner() == fork_owner;
        let query = format!("pulls?state=open&base={}", super::encoded(new.base));
        if let Some(pull) = self.http.list(&self.path(query)).await?.into_iter().find(is_ours) {
            return Ok(pull);
        }
        let closes: String = new.closes.iter().map(|issue| format!("Closes #{issue}\n")).collect();
        let body = defused(&template::filled(template, new.summary, new.evidence));
        let head = fork_owner.map_or(new.head.to_owned(), |owner| format!("{owner}:{}", new.head));
        let pull = json!({
            "title": self.title(&defused(new.title)),
            "head": head,
            "base": new.base,
            "body": self.publishable(format!("{closes}\n{body}").trim_start()),
            "draft": new.draft,
        });
        self.http.write("POST", &self.path("pulls"), Some(pull)).await?.json()
    }

    pub async fn retarget(&self, number: u64, base: &str) -> Result<()> {
        let path = self.path(format_args!("pulls/{number}"));
        self.http.write("PATCH", &path, Some(json!({ "base": base }))).await.map(drop)
    }

    /// Merges in a way that the repository allows, if the pull request's head is still `head`.
    pub async fn merge(&self, number: u64, head: &str) -> Result<MergeOutcome> {
        let path = self.path(format_args!("pulls/{number}/merge"));
        let method = self.about::<MergeRules>().await?.method();
        let request = json!({ "merge_method": method, "sha": head });
        match self.http.write("PUT", &path, Some(request)).await {
            Ok(_) => Ok(MergeOutcome::Merged),
            Err(Error::Refused { status: 409, .. }) => Ok(MergeOutcome::HeadMoved),
            Err(Error::Refused { status: 405, message, .. }) if message.contains("merge queue") => {
                self.enqueue(&format!("{path}-async"), head).await
            }
            Err(Error::Refused { status: 405, message, .. })
                if message.contains("Base branch was modified") =>
            {
                Ok(MergeOutcome::BaseMoved)
            }
            Err(Error::Refused { status: 403 | 405 | 422, message, .. }) => {
                Ok(MergeOutcome::Refused(message))
            }
            Err(error) => Err(error),
        }
    }

    async fn enqueue(&self, path: &str, head: &str) -> Result<MergeOutcome> {
        let request = json!({ "merge_action": "merge_queue", "sha": head });
        let mut result: Value = self.http.write("PUT", path, Some(request)).await?.json()?;
        if let Some(uuid) = result["details"]["uuid"].as_str() {
            let path = format!("{path}/{uuid}");
            result = self.poll(&path, |result: &Value| result["status"] != "pending").await?;
        }
        let message = result["details"]["message"].as_str().unwrap_or_default();
        Ok(match result["status"].as_str() {
            Some("merged") => MergeOutcome::Merged,
            Some("enqueued" | "pending") => MergeOutcome::Queued,
            _ => MergeOutcome::Refused(message.to_owned()),
        })
    }

    async fn poll<T>(&self, path: &str, is_settled: fn(&T) -> bool) -> Result<T>
    where
        T: serde::de::DeserializeOwned,
    {
        for _ in 1..POLLS {
            let found = self.http.get(path).await?;
            if is_settled(&found) {
                return Ok(found);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.http.get(path).await
    }
}
