//! Reading briefs against this repository: who would do them, what they would wait for, and what is wrong.

use std::path::{Path, PathBuf};

use super::caller::Cast;
use super::{Caller, Engine, after};
use crate::agent;
use crate::api::{BriefText, CommandRun, Error, Hint, Options, Reading, Result, ScopeEntry};
use crate::brief::{self, Brief, Problem, Scope, Severity};
use crate::role::{Permission, Roles};
use crate::task::Oid;

/// A brief on its way to becoming a task.
pub(super) struct Candidate {
    pub brief: Brief,
    pub source: Option<PathBuf>,
    /// What `after` may call it.
    pub names: Vec<String>,
    pub after: Vec<after::Predecessor>,
    /// Absent when a problem says why.
    pub cast: Option<Cast>,
    /// Ways on from that problem.
    hints: Vec<Hint>,
    /// Warnings of role files that were meant to play a part in it. They are no fault of the brief.
    passed_over: Vec<String>,
}

pub(super) fn read(
    engine: &Engine,
    caller: &Caller,
    sources: &[BriefText],
    options: &Options,
) -> Result<Vec<Candidate>> {
    let mut candidates = read_with(engine, caller, sources, |brief| choose(brief, options))?;
    let holds_out = candidates.iter().any(|candidate| !candidate.brief.held_out.is_empty());
    if holds_out && let Ok((_, tip)) = target(caller, options) {
        super::held_out::refuse_committed(&caller.repo, &tip, &mut candidates);
    }
    Ok(candidates)
}

/// `adjust` has the last word on each brief before its role is cast.
pub(super) fn read_with(
    engine: &Engine,
    caller: &Caller,
    sources: &[BriefText],
    adjust: impl Fn(&mut Brief),
) -> Result<Vec<Candidate>> {
    let roles = caller.roles();
    let mut candidates = Vec::new();
    for source in sources {
        let briefs = brief::read(&source.text);
        let file = source.path.as_deref().filter(|_| briefs.len() == 1);
        let file_names =
            file.into_iter().flat_map(|path| [path.file_name(), path.file_stem()]).flatten();
        let file_names: Vec<_> = file_names.map(|name| name.to_string_lossy()).collect();
        for mut brief in briefs {
            adjust(&mut brief);
            if let Some(folder) = source.path.as_deref().and_then(Path::parent) {
                brief.worker_text += &agent::locate_pictures(&brief.worker_text, folder);
            }
            let names =
                [brief.title.as_str()].into_iter().chain(file_names.iter().map(AsRef::as_ref));
            let names = names.map(after::normal).collect();
            let mut candidate = Candidate {
                brief,
                source: source.path.clone(),
                names,
                after: Vec::new(),
                cast: None,
                hints: Vec::new(),
                passed_over: Vec::new(),
            };
            candidate.find_cast(caller, &roles);
            candidates.push(candidate);
        }
    }
    after::link(&mut candidates, &engine.board())?;
    Ok(candidates)
}

pub(super) fn scope_entries(
    engine: &Engine,
    caller: &Caller,
    brief: &Brief,
    target: &str,
    tip: &Oid,
) -> Result<Vec<ScopeEntry>> {
    let reader = caller.repo.reader()?;
    let mut entries = Vec::new();
    for path in &brief.scope {
        let scope = Scope::new(std::slice::from_ref(path));
        let mut exists = reader.has_path(tip, path.trim_end_matches('/')).unwrap_or(false);
        if !exists && path.contains(['*', '?', '{', '[']) {
            let folder = scope.roots().map_or("", |roots| roots[0]);
            exists = reader.any_file(tip, folder, |file| scope.contains(file)).unwrap_or(false);
        }
        let board = engine.board();
        let mut rivals = board.open.values().filter(|open| open.dossier.task.target == target);
        let waits_for = rivals
            .find(|open| open.scope.overlap(&scope).is_some())
            .map(|open| open.dossier.task.id);
        entries.push(ScopeEntry { path: path.clone(), exists, waits_for });
    }
    Ok(entries)
}

impl Candidate {
    pub fn complain(&mut self, severity: Severity, message: impl ToString) {
        self.brief.problems.push(Problem::general(severity, message));
    }

