//! Tools that work under confinement with no setting, and faults that are the machine's.

use briefdeck::process::{Sandbox, sandbox};

use crate::harness::{CHECK, PROJECT, RIGHT, SOURCE, WRONG, World, assert_has, skip};

fn attempt_with_check(world: &World, check: &str) -> String {
    world.attempt(&world.brief("area", RIGHT, &[SOURCE], &[&format!("{check} && {CHECK}")]))
}

#[test]
fn any_tool_can_install_itself_in_the_home_folder_or_is_told_the_setting() {
    if !sandbox().in_force() {
        return skip("this machine has no sandbox");
    }
    let world = World::with(PROJECT, "setup = 'mkdir -p ~/.tool && echo true > ~/.tool/run'");
    let id = attempt_with_check(&world, "sh ~/.tool/run && mkdir ~/.tool/state ~/.other");
    if world.ok(&["doctor"]).contains("private layer") {
        assert_eq!(world.standing(&id), "review verified");
    } else {
        assert_eq!(world.standing(&id), "paused");
        assert_has(&world.ok(&["show", &id]), &["`writable`"]);
    }
    world.sh("test ! -e ~/.tool && test ! -e ~/.other");
}

#[test]
fn a_refused_write_pauses_until_the_setting_allows_it() {
    if !sandbox().in_force() {
        return skip("this machine has no sandbox");
    }
    // A folder of programs is read-only wherever it is.
    let mut world = World::new();
    let tools = world.root.join("tools");
    world.sh("mkdir ../tools");
    let path = format!("{}:{}", world.env["PATH"].display(), tools.display());
    world.env.insert("PATH", path.into());
    let id = attempt_with_check(&world, &format!("touch {}/state", tools.display()));
    assert_eq!(world.standing(&id), "paused");
    assert_has(&world.ok(&["show", &id]), &["tools/state", "`writable`"]);

    world.configure("writable = '../tools'");
    world.ok(&["resume", &id]);
    assert_eq!(world.standing(&id), "review verified");
    assert_eq!(world.show(&id)["attempt"], 1);
}

#[test]
fn a_setting_runs_checks_outside_the_sandbox() {
    let world = World::with(PROJECT, "confine_checks = false");
    let id = attempt_with_check(&world, "touch ~/outside");
    assert_eq!(world.standing(&id), "review verified");
    world.sh("test -e ~/outside");
}

#[test]
fn a_missing_tool_pauses_and_a_missing_function_fails() {
    let world = World::new();
    let id = attempt_with_check(&world, "absent-linter src");
    assert_eq!(world.standing(&id), "paused");
    assert_has(&world.ok(&["show", &id]), &["`absent-linter` is not installed", "`setup`"]);

    world.ok(&["cancel", &id]);
    let id =
        world.attempt(&world.brief("area", WRONG, &[SOURCE], &[". src/area.sh && volume 1 2 3"]));
    assert_eq!(world.standing(&id), "review failed");
}

#[test]
fn a_known_runner_that_never_starts_pauses_and_a_script_that_the_work_lacks_fails() {
    let world = World::with(
        PROJECT,
        "setup = 'mkdir env; echo \"#!/absent/python\" > env/ruff; chmod +x env/ruff'",
    );
    for (check, standing) in [
        ("env/ruff check", "paused"),
        (".venv/bin/pytest", "paused"),
        ("bash tests/new.sh", "review failed"),
        ("./tests/new.sh", "review failed"),
    ] {
        let id = attempt_with_check(&world, check);
        assert_eq!(world.standing(&id), standing, "{check}");
        let is_named =
            world.ok(&["show", &id]).contains("starts neither on the base nor on the work");
        assert_eq!(is_named, standing == "paused", "{check}");
        world.ok(&["cancel", &id]);
    }
}

#[test]
fn a_neighbouring_folder_is_found_and_cannot_be_written() {
    let world = World::with(
        &[PROJECT, &[("build.sh", "cat ../units/metre && { touch ../units/stray; true; }")]]
            .concat(),
        "",
    );
    world.write("../units/metre", "1\n");
    let id = attempt_with_check(&world, "sh build.sh");
    assert_eq!(world.standing(&id), "review verified");
    assert_eq!(world.root.join("units/stray").exists(), !sandbox().in_force());
}

