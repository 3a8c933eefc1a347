//! The tests that jest, vitest, mocha and node:test collect.

use rustc_hash::FxHashMap;

use crate::diff::lang::build::{for_rows, param_pattern};
use crate::diff::lang::{Parsed, Scope, Skip, Test, literal};
use crate::diff::syntax::{Kind, Node, Span, among};

pub fn find(path: &str, parsed: &Parsed) -> Vec<Test> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let in_folder = |folder: &str| path.split('/').any(|part| part == folder);
    let is_named = name.split(['.', '-', '_']).rev().nth(1).is_some_and(|word| among(word, "test spec cy e2e d"));
    let collected = is_named || in_folder("__tests__") || in_folder("test") || name.starts_with("test");
    let mut finder = Finder::default();
    for item in parsed.root.statements() {
        match item.kind {
            Kind::Assign => drop(finder.values.insert(&item.kid(0).text, item.kid(1))),
            Kind::Func => drop(finder.values.insert(&item.text, item)),
            _ => {}
        }
    }
    let top =
        Group { scope: Scope::of_file(collected && !in_folder("node_modules")), tables: Vec::new(), focused: false };
    finder.group(parsed.root.statements(), top, 0);
    // A file with no tests of its own may declare them for the files that call it.
    if finder.tests.is_empty() && !is_named {
        for item in parsed.root.statements() {
            let func = if item.is(Kind::Assign) { item.kid(1) } else { item };
            let group = Group { scope: Scope::of_file(true), tables: Vec::new(), focused: false };
            finder.group(if func.is(Kind::Func) { func.kid(1).statements() } else { &[] }, group, 1);
        }
    }
    let skips = finder.focus.map(|at| Skip::always("`.only` on another test", at));
    let finish = |(mut test, focused): (Test, bool)| {
        test.scope.skips.extend(skips.clone().filter(|_| !focused));
        test
    };
    finder.tests.into_iter().map(finish).collect()
}

#[derive(Clone)]
struct Group {
    scope: Scope,
    /// The pattern and the rows of each enclosing loop.
    tables: Vec<(Node, Node)>,
    focused: bool,
}

#[derive(Default)]
struct Finder<'a> {
    values: FxHashMap<&'a str, &'a Node>,
    tests: Vec<(Test, bool)>,
    /// Where `.only` stands, if it does.
    focus: Option<Span>,
}

const TESTS: &str = "it test specify xit xtest xspecify fit";
const SUITES: &str = "describe context suite xdescribe xcontext fdescribe";
const HOOKS: &str = "beforeEach beforeAll before setup";
/// Helpers that declare tests are followed this deep.
const MAX_NESTING: usize = 32;

