//! The Advisor's tools, served over MCP. Approving is a person's act, so there is no tool for it.

mod words;

use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ContentBlock, Implementation, IntoContents, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::{self, BriefText, Client, Decision, Error, Options, Span};
use crate::task::TaskId;

const INSTRUCTIONS: &str = include_str!("../../assets/mcp-instructions.md");

/// Some clients give up on a call after a minute.
const LONGEST_WAIT: u64 = 50;

/// How many finished tasks `status` lists.
const RECENT: u32 = 10;

/// Serves until standard input closes. A client starts its servers in any folder, so outside a
/// repository this still serves, and each tool says what is wrong.
pub async fn serve(client: api::Result<Client>) -> anyhow::Result<()> {
    Advisor { client }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

/// A refusal is the tool's result and not the protocol's error, so that the model reads it.
type ToolResult = api::Result<String>;

struct Advisor {
    client: api::Result<Client>,
}

impl IntoContents for Error {
    fn into_contents(self) -> Vec<ContentBlock> {
        words::error(&self).into_contents()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckParams {
    /// One brief or several, as Markdown.
    brief: String,
    /// Also run the checks on the unchanged code, to see that they can run and that they fail now.
    #[serde(default)]
    run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DelegateParams {
    /// One brief or several, as Markdown: a `#` title, then the sections Context, To do (with the
    /// paths that may change), Pitfalls and Done when (with each check as a backticked command).
    brief: String,
    /// `fast`, `lightweight` (the default) or `primary`, by difficulty.
    tier: Option<String>,
    /// The role that does the work, if not `worker`.
    role: Option<String>,
    /// The agent, in place of the tier's.
    agent: Option<String>,
    /// The model, in place of the tier's.
    model: Option<String>,
    /// The number of an unlanded task whose work to start from. It lands with or after that task.
    on: Option<u32>,
    /// The branch to start from and land on, if not the one checked out.
    branch: Option<String>,
    /// Agents or tiers that each get the brief, so that their results can be compared.
    #[serde(default)]
    race: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitParams {
    /// The tasks' numbers. By default every unfinished task.
    #[serde(default)]
    ids: Vec<u32>,
    /// One task's number, in place of `ids`.
    id: Option<u32>,
    /// How long to wait at most: 50 seconds, or less.
    seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TaskParams {
    /// The task's number.
    id: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffParams {
    /// The task's number.
    id: u32,
    /// Which page, from 1. Each page says whether another follows.
    page: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RedelegateParams {
    /// The task's number.
    id: u32,
    /// What the evidence does not say: the cause as you see it, or what to do differently.
    note: Option<String>,
    /// A whole fix brief of your own, in place of the one drafted from the evidence.
    brief: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviseParams {
    /// The task's number.
    id: u32,
    /// The whole new brief, as Markdown.
    brief: String,
    /// Go on from the work so far, not from the base.
    #[serde(default)]
    keep_work: bool,
    /// Use the next stronger tier.
    #[serde(default)]
    tier_up: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MessageParams {
    /// The task's number.
    id: u32,
    /// What to say.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DropParams {
    /// The task's number.
    id: u32,
    /// Files or folders, from the top of the repository.
    paths: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RerunParams {
    /// The task's number.
    id: u32,
    /// A command to add to its checks.
    check: Option<String>,
}

#[tool_router]
impl Advisor {
    /// Shows how briefs would be read (scope, checks, overlap with other tasks, problems) and
    /// delegates nothing.
    #[tool(annotations(destructive_hint = false))]
    async fn check(&self, Parameters(check): Parameters<CheckParams>) -> ToolResult {
        let sources = vec![BriefText::from(check.brief)];
        let readings = self.client()?.check(sources, Options::default(), check.run).await?;
        Ok(words::readings(&readings))
    }

    /// Queues a task for each brief and returns at once with their numbers. Workers run in
    /// worktrees of their own, and go on after this conversation ends. Call `wait` next.
    #[tool(annotations(destructive_hint = false))]
    async fn delegate(&self, Parameters(delegate): Parameters<DelegateParams>) -> ToolResult {
        let DelegateParams { brief, tier, role, agent, model, branch, race, on } = delegate;
        let options = Options {
            role,
            tier,
            agent,
            model,
            branch,
            race,
            on: on.map(TaskId),
            uncommitted: false,
        };

        Ok(words::delegated(&self.client()?.delegate(vec![brief.into()], options).await?))
    }

    /// Lists the unfinished tasks and the latest finished ones, each with its state and verdict.
    #[tool(annotations(read_only_hint = true))]
    async fn status(&self) -> ToolResult {
        Ok(words::list(&self.client()?.fresh_status(RECENT).await?, ""))
    }

    /// Waits until each task has ended or needs a decision, for under a minute. If it says "still
    /// running", call it again.
    #[tool(annotations(read_only_hint = true))]
    async fn wait(&self, Parameters(wait): Parameters<WaitParams>) -> ToolResult {
        let client = self.client()?;
        let ids: Vec<_> = wait.ids.into_iter().chain(wait.id).map(TaskId).collect();
        let limit =
            Duration::from_secs(wait.seconds.unwrap_or(LONGEST_WAIT).clamp(1, LONGEST_WAIT));
        if let Ok(tasks) = tokio::time::timeout(limit, client.wait(ids.clone())).await {
            return Ok(words::list(
                &tasks?,
                "Nothing more will happen unasked. `show` has the evidence.",
            ));
        }
        let mut tasks = client.status(RECENT).await?;
        tasks.retain(|task| {
            ids.contains(&task.id) || (ids.is_empty() && !task.state().is_finished())
        });
        Ok(words::list(&tasks, "Work is still running. Call `wait` again."))
    }

    /// Shows a task's evidence: the verdict, each check before and after, flags, the failing
    /// output, the Worker's claim, and what can be done next.
    #[tool(annotations(read_only_hint = true))]
    async fn show(&self, Parameters(TaskParams { id }): Parameters<TaskParams>) -> ToolResult {
        Ok(words::shown(&self.client()?.fresh_show(TaskId(id)).await?))
    }

    /// Shows a task's work so far as a unified diff, a page at a time.
    #[tool(annotations(read_only_hint = true))]
    async fn diff(
        &self,
        Parameters(DiffParams { id, page }): Parameters<DiffParams>,
    ) -> ToolResult {
        let client = self.client()?;
        let Span { base, new } = client.span(TaskId(id)).await?;
        words::page(&client.repo().patch(&base, &new)?, page.unwrap_or(1))
    }

    /// Sends a task in review back to the same Worker, with a fix brief drafted from the failing
    /// output and the flags. A proposed task gets its pull request's red CI and comments. An escalated task needs `revise` instead.
    #[tool(annotations(destructive_hint = false))]
    async fn redelegate(&self, Parameters(redelegate): Parameters<RedelegateParams>) -> ToolResult {
        let RedelegateParams { id, note, brief } = redelegate;
        self.decide(id, Decision::Redelegate { note, brief }).await
    }

    /// Replaces a task's brief and counts its attempts anew. It is the way out of an escalation,
    /// unless the task is to be split: then `delegate` the parts and `cancel` it.
    #[tool(annotations(destructive_hint = false))]
    async fn revise(&self, Parameters(revise): Parameters<ReviseParams>) -> ToolResult {
        let ReviseParams { id, brief: text, keep_work, tier_up } = revise;
        self.decide(id, Decision::Revise { text, keep_work, tier_up }).await
    }

    /// Ends a task that is no longer wanted, or that other briefs replace, so that nothing waits
    /// behind it. Its work is kept.
    #[tool(annotations(destructive_hint = true))]
    async fn cancel(&self, Parameters(TaskParams { id }): Parameters<TaskParams>) -> ToolResult {
        let task = self.client()?.decide(TaskId(id), Decision::Cancel).await?;
        Ok(words::list(&[task], "Its work is kept."))
    }

    /// Merges the target's tip into a task whose target has moved, and verifies it again. Its
    /// Worker gets any conflicts, and no attempt is spent.
    #[tool(annotations(destructive_hint = false))]
    async fn update(&self, Parameters(TaskParams { id }): Parameters<TaskParams>) -> ToolResult {
        self.decide(id, Decision::Update).await
    }

    /// Takes up a cancelled or undone task where it stood, with its brief and its work.
    #[tool(annotations(destructive_hint = false))]
    async fn reopen(&self, Parameters(TaskParams { id }): Parameters<TaskParams>) -> ToolResult {
        self.decide(id, Decision::Reopen).await
    }

    /// Says something to a task's Worker. After its turn that is a follow-up, which spends no
    /// attempt, and the paths that it asks for join the scope.
    #[tool(annotations(destructive_hint = false))]
    async fn message(
        &self,
        Parameters(MessageParams { id, text }): Parameters<MessageParams>,
    ) -> ToolResult {
        let client = self.client()?;
        client.steer(TaskId(id), api::Steer::Message { text }).await?;
        Ok(words::list(&[client.show(TaskId(id)).await?.dossier.task], words::WAIT_NEXT))
    }

    /// Takes files or folders out of a task's work and verifies the rest, with no turn of the Worker.
    #[tool(name = "drop", annotations(destructive_hint = true))]
    async fn drop_paths(
        &self,
        Parameters(DropParams { id, paths }): Parameters<DropParams>,
    ) -> ToolResult {
        self.decide(id, Decision::Drop { paths }).await
    }

    /// Runs a task's checks afresh, with one more if it is given, and no turn of the Worker.
    #[tool(annotations(destructive_hint = false))]
    async fn rerun(
        &self,
        Parameters(RerunParams { id, check }): Parameters<RerunParams>,
    ) -> ToolResult {
        let check = check.filter(|command| !command.trim().is_empty());
        self.decide(id, check.map_or(Decision::Rerun, |command| Decision::AddCheck { command }))
            .await
    }

    /// Lists what Workers noticed outside their scope and left alone: candidates for new briefs.
    #[tool(annotations(read_only_hint = true))]
    async fn findings(&self) -> ToolResult {
        Ok(words::findings(&self.client()?.findings().await?))
    }
}

impl Advisor {
    fn client(&self) -> api::Result<&Client> {
        self.client.as_ref().map_err(Error::clone)
    }

    async fn decide(&self, id: u32, decision: Decision) -> ToolResult {
        let task = self.client()?.decide(TaskId(id), decision).await?;
        Ok(words::list(&[task], words::WAIT_NEXT))
    }
}

#[tool_handler]
impl ServerHandler for Advisor {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("briefdeck", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}
