//! Tests of roles, prompts and reports.
