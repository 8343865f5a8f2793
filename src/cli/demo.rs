//! `demo`: a sample repository with scripted Workers. All else is the real thing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

use super::{failure, need_terminal};
use crate::api::{BriefText, Client, Error, OnFile, Options, Result};
use crate::process::Env;
use crate::{config, git, tui};

macro_rules! asset {
    ($path:expr) => {
        include_str!(concat!("../../assets/demo/", $path))
    };
}

macro_rules! shop {
    ($($path:literal),*) => { [$(($path, asset!(concat!("shop/", $path)))),*] };
}

const SHOP: [(&str, &str); 11] = shop![
    "README.md",
    "lint.sh",
    "lib/cart.sh",
    "lib/price.sh",
    "lib/shipping.sh",
    "lib/slug.sh",
    "tests/cart.sh",
    "tests/expect.sh",
    "tests/price.sh",
    "tests/shipping.sh",
    "tests/slug.sh"
];

const SHIPPING: &str = asset!("briefs/shipping.md");
const DELEGATED: [&str; 3] = [asset!("briefs/cart.md"), asset!("briefs/slug.md"), SHIPPING];
const DRAFT: &str = asset!("briefs/price.md");

const SCRIPTS: [(&str, &str); 4] = [
    (config::PATH, asset!("config.toml")),
    (".briefdeck/agent.sh", asset!("agent.sh")),
    (".briefdeck/samples/price.md", DRAFT),
    (".briefdeck/samples/shipping.md", SHIPPING),
];

/// So that the demo needs no identity, and meets none of the user's hooks, keys or ignore rules.
const GIT_SETTINGS: &str = "[user]\nname = Briefdeck demo\nemail = demo@example.invalid\n\
    [commit]\ngpgSign = false\n\
    [core]\nhooksPath = .git/hooks\nautocrlf = false\nexcludesFile = /dev/null\n";

/// Marks a folder as a demo's, and is locked for as long as that demo runs.
const LOCK: &str = "demo.lock";

pub async fn run() -> Result<()> {
    need_terminal()?;
    let data = Xdg::new().map_err(|_| Error::input("The demo has no home folder. Set HOME."))?;
    let demos = data.data_dir().join("briefdeck/demos");
    fs::create_dir_all(&demos).on_file("make", &demos)?;
    for abandoned in abandoned(&demos) {
        remove(&abandoned).await;
    }

    let (folder, _lock) = locked_folder(&demos).on_file("make a folder in", &demos)?;
    let outcome = play(&folder.join("shop")).await;
    remove(&folder).await;
    outcome
}

fn locked_folder(demos: &Path) -> std::io::Result<(PathBuf, File)> {
    let folder = tempfile::Builder::new().prefix("").tempdir_in(demos)?.keep();
    // Locked before it has its name, so that no other demo ever sees it free.
    let lock = tempfile::NamedTempFile::new_in(&folder)?;
    lock.as_file().lock()?;
    let lock = lock.persist(folder.join(LOCK))?;
    Ok((folder, lock))
}

async fn play(shop: &Path) -> Result<()> {
    for (name, text) in SHOP.iter().chain(&SCRIPTS) {
        let path = shop.join(name);
        fs::create_dir_all(path.parent().unwrap_or(shop))
            .and_then(|()| fs::write(&path, text))
            .on_file("write", &path)?;
    }
    git(shop, &["init", "--initial-branch=main", "--template="])?;
    let settings = shop.join(".git/config");
    fs::read_to_string(&settings)
        .and_then(|text| fs::write(&settings, text + GIT_SETTINGS))
        .on_file("edit", &settings)?;
    git(shop, &["add", "--all"])?;
    git(shop, &["commit", "--message=Open the shop"])?;

    let client = Client::open(shop)?;
    let sources = DELEGATED.map(|text| BriefText::from(text.to_owned()));
    client.delegate(sources.into(), Options::default()).await?;
    client.save_draft(None, DRAFT.to_owned()).await?;
    Box::pin(tui::run(client, Some("demo: scripted Workers".into()))).await.map_err(failure)
}

fn git(shop: &Path, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new("git");
    // `GIT_DIR` and its like would point these commands at one of the user's repositories.
    let own = std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GIT_"));
    command.env_clear().envs(own).args(arguments).current_dir(shop).stdin(Stdio::null());
    let output = command.output().map_err(git::Error::Spawn)?;
    if output.status.success() {
        return Ok(());
    }
    let output = String::from_utf8_lossy(&output.stderr).into_owned();
    Err(git::Error::Failed { command: arguments.join(" "), output }.into())
}

/// The folders of demos that were killed before they could clean up.
fn abandoned(demos: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = fs::read_dir(demos).into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter(|folder| File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()))
}

/// Ends a demo's supervisor, and removes its repository and worktrees. What cannot go now goes
/// at the next demo.
async fn remove(folder: &Path) {
    let shop = folder.join("shop");
    // A half-made sample is no repository, and the search would go on to one of the user's.
    let own =
        |client: &Client| shop.canonicalize().is_ok_and(|real| real == client.repo().checkout());
    if let Some(client) = Client::open(&shop).ok().filter(own) {
        if client.stop().await.is_err() {
            return;
        }
        let _ = client.home().workspaces().remove_all(&Env::current());
    }
    let _ = fs::remove_dir_all(folder);
}
