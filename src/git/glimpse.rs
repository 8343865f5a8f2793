//! The first hunks of a large file, to show while the whole of it is compared.

use std::io::Read;
use std::process::{Child, Stdio};

use super::diff::{Change, FileDiff, Line, LineKind, MAX_FILE_BYTES, Whitespace, mode};
use super::error::{Error, Result};
use super::reader::Reader;
use super::repo::Repo;
use crate::task::Oid;

/// A smaller file is compared whole in the time that git takes to start.
const LARGE_BYTES: usize = 512 << 10;
/// How much of each side is compared.
const START_BYTES: usize = 32 << 10;

/// The whole file may line up in another way, so this is never evidence.
pub struct Glimpse {
    pub diff: FileDiff,
    /// About how many lines the longer side has.
    pub length: usize,
}

impl Repo {
    /// Gives nothing for a file that is small, or too large to show.
    pub fn glimpse(
        &self,
        reader: &Reader,
        change: &Change,
        context: u32,
    ) -> Result<Option<Glimpse>> {
        if [change.old_mode, change.new_mode].contains(&mode::SUBMODULE) {
            return Ok(None);
        }
        let blobs = [&change.old_blob, &change.new_blob].map(Option::as_ref);
        let [old, new] = blobs.map(|blob| blob.map_or(Ok(0), |blob| reader.size_of(blob)));
        let size = old?.max(new?);
        if !(LARGE_BYTES..=MAX_FILE_BYTES).contains(&size) {
            return Ok(None);
        }
        let streams = blobs.map(|blob| blob.map(|blob| self.stream(blob)));
        let [old, new] = streams.map(|stream| stream.map_or(Ok(Vec::new()), |it| first_lines(it?)));
        let (old, new) = (old?, new?);
        let mut diff = FileDiff::between(&old, &new, context, Whitespace::Counts)?;
        if blobs.iter().all(Option::is_some) {
            drop_ragged_end(&mut diff);
        }
        let lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
        Ok(Some(Glimpse { diff, length: lines(&old).max(lines(&new)) * size / START_BYTES }))
    }

    /// libgit2 can read a packed blob only whole.
    fn stream(&self, blob: &Oid) -> Result<Child> {
        let git = self.git().settings([format!("core.bigFileThreshold={START_BYTES}")]);
        let mut git = git.args(["cat-file", "blob", blob.as_str()]).into_command().into_std();
        git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(Error::Spawn)
    }
}

fn first_lines(mut git: Child) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    // Closing the pipe ends git.
    let read = git.stdout.take().map(|it| it.take(START_BYTES as u64).read_to_end(&mut text));
    git.wait().and(read.transpose()).map_err(Error::Spawn)?;
    text.truncate(memchr::memrchr(b'\n', &text).map_or(0, |end| end + 1));
    Ok(text)
}

/// Changes with nothing in common after them may only be where the two sides were cut.
fn drop_ragged_end(diff: &mut FileDiff) {
    let is_common = |line: &Line| line.kind == LineKind::Context;
    if let Some(last) = diff.hunks.last_mut() {
        last.lines.truncate(last.lines.iter().rposition(is_common).map_or(0, |at| at + 1));
    }
    diff.hunks.pop_if(|last| last.lines.iter().all(is_common));
}
