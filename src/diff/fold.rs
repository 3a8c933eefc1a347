//! Works out what can be known of an expression without running anything.

use super::syntax::{Kind, Node, Span, among};

/// Ranges longer than this stay as they are written.
const MAX_RANGE: f64 = 64.0;

/// Simplifies a node whose children are already simplified.
pub fn fold(node: Node) -> Node {
    let (first, second) = (node.kid(0), node.kid(1));
    let folded = match node.kind {
        Kind::Binary => binary(&node.text, first, second),
        Kind::Unary => match node.text.as_str() {
            "!" if first.is_a(Kind::Unary, "!") => Some(first.kid(0).clone()),
            "!" => truth(first).map(|value| Node::boolean(!value, node.at)),
            "-" => first.number().map(|value| number(-value, is_float(first), node.at)),
            _ => None,
        },
        Kind::If => truth(first).map(|holds| node.kid(if holds { 1 } else { 2 }).clone()),
        Kind::Cast if node.text == "erased" => Some(first.clone()),
        Kind::Attr if among(&node.text, "length size") && first.keyword(&node.text).is_none() => Some(length(first)),
        Kind::Attr
            if node.text.eq_ignore_ascii_case("epsilon") && among(first.last_name(), "f64 Number float_info") =>
        {
            Some(number(f64::EPSILON, true, node.at))
        }
        Kind::Attr => field(first, &node.text),
        Kind::Index => element(first, second),
        Kind::Template => Some(joined(&node.kids, node.at)),
        Kind::List | Kind::Map if node.kids.iter().any(|kid| kid.is_a(Kind::Unary, "...")) => spread(&node),
        Kind::Call => call(&node),
        Kind::Other if node.text.starts_with("slice_expression") => {
            slice(first, &node.text["slice_expression_".len()..], &node.kids[1..])
        }
        _ => None,
    };
    folded.unwrap_or(node)
}

/// Whether a value counts as true, where that is known.
pub fn truth(node: &Node) -> Option<bool> {
    match node.kind {
        Kind::Bool => Some(node.text == "true"),
        Kind::Null => Some(false),
        Kind::Num => node.number().map(|value| value != 0.0),
        Kind::Str => Some(!node.text.is_empty()),
        // An empty list is false in Python and true in JavaScript.
        Kind::List | Kind::Map if !node.kids.is_empty() && !has_spread(node) => Some(true),
        Kind::Func | Kind::Record => Some(true),
        _ => None,
    }
}

fn has_spread(node: &Node) -> bool {
    node.kids.iter().any(|kid| kid.is_a(Kind::Unary, "..."))
}

pub fn is_float(node: &Node) -> bool {
    node.is(Kind::Num) && !node.text.bytes().all(|b| b.is_ascii_digit() || b == b'-')
}

pub fn number(value: f64, is_float: bool, at: Span) -> Node {
    Node::leaf(Kind::Num, if is_float { format!("{value:?}") } else { format!("{}", value + 0.0) }, at)
}

/// Whether two values are equal, where that is known.
pub fn equal(a: &Node, b: &Node) -> Option<bool> {
    let is_built = |node: &Node| node.is_scalar() || matches!(node.kind, Kind::List | Kind::Map | Kind::Record);
    match (a.number(), b.number()) {
        // Past 2^53 a float cannot tell neighbouring integers apart.
        (Some(x), Some(y)) => Some(x == y && (x.abs() < 9e15 || a == b || is_float(a) || is_float(b))),
        _ if a.is(Kind::Null) && b.is(Kind::Null) => Some(true),
        _ if a.is_literal() && a == b => Some(true),
        _ if a.is(Kind::List) && b.is(Kind::List) && !has_spread(a) && !has_spread(b) => {
            let pairs: Option<Vec<bool>> = a.kids.iter().zip(&b.kids).map(|(a, b)| equal(a, b)).collect();
            if a.kids.len() == b.kids.len() { pairs.map(|all| !all.contains(&false)) } else { Some(false) }
        }
        _ if a.is_literal() && b.is_literal() || is_built(a) && is_built(b) && a.kind != b.kind => Some(false),
        _ => None,
    }
}

