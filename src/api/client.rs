//! Reaches a repository's supervisor, and starts it when there is none.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::wire::{self, Build, Connection, Envelope, Greeting};
use super::{Error, Hint, Home, OnFile, Request, Result, SUPERVISE, WatchEvent, load_settings};
use crate::config::Settings;
use crate::git::Repo;
use crate::process::{self, Env};
use crate::task::TaskId;

const START_LIMIT: Duration = Duration::from_secs(30);

/// Cheap to clone. Each call makes its own connection, so calls can overlap, and dropping one abandons only the wait.
#[derive(Clone)]
pub struct Client {
    repo: Repo,
    home: Home,
    env: Env,
}

/// While this is held the supervisor stays up.
pub struct Events(Connection);

impl Events {
    /// The next event, or none once the supervisor has gone. Safe to cancel.
    pub async fn next(&mut self) -> Option<WatchEvent> {
        self.0.receive::<Result<WatchEvent>>().await.ok()??.ok()
    }
}

/// The way to an interactive agent's terminal.
pub struct Keyboard(Connection);

impl Keyboard {
    /// If they cannot be sent, [`Self::echo`] says why.
    pub async fn press(&mut self, keys: &[u8]) {
        self.0.send(&keys).await.ok();
    }

    /// Returns when the agent's log has grown, or with nothing once the agent has ended. Safe to cancel.
    pub async fn echo(&mut self) -> Option<Result<()>> {
        self.0.receive().await.ok()?
    }
}

impl Client {
    /// Finds the repository around `cwd`. Nothing starts until the first call.
    pub fn open(cwd: &Path) -> Result<Self> {
        let mut env = Env::current();
        // Files that land get the approver's umask, which can be read only by setting it.
        let umask = rustix::process::umask(rustix::fs::Mode::RWXO);
        rustix::process::umask(umask);
        env.set("BRIEFDECK_UMASK", format!("{:03o}", umask.as_raw_mode()));
        let repo = Repo::discover(cwd, env.clone()).map_err(Error::input)?;
        Ok(Self { home: Home::of(&repo), repo, env })
    }

    /// For reading only: a face never changes a repository.
    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn settings(&self) -> Result<Settings> {
        load_settings(self.repo.checkout(), &self.env)
    }

    /// Events for an interface, which takes over notifying the person while it holds them.
    pub async fn watch(&self) -> Result<Events> {
        self.events(true).await
    }

    /// The same events, for a client that notifies nobody.
    pub async fn observe(&self) -> Result<Events> {
        self.events(false).await
    }

    async fn events(&self, notifies: bool) -> Result<Events> {
        self.stream(Request::Watch { notifies }).await.map(Events)
    }

    pub async fn keyboard(&self, task: TaskId) -> Result<Keyboard> {
        self.stream(Request::Keyboard { task }).await.map(Keyboard)
    }

    async fn stream(&self, request: Request) -> Result<Connection> {
        let mut connection = self.connect().await?;
        self.send(&mut connection, request).await?;
        Ok(connection)
    }

    /// Pauses what is running and ends the supervisor. Returns whether there was one.
    pub async fn stop(&self) -> Result<bool> {
        let mut connection = match self.greet().await? {
            Some((connection, _)) => connection,
            // What a killed supervisor left running is ended by the next one.
            None if self.home.lock().metadata().is_ok_and(|lock| lock.len() > 0) => {
                self.connect().await?
            }
            None => return Ok(false),
        };
        self.exchange::<()>(&mut connection, Request::Stop).await?;
        // The connection closes when the process ends.
        connection.receive_line().await.map(|_| true)
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.exchange(&mut self.connect().await?, request).await
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        connection: &mut Connection,
        request: Request,
    ) -> Result<T> {
        self.send(connection, request).await?;
        connection.receive().await?.unwrap_or_else(|| {
            Err(Error::refused("The supervisor stopped before it answered.").hint(Hint::ListTasks))
        })
    }

    async fn send(&self, connection: &mut Connection, request: Request) -> Result<()> {
        let envelope =
            Envelope { checkout: self.repo.checkout().to_owned(), env: self.env.clone(), request };
        let line = serde_json::to_string(&envelope).map_err(Error::input)?;
        if line.len() > wire::MAX_REQUEST_BYTES {
            return Err(wire::too_large());
        }
        connection.send_line(line).await
    }

    async fn connect(&self) -> Result<Connection> {
        let deadline = Instant::now() + START_LIMIT;
        let mut may_replace = true;
        while Instant::now() < deadline {
            match self.greet().await? {
                Some((mut connection, greeting))
                    if may_replace && greeting.idle && greeting.build < Build::current() =>
                {
                    may_replace = false;
                    connection.send_line(wire::GIVE_WAY.to_owned()).await.ok();
                    connection.receive_line().await?;
                }
                Some((connection, _)) => return Ok(connection),
                None => self.start().await?,
            }
        }
        Err(self.failed_to_start("it did not answer in time"))
    }

    async fn greet(&self) -> Result<Option<(Connection, Greeting)>> {
        let Some(stream) = self.home.connect().await else { return Ok(None) };
        let mut connection = Connection::new(stream, usize::MAX);
        let greeting =
            tokio::time::timeout(START_LIMIT, connection.receive()).await.map_err(|_| {
                let lock = self.home.lock();
                let advice =
                    format!("End the process that holds {}, and try again.", lock.display());
                Error::refused(format!("The supervisor does not answer. {advice}")).about(&lock)
            })?;
        Ok(greeting?.map(|greeting| (connection, greeting)))
    }

    /// Returns once the new supervisor listens, or has found that another got there first.
    async fn start(&self) -> Result<()> {
        if process::is_ours(rustix::process::getpid().as_raw_pid(), &self.home.owner()) {
            return Err(Error::refused("A Worker or a check cannot start the supervisor."));
        }
        self.home.create().on_file("make", self.home.state())?;
        // A full disk must not keep the person from reading their tasks.
        let log = Home::own_file().open(self.home.supervisor_log());
        let program = self.program()?;
        let mut child = Command::new(&program)
            .arg(SUPERVISE)
            .current_dir(self.repo.checkout())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log.map_or_else(|_| Stdio::null(), Stdio::from))
            .spawn()
            .on_file("start", &program)?;
        let mut said = String::new();
        if let Some(mut output) = child.stdout.take() {
            output.read_to_string(&mut said).await.on_file("hear from", &program)?;
        }
        match serde_json::from_str::<Result<()>>(&said) {
            Ok(outcome) => outcome,
            Err(_) => Err(self.failed_to_start("it ended at once")),
        }
    }

    /// This program's file or, once an upgrade has removed that, its successor.
    fn program(&self) -> Result<PathBuf> {
        let own =
            std::env::current_exe().map_err(|error| Error::cannot("find this program", error))?;
        // Linux adds this to the name of a file that has been replaced.
        let replaced = own.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
        let mut candidates = std::iter::once(own.clone()).chain(replaced.map(PathBuf::from));
        candidates.find(|path| path.is_file()).or_else(|| self.env.which("briefdeck")).ok_or_else(
            || Error::refused("This program's file has been removed. Install Briefdeck again."),
        )
    }

    fn failed_to_start(&self, how: &str) -> Error {
        let log = self.home.supervisor_log();
        Error::refused(format!("The supervisor did not start: {how}. See {}.", log.display()))
            .about(&log)
    }
}
