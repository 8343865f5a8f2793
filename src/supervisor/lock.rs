//! One supervisor at a time, and knowing whether the last one ended well.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::net::UnixStream;

use crate::api::Home;

/// The kernel frees it however its holder ends. The file has a length only while it is held, or after a crash.
pub struct Lock {
    file: File,
    crashed: bool,
}

impl Lock {
    /// Waits while another supervisor is starting or stopping, and gives nothing once one is listening.
    pub async fn acquire(home: &Home, socket: &Path) -> io::Result<Option<Self>> {
        let file = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(home.state().join("lock"))?;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if UnixStream::connect(socket).await.is_ok() => {
                    return Ok(None);
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
        let crashed = file.metadata()?.len() > 0;
        // A length with no content takes no room on a full disk.
        file.set_len(1)?;
        Ok(Some(Self { file, crashed }))
    }

    pub fn crashed(&self) -> bool {
        self.crashed
    }

    pub fn release(self) {
        // At worst the next supervisor looks for leftovers in vain.
        self.file.set_len(0).ok();
    }
}
