//! Runs tasks' apps, each on a terminal of its own whose output goes to a log.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::api::{Handover, WatchEvent};
use crate::process::{self, Env, Log, Owner, Pulse, Spec, TerminalInput};
use crate::task::TaskId;
use crate::tui::message::Message;
use crate::tui::served::ServedApp;

/// A growing log is read no more often than this.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(50);
/// How many lines of an app that ends by itself are quoted.
const LAST_LINES: usize = 3;

#[derive(Default)]
pub struct Serving {
    stops: HashMap<TaskId, CancellationToken>,
    runs: JoinSet<()>,
    logs: Vec<PathBuf>,
}

impl Serving {
    /// Its log is in `folder` until the interface ends.
    pub fn start(
        &mut self,
        task: TaskId,
        handover: Handover,
        folder: &Path,
        sender: Sender<Message>,
    ) {
        let stop = CancellationToken::new();
        self.stop(task);
        self.stops.insert(task, stop.clone());
        let log = folder.join(format!("app-{}-{}.log", task.0, std::process::id()));
        self.logs.push(log.clone());
        self.runs.spawn(async move {
            let ending = serve(task, handover, &log, &stop, &sender).await;
            let fault = ending.unwrap_or_else(|error| Some(format!("did not start: {error}")));
            // With the queue full, the interface is ending or has lent the terminal.
            tokio::spawn(async move { sender.send(Message::AppEnded(task, fault)).await.ok() });
        });
    }

    pub fn stop(&mut self, task: TaskId) {
        self.stops.remove(&task).iter().for_each(CancellationToken::cancel);
    }

    /// Stops them all, and returns when their processes have ended.
    pub async fn finish(self) {
        self.stops.values().for_each(CancellationToken::cancel);
        self.runs.join_all().await;
        for log in self.logs {
            std::fs::remove_file(log).ok();
        }
    }
}

/// Returns how it ended, unless it was stopped.
async fn serve(
    task: TaskId,
    Handover { argv, cwd, env }: Handover,
    path: &Path,
    stop: &CancellationToken,
    sender: &Sender<Message>,
) -> io::Result<Option<String>> {
    let env = env.unwrap_or_else(Env::current);
    let app = ServedApp { port: env.get("PORT").unwrap_or_default().into(), log: path.into() };
    let log = Log::create(path, Pulse::default())?;
    // An owner of its own, so that ending it reaches nothing of the supervisor's.
    let spec = Spec { argv, cwd, env, owner: Owner::of(path), confinement: None };
    let (mut tree, terminal) = spec.on_terminal(TerminalInput::Terminal)?;
    sender.send(Message::AppStarted(task, app)).await.ok();
    let run = async {
        let has_ended = tokio::select! {
            _ = tree.wait() => true,
            () = stop.cancelled() => false,
            () = tell_of_output(&log, sender) => false,
        };
        tree.end().await;
        has_ended
    };
    if !terminal.log_during(&log, run).await {
        return Ok(None);
    }
    let output = process::plain(&std::fs::read(path)?);
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    Ok(Some(format!("has ended.\n{}", lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"))))
}

async fn tell_of_output(log: &Log, sender: &Sender<Message>) {
    let mut growth = log.growth();
    while growth.changed().await.is_ok() {
        sender.send(Message::Event(WatchEvent::Output)).await.ok();
        tokio::time::sleep(OUTPUT_INTERVAL).await;
    }
}
