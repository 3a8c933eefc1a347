//! What a check says of its subject, in one form for all frameworks.

use std::fmt;

use crate::diff::fold::{equal, fold, length, number, truth};
use crate::diff::show::quoted;
use crate::diff::syntax::{Kind, Node, among, hash_of, is_capitalised};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    /// Equal within the tolerance.
    Near,
    Below,
    AtMost,
    Above,
    AtLeast,
    Truthy,
    Contains,
    /// The subject is one of the expected values.
    OneOf,
    Starts,
    Ends,
    Matches,
    /// Equal in the parts that the expected value names, or in any order.
    Partial,
    IsA,
    /// Fails with the expected type of error; with any, where that is `Nil`.
    Raises,
    /// Fails with a message that holds the expected text.
    RaisesWith,
    /// Does not fail.
    Runs,
    /// A matcher with no known meaning, by name.
    Other(String),
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub subject: Node,
    pub relation: Relation,
    pub expected: Node,
    pub tolerance: Node,
    pub is_negated: bool,
}

/// How much an expression does. Constructors and conversions, which expected values are built with, do not count.
fn activity(node: &Node) -> usize {
    const BUILDERS: &str = "new from of valueOf parse date datetime timedelta set frozenset dict list tuple str int \
        float bytes array string float64 float32 int64 uint8 any approx asList ofSeconds ofMillis singletonList";
    let is_active = |node: &&Node| match node.kind {
        Kind::Call => {
            !is_capitalised(node.last_name()) && !among(node.last_name(), BUILDERS)
                || node.kid(0).is(Kind::Attr) && node.kid(0).kid(0).is(Kind::Call)
        }
        Kind::Other => among(&node.text, "then error variable"),
        Kind::Attr | Kind::Index => !matches!(node.kid(0).kind, Kind::Name | Kind::Attr),
        _ => false,
    };
    node.walk().filter(is_active).count()
}

/// Whether `b`, more than `a`, is what the test obtained from the program.
fn is_rather_subject(b: &Node, a: &Node) -> bool {
    let is_inert = |node: &Node| !node.any(|part| part.is(Kind::Call) || part.is(Kind::Other));
    a.is_literal() && !b.is_literal() || is_inert(a) && !is_inert(b) || activity(a) == 0 && activity(b) > 0
}

impl Claim {
    pub fn new(subject: &Node, relation: Relation, expected: &Node) -> Self {
        Self {
            subject: subject.clone(),
            relation,
            expected: expected.clone(),
            tolerance: Node::nil(),
            is_negated: false,
        }
    }

    pub fn key(&self) -> u64 {
        let expected = self.expected.rewrite(&mut |node| match node.kind {
            Kind::Num if node.text.ends_with(".0") => node.with_text(node.text.trim_end_matches(".0")),
            Kind::Null => node.with_text(""),
            _ => node,
        });
        // Which side is the subject can be a matter of style.
        let sides = match self.relation {
            Relation::Equal | Relation::Near => self.subject.hash.wrapping_add(expected.hash),
            _ => hash_of((self.subject.hash, expected.hash)),
        };
        hash_of((sides, &self.relation, self.tolerance.hash, self.is_negated))
    }

    pub fn map(&self, mut change: impl FnMut(&Node) -> Node) -> Self {
        let (subject, expected) = (change(&self.subject), change(&self.expected));
        Self { subject, expected, tolerance: change(&self.tolerance), ..self.clone() }
    }

    /// Its parts as one node.
    pub fn whole(&self) -> Node {
        Node::new(
            Kind::List,
            "",
            [self.subject.clone(), self.expected.clone(), self.tolerance.clone()],
            self.subject.at,
        )
    }

    pub fn is_about_failure(&self) -> bool {
        matches!(self.relation, Relation::Raises | Relation::RaisesWith)
    }

