//! The evidence of the task that a list has selected, at a glance.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Panel};
use super::deck::Deck;
use super::message::{Call, Use};
use super::text::{self, Row, row};
use super::verify::evidence::{self, EvidenceList, Exhibit};
use super::{badge, diff};
use crate::api::Shown;
use crate::task::{Dossier, State, Task};

const LOW: u16 = 14;
const MOST_FILES: usize = 100;

#[derive(Default)]
pub struct Preview {
    /// The task as it was when its dossier was asked for.
    asked: Option<Task>,
    dossier: Option<Dossier>,
}

impl Preview {
    /// Asks for the task's dossier, unless that is known.
    pub fn follow(&mut self, task: &Task, deck: &mut Deck) {
        if self.asked.as_ref() != Some(task) {
            self.asked = Some(task.clone());
            self.dossier.take_if(|dossier| dossier.task.id != task.id);
            deck.call(Call::Show(task.id, Use::Screen));
        }
    }

    pub fn receive(&mut self, shown: &Shown) {
        if self.asked.as_ref().is_some_and(|asked| asked.id == shown.dossier.task.id) {
            self.dossier = Some(shown.dossier.clone());
        }
    }

    pub fn draw(&self, task: &Task, canvas: &mut Canvas, area: Rect, top: &mut usize, deck: &Deck) {
        let theme = canvas.theme;
        let width = Panel::room(area.width);
        let mut panel = Panel::new(&badge::name(task), false).status(badge::task(task, &theme));
        let mut rows = badge::spill_title(task, &mut panel, area);
        // The evidence says the same, but in a low panel only after a scroll.
        if area.height < LOW
            && task.state().holds_finished_work()
            && task.state().reason().is_none()
        {
            rows.extend(text::prose(&task.gist(), theme.text, width));
        }
        rows.extend(text::prose(&facts(task, canvas), theme.muted, width));
        let relations = task.relations();
        if !relations.is_empty() {
            let style = if task.clashes.with.is_empty() { theme.muted } else { theme.warning };
            rows.extend(text::prose(&relations, style, width));
        }
        rows.extend(
            self.dossier
                .iter()
                .flat_map(|dossier| evidence_rows(task, dossier, canvas, area, deck)),
        );
        rows.retain(|row| area.height >= LOW || row.width() > 0);
        let inside = canvas.panel(area, panel);
        canvas.scrolled(inside, &rows, top);
    }
}

fn facts(task: &Task, canvas: &mut Canvas) -> String {
    let commit = match task.state() {
        State::Landed { commit, .. } => format!("{} {}", commit.short(), task.whereabouts()),
        _ => String::new(),
    };
    let work = [
        task.attempts(),
        task.tier.clone(),
        badge::runner(task),
        text::duration(task.worked_ms),
        task.usage.to_string(),
    ];
    if !task.state().is_finished() {
        return text::dotted(work);
    }
    let verdict = task.life.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
    format!("{}\n{}", text::dotted([canvas.ago(task.since), commit, verdict]), text::dotted(work))
}

fn evidence_rows(
    task: &Task,
    dossier: &Dossier,
    canvas: &Canvas,
    area: Rect,
    deck: &Deck,
) -> Vec<Row> {
    let width = Panel::room(area.width);
    let theme = canvas.theme;
    let mut rows = Vec::new();
    if let Some(reason) = &dossier.override_reason {
        rows.extend(text::marked("▲ approved anyway: ", theme.warning, reason, width));
    }
    let attempt = dossier.attempts.last();
    let list = EvidenceList::new(task, attempt, width, theme);
    rows.push(Row::default());
    let mut items = evidence::items(dossier, attempt, deck);
    // Where few rows show, what was measured comes before what was claimed.
    items.sort_by_key(|item| area.height < LOW && matches!(item, Exhibit::Claim));
    let listed = list.rows(&items, deck);
    rows.extend(listed.into_iter().map(|listed| listed.row));
    rows.push(Row::default());
    let evidence = attempt.and_then(|attempt| attempt.evidence.as_ref());
    for file in evidence.iter().flat_map(|evidence| &evidence.files).take(MOST_FILES) {
        let stat = diff::stat(file.added, file.removed, &theme);
        let path = text::cut_path(&file.path, width.saturating_sub(stat.width() + 1));
        rows.push(text::spread(row![path], stat, width));
    }
    rows
}
