//! Briefs that have not been delegated yet, each a file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use tokio::sync::broadcast;

use crate::api::{BriefText, Draft, Error, OnFile, Result, WatchEvent};
use crate::git::disk;

#[derive(Clone)]
pub struct Drafts {
    folder: Arc<Path>,
    events: broadcast::Sender<WatchEvent>,
    /// Held from comparing a draft to replacing it.
    writing: Arc<Mutex<()>>,
}

impl Drafts {
    pub(super) fn new(folder: PathBuf, events: broadcast::Sender<WatchEvent>) -> Self {
        Self { folder: folder.into(), events, writing: Arc::default() }
    }

    /// Oldest first, since a draft is named for when it was begun.
    pub fn list(&self) -> Result<Vec<Draft>> {
        let mut paths: Vec<_> =
            disk::children(&self.folder).filter(|path| self.has(path)).collect();
        paths.sort();
        paths.into_iter().map(load).collect()
    }

    /// Overwrites the draft that `over` names, or starts a new one. If that draft no longer has the
    /// text in `over`, someone else has written to it, and this text becomes a new draft too.
    pub fn save(&self, over: Option<BriefText>, text: String) -> Result<Draft> {
        let BriefText { path, text: known } = over.unwrap_or_default();
        path.as_deref().map(|path| self.require_own(path)).transpose()?;
        let _writing = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let is_as_known = |path: &PathBuf| {
            !load(path.clone()).is_ok_and(|found| found.text != known && found.text != text)
        };
        let path = path.filter(is_as_known).unwrap_or_else(|| self.folder.join(new_name()));
        fs::create_dir_all(&self.folder).on_file("make", &self.folder)?;
        disk::replace_durably(&path, text.as_bytes())?;
        self.events.send(WatchEvent::Drafts).ok();
        Ok(Draft { path, text, modified: Timestamp::now() })
    }

    /// Returns where the text is kept.
    pub fn discard(&self, path: &Path) -> Result<PathBuf> {
        self.require_own(path)?;
        self.move_to(path, "discarded")
    }

    /// Refuses a draft that has been delegated or discarded since the client read it.
    pub(super) fn require_present(&self, sources: &[BriefText]) -> Result<()> {
        if self.among(sources).all(Path::exists) {
            return Ok(());
        }
        Err(Error::refused("That draft has been delegated or discarded already."))
    }

    pub(super) fn put_away(&self, sources: &[BriefText]) {
        for path in self.among(sources) {
            super::report(self.move_to(path, "delegated"));
        }
    }

    fn among<'a>(&'a self, sources: &'a [BriefText]) -> impl Iterator<Item = &'a Path> {
        sources.iter().filter_map(|source| source.path.as_deref()).filter(|path| self.has(path))
    }

    fn move_to(&self, path: &Path, subfolder: &str) -> Result<PathBuf> {
        let folder = self.folder.join(subfolder);
        fs::create_dir_all(&folder).on_file("make", &folder)?;
        let kept = folder.join(path.file_name().unwrap_or_default());
        // Another interface may have saved the draft again since it was first put away.
        let kept = if kept.exists() { folder.join(new_name()) } else { kept };
        fs::rename(path, &kept).on_file("move", path)?;
        self.events.send(WatchEvent::Drafts).ok();
        Ok(kept)
    }

    fn require_own(&self, path: &Path) -> Result<()> {
        if self.has(path) {
            return Ok(());
        }
        Err(Error::input(format!("{} is not a draft.", path.display())).about(path))
    }

    fn has(&self, path: &Path) -> bool {
        path.parent() == Some(&self.folder)
            && path.extension().is_some_and(|extension| extension == "md")
    }
}

fn load(path: PathBuf) -> Result<Draft> {
    let modified = path.metadata().and_then(|file| file.modified()).on_file("read", &path)?;
    let text = String::from_utf8_lossy(&fs::read(&path).on_file("read", &path)?).into_owned();
    Ok(Draft { text, path, modified: Timestamp::try_from(modified).unwrap_or_default() })
}

fn new_name() -> String {
    Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f.md").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_writers_of_one_draft_each_keep_their_text() {
        let folder = tempfile::tempdir().unwrap();
        let drafts = Drafts::new(folder.path().into(), broadcast::Sender::new(1));
        let first = drafts.save(None, "both".into()).unwrap();
        let known = BriefText { path: Some(first.path.clone()), text: first.text };
        assert_eq!(drafts.save(Some(known.clone()), "one".into()).unwrap().path, first.path);
        drafts.save(Some(known.clone()), "other".into()).unwrap();
        let texts: Vec<_> = drafts.list().unwrap().into_iter().map(|draft| draft.text).collect();
        assert_eq!(texts, ["one", "other"]);

        let kept = drafts.discard(&first.path).unwrap();
        drafts.save(Some(known), "late".into()).unwrap();
        drafts.discard(&first.path).unwrap();
        assert_eq!(fs::read_to_string(kept).unwrap(), "one");
    }
}
