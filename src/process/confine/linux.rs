//! Confinement on Linux.
//!
//! Landlock costs no process and needs nothing installed, so it comes first. It can only grant
//! whole folders and only tell TCP ports apart, so bubblewrap, where it works, takes the cases that
//! need more: a checkout inside a temporary folder, and no network but loopback.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};
use rustix::fs::{Mode, OFlags};
use tokio::process::Command;

use super::{Access, Env, Sandbox};

/// The first version of Landlock refuses every move between folders, which breaks most builds.
static LANDLOCK: LazyLock<bool> = LazyLock::new(|| {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_write(ABI::V2)).and_then(Ruleset::create).is_ok()
});

/// An installed bubblewrap still fails where user namespaces are forbidden.
static BUBBLEWRAP: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let program = which::which("bwrap").ok()?;
    let mut probe =
        bubblewrap(&program, Path::new("/bin/sh"), &Access::default(), false).into_std();
    let status = probe.args(["-c", ":"]).stdin(Stdio::null()).stderr(Stdio::null()).status();
    status.ok()?.success().then_some(program)
});

pub fn sandbox() -> Sandbox {
    if *LANDLOCK {
        Sandbox::Landlock
    } else if BUBBLEWRAP.is_some() {
        Sandbox::Bubblewrap
    } else {
        Sandbox::Unavailable {
            why: "this kernel offers no Landlock, and bubblewrap is missing or cannot start",
            mend: "Use Linux 5.19 or later with `landlock` in its `lsm=` list, or install \
                   bubblewrap and allow user namespaces.",
        }
    }
}

pub fn command(
    program: &Path,
    access: Access,
    network: bool,
    env: &mut Env,
) -> io::Result<Command> {
    let landlock_suffices = *LANDLOCK && network && !access.divides_temporary(env);
    if !landlock_suffices && let Some(wrapper) = &*BUBBLEWRAP {
        Ok(bubblewrap(wrapper, program, &access, network))
    } else if *LANDLOCK {
        landlock(program, &access, network, env)
    } else {
        Ok(Command::new(program))
    }
}

fn bubblewrap(wrapper: &Path, program: &Path, access: &Access, network: bool) -> Command {
    let mut command = Command::new(wrapper);
    command.args(["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc"]);
    // Root could otherwise mount everything writable again.
    command.args(["--cap-drop", "CAP_SYS_ADMIN"]);
    for (path, writable) in access.rules() {
        command.arg(if writable { "--bind-try" } else { "--ro-bind-try" }).arg(path).arg(path);
    }
    command.args((!network).then_some("--unshare-net")).arg("--").arg(program);
    command
}

#[expect(unsafe_code, reason = "the rules must bind the child and not the supervisor")]
fn landlock(program: &Path, access: &Access, network: bool, env: &mut Env) -> io::Result<Command> {
    access.mend_temporary(env)?;
    let mut ruleset = Some(ruleset(access, network).map_err(io::Error::other)?);
    let restrict = move || match ruleset.take().map(RulesetCreated::restrict_self) {
        Some(Ok(_)) => Ok(()),
        _ => Err(io::Error::last_os_error()),
    };
    let mut command = Command::new(program);
    // SAFETY: the rules are built already; the closure only makes system calls.
    unsafe { command.pre_exec(restrict) };
    Ok(command)
}

fn ruleset(access: &Access, network: bool) -> Result<RulesetCreated, RulesetError> {
    let write = AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default().handle_access(write)?;
    if !network {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let devices = ["/dev", "/proc"].map(|it| (it.into(), write & AccessFs::from_file(ABI::V3)));
    let grants = access.grants().into_iter().map(|path| (path, write)).chain(devices);
    let rules = grants.filter_map(|(path, rights)| {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let place = rustix::fs::open(&path, flags, Mode::empty()).ok()?;
        Some(Ok::<_, RulesetError>(PathBeneath::new(place, rights)))
    });
    ruleset.create()?.add_rules(rules)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::net::TcpListener;

    use super::super::Confinement;
    use super::*;

    /// Runs a script under each sandbox that this machine has, with everything inside `TMPDIR`.
    fn succeeds(script: &str, network: bool) -> Vec<bool> {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for folder in [
            "repo/.git/worktrees/a",
            "home/data/a",
            "home/data/b",
            "home/.cargo/bin",
            "bin",
            "notes",
        ] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        fs::write(at("repo/file"), "mine").unwrap();
        std::os::unix::fs::symlink(at("repo"), at("link")).unwrap();
        let path = format!("{}:/usr/bin:/bin", at("bin").display());
        let mut env =
            Env::from_iter([("HOME", at("home")), ("TMPDIR", at("")), ("PATH", path.into())]);
        env.set("GOCACHE", at("link/.git"));
        let writable = vec![at("home/data/a"), at("repo/.git/worktrees/a")];
        let protected = vec![at("repo"), at("home/data")];
        let access = Confinement { writable, protected, network }.access(&env);

        let bash = Path::new("/bin/bash");
        let wrapped =
            BUBBLEWRAP.as_ref().map(|it| (bubblewrap(it, bash, &access, network), env.clone()));
        let locked = LANDLOCK.then(|| (landlock(bash, &access, network, &mut env).unwrap(), env));
        let run = |(command, env): (Command, Env)| {
            let mut command = command.into_std();
            command.args(["-ec", script]).current_dir(&root).env_clear().envs(env.iter());
            command.output().unwrap().status.success()
        };
        wrapped.into_iter().chain(locked).map(run).collect()
    }

    #[test]
    fn a_build_can_write_what_it_needs() {
        let script = "mkdir -p home/data/a/x; mv $(mktemp) home/data/a/x; echo > /dev/null; \
            touch notes/n repo/.git/worktrees/a/index ~/.cache/n ~/.cargo/registry/n; cat repo/file";
        assert!(!succeeds(script, true).contains(&false));
    }

    #[test]
    fn the_rest_is_read_only_even_inside_the_temporary_folder() {
        for script in [
            "echo >> repo/file",
            "truncate -s 0 repo/file",
            "rm repo/file",
            "touch link/new",
            "touch repo/.git/config",
            "ln repo/file notes/alias",
            "mv repo notes",
            "touch home/data/b/new",
            "touch ~/.bashrc",
            "touch ~/.cargo/config.toml",
            "touch ~/.cargo/bin/cargo",
            "touch bin/git",
        ] {
            assert!(!succeeds(script, true).contains(&true), "{script}");
        }
    }

    #[test]
    fn the_network_is_a_choice() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        assert!(!succeeds(&script, true).contains(&false));
        assert!(!succeeds(&script, false).contains(&true));
    }
}
