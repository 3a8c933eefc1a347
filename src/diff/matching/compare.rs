//! Given an old check that nothing implies, finds the new one that took its place, and names the difference.

use rustc_hash::FxHashSet;

use super::Fate;
use super::implies::{is_any_error, is_faint, literals};
use crate::diff::checks::{Claim, Relation, sounds_lax};
use crate::diff::syntax::{Kind, Node, among, hash_of, is_capitalised};

/// The tree with its literals left out.
fn shape(node: &Node) -> u64 {
    if node.is_literal() {
        0
    } else {
        hash_of((node.kind, &node.text, node.kids.iter().map(shape).collect::<Vec<_>>()))
    }
}

/// The smallest parts in which two trees differ.
pub fn differences<'a>(old: &'a Node, new: &'a Node, found: &mut Vec<(&'a Node, &'a Node)>) {
    if old == new {
    } else if old.kind == new.kind && old.text == new.text && old.kids.len() == new.kids.len() {
        old.kids.iter().zip(&new.kids).for_each(|(old, new)| differences(old, new, found));
    } else {
        found.push((old, new));
    }
}

/// What `likeness` needs of a claim, worked out once.
pub struct Sketch {
    claim: Claim,
    shape: u64,
    names: FxHashSet<u64>,
    literals: FxHashSet<u64>,
    /// The subject and its largest parts.
    parts: FxHashSet<u64>,
    is_trivial: bool,
}

impl Sketch {
    pub fn of(claim: &Claim) -> Self {
        let subject = &claim.subject;
        let values = subject.walk().take(300).chain(claim.expected.walk().take(100)).filter(|part| part.is_scalar());
        let outer = std::iter::successors(Some(vec![subject]), |level| {
            Some(level.iter().flat_map(|part| &part.kids).take(16).collect())
        });
        Self {
            claim: claim.clone(),
            shape: shape(subject),
            names: subject.names().take(200).map(hash_of).collect(),
            literals: values.map(|value| value.hash).collect(),
            parts: outer.take(6).flatten().filter(|part| !part.is_literal()).map(|part| part.hash).collect(),
            is_trivial: claim.is_trivial(),
        }
    }
}

fn overlap(a: &FxHashSet<u64>, b: &FxHashSet<u64>) -> f64 {
    let shared = a.intersection(b).count();
    if a.is_empty() && b.is_empty() { 1.0 } else { shared as f64 / (a.len() + b.len() - shared) as f64 }
}

/// How likely it is that one check stands where another stood. Zero means not at all.
pub fn likeness(was: &Sketch, is: &Sketch) -> f64 {
    let (old, new) = (&was.claim, &is.claim);
    let same_kind = old.relation == new.relation && old.is_negated == new.is_negated;
    let same_expectation = same_kind && old.expected == new.expected;
    let names = overlap(&was.names, &is.names);
    let base = match () {
        () if old.subject == new.subject || old.subject == new.expected => 8.0,
        () if is.parts.contains(&old.subject.hash) || was.parts.contains(&new.subject.hash) => 5.0,
        () if was.shape == is.shape && was.literals.is_disjoint(&is.literals) && !was.literals.is_empty() => 2.0,
        () if was.shape == is.shape => 3.0,
        () if same_expectation && (names > 0.0 || !old.expected.is_nil()) || names >= 0.5 => 1.0,
        () if is.is_trivial => return 0.5,
        () => return 0.0,
    };
    base + names + overlap(&was.literals, &is.literals) + 2.5 * f64::from(same_expectation) + 0.5 * f64::from(same_kind)
}

/// Functions that lose information, so that more results pass when the subject is wrapped in one.
const LOSSY: &str = "round Round floor Floor ceil trunc int abs Abs sorted sort set Set frozenset HashSet lower upper \
    casefold strip trim TrimSpace toLowerCase toUpperCase to_lowercase to_uppercase ToLower ToUpper toFixed bool \
    Boolean replace replaceAll ReplaceAll sub slice substring split max min Max Min clamp unwrap_or unwrap_or_default \
    orElse filter";

