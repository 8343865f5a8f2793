//! `diff`: a task's work so far, as a patch or as a list of files.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;

use clap::Args;
use serde::Serialize;

use super::args::One;
use super::out::Out;
use super::text::{self, Text, Tone};
use crate::api::{Client, Error, Result, Span};
use crate::git::{self, Change, FileDiff, Reader, Status, Whitespace};
use crate::task::count;

#[derive(Args)]
pub struct DiffArgs {
    #[command(flatten)]
    task: One,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// List the files with their counts of lines, in place of the patch
    #[arg(long)]
    stat: bool,
    /// Take lines that differ only in whitespace as equal
    #[arg(long, short = 'w')]
    ignore_all_space: bool,
}

#[derive(Serialize)]
struct ChangedFile {
    path: String,
    old_path: Option<String>,
    status: Status,
    binary: bool,
    added: usize,
    removed: usize,
}

impl DiffArgs {
    pub async fn run(self, client: &Client, out: &mut Out) -> Result<()> {
        let id = self.task.id;
        let paths = self.paths.iter().map(|path| client.path_from_top(path));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        let whitespace =
            if self.ignore_all_space { Whitespace::Ignored } else { Whitespace::Counts };
        let Span { base, new } = client.span(id).await?;
        let reader = client.repo().reader()?;
        let mut changes = reader.changes(&base, &new)?;
        changes
            .retain(|change| paths.is_empty() || paths.iter().any(|path| change.is_within(path)));
        if changes.is_empty() && !out.json {
            out.aside(format!(
                "{id} has changed nothing{}.",
                if paths.is_empty() { "" } else { " there" }
            ));
        } else if out.json || self.stat {
            let files =
                changes.into_iter().map(|change| ChangedFile::of(change, &reader, whitespace));
            let files = files.collect::<Result<Vec<_>>>()?;
            out.result(&files, || stat(&files));
        } else if io::stdout().is_terminal() {
            print_coloured(&reader.patch_of(&changes, whitespace)?, out);
        } else {
            if !paths.is_empty() {
                // Git sees a rename only if it is given both ends.
                let renames = changes.iter().filter(|change| change.old_path.is_some());
                paths.extend(renames.flat_map(Change::paths).cloned());
            }
            let status = client.repo().exact_patch(&base, &new, whitespace, &paths).status().await;
            let status = status.map_err(git::Error::Spawn)?;
            if !status.success() && status.signal() != Some(libc::SIGPIPE) {
                return Err(Error::refused(format!("git could not print the patch ({status}).")));
            }
        }
        Ok(())
    }
}

impl ChangedFile {
    fn of(change: Change, reader: &Reader, whitespace: Whitespace) -> Result<Self> {
        let FileDiff { binary, added, removed, .. } = reader.hunks(&change, 0, whitespace)?;
        let Change { path, old_path, status, .. } = change;
        Ok(Self { path, old_path, status, binary, added, removed })
    }
}

fn stat(files: &[ChangedFile]) -> Vec<Text> {
    let counted = |name: Text, added: usize, removed: usize| {
        vec![name, Tone::Good.of(format!("+{added}")), Tone::Bad.of(format!("−{removed}"))]
    };
    let rows = files.iter().map(|file| {
        let was = file.old_path.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
        let name = Text::from(format!("{was}{}", file.path).replace('\n', "\\n"));
        if file.binary {
            vec![name, Tone::Quiet.of("binary")]
        } else {
            counted(name, file.added, file.removed)
        }
    });
    let added = files.iter().map(|file| file.added).sum();
    let removed = files.iter().map(|file| file.removed).sum();
    text::table(rows.chain([counted(Tone::Strong.of(count(files.len(), "file")), added, removed)]))
}

fn print_coloured(patch: &str, out: &mut Out) {
    let mut in_header = false;
    for line in patch.lines() {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with('@'));
        let tone = match line.bytes().next() {
            _ if in_header => Tone::Strong,
            Some(b'@') => Tone::Busy,
            Some(b'+') => Tone::Good,
            Some(b'-') => Tone::Bad,
            _ => Tone::Plain,
        };
        // Controls, and marks that reverse the text's direction, are spelled out. Stripping or
        // obeying them would hide part of the change from the person who approves it.
        let spell = |c: char| match c {
            '\t' => c.to_string(),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => c.escape_default().to_string(),
            _ if c.is_control() => c.escape_default().to_string(),
            _ => c.to_string(),
        };
        out.line(tone.of(line.chars().map(spell).collect::<String>()));
    }
}
