//! `revise`: a Worker mends a pull request, from its latest review and the CI analyst's report.

use serde_json::json;

use super::BatchRun;
use super::item::Labelled;
use super::stamp::BatchStamp;
use crate::config::{Label, Marker};
use crate::engine::failed_job;
use crate::forge::github::{Ci, Pull, ReviewRemark};
use crate::role::Contract;
use crate::task::Oid;
use crate::workflow::fix_round::FIX_TITLE;
use crate::workflow::flow::{FlowResult, ask};
use crate::workflow::prompt::render;
use crate::workflow::talk::Talk;

impl BatchRun<'_> {
    pub async fn revise(&self, item: &Labelled) -> FlowResult<()> {
        let Some((pull, head)) = self.open_up(item, "revise").await? else { return Ok(()) };
        if pull.head.name == self.github.default_branch().await? {
            return ask("Revising it would push to the default branch.");
        }
        // Any machine can tell from the commit that an interrupted batch got as far as pushing.
        let message = format!("{FIX_TITLE}\n\nFor #{}, label event {}.", pull.number, item.turn());
        let text = if self.flow.caller.repo.message(&head)?.contains(&message) {
            format!("Revised in {head}.")
        } else {
            self.mend(item, &pull, &head, message).await?
        };
        self.conclude(item, &text, None, Some(Label::NeedsReview)).await
    }

    /// Pushes one commit to the pull request's branch, and returns its evidence.
    async fn mend(
        &self,
        item: &Labelled,
        pull: &Pull,
        head: &Oid,
        message: String,
    ) -> FlowResult<String> {
        let flow = self.flow;
        let key = format!("{}-{}", item.turn(), head.short());
        let feedback = self.feedback(item, head, &key).await?;
        let brief = flow.fix_round(&feedback, &self.intent(item, pull).await?.briefs, head)?;
        let scratch = self.scratch(&key, head).await?;
        let ids = flow.delegate(&key, vec![brief], &scratch, self.settings().implementer()).await?;
        let jobs: Vec<_> = ids.iter().map(|id| (*id, Some(message.clone()))).collect();
        self.land(&jobs).await?.into_iter().collect::<FlowResult<()>>()?;
        self.push(&scratch, &pull.head.name).await?;
        let evidence = flow.dossiers(&ids)?.into_iter().map(|dossier| dossier.markdown());
        Ok(evidence.chain(flow.findings(&ids)?).collect::<Vec<_>>().join("\n\n"))
    }

    /// The latest review, what people have said since the last revision, and why CI fails.
    async fn feedback(&self, item: &Labelled, head: &Oid, key: &str) -> FlowResult<String> {
        let comments = item.approved_comments()?;
        let is_revision = |body: &&str| {
            BatchStamp::of(body).is_some_and(|stamp| stamp.next == Some(Label::NeedsReview))
        };
        let recent = comments.rsplit(is_revision).next().unwrap_or_default();
        let stamped = recent.iter().filter_map(|body| BatchStamp::read(body));
        let review =
            stamped.rev().find(|(stamp, _)| stamp.marker == Marker::Review).map(|(_, text)| text);
        let remarks = recent.iter().copied().filter(|body| BatchStamp::of(body).is_none());
        let mut parts: Vec<_> = review.into_iter().chain(remarks).map(str::to_owned).collect();
        let revised = item.stamps().rfind(|(stamp, _)| stamp.next == Some(Label::NeedsReview));
        let reviews = self.github.reviews(item.number()).await?;
        let is_new = |remark: &ReviewRemark| Some(remark.at) > revised.as_ref().map(|(_, at)| *at);
        parts.extend(reviews.remarks().into_iter().filter(is_new).map(|remark| remark.to_string()));

        if let Ci::Red(failures) = self.github.ci(head.as_str()).await? {
            let mut outputs = Vec::new();
            for failure in &failures {
                let job = failed_job(self.github, failure).await;
                outputs.push(format!("{}\n{}", job.name, job.output));
            }
            let body = render("analyse", json!({ "failures": outputs }))?;
            let analyst =
                Talk::new(self.flow, format!("analyse.{key}"), "ci-analyst", head.clone());
            let report = analyst
                .on(self.settings().implementer())
                .conclude(&body, Contract::ANALYSIS)
                .await?;
            parts.push(format!("CI fails. The analyst's report:\n\n{}", report.summary));
        }
        if parts.is_empty() {
            return ask(
                "No review, comment or failed check says what to revise. Say so in a comment.",
            );
        }
        Ok(parts.join("\n\n"))
    }
}
