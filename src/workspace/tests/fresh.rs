//! Whatever a workspace has been through, preparing it gives what a fresh clone would.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::process::Exit;
use crate::workspace::inventory::Inventory;
use crate::workspace::{Holder, OnFailure, Pool, Tenant};

/// Installs from the lockfile, and generates code in the installed folder, beside it and in a tracked file.
const INSTALL: &str = r#"echo run >> "$HOME/.cache/installs"
mkdir -p node_modules/dep shop.egg-info; cp deps.lock node_modules/dep/index.js; cp api.schema node_modules/client.js
mkdir -p build; cp proto/* build
echo shop > shop.egg-info/PKG-INFO
cat api.schema >> client.txt; rm -f obsolete.txt
"#;

/// Every file that a check could depend on. A compiler's incremental work is its own to judge.
const CONTENT: &str = "find . \\( -name .git -o -path ./target/debug/deps \\) -prune -o -type f -exec cksum {} + | sort";

const COMMITS: &[&str] = &[
    "echo $N > src/a.txt",
    "echo $N > deps.lock",
    "echo $N > api.schema",
    "echo $N | tee client.txt > obsolete.txt",
    "echo $N > proto/$N.proto",
    "rm -f proto/[0-9]*",
    "echo '*.txt text eol=crlf' > .gitattributes",
    "rm -f .gitattributes",
];

const CHECKS: &[&str] = &[
    "mkdir -p target/debug/deps; touch target/debug/deps/lib.o target/debug/tool",
    "mkdir -p node_modules/extra; touch node_modules/extra/index.js x.log",
    "echo patched >> node_modules/dep/index.js",
    "rm -r build",
    "echo edited | tee client.txt > obsolete.txt",
    "echo edited > src/a.txt; mkdir -p src/node_modules; touch stray src/node_modules/dep",
];

#[derive(Clone, Debug)]
enum Happening {
    Commit(&'static str),
    Check(&'static str),
    /// A task is cancelled after its preparation has been polled this often.
    Cancel(usize),
    /// The workspace goes back to an earlier commit, as a baseline does.
    Return(usize),
}

fn shop() -> World {
    let w = World::new();
    std::fs::write(w.cwd.join("install.sh"), INSTALL).unwrap();
    w.sh("mkdir proto ~/.cache; echo target >> .gitignore; echo 0 | tee deps.lock api.schema proto/a.proto client.txt obsolete.txt; git add -A; git commit -qm Shop");
    w
}

fn installing(w: &World, max_checks: u32) -> Tenant {
    let mut tenant = w.tenant(max_checks);
    std::sync::Arc::make_mut(&mut tenant.settings).setup = vec!["sh install.sh".into()];
    tenant
}

async fn prepared(w: &World, pool: &Pool, commit: &Oid) -> Lease {
    let lease = pool.lend_for_checks(installing(w, 2), Priority::Rerun).await.unwrap();
    lease.prepare(commit).await.unwrap();
    lease
}

async fn live_through(history: Vec<Happening>) {
    let w = shop();
    let pool = w.pool();
    let mut commits = vec![w.head()];
    for (number, happening) in history.iter().enumerate() {
        let mut commit = w.head();
        match *happening {
            Happening::Commit(script) => {
                w.sh(&format!(
                    "N={number}; {script}; git add -A; git commit -q --allow-empty -m Next"
                ));
                commit = w.head();
                commits.push(w.head());
            }
            Happening::Check(script) => {
                prepared(&w, &pool, &commit)
                    .await
                    .run(script, None, OnFailure::Believe)
                    .await
                    .unwrap();
            }
            Happening::Cancel(mut polls) => {
                let mut preparing = Box::pin(prepared(&w, &pool, &commits[0]));
                std::future::poll_fn(|context| match polls.checked_sub(1) {
                    Some(left) => {
                        polls = left;
                        preparing.as_mut().poll(context).map(drop)
                    }
                    None => std::task::Poll::Ready(()),
                })
                .await;
            }
            Happening::Return(index) => commit = commits[index % commits.len()].clone(),
        }
        let clone = format!(
            "rm -rf ~/clone; git clone -qn . ~/clone; cd ~/clone; git checkout -q {commit}; sh install.sh"
        );
        let lease = prepared(&w, &pool, &commit).await;
        assert_eq!(
            w.sh_in(lease.root(), CONTENT),
            w.sh(&format!("{clone}; {CONTENT}")),
            "{:?}",
            &history[..=number]
        );
    }
}

#[test]
fn after_any_history_the_pool_gives_what_a_fresh_clone_does() {
    let happening = prop_oneof![
        3 => prop::sample::select(COMMITS).prop_map(Happening::Commit),
        3 => prop::sample::select(CHECKS).prop_map(Happening::Check),
        1 => (1..30usize).prop_map(Happening::Cancel),
        1 => (0..8usize).prop_map(Happening::Return),
    ];
    let config = Config {
        cases: 5,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let outcome = TestRunner::new(config).run(&prop::collection::vec(happening, 10), |history| {
        runtime.block_on(live_through(history));
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn setup_and_incremental_work_are_reused_and_are_no_part_of_the_work() {
    let w = shop();
    let pool = w.pool();
    let lease = prepared(&w, &pool, &w.head()).await;
    lease.run(CHECKS[0], None, OnFailure::Believe).await.unwrap();
    assert_eq!(w.work_in(lease.worktree()).await, [""; 0]);
    w.sh("echo new | tee src/a.txt src/new.txt; git add -A; git commit -qm Source");
    lease.prepare(&w.head()).await.unwrap();
    assert_eq!(
        w.sh_in(lease.root(), "cat ~/.cache/installs; find target -type f"),
        "run\ntarget/debug/deps/lib.o"
    );
}

#[tokio::test]
async fn setup_follows_files_that_it_only_tests_for_and_those_that_are_included() {
    let w = shop();
    let script = "[ ! -f conf/flag ] || touch build/flag; [ ! -x conf/tool ] || touch build/tool; cp x.log build";
    w.sh(&format!("echo '{script}' >> install.sh; mkdir conf; touch conf/flag conf/tool; echo a > x.log; echo x.log > .worktreeinclude"));
    let pool = w.pool();
    for (change, made) in [
        ("true", "a.proto\nflag\nx.log\na"),
        ("rm conf/flag", "a.proto\nx.log\na"),
        ("chmod +x conf/tool", "a.proto\ntool\nx.log\na"),
        ("echo bb > x.log", "a.proto\ntool\nx.log\nbb"),
    ] {
        w.sh(&format!("{change}; git add -A; git commit -q --allow-empty -m Next"));
        let lease = prepared(&w, &pool, &w.head()).await;
        assert_eq!(w.sh_in(lease.root(), "ls build; cat build/x.log"), made, "{change}");
    }
}

#[tokio::test]
async fn what_setup_does_to_tracked_files_is_there_for_every_check() {
    let w = shop();
    let lease = prepared(&w, &w.pool(), &w.head()).await;
    let look = "cat client.txt; git status --porcelain --untracked-files=no | cut -c2-";
    let expected = "0\n0\nM client.txt\nD obsolete.txt";
    assert_eq!(w.sh_in(lease.root(), look), expected);
    w.sh_in(lease.root(), "echo edited | tee client.txt > obsolete.txt");
    lease.undo_edits(&w.head()).await.unwrap();
    assert_eq!(w.sh_in(lease.root(), look), expected);
    lease.prepare(&w.head()).await.unwrap();
    assert_eq!(w.sh_in(lease.root(), look), expected);
    assert_eq!(w.sh("cat ~/.cache/installs"), "run");
}

#[tokio::test]
async fn what_setup_did_is_work_only_once_a_worker_changes_it() {
    let w = shop();
    let workspace = w.pool().claim(installing(&w, 1), Holder(1)).await.unwrap();
    workspace.prepare(&w.head()).await.unwrap();
    for (script, work) in [
        ("git add -A; git commit -qm All", &[][..]),
        ("echo mine >> client.txt", &["M client.txt"]),
        ("git add -f shop.egg-info", &["M client.txt", "A shop.egg-info/PKG-INFO"]),
    ] {
        w.sh_in(workspace.root(), script);
        assert_eq!(w.work_in(workspace.worktree()).await, work, "{script}");
    }
}

#[tokio::test]
async fn setup_overwrites_an_edit_to_its_output_and_may_write_beside_included_files() {
    let w = shop();
    let script = "cp api.schema src/client; echo key >> local/env; echo made > local/made";
    w.sh(&format!("echo '{script}' > install.sh; cp api.schema src/client; echo local | tee -a .gitignore > .worktreeinclude; mkdir local; echo mine > local/env"));
    let pool = w.pool();
    for change in ["true", "echo by hand > src/client", "echo new > src/a.txt"] {
        w.sh(&format!("{change}; git add -A; git commit -qm Next"));
        let lease = prepared(&w, &pool, &w.head()).await;
        let found = w.sh_in(lease.root(), "cat src/client local/env local/made");
        assert_eq!(found, "0\nmine\nkey\nmade", "{change}");
    }
}

#[tokio::test]
async fn of_a_cache_only_what_the_projects_own_programs_had_a_hand_in_goes() {
    let w = shop();
    let lease = prepared(&w, &w.pool(), &w.head()).await;
    let build = "mkdir -p target/debug; cd target/debug; mkdir -p deps build/shop-1 build/shop-2/out build/zip-3 build/zip-4/out
        echo 'x: build.rs' > build/shop-1/build_script_build-1.d; echo 'x: src/lib.rs' > deps/shop-5.d
        echo 'x: /h/registry/src/i/zip/lib.rs' | tee build/zip-3/build_script_build-3.d > deps/zip-6.d
        touch build/shop-2/out/own.o build/zip-4/out/zip.o deps/shop-5.o deps/zip-6.o";
    for (change, left) in [
        ("echo new > src/lib.rs", "zip.o\nshop-5.o\nzip-6.o"),
        ("echo new > src/schema.sql", "zip.o\nzip-6.o"),
    ] {
        w.sh_in(lease.root(), build);
        w.sh(&format!("{change}; git add -A; git commit -qm Next"));
        lease.prepare(&w.head()).await.unwrap();
        assert_eq!(w.sh_in(lease.root(), "find target -name '*.o' | sort | sed 's,.*/,,'"), left);
    }
}

