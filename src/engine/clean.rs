//! Showing and freeing disk, when a person asks.

use std::path::Path;

use super::Engine;
use crate::api::{Error, Folder, Result};

impl Engine {
    /// Frees idle worktrees. A task's own worktree, every snapshot and every log stay.
    pub async fn clean(&self, dry_run: bool) -> Result<Vec<Folder>> {
        let slots = self.board().pool.slots.clone();
        let mut folders = Vec::new();
        for slot in slots {
            let path = slot.record.path;
            let _tidying = slot.tidying.lock().await;
            let bytes = size(&path).await?;
            let (purpose, freed) = {
                let mut board = self.board();
                let Some(now) = board.pool.slots.iter().find(|slot| slot.record.path == path)
                else {
                    continue;
                };
                let kind = if now.record.for_checks { "check worktree" } else { "worktree" };
                let purpose = match now.record.holder {
                    Some(id) => format!("worktree of {id}"),
                    None if now.lent => format!("{kind} in use"),
                    None => format!("idle {kind}"),
                };
                let freed = now.is_idle();
                if freed && !dry_run {
                    board.pool.set_lent(&path, true);
                }
                (purpose, freed)
            };
            if freed && !dry_run {
                self.discard(&path).await?;
            }
            folders.push(Folder { path, bytes, purpose, freed });
        }
        let path = self.logs();
        folders.push(Folder {
            bytes: size(&path).await?,
            path,
            purpose: "logs".to_owned(),
            freed: false,
        });
        Ok(folders)
    }
}

async fn size(folder: &Path) -> Result<u64> {
    let entries = walkdir::WalkDir::new(folder);
    let sum = move || {
        entries
            .into_iter()
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .map(|file| file.len())
            .sum()
    };
    tokio::task::spawn_blocking(sum).await.map_err(Error::refused)
}
