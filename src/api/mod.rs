//! The requests that every face sends, and the client that sends them.
