//! The files with which an existing scheduler runs the batches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

const CRONTAB: &str = include_str!("../../assets/workflows/schedule/crontab");
const SERVICE: &str = include_str!("../../assets/workflows/schedule/service");
const TIMER: &str = include_str!("../../assets/workflows/schedule/timer");
const PLIST: &str = include_str!("../../assets/workflows/schedule/plist");
const ACTIONS: &str = include_str!("../../assets/workflows/schedule/briefdeck.yml");

/// One batch an hour, in this order, around the clock.
const CYCLE: [&str; 4] = ["refine", "review", "revise", "implement"];
const SMOKE_HOUR: usize = 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scheduler {
    /// A crontab
    Cron,
    /// systemd timers for your user
    Systemd,
    /// launchd jobs, on macOS
    Launchd,
    /// A GitHub Actions workflow
    Actions,
}

#[derive(Debug)]
pub struct Schedule {
    /// Each file's name and text.
    pub files: Vec<(PathBuf, String)>,
    /// What to do with them.
    pub install: String,
}

/// One batch and its hours.
#[derive(Serialize)]
struct BatchSlot {
    batch: &'static str,
    /// Differs between checkouts, so that one user can schedule several.
    name: String,
    hours: Vec<String>,
    cron: String,
    /// For a login shell, whose profile gives the PATH that a scheduler lacks.
    script: String,
}

/// The files that make `scheduler` run the batches with `program` in `checkout`.
pub fn schedule(scheduler: Scheduler, program: &Path, checkout: &Path) -> Result<Schedule> {
    let slots = slots(&word(program)?, &word(checkout)?);
    let single = |name: &str, template| -> Result<Vec<_>> {
        Ok(vec![(name.into(), render(template, json!({ "slots": slots }))?)])
    };
    let each = |extension, template| -> Result<Vec<_>> {
        let file = |slot: &BatchSlot| {
            let text = render(template, json!({ "slot": slot }))?;
            Ok((format!("{}.{extension}", slot.name).into(), text))
        };
        slots.iter().map(file).collect()
    };
    let (files, install) = match scheduler {
        Scheduler::Cron => {
            (single("crontab", CRONTAB)?, "Add the lines to your crontab with `crontab -e`.")
        }
        Scheduler::Systemd => (
            [each("service", SERVICE)?, each("timer", TIMER)?].concat(),
            "Put the files in ~/.config/systemd/user, and run `systemctl --user enable --now` with \
             the names of the timers. `loginctl enable-linger` keeps them running after you log out.",
        ),
        Scheduler::Launchd => (
            each("plist", PLIST)?,
            "Put the files in ~/Library/LaunchAgents, and run `launchctl bootstrap gui/$UID` with \
             their paths.",
        ),
        Scheduler::Actions => (
            single("briefdeck.yml", ACTIONS)?,
            "Commit the file under .github/workflows, and set the variable and the secrets that \
             its first lines name. Every batch bills ANTHROPIC_API_KEY or OPENAI_API_KEY, if that \
             secret is set, and not a subscription.",
        ),
    };
    Ok(Schedule { files, install: install.to_owned() })
}

fn slots(program: &str, checkout: &str) -> Vec<BatchSlot> {
    let key = Uuid::new_v5(&Uuid::NAMESPACE_URL, checkout.as_bytes()).as_fields().0;
    let batch_at = |hour| if hour == SMOKE_HOUR { "smoke" } else { CYCLE[hour % CYCLE.len()] };
    let slot = |batch| {
        let hours = (0..24).filter(|hour| batch_at(*hour) == batch);
        let hours: Vec<_> = hours.map(|hour| hour.to_string()).collect();
        BatchSlot {
            batch,
            name: format!("briefdeck-{key:08x}-{batch}"),
            cron: format!("0 {} * * *", hours.join(",")),
            hours,
            script: format!("cd {checkout} && exec {program} batch {batch}"),
        }
    };
    CYCLE.into_iter().chain(["smoke"]).map(slot).collect()
}

/// A path as one word of a shell command.
fn word(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(quoted).with_context(|| {
        format!(
            "{path:?} has a line break or bytes that are not text, which a scheduler cannot \
             carry. Rename it."
        )
    })
}

fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

fn render(template: &str, values: serde_json::Value) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_filter("shell", |text: &str| quoted(text));
    Ok(templates.render_str(template, Serde(values))? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hour_has_one_batch() {
        let crons: Vec<_> =
            slots("b", "c").into_iter().map(|slot| (slot.batch, slot.cron)).collect();
        let expected = [
            ("refine", "0 0,4,8,12,16,20 * * *"),
            ("review", "0 1,5,9,13,17,21 * * *"),
            ("revise", "0 2,6,10,14,18,22 * * *"),
            ("implement", "0 3,7,11,15,19 * * *"),
            ("smoke", "0 23 * * *"),
        ];
        assert_eq!(crons, expected.map(|(batch, cron)| (batch, cron.to_owned())));
    }

    #[test]
    fn a_line_break_in_a_path_is_refused() {
        let error = schedule(Scheduler::Cron, Path::new("/b"), Path::new("/a\nb")).unwrap_err();
        assert!(error.to_string().contains("line break"));
    }
}