#[test]
fn setup_may_build_in_a_neighbour_and_follows_its_changes() {
    if !sandbox().in_force() {
        return skip("this machine has no sandbox");
    }
    let setup = "setup = 'cp ../units/metre ../units/built'";
    let world = World::with(PROJECT, setup);
    let is_layered = world.ok(&["doctor"]).contains("private layer");
    if !is_layered {
        world.configure(&format!("{setup}\nwritable = ['../units']"));
    }
    for length in ["1", "22"] {
        world.write("../units/metre", length);
        let id = attempt_with_check(&world, &format!("grep -x {length} ../units/built"));
        assert_eq!(world.standing(&id), "review verified");
        world.ok(&["cancel", &id]);
    }
    assert_eq!(world.root.join("units/built").exists(), !is_layered);
}

#[test]
fn a_folder_further_up_pauses_and_is_named() {
    let mut world = World::new();
    world.sh("mkdir ../team ../units; mv ../repo ../team");
    world.repo = world.root.join("team/repo");
    world.sh("ln -s ../scripts ../scripts");
    let id = attempt_with_check(&world, "ls ../../units");
    assert_eq!(world.standing(&id), "paused");
    assert_has(&world.ok(&["show", &id]), &["units is too far from the checkout"]);
}

#[test]
fn a_fix_brief_says_when_the_base_fails_in_the_same_way() {
    let world = World::new();
    let id = attempt_with_check(&world, "sh -c 'echo no database; exit 1'");
    assert_has(&world.ok(&["show", &id, "--fix-brief"]), &["in the same way on the base"]);
}

#[test]
fn init_and_doctor_find_an_agent_that_is_too_old_to_start() {
    let mut world = World::new();
    world.only_programs(&["git", "sh", "chmod"]);
    world.write("../bin/codex", "#!/bin/sh\n[ \"$1\" != app-server ] && echo codex-cli 0.1\n");
    world.sh("chmod +x ../bin/codex");
    assert_has(&world.run(&["doctor"]).stdout, &["codex-cli 0.1 is too old"]);
    world.write(".briefdeck/config.toml", "agent = 'codex'");
    assert_has(&world.ok(&["init"]), &["codex-cli 0.1 is too old", "Update codex."]);
}

#[test]
fn the_checkout_is_never_a_neighbour() {
    let world = World::new();
    world.sh("touch only-here");
    assert_eq!(
        world.standing(&attempt_with_check(&world, "cat ../repo/only-here")),
        "review failed"
    );
}

#[test]
fn setup_can_install_git_hooks_in_its_own_repository() {
    let install = r#"git config core.hooksPath .hooks && touch "$(git rev-parse --git-dir)/hooks/post-merge""#;
    let world = World::with(PROJECT, &format!("setup = '{install}'"));
    assert_eq!(world.standing(&world.attempt(&world.area_brief(RIGHT))), "review verified");
    world.sh("! git config core.hooksPath && test ! -e .git/hooks/post-merge");
}

#[test]
fn a_filter_finds_the_key_that_it_keeps_in_the_git_folder() {
    let world =
        World::with(&[PROJECT, &[(".gitattributes", "README.md filter=git-crypt\n")]].concat(), "");
    world.sh(r#"mkdir -p .git/git-crypt/keys; touch .git/git-crypt/keys/default
        git config filter.git-crypt.required true
        for way in clean smudge; do
            git config filter.git-crypt.$way 'test -e "$(git rev-parse --git-dir)/git-crypt/keys/default" && cat'
        done"#);
    let id =
        world.attempt(&world.area_brief(&format!("touch README.md; git diff --quiet && {RIGHT}")));
    assert_eq!(world.standing(&id), "review verified");
    world.ok(&["approve", &id]);
}

#[test]
fn a_change_of_modes_does_not_reach_the_checkout() {
    if sandbox() != Sandbox::Bubblewrap {
        return skip("bubblewrap is needed");
    }
    let world = World::new();
    world.attempt(&world.area_brief(&format!("chmod -R a+x {:?}; {RIGHT}", world.repo)));
    assert_eq!(world.sh("git status --porcelain"), "");
}
