//! The command that opens the person's own editor on a file.

use crate::syntax::paths;
use crate::task::Place;

fn editor() -> String {
    let mut chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var);
    chosen.find(|editor| !editor.is_empty()).unwrap_or_else(|| "vi".into())
}

/// The program and its arguments, but for the file.
pub fn opening() -> [String; 4] {
    // As git does, so that the variable may hold arguments and quotes.
    ["sh".into(), "-c".into(), format!(r#"exec {} "$@""#, editor()), "sh".into()]
}

pub fn opening_at(place: &Place) -> Vec<String> {
    // With `./`, no file's name can pass for an option or a command.
    let file = format!("./{}", place.path);
    opening().into_iter().chain(arguments(&editor(), &file, place.line.unwrap_or(1))).collect()
}

/// Nearly every editor takes `+LINE` before the file. These others do not.
fn arguments(editor: &str, file: &str, line: u32) -> Vec<String> {
    let place = format!("{file}:{line}");
    let words = editor.split_whitespace().map(|word| paths::name(word.trim_matches(['"', '\''])));
    let is_among =
        |names: &str| words.clone().any(|word| names.split(' ').any(|name| name == word));
    if is_among("code code-insiders codium cursor windsurf") {
        vec!["--wait".into(), "--goto".into(), place]
    } else if is_among("subl zed") {
        vec!["--wait".into(), place]
    } else if is_among("idea pycharm webstorm goland clion rustrover") {
        vec!["--wait".into(), "--line".into(), line.to_string(), file.into()]
    } else {
        vec![format!("+{line}"), file.into()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        let told = |editor| arguments(editor, "./a b.rs", 7);
        assert_eq!(told("nvim -p"), ["+7", "./a b.rs"]);
        assert_eq!(told("'/opt/VS Code/bin/code' -w"), ["--wait", "--goto", "./a b.rs:7"]);
    }
}
