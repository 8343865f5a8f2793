//! `log`: what a task's agents said and did, read a line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use clap::Args;
use serde::Serialize;

use super::args::One;
use super::out::Out;
use super::text::{self, Text, Tone};
use crate::api::{Client, Error, OnFile, Result, WatchEvent};
use crate::process;
use crate::task::{Activity, LogFile, LogKind};

/// A longer line is read in pieces.
const LONGEST_LINE: u64 = 4 << 20;

#[derive(Args)]
pub struct LogArgs {
    #[command(flatten)]
    task: One,
    /// Keep printing until the task has ended or needs a person
    #[arg(long, short)]
    follow: bool,
}

impl LogArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let id = self.task.id;
        let mut printer = Printer::new(out);
        if self.follow {
            let mut events = client.observe().await?;
            let mut logs = client.show(id).await?.dossier.logs;
            let mut settled = std::pin::pin!(client.wait(vec![id]));
            loop {
                printer.print(&logs, false)?;
                if printer.out.is_closed() {
                    return Ok(());
                }
                tokio::select! {
                    settled = &mut settled => break settled.map(drop)?,
                    Some(event) = events.next() => {
                        if matches!(event, WatchEvent::Task(_) | WatchEvent::Overview(_)) {
                            logs = client.show(id).await?.dossier.logs;
                        }
                    }
                }
            }
        }
        let logs = client.show(id).await?.dossier.logs;
        printer.print(&logs, true)?;
        printer.finish();
        if logs.is_empty() {
            out.aside(format!("No agent has run for {id} yet."));
        }
        Ok(())
    }
}

/// Prints a growing list of growing logs, each part once.
struct Printer<'a> {
    out: &'a mut Out,
    /// How far each log has been printed.
    offsets: Vec<u64>,
    /// The log that printed last.
    speaking: Option<usize>,
    /// Prose arrives in pieces, and the last one did not end its line.
    mid_line: bool,
}

#[derive(Serialize)]
struct ActivityView<'a> {
    role: &'a str,
    attempt: u32,
    #[serde(flatten)]
    activity: Activity,
}

impl<'a> Printer<'a> {
    fn new(out: &'a mut Out) -> Self {
        Self { out, offsets: Vec::new(), speaking: None, mid_line: false }
    }

    /// Unless this is the `last` time, an unfinished line waits for its end.
    fn print(&mut self, logs: &[LogFile], last: bool) -> Result<()> {
        self.offsets.resize(logs.len(), 0);
        for (index, log) in logs.iter().enumerate() {
            match File::open(&log.path) {
                Ok(file) => self
                    .print_new(index, log, file, last || index + 1 < logs.len())
                    .on_file("read", &log.path)?,
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::file("read", &log.path, error));
                }
                Err(_) if last => self.out.warn(&format!("{} is gone.", log.path.display())),
                Err(_) => {}
            }
        }
        self.out.flush();
        Ok(())
    }

    fn print_new(
        &mut self,
        index: usize,
        log: &LogFile,
        file: File,
        whole: bool,
    ) -> io::Result<()> {
        // A log shrinks when its middle is cut out.
        self.offsets[index] = self.offsets[index].min(file.metadata()?.len());
        let mut reader = BufReader::new(file);
        reader.seek(SeekFrom::Start(self.offsets[index]))?;
        let mut line = Vec::new();
        while !self.out.is_closed() {
            line.clear();
            let length = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            if length == 0 || !(whole || line.ends_with(b"\n") || length == LONGEST_LINE) {
                break;
            }
            self.offsets[index] += length;
            let activity = match log.kind {
                LogKind::Terminal => Some(Activity::Text { text: process::plain(&line) }),
                LogKind::Activity => serde_json::from_slice(&line).ok(),
            };
            if let Some(activity) = activity {
                self.entry(index, ActivityView { role: &log.role, attempt: log.attempt, activity });
            }
        }
        Ok(())
    }

    fn entry(&mut self, index: usize, entry: ActivityView) {
        let before = self.speaking.replace(index);
        if self.out.json {
            self.out.raw(if before.is_none() { "[" } else { "," });
            return self.out.value(&entry);
        }
        if before != Some(index) {
            self.line(Tone::Strong.of(format!("── {} · attempt {}", entry.role, entry.attempt)));
        }
        match entry.activity {
            Activity::Text { text } => self.prose(Tone::Plain, &text),
            Activity::Thought { text } => self.prose(Tone::Quiet, &text),
            Activity::Message { text } => self.line(Tone::Strong.of("you   ") + text),
            Activity::Notice { text } => self.line(Tone::Doubt.of("note  ") + text),
            Activity::Tool { kind, title, .. } => {
                self.line(Tone::Busy.of(format!("{:6}", kind.word())) + text::first_line(&title));
            }
            Activity::ToolDone { ok, summary, output, .. } => {
                let (tone, symbol) = if ok { (Tone::Good, "✓") } else { (Tone::Bad, "✗") };
                self.line(tone.of(format!("{symbol} {summary}").trim_end()).indent(6));
                if !output.trim().is_empty() {
                    self.line(Tone::Quiet.of(output.trim_end()).indent(6));
                }
            }
        }
    }

    fn prose(&mut self, tone: Tone, text: &str) {
        if !text.is_empty() {
            self.out.text(tone.of(text));
            self.mid_line = !text.ends_with('\n');
        }
    }

    fn line(&mut self, text: Text) {
        self.end_line();
        self.out.line(text);
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            self.out.raw("\n");
        }
    }

    fn finish(mut self) {
        self.end_line();
        if self.out.json {
            self.out.raw(if self.speaking.is_none() { "[]\n" } else { "]\n" });
        }
    }
}
