//! Descendants that are hard to find. Only on Linux does the mark outlast a cleared environment.

use super::*;

/// Prints the numbers of three descendants that are hard to find or to end.
const SCATTER: &str = "trap '' TERM HUP; sleep 600 & echo $!; \
    (set -m; sleep 600 & echo $!); (set -m; env -i /bin/sleep 600 & echo $!)";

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

#[tokio::test]
async fn dropping_a_tree_kills_it() {
    let folder = tempfile::tempdir().unwrap();
    let (tree, pids) = scattered(folder.path()).await;
    assert_eq!(running(&pids), 3);
    drop(tree);
    until_gone(&pids).await;
}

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
