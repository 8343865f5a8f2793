//! `review`: the reviewer reads a pull request, and a pass with green CI merges it.

use super::BatchRun;
use super::item::Labelled;
use super::refine::Refinement;
use crate::brief::Brief;
use crate::config::{Label, Marker};
use crate::forge::github::{Ci, MergeOutcome, Pull};
use crate::task::{Oid, Verdict};
use crate::workflow::flow::{EarlyEnd, FlowResult, ask};
use crate::workflow::sections::{listed, section};
use crate::workflow::talk::REVIEWER;

/// The failed review at which a pull request goes to a person.
const MOST_FAILURES: usize = 3;

/// What a pull request is meant to do.
#[derive(Default)]
pub(super) struct Intent {
    pub text: String,
    pub briefs: Vec<Brief>,
}

impl BatchRun<'_> {
    pub async fn review(&self, item: &Labelled) -> FlowResult<()> {
        let number = item.number();
        let Some((pull, head)) = self.open_up(item, "review").await? else { return Ok(()) };
        let has_passed = item.stamps().any(|(stamp, _)| {
            stamp.answers == item.turn() && stamp.about.as_deref() == Some(head.as_str())
        });
        let mut blockers = Vec::new();
        let mut parts = Vec::new();
        if !has_passed {
            // A review is paid for only where CI can be read too.
            self.github.ci(head.as_str()).await?;
            let base = self.fork_point(&pull, &head).await?;
            let key = format!("review.{}.{head}", item.turn());
            let mut reviewer = self.judge(key, REVIEWER, head.clone());
            let (remarks, report) =
                reviewer.review(&self.intent(item, &pull).await?.text, &base).await?;
            blockers = listed(&remarks, true);
            parts.extend(section("Nits", listed(&remarks, false)));
            parts.extend(section("Findings", report.findings));
        }
        // Asked last, since CI has had the time of the review to finish.
        let ci = self.github.ci(head.as_str()).await?;
        if let Ci::Red(failures) = &ci {
            blockers.extend(failures.iter().map(|failure| format!("CI fails: {}", failure.name)));
        }
        if let Some(blockers) = section("Blockers", blockers) {
            return self.reject(item, &head, &[vec![blockers], parts].concat().join("\n\n")).await;
        }
        if !has_passed {
            let text = format!("The review of {head} passed.\n\n{}", parts.join("\n\n"));
            self.conclude(item, &text, Some(head.as_str()), None).await?;
        }
        match ci {
            Ci::Silent if !self.settings().no_ci => self.say(
                number,
                "passed review, and waits for CI to start. If there is none, set `no_ci` under [github].",
            ),
            Ci::Silent if self.holds_unproven_work(&pull, &head).await? => {
                return ask("It passed review, but it holds unproven work, and there is no CI to check it.");
            }
            Ci::Silent | Ci::Green => self.merge(item, &head).await?,
            Ci::Pending | Ci::Red(_) => self.say(number, "passed review, and waits for CI."),
        }
        Ok(())
    }

    /// Where a pull request leaves the branch that it is for.
    async fn fork_point(&self, pull: &Pull, head: &Oid) -> FlowResult<Oid> {
        let repo = &self.flow.caller.repo;
        let trunk = repo.fetch(&pull.base.name).await?;
        Ok(repo.merge_base(&trunk, head)?.unwrap_or(trunk))
    }

    /// Goes by the commits' trailers, since the work may have been done on another machine.
    async fn holds_unproven_work(&self, pull: &Pull, head: &Oid) -> FlowResult<bool> {
        let repo = &self.flow.caller.repo;
        let trailer = format!("Briefdeck-Verdict: {}", Verdict::Unproven);
        for commit in repo.commits_between(&self.fork_point(pull, head).await?, head)? {
            if repo.message(&commit)?.lines().any(|line| line == trailer) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The pull request and its fetched head, if a batch may go ahead and work on it.
    pub async fn open_up(&self, item: &Labelled, deed: &str) -> FlowResult<Option<(Pull, Oid)>> {
        let number = item.number();
        let pull = self.github.pull(number).await?;
        if pull.is_from_fork() || !self.github.is_writer(pull.user.as_ref()).await? {
            return ask("It comes from a fork, or from someone without write permission.");
        }
        if pull.mergeable == Some(false) {
            return ask(format!("It conflicts with `{}`.", pull.base.name));
        }
        if pull.draft {
            return Ok(self.leave(number, "is a draft."));
        }
        if !self.acts(format!("{deed} #{number}")) {
            return Ok(None);
        }
        let head = self.flow.caller.repo.fetch(&pull.head.name).await?;
        Ok(Some((pull, head)))
    }

    /// The issues that the pull request closes, as they stood when it was labelled. One that closes
    /// none speaks for itself.
    pub async fn intent(&self, item: &Labelled, pull: &Pull) -> FlowResult<Intent> {
        let labelled = item.labelled_at();
        let mut intent = Intent::default();
        let numbers = Some(pull.closes()).filter(|closes| !closes.is_empty());
        for number in numbers.unwrap_or_else(|| vec![pull.number]) {
            let Some(issue) = self.github.issue(number).await? else { continue };
            let body = match self.approved_body(&issue, labelled).await {
                Err(EarlyEnd::Ask(_)) => None,
                body => body?,
            };
            let comments = self.github.writers_comments(number).await?;
            let unchanged = comments.iter().filter(|comment| comment.updated_at <= labelled);
            let unchanged: Vec<_> = unchanged.map(|comment| comment.body.as_str()).collect();
            let refined = self.latest(Marker::Refinement, &unchanged);
            let brief = refined.or(body).and_then(|text| Refinement::read(text).sole_brief());
            intent.text += &format!("Issue #{number}:\n\n");
            intent.text.extend(body.map(|body| format!("{}\n\n{body}\n\n", issue.title)));
            intent.text.extend(refined.map(|brief| format!("Its brief:\n\n{brief}\n\n")));
            intent.briefs.extend(brief);
        }
        Ok(intent)
    }

    async fn reject(&self, item: &Labelled, head: &Oid, text: &str) -> FlowResult<()> {
        // A person who hands it back starts the count anew.
        let since = item.unlabelled_at(self.label(Label::NeedsUserReview));
        let earlier = item.stamps().filter(|(_, at)| Some(*at) >= since);
        let failures =
            1 + earlier.filter(|(stamp, _)| stamp.next == Some(Label::ReadyForRevision)).count();
        let (next, note) = match failures {
            ..MOST_FAILURES => (Label::ReadyForRevision, String::new()),
            _ => {
                (Label::NeedsUserReview, format!(" That makes {failures}, so this needs a person."))
            }
        };
        let text = format!("The review of {head} failed.{note}\n\n{text}");
        self.conclude(item, &text, Some(head.as_str()), Some(next)).await
    }

    async fn merge(&self, item: &Labelled, head: &Oid) -> FlowResult<()> {
        if !self.still_stands(item).await? {
            self.say(item.number(), "has moved on meanwhile, so it is not merged.");
            return Ok(());
        }
        let objectors = self.github.reviews(item.number()).await?.objectors().join(", ");
        if !objectors.is_empty() {
            let news = format!("passed review, and waits: changes are requested by {objectors}.");
            self.say(item.number(), news);
            return Ok(());
        }
        let news = match self.github.merge(item.number(), head.as_str()).await? {
            MergeOutcome::Merged => "is merged.",
            MergeOutcome::Queued => "is in the merge queue.",
            MergeOutcome::HeadMoved => {
                "was pushed to during its review, so the next batch reads it again."
            }
            MergeOutcome::BaseMoved => "has a base that just moved, so the next batch merges it.",
            MergeOutcome::Refused(why) => return ask(format!("GitHub refused the merge: {why}")),
        };
        self.say(item.number(), news);
        Ok(())
    }
}
