//! The one table behind keys, hints, help, the palette and the reference.

mod hangul;
mod keymap;

use itertools::Itertools;

pub use hangul::as_latin;
pub use keymap::Keymap;

macro_rules! scopes {
    ($($scope:ident $title:literal)*) => {
        /// Where a key applies. Several scopes are in force at once, the most particular first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum KeyScope { $($scope),* }

        impl KeyScope {
            pub const ALL: &[Self] = &[$(Self::$scope),*];

            pub fn title(self) -> &'static str {
                match self { $(Self::$scope => $title),* }
            }
        }
    };
}

scopes! {
    Everywhere "Everywhere"
    Moving "Moving"
    Search "After a search"
    Inbox "Inbox"
    Briefs "Briefs"
    Editor "Editing a brief"
    Task "A task, on any screen"
    Workers "Workers"
    Terminal "Typing to an interactive agent"
    Verify "Verify"
    Output "Reading a check's output"
    Backlog "Backlog"
    Workflow "A workflow, on any screen"
    Text "Any text box"
    Choosing "Pickers and completions"
    Asking "Confirmations"
}

impl KeyScope {
    /// Where a screen's keys work, to tell someone who presses one elsewhere.
    pub fn place(self) -> Option<&'static str> {
        match self {
            Self::Inbox => Some("in the Inbox"),
            Self::Briefs => Some("in Briefs"),
            Self::Task => Some("on a task"),
            Self::Workers => Some("in Workers"),
            Self::Verify => Some("in Verify"),
            Self::Backlog => Some("in the Backlog"),
            Self::Workflow => Some("on a workflow"),
            _ => None,
        }
    }

    pub fn commands(self) -> impl Iterator<Item = &'static CommandSpec> {
        TABLE.iter().filter(move |entry| entry.scopes.contains(&self))
    }
}

pub struct CommandSpec {
    pub command: Command,
    /// Its name under `[keys]` in the settings.
    pub name: &'static str,
    pub scopes: &'static [KeyScope],
    /// Default keys, with spaces between them.
    pub keys: &'static str,
    /// A word or two for the bottom line.
    pub hint: &'static str,
    pub about: &'static str,
}

