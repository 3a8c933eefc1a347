//! Follows the calls in a test: its helpers, its callbacks and its fixtures.

use super::lookup::Found;
use super::vocabulary::is_assertion_name;
use super::walk::{Walker, is_self};
use super::{Gate, GateKind};
use crate::diff::fold::{arguments, fold, truth};
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, among, is_capitalised};
use crate::diff::unit::Def;

/// Helpers are followed this deep.
pub(super) const MAX_STACK: usize = 12;

/// Functions that run the function that they are given, and fail when it does.
const RUNS_CALLBACKS: &str = "Run run test it step subTest then catch finally map flatMap every all Promise waitFor \
    act block_on spawn dynamicTest Fuzz satisfies allSatisfy untilAsserted Eventually EventuallyWithT Panics NotPanics \
    thenAccept end isThrownBy on once setTimeout property";

/// Rust methods that hand on the same value.
const TRANSPARENT: &str =
    "unwrap expect clone to_string to_owned into as_str as_ref as_deref as_slice to_vec borrow copied cloned";

impl Walker<'_> {
    /// The function of the measure that a call runs.
    pub fn helper(&self, call: &Node) -> Option<Found> {
        let callee = call.kid(0);
        let local = |func: &Node| {
            let def = Def {
                name: func.text.clone(),
                owner: "".into(),
                node: func.clone(),
                is_measure: true,
                is_implicit: false,
            };
            func.is(Kind::Func).then(|| (self.unit.clone(), def))
        };
        let owner = match (callee.kind, callee.kid(0)) {
            _ if !call.is(Kind::Call) => return None,
            (Kind::Func, _) => return local(callee),
            (Kind::Name, _) if self.values.contains_key(&callee.text) => {
                let value = &self.values[&callee.text];
                let named = || {
                    self.unit
                        .named(&value.text)
                        .find(|def| value.is(Kind::Name) && def.is_measure && !self.stack.contains(&def.node))
                };
                return local(named().map_or(value, |def| &def.node));
            }
            (Kind::Name, _) => "",
            // Java calls a lambda through its interface's one method.
            (Kind::Attr, object)
                if self.unit.lang == Lang::Java
                    && self.values.get(&object.text).is_some_and(|value| value.is(Kind::Func)) =>
            {
                return local(&self.values[&object.text]);
            }
            (Kind::Attr, object) if is_self(object) => "",
            (Kind::Attr, object)
                if object.is(Kind::Name)
                    && !self.values.contains_key(&object.text)
                    && (self.unit.lang != Lang::Java || is_capitalised(&object.text)) =>
            {
                &object.text
            }
            // A method of one of the measure's own objects is followed only if it checks something.
            (Kind::Attr, _) => {
                let checks =
                    |def: &Def| def.node.any(|part| part.is(Kind::Assert) || is_assertion_name(part.last_name()));
                let methods = self.lookup.methods(&self.unit, &callee.text);
                return methods.into_iter().find(|(_, def)| checks(def) && !self.stack.contains(&def.node));
            }
            _ => return None,
        };
        let mut found = self.find(owner, &callee.text);
        found.retain(|(_, def)| {
            def.node.is(Kind::Func)
                && !def.node.kid(1).is_nil()
                && def.name != def.owner
                && !self.stack.contains(&def.node)
        });
        if self.unit.lang == Lang::Java {
            found.retain(|(_, def)| {
                def.node.kid(0).kids.len() == call.args().len() || def.node.kid(0).any(|part| part.text == "...")
            });
        } else if callee.is(Kind::Name) {
            found.retain(|(_, def)| def.owner.is_empty());
        }
        self.nearest(found)
    }

    pub(super) fn call(&mut self, call: &Node) -> Node {
        let is_awaited = self.is_awaited;
        if let Some(helper) = self.helper(call).filter(|_| self.stack.len() < MAX_STACK) {
            let args: Vec<Node> = call.args().iter().map(|arg| self.eval(arg)).collect();
            let is_dropped = !is_awaited && helper.1.node.kid(2).mentions("async");
            let object = call
                .receiver()
                .filter(|object| !is_self(object) && !helper.1.owner.is_empty())
                .map(|object| self.eval(object));
            let outer = object.map(|object| self.values.insert("self".into(), object));
            let value = self.follow(helper, &args, is_dropped.then(|| Gate::shut(GateKind::Unawaited, "", call.at)));
            if let Some(outer) = outer {
                self.values.remove("self");
                self.values.extend(outer.map(|object| ("self".into(), object)));
            }
            return value;
        }
        let (name, checks) = (call.last_name(), self.checks.len());
        self.is_awaited |= among(name, "join get await block_on wait");
        let callee = match call.kid(0) {
            member if member.is(Kind::Attr) => {
                let object = self.eval(member.kid(0));
                if call.args().len() <= usize::from(name == "expect")
                    && self.unit.lang == Lang::Rust
                    && among(name, TRANSPARENT)
                {
                    return object;
                }
                object
                    .keyword(name)
                    .filter(|field| field.is(Kind::Func))
                    .cloned()
                    .or_else(|| is_self(&object).then(|| self.constant("", name)).flatten())
                    .unwrap_or_else(|| member.with_kid(0, object))
            }
            other => self.eval(other),
        };
        // The promises in a list given to `Promise.all` or the like are assertions as much as statements are.
        let listed = call.args().first().filter(|list| list.is(Kind::List) && callee.kid(0).text == "Promise");
        let listed = listed.map(|list| {
            list.with_kids(list.kids.iter().map(|item| self.value_of(item, is_awaited).0).collect::<Vec<_>>())
        });
        let mut args: Vec<Node> =
            listed.map_or_else(|| call.args().iter().map(|arg| self.eval(arg)).collect(), |list| vec![list]);
        if callee.is(Kind::Func) && self.stack.len() < MAX_STACK {
            return self
                .helper(&call.with_kid(0, callee.clone()))
                .map_or(callee, |helper| self.follow(helper, &args, None));
        }
        if let [only] = &args[..]
            && (among(&callee.dotted(), "String.from Some Ok Promise.resolve") || name == "AssertUnwindSafe")
        {
            return only.clone();
        }
        // A switch or a variable that is not given has its default.
        match (callee.dotted().as_str(), &args[..]) {
            ("flag.Bool", [_, default, _]) | ("os.environ.get" | "os.getenv" | "System.getProperty", [_, default])
                if (default.is_scalar() || name == "Bool") && !call.speaks_of(&["os.name", "version"]) =>
            {
                return default.clone();
            }
            _ => {}
        }
        if let [step] = &args[..]
            && step.is(Kind::Func)
            && callee.is(Kind::Attr)
        {
            let (items, pattern) = (callee.kid(0), step.kid(0).kid(0));
            let is_dropped = step.kid(2).mentions("async") && name == "forEach";
            if among(name, "forEach for_each") {
                let open = self.gates.len();
                self.gates.extend(is_dropped.then(|| Gate::shut(GateKind::Unawaited, "", call.at.first_line())));
                let returned = self.returned.len();
                self.each(pattern, items, step.kid(1), call.at);
                self.returned.truncate(returned);
                self.gates.truncate(open);
                return Node::nil();
            }
            if let Some(list) = self.over_list(name, items, step) {
                return list;
            }
        }
        let has_done = !self.test.func.kid(0).kids.is_empty() && self.unit.lang.is_script();
        let waits =
            |words: &str| {
                has_done
                    || self.test.func.kid(1).any(|part| {
                        among(part.last_name(), words) || part.is(Kind::Await) && part.kid(0).is(Kind::Name)
                    })
            };
        let is_unawaited = match name {
            "then" | "catch" | "finally" => self.unit.lang.is_script() && !is_awaited && !has_done,
            "waitFor" | "waitUntil" | "step" => self.unit.lang.is_script() && !is_awaited,
            "thenAccept" | "thenApply" | "thenRun" | "whenComplete" | "runAsync" => !is_awaited,
            "setTimeout" | "setImmediate" | "nextTick" | "queueMicrotask" | "on" | "once" | "addEventListener"
            | "subscribe" => self.stack.is_empty() && !waits("Promise assertions hasAssertions plan"),
            "spawn" | "submit" | "FutureTask" | "create_task" | "ensure_future" => {
                !waits("join get result gather block_on") || drops_outcome(&self.test.func)
            }
            // A thread's failure reaches no one in Java and Python.
            "Thread" => self.unit.lang != Lang::Rust,
            _ => false,
        };
        let gate = match name {
            _ if is_unawaited => Some(Gate::shut(GateKind::Unawaited, "", call.at.first_line())),
            "catch_unwind" => Some(Gate::shut(GateKind::Swallowed, "`catch_unwind`", call.at.first_line())),
            "allSettled" | "race" | "any" if callee.kid(0).text == "Promise" => {
                Some(Gate::shut(GateKind::Swallowed, format!("`Promise.{name}`"), call.at.first_line()))
            }
            "map" | "filter" if self.unit.lang == Lang::Python && call.receiver().is_none() && !is_awaited => {
                Some(Gate::shut(GateKind::Branch, format!("a `{name}` that nothing consumes"), call.at.first_line()))
            }
            "ifPresent" => Some(Gate {
                kind: GateKind::Branch,
                when: callee.kid(0).negated(),
                how: "`ifPresent`".into(),
                at: call.at.first_line(),
            }),
            _ if among(name, RUNS_CALLBACKS)
                || is_assertion_name(name)
                || name.starts_with("to")
                || name.starts_with("with")
                || !args.iter().any(|arg| arg.is(Kind::Func)) =>
            {
                None
            }
            _ => Some(Gate {
                kind: GateKind::Entrusted,
                when: Node::call(name, [], call.at),
                how: format!("`{name}`"),
                at: call.at.first_line(),
            }),
        };
        if among(name, "spawn allSettled race any") {
            self.checks[checks..].iter_mut().for_each(|check| check.gates.extend(gate.clone()));
        }
        if name == "Fuzz"
            && let [target] = &args[..]
        {
            let seeds = self
                .steps
                .iter()
                .filter(|step| step.last_name() == "Add")
                .map(|seed| Node::new(Kind::List, "", seed.kids.iter().cloned(), seed.at));
            let seeds = Node::new(Kind::List, "", seeds.collect::<Vec<_>>(), call.at);
            let names = target.kid(0).with_kids(
                target.kid(0).kids.iter().map(|param| if param.text == "t" { Node::nil() } else { param.clone() }),
            );
            self.each(&names, &seeds, target.kid(1), call.at);
        }
        let is_silent = |handler: &Node| {
            handler.is(Kind::Func)
                && !handler.any(|part| {
                    part.is(Kind::Throw) || is_assertion_name(part.last_name()) || part.last_name() == "done"
                })
        };
        if name == "catch" && args.first().is_some_and(is_silent) {
            let gate = Gate::shut(GateKind::Swallowed, "`.catch`", args[0].at);
            self.checks[checks..].iter_mut().for_each(|check| check.gates.push(gate.clone()));
        }
        let given = (name == "then").then(|| callee.kid(0).clone());
        for arg in args.iter_mut().filter(|arg| arg.is(Kind::Func)) {
            *arg = self.callback(arg, given.as_ref(), gate.clone());
        }
        self.is_awaited = is_awaited;
        fold(call.with_kids(std::iter::once(callee).chain(args))).bounded()
    }

    /// `filter` and `map` over a written list.
    fn over_list(&mut self, name: &str, items: &Node, step: &Node) -> Option<Node> {
        let helper = self
            .helper(&Node::new(Kind::Call, "", [step.clone()], step.at))
            .filter(|_| items.is(Kind::List) && among(name, "filter map"))?;
        let mut kept = Vec::new();
        for item in &items.kids {
            let value = self.follow(helper.clone(), std::slice::from_ref(item), None);
            kept.extend(if name == "map" { value.present().cloned() } else { truth(&value)?.then(|| item.clone()) });
        }
        Some(items.with_kids(kept))
    }

    /// A function handed to code that we cannot see. It is taken to run once; its value lists what it does.
    pub(super) fn callback(&mut self, func: &Node, given: Option<&Node>, gate: Option<Gate>) -> Node {
        if self.stack.len() >= MAX_STACK {
            return func.clone();
        }
        let (steps, skips) = (self.steps.len(), self.skips.len());
        let outer = (std::mem::take(&mut self.returned), self.values.clone());
        for (i, param) in func.kid(0).kids.iter().enumerate().filter(|(_, param)| !among(&param.text, "t done")) {
            let value = given.cloned().unwrap_or_else(|| Node::leaf(Kind::Other, format!("argument {i}"), param.at));
            self.assign(param, &value, param.at);
        }
        self.scoped(func.kid(1), gate);
        self.skips.truncate(skips);
        let returned = std::mem::replace(&mut self.returned, outer.0);
        for param in &func.kid(0).kids {
            match outer.1.get(&param.text) {
                Some(value) => self.values.insert(param.text.clone(), value.clone()),
                None => self.values.remove(&param.text),
            };
        }
        let done = self.steps[steps..].iter().cloned().chain(returned.into_iter().filter(|value| !value.is_nil()));
        Node::new(Kind::Other, "callback", done, func.at)
    }

    /// Follows a helper with its arguments, and gives what it returns.
    pub(super) fn follow(&mut self, (unit, def): Found, args: &[Node], gate: Option<Gate>) -> Node {
        let outer = (std::mem::replace(&mut self.unit, unit), std::mem::take(&mut self.returned), self.values.clone());
        self.stack.push(def.node.clone());
        for (param, value) in arguments(&def.node, args) {
            let value = value.unwrap_or_else(|| self.eval(param.kid(2)));
            if !value.is_nil() {
                self.assign(param, &value, param.at);
            }
        }
        let body = def.node.kid(1);
        let is_macro = def.node.kid(2).mentions("macro_rules");
        let gives_up = def.node.kid(2).kids.iter().find(|mark| mark.keyword("retry_error_callback").is_some());
        let gives_up = gives_up.map(|mark| Gate {
            kind: GateKind::Swallowed,
            when: Node::boolean(true, mark.at),
            how: "a retry that drops its last failure".into(),
            at: mark.at,
        });
        self.scoped(body, gives_up.or(gate));
        self.stack.pop();
        let mut returned = std::mem::replace(&mut self.returned, outer.1);
        self.unit = outer.0;
        // A helper's own variables end with it; what it did to the test's objects and fields stays.
        let locals = def.node.walk().filter(|part| {
            part.is(Kind::Param) || part.is(Kind::Assign) && (part.text == "let" || self.unit.lang == Lang::Python)
        });
        let locals: Vec<&Node> =
            locals.flat_map(|part| part.kid(0).walk().filter(|_| !part.kid(0).is(Kind::Attr))).collect();
        for name in locals.into_iter().filter(|name| name.is(Kind::Name)) {
            let changed = self.values.remove(&name.text).filter(|value| value.is_a(Kind::Other, "then"));
            self.values.extend(outer.2.get(&name.text).map(|value| (name.text.clone(), value.clone())));
            if let Some(changed) = changed {
                let start = std::iter::successors(Some(&changed), |value| {
                    value.is_a(Kind::Other, "then").then(|| value.kid(0))
                });
                let given = start.skip(1).find(|value| args.contains(value));
                self.values
                    .values_mut()
                    .filter(|value| Some(&**value) == given)
                    .for_each(|value| *value = changed.clone());
            }
        }
        returned.dedup();
        match &returned[..] {
            [] if is_macro && body.is(Kind::Other) => Node::call(&def.name, args.iter().cloned(), def.node.at),
            [] => Node::nil(),
            [only] => only.clone(),
            _ => Node::new(Kind::Other, "either", returned, def.node.at).bounded(),
        }
    }

    /// Gives a Python function the fixtures that its parameters name.
    pub fn bind_fixtures(&mut self, func: &Node) {
        let is_python = self.unit.lang == Lang::Python;
        for param in func.kid(0).kids.iter().filter(|param| is_python && !is_self(param.kid(0))) {
            if self.values.contains_key(&param.text) || self.stack.len() >= MAX_STACK {
                continue;
            }
            let mut found = self.lookup.find(&self.unit, "", &param.text);
            found.retain(|(_, def)| def.node.kid(2).mentions("fixture") && !self.stack.contains(&def.node));
            let Some((unit, def)) = self.nearest(found) else {
                self.values.insert(param.text.clone(), param.kid(0).clone());
                continue;
            };
            let outer = std::mem::replace(&mut self.unit, unit.clone());
            self.stack.push(def.node.clone());
            self.bind_fixtures(&def.node);
            if let Some(rows) = def.node.kid(2).kids.iter().find_map(|mark| mark.keyword("params")) {
                let row = self.eval(rows).wrapped(Kind::Other, "item").wrapped(Kind::Keyword, "param");
                self.values.insert("request".into(), row.wrapped(Kind::Map, ""));
            }
            self.stack.pop();
            self.unit = outer;
            let value = self.follow((unit, def), &[], None);
            self.values.insert(param.text.clone(), value);
        }
    }
}

/// Whether a test joins a thread and throws the outcome away.
fn drops_outcome(func: &Node) -> bool {
    func.any(|part| {
        among(part.last_name(), "ok unwrap_or_default")
            && part.receiver().is_some_and(|joined| joined.last_name() == "join")
            || part.is(Kind::Assign) && part.kid(0).text == "_" && part.kid(1).last_name() == "join"
    })
}
