//! Text on its way to or from GitHub, where some words have effects.

use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Regex, regex};

/// GitHub refuses a body of more than 65,536 characters.
const LONGEST_BODY: usize = 65_000;

/// A closing keyword, whatever punctuation or markup follows it, and a reference to an issue.
fn closing() -> &'static Regex {
    regex!(
        r"(?xi) ( (?:\b|_) (?: close[sd]? | fix(?:e[sd])? | resolve[sd]? ) )
                ( [\s:*_~\[(<]* )
                ( (?:[\w.-]+/[\w.-]+)? \#\d+ | GH-\d+ | https?://\S+/(?:issues|pull)/\d+ )"
    )
}

/// The same text, but closing no issue from a commit or a pull request.
pub fn defused(text: &str) -> String {
    closing().replace_all(text, "$1 issue$2$3").into_owned()
}

/// The issues of this repository that a pull request's body closes.
pub fn closed_by(body: &str) -> Vec<u64> {
    let found = closing().captures_iter(body);
    found.filter_map(|parts| parts[3].strip_prefix('#')?.parse().ok()).sorted().dedup().collect()
}

pub(super) fn fitted(mut body: String) -> String {
    if let Some((end, _)) = body.char_indices().nth(LONGEST_BODY) {
        body.truncate(end);
        body.push_str("\n\n[Cut here to fit GitHub's limit.]");
    }
    body
}

/// A label or a login as one part of an address.
pub(super) fn encoded(part: &str) -> String {
    utf8_percent_encode(part, &const { NON_ALPHANUMERIC.remove(b'-').remove(b'_') }).to_string()
}

/// `owner/name` from a remote's address, if that is on `host`.
pub fn repository_at<'a>(url: &'a str, host: &str) -> Option<&'a str> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let found = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_matches('/');
    let on_host = found.strip_prefix("ssh.").unwrap_or(found).eq_ignore_ascii_case(host);
    on_host.then(|| path.strip_suffix(".git").unwrap_or(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_keywords_lose_their_effect() {
        for (text, after) in [
            ("Fixes #12, and CLOSED: #3", "Fixes issue #12, and CLOSED issue: #3"),
            ("resolve\nacme/shop#4", "resolve issue\nacme/shop#4"),
            ("**fix** [GH-5]", "fix issue** [GH-5]"),
            (
                "closes https://github.com/a/b/issues/6",
                "closes issue https://github.com/a/b/issues/6",
            ),
            ("[#7] Fix the prefix #8", "[#7] Fix the prefix #8"),
        ] {
            assert!(defused(text).ends_with(after), "{}", defused(text));
            assert!(closed_by(&defused(text)).is_empty());
        }
        assert_eq!(closed_by("Closes #2\nCloses #1\nfixes #2, fixes a/b#3, see #4"), [1, 2]);
    }

    #[test]
    fn a_long_body_is_cut_by_characters() {
        assert_eq!(fitted("한".repeat(LONGEST_BODY)).chars().count(), LONGEST_BODY);
        assert!(fitted("한".repeat(70_000)).chars().count() <= 65_536);
    }

    #[test]
    fn a_remote_names_a_repository_only_on_the_host() {
        for url in [
            "git@github.com:acme/shop.git",
            "https://user:secret@github.com/acme/shop/",
            "ssh://git@ssh.github.com:443/acme/shop.git",
        ] {
            assert_eq!(repository_at(url, "github.com"), Some("acme/shop"));
        }
        assert_eq!(repository_at("git@gitlab.com:acme/shop.git", "github.com"), None);
        assert_eq!(repository_at("/srv/acme/shop", "github.com"), None);
        assert!(!["shop", "a/b/c", "../b", "a/b?c"].into_iter().any(crate::config::is_repository));
    }
}
