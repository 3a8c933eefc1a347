//! Rust's syntax tree in the common form. A macro's arguments are parsed again, as expressions where they are some.

use crate::diff::lang::Lang;
use crate::diff::lang::build::{Piece, matching};
use crate::diff::lang::parse::parse_within;
use crate::diff::syntax::{Kind, Node, among};

/// Each macro inside a macro is parsed once more, so it counts as this many levels of nesting.
const MACRO_DEPTH: usize = 60;

pub fn leaf(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "identifier" if p.text == "None" => p.null(),
        _ if matches!(p.field, "type" | "return_type" | "trait") && p.kind.contains("type") => p.type_name(),
        "type_arguments" | "type_parameters" | "where_clause" => p.type_name(),
        "identifier"
        | "field_identifier"
        | "type_identifier"
        | "shorthand_field_identifier"
        | "primitive_type"
        | "self"
        | "super"
        | "crate"
        | "metavariable" => p.word(Kind::Name),
        "integer_literal" | "float_literal" => p.number(),
        "string_literal" | "char_literal" => p.string(false),
        "raw_string_literal" => p.string(true),
        "boolean_literal" => Node::boolean(p.text == "true", p.at),
        "macro_invocation" | "attribute" => invocation(p),
        "macro_definition" => definition(p)?,
        _ => return None,
    })
}

