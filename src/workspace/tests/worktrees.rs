//! Snapshots, resets and commits, whatever was done in the worktree.

use std::time::Duration;

use super::*;

/// What a Worker may do to its own git state.
const MISCHIEF: &[&str] = &[
    "git switch -qc own; git commit -qam Mine",
    "git update-index --assume-unchanged src/a.txt",
    "git update-index --skip-worktree src/a.txt",
    "git rm -rq --cached .; git add -A",
    "echo junk > \"$(git rev-parse --git-path index)\"; touch \"$(git rev-parse --git-path index.lock)\"",
    "rm -r .git",
    "rm -r .git; git init -q",
    "git init -q src",
    "git rev-parse HEAD > \"$(git rev-parse --git-path MERGE_HEAD)\"",
    "git bisect start",
    "chmod a-w src",
    "git config core.fsmonitor 'touch ~/ran'; git config filter.x.clean 'touch ~/ran'
    echo '*.txt filter=x' > .gitattributes; echo .gitattributes >> .gitignore",
];

#[tokio::test]
async fn nothing_done_to_git_spoils_a_snapshot_or_outlives_a_reset() {
    let w = World::new();
    w.sh("git config extensions.worktreeConfig true");
    let tree = w.worktree("a").await;
    let state = "find . -name .git -prune -o -type f -print | sort; cat src/a.txt; git status; git ls-files -v; git config -l";
    let fresh = w.sh_in(tree.path(), state);
    for mischief in MISCHIEF {
        w.sh_in(tree.path(), &format!("echo uno > src/a.txt; {mischief}"));
        let mut work = w.work_in(&tree).await;
        work.retain(|line| line != "M .gitignore");
        assert_eq!(work, ["M src/a.txt"], "{mischief}");
        tree.reset(&w.head(), Keep::nothing()).await.unwrap();
        assert_eq!(w.sh_in(tree.path(), state), fresh, "{mischief}");
    }
    assert!(!w.root.join("ran").exists());
}

#[tokio::test]
async fn nothing_done_after_a_reset_ahead_of_need_outlives_the_next() {
    let w = World::new();
    let tree = w.worktree("a").await;
    let state = "find . | sort; cat src/a.txt; git status";
    let fresh = w.sh_in(tree.path(), state);
    for meanwhile in [
        "true",
        "echo uno > src/a.txt",
        "touch stray",
        "mkdir src/new; touch docs/x.log",
        "git init -q docs",
        "rm -r docs",
        "git checkout -q -b mine",
        "git rm -q --cached README.md",
        "rm .git/index",
    ] {
        w.sh_in(tree.path(), "touch src/kept.log");
        tree.reset_ahead(&w.head(), Keep::ignored(|_| true)).await.unwrap();
        assert!(tree.readied_at().is_some());
        w.sh_in(tree.path(), &format!("test -e src/kept.log; {meanwhile}"));
        tree.reset(&w.head(), Keep::nothing()).await.unwrap();
        assert_eq!(w.sh_in(tree.path(), state), fresh, "{meanwhile}");
        assert!(tree.readied_at().is_none());
    }
}

#[tokio::test]
async fn a_snapshot_has_every_kind_of_change() {
    let w = World::new();
    let tree = w.worktree("a").await;
    let cases: &[(&str, &[&str])] = &[
        ("chmod +x README.md; ln -s nowhere link", &["M README.md", "A link"]),
        ("rm README.md; mkdir README.md; touch README.md/in", &["D README.md", "A README.md/in"]),
        ("rm -r docs; touch docs", &["A docs", "D docs/guide.md"]),
        ("touch .bashrc .keep; chmod a-w .bashrc", &["A .keep"]),
        ("rm -r docs; ln -s ~/repo/docs docs", &["A docs", "D docs/guide.md"]),
        ("touch ./-n ':(top)x' '*'; mkfifo pipe; mkdir empty", &["A *", "A -n", "A :(top)x"]),
        ("git init -q a; touch a/x a/x.log; git init -q a/b; touch a/b/y", &["A a/b/y", "A a/x"]),
        ("git init -q a; cd a; touch x; git add x; git commit -qm X", &["A a/x"]),
        (
            "rm README.md; git init -q README.md; touch README.md/x",
            &["D README.md", "A README.md/x"],
        ),
        (
            "rm README.md; git init -q README.md; cd README.md; touch x; git add x; git commit -qm X",
            &["D README.md", "A README.md/x"],
        ),
    ];
    for (script, expected) in cases {
        w.sh_in(tree.path(), script);
        assert_eq!(w.work_in(&tree).await, *expected, "{script}");
        tree.reset(&w.head(), Keep::nothing()).await.unwrap();
        assert_eq!(w.work_in(&tree).await, [""; 0], "{script}");
    }
    assert_eq!(w.sh("git status --porcelain"), "");
}

