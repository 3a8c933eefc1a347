//! Expressions, with constants put in and plain functions followed.

use super::{MAX_CALL_DEPTH, Reducer, State, binders, choice, marks, null, tag};
use crate::diff::account::builtins::simplify;
use crate::diff::fold::{arguments, fold, truth};
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, Span, among};
use crate::diff::unit::{Def, Name, Unit};
use rustc_hash::FxHashMap;

impl Reducer<'_> {
    pub(super) fn eval(&mut self, node: &Node, state: &mut State) -> Node {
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
