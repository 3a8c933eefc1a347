//! Handlers and context managers in a test: those that expect a failure, and those that drop one.

use super::vocabulary::{is_assertion_name, raises};
use super::walk::{Flow, Walker};
use super::{Gate, GateKind};
use crate::diff::fold::truth;
use crate::diff::syntax::{Kind, Node, Span, among};

impl Walker<'_> {
    pub(super) fn attempt(&mut self, node: &Node) -> Flow {
        let catches: Vec<&Node> = node.kids.iter().filter(|kid| kid.is(Kind::Catch)).collect();
        let (checks, steps, outer) = (self.checks.len(), self.steps.len(), self.branch_start.take());
        let flow = self.scoped(node.kid(0), None);
        let must_fail = flow == Flow::Failed && !catches.is_empty();
        self.steps.pop_if(|step| step.is_a(Kind::Other, "fail"));
        let last = self.steps.get(steps..).and_then(<[Node]>::last).cloned().unwrap_or_else(Node::nil);
        let body = checks..self.checks.len();
        for catch in catches {
            self.values.insert(catch.text.clone(), last.wrapped(Kind::Other, "error"));
            let threw = Gate {
                kind: GateKind::Branch,
                when: Node::call("succeeds", [], catch.at),
                how: "a `catch`".into(),
                at: catch.at,
            };
            let skips = self.skips.len();
            let ended = self.scoped(catch.kid(1), (!must_fail).then_some(threw));
            self.skips.truncate(skips);
            self.steps.pop_if(|step| step.is_a(Kind::Other, "fail"));
            let passes_on = catch.kid(1).any(|part| {
                part.is(Kind::Throw)
                    || part.is(Kind::Call) && among(part.last_name(), "done reject") && !part.args().is_empty()
            });
            // A retry loop keeps the last error, and throws it when it gives up.
            let func = self.stack.last().unwrap_or(&self.test.func);
            let keeps = catch.kid(1).any(|part| part.is(Kind::Assign) && part.kid(1).is_a(Kind::Name, &catch.text));
            let passes_on = passes_on
                || keeps
                    && func
                        .any(|part| part.at.line > node.at.end && (part.is(Kind::Throw) || part.last_name() == "fail"));
            if must_fail {
                self.require(&raises(&last, &catch.kid(0).kids), node.at);
            } else if ended != Flow::Failed && !passes_on {
                let collects = catch.kid(1).calls().any(|call| among(call.last_name(), "append push add addError"))
                    && self.test.func.any(|part| {
                        part.at.line > node.at.end
                            && (part.is(Kind::Assert) || part.is(Kind::Throw) || is_assertion_name(part.last_name()))
                    });
                let gate = match collects {
                    true => Gate {
                        kind: GateKind::Entrusted,
                        when: Node::call("collects", [], catch.at),
                        how: "a handler that collects failures".into(),
                        at: catch.at,
                    },
                    false => Gate::shut(GateKind::Swallowed, "a handler that lets the test pass", catch.at),
                };
                self.checks[body.clone()].iter_mut().for_each(|check| check.gates.push(gate.clone()));
            }
        }
        self.branch_start = outer;
        let finally = node.kids.last().filter(|last| last.is(Kind::Block) && node.kids.len() > 1);
        if finally.is_some_and(|finally| self.scoped(finally, None) == Flow::Left) {
            let gate = Gate::shut(GateKind::Swallowed, "a `return` in `finally`", node.kids[node.kids.len() - 1].at);
            self.checks[body].iter_mut().for_each(|check| check.gates.push(gate.clone()));
        }
        if flow == Flow::Left && node.kids.len() == 2 { flow } else { Flow::Next }
    }

    pub(super) fn within(&mut self, node: &Node) -> Flow {
        let (mut gate, mut expecting) = (None, None);
        for item in &node.kid(0).kids {
            let (name, manager) = if item.is(Kind::Assign) { (item.kid(0), item.kid(1)) } else { (item.kid(9), item) };
            let value = self.eval(manager);
            match value.last_name() {
                "raises" | "assertRaises" | "assertRaisesRegex" | "assertRaisesRegexp" | "assertRaisesMessage" => {
                    gate = Some(Gate::shut(GateKind::Expected, "an expected failure", manager.at));
                    expecting = Some((name, value));
                }
                "warns" | "assertWarns" | "assertLogs" => {
                    self.require(
                        &Node::binary("matcher warns", Node::leaf(Kind::Name, "it", item.at), value.kid(1).clone()),
                        item.at,
                    );
                    self.assign(name, &value, item.at);
                }
                "suppress" => gate = Some(Gate::shut(GateKind::Swallowed, "`suppress`", manager.at)),
                "subTest" => {}
                name if name.starts_with("assert") => {
                    let limits = Node::new(Kind::List, "", value.args().iter().cloned(), item.at);
                    self.require(
                        &Node::binary(&format!("matcher {name}"), Node::leaf(Kind::Name, "it", item.at), limits),
                        item.at,
                    );
                }
                _ if self.eats_failures(manager) => {
                    gate = Some(Gate::shut(GateKind::Swallowed, format!("`{}`", manager.last_name()), manager.at))
                }
                _ => {
                    self.steps.push(value.clone());
                    self.assign(name, &value, item.at);
                }
            }
        }
        let (steps, checks, open) = (self.steps.len(), self.checks.len(), self.gates.len());
        let is_gated = gate.is_some();
        self.gates.extend(gate);
        let flow = self.block(node.kid(1));
        self.gates.truncate(if is_gated { open } else { usize::MAX });
        let Some((name, manager)) = expecting else { return flow };
        let last = self
            .steps
            .get(steps..)
            .and_then(<[Node]>::last)
            .or(self.checks[checks..].last().map(|check| &check.claim.subject))
            .cloned();
        let last = last
            .unwrap_or_else(|| node.kid(1).statements().last().map_or_else(Node::nil, |written| self.eval(written)));
        self.require(&raises(&last, manager.args()), node.at);
        self.assign(name, &last.wrapped(Kind::Other, "error"), node.at);
        Flow::Next
    }

    /// Whether a context manager of the measure's own suppresses what is raised inside it.
    fn eats_failures(&self, manager: &Node) -> bool {
        let is_silent = |part: &Node| {
            part.is(Kind::Catch) && !part.any(|inner| inner.is(Kind::Throw) || inner.last_name() == "fail")
        };
        self.lookup.find(&self.unit, "", manager.last_name()).iter().any(|(unit, def)| match def.node.kind {
            Kind::Func => def.node.any(|part| {
                part.is(Kind::Try)
                    && part.kid(0).any(|inner| inner.is_a(Kind::Other, "yield"))
                    && part.kids.iter().any(is_silent)
            }),
            _ => unit.named("__exit__").any(|exit| {
                exit.owner == def.name
                    && !exit.node.any(|part| part.is(Kind::Throw) || part.is(Kind::Assert))
                    && exit
                        .node
                        .any(|part| part.is(Kind::Return) && !part.kids.is_empty() && truth(part.kid(0)) != Some(false))
            }),
        })
    }

    /// Go's `defer func() { recover() }()`: a check that the test panics, or a way to pass when it does.
    pub(super) fn recovering(&mut self, handler: &Node, at: Span) {
        let checks = self.checks.len();
        self.scoped(handler.kid(1), None);
        if self.checks.len() == checks {
            self.gates.push(Gate::shut(GateKind::Swallowed, "`recover`", at));
        }
    }
}
