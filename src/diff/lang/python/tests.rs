//! The tests that pytest and unittest collect.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::lang::build::{for_rows, param_pattern, within_time};
use crate::diff::lang::{Parsed, Scope, Skip, Test};
use crate::diff::syntax::{Kind, Node, among};

fn file_scope(path: &str) -> Scope {
    let name = path.rsplit('/').next().unwrap_or(path);
    Scope::of_file(name.starts_with("test") || name.ends_with("_test.py"))
}

pub fn class_scope(path: &str, class: &Node) -> Scope {
    let mut scope = Scope { bases: class.kid(0).clone(), ..file_scope(path).inside(&class.text) };
    scope.skips.extend(class.kid(2).kids.iter().filter_map(skip_of));
    class.kid(1).kids.iter().for_each(|member| _ = add_hook(&mut scope, member));
    scope
}

/// Takes `item` into the scope if it runs before or after each test.
fn add_hook(scope: &mut Scope, item: &Node) -> bool {
    let is_teardown =
        item.is(Kind::Func) && among(&item.text, "tearDown asyncTearDown teardown_method teardown_function");
    let is_setup = item.is(Kind::Func) && is_setup(item);
    scope.setup.extend(is_setup.then(|| item.kid(1).clone()));
    scope.teardown.extend(is_teardown.then(|| item.kid(1).clone()));
    is_setup || is_teardown
}

pub fn find(path: &str, parsed: &Parsed) -> Vec<Test> {
    let items = parsed.root.statements();
    let classes = || items.iter().filter(|item| item.is(Kind::Class));
    let mut finder = Finder {
        values: items.iter().filter(|i| i.is(Kind::Assign)).map(|i| (i.kid(0).text.as_str(), i.kid(1))).collect(),
        bases: classes().flat_map(|class| &class.kid(0).kids).map(Node::last_name).collect(),
        tests: Vec::new(),
    };
    finder.group(items, file_scope(path), &[]);
    finder.tests
}

struct Finder<'a> {
    /// Module-level names, one of which may stand for a mark.
    values: FxHashMap<&'a str, &'a Node>,
    bases: FxHashSet<&'a str>,
    tests: Vec<Test>,
}

fn is_setup(func: &Node) -> bool {
    let is_automatic = |mark: &Node| mark.keyword("autouse").is_some_and(|value| value.text == "true");
    among(&func.text, "setUp asyncSetUp setUpClass setup_method setup_class setup_function setup_module setUpTestData")
        || func.kid(2).kids.iter().any(is_automatic)
}