#[tokio::test]
async fn cargo_builds_on_nothing_that_its_script_made_from_a_deleted_file() {
    let w = shop();
    let script = r#"fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        for file in std::fs::read_dir("proto").unwrap().flatten() {
            std::fs::copy(file.path(), out.join(file.file_name())).unwrap();
        }
    }"#;
    let source = r#"pub const A: &str = include_str!(concat!(env!("OUT_DIR"), "/a.proto"));"#;
    let manifest = "[package]\nname = 'shop'\nedition = '2021'\n[workspace]";
    for (name, text) in [("build.rs", script), ("src/lib.rs", source), ("Cargo.toml", manifest)] {
        std::fs::write(w.cwd.join(name), text).unwrap();
    }
    let pool = w.pool();
    for (change, builds) in
        [("true", true), ("echo 1 > proto/b.proto", true), ("rm proto/a.proto", false)]
    {
        w.sh(&format!("{change}; git add -A; git commit -qm Next"));
        let lease = prepared(&w, &pool, &w.head()).await;
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["check", "--offline", "--target-dir", "target"]).current_dir(lease.root());
        let said = String::from_utf8(cargo.output().unwrap().stderr).unwrap();
        assert!(said.contains(if builds { "Finished" } else { "couldn't read" }), "{said}");
    }
}

