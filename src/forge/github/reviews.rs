//! People's reviews of a pull request, which GitHub keeps apart from its conversation.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Deserialize;

use super::{GithubClient, Result, User};

/// The reviews by people with write permission, oldest first, with their comments on lines.
pub struct PullReviews {
    reviews: Vec<PullReview>,
    comments: Vec<LineComment>,
}

/// A review's own text, or one of its comments.
pub struct ReviewRemark<'a> {
    /// Tells it from every other of the pull request.
    pub key: String,
    pub author: &'a str,
    pub at: Timestamp,
    pub path: Option<&'a str>,
    pub line: Option<u32>,
    pub is_reply: bool,
    /// It is the text of an approval.
    pub approves: bool,
    pub text: &'a str,
}

#[derive(Deserialize)]
struct PullReview {
    id: u64,
    user: Option<User>,
    author_association: Option<String>,
    state: ReviewState,
    #[serde(default)]
    body: String,
    /// None while it is a draft.
    submitted_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReviewState {
    Approved,
    ChangesRequested,
    Dismissed,
    /// Comments and drafts, which leave an earlier decision standing.
    #[serde(other)]
    Undecided,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(default)]
    id: u64,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    path: String,
    /// None for a comment on a whole file, or on a line that has since changed.
    line: Option<u32>,
    body: String,
}

impl GithubClient {
    pub async fn reviews(&self, number: u64) -> Result<PullReviews> {
        let path = |part| self.path(format_args!("pulls/{number}/{part}"));
        let mut reviews = Vec::new();
        for review in self.http.list::<PullReview>(&path("reviews")).await? {
            if self.is_heeded(review.user.as_ref(), review.author_association.as_deref()).await? {
                reviews.push(review);
            }
        }
        let comments =
            if reviews.is_empty() { Vec::new() } else { self.http.list(&path("comments")).await? };
        Ok(PullReviews { reviews, comments })
    }
}

impl PullReviews {
    /// The logins of those whose latest decision is "Request changes".
    pub fn objectors(&self) -> Vec<String> {
        self.standing_at(ReviewState::ChangesRequested).map(|(login, _)| login.to_owned()).collect()
    }

    /// Those whose latest decision is to approve, and when they did.
    pub fn approvals(&self) -> BTreeMap<&str, Timestamp> {
        self.standing_at(ReviewState::Approved).collect()
    }

    /// All that was written, but in drafts and dismissed reviews.
    pub fn remarks(&self) -> Vec<ReviewRemark<'_>> {
        let mut remarks = Vec::new();
        for review in self.reviews.iter().filter(|review| review.state != ReviewState::Dismissed) {
            let Some(own) = review.remark() else { continue };
            let comments = self.comments.iter();
            let comments = comments.filter(|said| said.pull_request_review_id == Some(review.id));
            let on_lines: Vec<_> = comments.map(|said| said.remark(&own)).collect();
            remarks.extend((!own.text.trim().is_empty()).then_some(own));
            remarks.extend(on_lines);
        }
        remarks
    }

    fn standing_at(&self, decision: ReviewState) -> impl Iterator<Item = (&str, Timestamp)> {
        let decisions = self.reviews.iter().filter(|review| review.state != ReviewState::Undecided);
        let latest: BTreeMap<_, _> = decisions
            .filter_map(|review| Some((review.user.as_ref()?.login.as_str(), review)))
            .collect();
        let standing = latest.into_iter().filter(move |(_, review)| review.state == decision);
        standing.map(|(login, review)| (login, review.submitted_at.unwrap_or_default()))
    }
}

impl PullReview {
    fn remark(&self) -> Option<ReviewRemark<'_>> {
        Some(ReviewRemark {
            key: format!("review {}", self.id),
            author: &self.user.as_ref()?.login,
            at: self.submitted_at?,
            path: None,
            line: None,
            is_reply: false,
            approves: self.state == ReviewState::Approved,
            text: &self.body,
        })
    }
}

impl LineComment {
    fn remark<'a>(&'a self, review: &ReviewRemark<'a>) -> ReviewRemark<'a> {
        ReviewRemark {
            key: format!("{}, comment {}", review.key, self.id),
            path: Some(&self.path),
            line: self.line,
            is_reply: self.in_reply_to_id.is_some(),
            approves: false,
            text: &self.body,
            ..*review
        }
    }
}

/// `src/cart.rs:12: Counts may be negative`.
impl fmt::Display for ReviewRemark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: {}", self.text),
            (Some(path), None) => write!(f, "{path}: {}", self.text),
            (None, _) => f.write_str(self.text),
        }
    }
}
