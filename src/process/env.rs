//! A client's environment, held in memory only.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Environment variables. Clones are cheap, and `Debug` shows names alone.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(Wire, Wire)>", into = "Vec<(Wire, Wire)>")]
pub struct Env(Arc<BTreeMap<OsString, OsString>>);

impl Env {
    /// The environment of this process.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// A variable's value, when it is set and is UTF-8.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str()
    }

    /// A variable that holds an absolute path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// One of the user's XDG folders: where `variable` says, or else at its usual place.
    pub fn user_folder(&self, variable: &str, under_home: &str) -> Option<PathBuf> {
        self.path(variable).or_else(|| Some(self.path("HOME")?.join(under_home)))
    }

    /// The path that a text such as `$CARGO_HOME or $HOME/.cargo` stands for: the first whose variable is set.
    pub fn place(&self, text: &str) -> Option<PathBuf> {
        text.split(" or ").find_map(|choice| {
            let mut names = choice.strip_prefix('$')?.split('/');
            let mut place = self.path(names.next()?)?;
            place.extend(names);
            Some(place)
        })
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        Arc::make_mut(&mut self.0).remove(name.as_ref());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Where this environment's `PATH` finds a program.
    pub fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.0.get(OsStr::new("PATH")), ".").ok()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A name or a value on the socket, where JSON strings cannot carry every byte.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Wire {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&OsStr> for Wire {
    fn from(value: &OsStr) -> Self {
        match value.to_str() {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Bytes(value.as_bytes().to_vec()),
        }
    }
}

impl From<Wire> for OsString {
    fn from(wire: Wire) -> Self {
        match wire {
            Wire::Text(text) => text.into(),
            Wire::Bytes(bytes) => Self::from_vec(bytes),
        }
    }
}

impl From<Vec<(Wire, Wire)>> for Env {
    fn from(pairs: Vec<(Wire, Wire)>) -> Self {
        pairs.into_iter().collect()
    }
}

impl From<Env> for Vec<(Wire, Wire)> {
    fn from(env: Env) -> Self {
        env.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_crosses_the_socket() {
        let mut env = Env::from_iter([("LANG", "한국어")]);
        env.set("LATIN", OsStr::from_bytes(b"caf\xe9"));
        let json = serde_json::to_string(&env).unwrap();
        assert_eq!(serde_json::from_str::<Env>(&json).unwrap(), env);
    }

    #[test]
    fn debug_hides_values() {
        assert_eq!(format!("{:?}", Env::from_iter([("TOKEN", "secret")])), r#"{"TOKEN"}"#);
    }
}
