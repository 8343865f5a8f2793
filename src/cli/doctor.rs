//! `doctor`: whether this machine and this repository are ready, and how to mend what is not.

use std::path::Path;
use std::process::Stdio;

use futures_util::future::join_all;

use super::out::Out;
use super::text::{self, Text, Tone};
use crate::agent::{self, Diagnostic, Health};
use crate::api::{self, Client, Error, Home, Result};
use crate::config::{self, Choice, Launch, Settings};
use crate::process::{self, Env};
use crate::role::{Role, Roles, WORKER};
use crate::task::{count, dotted};
use crate::{tui, workspace};

const OLDEST_GIT: [u32; 2] = [2, 39];

pub async fn run(client: Result<Client>, out: &mut Out) -> Result<()> {
    let env = Env::current();
    let mut items = vec![git().await, repository(&client)];
    // No repository has its settings in the root folder, so there the user's own are read alone.
    let checkout = client.as_ref().map_or(Path::new("/"), |client| client.repo().checkout());
    match Settings::load(checkout, Home::user_config(&env).as_deref()) {
        Ok(settings) => {
            items.extend(judge(&settings, client.as_ref().ok()));
            items.extend(roles(checkout, &settings));
            items.extend(agents(&settings, &env, checkout).await);
        }
        Err(error) => items.push(bad("settings", Health::Broken, error, "Mend that file.")),
    }
    if let Ok(client) = &client {
        let omissions = workspace::omissions(client.repo()).await.unwrap_or_default().into_iter();
        items.extend(omissions.map(|gap| bad(gap.subject, Health::Warning, gap.fact, gap.mend)));
    }
    items.extend([agent::diagnose_sandbox(&env).await, gh().await]);
    if let Ok(client) = &client {
        items.extend(store(client).await);
    }
    items.extend(client.iter().map(|client| good("log", client.home().supervisor_log().display())));

    out.result(&items, || text::table(items.iter().map(row)));
    match items.iter().filter(|item| item.health == Health::Broken).count() {
        0 => Ok(()),
        broken => Err(Error::refused(format!("{} to mend.", count(broken, "thing")))),
    }
}

fn row(item: &Diagnostic) -> Vec<Text> {
    let symbol = match item.health {
        Health::Good => Tone::Good.of("✓ "),
        Health::Warning => Tone::Doubt.of("▲ "),
        Health::Broken => Tone::Bad.of("✗ "),
    };
    let mend = item.mend.as_ref().map(|mend| Tone::Quiet.of(format!("\n{mend}")));
    vec![symbol + &item.topic, Text::from(&item.fact) + mend.unwrap_or_default()]
}

async fn git() -> Diagnostic {
    let mend = format!("Install git {}.{} or newer.", OLDEST_GIT[0], OLDEST_GIT[1]);
    let Some(said) = ask("git", &["--version"]).await else {
        return bad("git", Health::Broken, "not installed", mend);
    };
    let version = said.trim().trim_start_matches("git version ");
    let numbers = version.split('.').map_while(|part| part.parse::<u32>().ok());
    match numbers.ge(OLDEST_GIT) {
        true => good("git", version),
        false => bad("git", Health::Broken, format!("{version} is too old"), mend),
    }
}

fn repository(client: &Result<Client>) -> Diagnostic {
    let found = client.as_ref().map_err(Error::clone).and_then(|client| {
        let repo = client.repo();
        Ok(format!("{}, on {}", repo.checkout().display(), repo.current_branch()?))
    });
    match found {
        Ok(fact) => good("repository", fact),
        Err(error) => Diagnostic { health: Health::Warning, ..good("repository", error) },
    }
}

/// Whatever a face would reject in settings that could be read.
fn judge(settings: &Settings, client: Option<&Client>) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    // Outside a repository, the user's settings may name what only a repository defines.
    if let Some(client) = client {
        faults.extend(api::unknown_names(settings, client.repo().checkout()));
    }
    faults.extend(tui::check_settings(settings));
    if !faults.is_empty() {
        faults.iter().map(|fault| broken("settings", fault)).collect()
    } else if settings.gate.is_empty() && client.is_some() {
        vec![good("settings", "valid, with no final gate; `briefdeck init` proposes one")]
    } else {
        vec![good("settings", "valid")]
    }
}

/// The stored records that cannot be read, if anything is stored.
async fn store(client: &Client) -> Vec<Diagnostic> {
    if !client.home().store().exists() {
        return Vec::new();
    }
    let mend = "It is kept, and stops nothing else. An open task goes on once you revise it.";
    match client.damage().await {
        Ok(damage) => damage.iter().map(|fact| bad("store", Health::Warning, fact, mend)).collect(),
        Err(error) => vec![broken("store", error)],
    }
}