    /// Finds who would carry the brief out, and makes sure that every role it needs can run.
    fn find_cast(&mut self, caller: &Caller, roles: &Roles) {
        let cast = caller.required_roles(roles, &self.brief).and_then(|others| {
            let worker = caller.cast_worker(roles, &self.brief)?;
            let playing = others.iter().chain([&worker]);
            self.passed_over =
                playing.flat_map(|cast| roles.passed_over(&cast.role.name)).collect();
            Ok(worker)
        });
        match cast {
            Ok(cast) if cast.role.permission == Permission::ReadOnly => {
                let name = cast.role.name;
                let message = format!(
                    "The role `{name}` is read-only and cannot do a brief. It can review a task's work."
                );
                self.complain(Severity::Error, message);
            }
            Ok(cast) => self.cast = Some(cast),
            Err(error) => {
                self.complain(Severity::Error, &error);
                self.hints = error.hints;
            }
        }
    }

    /// Its problems of one severity, each as `file:line:column: message`.
    pub fn problems(&self, severity: Severity) -> impl Iterator<Item = String> {
        let file = self.source.as_deref().and_then(Path::file_name);
        let problems =
            self.brief.problems.iter().filter(move |problem| problem.severity == severity);
        let placed = problems.map(move |Problem { line, column, message, .. }| match file {
            Some(file) => format!("{}:{line}:{column}: {message}", file.display()),
            None => message.clone(),
        });
        placed
            .chain(self.passed_over.iter().filter(move |_| severity == Severity::Warning).cloned())
    }

    pub fn into_reading(
        self,
        caller: &Caller,
        entries: Vec<ScopeEntry>,
        trials: Vec<CommandRun>,
    ) -> Reading {
        let mut reading = Reading {
            brief: self.brief,
            path: self.source,
            entries,
            prompt: String::new(),
            trials,
        };
        let warnings =
            self.passed_over.iter().map(|file| Problem::general(Severity::Warning, file));
        reading.brief.problems.extend(warnings);
        if let Some(cast) = self.cast {
            reading.prompt =
                caller.prompt(&cast, &reading.brief.worker_text, &reading.brief.checks);
            reading.brief.role = Some(cast.role.name);
            reading.brief.tier = Some(cast.launch.tier);
            reading.brief.agent = Some(cast.launch.agent_name);
            reading.brief.model = cast.launch.model;
        }
        reading
    }
}

/// Refuses with every error among the candidates' problems, if there is one.
pub(super) fn accept(candidates: &[Candidate]) -> Result<()> {
    let mut errors: Vec<_> =
        candidates.iter().flat_map(|candidate| candidate.problems(Severity::Error)).collect();
    errors.dedup();
    match candidates {
        [] => Err(Error::input("There is no brief in that text. Start one with a `# Title` line.")),
        _ if errors.is_empty() => Ok(()),
        _ => {
            let mut hints: Vec<_> =
                candidates.iter().flat_map(|candidate| candidate.hints.clone()).collect();
            hints.dedup();
            Err(Error { hints, ..Error::input(errors.join("\n")) })
        }
    }
}

/// The branch that work would land on, and its tip.
pub(super) fn target(caller: &Caller, options: &Options) -> Result<(String, Oid)> {
    let branch = match &options.branch {
        Some(branch) => branch.clone(),
        None => caller.repo.current_branch().map_err(Error::input)?,
    };
    let tip = caller.tip(&branch).map_err(Error::input)?;
    Ok((branch, tip))
}

/// Puts the person's options over the brief's own front matter.
fn choose(brief: &mut Brief, options: &Options) {
    if options.tier.is_some() || options.agent.is_some() {
        // The brief's model was chosen for the brief's tier and agent.
        brief.model = None;
    }
    let choices = [
        (&mut brief.role, &options.role),
        (&mut brief.tier, &options.tier),
        (&mut brief.agent, &options.agent),
        (&mut brief.model, &options.model),
    ];
    for (field, option) in choices.into_iter().filter(|(_, option)| option.is_some()) {
        field.clone_from(option);
    }
}
