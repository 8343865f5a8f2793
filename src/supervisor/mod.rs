//! The background process: socket, start, stop and recovery.
