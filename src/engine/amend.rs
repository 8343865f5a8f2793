//! A light hand on work that has been handed in. None of this spends an attempt.

use super::attempt::TaskRun;
use super::board::TaskEdit;
use super::lock::TaskGuard;
use super::{Caller, Engine, fix, reading};
use crate::api::{Decision, Error, Handover, Reading, Result};
use crate::brief::{self, Scope};
use crate::git::{Change, Edit, PickedLines};
use crate::syntax::pattern::Pattern;
use crate::task::{
    Action, Dossier, Event, FlagKind, Oid, Phase, Refusal, State, Task, TaskId, count,
};

/// Gives the Worker of a task that is not running something more to do.
pub async fn follow_up(engine: &Engine, caller: &Caller, id: TaskId, text: String) -> Result<Task> {
    let guard = TaskGuard::for_action(engine, id, Action::Message).await?;
    if engine.board().task(id)?.state().pause().is_some() {
        drop(guard);
        return Box::pin(engine.decide(caller, id, Decision::Resume { note: Some(text) })).await;
    }
    let mut board = engine.board();
    board.adopt(id, caller);
    board.change(id, |change| {
        change.note(format!("Message: {text}"));
        widen_scope(change, &text);
        let said = fix::answer(Some(&text));
        change.follow_ups.push(said.clone());
        change.settled.push(said);
        if change.next == Phase::Verify {
            change.next = Phase::Work;
        }
        match change.task.state() {
            State::Queued { .. } => Ok(()),
            _ => change.apply(Event::Continue),
        }
    })
}

/// The paths that a person asks for join the scope, unless it allows everything already.
pub fn widen_scope(dossier: &mut Dossier, text: &str) {
    if dossier.brief.scope.is_empty() || text.trim().is_empty() {
        return;
    }
    for path in brief::read(&brief::quick(text, &[])).into_iter().flat_map(|asked| asked.scope) {
        if !dossier.brief.scope.contains(&path) && !is_taken_back(dossier, text, &path) {
            dossier.brief.scope.push(path);
        }
    }
}

/// Whether the text names a flagged path to have its change undone, as in "Revert `billing.py`".
/// The flag must then stand until that is done.
fn is_taken_back(dossier: &Dossier, text: &str, path: &str) -> bool {
    static AGAINST: Pattern = Pattern::new(
        r"(?i)\b(?:revert|undo|restore|remove|delete|drop|back|alone|outside|out of|not|never|why)\b|n't|되돌|삭제|제거",
    );
    let named = Scope::new(&[path.to_owned()]);
    let flags = dossier.evidence().into_iter().flat_map(|evidence| &evidence.flags);
    let mut strays = flags.filter(|flag| flag.kind == FlagKind::Scope).flat_map(|flag| &flag.place);
    let mut sentences = text.lines().flat_map(|line| line.split(". "));
    strays.any(|place| named.names(&place.path))
        && sentences.any(|sentence| sentence.contains(path) && AGAINST.is_in(sentence))
}

/// Takes up what a person has put in a fix brief: the paths in their own words and comments join
/// the scope, and the commands under their "Done when" the checks. `edited` is the brief as they left it.
pub fn take_up_fix(dossier: &mut Dossier, edited: Option<&str>, note: Option<&str>) -> Result<()> {
    let own = match edited {
        Some(edited) => brief::added_lines(&fix::from_evidence(dossier, None)?, edited),
        None => String::new(),
    };
    let comments = dossier.attempt().into_iter().flat_map(|attempt| &attempt.comments);
    let comments = Vec::from_iter(comments.map(|comment| comment.text.clone()));
    for text in comments.iter().map(String::as_str).chain(note).chain([own.as_str()]) {
        widen_scope(dossier, text);
    }
    let done_when = regex::regex!(r"(?im)^#+ *done when\b").find(&own);
    let section = done_when.map(|heading| format!("# Fix\n\n{}", &own[heading.start()..]));
    for check in section.iter().flat_map(|text| brief::read(text)).flat_map(|fix| fix.checks) {
        if !dossier.brief.checks.contains(&check) {
            dossier.brief.checks.push(check);
        }
    }
    Ok(())
}

