//! Starting a process: with pipes, with its output in a log, or on a pseudo-terminal.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::termios::{self, OptionalActions, OutputModes, Winsize};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::process::Command;

use super::mark::{self, Mark};
use super::output::Output;
use super::{Confinement, Env, Exit, Log, Owner, Tree};

/// The width of a new terminal.
pub const TERMINAL_COLUMNS: u16 = 100;

/// What to run, and within which bounds.
#[derive(Clone, Debug)]
pub struct Spec {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Env,
    pub owner: Owner,
    pub confinement: Option<Confinement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    pub exit: Exit,
    pub took: Duration,
}

/// Runs a command to its end with no input. Nothing that it started outlives the call.
///
/// The clock is monotonic, so it stands still while the machine sleeps.
pub async fn run(spec: Spec, log: &Log, timeout: Duration) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    let output = Output::new(reader.into())?;
    let start = Instant::now();
    let mut tree = spec.spawn([Stdio::null(), writer.try_clone()?.into(), writer.into()], false)?;
    let work = async {
        let exit = tokio::time::timeout(timeout, tree.wait()).await.unwrap_or(Ok(Exit::TimedOut));
        let took = start.elapsed();
        tree.end().await;
        Ok(Finished { exit: exit?, took })
    };
    output.log_during(&|bytes| log.write(bytes), work).await
}

/// A process with a pipe on each standard stream.
#[derive(Debug)]
pub struct Piped {
    pub tree: Tree,
    pub stdin: Sender,
    pub stdout: Receiver,
    pub stderr: Receiver,
}

/// The outer side of a process's pseudo-terminal.
#[derive(Debug)]
pub struct Terminal {
    output: Output,
    interactive: bool,
}

/// Full-screen programs wait for these answers as they start, when no screen may be attached:
/// where the cursor is, and what kind of terminal this is.
const ANSWERS: [(&[u8], &[u8]); 3] =
    [(b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?62c"), (b"\x1b[0c", b"\x1b[?62c")];

/// Where a process on a terminal reads its standard input.
#[derive(Debug)]
pub enum TerminalInput {
    Terminal,
    /// The terminal then passes output through as it is, where a line ends in a bare line feed:
    /// having the kernel add carriage returns costs several times the CPU.
    Pipe(io::PipeReader),
}

impl Spec {
    pub fn piped(self) -> io::Result<Piped> {
        let (input, output, errors) = (io::pipe()?, io::pipe()?, io::pipe()?);
        Ok(Piped {
            tree: self.spawn([input.0.into(), output.1.into(), errors.1.into()], false)?,
            stdin: Sender::from_owned_fd(input.1.into())?,
            stdout: Receiver::from_owned_fd(output.0.into())?,
            stderr: Receiver::from_owned_fd(errors.0.into())?,
        })
    }

    pub fn on_terminal(self, keyboard: TerminalInput) -> io::Result<(Tree, Terminal)> {
        let (outer, inner) = pty_process::open().map_err(io::Error::other)?;
        let inner = inner.as_fd().try_clone_to_owned()?;
        let interactive = matches!(keyboard, TerminalInput::Terminal);
        let terminal = Terminal { output: Output::new(OwnedFd::from(outer))?, interactive };
        terminal.resize(24, TERMINAL_COLUMNS)?;
        let stdin = match keyboard {
            TerminalInput::Terminal => inner.try_clone()?.into(),
            TerminalInput::Pipe(pipe) => {
                let mut modes = termios::tcgetattr(&inner)?;
                modes.output_modes.remove(OutputModes::OPOST);
                termios::tcsetattr(&inner, OptionalActions::Now, &modes)?;
                pipe.into()
            }
        };
        Ok((self.spawn([stdin, inner.try_clone()?.into(), inner.into()], true)?, terminal))
    }

    #[expect(unsafe_code, reason = "a session, a mark and a sandbox are entered before `exec`")]
    fn spawn(mut self, [stdin, stdout, stderr]: [Stdio; 3], terminal: bool) -> io::Result<Tree> {
        let program = self.program()?;
        let mut command = match &self.confinement {
            Some(confinement) => confinement.command(&program, &mut self.env)?,
            None => Command::new(&program),
        };
        let mark = Mark::new(self.owner);
        command.args(&self.argv[1..]).current_dir(&self.cwd);
        command.env_clear().envs(self.env.iter()).env("PWD", &self.cwd);
        command.env(mark::VARIABLE, mark.number().to_string());
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let enter = move || {
            rustix::process::setsid()?;
            // A supervisor started under `nohup` or `&` ignores these, and a child would inherit that.
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                // SAFETY: restoring a default action runs no code of ours.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            if terminal {
                rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?;
            }
            #[cfg(target_os = "linux")]
            super::table::stamp(mark);
            Ok(())
        };
        // SAFETY: the closure makes system calls only; it neither allocates nor takes a lock.
        unsafe { command.pre_exec(enter) };
        Tree::spawn(command, mark)
    }

    /// Finds the program first, so that a missing one reads the same under every sandbox.
    fn program(&self) -> io::Result<PathBuf> {
        let missing = |what: String| io::Error::new(io::ErrorKind::NotFound, what);
        let name = self.argv.first().ok_or_else(|| missing("the command is empty".into()))?;
        if !self.cwd.is_dir() {
            return Err(missing(format!("the folder {} is gone", self.cwd.display())));
        }
        let path = if name.contains('/') { &self.cwd.join(name) } else { Path::new(name) };
        self.env
            .which(path)
            .ok_or_else(|| missing(format!("`{name}` is missing or not executable")))
    }
}

impl Terminal {
    /// Copies the terminal's output to a log until `work` is done.
    pub async fn log_during<T>(&self, log: &Log, work: impl Future<Output = T>) -> T {
        let pass_on = |bytes: &[u8]| {
            log.write(bytes);
            for (question, answer) in ANSWERS.iter().filter(|_| self.interactive) {
                memchr::memmem::find_iter(bytes, question).for_each(|_| self.output.offer(answer));
            }
        };
        self.output.log_during(&pass_on, work).await
    }

    /// Types as many of the bytes as the terminal takes. Safe to cancel.
    pub async fn write(&self, keys: &[u8]) -> io::Result<usize> {
        self.output.write(keys).await
    }

    pub fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(&self.output, size)?)
    }
}
