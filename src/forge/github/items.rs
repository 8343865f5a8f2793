//! The parts of GitHub's replies that Briefdeck reads.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// An issue, or a pull request seen as one.
#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    /// A deleted account is none.
    pub user: Option<User>,
    pub labels: Vec<IssueLabel>,
    pub updated_at: Timestamp,
    state: String,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.is(name))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct IssueLabel {
    name: String,
}

impl IssueLabel {
    /// GitHub ignores case in the names of labels.
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct IssueComment {
    #[serde(default)]
    pub id: u64,
    pub(super) author_association: Option<String>,
    #[serde(default)]
    pub body: String,
    pub user: Option<User>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// Something that was done to an issue. Ids grow with time.
#[derive(Clone, Debug, Deserialize)]
pub struct IssueEvent {
    pub id: u64,
    pub actor: Option<User>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub change: IssueChange,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum IssueChange {
    Labeled {
        label: IssueLabel,
    },
    Unlabeled {
        label: IssueLabel,
    },
    Renamed {
        rename: Rename,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rename {
    pub from: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub head: PullBranch,
    pub base: PullBranch,
    #[serde(default)]
    pub draft: bool,
    /// None until GitHub has worked it out, and always in a list.
    pub mergeable: Option<bool>,
    /// Once it is merged: the merge commit, the squashed one, or the last of those rebased.
    pub merge_commit_sha: Option<String>,
    state: Option<String>,
    #[serde(default)]
    merged: bool,
    merged_at: Option<Timestamp>,
}

impl Pull {
    pub fn is_merged(&self) -> bool {
        self.merged || self.merged_at.is_some()
    }

    /// A merged one is closed too.
    pub fn is_closed(&self) -> bool {
        self.is_merged() || self.state.as_deref() == Some("closed")
    }

    /// Whose fork it comes from, if from one.
    pub(super) fn fork_owner(&self) -> Option<&str> {
        let name = self.head.repo.as_ref().map_or("", |repo| &repo.full_name);
        name.split('/').next().filter(|_| self.is_from_fork())
    }

    /// The issues that merging it closes.
    pub fn closes(&self) -> Vec<u64> {
        super::text::closed_by(self.body.as_deref().unwrap_or_default())
    }

    pub fn is_from_fork(&self) -> bool {
        let name = |branch: &PullBranch| branch.repo.as_ref().map(|repo| repo.full_name.clone());
        name(&self.head) != name(&self.base)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct PullBranch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: Option<String>,
    repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    /// The name that it has now, whichever it was asked for by.
    pub full_name: String,
    pub default_branch: String,
    #[serde(default)]
    fork: bool,
    owner: Option<RepositoryOwner>,
}

#[derive(Clone, Debug, Deserialize)]
struct RepositoryOwner {
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Repository {
    pub fn is_personal_fork(&self) -> bool {
        self.fork && self.owner.as_ref().is_some_and(|owner| owner.kind.as_deref() == Some("User"))
    }
}
