//! How single values are read. They are judged here, so that an error carries their position.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// One string, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
#[schemars(inline)]
pub(super) enum List {
    One(String),
    Many(Vec<String>),
}

impl From<List> for Vec<String> {
    fn from(list: List) -> Self {
        match list {
            List::One(one) if one.is_empty() => Vec::new(),
            List::One(one) => vec![one],
            List::Many(many) => many,
        }
    }
}

pub(super) fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    List::deserialize(from).map(Vec::from)
}

/// Paths and globs. One that could match nothing would protect nothing, in silence.
pub(super) fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let globs = list(from)?;
    let fault = globs.iter().find_map(|glob| Some(format!("`{glob}`: {}", glob_fault(glob)?)));
    fault.map_or(Ok(globs), |fault| Err(Error::custom(fault)))
}

fn glob_fault(glob: &str) -> Option<String> {
    if glob.starts_with(['/', '!']) || glob.starts_with("../") {
        return Some(
            "write it from the top of the repository, with no `/`, `..` or `!` first".into(),
        );
    }
    match globset::Glob::new(glob).err()?.kind() {
        // A route's folder, such as `[user-id]`, is a plain name while no wildcard is beside it.
        globset::ErrorKind::InvalidRange(..) if !glob.contains(['*', '?', '{']) => None,
        kind => Some(kind.to_string()),
    }
}

pub(super) fn lists<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<String, Vec<String>>, D::Error> {
    let lists = BTreeMap::<String, List>::deserialize(from)?;
    Ok(lists.into_iter().map(|(name, list)| (name, list.into())).collect())
}

/// A program and its arguments: a list, or one string split as a shell would.
pub(super) fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    match List::deserialize(from)? {
        List::One(line) => shlex::split(&line).ok_or_else(|| Error::custom("a quote is left open")),
        List::Many(words) => Ok(words),
    }
}

pub(super) fn repository<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    text_that(from, super::is_repository, r#"expected "owner/name", with no host"#)
}

pub(super) fn site<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let is_address = |text: &str| text.starts_with("https://") || text.starts_with("http://");
    text_that(from, is_address, r#"expected an address that starts with "https://""#)
}

/// Text of some form. A blank counts as unset.
fn text_that<'de, D: Deserializer<'de>>(
    from: D,
    fits: impl Fn(&str) -> bool,
    expected: &str,
) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(from)?.unwrap_or_default().trim() {
        "" => Ok(None),
        text if fits(text) => Ok(Some(text.to_owned())),
        _ => Err(Error::custom(expected)),
    }
}

pub(super) fn at_least_one<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    let number = u32::deserialize(from).ok().filter(|number| *number > 0);
    number.ok_or_else(|| Error::custom("expected a whole number of 1 or more, without quotes"))
}

pub(super) fn dollars<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let amount = Option::<f64>::deserialize(from).ok();
    amount
        .filter(|amount| amount.is_none_or(|amount| amount.is_finite() && amount >= 0.0))
        .ok_or_else(|| Error::custom("expected dollars as a plain number, such as 2.50"))
}

pub(super) mod duration {
    use std::time::Duration;

    use jiff::SignedDuration;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    /// Longer limits are slips, and could overflow a deadline.
    const LONGEST: Duration = Duration::from_hours(24 * 365);

    pub fn serialize<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
        let duration = SignedDuration::try_from(*duration).map_err(ser::Error::custom)?;
        to.collect_str(&format_args!("{duration:#}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        let text = String::deserialize(from).unwrap_or_default().trim().to_lowercase();
        let duration = text.parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok());
        duration.filter(|time: &Duration| !time.is_zero() && *time <= LONGEST).ok_or_else(|| {
            de::Error::custom(r#"expected a time with its unit, such as "90s", "45m" or "2h""#)
        })
    }
}

pub fn yes() -> bool {
    true
}