macro_rules! commands {
    ($($command:ident $name:literal [$($scope:ident)+] $keys:literal $hint:literal $about:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Command { $($command),* }

        const TABLE: &[CommandSpec] = &[$(CommandSpec {
            command: Command::$command,
            name: $name,
            scopes: &[$(KeyScope::$scope),+],
            keys: $keys,
            hint: $hint,
            about: $about,
        }),*];
    };
}

// Where commands share a key, it runs the first one that is available.
commands! {
    Inbox "inbox" [Everywhere] "0" "Inbox" "Go to the Inbox"
    Briefs "briefs" [Everywhere] "1" "Briefs" "Go to Briefs"
    Workers "workers" [Everywhere] "2" "Workers" "Go to Workers"
    Verify "verify" [Everywhere] "3" "Verify" "Go to Verify"
    Backlog "backlog" [Everywhere] "4" "Backlog" "Go to Backlog"
    New "new" [Everywhere] "n" "new brief" "Start a brief"
    Template "template" [Everywhere] "T" "template" "Start a brief from a template"
    Quick "quick" [Everywhere] "o" "one-liner" "Delegate a one-line task"
    BuildOn "build-on" [Everywhere] "^" "build on" "Delegate the draft, or a one-line task, on another task or on your uncommitted edits"
    Plan "plan" [Everywhere] "p" "plan" "Ask the Advisor to plan"
    GoToTask "go-to-task" [Everywhere] "#" "task" "Go to a task by its number"
    SwitchRepository "switch-repository" [Everywhere] "w" "switch repository" "Switch to another repository"
    Palette "palette" [Everywhere] ":" "commands" "Find a command by name"
    Help "help" [Everywhere] "?" "keys" "Show the keys"
    Settings "settings" [Everywhere] "," "settings" "Edit the repository's settings in your editor"
    Theme "theme" [Everywhere] "" "theme" "Try another theme"
    Redraw "redraw" [Everywhere] "ctrl-l" "redraw" "Draw the screen again"
    Suspend "suspend" [Everywhere] "ctrl-z" "suspend" "Suspend to the shell"
    Quit "quit" [Everywhere] "q ctrl-c" "quit" "Quit, or close what is open. Workers go on"

    Up "up" [Moving] "k up" "up" "Move up"
    Down "down" [Moving] "j down" "down" "Move down"
    Left "left" [Moving] "h left" "left" "Move left"
    Right "right" [Moving] "l right" "right" "Move right"
    PageUp "page-up" [Moving] "pageup ctrl-u" "scroll" "Scroll up a page"
    PageDown "page-down" [Moving] "pagedown ctrl-d" "scroll" "Scroll down a page"
    Top "top" [Moving] "g home" "top" "Go to the start"
    Bottom "bottom" [Moving] "G end" "end" "Go to the end, and follow a live log"
    NextPanel "next-panel" [Moving] "tab" "next pane" "Focus the next panel"
    PreviousPanel "previous-panel" [Moving] "shift-tab" "previous pane" "Focus the previous panel"
    Search "search" [Moving] "/" "search" "Search the list, log or diff"
    Back "back" [Moving] "esc" "back" "Leave a search, selection, zoom or window"
    NextMatch "next-match" [Search] "n" "next match" "Go to the next match. In a log, that is the older one"
    PreviousMatch "previous-match" [Search] "N" "previous" "Go to the previous match"

    Edit "edit" [Briefs] "enter" "edit" "Edit the draft"
    Delegate "delegate" [Briefs] "d" "delegate" "Delegate the draft"
    DelegateAll "delegate-all" [Briefs] "D" "all" "Delegate every draft"
    Race "race" [Briefs] "alt-r" "race" "Give the draft to several agents or tiers"
    Convert "convert" [Briefs] "P" "to briefs" "Have the Advisor turn the draft into briefs"
    AcceptSuggestion "accept-suggestion" [Briefs] "a" "accept check" "Make a check of a suggested command"
    Ship "ship" [Briefs Backlog] "alt-s" "ship" "Ship a task to a branch, unattended"
    ShipForReview "ship-pr" [Briefs Backlog] "" "ship" "Ship a task, and open a pull request"
    ReviseWith "revise-with" [Briefs] "B" "revise a task" "Make the draft the new brief of a task"
    Discard "discard" [Briefs] "x" "discard" "Discard the draft"
    Configure "configure" [Briefs] "A" "accept set-up" "Accept the proposed setup and gate"
    NextSection "next-section" [Editor] "tab" "next section" "Go to the next section"
    PreviousSection "previous-section" [Editor] "shift-tab" "previous section" "Go to the previous section"
    Complete "complete" [Editor] "ctrl-space" "complete" "Complete a path or a test command, as a backtick does"
    Save "save" [Editor] "ctrl-s" "save" "Save now. Drafts also save themselves"
    TryChecks "try-checks" [Briefs Editor] "ctrl-t" "try checks" "Run the checks on the base, or a fix brief's on the work"
    Prompt "prompt" [Briefs Editor] "ctrl-o" "prompt" "Show the exact prompt"
    Done "done" [Editor] "esc" "done" "Leave the editor"

    Allow "allow" [Task] "y" "allow" "Allow what the Worker asks to do"
    Deny "deny" [Task] "N" "deny" "Deny what the Worker asks to do"
    Message "message" [Task] "m" "message" "Send the Worker a message. After its turn, that spends no attempt"
    Answer "answer" [Task] "m" "answer" "Answer a paused Worker"
    Resume "resume" [Task] "u" "resume" "Resume a paused task, or start a queued one now"
    Rerun "rerun" [Task] "R" "rerun" "Take a new snapshot and run the checks afresh"
    HandOn "hand-on" [Task] "H" "hand to Worker" "Hand the pull request's red CI and comments to the Worker"
    AddCheck "add-check" [Task] "C" "add check" "Add a check, and run them all afresh"
    Shell "shell" [Task] "!" "shell" "Open a shell in the task's workspace, with its PORT"
    RunApp "run-app" [Task] "&" "run app" "Start the app in the task's workspace with its PORT, or read or stop it"
    Revise "revise" [Task] "B" "revise" "Rewrite the brief and start a new count"
    TakeOver "take-over" [Task] "t" "take over" "Work in the task's worktree yourself"
    Cancel "cancel" [Task] "x" "cancel" "Cancel the task. Its work is kept"
    Approve "approve" [Task] "a" "approve" "Approve and land"
    Propose "propose" [Task] "M" "pull request" "Approve as a pull request"
    AdoptGate "adopt-gate" [Task] "A" "adopt gate" "Approve and land under the gate in your settings alone"
    Redelegate "redelegate" [Task] "r" "re-delegate" "Edit the fix brief and send the work back"
    Escalate "escalate" [Task] "e" "escalate" "Escalate: the brief is the suspect"
    Update "update" [Task] "U" "update" "Merge the target in, and give the Worker any conflicts"
    UpdateAll "update-all" [Task] "alt-u" "update all" "Update every waiting task whose target has moved"
    Review "review" [Task] "V" "ask reviewer" "Have the reviewer read the diff"
    DraftFix "draft-fix" [Task] "F" "Advisor's fix" "Have the Advisor draft the fix brief"
    Redesign "redesign" [Task] "S" "split" "Have the Advisor redesign or split the task"
    Revert "undo-landing" [Task] "u" "undo" "Undo the landed task with a revert commit"
    Reopen "reopen" [Task] "alt-o" "reopen" "Take up the cancelled or undone task where it stood"
    Dossier "dossier" [Task] "b" "brief" "Show the task's brief and history"
    Logs "logs" [Task] "L" "logs" "Read any of the task's logs"
    Zoom "zoom" [Verify Workers] "z" "zoom" "Give the focused panel the whole screen"
    Open "open" [Workers Inbox Backlog] "enter" "verify" "Open the task, with its diff so far"
    Type "type" [Workers] "i" "type" "Type into an interactive agent's terminal"
    NextPage "next-page" [Workers] "]" "page" "Show the next page of panes"
    PreviousPage "previous-page" [Workers] "[" "page" "Show the previous page of panes"
    Release "release" [Terminal] "ctrl-]" "stop typing" "Take the keyboard back"

    Comment "comment" [Verify] "c" "comment" "Comment on the line or range, for the fix brief"
    Select "select" [Verify] "v" "range" "Start or end a range of lines"
    CopyLines "copy-lines" [Verify] "Y" "copy" "Copy the line or range"
    EditLine "edit-line" [Verify] "E" "edit" "Open your editor at the line, and verify what you change"
    Drop "drop" [Verify] "X" "drop" "Take the hunk, range, file or folder out of the work"
    Mark "mark" [Verify Inbox] "space" "mark" "Mark a file or folder as read, a criterion as met, or a task to approve with others"
    Follow "follow" [Verify] "enter" "go to" "Go to what the evidence row names, or fold the folder"
    NextHunk "next-hunk" [Verify] "]" "hunk" "Go to the next change"
    PreviousHunk "previous-hunk" [Verify] "[" "hunk" "Go to the previous change"
    NextFile "next-file" [Verify] "}" "file" "Go to the next file"
    PreviousFile "previous-file" [Verify] "{" "file" "Go to the previous file"
    NextFlag "next-flag" [Verify] "f" "flag" "Go to the next flag, note or review finding"
    NextFailure "next-failure" [Verify Output] "." "next failure" "Go to the next failure in the output"
    NextTask "next-task" [Verify] "> J" "task" "Open the next task"
    PreviousTask "previous-task" [Verify] "< K" "task" "Open the previous task"
    Split "split" [Verify] "s" "side by side" "Switch between unified and side-by-side"
    MoreContext "more-context" [Verify] "+ =" "context" "Show more lines around each change"
    LessContext "less-context" [Verify] "-" "context" "Show fewer lines around each change"
    Whitespace "whitespace" [Verify] "W" "whitespace" "Ignore whitespace, or show it again"
    Interdiff "interdiff" [Verify] "I" "since last attempt" "Show what changed since the attempt before"
    Attempts "attempts" [Verify] "alt-d" "both attempts" "Switch between both attempts and the latest"
    Output "output" [Verify] "O" "output" "Read the whole output of the check or the gate"
    Accept "accept-finding" [Verify] "y" "accept" "Accept the review finding"
    Narrow "narrow-finding" [Verify] "alt-w" "narrow" "Accept part of the review finding"
    Reject "reject-finding" [Verify] "N" "reject" "Reject the review finding"
    SendTest "send-test" [Verify] "y" "send to Worker" "Send the examiner's red test to the Worker"
    RejectTest "reject-test" [Verify] "N" "reject" "Reject the examiner's red test"
    KeepTest "keep-test" [Verify] "alt-p" "keep" "Keep the examiner's test, so that it lands with the work"

    DraftFinding "draft-finding" [Backlog] "enter" "make a brief" "Turn the finding into a brief"
    Dismiss "dismiss" [Backlog] "x" "dismiss" "Dismiss the finding"
    Talk "talk" [Workflow] "enter m" "reply" "Answer the workflow, or talk on with the Advisor"
    Stop "stop-workflow" [Workflow] "x" "stop" "Stop the workflow"

    Submit "submit" [Text] "ctrl-s" "submit" "Submit. In a one-line box, enter does too"
    External "external-editor" [Text Briefs] "ctrl-g" "$EDITOR" "Edit in $VISUAL or $EDITOR"
    Undo "undo" [Text] "ctrl-z" "undo" "Undo"
    Redo "redo" [Text] "ctrl-y" "redo" "Redo"
    SelectAll "select-all" [Text] "alt-a" "select all" "Select everything. Shift with an arrow selects some"
    Copy "copy" [Text] "ctrl-c" "copy" "Copy the selection"
    Cut "cut" [Text] "ctrl-x" "cut" "Cut the selection"
    Paste "paste" [Text] "ctrl-v" "paste" "Paste what was last cut or copied here"
    Leave "leave" [Text] "esc ctrl-c" "leave" "Leave the box. Its text is there when you come back"
    Choose "choose" [Choosing] "enter tab" "choose" "Take the highlighted choice"
    Next "next-choice" [Choosing] "down ctrl-n" "move" "Highlight the next choice"
    Previous "previous-choice" [Choosing] "up ctrl-p" "move" "Highlight the previous choice"
    Close "close" [Choosing] "esc ctrl-c" "close" "Choose nothing"
    Yes "yes" [Asking] "y" "yes" "Go ahead"
    No "no" [Asking] "n esc q ctrl-c" "no" "Do nothing"
    AsPull "as-pull-request" [Asking] "p" "pull request" "Make the approval one for a pull request"
    AsDraft "as-draft" [Asking] "d" "draft" "Make the approval one for a draft pull request"
    AsLanding "as-landing" [Asking] "l" "land" "Make the approval land on the local target"
    OtherBranch "other-branch" [Asking] "b" "branch" "Name another branch for the approved work to go onto"
    Reword "commit-message" [Asking] "m" "edit message" "Edit the commit message, then land"
}

/// Whether a command can run now, and if not, why.
pub type Availability = Result<(), String>;

pub fn require(condition: bool, otherwise: &str) -> Availability {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

/// Further than any list or log is long.
pub const FAR: isize = isize::MAX / 2;

impl Command {
    pub fn entry(self) -> &'static CommandSpec {
        &TABLE[self as usize]
    }

    /// The command that a letter ran in 0.1.0, on a screen where it now runs none.
    pub fn formerly_on(letter: char) -> Option<Self> {
        match letter {
            'd' => Some(Self::Attempts),
            'e' => Some(Self::Edit),
            'i' => Some(Self::Interdiff),
            'r' => Some(Self::Race),
            's' => Some(Self::Ship),
            _ => None,
        }
    }

    /// Whether a person goes on to type text after it.
    pub fn takes_text(self) -> bool {
        use Command::*;
        matches!(
            self,
            Edit | Race
                | Ship
                | Message
                | Answer
                | AddCheck
                | Shell
                | Revise
                | Type
                | Redelegate
                | Comment
                | EditLine
                | Talk
        )
    }

    /// How many rows down it moves, if it is a vertical motion.
    pub fn motion(self, page: u16) -> Option<isize> {
        let page = isize::from(page.saturating_sub(2).max(1).cast_signed());
        Some(match self {
            Self::Up => -1,
            Self::Down => 1,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::Top => -FAR,
            Self::Bottom => FAR,
            _ => return None,
        })
    }
}

/// Every command with its default keys, as Markdown.
pub fn reference() -> String {
    let section = |scope: KeyScope| {
        let rows = scope.commands().map(|entry| {
            let keys = entry.keys.split_whitespace().map(|key| format!("`{key}`")).join(" ");
            let about = entry.about.replace('$', "\\$");
            format!("| {keys} | {about} | `{}` |\n", entry.name)
        });
        let rows: String = rows.collect();
        format!("## {}\n\n| Keys | Does | Name |\n|---|---|---|\n{rows}", scope.title())
    };
    KeyScope::ALL.iter().copied().map(section).join("\n")
}
