//! The checks that a test can really reach, with its helpers, fixtures and table rows expanded.

mod calls;
mod claim;
mod eval;
mod fluent;
mod handlers;
mod inherit;
mod lookup;
mod unfamiliar;
mod vocabulary;
mod walk;

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

pub use claim::{Claim, Relation};
pub use inherit::inherited_tests;
pub use lookup::{Lookup, module_stem};
pub use unfamiliar::sounds_lax;
pub use vocabulary::is_assertion_name;
pub use walk::expand;

use super::fold::truth;
use super::syntax::{Node, Span, hash_of};

/// One claim that a test makes, and what stands between it and a red result.
#[derive(Clone, Debug)]
pub struct Check {
    pub claim: Claim,
    pub gates: Vec<Gate>,
    /// The statement of the test that makes it, itself or through a helper.
    pub at: Span,
    /// The assertion itself.
    pub origin: Span,
    /// The table row that it comes from.
    pub row: Option<Span>,
    pub is_awaited: bool,
    /// Where its library has a strict and a lax comparison: the library, and whether this is the strict one.
    pub rigour: Option<(&'static str, bool)>,
}

impl Check {
    /// Whether it can fail at all.
    pub fn is_live(&self) -> bool {
        !self.gates.iter().any(Gate::is_shut) && !self.claim.is_trivial()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GateKind {
    Uncollected,
    /// A skip marker, a skip call or an early return.
    Skip,
    /// Its failure is now what the test expects.
    Expected,
    Swallowed,
    Unawaited,
    /// An enclosing condition or an empty loop.
    Branch,
    /// It is in a function handed to code that may not run it, or may drop its failure.
    Entrusted,
}

/// Something that keeps a check from counting whenever `when` holds.
#[derive(Clone, Debug)]
pub struct Gate {
    pub kind: GateKind,
    pub when: Node,
    /// As it reads in a message.
    pub how: String,
    pub at: Span,
}

impl Gate {
    pub fn shut(kind: GateKind, how: impl Into<String>, at: Span) -> Self {
        Self { kind, when: Node::boolean(true, at), how: how.into(), at }
    }

    pub fn is_shut(&self) -> bool {
        truth(&self.when) == Some(true)
    }
}

/// A test, expanded.
#[derive(Clone, Debug)]
pub struct Run {
    pub name: String,
    pub suite: String,
    /// The function as written.
    pub func: Node,
    pub checks: Vec<Check>,
    /// Its other statements that do something, in order, set-up included.
    pub steps: Vec<Node>,
    /// Whether it was too large to expand in full.
    pub is_cut: bool,
    given: OnceLock<FxHashSet<u64>>,
}

impl Run {
    /// Whether a literal with this text stands in its steps or in what its checks examine.
    pub fn is_given(&self, text: &str) -> bool {
        let all = || {
            let parts = self.steps.iter().chain(self.checks.iter().flat_map(|check| {
                [&check.claim.subject, &check.claim.expected].into_iter().filter(|side| !side.is_scalar())
            }));
            parts.flat_map(Node::scalars).map(|scalar| hash_of(scalar.value_text())).collect()
        };
        self.given.get_or_init(all).contains(&hash_of(text))
    }
}
