//! Running the `git` program: in a clean environment, with no terminal and no hook.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::error::{At, Error, Result};
use crate::process::{self, Env, Exit, Log, Owner, Spec};
use crate::task::Oid;

/// How long a fetch, a clone or a push may take.
pub(crate) const NETWORK_LIMIT: Duration = Duration::from_secs(600);

/// How much of a hook's or a remote's output is kept.
const OUTPUT_TAIL: u64 = 16 * 1024;

/// Past this many paths, looking at everything is cheaper than matching each, and cannot overflow
/// the command line.
const MAX_PATHSPECS: usize = 200;

/// Variables that would point git elsewhere, change how it reads paths, or offer it a terminal.
pub(crate) const MISLEADING_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_OPTIONAL_LOCKS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GPG_TTY",
];

/// Settings that keep git from starting anything that was not asked for.
pub(super) const QUIET: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// Git leaves new objects and refs in the cache, where a power cut would turn saved work into empty files.
pub(crate) const DURABLE: [&str; 2] =
    ["core.fsync=loose-object,reference", "core.fsyncMethod=fsync"];

/// How a command that runs the user's own programs is kept in hand.
pub struct Oversight {
    /// Its processes carry this mark, so a later supervisor can end what a crash left.
    pub owner: Owner,
    pub log: Log,
    pub limit: Duration,
}

/// A command for `program` in the environment that git gets. In a process group of its own it
/// cannot read a terminal, and a signal meant for us does not stop it half-way.
pub(crate) fn command(program: &str, env: &Env, cwd: &Path) -> Command {
    // Given a bare name and another PATH, std would fork the whole supervisor in place of spawning.
    let found = env.which(program).filter(|path| path.is_absolute());
    let mut command = Command::new(found.unwrap_or_else(|| program.into()));
    command.current_dir(cwd).env_clear().envs(env.iter()).stdin(Stdio::null()).process_group(0);
    for name in MISLEADING_VARIABLES {
        command.env_remove(name);
    }
    command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
    command
}

/// One run of git, being put together.
pub(crate) struct Git {
    command: Command,
    args: Vec<OsString>,
    input: Option<Vec<u8>>,
}

impl Git {
    pub fn new(env: &Env, cwd: &Path) -> Self {
        Self::plain(env, cwd).settings(QUIET).settings(DURABLE)
    }

    /// With no setting overridden, to ask what the user has configured.
    pub fn plain(env: &Env, cwd: &Path) -> Self {
        Self { command: command("git", env, cwd), args: Vec::new(), input: None }
    }

    pub fn with_hooks(self, folder: &Path) -> Self {
        self.settings([joined("core.hooksPath=", folder)])
    }

