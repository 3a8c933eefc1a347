//! The tests that `go test` collects.

use crate::diff::lang::{Parsed, Scope, Skip, Test};
use crate::diff::syntax::{Kind, Node, Span, among};

pub fn find(path: &str, parsed: &Parsed) -> Vec<Test> {
    let is_hidden = path.split('/').any(|part| part.starts_with(['_', '.']) || part == "testdata");
    let mut scope = Scope::of_file(path.ends_with("_test.go") && !is_hidden);
    for (at, comment) in &parsed.comments {
        if let Some(tags) = comment.strip_prefix("//go:build ").or_else(|| comment.strip_prefix("// +build ")) {
            scope.skips.push(Skip { how: "a build tag".into(), when: constraint(tags, *at).negated(), at: *at });
        }
    }
    let suffix = path.trim_end_matches("_test.go").rsplit('_').next().unwrap_or_default();
    if among(suffix, "windows darwin plan9 js wasm freebsd openbsd netbsd solaris aix android ios 386 arm arm64 s390x")
    {
        let at = parsed.root.at.first_line();
        scope.skips.push(Skip { how: "the file's name".into(), when: constraint(suffix, at).negated(), at });
    }
    let items = parsed.root.statements();
    let methods = || items.iter().filter(|item| item.is(Kind::Class)).map(|owner| (&owner.text, owner.kid(1).kid(0)));
    let mut tests = Vec::new();
    for func in items.iter().filter(|item| item.is(Kind::Func)) {
        if is_named(func, "Test") && func.text != "TestMain" || is_named(func, "Fuzz") {
            tests.push(scope.clone().test(func, func.kid(1).clone()));
        } else if func.text.starts_with("Example") {
            tests.extend(example_output(func, parsed).map(|check| {
                scope.clone().test(func, Node::new(Kind::Block, "", [func.kid(1).clone(), check], func.at))
            }));
        }
    }
    // Ginkgo declares its specs in the value of a nameless variable.
    for item in
        items.iter().filter(|item| item.is(Kind::Assign) && item.kid(0).text == "_" && item.kid(1).is(Kind::Call))
    {
        let mut inner = scope.clone();
        let is_marked = |call: &&Node| {
            call.last_name()
                .strip_prefix(['P', 'X', 'F'])
                .is_some_and(|name| among(name, "It Entry Describe DescribeTable Context When"))
        };
        inner.skips.extend(item.calls().filter(is_marked).map(|call| Skip {
            how: format!("`{}`", call.last_name()),
            when: call.with_kids(call.kids.iter().take(2).cloned()),
            at: call.at.first_line(),
        }));
        let func = Node::new(Kind::Func, item.kid(1).kid(1).text.clone(), [Node::nil(), item.kid(1).clone()], item.at);
        tests.push(inner.test(&func, item.kid(1).clone()));
    }
    let hooks: Vec<_> = methods().filter(|(_, hook)| among(&hook.text, "SetupSuite SetupTest")).collect();
    for (owner, func) in methods().filter(|(_, func)| func.is(Kind::Func) && is_named(func, "Test")) {
        let mut inner = scope.inside(owner);
        // A suite runs only if some test function hands it to the runner.
        inner.collected &= items.iter().any(|item| item.is(Kind::Func) && item.mentions(owner))
            || !items.iter().any(|item| item.is_a(Kind::Class, owner) && !item.kid(0).is_nil());
        inner.setup.extend(hooks.iter().filter(|(other, _)| *other == owner).map(|(_, hook)| hook.kid(1).clone()));
        tests.push(inner.test(func, func.kid(1).clone()));
    }
    tests
}

fn is_named(func: &Node, prefix: &str) -> bool {
    func.text.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// An example is a test only if it ends with the output that it must print.
fn example_output(func: &Node, parsed: &Parsed) -> Option<Node> {
    let first = parsed.comments.partition_point(|(at, _)| at.line < func.at.line);
    let inside = parsed.comments[first..].iter().take_while(|(at, _)| func.at.holds(*at));
    let lines: Vec<_> = inside.skip_while(|(_, text)| !text.to_ascii_lowercase().contains("output:")).collect();
    let text: Vec<&str> = lines.iter().map(|(_, text)| text.trim_start_matches('/').trim()).collect();
    let expected = Node::leaf(Kind::Str, text.join("\n"), Span { end: lines.last()?.0.end, ..lines[0].0 });
    let printed = Node::call("printed", func.kid(1).kids.iter().cloned(), expected.at);
    Some(Node::binary("==", printed, expected).wrapped(Kind::Assert, ""))
}

/// A build constraint as a condition. Brackets are rare in them, and are read as if they were not there.
fn constraint(tags: &str, at: Span) -> Node {
    let tag = |word: &str| {
        let word = word.trim_matches([' ', '(', ')']);
        let name = Node::leaf(Kind::Name, word.trim_start_matches(['!', '(']), at);
        if word.starts_with('!') { name.negated() } else { name }
    };
    let all = |group: &str| group.split("&&").map(tag).reduce(|a, b| Node::binary("&&", a, b));
    tags.split("||").filter_map(all).reduce(|a, b| Node::binary("||", a, b)).unwrap_or_else(Node::nil)
}
