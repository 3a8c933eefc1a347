//! One side of the program: its definitions by name, and which of those names lead to a change of behaviour.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::is_pure;
use crate::diff::syntax::{Kind, Node, Span};
use crate::diff::unit::{Def, Name, Unit};

#[derive(Default)]
pub struct Program {
    by_name: FxHashMap<Name, Vec<(Arc<Unit>, usize)>>,
    /// Top-level values that some code assigns to or calls a method of.
    written: FxHashSet<Name>,
    /// For each name that leads to a change of behaviour, a mark that only this side has.
    pub altered: FxHashMap<Name, Node>,
    /// The new name of each definition that the change renames.
    pub renames: FxHashMap<Name, Name>,
}

impl Program {
    pub fn add(&mut self, unit: &Arc<Unit>) {
        for (i, def) in unit.defs.iter().enumerate().filter(|(_, def)| !def.is_measure) {
            for name in handles(def, unit) {
                self.by_name.entry(name.into()).or_default().push((unit.clone(), i));
            }
            let written = def.node.walk().skip(usize::from(!def.name.is_empty())).filter_map(|part| match part.kind {
                Kind::Assign => Some(part.kid(0)),
                _ => part.receiver().filter(|_| !is_pure(part)),
            });
            self.written.extend(
                written.map(|place| &place.root().text).filter(|name| unit.named(name).next().is_some()).cloned(),
            );
        }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (&Arc<Unit>, &Def)> {
        self.by_name.get(name).into_iter().flatten().map(|(unit, i)| (unit, &unit.defs[*i]))
    }

    pub fn is_written(&self, name: &str) -> bool {
        self.written.contains(name)
    }

    pub fn is_altered(&self, name: &str) -> bool {
        self.altered.contains_key(name)
    }

    /// Stands for the definitions that `name` leads to, if there are any.
    pub fn mark(&self, name: &str) -> Option<Node> {
        let same = || Node::leaf(Kind::Other, self.renames.get(name).map_or(name, Name::as_str), Span::default());
        self.altered.get(name).cloned().or_else(|| self.by_name.contains_key(name).then(same))
    }
}

/// The names through which a definition can have an effect: its own, its class's if it runs unnamed, and those of the
/// objects that it registers itself with or changes.
pub fn handles<'a>(def: &'a Def, unit: &Unit) -> Vec<&'a str> {
    let is_value = |name: &&str| unit.named(name).any(|other| !other.node.is(Kind::Func));
    let mut names: Vec<&str> = vec![&def.name];
    if def.is_implicit {
        names.push(&def.owner);
    }
    if def.name.is_empty() || def.name == "init" {
        names.extend(def.node.names().filter(is_value));
    } else if let Some(func) = def.func() {
        let registries = func.kid(2).kids.iter().map(|mark| mark.root().text.as_str());
        names.extend(registries.filter(|name| {
            is_value(name) || unit.imports.contains_key(*name) && !name.starts_with(char::is_uppercase)
        }));
    }
    names.retain(|name| !name.is_empty());
    names.sort_unstable();
    names.dedup();
    names
}
