//! The loop that feeds the app, performs its effects and draws. It sleeps unless something happens.

mod calls;
pub mod jobs;
mod own_editor;
mod serving;
mod terminal;
mod typing;
mod visit;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::{OptionFuture, select_all};
use jiff::Timestamp;
use tokio::process::Command;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use jobs::Jobs;
use serving::Serving;
use terminal::Tty;

use super::app::App;
use super::command::Keymap;
use super::message::{Call, Effect, Message, Read, Visit};
use super::theme::{self, Theme};
use crate::api::{Client, Decision, Error, Handover, OnFile, WatchEvent};
use crate::config::{self, Settings};

/// After drawing for input, this long goes to taking in more, so that a burst shares its frames.
const FRAME: Duration = Duration::from_millis(5);

pub async fn run(client: Client, banner: Option<String>) -> Result<()> {
    let mut next = Box::pin(run_in(client, banner)).await?;
    while let Some(client) = next {
        next = Box::pin(run_in(client, None)).await?;
    }
    Ok(())
}

/// Runs the interface for one repository. Returns the one that the person switched to, if any.
async fn run_in(client: Client, banner: Option<String>) -> Result<Option<Client>> {
    let settings = client.settings()?;
    let keys = Keymap::new(&settings.keys)?;
    let colourless = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let chosen = if colourless { Some(theme::COLOURLESS) } else { settings.theme.as_deref() };
    let theme = load_theme(chosen)?;
    let mut events = client.watch().await?;
    let mut survey = jobs::outline(client.repo());
    let Some(WatchEvent::Overview(overview)) = events.next().await else {
        let log = client.home().supervisor_log();
        bail!("the supervisor stopped before it answered; see {}", log.display());
    };
    // Only with no task and no settings does the first frame show the proposal.
    if overview.tasks.is_empty() && !survey.configured {
        survey = jobs::survey(client.repo());
    }
    let mut runtime = Runtime {
        app: App::new(overview, survey, theme, keys, banner),
        client: client.clone(),
        jobs: Jobs::start(client, events),
        serving: Serving::default(),
        switching_to: None,
        signals: Signals::new()?,
        terminal: Tty::open().context("cannot set up the terminal")?,
    };
    runtime.app.remember_app_command(settings.app);
    let outcome = runtime.run().await;
    let Runtime { mut app, jobs, serving, terminal, switching_to, .. } = runtime;
    drop(terminal);
    let (saved, ()) = tokio::join!(jobs.finish(app.close()), serving.finish());
    match outcome {
        Err(error) if is_hang_up(&error) => Ok(None),
        outcome => outcome.and(saved).map(|()| switching_to),
    }
}

/// Moves this process into another repository, unless the interface could not start there.
async fn enter(checkout: &Path) -> Result<Client, Error> {
    let client = Client::open(checkout)?;
    sound_settings(&client)?;
    client.status(0).await?;
    std::env::set_current_dir(checkout).on_file("enter", checkout)?;
    Ok(client)
}

/// The settings, unless the interface could not start with them.
fn sound_settings(client: &Client) -> Result<Settings, Error> {
    let settings = client.settings()?;
    check_settings(&settings).into_iter().next().map_or(Ok(settings), Err)
}

/// All that is wrong with the keys and the theme, each of which would keep [`run`] from starting.
pub fn check_settings(settings: &Settings) -> Vec<Error> {
    let alone = |binding| Keymap::new(&[binding].into()).err();
    let keys = settings.keys.clone().into_iter().filter_map(alone);
    keys.chain(load_theme(settings.theme.as_deref()).err()).collect()
}

fn load_theme(name: Option<&str>) -> Result<Theme, Error> {
    Theme::load(name.unwrap_or(theme::DEFAULT), jobs::themes_folder().as_deref())
}

fn is_hang_up(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.raw_os_error() == Some(libc::EIO))
}

struct Runtime {
    app: App,
    client: Client,
    jobs: Jobs,
    serving: Serving,
    switching_to: Option<Client>,
    signals: Signals,
    terminal: Tty,
}

