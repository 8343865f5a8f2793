//! Running the program that makes a request.

use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Error, Result};
use crate::process::Env;

/// How long one request may take.
const LIMIT: Duration = Duration::from_secs(120);

/// Whatever is long or secret belongs in `input`: anyone on the machine can read `args`.
pub(super) async fn run(
    name: &str,
    args: &[&str],
    env: &Env,
    input: &[u8],
    stdout: Stdio,
) -> Result<Output> {
    let missing = || Error::Unavailable(format!("`{name}` is not on the PATH. Install it."));
    let mut command = Command::new(env.which(name).ok_or_else(missing)?);
    command.args(args).current_dir("/").env_clear().envs(env.iter()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped());
    let failed = |cause| Error::Unavailable(format!("Cannot run `{name}`: {cause}."));
    let mut child = command.spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // If the program stops reading, its exit status says why.
            let _ = stdin.write_all(input).await;
        }
    };
    let exchange = async { tokio::join!(feed, child.wait_with_output()).1 };
    let output = tokio::time::timeout(LIMIT, exchange).await;
    output.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(failed)
}

/// What the program said of its own failure.
pub(super) fn complaint(output: &Output) -> String {
    crate::process::plain(output.stderr.trim_ascii())
}
