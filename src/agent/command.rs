//! The `command` kind: any program, with its output on a terminal.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::{Control, Ending, Turn, TurnEvent, naming, pause};
use crate::process::{self, Exit, Spec, Terminal, TerminalInput, Tree};
use crate::task::PauseKind;

/// How much of the output counts as the final message. A plan of many briefs fits.
const MESSAGE_BYTES: usize = 256 * 1024;

pub async fn run(
    turn: &Turn,
    events: mpsc::Sender<TurnEvent>,
    controls: mpsc::Receiver<Control>,
) -> io::Result<Ending> {
    if !process::sandbox().in_force() {
        let _ = events.send(TurnEvent::Unconfined).await;
    }
    let mut spec = Spec { confinement: Some(turn.whole_confinement()?), ..turn.spec() };
    spec.env.set("TERM", "xterm-256color");
    let exit = if turn.launch.agent.interactive {
        let file = turn.private_file(&turn.prompt)?;
        spec.env.set("BRIEFDECK_PROMPT", &file);
        if let Some(confinement) = &mut spec.confinement {
            confinement.readable.push(file.to_path_buf());
        }
        for argument in spec.argv.iter_mut().filter(|argument| *argument == "{prompt}") {
            argument.clone_from(&turn.prompt);
        }
        supervise(turn, spec, TerminalInput::Terminal, controls).await?
    } else {
        // A pager would wait for keys that nobody presses.
        spec.env.set("PAGER", "cat");
        spec.env.set("GIT_PAGER", "cat");
        let (reader, writer) = io::pipe()?;
        let mut writer = pipe::Sender::from_owned_fd(writer.into())?;
        let feed = async move {
            // The agent need not read its prompt.
            let _ = writer.write_all(turn.prompt.as_bytes()).await;
            drop(writer);
            std::future::pending().await
        };
        tokio::select! {
            exit = supervise(turn, spec, TerminalInput::Pipe(reader), controls) => exit?,
            never = feed => never,
        }
    };

    let Some(exit) = exit else { return Ok(Ending::Stopped) };
    let message = process::tail(turn.log.path(), MESSAGE_BYTES).map_err(naming(turn.log.path()))?;
    Ok(match exit {
        Exit::TimedOut => Ending::TimedOut,
        Exit::Code(126 | 127) => {
            let why = message.trim_end().lines().next_back().map_or(exit.to_string(), Into::into);
            Ending::Paused(pause::cannot_start(&turn.launch, why))
        }
        // Bubblewrap, like a shell, reports a signal as 128 and its number.
        Exit::Signal(_) | Exit::Code(129..=159) => {
            Ending::Paused(pause::because(&turn.launch, PauseKind::Agent, &exit.to_string()))
        }
        Exit::Code(_) => Ending::Finished { message },
    })
}

/// Runs the program and ends its tree. `None` means that it was told to stop.
async fn supervise(
    turn: &Turn,
    spec: Spec,
    keyboard: TerminalInput,
    controls: mpsc::Receiver<Control>,
) -> io::Result<Option<Exit>> {
    let (mut tree, terminal) = spec.on_terminal(keyboard)?;
    let work = async {
        let exit = attend(turn, &mut tree, &terminal, controls).await;
        tree.end().await;
        exit
    };
    terminal.log_during(&turn.log, work).await
}

async fn attend(
    turn: &Turn,
    tree: &mut Tree,
    terminal: &Terminal,
    mut controls: mpsc::Receiver<Control>,
) -> io::Result<Option<Exit>> {
    let interactive = turn.launch.agent.interactive;
    let mut limit = std::pin::pin!(sleep(turn.timeout));
    let mut keys = Vec::new();
    loop {
        tokio::select! {
            exit = tree.wait() => return exit.map(Some),
            () = &mut limit => return Ok(Some(Exit::TimedOut)),
            typed = terminal.write(&keys), if !keys.is_empty() => {
                keys.drain(..typed.unwrap_or(keys.len()));
                // Nothing tells us when such an agent waits for the person, so typing starts the
                // clock again.
                limit.as_mut().reset(Instant::now() + turn.timeout);
            }
            Some(control) = controls.recv() => match control {
                Control::Stop => return Ok(None),
                Control::Input(bytes) if interactive => keys.extend(bytes),
                Control::Message(text) if interactive => keys.extend(text.bytes().chain([b'\r'])),
                Control::Resize { rows, columns } => {
                    let _ = terminal.resize(rows, columns);
                }
                Control::Input(_) | Control::Message(_) | Control::Answer { .. } => {}
            },
        }
    }
}
