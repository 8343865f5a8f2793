//! The task state machine, and the types for activity, evidence and verdicts.