    /// Whether it holds when the subject has `value`, where that is known.
    pub fn holds_for(&self, value: &Node) -> Option<bool> {
        let test = |op, a: &Node, b: &Node| truth(&fold(Node::binary(op, a.clone(), b.clone())));
        let expected = &self.expected;
        let holds = match self.relation {
            Relation::Equal => equal(value, expected).or((value == expected).then_some(true)),
            Relation::Near => Some((value.number()? - expected.number()?).abs() <= self.tolerance.number()?),
            Relation::Below => test("<", value, expected),
            Relation::AtMost => test("<=", value, expected),
            Relation::Above => test(">", value, expected),
            Relation::AtLeast => test(">=", value, expected),
            Relation::Truthy => truth(value),
            Relation::Contains => test("in", expected, value),
            Relation::OneOf => test("in", value, expected),
            Relation::Starts => test("starts", value, expected),
            Relation::Ends => test("ends", value, expected),
            _ => None,
        };
        holds.map(|holds| holds != self.is_negated)
    }

    /// Whether it holds whatever the program does.
    pub fn is_trivial(&self) -> bool {
        let is_count = self.subject.is(Kind::Call) && self.subject.last_name() == "len";
        let bound = self.expected.number().unwrap_or(f64::NAN);
        self.holds_for(&self.subject) == Some(true) && !(self.is_own_oracle() && self.subject.any(|n| n.is(Kind::Call)))
            || is_count
                && (self.relation == Relation::AtLeast && bound <= 0.0
                    || self.relation == Relation::Above && bound < 0.0)
            || matches!(self.relation, Relation::Contains | Relation::Starts | Relation::Ends)
                && self.expected.is_a(Kind::Str, "")
                && !self.is_negated
    }

    /// Whether the expected value is computed from the subject.
    pub fn is_own_oracle(&self) -> bool {
        !self.subject.is_literal()
            && !self.is_negated
            && self.expected.contains(&self.subject)
            && !self.expected.any(|part| part.is_a(Kind::Other, "then") && part.contains(&self.subject))
    }

    /// The claims that make up `condition`, or its negation.
    pub fn all_of(condition: &Node, holds: bool, claims: &mut Vec<Claim>) {
        let (left, right) = (condition.kid(0), condition.kid(1));
        match (condition.kind, condition.text.as_str()) {
            (Kind::Unary, "!") => Self::all_of(left, !holds, claims),
            (Kind::Binary, op @ ("&&" | "||")) if holds == (op == "&&") => {
                Self::all_of(left, holds, claims);
                Self::all_of(right, holds, claims);
            }
            (Kind::Binary, op @ ("!=" | "loose!=")) => {
                Self::all_of(&condition.with_text(&op.replace('!', "=")), !holds, claims);
            }
            (Kind::Binary, "==" | "loose==") => equality(left, right, holds, claims),
            (Kind::Binary, op) => claims.push(related(op, condition, holds)),
            _ => match predicate(condition) {
                Some(meaning) => Self::all_of(&meaning, holds, claims),
                None => {
                    claims.push(Self { is_negated: !holds, ..Self::new(condition, Relation::Truthy, &Node::nil()) })
                }
            },
        }
    }
}

pub fn near(a: &Node, b: &Node, tolerance: Node) -> Node {
    Node::new(Kind::Binary, "near", [a.clone(), b.clone(), tolerance], a.at)
}

/// The tolerance of `approx`, `isclose` and their like, as an absolute one where the expected value is known.
pub fn tolerance_of(call: &Node, expected: &Node, default_relative: f64) -> Node {
    let named = |names: &str| {
        call.args().iter().find(|arg| arg.is(Kind::Keyword) && among(&arg.text, names)).map(|arg| arg.kid(0))
    };
    let absolute = named("abs abs_tol atol delta epsilon");
    let relative = named("rel rel_tol rtol max_relative")
        .or(call.args().get(1).filter(|arg| call.last_name() == "approx" && arg.is(Kind::Num)));
    let at = absolute.or(relative).map_or(call.at, |given| given.at);
    let value = |given: Option<&Node>, default: f64| given.map_or(Some(default), Node::number);
    let size = expected.number().map_or(1.0, f64::abs);
    match (value(absolute, 0.0), value(relative, if absolute.is_some() { 0.0 } else { default_relative })) {
        (Some(absolute), Some(relative)) => number(absolute.max(relative * size), true, at),
        _ => Node::new(Kind::List, "", absolute.into_iter().chain(relative).cloned(), at),
    }
}

