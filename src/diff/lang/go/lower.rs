//! Go's syntax tree in the common form.

use crate::diff::lang::build::Piece;
use crate::diff::syntax::{Kind, Node};

pub fn leaf(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "identifier" | "field_identifier" | "package_identifier" | "blank_identifier" | "iota" | "dot" => {
            p.word(Kind::Name)
        }
        "int_literal" | "float_literal" => p.number(),
        "interpreted_string_literal" | "rune_literal" => p.string(false),
        "raw_string_literal" => p.string(true),
        "true" | "false" => Node::boolean(p.kind == "true", p.at),
        "nil" => p.null(),
        "type_identifier" | "type_parameter_list" | "type_arguments" => p.type_name(),
        kind if kind.ends_with("_type") && !p.text.contains("struct") => p.type_name(),
        _ => return None,
    })
}

pub fn build(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "package_clause" | "empty_statement" => return None,
        "source_file"
        | "block"
        | "statement_list"
        | "import_declaration"
        | "import_spec_list"
        | "var_declaration"
        | "var_spec_list"
        | "const_declaration"
        | "type_declaration"
        | "field_declaration_list" => p.block(),
        "expression_statement" | "parenthesized_expression" | "literal_element" => p.nth(0),
        "labeled_statement" => p.nth(1),
        "expression_list" => p.one_or_list(p.all()),
        "argument_list" => p.of(Kind::List),
        // A type that holds a struct keeps its fields, since table rows may give them by position.
        "struct_type" => p.make(Kind::Type, "struct", p.nth(0).kids.to_vec()),
        "slice_type" | "array_type" | "implicit_length_array_type" | "map_type" | "pointer_type" => {
            let opening = if p.kind == "map_type" { "map[_]" } else { "[]" };
            p.make(Kind::Type, format!("{opening}struct"), p.all().next_back()?.kids.to_vec())
        }
        "field_declaration" => p.block_of(p.fields("name").map(|name| p.declare(name, p.get("tag"), p.get("type")))),
        "type_spec" | "type_alias" => {
            let declared = p.get("type");
            let bases = p.list(Some(declared.clone()).filter(|declared| declared.kids.is_empty()));
            p.make(Kind::Class, p.get("name").text.clone(), [bases, p.block_of(declared.kids.to_vec()), Node::nil()])
        }
        "keyed_element" => p.of(Kind::Pair),
        "literal_value" => p.of(Kind::Record),
        "composite_literal" => typed(p, &p.get("type").text, &p.get("type").kids, &p.get("body")),
        "selector_expression" => p.attr("operand", "field"),
        "index_expression" => p.of(Kind::Index),
        "variadic_argument" => p.unary("...", p.nth(0)),
        "call_expression" => match p.call(p.get("function"), &p.get("arguments")) {
            call if call.kid(0).is_a(Kind::Name, "panic") => call.wrapped(Kind::Throw, ""),
            call => call,
        },
        "type_conversion_expression" => p.make(Kind::Cast, "", [p.get("operand"), p.get("type")]),
        "type_assertion_expression" => p.make(Kind::Cast, "erased", [p.get("operand"), p.get("type")]),
        "binary_expression" => p.binary(p.operator()),
        "unary_expression" if p.has("&") || p.has("*") => p.nth(0),
        "unary_expression" => p.unary(p.operator(), p.nth(0)),
        "short_var_declaration" => p.declare(p.get("left"), p.get("right"), Node::nil()),
        "assignment_statement" => p.assign(p.operator(), p.get("left"), p.get("right")),
        "inc_statement" | "dec_statement" => p.assign(p.operator(), p.nth(0), Node::nil()),
        "var_spec" | "const_spec" => p.declare(p.one_or_list(p.fields("name")), p.get("value"), p.get("type")),
        "if_statement" => p.block_of([p.get("initializer"), p.conditional(true)]),
        "expression_switch_statement" => {
            let cases = p.kinds("expression_case").chain(p.kinds("default_case"));
            p.block_of([p.get("initializer"), p.switch(&p.get("value"), cases, false)])
        }
        "expression_case" | "default_case" => {
            let value = p.get("value");
            let patterns = if value.is(Kind::List) { &value.kids } else { value.statements() };
            p.case(patterns.to_vec(), p.block_of(p.kinds("statement_list")))
        }
        "range_clause" => {
            let (left, blank) = (p.get("left"), p.make(Kind::Name, "_", []));
            match left.kind {
                Kind::List if *left.kid(0) == blank => p.list([left.kid(1).clone(), p.get("right")]),
                Kind::List => p.list([left, Node::call("enumerate", [p.get("right")], p.at)]),
                _ => p.list([p.list([left, blank]), Node::call("enumerate", [p.get("right")], p.at)]),
            }
        }
        "for_clause" => p.list([p.get("initializer"), p.get("condition"), p.get("update")]),
        "for_statement" => {
            let head = p.nth(0);
            let part = |i| head.kid(i).clone();
            match () {
                () if p.has("range_clause") => p.each(part(0), part(1)),
                () if p.has("for_clause") => p.counted(part(0), part(1), part(2)),
                () => p.repeat(if head.is(Kind::Block) { Node::nil() } else { head }, Node::nil()),
            }
        }
        "return_statement" => p.of(Kind::Return),
        "break_statement" | "continue_statement" => p.make(Kind::Jump, p.operator(), []),
        "defer_statement" | "go_statement" => p.make(Kind::Other, p.operator(), p.all()),
        "parameter_declaration" | "variadic_parameter_declaration" => {
            let unnamed = (!p.has("identifier")).then(Node::nil);
            p.list(p.fields("name").chain(unnamed).map(|name| p.param(name, p.get("type"), Node::nil())))
        }
        "parameter_list" => p.list(p.all().flat_map(|group| group.kids.to_vec())),
        "function_declaration" | "func_literal" => function(p, &p.get("body")),
        "method_declaration" => {
            let receiver = p.get("receiver").kid(0).clone();
            let this = receiver.kid(0);
            let body = p
                .get("body")
                .rewrite(&mut |node| if node == *this && !this.is_nil() { node.with_text("self") } else { node });
            let method = function(p, &body);
            let owner = receiver.kid(1).text.trim_start_matches('*').split('[').next()?.to_owned();
            p.make(Kind::Class, owner, [Node::nil(), p.block_of([method]), Node::nil()])
        }
        "import_spec" => {
            let (path, name) = (p.get("path"), p.get("name"));
            let local = if name.is_nil() { path.text.rsplit('/').next()? } else { &name.text };
            p.make(Kind::Import, path.text.clone(), [p.imported(local, "*")])
        }
        _ => p.other(),
    })
}