#[tokio::test]
async fn a_file_ignored_later_is_not_in_the_later_snapshot() {
    let w = World::new();
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "mkdir out; touch out/big");
    assert_eq!(w.work_in(&tree).await, ["A out/big"]);
    w.sh_in(tree.path(), "echo out >> .gitignore");
    assert_eq!(w.work_in(&tree).await, ["M .gitignore"]);
}

#[tokio::test]
async fn a_snapshot_needs_no_identity_and_runs_no_hook_or_signer() {
    let w = World::new();
    w.sh("rm ~/.gitconfig; git config user.useConfigOnly true; git config commit.gpgSign true
        for hook in post-checkout post-index-change reference-transaction pre-commit; do
            printf '#!/bin/sh\\ntouch ~/ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done");
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "touch new");
    let snapshot = tree.snapshot(&w.head(), "Work").await.unwrap();
    w.repo().keep("1", &snapshot).await.unwrap();
    assert_eq!(w.repo().parent(&snapshot).unwrap(), Some(w.head()));
    assert!(!w.root.join("ran").exists());
}

#[tokio::test]
async fn a_reset_keeps_only_the_ignored_files_that_are_wanted() {
    let w = World::new();
    let tree = w.worktree("a").await;
    w.sh_in(
        tree.path(),
        "mkdir -p build node_modules/x web/node_modules src/node_modules .venv empty; ln -s ~/repo/src link
        touch build/o node_modules/x/y web/node_modules/z web/app.js src/node_modules/w src/x.log stray
        echo '*' > .venv/.gitignore; git init -q nested",
    );
    let keep = Keep::ignored(|path| {
        ["node_modules", ".venv", "stray"].iter().any(|it| path.ends_with(it))
    });
    tree.reset(&w.head(), keep).await.unwrap();
    let left =
        w.sh_in(tree.path(), "git ls-files --others; test ! -e empty; test -e ~/repo/src/a.txt");
    assert_eq!(left, ".venv/.gitignore\nnode_modules/x/y\nsrc/node_modules/w\nweb/node_modules/z");
}

#[tokio::test]
async fn included_files_are_copied_and_never_snapshotted() {
    let w = World::new();
    w.sh("printf '.env\\nnotes\\nbuild/\\n' > .worktreeinclude; mkdir build; echo KEY=1 > .env; touch notes x.log build/key");
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "mkdir ~/outside; ln -s ~/outside build");
    tree.copy_included(&w.cwd).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), "rm build; ls ~/outside; git ls-files --others"), ".env");
    w.sh_in(tree.path(), ": > .gitignore");
    assert_eq!(w.work_in(&tree).await, ["M .gitignore"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_are_made_at_once_and_a_deleted_one_is_made_again() {
    let w = World::new();
    w.sh("git worktree add -q ~/theirs; rm -r ~/theirs; mkdir -p ~/pool/taken; touch ~/pool/taken/mine");
    let names: Vec<_> = (0..12).map(|n| n.to_string()).collect();
    let trees = futures_util::future::join_all(names.iter().map(|name| w.worktree(name))).await;
    w.sh("rm -r ~/pool/0");
    assert!(!trees[0].exists() && trees[1].exists());
    assert!(matches!(trees[0].tree_now().await, Err(Error::WorktreeGone(_))));
    assert_eq!(
        w.sh_in(w.worktree("0").await.path(), "git status --porcelain; cat src/a.txt"),
        "one"
    );
    assert_eq!(w.sh("git worktree list").lines().count(), 2);

    let taken = Worktree::open(&w.repo(), w.root.join("pool/taken"), w.root.join("state/taken"));
    assert!(matches!(taken.reset(&w.head(), Keep::nothing()).await, Err(Error::NotOurs(_))));
    assert!(matches!(taken.remove().await, Err(Error::NotOurs(_))));
}

#[tokio::test]
async fn a_confined_worker_uses_git_freely_and_reaches_nothing_of_the_users() {
    use crate::process::{self, Confinement, Log, Owner, Pulse, Spec};
    if !process::sandbox().in_force() {
        return crate::skip::skip("this machine has no sandbox");
    }
    let w = World::new();
    let (tree, start) = (w.worktree("a").await, w.head());
    let writable = tree.writable_paths();
    let script = "touch new; git add new; git commit -qm Mine; git update-ref refs/heads/main HEAD; git config a.b c; rm -rf ~/repo/.git/objects";
    let spec = Spec {
        argv: ["sh", "-c", script].map(Into::into).into(),
        cwd: tree.path().to_owned(),
        env: w.env.clone(),
        owner: Owner::of(&w.root),
        confinement: Some(Confinement {
            writable,
            protected: vec![w.cwd.clone()],
            network: true,
            ..Confinement::default()
        }),
    };
    let log = Log::create(w.root.join("log"), Pulse::default()).unwrap();
    process::run(spec, &log, Duration::from_secs(60)).await.unwrap();

    assert_eq!(w.sh_in(tree.path(), "git log -1 --format=%s"), "Mine");
    assert_eq!((w.head(), w.sh("git config a.b || true")), (start, String::new()));
    w.sh("git fsck");
}

#[tokio::test]
async fn a_reset_puts_tracked_files_over_untracked_and_ignored_ones() {
    let w = World::new();
    let (tree, next) =
        (w.worktree("a").await, w.commit_of("echo theirs > added; echo theirs > build"));
    w.sh_in(tree.path(), "echo left > added; mkdir build; touch build/o");
    tree.reset(&next, Keep::ignored(|_| true)).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), "git status --porcelain; cat added build"), "theirs\ntheirs");
}

