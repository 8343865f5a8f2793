//! No work vanishes: not with the user's `git gc`, not from a finished task's workspace, not for being ignored.

use crate::harness::{CHECK, PROJECT, RIGHT, SOURCE, World, assert_has, until};

const COLLECT: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

fn put_away(world: &World) {
    until("the snapshots have left the refs", || {
        world.sh("git for-each-ref refs/briefdeck").is_empty()
    });
}

#[test]
fn finished_work_is_out_of_sight_and_outlives_the_history_beneath_it() {
    let world = World::new();
    world.sh("git switch -qc topic; echo topic >> README.md; git commit -qam Topic");
    let id = world.attempt(&world.area_brief(RIGHT));
    world.ok(&["cancel", &id]);
    put_away(&world);
    world.sh(COLLECT);
    world.ok(&["restore", &id, "--branch", "exact"]);
    assert_eq!(world.sh("git rev-parse exact"), world.show(&id)["snapshot"].as_str().unwrap());

    world.sh(&format!("git switch -q main; git commit -q --amend -m Reworded; git branch -qD topic exact; {COLLECT}"));
    assert_has(&world.ok(&["diff", &id]), &["$1 * $2"]);
    assert_has(&world.ok(&["restore", &id, "--branch", "moved"]), &["is gone"]);
    assert_eq!(world.sh("git fsck --no-dangling; git diff --name-only main moved"), SOURCE);
    assert_has(&world.fails(1, &["restore", &id, "--branch", "moved"]), &["exists already"]);
}

#[test]
fn snapshots_are_freed_only_by_name_or_age() {
    let world = World::new();
    let ids = ["a", "b", "c"].map(|job| world.attempt(&world.file_brief(job, "")));
    assert_has(&world.fails(1, &["clean", "--snapshots", &ids[0]]), &["not finished"]);
    for id in &ids {
        world.ok(&["cancel", id]);
    }
    put_away(&world);
    world.ok(&["clean", "--older-than", "1d"]);
    world.ok(&["clean", "--dry-run", "--older-than", "0s"]);
    assert_has(&world.ok(&["clean", "--snapshots", &ids[0]]), &["snapshots of #1"]);
    world.sh(COLLECT);
    assert_has(&world.fails(1, &["diff", &ids[0]]), &["have been freed"]);
    assert_eq!(world.saved(&ids[1], "b.txt"), "b");
    world.ok(&["clean", "--older-than", "0s"]);
    assert_has(&world.fails(1, &["diff", &ids[2]]), &["have been freed"]);
}

#[test]
fn a_late_edit_is_saved_before_the_workspace_is_reused_or_cleaned() {
    for reuses in [false, true] {
        let world = World::with(PROJECT, "max_worktrees = 2");
        let id = world.attempt(&world.area_brief(RIGHT));
        let workspace = world.show(&id)["worktree"].take();
        world.ok(&["approve", &id]);
        put_away(&world);
        world.sh(&format!("cd {workspace}; echo afternoon >> README.md"));
        if reuses {
            world.ok(&[
                "delegate",
                "--wait",
                &world.file_brief("a", ""),
                &world.file_brief("b", ""),
            ]);
        } else {
            world.ok(&["clean"]);
        }
        until("the person is told", || world.ok(&["findings"]).contains("after it ended"));
        let history = world.show(&id)["history"].take();
        let note = history.as_array().unwrap().last().unwrap()["text"].as_str().unwrap().to_owned();
        world.ok(&[
            "restore",
            &id,
            "--branch",
            "late",
            "--snapshot",
            &note[note.len() - 40..][..8],
        ]);
        assert_has(&world.sh("git show late:README.md"), &["afternoon"]);
    }
}

#[test]
fn an_ignored_file_is_named_when_the_brief_asks_for_it_or_a_check_misses_it() {
    let world = World::new();
    world.sh("echo '*.sql' >> .gitignore; git add -A; git commit -qm Ignore");
    let script = format!("{RIGHT}; echo alter > src/002.sql");
    let asked = world.attempt(&world.brief("asked", &script, &[SOURCE, "src/002.sql"], &[CHECK]));
    assert_eq!(world.standing(&asked), "review flagged");
    assert_has(&world.ok(&["show", &asked]), &["src/002.sql is ignored", "brief names it"]);
    world.ok(&["cancel", &asked]);

    let missed = world.attempt(&world.brief("missed", &script, &[SOURCE], &["cat src/002.sql"]));
    world.ok(&["redelegate", &missed]);
    world.wait(&missed);
    assert_has(&world.note("missed.worker.2"), &["src/002.sql is ignored", "git add --force"]);
}

#[test]
fn what_a_pull_brought_from_the_target_is_no_part_of_the_work() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(RIGHT));
    world.sh("echo more >> README.md; git commit -qam Meanwhile");
    let workspace = world.show(&id)["worktree"].take();
    world.sh(&format!(
        "cd {workspace}; git commit -qam Work; git pull -q --rebase {:?} main",
        world.repo
    ));
    world.ok(&["rerun", &id]);
    let task = world.wait(&id);
    assert_eq!(
        (task["base"].as_str(), task["verdict"].as_str()),
        (Some(&*world.head()), Some("verified"))
    );
    assert!(!world.ok(&["diff", &id]).contains("README"));
}

#[test]
fn post_commit_runs_for_what_lands_and_for_nothing_else() {
    let world = World::with(PROJECT, "gate = 'test ! -e b.txt'");
    world.hook("post-commit", "git log -1 --format=%H >> $NOTES/seen; exit 1");
    let ids = ["a", "b"].map(|job| world.attempt(&world.file_brief(job, "")));
    world.fails(1, &["approve", &ids[0], &ids[1]]);
    assert_eq!(world.note("seen").trim(), world.head());
    assert_has(&world.ok(&["show", &ids[0]]), &["landed", "post-commit hook failed"]);
}

#[test]
fn a_confined_worker_removes_a_submodule_with_git() {
    let world = World::new();
    world.sh("git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m First
        git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm Library");
    let id = world.attempt(&world.file_brief("a", "git rm -q lib"));
    world.ok(&["approve", &id, "--override", "It is unused"]);
    assert_eq!(world.sh("git ls-files lib; git show HEAD:.gitmodules"), "");
}