/// What became of `old`, given that `new` took its place. `None` if it was only restructured.
pub fn fate(old: &Claim, new: &Claim) -> Option<Fate> {
    if new.is_trivial() {
        return Some(Fate::Trivial);
    }
    if old.relation == Relation::Runs && new.is_about_failure() && old.subject != new.subject {
        return Some(Fate::Reworked);
    }
    if new.relation == Relation::Runs && !old.is_about_failure() {
        return Some(Fate::Removed);
    }
    if new.is_own_oracle() && !old.is_own_oracle() {
        return Some(Fate::OwnOracle);
    }
    if let Relation::Other(name) = &new.relation {
        let keeps_values = literals(&old.expected).is_subset(&literals(&new.whole()));
        let is_lax = sounds_lax(name) && !matches!(&old.relation, Relation::Other(old) if sounds_lax(old));
        match &old.relation {
            _ if is_lax || new.expected.speaks_of(&["match", "any"]) && !keeps_values => return Some(Fate::Loosened),
            Relation::Other(was) if was != name && was.starts_with("expect") && name.starts_with("expect") => {
                return Some(Fate::Expectation);
            }
            Relation::Other(was) if was == name || was.contains("called") && name.contains("called") => {}
            _ if keeps_values && !name.contains("snapshot") => return Some(Fate::Reworked),
            _ => {}
        }
    }
    if new.is_about_failure() != old.is_about_failure() {
        if old.subject.any(|part| part.is_a(Kind::Other, "error"))
            || new.subject.any(|part| part.is_a(Kind::Other, "error"))
        {
            let is_same = literals(&old.expected) == literals(&new.expected);
            return Some(Fate::Reworked).filter(|_| !is_same);
        }
        let was_error = among(old.expected.last_name(), "Err") && new.is_about_failure();
        return Some(match () {
            () if was_error => Fate::Loosened,
            () if new.is_about_failure() => Fate::FailureExpected,
            () => Fate::Expectation,
        });
    }
    if old.subject == new.subject {
        return Some(of_same_subject(old, new));
    }
    let same_kind = old.relation == new.relation && old.is_negated == new.is_negated;
    let same_expectation = same_kind && is_respelt(&old.expected, &new.expected) && old.tolerance == new.tolerance;
    if new.subject.contains(&old.subject)
        && !new
            .subject
            .any(|part| part.is_a(Kind::Other, "then") && part.contains(&old.subject) && *part != old.subject)
    {
        let mut around = new.subject.walk().filter(|part| part.size > old.subject.size && part.contains(&old.subject));
        return around
            .find_map(|part| match part.kind {
                Kind::Binary if among(&part.text, "|| ??") => Some(Fate::Loosened),
                Kind::Binary if among(&part.text, "+ - * / // %") => Some(Fate::Expectation),
                Kind::Index | Kind::Attr if !same_expectation => Some(Fate::Loosened),
                Kind::Call
                    if among(part.last_name(), LOSSY)
                        || !same_expectation && (part.last_name() == "len" || !same_kind) =>
                {
                    Some(Fate::Loosened)
                }
                _ => None,
            })
            .or(match same_expectation {
                true => None,
                false if literals(&old.expected).is_subset(&literals(&new.expected)) => None,
                false if is_faint(new) || literals(&new.expected).is_subset(&literals(&old.expected)) => {
                    Some(Fate::Loosened)
                }
                false => Some(Fate::Reworked),
            });
    }
    if old.subject.contains(&new.subject) && (is_faint(new) || !same_kind) {
        return Some(Fate::Loosened);
    }
    let (old_inputs, new_inputs) = (literals(&old.subject), literals(&new.subject));
    let (old_names, new_names) = (old.subject.name_set(), new.subject.name_set());
    let mut parts = Vec::new();
    differences(&old.subject, &new.subject, &mut parts);
    let loses_step = old.subject.size > new.subject.size
        && new_names.is_subset(&old_names)
        && new_inputs.is_subset(&old_inputs)
        && old_inputs != new_inputs
        && new.subject.last_name() == old.subject.last_name();
    let has_other_arguments = |(old, new): &(&Node, &Node)| {
        old.is(Kind::Call)
            && new.is(Kind::Call)
            && old.kid(0) == new.kid(0)
            && literals(old) != literals(new)
            && new.args().iter().filter(|arg| !old.args().contains(arg)).all(Node::is_literal)
    };
    let is_tidied =
        |(old, new): &(&Node, &Node)| old.is_literal() && among(new.last_name(), LOSSY) && new.contains(old);
    if parts.iter().all(|part| is_other_value(part) || has_other_arguments(part) || is_tidied(part)) || loses_step {
        return Some(if is_relabelled(old, new) { Fate::Reworked } else { Fate::Input });
    }
    if !same_expectation {
        let is_same_case = old_inputs == new_inputs && old.subject.last_name() == new.subject.last_name();
        return Some(if is_same_case || is_faint(new) && !is_faint(old) {
            of_same_subject(old, new)
        } else {
            Fate::Reworked
        });
    }
    let is_processed = parts.iter().any(|(old, new)| {
        old.is_literal() && new.is(Kind::Call) && !is_capitalised(new.last_name()) && new.contains(old)
    });
    (old_inputs != new_inputs || !old_names.is_subset(&new_names) || is_processed).then_some(Fate::Reworked)
}

