//! The syntax trees of JavaScript and TypeScript in the common form.

use std::borrow::Cow;

use crate::diff::lang::build::Piece;
use crate::diff::lang::{Lang, literal};
use crate::diff::syntax::{Kind, Node, is_capitalised};

/// The grammar knows neither TypeScript's `<in out T>` nor `export type *`. Spaces take the place of those words.
pub fn readable(lang: Lang, text: &str) -> Cow<'_, str> {
    let mut readable = Cow::Borrowed(text);
    for word in
        ["in out ", "out ", "in ", "type *"].into_iter().filter(|_| matches!(lang, Lang::TypeScript | Lang::Tsx))
    {
        for at in memchr::memmem::find_iter(text.as_bytes(), word) {
            let (before, after) = (text[..at].trim_end(), &text[at + word.len()..]);
            let rest = after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let is_parameter = before.ends_with(['<', ','])
                && is_capitalised(after)
                && [">", ",", " =", " extends"].iter().any(|end| rest.starts_with(end));
            if is_parameter || word == "type *" && before.ends_with("export") {
                readable.to_mut().replace_range(at..at + word.len() - 1, &" ".repeat(word.len() - 1));
            }
        }
    }
    readable
}

pub fn leaf(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "identifier" | "property_identifier" | "private_property_identifier" | "this" | "super" | "import" => {
            p.word(Kind::Name)
        }
        "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
            p.make(Kind::Keyword, p.text, [p.word(Kind::Name)])
        }
        "number" => p.number(),
        "string" => p.string(false),
        "string_fragment" | "escape_sequence" => p.make(Kind::Str, literal::unescape(p.text), []),
        "jsx_text" => p.make(Kind::Str, p.text.split_whitespace().collect::<Vec<_>>().join(" "), []),
        "true" | "false" => Node::boolean(p.kind == "true", p.at),
        "null" | "undefined" => p.make(Kind::Null, if p.kind == "null" { "" } else { "undefined" }, []),
        "regex" => p.make(Kind::Regex, p.text[1..].trim_end_matches('/'), []),
        "interface_body" | "type_parameters" | "type_arguments" | "type_identifier" | "index_signature" => {
            p.type_name()
        }
        kind if kind.ends_with("_type") || kind.ends_with("annotation") || kind == "type_query" => p.type_name(),
        _ => return None,
    })
}

