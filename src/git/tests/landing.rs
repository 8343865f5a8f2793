//! A fast-forward keeps every byte of the user's, or does not happen.

use super::*;

const STATE: &str =
    "git status --porcelain --ignored; git ls-files -sv; git stash list; cat .git/config
    find . -name .git -prune -o -type f -exec cksum {} + | sort";

const CHANGE: &str = "echo new > src/a.txt; rm -r docs README.md; echo file > docs
    mkdir build new; touch .env build/out new/file added";

#[tokio::test]
async fn unrelated_work_is_untouched() {
    let w = World::new();
    let (from, to) = (w.head(), w.commit_of(CHANGE));
    w.sh("git config merge.autostash true; echo stashed >> src/b.txt; git stash -q
        echo staged >> src/b.txt; git add src/b.txt; echo unstaged >> src/b.txt
        mkdir build new; touch build/mine new/mine intent; git add -N intent; touch -t 202001010000 src/a.txt");
    let mine = "git diff; git diff --cached; git stash list; cat .git/config build/mine new/mine";
    let before = w.sh(mine);
    w.repo().fast_forward("main", &from, &to).await.unwrap();
    assert_eq!((w.head(), w.sh(mine)), (to, before));
    assert_eq!(w.sh("cat src/a.txt docs; git rev-parse HEAD@{1}"), format!("new\nfile\n{from}"));
}

#[tokio::test]
async fn files_in_the_way_are_named_and_kept() {
    let cases = [
        ("echo mine >> src/a.txt", "src/a.txt"),
        ("echo mine >> src/a.txt; git add src/a.txt; echo one > src/a.txt", "src/a.txt"),
        ("rm src/a.txt", "src/a.txt"),
        ("chmod +x src/a.txt", "src/a.txt"),
        ("git update-index --assume-unchanged src/a.txt; echo mine >> src/a.txt", "src/a.txt"),
        ("git update-index --skip-worktree src/a.txt; echo mine >> src/a.txt", "src/a.txt"),
        ("echo mine >> README.md", "README.md"),
        ("git rm -q --cached README.md", "README.md"),
        ("echo mine > added", "added"),
        ("ln -s nowhere added", "added"),
        ("echo mine > .env", ".env"),
        ("git update-index --skip-worktree README.md; echo mine >> README.md", "README.md"),
        (
            "git update-index --assume-unchanged src/a.txt; rm src/a.txt; mkdir src/a.txt; touch src/a.txt/x.log",
            "src/a.txt",
        ),
        ("mkdir build; echo mine > build/out", "build/out"),
        ("mkdir .env; echo mine > .env/key", ".env"),
        ("echo mine > docs/notes.log", "docs/notes.log"),
        ("echo mine > new; echo new >> .git/info/exclude", "new"),
        ("mkdir ~/outside; ln -s ~/outside build", "build"),
        ("echo mine > new; git add new; rm new", "new"),
        ("mkdir added; echo mine > added/x; git add added; rm -r added", "added/x"),
    ];
    for (mine, named) in cases {
        let w = World::new();
        let (from, to) = (w.head(), w.commit_of(CHANGE));
        w.sh(mine);
        let before = w.sh(STATE);
        let blocked = w.repo().fast_forward("main", &from, &to).await;
        assert!(
            matches!(&blocked, Err(Blocked::Files(files)) if files == &[named]),
            "{mine}: {blocked:?}"
        );
        assert_eq!((w.head(), w.sh(STATE)), (from, before), "{mine}");
    }
}

#[tokio::test]
async fn an_operation_or_a_lock_under_way_refuses() {
    let cases = [
        ("git merge -q --no-commit --no-ff other", "merge"),
        ("git cherry-pick clash || true", "cherry-pick"),
        ("git rebase clash || true", "rebase"),
        ("git rebase --apply clash || true", "rebase"),
        ("git bisect start; git checkout -q --detach", "bisect"),
        (
            "git switch -q other; git worktree add -q ~/w main; cd ~/w; git rebase clash || true",
            "rebase",
        ),
        ("git worktree add -qf ~/w main", "both"),
        ("touch .git/index.lock", "index.lock"),
        ("touch .git/HEAD.lock", "HEAD.lock"),
        ("touch .git/refs/heads/main.lock", "main.lock"),
    ];
    for (mine, word) in cases {
        let w = World::new();
        let (other, clash) = (w.commit_of("touch other"), w.commit_of("echo x > src/b.txt"));
        w.sh(&format!("git branch other {other}; git branch clash {clash}; echo y > src/b.txt; git commit -qam Y"));
        let (from, to) = (w.head(), w.commit_of(CHANGE));
        w.sh(mine);
        let before = w.sh(STATE);
        let blocked = w.repo().fast_forward("main", &from, &to).await;
        assert!(
            matches!(&blocked, Err(Blocked::Busy(why)) if why.contains(word)),
            "{mine}: {blocked:?}"
        );
        assert_eq!((w.repo().tip("main").unwrap(), w.sh(STATE)), (Some(from), before), "{mine}");
    }
}

#[tokio::test]
async fn a_branch_that_moved_either_way_is_left_alone() {
    let w = World::new();
    w.sh("git commit -q --allow-empty -m Second");
    let (from, to) = (w.head(), w.commit_of(CHANGE));
    for moved in ["git reset -q HEAD^", "git commit -q --allow-empty -m Other"] {
        let tip = w.sh(&format!("{moved}; git rev-parse HEAD"));
        assert!(matches!(w.repo().fast_forward("main", &from, &to).await, Err(Blocked::Moved)));
        assert_eq!(w.head().as_str(), tip);
    }
}

#[tokio::test]
async fn the_files_follow_wherever_the_branch_is_checked_out() {
    let w = World::new();
    let (from, to) = (w.head(), w.commit_of(CHANGE));
    w.sh("git branch nowhere; git worktree add -q ~/linked; echo mine >> src/a.txt");
    let before = w.sh(STATE);
    w.repo().fast_forward("nowhere", &from, &to).await.unwrap();
    w.repo().fast_forward("linked", &from, &to).await.unwrap();
    assert_eq!(w.sh(STATE), before);
    assert_eq!(
        w.sh("cd ~/linked; git status --porcelain; cat src/a.txt; git rev-parse nowhere"),
        format!("new\n{to}")
    );

    w.sh("git checkout -q .");
    let from_linked = Repo::discover(&w.root.join("linked"), w.env.clone()).unwrap();
    from_linked.fast_forward("main", &from, &to).await.unwrap();
    assert_eq!(w.sh("git status --porcelain; cat src/a.txt"), "new");
}

#[tokio::test]
async fn it_finishes_when_its_caller_vanishes_half_way() {
    let w = World::new();
    w.sh("echo 'src/a.txt filter=slow' > .git/info/attributes");
    let (repo, from, to) = (w.repo(), w.head(), w.commit_of(CHANGE));
    w.sh("mkfifo ~/gate; git config filter.slow.smudge 'touch ~/writing; cat ~/gate -'");
    tokio::select! {
        result = repo.fast_forward("main", &from, &to) => panic!("{result:?}"),
        () = until(|| w.root.join("writing").exists()) => {}
    }
    assert_eq!(w.head(), from);
    w.sh(": > ~/gate");
    repo.landing_settled().await.unwrap();
    assert_eq!((w.head(), w.sh("git status --porcelain")), (to, String::new()));
}

#[tokio::test]
async fn it_can_be_repeated_after_a_power_cut_between_the_files_and_the_ref() {
    let w = World::new();
    let (from, to) = (w.head(), w.commit_of(CHANGE));
    w.sh(&format!("git read-tree -m -u {from} {to}"));
    w.repo().fast_forward("main", &from, &to).await.unwrap();
    assert_eq!((w.head(), w.sh("git status --porcelain")), (to, String::new()));
}

#[tokio::test]
async fn a_checkout_that_fails_half_way_is_put_back() {
    let w = World::new();
    let (from, to) = (w.head(), w.commit_of(CHANGE));
    w.sh("echo 'new/file filter=broken' > .git/info/attributes; echo mine >> src/b.txt
        git config filter.broken.smudge false; git config filter.broken.required true");
    let before = w.sh(STATE);
    assert!(matches!(w.repo().fast_forward("main", &from, &to).await, Err(Blocked::Git(_))));
    assert_eq!((w.head(), w.sh(STATE)), (from, before));
}
