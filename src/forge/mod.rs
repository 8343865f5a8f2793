//! GitHub and Jira.