fn binary(op: &str, left: &Node, right: &Node) -> Option<Node> {
    let at = if left.at.line > 0 { left.at } else { right.at };
    let boolean = |value: bool| Some(Node::boolean(value, at));
    if let (Some(a), Some(b)) = (left.number(), right.number()) {
        let float = is_float(left) || is_float(right);
        let value = match op {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            // Languages disagree on inexact division of integers, and on the remainder of negative ones.
            "/" if b != 0.0 && (float || a % b == 0.0) => a / b,
            "//" if b != 0.0 => (a / b).floor(),
            "%" if a >= 0.0 && b > 0.0 => a % b,
            "**" if b >= 0.0 || float => a.powf(b),
            "<<" if (0.0..53.0).contains(&b) => a * b.exp2(),
            "<" => return boolean(a < b),
            "<=" => return boolean(a <= b),
            ">" => return boolean(a > b),
            ">=" => return boolean(a >= b),
            _ => f64::NAN,
        };
        if value.abs() < 9e15 {
            return Some(number(value, float, at));
        }
    }
    let strings = left.is(Kind::Str) && right.is(Kind::Str);
    match op {
        "==" | "!=" => equal(left, right).and_then(|same| boolean(same == (op == "=="))),
        "loose==" | "loose!=" if left.kind == right.kind || right.is(Kind::Null) => binary(&op[5..], left, right),
        "&&" | "||" => match (truth(left), truth(right)) {
            (Some(value), _) => Some(if value == (op == "&&") { right } else { left }.clone()),
            (None, Some(value)) if right.is(Kind::Bool) => {
                Some(if value == (op == "&&") { left } else { right }.clone())
            }
            _ => None,
        },
        "??" if left.is_literal() => Some(if left.is(Kind::Null) { right } else { left }.clone()),
        "+" if [left, right].iter().any(|part| matches!(part.kind, Kind::Str | Kind::Template))
            && left.text.len() + right.text.len() < 1 << 16 =>
        {
            Some(joined(&[left.clone(), right.clone()], at))
        }
        "+" if left.is(Kind::List) && right.is(Kind::List) => {
            Some(left.with_kids(left.kids.iter().chain(&right.kids).cloned()))
        }
        "|" if left.is(Kind::Map) && right.is(Kind::Map) => {
            spread(&left.with_kids([left, right].map(|map| map.wrapped(Kind::Unary, "..."))))
        }
        "in" if strings => boolean(right.text.contains(left.text.as_str())),
        "in" if right.is(Kind::Map) && left.is(Kind::Str) && right.kids.iter().all(|kid| kid.is(Kind::Keyword)) => {
            boolean(right.keyword(&left.text).is_some())
        }
        "in" if right.is(Kind::List) => {
            let found: Vec<Option<bool>> = right.kids.iter().map(|item| equal(left, item)).collect();
            if found.contains(&Some(true)) { boolean(true) } else { boolean(false).filter(|_| !found.contains(&None)) }
        }
        "starts" if strings => boolean(left.text.starts_with(right.text.as_str())),
        "ends" if strings => boolean(left.text.ends_with(right.text.as_str())),
        _ => None,
    }
}

/// The one spelling of a text that is put together, whether by `+`, by a template or by a format string.
fn joined(parts: &[Node], at: Span) -> Node {
    let mut all: Vec<Node> = Vec::new();
    for part in parts.iter().flat_map(|part| if part.is(Kind::Template) { &part.kids } else { part.statements() }) {
        let is_text = |node: &Node| node.is(Kind::Str) || node.is(Kind::Num) && !is_float(node);
        match all.last_mut() {
            Some(last) if last.is(Kind::Str) && is_text(part) => {
                *last = last.with_text(&format!("{}{}", last.text, part.text))
            }
            _ if is_text(part) => all.push(Node::leaf(Kind::Str, part.text.clone(), part.at)),
            _ => all.push(part.clone()),
        }
    }
    all.retain(|part| !part.is_a(Kind::Str, ""));
    match &all[..] {
        [] => Node::leaf(Kind::Str, "", at),
        [only] if only.is(Kind::Str) => Node::leaf(Kind::Str, only.text.clone(), at),
        _ => Node::new(Kind::Template, "", all, at),
    }
}

/// A format string with only plain places for its arguments.
fn formatted(pattern: &Node, args: &[&Node]) -> Option<Node> {
    let plain = ["%s", "%d", "%v", "{}"].iter().fold(pattern.text.to_string(), |text, place| text.replace(place, "\0"));
    let texts: Vec<Node> = plain.split('\0').map(|text| pattern.with_text(text)).collect();
    let parts = texts
        .iter()
        .zip(args.iter().map(Some).chain([None]))
        .flat_map(|(text, arg)| [Some(text), arg.copied()])
        .flatten();
    let is_plain = pattern.is(Kind::Str) && !plain.contains(['%', '{']) && texts.len() == args.len() + 1;
    is_plain.then(|| joined(&parts.cloned().collect::<Vec<_>>(), pattern.at))
}

