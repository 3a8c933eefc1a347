//! The tests that JUnit collects, under Maven's and Gradle's defaults.

use crate::diff::lang::build::{for_rows, must_raise, param_pattern, within_time};
use crate::diff::lang::{Parsed, Scope, Skip, Test, literal};
use crate::diff::syntax::{Kind, Node, among};

pub fn file_scope(path: &str) -> Scope {
    let stem = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".java");
    let is_named = stem.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|end| stem.ends_with(end));
    Scope::of_file(is_named && !path.contains("src/main/"))
}

pub fn find(path: &str, parsed: &Parsed) -> Vec<Test> {
    let mut tests = Vec::new();
    for class in parsed.root.statements().iter().filter(|item| item.is(Kind::Class)) {
        group(class, &file_scope(path), &mut tests);
    }
    tests
}

fn mark<'a>(item: &'a Node, names: &str) -> Option<&'a Node> {
    item.kid(2).kids.iter().find(|mark| among(mark.last_name(), names))
}

/// An annotation's only or `value` argument.
fn value(mark: &Node) -> &Node {
    mark.keyword("value").unwrap_or(mark.kid(1))
}

pub fn class_scope(class: &Node, outer: &Scope) -> Scope {
    let mut scope = Scope { bases: class.kid(0).clone(), ..outer.inside(&class.text) };
    scope.skips.extend(class.kid(2).kids.iter().filter_map(skip_of));
    scope.collected &= mark(class, "abstract").is_none();
    for member in class.kid(1).kids.iter().filter(|member| member.is(Kind::Func)) {
        if mark(member, "BeforeEach BeforeAll Before BeforeClass").is_some()
            || member.text == "setUp" && class.kid(0).mentions("TestCase")
        {
            scope.setup.push(member.kid(1).clone());
        } else if mark(member, "AfterEach After").is_some() {
            scope.teardown.push(member.kid(1).clone());
        }
    }
    scope
}

fn group(class: &Node, outer: &Scope, tests: &mut Vec<Test>) {
    let scope = class_scope(class, outer);
    let is_junit3 = class.kid(0).mentions("TestCase");
    let members = class.kid(1).statements();
    for member in members {
        if member.is(Kind::Class) {
            let collected = scope.collected && mark(member, "Nested").is_some();
            group(member, &Scope { collected, ..scope.clone() }, tests);
        } else if member.is(Kind::Func)
            && (mark(member, "Test ParameterizedTest RepeatedTest TestFactory TestTemplate Property").is_some()
                || is_junit3 && member.text.starts_with("test"))
        {
            let mut scope = scope.clone();
            scope.skips.extend(member.kid(2).kids.iter().filter_map(skip_of));
            let returns_value = member.kid(3).text != "void" && mark(member, "Test").is_some();
            scope.collected &= mark(member, "private static").is_none() && !returns_value;
            tests.push(scope.test(member, marked_body(member)));
        }
    }
}

fn marked_body(func: &Node) -> Node {
    let mut body = func.kid(1).clone();
    let mut tables = Vec::new();
    for mark in &func.kid(2).kids {
        if let Some(error) = mark.keyword("expected") {
            body = must_raise([error.clone()], body, mark.at);
        }
        if let Some(limit) = mark.keyword("timeout").or((mark.last_name() == "Timeout").then(|| value(mark))) {
            body = within_time(limit, body);
        }
        tables.extend(rows_of(mark, func));
    }
    let names = param_pattern(func);
    let names = if names.kids.len() == 1 { names.kid(0).clone() } else { names };
    let runs: Vec<Node> = tables.into_iter().map(|rows| for_rows(names.clone(), rows, body.clone())).collect();
    if runs.is_empty() { body } else { Node::new(Kind::Block, "", runs, func.at) }
}

