//! Real processes, started and ended.

use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

const LONG: Duration = Duration::from_secs(60);

/// Prints the numbers of three descendants that are hard to find or to end.
const SCATTER: &str = "trap '' TERM HUP; sleep 600 & echo $!; \
    (set -m; sleep 600 & echo $!); (set -m; env -i /bin/sleep 600 & echo $!)";

fn spec(folder: &Path, text: &str) -> Spec {
    let (cwd, owner) = (folder.to_owned(), Owner::of(folder));
    Spec { argv: script(text), cwd, env: Env::current(), owner, confinement: None }
}

fn log(folder: &Path) -> Log {
    Log::create(folder.join("log"), Pulse::default()).unwrap()
}

async fn scattered(folder: &Path) -> (Tree, Vec<i32>) {
    let Piped { tree, stdout, .. } = spec(folder, &format!("{SCATTER}; wait")).piped().unwrap();
    let mut lines = BufReader::new(stdout).lines();
    let mut pids = Vec::new();
    while pids.len() < 3 {
        pids.push(lines.next_line().await.unwrap().unwrap().parse().unwrap());
    }
    (tree, pids)
}

fn running(pids: &[i32]) -> usize {
    pids.iter().filter_map(|&pid| table::find(pid)).count()
}

async fn until_gone(pids: &[i32]) {
    let gone = async {
        while running(pids) > 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(LONG, gone).await.unwrap();
}

#[tokio::test]
async fn a_run_has_no_input_and_logs_both_streams_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let log = log(folder.path());
    let spec = spec(folder.path(), "cat; echo out; echo err >&2; echo end > /dev/stdout; exit 3");
    assert_eq!(run(spec, &log, LONG).await.unwrap().exit, Exit::Code(3));
    assert_eq!(tail(log.path(), 99).unwrap(), "out\nerr\nend\n");
}

#[tokio::test]
async fn a_time_limit_a_signal_and_a_missing_program_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let (at, log) = (folder.path(), log(folder.path()));
    let outcome = run(spec(at, "sleep 600"), &log, Duration::from_millis(20)).await.unwrap();
    assert_eq!(outcome.exit, Exit::TimedOut);
    assert_eq!(run(spec(at, "kill -9 $$"), &log, LONG).await.unwrap().exit, Exit::Signal(9));
    let missing = Spec { argv: vec!["no-such-program".into()], ..spec(at, "") };
    assert!(run(missing, &log, LONG).await.unwrap_err().to_string().contains("no-such-program"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn when_the_root_exits_its_descendants_end_and_a_neighbour_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let (_neighbour, neighbours) = scattered(folder.path()).await;
    let log = log(folder.path());
    let text = format!("{SCATTER}; (env -i setsid sleep 600 & echo $!)");
    assert_eq!(run(spec(folder.path(), &text), &log, LONG).await.unwrap().exit, Exit::Code(0));
    let pids: Vec<_> =
        tail(log.path(), 99).unwrap().lines().map(|it| it.parse().unwrap()).collect();
    assert_eq!((pids.len(), running(&pids), running(&neighbours)), (4, 0, 3));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_a_tree_kills_it() {
    let folder = tempfile::tempdir().unwrap();
    let (tree, pids) = scattered(folder.path()).await;
    assert_eq!(running(&pids), 3);
    drop(tree);
    until_gone(&pids).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_owner_knows_and_sweeps_its_own_processes_only() {
    let (here, there) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (_left, ours) = scattered(here.path()).await;
    let (_other, theirs) = scattered(there.path()).await;
    let owner = Owner::of(here.path());
    assert!(ours.iter().all(|&pid| is_ours(pid, &owner)));
    assert!(!is_ours(std::os::unix::process::parent_id().cast_signed(), &owner));
    sweep(&owner);
    until_gone(&ours).await;
    assert_eq!(running(&theirs), 3);
}

#[tokio::test]
async fn a_process_gets_to_clean_up_before_it_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let text = "trap 'touch cleaned; exit' TERM; sleep 600 & echo; wait";
    let Piped { mut tree, stdout, .. } = spec(folder.path(), text).piped().unwrap();
    BufReader::new(stdout).lines().next_line().await.unwrap();
    tree.end().await;
    assert!(folder.path().join("cleaned").exists());
}

#[tokio::test]
async fn a_terminal_takes_keys_and_a_size_and_loses_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let log = log(folder.path());
    let spec = spec(folder.path(), "read name; seq 50000; echo $name $(stty size)");
    let (mut tree, terminal) = spec.on_terminal(Keyboard::Terminal).unwrap();
    terminal.resize(11, 77).unwrap();
    terminal.write(b"typed\r").await.unwrap();
    terminal.log_during(&log, tree.wait()).await.unwrap();
    let text = tail(log.path(), 1 << 20).unwrap();
    assert_eq!((text.lines().count(), text.lines().last()), (50_002, Some("typed 11 77")));
}

#[tokio::test]
async fn a_terminal_answers_where_its_cursor_is() {
    let folder = tempfile::tempdir().unwrap();
    let spec = spec(folder.path(), r"stty raw -echo; printf '\033[6n'; head -c 6 > answer");
    let (mut tree, terminal) = spec.on_terminal(Keyboard::Terminal).unwrap();
    terminal.log_during(&log(folder.path()), tree.wait()).await.unwrap();
    assert_eq!(std::fs::read(folder.path().join("answer")).unwrap(), b"\x1b[1;1R");
}
