//! A task's pull request: which it is, how it stands, and how the work relates to its branch.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Oid, Place, Task, count, dotted};
use crate::config::Land;

/// A pull request that an approval opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The subject of its first commit.
    #[serde(default)]
    pub title: String,
    /// The branch that holds the work.
    pub branch: String,
    /// The branch that it asks to be merged into.
    pub base: String,
    /// The commit that Briefdeck last pushed.
    pub head: Oid,
    /// It has been merged or closed.
    pub has_ended: bool,
    /// It was merged, and the user's own branch could not be fast-forwarded to that.
    #[serde(default)]
    pub missed_target: bool,
}

/// What GitHub last said of an open pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullStatus {
    pub number: u64,
    pub is_draft: bool,
    pub ci: CiStatus,
    /// It does not merge with its base.
    pub conflicts: bool,
    pub approved_by: Vec<String>,
    pub changes_requested_by: Vec<String>,
    /// What reviewers have said and the Worker has not been told, oldest first.
    pub comments: Vec<PullComment>,
    /// Why the last look at GitHub failed. The rest is then as an earlier one found it.
    pub unreadable: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum CiStatus {
    /// No check has reported: CI has not started, or there is none.
    #[default]
    Silent,
    Running,
    Green,
    Red {
        failures: Vec<FailedJob>,
    },
    /// The login may not read it.
    Hidden,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FailedJob {
    pub name: String,
    /// Its number on GitHub Actions, so that its log is fetched once.
    pub job: Option<u64>,
    /// Its summary, and the part of its log that matters.
    pub output: String,
}

/// A review's own text, a comment on a line, or a comment in the conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullComment {
    /// Tells it from every other.
    pub key: String,
    pub author: String,
    pub place: Option<Place>,
    pub text: String,
}

/// Where a task's work goes as a pull request. It is on record before anything is pushed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    pub remotes: Remotes,
    /// The remote's branch that the work is proved on and updated to.
    pub base: String,
    pub branch: String,
    /// For stacked work: the head of its parent's pull request when it last moved onto that.
    pub followed: Option<Oid>,
    /// Set once there is a pull request.
    pub agreed: Option<Agreement>,
    /// The keys of the comments that the Worker has been told.
    pub handed_on: BTreeSet<String>,
}

/// The repository that pull requests go to, and how git reaches it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remotes {
    /// As `owner/name`.
    pub repository: String,
    /// The remote that has the base. With none, it is reached as `push` is.
    pub fetch: Option<String>,
    /// The remote that takes the branch.
    pub push: String,
    /// Whose fork `push` is, if it is one.
    pub fork_owner: Option<String>,
}

/// The last point at which the work and the pull request's branch held the same change. Whatever
/// the work has gained since is what the next approval pushes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    /// The work then, and its base. Neither need be on the remote.
    pub work: Oid,
    pub base: Oid,
    /// The commit of the base branch that the pull request's branch was built on.
    pub fork_point: Oid,
}

impl Task {
    /// Its pull request, until that is merged or closed. The Worker may be mending it meanwhile.
    pub fn open_pull(&self) -> Option<&PullRequest> {
        self.pull.as_ref().filter(|pull| !pull.has_ended)
    }

    /// Where a landed task's work went: `on main`, or `merged into main as pull request 4`.
    pub fn whereabouts(&self) -> String {
        match &self.pull {
            None => format!("on {}", self.target),
            Some(pull) if pull.missed_target => {
                format!("on GitHub only: pull {} to get it", self.target)
            }
            Some(pull) => format!("merged into {} as pull request {}", pull.base, pull.number),
        }
    }

    /// What approving would do to its open pull request, while the work has left that behind.
    pub fn pull_errand(&self) -> Option<String> {
        let pull = self.open_pull().filter(|_| self.state().pull_status().is_none())?;
        let agreed = self.destination.as_ref()?.agreed.as_ref()?;
        let base = self.base.as_ref()?;
        Some(match *base == agreed.base || *base == agreed.fork_point {
            true => format!("for pull request {}", pull.number),
            false => format!("moved onto {}, for pull request {}", pull.base, pull.number),
        })
    }

    /// Where an approval that does not say sends the work: the way that it, or the unlanded task
    /// that it is built on, has gone before, and otherwise by the `land` setting.
    pub fn way_out(&self, parent: Option<&Self>, setting: Land) -> Land {
        // A workflow gathers its tasks on a branch of its own, whoever approves them.
        let setting = if self.workflow.is_some() { Land::Branch } else { setting };
        let has_set_out = [self].into_iter().chain(parent).any(|task| task.destination.is_some());
        if has_set_out { Land::PullRequest } else { setting }
    }

    /// Takes the comments that a fix brief quotes as told. One that came while a person was
    /// editing the brief stays open.
    pub fn hand_on_comments_in(&mut self, fix_brief: &str) {
        let status = self.life.state.pull_status();
        let comments = status.into_iter().flat_map(|status| &status.comments);
        let quoted = comments.filter(|comment| {
            fix_brief.contains(comment.text.trim().lines().next().unwrap_or_default().trim())
        });
        if let Some(destination) = &mut self.destination {
            destination.handed_on.extend(quoted.map(|comment| comment.key.clone()));
        }
    }
}

impl PullStatus {
    pub fn failed_jobs(&self) -> &[FailedJob] {
        if let CiStatus::Red { failures } = &self.ci { failures } else { &[] }
    }

    /// Whether there is red CI or a comment to hand to the Worker.
    pub fn has_feedback(&self) -> bool {
        !self.failed_jobs().is_empty() || !self.comments.is_empty()
    }

    /// `approved by ana`, and `changes requested by bo`.
    pub fn decisions(&self) -> Vec<String> {
        [("approved", &self.approved_by), ("changes requested", &self.changes_requested_by)]
            .into_iter()
            .filter(|(_, logins)| !logins.is_empty())
            .map(|(decision, logins)| format!("{decision} by {}", logins.join(", ")))
            .collect()
    }
}

/// `pull request 41 · CI fails: test · changes requested by bo · 2 comments`.
impl fmt::Display for PullStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let draft = if self.is_draft { "draft " } else { "" };
        let mut parts = vec![format!("{draft}pull request {}", self.number), self.ci.to_string()];
        parts.extend(self.conflicts.then(|| "conflicts with its base".to_owned()));
        parts.extend(self.decisions());
        parts.extend((!self.comments.is_empty()).then(|| count(self.comments.len(), "comment")));
        parts.extend(self.unreadable.as_ref().map(|cause| format!("not up to date: {cause}")));
        f.write_str(&dotted(parts))
    }
}

impl fmt::Display for CiStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silent => f.write_str("no CI result"),
            Self::Running => f.write_str("CI running"),
            Self::Green => f.write_str("CI passes"),
            Self::Hidden => f.write_str("your GitHub token cannot read CI"),
            Self::Red { failures } => {
                let names: Vec<_> = failures.iter().map(|job| job.name.as_str()).collect();
                write!(f, "CI fails: {}", names.join(", "))
            }
        }
    }
}

/// `bo at src/cart.rs:12: Counts may be negative`.
impl fmt::Display for PullComment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
        write!(f, "{}{place}: {}", self.author, self.text)
    }
}
