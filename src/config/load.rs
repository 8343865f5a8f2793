//! Reading the settings files and laying one over the other.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{Error, PATH, Settings};

impl Settings {
    /// Reads the repository's settings over the user's. Neither file has to exist.
    pub fn load(checkout: &Path, user_config_dir: Option<&Path>) -> Result<Self, Error> {
        let user = user_config_dir.map(|folder| folder.join("briefdeck/config.toml"));
        let mut settings = Self::default();
        for path in user.into_iter().chain([checkout.join(PATH)]) {
            let unreadable = |reason| Error::Unreadable { path: path.clone(), reason };
            let bytes = match std::fs::read(&path) {
                Ok(bytes) => bytes,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => return Err(unreadable(error.to_string())),
            };
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
            if malformed {
                return Err(unreadable("it is not UTF-8; save it as UTF-8".into()));
            }
            settings = settings.under(&text, &path)?;
        }
        Ok(settings)
    }

    /// These settings with one file laid over them. They were valid, so any error is the file's.
    fn under(&self, text: &str, path: &Path) -> Result<Self, Error> {
        let unreadable = |reason| Error::Unreadable { path: path.into(), reason };
        let invalid = |error: toml::de::Error, file: Option<&DeTable>| {
            let at = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
            let message = match file {
                Some(file) => explain(error.message(), &key_at(file, at)),
                None => explain_syntax(error.message(), text.lines().nth(line - 1).unwrap_or("")),
            };
            Error::Invalid { path: path.into(), line, message }
        };

        let file = DeTable::parse(text).map_err(|error| invalid(error, None))?;
        let below = toml::to_string(self).map_err(|error| unreadable(error.to_string()))?;
        let mut merged = DeTable::parse(&below).map_err(|error| unreadable(error.to_string()))?;
        merge(merged.get_mut(), file.get_ref().clone());
        let mut settings = Self::deserialize(Deserializer::from(merged))
            .map_err(|error| invalid(error, Some(file.get_ref())))?;

        // A model chosen for one agent means nothing to the agent that this file puts in its place.
        for (name, tier) in &mut settings.tiers {
            let old_agent = self.tiers.get(name).and_then(|old| old.agent.as_ref());
            let moved = old_agent
                .or(self.agent.as_ref())
                .is_some_and(|old| Some(old) != tier.agent.as_ref().or(settings.agent.as_ref()));
            let own = file.get_ref().get("tiers").and_then(|all| all.get_ref().get(name.as_str()));
            if moved && own.and_then(|own| own.get_ref().get("model")).is_none() {
                tier.model = None;
            }
        }
        Ok(settings)
    }
}

/// Lays `above` over `below`: tables key by key, anything else whole. Positions are `above`'s.
fn merge<'i>(below: &mut DeTable<'i>, above: DeTable<'i>) {
    for (key, value) in above {
        let span = value.span();
        let value = match (below.remove(&key).map(Spanned::into_inner), value.into_inner()) {
            (Some(DeValue::Table(mut old)), DeValue::Table(new)) => {
                merge(&mut old, new);
                DeValue::Table(old)
            }
            (_, value) => value,
        };
        below.insert(key, Spanned::new(span, value));
    }
}

/// The innermost key whose name or value is at this offset, with the tables that lead to it.
fn key_at(table: &DeTable, at: usize) -> Vec<String> {
    for (key, value) in table {
        let mut path = value.get_ref().as_table().map_or_else(Vec::new, |inner| key_at(inner, at));
        if !path.is_empty() || key.span().contains(&at) || value.span().contains(&at) {
            path.insert(0, key.get_ref().to_string());
            return path;
        }
    }
    Vec::new()
}

/// Puts serde's message in a user's words. Its `quoted` parts are what was found, then what is known.
fn explain(message: &str, path: &[String]) -> String {
    let key = path.join(".");
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let (Some((found, known)), true) = (quoted.split_first(), message.starts_with("unknown "))
    else {
        return format!("`{key}`: {message}");
    };
    let near = similar::get_close_matches(found.to_lowercase().as_str(), known, 1, 0.6);
    let advice = match near.first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of {}", known.join(", ")),
    };
    if message.starts_with("unknown variant") {
        format!("`{key}` cannot be `{found}`; {advice}")
    } else if path.len() > 1 && is_top_level(found) {
        format!("unknown key `{key}`; move `{found}` above the first [table] of the file")
    } else {
        format!("unknown key `{key}`; {advice}")
    }
}

fn is_top_level(key: &str) -> bool {
    serde_json::to_value(Settings::default()).is_ok_and(|all| all.get(key).is_some())
}

fn explain_syntax(message: &str, line: &str) -> String {
    let cause = if line.contains(['“', '”', '‘', '’']) {
        "; replace the curly quotes with straight ones"
    } else if line.contains(['\u{a0}', '\u{3000}', '\u{200b}']) {
        "; replace the no-break or other special spaces with plain ones"
    } else if line.starts_with("```") {
        "; remove the Markdown fence"
    } else {
        ""
    };
    // Only the key is quoted: a value could be a secret.
    match line.split_once('=') {
        Some((key, _)) => format!("`{}`: {message}{cause}", key.trim().escape_debug()),
        None => format!("{message}{cause}"),
    }
}
