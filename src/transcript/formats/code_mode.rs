//! Codex's code mode, in which one call is a script that calls the tools.

use serde_json::{Map, Value};

use super::tools;
use crate::transcript::literals::Literals;
use crate::transcript::run::Tool;

const KEYS: [&str; 8] = ["cmd", "command", "workdir", "chars", "input", "patch", "url", "query"];

pub fn tools(script: &str) -> Vec<Tool> {
    let literals = Literals::of(script);
    let (mut found, mut is_complete) = (Vec::new(), true);
    for (name, arguments) in literals.calls("tools.") {
        let fields: Map<String, Value> =
            KEYS.iter().filter_map(|key| Some(((*key).to_owned(), literals.field(arguments, key)?.into()))).collect();
        let args = match literals.value(arguments) {
            Some(text) if fields.is_empty() => Value::String(text),
            _ => Value::Object(fields),
        };
        let own = tools::tools(name, &args);
        is_complete &=
            !(matches!(name, "exec_command" | "apply_patch") && matches!(own[..], [Tool::Other(_) | Tool::Unknown(_)]));
        found.extend(own);
    }
    // Commands that are worked out as the script runs start as its other texts.
    if !is_complete {
        found = literals
            .texts()
            .flat_map(|text| tools::tools(if text.starts_with("*** Begin") { "patch" } else { "shell" }, &text.into()))
            .collect();
    }
    found
}