#[tokio::test]
async fn an_edit_to_a_linked_package_stays_in_the_workspace() {
    let w = shop();
    w.sh("echo old > ~/.cache/dep; mkdir node_modules; ln ~/.cache/dep node_modules/dep");
    let inventory = Inventory::take(&w.cwd, &["node_modules".into()]).unwrap();
    assert!(inventory.has_unchanged(&w.cwd, "node_modules/dep".as_ref()));
    assert_eq!(w.sh("echo new >> node_modules/dep; cat ~/.cache/dep"), "old");
}

#[tokio::test]
async fn a_file_committed_before_its_attribute_is_no_change() {
    let w = World::new();
    w.sh("printf 'a\\r\\n' > run.bat; git add -A; git commit -qm Dos; echo '*.bat text' > .gitattributes; git add .gitattributes; git commit -qm Text");
    let tree = w.worktree("a").await;
    w.sh_in(tree.path(), "touch run.bat");
    assert_eq!(w.work_in(&tree).await, [""; 0]);
}

#[tokio::test]
async fn attributes_that_are_deleted_no_longer_apply() {
    let w = World::new();
    let plain = w.head();
    w.sh("echo '*.txt text eol=crlf' > .gitattributes; git add -A; git commit -qm Dos");
    let tree = w.worktree("a").await;
    tree.reset(&plain, Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), "git ls-files --eol src/a.txt | grep -o 'w/[a-z]*'"), "w/lf");
}