fn rows_of(mark: &Node, func: &Node) -> Option<Node> {
    let list = |items: Vec<Node>| Node::new(Kind::List, "", items, mark.at);
    let items = |value: &Node| if value.is(Kind::List) { value.kids.to_vec() } else { value.statements().to_vec() };
    let (null, empty) = (Node::leaf(Kind::Null, "", mark.at), Node::leaf(Kind::Str, "", mark.at));
    Some(match mark.last_name() {
        "ValueSource" => list(items(mark.kid(1).kid(0))),
        "NullSource" => list(vec![null]),
        "EmptySource" => list(vec![empty]),
        "NullAndEmptySource" => list(vec![null, empty]),
        "MethodSource" => Node::call(value(mark).present().map_or(&func.text, |name| &name.text), [], mark.at),
        "CsvSource" => {
            let delimiter = mark.keyword("delimiter").or(mark.keyword("delimiterString")).map_or(",", |d| &d.text);
            let lines = match mark.keyword("textBlock") {
                Some(block) => block
                    .text
                    .lines()
                    .filter(|l| !l.is_empty() && !l.starts_with('#'))
                    .map(|l| block.with_text(l))
                    .collect(),
                None => items(value(mark)),
            };
            list(lines.iter().map(|line| csv_row(line, delimiter, func)).collect())
        }
        "EnumSource" if mark.keyword("names").is_some() && mark.keyword("mode").is_none() => {
            let owner = Node::leaf(Kind::Name, func.kid(0).kid(0).kid(1).last_name(), mark.at);
            list(
                items(mark.keyword("names")?)
                    .iter()
                    .map(|name| Node::new(Kind::Attr, name.text.clone(), [owner.clone()], name.at))
                    .collect(),
            )
        }
        name if name.ends_with("Source") => mark.clone(),
        _ => return None,
    })
}

/// One line of `@CsvSource`, with each cell converted to its parameter's type.
fn csv_row(line: &Node, delimiter: &str, func: &Node) -> Node {
    let mut quoted = false;
    let cells = line.text.split(|c: char| {
        quoted ^= c == '\'' || c == '"';
        !quoted && delimiter.starts_with(c)
    });
    let cell = |(text, param): (&str, &Node)| match (text.trim(), param.kid(1).text.to_ascii_lowercase().as_str()) {
        ("", _) => Node::leaf(Kind::Null, "", line.at),
        (text, "boolean") => Node::boolean(text == "true", line.at),
        (text, "int" | "integer" | "long" | "short" | "double" | "float") => {
            Node::leaf(Kind::Num, literal::number(text), line.at)
        }
        (text, "string" | "char") => line.with_text(text.trim_matches(['\'', '"'])),
        (text, _) => Node::new(Kind::Attr, text, [Node::leaf(Kind::Name, param.kid(1).text.clone(), line.at)], line.at),
    };
    let row = Node::new(Kind::List, "", cells.zip(&func.kid(0).kids).map(cell), line.at);
    if func.kid(0).kids.len() == 1 { row.kid(0).clone() } else { row }
}

fn skip_of(mark: &Node) -> Option<Skip> {
    let (name, at) = (mark.last_name(), mark.at);
    let how = format!("`@{name}`");
    let condition = |what: &str| {
        let what = if what == "OnOs" { "os" } else { what };
        let values = if value(mark).is(Kind::List) { &value(mark).kids } else { mark.args() };
        let tests = values.iter().map(|one| Node::binary("==", Node::leaf(Kind::Name, what, at), one.clone()));
        tests.reduce(|a, b| Node::binary("||", a, b)).unwrap_or_else(|| mark.clone())
    };
    match (name.strip_prefix("Disabled"), name.strip_prefix("Enabled")) {
        _ if among(name, "Disabled Ignore ExpectedToFail") => Some(Skip::always(how, at)),
        _ if mark.keyword("enabled").is_some_and(|value| value.text == "false") => Some(Skip::always(how, at)),
        (Some(what), _) => Some(Skip { how, when: condition(what), at }),
        (_, Some(what)) => Some(Skip { how, when: condition(what).negated(), at }),
        _ => None,
    }
}
