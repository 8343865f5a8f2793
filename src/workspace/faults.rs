//! Failures that are the machine's and not the work's, each with the setting that mends it.

use super::Workspace;
use crate::config;
use crate::process::{self, Denial, Sandbox};
use crate::syntax::pattern::Pattern;

static LOGIN_REFUSED: Pattern = Pattern::new(
    r"Permission denied \(publickey|could not read Username|\bE401\b|401 Unauthorized|Unable to locate credentials|gh auth login",
);

impl Workspace {
    /// What stopped a command that failed with this `output`, if that was surely the machine.
    pub fn fault_in(&self, output: &str) -> Option<String> {
        let settings = config::PATH;
        Some(match self.confinement(true).refusal_in(output, self.client_env()) {
            Some(Denial::Write(path))
                if !self.protected().iter().any(|own| path.starts_with(own)) =>
            {
                format!(
                    "Confinement refused a write to {}. If the project needs that, list its folder under `writable` in {settings}.",
                    path.display()
                )
            }
            Some(Denial::Read(path))
                if !self.protected().iter().any(|own| path.starts_with(own)) =>
            {
                format!(
                    "Confinement hides {}, where credentials are kept. If the project needs it, list it under `readable` in {settings}.",
                    path.display()
                )
            }
            Some(Denial::Start(said)) if process::sandbox() == Sandbox::Seatbelt => format!(
                "A tool's own sandbox cannot start inside Briefdeck's ({said}). Turn the tool's off, as `swift test --disable-sandbox` does, or set `confine_checks = false` in {settings}."
            ),
            Some(Denial::Start(said)) => {
                format!("The sandbox did not start ({said}). `briefdeck doctor` tries it.")
            }
            _ => format!(
                "{} is too far from the checkout to be found from a workspace. Name it by its whole path, or move it beside the checkout.",
                self.distant_neighbour(output)?.display()
            ),
        })
    }

    /// What confinement may have had to do with a failure.
    pub(super) fn advice_on(&self, command: &str, output: &str) -> Option<String> {
        self.fault_in(output).or_else(|| {
            let mentions = |word: &str| command.contains(word) || output.contains(word);
            if let Some(name) = self.withheld_variables().find(|name| mentions(name)) {
                return Some(format!(
                    "{name} is kept from workspaces. If the project needs it, list it under `pass_variables` in {}.",
                    config::PATH
                ));
            }
            let home = self.client_env().path("HOME")?;
            let stores = process::credential_stores(self.client_env());
            let mut names = stores.iter().filter(|store| store.exists()).filter_map(|store| store.strip_prefix(&home).ok()?.to_str());
            (names.any(|name| mentions(&format!("/{name}"))) || LOGIN_REFUSED.is_in(output)).then(|| {
                format!(
                    "Your credentials are hidden from workspaces. If the project needs one, list its file under \
                     `readable`, or SSH_AUTH_SOCK under `pass_variables`, in {}.",
                    config::PATH
                )
            })
        })
    }
}