/// The scope and the checks that would hold after this fix brief, with the checks tried on the work.
pub async fn read_fix_brief(
    engine: &Engine,
    caller: &Caller,
    mut dossier: Dossier,
    text: String,
    run: bool,
) -> Result<Reading> {
    take_up_fix(&mut dossier, Some(&text), None)?;
    let Dossier { task, mut brief, .. } = dossier;
    let work = task.snapshot.ok_or_else(|| Error::not_allowed(task.id, &Refusal::NotStarted))?;
    brief.problems.clear();
    let entries = reading::scope_entries(engine, caller, &brief, &task.target, &work)?;
    let trials = engine.run_at(caller, &work, if run { &brief.checks } else { &[] }).await?;
    Ok(Reading { brief, path: None, entries, prompt: text, trials })
}

/// Verifies the work again, with `check` added to the brief's if one is given.
pub async fn rerun(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    check: Option<String>,
) -> Result<Task> {
    let guard = TaskGuard::for_action(engine, id, Action::Rerun).await?;
    let asking = back_to_its_question(engine, id).await?;
    let Some(check) = check else {
        return asking.map_or_else(|| verify_again(engine, caller, guard, |_| {}), Ok);
    };
    let note = format!("Check added: {check}");
    amend(engine, caller, guard, &note, |change| {
        if !change.brief.checks.contains(&check) {
            change.note(&note);
            change.brief.checks.push(check);
        }
    })
}

/// After a person has been in the workspace: verifies judged work again, if they changed it.
pub async fn rerun_if_edited(engine: &Engine, caller: &Caller, id: TaskId) -> Result<Task> {
    let dossier = engine.board().dossier(id)?;
    let is_judged = dossier.task.state().holds_finished_work();
    let judged =
        dossier.attempt().map(|attempt| &attempt.snapshot).or(dossier.task.snapshot.as_ref());
    match engine.work(id).files().zip(judged).filter(|_| is_judged) {
        Some((files, judged)) if files.was_edited_since(judged).await? => {
            let guard = TaskGuard::for_action(engine, id, Action::Rerun).await?;
            verify_again(engine, caller, guard, |change| {
                note_amendment(change, "Edited by hand".into())
            })
        }
        _ => Ok(dossier.task),
    }
}

/// Takes files, or all in a folder, out of the work, and verifies the rest.
pub async fn drop_paths(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    dropped: &[String],
) -> Result<Task> {
    let note = format!("Dropped: {}", dropped.join(", "));
    edit_work(engine, caller, id, note, |base, changes| {
        let mut edits = Vec::new();
        for path in dropped {
            let before = edits.len();
            let files = changes.iter().filter(|change| change.is_within(path));
            let files = files.flat_map(Change::paths);
            edits.extend(files.map(|file| (file.clone(), Edit::From(base.clone()))));
            if edits.len() == before {
                return Err(Error::input(format!("The work of task {id} does not change {path}.")));
            }
        }
        Ok(edits)
    })
    .await
}

/// Takes some changed lines of one file out of the work, and verifies the rest.
pub async fn drop_lines(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    picked: &PickedLines,
) -> Result<Task> {
    let path = &picked.change.path;
    let note = format!("Dropped: {} of {path}", count(picked.count(), "changed line"));
    edit_work(engine, caller, id, note, |_, changes| {
        let is_as_seen = changes.contains(&picked.change) && picked.change.leaves_a_file();
        let content = if is_as_seen { caller.repo.reader()?.without_lines(picked)? } else { None };
        let content = content.ok_or_else(|| {
            Error::refused(format!("{path} has changed since you read it. Read it again."))
        })?;
        Ok(vec![(path.clone(), Edit::Content(content))])
    })
    .await
}

