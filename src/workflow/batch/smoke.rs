//! `smoke`: the end-to-end command runs on the default branch, and a failure enters the pipeline.

use uuid::Uuid;

use super::BatchRun;
use super::stamp::BatchStamp;
use crate::api::CommandRun;
use crate::brief::block;
use crate::config::{Label, Marker};
use crate::evidence;
use crate::task::Outcome;
use crate::workflow::flow::{EarlyEnd, FlowResult};

/// Marks the lines of a command's output that make up its symptom.
const TELLING: [&str; 4] = ["fail", "error", "panic", "not ok"];

impl BatchRun<'_> {
    pub async fn smoke(&self) -> FlowResult<()> {
        let flow = self.flow;
        let commands = self.flow.caller.settings.smoke.as_slice();
        if !self.acts(format!("run `{}`", commands.concat())) {
            return Ok(());
        }
        let (trunk, tip) = self.trunk().await?;
        flow.stage("testing");
        let trials = flow.engine.run_at(&flow.caller, &tip, commands).await?;
        let Some(CommandRun { command, run }) =
            trials.into_iter().find(|tried| !tried.run.passed())
        else {
            flow.say(format!("TEST_RESULT: PASS on `{trunk}` at {}.", tip.short()));
            return Ok(());
        };
        flow.say(format!("TEST_RESULT: FAIL on `{trunk}` at {}: {}", tip.short(), run.outcome));
        if run.outcome == Outcome::Unable {
            return Err(EarlyEnd::Stop(format!(
                "`{command}` cannot run on this machine:\n{}",
                run.excerpt
            )));
        }
        let answers = symptom(&run.excerpt, run.outcome);
        let stamp =
            BatchStamp { marker: Marker::Smoke, answers, about: Some(tip.to_string()), next: None };
        let text = format!(
            "The end-to-end command fails on `{trunk}` at {tip} ({}):\n\n{}\n\nIts output:\n\n{}",
            run.outcome,
            block(&command),
            block(&run.excerpt)
        );
        self.report(&stamp, &text, headline(&run.excerpt)).await
    }

    /// Opens an issue or, if this symptom has one, comments on it once for each commit.
    async fn report(&self, stamp: &BatchStamp, text: &str, headline: &str) -> FlowResult<()> {
        let body = stamp.over(text, self.settings());
        for issue in self.github.open_items(None).await? {
            let Some(first) = issue.body.as_deref().and_then(BatchStamp::of) else {
                continue;
            };
            if first.answers != stamp.answers || !self.github.is_writer(issue.user.as_ref()).await?
            {
                continue;
            }
            let comments = self.github.writers_comments(issue.number).await?;
            let later = comments.iter().filter_map(|comment| BatchStamp::of(&comment.body));
            if !later.chain([first]).any(|earlier| earlier == *stamp) {
                self.github.comment(issue.number, &body).await?;
            }
            self.say(issue.number, "has the same symptom.");
            return Ok(());
        }
        let title = format!("The smoke test fails: {headline}");
        let issue =
            self.github.open_issue(&title, &body, self.label(Label::NeedsRefinement)).await?;
        self.say(issue.number, "is open for it.");
        Ok(())
    }
}

fn is_telling(line: &&str) -> bool {
    TELLING.iter().any(|word| line.to_lowercase().contains(word))
}

fn headline(output: &str) -> &str {
    let lines = evidence::most_telling_first(output);
    lines.first().map_or("it printed nothing", |(_, line)| line.trim())
}

/// The same for two runs that differ only in times, ports, line numbers and folders.
fn symptom(output: &str, outcome: Outcome) -> String {
    let lines = output.lines().filter(is_telling).chain([headline(output)]);
    let words = lines.flat_map(str::split_whitespace).filter_map(|word| word.rsplit('/').next());
    let parts = words.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let varies = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_digit())
            || part.len() >= 4 && part.chars().all(|c| c.is_ascii_hexdigit())
    };
    let steady: Vec<_> = parts.filter(|part| !part.is_empty() && !varies(part)).collect();
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{outcome} {}", steady.join(" ")).as_bytes())
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symptom_survives_what_varies_between_runs() {
        let of = |output| symptom(output, Outcome::Failed { code: 1 });
        let first =
            of("ok login\nFAIL test_2 at /w/a1/cart.py:14 after 0.31s (id 9f3a2c, port 4100)");
        assert_eq!(
            first,
            of("FAIL test_2 at /w/zz/cart.py:19 after 12s (id b81e07, port 5022)\nbye")
        );
        assert_ne!(first, of("FAIL test_3 at /w/a1/cart.py:14 after 0.31s (id 9f3a2c, port 4100)"));
    }
}
