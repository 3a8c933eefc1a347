//! Breaks functions, to see whether a test notices.

use std::collections::BTreeSet;

use super::{Splices, descendants, function, indent};
use crate::diff::Lang;
use crate::verify::split::inline::measure_in;

const WHY: &str = "\"broken on purpose\"";

/// The name and the source of each function of the program in a file.
pub fn functions<'t>(path: &str, text: &'t str) -> Vec<(&'t str, &'t str)> {
    let Some(tree) = Lang::of(path).and_then(|lang| lang.tree(text)) else { return Vec::new() };
    let found = descendants(tree.root_node()).filter_map(function);
    found.map(|(name, body)| (&text[name.byte_range()], &text[body.byte_range()])).collect()
}

/// The text in which each function with one of these names fails as soon as it is called, if it has any.
pub fn broken(path: &str, text: &str, names: &BTreeSet<&str>) -> Option<String> {
    let lang = Lang::of(path)?;
    let tree = lang.tree(text)?;
    let measure = if lang == Lang::Rust { measure_in(text) } else { Vec::new() };
    let mut splices = Splices::default();
    for (name, body) in descendants(tree.root_node()).filter_map(function) {
        let start = body.start_byte();
        if !names.contains(&text[name.byte_range()]) || measure.iter().any(|bytes| bytes.contains(&start)) {
            continue;
        }
        let inside = start + 1..start + 1;
        match lang {
            Lang::Python if body.start_position().column == indent(text, start).len() => {
                splices.replace(start..start, format!("raise RuntimeError({WHY})\n{}", indent(text, start)));
            }
            Lang::Python => splices.replace(start..start, format!("raise RuntimeError({WHY}); ")),
            Lang::Rust => splices.replace(inside, format!(" if true {{ panic!({WHY}) }} ")),
            Lang::Go => splices.replace(inside, format!(" if true {{ panic({WHY}) }}; ")),
            Lang::Java => splices.replace(inside, format!(" if (true) throw new Error({WHY}); ")),
            _ if body.kind() == "statement_block" => {
                splices.replace(inside, format!(" if (Date) throw new Error({WHY}); "))
            }
            _ => splices.replace(body.byte_range(), format!("{{ throw new Error({WHY}); }}")),
        }
    }
    (!splices.is_empty()).then(|| splices.apply(text))
}
