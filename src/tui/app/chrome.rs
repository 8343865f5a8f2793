//! Draws a frame: the top line, the screen, any windows over it, and the keys beneath.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::style::Style;

use super::App;
use super::mouse::draw_drag;
use crate::task::{Attention, State, Workflow, WorkflowStatus};
use crate::tui::area::Divide;
use crate::tui::canvas::{Canvas, Hotspot, Traces};
use crate::tui::command::{Command, KeyScope};
use crate::tui::deck::{News, Screen};
use crate::tui::overlay::Overlay;
use crate::tui::text::{self, Row, row, span};
use crate::tui::{decide, served};

const SMALLEST: Size = Size::new(40, 10);
/// From this width the top line has room for the program's name.
const NAMED: u16 = 100;
const NOTICE_ROWS: usize = 6;
const NOTICE_MILLIS: i64 = 4_000;
/// How much longer a notice stays for each further line.
const LINE_MILLIS: i64 = 1_000;

/// A piece of the top or bottom line, and what a click on it runs.
type Button = (Row, Option<Command>);

impl App {
    pub fn draw(&mut self, buffer: &mut Buffer, now: Timestamp) -> &Traces {
        let area = buffer.area;
        let expires_in = self.expire_notice(now);
        let mut notice = self.notice(area.width.into());
        // One line goes before the keys. More take their room from the screen, so that they hide nothing.
        let mut hints: Vec<Button> = Vec::new();
        if let [row] = notice.as_mut_slice() {
            row.push_span("  ");
            hints.extend(notice.drain(..).map(|row| (row, None)));
        }
        hints.extend(self.hints(usize::from(area.width).saturating_sub(width(&hints))));
        let mut tabs = self.tabs();
        if area.width >= NAMED {
            tabs.insert(0, (row![" briefdeck" => self.theme.heading], None));
        }
        let status = self.status(usize::from(area.width).saturating_sub(width(&tabs)));
        if self.theme.text != Style::new() {
            buffer.set_style(area, self.theme.text);
        }
        let mut canvas = Canvas {
            buffer,
            theme: self.theme,
            keys: &self.keys,
            now,
            covered: !self.deck.overlays.is_empty(),
            traces: Traces { stale_in: expires_in, ..Traces::default() },
        };
        let deck = &mut self.deck;
        deck.logs.begin_frame();
        if area.width < SMALLEST.width || area.height < SMALLEST.height {
            let message = format!("Briefdeck needs {}×{}.", SMALLEST.width, SMALLEST.height);
            canvas.rows(area, &text::prose(&message, Style::new(), area.width.into()));
        } else {
            let [top, rest] = area.split_top(1);
            let [rest, bottom] = rest.split_bottom(1);
            let [body, said] = rest.split_bottom(notice.len() as u16);

            let room = match deck.overlays.first() {
                Some(Overlay::Text(text)) if let Some(taken) = text.docked(body) => {
                    Rect { height: body.height - taken, ..body }
                }
                _ => body,
            };
            self.screens.get_mut(deck.screen).draw(&mut canvas, room, deck);
            canvas.covered = false;
            buttons(&mut canvas, top, tabs);
            let [_, corner] = top.split_right(status.width() as u16 + 1);
            canvas.row(corner, &status);
            for overlay in &mut deck.overlays {
                canvas.traces.targets.clear();
                overlay.draw(&mut canvas, body, &mut deck.logs, deck.search.as_ref());
            }
            canvas.clear(said);
            canvas.rows(said, &notice);
            buttons(&mut canvas, bottom, hints);
            draw_drag(&mut self.drag, &mut canvas, deck);
        }
        self.traces = canvas.traces;
        &self.traces
    }

    /// The screens, each with a count of what is going on there and of what needs the person.
    fn tabs(&self) -> Vec<Button> {
        let theme = &self.theme;
        let deck = &self.deck;
        let tasks = |counts: fn(&State) -> bool| {
            deck.tasks.values().filter(|task| counts(task.state())).count()
        };
        let flows = |counts: fn(&WorkflowStatus) -> bool| {
            deck.workflows.values().filter(|workflow| counts(&workflow.status)).count()
        };
        let at_work =
            |state: &State| matches!(state, State::Working { question: None } | State::Verifying);
        let workers = [
            ("●", tasks(at_work), theme.accent),
            ("○", tasks(|state| matches!(state, State::Queued { .. })), theme.muted),
        ];
        let open = deck.tasks.values().map(|task| deck.attention(task));
        let open = open.chain(deck.workflows.values().map(Workflow::attention));
        let needing = open.filter(|attention| *attention == Attention::NeedsPerson).count();
        let backlog = [
            ("", deck.findings as usize, theme.muted),
            ("●", flows(|status| *status == WorkflowStatus::Running), theme.accent),
        ];
        let tab = |screen: Screen, command: Command, counts: &[(&str, usize, Style)]| {
            let (open, close, style) = match screen == deck.screen {
                true => (" [", "]", theme.heading.patch(theme.accent)),
                false => ("  ", " ", Style::new()),
            };
            let key = self.keys.labels(command).next().unwrap_or_default();
            let mut tab =
                row![open => style, key => theme.accent, " ", command.entry().hint => style];
            for (symbol, count, style) in counts.iter().filter(|(_, count, _)| *count > 0) {
                tab.push_span(span(&format!(" {symbol}{count}"), *style));
            }
            tab.push_span(span(close, style));
            (tab, Some(command))
        };
        vec![
            tab(Screen::Inbox, Command::Inbox, &[("◆", needing, theme.warning)]),
            tab(Screen::Briefs, Command::Briefs, &[]),
            tab(Screen::Workers, Command::Workers, &workers),
            tab(Screen::Verify, Command::Verify, &[]),
            tab(Screen::Backlog, Command::Backlog, &backlog),
        ]
    }

