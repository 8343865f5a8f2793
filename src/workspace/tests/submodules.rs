//! Submodules are filled, and work inside them is neither lost nor passed over.

use super::*;

/// The project has `vendor/lib`, which has `deep`.
fn with_submodules() -> World {
    let w = World::new();
    w.sh("for name in deep lib; do
            git init -q ~/$name; echo $name > ~/$name/data; git -C ~/$name add -A; git -C ~/$name commit -qm Data
        done
        git -C ~/lib submodule -q add ../deep; git -C ~/lib commit -qm Deep
        git submodule -q add ../lib vendor/lib; git submodule -q update --init --recursive; git commit -qm Vendor");
    w
}

const CONTENT: &str = "git status --porcelain; cat vendor/lib/data vendor/lib/deep/data";

#[tokio::test]
async fn they_are_filled_from_the_users_copies() {
    let w = with_submodules();
    let state = "cat .git/config .git/modules/vendor/lib/config; git submodule status --recursive; git status";
    let before = w.sh(&format!("rm -rf ~/lib ~/deep; {state}"));
    let tree = w.worktree("a").await;
    assert_eq!(w.sh_in(tree.path(), CONTENT), "lib\ndeep");
    assert_eq!(w.work_in(&tree).await, [""; 0]);
    assert_eq!(tree.dirty_submodules().await.unwrap(), [""; 0]);
    tree.remove().await.unwrap();
    assert_eq!(w.sh(state), before);
}

#[tokio::test]
async fn they_are_cloned_if_the_user_has_no_copy_and_left_empty_if_that_fails() {
    let mut w = with_submodules();
    w.sh("git clone -q . ~/other; git clone -q . ~/third");
    w.cwd = w.root.join("other");
    assert_eq!(w.sh_in(w.worktree("a").await.path(), CONTENT), "lib\ndeep");
    assert!(!w.sh("cat .git/config").contains("submodule"));

    w.sh("rm -rf ~/lib");
    w.cwd = w.root.join("third");
    let tree = w.worktree("b").await;
    w.sh_in(tree.path(), "test -z \"$(ls -A vendor/lib)\"; touch vendor/lib/work");
    assert_eq!(tree.dirty_submodules().await.unwrap(), ["vendor/lib"]);
}

#[tokio::test]
async fn work_inside_one_is_reported_and_kept() {
    let w = with_submodules();
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "cd vendor/lib; echo mine > data; git commit -qam Mine; touch deep/new");
    assert_eq!(tree.dirty_submodules().await.unwrap(), ["vendor/lib/deep", "vendor/lib"]);
    assert_eq!(w.work_in(&tree).await, [""; 0]);
    let snapshot = tree.snapshot(&w.head(), "Work").await.unwrap();
    tree.reset(&w.head(), Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), CONTENT), "lib\ndeep");
    assert_eq!(
        w.sh(&format!("git -C vendor/lib show refs/briefdeck/work/{snapshot}:data")),
        "mine"
    );
}

#[tokio::test]
async fn a_move_to_a_published_commit_is_a_change_that_lands() {
    let w = with_submodules();
    w.sh("echo newer > ~/lib/data; git -C ~/lib commit -qam Newer");
    let (tree, base) = (w.worktree("a").await, w.head());
    w.sh_in(tree.path(), "cd vendor/lib; git fetch -q; git checkout -q origin/main");
    assert_eq!(w.work_in(&tree).await, ["M vendor/lib"]);
    assert_eq!(tree.dirty_submodules().await.unwrap(), [""; 0]);
    let snapshot = tree.snapshot(&base, "Work").await.unwrap();
    tree.reset(&snapshot, Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), CONTENT), "newer\ndeep");

    w.sh("echo mine > vendor/lib/data");
    w.repo().fast_forward("main", &base, &snapshot).await.unwrap();
    assert_eq!(w.sh("cat vendor/lib/data"), "mine");
}

#[tokio::test]
async fn one_can_be_removed_or_turned_into_plain_files() {
    let w = with_submodules();
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "rm -r vendor/lib");
    assert_eq!(w.work_in(&tree).await, ["D vendor/lib"]);
    let removed = tree.snapshot(&w.head(), "Work").await.unwrap();
    tree.reset(&w.head(), Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), CONTENT), "lib\ndeep");
    tree.reset(&removed, Keep::nothing()).await.unwrap();
    assert!(!tree.path().join("vendor").exists());

    let edits = [("vendor/lib/data".to_owned(), Edit::Content(b"plain".into()))];
    let plain = w.repo().overlay(&removed, &edits).await.unwrap();
    let blocked = w.repo().fast_forward("main", &w.head(), &plain).await;
    assert!(matches!(blocked, Err(Blocked::Files(files)) if files == ["vendor/lib/data"]));
}

#[tokio::test]
async fn their_repositories_are_where_git_puts_them_and_may_be_spoilt() {
    let w = with_submodules();
    let tree = w.worktree("a").await;
    w.sh_in(
        tree.path(),
        "test -f vendor/lib/deep/.git; test -d .git/modules/vendor/lib/modules/deep",
    );
    w.sh_in(tree.path(), "rm -rf .git; echo mine > new; echo mine > vendor/lib/data");
    assert_eq!(w.work_in(&tree).await, ["A new"]);
    assert_eq!(tree.dirty_submodules().await.unwrap(), ["vendor/lib"]);
    tree.reset(&w.head(), Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), CONTENT), "lib\ndeep");
}

#[tokio::test]
async fn one_that_is_added_or_moved_stays_a_pointer_unless_it_holds_work() {
    let w = with_submodules();
    w.sh("git submodule -q add ../deep first; git commit -qm First");
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "git mv first moved; git submodule -q add ~/deep added");
    let snapshot = tree.snapshot(&w.head(), "Work").await.unwrap();
    let kinds =
        w.sh(&format!("git ls-tree --format='%(objecttype) %(path)' {snapshot} added first moved"));
    assert_eq!(kinds, "commit added\ncommit moved");
    assert_eq!(tree.dirty_submodules().await.unwrap(), [""; 0]);

    w.sh_in(tree.path(), "echo mine > moved/data");
    assert_eq!(tree.dirty_submodules().await.unwrap(), ["moved"]);
    let edited = tree.snapshot(&w.head(), "Work").await.unwrap();
    assert_eq!(w.sh(&format!("git show {edited}:moved/data")), "mine");

    tree.reset(&snapshot, Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), "cat moved/data"), "deep");
}
