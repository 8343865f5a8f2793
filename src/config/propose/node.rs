//! The scripts of a `package.json`, and those of the packages in its workspace.

use serde_json::Value;

use super::project::{Folder, ToolchainUse};
use super::{Guess, Job, recipe};
use crate::syntax::conventions::Manager;
use crate::syntax::manifest;

pub(super) fn suggest(folder: &Folder) -> Vec<Guess> {
    let Some(package) = Package::of(folder) else { return Vec::new() };
    let mut suggestions = Vec::new();
    for task in recipe::task_names() {
        suggestions.extend(package.running(task));
    }
    // Packages that import each other's build can be tested only once there is one.
    let build = package.commands("build").into_iter().next();
    let after_build = build.iter().flat_map(|build| {
        suggestions.iter().filter(|first| package.needs_build(first)).map(move |first| Guess {
            command: format!("{build} && {}", first.command),
            duties: first.duties.clone(),
        })
    });
    let after_build: Vec<_> = after_build.collect();
    suggestions.extend(after_build);
    suggestions
}

/// Scripts that make good checks for a brief, though not for every landing.
pub(super) fn other_checks(folder: &Folder) -> impl Iterator<Item = String> {
    let mut checks = Vec::new();
    if let Some(package) = Package::of(folder) {
        let manifest: Value = serde_json::from_str(&package.manifest).unwrap_or_default();
        let names = manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
        let names = names.filter(|name| name.starts_with("test:") || *name == "build");
        checks.extend(names.filter(|name| !name.contains("watch")).map(|name| package.run(name)));
    }
    checks.into_iter()
}

struct Package<'a> {
    folder: &'a Folder<'a>,
    part: &'a ToolchainUse,
    manager: &'static Manager,
    manifest: String,
    /// The manifests of the packages in its workspace.
    members: Vec<String>,
}

impl<'a> Package<'a> {
    fn of(folder: &'a Folder<'a>) -> Option<Self> {
        let part = folder.part("Node")?;
        let manifest = folder.text("package.json")?;
        let members = members(folder, &manifest);
        Some(Self { folder, part, manager: part.manager?, manifest, members })
    }

    fn run(&self, script: &str) -> String {
        let manager = &self.manager.program;
        // `bun test` is Bun's own runner, not the project's script.
        let run = if script == "test" && manager != "bun" { "" } else { "run " };
        format!("{manager} {run}{script}")
    }

    /// The ways to run a script: the package's own, or else that of each member which has one.
    fn commands(&self, script: &str) -> Vec<String> {
        if manifest::script(&self.manifest, script).is_some() {
            vec![self.run(script)]
        } else if self.members.iter().any(|member| manifest::script(member, script).is_some()) {
            self.manager.in_every_package.iter().map(|form| form.replace("{}", script)).collect()
        } else {
            Vec::new()
        }
    }

    fn running(&self, script: &str) -> Vec<Guess> {
        if manifest::script(&self.manifest, script).is_some() {
            return Vec::from_iter(recipe::judging(self.folder, &self.run(script)));
        }
        let job = if script == "test" { Job::Tests } else { Job::Other(script.to_owned()) };
        let suggest = |command| Guess { command, duties: vec![self.part.duty(job.clone())] };
        self.commands(script).into_iter().map(suggest).collect()
    }

    fn needs_build(&self, suggestion: &Guess) -> bool {
        suggestion.runs_tests() || !self.members.is_empty()
    }
}

fn members(folder: &Folder, manifest: &str) -> Vec<String> {
    let manifest: Value = serde_json::from_str(manifest).unwrap_or_default();
    let pnpm = folder.text("pnpm-workspace.yaml").unwrap_or_default();
    let pnpm: Value = serde_saphyr::from_str(&pnpm).unwrap_or_default();
    let lists = [&pnpm["packages"], &manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let globs = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let globs =
        globs.map(|glob| glob.trim_start_matches("./").replace("**/", "").replace("**", "*"));
    let folders = globs.flat_map(|glob| folder.matching(glob.trim_end_matches('/')));
    folders.filter_map(|member| folder.text(&format!("{member}/package.json"))).collect()
}
