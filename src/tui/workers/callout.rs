//! The foot of a pane: what its task needs from the person, or what Briefdeck is doing for it.

use ratatui::layout::Rect;

use crate::api::Hint;
use crate::task::{Action, Task, Verdict};
use crate::tui::canvas::Canvas;
use crate::tui::command::Command as C;
use crate::tui::text::{self, Row, row};
use crate::tui::{badge, decide};

const MOST_FLAGS: usize = 2;

/// The commands that get a waiting task going. Work that has ended is decided on in Verify.
pub fn keys(task: &Task) -> Vec<C> {
    if badge::awaits_decision(task.state()) { Vec::new() } else { decide::advised(task) }
}

pub fn rows(task: &Task, canvas: &Canvas, inside: Rect, focused: bool) -> Vec<Row> {
    let theme = &canvas.theme;
    let width = usize::from(inside.width);
    let keys = keys(task);
    let style = if keys.is_empty() { theme.bad } else { theme.warning };
    let mut rows: Vec<_> =
        task.state().reason().iter().flat_map(|reason| text::prose(reason, style, width)).collect();
    // Flags speak for themselves, but not for a check that fails.
    let verdict =
        task.life.verdict.filter(|verdict| task.flags.is_empty() || *verdict == Verdict::Failed);
    if let Some(verdict) = verdict.filter(|_| rows.is_empty()) {
        let failure = task.failure().unwrap_or_default();
        let sentence = match verdict {
            Verdict::Failed if task.files_changed == 0 => "Nothing changed.",
            Verdict::Failed => &failure,
            Verdict::Unproven => "Nothing fails, but no run tells this work from no work.",
            Verdict::Verified | Verdict::Flagged => "Every check passes when Briefdeck reruns it.",
        };
        let mark = format!("{} ", verdict.symbol());
        rows.extend(text::marked(&mark, theme.verdict(verdict), sentence, width));
    }
    for flag in task.flags.iter().take(MOST_FLAGS) {
        let detail = text::cut(row!["▲ " => theme.warning, flag.detail], width * 3 / 2);
        rows.extend(text::wrap(detail, width, 2));
    }
    let unlisted = task.flags.len().saturating_sub(MOST_FLAGS);
    rows.extend((unlisted > 0).then(|| row![format!("  and {unlisted} more") => theme.muted]));
    if let Some(progress) = &task.progress {
        let step = text::cut(row!["… " => theme.accent, progress.text], width * 5 / 2);
        rows.extend(text::wrap(step, width, 2));
    }
    let mut keyless = Hint::advice(task);
    keyless.retain(|hint| matches!(hint, Hint::Act { action: Action::Doctor, .. }));
    rows.extend(decide::hint_rows(&keyless, canvas.keys, theme, width));
    // A question gets the whole pane if it needs it.
    let asks = badge::is_held_up(task.state());
    let height = if asks { inside.height } else { inside.height * 2 / 3 };
    let room = usize::from(height).saturating_sub(1).max(2);
    if rows.len() > room {
        rows.truncate(room - 1);
        rows.push(
            row![format!("… {} shows it all", canvas.keys.label(C::Dossier)) => theme.warning],
        );
    }
    if !keys.is_empty() {
        rows.push(if focused { canvas.hints(&keys) } else { Row::default() });
    }
    if rows.iter().any(|row| row.width() > 0) && usize::from(inside.height) > rows.len().max(4) {
        rows.insert(0, row!["╌".repeat(width) => theme.border]);
    }
    rows
}
