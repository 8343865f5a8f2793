//! What GitHub says of an open pull request, as a task shows it.

use jiff::Timestamp;

use super::Outlet;
use crate::engine::Caller;
use crate::evidence;
use crate::forge::github::{Ci, CiFailure, GithubClient, IssueComment, Pull, PullReviews};
use crate::forge::{Error, Result};
use crate::task::{CiStatus, FailedJob, Oid, Place, PullComment, PullRequest, PullStatus};

pub async fn read(
    outlet: &Outlet,
    caller: &Caller,
    known: &PullRequest,
    pull: &Pull,
    earlier: &PullStatus,
) -> Result<PullStatus> {
    let github = &outlet.github;
    // Just after a push, GitHub may still name the commit before it.
    let head = pull.head.sha.clone().map(Oid::new).filter(|head| {
        *head == known.head || !caller.repo.is_ancestor(head, &known.head).unwrap_or(false)
    });
    let (ci, reviews, conversation) = tokio::try_join!(
        ci(github, head.as_ref().unwrap_or(&known.head), earlier),
        github.reviews(known.number),
        github.writers_comments(known.number),
    )?;
    Ok(PullStatus {
        number: known.number,
        is_draft: pull.draft,
        ci,
        conflicts: head.is_some() && pull.mergeable.map_or(earlier.conflicts, |merges| !merges),
        approved_by: reviews.approvals().into_keys().map(str::to_owned).collect(),
        changes_requested_by: reviews.objectors(),
        comments: requests(pull, &reviews, &conversation),
        unreadable: None,
    })
}

async fn ci(github: &GithubClient, head: &Oid, earlier: &PullStatus) -> Result<CiStatus> {
    Ok(match github.ci(head.as_str()).await {
        Ok(Ci::Silent) => CiStatus::Silent,
        Ok(Ci::Pending) => CiStatus::Running,
        Ok(Ci::Green) => CiStatus::Green,
        Ok(Ci::Red(red)) => {
            let mut failures = Vec::new();
            for failure in &red {
                let mut known = earlier.failed_jobs().iter();
                failures.push(
                    match known.find(|job| job.job.is_some() && job.job == failure.job) {
                        Some(job) => job.clone(),
                        None => failed_job(github, failure).await,
                    },
                );
            }
            CiStatus::Red { failures }
        }
        Err(Error::CiHidden(_)) => CiStatus::Hidden,
        Err(error) => return Err(error),
    })
}

/// A job's summary, and the part of its log that matters.
pub async fn failed_job(github: &GithubClient, failure: &CiFailure) -> FailedJob {
    let log = github.log(failure).await;
    let excerpt = log.as_ref().map(|log| evidence::excerpt(log, true)).unwrap_or_default();
    FailedJob {
        name: failure.name.clone(),
        job: log.and(failure.job),
        output: format!("{}\n{excerpt}", failure.summary).trim().to_owned(),
    }
}

/// What reviewers still ask for, oldest first. An approval settles what its author said before,
/// and the answers of the pull request's own author ask for nothing.
fn requests(pull: &Pull, reviews: &PullReviews, conversation: &[IssueComment]) -> Vec<PullComment> {
    let is_own = |author: &str| pull.user.as_ref().is_some_and(|user| user.login == author);
    let mut said: Vec<(Timestamp, PullComment)> = Vec::new();
    for remark in reviews.remarks() {
        if remark.approves || remark.is_reply && is_own(remark.author) {
            continue;
        }
        let place =
            remark.path.map(|path| Place { path: path.to_owned(), line: remark.line, old: false });
        let (author, text) = (remark.author.to_owned(), remark.text.to_owned());
        said.push((remark.at, PullComment { key: remark.key, author, place, text }));
    }
    for comment in conversation {
        let Some(user) = comment.user.as_ref().filter(|user| !is_own(&user.login)) else {
            continue;
        };
        let request = PullComment {
            key: format!("comment {}", comment.id),
            author: user.login.clone(),
            place: None,
            text: comment.body.clone(),
        };
        said.push((comment.created_at, request));
    }
    let approvals = reviews.approvals();
    said.retain(|(at, comment)| {
        approvals.get(comment.author.as_str()).is_none_or(|then| at >= then)
    });
    said.sort_by_key(|(at, _)| *at);
    said.into_iter().map(|(_, comment)| comment).collect()
}
