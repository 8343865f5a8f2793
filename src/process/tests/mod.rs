//! Real processes, started and ended.

#[cfg(target_os = "linux")]
mod descendants;

use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

const LONG: Duration = Duration::from_secs(60);

fn spec(folder: &Path, text: &str) -> Spec {
    let (cwd, owner) = (folder.to_owned(), Owner::of(folder));
    Spec { argv: script(text), cwd, env: Env::current(), owner, confinement: None }
}

fn log(folder: &Path) -> Log {
    Log::create(folder.join("log"), Pulse::default()).unwrap()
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
    let (mut tree, terminal) = spec.on_terminal(TerminalInput::Terminal).unwrap();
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
    let (mut tree, terminal) = spec.on_terminal(TerminalInput::Terminal).unwrap();
    terminal.log_during(&log(folder.path()), tree.wait()).await.unwrap();
    assert_eq!(std::fs::read(folder.path().join("answer")).unwrap(), b"\x1b[1;1R");
}