pub fn build(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "visibility_modifier" | "mutable_specifier" | "empty_statement" | "label" | "lifetime" | "self_parameter" => {
            return None;
        }
        "source_file" | "block" | "declaration_list" | "field_declaration_list" | "enum_variant_list" => items(p),
        "expression_statement"
        | "parenthesized_expression"
        | "else_clause"
        | "unsafe_block"
        | "async_block"
        | "const_block"
        | "reference_expression"
        | "reference_pattern"
        | "mut_pattern"
        | "ref_pattern"
        | "attribute_item"
        | "generic_type"
        | "generic_type_with_turbofish" => p.nth(0),
        "inner_attribute_item" => p.make(Kind::Other, "inner attribute", p.all()),
        "function_modifiers" => p.word(Kind::Name),
        "generic_function" => p.get("function"),
        "scoped_identifier" | "scoped_type_identifier" => p.attr("path", "name"),
        "field_expression" if p.get("field").is(Kind::Num) => p.make(Kind::Index, "", p.all()),
        "field_expression" => p.attr("value", "field"),
        "index_expression" => p.of(Kind::Index),
        "call_expression" => p.call(p.get("function"), &p.get("arguments")),
        "tuple_struct_pattern" => p.make(Kind::Call, "", p.all().map(path_of)),
        "array_expression" if p.has(";") => p.other(),
        "arguments"
        | "tuple_expression"
        | "unit_expression"
        | "array_expression"
        | "tuple_pattern"
        | "slice_pattern"
        | "parameters"
        | "closure_parameters"
        | "field_initializer_list"
        | "match_block"
        | "use_list" => {
            let items = p.parts.iter().filter_map(|part| match part.kind {
                "_" => Some(p.make(Kind::Name, "_", [])),
                "attribute_item" => None,
                _ => part.node.clone(),
            });
            p.list(items)
        }
        "struct_expression" => p.make(Kind::Record, p.get("name").last_name(), p.get("body").kids.to_vec()),
        "field_initializer" => p.make(Kind::Keyword, p.get("field").text.clone(), [p.get("value")]),
        "shorthand_field_initializer" => p.nth(0).wrapped(Kind::Keyword, &p.nth(0).text),
        "await_expression" => p.of(Kind::Await),
        "try_expression" => p.unary("?", p.nth(0)),
        "type_cast_expression" => p.make(Kind::Cast, "", [p.get("value"), p.get("type")]),
        "binary_expression" => p.binary(p.operator()),
        "unary_expression" if p.has("*") => p.nth(0),
        "unary_expression" | "negative_literal" => p.unary(p.operator(), p.nth(0)),
        "range_expression" if p.has("..") && p.all().count() == 2 => Node::call("range", p.all(), p.at),
        "range_expression" if p.has("..=") && p.all().count() == 2 => {
            Node::call("range", [p.nth(0), Node::binary("+", p.nth(1), p.make(Kind::Num, "1", []))], p.at)
        }
        "assignment_expression" | "compound_assignment_expr" => p.assign(p.operator(), p.get("left"), p.get("right")),
        "let_declaration" => {
            let pattern = p.fields("pattern").next().unwrap_or_else(|| p.make(Kind::Name, "_", []));
            let unless = p
                .fields("alternative")
                .map(|arm| p.branch(matching(&p.get("value"), &pattern).negated(), arm, Node::nil()));
            p.block_of(unless.chain([p.declare(pattern.clone(), p.get("value"), p.get("type"))]))
        }
        "const_item" | "static_item" | "field_declaration" | "type_item" => {
            p.declare(p.get("name"), p.get("value"), p.get("type"))
        }
        "let_condition" => matching(&p.get("value"), &p.get("pattern")),
        "let_chain" => p.all().reduce(|a, b| Node::binary("&&", a, b))?,
        "if_expression" => p.conditional(true),
        "or_pattern" => p.all().reduce(|a, b| Node::binary("|", a, b))?,
        "match_pattern" => {
            let wildcard = p.has("_").then(|| p.make(Kind::Name, "_", []));
            wildcard.into_iter().chain(p.all()).reduce(|pattern, guard| Node::binary("if", pattern, guard))?
        }
        "match_arm" => {
            let is_default = |pattern: &Node| pattern.is(Kind::Name) && pattern.text == "_";
            let bound = |name: Node| {
                if name.is(Kind::Name) && name.text.starts_with(char::is_lowercase) {
                    name.wrapped(Kind::Other, "binding")
                } else {
                    name
                }
            };
            p.case(p.fields("pattern").filter(|pattern| !is_default(pattern)).map(bound), p.block_of([p.get("value")]))
        }
        "match_expression" => p.switch(&p.get("value"), p.get("body").kids.iter().cloned(), false),
        "for_expression" => p.each(p.get("pattern"), p.get("value")),
        "while_expression" | "loop_expression" => p.repeat(p.get("condition"), Node::nil()),
        "return_expression" => p.of(Kind::Return),
        "break_expression" | "continue_expression" => p.make(Kind::Jump, p.operator(), p.all()),
        "parameter" => p.param(p.get("pattern"), p.get("type"), Node::nil()),
        "closure_expression" => p.func("", &p.get("parameters"), returning(&p.get("body")), Node::nil(), Node::nil()),
        "function_item" | "function_signature_item" => {
            let (body, result) = (p.get("body"), p.get("return_type"));
            let body = if result.is_nil() { body } else { returning(&body) };
            p.func(&p.get("name").text, &p.get("parameters"), body, p.list(p.kinds("function_modifiers")), result)
        }
        "impl_item" => {
            p.make(Kind::Class, p.get("type").last_name(), [p.list(p.fields("trait")), p.get("body"), p.list([])])
        }
        "struct_item" | "enum_item" | "trait_item" | "union_item" => {
            p.make(Kind::Class, p.get("name").text.clone(), [p.list([]), p.get("body"), p.list([])])
        }
        "mod_item" => p.make(Kind::Module, p.get("name").text.clone(), [Node::nil(), p.get("body"), p.list([])]),
        "use_as_clause" => p.get("path").wrapped(Kind::Keyword, &p.get("alias").text),
        "use_wildcard" => p.nth(0).wrapped(Kind::Attr, "*"),
        "scoped_use_list" => p.make(Kind::Pair, "", [p.get("path"), p.get("list")]),
        "use_declaration" => {
            let mut imports = Vec::new();
            used(p, "", &p.get("argument"), &mut imports);
            p.block_of(imports)
        }
        _ => p.other(),
    })
}

/// A pattern's constructor stands in the grammar's `type` field, but it is a path like any other.
fn path_of(part: Node) -> Node {
    if part.is(Kind::Type) { Node::leaf(Kind::Name, part.last_name(), part.at) } else { part }
}

/// Gives each item the attributes that stand before it.
fn items(p: &Piece) -> Node {
    let (mut items, mut marks) = (Vec::new(), Vec::new());
    for (kind, node) in p.parts.iter().filter_map(|part| Some((part.kind, part.node.as_ref()?))) {
        if kind == "attribute_item" {
            marks.push(node.clone());
            continue;
        }
        let node = if node.kids.len() == 1 && kind == "let_declaration" { node.kid(0) } else { node };
        let condition = marks.iter().find(|mark| mark.last_name() == "cfg" && p.kind == "block").cloned();
        let index = if node.is(Kind::Assign) { 3 } else { 2 };
        items.push(match (node.kind, condition) {
            _ if marks.is_empty() => node.clone(),
            (_, Some(condition)) => Node::new(Kind::If, "", [condition, node.clone(), Node::nil()], node.at),
            (Kind::Func | Kind::Class | Kind::Module | Kind::Assign, _) => {
                node.with_kid(index, p.list(marks.iter().chain(&node.kid(index).kids).cloned()))
            }
            _ => Node::new(Kind::Other, "marked", [node.clone(), p.list(marks.iter().cloned())], node.at),
        });
        marks.clear();
    }
    p.block_of(items)
}