fn equality(left: &Node, right: &Node, holds: bool, claims: &mut Vec<Claim>) {
    let is_matcher = |node: &Node| among(node.last_name(), "approx ANY") || node.root().is_a(Kind::Name, "expect");
    let (subject, expected) =
        if is_matcher(left) || is_rather_subject(right, left) { (right, left) } else { (left, right) };
    let as_condition = match (subject.last_name(), expected.last_name()) {
        (_, "approx") => Some(near(subject, expected.kid(1), tolerance_of(expected, expected.kid(1), 1e-6))),
        (_, "ANY") => Some(Node::boolean(true, expected.at)),
        ("Diff", _)
            if subject
                .args()
                .iter()
                .skip(2)
                .any(|option| option.speaks_of(&["ignorefields", "ignoretypes", "sortslices", "equateapprox"])) =>
        {
            let (got, want) = if is_rather_subject(subject.kid(2), subject.kid(1)) { (2, 1) } else { (1, 2) };
            Some(Node::binary("partial", subject.kid(got).clone(), subject.kid(want).clone()))
        }
        ("Diff", _) if expected.is_a(Kind::Str, "") => {
            Some(Node::binary("==", subject.kid(1).clone(), subject.kid(2).clone()))
        }
        ("compareTo" | "Cmp", _) if expected.number() == Some(0.0) => {
            subject.receiver().map(|first| Node::binary("==", first.clone(), subject.kid(1).clone()))
        }
        _ if expected.is(Kind::Bool)
            && (subject.is(Kind::Binary) || subject.is(Kind::Unary) || predicate(subject).is_some()) =>
        {
            Some(if expected.text == "true" { subject.clone() } else { subject.negated() })
        }
        _ if expected
            .any(|part| part.is(Kind::Call) && part.root().is_a(Kind::Name, "expect") || part.last_name() == "ANY") =>
        {
            Some(Node::binary("partial", subject.clone(), expected.clone()))
        }
        _ => None,
    };
    match as_condition {
        Some(condition) => Claim::all_of(&condition, holds, claims),
        None if holds
            && subject.is(Kind::List)
            && expected.is(Kind::List)
            && subject.kids.len() == expected.kids.len()
            && !subject.is_literal() =>
        {
            subject.kids.iter().zip(&expected.kids).for_each(|(a, b)| equality(a, b, true, claims));
        }
        None => claims.push(Claim { is_negated: !holds, ..Claim::new(subject, Relation::Equal, expected) }),
    }
}

fn related(op: &str, condition: &Node, holds: bool) -> Claim {
    use Relation::{Above, AtLeast, AtMost, Below};
    let (mut left, mut right) = (condition.kid(0), condition.kid(1));
    let negated = |claim| Claim { is_negated: !holds, ..claim };
    let order = ["<", "<=", ">=", ">"].iter().position(|known| *known == op);
    if let Some(mut order) = order {
        order = if holds { order } else { (order + 2) % 4 };
        if is_rather_subject(right, left) {
            (left, right, order) = (right, left, 3 - order);
        }
        let distance = left.receiver().filter(|_| left.args().is_empty()).unwrap_or(left.kid(1));
        if order < 2 && among(left.last_name(), "abs Abs fabs") && distance.is_a(Kind::Binary, "-") {
            return related("near", &near(distance.kid(0), distance.kid(1), right.clone()), true);
        }
        // `x - 11 <= 0.5` is a bound on `x`.
        let shifted = left.kid(1).number().zip(right.number()).filter(|_| left.is_a(Kind::Binary, "-"));
        if let Some((offset, bound)) = shifted {
            return Claim::new(
                left.kid(0),
                [Below, AtMost, AtLeast, Above][order].clone(),
                &number(offset + bound, true, right.at),
            );
        }
        return Claim::new(left, [Below, AtMost, AtLeast, Above][order].clone(), right);
    }
    let relation = match op {
        "near" => {
            let (subject, expected) = if is_rather_subject(right, left) { (right, left) } else { (left, right) };
            let tolerance = condition.kid(2);
            return negated(match tolerance.number() {
                Some(0.0) => Claim::new(subject, Relation::Equal, expected),
                _ => Claim { tolerance: tolerance.clone(), ..Claim::new(subject, Relation::Near, expected) },
            });
        }
        "in" if is_rather_subject(left, right) => Relation::OneOf,
        "in" => return negated(Claim::new(right, Relation::Contains, left)),
        "starts" => Relation::Starts,
        "ends" => Relation::Ends,
        "matches" => Relation::Matches,
        "partial" | "fits" => Relation::Partial,
        "is-a" => Relation::IsA,
        "raises" if !holds => return Claim::new(left, Relation::Runs, &Node::nil()),
        "raises" => Relation::Raises,
        "raises with" => Relation::RaisesWith,
        _ => match op.strip_prefix("matcher ") {
            Some(name) => Relation::Other(name.to_owned()),
            None => return negated(Claim::new(condition, Relation::Truthy, &Node::nil())),
        },
    };
    negated(Claim::new(left, relation, right))
}

