//! Confinement on macOS, through `sandbox-exec`.

use std::ffi::OsString;
#[cfg(not(target_os = "linux"))]
use std::{io, path::Path};

#[cfg(not(target_os = "linux"))]
use {
    super::{Confinement, Env, HomeLayer, Sandbox},
    tokio::process::Command,
};

use super::{Access, Right};

#[cfg(not(target_os = "linux"))]
const WRAPPER: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub fn sandbox() -> Sandbox {
    static WORKS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let mut probe = std::process::Command::new(WRAPPER);
        probe.args(arguments(&Access::default(), true)).arg("/usr/bin/true");
        probe.output().is_ok_and(|output| output.status.success())
    });
    if *WORKS {
        return Sandbox::Seatbelt;
    }
    Sandbox::Unavailable {
        why: "sandbox-exec cannot start, as happens inside another sandbox",
        mend: "Stop the supervisor, then start Briefdeck from an ordinary terminal.",
    }
}

#[cfg(not(target_os = "linux"))]
pub fn nests() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn can_layer(_home: &Path, _kept_in: Option<&HomeLayer>) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn command(program: &Path, confinement: &Confinement, env: &mut Env) -> io::Result<Command> {
    if !sandbox().in_force() {
        return Ok(Command::new(program));
    }
    let mut command = Command::new(WRAPPER);
    command.args(arguments(&confinement.access(env), confinement.network));
    // The kernel drops these as one of Apple's programs starts, so the last of those sets them again.
    let dropped = env.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"DYLD_"));
    let assignments: Vec<_> =
        dropped.map(|(name, value)| [name, value].join("=".as_ref())).collect();
    if !assignments.is_empty() {
        command.arg("/usr/bin/env").args(assignments);
    }
    command.arg(program);
    Ok(command)
}

/// The last rule that matches decides. Paths go in as parameters, so they need no quoting.
fn arguments(access: &Access, network: bool) -> Vec<OsString> {
    let mut profile = String::from(
        r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))"#,
    );
    let mut arguments = Vec::new();
    for (index, (path, right)) in access.rules().enumerate() {
        let place = format!(r#"(subpath (param "P{index}"))"#);
        let write = if right == Right::Write { "allow" } else { "deny" };
        let read = if right == Right::Hidden { "deny" } else { "allow" };
        profile += &format!("({write} file-write* {place})");
        // Listing a folder stays free: tools list every folder above a project.
        profile +=
            &format!("({read} file-read-data (require-all {place} (vnode-type REGULAR-FILE)))");
        profile += &format!("({read} network-outbound (remote unix-socket {place}))");
        let mut definition = OsString::from(format!("P{index}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    }
    if !network {
        profile += r#"(deny network-outbound (remote ip))"#;
        profile += r#"(allow network-outbound (remote ip "localhost:*"))"#;
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::super::{Confinement, Env};
    use super::*;

    #[test]
    fn a_deeper_path_comes_later_and_stays_out_of_the_profile() {
        let root = tempfile::tempdir().unwrap();
        let inner = root.path().join("a \") b");
        std::fs::create_dir(&inner).unwrap();
        let confinement = Confinement {
            writable: vec![inner],
            hidden: vec![root.path().into()],
            ..Confinement::default()
        };
        let arguments = arguments(&confinement.access(&Env::default()), true);
        let arguments: Vec<_> = arguments.iter().map(|it| it.to_str().unwrap()).collect();
        let index = arguments.iter().position(|it| it.ends_with("a \") b")).unwrap() / 2;
        let profile = arguments.last().unwrap();
        let place = |index| format!(r#"(subpath (param "P{index}"))"#);
        let denial =
            profile.find(&format!("(deny file-read-data (require-all {}", place(index - 1)));
        let grant = profile.find(&format!("(allow file-write* {})", place(index)));
        assert!(denial.unwrap() < grant.unwrap() && !profile.contains("a \")"));
    }
}