/// Makes the value that a body ends with an explicit `Return`.
fn returning(body: &Node) -> Node {
    match body.kind {
        Kind::Block if !body.kids.is_empty() => {
            body.with_kid(body.kids.len() - 1, returning(&body.kids[body.kids.len() - 1]))
        }
        Kind::If if !body.kid(2).is_nil() || body.kid(0).is(Kind::Binary) => {
            body.with_kids([body.kid(0).clone(), returning(body.kid(1)), returning(body.kid(2))])
        }
        Kind::Block | Kind::If | Kind::Nil | Kind::Return | Kind::Throw | Kind::Assign | Kind::Loop | Kind::While => {
            body.clone()
        }
        _ => body.wrapped(Kind::Return, ""),
    }
}

fn used(p: &Piece, prefix: &str, tree: &Node, imports: &mut Vec<Node>) {
    let joined = |path: &Node| format!("{prefix}.{}", path.dotted()).trim_matches('.').to_owned();
    match tree.kind {
        Kind::List => tree.kids.iter().for_each(|item| used(p, prefix, item, imports)),
        Kind::Pair => used(p, &joined(tree.kid(0)), tree.kid(1), imports),
        _ => {
            let path = joined(if tree.is(Kind::Keyword) { tree.kid(0) } else { tree });
            let (module, name) = path.rsplit_once('.').unwrap_or(("", &path));
            imports.push(p.make(Kind::Import, module, [p.imported(&tree.text, name)]));
        }
    }
}

/// Parses `inside` between two texts, and gives the file's items if that worked.
fn reparsed(p: &Piece, open: &str, inside: &str, close: &str) -> Option<Node> {
    let lines_before = (p.text.matches('\n').count().saturating_sub(inside.matches('\n').count())) as u32;
    let origin = crate::diff::syntax::Span { line: p.at.line + lines_before, ..p.at };
    let inside = inside.trim_end().trim_end_matches(';');
    let inside = inside.get(..inside.len().checked_sub(1)?)?;
    let parsed = parse_within(Lang::Rust, &format!("{open}{inside}\n{close}"), origin, p.depth + MACRO_DEPTH);
    parsed.errors.is_empty().then_some(parsed.root)
}

/// A macro call or an attribute.
fn invocation(p: &Piece) -> Node {
    let end = p.text.find(['!', '(', '=', '[', '{']).unwrap_or(p.text.len());
    let mut segments = p.text[..end].split("::").map(|name| p.make(Kind::Name, name.trim(), []));
    let first = segments.next().unwrap_or_else(Node::nil);
    let callee = segments.fold(first, |path, segment| path.wrapped(Kind::Attr, &segment.text));
    let rest = p.text[end..].trim_start_matches('!').trim_start();
    let Some(inside) = rest.strip_prefix(['(', '[', '{']) else {
        let value = rest.strip_prefix('=').map(|value| p.make(Kind::Str, value.trim().trim_matches('"'), []));
        return value.map_or_else(|| callee.clone(), |value| p.call(callee.clone(), &value));
    };
    let name = callee.last_name();
    let statement = |root: Node| root.kid(0).kid(1).kid(0).clone();
    if among(name, "matches assert_matches")
        && let Some(test) = pattern_test(p, inside)
    {
        return if name == "matches" { test } else { Node::call("assert", [test], p.at) };
    }
    if name == "vec"
        && let Some(root) = reparsed(p, "fn f(){[", inside, "];}")
    {
        return statement(root);
    }
    // `test_case(input => result; "title")` becomes `test_case(input, result = ..)`.
    let untitled = inside
        .rsplit_once(';')
        .filter(|_| name == "test_case")
        .map_or(inside.to_owned(), |(case, title)| format!("{case}{})", " ".repeat(title.len().saturating_sub(1))));
    let untitled = if name == "test_case" { untitled.replacen(" =>", ",r=", 1) } else { untitled };
    let inside = if name == "test_case" && untitled.len() <= inside.len() { untitled.as_str() } else { inside };
    let as_arguments = || reparsed(p, "fn f(){f(", inside, ");}").map(|root| statement(root).args().to_vec());
    let as_block = || reparsed(p, "fn f(){", inside, "}").map(|root| vec![root.kid(0).kid(1).clone()]);
    let as_json = || {
        (name == "json")
            .then(|| parse_within(Lang::JavaScript, &format!("({inside}"), p.at, p.depth + MACRO_DEPTH))
            .filter(|parsed| parsed.errors.is_empty())
    };
    if let Some(parsed) = as_json() {
        return parsed.root.kid(0).clone();
    }
    let labelled = inside.replacen("actual:", "actual=", 1).replacen("expected:", "expected=", 1);
    let as_labelled = || reparsed(p, "fn f(){f(", &labelled, ");}").map(|root| statement(root).args().to_vec());
    let arguments = as_arguments().or_else(as_block).or_else(as_labelled).unwrap_or_else(|| tokens(p, inside));
    let named = arguments.into_iter().map(|arg| match arg.kind {
        Kind::Assign if arg.kid(0).is(Kind::Name) => arg.kid(1).wrapped(Kind::Keyword, &arg.kid(0).text),
        _ => arg,
    });
    let named: Vec<Node> = named.collect();
    let call = p.call(
        callee.clone(),
        &p.list(if among(name, "format write writeln print println") { uncaptured(named) } else { named }),
    );
    if among(name, "panic unreachable unimplemented todo") { call.wrapped(Kind::Throw, "") } else { call }
}

