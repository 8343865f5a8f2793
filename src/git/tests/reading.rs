//! Discovery, refs, diffs, and trees made without a worktree.

use super::*;
use crate::git::PushRule;

#[tokio::test]
async fn discovery_finds_the_users_checkout_or_says_what_is_wrong() {
    let w = World::new();
    let discover = |path: &Path| Repo::discover(path, w.env.clone());
    assert_eq!(discover(&w.cwd.join("src")).unwrap().checkout(), w.cwd);
    assert!(matches!(discover(&w.root), Err(Error::NotARepository(_))));
    w.sh("git switch -q --detach");
    assert!(matches!(w.repo().current_branch(), Err(Error::Detached)));
    w.sh("git switch -q --orphan empty");
    assert!(matches!(w.repo().current_branch(), Err(Error::NoCommit)));
}

#[tokio::test]
async fn branches_are_validated_fetched_and_never_forced() {
    let w = World::new();
    let (repo, start) = (w.repo(), w.head());
    for name in ["", "-x", "a..b", "HEAD", "@", "a b", "x.lock", "a\nb"] {
        assert!(
            matches!(repo.create_branch(name, &start).await, Err(Error::BadBranchName(_))),
            "{name}"
        );
    }
    assert!(matches!(repo.create_branch("main", &start).await, Err(Error::BranchExists(_))));
    assert!(matches!(repo.fetch("main").await, Err(Error::NoRemote)));
    assert_eq!(repo.remote_url().unwrap(), None);

    w.sh("git init -q --bare ~/remote; git remote add origin ../remote");
    let (one, other) = (w.commit_of("touch one"), w.commit_of("touch other"));
    repo.create_branch("기능/x", &one).await.unwrap();
    let push = async |commit, rule| repo.push("origin", commit, "기능/x", rule).await;
    push(&one, PushRule::Create).await.unwrap();
    w.sh(&format!("git branch -f 기능/x {other}"));
    for rule in [PushRule::Extend, PushRule::Create, PushRule::Replace(&start)] {
        assert!(push(&other, rule).await.unwrap_err().to_string().contains("rejected"));
    }
    assert_eq!(repo.fetch("기능/x").await.unwrap(), one);
    assert_eq!(repo.tip("기능/x").unwrap(), Some(other.clone()));
    assert_eq!(repo.merge_base(&one, &other).unwrap(), Some(start.clone()));
    assert_eq!(repo.remote_url().unwrap().unwrap(), "../remote");

    push(&other, PushRule::Replace(&one)).await.unwrap();
    assert_eq!(repo.remote_branches("origin", "기능").await.unwrap()["기능/x"], other);
    repo.delete_branch("기능/x").await.unwrap();
    let refused = repo.delete_branch("main").await;
    assert!(matches!(refused, Err(Error::Failed { command, .. }) if command == "branch"));
    assert_eq!(w.sh("git branch"), "* main");
}

#[test]
fn a_glimpse_of_a_large_file_is_how_its_whole_diff_starts() {
    let w = World::new();
    w.sh("seq 200000 > large; git add -A; git commit -qm Large; git gc -q");
    let glimpse = |script| {
        let (repo, reader) = (w.repo(), w.repo().reader().unwrap());
        let change = reader.changes(&w.head(), &w.commit_of(script)).unwrap().remove(0);
        let lines = |diff: FileDiff| diff.hunks.into_iter().flat_map(|hunk| hunk.lines);
        let start = Vec::from_iter(lines(repo.glimpse(&reader, &change, 3).unwrap()?.diff));
        let whole = Vec::from_iter(lines(reader.hunks(&change, 3, Default::default()).unwrap()));
        assert!(whole.starts_with(&start), "{script}");
        Some(start.len())
    };
    assert!(glimpse("seq 200000 | sed 's/000$/ thousand/' > large") > Some(40));
    assert!(glimpse("seq 300000 > added") > Some(5_000));
    assert!(glimpse("rm large") > Some(5_000));
    // The lines that an insertion pushes out of the start are not taken for removed.
    assert_eq!(glimpse("{ seq -9000 -1; seq 200000; } > large"), Some(0));
    assert_eq!(glimpse("echo three > src/a.txt"), None);
}

#[test]
fn a_search_for_a_file_keeps_to_its_folder() {
    let w = World::new();
    let reader = w.repo().reader().unwrap();
    let has = |folder, end| reader.any_file(&w.head(), folder, |it| it.ends_with(end)).unwrap();
    assert!(has("", "b.txt") && has("src", "src/b.txt") && has("docs", ".md"));
    assert!(!has("src", ".md") && !has("sr", ".txt") && !has("", "docs"));
}

#[test]
fn paths_are_read_from_a_commit() {
    let w = World::new();
    let (repo, head) = (w.repo(), w.head());
    let files = [".gitignore", "README.md", "docs/guide.md", "src/a.txt", "src/b.txt"];
    assert_eq!(repo.files(&head).unwrap(), files);
    assert_eq!(repo.reader().unwrap().read(&head, "./src/a.txt").unwrap().unwrap(), b"one\n");
    assert!(repo.reader().unwrap().has_path(&head, "src/").unwrap());
    for path in ["src", "src/a.txt/x", "", ".", "/etc/passwd", "../x", "a\0b"] {
        assert_eq!(repo.reader().unwrap().read(&head, path).unwrap(), None, "{path}");
    }
}

