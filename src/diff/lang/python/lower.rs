//! Python's syntax tree in the common form.

use crate::diff::lang::build::Piece;
use crate::diff::lang::literal;
use crate::diff::syntax::{Kind, Node};

pub fn leaf(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "identifier" | "import_prefix" | "relative_import" => p.word(Kind::Name),
        "integer" | "float" => p.number(),
        "true" | "false" => Node::boolean(p.kind == "true", p.at),
        "none" => p.null(),
        "type" => p.type_name(),
        "string" => {
            let prefix = p.text.split(['"', '\'']).next().unwrap_or_default();
            (!prefix.contains(['f', 'F'])).then(|| p.string(prefix.contains(['r', 'R'])))?
        }
        "string_content" => p.make(Kind::Str, literal::unescape(p.text), []),
        _ => return None,
    })
}

pub fn build(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "pass_statement"
        | "string_start"
        | "string_end"
        | "keyword_separator"
        | "positional_separator"
        | "line_continuation"
        | "future_import_statement" => return None,
        "module" | "block" => p.block(),
        "expression_statement" => {
            Some(p.one_or_list(p.all())).filter(|value| !value.is(Kind::Str) && value.text != "...")?
        }
        "parenthesized_expression"
        | "decorator"
        | "with_item"
        | "as_pattern_target"
        | "else_clause"
        | "finally_clause"
        | "if_clause" => p.nth(0),
        "case_pattern" if p.text == "_" => p.word(Kind::Name),
        "case_pattern" => p.one_or_list(p.all()),
        "union_pattern" => p.all().reduce(|a, b| Node::binary("|", a, b))?,
        "dotted_name" => p.all().reduce(|object, member| object.wrapped(Kind::Attr, &member.text))?,
        "interpolation" if p.all().count() == 1 => p.nth(0),
        "string" | "concatenated_string" if p.all().all(|part| part.is(Kind::Str)) => {
            p.make(Kind::Str, p.all().map(|part| part.text.to_string()).collect::<String>(), [])
        }
        "string" | "concatenated_string" => p.of(Kind::Template),
        "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern"
        | "argument_list" | "parameters" | "lambda_parameters" | "with_clause" => p.of(Kind::List),
        "dictionary" => p.of(Kind::Map),
        "pair" => p.entry(p.get("key"), p.get("value")),
        "keyword_argument" => p.make(Kind::Keyword, p.get("name").text.clone(), [p.get("value")]),
        "list_splat" | "dictionary_splat" => p.unary("...", p.nth(0)),
        "attribute" => p.attr("object", "attribute"),
        "subscript" => p.make(Kind::Index, "", [p.get("value"), p.one_or_list(p.fields("subscript"))]),
        "call" if p.get("function").last_name() == "cast" && p.get("arguments").kids.len() == 2 => {
            let arguments = p.get("arguments");
            let declared = p.make(Kind::Type, arguments.kid(0).to_string(), []);
            p.make(Kind::Cast, "erased", [arguments.kid(1).clone(), declared])
        }
        "call" => p.call(p.get("function"), &p.get("arguments")),
        "await" => p.of(Kind::Await),
        "binary_operator" => p.binary(p.operator()),
        "boolean_operator" => p.binary(if p.has("and") { "&&" } else { "||" }),
        "comparison_operator" => comparison(p)?,
        "not_operator" => p.unary("!", p.nth(0)),
        "unary_operator" => p.unary(p.operator(), p.nth(0)),
        "conditional_expression" => p.branch(p.nth(1), p.nth(0), p.nth(2)),
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
            comprehension(p)
        }
        "for_in_clause" => p.make(Kind::Pair, "", [p.get("left"), p.get("right")]),
        "lambda" => p.func("", &p.get("parameters"), p.body("block"), Node::nil(), Node::nil()),
        "assignment" => p.make(Kind::Assign, "=", [p.get("left"), p.get("right"), p.get("type"), Node::nil()]),
        "augmented_assignment" => p.assign(p.operator(), p.get("left"), p.get("right")),
        "named_expression" => p.assign("=", p.get("name"), p.get("value")),
        "as_pattern" => p.assign("=", p.nth(1), p.nth(0)),
        "if_statement" => {
            let rest = p.fields("alternative").rfold(Node::nil(), |rest, arm| match arm.kind {
                Kind::If => arm.with_kid(2, rest),
                _ => arm,
            });
            p.branch(p.get("condition"), p.get("consequence"), rest)
        }
        "elif_clause" => p.conditional(true),
        "match_statement" => p.switch(&p.one_or_list(p.fields("subject")), p.get("body").kids.iter().cloned(), false),
        "case_clause" => {
            let pattern = p.one_or_list(p.kinds("case_pattern"));
            let pattern = p.fields("guard").fold(pattern, |pattern, guard| Node::binary("if", pattern, guard));
            p.case(Some(pattern).filter(|pattern| !pattern.is_a(Kind::Name, "_")), p.get("consequence"))
        }
        "for_statement" => p.block_of([p.each(p.get("left"), p.get("right")), p.get("alternative")]),
        "while_statement" => p.block_of([p.repeat(p.get("condition"), Node::nil()), p.get("alternative")]),
        "try_statement" => {
            let parts =
                std::iter::once(p.get("body")).chain(p.kinds("except_clause")).chain([p.first("finally_clause")]);
            p.block_of([p.make(Kind::Try, "", parts), p.first("else_clause")])
        }
        "except_clause" => {
            let caught = p.one_or_list(p.fields("value"));
            let (name, types) = match caught.kind {
                Kind::Assign => (caught.kid(0).clone(), caught.kid(1).clone()),
                _ => (p.get("alias"), caught),
            };
            let types = if types.is(Kind::List) { types } else { p.list([types]) };
            p.make(Kind::Catch, name.text.clone(), [types, p.first("block")])
        }
        "with_statement" => p.make(Kind::With, "", [p.first("with_clause"), p.get("body")]),
        "return_statement" => p.of(Kind::Return),
        "raise_statement" => p.of(Kind::Throw),
        "assert_statement" => p.make(Kind::Assert, "", [p.nth(0)]),
        "break_statement" | "continue_statement" => p.make(Kind::Jump, p.operator(), []),
        "yield" => p.make(Kind::Other, "yield", p.all()),
        "typed_parameter" => p.param(p.nth(0), p.get("type"), Node::nil()),
        "default_parameter" | "typed_default_parameter" => p.param(p.get("name"), p.get("type"), p.get("value")),
        "function_definition" => {
            let marks = p.list(p.has("async").then(|| p.make(Kind::Name, "async", [])));
            p.func(&p.get("name").text, &p.get("parameters"), p.get("body"), marks, p.get("return_type"))
        }
        "class_definition" => {
            p.make(Kind::Class, p.get("name").text.clone(), [p.get("superclasses"), p.get("body"), p.list([])])
        }
        "decorated_definition" => {
            let definition = p.get("definition");
            definition.with_kid(2, p.list(p.kinds("decorator").chain(definition.kid(2).kids.iter().cloned())))
        }
        "aliased_import" => p.imported(&p.get("alias").text, &p.get("name").dotted()),
        "import_statement" => p.block_of(p.all().map(|name| match name.kind {
            Kind::Keyword => p.make(Kind::Import, name.kid(0).text.clone(), [p.imported(&name.text, "*")]),
            _ => p.make(Kind::Import, name.dotted(), [p.imported(&name.root().text, "*")]),
        })),
        "import_from_statement" => {
            let named = |name: Node| if name.is(Kind::Keyword) { name } else { p.imported(&name.text, &name.text) };
            let all = p.has("wildcard_import").then(|| p.imported("*", "*"));
            p.make(Kind::Import, p.get("module_name").dotted(), p.fields("name").map(named).chain(all))
        }
        _ => p.other(),
    })
}

