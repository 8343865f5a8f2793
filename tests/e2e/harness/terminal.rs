//! The real program on a pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Mutex, Weak};

use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::{PROGRAM, World, eventually, until};

/// Dropping it closes the terminal, as closing its window would.
pub struct Terminal {
    pty: Arc<Pty>,
    child: Child,
    seen: Arc<Mutex<Seen>>,
}

struct Seen {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

impl World {
    /// Starts the program on a terminal of 160 columns and 45 rows.
    pub fn terminal(&self, args: &[&str]) -> Terminal {
        self.terminal_running(PROGRAM, args)
    }

    pub fn terminal_running(&self, program: &str, args: &[&str]) -> Terminal {
        let (rows, columns) = (45, 160);
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let command = Command::new(program).args(args).current_dir(&self.repo);
        let child = command.env_clear().envs(&self.env).spawn(pts).unwrap();
        let emulator = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let seen = Arc::new(Mutex::new(Seen { emulator, bytes: Vec::new() }));
        let terminal = Terminal { pty: Arc::new(pty), child, seen: seen.clone() };
        let pty = Arc::downgrade(&terminal.pty);
        std::thread::spawn(move || watch(&pty, &seen));
        terminal
    }
}

/// Holds the terminal only for a moment at a time, so that it closes when the test drops it.
fn watch(pty: &Weak<Pty>, seen: &Mutex<Seen>) {
    let moment = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    let mut buffer = vec![0; 64 << 10];
    while let Some(pty) = pty.upgrade() {
        if poll(&mut [PollFd::new(&*pty, PollFlags::IN)], Some(&moment)) == Ok(1) {
            let Ok(length @ 1..) = (&*pty).read(&mut buffer) else { return };
            let mut seen = seen.lock().unwrap();
            seen.emulator.process(&buffer[..length]);
            seen.bytes.extend(&buffer[..length]);
        }
    }
}

impl Terminal {
    /// Types these characters: `\r` is Enter, `\x1b` Escape and `\x13` Ctrl-S.
    pub fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Pastes as a terminal does, with carriage returns for new lines.
    pub fn paste(&self, text: &str) {
        self.press(&format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r")));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Whether a shell would find the terminal as it left it.
    pub fn is_sound(&self) -> bool {
        let (screen, modes) = (self.screen(), tcgetattr(&*self.pty).unwrap().local_modes);
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    /// Closes the terminal, and waits for the program to end.
    #[track_caller]
    pub fn hang_up(self) -> ExitStatus {
        let Self { pty, mut child, .. } = self;
        drop(pty);
        until("the program ends", || child.try_wait().unwrap().is_some());
        child.wait().unwrap()
    }

    /// The screen as it is now.
    pub fn screen(&self) -> vt100::Screen {
        self.seen.lock().unwrap().emulator.screen().clone()
    }

    /// All that the program has written, with its control sequences.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    /// Waits until the screen holds all of `parts`, and returns its text.
    #[track_caller]
    pub fn shows(&self, parts: &[&str]) -> String {
        let mut text = String::new();
        let found = eventually(|| {
            text = self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n");
            parts.iter().all(|part| text.contains(part))
        });
        assert!(found, "the screen never showed {parts:?}:\n{text}");
        text
    }

    /// Waits for the program to end.
    #[track_caller]
    pub fn ended(&mut self) -> ExitStatus {
        until("the program ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}