/// A function whose named results are variables, which a bare `return` returns.
fn function(p: &Piece, body: &Node) -> Node {
    let result = p.get("result");
    let results = if result.is(Kind::List) { &result.kids[..] } else { &[] };
    let names = || results.iter().map(|result| result.kid(0).clone()).filter(|name| !name.is_nil());
    let mut body = body.clone();
    if names().next().is_some() && !body.is_nil() {
        let returned = body.rewrite(&mut |step| {
            if step.is(Kind::Return) && step.kids.is_empty() { step.with_kids([p.one_or_list(names())]) } else { step }
        });
        let declared = names().map(|name| Node::assign("let", name.clone(), Node::nil(), name.at));
        body = body.with_kids(declared.chain(returned.kids.iter().cloned()));
    }
    let types: Vec<&str> = results.iter().map(|result| result.kid(1).text.as_str()).collect();
    let result = if results.is_empty() { result.clone() } else { Node::leaf(Kind::Type, types.join(","), result.at) };
    p.func(&p.get("name").text, &p.get("parameters"), body, Node::nil(), result)
}

/// A literal, now that its type is known. Its elements may leave theirs out.
fn typed(p: &Piece, declared: &str, fields: &[Node], value: &Node) -> Node {
    if !value.is_a(Kind::Record, "") {
        return value.clone();
    }
    let declared = declared.trim_start_matches('*');
    let make = |kind, text: &str, kids: Vec<Node>| Node::new(kind, text, kids, value.at);
    if let Some((opening, element)) =
        declared.split_once(']').filter(|_| declared.starts_with('[') || declared.starts_with("map["))
    {
        let item = |item: &Node| match item.kind {
            Kind::Pair => {
                let entry = p.entry(item.kid(0).clone(), typed(p, element, fields, item.kid(1)));
                Node::new(entry.kind, entry.text.clone(), entry.kids.to_vec(), item.at)
            }
            _ => typed(p, element, fields, item),
        };
        let kind = if opening.starts_with("map") { Kind::Map } else { Kind::List };
        return make(kind, "", value.kids.iter().map(item).collect());
    }
    let field = |(i, item): (usize, &Node)| match (item.kind, fields.get(i)) {
        (Kind::Pair, _) => Node::new(Kind::Keyword, item.kid(0).text.clone(), [item.kid(1).clone()], item.at),
        (_, Some(field)) => item.wrapped(Kind::Keyword, &field.kid(0).text),
        _ => item.clone(),
    };
    make(
        Kind::Record,
        declared.rsplit('.').next().unwrap_or(declared),
        value.kids.iter().enumerate().map(field).collect(),
    )
}
