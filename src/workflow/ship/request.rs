//! What is to be shipped: words, a Jira issue or a GitHub issue.

use serde::{Deserialize, Serialize};

use crate::engine::Outlet;
use crate::forge::jira::{self, JiraClient};
use crate::workflow::flow::{EarlyEnd, Flow, FlowResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Requested<'a> {
    Words(&'a str),
    Jira(&'a str),
    Github(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) struct ShipRequest {
    /// An issue's own title.
    pub title: Option<String>,
    pub text: String,
    /// The GitHub issue that a pull request closes.
    pub closes: Option<u64>,
}

impl<'a> Requested<'a> {
    pub fn of(request: &'a str) -> Self {
        let request = request.trim();
        match request.strip_prefix('#').and_then(|number| number.parse().ok()) {
            Some(number) => Self::Github(number),
            None if jira::is_key(request) => Self::Jira(request),
            None => Self::Words(request),
        }
    }

    /// An issue is one of the repository that the pull request goes to, if there is to be one.
    pub async fn read(self, flow: &Flow, outlet: Option<&Outlet>) -> FlowResult<ShipRequest> {
        let (title, parts, closes): (_, Vec<_>, _) = match self {
            Self::Words(text) => {
                return Ok(ShipRequest { title: None, text: text.to_owned(), closes: None });
            }
            Self::Jira(key) => {
                let site = JiraClient::new(&flow.caller.settings.jira, &flow.caller.env)?;
                let jira::JiraIssue { key, fields } = site.issue(key).await?;
                let comments = fields.comment.comments.into_iter().map(|said| comment(&said.body));
                let parts = fields.description.into_iter().chain(comments).collect();
                (format!("{key} {}", fields.summary), parts, None)
            }
            Self::Github(number) => {
                let origin = flow.outlet()?;
                let github = &outlet.unwrap_or(&origin).github;
                let issue = github.issue(number).await?.filter(|issue| !issue.is_pull());
                let missing = || EarlyEnd::Stop(format!("The repository has no issue #{number}."));
                let issue = issue.ok_or_else(missing)?;
                // The person chose the issue, but not whoever has commented on it.
                let comments = github.writers_comments(number).await?;
                let comments = comments.iter().map(|said| comment(&said.body));
                (issue.title, issue.body.into_iter().chain(comments).collect(), Some(number))
            }
        };
        flow.say(format!("Read “{title}”."));
        let text = format!("{title}\n\n{}", parts.join("\n\n"));
        Ok(ShipRequest { title: Some(title), text, closes })
    }
}

fn comment(body: &str) -> String {
    format!("A comment: {body}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_key_or_number_names_an_issue() {
        assert_eq!(Requested::of(" #12\n"), Requested::Github(12));
        assert_eq!(Requested::of("SHOP-7"), Requested::Jira("SHOP-7"));
        for words in ["#12 is wrong", "Accept UTF-8", "12"] {
            assert_eq!(Requested::of(words), Requested::Words(words));
        }
    }
}