/// The one spelling of a length.
pub fn length(of: &Node) -> Node {
    match of.kind {
        Kind::List | Kind::Map if !has_spread(of) => number(of.kids.len() as f64, false, of.at),
        Kind::Str if of.text.is_ascii() => number(of.text.len() as f64, false, of.at),
        _ => Node::call("len", [of.clone()], of.at),
    }
}

fn field(object: &Node, name: &str) -> Option<Node> {
    let is_plain = matches!(object.kind, Kind::Map | Kind::Record) && !has_spread(object);
    object.keyword(name).filter(|_| is_plain).cloned()
}

fn element(object: &Node, index: &Node) -> Option<Node> {
    match (object.kind, index.kind) {
        (Kind::List, Kind::Num) if !has_spread(object) => {
            let i = index.number()?;
            object.kids.get(if i < 0.0 { object.kids.len().checked_sub(-i as usize)? } else { i as usize }).cloned()
        }
        (Kind::List, Kind::List) if index.kids.iter().all(|i| i.is(Kind::Num)) => {
            Some(object.with_kids(index.kids.iter().filter_map(|i| element(object, i))))
        }
        (Kind::List, Kind::Other) => {
            let shape = index.text.strip_prefix("slice").or(index.text.strip_prefix("range_expression"))?;
            slice(object, shape, &index.kids)
        }
        (Kind::Map, Kind::Str) => field(object, &index.text),
        (Kind::Map, _) if index.is_literal() => object
            .kids
            .iter()
            .find(|entry| entry.is(Kind::Pair) && entry.kid(0) == index)
            .map(|entry| entry.kid(1).clone()),
        _ => None,
    }
}

/// A part of a list. `shape` is the slice as written, with `_` for each bound.
fn slice(list: &Node, shape: &str, bounds: &[Node]) -> Option<Node> {
    let count = list.kids.len() as f64;
    let bound =
        |i: usize| bounds.get(i)?.number().map(|n| (if n < 0.0 { count + n } else { n }).clamp(0.0, count) as usize);
    let (start, end) = match shape {
        ":_" | ".._" => (0, bound(0)?),
        "_:" | "_.." => (bound(0)?, list.kids.len()),
        "_:_" => (bound(0)?, bound(1)?),
        _ => return None,
    };
    list.is(Kind::List).then(|| list.with_kids(list.kids.get(start..end).unwrap_or_default().iter().cloned()))
}

fn spread(node: &Node) -> Option<Node> {
    let mut items: Vec<Node> = Vec::new();
    for kid in &node.kids {
        let inner = if kid.is_a(Kind::Unary, "...") {
            &Some(kid.kid(0)).filter(|inner| inner.kind == node.kind)?.kids
        } else {
            kid.statements()
        };
        for item in inner {
            if item.is(Kind::Keyword) {
                items.retain(|earlier| !earlier.is_a(Kind::Keyword, &item.text));
            }
            items.push(item.clone());
        }
    }
    Some(node.with_kids(items))
}

/// An entry of a map as its key and its value.
pub fn key_and_value(entry: &Node) -> [Node; 2] {
    match entry.kind {
        Kind::Keyword => [Node::leaf(Kind::Str, entry.text.clone(), entry.at), entry.kid(0).clone()],
        _ => [entry.kid(0).clone(), entry.kid(1).clone()],
    }
}

