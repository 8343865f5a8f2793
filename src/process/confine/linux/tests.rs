//! Scripts under each sandbox that this machine has, with everything inside `TMPDIR`.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use super::*;
use crate::process::{HomeLayer, Right};

struct Machine {
    root: tempfile::TempDir,
    env: Env,
    confinement: Confinement,
}

impl Machine {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for file in [
            "repo/file",
            "repo/.git/objects/pack",
            "repo/.git/state/store",
            "home/data/a/file",
            "home/data/b/file",
            "home/.cargo/bin/rustc",
            "home/.ssh/id",
            "home/.ssh/deploy",
            "home/.netrc",
            "home/.bashrc",
            "bin/tool",
            "notes/file",
        ] {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), "mine").unwrap();
        }
        std::os::unix::fs::symlink(at("repo"), at("link")).unwrap();
        let path = format!("{}:/usr/bin:/bin", at("bin").display());
        let mut env =
            Env::from_iter([("HOME", at("home")), ("TMPDIR", at("")), ("PATH", path.into())]);
        env.set("GOCACHE", at("link/.git"));
        let confinement = Confinement {
            writable: vec![at("home/data/a")],
            protected: vec![at("repo"), at("home/data")],
            hidden: ["home/data", "home/.ssh", "home/.netrc", "repo/.git/state"].map(at).into(),
            readable: vec![at("home/.ssh/deploy")],
            network: true,
            ..Confinement::default()
        };
        Self { root, env, confinement }
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn under_bubblewrap(&self, script: &str) -> Option<bool> {
        let wrapper = bubblewrap::program()?;
        let command =
            bubblewrap::command(wrapper, "/bin/bash".as_ref(), &self.confinement, &self.env);
        Some(self.succeeds(command.unwrap(), &self.env, script))
    }

    fn under_landlock(&self, script: &str) -> Option<bool> {
        landlock::IS_OFFERED.then(|| {
            let mut env = self.env.clone();
            let command = landlock::command("/bin/bash".as_ref(), &self.confinement, &mut env);
            self.succeeds(command.unwrap(), &env, script)
        })
    }

    fn succeeds(&self, command: Command, env: &Env, script: &str) -> bool {
        let mut command = command.into_std();
        command.args(["-ec", script]).current_dir(&self.root).env_clear().envs(env.iter());
        command.output().unwrap().status.success()
    }

    #[track_caller]
    fn expect(&self, succeeds: bool, script: &str) {
        assert_ne!(self.under_bubblewrap(script), Some(!succeeds), "bubblewrap: {script}");
        assert_ne!(self.under_landlock(script), Some(!succeeds), "Landlock: {script}");
    }
}

#[test]
fn a_build_can_read_and_write_what_it_needs() {
    let script = "mkdir -p home/data/a/x; mv $(mktemp) home/data/a/x; echo > /dev/null; \
        echo n | tee notes/n ~/.cache/n ~/.cargo/registry/n; cat ~/.cache/n home/data/a/x/*; \
        grep -q mine repo/file; grep -q mine repo/.git/objects/pack; grep -q mine ~/.ssh/deploy";
    Machine::new().expect(true, script);
}

#[test]
fn the_rest_is_read_only_even_inside_the_temporary_folder() {
    let machine = Machine::new();
    for script in [
        "echo >> repo/file",
        "truncate -s 0 repo/file",
        "rm repo/file",
        "touch link/new",
        "touch repo/.git/config",
        "ln repo/file notes/alias",
        "touch home/data/new",
        "touch home/data/b/new",
        "echo >> ~/.bashrc",
        "echo >> ~/.ssh/deploy",
        "touch ~/.cargo/config.toml",
        "touch ~/.cargo/bin/cargo",
        "touch bin/git",
        "mv repo notes",
    ] {
        machine.expect(false, script);
    }
    assert_ne!(machine.under_bubblewrap("chmod 0 repo/file"), Some(true));
}

#[test]
fn what_is_hidden_cannot_be_read() {
    let machine = Machine::new();
    for file in ["~/.ssh/id", "~/.netrc", "home/data/b/file", "link/.git/state/store"] {
        machine.expect(false, &format!("grep -q mine {file}"));
    }
    // Landlock stops this too, but not for root.
    let environment = format!("grep -q PATH /proc/{}/environ", std::process::id());
    assert_ne!(machine.under_bubblewrap(&environment), Some(true));
}

#[test]
fn only_what_setup_writes_in_the_home_folder_is_kept_and_never_for_the_user() {
    let mut machine = Machine::new();
    let folder = machine.at("home/data/a.private");
    machine.confinement.home_layer = Some(HomeLayer { folder: folder.clone(), keeps_writes: true });
    let home = machine.at("home").canonicalize().unwrap();
    // Where no layer can be laid, the same writes are refused.
    let is_layered = machine.confinement.access(&machine.env).right(&home) == Right::Private;
    let install = "mkdir ~/.tool; echo 1 > ~/.tool/v; echo 2 > ~/.bashrc; ln -s .ssh ~/keys";
    assert_eq!(machine.under_bubblewrap(install) == Some(true), is_layered);

    machine.confinement.home_layer = Some(HomeLayer { folder, keeps_writes: false });
    let check = "grep -q 1 ~/.tool/v; grep -q 2 ~/.bashrc; test ! -e ~/keys/id; \
        mkdir ~/.state; rm ~/.tool/v ~/.cargo/bin/rustc";
    for _ in 0..2 {
        assert_eq!(machine.under_bubblewrap(check) == Some(true), is_layered);
    }
    assert_eq!(fs::read_to_string(home.join(".bashrc")).unwrap(), "mine");
    assert!(!home.join(".tool").exists() && home.join(".cargo/bin/rustc").exists());
}

#[test]
fn the_network_is_a_choice() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let mut machine = Machine::new();
    machine.expect(true, &script);
    machine.confinement.network = false;
    machine.expect(false, &script);
}
