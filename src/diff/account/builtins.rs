//! What the languages' own operators and functions do, as far as comparing two versions of a program needs it.

use crate::diff::fold::{fold, is_float, length, number};
use crate::diff::syntax::{Kind, Node, among, has_word, is_capitalised};

/// Whether a call only computes a value.
pub fn is_pure(call: &Node) -> bool {
    const PURE: &str = "len size length abs min max sum round floor ceil str int float bool repr type range sorted \
        list tuple dict set isinstance lower upper strip trim toLowerCase toUpperCase to_lowercase to_uppercase \
        toString to_string clone get keys values items split join format startswith startsWith starts_with endswith \
        endsWith ends_with contains includes equals is_empty isEmpty iter chars count new slice map filter id cap \
        float64 string isArray now charAt valueOf";
    let name = call.last_name();
    among(name, PURE) || is_capitalised(name) && call.receiver().is_none_or(|owner| among(&owner.text, "strings math"))
}

pub fn is_logging(statement: &Node) -> bool {
    let name = statement.last_name().to_ascii_lowercase();
    let owner = statement.receiver().map_or(String::new(), |owner| owner.last_name().to_ascii_lowercase());
    statement.is(Kind::Call)
        && (among(owner.trim_start_matches('_'), "log logger logging console slog tracing warnings")
            && has_word(
                &name,
                &["log", "debug", "trace", "info", "warn", "error", "exception", "print", "fine", "severe", "critical"],
            )
            || among(&name, "debug trace info warn eprintln dbg printstacktrace")
                && owner.is_empty() == statement.receiver().is_none()
            || among(&owner, "err stderr") && name.starts_with("print"))
}

/// `fold`, and one order for the operands and arms that may stand in either.
pub fn simplify(node: Node) -> Node {
    let node = fold(node);
    let (left, right) = (node.kid(0).clone(), node.kid(1).clone());
    let is = |operand: &Node, text: &str| operand.is_a(Kind::Num, text);
    let swapped = |op: &str| Node::binary(op, right.clone(), left.clone());
    match (node.kind, node.text.as_str()) {
        (Kind::Binary, "+" | "-") if is(&right, "0") || right.is_a(Kind::Str, "") => left,
        (Kind::Binary, "*") if is(&right, "1") => left,
        (Kind::Binary, "+") if is(&left, "0") => right,
        (Kind::Binary, "*") if is(&left, "1") => right,
        (Kind::Binary, ">") => swapped("<"),
        (Kind::Binary, ">=") => Node::binary("<", left, right).negated(),
        (Kind::Binary, "<=") => swapped("<").negated(),
        (Kind::Binary, "!=") => simplify(node.with_text("==")).negated(),
        (Kind::Binary, op @ ("*" | "==")) if left.hash > right.hash => swapped(op),
        (Kind::Binary, "+") if left.is(Kind::Num) && !right.is(Kind::Str) => swapped("+"),
        (Kind::If, _) if left.is_a(Kind::Unary, "!") => {
            simplify(node.with_kids([left.kid(0).clone(), node.kid(2).clone(), right]))
        }
        (Kind::If, _)
            if right.is_a(Kind::Bool, "true") && node.kid(2).is_a(Kind::Bool, "false") && left.is(Kind::Binary) =>
        {
            left
        }
        (Kind::Cast, "") if left.is(Kind::Num) => convert(&right.text, &left).unwrap_or(node),
        (Kind::List, _)
            if node.kids.len() > 1
                && node.kids.iter().enumerate().all(|(i, part)| {
                    part.is(Kind::Index) && part.kid(0) == left.kid(0) && part.kid(1).number() == Some(i as f64)
                }) =>
        {
            left.kid(0).clone()
        }
        (Kind::Call, _) if among(node.last_name(), "is_empty isEmpty") && node.receiver().is_some() => {
            simplify(Node::binary("==", length(left.kid(0)), number(0.0, false, node.at)))
        }
        (Kind::Call, _) => builtin(&node).unwrap_or(node),
        _ => node,
    }
}

fn convert(target: &str, value: &Node) -> Option<Node> {
    let n = value.number()?;
    match target {
        "double" | "f64" | "float64" => Some(number(n, true, value.at)),
        "int" | "long" | "i32" | "i64" | "int64" | "u32" | "u64" | "usize" if (0.0..2e9).contains(&n) => {
            Some(number(n.trunc(), false, value.at))
        }
        _ => None,
    }
}

fn builtin(call: &Node) -> Option<Node> {
    let object = call.receiver().filter(|object| object.is_literal());
    let operands: Vec<&Node> = object.into_iter().chain(call.args()).collect();
    if call.receiver().is_some_and(|owner| object.is_none() && !among(&owner.text, "Math math strings")) {
        return None;
    }
    let name = call.last_name().to_ascii_lowercase().replace('_', "");
    let test = |op, a: &Node, b: &Node| {
        Some(fold(Node::binary(op, a.clone(), b.clone()))).filter(|value| value.is(Kind::Bool))
    };
    match (name.as_str(), &operands[..]) {
        ("abs", [x]) => Some(number(x.number()?.abs(), is_float(x), x.at)),
        ("min" | "max", [a, b]) => Some((*if (a.number()? <= b.number()?) == (name == "min") { a } else { b }).clone()),
        ("sum", [items]) if items.is(Kind::List) => {
            items.kids.iter().cloned().reduce(|a, b| fold(Node::binary("+", a, b)))
        }
        ("int" | "int64" | "float64", [x]) => convert(&name, x),
        ("lower" | "tolower" | "tolowercase", [s]) if s.is(Kind::Str) && s.text.is_ascii() => {
            Some(s.with_text(&s.text.to_lowercase()))
        }
        ("upper" | "toupper" | "touppercase", [s]) if s.is(Kind::Str) && s.text.is_ascii() => {
            Some(s.with_text(&s.text.to_uppercase()))
        }
        ("strip" | "trim" | "trimspace", [s]) if s.is(Kind::Str) => Some(s.with_text(s.text.trim())),
        ("equals", [a, b]) => test("==", a, b),
        ("contains" | "includes", [a, b]) => test("in", b, a),
        ("startswith" | "hasprefix", [a, b]) => test("starts", a, b),
        ("endswith" | "hassuffix", [a, b]) => test("ends", a, b),
        _ => None,
    }
}