/// `format!("{a} {}", b)` is `format!("{} {}", a, b)`.
fn uncaptured(mut args: Vec<Node>) -> Vec<Node> {
    let Some(at) = args.iter().take(2).position(|arg| arg.is(Kind::Str) && !arg.text.contains("{{")) else {
        return args;
    };
    let (pattern, mut text) = (args[at].clone(), String::new());
    for (i, piece) in pattern.text.split('{').enumerate() {
        let name = piece
            .split(['}', ':'])
            .next()
            .filter(|name| i > 0 && name.starts_with(char::is_alphabetic))
            .unwrap_or_default();
        if !name.is_empty() {
            args.insert((at + i).min(args.len()), Node::leaf(Kind::Name, name, pattern.at));
        }
        text.extend([if i > 0 { "{" } else { "" }, &piece[name.len()..]]);
    }
    args[at] = pattern.with_text(&text);
    args
}

/// The arguments of `matches!`, as a condition.
fn pattern_test(p: &Piece, inside: &str) -> Option<Node> {
    let mut depth = 0;
    let comma = inside.find(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    })?;
    let pattern = inside[comma + 1..inside.len() - 1].trim_end().trim_end_matches(',');
    let text = format!("fn f(){{match {}{{{pattern}=>1}}}}", &inside[..comma]);
    let parsed = parse_within(Lang::Rust, &text, p.at, p.depth + MACRO_DEPTH);
    let arm = parsed.root.kid(0).kid(1).kid(0);
    parsed.errors.is_empty().then(|| if arm.is(Kind::If) { arm.kid(0).clone() } else { Node::boolean(true, p.at) })
}

/// Text that is no Rust, word by word.
fn tokens(p: &Piece, text: &str) -> Vec<Node> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let text: Vec<char> = text
        .lines()
        .map(|line| line.split("// ").next().unwrap_or(line))
        .flat_map(|l| l.chars().chain([' ']))
        .collect();
    let words =
        text.chunk_by(|a, b| is_word(*a) && is_word(*b)).filter(|word| !word[0].is_whitespace() && word[0] != ',');
    let kind = |first: char| match first {
        '0'..='9' => Kind::Num,
        _ if is_word(first) => Kind::Name,
        _ => Kind::Other,
    };
    words.map(|word| p.make(kind(word[0]), word.iter().collect::<String>(), [])).collect()
}

/// `macro_rules!` with one plain rule reads as a function; any other as a function of its words.
fn definition(p: &Piece) -> Option<Node> {
    let (name, rules) = p.text.split_once('!')?.1.split_once(['{', '('])?;
    let marks = p.list([p.make(Kind::Name, "macro_rules", [])]);
    let plain = || {
        let (pattern, body) = rules.split_once("=>").filter(|(pattern, _)| !pattern.contains("$("))?;
        let names = pattern.split('$').skip(1).filter_map(|binding| binding.split(':').next());
        let params = p.list(names.map(|name| p.make(Kind::Name, format!("${}", name.trim()), [])));
        let root = reparsed(p, "fn f(){", body, "}")?;
        Some((params, root.kid(0).kid(1).clone()))
    };
    let (params, body) = plain().unwrap_or_else(|| (Node::nil(), p.make(Kind::Other, "words", tokens(p, rules))));
    Some(p.func(name.trim(), &params, body, marks, Node::nil()))
}