fn call(node: &Node) -> Option<Node> {
    let list = |items: Vec<Node>| Some(Node::new(Kind::List, "", items, node.at));
    let row = |items: [Node; 2]| Node::new(Kind::List, "", items.clone(), items[1].at);
    let is_static = node.receiver().is_none_or(|owner| owner.is_a(Kind::Name, "Object"));
    let operands: Vec<&Node> = node.receiver().filter(|_| !is_static).into_iter().chain(node.args()).collect();
    let args: Vec<&Node> = node.args().iter().collect();
    match (node.last_name(), &operands[..]) {
        // With nothing to fill in, a plain `format` is more likely the project's own.
        ("format", [_]) if node.receiver().is_none() => None,
        ("Sprintf" | "format" | "formatted", [first, rest @ ..]) if first.is(Kind::Str) => formatted(first, rest),
        ("Sprintf" | "format", _) => formatted(args.first()?, &args[1..]),
        ("Itoa" | "FormatInt", [_, value, ..]) if args.get(1).is_none_or(|base| base.text == "10") => {
            Some(joined(&[(*value).clone()], node.at))
        }
        ("int64" | "int32" | "uint" | "uint64" | "uint32", [value]) if value.is(Kind::Num) && !is_float(value) => {
            Some((*value).clone())
        }
        ("len" | "size" | "length", [of]) if node.last_name() == "len" || !is_static => Some(length(of)),
        ("range", [.., end]) if operands.len() <= 2 && is_static => {
            let (start, end) = (if operands.len() == 2 { operands[0].number()? } else { 0.0 }, end.number()?);
            (end - start <= MAX_RANGE)
                .then(|| list((start as i64..end as i64).map(|i| number(i as f64, false, node.at)).collect()))?
        }
        ("iter" | "into_iter" | "stream" | "copied" | "cloned" | "to_vec" | "list" | "tuple", [items])
            if items.is(Kind::List) =>
        {
            Some((*items).clone())
        }
        ("enumerate", [items]) if items.is(Kind::List) => list(
            items
                .kids
                .iter()
                .enumerate()
                .map(|(i, item)| row([number(i as f64, false, item.at), item.clone()]))
                .collect(),
        ),
        ("enumerate" | "items" | "entries", [map]) if map.is(Kind::Map) => {
            list(map.kids.iter().map(|entry| row(key_and_value(entry))).collect())
        }
        ("values", [map]) if map.is(Kind::Map) => {
            let is_replaced = |i: usize, entry: &Node| {
                entry.is(Kind::Keyword) && map.kids[i + 1..].iter().take(200).any(|later| later.text == entry.text)
            };
            list(
                map.kids
                    .iter()
                    .enumerate()
                    .filter(|(i, entry)| !is_replaced(*i, entry))
                    .map(|(_, entry)| key_and_value(entry)[1].clone())
                    .collect(),
            )
        }
        ("dict", fields) if is_static && fields.iter().all(|field| field.is(Kind::Keyword)) => {
            Some(Node::new(Kind::Map, "", node.args().iter().cloned(), node.at))
        }
        ("zip", [a, b]) if a.is(Kind::List) && b.is(Kind::List) => {
            list(a.kids.iter().zip(&b.kids).map(|(a, b)| row([a.clone(), b.clone()])).collect())
        }
        ("slice", [items, ..]) if operands.len() == 3 => slice(items, "_:_", node.args()),
        ("subList", [items, _, _]) => slice(items, "_:_", node.args()),
        ("slice" | "skip", [items, _]) => slice(items, "_:", node.args()),
        ("take" | "limit", [items, _]) => slice(items, ":_", node.args()),
        ("get", [from, key, ..]) if !is_static => element(from, key),
        _ => None,
    }
}

/// Binds the names of a pattern to the parts of a value.
pub fn destructure(pattern: &Node, value: &Node, bind: &mut impl FnMut(&Node, Node)) {
    let at = value.at;
    match pattern.kind {
        Kind::List if pattern.kids.len() == 1 && !value.is(Kind::List) => destructure(pattern.kid(0), value, bind),
        Kind::List => {
            for (i, part) in pattern.kids.iter().enumerate() {
                let index = number(i as f64, false, Span::default());
                destructure(part, &fold(Node::new(Kind::Index, "", [value.clone(), index], at)), bind);
            }
        }
        Kind::Map => {
            for entry in pattern.kids.iter().filter(|entry| entry.is(Kind::Keyword)) {
                destructure(entry.kid(0), &fold(value.wrapped(Kind::Attr, &entry.text)), bind);
            }
        }
        Kind::Param => destructure(pattern.kid(0), value, bind),
        Kind::Call if pattern.args().len() == 1 => destructure(pattern.kid(1), value, bind),
        _ => bind(pattern, value.clone()),
    }
}

/// Pairs a function's parameters with a call's arguments. One that gets none has `None`.
pub fn arguments<'a>(func: &'a Node, args: &[Node]) -> Vec<(&'a Node, Option<Node>)> {
    let mut plain = args.iter().filter(|arg| !arg.is(Kind::Keyword)).cloned();
    let params = func.kid(0).kids.iter().filter(|param| !among(&param.text, "self cls"));
    let given = |param: &'a Node| {
        let named = args.iter().find(|arg| arg.is_a(Kind::Keyword, &param.text)).map(|arg| arg.kid(0).clone());
        let pattern = param.kid(0);
        if pattern.text.starts_with("dictionary_splat") {
            let extra =
                args.iter().filter(|arg| arg.is(Kind::Keyword) && !func.kid(0).kids.iter().any(|p| p.text == arg.text));
            (pattern.kid(0), Some(Node::new(Kind::Map, "", extra.cloned(), param.at)))
        } else if pattern.text.starts_with("list_splat") || pattern.text.starts_with("rest_pattern") {
            (pattern.kid(0), Some(Node::new(Kind::List, "", plain.by_ref(), param.at)))
        } else if param.kid(1).text == "..." {
            (param, Some(Node::new(Kind::List, "", plain.by_ref(), param.at)))
        } else {
            (param, named.or_else(|| plain.next()))
        }
    };
    params.map(given).collect()
}