impl Finder<'_> {
    /// The links of `it.skip.each(rows)`: each name with the arguments that it was called with.
    fn links(&self, callee: &Node, links: &mut Vec<(String, Node)>, hops: usize) {
        match callee.kind {
            Kind::Name => match self.values.get(callee.text.as_str()).filter(|v| hops < 4 && !v.is(Kind::Func)) {
                Some(value) if !among(&callee.text, TESTS) => self.links(value, links, hops + 1),
                _ => links.push((callee.text.to_string(), Node::nil())),
            },
            Kind::If => {
                let skips = |arm: usize| callee.kid(arm).mentions("skip");
                self.links(callee.kid(if skips(1) { 2 } else { 1 }), links, hops);
                let name = if skips(1) { "skipIf" } else { "runIf" };
                links.push((name.into(), callee.kid(0).clone()));
            }
            Kind::Attr | Kind::Index => {
                self.links(callee.kid(0), links, hops);
                links.push((if callee.is(Kind::Attr) { callee } else { callee.kid(1) }.text.to_string(), Node::nil()));
            }
            Kind::Call => {
                self.links(callee.kid(0), links, hops);
                if let Some(last) = links.last_mut() {
                    last.1 = callee.kid(1).clone();
                }
            }
            _ => {}
        }
    }

    fn declares_tests(&self, item: &Node) -> bool {
        item.calls().any(|call| {
            let name = &call.root().text;
            (among(name, TESTS) || among(name, SUITES)) && call.args().iter().any(|arg| arg.is(Kind::Func))
        })
    }

    fn group(&mut self, items: &[Node], mut group: Group, depth: usize) {
        let mut declarations = Vec::new();
        for item in items.iter().filter(|_| depth < MAX_NESTING) {
            let item = if matches!(item.kind, Kind::Await | Kind::Return) && !item.kids.is_empty() {
                item.kid(0)
            } else {
                item
            };
            let mut links = Vec::new();
            if item.is(Kind::Call) {
                self.links(item.kid(0), &mut links, 0);
            }
            let head = links.first().map_or("", |link| link.0.as_str());
            let helper = self.values.get(head).copied().filter(|helper| helper.is(Kind::Func) && links.len() == 1);
            if links.last().is_some_and(|link| among(&link.0, HOOKS)) {
                group
                    .scope
                    .setup
                    .extend(item.args().iter().filter(|arg| arg.is(Kind::Func)).map(|hook| hook.kid(1).clone()));
            } else if links.last().is_some_and(|link| among(&link.0, "afterEach teardown")) {
                group
                    .scope
                    .teardown
                    .extend(item.args().iter().filter(|arg| arg.is(Kind::Func)).map(|hook| hook.kid(1).clone()));
            } else if among(head, TESTS) || among(head, SUITES) {
                declarations.push((item.clone(), links, group.scope.skips.clone()));
            } else if let Some(helper) = helper.filter(|helper| self.declares_tests(helper)) {
                let row = Node::new(Kind::List, "", item.args().iter().cloned(), item.at).wrapped(Kind::List, "");
                let call = for_rows(param_pattern(helper), row, helper.kid(1).clone());
                declarations.push((call, Vec::new(), group.scope.skips.clone()));
            } else if item.is(Kind::Return) || item.is(Kind::If) && item.kid(1).kid(0).is(Kind::Return) {
                let when = if item.is(Kind::If) { item.kid(0).clone() } else { Node::boolean(true, item.at) };
                group.scope.skips.push(Skip { how: "an early `return`".into(), when, at: item.at });
            } else if !matches!(item.kind, Kind::Func | Kind::Assign) && self.declares_tests(item) {
                declarations.push((item.clone(), Vec::new(), group.scope.skips.clone()));
            } else if depth > 0 {
                group.scope.setup.push(item.clone());
            }
        }
        for (item, links, skips) in declarations {
            let mut inner = group.clone();
            inner.scope.skips = skips;
            if links.is_empty() {
                self.enclosing(&item, inner, depth + 1)
            } else {
                self.declared(&item, &links, inner, depth + 1)
            }
        }
    }

    /// A loop, a condition or a callback that has tests inside it.
    fn enclosing(&mut self, item: &Node, mut group: Group, depth: usize) {
        match item.kind {
            Kind::Loop => {
                group.tables.push((item.kid(0).clone(), item.kid(1).clone()));
                self.group(item.kid(2).statements(), group, depth);
            }
            Kind::If => {
                for (arm, when) in [(1, item.kid(0).negated()), (2, item.kid(0).clone())] {
                    let mut inner = group.clone();
                    inner.scope.skips.push(Skip { how: "an enclosing `if`".into(), when, at: item.at.first_line() });
                    self.group(item.kid(arm).statements(), inner, depth);
                }
            }
            Kind::Call => {
                for callback in item.kids.iter().filter(|arg| arg.is(Kind::Func)) {
                    let mut inner = group.clone();
                    if let Some(rows) = item.receiver().filter(|_| among(item.last_name(), "forEach map")) {
                        inner.tables.push((callback.kid(0).kid(0).kid(0).clone(), rows.clone()));
                    }
                    self.group(callback.kid(1).statements(), inner, depth);
                }
            }
            _ => self.group(&item.kids, group, depth),
        }
    }

    fn declared(&mut self, call: &Node, links: &[(String, Node)], mut group: Group, depth: usize) {
        let named =
            |arg: &Node| self.values.get(arg.text.as_str()).copied().filter(|f| arg.is(Kind::Name) && f.is(Kind::Func));
        let func = call.args().iter().find_map(|arg| if arg.is(Kind::Func) { Some(arg) } else { named(arg) });
        // A body may come from a wrapper, as in `it("name", withServer(() => ..))`.
        let wrapped = || call.args().iter().skip(1).find(|arg| arg.is(Kind::Call));
        let Some(func) = func.or_else(wrapped).cloned() else { return };
        let at = call.at.first_line();
        let held = |arg: &Node| {
            self.values.get(arg.text.as_str()).copied().filter(|_| arg.is(Kind::Name)).unwrap_or(arg).clone()
        };
        let options =
            call.args().iter().map(held).filter(|arg| arg.is(Kind::Map)).flat_map(|options| options.kids.to_vec());
        let options: Vec<(String, Node)> =
            options.map(|option| (option.text.to_string(), option.kid(0).clone())).collect();
        for (word, value) in links.iter().chain(&options) {
            let when = match word.as_str() {
                "skip" | "todo" | "skipIf" | "fails" | "failing" | "fixme" if !value.is_nil() => value.clone(),
                "skip" | "todo" | "fails" | "failing" | "fixme" => Node::boolean(true, at),
                "xit" | "xtest" | "xspecify" | "xdescribe" | "xcontext" => Node::boolean(true, at),
                "runIf" | "if" => value.negated(),
                "retry" | "retries" => Node::call("retried", [], at),
                "only" | "fit" | "fdescribe" if value.text != "false" => {
                    (group.focused, self.focus) = (true, Some(at));
                    continue;
                }
                "each" | "for" => {
                    let pattern = param_pattern(&func);
                    let is_whole = word == "for" || pattern.kids.len() == 1 && !value.kid(0).is(Kind::List);
                    group.tables.push((if is_whole { pattern.kid(0).clone() } else { pattern }, rows_of(value)));
                    continue;
                }
                _ => continue,
            };
            group.scope.skips.push(Skip { how: format!("`{word}`"), when, at });
        }
        let title = call.kid(1);
        let title = if title.is(Kind::Template) {
            title.kids.iter().map(|part| part.text.as_str()).collect()
        } else {
            title.text.to_string()
        };
        let body = if func.is(Kind::Func) { func.kid(1).clone() } else { func.clone() };
        if links.iter().any(|link| among(&link.0, SUITES)) {
            group.scope = group.scope.inside(&title);
            return self.group(body.statements(), group, depth);
        }
        let body = group.tables.into_iter().rfold(body, |body, (pattern, rows)| for_rows(pattern, rows, body));
        let func = Node::new(Kind::Func, title, func.kids.iter().cloned(), call.at);
        self.tests.push((group.scope.test(&func, body), group.focused));
    }
}

/// The rows of `each`. A tagged template has a line of column names, and then its cells.
fn rows_of(table: &Node) -> Node {
    let header = literal::unescape(&table.kid(0).text);
    let columns: Vec<&str> = header.split('|').map(str::trim).collect();
    if !table.is(Kind::Template) || !table.kid(0).is(Kind::Str) {
        return table.clone();
    }
    let is_rule = |part: &Node| {
        part.is(Kind::Str) && !part.text.is_empty() && part.text.trim_matches(['|', ' ', '\n', '\t']).is_empty()
    };
    let cells: Vec<&Node> = table.kids[1..].iter().filter(|part| !is_rule(part)).collect();
    let row = |cells: &[&Node]| {
        Node::new(
            Kind::Map,
            "",
            columns.iter().zip(cells).map(|(name, cell)| cell.wrapped(Kind::Keyword, name)),
            cells[0].at,
        )
    };
    Node::new(Kind::List, "", cells.chunks(columns.len()).map(row), table.at)
}
