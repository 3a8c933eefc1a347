//! Reduces program code to what it does. Two versions that differ only in comments, formatting, local names, temporaries,
//! dead code or helper functions reduce to the same node, and so do two that differ only for other arguments.
//!
//! Code that it cannot follow leaves a mark, which differs between the sides if that code leads to a change of
//! behaviour. So doubt always shows as a difference.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::{is_logging, is_pure, simplify};
use super::program::Program;
use crate::diff::fold::{arguments, destructure, fold, truth};
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, Span, among, has_word};
use crate::diff::unit::{Def, Name, Unit};

const MAX_CALL_DEPTH: usize = 8;
const MAX_UNROLLED: usize = 64;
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
                    drop(frame.mutated.insert(target.root().text.clone()))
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
        frame.read = reads.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name.clone()).collect();
        let Frame { locals, mutated, .. } = &mut frame;
        locals.retain(|name| !mutated.contains(format!("global {name}").as_str()) && !def.name.is_empty());
        std::mem::replace(&mut self.frame, frame)
    }

    fn fresh(&mut self, what: &str, value: Node) -> Node {
        self.made += 1;
        tag(format!("{what} {}", self.made), [value])
    }

    fn effect(&mut self, effect: Node, state: &mut State) {
        // What was read before the effect may no longer be what reading again would give.
        for value in state.values.values_mut().filter(|value| !value.is(Kind::Other) && !value.is(Kind::Func)) {
            if value.any(|part| matches!(part.kind, Kind::Attr | Kind::Index | Kind::Call)) {
                *value = tag(format!("before {}", state.effects.len()), [value.clone()]);
            }
        }
        state.effects.push(effect.bounded());
    }

    fn assign(&mut self, target: &Node, value: &Node, state: &mut State) {
        let mut parts = Vec::new();
        destructure(target, value, &mut |part, value| parts.push((part.clone(), value)));
        for (part, value) in parts {
            let is_local = part.is(Kind::Name) && (self.frame.locals.contains(&part.text) || part.text == "_");
            if !is_local {
                let place = part.with_kids(part.kids.iter().map(|kid| self.eval(kid, state)).collect::<Vec<_>>());
                state.values.remove(&part.text);
                self.effect(Node::assign("=", place, value, Span::default()), state);
            } else if self.frame.read.contains(&part.text) && part.text != "_" {
                let has_identity = matches!(value.kind, Kind::List | Kind::Map | Kind::Record | Kind::Call)
                    && self.frame.mutated.contains(&part.text);
                let value = if has_identity { self.fresh("object", value) } else { value };
                state.values.insert(part.text.clone(), value);
            } else if value.calls().any(|call| !is_pure(call)) && target.is(Kind::Name) {
                self.effect(value, state);
            }
        }
    }

    /// Runs statements. The result is the returned value, if every path returns.
    fn run(&mut self, statements: &[Node], state: &mut State) -> Option<Node> {
        for (i, node) in statements.iter().enumerate() {
            let (first, second) = (node.kid(0), node.kid(1));
            match node.kind {
                Kind::Nil | Kind::Import => {}
                Kind::Block => match self.run(&node.kids, state) {
                    None => {}
                    returned => return returned,
                },
                Kind::Return => return Some(self.eval(first, state).present().cloned().unwrap_or_else(null)),
                Kind::Jump => return Some(tag(node.text.clone(), node.kids.iter().cloned())),
                Kind::Throw => {
                    let error = self.eval(first, state);
                    state.effects.push(error.wrapped(Kind::Throw, ""));
                    return Some(Node::nil());
                }
                Kind::Func => {
                    let func = self.eval(node, state);
                    state.values.insert(node.text.clone(), func);
                }
                Kind::Assign if first.names().all(|name| name == "_") => _ = self.run(&node.kids[1..2], state),
                Kind::Assign
                    if self.frame.locals.contains(&first.text)
                        && !self.frame.read.contains(&first.text)
                        && second.calls().all(is_pure) => {}
                Kind::Assign => {
                    let value = self.eval(second, state);
                    let is_wide = among(
                        &node.kid(2).text,
                        "long float double i64 u64 i128 u128 f32 int64 uint64 float32 u8 u16 i16 short byte",
                    );
                    let value =
                        if is_wide && value.is(Kind::Num) { tag(node.kid(2).text.clone(), [value]) } else { value };
                    self.assign(first, &value, state);
                }
                Kind::If => {
                    let condition = self.eval(first, state);
                    let only_throws = |arm: &Node| matches!(arm.statements(), [only] if only.is(Kind::Throw) || only.is(Kind::Return) && is_error(only.kid(0)));
                    let known = truth(&condition).or((self.ignoring.guards && only_throws(second)).then_some(false));
                    match known {
                        Some(holds) => match self.run(node.kid(if holds { 1 } else { 2 }).statements(), state) {
                            None => {}
                            returned => return returned,
                        },
                        None => match self.branches(&condition, node, &statements[i + 1..], state) {
                            (true, returned) => return returned,
                            (false, _) => {}
                        },
                    }
                }
                Kind::Loop | Kind::While => match self.repeat(node, state) {
                    None => {}
                    returned => return returned,
                },
                Kind::Assert if self.ignoring.guards || truth(first) == Some(true) => {}
                Kind::Try | Kind::With | Kind::Catch => self.enclosed(node, state),
                _ if self.ignoring.logging && is_logging(node) => {}
                _ => {
                    let value = self.eval(node, state);
                    let acts = |part: &Node| {
                        part.is(Kind::Call) && !is_pure(part) || matches!(part.kind, Kind::Await | Kind::Assert)
                    };
                    let is_construct =
                        matches!(node.kind, Kind::Other | Kind::Unary) && !node.is_a(Kind::Unary, "void");
                    let was_followed = node.is(Kind::Call) && !value.is(Kind::Call);
                    if is_construct || !was_followed && value.any(acts) {
                        self.effect(value, state);
                    }
                }
            }
        }
        None
    }

    /// An `if` whose condition is unknown. Where just one arm returns, the `rest` of the block is the other arm's, and
    /// the first result is true.
    fn branches(&mut self, condition: &Node, node: &Node, rest: &[Node], state: &mut State) -> (bool, Option<Node>) {
        let mut arms = [1, 2].map(|arm| {
            let mut inner = State { values: state.values.clone(), effects: Vec::new() };
            (self.run(node.kid(arm).statements(), &mut inner), inner)
        });
        let is_final = arms.iter().any(|(returned, _)| returned.is_some());
        let goes_on = arms.iter().position(|(returned, _)| returned.is_none()).filter(|_| is_final);
        if let Some(i) = goes_on {
            arms[i].0 = self.run(rest, &mut arms[i].1);
        }
        let returned = arms[0].0.clone().zip(arms[1].0.clone()).map(|(a, b)| choice(condition, a, b));
        let [a, b] = arms.each_ref().map(|(early, inner)| {
            let early = early.iter().filter(|_| returned.is_none()).map(|value| value.wrapped(Kind::Return, ""));
            tag("", inner.effects.iter().cloned().chain(early))
        });
        match goes_on {
            Some(i) => state.values = std::mem::take(&mut arms[i].1.values),
            None => {
                let [(_, then), (_, otherwise)] = &arms;
                for (name, value) in then.values.iter().chain(&otherwise.values) {
                    let side = |arm: &State| arm.values.get(name).unwrap_or(value).clone();
                    state.values.insert(name.clone(), choice(condition, side(then), side(otherwise)));
                }
            }
        }
        if a == b {
            state.effects.extend_from_slice(&a.kids);
        } else {
            self.effect(choice(condition, a, b), state);
        }
        (is_final, returned)
    }

    fn repeat(&mut self, node: &Node, state: &mut State) -> Option<Node> {
        let body = node.kids.last()?;
        let items = if node.is(Kind::Loop) { self.eval(node.kid(1), state) } else { Node::nil() };
        if items.is(Kind::List) && items.kids.len() <= MAX_UNROLLED && !body.any(|part| part.is(Kind::Jump)) {
            return items.kids.iter().find_map(|item| {
                self.assign(node.kid(0), item, state);
                self.run(body.statements(), state)
            });
        }
        let mut carried: Vec<&Name> = Vec::new();
        for name in
            node.walk().filter(|part| part.is(Kind::Assign)).flat_map(|part| part.kid(0).walk()).map(|part| &part.text)
        {
            if state.values.contains_key(name) && !carried.contains(&name) {
                carried.push(name);
            }
        }
        let mut inner = State { values: state.values.clone(), effects: Vec::new() };
        for &name in &carried {
            let start = self.fresh("carried", state.values[name].clone());
            inner.values.insert(name.clone(), start);
        }
        let head = match node.kind {
            Kind::Loop => {
                let item = self.fresh("item", items.clone());
                self.assign(node.kid(0), &item, &mut inner);
                items
            }
            _ => self.eval(node.kid(0), &mut inner),
        };
        if truth(&head) == Some(false) {
            return None;
        }
        let exit = self.run(body.statements(), &mut inner).filter(|exit| exit.text != "continue");
        let steps: Vec<Node> = carried.iter().filter_map(|&name| inner.values.get(name).cloned()).collect();
        let acts = !inner.effects.is_empty() || exit.is_some();
        let whole = tag("loop", [head].into_iter().chain(steps).chain(inner.effects).chain(exit));
        let whole = tag(format!("{:x}", whole.hash), []);
        for (i, &name) in carried.iter().enumerate() {
            state.values.insert(name.clone(), tag(format!("after {i}"), [whole.clone()]));
        }
        if acts {
            self.effect(whole, state);
        }
        None
    }

    /// `try`, `catch` and `with`: their parts are reduced in turn, and stay inside one effect.
    fn enclosed(&mut self, node: &Node, state: &mut State) {
        let outer = std::mem::take(&mut state.effects);
        if node.is(Kind::Catch) {
            state.values.insert(node.text.clone(), tag("caught", []));
        }
        for part in &node.kids {
            let before = state.values.clone();
            let value = match part.kind {
                Kind::List => Some(self.eval(part, state)),
                _ => self.run(part.statements(), state),
            };
            let mut set: Vec<Node> = Vec::new();
            for (name, new) in state.values.iter_mut().filter(|(name, new)| before.get(*name) != Some(new)) {
                set.push(new.clone());
                if let Some(old) = before.get(name).filter(|_| part.is(Kind::Catch)) {
                    *new = tag("either", [old.clone(), new.clone()]);
                }
            }
            set.sort_by_key(|value| value.hash);
            set.dedup();
            set.retain(|set| {
                set.any(|part| part.is(Kind::Call)) && !value.as_ref().is_some_and(|value| value.contains(set))
            });
            state.effects.push(tag("part", set.into_iter().chain(value)));
        }
        let inside = std::mem::replace(&mut state.effects, outer);
        self.effect(Node::new(node.kind, "", inside, Span::default()), state);
    }

    fn eval(&mut self, node: &Node, state: &mut State) -> Node {
        if node.is_scalar() || node.is_nil() {
            return node.clone();
        }
        if self.fuel == 0 {
            return tag(format!("unfinished in {}", node.at.file), [node.clone()]);
        }
        self.fuel -= 1;
        let first = node.kid(0);
        match node.kind {
            Kind::Name => state.values.get(&node.text).cloned().unwrap_or_else(|| self.global(node)),
            Kind::Attr
                if first.text == "this" && self.frame.unit.as_ref().is_some_and(|unit| unit.lang == Lang::Java) =>
            {
                self.global(&Node::leaf(Kind::Name, node.text.clone(), node.at))
            }
            Kind::Attr if among(&node.root().text, "std java") && !node.any(|part| part.is(Kind::Call)) => {
                tag(first.dotted(), [Node::leaf(Kind::Name, node.text.clone(), node.at)])
            }
            Kind::Attr if self.is_module(first, state) => {
                self.global(&Node::leaf(Kind::Name, node.text.clone(), node.at))
            }
            Kind::Attr => {
                let object = self.eval(first, state);
                match fold(node.with_kid(0, object)) {
                    member if member.is_a(Kind::Attr, &node.text) => {
                        self.constant(&node.text).unwrap_or_else(|| self.marked(member, &node.text))
                    }
                    value => value,
                }
            }
            Kind::Call => self.call(node, state),
            Kind::Binary if node.text == "fits" => {
                let subject = self.eval(first, state);
                let pattern = node.kid(1).rewrite(&mut |part| {
                    if part.is(Kind::Name) && binders(&part).next().is_some() { part.with_text("") } else { part }
                });
                for (i, name) in binders(node.kid(1)).enumerate() {
                    state
                        .values
                        .insert(name.text.clone(), tag(format!("part {i}"), [subject.clone(), pattern.clone()]));
                }
                node.with_kids([subject, pattern])
            }
            Kind::Func => {
                let mut inner = State { values: state.values.clone(), effects: Vec::new() };
                let mut signature = vec![marks(node.kid(2))];
                let is_typed = self.frame.unit.as_ref().is_some_and(|unit| unit.lang.is_compiled());
                for param in &node.kid(0).kids {
                    self.frame.locals.extend(param.kid(0).names().map(Name::from));
                    self.frame.read.extend(param.kid(0).names().map(Name::from));
                    let default = self.eval(param.kid(2), &mut inner);
                    let argument = self.fresh("argument", default);
                    self.assign(
                        param.kid(0).walk().find(|part| !part.is(Kind::Other)).unwrap_or(param),
                        &argument,
                        &mut inner,
                    );
                    signature
                        .extend([argument].into_iter().chain(param.kid(1).present().filter(|_| is_typed).cloned()));
                }
                signature.extend(node.kid(3).present().filter(|_| is_typed).cloned());
                let value = self.body(node, &mut inner);
                tag("function", signature.into_iter().chain(inner.effects).chain([value]))
            }
            Kind::Block => match node.kids.split_last() {
                Some((last, rest)) if !matches!(last.kind, Kind::Return | Kind::Throw | Kind::Jump) => {
                    let early = self.run(rest, state);
                    early.unwrap_or_else(|| self.eval(last, state))
                }
                _ => self.run(&node.kids, state).map_or_else(null, |value| value.wrapped(Kind::Return, "")),
            },
            Kind::If => {
                let condition = self.eval(first, state);
                match truth(&condition) {
                    Some(holds) => self.eval(node.kid(if holds { 1 } else { 2 }), state),
                    None => choice(&condition, self.eval(node.kid(1), state), self.eval(node.kid(2), state)),
                }
            }
            Kind::Assign if self.frame.unit.is_some() => {
                let value = self.eval(node.kid(1), state);
                self.assign(first, &value, state);
                value
            }
            _ => {
                let built =
                    simplify(node.with_kids(node.kids.iter().map(|kid| self.eval(kid, state)).collect::<Vec<_>>()))
                        .bounded();
                if node.is(Kind::Record) { self.with_type(built) } else { built }
            }
        }
    }

    /// A record stays open to folding unless its type has methods that run unnamed.
    fn with_type(&mut self, record: Node) -> Node {
        let is_plain = self
            .program
            .named(&record.text)
            .all(|(_, def)| !def.node.is(Kind::Func) && def.value().is_none() && def.node.kid(3).is_nil());
        if is_plain { record } else { self.marked(record.clone(), &record.text) }
    }

    fn is_module(&self, node: &Node, state: &State) -> bool {
        node.is(Kind::Name)
            && !state.values.contains_key(&node.text)
            && self.frame.unit.as_ref().is_some_and(|unit| unit.is_module(&node.text))
            && self.program.named(&node.text).next().is_none()
    }

    fn marked(&self, node: Node, name: &str) -> Node {
        self.program
            .mark(name)
            .filter(|_| self.program.is_altered(name))
            .map_or(node.clone(), |mark| tag("defined", [node, mark]))
    }

    /// The value of a name that has one definition, which nothing changes.
    fn constant(&mut self, name: &str) -> Option<Node> {
        let mut defs = self.program.named(name);
        let (unit, def) = defs.next().filter(|_| defs.next().is_none())?;
        let is_fixed = def.owner.is_empty() || name.chars().all(|c| !c.is_lowercase());
        let value =
            def.value().filter(|value| is_fixed && !self.stack.contains(value) && self.stack.len() < MAX_CALL_DEPTH)?;
        if name.chars().any(char::is_lowercase) && self.program.is_written(name) {
            return None;
        }
        let frame = self.enter(unit, def, value);
        self.stack.push(value.clone());
        let value = self.eval(value, &mut State::default());
        self.stack.pop();
        self.frame = frame;
        Some(value)
    }

    fn global(&mut self, node: &Node) -> Node {
        let import = self.frame.unit.as_ref().and_then(|unit| unit.imports.get(&node.text)).cloned();
        let name =
            import.as_ref().filter(|import| import.original != "*").map_or(&node.text, |import| &import.original);
        let foreign =
            || import.as_ref().map_or(node.clone(), |import| tag(import.module.clone(), [node.with_text(name)]));
        self.constant(name).or_else(|| self.program.mark(name)).unwrap_or_else(foreign)
    }

    fn body(&mut self, func: &Node, state: &mut State) -> Node {
        let end = Node::new(Kind::Return, "", [], Span::default());
        let statements: Vec<Node> = func.kid(1).statements().iter().cloned().chain([end]).collect();
        self.run(&statements, state).unwrap_or_else(null)
    }

    fn call(&mut self, node: &Node, state: &mut State) -> Node {
        let callee = node.kid(0);
        let args: Vec<Node> = node.args().iter().map(|arg| self.eval(arg, state)).collect();
        let import = self
            .frame
            .unit
            .as_ref()
            .and_then(|unit| unit.imports.get(&callee.text))
            .filter(|import| import.original != "*");
        let name: Name =
            import.filter(|_| callee.is(Kind::Name)).map_or(&callee.text, |import| &import.original).clone();
        let is_path = |object: &Node| {
            let is_free = || {
                self.program.named(&name).next().is_some()
                    && self.program.named(&name).all(|(_, def)| def.owner.is_empty())
            };
            !object.any(|part| !matches!(part.kind, Kind::Name | Kind::Attr))
                && !state.values.contains_key(&object.root().text)
                && self.frame.unit.is_none()
                && is_free()
        };
        let object = node
            .receiver()
            .filter(|object| !self.is_module(object, state) && !is_path(object))
            .map(|object| self.eval(object, state));
        let is_local = callee.is(Kind::Name) && state.values.contains_key(&name);
        let takes = |def: &Def, unit: &Unit| unit.lang != Lang::Java || def.node.kid(0).kids.len() == args.len();
        let is_reachable = |def: &Def, unit: &Unit| object.is_some() != def.owner.is_empty() || unit.lang == Lang::Java;
        let all: Vec<_> =
            self.program.named(&name).filter(|(unit, def)| !is_local && def.name == name && takes(def, unit)).collect();
        let is_plain = |def: &Def| {
            def.name != def.owner
                && marks(def.node.kid(2)).kids.is_empty()
                && !def.node.kid(1).is_nil()
                && !def.node.any(|part| part.is_a(Kind::Other, "yield"))
        };
        if let [(unit, def)] = all[..]
            && matches!(callee.kind, Kind::Name | Kind::Attr)
            && let Some(func) = def.func().filter(|_| is_plain(def) && is_reachable(def, unit))
            && self.stack.len() < MAX_CALL_DEPTH
            && !self.stack.contains(func)
            && !args.iter().any(|arg| arg.is_a(Kind::Unary, "..."))
        {
            let this = object.or_else(|| state.values.get("self").cloned());
            let frame = self.enter(unit, def, func);
            self.stack.push(func.clone());
            let mut inner = State { values: FxHashMap::default(), effects: std::mem::take(&mut state.effects) };
            let done = inner.effects.len();
            inner.values.extend(this.iter().flat_map(|this| ["self", "this"].map(|name| (name.into(), this.clone()))));
            let mut types = Vec::new();
            for (param, value) in arguments(func, &args) {
                let value = value.unwrap_or_else(|| self.eval(param.kid(2), &mut inner));
                types.extend(
                    param
                        .kid(1)
                        .present()
                        .filter(|declared| among(&declared.text, "long float i64 u64 i128 f32 int64 float32"))
                        .cloned(),
                );
                self.assign(param, &value, &mut inner);
            }
            let value = self.body(func, &mut inner);
            self.stack.pop();
            self.frame = frame;
            state.effects = inner.effects;
            let is_narrow = unit.lang.is_compiled()
                && !types.is_empty()
                && value.number().is_some_and(|n| n.abs() > 2e9 || n.fract() != 0.0);
            if let Some(last) = (state.effects.len() > done).then(|| state.effects.pop()).flatten() {
                self.effect(last, state);
            }
            // Other code that answers to the name may have changed what it stands for.
            let others = self.program.named(&name).filter(|(_, other)| other.name != name).count();
            return if is_narrow || others > 0 {
                self.marked(tag("typed", types.into_iter().chain([value])), &name)
            } else {
                value
            };
        }
        let callee = match object {
            Some(object) => callee.with_kid(0, object),
            None if is_local || !matches!(callee.kind, Kind::Name | Kind::Attr) => self.eval(callee, state),
            None if self.program.named(&name).next().is_some() => Node::leaf(Kind::Name, "", Span::default()),
            None if callee.is(Kind::Attr) => callee.clone(),
            None => self.global(callee),
        };
        let call = node.with_kids(std::iter::once(callee).chain(args));
        match self.program.mark(&name).filter(|_| !is_local) {
            Some(mark) => call.with_kids(call.kids.iter().cloned().chain([mark])).bounded(),
            None => simplify(call).bounded(),
        }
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
    const INERT: &str = "Override SuppressWarnings Deprecated private static abstract allow inline must_use doc staticmethod \
        classmethod no_type_check override final async const expect SafeVarargs";
    Node::new(
        Kind::List,
        "",
        all.kids.iter().filter(|mark| !among(mark.last_name(), INERT) && !mark.mentions("allow")).cloned(),
        Span::default(),
    )
}

/// Rust's `Err(..)`, or the error at the end of a Go result.
fn is_error(value: &Node) -> bool {
    let last = if value.is(Kind::List) { value.kids.last().unwrap_or(value) } else { value };
    among(&last.dotted(), "Err errors.New fmt.Errorf")
}