#[test]
fn a_patch_is_one_that_git_can_apply() {
    let w = World::new();
    w.sh("seq 100 > long; seq 500 600 > same; git add -A; git commit -qm More");
    let new = w.commit_of(
        "mv long longer; echo 101 >> longer; mv same docs/; chmod +x README.md; ln -s src link
        rm src/b.txt; mkdir src/b.txt; echo in > src/b.txt/in; printf bare > src/a.txt
        echo x > '한글 파일'; echo y > \"$(printf 'new\\nline')\"; touch empty",
    );
    let (repo, base) = (w.repo(), w.head());
    let changes = repo.changes(&base, &new).unwrap();
    let renames = changes.iter().filter_map(|it| Some((it.old_path.as_deref()?, it.path.as_str())));
    assert_eq!(renames.collect::<Vec<_>>(), [("same", "docs/same"), ("long", "longer")]);
    std::fs::write(w.root.join("patch"), repo.patch(&base, &new).unwrap()).unwrap();
    assert_eq!(
        w.sh("git apply --cached ~/patch; git write-tree"),
        repo.tree_of(&new).unwrap().as_str()
    );
}

#[test]
fn hunks_have_line_numbers_and_limits() {
    let w = World::new();
    let new = w.commit_of(&format!(
        "echo '* -diff' > .gitattributes; printf 'a\\0b' > binary; head -c {} /dev/zero > large
        printf 'one\\nadded\\r\\n' > src/a.txt",
        MAX_FILE_BYTES + 1
    ));
    let repo = w.repo();
    let changes = repo.changes(&w.head(), &new).unwrap();
    let [_, binary, large, text] = [0, 1, 2, 3]
        .map(|at| repo.reader().unwrap().hunks(&changes[at], 3, Default::default()).unwrap());
    assert!(binary.binary && large.too_large);
    assert_eq!((text.added, text.removed, text.hunks[0].header.as_str()), (1, 0, "@@ -1 +1,2 @@"));
    let added = Line { kind: LineKind::Added, old: None, new: Some(2), text: "added".into() };
    assert_eq!(text.hunks[0].lines[1], added);
}

#[test]
fn a_huge_patch_is_cut_with_a_mark() {
    let w = World::new();
    let new =
        w.commit_of("for n in 1 2 3 4; do yes $(printf %0999d $n) | head -n 12000 > $n; done");
    let patch = w.repo().patch(&w.head(), &new).unwrap();
    assert!(patch.len() < MAX_PATCH_BYTES + 2000);
    assert!(patch.ends_with("[diff cut at 32 MiB; 1 more files are not shown]\n"));
}

#[tokio::test]
async fn an_overlay_edits_paths_and_leaves_no_ref() {
    let w = World::new();
    let new =
        w.commit_of("rm -r docs; echo file > docs; chmod +x README.md src/b.txt; touch added");
    let from_base = || Edit::From(w.head());
    let edits = [
        ("docs/guide.md", from_base()),
        ("added", from_base()),
        ("src/b.txt", from_base()),
        ("src/a.txt", Edit::Remove),
        ("README.md", Edit::Content(b"done\n".into())),
        ("a \"b\"/한", Edit::Content(Vec::new())),
    ]
    .map(|(path, edit)| (path.to_owned(), edit));
    let overlay = w.repo().overlay(&new, &edits).await.unwrap();
    let list = format!(
        "git ls-tree -rz {overlay} | tr '\\0' '\\n' | sed 's/ blob.*\t/ /'; git for-each-ref refs/briefdeck"
    );
    let files = "100644 .gitignore\n100755 README.md\n100644 a \"b\"/한\n100644 docs/guide.md\n100644 src/b.txt";
    assert_eq!(w.sh(&list), files);
    assert_eq!(w.repo().overlay(&new, &edits).await.unwrap(), overlay);
}

#[tokio::test]
async fn a_conflict_names_its_files_and_has_markers() {
    let w = World::new();
    let (ours, theirs) =
        (w.commit_of("echo x > src/a.txt"), w.commit_of("echo y > src/a.txt; touch z"));
    let repo = w.repo();
    let Merge::Conflict { files, tree, .. } = repo.apply(&w.head(), &theirs, &ours).await.unwrap()
    else {
        panic!()
    };
    assert_eq!(files, ["src/a.txt"]);
    assert!(
        repo.reader().unwrap().read(&tree, "src/a.txt").unwrap().unwrap().starts_with(b"<<<<<<<")
    );
    let unknown = repo.apply(&w.head(), &Oid::new("1".repeat(40)), &ours).await;
    assert!(matches!(unknown, Err(Error::Read(_))));
}

#[tokio::test]
async fn writes_to_the_checkout_are_noticed_and_the_index_is_left_alone() {
    let w = World::new();
    w.sh("echo mine >> src/a.txt; echo mine >> src/b.txt; echo mine > notes; touch -t 202001010000 README.md");
    let (repo, index) = (w.repo(), w.sh("cksum .git/index"));
    let before = repo.checkout_state().await.unwrap();
    assert_eq!(w.sh("cksum .git/index"), index);
    w.sh("git add notes; git commit -qm Notes; echo stray >> src/a.txt; git checkout -q src/b.txt; rm docs/guide.md; touch new x.log");
    let changed = repo.checkout_state().await.unwrap().changed_since(&before);
    assert_eq!(changed, ["docs/guide.md", "new", "src/a.txt", "src/b.txt"]);
}
