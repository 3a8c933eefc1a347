//! Java's syntax tree in the common form.

use crate::diff::lang::build::Piece;
use crate::diff::syntax::{Kind, Node, among};

pub fn leaf(p: &Piece) -> Option<Node> {
    Some(match p.kind {
        "identifier" | "this" | "super" | "asterisk" => p.word(Kind::Name),
        "string_literal" if p.text.starts_with("\"\"\"") => {
            let text = p.string(false);
            text.with_text(&text.text.lines().skip(1).map(str::trim_start).collect::<Vec<_>>().join("\n"))
        }
        "string_literal" | "character_literal" => p.string(false),
        "true" | "false" => Node::boolean(p.kind == "true", p.at),
        "null_literal" => p.null(),
        "type_identifier"
        | "scoped_type_identifier"
        | "type_arguments"
        | "type_parameters"
        | "throws"
        | "dimensions" => p.type_name(),
        kind if kind.ends_with("_type") && kind != "catch_type" => p.type_name(),
        kind if kind.ends_with("integer_literal") || kind.ends_with("point_literal") => p.number(),
        _ => return None,
    })
}

pub fn build(p: &Piece) -> Option<Node> {
    let name = |declared: Node| Node::leaf(Kind::Name, declared.last_name(), declared.at);
    Some(match p.kind {
        "package_declaration" => return None,
        "program"
        | "block"
        | "class_body"
        | "interface_body"
        | "enum_body"
        | "enum_body_declarations"
        | "constructor_body"
        | "static_initializer"
        | "annotation_type_body" => p.block(),
        "expression_statement"
        | "parenthesized_expression"
        | "finally_clause"
        | "superclass"
        | "super_interfaces"
        | "extends_interfaces"
        | "yield_statement"
        | "pattern" => p.nth(0),
        "labeled_statement" => p.nth(1),
        "argument_list"
        | "annotation_argument_list"
        | "array_initializer"
        | "element_value_array_initializer"
        | "formal_parameters"
        | "inferred_parameters"
        | "catch_type"
        | "type_list"
        | "resource_specification"
        | "switch_block"
        | "switch_label" => p.of(Kind::List),
        "modifiers" => {
            let words = p.parts.iter().filter(|part| among(part.kind, "private static abstract synchronized volatile"));
            p.list(p.all().chain(words.map(|word| p.make(Kind::Name, word.kind, []))))
        }
        "marker_annotation" => p.get("name"),
        "annotation" => p.call(p.get("name"), &p.get("arguments")),
        "element_value_pair" => p.make(Kind::Keyword, p.get("key").text.clone(), [p.get("value")]),
        "scoped_identifier" => p.attr("scope", "name"),
        "field_access" => p.attr("object", "field"),
        "class_literal" => name(p.nth(0)),
        "method_reference" if p.has("new") => name(p.nth(0)),
        "method_reference" => p.nth(0).wrapped(Kind::Attr, &p.all().next_back()?.text),
        "array_access" => p.of(Kind::Index),
        "method_invocation" if p.get("object").is_nil() => p.call(p.get("name"), &p.get("arguments")),
        "method_invocation" => match p.call(p.attr("object", "name"), &p.get("arguments")) {
            call if is_list(&call) => p.list(call.args().to_vec()),
            call if call.dotted() == "Map.of" => {
                p.make(Kind::Map, "", call.args().chunks_exact(2).map(|pair| p.entry(pair[0].clone(), pair[1].clone())))
            }
            call => call,
        },
        "object_creation_expression" => {
            let arguments = p.get("arguments");
            let class = p.kinds("class_body").map(|body| p.make(Kind::Class, "", [Node::nil(), body, Node::nil()]));
            p.call(name(p.get("type")), &p.list(arguments.kids.iter().cloned().chain(class)))
        }
        "explicit_constructor_invocation" => p.call(p.get("constructor"), &p.get("arguments")),
        "array_creation_expression" if p.has("array_initializer") => p.get("value"),
        "cast_expression" => {
            let converts = among(&p.get("type").text, "int long short byte char float double");
            p.make(Kind::Cast, if converts { "" } else { "erased" }, [p.get("value"), p.get("type")])
        }
        "instanceof_expression" => p.make(Kind::Binary, "is-a", [p.nth(0), name(p.nth(1))]),
        "binary_expression" => p.binary(p.operator()),
        "unary_expression" => p.unary(p.operator(), p.nth(0)),
        "ternary_expression" => p.conditional(false),
        "assignment_expression" => p.assign(p.operator(), p.get("left"), p.get("right")),
        "update_expression" => p.assign(p.operator(), p.nth(0), Node::nil()),
        "variable_declarator" => p.list([p.get("name"), p.get("value")]),
        "local_variable_declaration" | "field_declaration" | "constant_declaration" => {
            p.block_of(p.fields("declarator").map(|one| {
                let marks = Some(p.first("modifiers")).filter(|marks| !marks.kids.is_empty()).unwrap_or_else(Node::nil);
                p.make(Kind::Assign, "let", [one.kid(0).clone(), one.kid(1).clone(), p.get("type"), marks])
            }))
        }
        "resource" if p.has("=") => p.declare(p.get("name"), p.get("value"), p.get("type")),
        "enum_constant" => p.declare(p.get("name"), p.list([p.get("arguments"), p.get("body")]), Node::nil()),
        "if_statement" => p.conditional(true),
        "switch_expression" => p.switch(&p.get("condition"), p.get("body").kids.iter().cloned(), true),
        "switch_block_statement_group" | "switch_rule" => {
            let body = p.parts.iter().filter(|part| part.kind != "switch_label").filter_map(|part| part.node.clone());
            p.case(p.kinds("switch_label").flat_map(|label| label.kids.to_vec()), p.block_of(body))
        }
        "enhanced_for_statement" => p.each(p.get("name"), p.get("value")),
        "for_statement" => p.counted(p.block_of(p.fields("init")), p.get("condition"), p.block_of(p.fields("update"))),
        "while_statement" => p.repeat(p.get("condition"), Node::nil()),
        "do_statement" => p.block_of([p.get("body"), p.repeat(p.get("condition"), Node::nil())]),
        "synchronized_statement" => p.make(Kind::With, "", [p.list([p.nth(0)]), p.get("body")]),
        "try_statement" | "try_with_resources_statement" => {
            let body = p.fields("resources").fold(p.get("body"), |body, items| p.make(Kind::With, "", [items, body]));
            p.make(
                Kind::Try,
                "",
                std::iter::once(body).chain(p.kinds("catch_clause")).chain([p.first("finally_clause")]),
            )
        }
        "catch_formal_parameter" => {
            p.make(Kind::Keyword, p.get("name").text.clone(), p.first("catch_type").kids.iter().cloned().map(name))
        }
        "catch_clause" => p.make(Kind::Catch, p.nth(0).text.clone(), [p.list(p.nth(0).kids.to_vec()), p.get("body")]),
        "return_statement" => p.of(Kind::Return),
        "throw_statement" => p.of(Kind::Throw),
        "assert_statement" => p.make(Kind::Assert, "", [p.nth(0)]),
        "break_statement" | "continue_statement" => p.make(Kind::Jump, p.operator(), []),
        "formal_parameter" => p.param(p.get("name"), p.get("type"), Node::nil()),
        "spread_parameter" => {
            p.param(p.first("variable_declarator").kid(0).clone(), p.make(Kind::Type, "...", []), Node::nil())
        }
        "lambda_expression" => p.func("", &p.get("parameters"), p.body("block"), Node::nil(), Node::nil()),
        "method_declaration" | "constructor_declaration" | "compact_constructor_declaration" => p.func(
            &p.get("name").text,
            &p.get("parameters"),
            p.get("body"),
            p.list(p.first("modifiers").kids.to_vec()),
            p.get("type"),
        ),
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => {
            let bases = p.fields("superclass").chain(p.get("interfaces").kids.to_vec()).map(name);
            let body = p.block_of(p.get("parameters").kids.iter().cloned().chain([p.get("body")]));
            p.make(
                Kind::Class,
                p.get("name").text.clone(),
                [p.list(bases), body, p.list(p.first("modifiers").kids.to_vec())],
            )
        }
        "import_declaration" => {
            let path = p.all().map(|part| part.dotted()).collect::<Vec<_>>().join(".");
            let (module, name) = path.rsplit_once('.')?;
            p.make(Kind::Import, module, [p.imported(name, name)])
        }
        _ => p.other(),
    })
}

fn is_list(call: &Node) -> bool {
    among(call.last_name(), "of asList singletonList emptyList arguments")
        && call
            .receiver()
            .is_some_and(|owner| among(&owner.text, "List Set Stream Arrays Collections Arguments ImmutableList"))
}