impl Runtime {
    async fn run(&mut self) -> Result<()> {
        // Laying the screen out asks for its logs, so the first frame that shows can have them.
        self.terminal.rehearse(|buffer| _ = self.app.draw(buffer, Timestamp::now()));
        let mut due = Some(Instant::now() + FRAME);
        let mut earliest = Instant::now();
        let mut typed = false;
        let mut after_first_frame = Some(Read::Survey);
        loop {
            if due.is_some_and(|due| due <= Instant::now()) {
                due = self.draw()?;
                if let Some(read) = after_first_frame.take() {
                    self.jobs.read(read);
                }
                if std::mem::take(&mut typed) {
                    earliest = Instant::now() + FRAME;
                }
            }
            let effects = self.app.effects();
            if !effects.is_empty() {
                for effect in effects {
                    match self.perform(effect).await? {
                        ControlFlow::Break(()) => return Ok(()),
                        ControlFlow::Continue(true) => due = Some(Instant::now()),
                        ControlFlow::Continue(false) => {}
                    }
                }
                continue;
            }
            let now = Instant::now;
            let wanted = tokio::select! {
                biased;
                signal = self.signals.next() => match signal {
                    libc::SIGTSTP => self.suspend().map(|()| Some(now()))?,
                    libc::SIGCONT => self.terminal.hold().map(|()| Some(now()))?,
                    _ => return Ok(()),
                },
                event = self.terminal.next() => {
                    let Some(event) = event else { return Ok(()) };
                    typed = true;
                    self.app.input(event).then_some(earliest)
                }
                messages = self.jobs.next() => {
                    let changes = messages.into_iter().filter_map(|message| self.app.update(message).then_some(()));
                    (changes.count() > 0).then(now)
                }
                Some(()) = OptionFuture::from(due.map(sleep_until)) => None,
            };
            due = due.into_iter().chain(wanted).min();
        }
    }

    /// Draws a frame, and returns when a timer on the screen needs the next.
    fn draw(&mut self) -> Result<Option<Instant>> {
        let now = Timestamp::now();
        let mut stale_in = None;
        self.terminal.draw(|frame| {
            let traces = self.app.draw(frame.buffer_mut(), now);
            stale_in = traces.stale_in;
            traces.cursor.into_iter().for_each(|cursor| frame.set_cursor_position(cursor));
        })?;
        // On a whole second, so that all timers tick in one frame.
        let into_second = u64::try_from(now.subsec_millisecond()).unwrap_or(0);
        let wait = stale_in.map(|wait| (into_second + wait).next_multiple_of(1_000) - into_second);
        Ok(wait.map(|wait| Instant::now() + Duration::from_millis(wait)))
    }

    /// Carries out an effect. Says whether to go on, and if so whether the screen must be drawn again.
    async fn perform(&mut self, effect: Effect) -> Result<ControlFlow<(), bool>> {
        let redraw = matches!(
            effect,
            Effect::Redraw
                | Effect::Suspend
                | Effect::Switch(_)
                | Effect::Edit(_)
                | Effect::EditSettings
                | Effect::HandOver(..)
                | Effect::Visit(..)
        );
        match effect {
            Effect::Call(call) => self.jobs.call(call),
            Effect::Type(task, keys) => self.jobs.press((task, keys)),
            Effect::Read(read) => self.jobs.read(read),
            Effect::After(delay, message) => self.jobs.after(delay, message),
            Effect::Copy(text) => self.terminal.copy(&text)?,
            Effect::Notify(text) => self.terminal.notify(&text)?,
            Effect::Redraw => self.terminal.hold()?,
            Effect::Suspend => self.suspend()?,
            Effect::Edit(text) => {
                let edited = self.edit(&text).await;
                self.app.update(edited.map_or_else(failure, Message::Edited));
            }
            Effect::EditSettings => {
                let edited = self.edit_settings().await;
                let note = "The settings are sound. A theme or a key shows at the next start";
                self.app.update(edited.map_or_else(failure, |()| Message::Note(note.into())));
            }
            Effect::HandOver(task, handover) => {
                let greeting = format!("You have the worktree of {task}. Exit to hand it back.\n");
                self.hand_over(&handover, &greeting, Call::Decide(task, Decision::Rerun)).await;
            }
            Effect::Visit(task, Visit::App(_), handover) => {
                self.serving.start(task, handover, self.client.home().state(), self.jobs.sender())
            }
            Effect::StopApp(task) => self.serving.stop(task),
            Effect::Visit(task, purpose, handover) => {
                let greeting = visit::greeting(task, &purpose, &handover);
                let then = Call::Decide(task, Decision::RerunIfEdited);
                self.hand_over(&handover, &greeting, then).await;
            }
            Effect::Switch(checkout) => match enter(&checkout).await {
                Ok(client) => {
                    self.switching_to = Some(client);
                    return Ok(ControlFlow::Break(()));
                }
                Err(error) => _ = self.app.update(Message::Failed(error)),
            },
            Effect::Quit => return Ok(ControlFlow::Break(())),
        }
        Ok(if self.signals.ended { ControlFlow::Break(()) } else { ControlFlow::Continue(redraw) })
    }

