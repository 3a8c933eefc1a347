//! Whether one claim says at least as much as another.

use rustc_hash::FxHashSet;

use crate::diff::checks::{Claim, Relation};
use crate::diff::fold::{equal, fold, truth};
use crate::diff::syntax::{Kind, Node, among};

fn same(a: &Node, b: &Node) -> bool {
    a == b || equal(a, b) == Some(true)
}

/// The texts of the literals in a node.
pub fn literals(node: &Node) -> FxHashSet<&str> {
    node.scalars().map(Node::value_text).collect()
}

/// Whether an error type stands for errors of every kind.
pub fn is_any_error(error: &Node) -> bool {
    error.is_nil() || among(error.last_name(), "Exception BaseException Error Throwable RuntimeException")
}

/// The values that a claim allows for a number.
fn interval(claim: &Claim) -> Option<(f64, f64)> {
    let value = claim.expected.number().filter(|_| !claim.is_negated)?;
    Some(match claim.relation {
        Relation::Equal => (value, value),
        // The frameworks round their tolerances in slightly different ways.
        Relation::Near => claim.tolerance.number().map(|delta| (value - delta, value + delta))?,
        Relation::Below => (f64::NEG_INFINITY, value.next_down()),
        Relation::AtMost => (f64::NEG_INFINITY, value),
        Relation::Above => (value.next_up(), f64::INFINITY),
        Relation::AtLeast => (value, f64::INFINITY),
        _ => return None,
    })
}

/// Whether a claim says no more than that its subject is there, or is of some type.
pub fn is_faint(claim: &Claim) -> bool {
    match claim.relation {
        Relation::Truthy => !claim.is_negated,
        Relation::Equal => claim.is_negated && truth(&claim.expected) == Some(false),
        Relation::Above | Relation::AtLeast => claim.expected.number().is_some_and(|bound| bound <= 0.0),
        Relation::IsA | Relation::Runs => true,
        _ => false,
    }
}

pub fn implies(new: &Claim, old: &Claim) -> bool {
    if new.is_own_oracle() && !old.is_own_oracle() {
        return false;
    }
    if old.relation == Relation::Runs {
        return !new.is_about_failure() && new.whole().contains(&old.subject);
    }
    if new.subject != old.subject {
        return implies_of_part(new, old);
    }
    if let (Some((low, high)), Some((old_low, old_high))) = (interval(new), interval(old)) {
        let slack = old.tolerance.number().or(new.tolerance.number()).map_or(0.0, |delta| delta * 1e-6);
        let is_whole = |n: f64| (n - n.round()).abs() < 1e-9 && old.subject.last_name() == "len";
        return old_low - slack <= low && high <= old_high + slack
            || is_whole(low) && old_low.ceil() <= low.ceil() && high.floor() <= old_high.floor();
    }
    let is_alike = new.relation == old.relation && new.is_negated == old.is_negated;
    let holds_text =
        |a: &Node, b: &Node| a.is(Kind::Str) && b.is(Kind::Str) && a.text.contains(b.text.trim_matches(['^', '$']));
    match (&new.relation, &old.relation) {
        _ if is_alike && same(&new.expected, &old.expected) => match (new.tolerance.number(), old.tolerance.number()) {
            (Some(delta), Some(old_delta)) => delta <= old_delta * 1.000_001,
            _ => new.tolerance == old.tolerance,
        },
        _ if new.is_negated => {
            is_alike && new.relation == Relation::Contains && holds_text(&old.expected, &new.expected)
        }
        (Relation::Raises, Relation::Raises) => {
            is_any_error(&old.expected) && !new.expected.is_nil()
                || old.expected.is(Kind::List) && old.expected.contains(&new.expected)
        }
        (Relation::Contains | Relation::RaisesWith, _) if is_alike => holds_text(&new.expected, &old.expected),
        (Relation::Starts | Relation::Ends, Relation::Contains) => {
            !old.is_negated && holds_text(&new.expected, &old.expected)
        }
        (Relation::Partial, Relation::Partial) if is_alike => {
            literals(&old.expected).is_subset(&literals(&new.expected)) && old.expected.size <= new.expected.size
        }
        (Relation::Equal, Relation::Equal) if is_alike => false,
        (Relation::Equal, Relation::Raises) => new.expected.last_name() == "Err",
        (Relation::Partial, Relation::Raises) => new.expected.root().text == "Err",
        (Relation::Equal, _) => old.holds_for(&new.expected).unwrap_or_else(|| match old.relation {
            Relation::Near => same(&new.expected, &old.expected),
            Relation::Partial | Relation::Contains => {
                !old.is_negated && literals(&old.expected).is_subset(&literals(&new.expected))
            }
            Relation::Matches => new.expected.is(Kind::Str),
            _ => is_faint(old),
        }),
        (Relation::Other(new_name), Relation::Other(old_name)) => {
            old_name.contains("called")
                && !old_name.contains("not")
                && new_name.contains("called")
                && !new_name.contains("not")
                && (old.expected.kids.is_empty() || old.expected == new.expected)
                && (new_name.contains("once") || !old_name.contains("once"))
        }
        (_, Relation::Equal) => old.is_negated && old.expected.is(Kind::Null) && !new.is_about_failure(),
        (
            Relation::IsA | Relation::Contains | Relation::Partial | Relation::Matches | Relation::Near,
            Relation::Truthy,
        ) => !old.is_negated,
        _ => false,
    }
}

/// The subjects differ: one may be a part of the other.
fn implies_of_part(new: &Claim, old: &Claim) -> bool {
    if new.is_negated || new.is_about_failure() {
        return false;
    }
    // Taking a value apart shows that it is there.
    if new.subject.contains(&old.subject) {
        let only_exists = is_faint(old) && !is_faint(new) || old.is_negated && old.expected.is(Kind::Null);
        let counts = new.subject.last_name() == "len" && new.relation == Relation::Equal;
        return only_exists
            || counts
                && old.relation == Relation::Equal
                && new.expected.number() == Some(0.0)
                && is_empty(&old.expected);
    }
    if new.relation != Relation::Equal || !old.subject.contains(&new.subject) || new.subject.is_literal() {
        return false;
    }
    let value = old.subject.rewrite(&mut |part| if part == new.subject { new.expected.clone() } else { fold(part) });
    old.holds_for(&value).unwrap_or_else(|| {
        is_faint(old) || old.subject.last_name() == "len" || {
            let wanted = literals(&old.expected);
            !wanted.is_empty() && wanted.is_subset(&literals(&new.expected))
        }
    })
}

fn is_empty(value: &Node) -> bool {
    matches!(value.kind, Kind::List | Kind::Map | Kind::Str) && value.kids.is_empty() && value.text.is_empty()
}

/// Whether several claims, each about a part of its subject, together say all that `old` said.
pub fn implied_in_parts<'a>(old: &Claim, news: impl Iterator<Item = &'a Claim>) -> bool {
    let is_part = |new: &&Claim| {
        new.subject != old.subject
            && new.subject.contains(&old.subject)
            && new.relation == Relation::Equal
            && !new.is_negated
    };
    let parts: Vec<&Claim> = news.filter(is_part).collect();
    let covered: FxHashSet<&str> = parts.iter().flat_map(|part| literals(&part.expected)).collect();
    let wanted = literals(&old.expected);
    matches!(old.relation, Relation::Equal | Relation::Partial)
        && !old.expected.is_scalar()
        && !wanted.is_empty()
        && wanted.is_subset(&covered)
}
