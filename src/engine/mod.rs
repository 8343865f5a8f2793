//! Scheduling, attempts, drafts and the landing queue: the only writer of state.