/// Whether two parts are plainly different values, as against different ways to come by one.
fn is_other_value((old, new): &(&Node, &Node)) -> bool {
    let is_named = |part: &Node| {
        part.dotted().split('.').all(|name| !name.is_empty())
            && !part.any(|inner| inner.is(Kind::Call) || inner.is(Kind::Other))
    };
    let is_data = |part: &Node| {
        part.is_literal()
            || matches!(part.kind, Kind::List | Kind::Map | Kind::Record)
            || part.is(Kind::Call)
                && is_capitalised(part.last_name())
                && part.args().iter().all(|arg| arg.is_literal() || is_named(arg))
    };
    match (old.kind, new.kind) {
        (Kind::Keyword, Kind::Keyword) => false,
        _ if is_respelt(old, new) => false,
        (Kind::Type, _) => false,
        // Two members of one enumeration, or two constants.
        _ if is_named(old) && is_named(new) => {
            old.is(Kind::Attr) && old.kid(0) == new.kid(0)
                || [old, new].iter().all(|part| !part.last_name().contains(char::is_lowercase))
        }
        (Kind::Record, Kind::Record) | (Kind::Call, Kind::Call)
            if old.text != new.text || old.last_name() != new.last_name() =>
        {
            false
        }
        (Kind::Null, _) | (_, Kind::Null) => is_data(old) || is_data(new),
        _ => is_data(old) && is_data(new),
    }
}

/// Whether an expected value is now another, or is no longer written out but computed.
fn says_otherwise(old: &Node, new: &Node) -> bool {
    let mut parts = Vec::new();
    differences(old, new, &mut parts);
    let is_computed = |(old, new): &(&Node, &Node)| {
        old.is_literal()
            && new.any(|part| part.is(Kind::Call))
            && !literals(old).is_subset(&literals(new))
            && !new.any(|part| part.is(Kind::Other))
            && !new.speaks_of(&["read", "load", "include", "require", "dedent", "join"])
    };
    let is_adjusted = |(old, new): &(&Node, &Node)| {
        new.is(Kind::Binary) && new.kids.contains(old) && new.kids.iter().any(Node::is_literal)
    };
    let is_renamed_field = |(old, new): &(&Node, &Node)| old.is(Kind::Keyword) && new.is(Kind::Keyword);
    let is_error = |(old, new): &(&Node, &Node)| {
        new.is(Kind::List) && new.kids.contains(old) || new.last_name().starts_with("any")
    };
    let is_constructor = |part: &Node| {
        matches!(part.kind, Kind::Name | Kind::Attr | Kind::Record)
            && is_capitalised(if part.is(Kind::Record) { &part.text } else { part.last_name() })
    };
    let is_callee = |part: &Node| old.calls().any(|call| call.kid(0) == part && !among(call.last_name(), "Ok Err"));
    let is_other_kind = |(was, is): &(&Node, &Node)| {
        is_constructor(was) && is_constructor(is) && !is_callee(was) && was.last_name() != is.last_name()
            || was.last_name() == "Err"
            || is.last_name() == "Err"
    };
    let is_other_member = |(was, is): &(&Node, &Node)| {
        was.is(Kind::Attr) && is.is(Kind::Attr) && was.kid(0) == is.kid(0) && was.text.starts_with("is")
    };
    let is_range = |(was, is): &(&Node, &Node)| was.is(Kind::Num) && is.text.starts_with("range");
    parts.iter().any(|part| {
        is_other_value(part)
            || is_other_member(part)
            || is_range(part)
            || is_other_kind(part)
            || is_computed(part)
            || is_adjusted(part)
            || is_renamed_field(part)
            || is_error(part)
    })
}

/// Whether two values are the same data, built another way.
fn is_respelt(old: &Node, new: &Node) -> bool {
    let sequence = |node: &Node| node.scalars().map(|s| s.text.trim_end_matches(".0").to_owned()).collect::<Vec<_>>();
    let constants = |node: &Node| {
        node.walk()
            .filter(|p| matches!(p.kind, Kind::Name | Kind::Attr))
            .map(|p| p.text.clone())
            .filter(|t| t.chars().all(|c| !c.is_lowercase()))
            .collect::<Vec<_>>()
    };
    old == new
        || old.is_scalar() && new.is_scalar() && old.kind == new.kind && sequence(old) == sequence(new)
        || !(old.is_literal() && new.is_literal())
            && sequence(old) == sequence(new)
            && !sequence(old).is_empty()
            && constants(old) == constants(new)
            && (old.kind != new.kind || old.size != new.size)
            && !new.any(|part| part.is(Kind::Binary))
}

