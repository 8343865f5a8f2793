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
    pub labels: Vec<Label>,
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
pub struct Label {
    name: String,
}

impl Label {
    /// GitHub ignores case in the names of labels.
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    #[serde(default)]
    pub body: String,
    pub user: Option<User>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// Something that was done to an issue. Ids grow with time.
#[derive(Clone, Debug, Deserialize)]
pub struct Event {
    pub id: u64,
    pub actor: Option<User>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Change {
    Labeled {
        label: Label,
    },
    Unlabeled {
        label: Label,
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
    pub head: Branch,
    pub base: Branch,
    #[serde(default)]
    pub draft: bool,
    /// None until GitHub has worked it out, and always in a list.
    pub mergeable: Option<bool>,
}

impl Pull {
    /// The issues that merging it closes.
    pub fn closes(&self) -> Vec<u64> {
        super::text::closed_by(self.body.as_deref().unwrap_or_default())
    }

    pub fn is_from_fork(&self) -> bool {
        self.head.repo != self.base.repo
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
    repo: Option<Repository>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Repository {
    full_name: String,
    pub default_branch: String,
}
