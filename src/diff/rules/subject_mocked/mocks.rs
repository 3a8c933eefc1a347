//! The stand-ins that a file installs, and whether one takes the place of a test's subject.

use crate::diff::checks::{Relation, Run, module_stem};
use crate::diff::lang::Lang;
use crate::diff::matching::head;
use crate::diff::syntax::{Kind, Node, among, has_word, is_capitalised};
use crate::diff::unit::Unit;

/// One replacement.
pub(super) struct Mock<'a> {
    /// The function or method; empty where a whole module or object is replaced.
    pub name: &'a str,
    /// The module, class or object that it belongs to.
    pub owner: String,
    pub is_module: bool,
    pub node: &'a Node,
}

/// The calls that a check makes itself, as against those that set its scene.
pub(super) fn spine(subject: &Node) -> Vec<&Node> {
    match subject.kind {
        Kind::Call => {
            let inner = match subject.receiver() {
                Some(object) if !object.is(Kind::Name) => spine(object),
                _ if head(subject) != subject.last_name()
                    || among(subject.last_name(), "run wait_for block_on stringify dumps") =>
                {
                    subject.args().iter().flat_map(spine).collect()
                }
                _ => Vec::new(),
            };
            std::iter::once(subject).chain(inner).collect()
        }
        Kind::Other if subject.text == "then" => {
            let step =
                Some(subject.kid(1)).filter(|step| step.receiver().is_some_and(|object| object.is_a(Kind::Name, "")));
            step.into_iter().chain(spine(subject.kid(0))).collect()
        }
        Kind::Attr | Kind::Index | Kind::Unary | Kind::Binary | Kind::Other | Kind::Cast => spine(subject.kid(0)),
        _ => Vec::new(),
    }
}

pub(super) fn subject_calls(run: &Run) -> impl Iterator<Item = &Node> {
    run.checks
        .iter()
        .filter(|check| !matches!(check.claim.relation, Relation::Other(_)))
        .flat_map(|check| spine(&check.claim.subject))
}

pub(super) fn mocks(unit: &Unit) -> Vec<Mock<'_>> {
    let (mut found, lang) = (Vec::new(), unit.lang);
    for node in unit.root.walk() {
        let (first, second, name) = (node.kid(1), node.kid(2), node.last_name());
        let mut member = |owner: &Node, name| {
            found.push(Mock {
                name,
                owner: owner.dotted().trim_end_matches(".prototype").to_owned(),
                is_module: false,
                node,
            })
        };
        match node.kind {
            Kind::Assign if node.text == "=" && node.kid(0).dotted() == "sys.modules" => {
                found.push(Mock { name: "", owner: node.kid(0).kid(1).text.to_string(), is_module: true, node });
            }
            Kind::Assign
                if node.text == "="
                    && node.kid(0).is(Kind::Attr)
                    && among(&node.kid(0).text, "return_value side_effect") =>
            {
                member(node.kid(0).kid(0).kid(0), &node.kid(0).kid(0).text);
            }
            Kind::Assign
                if node.text == "="
                    && !first.is_literal()
                    && (node.kid(0).is(Kind::Attr) && node.kid(0).kid(0).text != "self"
                        || first.is(Kind::Func)
                        || lang == Lang::Go && is_capitalised(&node.kid(0).text)) =>
            {
                member(node.kid(0).kid(0), node.kid(0).last_name())
            }
            Kind::Call if node.keyword("wraps").is_some() => {}
            Kind::Call if among(name, "patch setattr") && first.is(Kind::Str) => {
                let (owner, name) = first.text.rsplit_once('.').unwrap_or(("", &first.text));
                found.push(Mock { name, owner: owner.to_owned(), is_module: false, node });
            }
            Kind::Call if name == "should_receive" && first.is(Kind::Str) => {
                member(node.kid(0).kid(0).kid(1), &first.text)
            }
            Kind::Call
                if name == "useValue"
                    && node.receiver().is_some_and(|provider| provider.last_name() == "overrideProvider") =>
            {
                first.kids.iter().for_each(|entry| member(node.kid(0).kid(0).kid(1), &entry.text));
            }
            Kind::Call if name == "setitem" && second.is(Kind::Str) => match first.last_name() {
                "modules" => found.push(Mock { name: "", owner: second.text.to_string(), is_module: true, node }),
                _ => member(if first.is(Kind::Call) { first.kid(1) } else { first.kid(0) }, &second.text),
            },
            Kind::Call if among(name, "assign multiple") => node
                .args()
                .iter()
                .skip(1)
                .flat_map(|arg| if arg.is(Kind::Map) { &arg.kids } else { arg.statements() })
                .for_each(|entry| member(first, &entry.text)),
            Kind::Call
                if second.is(Kind::Str)
                    && (among(name, "defineProperty object setattr stub replace replaceProperty")
                        || name == "method" && node.args().len() > 2) =>
            {
                member(first, &second.text)
            }
            Kind::Call
                if name.starts_with("mock")
                    && node.receiver().is_some_and(|spy| among(spy.last_name(), "spyOn mocked")) =>
            {
                let spy = node.kid(0).kid(0);
                if spy.last_name() == "spyOn" {
                    member(spy.kid(1), &spy.kid(2).text)
                } else {
                    member(spy.kid(1).kid(0), spy.kid(1).last_name())
                }
            }
            Kind::Call
                if among(name, "mock doMock unstable_mockModule module")
                    && node.receiver().is_some()
                    && !first.is(Kind::Name)
                    && second.keyword("spy").is_none() =>
            {
                let module = if first.is(Kind::Call) { first.kid(1) } else { first };
                let keeps_rest = second.speaks_of(&["actual", "original"]);
                let replaced =
                    second.walk().filter(|part| keeps_rest && part.is(Kind::Keyword)).map(|part| part.text.as_str());
                found.extend(replaced.chain((!keeps_rest).then_some("")).map(|name| Mock {
                    name,
                    owner: module.text.to_string(),
                    is_module: true,
                    node,
                }));
            }
            // Mockito: `when(a.f())`, `statics.when(() -> A.f())` and `doReturn(..).when(a).f()`.
            Kind::Call
                if node.receiver().is_some_and(|when| {
                    when.last_name() == "when"
                        && when.dotted().split('.').any(|name| name.starts_with("do"))
                        && !when.mentions("doCallRealMethod")
                }) =>
            {
                member(node.kid(0).kid(0).kid(1), name);
            }
            Kind::Call if among(name, "thenReturn thenAnswer willReturn thenThrow andReturn andStubReturn") => {
                let stubbed = node.kid(0).kid(0).kid(1).walk().find(|part| part.is(Kind::Attr));
                stubbed.into_iter().for_each(|method| member(method.kid(0), &method.text));
            }
            Kind::Call if node.args().last().is_some_and(|last| last.is(Kind::Class)) => {
                node.args()[node.args().len() - 1]
                    .kid(1)
                    .kids
                    .iter()
                    .for_each(|method| member(node.kid(0), &method.text));
            }
            // A subclass, or in Go a struct that embeds the real one, overrides a method.
            Kind::Class if !node.text.is_empty() => {
                for base in
                    node.kid(0).kids.iter().filter_map(|base| base.names().next()).filter(|base| !base.contains("Test"))
                {
                    let methods = node
                        .kid(1)
                        .kids
                        .iter()
                        .filter(|method| method.is(Kind::Func) && !among(&method.text, "__init__ constructor"));
                    found.extend(methods.map(|method| Mock {
                        name: &method.text,
                        owner: format!("{base}.{}", node.text),
                        is_module: false,
                        node: method,
                    }));
                }
            }
            _ => {}
        }
    }
    found
}

