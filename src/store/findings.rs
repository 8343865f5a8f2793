//! The backlog of findings.

use jiff::Timestamp;

use super::{Result, Store, time};
use crate::task::{Finding, TaskId};

impl Store {
    /// A finding that is already known, open or dismissed, is not added again.
    pub fn add_findings(&self, task: Option<TaskId>, source: &str, texts: &[String]) -> Result<()> {
        self.transaction(|| {
            for text in texts {
                let row = (task.map(|id| id.0), source, text, Timestamp::now().as_millisecond());
                self.execute(
                    "INSERT OR IGNORE INTO findings (task, source, text, at) VALUES (?, ?, ?, ?)",
                    row,
                )?;
            }
            Ok(())
        })
    }

    pub fn open_findings(&self) -> Result<Vec<Finding>> {
        let sql = "SELECT id, task, source, text, at FROM findings WHERE open = 1 ORDER BY id";
        self.rows(sql, [], |row| {
            Ok(Finding {
                id: row.get(0)?,
                task: row.get::<_, Option<u32>>(1)?.map(TaskId),
                source: row.get(2)?,
                text: row.get(3)?,
                at: time(row.get(4)?),
            })
        })
    }

    /// The texts of the latest findings, open or dismissed.
    pub fn latest_findings(&self, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT text FROM findings ORDER BY id DESC LIMIT ?";
        self.rows(sql, [limit], |row| Ok(row.get(0)?))
    }

    pub fn count_open_findings(&self) -> Result<u32> {
        self.number("SELECT count(*) FROM findings WHERE open = 1")
    }

    pub fn close_finding(&self, id: u32) -> Result<()> {
        self.execute("UPDATE findings SET open = 0 WHERE id = ?", [id])
    }
}
