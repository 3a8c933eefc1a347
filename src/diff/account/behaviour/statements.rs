//! Statements: what they assign, what they return, and the effects that they leave.

use super::{Reducer, State, choice, null, tag};
use crate::diff::account::builtins::{is_logging, is_pure};
use crate::diff::fold::{destructure, truth};
use crate::diff::syntax::{Kind, Node, Span, among};
use crate::diff::unit::Name;

const MAX_UNROLLED: usize = 64;

impl Reducer<'_> {
    pub(super) fn effect(&mut self, effect: Node, state: &mut State) {
        // What was read before the effect may no longer be what reading again would give.
        for value in state.values.values_mut().filter(|value| !value.is(Kind::Other) && !value.is(Kind::Func)) {
            if value.any(|part| matches!(part.kind, Kind::Attr | Kind::Index | Kind::Call)) {
                *value = tag(format!("before {}", state.effects.len()), [value.clone()]);
            }
        }
        state.effects.push(effect.bounded());
    }

    pub(super) fn assign(&mut self, target: &Node, value: &Node, state: &mut State) {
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
    pub(super) fn run(&mut self, statements: &[Node], state: &mut State) -> Option<Node> {
        for (i, node) in statements.iter().enumerate() {
            let (first, second) = (node.kid(0), node.kid(1));
            match node.kind {
                Kind::Nil => {}
                Kind::Import => {
                    for name in node.kids.iter().filter(|_| node.text.starts_with("std")) {
                        let item = Node::leaf(Kind::Name, name.kid(0).text.clone(), name.at);
                        state.values.insert(name.text.clone(), tag(node.text.replace("::", "."), [item]));
                    }
                }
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
                    let fails = |step: &Node| step.is(Kind::Throw) || step.is(Kind::Return) && is_error(step.kid(0));
                    let only_throws = |arm: &Node| matches!(arm.statements(), [only] if fails(only));
                    let known = truth(&condition).or((self.ignoring.guards && only_throws(second)).then_some(false));
                    match known {
                        Some(holds) => match self.run(node.kid(if holds { 1 } else { 2 }).statements(), state) {
                            None => {}
                            returned => return returned,
                        },
                        None => {
                            if let (true, returned) = self.branches(&condition, node, &statements[i + 1..], state) {
                                return returned;
                            }
                        }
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
}

/// Rust's `Err(..)`, or the error at the end of a Go result.
fn is_error(value: &Node) -> bool {
    let last = if value.is(Kind::List) { value.kids.last().unwrap_or(value) } else { value };
    among(&last.dotted(), "Err errors.New fmt.Errorf")
}
