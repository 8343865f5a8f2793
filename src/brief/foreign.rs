//! Texts that are not plainly briefs. They are refused by kind, and the Advisor can rewrite them.

use regex::regex;
use serde_json::Value;

use super::Brief;
use super::labels::Section::{DoneWhen, Packet, ToDo};
use super::labels::Weight::{Loose, Main, Plain};
use super::outline::OutlinedBlock;

/// What is left of a text of this kind: an error, and nothing to act on.
pub(super) fn refuse(read: Brief, kind: &str) -> Brief {
    let message = format!(
        "this is {kind}, and a brief is Markdown with a title and a Done when; \
         `briefdeck plan FILE` has the Advisor draft briefs from it"
    );
    Brief { is_foreign: true, ..read.refused(&message) }
}

/// The request with which the Advisor turns any text into briefs.
pub fn request_for_briefs(name: &str, text: &str) -> String {
    format!(
        "Turn {name} into briefs.\n\nLeave out what it marks as done. A step that is manual, or that \
         touches live data, is never a check. Keep held-out checks under Held out. This is its text:\n\n{}",
        super::block(text)
    )
}

/// The format of a text that is data, whatever its keys are called.
pub(super) fn data_format(text: &str) -> Option<&'static str> {
    let mut lines = text.lines().map(str::trim_end);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#') && *line != "---")?;
    let start = text.trim_start();
    let is_json = start.starts_with('{') && !start.starts_with("{{")
        || start.starts_with('[') && serde_json::from_str::<Value>(text).is_ok();
    if text.contains("\n## ") {
        // To YAML and TOML, headings are comments.
        None
    } else if is_json {
        Some("JSON")
    } else if first.contains(['=', '[']) && text.parse::<toml::Table>().is_ok() {
        Some("TOML")
    } else {
        // Front matter with a brief below it has a line of dashes after its keys.
        let may_be_yaml = first.contains(':') && !lines.any(|line| line == "---");
        (may_be_yaml
            && regex!(r"^(- )?[a-z_][\w-]*:( |$)").is_match(first)
            && serde_saphyr::from_str::<Value>(text).is_ok())
        .then_some("YAML")
    }
}

/// The kind of a document, unless it is a plan's task or has a brief's sections.
pub(super) fn document_kind(placed: &[OutlinedBlock], has_scope: bool) -> Option<&'static str> {
    let is_checklist = placed.iter().filter(|one| one.block.has_checkbox()).count() > 1;
    let is_of_a_brief = |one: &OutlinedBlock| {
        let is_to_do = one.starts(ToDo, Main) || has_scope && one.starts_work(Plain);
        one.starts(DoneWhen, Plain)
            || one.starts(Packet, Loose)
            || one.is_task()
            || is_to_do && !is_checklist
    };
    if placed.iter().any(is_of_a_brief) {
        None
    } else if is_checklist {
        Some("a checklist")
    } else if placed.iter().any(|one| one.block.level().is_some()) {
        Some("a document with no Done when")
    } else {
        Some("plain text")
    }
}
