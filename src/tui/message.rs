//! What goes into the interface's state, and what it asks to have done.

use std::path::PathBuf;
use std::time::Duration;

use super::briefs::SheetKey;
use super::overlay::Purpose;
use super::served::ServedApp;
use super::theme::Theme;
use super::{diff, log};
use crate::api::{
    Annotation, Approval, BriefText, Configured, Decision, Delegated, Draft, Error, Handover,
    LaterBrief, Options, Reading, Result, Shown, Span, Start, Steer, Tally, WatchEvent,
};
use crate::brief::Template;
use crate::config::{Gate, Land, Proposal};
use crate::task::{Finding, Oid, PassRate, Place, Task, TaskId, Workflow, WorkflowId};

/// Everything but input that can change the interface.
#[derive(Debug)]
pub enum Message {
    Event(WatchEvent),
    Disconnected,
    /// A slow call has begun, or ended.
    Busy(String, bool),
    Note(String),
    Failed(Error),
    Surveyed(Survey),
    Configured(Configured),
    Files(Vec<String>),
    Elsewhere(Vec<Tally>),
    /// The same, to choose among.
    Repositories(Vec<Tally>),
    Themes(Vec<(String, Theme)>),
    Drafts(Vec<Draft>),
    /// A finding became this draft.
    Drafted(Draft),
    SaveDue,
    /// No key has followed the one with this serial number.
    TypingPaused(u32),
    Saved(SheetKey, Result<Draft>),
    /// How a text reads, and whether its checks were tried.
    Read {
        key: SheetKey,
        text: String,
        tried: bool,
        readings: Result<Vec<Reading>>,
    },
    /// The same, for the brief in a text box.
    ReadLater {
        text: String,
        tried: bool,
        readings: Result<Vec<Reading>>,
    },
    Delegated(Vec<SheetKey>, Result<Delegated>),
    Shown(Use, Box<Shown>),
    Span(TaskId, Result<Span>),
    /// The text that a box starts from.
    Seed(Purpose, Result<String>),
    Advised(TaskId, String),
    /// An approval with the gate that it would adopt, which the person has yet to see.
    GateRead(Approving),
    LandingWarning(TaskId, String),
    Approved(Vec<Approval>),
    Decided(Decision, Box<Task>),
    Handover(TaskId, Handover),
    /// The workspace is ready for a visit.
    Visiting(TaskId, Visit, Handover),
    AppStarted(TaskId, ServedApp),
    /// With what became of it, unless it was stopped.
    AppEnded(TaskId, Option<String>),
    /// These tasks' targets have moved.
    Behind(Vec<TaskId>),
    Started(Box<Workflow>),
    Backlog {
        findings: Vec<Finding>,
        history: Vec<Task>,
        rates: Vec<PassRate>,
    },
    /// The text that came back from the person's own editor.
    Edited(String),
    Pages(Vec<log::PageReply>),
    /// The agent that was last typed to has written something.
    Echo,
    /// For the diff view with this ticket.
    Diff(diff::Ticket, diff::DiffReply),
}

/// What a task's dossier was fetched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Screen,
    Reading,
    Logs,
    /// To warn of what an approval would overlook.
    Approving,
    /// To go to it by its number.
    Reaching,
}

/// What a person runs in a task's workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visit {
    Shell,
    /// A line of shell that starts the app.
    App(String),
    /// The person's own editor, at this place.
    Editor(Place),
}

/// What the checkout says of itself.
#[derive(Debug, Default)]
pub struct Survey {
    pub name: String,
    pub branch: Option<String>,
    pub templates: Vec<Template>,
    pub proposal: Proposal,
    /// It has settings, so nothing is proposed.
    pub configured: bool,
    /// The interface was started in a subfolder, where the known checks would mean something else.
    pub is_below_top: bool,
    pub land: Land,
    pub github: crate::config::Github,
}

#[derive(Debug)]
pub enum Effect {
    Call(Call),
    /// Keys for a task's interactive agent.
    Type(TaskId, Vec<u8>),
    Read(Read),
    After(Duration, Message),
    Copy(String),
    Notify(String),
    /// Hands the terminal to the person's editor.
    Edit(String),
    /// Hands the terminal to a program in a task's worktree.
    HandOver(TaskId, Handover),
    /// Runs a program in a task's workspace, while the task stays as it is. All but the app get the terminal.
    Visit(TaskId, Visit, Handover),
    StopApp(TaskId),
    /// Hands the terminal to that editor, on the repository's settings.
    EditSettings,
    Redraw,
    Suspend,
    /// Goes on in the repository of this checkout.
    Switch(PathBuf),
    Quit,
}

/// A request to the supervisor.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Drafts,
    /// A draft as its file was last known, and its new text.
    Save(SheetKey, BriefText, String),
    Discard(SheetKey, Option<PathBuf>),
    Check {
        key: SheetKey,
        source: BriefText,
        run: bool,
    },
    Delegate(Vec<(Option<SheetKey>, BriefText)>, Options),
    CheckLater {
        task: TaskId,
        kind: LaterBrief,
        text: String,
        run: bool,
    },
    /// A one-line job and its checks.
    Quick(String, Vec<String>, Options),
    Configure,
    Show(TaskId, Use),
    Span(TaskId),
    Approve(Approving),
    /// Asks what speaks against landing this task on its target.
    LandingWarning(TaskId),
    /// Reads the gate in the settings, for this approval to adopt.
    ReadGate(Approving),
    /// The text that a box starts from.
    Seed(Purpose),
    Advise(TaskId),
    Decide(TaskId, Decision),
    Steer(TaskId, Steer),
    Annotate(TaskId, Annotation),
    Review(TaskId),
    /// Asks which tasks' targets have moved.
    FindBehind,
    Update(Vec<TaskId>),
    TakeOver(TaskId),
    Visit(TaskId, Visit),
    Backlog {
        finished: u32,
    },
    Dismiss(u32),
    DraftFinding(u32),
    Start(Start),
    Answer(WorkflowId, String),
    Stop(WorkflowId),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approving {
    pub task: TaskId,
    /// The snapshot that was on the screen.
    pub seen: Oid,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// A gate to adopt.
    pub gate: Option<Gate>,
    /// The tasks that land after it in the same batch, each with its snapshot.
    pub along: Vec<(TaskId, Oid)>,
    /// With none, each task goes its own usual way.
    pub land: Option<Land>,
    pub draft: bool,
    /// In place of the target.
    pub branch: Option<String>,
    /// Each task has a pull request already, so there is no other way.
    pub updates_pulls: bool,
}

impl Approving {
    /// Whether any of its tasks may land on a local branch.
    pub fn may_land(&self) -> bool {
        self.land != Some(Land::PullRequest)
    }

    pub fn tasks(&self) -> Vec<TaskId> {
        std::iter::once(self.task).chain(self.along.iter().map(|(task, _)| *task)).collect()
    }
}

/// A look at the disk, made off the interface's thread.
#[derive(Debug)]
pub enum Read {
    Survey,
    Elsewhere,
    Repositories,
    Files,
    Themes,
    Logs(Vec<log::PageRequest>, Box<Theme>),
    Diff(diff::Ticket, diff::DiffRequest),
}