    /// Overrides the configuration for this run. A later setting wins.
    pub fn settings(mut self, settings: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        for setting in settings {
            self.command.arg("-c").arg(setting);
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Saves git from looking beyond `paths`. The caller must cope with hearing of others too.
    pub fn narrowed_to(self, paths: &[PathBuf]) -> Self {
        if paths.len() > MAX_PATHSPECS {
            return self;
        }
        self.arg("--").args(paths.iter().map(|path| joined(":(literal)", path)))
    }

    pub fn input(mut self, bytes: Vec<u8>) -> Self {
        self.input = Some(bytes);
        self
    }

    /// Has git share `lock`, which then lasts until git has ended, even if its caller has not.
    pub fn holding(mut self, lock: &File) -> Result<Self> {
        self.command.stdin(share(lock)?);
        Ok(self)
    }

    /// Gives git these paths as its input, each ended by a NUL.
    pub fn input_paths(self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        self.input(nul_separated(paths))
    }

    /// Puts blobs in the index, each with a mode and a path, in place of whatever clashes.
    pub async fn add_entries(self, entries: Vec<(u32, Oid, &Path)>) -> Result<()> {
        let line = |(mode, blob, path)| joined(&format!("{mode:o} {blob}\t"), path);
        let add = self.args(["update-index", "--replace", "-z", "--index-info"]);
        add.input_paths(entries.into_iter().map(line)).run().await.map(drop)
    }

    pub fn into_command(mut self) -> Command {
        self.command.args(self.args);
        self.command
    }

    /// Runs git, and returns its output if it exits with one of the codes in `expected`.
    pub async fn run_expecting(mut self, expected: &[i32]) -> Result<Output> {
        let (name, input) = (self.name(), self.input.take());
        let mut command = self.into_command();
        if input.is_some() {
            command.stdin(Stdio::piped());
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(Error::Spawn)?;
        let (group, stdin) = (Group::of(child.id()), child.stdin.take());
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, input) {
                // If git stops reading, its exit status says why.
                let _ = stdin.write_all(&input).await;
            }
        };
        let ((), output) = tokio::join!(feed, child.wait_with_output());
        group.finished();
        let output = output.map_err(Error::Spawn)?;
        if output.status.code().is_some_and(|code| expected.contains(&code)) {
            return Ok(output);
        }
        Err(Error::Failed { command: name, output: text(&output.stderr) })
    }

    pub async fn run(self) -> Result<Vec<u8>> {
        Ok(self.run_expecting(&[0]).await?.stdout)
    }

    pub async fn oid(self) -> Result<Oid> {
        Ok(Oid::new(text(&self.run().await?)))
    }

    /// The NUL-separated paths that git prints.
    pub async fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.run().await?).map(path).collect())
    }

    /// Runs a command that starts a program of the user's, such as a signer, and returns the end of its output.
    pub async fn run_overseen(self, Oversight { owner, log, limit }: Oversight) -> Result<String> {
        let (name, command) = (self.name(), self.into_command().into_std());
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let spec = Spec {
            argv: words.map(|word| word.to_string_lossy().into_owned()).collect(),
            cwd: command.get_current_dir().map(Path::to_owned).unwrap_or_default(),
            env: command.get_envs().filter_map(|(name, value)| Some((name, value?))).collect(),
            owner,
            confinement: None,
        };
        let exit = process::run(spec, &log, limit).await.map_err(Error::Spawn)?.exit;
        let output = process::tail(log.path(), OUTPUT_TAIL as usize).at(log.path())?;
        let output = output.trim().to_owned();
        match exit {
            Exit::Code(0) => Ok(output),
            Exit::TimedOut => {
                Err(Error::TimedOut { command: name, seconds: limit.as_secs(), output })
            }
            Exit::Code(_) | Exit::Signal(_) => Err(Error::Failed { command: name, output }),
        }
    }

    /// Runs a command that reaches a remote. It writes to a file, since a daemon that it leaves
    /// behind, such as ssh's, would hold a pipe open.
    pub async fn run_within(self, limit: Duration) -> Result<()> {
        self.output_within(limit).await.map(drop)
    }

    /// Like [`Self::run_within`], and returns the end of all that it printed.
    pub async fn output_within(self, limit: Duration) -> Result<String> {
        let name = self.name();
        let log = scratch_file()?;
        let mut command = self.into_command();
        command.stdout(share(&log)?).stderr(share(&log)?);
        let mut child = command.spawn().map_err(Error::Spawn)?;
        let group = Group::of(child.id());
        let Ok(status) = tokio::time::timeout(limit, child.wait()).await else {
            group.signal(Signal::KILL);
            let seconds = limit.as_secs();
            return Err(Error::TimedOut { command: name, seconds, output: tail(log) });
        };
        group.finished();
        if status.map_err(Error::Spawn)?.success() {
            return Ok(tail(log));
        }
        Err(Error::Failed { command: name, output: tail(log) })
    }

    fn name(&self) -> String {
        self.args.first().map(|name| text(name.as_bytes())).unwrap_or_default()
    }
}

/// Ends a command whose caller has lost interest, with a signal that lets git remove its locks.
struct Group(Option<Pid>);

impl Group {
    fn of(leader: Option<u32>) -> Self {
        Self(leader.and_then(|id| Pid::from_raw(id.cast_signed())))
    }

    fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, signal);
        }
    }

    fn finished(mut self) {
        self.0 = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
    }
}

pub(crate) fn scratch_file() -> Result<File> {
    tempfile::tempfile().at(&std::env::temp_dir())
}

pub(crate) fn share(file: &File) -> Result<File> {
    file.try_clone().map_err(Error::Spawn)
}

/// The end of what a command wrote to `log`.
pub(crate) fn tail(mut log: File) -> String {
    let start = log.metadata().map_or(0, |meta| meta.len().saturating_sub(OUTPUT_TAIL));
    let mut bytes = if start > 0 { "[earlier output cut]\n".into() } else { Vec::new() };
    let _ = log.seek(SeekFrom::Start(start));
    let _ = log.take(OUTPUT_TAIL).read_to_end(&mut bytes);
    text(&bytes)
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

pub(crate) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn nul_separated(paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for path in paths {
        bytes.extend(path.as_ref().as_os_str().as_bytes());
        bytes.push(0);
    }
    bytes
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// A path as people and other modules see it.
pub(crate) fn shown(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').to_owned()
}

pub(crate) fn joined(prefix: &str, path: &Path) -> OsString {
    let mut joined = OsString::from(prefix);
    joined.push(path);
    joined
}

/// A message as git takes it: with no NUL, and ending in a newline.
pub(crate) fn message_bytes(message: &str) -> Vec<u8> {
    format!("{}\n", message.replace('\0', "").trim_end()).into()
}