    /// The right of the top line. What matters least is dropped to fit.
    fn status(&self, room: usize) -> Row {
        let theme = &self.theme;
        let survey = &self.deck.survey;
        let parts = [
            (3, (!self.connected).then(|| "reconnecting…".into()), theme.bad),
            (2, self.busy.last().map(|busy| format!("{busy}…")), theme.accent),
            (2, served::summary(&self.deck), theme.good),
            (4, self.banner.clone(), theme.warning),
            (0, Some(survey.name.clone()), theme.muted),
            (1, Some(survey.branch.clone().unwrap_or_else(|| "no branch".into())), theme.muted),
            (1, self.deck.spent.dollars(), theme.muted),
        ];
        let from = |least: u8| -> Row {
            let kept = parts.iter().filter(|(weight, ..)| *weight >= least);
            let spans = kept.filter_map(|(_, text, style)| {
                Some([span(" · ", theme.muted), span(text.as_ref()?, *style)])
            });
            spans.flatten().skip(1).collect::<Vec<_>>().into()
        };
        let room = room.saturating_sub(2);
        let fitting =
            (0..=4).map(from).take_while(|row| row.width() > 0).find(|row| row.width() <= room);
        fitting.unwrap_or_else(|| text::cut(from(2), room))
    }

    /// The keys that work now, as many as fit.
    fn hints(&self, room: usize) -> Vec<Button> {
        let scopes = self.scopes();
        let overlay = self.deck.overlays.last();
        let mut commands = overlay.map_or_else(|| self.view().hints(&self.deck), Overlay::hints);
        if scopes.contains(&KeyScope::Search) {
            commands.retain(|command| *command != Command::Back);
            commands.splice(0..0, [Command::NextMatch, Command::PreviousMatch, Command::Back]);
        }
        let bound = |command: &Command| self.keys.labels(*command).next().is_some();
        commands.retain(|command| {
            bound(command) && (*command == Command::Submit || self.check(*command).is_ok())
        });
        let button = |group: &[Command]| {
            let keys: Vec<_> = group.iter().map(|command| self.keys.label(*command)).collect();
            let hint = format!(" {}  ", self.hint(group[0]));
            let row = row![" ", keys.join(" ") => self.theme.accent, hint => self.theme.muted];
            (row, group.last().copied())
        };
        let mut buttons: Vec<_> =
            commands.chunk_by(|a, b| a.entry().hint == b.entry().hint).map(button).collect();
        let help = Vec::from_iter(
            (self.deck.overlays.is_empty() && !self.is_typing()).then(|| button(&[Command::Help])),
        );
        while width(&buttons) + width(&help) > room + 2 && buttons.pop().is_some() {}
        buttons.extend(help.into_iter().filter(|(row, _)| row.width() <= room + 2));
        buttons
    }

    fn hint(&self, command: Command) -> &'static str {
        match (command, self.view().task(&self.deck)) {
            (Command::Resume, Some(task)) if matches!(task.state(), State::Queued { .. }) => {
                "start now"
            }
            (Command::RunApp, Some(task)) if self.deck.served.contains_key(&task.id) => "its app",
            _ if !self.deck.overlays.is_empty() => command.entry().hint,
            _ => self.view().hint(command),
        }
    }

    /// Drops a notice of success that holds no warning, once it has been read. Returns its milliseconds left.
    fn expire_notice(&mut self, now: Timestamp) -> Option<u64> {
        let notice = self.deck.notice.as_mut()?;
        if notice.news != News::Good || notice.text.contains("\n! ") {
            return None;
        }
        let lasts = NOTICE_MILLIS + LINE_MILLIS * notice.text.matches('\n').count() as i64;
        let shown = *notice.shown.get_or_insert(now);
        let left = u64::try_from(lasts + shown.as_millisecond() - now.as_millisecond()).ok();
        self.deck.notice.take_if(|_| left.is_none());
        left
    }

    fn notice(&self, width: usize) -> Vec<Row> {
        let Some(notice) = &self.deck.notice else { return Vec::new() };
        let (mark, style) = match notice.news {
            News::Good => (" ✓ ", self.theme.good),
            News::Plain => (" · ", self.theme.warning),
            News::Bad => (" ✗ ", self.theme.bad),
        };
        let mut rows = text::bullet(span(mark, style), &notice.text, style, width);
        rows.truncate(NOTICE_ROWS);
        let hints =
            decide::hint_rows(&notice.hints, &self.keys, &self.theme, width.saturating_sub(3));
        rows.extend(hints.into_iter().map(|hint| [vec!["   ".into()], hint.spans].concat().into()));
        rows
    }
}

fn width(buttons: &[Button]) -> usize {
    buttons.iter().map(|(row, _)| row.width()).sum()
}

fn buttons(canvas: &mut Canvas, line: Rect, buttons: Vec<Button>) {
    let mut x = line.x;
    for (row, command) in buttons {
        let area = Rect { x, width: row.width() as u16, ..line }.intersection(line);
        canvas.row(area, &row);
        canvas.traces.targets.extend(command.map(|command| (area, Hotspot::Command(command))));
        x = area.right();
    }
}