impl Finder<'_> {
    fn group(&mut self, items: &[Node], mut scope: Scope, outer_marks: &[Node]) {
        let mut marks = outer_marks.to_vec();
        // A later definition of a name replaces an earlier one.
        let mut last: FxHashMap<&str, usize> = FxHashMap::default();
        for (i, item) in items.iter().enumerate() {
            let (target, value) = (item.kid(0), item.kid(1));
            match item.kind {
                Kind::Func if add_hook(&mut scope, item) => {}
                Kind::Func | Kind::Class => drop(last.insert(&item.text, i)),
                Kind::Assign if target.text == "pytestmark" => {
                    marks.extend_from_slice(if value.is(Kind::List) { &value.kids } else { value.statements() });
                }
                Kind::Assign if target.is_a(Kind::Name, "__test__") => scope.collected &= value.text != "false",
                Kind::Assign if target.text == "__test__" => drop(last.insert(&target.kid(0).text, i)),
                Kind::Assign if target.is(Kind::Name) && !value.is(Kind::Call) => drop(last.insert(&target.text, i)),
                Kind::Other if item.text.starts_with("delete") => last.extend(item.names().map(|name| (name, i))),
                _ => scope.skips.extend(skip_of_module(item)),
            }
        }
        for (i, item) in items.iter().enumerate() {
            let stands = last.get(item.text.as_str()) == Some(&i);
            let marks = || marks.iter().chain(&item.kid(2).kids);
            match item.kind {
                Kind::Func if item.text.starts_with("test") && !marks().any(|mark| mark.last_name() == "fixture") => {
                    let mut scope = Scope { collected: scope.collected && stands, ..scope.clone() };
                    let body =
                        marks().fold(item.kid(1).clone(), |body, mark| self.marked(mark, item, body, &mut scope));
                    self.tests.push(scope.test(item, body));
                }
                Kind::Class => {
                    let mut inner = scope.inside(&item.text);
                    inner.collected &= stands && self.is_collected(item);
                    inner.bases = item.kid(0).clone();
                    self.group(item.kid(1).statements(), inner, &marks().cloned().collect::<Vec<_>>());
                }
                Kind::If => {
                    for (arm, when) in [(1, item.kid(0).negated()), (2, item.kid(0).clone())] {
                        let mut inner = scope.clone();
                        inner.skips.push(Skip { how: "an enclosing `if`".into(), when, at: item.at.first_line() });
                        self.group(item.kid(arm).statements(), inner, outer_marks);
                    }
                }
                _ => {}
            }
        }
    }

    fn is_collected(&self, class: &Node) -> bool {
        let has_parent = class.kid(0).kids.iter().any(|base| base.last_name() != "object");
        let has_constructor = class.kid(1).kids.iter().any(|item| item.is_a(Kind::Func, "__init__"));
        has_parent || self.bases.contains(class.text.as_str()) || (class.text.starts_with("Test") && !has_constructor)
    }

    fn marked(&self, written: &Node, func: &Node, body: Node, scope: &mut Scope) -> Node {
        let mark =
            self.values.get(written.text.as_str()).filter(|_| written.is(Kind::Name)).copied().unwrap_or(written);
        let args = mark.plain_args();
        let arg = |i: usize, name: &str| args.get(i).or_else(|| mark.keyword(name)).cloned().unwrap_or_else(Node::nil);
        match mark.last_name() {
            "parametrize" => {
                let mut names = arg(0, "argnames");
                if names.is(Kind::Str) {
                    let words = names.text.split(',').map(str::trim).filter(|word| !word.is_empty());
                    names = Node::new(Kind::List, "", words.map(|word| names.with_text(word)), names.at);
                }
                let names =
                    names.with_kids(names.kids.iter().map(|name| Node::leaf(Kind::Name, name.text.clone(), name.at)));
                for_rows(if names.kids.len() == 1 { names.kid(0).clone() } else { names }, arg(1, "argvalues"), body)
            }
            "expand" => {
                let names = param_pattern(func);
                for_rows(
                    names.with_kids(names.kids.iter().filter(|name| name.text != "self").cloned()),
                    arg(0, "input"),
                    body,
                )
            }
            "timeout" => within_time(&arg(0, "timeout"), body),
            _ => {
                scope.skips.extend(skip_of(mark).map(|skip| Skip { at: written.at, ..skip }));
                body
            }
        }
    }
}

fn skip_of(mark: &Node) -> Option<Skip> {
    let condition = mark.plain_args().first().or_else(|| mark.keyword("condition")).cloned();
    let when = match (mark.last_name(), condition) {
        ("skipif" | "skipIf" | "xfail", Some(condition)) => condition,
        ("skipUnless", Some(condition)) => condition.negated(),
        ("skip" | "xfail" | "skipif" | "expectedFailure" | "nottest", _) => Node::boolean(true, mark.at),
        ("flaky" | "repeat_until_pass", _) => Node::call("retried", [], mark.at),
        _ => return None,
    };
    Some(Skip { how: format!("`{}`", mark.last_name()), when, at: mark.at })
}

/// A statement that skips the whole module as it is imported.
fn skip_of_module(item: &Node) -> Option<Skip> {
    match item.kind {
        Kind::If => {
            let inner = item.kid(1).statements().iter().find_map(skip_of_module)?;
            Some(Skip { when: item.kid(0).clone(), at: item.at, ..inner })
        }
        Kind::Throw | Kind::Assign => item.kids.iter().find_map(skip_of_module),
        Kind::Call if item.last_name() == "importorskip" => {
            Some(Skip { how: "`importorskip`".into(), when: item.clone(), at: item.at })
        }
        Kind::Call if item.last_name() == "SkipTest" || item.dotted() == "pytest.skip" => {
            Some(Skip::always("a skip of the whole module", item.at))
        }
        _ => None,
    }
}
