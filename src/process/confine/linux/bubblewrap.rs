//! Confinement by bubblewrap: each rule is a mount, and a later mount covers an earlier one.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, io};

use tokio::process::Command;
use walkdir::WalkDir;

use super::super::access::real;
use crate::process::{Confinement, Env, HomeLayer, Right};

/// Each mount takes longer than the one before it.
const MOST_KEPT_PLACES: usize = 100;

static INSTALLED: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("bwrap").ok());

/// An installed bubblewrap still fails where user namespaces are forbidden.
pub fn program() -> Option<&'static Path> {
    static STARTS: OnceLock<bool> = OnceLock::new();

    let program = INSTALLED.as_deref()?;
    let has_started = || tried_layers().values().any(|&worked| worked);
    STARTS.get_or_init(|| has_started() || starts(read_only_system(program))).then_some(program)
}

/// Ubuntu lets bubblewrap start, and can forbid a user namespace inside it.
pub fn nests() -> bool {
    static NESTS: LazyLock<bool> = LazyLock::new(|| {
        program().is_some_and(|program| {
            let mut outer = read_only_system(program);
            outer.arg(program).args(["--unshare-user", "--unshare-net", "--unshare-pid"]);
            outer.args(["--ro-bind", "/", "/", "--proc", "/proc"]);
            starts(outer)
        })
    });
    *NESTS
}

/// Takes bubblewrap 0.11, a file system that overlayfs accepts, and no mount inside the home folder.
///
/// `kept_in` is the layer that keeps the writes, if any does. Only then is one tried, since unmounting
/// it waits until the whole disk has been written.
pub fn can_layer(home: &Path, kept_in: Option<&HomeLayer>) -> bool {
    let Some(program) = INSTALLED.as_deref() else { return false };
    *tried_layers().entry((home.to_owned(), kept_in.is_some())).or_insert_with(|| {
        let mut probe = read_only_system(program);
        match kept_in {
            Some(layer) if keep_writes(&mut probe, home, layer).is_err() => return false,
            Some(_) => {}
            None => drop_writes(&mut probe, home, home),
        }
        !has_inner_mount(home) && starts(probe)
    })
}

/// For each home folder, with writes kept or dropped, whether a layer could be laid.
fn tried_layers() -> MutexGuard<'static, BTreeMap<(PathBuf, bool), bool>> {
    static TRIED: Mutex<BTreeMap<(PathBuf, bool), bool>> = Mutex::new(BTreeMap::new());
    TRIED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn command(
    wrapper: &Path,
    program: &Path,
    confinement: &Confinement,
    env: &Env,
) -> io::Result<Command> {
    let access = confinement.access(env);
    let mut command = read_only_system(wrapper);
    let home = env.path("HOME").and_then(real);
    let mut emptied = Vec::new();
    for (path, right) in access.rules() {
        let inherited = path.parent().map(|parent| access.right(parent));
        match (right, &confinement.home_layer) {
            // A needless mount takes time, and nothing can be renamed across it.
            (Right::Read | Right::Write, _) if inherited == Some(right) => {}
            (Right::Write, _) => mount(&mut command, "--bind-try", path, path),
            (Right::Private, Some(layer)) if home.as_deref() == Some(path) => {
                lay(&mut command, path, layer)?
            }
            (Right::Private, Some(layer)) => lay(&mut command, path, &layer.for_folder(path))?,
            (Right::Read | Right::Private, _) => mount(&mut command, "--ro-bind-try", path, path),
            (Right::Hidden, _) if path.is_dir() => {
                command.arg("--tmpfs").arg(path);
                emptied.push(path);
            }
            (Right::Hidden, _) => match stand_in(confinement, path) {
                Some(copy) => mount(&mut command, "--ro-bind", copy, path),
                // It reads as empty, which every tool takes for no login.
                None => mount(&mut command, "--dev-bind", Path::new("/dev/null"), path),
            },
        }
    }
    for (link, target) in confinement.readable.iter().filter_map(|path| read_link(path)) {
        if access.right(&link) == Right::Hidden {
            mount(&mut command, "--symlink", &target, &link);
        }
    }
    for folder in emptied {
        command.arg("--remount-ro").arg(folder);
    }
    command.args((!confinement.network).then_some("--unshare-net")).arg("--").arg(program);
    Ok(command)
}

