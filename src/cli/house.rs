//! `clean`, `restore`, `stop`, `completions` and `man`.

use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::args::task_id;
use super::out::Out;
use super::text::{self, Text, Tone};
use crate::api::{Cleaning, Client, HeldFolder, Result};
use crate::task::TaskId;

#[derive(clap::Args)]
pub struct Clean {
    /// Only show what would be freed
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Also free the snapshots of these finished tasks, for good
    #[arg(long, value_name = "ID", num_args = 1.., value_parser = task_id)]
    snapshots: Vec<TaskId>,
    /// Also free the snapshots of all tasks that ended longer ago than this, such as `30d`
    #[arg(long, value_name = "AGE", value_parser = age)]
    older_than: Option<std::time::Duration>,
}

#[derive(clap::Args)]
pub struct Restore {
    /// The task's number
    #[arg(value_parser = task_id)]
    id: TaskId,
    /// The branch to make
    #[arg(long, value_name = "NAME")]
    branch: String,
    /// A snapshot that the task's history names, in place of its latest
    #[arg(long, value_name = "COMMIT")]
    snapshot: Option<String>,
}

fn age(text: &str) -> Result<std::time::Duration, jiff::Error> {
    let span: jiff::Span = text.parse()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.try_into()
}

pub async fn restore(client: &Client, restore: Restore, out: &mut Out) -> Result<()> {
    let restored = client.restore(restore.id, restore.branch, restore.snapshot).await?;
    let mut said =
        format!("The branch {} has the work of task {}.", restored.branch, restored.task);
    if restored.moved {
        said += " The commit that it started from is gone, so its files are on the target's tip.";
    }
    out.result(&[restored], || [said.into()]);
    Ok(())
}

pub async fn clean(client: &Client, clean: Clean, out: &mut Out) -> Result<()> {
    let Clean { dry_run, snapshots: snapshots_of, older_than } = clean;
    let folders = client.clean(Cleaning { dry_run, snapshots_of, older_than }).await?;
    let freed = if dry_run { "would free" } else { "freed" };
    out.result(&folders, || {
        let mut lines = text::table(folders.iter().map(|folder| {
            vec![
                if folder.freed { Tone::Good.of(freed) } else { Tone::Quiet.of("kept") },
                format!("{:>9}", size(folder.bytes)).into(),
                Text::from(&folder.purpose),
                Tone::Quiet.of(folder.path.display()),
            ]
        }));
        lines.push(
            format!("In all: {freed} {}, kept {}.", total(&folders, true), total(&folders, false))
                .into(),
        );
        lines
    });
    Ok(())
}

fn total(folders: &[HeldFolder], freed: bool) -> String {
    size(folders.iter().filter(|folder| folder.freed == freed).map(|folder| folder.bytes).sum())
}

fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

pub async fn stop(client: &Client, out: &mut Out) -> Result<()> {
    let stopped = client.stop().await?;
    let said = match stopped {
        true => "The supervisor has stopped. What was running is paused until you resume it.",
        false => "No supervisor is running for this repository.",
    };
    out.result(&[json!({ "stopped": stopped })], || [said.into()]);
    Ok(())
}

pub fn completions(shell: Shell, out: &mut Out) -> Result<()> {
    // The generator panics when a write fails, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::definition(), "briefdeck", &mut script);
    out.raw(script);
    Ok(())
}

/// One page, with a section for each command.
pub fn man(out: &mut Out) -> std::io::Result<()> {
    let mut definition = super::definition().disable_help_subcommand(true);
    definition.build();
    let mut page = Vec::new();
    let top = Man::new(definition.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_description_section(&mut page)?;
    top.render_options_section(&mut page)?;
    out.raw(&page);
    out.raw(".SH COMMANDS\n");
    for command in definition.get_subcommands().filter(|command| !command.is_hide_set()) {
        let shared = |arg: clap::Arg| {
            let hidden = arg.is_global_set() || arg.get_id() == "help";
            arg.hide(hidden)
        };
        let section = Man::new(command.clone().mut_args(shared));
        page.clear();
        section.render_synopsis_section(&mut page)?;
        section.render_description_section(&mut page)?;
        section.render_options_section(&mut page)?;
        out.raw(format!(".SS {}\n", command.get_name()));
        // Each part comes with a heading of its own, and repeats the page's preamble.
        for line in String::from_utf8_lossy(&page).split_inclusive('\n') {
            if line.starts_with(".SH ") {
                out.raw(".PP\n");
            } else if !line.contains(".ds Aq") {
                out.raw(line);
            }
        }
    }
    page.clear();
    top.render_extra_section(&mut page)?;
    out.raw(page);
    Ok(())
}
