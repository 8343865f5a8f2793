//! The message of a landed commit.

use crate::forge::github;
use crate::task::Dossier;

/// A one-line task of more characters goes in the body.
const LONGEST_SUBJECT: usize = 120;

/// The title, or all of a one-line task that was too long to be one. A later commit of a pull
/// request has that one's title, which the hooks have passed before.
pub fn drafted_message(dossier: &Dossier) -> String {
    let title = &dossier.task.title;
    if let Some(pull) = dossier.task.open_pull() {
        return format!("{} (follow-up)", pull.title);
    }
    let mut lines = dossier.brief.text.lines().skip_while(|line| *line != "## To do");
    match lines.nth(1).filter(|line| title.ends_with('…') && !line.trim().is_empty()) {
        Some(whole) => match whole.trim_start_matches("# ").trim() {
            whole if whole.chars().count() <= LONGEST_SUBJECT => whole.to_owned(),
            whole => format!("{title}\n\n{whole}"),
        },
        None => title.clone(),
    }
}

/// Adds the trailers that name the task and its checks. Held-out checks are counted, since Workers read history.
pub fn with_trailers(dossier: &Dossier, edited: Option<&str>) -> String {
    let brief = &dossier.brief;
    let mut trailers = vec![("Task", dossier.task.id.0.to_string())];
    trailers.extend(brief.checks.iter().map(|check| ("Check", check.clone())));
    if !brief.held_out.is_empty() {
        trailers.push(("Held-Out-Checks", brief.held_out.len().to_string()));
    }
    trailers.extend(dossier.task.life.verdict.map(|verdict| ("Verdict", verdict.to_string())));
    trailers.extend(dossier.gate_adopted.then(|| ("Gate", "adopted at approval".to_owned())));
    trailers.extend(dossier.override_reason.clone().map(|reason| ("Override", reason)));
    let line = |(name, value): (&str, String)| {
        // An indented line continues a trailer, and a blank one would end them all.
        let lines: Vec<_> = value.lines().filter(|line| !line.trim().is_empty()).collect();
        format!("Briefdeck-{name}: {}\n", lines.join("\n  "))
    };
    let message = format!(
        "{}\n\n{}",
        edited.unwrap_or(&drafted_message(dossier)).trim(),
        trailers.into_iter().map(line).collect::<String>()
    );
    // Nobody reads a workflow's message before it is pushed, so it must close no issue.
    if dossier.task.workflow.is_some() { github::defused(&message) } else { message }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::TaskId;

    #[test]
    fn trailers_hold_scripts_and_count_held_out_checks() {
        let mut dossier = Dossier::default();
        (dossier.task.id, dossier.task.title) = (TaskId(4), "Fix totals".into());
        dossier.brief.checks = vec!["cd web\n\nnpm test".into()];
        dossier.brief.held_out = vec!["secret".into()];
        let expected = "Fix totals\n\nBriefdeck-Task: 4\nBriefdeck-Check: cd web\n  npm test\nBriefdeck-Held-Out-Checks: 1\n";
        assert_eq!(with_trailers(&dossier, None), expected);
    }
}
