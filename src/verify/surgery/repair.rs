//! One renamed function can keep a whole file or package of tests from building. This drops what the compiler names,
//! so that the rest can run.

use tree_sitter::Node;

use super::{Splices, children, descendants, function, lines, with_marks};
use crate::diff::{Lang, among};
use crate::verify::runners::Blame;
use crate::verify::split::inline::measure_in;

const IMPORTS: &str = "import_statement import_from_statement use_declaration import_spec";

/// The text without what `blames` point at, and each dropped function's name with its error. In a program's file,
/// only the measure is touched.
pub fn drop_blamed(
    path: &str,
    text: &str,
    blames: &[&Blame],
    is_measure: bool,
) -> Option<(String, Vec<(String, String)>)> {
    let lang = Lang::of(path).filter(|lang| is_measure || *lang == Lang::Rust)?;
    let tree = lang.tree(text)?;
    let open = if is_measure { Vec::new() } else { measure_in(text) };
    let (mut splices, mut dropped) = (Splices::default(), Vec::new());
    for blame in blames {
        let around = descendants(tree.root_node()).filter(|node| lines(*node).contains(&blame.line));
        let mut around =
            around.filter(|node| is_measure || open.iter().any(|bytes| bytes.contains(&node.start_byte())));
        let is_import =
            |node: &Node| among(node.kind(), IMPORTS) || lang == Lang::Java && node.kind() == "import_declaration";
        // Other languages find a missing name only when they get to it.
        let is_function = |node: &Node| lang.is_compiled() && function(*node).is_some();
        let Some(node) = around.find(|node| is_import(node) || is_function(node)) else { continue };
        match function(node) {
            Some((name, _)) => {
                splices.blank(with_marks(node), text);
                dropped.push((text[name.byte_range()].to_owned(), blame.message.clone()));
            }
            None => drop_import(node, text, &blame.message, &mut splices),
        }
    }
    (!splices.is_empty()).then(|| (splices.apply(text), dropped))
}

/// Takes the names that `message` quotes out of an import's list, or else the whole import.
fn drop_import(import: Node, text: &str, message: &str, splices: &mut Splices) {
    let quoted: Vec<&str> =
        message.split(['`', '\'']).skip(1).step_by(2).filter_map(|name| name.rsplit("::").next()).collect();
    let lists = descendants(import).filter(|node| among(node.kind(), "import_from_statement named_imports use_list"));
    let mut is_done = false;
    for list in lists {
        let module = list.child_by_field_name("module_name");
        let entries: Vec<Node> =
            children(list).into_iter().filter(|node| Some(*node) != module && node.kind() != "comment").collect();
        let is_missing =
            |node: &&Node| text[node.byte_range()].split_whitespace().next().is_some_and(|name| quoted.contains(&name));
        let kept: Vec<&str> =
            entries.iter().filter(|node| !is_missing(node)).map(|node| &text[node.byte_range()]).collect();
        if let ([first, .., last], true) = (&entries[..], !kept.is_empty() && kept.len() < entries.len()) {
            let bytes = first.start_byte()..last.end_byte();
            let breaks = "\n".repeat(text[bytes.clone()].matches('\n').count());
            splices.replace(bytes, kept.join(", ") + &breaks);
            is_done = true;
        }
    }
    if !is_done {
        // Go writes a lone import without a list round it.
        let lone = import.parent().filter(|parent| parent.kind() == "import_declaration");
        splices.blank(with_marks(lone.unwrap_or(import)), text);
    }
}
