//! The generated parts of the pages on commands and settings.

use briefdeck::{cli, config};
use clap::{Arg, Command};
use serde_json::Value;

pub fn commands() -> String {
    let mut definition = cli::definition().disable_help_subcommand(true);
    definition.build();
    let commands: Vec<_> = definition.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    let mut page = "## All commands\n\n| Command | Does |\n|---|---|\n".to_owned();
    for command in &commands {
        page +=
            &format!("| [`{0}`](#{0}) | {1} |\n", command.get_name(), command.get_about().unwrap());
    }
    page + &commands.into_iter().map(section).collect::<String>()
}

fn section(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let about = about.replacen("\n\n", ". ", 1);
    let own = command.get_arguments().filter(|arg| !arg.is_global_set() && arg.get_id() != "help");
    let rows: String = own.map(row).collect();
    let table =
        if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") };
    format!(
        "\n### {}\n\n`{usage}`\n\n{}.\n{table}",
        command.get_name(),
        about.trim_end_matches('.')
    )
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let values = arg.get_possible_values();
    let values: Vec<_> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
    let values = if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) };
    format!("| `{short}{arg}` | {}{values} |\n", arg.get_help().unwrap())
}

pub fn settings() -> String {
    let schema: Value = serde_json::from_str(&config::schema()).unwrap();
    table(&schema, &schema, "")
}

/// The keys of one TOML table, then the tables within it.
fn table(schema: &Value, object: &Value, path: &str) -> String {
    let heading = if path.is_empty() { "Top level".to_owned() } else { format!("`[{path}]`") };
    let mut page = format!("## {heading}\n\n");
    let mut inner = String::new();
    page += "| Key | Default | Meaning |\n|---|---|---|\n";
    for (key, property) in object["properties"].as_object().unwrap() {
        let mut meaning = property["description"].as_str().unwrap().replace('\n', " ");
        let [own, each] =
            [property, &property["additionalProperties"]].map(|it| resolve(schema, it));
        let nested = [(own, key.clone()), (each, format!("{key}.NAME"))];
        if let Some((object, path)) = nested.iter().find(|(it, _)| it["properties"].is_object()) {
            let section =
                table(schema, object, path).replacen("\n\n", &format!("\n\n{meaning}\n\n"), 1);
            inner += &format!("\n{section}");
            continue;
        }
        let variants = own["oneOf"].as_array().into_iter().flatten();
        meaning += &listed("One of", variants.filter_map(|variant| variant["const"].as_str()));
        let keys = property["properties"].as_object().into_iter().flatten();
        meaning += &listed("Keys", keys.map(|(key, _)| key.as_str()));
        let default = match property["default"].to_string().as_str() {
            "null" | "[]" | "{}" => String::new(),
            default => format!("`{default}`"),
        };
        page += &format!("| `{key}` | {default} | {meaning} |\n");
    }
    page + &inner
}

/// The definition that a property refers to, whether it is optional or not.
fn resolve<'a>(schema: &'a Value, property: &'a Value) -> &'a Value {
    let reference = property["$ref"].as_str().or(property["anyOf"][0]["$ref"].as_str());
    let definition = reference.and_then(|reference| schema.pointer(&reference[1..]));
    definition.unwrap_or(&Value::Null)
}

fn listed<'a>(lead: &str, words: impl Iterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    if words.is_empty() { String::new() } else { format!(" {lead}: {}.", words.join(", ")) }
}
