//! A box that asks for text.

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::{Overlay, centred, window};
use crate::api::{LaterBrief, Reading, Result, RulingKind};
use crate::brief;
use crate::config::Land;
use crate::task::{Comment, TaskId, WorkflowId};
use crate::tui::area::{Divide, share};
use crate::tui::briefs::{Editing, LiveReading, SheetKey};
use crate::tui::canvas::{Canvas, Panel};
use crate::tui::command::{Availability, Command, KeyScope, require};
use crate::tui::deck::Deck;
use crate::tui::editor::{Editor, typed};
use crate::tui::footing::Footing;
use crate::tui::message::{Approving, Call};
use crate::tui::text::row;

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Search,
    TaskNumber,
    Quick(Footing),
    /// The check for the one-line task with this text.
    QuickCheck(String, Footing),
    Race(SheetKey),
    Plan,
    Ship {
        pull_request: bool,
    },
    Talk(WorkflowId),
    Message(TaskId),
    Answer(TaskId),
    AddCheck(TaskId),
    RunApp(TaskId),
    Reason(Approving),
    CommitMessage(Approving),
    Branch(Approving),
    FixBrief(TaskId),
    Revise(TaskId),
    Comment(TaskId, Comment),
    Rule(TaskId, usize, RulingKind),
}

impl Purpose {
    /// The box's title, and what it says while empty.
    fn words(&self) -> (String, &'static str) {
        match self {
            Self::Search => ("Search".into(), ""),
            Self::TaskNumber => ("Go to task".into(), "Its number"),
            Self::Quick(footing) => (
                format!("One-line task{}", footing.suffix()),
                "What to do, with its paths in backticks",
            ),
            Self::QuickCheck(..) => {
                ("The command that proves it".into(), "With none, the work is unproven")
            }
            Self::Race(_) => ("Race".into(), "Agents or tiers, such as: claude, codex"),
            Self::Plan => (
                "Ask the Advisor to plan".into(),
                "What do you want? The Advisor reads the code and drafts briefs.",
            ),
            Self::Ship { pull_request } => {
                let end = if *pull_request { "open a pull request" } else { "push it" };
                (
                    format!("Ship to a new branch, and {end}"),
                    "A task in words, a Jira key, or #issue",
                )
            }
            Self::Talk(_) => ("Reply".into(), ""),
            Self::Message(task) => (
                format!("Message to {task}"),
                "What the Worker should know or do. It spends no attempt",
            ),
            Self::AddCheck(task) => {
                (format!("Add a check to {task}"), "A command that must pass on the work")
            }
            Self::RunApp(task) => (
                format!("Run in the workspace of {task}"),
                "The command that starts the app, such as: npm run dev -- --port $PORT",
            ),
            Self::Answer(task) => (format!("Answer {task}"), "The Worker goes on from your answer"),
            Self::Reason(Approving { task, gate: Some(gate), .. }) => {
                (format!("Why land {task} unverified, under the gate {gate}?"), "Both are recorded")
            }
            Self::Reason(Approving { task, land: Some(Land::PullRequest), .. }) => {
                (format!("Why propose {task} unverified?"), "The pull request shows your reason")
            }
            Self::CommitMessage(Approving { task, land: Some(Land::PullRequest), .. }) => {
                (format!("Propose {task} with this message"), "")
            }
            Self::Branch(Approving { land: Some(Land::PullRequest), .. }) => {
                ("Propose it onto".into(), "A branch of the remote")
            }
            Self::Branch(_) => ("Land it on".into(), "A branch, which is made if need be"),
            Self::Reason(approving) => {
                (format!("Why land {} unverified?", approving.task), "Your reason is recorded")
            }
            Self::CommitMessage(approving) => {
                (format!("Land {} with this message", approving.task), "")
            }
            Self::FixBrief(task) => (format!("Fix brief for {task}"), ""),
            Self::Revise(task) => (format!("Revise the brief of {task}"), ""),
            Self::Comment(_, Comment { place, through, .. }) => {
                let through = through.map(|line| format!("–{line}")).unwrap_or_default();
                (
                    format!("Comment on {place}{through}"),
                    "It goes into the fix brief. An empty one is removed.",
                )
            }
            Self::Rule(.., RulingKind::Accept) => {
                ("Accept the finding".into(), "Why, if you care to say")
            }
            Self::Rule(.., RulingKind::Narrow) => {
                ("Accept only this much".into(), "What the Worker should fix")
            }
            Self::Rule(.., RulingKind::Reject) => {
                ("Reject the finding".into(), "Your reason is kept")
            }
        }
    }

    pub fn is_one_line(&self) -> bool {
        !self.is_document() && !matches!(self, Self::Plan | Self::Ship { .. } | Self::Comment(..))
    }

