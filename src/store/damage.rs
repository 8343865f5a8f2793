//! Records that cannot be read. Each is kept and reported, and stops nothing else.

use std::fs;
use std::path::PathBuf;

use serde::de::DeserializeOwned;

use super::{Result, Store, parse, time};
use crate::task::{Dossier, Oid, Pause, PauseKind, State, Task, TaskId, Usage, Workflow};

impl Store {
    /// A sentence for each record that cannot be read. It reads them all.
    pub fn damage(&self) -> Result<Vec<String>> {
        let tasks = self.unreadable::<Dossier>("SELECT 'task #' || id, dossier FROM tasks")?;
        let workflows =
            self.unreadable::<Workflow>("SELECT 'workflow ' || id, body FROM workflows")?;
        let days =
            self.unreadable::<Usage>("SELECT 'the spending on ' || day, usage FROM spending")?;
        let sentence = |name| format!("The record of {name} is damaged.");
        Ok([tasks, workflows, days].concat().into_iter().map(sentence).collect())
    }

    /// What the other columns and the history know of a task whose dossier is damaged. An unfinished
    /// one is paused. The damaged text is copied out first, since the task's next change replaces it.
    pub(super) fn salvage(&self, id: TaskId) -> Result<Dossier> {
        let sql = "SELECT summary, dossier, state, target, finished_at FROM tasks WHERE id = ?";
        let found = self.rows(sql, [id.0], |row| {
            self.keep_a_copy(id, row.get_ref(1)?.as_bytes().unwrap_or_default());
            let mut bare = Task {
                id,
                title: "A task whose record is damaged".to_owned(),
                target: row.get(3)?,
                since: time(row.get::<_, Option<i64>>(4)?.unwrap_or_default()),
                ..Task::default()
            };
            bare.life.state = match row.get::<_, String>(2)?.as_str() {
                "landed" => State::Landed { commit: Oid::default(), undone_by: None },
                "undone" => {
                    State::Landed { commit: Oid::default(), undone_by: Some(Oid::default()) }
                }
                "cancelled" => State::Cancelled,
                _ => State::default(),
            };
            Ok(parse(row, 0).unwrap_or(bare))
        })?;
        let mut task = found.into_iter().next().unwrap_or_default();
        if task.snapshot.is_none() {
            let history = self.history(id)?;
            let last = history.iter().rev().find_map(|entry| entry.text.strip_prefix("Snapshot "));
            task.snapshot = last.map(Oid::new);
        }
        if !task.state().is_finished() {
            let message = format!(
                "Its record is damaged, and its brief is lost. Its work is kept, and so is the record, in {}.",
                self.copy_of(id).display()
            );
            task.life.state = State::Paused { pause: Pause::new(PauseKind::Damaged, message) };
            task.life.verdict = None;
        }
        Ok(Dossier { task, ..Dossier::default() })
    }

    /// Runs a query for a name and a column of JSON, and gives the names whose JSON is no `T`.
    fn unreadable<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<String>> {
        let names = self.rows(sql, [], |row| {
            Ok(parse::<T>(row, 1).is_none().then(|| row.get(0)).transpose()?)
        })?;
        Ok(names.into_iter().flatten().collect())
    }

    fn keep_a_copy(&self, id: TaskId, record: &[u8]) {
        if let Err(error) = fs::write(self.copy_of(id), record) {
            tracing::warn!(task = id.0, %error, "cannot copy a damaged record");
        }
    }

    fn copy_of(&self, id: TaskId) -> PathBuf {
        self.path.with_file_name(format!("damaged-task-{}.json", id.0))
    }
}
