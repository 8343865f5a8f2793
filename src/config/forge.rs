//! Settings for GitHub and Jira.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::values;

/// The GitHub repository, and the labels that the batches work by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Github {
    /// The repository as `owner/name`. By default it is read from the remote.
    #[serde(deserialize_with = "values::repository")]
    pub repo: Option<String>,
    /// The name of a pull request's branch. `{title}` stands for its title in lower case
    /// with hyphens, and `{task}` for the task's number.
    #[serde(deserialize_with = "branch_pattern")]
    pub branch: String,
    /// Whether `approve` and `ship` open pull requests as drafts.
    pub draft: bool,
    /// A ready-made set of label names and agents. Other keys override it.
    pub preset: Option<Preset>,
    /// Your own names for the labels.
    pub labels: BTreeMap<Label, String>,
    /// Your own words for the dated line that starts each kind of comment.
    pub markers: BTreeMap<Marker, String>,
    /// The agent that refines issues and reviews pull requests.
    pub reviewing_agent: Option<String>,
    /// The agent that implements issues and revises pull requests.
    pub implementing_agent: Option<String>,
    /// Set this if the repository has no CI. Otherwise a pull request without checks is never merged.
    pub no_ci: bool,
    /// The least time between two writes to GitHub, which asks for a second.
    #[serde(with = "values::duration")]
    #[schemars(with = "String")]
    pub write_pause: Duration,
}

impl Default for Github {
    fn default() -> Self {
        Self {
            repo: None,
            branch: "briefdeck/{title}".to_owned(),
            draft: false,
            preset: None,
            labels: BTreeMap::new(),
            markers: BTreeMap::new(),
            reviewing_agent: None,
            implementing_agent: None,
            no_ci: false,
            write_pause: Duration::from_secs(1),
        }
    }
}

fn branch_pattern<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let pattern = String::deserialize(from)?;
    let example = pattern.replace("{title}", "title").replace("{task}", "1");
    if example.contains(['{', '}']) || !git2::Branch::name_is_valid(&example).unwrap_or(false) {
        let expected = r#"expected a branch's name, such as "ana/{task}-{title}""#;
        return Err(serde::de::Error::custom(expected));
    }
    Ok(pattern)
}

/// Where approved work goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum Land {
    #[default]
    #[serde(rename = "branch")]
    Branch,
    #[serde(rename = "pr")]
    PullRequest,
}

/// A ready-made set of label names and agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Codex refines and reviews, and Claude Code implements.
    CodexClaude,
}

/// A stage of the pipeline.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    NeedsRefinement,
    ReadyForImplementation,
    Implementing,
    NeedsReview,
    ReadyForRevision,
    NeedsUserReview,
}

/// A kind of comment that a batch writes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Marker {
    Refinement,
    Implementation,
    Review,
    Revision,
    Smoke,
    Hearing,
}

impl Github {
    /// The name that a stage's label has on GitHub.
    pub fn label(&self, label: Label) -> &str {
        let (plain, codex_claude) = match label {
            Label::NeedsRefinement => ("needs-refinement", "needs-codex-refinement"),
            Label::ReadyForImplementation => {
                ("ready-for-implementation", "ready-for-cc-implementation")
            }
            Label::Implementing => ("implementing", "cc-implementing"),
            Label::NeedsReview => ("needs-review", "needs-codex-review"),
            Label::ReadyForRevision => ("ready-for-revision", "ready-for-cc-revision"),
            Label::NeedsUserReview => ("needs-user-review", "needs-user-review"),
        };
        let default = self.preset.map_or(plain, |Preset::CodexClaude| codex_claude);
        self.labels.get(&label).map_or(default, String::as_str)
    }

    /// The words that start a kind of comment.
    pub fn marker(&self, marker: Marker) -> &str {
        let default = match marker {
            Marker::Refinement => "Briefdeck refinement",
            Marker::Implementation => "Briefdeck implementation",
            Marker::Review => "Briefdeck review",
            Marker::Revision => "Briefdeck revision",
            Marker::Smoke => "Briefdeck smoke test",
            Marker::Hearing => "Briefdeck hearing",
        };
        self.markers.get(&marker).map_or(default, String::as_str)
    }

    /// The agent that refines and reviews, if it is not left to the tier.
    pub fn reviewer(&self) -> Option<&str> {
        self.reviewing_agent.as_deref().or(self.preset.map(|Preset::CodexClaude| "codex"))
    }

    /// The agent that implements and revises, if it is not left to the tier.
    pub fn implementer(&self) -> Option<&str> {
        self.implementing_agent.as_deref().or(self.preset.map(|Preset::CodexClaude| "claude"))
    }
}

/// Whether a name has the form `owner/name`, and so is safe in an address.
pub fn is_repository(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

/// The Jira site that `ship` reads issues from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jira {
    /// The site's address, such as `https://example.atlassian.net`.
    #[serde(deserialize_with = "values::site")]
    pub url: Option<String>,
}
