//! `wait`, and the live progress of anything slow.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use clap::{Args, ValueEnum};
use crossterm::cursor::MoveToPreviousLine;
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap};

use super::args::task_id;
use super::out::{self, Out};
use super::tasks;
use super::text::{Text, Tone};
use crate::api::{Client, Error, Result, WatchEvent};
use crate::task::{State, Task, TaskId, Verdict};

#[derive(Args)]
pub struct WaitArgs {
    /// The tasks' numbers; by default every unfinished task
    #[arg(value_name = "ID", value_parser = task_id)]
    tasks: Vec<TaskId>,
    /// Exit with 1 unless every task has this verdict or a better one
    #[arg(long, value_name = "VERDICT")]
    require: Option<LeastVerdict>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LeastVerdict {
    Verified,
    Unproven,
}

impl WaitArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let tasks = until_settled(client, self.tasks, out).await?;
        let Some(least) = self.require else { return Ok(()) };
        let shortfalls: Vec<_> = tasks.iter().filter_map(|task| least.shortfall(task)).collect();
        if shortfalls.is_empty() {
            return Ok(());
        }
        Err(Error::refused(format!("{}.", shortfalls.join(", "))))
    }
}

/// Waits for the tasks, and prints them.
pub async fn until_settled(client: &Client, ids: Vec<TaskId>, out: &mut Out) -> Result<Vec<Task>> {
    let tasks = with_progress(client, &ids, client.wait(ids.clone())).await?;
    tasks::print(&tasks, out);
    if tasks.is_empty() && !out.json {
        out.line("No task is unfinished.");
    }
    Ok(tasks)
}

impl LeastVerdict {
    /// How the task falls short, if it does. Work that was given up keeps its verdict, and does not count.
    fn shortfall(self, task: &Task) -> Option<String> {
        let word = match (task.state(), task.life.verdict, self) {
            (State::Landed { undone_by: Some(_), .. }, ..) => "undone".to_owned(),
            (State::Cancelled, ..) | (_, None, _) => task.state().name().to_owned(),
            (_, Some(Verdict::Verified), _) | (_, Some(Verdict::Unproven), Self::Unproven) => {
                return None;
            }
            (_, Some(verdict), _) => verdict.to_string(),
        };
        Some(format!("{} is {word}", task.id))
    }
}

/// Does `work`, and meanwhile keeps these tasks, or all of them, up to date on a terminal.
pub async fn with_progress<T>(client: &Client, ids: &[TaskId], work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if out::is_screen(&io::stderr()) {
        tokio::select! {
            done = &mut work => return done,
            // Progress is a courtesy: if it fails, the work says why.
            _ = follow(client, ids) => {}
        }
    }
    work.await
}

async fn follow(client: &Client, ids: &[TaskId]) -> Result<()> {
    let mut events = client.observe().await?;
    let mut known = BTreeMap::new();
    let mut block = LiveLines { height: 0 };
    let mut clock = tokio::time::interval(Duration::from_secs(1));
    loop {
        let changed = tokio::select! {
            _ = clock.tick() => Vec::new(),
            event = events.next() => match event {
                Some(WatchEvent::Overview(overview)) => overview.tasks,
                Some(WatchEvent::Task(task)) => vec![*task],
                Some(_) => continue,
                None => return Ok(()),
            },
        };
        let wanted = changed.into_iter().filter(|task| ids.is_empty() || ids.contains(&task.id));
        known.extend(wanted.map(|task| (task.id, task)));
        block
            .draw(tasks::list(&known.values().cloned().collect::<Vec<Task>>()))
            .map_err(|error| Error::cannot("show progress", error))?;
    }
}

/// Lines on standard error that are redrawn in place, and wiped when dropped.
struct LiveLines {
    height: u16,
}

impl LiveLines {
    /// One write holds a whole frame, so that an interrupt leaves the terminal as it was.
    fn draw(&mut self, mut lines: Vec<Text>) -> io::Result<()> {
        let room = usize::from(terminal::size()?.1.saturating_sub(2));
        if lines.len() > room {
            let hidden = lines.split_off(room).len();
            lines.push(Tone::Quiet.of(format!("and {hidden} more")));
        }
        let mut frame = Vec::new();
        if self.height > 0 {
            queue!(frame, MoveToPreviousLine(self.height), Clear(ClearType::FromCursorDown))?;
        }
        let colour = out::takes_colour(&io::stderr());
        for line in &lines {
            queue!(
                frame,
                DisableLineWrap,
                Print(line.render(colour)),
                EnableLineWrap,
                Print("\n")
            )?;
        }
        self.height = lines.len() as u16;
        io::stderr().write_all(&frame)
    }
}

impl Drop for LiveLines {
    fn drop(&mut self) {
        let _ = self.draw(Vec::new());
    }
}