/// What a call of a well-known predicate says.
fn predicate(call: &Node) -> Option<Node> {
    const LIBRARIES: &str = "strings bytes slices maps reflect errors cmp Objects Arrays math np numpy re Math";
    let receiver = call.receiver().filter(|owner| !(owner.is(Kind::Name) && among(&owner.text, LIBRARIES)));
    if !call.is(Kind::Call)
        || call.receiver().is_none() && !among(call.last_name(), "isinstance isclose allclose bool Boolean")
    {
        return None;
    }
    let operands: Vec<Node> = receiver.cloned().into_iter().chain(call.plain_args()).collect();
    let null = Node::leaf(Kind::Null, "", call.at);
    let test = |op: &str, a: &Node, b: &Node| Some(Node::binary(op, a.clone(), b.clone()));
    match (call.last_name(), &operands[..]) {
        ("equals" | "Equal" | "DeepEqual" | "deepEquals" | "eq" | "array_equal" | "Is", [a, b]) => test("==", a, b),
        ("contains" | "Contains" | "includes" | "has" | "containsKey" | "contains_key", [a, b]) => test("in", b, a),
        ("startswith" | "startsWith" | "starts_with" | "HasPrefix", [a, b]) => test("starts", a, b),
        ("endswith" | "endsWith" | "ends_with" | "HasSuffix", [a, b]) => test("ends", a, b),
        ("isinstance", [a, b]) => test("is-a", a, b),
        ("match" | "search" | "fullmatch" | "test", [pattern, a]) if receiver.is_none_or(|r| r.is(Kind::Regex)) => {
            test("matches", a, pattern)
        }
        ("isclose" | "allclose", [a, b]) => Some(near(a, b, tolerance_of(call, b, 1e-9))),
        ("is_empty" | "isEmpty", [a]) => test("==", &length(a), &number(0.0, false, call.at)),
        ("is_none", [a]) => test("==", a, &null),
        ("is_some" | "isPresent", [a]) => test("!=", a, &null),
        ("is_err", [a]) => test("raises", a, &Node::nil()),
        ("is_ok", [a]) => test("raises", a, &Node::nil()).map(|raises| raises.negated()),
        ("bool" | "Boolean", [a]) => Some(a.clone()),
        _ => None,
    }
}

/// Reads as the end of a sentence that starts with the subject.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = match &self.relation {
            Relation::Equal => "equal",
            Relation::Near => return write!(f, "be within {} of {}", quoted(&self.tolerance), quoted(&self.expected)),
            Relation::Below => "be below",
            Relation::AtMost => "be at most",
            Relation::Above => "be above",
            Relation::AtLeast => "be at least",
            Relation::Truthy => "be truthy",
            Relation::Contains => "contain",
            Relation::OneOf => "be one of",
            Relation::Starts => "start with",
            Relation::Ends => "end with",
            Relation::Matches => "match",
            Relation::Partial => "partly match",
            Relation::IsA => "be of type",
            Relation::Raises if self.expected.is_nil() => "fail in any way",
            Relation::Raises => "fail with",
            Relation::RaisesWith => "fail with the message",
            Relation::Runs => "run without failing",
            Relation::Other(name) => &format!("satisfy `{name}`"),
        };
        write!(f, "{}{words}", if self.is_negated { "not " } else { "" })?;
        let is_bare = self.expected.is_nil()
            || self.expected.is(Kind::List) && self.expected.kids.is_empty() && words.starts_with("sat");
        if is_bare { Ok(()) } else { write!(f, " {}", quoted(&self.expected)) }
    }
}
