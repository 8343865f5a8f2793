//! The manual agrees with the code: its reference pages are generated, and its examples are read.

mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use briefdeck::config::{self, Settings};
use briefdeck::{brief, cli, tui};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const UPDATE: &str = "BRIEFDECK_UPDATE_DOCS=1 cargo test --test e2e docs::";

/// In a page, what follows this line is generated. What comes before it is written by hand.
const MARK: &str = "<!-- Generated from the code by `cargo test`; see tests/e2e/docs.rs. -->\n\n";

#[test]
fn the_reference_pages_are_up_to_date() {
    let generated = [
        ("commands.md", reference::commands()),
        ("settings.md", reference::settings()),
        ("keys.md", tui::key_reference()),
        ("config.schema.json", config::schema()),
    ];
    for (name, text) in generated {
        let path = Path::new(ROOT).join("docs").join(name);
        let old = fs::read_to_string(&path).unwrap_or_default();
        let new = match old.split_once(MARK) {
            Some((by_hand, _)) => format!("{by_hand}{MARK}{text}"),
            None => text,
        };
        if std::env::var_os("BRIEFDECK_UPDATE_DOCS").is_some() {
            fs::write(path, new).unwrap();
        } else {
            assert!(old == new, "docs/{name} is out of date. Run: {UPDATE}");
        }
    }
}

#[test]
fn every_example_of_a_brief_can_be_delegated() {
    let briefs = examples("markdown").into_iter().filter(|(_, text)| {
        ["Done when", "완료 기준", "Verification:", "Run:"].iter().any(|word| text.contains(word))
    });
    let read: Vec<_> = briefs.map(|(page, text)| (page, brief::read(&text))).collect();
    assert!(!read.is_empty());
    for (page, briefs) in read {
        for brief in briefs {
            assert!(
                brief.errors().next().is_none() && !brief.checks.is_empty(),
                "{page}: {brief:#?}"
            );
        }
    }
}

#[test]
fn every_example_of_settings_loads() {
    let checkout = tempfile::tempdir().unwrap();
    fs::create_dir(checkout.path().join(".briefdeck")).unwrap();
    // An example of another program's file names that file in its first line.
    let is_ours = |text: &str| !text.starts_with("# ~/.codex") && !text.starts_with("# .codex");
    let is_theme = |page: &str, text: &str| page.contains("theme") || text.contains("themes/");
    for (page, text) in examples("toml") {
        if is_ours(&text) && !is_theme(&page, &text) {
            fs::write(checkout.path().join(config::PATH), &text).unwrap();
            Settings::load(checkout.path(), None).unwrap_or_else(|error| panic!("{page}: {error}"));
        }
    }
}

#[test]
fn every_example_of_a_command_parses() {
    for (page, text) in [examples("sh"), examples("console")].concat() {
        for line in text.replace("\\\n", "").lines() {
            let words = shlex::split(line.trim_start_matches("$ ")).unwrap_or_default();
            let commands = words.split(|word| ["|", "&&", "||"].contains(&word.as_str()));
            for command in
                commands.filter(|words| words.first().is_some_and(|it| it == "briefdeck"))
            {
                let words = command.iter().take_while(|word| !word.starts_with(['>', '<']));
                if let Err(error) = cli::definition().try_get_matches_from(words) {
                    assert!(!error.use_stderr(), "{page}: {line}\n{error}");
                }
            }
        }
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = page.parent().unwrap().join(dest_url.split('#').next().unwrap());
                assert!(dest_url.contains(':') || file.exists(), "{}: {dest_url}", page.display());
            }
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let docs =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension() == Some("md".as_ref()));
    docs.chain([Path::new(ROOT).join("README.md")]).collect()
}

/// Each fenced block in a language, with the name of its page.
fn examples(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in pages() {
        let name = page.file_name().unwrap().display().to_string();
        let text = fs::read_to_string(&page).unwrap();
        let mut events = Parser::new(&text);
        while let Some(event) = events.next() {
            if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language.into()))) {
                let body = events.by_ref().map_while(|event| match event {
                    Event::Text(text) => Some(text.into_string()),
                    _ => None,
                });
                found.push((name.clone(), body.collect()));
            }
        }
    }
    found
}