    fn suspend(&mut self) -> io::Result<()> {
        self.terminal.release();
        terminal::stop();
        self.terminal.hold()
    }

    async fn edit(&mut self, text: &str) -> Result<String> {
        // A brief may hold checks that no Worker should find in a temporary folder.
        let state = self.client.home().state();
        let file = tempfile::Builder::new().prefix("brief-").suffix(".md").tempfile_in(state);
        let mut file = file.on_file("write in", state)?;
        file.write_all(text.as_bytes()).on_file("write", file.path())?;
        let status = self.open_in_editor(file.path()).await?;
        ensure!(
            status.success(),
            "Your editor ended with {status}, so the text is unchanged. Check $VISUAL and $EDITOR."
        );
        crate::brief::load(file.path()).or_else(|error| {
            let kept = file.into_temp_path().keep()?;
            bail!("{error}. Your text is in {}.", kept.display())
        })
    }

    /// Opens the repository's settings in the person's editor, and reads them again.
    async fn edit_settings(&mut self) -> Result<()> {
        let path = self.client.repo().checkout().join(config::PATH);
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).on_file("make", folder)?;
        let status = self.open_in_editor(&path).await?;
        ensure!(status.success(), "Your editor ended with {status}. Check $VISUAL and $EDITOR.");
        self.app.remember_app_command(sound_settings(&self.client)?.app);
        self.jobs.read(Read::Survey);
        Ok(())
    }

    async fn open_in_editor(&mut self, path: &Path) -> Result<ExitStatus> {
        let [shell, arguments @ ..] = own_editor::opening();
        let mut command = Command::new(shell);
        command.args(arguments).arg(path);
        self.lend(command, "").await
    }

    /// Runs a program in a task's workspace, and makes a call once it has ended.
    async fn hand_over(&mut self, handover: &Handover, greeting: &str, then: Call) {
        let Handover { argv, cwd, env } = handover;
        let program = argv.first().map_or("", String::as_str);
        let mut command = Command::new(program);
        if let Some(env) = env {
            command.env_clear().envs(env.iter());
        }
        command.args(argv.iter().skip(1)).env("PWD", cwd).current_dir(cwd);
        match self.lend(command, greeting).await {
            Ok(_) => self.jobs.call(then),
            Err(error) => {
                self.app.update(failure(error.context(format!("`{program}` did not start"))));
            }
        }
    }

    /// Runs a program on the terminal, and takes the terminal back when it ends.
    async fn lend(&mut self, mut command: Command, greeting: &str) -> Result<ExitStatus> {
        self.terminal.release();
        let wait = async {
            io::stdout().write_all(greeting.as_bytes())?;
            let mut child = command.spawn()?;
            loop {
                tokio::select! {
                    status = child.wait() => break status,
                    signal = self.signals.next() => match signal {
                        libc::SIGTSTP => terminal::stop(),
                        libc::SIGHUP | libc::SIGTERM => self.signals.ended = true,
                        // The keyboard's signals are for the program.
                        _ => {}
                    },
                }
            }
        };
        let status = wait.await;
        self.signals.discard_pending().await;
        self.terminal.hold()?;
        Ok(status?)
    }
}

fn failure(error: anyhow::Error) -> Message {
    Message::Failed(Error::refused(format!("{error:#}")))
}

struct Signals {
    streams: Vec<(i32, Signal)>,
    /// One that ends the interface came while another program had the terminal.
    ended: bool,
}

impl Signals {
    fn new() -> io::Result<Self> {
        use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
        let numbers = [SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGTSTP, SIGCONT];
        let stream = |number| Ok((number, signal(SignalKind::from_raw(number))?));
        let streams = numbers.into_iter().map(stream).collect::<io::Result<_>>()?;
        Ok(Self { streams, ended: false })
    }

    async fn next(&mut self) -> i32 {
        let waits = self.streams.iter_mut().map(|(_, stream)| Box::pin(stream.recv()));
        let at = select_all(waits).await.1;
        self.streams[at].0
    }

    /// The ctrl-c that ended a program must not end the interface too.
    async fn discard_pending(&mut self) {
        tokio::task::yield_now().await;
        while let Some(signal) = futures_util::FutureExt::now_or_never(self.next()) {
            self.ended |= matches!(signal, libc::SIGHUP | libc::SIGTERM);
        }
    }
}