impl Mock<'_> {
    /// The call of `run` that this replaces, if any. `unit` is the test's file.
    pub fn replaces<'r>(&self, run: &'r Run, unit: &Unit) -> Option<&'r Node> {
        let imported_from = |name: &str| {
            unit.imports
                .iter()
                .find(|(local, import)| **local == name || import.original == name)
                .map(|(_, import)| &import.module)
        };
        subject_calls(run).find(|call| {
            if self.is_module {
                let wanted = module_stem(&self.owner, unit.lang);
                let by_alias = unit.imports.iter().any(|(local, import)| {
                    import.original == "*"
                        && module_stem(&import.module, unit.lang) == wanted
                        && run.func.any(|part| part.is_a(Kind::Attr, call.last_name()) && part.kid(0).text == *local)
                });
                let is_from_it = by_alias
                    || call.receiver().is_none()
                        && imported_from(call.last_name())
                            .is_some_and(|module| module_stem(module, unit.lang) == wanted);
                return is_from_it && (self.name.is_empty() || self.name == call.last_name());
            }
            let owner = self.owner.rsplit('.').next().unwrap_or_default();
            let is_called_on_owner = || {
                let written = |part: &Node| part.is_a(Kind::Attr, self.name) && part.kid(0).last_name() == owner;
                run.func.any(|part| written(part) && !self.node.at.holds(part.at) && !is_verification(&run.func, part))
            };
            call.last_name() == self.name
                && match call.receiver() {
                    None => {
                        !is_capitalised(owner)
                            && (owner.is_empty()
                                || unit.is_module(owner)
                                || imported_from(self.name)
                                    .is_some_and(|module| module_stem(module, unit.lang) == owner)
                                || among(owner, "global globalThis"))
                    }
                    Some(object) if is_capitalised(owner) => {
                        base(object).root().text == owner
                            || base(object).mentions(owner) && among(base(object).last_name(), "mock spy get")
                            || is_called_on_owner()
                    }
                    Some(_) => is_called_on_owner(),
                }
        })
    }
}

/// An object before the steps that changed it.
pub(super) fn base(object: &Node) -> &Node {
    if object.is_a(Kind::Other, "then") { base(object.kid(0)) } else { object }
}

/// Whether `member` is mentioned only to ask a mock how it was called, or to tell it what to do.
pub(super) fn is_verification(func: &Node, member: &Node) -> bool {
    func.any(|part| {
        let is_about_mock = part.is(Kind::Attr)
            && has_word(&part.text, &["called", "call_", "mock", "return_value", "side_effect", "thenreturn"]);
        is_about_mock && part.walk().any(|inner| std::ptr::eq(&**inner, &**member))
    })
}
