//! A difference as unified text.

use super::diff::{Change, MAX_FILE_BYTES, Status, Whitespace, are_too_long, compare, line_kind};
use super::error::Result;
use super::reader::Reader;
use crate::task::Oid;

/// A patch is cut, with a mark, at the first line that ends past this size.
pub const MAX_PATCH_BYTES: usize = 32 << 20;

impl Reader {
    /// The first files of the difference, to just past `size`. A very long file is only named.
    pub fn patch_start(&self, base: &Oid, new: &Oid, size: usize) -> Result<String> {
        let mut text = String::new();
        for change in self.changes(base, new)? {
            if text.len() > size {
                break;
            }
            if self.contents(&change)?.is_some_and(|(old, new)| are_too_long(&old, &new)) {
                text += &format!("{}[too many lines, not shown]\n", file_header(&change));
            } else {
                self.write_patch(&change, Whitespace::Counts, &mut text)?;
            }
        }
        Ok(text)
    }

    /// The whole difference as unified text, up to [`MAX_PATCH_BYTES`].
    pub fn patch(&self, base: &Oid, new: &Oid) -> Result<String> {
        self.patch_of(&self.changes(base, new)?, Whitespace::Counts)
    }

    /// Like [`Self::patch`], for some of the files.
    pub fn patch_of(&self, changes: &[Change], whitespace: Whitespace) -> Result<String> {
        let mut text = String::new();
        for (done, change) in changes.iter().enumerate() {
            self.write_patch(change, whitespace, &mut text)?;
            if text.len() > MAX_PATCH_BYTES {
                let (limit, left) = (MAX_PATCH_BYTES >> 20, changes.len() - done - 1);
                text += &format!("[diff cut at {limit} MiB; {left} more files are not shown]\n");
                break;
            }
        }
        Ok(text)
    }

    fn write_patch(
        &self,
        change: &Change,
        whitespace: Whitespace,
        text: &mut String,
    ) -> Result<()> {
        *text += &file_header(change);
        let name = |blob: &Option<Oid>, prefix, path| match blob {
            Some(_) => label(prefix, path),
            None => "/dev/null".to_owned(),
        };
        let from = name(&change.old_blob, "a/", change.old_path.as_ref().unwrap_or(&change.path));
        let to = name(&change.new_blob, "b/", &change.path);
        let Some((old, new)) = self.contents(change)? else {
            let limit = MAX_FILE_BYTES >> 20;
            *text += &format!("Files {from} and {to} differ [over {limit} MiB, not shown]\n");
            return Ok(());
        };
        let mut patch = compare(&old, &new, 3, whitespace)?;
        if patch.delta().flags().is_binary() {
            *text += &format!("Binary files {from} and {to} differ\n");
        } else if patch.num_hunks() > 0 {
            *text += &format!("--- {from}\n+++ {to}\n");
            patch.print(&mut |_, _, line| {
                if line.origin() != 'F' && text.len() <= MAX_PATCH_BYTES {
                    text.extend(line_kind(line.origin()).map(|_| line.origin()));
                    *text += &String::from_utf8_lossy(line.content());
                }
                true
            })?;
        }
        Ok(())
    }
}

fn file_header(change: &Change) -> String {
    let Change { path, old_path, old_mode, new_mode, .. } = change;
    let was = old_path.as_ref().unwrap_or(path);
    let modes = match change.status {
        Status::Added => format!("new file mode {new_mode:o}\n"),
        Status::Deleted => format!("deleted file mode {old_mode:o}\n"),
        _ if old_mode != new_mode => format!("old mode {old_mode:o}\nnew mode {new_mode:o}\n"),
        _ => String::new(),
    };
    let mut header = format!("diff --git {} {}\n{modes}", label("a/", was), label("b/", path));
    if old_path.is_some() {
        header += &format!("rename from {}\nrename to {}\n", label("", was), label("", path));
    }
    header
}

/// A path as it is, unless a control character in it could pass for part of the patch.
fn label(prefix: &str, path: &str) -> String {
    let label = format!("{prefix}{path}");
    if path.contains(char::is_control) { quoted(&label) } else { label }
}

/// A path in git's C-style quotes.
pub(crate) fn quoted(path: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        _ => c.to_string(),
    };
    format!("\"{}\"", path.chars().map(escape).collect::<String>())
}