/// Whether a text was replaced in the input and in the expected value alike, as when sample data is renamed.
fn is_relabelled(old: &Claim, new: &Claim) -> bool {
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    differences(&old.subject, &new.subject, &mut inputs);
    differences(&old.expected, &new.expected, &mut outputs);
    let is_text = |(old, new): &(&Node, &Node)| old.is(Kind::Str) && new.is(Kind::Str);
    let is_plain = |text: &str| text.chars().filter(|c| !c.is_alphanumeric()).collect::<String>();
    !outputs.is_empty()
        && inputs.iter().chain(&outputs).all(is_text)
        && inputs.iter().all(|(from, to)| is_plain(&from.text) == is_plain(&to.text))
        && outputs.iter().all(|(was, is)| {
            inputs.iter().fold(was.text.to_string(), |text, (from, to)| text.replace(from.text.as_str(), &to.text))
                == is.text
        })
}

fn of_same_subject(old: &Claim, new: &Claim) -> Fate {
    let same_kind = old.relation == new.relation && old.is_negated == new.is_negated;
    match old.relation {
        _ if old.is_negated != new.is_negated && old.relation == new.relation && old.expected == new.expected => {
            Fate::Expectation
        }
        Relation::Equal if same_kind && is_respelt(&old.expected, &new.expected) => Fate::Restated,
        _ if same_kind
            && old.expected != new.expected
            && !old.expected.is_nil()
            && !new.expected.is_nil()
            && !says_otherwise(&old.expected, &new.expected)
            && !new.expected.speaks_of(&["atleast"]) =>
        {
            Fate::Reworked
        }
        Relation::Equal if same_kind => Fate::Expectation,
        Relation::Equal
            if new.relation == Relation::Truthy
                && old.expected.is(Kind::Bool)
                && new.holds_for(&old.expected) == Some(true) =>
        {
            Fate::Restated
        }
        Relation::Equal if new.relation == Relation::Near && old.expected == new.expected && is_rounding(new) => {
            Fate::Restated
        }
        Relation::Equal if new.holds_for(&old.expected) == Some(false) => Fate::Expectation,
        Relation::Near
            if same_kind
                && old.expected == new.expected
                && old.tolerance.is_literal() != new.tolerance.is_literal()
                && !new.tolerance.contains(&old.subject) =>
        {
            Fate::Reworked
        }
        Relation::Near
            if same_kind
                && old.expected != new.expected
                && old.tolerance.number() >= new.tolerance.number().map(|d| d / 4.0) =>
        {
            Fate::Expectation
        }
        Relation::Near if same_kind && old.expected == new.expected && is_rounding(new) && is_rounding(old) => {
            Fate::Restated
        }
        Relation::Raises if same_kind && !is_any_error(&new.expected) && !new.expected.is(Kind::List) => {
            Fate::Expectation
        }
        Relation::Contains | Relation::RaisesWith | Relation::Starts | Relation::Ends
            if same_kind && !old.expected.text.contains(new.expected.text.as_str()) =>
        {
            Fate::Expectation
        }
        Relation::IsA | Relation::Other(_) if same_kind && !new.expected.speaks_of(&["any", "atleast"]) => {
            Fate::Expectation
        }
        Relation::Other(_) if !is_faint(new) && !matches!(new.relation, Relation::Other(_)) => Fate::Reworked,
        _ if matches!(new.relation, Relation::Other(_))
            && !literals(&new.expected).is_empty()
            && literals(&old.expected) == literals(&new.expected)
            && !matches!(old.relation, Relation::Other(_)) =>
        {
            Fate::Reworked
        }
        _ if new.relation == Relation::Equal && !new.is_negated => Fate::Expectation,
        _ => Fate::Loosened,
    }
}

/// Whether a tolerance is so narrow that it allows only for the rounding of floats.
fn is_rounding(claim: &Claim) -> bool {
    let size = claim.expected.number().map_or(1.0, |value| value.abs().max(1.0));
    claim.tolerance.number().is_some_and(|delta| delta <= size * 1.1e-6)
}
