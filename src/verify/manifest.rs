//! Manifests, which hold dependencies as well as the runner's settings.

use serde_json::Value;

use super::paths;

/// All of a manifest that an install depends on. `None` if the file cannot be taken apart.
pub fn dependencies(path: &str, text: &str) -> Option<Value> {
    const INSTALL_SCRIPTS: &[&str] = &["preinstall", "install", "postinstall", "prepare"];
    match paths::name(path) {
        "package.json" => {
            let mut manifest: Value = serde_json::from_str(text).ok()?;
            if let Some(scripts) = manifest.get_mut("scripts").and_then(Value::as_object_mut) {
                scripts.retain(|name, _| INSTALL_SCRIPTS.contains(&name.as_str()));
            }
            Some(manifest)
        }
        _ => None,
    }
}