#[tokio::test]
async fn what_was_done_through_the_index_is_in_the_snapshot() {
    let w = World::new();
    w.sh("printf 'a\\r\\nb\\r\\n' > dos.txt; git add -A; git commit -qm Dos; echo '* text=auto' > .gitattributes
        git add .gitattributes; git commit -qm Attributes; git config core.ignoreCase true");
    let tree = w.worktree("a").await;
    let cases: &[(&str, &[&str])] = &[
        ("git rm -q --cached README.md", &["D README.md"]),
        ("echo more >> README.md; git rm -q --cached README.md", &["M README.md"]),
        (
            "echo x >> README.md; echo README.md >> .gitignore; git rm -qf --cached README.md; git commit -qm X",
            &["M .gitignore", "D README.md"],
        ),
        ("mkdir build; touch build/guide build/junk; git add -f build/guide", &["A build/guide"]),
        ("git update-index --chmod=+x src/a.txt", &["M src/a.txt"]),
        ("git add --renormalize .", &["M dos.txt"]),
        ("git mv README.md readme.md", &["D README.md", "A readme.md"]),
        ("echo staged > src/a.txt; git add src; echo one > src/a.txt", &[]),
        ("git reset -q HEAD~1", &[]),
    ];
    for (script, expected) in cases {
        w.sh_in(tree.path(), script);
        assert_eq!(w.work_in(&tree).await, *expected, "{script}");
        tree.reset(&w.head(), Keep::nothing()).await.unwrap();
    }
    w.sh_in(tree.path(), "printf 'c\\r\\n' >> dos.txt; git commit -qam More");
    let snapshot = tree.snapshot(&w.head(), "Work").await.unwrap();
    assert_eq!(w.sh(&format!("git diff --numstat HEAD {snapshot}")), "1\t0\tdos.txt");
}

#[tokio::test]
async fn what_a_merge_or_a_rebase_brings_from_the_target_moves_the_base() {
    let w = World::new();
    let base = w.head();
    let tree = w.worktree("a").await;
    w.sh("echo theirs > src/b.txt; git commit -qam Meanwhile");
    let tip = w.head();
    for (script, expected) in [
        ("git fetch -q ~/repo main", &base),
        ("git pull -q --rebase ~/repo main", &tip),
        ("git pull -q --no-rebase --no-edit ~/repo main", &tip),
        ("git pull -q --no-rebase --no-commit ~/repo main", &tip),
        ("git reset -q --hard HEAD~1", &base),
    ] {
        tree.reset(&base, Keep::nothing()).await.unwrap();
        w.sh_in(tree.path(), &format!("echo mine > src/a.txt; git commit -qam Mine; {script}"));
        assert_eq!(tree.base_after_merges(&base, &tip), *expected, "{script}");
    }
}

#[tokio::test]
async fn it_has_the_users_tags_and_settings_but_no_login_and_no_way_to_push() {
    let w = World::new();
    w.sh("git tag -a v1 -m One; git branch other; echo x >> README.md; git stash -q
        git init -q --bare ~/remote; git remote add origin ~/remote; git config shop.colour 'a \"b\"'
        git remote add hub https://me:hunter2@example.com/shop; git config http.extraHeader hunter2");
    let tree = w.worktree("a").await;
    let seen =
        "git describe; git branch; git stash list; git config shop.colour; git remote get-url hub";
    assert_eq!(w.sh_in(tree.path(), seen), "v1\n* main\na \"b\"\nhttps://example.com/shop");
    w.sh_in(tree.path(), "if grep hunter2 .git/config || git push -q origin main; then exit 1; fi");
}

#[tokio::test]
async fn work_in_a_stash_or_on_a_side_branch_is_named() {
    let w = World::new();
    let tree = w.worktree("a").await;
    let branch = |name| {
        format!(
            "git switch -qc {name}; touch {name}; git add -A; git commit -qm Side; git switch -q -"
        )
    };
    w.sh_in(
        tree.path(),
        &format!("{}; git merge -q merged; {}", branch("merged"), branch("aside")),
    );
    w.sh_in(tree.path(), "echo more >> README.md; git stash -q");
    let snapshot = tree.snapshot(&w.head(), "Work").await.unwrap();
    assert_eq!(tree.set_aside(&snapshot).unwrap(), ["refs/stash", "refs/heads/aside"]);
}
