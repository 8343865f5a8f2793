//! `init`: settings for a repository, and an Advisor outside Briefdeck. It overwrites nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::out::{self, Out};
use super::text::{Text, Tone};
use crate::agent::{self, Diagnostic, Health};
use crate::api::{
    Client, Configured, Error, OnFile, ProposedCommand, Result, TrialResult, WatchEvent,
};
use crate::config::{self, Choice, Proposal, Settings};
use crate::process::{self, Env};
use crate::workspace;

const ADVISOR_SECTION: &str = include_str!("../../assets/advisor-section.md");

#[derive(Args)]
pub struct Init {
    /// Accept every offer without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Offer {
    /// A file, or the program that the MCP server is registered with.
    subject: String,
    outcome: Fate,
    detail: String,
    /// For the settings, each command that was tried.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<ProposedCommand>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Fate {
    Done,
    /// It was there already.
    Kept,
    /// Nobody was there to ask.
    Offered,
    Declined,
    Failed,
}

impl Init {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        // Broken settings are better mended before anything is added to them.
        let settings = client.settings()?;
        let checkout = client.repo().checkout();
        let mut offers = Offers { yes: self.yes, out, made: Vec::new() };

        offers.settings(client, &settings).await;
        for omission in workspace::omissions(client.repo()).await? {
            offers.advise(omission.subject, format!("{}. {}", omission.fact, omission.mend));
        }

        let env = Env::current();
        for (agent, problem) in broken_agents(&settings, &env, checkout).await {
            offers
                .advise(&agent, format!("{}. {}", problem.fact, problem.mend.unwrap_or_default()));
        }
        for agent in ["claude", "codex"].into_iter().filter(|agent| env.which(agent).is_some()) {
            let known = mcp(agent, &["get", "briefdeck"], checkout).await.is_ok();
            let offer =
                format!("register the MCP server: {agent} mcp add briefdeck -- briefdeck mcp");
            let register = mcp(agent, &["add", "briefdeck", "--", "briefdeck", "mcp"], checkout);
            offers
                .make(agent, known, offer, async |_| {
                    register.await?;
                    if agent == "codex" {
                        agent::forward_variables(&env).map_err(Error::refused)?;
                    }
                    Ok(())
                })
                .await;
        }

        let files = ["AGENTS.md", "CLAUDE.md"];
        let name = files.into_iter().find(|name| checkout.join(name).exists()).unwrap_or(files[0]);
        let known = files.iter().any(|name| has_section(&checkout.join(name)));
        let offer = format!("add this section:\n{}", ADVISOR_SECTION.trim_end());
        offers.make(name, known, offer, async |_| add_section(&checkout.join(name))).await;
        offers.conclude()
    }
}

struct Offers<'a> {
    yes: bool,
    out: &'a mut Out,
    made: Vec<Offer>,
}

impl Offers<'_> {
    async fn settings(&mut self, client: &Client, settings: &Settings) {
        let proposal = match client.repo().proposal() {
            Ok((_, proposal)) => proposal,
            Err(error) => return self.advise(config::PATH, format!("not proposed: {error}")),
        };
        let exists = client.repo().checkout().join(config::PATH).exists();
        if exists && settings.gate.is_empty() && !proposal.gate.is_empty() {
            let advice = "left as it is, but it has no gate. You could try:";
            return self.advise(config::PATH, format!("{advice}\n{}", outline(&proposal)));
        }
        let offer =
            format!("try these in a workspace, and write what works:\n{}", outline(&proposal));
        let mut commands = Vec::new();
        let work = async |offers: &mut Self| {
            let configured = configure(client, offers.out).await?;
            let lines = configured.with_outputs().into_iter().flat_map(describe);
            lines.for_each(|line| offers.say(line));
            configured.warning().iter().for_each(|warning| offers.out.warn(warning));
            commands.extend(configured.commands().cloned());
            Ok(())
        };
        self.make(config::PATH, exists, offer, work).await;
        if let Some(offer) = self.made.last_mut() {
            offer.commands = commands;
        }
    }

    /// Does `work` unless it is `done` already or the person does not want it.
    async fn make(
        &mut self,
        subject: &str,
        done: bool,
        offer: String,
        work: impl AsyncFnOnce(&mut Self) -> Result<()>,
    ) {
        if done {
            return self.advise(subject, "already set up, and left as it is".to_owned());
        }
        let attended = out::is_attended() && !self.out.json;
        self.present(subject, &offer);
        let (outcome, detail) = if !self.yes && !attended {
            (Fate::Offered, offer)
        } else if !self.yes && !self.ask() {
            (Fate::Declined, offer)
        } else {
            work(self)
                .await
                .map_or_else(|error| (Fate::Failed, error.message), |()| (Fate::Done, offer))
        };
        let said = match outcome {
            Fate::Done => Tone::Good.of("✓ Done.\n"),
            Fate::Failed => Tone::Bad.of("✗ ") + detail.trim_end() + "\n",
            _ => Text::default(),
        };
        self.say(said);
        self.made.push(Offer {
            subject: subject.to_owned(),
            outcome,
            detail,
            commands: Vec::new(),
        });
    }

    /// Speaks of something that is there already.
    fn advise(&mut self, subject: &str, detail: String) {
        self.present(subject, &detail);
        self.say(Text::default());
        self.made.push(Offer {
            subject: subject.to_owned(),
            outcome: Fate::Kept,
            detail,
            commands: Vec::new(),
        });
    }

    /// The first line says what is meant, and the rest quotes it.
    fn present(&mut self, subject: &str, text: &str) {
        let (what, content) = text.split_once('\n').unwrap_or((text, ""));
        self.say(Tone::Strong.of(subject) + ": " + what);
        content.lines().for_each(|line| self.say(Tone::Quiet.of("│ ") + line));
    }

    fn say(&mut self, line: Text) {
        if !self.out.json {
            self.out.line(line);
        }
    }

    fn ask(&mut self) -> bool {
        self.out.text("Go ahead? [Y/n] ");
        self.out.flush();
        let mut answer = String::new();
        // The end of input is no consent.
        io::stdin().read_line(&mut answer).is_ok_and(|length| length > 0)
            && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes")
    }

    fn conclude(self) -> Result<()> {
        let any = |outcome| self.made.iter().any(|offer| offer.outcome == outcome);
        let closing = match any(Fate::Offered) {
            true => "Nothing was changed. `briefdeck init --yes` accepts these offers.",
            false => "`briefdeck doctor` checks this machine, and `briefdeck` opens the interface.",
        };
        self.out.result(&self.made, || [closing.into()]);
        match any(Fate::Failed) {
            true => Err(Error::refused("A step failed. Mend it, and run `briefdeck init` again.")),
            false => Ok(()),
        }
    }
}

