//! Drafts, the findings that become them, and the first settings file.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::board::Board;
use super::{Caller, Engine};
use crate::api::{Draft, Error, Event, Result, Source};
use crate::task::{Finding, TaskId};
use crate::{brief, config};

impl Engine {
    /// Oldest first, since a draft is named for when it was begun.
    pub fn drafts(&self) -> Result<Vec<Draft>> {
        let Ok(entries) = fs::read_dir(self.drafts_folder()) else { return Ok(Vec::new()) };
        let mut paths: Vec<_> = entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| self.is_draft(path))
            .collect();
        paths.sort();
        paths.into_iter().map(load).collect()
    }

    pub fn save_draft(&self, path: Option<PathBuf>, text: String) -> Result<Draft> {
        let folder = self.drafts_folder();
        let path = path.unwrap_or_else(|| {
            folder.join(Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f.md").to_string())
        });
        self.require_draft_path(&path)?;
        let is_new = !path.exists();
        fs::create_dir_all(&folder)?;
        // Whole or not at all, so that a crash or a full disk leaves the earlier text.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_data()?;
        file.persist(&path).map_err(|failure| failure.error)?;
        if is_new {
            self.board().announce(Event::Drafts);
        }
        Ok(Draft { path, text, modified: Timestamp::now() })
    }

    /// Returns where the text is kept.
    pub fn discard_draft(&self, path: &Path) -> Result<PathBuf> {
        self.require_draft_path(path)?;
        self.move_draft(&self.board(), path, "discarded")
    }

    pub fn findings(&self) -> Result<Vec<Finding>> {
        Ok(self.board().store.open_findings()?)
    }

    pub fn dismiss_finding(&self, id: u32) -> Result<()> {
        let board = self.board();
        board.store.close_finding(id)?;
        board.announce_findings()
    }

    pub fn draft_finding(&self, id: u32) -> Result<Draft> {
        let finding = self.findings()?.into_iter().find(|finding| finding.id == id);
        let finding =
            finding.ok_or_else(|| Error::input(format!("There is no open finding {id}.")))?;
        let draft = self.save_draft(None, brief::from_finding(&finding.text, &finding.source))?;
        self.dismiss_finding(id)?;
        Ok(draft)
    }

    /// Writes the proposed `setup` and `gate` as the repository's settings.
    pub fn configure(&self, caller: &Caller) -> Result<PathBuf> {
        let path = caller.repo.checkout().join(config::PATH);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let mut file = fs::File::create_new(&path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Error::refused(format!("{} exists already. Edit it instead.", config::PATH))
            }
            _ => error.into(),
        })?;
        file.write_all(config::propose(caller.repo.checkout()).to_toml().as_bytes())?;
        Ok(path)
    }

    /// Refuses a draft that has been delegated or discarded since the client read it.
    pub(super) fn require_drafts(&self, sources: &[Source]) -> Result<()> {
        match self.drafts_among(sources).all(Path::exists) {
            true => Ok(()),
            false => Err(Error::refused("That draft has been delegated or discarded already.")),
        }
    }

    pub(super) fn put_away_drafts(&self, board: &Board, sources: &[Source]) {
        for path in self.drafts_among(sources) {
            super::report(self.move_draft(board, path, "delegated"));
        }
    }

    fn drafts_among<'a>(&'a self, sources: &'a [Source]) -> impl Iterator<Item = &'a Path> {
        sources
            .iter()
            .filter_map(|source| source.path.as_deref())
            .filter(|path| self.is_draft(path))
    }

    fn move_draft(&self, board: &Board, path: &Path, folder: &str) -> Result<PathBuf> {
        let folder = self.drafts_folder().join(folder);
        fs::create_dir_all(&folder)?;
        let kept = folder.join(path.file_name().unwrap_or_default());
        fs::rename(path, &kept)?;
        board.announce(Event::Drafts);
        Ok(kept)
    }

    fn require_draft_path(&self, path: &Path) -> Result<()> {
        if self.is_draft(path) {
            return Ok(());
        }
        Err(Error::input(format!("{} is not a draft.", path.display())))
    }

    fn is_draft(&self, path: &Path) -> bool {
        path.parent() == Some(&self.drafts_folder())
            && path.extension().is_some_and(|extension| extension == "md")
    }

    fn drafts_folder(&self) -> PathBuf {
        self.home.state().join("drafts")
    }
}

impl Board {
    pub(super) fn keep_findings(
        &self,
        task: Option<TaskId>,
        source: &str,
        texts: &[String],
    ) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        self.store.add_findings(task, source, texts)?;
        self.announce_findings()
    }

    fn announce_findings(&self) -> Result<()> {
        self.announce(Event::Findings(self.store.count_open_findings()?));
        Ok(())
    }
}

fn load(path: PathBuf) -> Result<Draft> {
    let modified = Timestamp::try_from(path.metadata()?.modified()?).unwrap_or_default();
    Ok(Draft { text: String::from_utf8_lossy(&fs::read(&path)?).into_owned(), path, modified })
}