fn read_only_system(wrapper: &Path) -> Command {
    let mut command = Command::new(wrapper);
    command.args(["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc"]);
    // Root could otherwise undo the mounts, or read the supervisor's environment.
    for capability in ["CAP_SYS_ADMIN", "CAP_SYS_PTRACE", "CAP_PERFMON"] {
        command.args(["--cap-drop", capability]);
    }
    command
}

fn starts(command: Command) -> bool {
    let mut probe = command.into_std();
    probe.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).stderr(Stdio::null());
    probe.status().is_ok_and(|status| status.success())
}

fn mount(command: &mut Command, kind: &str, source: &Path, place: &Path) {
    command.arg(kind).arg(source).arg(place);
}

fn stand_in<'a>(confinement: &'a Confinement, path: &Path) -> Option<&'a Path> {
    let mut stand_ins = confinement.stand_ins.iter();
    stand_ins.find(|(file, _)| real(file).is_some_and(|file| file == path)).map(|(_, copy)| &**copy)
}

/// Where a link really is, and where it leads.
fn read_link(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let target = fs::read_link(path).ok()?;
    Some((real(path.parent()?)?.join(path.file_name()?), target))
}

/// Lays the layer over `home`. Overlayfs cannot stack a folder on one that holds it, so for a process
/// whose writes are dropped, each place that was kept is a mount of its own.
fn lay(command: &mut Command, home: &Path, layer: &HomeLayer) -> io::Result<()> {
    let kept = kept_places(home, layer);
    if layer.keeps_writes || kept.len() > MOST_KEPT_PLACES {
        return keep_writes(command, home, layer);
    }
    drop_writes(command, home, home);
    for (source, place) in kept {
        // A link is never a mount's source, which would be looked up outside the sandbox.
        match fs::read_link(&source) {
            Ok(_) if place.symlink_metadata().is_ok() => {}
            Ok(target) => mount(command, "--symlink", &target, &place),
            Err(_) if place.is_symlink() || place.exists() && source.is_dir() != place.is_dir() => {
            }
            Err(_) if source.is_dir() => drop_writes(command, &source, &place),
            Err(_) if source.is_file() => mount(command, "--bind", &source, &place),
            // The mark of a deleted file.
            Err(_) => {}
        }
    }
    Ok(())
}

fn drop_writes(command: &mut Command, source: &Path, place: &Path) {
    command.arg("--overlay-src").arg(source).arg("--tmp-overlay").arg(place);
}

fn keep_writes(command: &mut Command, home: &Path, layer: &HomeLayer) -> io::Result<()> {
    command.arg("--overlay-src").arg(home).arg("--overlay");
    for part in ["kept", "work"] {
        let folder = layer.folder.join(part);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        command.arg(folder);
    }
    command.arg(home);
    Ok(())
}

/// The topmost entries of the layer that are no folder of the real home too, each with its place there.
fn kept_places(home: &Path, layer: &HomeLayer) -> Vec<(PathBuf, PathBuf)> {
    let kept = layer.folder.join("kept");
    let mut places = Vec::new();
    let mut entries = WalkDir::new(&kept).min_depth(1).into_iter();
    while let Some(Ok(entry)) = entries.next() {
        let Ok(inner) = entry.path().strip_prefix(&kept) else { continue };
        let place = home.join(inner);
        if entry.file_type().is_dir() {
            if place.is_dir() && !place.is_symlink() {
                continue;
            }
            entries.skip_current_dir();
        }
        places.push((entry.into_path(), place));
    }
    places
}

/// A layer would show the empty folder beneath such a mount.
fn has_inner_mount(home: &Path) -> bool {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let places = mounts.lines().filter_map(|line| line.split(' ').nth(1));
    places
        .map(|place| PathBuf::from(place.replace(r"\040", " ")))
        .any(|place| place != home && place.starts_with(home))
}