    /// The task that this is a brief for, if it is one.
    pub fn later_brief(&self) -> Option<(TaskId, LaterBrief)> {
        match self {
            Self::FixBrief(task) => Some((*task, LaterBrief::Fix)),
            Self::Revise(task) => Some((*task, LaterBrief::Revision)),
            _ => None,
        }
    }

    fn is_document(&self) -> bool {
        matches!(self, Self::FixBrief(_) | Self::Revise(_) | Self::CommitMessage(_))
    }

    /// Whether its text is too slight to keep for the next time.
    fn is_passing(&self) -> bool {
        matches!(self, Self::Search | Self::TaskNumber | Self::RunApp(_))
    }

    pub fn may_be_empty(&self) -> bool {
        matches!(
            self,
            Self::Search
                | Self::QuickCheck(..)
                | Self::Comment(..)
                | Self::Talk(_)
                | Self::Rule(.., RulingKind::Accept)
        )
    }
}

pub struct TextBox {
    pub purpose: Purpose,
    pub editing: Editing,
    /// How it reads, if it is a brief.
    live: LiveReading,
    /// The text has been sent to be read. No more is until that comes back.
    is_being_read: bool,
    /// The text that it starts from, once that has arrived.
    seed: Option<String>,
}

/// Text that was left in a box or refused, kept until the same box opens again.
#[derive(Default)]
pub struct Unsent {
    left: Vec<TextBox>,
    last_sent: Option<TextBox>,
}

impl Unsent {
    pub fn keep(&mut self, text_box: TextBox) {
        // Until a box has its seed, it has not taken over what was left before.
        if !text_box.is_waiting() {
            self.forget(&text_box.purpose);
        }
        self.left.extend(Some(text_box).filter(|left| !left.purpose.is_passing()));
    }

    /// All that the person has written and not sent, each as the text of a draft.
    pub fn writings(&self) -> impl Iterator<Item = String> {
        self.left.iter().filter_map(TextBox::writing)
    }

    pub fn sent(&mut self, text_box: TextBox) {
        self.forget(&text_box.purpose);
        self.last_sent = Some(text_box).filter(|sent| !sent.purpose.is_passing());
    }

    pub fn refused(&mut self) {
        self.left.extend(self.last_sent.take());
    }

    pub fn forget_one_liners(&mut self) {
        self.left.retain(|left| !matches!(left.purpose, Purpose::Quick(_)));
    }

    pub fn forget(&mut self, purpose: &Purpose) {
        self.left.retain(|left| left.purpose != *purpose);
    }
}

impl TextBox {
    pub fn waiting(purpose: Purpose) -> Self {
        let mut live = LiveReading::default();
        live.is_of_fix = matches!(purpose, Purpose::FixBrief(_));
        Self {
            purpose,
            editing: Editing::new(Editor::new("")),
            live,
            is_being_read: false,
            seed: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.seed.is_none()
    }

    /// What was typed on another seed, or while this one was on its way, goes in at the cursor.
    pub fn seed(&mut self, seed: &str, unsent: &Unsent) {
        self.seed = Some(seed.into());
        let left = unsent.left.iter().filter(|left| left.purpose == self.purpose);
        let (same, outdated): (Vec<_>, Vec<_>) = left.partition(|left| left.seed == self.seed);
        let mut editor = Editor::new(
            &same.last().map_or_else(|| seed.into(), |left| left.editing.editor.text()),
        );
        let line = match self.purpose {
            // Under the title, where a note belongs.
            Purpose::FixBrief(_) => 1,
            _ if self.purpose.is_document() => 0,
            _ => usize::MAX,
        };
        editor.jump(line, usize::MAX);
        for left in outdated {
            editor.insert(&left.own_lines());
        }
        editor.insert(&self.editing.editor.text());
        // A command that is only offered gives way to whatever is typed.
        let is_offer = matches!(self.purpose, Purpose::QuickCheck(..) | Purpose::RunApp(_));
        if is_offer && !seed.is_empty() && editor.text() == seed {
            editor.select_all();
        }
        self.editing.editor = editor;
    }

    /// The lines that the person has added to the seed, or changed.
    fn own_lines(&self) -> String {
        let seed = typed(self.seed.as_deref().unwrap_or_default());
        brief::added_lines(&seed, &self.editing.editor.text())
    }

    /// The box's text as a draft, if the person has written any of it.
    fn writing(&self) -> Option<String> {
        if self.own_lines().trim().is_empty() || matches!(self.purpose, Purpose::Race(_)) {
            return None;
        }
        let text = self.editing.editor.text();
        let is_brief = self.purpose.is_document() && !self.is_waiting();
        Some(if is_brief {
            text
        } else {
            format!("# Unsent: {}\n\n{text}\n", self.purpose.words().0)
        })
    }

    /// A brief has the keys of the Briefs screen's editor too, after the box's own.
    pub fn scopes(&self) -> &'static [KeyScope] {
        match self.purpose.later_brief() {
            None => &[KeyScope::Text],
            Some(_) if self.editing.completion.is_none() => &[KeyScope::Text, KeyScope::Editor],
            Some(_) => &[KeyScope::Choosing, KeyScope::Text, KeyScope::Editor],
        }
    }

