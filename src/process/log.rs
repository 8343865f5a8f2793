//! Log files: written straight through, bounded in size, and never in a child's way.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

const LIMIT: u64 = 256 << 20;
const CUT: &[u8] = b"\r\n[Briefdeck cut output here: a log holds at most 256 MiB]\r\n";
const GAP: &[u8] = b"\r\n[Briefdeck could not write some output here: the disk may be full]\r\n";

/// Beats whenever one of its logs grows.
#[derive(Clone, Debug, Default)]
pub struct Pulse(watch::Sender<()>);

impl Pulse {
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}

/// An owner-only file of output.
///
/// At 256 MiB its middle is cut out, so it shrinks: a reader that follows it must start again
/// from the new end.
#[derive(Clone, Debug)]
pub struct Log {
    path: PathBuf,
    writer: Arc<Mutex<Writer>>,
    shared: Pulse,
    own: Pulse,
}

impl Log {
    /// Starts an empty log, making its folder if need be.
    pub fn create(path: impl AsRef<Path>, pulse: Pulse) -> io::Result<Self> {
        let path = path.as_ref();
        if let Some(folder) = path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let mut options = File::options();
        let file =
            options.read(true).write(true).create(true).truncate(true).mode(0o600).open(path)?;
        let writer = Writer { length: 0, file, limit: LIMIT, gap: false };
        let writer = Arc::new(Mutex::new(writer));
        Ok(Self { path: path.to_owned(), writer, shared: pulse, own: Pulse::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Beats when this log grows, and closes with it.
    pub fn growth(&self) -> watch::Receiver<()> {
        self.own.subscribe()
    }

    /// Appends. What the disk refuses is dropped, and the gap is marked once it has room again.
    pub fn write(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            let mut writer = self.writer();
            writer.gap = writer.write(bytes).is_err();
            self.own.0.send_replace(());
            self.shared.0.send_replace(());
        }
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct Writer {
    file: File,
    length: u64,
    limit: u64,
    gap: bool,
}

impl Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length >= self.limit {
            self.cut()?;
        }
        if self.gap {
            self.push(GAP)?;
        }
        self.push(bytes)
    }

    fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.length)?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Keeps the first quarter, and enough of the end for a summary or a report.
    fn cut(&mut self) -> io::Result<()> {
        let mut end = vec![0; (self.limit / 128) as usize];
        let from = self.length - end.len() as u64;
        self.file.read_exact_at(&mut end, from)?;
        self.file.set_len(self.limit / 4)?;
        self.length = self.limit / 4;
        self.push(CUT)?;
        self.push(&end)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn past_the_limit_the_middle_goes_and_both_ends_stay() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::create(folder.path().join("logs/a"), Pulse::default()).unwrap();
        log.writer().limit = 16_000;
        (0..10_000).for_each(|n| log.write(format!("line {n}\n").as_bytes()));
        let text = std::fs::read_to_string(log.path()).unwrap();
        assert!(text.len() < 16_100 && text.starts_with("line 0\n"));
        assert!(text.ends_with("line 9998\nline 9999\n"));
        assert_eq!(text.matches("cut output here").count(), 1);
        assert_eq!(log.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn refused_output_leaves_a_marked_gap() {
        let folder = tempfile::tempdir().unwrap();
        let pulse = Pulse::default();
        let beats = pulse.subscribe();
        let log = Log::create(folder.path().join("a"), pulse).unwrap();
        let working = std::mem::replace(&mut log.writer().file, File::open(log.path()).unwrap());
        log.write(b"lost");
        log.writer().file = working;
        log.write(b"kept");
        assert_eq!(std::fs::read(log.path()).unwrap(), [GAP, b"kept"].concat());
        assert!(beats.has_changed().unwrap());
    }
}
