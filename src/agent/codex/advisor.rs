//! Codex as the Advisor hands an MCP server only the variables that the server's entry lists.

use std::path::Path;
use std::{fs, io};

use super::super::naming;
use crate::process::Env;

const ENTRY: &str = "[mcp_servers.briefdeck]";

/// Lists the names of `env`'s variables in Briefdeck's entry, so that tasks get the keys, proxies
/// and toolchains of the user's shell. An entry that has a list already is left alone.
pub fn forward_variables(env: &Env) -> io::Result<()> {
    let file = super::setup::state_folder(env).map(|folder| folder.join("config.toml"));
    let Some(file) = file.filter(|file| file.exists()) else { return Ok(()) };
    let text = fs::read_to_string(&file).map_err(naming(&file))?;
    with_variables(&text, env).map_or(Ok(()), |text| replace(&file, &text).map_err(naming(&file)))
}

fn with_variables(text: &str, env: &Env) -> Option<String> {
    let names = env.iter().filter_map(|(name, _)| name.to_str());
    let names =
        names.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
    let list = serde_json::to_string(&names.collect::<Vec<_>>()).ok()?;
    let changed = text.replacen(ENTRY, &format!("{ENTRY}\nenv_vars = {list}"), 1);
    // A second `env_vars` does not parse.
    (changed != text && changed.parse::<toml::Table>().is_ok()).then_some(changed)
}

/// In one step, and through a link if the file is one.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize()?;
    let new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    fs::write(&new, text)?;
    new.persist(file).map(drop).map_err(io::Error::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_listed_once_and_no_value_is() {
        let env = Env::from_iter([("JAVA_HOME", "/jdk"), ("API_KEY", "made-up"), ("f%%", "() {}")]);
        let text = "# Mine\n[mcp_servers.briefdeck]\ncommand = 'briefdeck'\n";
        let listed = with_variables(text, &env).unwrap();
        assert_eq!(listed, text.replace("]\n", "]\nenv_vars = [\"API_KEY\",\"JAVA_HOME\"]\n"));
        assert_eq!(with_variables(&listed, &env), None);
    }
}