    pub fn hints(&self) -> Vec<Command> {
        use Command as C;
        match self.purpose.later_brief() {
            None if self.purpose.is_one_line() => vec![C::Submit, C::Leave],
            None => vec![C::Submit, C::Leave, C::External, C::Undo],
            Some(_) if self.editing.completion.is_some() => {
                vec![C::Choose, C::Previous, C::Next, C::Close]
            }
            Some(_) => vec![
                C::Submit,
                C::Leave,
                C::TryChecks,
                C::NextSection,
                C::External,
                C::Prompt,
                C::Undo,
            ],
        }
    }

    pub fn check(&self, command: Command) -> Availability {
        match command {
            // The drafted fix brief can go unread; the supervisor has it.
            Command::Submit if self.is_waiting() && self.live.is_of_fix => Ok(()),
            Command::Submit | Command::TryChecks if self.is_waiting() => {
                Err("The text is still on its way.".into())
            }
            Command::Submit => require(
                self.purpose.may_be_empty() || !self.editing.editor.text().trim().is_empty(),
                "Write something first.",
            ),
            _ => self.live.check(command).and(self.editing.editor.check(command)),
        }
    }

    pub fn key(&mut self, key: KeyEvent, deck: &Deck) {
        match self.purpose.later_brief() {
            Some(_) => self.editing.key(key, deck),
            None => self.editing.editor.key(key),
        }
    }

    /// Runs a command that leaves the box open. Returns any window that opens over it.
    pub fn run(&mut self, command: Command, deck: &mut Deck) -> Option<Overlay> {
        match command {
            Command::Prompt => return Some(self.live.prompt()),
            Command::TryChecks => {
                self.live.start_trial();
                self.reading_call(true).into_iter().for_each(|call| deck.call(call));
            }
            _ => self.editing.run(command, deck),
        }
        None
    }

    fn reading_call(&self, run: bool) -> Option<Call> {
        let (task, kind) = self.purpose.later_brief().filter(|_| !self.is_waiting())?;
        Some(Call::CheckLater { task, kind, text: self.editing.editor.text(), run })
    }

    /// The call that brings a brief's reading up to date, if one is due.
    pub fn refresh(&mut self) -> Option<Call> {
        let is_due = !self.is_being_read && self.live.text != self.editing.editor.text();
        self.reading_call(false).filter(|_| is_due).inspect(|_| self.is_being_read = true)
    }

    pub fn read(&mut self, text: &str, tried: bool, readings: Result<Vec<Reading>>) {
        if tried {
            self.live.end_trial(&readings);
        } else {
            self.is_being_read = false;
        }
        self.live.show(text, readings);
    }

    /// How many rows it takes beneath the screen that it is about. A document takes the middle instead.
    pub fn docked(&self, screen: Rect) -> Option<u16> {
        let room = usize::from(screen.width).saturating_sub(12).max(1);
        let needed =
            self.editing.editor.lines().iter().map(|line| line.width() / room + 1).sum::<usize>();
        let least = if self.purpose.is_one_line() { 1 } else { 3 };
        let height = (needed.clamp(least, 10) as u16 + 2).min(screen.height);
        (!self.purpose.is_document()).then_some(height)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, screen: Rect) {
        let area = match self.docked(screen) {
            Some(height) => Rect { y: screen.bottom() - height, height, ..screen },
            None if self.purpose.later_brief().is_some() => centred(canvas, screen, 150, 38),
            None => centred(canvas, screen, 104, 34),
        };
        let beside = self.purpose.later_brief().map_or(0, |_| share(area.width, 36, 100));
        let [page, reading] = area.split_right(beside);
        if !reading.is_empty() {
            let title =
                if self.live.is_of_fix { "What then holds" } else { "As the Worker will get it" };
            let inside = window(canvas, reading, Panel::new(title, false));
            let rows = self.live.rows(canvas, inside.width.into());
            canvas.rows(inside, &rows);
        }
        let (title, placeholder) = self.purpose.words();
        let key = match self.purpose.is_one_line() {
            true => "enter".into(),
            false => canvas.keys.label(Command::Submit),
        };
        let submit = format!("{key} submits");
        let panel = Panel::new(&title, true).status(row![submit => canvas.theme.muted]);
        let inside = window(canvas, page, panel);
        let placeholder = if self.is_waiting() { "Drafting…" } else { placeholder };
        self.editing.editor.placeholder(placeholder, canvas.theme.muted);
        self.editing.editor.draw(canvas, inside);
        if self.purpose.is_document() {
            self.editing.editor.tint_markdown(canvas);
        }
        self.editing.draw_completion(canvas, area);
    }
}
