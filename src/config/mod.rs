//! Settings: TOML in, typed values and diagnostics out.