pub fn build(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "empty_statement"
        | "hash_bang_line"
        | "optional_chain"
        | "accessibility_modifier"
        | "override_modifier"
        | "function_signature"
        | "method_signature"
        | "abstract_method_signature"
        | "ambient_declaration" => return None,
        "program" | "statement_block" | "class_body" | "lexical_declaration" | "variable_declaration" | "enum_body" => {
            p.block()
        }
        "expression_statement" => Some(p.nth(0)).filter(|value| !value.is(Kind::Str))?,
        "parenthesized_expression"
        | "template_substitution"
        | "else_clause"
        | "finally_clause"
        | "decorator"
        | "instantiation_expression" => p.nth(0),
        "computed_property_name" => p.make(Kind::Other, "computed", p.all()),
        "labeled_statement" | "class_static_block" => p.get("body"),
        "template_string" if p.all().all(|part| part.is(Kind::Str)) => p.string(false),
        "template_string" => p.of(Kind::Template),
        "array" | "array_pattern" | "arguments" | "formal_parameters" | "switch_body" | "named_imports" => {
            p.of(Kind::List)
        }
        "object" | "object_pattern" => p.make(
            Kind::Map,
            "",
            p.all().map(|item| match item.kind {
                Kind::Func => item.wrapped(Kind::Keyword, &item.text),
                _ => item,
            }),
        ),
        "pair" | "pair_pattern" => match p.get("key") {
            key if key.is(Kind::Name) => p.make(Kind::Keyword, key.text.clone(), [p.get("value")]),
            key if key.is_a(Kind::Other, "computed") => p.entry(key.kid(0).clone(), p.get("value")),
            key => p.entry(key, p.get("value")),
        },
        "spread_element" => p.unary("...", p.nth(0)),
        "member_expression" => match p.attr("object", "property") {
            member if p.has("optional_chain") => member.with_kid(0, member.kid(0).wrapped(Kind::Cast, "optional")),
            member => member,
        },
        "subscript_expression" => p.make(Kind::Index, "", [p.get("object"), p.get("index")]),
        "call_expression" if p.has("type_arguments") && is_type_check(&p.get("function")) => {
            let arguments = p.get("arguments");
            p.call(p.get("function"), &p.list(p.kinds("type_arguments").chain(arguments.kids.iter().cloned())))
        }
        "call_expression" => p.call(p.get("function"), &p.get("arguments")),
        "new_expression" => p.call(p.get("constructor"), &p.get("arguments")),
        "await_expression" => p.of(Kind::Await),
        "yield_expression" => p.make(Kind::Other, "yield", p.all()),
        "as_expression" if p.has("const") => p.nth(0),
        "satisfies_expression" => p.nth(0),
        "as_expression" => p.make(Kind::Cast, "erased", [p.nth(0), p.nth(1)]),
        "type_assertion" => p.make(Kind::Cast, "erased", [p.nth(1), p.nth(0)]),
        "non_null_expression" => p.make(Kind::Cast, "erased", [p.nth(0), p.make(Kind::Type, "!", [])]),
        "binary_expression" => p.binary(match p.operator() {
            "===" => "==",
            "!==" => "!=",
            "==" => "loose==",
            "!=" => "loose!=",
            "instanceof" => "is-a",
            op => op,
        }),
        "unary_expression" => p.unary(p.operator(), p.nth(0)),
        "ternary_expression" => p.conditional(false),
        "assignment_expression" | "augmented_assignment_expression" => {
            p.assign(p.operator(), p.get("left"), p.get("right"))
        }
        "update_expression" => p.assign(p.operator(), p.nth(0), Node::nil()),
        "variable_declarator" | "enum_assignment" => {
            required(p).unwrap_or_else(|| p.declare(p.get("name"), p.get("value"), p.get("type")))
        }
        "field_definition" | "public_field_definition" => {
            let name = p.fields("name").chain(p.fields("property")).next()?;
            p.declare(name, p.get("value"), p.get("type"))
        }
        "if_statement" => p.conditional(true),
        "switch_statement" => p.switch(&p.get("value"), p.get("body").kids.iter().cloned(), true),
        "switch_case" | "switch_default" => p.case(p.fields("value"), p.block_of(p.fields("body"))),
        "for_in_statement" if p.has("in") => p.each(p.get("left"), Node::call("keys", [p.get("right")], p.at)),
        "for_in_statement" => p.each(p.get("left"), p.get("right")),
        "for_statement" => p.counted(p.get("initializer"), p.get("condition"), p.get("increment")),
        "while_statement" => p.repeat(p.get("condition"), Node::nil()),
        "do_statement" => p.block_of([p.get("body"), p.repeat(p.get("condition"), Node::nil())]),
        "try_statement" => {
            p.make(Kind::Try, "", p.fields("body").chain(p.fields("handler")).chain([p.get("finalizer")]))
        }
        "catch_clause" => p.make(Kind::Catch, p.get("parameter").text.clone(), [p.list([]), p.get("body")]),
        "return_statement" => p.of(Kind::Return),
        "throw_statement" => p.of(Kind::Throw),
        "break_statement" | "continue_statement" => p.make(Kind::Jump, p.operator(), []),
        "required_parameter" | "optional_parameter" => p.param(p.get("pattern"), p.get("type"), p.get("value")),
        "assignment_pattern" => p.param(p.get("left"), Node::nil(), p.get("right")),
        "function_declaration"
        | "function_expression"
        | "generator_function"
        | "generator_function_declaration"
        | "arrow_function"
        | "method_definition" => {
            let words = ["async", "get", "set"].into_iter().filter(|word| p.has(word));
            let marks = p.list(words.map(|word| p.make(Kind::Name, word, [])).chain(p.kinds("decorator")));
            let params = p.fields("parameters").chain(p.fields("parameter")).next().unwrap_or_else(Node::nil);
            p.func(&p.get("name").text, &params, p.body("statement_block"), marks, p.get("return_type"))
        }
        "class_declaration" | "abstract_class_declaration" | "class" | "enum_declaration" => {
            let parts = [p.list(p.kinds("class_heritage")), p.get("body"), p.list(p.kinds("decorator"))];
            p.make(Kind::Class, p.get("name").text.clone(), parts)
        }
        "internal_module" | "module" => p.make(Kind::Module, p.get("name").text.clone(), [Node::nil(), p.get("body")]),
        "interface_declaration" | "type_alias_declaration" => {
            let name = p.make(Kind::Name, p.get("name").text.clone(), []);
            p.declare(name, Node::nil(), p.all().next_back()?)
        }
        "import_specifier" | "export_specifier" => p.imported(&p.all().next_back()?.text, &p.get("name").text),
        "namespace_import" => p.imported(&p.nth(0).text, "*"),
        "import_clause" | "export_clause" => p.list(p.all().flat_map(|item| match item.kind {
            Kind::Name => vec![p.imported(&item.text, "*")],
            Kind::List => item.kids.to_vec(),
            _ => vec![item],
        })),
        "import_statement" => {
            p.make(Kind::Import, p.get("source").text.clone(), p.first("import_clause").kids.to_vec())
        }
        "export_statement" if p.fields("source").next().is_some() => {
            p.make(Kind::Import, p.get("source").text.clone(), p.first("export_clause").kids.to_vec())
        }
        "export_statement" => match (p.get("declaration"), p.fields("value").next()) {
            (_, Some(value)) => p.declare(p.make(Kind::Name, "default", []), value, Node::nil()),
            (declaration, None) => declaration.present()?.clone(),
        },
        _ => p.other(),
    })
}

/// Whether a call's type arguments are what it checks.
fn is_type_check(callee: &Node) -> bool {
    let name = callee.last_name();
    name.contains("Type") || name.starts_with("assert") || name == "toExtend"
}

/// `const a = require("m")`, `const { a } = require("m")` and `await import("m")` are imports.
fn required(p: &Piece) -> Option<Node> {
    let (target, value) = (p.get("name"), p.get("value"));
    let call = if matches!(value.kind, Kind::Await | Kind::Attr) { value.kid(0) } else { &value };
    if !(call.is(Kind::Call) && call.kid(0).is(Kind::Name) && matches!(call.last_name(), "require" | "import")) {
        return None;
    }
    let names = match target.kind {
        Kind::Map => target.kids.iter().map(|field| p.imported(&field.kid(0).text, &field.text)).collect(),
        _ => vec![p.imported(&target.text, if value.is(Kind::Attr) { &value.text } else { "*" })],
    };
    Some(p.make(Kind::Import, call.kid(1).text.clone(), names))
}
