//! Edits to source text that only a run ever sees.

pub mod canaries;
pub mod repair;
pub mod sabotage;

use std::ops::Range;

use tree_sitter::Node;

/// Replacements of byte ranges. One that overlaps an earlier one is dropped.
#[derive(Default)]
pub struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    pub fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) {
        self.0.push((bytes, text.into()));
    }

    /// Takes text out, and leaves every later line where it was.
    pub fn blank(&mut self, bytes: Range<usize>, text: &str) {
        self.replace(bytes.clone(), "\n".repeat(text[bytes].matches('\n').count()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(bytes, _)| bytes.start);
        let (mut out, mut done) = (String::new(), 0);
        for (bytes, new) in self.0 {
            if bytes.start >= done {
                out.extend([&text[done..bytes.start], &new]);
                done = bytes.end;
            }
        }
        out + &text[done..]
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// The node and all below it, parents first.
pub fn descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut stack = vec![node];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        stack.extend(children(node).into_iter().rev());
        Some(node)
    })
}

/// From 1.
pub fn lines(node: Node) -> std::ops::RangeInclusive<u32> {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

/// The name and the body of a function or a method.
pub fn function(node: Node) -> Option<(Node, Node)> {
    let holder = match node.kind() {
        "function_definition"
        | "function_item"
        | "function_declaration"
        | "method_declaration"
        | "method_definition" => node,
        "arrow_function" | "function_expression" => node.parent()?,
        _ => return None,
    };
    let name = ["name", "key", "left", "property"].into_iter().find_map(|field| holder.child_by_field_name(field))?;
    Some((name.child_by_field_name("property").unwrap_or(name), node.child_by_field_name("body")?))
}

/// A definition with its decorators or attributes.
pub fn with_marks(node: Node) -> Range<usize> {
    let node = node.parent().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(node);
    let earlier = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let lead = earlier.take_while(|node| matches!(node.kind(), "attribute_item" | "line_comment"));
    lead.filter(|node| node.kind() == "attribute_item").last().unwrap_or(node).start_byte()..node.end_byte()
}

/// The white space that starts the line of a byte.
pub fn indent(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