/// Why the agents that the tiers use cannot work, such as that one is too old to start.
async fn broken_agents(
    settings: &Settings,
    env: &Env,
    checkout: &Path,
) -> Vec<(String, Diagnostic)> {
    let launches = settings.tiers.keys().filter_map(|tier| {
        let choice = Choice { tier: tier.clone(), ..Choice::default() };
        settings.launch(&choice, |program| env.which(program).is_some()).ok()
    });
    let mut problems = Vec::new();
    for launch in launches.unique_by(|launch| launch.agent_name.clone()) {
        let found = agent::diagnose(&launch, env, checkout).await.into_iter();
        let broken = found.filter(|item| item.health == Health::Broken);
        problems.extend(broken.map(|item| (launch.agent_name.clone(), item)));
    }
    problems
}

fn outline(proposal: &Proposal) -> String {
    let setup = toml::Value::from(proposal.first_setup());
    format!("setup = {setup}\ngate = {}\n", toml::Value::from(proposal.first_gate()))
}

/// Has the proposal tried and written, and names each command as it starts.
async fn configure(client: &Client, out: &mut Out) -> Result<Configured> {
    let mut events = client.observe().await?;
    // Once the overview is here, no later event can be missed.
    events.next().await;
    let mut configured = std::pin::pin!(client.configure());
    loop {
        tokio::select! {
            biased;
            Some(event) = events.next() => if let WatchEvent::Trying(step) = event && !out.json {
                out.aside(Tone::Quiet.of(format!("trying {step}")));
            },
            configured = &mut configured => return configured,
        }
    }
}

/// How a command went, with its output if it failed.
fn describe((proposed, output): (&ProposedCommand, &str)) -> Vec<Text> {
    let tone = match proposed.result {
        TrialResult::Passed => Tone::Good,
        TrialResult::Failed { .. } => Tone::Bad,
        TrialResult::NoTests | TrialResult::NotTried { .. } => Tone::Doubt,
    };
    let remark = proposed.remark().map(|remark| Tone::Doubt.of(format!("  {remark}")));
    let heading = tone.of(proposed.symbol()) + " " + &proposed.command + remark.unwrap_or_default();
    [heading].into_iter().chain(output.lines().map(|line| Tone::Quiet.of(line).indent(4))).collect()
}

/// An agent's own command edits its settings, since only it knows their form and place.
async fn mcp(agent: &str, arguments: &[&str], checkout: &Path) -> Result<()> {
    let mut command = tokio::process::Command::new(agent);
    command.arg("mcp").args(arguments).current_dir(checkout).stdin(Stdio::null());
    let output = command.output().await.on_file("run", agent.as_ref())?;
    match output.status.success() {
        true => Ok(()),
        false => {
            Err(Error::refused(format!("{agent} refused: {}", process::plain(&output.stderr))))
        }
    }
}

fn has_section(path: &Path) -> bool {
    let heading = ADVISOR_SECTION.lines().next().unwrap_or_default();
    fs::read(path).is_ok_and(|text| String::from_utf8_lossy(&text).contains(heading))
}

/// Appends, in the file's own line endings.
fn add_section(path: &Path) -> Result<()> {
    let mut file =
        File::options().create(true).read(true).append(true).open(path).on_file("open", path)?;
    let text = io::read_to_string(&file).map_err(|_| {
        Error::refused(format!("{} is not UTF-8. Add the section by hand.", path.display()))
    })?;
    let gap = match text.as_str() {
        "" => "",
        text if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let section = format!("{gap}{ADVISOR_SECTION}").replace('\n', ending);
    file.write_all(section.as_bytes()).on_file("write", path)
}