/// `a < b < c` is `a < b && b < c`.
fn comparison(p: &Piece) -> Option<Node> {
    let operands: Vec<Node> = p.all().collect();
    let mut operators: Vec<&str> = p.parts.iter().filter(|part| part.node.is_none()).map(|part| part.kind).collect();
    // The grammar gives each word of a two-word operator the name of the whole.
    operators.dedup_by(|a, b| a == b && a.contains(' '));
    let links = operators.into_iter().zip(operands.windows(2)).map(|(op, pair)| {
        let link = |op| p.make(Kind::Binary, op, pair.iter().cloned());
        match op {
            "is" => link("=="),
            "is not" => link("!="),
            "not in" => link("in").negated(),
            _ => link(op),
        }
    });
    links.reduce(|a, b| Node::binary("&&", a, b))
}

/// `[f(x) for x in xs if c]` is `xs.map(x => c ? f(x))`.
fn comprehension(p: &Piece) -> Node {
    p.parts.iter().rev().fold(p.get("body"), |inner, part| match (part.kind, &part.node) {
        ("if_clause", Some(condition)) => p.branch(condition.clone(), inner, Node::nil()),
        ("for_in_clause", Some(clause)) => {
            let body = p.block_of([inner.wrapped(Kind::Return, "")]);
            let step = p.func("", &p.list([clause.kid(0).clone()]), body, Node::nil(), Node::nil());
            p.call(clause.kid(1).wrapped(Kind::Attr, "map"), &step)
        }
        _ => inner,
    })
}
