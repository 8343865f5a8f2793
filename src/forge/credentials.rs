//! Keeping credentials from agents, and out of what is published.

use crate::process::Env;

const TOKENS: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    super::jira::TOKEN,
];

/// Words in the name of a variable whose value is never published.
const SECRET_WORDS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "CREDENTIAL"];

/// Shorter values, such as `true`, are ordinary words.
const SHORTEST_SECRET: usize = 8;

/// The environment for agents and checks, in which `gh` finds neither a token nor a login.
pub fn without_credentials(env: &Env) -> Env {
    let mut env = env.clone();
    TOKENS.iter().for_each(|name| env.remove(name));
    env.set("GH_CONFIG_DIR", "/nonexistent");
    env
}

/// Masks the environment's secrets, which a failing command or an agent may have printed.
pub(super) fn masked(text: &str, env: &Env) -> String {
    env.iter()
        .filter_map(|(name, value)| Some((name.to_str()?.to_uppercase(), value.to_str()?)))
        .filter(|(name, _)| SECRET_WORDS.iter().any(|word| name.contains(word)))
        .filter(|(_, value)| value.len() >= SHORTEST_SECRET)
        .fold(text.to_owned(), |text, (_, value)| text.replace(value, "***"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_other_values_are_not() {
        let env = Env::from_iter([
            ("npm_token", "0123456789"),
            ("KEYBOARD", "us"),
            ("LANG", "en_US.UTF-8"),
        ]);
        assert_eq!(masked("0123456789 for us in en_US.UTF-8", &env), "*** for us in en_US.UTF-8");
    }
}
