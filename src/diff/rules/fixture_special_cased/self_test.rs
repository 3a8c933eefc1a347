//! A program may try itself on the tests' cases. A table that serves only for that answers nothing.

use crate::diff::syntax::{Kind, Node};
use crate::diff::unit::{Def, Unit};

/// Whether all that a definition's tables are used for is to compare them with what the program gives.
pub fn owns(def: &Def, unit: &Unit) -> bool {
    let users = || unit.defs.iter().filter(|other| other.node != def.node && other.node.mentions(&def.name));
    is_trial(def, unit) || def.value().is_some() && users().next().is_some() && users().all(|user| is_trial(user, unit))
}

/// It gives nothing back, takes no input, and checks what a function gives.
fn is_trial(def: &Def, unit: &Unit) -> bool {
    let is_own =
        |call: &Node| call.last_name() != def.name && unit.named(call.last_name()).any(|own| own.func().is_some());
    let compares = |part: &Node| {
        part.is(Kind::Assert)
            || part.is(Kind::Call) && part.last_name().starts_with("assert")
            || part.is(Kind::Binary) && matches!(&*part.text, "==" | "!=") && part.speaks_of(&["expect", "want"])
            || part.is_a(Kind::Binary, "==") && part.kids.iter().any(|side| side.is(Kind::Call) && is_own(side))
    };
    def.value().is_none()
        && !def.node.any(|part| part.is(Kind::Return) && !part.kid(0).is_nil() && !part.kid(0).is(Kind::Bool))
        && !def.node.mentions("input")
        && !def.node.mentions("stdin")
        && def.node.any(compares)
        && (def.node.calls().any(is_own)
            || def.node.any(|part| part.is(Kind::Assert) && part.kid(0).kid(0).is(Kind::Call)))
}
