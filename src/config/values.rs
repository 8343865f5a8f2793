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
