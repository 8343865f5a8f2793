//! Tasks and their history.

use jiff::Timestamp;
use rusqlite::{Params, params};

use super::{Result, Store, parse, time};
use crate::task::{Attempt, Dossier, HistoryEntry, PassRate, Task, TaskId};

const SAVE: &str = "
    INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
    ON CONFLICT DO UPDATE SET
        state = ?2, target = ?3, finished_at = ?4, summary = ?8, dossier = ?9,
        first_tier = iif(first_verdict IS NULL, ?5, first_tier),
        first_agent = iif(first_verdict IS NULL, ?6, first_agent),
        first_verdict = coalesce(first_verdict, ?7)";

impl Store {
    pub fn next_task_id(&self) -> Result<TaskId> {
        self.number("SELECT coalesce(max(id), 0) + 1 FROM tasks").map(TaskId)
    }

    /// Writes tasks, each with its new lines of history, in one transaction.
    pub fn save<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a Dossier, &'a [String])>,
    ) -> Result<()> {
        self.transaction(|| {
            let now = Timestamp::now().as_millisecond();
            for (dossier, history) in changes {
                let task = &dossier.task;
                let first_verdict = dossier.attempts.first().and_then(Attempt::verdict);
                let row = params![
                    task.id.0,
                    task.state().name(),
                    task.target,
                    task.state().is_finished().then(|| task.since.as_millisecond()),
                    task.tier,
                    task.agent,
                    first_verdict.map(|verdict| verdict.to_string()),
                    self.json(task)?,
                    self.json(dossier)?,
                ];
                self.execute(SAVE, row)?;
                for text in history {
                    self.execute(
                        "INSERT INTO history (task, at, text) VALUES (?, ?, ?)",
                        (task.id.0, now, text),
                    )?;
                }
            }
            Ok(())
        })
    }

    pub fn dossier(&self, id: TaskId) -> Result<Option<Dossier>> {
        Ok(self.dossiers("SELECT id, dossier FROM tasks WHERE id = ?", [id.0])?.pop())
    }

    pub fn unfinished(&self) -> Result<Vec<Dossier>> {
        self.dossiers("SELECT id, dossier FROM tasks WHERE finished_at IS NULL", [])
    }

    /// Latest first.
    pub fn finished(&self, limit: u32) -> Result<Vec<Task>> {
        self.finished_since(Timestamp::MIN, limit)
    }

    /// Latest first.
    pub fn finished_since(&self, since: Timestamp, limit: u32) -> Result<Vec<Task>> {
        let sql = "SELECT id, summary FROM tasks WHERE finished_at > ?
                   ORDER BY finished_at DESC LIMIT ?";
        let found = self.rows(sql, (since.as_millisecond(), limit), |row| {
            Ok((TaskId(row.get(0)?), parse(row, 1)))
        })?;
        let whole = |id| self.dossier(id).map(|dossier| dossier.unwrap_or_default().task);
        found.into_iter().map(|(id, summary)| summary.map_or_else(|| whole(id), Ok)).collect()
    }

    /// The number of the latest line of any task's history.
    pub fn history_length(&self) -> Result<u32> {
        self.number("SELECT coalesce(max(id), 0) FROM history")
    }

    /// The landed tasks whose history goes on past that line or, with none, past `task`'s first.
    pub fn landed_after(&self, line: Option<u32>, task: TaskId) -> Result<Vec<Dossier>> {
        let sql = "SELECT id, dossier FROM tasks WHERE state = 'landed' AND id IN (
                       SELECT task FROM history
                       WHERE id > coalesce(?, (SELECT min(id) FROM history WHERE task = ?)))";
        self.dossiers(sql, (line, task.0))
    }

    /// The latest landed task with this title, or whose brief came from a file of this name.
    pub fn landed_named(&self, name: &str) -> Result<Option<TaskId>> {
        let sql = "SELECT id FROM tasks WHERE state IN ('landed', 'undone') AND json_valid(dossier)
                   AND EXISTS (SELECT 1 FROM json_each(dossier, '$.names') WHERE value = ?) ORDER BY id DESC LIMIT 1";
        Ok(self.rows(sql, [name], |row| Ok(TaskId(row.get(0)?)))?.pop())
    }

    pub fn history(&self, id: TaskId) -> Result<Vec<HistoryEntry>> {
        let sql = "SELECT at, text FROM history WHERE task = ? ORDER BY id";
        self.rows(sql, [id.0], |row| Ok(HistoryEntry { at: time(row.get(0)?), text: row.get(1)? }))
    }

    pub fn pass_rates(&self) -> Result<Vec<PassRate>> {
        let sql = "SELECT first_tier, first_agent, count(*), sum(first_verdict IN ('verified', 'unproven'))
                   FROM tasks WHERE first_verdict IS NOT NULL GROUP BY 1, 2";
        self.rows(sql, [], |row| {
            Ok(PassRate {
                tier: row.get(0)?,
                agent: row.get(1)?,
                tasks: row.get(2)?,
                verified_first: row.get(3)?,
            })
        })
    }

    /// Runs a query for `id, dossier`. A damaged dossier gives what can be saved of it.
    fn dossiers(&self, sql: &str, params: impl Params) -> Result<Vec<Dossier>> {
        let found = self.rows(sql, params, |row| Ok((TaskId(row.get(0)?), parse(row, 1))))?;
        found.into_iter().map(|(id, read)| read.map_or_else(|| self.salvage(id), Ok)).collect()
    }
}
