//! The assertion styles of the supported frameworks, each read as a plain condition.

use super::fluent::{fluent, hamcrest, matcher};
use super::unfamiliar::unfamiliar;
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, among, is_capitalised};
use crate::diff::unit::Unit;

/// What a call means to the runner.
pub enum Meaning {
    Holds(Node),
    Fails,
    /// The test stops here, without failing, when the condition holds.
    Skips(Node),
}

/// Whether a name is that of an assertion in some framework.
pub fn is_assertion_name(name: &str) -> bool {
    name.starts_with("assert")
        || name.starts_with("debug_assert")
        || among(name, "expect require should verify fail Errorf Fatalf Fatal Fail FailNow raises")
}

/// `call` has its arguments evaluated. `unit` is the file in which it stands.
pub fn meaning(call: &Node, unit: &Unit) -> Option<Meaning> {
    let (name, root) = (call.last_name(), call.root());
    let on_runner = root.is(Kind::Name)
        && among(&root.text, "t tb b f self this ctx context pytest assert require expect Assert Assertions s suite");
    let is_direct = call.receiver().is_none_or(|owner| owner.is(Kind::Name) || owner.last_name() == "T");
    // A `testing.T` of the test's own making reports to no one.
    if unit.lang == Lang::Go
        && call.is(Kind::Call)
        && [call.kid(0), call.kid(1)].iter().any(|part| {
            part.any(|p| p.is_a(Kind::Record, "T") || p.last_name() == "new" && p.kid(1).last_name() == "T")
        })
    {
        return Some(Meaning::Holds(Node::boolean(true, call.at)));
    }
    if call.is(Kind::Call) && (is_direct || name.starts_with("assume")) {
        let is_go = unit.lang == Lang::Go;
        if among(name, "fail Fail Failf FailNow") && (on_runner || call.receiver().is_none())
            || is_go && among(name, "Fatal Fatalf Error Errorf") && is_go_runner(call.receiver())
        {
            return Some(Meaning::Fails);
        }
        if among(name, "skip skipTest xfail Skip Skipf SkipNow todo") && on_runner
            || name == "pending" && call.receiver().is_none()
            || call.dotted() == "Assumptions.abort"
        {
            let condition = call.args().first().filter(|arg| unit.lang.is_script() && !is_message(arg));
            return Some(Meaning::Skips(condition.cloned().unwrap_or_else(|| Node::boolean(true, call.at))));
        }
        let condition = || call.args().iter().find(|arg| !is_message(arg)).cloned().unwrap_or_else(Node::nil);
        match name {
            "assumeTrue" | "assume" | "assumeThat" | "assumeNotNull" | "prop_assume" => {
                return Some(Meaning::Skips(condition().negated()));
            }
            "assumeFalse" => return Some(Meaning::Skips(condition())),
            "importorskip" => return Some(Meaning::Skips(call.clone())),
            _ => {}
        }
    }
    let is_unwrapping = unit.lang == Lang::Rust && name == "expect";
    fluent(call, unit)
        .or_else(|| flat(call, unit))
        .or_else(|| unfamiliar(call).filter(|_| !is_unwrapping))
        .map(Meaning::Holds)
}

fn is_go_runner(receiver: Option<&Node>) -> bool {
    receiver.is_some_and(|r| r.last_name() == "T" || r.is(Kind::Name) && among(&r.text, "t tb b f tt st"))
}

pub(super) fn is_message(arg: &Node) -> bool {
    matches!(arg.kind, Kind::Str | Kind::Template)
        || arg.is_a(Kind::Binary, "+") && arg.kids.iter().any(is_message)
        || arg.is_a(Kind::Other, "callback")
        || among(arg.last_name(), "format formatted Sprintf toString")
}

