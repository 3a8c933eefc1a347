//! The tests that `cargo test` collects.

use crate::diff::lang::build::{for_rows, must_raise, param_pattern};
use crate::diff::lang::parse::parse_within;
use crate::diff::lang::{Lang, Parsed, Scope, Skip, Test};
use crate::diff::syntax::{Kind, Node, Span, among};

pub fn find(_path: &str, parsed: &Parsed) -> Vec<Test> {
    let mut tests = doc_tests(parsed);
    group(parsed.root.statements(), Scope::of_file(true), &mut tests);
    tests
}

fn group(items: &[Node], mut scope: Scope, tests: &mut Vec<Test>) {
    let inner_marks = items.iter().filter(|item| item.is_a(Kind::Other, "inner attribute")).map(|item| item.kid(0));
    scope.skips.extend(inner_marks.filter_map(skip_of));
    for item in items {
        let marks = &item.kid(2).kids;
        let is_test = |mark: &Node| among(mark.last_name(), "test gtest rstest test_case quickcheck wasm_bindgen_test");
        match item.kind {
            Kind::Module => {
                let mut inner = scope.inside(&item.text);
                inner.skips.extend(marks.iter().filter_map(skip_of));
                group(item.kid(1).statements(), inner, tests);
            }
            Kind::Func if marks.iter().any(is_test) => {
                let mut scope = scope.clone();
                scope.skips.extend(marks.iter().filter_map(skip_of));
                tests.push(scope.test(item, marked_body(item)));
            }
            Kind::Other if item.text == "marked" => {
                let mut inner = scope.clone();
                inner.skips.extend(item.kid(1).kids.iter().filter_map(skip_of));
                group(&item.kids[..1], inner, tests);
            }
            Kind::Call if item.kid(1).is(Kind::Block) => group(item.kid(1).statements(), scope.clone(), tests),
            // A macro that takes a name and then the rest of a test, as many projects define one.
            Kind::Call if item.kid(1).is(Kind::Name) && item.args().len() > 1 => {
                let body = item.with_kid(1, Node::nil());
                let func = Node::new(Kind::Func, item.kid(1).text.clone(), [Node::nil(), body.clone()], item.at);
                let mut scope = scope.clone();
                scope.collected = item.last_name().contains("test") || scope.suite.contains("test");
                tests.extend(scope.collected.then(|| scope.test(&func, body)));
            }
            _ => {}
        }
    }
}

fn marked_body(func: &Node) -> Node {
    let (marks, mut body) = (&func.kid(2).kids, func.kid(1).clone());
    if let Some(mark) = marks.iter().find(|mark| mark.last_name() == "should_panic") {
        let message = mark.keyword("expected").or(mark.args().first()).map(|text| text.wrapped(Kind::Keyword, "match"));
        body = must_raise(message, body, mark.at);
    }
    let cases = marks.iter().filter(|mark| mark.is(Kind::Call) && among(&mark.root().text, "case test_case"));
    let rows: Vec<Node> = cases.map(|case| Node::new(Kind::List, "", case.args().iter().cloned(), case.at)).collect();
    if rows.iter().any(|row| row.keyword("r").is_some()) {
        let result = Node::leaf(Kind::Name, "r", func.at);
        let check = |step: Node| {
            if step.is(Kind::Return) {
                Node::binary("==", step.kid(0).clone(), result.clone()).wrapped(Kind::Assert, "")
            } else {
                step
            }
        };
        let plain = |row: &Node| {
            row.with_kids(row.kids.iter().map(|cell| if cell.is(Kind::Keyword) { cell.kid(0) } else { cell }).cloned())
        };
        let names = param_pattern(func).with_kids(param_pattern(func).kids.iter().cloned().chain([result.clone()]));
        return for_rows(
            names,
            Node::new(Kind::List, "", rows.iter().map(plain), func.at),
            body.with_kids(body.kids.iter().cloned().map(check)),
        );
    }
    if rows.is_empty() { body } else { for_rows(param_pattern(func), Node::new(Kind::List, "", rows, func.at), body) }
}

fn skip_of(mark: &Node) -> Option<Skip> {
    let how = format!("`#[{}]`", mark.last_name());
    match mark.last_name() {
        "ignore" => Some(Skip::always(how, mark.at)),
        "cfg" if mark.kid(1).text != "test" => Some(Skip { how, when: condition(mark.kid(1)).negated(), at: mark.at }),
        "cfg_attr" if mark.kid(2).mentions("ignore") || mark.keyword("ignore").is_some() => {
            Some(Skip { how, when: condition(mark.kid(1)), at: mark.at })
        }
        _ => None,
    }
}

/// A `cfg` predicate as it stands in a test build.
fn condition(predicate: &Node) -> Node {
    let joined = |op, empty| {
        let parts = predicate.args().iter().map(condition);
        parts.reduce(|a, b| Node::binary(op, a, b)).unwrap_or_else(|| Node::boolean(empty, predicate.at))
    };
    match predicate.last_name() {
        "test" | "debug_assertions" => Node::boolean(true, predicate.at),
        "not" => condition(predicate.kid(1)).negated(),
        "all" => joined("&&", true),
        "any" => joined("||", false),
        _ if predicate.is(Kind::Keyword) => {
            Node::binary("==", Node::leaf(Kind::Name, predicate.text.clone(), predicate.at), predicate.kid(0).clone())
        }
        _ => predicate.clone(),
    }
}

/// Examples in doc comments that assert something.
fn doc_tests(parsed: &Parsed) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut open: Option<(Span, &str, String)> = None;
    for (at, comment) in &parsed.comments {
        let Some(line) = comment.strip_prefix("///").or_else(|| comment.strip_prefix("//!")) else { continue };
        let line = line.trim();
        match (line.strip_prefix("```"), open.take()) {
            (Some(tags), None) => open = Some((*at, tags, String::new())),
            (None, Some((start, tags, code))) => {
                open = Some((start, tags, code + line.trim_start_matches("# ") + "\n"))
            }
            (Some(_), Some((start, tags, code))) if code.contains("assert") => {
                let root = parse_within(Lang::Rust, &format!("fn example(){{\n{code}}}"), start, 0).root;
                let mut scope = Scope::of_file(true).inside("doc");
                let is_off =
                    |tag: &&str| !among(tag.trim(), "rust should_panic") && !tag.is_empty() && !tag.contains("edition");
                scope.skips.extend(tags.split(',').find(is_off).map(|tag| Skip::always(format!("`{tag}`"), start)));
                let main = root.kid(0).kid(1).kids.iter().find(|item| item.is_a(Kind::Func, "main"));
                let body = main.unwrap_or(root.kid(0)).kid(1).clone();
                let body = if tags.contains("should_panic") { must_raise([], body, start) } else { body };
                tests.push(scope.test(root.kid(0), body));
            }
            _ => {}
        }
    }
    tests
}
