//! An agent's confinement: a workspace's, with the agent's own login and state put back.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Turn, naming};
use crate::process::{self, Access, Confinement};

/// The bounds of an agent that runs its commands in a sandbox of its own.
#[derive(Debug)]
pub struct Nested {
    /// Briefdeck's sandbox around the whole agent, which no setting of the agent's can widen.
    pub outer: Option<Confinement>,
    /// What the agent's own sandbox must enforce on commands.
    pub inner: Access,
}

impl Turn {
    /// The workspace's confinement, with the login and the state folder of the agent that has
    /// `program`. `is_on` tells the switches that make a cloud serve its model.
    pub(super) fn confinement_for(
        &self,
        program: &str,
        is_on: impl Fn(&str) -> bool,
    ) -> io::Result<Confinement> {
        let mut confinement = self.confinement.clone();
        let logins = process::agent_logins(program, &self.env);
        // A renewed login must reach the real folder, or the user is logged out.
        if let Some(folder) = logins.last().and_then(|login| login.parent()) {
            fs::create_dir_all(folder).map_err(naming(folder))?;
            confinement.writable.push(folder.to_owned());
        }
        let clouds = process::cloud_logins(is_on, &self.env);
        confinement.hidden.retain(|path| !logins.contains(path) && !clouds.contains(path));
        Ok(confinement)
    }

    /// For an agent that calls its model from inside the confinement, whatever its program.
    pub(super) fn whole_confinement(&self) -> io::Result<Confinement> {
        let words = self.launch.agent.command.iter().chain([&self.launch.agent_name]);
        let mut programs = words.filter_map(|word| Path::new(word).file_name()?.to_str());
        let known = programs.find(|name| !process::agent_logins(name, &self.env).is_empty());
        let mut confinement = self.confinement_for(known.unwrap_or(""), |name| self.is_on(name))?;
        // A script may start any agent, whose folder the user has then listed as `writable`.
        let writable = &confinement.writable;
        let is_listed = |login: &PathBuf| {
            writable
                .iter()
                .any(|path| login.parent() == Some(path) || login.with_extension("") == *path)
        };
        let listed: Vec<_> =
            process::all_agent_logins(&self.env).into_iter().filter(is_listed).collect();
        confinement.hidden.retain(|path| !listed.contains(path));
        Ok(confinement)
    }

    /// Divides the work between two sandboxes. `own` is from [`Self::confinement_for`], and absent
    /// where the agent's sandbox cannot start inside Briefdeck's. The agent can read the
    /// `private` files, and its commands cannot.
    pub(super) fn nested(&self, own: Option<Confinement>, private: &[&Path]) -> Nested {
        let private = private.iter().map(|file| file.to_path_buf());
        let mut inner = self.confinement.clone();
        inner.hidden.extend(private.clone());
        let Some(mut outer) = own else {
            inner.home_layer = None;
            return Nested { outer: None, inner: inner.access(&self.env) };
        };
        inner.hidden.retain(|path| !outer.hidden.contains(path));
        inner.stand_ins.clear();
        outer.network = true;
        outer.readable.extend(private);
        if !self.writes() {
            outer.writable.retain(|path| !path.starts_with(&self.cwd));
            outer.protected.push(self.cwd.clone());
        }
        Nested { outer: Some(outer), inner: inner.access(&self.env) }
    }

    /// Whether a variable that is a switch is on.
    pub(super) fn is_on(&self, name: &str) -> bool {
        self.env.get(name).is_some_and(|value| !matches!(value, "" | "0" | "false"))
    }

    /// Where a file really is, though it need not exist yet. Nothing, if `..` leaves that open.
    pub(super) fn locate(&self, file: &str) -> Option<PathBuf> {
        let path = self.cwd.join(file);
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
        let rest = path.strip_prefix(existing).ok()?;
        let is_plain = rest.iter().all(|part| part != "..");
        Some(existing.canonicalize().ok().filter(|_| is_plain)?.join(rest).components().collect())
    }

    /// A file's path from the top of the workspace, if it really lies there.
    pub(super) fn within(&self, file: &str) -> Option<PathBuf> {
        Some(self.locate(file)?.strip_prefix(self.cwd.canonicalize().ok()?).ok()?.to_owned())
    }
}
