//! One connection: who is asking, and sending back the answer or a stream of events.

use std::time::Duration;

use tokio::net::UnixStream;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Supervisor;
use crate::agent::Control;
use crate::api::wire::{self, Connection, Envelope, GIVE_WAY, Greeting, MAX_REQUEST_BYTES};
use crate::api::{Error, Request, Result, WatchEvent};
use crate::engine::{AgentChannel, Caller};
use crate::process;

/// The least time between two words of new output to one watcher.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(16);

impl Supervisor {
    pub(super) fn attend(&self, stream: UnixStream) {
        self.clients.send_modify(|count| *count += 1);
        let supervisor = self.clone();
        tokio::spawn(async move {
            // In a task of its own, so that a panic stays within its request.
            tokio::spawn(supervisor.clone().converse(stream)).await.ok();
            supervisor.clients.send_modify(|count| *count -= 1);
        });
    }

    async fn converse(self, stream: UnixStream) -> Result<()> {
        if self.engine.is_displaced() {
            self.stop.cancel();
        }
        // With no greeting, the client starts another supervisor.
        if self.stop.is_cancelled() {
            return Ok(());
        }
        let peer = stream.peer_cred().ok().and_then(|peer| peer.pid());
        let mut connection = Connection::new(stream, MAX_REQUEST_BYTES);
        connection.send(&Greeting { build: self.build.clone(), idle: self.is_idle(1) }).await?;
        let envelope = match connection.receive_line().await.transpose() {
            None => return Ok(()),
            Some(Ok(line)) if line == GIVE_WAY => {
                self.stop_if_idle();
                return Ok(());
            }
            Some(line) => line.and_then(|line| wire::parse::<Envelope>(&line)),
        };
        let envelope = match envelope {
            Ok(envelope) => envelope,
            Err(error) => return answer(connection, Err(error)).await,
        };
        // A list of tasks decides nothing and holds no held-out check. Everything else does one or the other.
        let is_harmless = matches!(envelope.request, Request::Status { .. });
        if !is_harmless && peer.is_none_or(|pid| process::is_ours(pid, &self.owner)) {
            tracing::warn!(peer, "refused a request from a Worker, a check or a hook");
            let refusal = Error::refused(
                "A Worker, a check or a hook cannot ask this of Briefdeck. Only a person can.",
            );
            return answer(connection, Err(refusal)).await;
        }
        match envelope.request {
            Request::Watch { notifies: false } => self.watch(connection).await,
            Request::Watch { notifies: true } => {
                let _audience = self.engine.notifier.attend();
                // An interface lends its login for as long as it is attached.
                let caller = || Caller::new(&envelope.checkout, envelope.env.clone());
                let watched = tokio::select! {
                    ended = self.watch(connection) => ended,
                    failed = self.engine.keep_looking_up_pulls(caller) => failed,
                };
                self.engine.note_attended();
                watched
            }
            Request::Keyboard { task } => match self.engine.channel(task) {
                Ok(line) => relay_keys(connection, line).await,
                Err(error) => answer(connection, Err(error)).await,
            },
            Request::Stop => {
                connection.send(&Ok::<_, Error>(())).await?;
                self.stop.cancel();
                // The connection closes with the process, which is how the client knows that it has ended.
                std::mem::forget(connection);
                Ok(())
            }
            // These look or try things out, so they end with their client. Anything else runs to its end.
            Request::Wait { .. }
            | Request::WaitWorkflow { .. }
            | Request::Check { .. }
            | Request::CheckLater { .. }
            | Request::Configure => {
                tokio::select! {
                    reply = self.dispatch(envelope) => answer(connection, reply).await,
                    _ = connection.receive::<()>() => Ok(()),
                }
            }
            _ => answer(connection, self.dispatch(envelope).await).await,
        }
    }

    fn stop_if_idle(&self) {
        // While the count is borrowed, no client can join.
        let clients = self.clients.borrow();
        if *clients <= 1 && !self.engine.is_busy() {
            self.stop.cancel();
        }
    }

    async fn watch(&self, mut connection: Connection) -> Result<()> {
        let mut events = self.engine.subscribe();
        let mut output = self.engine.output();
        let mut quiet_until = Instant::now();
        let mut event = self.engine.overview().map(WatchEvent::Overview);
        loop {
            connection.send(&event).await?;
            event = tokio::select! {
                received = events.recv() => match received {
                    Ok(event) => Ok(event),
                    Err(RecvError::Lagged(_) | RecvError::Closed) => {
                        events = self.engine.subscribe();
                        self.engine.overview().map(WatchEvent::Overview)
                    }
                },
                true = grows(&mut output, quiet_until) => {
                    quiet_until = Instant::now() + OUTPUT_INTERVAL;
                    Ok(WatchEvent::Output)
                }
                _ = connection.receive::<()>() => return Ok(()),
            };
        }
    }
}

/// Passes keys to an agent, and says when it writes: at once after a key, and then ever less often.
async fn relay_keys(mut connection: Connection, mut channel: AgentChannel) -> Result<()> {
    let mut said = Instant::now();
    let mut gap = Duration::ZERO;
    loop {
        tokio::select! {
            keys = connection.receive() => {
                let Some(keys) = keys? else { return Ok(()) };
                channel.controls.send(Control::Input(keys)).await.ok();
                gap = Duration::ZERO;
            }
            is_running = grows(&mut channel.output, said + gap) => {
                if !is_running {
                    return Ok(());
                }
                // A client that has gone may have left keys that are still to be read.
                connection.send(&Ok::<_, Error>(())).await.ok();
                said = Instant::now();
                gap = (gap * 2 + Duration::from_millis(1)).min(OUTPUT_INTERVAL);
            }
        }
    }
}

/// Waits for output, no sooner than `earliest`. Returns false once there can be no more.
async fn grows(output: &mut watch::Receiver<()>, earliest: Instant) -> bool {
    // A timer counts in whole milliseconds, even one that is due.
    if earliest > Instant::now() {
        sleep_until(earliest).await;
    }
    output.changed().await.is_ok()
}

async fn answer(mut connection: Connection, reply: Result<String>) -> Result<()> {
    match reply {
        Ok(line) => connection.send_line(line).await,
        Err(error) => {
            // The message stays out of the log, since it can quote a brief or a command's output.
            if let Some(source) = &error.source {
                tracing::warn!(path = ?error.path, source, "a request failed");
            }
            connection.send(&Err::<(), _>(error)).await
        }
    }
}
