//! Tests that drive the real program from outside. They are one binary, so that they link once.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a helper fails its test by panicking")]

mod agents;
mod batch;
mod cli;
mod cli_json;
#[cfg(target_os = "linux")]
mod confinement;
mod corpus;
mod day;
mod demo;
mod docs;
mod evidence;
mod exam;
mod gate;
mod harness;
mod inbox;
mod init;
mod landing;
mod layers;
#[cfg(target_os = "linux")]
mod limits;
mod main_loop;
mod mcp;
mod objections;
mod plan;
mod pull;
mod replies;
mod repositories;
mod review;
mod roles;
mod schedule;
mod scheduling;
mod screen;
mod screen_terminal;
mod scripts;
mod sealed;
mod ship;
#[cfg(target_os = "linux")]
mod survival;
mod upgrade;
#[cfg(target_os = "linux")]
mod wedges;
