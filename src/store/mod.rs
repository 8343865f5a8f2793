//! Current state and its history, in SQLite.