/// `assertEqual(a, b)`, `assert.equal(a, b)`, `assert_eq!(a, b)`, `require.Equal(t, b, a)` and their like.
fn flat(call: &Node, unit: &Unit) -> Option<Node> {
    if !call.is(Kind::Call) {
        return None;
    }
    let lower = call.last_name().to_ascii_lowercase().replace('_', "");
    let callee = call.kid(0).dotted();
    let on_library =
        call.receiver().is_some() && callee.split('.').any(|name| among(name, "assert require Require Assert"));
    let on_suite = unit.lang == Lang::Go && call.receiver().is_some_and(|r| among(&r.text, "self suite is"))
        || unit.lang.is_script() && call.receiver().is_some_and(|r| r.text == "t");
    let word = ["assert", "debugassert", "propassert"].iter().find_map(|prefix| lower.strip_prefix(prefix));
    let word = word
        .or(lower.strip_prefix("expect").filter(|_| unit.lang == Lang::Rust && call.receiver().is_none()))
        .or(lower.starts_with("verifyno").then_some("nomorecalls"));
    if word.is_none() && !on_library && !on_suite
        || among(&lower, "new require")
        || lower.starts_with("objectsare")
        || lower == "assert" && unit.lang == Lang::Go
    {
        return None;
    }
    let mut word = word.unwrap_or(&lower);
    let mut args = call.plain_args();
    if unit.lang == Lang::Rust {
        args.extend(call.keyword("actual").into_iter().chain(call.keyword("expected")).cloned());
    }
    if unit.lang == Lang::Go {
        args.drain(..usize::from(is_go_runner(args.first())));
        word = word.strip_suffix('f').filter(|plain| !plain.ends_with('o')).unwrap_or(word);
    }
    if call.dotted().starts_with("sinon.") && !args.is_empty() {
        return Some(unknown(word, &args[0], &args[1..]));
    }
    if word.starts_with("called") || among(word, "notcalled anycall hascalls") || word.starts_with("awaited") {
        let given = Node::new(Kind::List, "", call.args().iter().cloned(), call.at);
        return Some(Node::binary(&format!("matcher {word}"), call.receiver()?.clone(), given));
    }
    if unit.lang == Lang::Java {
        let arity = if word.contains("equals") || word.contains("same") || word == "that" { 2 } else { 1 };
        let is_message_first =
            unit.imports.values().map(|import| &import.module).chain(&unit.wildcards).any(|module| {
                module.ends_with("junit.Assert")
                    || module.starts_with("junit.")
                    || module == "org.junit" && call.dotted().starts_with("Assert.")
            });
        if args.len() > arity && is_message(&args[0]) && (is_message_first || word == "that") {
            args.remove(0);
        } else if args.len() > arity && !word.starts_with("t")
            || args.len() > 2 && word.starts_with("t")
            || args.len() > 1 && word == "true"
        {
            args.pop_if(|last| is_message(last));
        }
    }
    let expected_first = matches!(unit.lang, Lang::Java | Lang::Go)
        && (word.contains("equal")
            || among(word, "same notsame indelta inepsilon istype instanceof regexp exactly jsoneq elementsmatch"))
        && word != "equalerror"
        && !word.contains("orequal");
    if (expected_first || word.starts_with("raises") || word.starts_with("throws") && unit.lang == Lang::Java)
        && args.len() >= 2
    {
        args.swap(0, 1);
    }
    let subject = args.first().cloned().unwrap_or_else(Node::nil);
    let rest = args.get(1..).unwrap_or_default();
    let known = match word {
        "that" if rest.len() == 1 => Some(hamcrest(&subject, &rest[0], call)),
        // `assertThat(x)` alone checks nothing, and the parts of `assertAll` are checks of their own.
        "that" | "all" => return None,
        "raises" if unit.lang == Lang::Python && !rest.is_empty() => {
            let called = if subject.is(Kind::Other) {
                subject.clone()
            } else {
                Node::new(Kind::Call, "", [subject.clone()].into_iter().chain(rest[1..].iter().cloned()), call.at)
            };
            Some(raises(&called, &rest[..1]))
        }
        "raisesregex" if call.args().len() > 2 => {
            Some(raises(&Node::new(Kind::Call, "", call.args()[2..].iter().cloned(), call.at), &call.args()[..2]))
        }
        "in" | "notin" if rest.len() == 1 || unit.lang == Lang::Python && !rest.is_empty() => {
            matcher(&word.replace("in", "contains"), &rest[0], &args[..1], call)
        }
        "equals" | "arrayequals" if unit.lang == Lang::Java && rest.len() == 2 => {
            matcher("indelta", &subject, rest, call)
        }
        "throws" | "rejects" if unit.lang == Lang::Java => Some(raises(&subject, rest.get(..1).unwrap_or_default())),
        _ => matcher(word, &subject, rest, call),
    };
    if known.is_none() && on_suite {
        return None;
    }
    let named = call.args().iter().filter(|arg| arg.is(Kind::Keyword) && !among(&arg.text, "msg message err_msg"));
    known.or_else(|| Some(unknown(word, &subject, &rest.iter().chain(named).cloned().collect::<Vec<_>>())))
}

pub fn unknown(word: &str, subject: &Node, args: &[Node]) -> Node {
    Node::binary(
        &format!("matcher {word}"),
        subject.clone(),
        Node::new(Kind::List, "", args.iter().cloned(), subject.at),
    )
}

/// How strict a JavaScript comparison is within its library, where the library has a choice: its name, and whether
/// it is the strict one.
pub fn rigour(call: &Node, unit: &Unit) -> Option<(&'static str, bool)> {
    let is_strict_module =
        || unit.imports.values().any(|import| import.module.ends_with("assert/strict") || import.original == "strict");
    match call.last_name() {
        _ if !unit.lang.is_script() => None,
        "toStrictEqual" | "toEqual" => Some(("expect", call.last_name() == "toStrictEqual")),
        "strictEqual" | "deepStrictEqual" => Some(("assert", true)),
        "equal" | "deepEqual"
            if call.root().text == "assert" && !unit.imports.values().any(|import| import.module == "chai") =>
        {
            Some(("assert", is_strict_module() || call.kid(0).mentions("strict")))
        }
        _ => None,
    }
}

/// `subject` must fail as `details` say: with a type, a message, or both.
pub fn raises(subject: &Node, details: &[Node]) -> Node {
    let subject = if subject.is_a(Kind::Other, "callback") { subject.kids.last().unwrap_or(subject) } else { subject };
    let parts = details.iter().flat_map(|detail| match detail.kind {
        Kind::Map => detail.kids.iter().map(|field| field.kid(0).clone()).collect(),
        Kind::Call if is_capitalised(detail.last_name()) => detail.kids.to_vec(),
        Kind::Keyword if detail.text == "msg" => Vec::new(),
        Kind::Keyword => vec![detail.kid(0).clone()],
        _ => vec![detail.clone()],
    });
    let is_text =
        |part: &Node| is_message(part) && !part.is(Kind::Other) || part.is(Kind::Regex) || part.last_name() == "escape";
    let (messages, types): (Vec<Node>, Vec<Node>) = parts.partition(is_text);
    let of_type = Node::binary("raises", subject.clone(), types.first().cloned().unwrap_or_else(Node::nil));
    messages.iter().fold(of_type, |all, message| {
        let message = if message.is(Kind::Regex) {
            Node::leaf(Kind::Str, message.text.clone(), message.at)
        } else {
            message.clone()
        };
        Node::binary("&&", all, Node::binary("raises with", subject.clone(), message))
    })
}
