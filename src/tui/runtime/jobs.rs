//! Everything that runs beside the interface, and reports back with a message.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::join;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{calls, typing};
use crate::api::{Client, Events, Home, Tally, WatchEvent};
use crate::config;
use crate::git::Repo;
use crate::process::Env;
use crate::tui::message::{Call, Message, Read, Survey};
use crate::tui::theme::{self, Theme};
use crate::tui::{diff, log};

/// Growing logs are read no more often than this.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(50);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
/// How long the last saves may hold up an exit.
const FINISH_LIMIT: Duration = Duration::from_secs(5);
const QUEUE: usize = 256;

pub struct Jobs {
    repo: Repo,
    calls: mpsc::UnboundedSender<Call>,
    keys: mpsc::UnboundedSender<typing::Keys>,
    sender: mpsc::Sender<Message>,
    messages: mpsc::Receiver<Message>,
    tasks: JoinSet<()>,
    /// One makes the calls, and one sends the keys.
    lanes: tokio::task::JoinHandle<((), ())>,
    logs: Arc<log::LogReader>,
}

impl Jobs {
    pub fn start(client: Client, events: Events) -> Self {
        let (sender, messages) = mpsc::channel(QUEUE);
        let (calls, queued) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(watch(client.clone(), events, sender.clone()));
        let (keys, typed) = mpsc::unbounded_channel();
        let repo = client.repo().clone();
        let typing = typing::serve(client.clone(), typed, sender.clone());
        let lanes = tokio::spawn(join(calls::serve(client, queued, sender.clone()), typing));
        Self { repo, calls, keys, sender, messages, tasks, lanes, logs: Arc::default() }
    }

    /// All the messages that are waiting, once there is one. Safe to cancel.
    pub async fn next(&mut self) -> Vec<Message> {
        while self.tasks.try_join_next().is_some() {}
        let mut messages = Vec::new();
        self.messages.recv_many(&mut messages, QUEUE).await;
        messages
    }

    pub fn call(&mut self, call: Call) {
        // The lane outlives this sender.
        let _ = self.calls.send(call);
    }

    pub fn sender(&self) -> mpsc::Sender<Message> {
        self.sender.clone()
    }

    pub fn press(&mut self, keys: typing::Keys) {
        let _ = self.keys.send(keys);
    }

    pub fn after(&mut self, delay: Duration, message: Message) {
        let sender = self.sender.clone();
        self.tasks.spawn(async move {
            sleep(delay).await;
            let _ = sender.send(message).await;
        });
    }

    pub fn read(&mut self, read: Read) {
        let repo = self.repo.clone();
        let logs = self.logs.clone();
        let sender = self.sender.clone();
        self.tasks.spawn_blocking(move || _ = sender.blocking_send(look(read, &repo, &logs)));
    }

    /// Makes the last calls, and waits until every draft is saved and every key sent.
    pub async fn finish(mut self, last: Vec<Call>) -> Result<()> {
        last.into_iter().for_each(|call| self.call(call));
        drop((self.calls, self.keys));
        let deadline = Instant::now() + FINISH_LIMIT;
        let mut outcome = Ok(());
        loop {
            tokio::select! {
                biased;
                Some(message) = self.messages.recv() => if let Message::Saved(_, Err(error)) = message {
                    outcome = Err(anyhow!("a draft is not saved: {error}"));
                },
                ended = timeout_at(deadline, &mut self.lanes) => return match ended {
                    Ok(_) => outcome,
                    Err(_) => Err(anyhow!("the supervisor did not answer, so the last edits may not be saved")),
                },
            }
        }
    }
}

pub fn look(read: Read, repo: &Repo, logs: &log::LogReader) -> Message {
    match read {
        Read::Survey => Message::Surveyed(survey(repo)),
        Read::Elsewhere => Message::Elsewhere(Tally::elsewhere(&Home::of(repo), repo.env())),
        Read::Repositories => Message::Repositories(Tally::elsewhere(&Home::of(repo), repo.env())),
        Read::Files => Message::Files(files(repo)),
        Read::Themes => Message::Themes(themes()),
        Read::Logs(requests, theme) => {
            Message::Pages(requests.into_iter().map(|request| logs.read(request, &theme)).collect())
        }
        Read::Diff(ticket, request) => {
            Message::Diff(ticket.clone(), diff::read(repo, &ticket, request))
        }
    }
}

/// Passes events on, and finds the supervisor again whenever it goes.
async fn watch(client: Client, mut events: Events, sender: mpsc::Sender<Message>) {
    let mut held = false;
    let mut release = Instant::now();
    loop {
        let message = tokio::select! {
            event = events.next() => match event {
                Some(WatchEvent::Output) if Instant::now() < release => {
                    held = true;
                    continue;
                }
                event => event.map_or(Message::Disconnected, Message::Event),
            },
            () = sleep_until(release), if held => Message::Event(WatchEvent::Output),
        };
        if matches!(message, Message::Event(WatchEvent::Output)) {
            (held, release) = (false, Instant::now() + OUTPUT_INTERVAL);
        }
        let lost = matches!(message, Message::Disconnected);
        let _ = sender.send(message).await;
        if lost {
            events = loop {
                sleep(RECONNECT_DELAY).await;
                if let Ok(events) = client.watch().await {
                    break events;
                }
            };
        }
    }
}

pub fn survey(repo: &Repo) -> Survey {
    let config::Settings { land, github, .. } =
        crate::api::load_settings(repo.checkout(), repo.env()).unwrap_or_default();
    Survey { proposal: proposal(repo), land, github, ..outline(repo) }
}

fn proposal(repo: &Repo) -> config::Proposal {
    repo.proposal().map(|(_, proposal)| proposal).unwrap_or_default()
}

/// All but the proposal, which takes longer.
pub fn outline(repo: &Repo) -> Survey {
    let checkout = repo.checkout();
    Survey {
        name: checkout.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        branch: repo.current_branch().ok(),
        templates: crate::brief::templates(checkout),
        proposal: config::Proposal::default(),
        land: config::Land::default(),
        github: config::Github::default(),
        is_below_top: !crate::api::current_folder(repo).is_empty(),
        configured: checkout.join(config::PATH).exists(),
    }
}

/// The committed files, then their folders.
fn files(repo: &Repo) -> Vec<String> {
    let listed = repo.reader().and_then(|reader| reader.files(&reader.resolve("HEAD")?));
    let mut paths = listed.unwrap_or_default();
    let folders = paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..=at]));
    let folders: std::collections::BTreeSet<_> = folders.collect();
    let folders: Vec<_> = folders.into_iter().map(String::from).collect();
    paths.extend(folders);
    paths
}

pub fn themes_folder() -> Option<PathBuf> {
    Some(Home::user_config(&Env::current())?.join("briefdeck/themes"))
}

/// The themes that load, the user's own included.
fn themes() -> Vec<(String, Theme)> {
    let folder = themes_folder();
    let files = folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let own =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
    let names: std::collections::BTreeSet<_> =
        own.chain(theme::BUILT_IN.map(|(name, _)| name.into())).collect();
    let load = |name: String| Some((name.clone(), Theme::load(&name, folder.as_deref()).ok()?));
    names.into_iter().filter_map(load).collect()
}