fn roles(checkout: &Path, settings: &Settings) -> Vec<Diagnostic> {
    let roles = Roles::load(checkout);
    let names: Vec<_> = roles.all().iter().map(|role| role.name.as_str()).collect();
    let mut items = vec![good("roles", names.join(", "))];
    items.extend(roles.skipped.iter().map(|file| {
        let fact = format!("{} is skipped: {}", file.path.display(), file.reason);
        bad("roles", Health::Warning, fact, "Mend that file if you want it as a role.")
    }));
    items.extend(roles.get(WORKER).err().map(|error| broken("roles", error)));
    items.extend(roles.all().into_iter().filter_map(|role| uncastable(role, settings)));
    items
}

/// A role whose tier or agent does not exist. It stops every task only if every task runs it.
fn uncastable(role: &Role, settings: &Settings) -> Option<Diagnostic> {
    let agent = role.agent.as_deref().and_then(|name| settings.agent_named(name).err());
    let error = settings.tier_named(&role.tier).err().or(agent)?;
    let item = broken(&format!("role {}", role.name), error);
    let always_runs = role.name == WORKER || settings.roles.contains(&role.name);
    Some(if always_runs { item } else { Diagnostic { health: Health::Warning, ..item } })
}

/// What each tier resolves to, then each agent that is in use or installed.
async fn agents(settings: &Settings, env: &Env, checkout: &Path) -> Vec<Diagnostic> {
    let launch = |tier: &str, agent: Option<&String>| {
        let choice = Choice { tier: tier.into(), agent: agent.cloned(), ..Choice::default() };
        settings.launch(&choice, |program| env.which(program).is_some())
    };
    let tiers: Vec<_> = settings.tiers.keys().map(|tier| launch(tier, None)).collect();
    let mut items: Vec<_> = tiers.iter().map(tier).collect();
    items.dedup();

    let built_in = Settings::default().agents;
    let mut launches = Vec::new();
    for name in settings.agents.keys() {
        match launch("lightweight", Some(name)) {
            Ok(launch) => launches.push(launch),
            Err(_) if built_in.contains_key(name) => {}
            Err(error) => items.push(Diagnostic { health: Health::Warning, ..good(name, error) }),
        }
    }
    let diagnoses =
        join_all(launches.iter().map(|launch| agent::diagnose(launch, env, checkout))).await;
    for (launch, diagnosis) in launches.iter().zip(diagnoses) {
        // An agent that no tier uses stops no work.
        let used = tiers.iter().flatten().any(|tier| tier.agent_name == launch.agent_name);
        items.extend(diagnosis.into_iter().map(|item| Diagnostic {
            topic: format!("{} {}", launch.agent_name, item.topic),
            health: if used { item.health } else { item.health.min(Health::Warning) },
            ..item
        }));
    }
    items
}

fn tier(launch: &Result<Launch, config::Error>) -> Diagnostic {
    match launch {
        Ok(Launch { tier, agent_name, model, effort, .. }) => {
            let parts = [Some(agent_name), model.as_ref(), effort.as_ref()];
            good(&format!("tier {tier}"), dotted(parts.into_iter().flatten().cloned()))
        }
        Err(error) => broken("agent", error),
    }
}

async fn gh() -> Diagnostic {
    let missing = |fact, mend: &str| {
        bad("gh", Health::Warning, fact, format!("{mend} Only `ship` and `batch` use it."))
    };
    let Some(version) = ask("gh", &["--version"]).await else {
        return missing("not installed", "Install the GitHub CLI.");
    };
    // Unlike `auth status`, this needs no network. The token is dropped unread.
    match ask("gh", &["auth", "token"]).await {
        Some(_) => good("gh", format!("{}, logged in", version.lines().next().unwrap_or_default())),
        None => missing("not logged in", "Run `gh auth login`."),
    }
}

/// What a program prints, if it runs and succeeds.
async fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    let output = command.args(arguments).stdin(Stdio::null()).output().await.ok()?;
    output.status.success().then(|| process::plain(&output.stdout))
}

fn good(topic: &str, fact: impl ToString) -> Diagnostic {
    Diagnostic { topic: topic.into(), health: Health::Good, fact: fact.to_string(), mend: None }
}

/// A fault whose own words say how to mend it.
fn broken(topic: &str, fact: impl ToString) -> Diagnostic {
    Diagnostic { health: Health::Broken, ..good(topic, fact) }
}

fn bad(topic: &str, health: Health, fact: impl ToString, mend: impl Into<String>) -> Diagnostic {
    Diagnostic { health, mend: Some(mend.into()), ..good(topic, fact) }
}
