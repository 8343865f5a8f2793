//! Tests of the brief reader.
