//! The assertion styles of the supported frameworks, each read as a plain condition.

use super::claim::{near, tolerance_of};
use super::unfamiliar::unfamiliar;
use crate::diff::fold::{length, number};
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

fn is_message(arg: &Node) -> bool {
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

fn hamcrest(subject: &Node, test: &Node, call: &Node) -> Node {
    match test.last_name() {
        "not" => hamcrest(subject, test.kid(1), call).negated(),
        "is" => hamcrest(subject, test.kid(1), call),
        "some" | "ok" if test.args().len() == 1 => hamcrest(subject, test.kid(1), call),
        "HaveOccurred" => Node::binary("!=", subject.clone(), Node::leaf(Kind::Null, "", call.at)),
        name => {
            let known = test.is(Kind::Call).then(|| matcher(&plain(name), subject, test.args(), call)).flatten();
            known.unwrap_or_else(|| Node::binary("==", subject.clone(), test.clone()))
        }
    }
}

/// A matcher's name without its grammar.
fn plain(name: &str) -> String {
    let mut word = name.to_ascii_lowercase().replace('_', "");
    for lead in ["to", "be", "is", "have", "has"] {
        let is_lead = word.starts_with(lead) && word.len() > lead.len() && !among(&word, "below between istype");
        word.drain(..if is_lead { lead.len() } else { 0 });
    }
    word
}

/// `expect(a).not.toBe(b)`, `expect(a).to.be.true`, `a.should.equal(b)`, `assertThat(a).hasSize(2).contains(b)` and
/// Mockito's `verify(a).f(b)`.
fn fluent(chain: &Node, unit: &Unit) -> Option<Node> {
    const STARTS: &str = "expect Expect Eventually Consistently assert_that soft poll expectTypeOf assertThat assertThatThrownBy assertThatCode then that assertThatExceptionOfType verify";
    let (mut links, mut node) = (Vec::new(), chain);
    let start = loop {
        let is_call = node.is(Kind::Call);
        let member = if is_call { node.kid(0) } else { node };
        let is_static = member.is(Kind::Name)
            || member.kid(0).is(Kind::Name) && member.kid(0).text != "request"
            || among(&member.text, "that assertThat")
            || unit.lang == Lang::Go;
        if is_call
            && (among(node.last_name(), STARTS) || names_error(node).is_some())
            && is_static
            && (member.text != "then" || member.is(Kind::Name))
            || node.is_a(Kind::Attr, "should")
        {
            break node;
        }
        if !member.is(Kind::Attr) {
            return None;
        }
        links.push((member.text.as_str(), is_call.then_some(node)));
        node = member.kid(0);
    };
    links.reverse();
    let mut subject = names_error(start).unwrap_or_else(|| start.kid(usize::from(start.is(Kind::Call))).clone());
    let mut conditions = Vec::new();
    let (mut negated, mut failing) = (false, start.last_name() == "assertThatThrownBy");
    if start.last_name() == "assert_that" && start.args().len() > 1 {
        return Some(hamcrest(start.kid(1), start.kid(2), start));
    }
    if start.last_name() == "then" && links.first().is_some_and(|link| link.0 == "should") {
        let (name, call) = links.get(1)?;
        return Some(unknown("calledoncewith", &subject.wrapped(Kind::Attr, name), call.as_ref()?.args()));
    }
    let is_truth = unit
        .imports
        .values()
        .map(|import| &import.module)
        .chain(&unit.wildcards)
        .any(|module| module.contains("truth"));
    if start.last_name() == "verify" {
        let (name, call) = links.first()?;
        let given: Vec<Node> = call
            .as_ref()?
            .args()
            .iter()
            .chain(start.args().get(1..)?.iter().filter(|mode| !mode.to_string().ends_with("times(1)")))
            .cloned()
            .collect();
        let word = if start.args().len() == 1 || start.kid(2).to_string().ends_with("times(1)") {
            "calledoncewith"
        } else {
            "calledwith"
        };
        return Some(unknown(word, &subject.wrapped(Kind::Attr, name), &given));
    }
    for (i, &(name, call)) in links.iter().enumerate() {
        let args = call.map_or(&[][..], |call| call.args());
        let word = plain(name);
        let is_last = i + 1 == links.len();
        let condition = match (name, call) {
            ("not", _) => {
                negated = !negated;
                continue;
            }
            ("rejects", None) => {
                failing = true;
                continue;
            }
            ("as" | "describedAs" | "withFailMessage" | "overridingErrorMessage" | "withMessage", _) if !failing => {
                continue;
            }
            ("extracting" | "get" | "first" | "usingRecursiveComparison" | "hasMessageThat", _) => {
                subject = if args.is_empty() {
                    subject
                } else {
                    Node::call(name, [subject].into_iter().chain(args.iter().cloned()), chain.at)
                };
                continue;
            }
            ("isThrownBy", _) => {
                let error = std::mem::replace(&mut subject, args.first()?.clone());
                failing = true;
                raises(&subject, &[error])
            }
            ("of", _) if i > 0 && links[i - 1].0 == "isWithin" => {
                conditions.pop();
                near(&subject, args.first()?, links[i - 1].1?.kid(1).clone())
            }
            (_, None) if !is_last && !among(name, "true false null empty ok") => continue,
            // A matcher that is named and not called checks nothing, unless it is one of chai's properties.
            (_, None)
                if name.starts_with("to")
                    || among(name, "throw equal eql include contain match closeTo above below lengthOf calledWith") =>
            {
                continue;
            }
            ("To" | "Should", _) => hamcrest(&subject, args.first()?, chain),
            ("ToNot" | "NotTo" | "ShouldNot", _) => hamcrest(&subject, args.first()?, chain).negated(),
            _ if unit.lang == Lang::Go => continue,
            _ if failing && (word.contains("throw") || word.contains("instanceof") || word.contains("message")) => {
                raises(&subject, args)
            }
            ("property" | "toHaveProperty", _) if args.len() == 2 && args[0].is(Kind::Str) => {
                let member =
                    args[0].text.split('.').fold(subject.clone(), |object, name| object.wrapped(Kind::Attr, name));
                Node::binary("==", member, args[1].clone())
            }
            ("contains" | "containsExactly" | "containsExactlyInAnyOrder", _)
                if args.len() != 1 || name != "contains" =>
            {
                let is_ordered = !is_truth || links.iter().any(|link| link.0 == "inOrder");
                let op = if name == "containsExactly" && is_ordered { "==" } else { "partial" };
                Node::binary(op, subject.clone(), Node::new(Kind::List, "", args.iter().cloned(), chain.at))
            }
            ("inOrder" | "catch", _) => continue,
            _ => {
                matcher(&word, &subject, args, call.unwrap_or(chain)).unwrap_or_else(|| unknown(&word, &subject, args))
            }
        };
        conditions.push(if negated { condition.negated() } else { condition });
    }
    let nothing = Node::boolean(true, chain.at);
    (start.last_name() != "then" || !links.is_empty())
        .then(|| conditions.into_iter().reduce(|a, b| Node::binary("&&", a, b)).unwrap_or(nothing))
}

/// The type that AssertJ's `assertThatIllegalStateException()` and its like stand for.
fn names_error(start: &Node) -> Option<Node> {
    let name = start.last_name().strip_prefix("assertThat").filter(|name| name.ends_with("Exception"))?;
    Some(Node::leaf(Kind::Name, name, start.at))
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

/// What a matcher says of `subject`, by its lower-case name without `assert`, `to`, `be`, `is` or `has`.
fn matcher(word: &str, subject: &Node, args: &[Node], call: &Node) -> Option<Node> {
    if let Some(positive) = word.strip_prefix("not").or(word.strip_prefix("doesnot")).or(word.strip_prefix("isnot")) {
        return matcher(if positive.is_empty() { "is" } else { positive }, subject, args, call)
            .map(|holds| holds.negated());
    }
    let (at, first) = (call.at, args.first());
    let test = |op: &str, value: Node| Some(Node::binary(op, subject.clone(), value));
    let given = |op: &str| test(op, first?.clone());
    let (null, zero) = (Node::leaf(Kind::Null, "", at), number(0.0, false, at));
    let power = |digits: Option<&Node>, default: f64| {
        let value = digits.map_or(Some(default), Node::number).map(|digits| 0.5 * 10f64.powf(-digits));
        value.map(|value| number(value, true, digits.map_or(at, |d| d.at))).or(digits.cloned())
    };
    match word {
        "" | "ok" | "truthy" | "isok" => Some(subject.clone()),
        "true" | "istrue"
            if call.dotted().starts_with("self.")
                || call.kid(0).is(Kind::Name)
                || is_capitalised(&call.root().text) =>
        {
            Some(subject.clone())
        }
        "true" | "istrue" => test("==", Node::boolean(true, at)),
        "false"
            if call.dotted().starts_with("self.")
                || call.kid(0).is(Kind::Name)
                || is_capitalised(&call.root().text) =>
        {
            Some(subject.negated())
        }
        "false" | "isfalse" => test("==", Node::boolean(false, at)),
        "falsy" => Some(subject.negated()),
        "be" | "is" | "eq" | "eql" | "equal" | "equals" | "equalto" | "strictequal" | "deepequal"
        | "deepstrictequal" | "same" | "sameas" | "sameinstanceas" | "listequal" | "dictequal" | "tupleequal"
        | "setequal" | "sequenceequal" | "multilineequal" | "arrayequal" | "arrayequals" | "iterableequals"
        | "equalvalues" | "exactly" | "erroris" | "equalbycomparingto" | "value" | "jsoneq" => given("=="),
        "ne" => given("!="),
        _ if word.starts_with("eq") && !word.starts_with("equal") && args.len() == 1 => given("=="),
        "matchinlinesnapshot" if first.is_some() => {
            test("==", first?.with_text(&first?.text.split_whitespace().collect::<Vec<_>>().join(" ")))
        }
        "null" | "nil" | "none" | "isnone" | "isnull" | "undefined" | "isundefined" | "nullvalue" | "noerror"
        | "iferror" => test("==", null),
        "defined" | "isdefined" | "exist" | "exists" | "error" | "present" => test("!=", null),
        "zero" => test("==", zero),
        "positive" => test(">", zero),
        "negative" => test("<", zero),
        "empty" | "isempty" => Some(Node::binary("==", length(subject), zero)),
        "len" | "length" | "lengthof" | "size" => Some(Node::binary("==", length(subject), first?.clone())),
        "greater" | "greaterthan" | "above" | "isabove" | "gt" => given(">"),
        "greaterequal"
        | "greaterorequal"
        | "greaterthanorequal"
        | "greaterthanorequalto"
        | "least"
        | "atleast"
        | "isatleast"
        | "gte" => given(">="),
        "less" | "lessthan" | "below" | "isbelow" | "lt" => given("<"),
        "lessequal" | "lessorequal" | "lessthanorequal" | "lessthanorequalto" | "most" | "atmost" | "isatmost"
        | "lte" => given("<="),
        "between" | "within" if args.len() == 2 => Some(Node::binary("&&", given(">=")?, test("<=", args[1].clone())?)),
        "timeout" | "timeoutpreemptively" => {
            Some(Node::binary("<=", Node::call("elapsed", [first?.clone()], at), subject.clone()))
        }
        "almostequal" | "almostequals" if call.keyword("delta").is_none() => {
            Some(near(subject, first?, power(call.keyword("places").or(call.keyword("decimal")).or(args.get(1)), 7.0)?))
        }
        "closeto" if call.last_name() == "toBeCloseTo" => Some(near(subject, first?, power(args.get(1), 2.0)?)),
        "closeto" | "approximately" | "indelta" | "inepsilon" | "indeltaslice" => {
            let delta = args.get(1)?;
            let is_relative = word == "inepsilon" || delta.last_name() == "withPercentage";
            let delta = if among(delta.last_name(), "within offset withPercentage") { delta.kid(1) } else { delta };
            let scaled = first?
                .number()
                .zip(delta.number())
                .filter(|_| is_relative)
                .map(|(e, d)| number((e * d).abs(), true, delta.at));
            Some(near(subject, first?, scaled.unwrap_or_else(|| delta.clone())))
        }
        "almostequal" | "allclose" | "relativeeq" | "absdiffeq" | "close" if args.len() == 1 => {
            Some(near(subject, first?, tolerance_of(call, first?, 1e-7)))
        }
        "contain" | "contains" | "containequal" | "include" | "includes" | "containsstring" | "string" | "item"
        | "containskey" | "property" => Some(Node::binary("in", first?.clone(), subject.clone())),
        "equalerror" => Some(Node::binary(
            "==",
            Node::new(Kind::Call, "", [subject.wrapped(Kind::Attr, "Error")], at),
            first?.clone(),
        )),
        "errorcontains" => Some(Node::binary(
            "in",
            first?.clone(),
            Node::new(Kind::Call, "", [subject.wrapped(Kind::Attr, "Error")], at),
        )),
        "oneof" | "in" if args.len() == 1 => given("in"),
        "oneof" | "in" | "anyof" => test("in", Node::new(Kind::List, "", args.iter().cloned(), at)),
        "startswith" => given("starts"),
        "endswith" => given("ends"),
        "match" | "matches" | "regex" | "regexp" | "containspattern" => given("matches"),
        "matchobject"
        | "subset"
        | "members"
        | "countequal"
        | "elementsmatch"
        | "partialdeepstrictequal"
        | "equaltoignoringcase"
        | "equaltoignoringwhitespace" => given("partial"),
        "instanceof" | "isinstance" | "a" | "an" | "typeof" | "istype" => given("is-a"),
        "throw" | "throws" | "throwerror" | "throwsexactly" | "rejects" | "reject" | "rejectedwith" | "rejected"
        | "panics" | "throwanyexception" => Some(raises(subject, args)),
        "panicswithvalue" | "panicswitherror" => Some(raises(first?, std::slice::from_ref(subject))),
        _ => None,
    }
}
