//! The request API as tools for an outside Advisor.
