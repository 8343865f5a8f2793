//! Agent adapters: each speaks one program's protocol and reports the same activity.
