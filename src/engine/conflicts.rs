//! The conflicts that an update leaves, and naming them to the Worker.

use std::collections::BTreeMap;

use super::fix;
use crate::api::Result;
use crate::git::{Merge, Reader};
use crate::task::{Conflict, Dossier, Oid};

/// Records what merging `snapshot` left in `merged`, and has the Worker told of it. Conflicts of an
/// earlier update that nobody has touched stay open.
pub fn record(
    reader: &Reader,
    dossier: &mut Dossier,
    snapshot: &Oid,
    merge: Merge,
    merged: &Oid,
) -> Result<()> {
    for (path, earlier) in &mut dossier.conflicts {
        if reader.is_same_at(&earlier.merged, snapshot, path)? {
            earlier.merged = merged.clone();
        }
    }
    let Merge::Conflict { files, mut unmarked, .. } = merge else { return Ok(()) };
    let mut found = BTreeMap::new();
    for path in files {
        let account = unmarked.remove(&path).map(|account| {
            format!("{account} The work as it was is in commit {}.", snapshot.short())
        });
        found.insert(path, Conflict { merged: merged.clone(), account });
    }
    let follow_up = fix::for_conflicts(dossier, &found)?;
    dossier.follow_ups.push(follow_up);
    dossier.conflicts.extend(found);
    Ok(())
}
