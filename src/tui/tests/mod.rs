//! The app on fixed data. Logs and diffs are real files; the supervisor's answers are given by hand.

mod behaviour;
mod inbox;
mod keys;
mod review;
mod samples;
mod screens;

use std::collections::{BTreeMap, HashMap};
use std::process::Command;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::command::Keymap;
use super::message::{Call, Effect, Message, Read, Survey};
use super::runtime::jobs;
use super::theme::{self, Theme};
use super::{canvas, log};
use crate::api::{self, Overview, Shown};
use crate::git::Repo;
use crate::process::Env;
use crate::task::{Oid, TaskId};

const SIZES: [(u16, u16); 2] = [(80, 24), (160, 45)];

/// `seconds` before the moment at which every frame is drawn.
fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 - seconds).unwrap()
}

struct Bench {
    app: App,
    folder: TempDir,
    repo: Repo,
    logs: log::LogReader,
    dossiers: HashMap<TaskId, Shown>,
    /// Every call that has not been answered here.
    calls: Vec<Call>,
    /// Every effect on the terminal.
    effects: Vec<Effect>,
    buffer: Buffer,
    cursor: Option<Position>,
    stale_in: Option<u64>,
}

fn git(folder: &TempDir, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]);
    let output = git.args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn app(folder: &TempDir, overview: Overview) -> App {
    let survey = Survey {
        name: "shop".into(),
        branch: Some("main".into()),
        templates: crate::brief::templates(folder.path()),
        ..Survey::default()
    };
    let theme = Theme::load(theme::DEFAULT, None).unwrap();
    let keys = Keymap::new(&BTreeMap::new()).unwrap();
    App::new(overview, survey, theme, keys, None)
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(&folder, &["init"]);
        git(&folder, &["commit", "--allow-empty", "-m", "Start"]);
        Self {
            app: app(&folder, Overview::default()),
            repo: Repo::discover(folder.path(), Env::current()).unwrap(),
            folder,
            logs: log::LogReader::default(),
            dossiers: HashMap::new(),
            calls: Vec::new(),
            effects: Vec::new(),
            buffer: Buffer::empty(Rect::new(0, 0, 160, 45)),
            cursor: None,
            stale_in: None,
        }
    }

    /// Commits these files. An empty text deletes one.
    fn commit(&self, files: &[(&str, &str)]) -> Oid {
        for (name, text) in files {
            let path = self.folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            if text.is_empty() { std::fs::remove_file(path) } else { std::fs::write(path, text) }
                .unwrap();
        }
        git(&self.folder, &["add", "--all"]);
        git(&self.folder, &["commit", "--allow-empty", "-m", "Change"]);
        Oid::new(git(&self.folder, &["rev-parse", "HEAD"]))
    }

    fn log(&self, name: &str, text: &str) -> std::path::PathBuf {
        let path = self.folder.path().join(".git").join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    fn send(&mut self, message: Message) {
        self.app.update(message);
        self.settle();
    }

    fn refuse(&mut self, why: &str) {
        self.send(Message::Failed(api::Error::refused(why)));
    }

    /// The supervisor announces a task.
    fn announce(&mut self, shown: &Shown) {
        let task = shown.dossier.task.clone();
        self.dossiers.insert(task.id, shown.clone());
        self.send(Message::Event(api::WatchEvent::Task(Box::new(task))));
    }

    fn input(&mut self, event: Event) {
        self.app.input(event);
        self.settle();
    }

    /// Types these characters, with control characters as the keys that send them.
    fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            self.input(Event::Key(match key {
                '\r' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\x01'..'\x1b' => {
                    KeyEvent::new(KeyCode::Char((key as u8 + b'`').into()), KeyModifiers::CONTROL)
                }
                _ => KeyCode::Char(key).into(),
            }));
        }
    }

    fn press_alt(&mut self, letter: char) {
        self.input(Event::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::ALT)));
    }

    /// Draws and performs effects until there are no more.
    fn settle(&mut self) {
        assert!((0..100).any(|_| !self.step()), "the interface never comes to rest");
    }

    /// Draws once and performs the effects. Returns whether there were any.
    fn step(&mut self) -> bool {
        self.buffer.reset();
        let traces = self.app.draw(&mut self.buffer, ago(0));
        (self.cursor, self.stale_in) = (traces.cursor, traces.stale_in);
        let effects = self.app.effects();
        let busy = !effects.is_empty();
        for effect in effects {
            self.perform(effect).into_iter().for_each(|message| _ = self.app.update(message));
        }
        busy
    }

    fn perform(&mut self, effect: Effect) -> Option<Message> {
        match effect {
            Effect::Read(read @ (Read::Logs(..) | Read::Diff(..))) => {
                return Some(jobs::look(read, &self.repo, &self.logs));
            }
            Effect::Call(Call::LandingWarning(_)) => {}
            Effect::Call(Call::Show(id, purpose)) => {
                return Some(Message::Shown(purpose, Box::new(self.dossiers[&id].clone())));
            }
            Effect::Read(Read::Repositories) => return Some(Message::Repositories(Vec::new())),
            Effect::Read(_) | Effect::After(..) | Effect::Call(Call::Drafts) => {}
            Effect::Call(call) => self.calls.push(call),
            other => self.effects.push(other),
        }
        None
    }

    fn resize(&mut self, (columns, rows): (u16, u16)) {
        self.buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
        self.input(Event::Resize(columns, rows));
    }

    fn text(&self) -> String {
        let line = |area| {
            let line: String =
                canvas::cells(&self.buffer, area).into_iter().map(|(_, symbol)| symbol).collect();
            line.trim_end().to_owned()
        };
        self.buffer.area.rows().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Where a text first shows.
    #[track_caller]
    fn find(&self, wanted: &str) -> Position {
        let text = self.text();
        let at = |(y, line): (usize, &str)| {
            Some(Position::new(line[..line.find(wanted)?].width() as u16, y as u16))
        };
        let found = text.lines().enumerate().find_map(at);
        found.unwrap_or_else(|| panic!("the screen lacks {wanted:?}:\n{text}"))
    }

    /// Compares the screen with its snapshot at both sizes, and draws it at sizes that fit nothing.
    fn snapshot(&mut self, name: &str) {
        let frames = SIZES.map(|size| {
            self.resize(size);
            self.text()
        });
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, frames.join("\n\n"));
        });
        for size in [(1, 1), (39, 9), (40, 10), (41, 60), (130, 10), SIZES[1]] {
            self.resize(size);
        }
    }
}
