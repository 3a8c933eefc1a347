//! Reduces program code to what it does. Two versions that differ only in comments, formatting, local names,
//! temporaries, dead code or helper functions reduce to the same node, and so do two that differ only for other
//! arguments.
//!
//! Code that it cannot follow leaves a mark, which differs between the sides if that code leads to a change of
//! behaviour. So doubt always shows as a difference.

mod expressions;
mod statements;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::account::builtins::{is_logging, simplify};
use crate::diff::account::program::Program;
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, Span, among, has_word};
use crate::diff::unit::{Def, Name, Unit};

const MAX_CALL_DEPTH: usize = 8;
/// The steps that one reduction may take.
const FUEL: usize = 20_000;

/// What a comparison may leave out of account.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ignoring {
    pub logging: bool,
    /// Branches that do nothing but throw.
    pub guards: bool,
}

#[derive(Clone, Default)]
struct State {
    values: FxHashMap<Name, Node>,
    effects: Vec<Node>,
}

/// The function being reduced.
#[derive(Default)]
struct Frame {
    unit: Option<Arc<Unit>>,
    locals: FxHashSet<Name>,
    read: FxHashSet<Name>,
    mutated: FxHashSet<Name>,
}

pub struct Reducer<'a> {
    program: &'a Program,
    ignoring: Ignoring,
    frame: Frame,
    stack: Vec<Node>,
    /// Numbers the values that have an identity, in the order of their making.
    made: usize,
    fuel: usize,
    /// The definitions that were followed.
    pub followed: FxHashSet<Name>,
}

fn tag(text: impl Into<Name>, kids: impl IntoIterator<Item = Node>) -> Node {
    Node::new(Kind::Other, text, kids, Span::default()).bounded()
}

fn null() -> Node {
    Node::leaf(Kind::Null, "", Span::default())
}

fn choice(condition: &Node, a: Node, b: Node) -> Node {
    if a == b { a } else { simplify(Node::new(Kind::If, "", [condition.clone(), a, b], Span::default())).bounded() }
}

impl<'a> Reducer<'a> {
    pub fn new(program: &'a Program, ignoring: Ignoring) -> Self {
        Self {
            program,
            ignoring,
            frame: Frame::default(),
            stack: Vec::new(),
            made: 0,
            fuel: FUEL,
            followed: FxHashSet::default(),
        }
    }

    /// What an expression from a test comes to.
    pub fn expression(&mut self, node: &Node) -> Node {
        let mut state = State::default();
        (self.made, self.fuel) = (0, FUEL);
        let value = self.eval(node, &mut state);
        tag("", state.effects.into_iter().chain([value]))
    }

    /// What a definition does, for any arguments.
    pub fn definition(&mut self, unit: &Arc<Unit>, def: &Def) -> Node {
        (self.made, self.fuel) = (0, FUEL.max(4 * def.node.size as usize));
        let mut state = State::default();
        let frame = self.enter(unit, def, &def.node);
        let value = match def.node.kind {
            Kind::Assign if !def.name.is_empty() => {
                let declared = def.node.kid(2).present().filter(|_| unit.lang.is_compiled()).cloned();
                tag(
                    "value",
                    [self.eval(def.node.kid(1), &mut state), marks(def.node.kid(3))].into_iter().chain(declared),
                )
            }
            Kind::Func => {
                self.stack.push(def.node.clone());
                self.eval(&def.node, &mut state)
            }
            Kind::Class | Kind::Module => tag("type", [self.eval(def.node.kid(0), &mut state), marks(def.node.kid(2))]),
            _ => self.run(def.node.statements(), &mut state).unwrap_or_else(null),
        };
        self.frame = frame;
        self.stack.clear();
        tag("", state.effects.into_iter().chain([value]))
    }

    fn enter(&mut self, unit: &Arc<Unit>, def: &Def, func: &Node) -> Frame {
        let mut frame = Frame { unit: Some(unit.clone()), ..Frame::default() };
        self.followed.insert(def.name.clone());
        let declares = |node: &Node| node.text == "let" || unit.lang == Lang::Python;
        // A name is read if it stands in more places than it is assigned in.
        let mut reads: FxHashMap<&Name, i32> = FxHashMap::default();
        for node in func.walk() {
            let target = node.kid(0);
            match node.kind {
                Kind::Assign if matches!(target.kind, Kind::Attr | Kind::Index) => {
                    frame.mutated.insert(target.root().text.clone());
                }
                Kind::Assign | Kind::Param | Kind::Loop => {
                    target
                        .walk()
                        .filter(|part| part.is(Kind::Name))
                        .for_each(|name| *reads.entry(&name.text).or_default() -= 1);
                    if !node.is(Kind::Assign) || declares(node) {
                        frame.locals.extend(target.names().map(Name::from));
                    }
                }
                Kind::Block => {
                    let acts = node
                        .kids
                        .iter()
                        .map(|step| if step.is(Kind::Await) { step.kid(0) } else { step })
                        .filter(|step| step.is(Kind::Call) && !is_logging(step));
                    frame.mutated.extend(
                        acts.flat_map(|call| call.receiver().into_iter().chain(call.args()))
                            .map(|part| part.root().text.clone()),
                    );
                }
                Kind::Binary if node.text == "fits" => {
                    frame.locals.extend(binders(node.kid(1)).map(|name| name.text.clone()))
                }
                Kind::Call if has_word(node.last_name(), MUTATING) => {
                    frame
                        .mutated
                        .extend(node.receiver().into_iter().chain(node.args()).map(|part| part.root().text.clone()));
                }
                Kind::Other if node.text.starts_with("global") || node.text.starts_with("nonlocal") => {
                    frame.mutated.extend(node.names().map(|name| format!("global {name}").into()));
                }
                Kind::Name => *reads.entry(&node.text).or_default() += 1,
                _ => {}
            }
        }
        // What is used once is seen by nothing after that use.
        frame.mutated.retain(|name| reads.get(name) != Some(&1));
        frame.read = reads.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name.clone()).collect();
        let Frame { locals, mutated, .. } = &mut frame;
        locals.retain(|name| !mutated.contains(format!("global {name}").as_str()) && !def.name.is_empty());
        std::mem::replace(&mut self.frame, frame)
    }

    fn fresh(&mut self, what: &str, value: Node) -> Node {
        self.made += 1;
        tag(format!("{what} {}", self.made), [value])
    }
}

/// Parts of the names of methods that give a value and also change their object.
const MUTATING: &[&str] = &[
    "pop",
    "push",
    "next",
    "read",
    "add",
    "insert",
    "remove",
    "shift",
    "splice",
    "put",
    "poll",
    "take",
    "entry",
    "setdefault",
    "sort",
    "write",
    "scan",
    "decode",
    "unmarshal",
    "mut",
];

/// The names that a pattern binds.
fn binders(pattern: &Node) -> impl Iterator<Item = &Node> {
    pattern.walk().filter(|part| part.is(Kind::Name) && part.text.starts_with(|c: char| c.is_lowercase() || c == '_'))
}

/// The marks that change what a definition does.
fn marks(all: &Node) -> Node {
    const INERT: &str = "Override SuppressWarnings Deprecated private static abstract allow inline must_use doc \
        staticmethod classmethod no_type_check override final async const expect SafeVarargs";
    Node::new(
        Kind::List,
        "",
        all.kids.iter().filter(|mark| !among(mark.last_name(), INERT) && !mark.mentions("allow")).cloned(),
        Span::default(),
    )
}