#[tokio::test]
async fn what_the_work_adds_outside_a_sparse_cone_is_checked_out() {
    let w = World::new();
    let work = w.commit_of("mkdir web; echo new | tee web/app.js > docs/new.md");
    w.sh("git sparse-checkout set --sparse-index src");
    let tree = w.worktree("a").await;
    tree.reset(&work, Keep::nothing()).await.unwrap();
    assert_eq!(w.sh_in(tree.path(), "find web docs -type f"), "web/app.js\ndocs/new.md");
    assert_eq!(tree.tree_now().await.unwrap(), w.repo().tree_of(&work).unwrap());
}

/// Runs `first` until `second` has run once beside it, and returns how `second` ended in the end.
async fn beside(w: &World, first: &str, second: &str) -> (Exit, String) {
    let pool = w.pool();
    let one = prepared(w, &pool, &w.head()).await;
    let other = prepared(w, &pool, &w.head()).await;
    let first = format!(
        "{first}; touch ~/.cache/begun; until [ -e ~/.cache/ran ]; do sleep 0.02; done; sleep 0.5"
    );
    let second = format!(
        "until [ -e ~/.cache/begun ]; do sleep 0.02; done; echo run >> ~/.cache/runs; trap 'touch ~/.cache/ran' EXIT; {second}"
    );
    let both = async {
        tokio::join!(
            one.run(&first, None, OnFailure::Believe),
            other.run(&second, None, OnFailure::RetryAlone)
        )
    };
    let (_, ended) = tokio::time::timeout(Duration::from_secs(120), both).await.unwrap();
    (ended.unwrap().exit, w.sh("wc -l < ~/.cache/runs").trim().to_owned())
}

#[tokio::test]
async fn a_run_is_made_again_alone_only_if_it_was_disturbed() {
    let passed = |runs: &str| (Exit::Code(0), runs.to_owned());
    assert_eq!(beside(&shop(), "true", "true").await, passed("1"));
    assert_eq!(beside(&shop(), "true", "test -e ~/.cache/ran").await, passed("2"));

    let mut w = shop();
    w.sh("mkdir ~/scratch");
    w.env.set("TMPDIR", w.root.join("scratch"));
    let write = "echo $$ > \"$TMPDIR/result.txt\"";
    assert_eq!(beside(&w, write, write).await, passed("2"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_run_that_another_workspaces_server_answered_does_not_count() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let connect = format!("(echo > /dev/tcp/127.0.0.1/{port}) 2>/dev/null");
    let serve = format!(
        "python3 -m http.server -b 127.0.0.1 {port} & until {connect}; do sleep 0.02; done"
    );
    assert_eq!(beside(&shop(), &serve, &connect).await, (Exit::Code(1), "2".to_owned()));
}
