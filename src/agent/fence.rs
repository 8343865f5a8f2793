//! The script through which an agent starts the user's hooks and MCP servers.
//!
//! Those run beside the agent and not in its sandbox, so they would have its network and its login,
//! and so would whatever of the Worker's they run. The fence gives them a Worker's bounds instead.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use super::Turn;
use crate::process::{self, Access, Confinement, Env, Right};

/// It takes one shell command, and is removed when dropped.
#[derive(Debug)]
pub struct Fence(TempPath);

/// The fence is bubblewrap inside Briefdeck's own.
pub fn is_possible(env: &Env) -> bool {
    process::sandboxes_nest() && env.which("bwrap").is_some()
}

impl Fence {
    /// `commands` is what the agent's commands may reach, and `outer` the sandbox around the agent.
    /// The agent's `state` folder becomes read-only, and the variables in `keys` are dropped.
    pub fn build(
        turn: &Turn,
        commands: &Access,
        outer: &mut Confinement,
        state: Option<&Path>,
        keys: &[&str],
    ) -> io::Result<Self> {
        let bubblewrap = turn.env.which("bwrap").unwrap_or_default();
        let mut line = format!(
            "{} --dev-bind / / --unshare-user --unshare-pid --proc /proc --die-with-parent --cap-drop ALL",
            word(&bubblewrap)?
        );
        if !turn.confinement.network {
            // `npx` and `uvx` would wait for their registries, and not use what they have fetched.
            line += " --unshare-net --setenv npm_config_offline true --setenv UV_OFFLINE 1";
        }
        if let Some(state) = state.and_then(|state| state.canonicalize().ok())
            && !turn.cwd.starts_with(&state)
        {
            line += &format!(" --ro-bind {0} {0}", word(&state)?);
        }
        for path in commands.undivided(Right::Hidden) {
            let cover = if path.is_dir() { "--tmpfs" } else { "--dev-bind /dev/null" };
            line += &format!(" {cover} {}", word(&path)?);
        }
        for key in keys {
            line += &format!(" --unsetenv {}", word(Path::new(key))?);
        }
        let processes = word(&fs::read_link("/proc/self/ns/pid")?)?;
        // Claude Code starts its commands this way too, in a sandbox that has its own process numbers.
        // A hook leaves variables for those commands in a folder that is the conversation's own.
        let script = format!(
            r#"#!/bin/sh
case $(readlink /proc/self/ns/pid) in {processes} | '') ;; *) exec "$SHELL" -c "$1" ;; esac
own=${{CLAUDE_ENV_FILE%/*}}
exec {line} ${{own:+--bind-try "$own" "$own"}} -- /bin/sh -c "$1"
"#
        );
        let mut file = turn.private_file(&script)?;
        // Claude Code would take the rest of such a path for options.
        if file.to_string_lossy().contains(" -") {
            file = NamedTempFile::new()?.into_temp_path();
            fs::write(&file, script)?;
        }
        fs::set_permissions(&file, Permissions::from_mode(0o500))?;
        outer.protected.push(file.to_path_buf());
        Ok(Self(file))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn word(path: &Path) -> io::Result<String> {
    let quoted = path.to_str().and_then(|text| shlex::try_quote(text).ok());
    quoted.map(Into::into).ok_or_else(|| io::Error::other(format!("{path:?} is not text")))
}
