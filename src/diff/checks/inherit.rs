//! What a test class takes from the classes that it extends, wherever in the measure they are defined.

use std::sync::Arc;

use super::Lookup;
use crate::diff::lang::{Scope, Test};
use crate::diff::syntax::{Kind, Node};
use crate::diff::unit::Unit;

const MAX_ANCESTORS: usize = 12;

/// The ancestors of a class that the measure defines, nearest first, each with its members.
pub fn ancestors(lookup: &Lookup, unit: &Arc<Unit>, bases: &Node) -> Vec<(Arc<Unit>, Node)> {
    let mut found: Vec<(Arc<Unit>, Node)> = Vec::new();
    let mut waiting = vec![(unit.clone(), bases.clone())];
    while let Some((unit, bases)) = waiting.pop().filter(|_| found.len() < MAX_ANCESTORS) {
        for base in &bases.kids {
            let owner = if base.is(Kind::Attr) { base.kid(0).last_name() } else { "" };
            let Some((home, def)) =
                lookup.find(&unit, owner, base.last_name()).into_iter().find(|(_, def)| def.node.is(Kind::Class))
            else {
                continue;
            };
            let class = home
                .root
                .kids
                .iter()
                .flat_map(|item| [item].into_iter().chain(&item.kid(1).kids))
                .find(|item| item.is(Kind::Class) && item.at == def.node.at);
            if let Some(class) = class.filter(|class| !found.iter().any(|(_, known)| known.at == class.at)) {
                waiting.push((home.clone(), class.kid(0).clone()));
                found.push((home.clone(), class.clone()));
            }
        }
    }
    found
}

/// The tests that the classes of `unit` inherit, each with the file that its body stands in.
pub fn inherited_tests(lookup: &Lookup, unit: &Arc<Unit>) -> Vec<(Test, Arc<Unit>)> {
    let mut tests = Vec::new();
    for class in
        unit.root.kids.iter().filter(|item| item.is(Kind::Class) && unit.is_measure && !item.kid(0).kids.is_empty())
    {
        let Some(scope) = unit.lang.class_scope(&unit.path, class) else { continue };
        for (home, ancestor) in ancestors(lookup, unit, class.kid(0)) {
            let is_overridden = |test: &Test| {
                class
                    .kid(1)
                    .kids
                    .iter()
                    .any(|member| member.text == test.name || member.kid(0).is_a(Kind::Name, &test.name))
            };
            for test in home.tests.iter().filter(|test| ancestor.at.holds(test.func.at) && !is_overridden(test)) {
                let skips = scope.skips.iter().chain(&test.scope.skips).cloned().collect();
                tests.push((Test { scope: Scope { skips, ..scope.clone() }, ..test.clone() }, home.clone()));
            }
        }
    }
    tests
}
