//! From a snapshot to evidence.
