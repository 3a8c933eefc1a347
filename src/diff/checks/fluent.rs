//! Chained assertions, such as `expect(x).toBe(y)` and `assertThat(x).isEqualTo(y)`, and the matchers that end them.

use super::claim::{near, tolerance_of};
use super::vocabulary::{raises, unknown};
use crate::diff::fold::{length, number};
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, among, is_capitalised};
use crate::diff::unit::Unit;

pub(super) fn hamcrest(subject: &Node, test: &Node, call: &Node) -> Node {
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
pub(super) fn plain(name: &str) -> String {
    let mut word = name.to_ascii_lowercase().replace('_', "");
    for lead in ["to", "be", "is", "have", "has"] {
        let is_lead = word.starts_with(lead) && word.len() > lead.len() && !among(&word, "below between istype");
        word.drain(..if is_lead { lead.len() } else { 0 });
    }
    word
}

/// `expect(a).not.toBe(b)`, `expect(a).to.be.true`, `a.should.equal(b)`, `assertThat(a).hasSize(2).contains(b)` and
/// Mockito's `verify(a).f(b)`.
pub(super) fn fluent(chain: &Node, unit: &Unit) -> Option<Node> {
    const STARTS: &str = "expect Expect Eventually Consistently assert_that soft poll expectTypeOf assertThat \
        assertThatThrownBy assertThatCode then that assertThatExceptionOfType verify";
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

/// What a matcher says of `subject`, by its lower-case name without `assert`, `to`, `be`, `is` or `has`.
pub(super) fn matcher(word: &str, subject: &Node, args: &[Node], call: &Node) -> Option<Node> {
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