/// Makes the edits that `choose` gives for the base and the work's changes, and verifies the result.
async fn edit_work(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    note: String,
    choose: impl FnOnce(&Oid, &[Change]) -> Result<Vec<(String, Edit)>>,
) -> Result<Task> {
    let guard = TaskGuard::for_action(engine, id, Action::Rerun).await?;
    let work = engine.work(id);
    let snapshot = work.save().await?;
    let span = engine.board().task(id)?.base.zip(snapshot);
    let (base, snapshot) = span.ok_or_else(|| Error::not_allowed(id, &Refusal::NotStarted))?;
    let edits = choose(&base, &caller.repo.changes(&base, &snapshot)?)?;
    let tree = caller.repo.tree_of(&caller.repo.overlay(&snapshot, &edits).await?)?;
    guard.unless_seized(Box::pin(work.replace(caller, &base, &tree))).await?;
    amend(engine, caller, guard, &note, |change| {
        change.release_kept_tests(edits.iter().map(|(path, _)| path.as_str()));
        note_amendment(change, note.clone())
    })
}

/// Where and how a person's own command runs on the work. It is not confined.
pub async fn exec(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    argv: Vec<String>,
) -> Result<Handover> {
    let task = engine.board().allowing(id, Action::Diff)?;
    if task.state().is_finished() {
        return Err(Error::refused(format!(
            "Task {id} has ended, so it has no workspace. Restore it as a branch."
        )));
    }
    let work = engine.work(id);
    // Only a workspace that must be made again is changed by asking for it.
    let _guard = match work.files() {
        Some(_) => None,
        None => Some(TaskGuard::for_action(engine, id, Action::Rerun).await?),
    };
    let workspace = Box::pin(work.workspace(caller)).await?;
    Ok(Handover { argv, cwd: workspace.location(), env: Some(workspace.environment()) })
}

/// It goes in the history, and beside the Worker's claim, which was made of other work.
fn note_amendment(change: &mut TaskEdit, note: String) {
    if let Some(attempt) =
        change.attempt_mut().filter(|attempt| !attempt.amendments.contains(&note))
    {
        attempt.amendments.push(note.clone());
    }
    change.note(note);
}

/// Applies `edit` and verifies the work. An open question stays open instead, and the Worker gets
/// `note` with the answer.
fn amend(
    engine: &Engine,
    caller: &Caller,
    guard: TaskGuard,
    note: &str,
    edit: impl FnOnce(&mut TaskEdit),
) -> Result<Task> {
    if !engine.board().task(guard.id)?.state().awaits_answer() {
        return verify_again(engine, caller, guard, edit);
    }
    engine.board().change(guard.id, |change| {
        edit(change);
        change.follow_ups.push(format!("The person amended the task while it was paused. {note}"));
        Ok(())
    })
}

fn verify_again(
    engine: &Engine,
    caller: &Caller,
    guard: TaskGuard,
    edit: impl FnOnce(&mut TaskEdit),
) -> Result<Task> {
    engine.board().adopt(guard.id, caller);
    let task = engine.board().change(guard.id, |change| {
        edit(change);
        change.forget_exam_breakdown();
        change.before_take_over = None;
        change.apply(Event::Verify)
    })?;
    TaskRun::start(engine, caller, guard);
    Ok(task)
}

/// A person who took over a Worker's question, and changed nothing, has not answered it.
async fn back_to_its_question(engine: &Engine, id: TaskId) -> Result<Option<Task>> {
    let Some(before) = engine.board().dossier(id)?.before_take_over else { return Ok(None) };
    if engine.work(id).save().await? != before.snapshot {
        return Ok(None);
    }
    let task = engine.board().change(id, |change| {
        change.before_take_over = None;
        change.next = before.next;
        change.apply(Event::Pause(before.pause))
    })?;
    Ok(Some(task))
}
