//! Recognising, in what a failed command printed, that confinement stopped it.

use std::path::{Path, PathBuf};

use super::access::real;
use super::{Confinement, Env, Right, Sandbox, sandbox};
use crate::syntax::pattern::Pattern;

/// What a command tried, and was not allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    Read(PathBuf),
    Write(PathBuf),
    /// The sandbox itself did not start, with its own words. On macOS it may be a tool's own
    /// sandbox, which cannot start inside another.
    Start(String),
}

static START: Pattern = Pattern::new(r"\Abwrap: .*|^sandbox-exec: sandbox_apply: .*");
static READ_ONLY: Pattern = Pattern::new(r"(?i)read-only file system|\bEROFS\b");
static DENIED: Pattern =
    Pattern::new(r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b");
static ABSENT: Pattern =
    Pattern::new(r"(?i)no such file|\bENOENT\b|not found|does not exist|not accessible");
/// In quotes, a path may hold spaces.
static PATH: Pattern = Pattern::new(r#"['"`](~?/[^'"`\n]+)['"`]|(?:^|[\s=(])(~?/[^\s'"`:,;)]+)"#);

impl Confinement {
    /// The first refusal that `output` tells of, such as `touch: cannot touch '/opt/x': Read-only
    /// file system`. An error that the user would get too is none.
    pub fn refusal_in(&self, output: &str, env: &Env) -> Option<Denial> {
        if let Some(found) = START.first(output) {
            return Some(Denial::Start(found.text.to_owned()));
        }
        let lines: Vec<_> = output.lines().collect();
        let is_error =
            |line: &str| [&READ_ONLY, &DENIED, &ABSENT].iter().any(|error| error.is_in(line));
        let mut errors = (0..lines.len()).filter(|&at| is_error(lines[at])).peekable();
        errors.peek()?;
        let access = self.access(env);
        for at in errors {
            let is_read_only = READ_ONLY.is_in(lines[at]);
            let is_denied = DENIED.is_in(lines[at]) && sandbox() != Sandbox::Bubblewrap;
            // Rust's tools name the path, and then its cause a few lines below.
            let has_path = PATH.is_in(lines[at]);
            let from = if has_path || ABSENT.is_in(lines[at]) { at } else { at.saturating_sub(3) };
            let text = lines[from..=at].join("\n");
            let paths: Vec<_> =
                PATH.all(&text).filter_map(|found| resolve(found.group?, env)).collect();
            // A line starts with the program's own path, and ends with what it was after.
            let Some(path) = paths.into_iter().next_back() else { continue };
            match access.right(&path) {
                Right::Hidden if path.exists() => return Some(Denial::Read(path)),
                Right::Hidden | Right::Read
                    if (is_read_only || is_denied) && user_can_write(&path) =>
                {
                    return Some(Denial::Write(path));
                }
                _ => {}
            }
        }
        None
    }
}

/// The real form of a path that need not exist.
fn resolve(text: &str, env: &Env) -> Option<PathBuf> {
    let path = match text.strip_prefix("~/") {
        Some(rest) => env.path("HOME")?.join(rest),
        None => PathBuf::from(text),
    };
    let existing = path.ancestors().find(|above| above.exists())?;
    Some(real(existing)?.join(path.strip_prefix(existing).ok()?).components().collect())
}

fn user_can_write(path: &Path) -> bool {
    let existing = path.ancestors().find(|above| above.exists());
    existing.is_some_and(|place| rustix::fs::access(place, rustix::fs::Access::WRITE_OK).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_told_from_an_ordinary_error() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        std::fs::write(home.join("key"), "").unwrap();
        let env = Env::from_iter([("HOME", &home)]);
        let confinement = Confinement { hidden: vec![home.join("key")], ..Confinement::default() };
        let written = Some(Denial::Write(home.join("a b/state")));
        for (output, refusal) in [
            ("touch: cannot touch 'HOME/a b/state': Read-only file system", written.clone()),
            (
                "error: cannot create `HOME/a b/state`\n\nCaused by:\n  Read-only file system",
                written,
            ),
            ("/bin/cat: ~/key: No such file or directory", Some(Denial::Read(home.join("key")))),
            ("bwrap: Can't mount", Some(Denial::Start("bwrap: Can't mount".into()))),
            ("cat: HOME/absent: No such file or directory", None),
            ("expected 'Permission denied', got 'ok'", None),
        ] {
            let output = output.replace("HOME", home.to_str().unwrap());
            assert_eq!(confinement.refusal_in(&output, &env), refusal, "{output}");
        }
    }
}
