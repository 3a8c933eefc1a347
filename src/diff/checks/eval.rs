//! Puts a test's values in place of its names.

use std::sync::Arc;

use super::calls::MAX_STACK;
use super::lookup::Found;
use super::module_stem;
use super::walk::{Walker, is_self};
use crate::diff::fold::fold;
use crate::diff::lang::Lang;
use crate::diff::syntax::{Kind, Node, among, is_capitalised};
use crate::diff::unit::Unit;

impl Walker<'_> {
    pub fn eval(&mut self, node: &Node) -> Node {
        if node.is_scalar() || node.is_nil() || self.fuel == 0 {
            return node.clone();
        }
        self.fuel -= 1;
        let first = node.kid(0);
        match node.kind {
            Kind::Name => self.name(node, ""),
            Kind::Attr if first.is_a(Kind::Name, "http") && self.unit.lang == Lang::Go => {
                http_constant(node).unwrap_or_else(|| node.clone())
            }
            Kind::Attr if is_self(first) && self.values.contains_key("self") => {
                fold(node.with_kid(0, self.values["self"].clone()))
            }
            Kind::Attr if is_self(first) && self.values.contains_key(&node.text) => self.values[&node.text].clone(),
            Kind::Attr if first.is(Kind::Name) && !self.values.contains_key(&first.text) => {
                let owner = if is_self(first) { "" } else { first.text.as_str() };
                let is_place = owner.is_empty()
                    || is_capitalised(owner)
                    || self.unit.is_module(owner)
                    || self.unit.lang == Lang::Rust;
                is_place.then(|| self.constant(owner, &node.text)).flatten().unwrap_or_else(|| self.member(node))
            }
            Kind::Attr => self.member(node),
            Kind::Func | Kind::Class => node.clone(),
            Kind::Await => {
                self.is_awaited = true;
                self.eval(first)
            }
            Kind::Unary if node.text == "?" => self.eval(first),
            Kind::Cast if node.text == "optional" => self.eval(first),
            Kind::Block => match node.kids.split_last() {
                Some((last, rest)) => {
                    self.scoped(&node.with_kids(rest.iter().cloned()), None);
                    self.value_of(last, true).0
                }
                None => node.clone(),
            },
            Kind::Assign => {
                let value = self.eval(node.kid(1));
                self.assign(first, &value, node.at);
                value
            }
            Kind::Call => self.call(node),
            _ => fold(node.with_kids(node.kids.iter().map(|kid| self.eval(kid)).collect::<Vec<_>>())).bounded(),
        }
    }

    pub(super) fn name(&mut self, node: &Node, owner: &str) -> Node {
        if let Some(value) = self.values.get(&node.text) {
            return value.clone();
        }
        if let Some(value) = self.constant(owner, &node.text) {
            self.values.insert(node.text.clone(), value.clone());
            return value;
        }
        let Some(import) = self.unit.imports.get(&node.text) else { return node.clone() };
        let module = module_stem(import.module.trim_start_matches("node:").trim_end_matches("/strict"), self.unit.lang);
        let is_static_member = self.unit.lang == Lang::Java
            && is_capitalised(module)
            && !is_capitalised(&node.text)
            && !import.module.starts_with("org.")
            && !import.module.starts_with("junit")
            && !import.module.contains("truth");
        match import.original.as_str() {
            "*" | "strict" if among(module, "assert require") => node.with_text(module),
            "*" => node.clone(),
            original if among(module, "assert pytest") || is_static_member => {
                node.with_text(module).wrapped(Kind::Attr, original)
            }
            original => node.with_text(original),
        }
    }

    /// The value of a constant or a field that the measure defines.
    pub(super) fn constant(&mut self, owner: &str, name: &str) -> Option<Node> {
        let (unit, def) = self.nearest(self.find(owner, name))?;
        let value = def.value().filter(|value| !self.stack.contains(value) && self.stack.len() < MAX_STACK)?;
        let outer = (std::mem::replace(&mut self.unit, unit), std::mem::take(&mut self.values));
        self.stack.push(value.clone());
        let value = self.eval(value);
        self.stack.pop();
        (self.unit, self.values) = outer;
        Some(value)
    }

    /// Members of the test's class and its ancestors come before anything else of the same name.
    pub(super) fn find(&self, owner: &str, name: &str) -> Vec<Found> {
        let members = |unit: &Arc<Unit>| {
            let members =
                unit.named(name).filter(|def| def.is_measure && !def.owner.is_empty() && !def.node.kid(1).is_nil());
            Some(members.map(|def| (unit.clone(), def.clone())).collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        let inherited = self.family.iter().filter(|_| owner.is_empty() && self.family.len() > 1).find_map(members);
        inherited.unwrap_or_else(|| self.lookup.find(&self.unit, owner, name))
    }

    /// Of several definitions, the one in the test's own class.
    pub(super) fn nearest(&self, mut found: Vec<Found>) -> Option<Found> {
        let own = found.iter().rposition(|(_, def)| self.test.scope.suite.split("::").any(|class| def.owner == class));
        let is_foreign_member =
            |(unit, def): &Found| !def.owner.is_empty() && unit.lang != Lang::Java && unit.lang != Lang::Python;
        own.map(|i| found.swap_remove(i)).or_else(|| found.into_iter().rfind(|found| !is_foreign_member(found)))
    }

    fn member(&mut self, node: &Node) -> Node {
        let object = self.eval(node.kid(0));
        if object.is(Kind::Record) && self.unit.lang == Lang::Go && object.keyword(&node.text).is_none() {
            // A row may give its fields by position, or leave one at its zero value.
            let fields: Vec<_> =
                self.unit.defs.iter().filter(|def| def.owner == object.text && def.node.is(Kind::Assign)).collect();
            let position = fields.iter().position(|def| def.name == node.text);
            return match position.and_then(|i| object.kids.get(i)).filter(|value| !value.is(Kind::Keyword)) {
                Some(value) => value.clone(),
                None if object.text == "struct" || position.is_some() => Node::leaf(Kind::Null, "", object.at),
                None => node.with_kid(0, object),
            };
        }
        fold(node.with_kid(0, object))
    }

    /// One spelling for `module.f` and an imported `f`, and for `d["k"]`, `d.get("k")` and `d.k` where they agree.
    pub fn canonical(&self, node: &Node) -> Node {
        node.rewrite(&mut |part| match part.kind {
            Kind::Attr if part.kid(0).is(Kind::Name) && self.unit.is_module(&part.kid(0).text) => {
                Node::leaf(Kind::Name, part.text.clone(), part.at)
            }
            Kind::Index if part.kid(1).is(Kind::Str) && self.unit.lang.is_script() => {
                part.kid(0).wrapped(Kind::Attr, &part.kid(1).text)
            }
            Kind::Param => part.with_kid(1, Node::nil()),
            Kind::Func => part.with_kids(part.kids.iter().take(2).cloned()),
            _ => part,
        })
    }
}

/// Linters have Go tests write `http.MethodGet` for `"GET"`, and `http.StatusOK` for `200`.
fn http_constant(name: &Node) -> Option<Node> {
    const STATUSES: &str = "OK=200 Created=201 Accepted=202 NoContent=204 MovedPermanently=301 Found=302 SeeOther=303 \
        NotModified=304 TemporaryRedirect=307 PermanentRedirect=308 BadRequest=400 Unauthorized=401 Forbidden=403 \
        NotFound=404 MethodNotAllowed=405 Conflict=409 InternalServerError=500 BadGateway=502 ServiceUnavailable=503";
    if let Some(method) = name.text.strip_prefix("Method") {
        return Some(Node::leaf(Kind::Str, method.to_uppercase(), name.at));
    }
    let status = name.text.strip_prefix("Status")?;
    let (_, code) = STATUSES
        .split_ascii_whitespace()
        .filter_map(|pair| pair.split_once('='))
        .find(|(known, _)| *known == status)?;
    Some(Node::leaf(Kind::Num, code, name.at))
}
