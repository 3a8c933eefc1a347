//! One parsed source file: its definitions, imports and tests.

use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lang::{Lang, Parsed, Test};
use super::syntax::{Kind, Node, Span, among, is_capitalised};

pub type Name = CompactString;

/// A function, value or type; or, with no name, a statement outside any function.
#[derive(Clone, Debug)]
pub struct Def {
    pub name: Name,
    /// The class that it is a member of.
    pub owner: Name,
    /// A `Func`, an `Assign`, a `Class` without its members, or the statement.
    pub node: Node,
    pub is_measure: bool,
    /// Whether it can run without being named: a constructor, an operator, a trait's method, a field.
    pub is_implicit: bool,
}

impl Def {
    pub fn func(&self) -> Option<&Node> {
        self.node.is(Kind::Func).then_some(&self.node)
    }

    pub fn value(&self) -> Option<&Node> {
        self.node.is(Kind::Assign).then(|| self.node.kid(1).present()).flatten()
    }

    /// Tells it from its neighbours, overloads apart.
    pub fn key(&self) -> (&str, &str, Kind) {
        (&self.owner, &self.name, self.node.kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub module: Name,
    /// The name in that module; `*` for the module itself or its default export.
    pub original: Name,
    pub at: Span,
}

pub struct Unit {
    pub path: String,
    pub lang: Lang,
    /// What was parsed, which may be less than the file.
    pub text: Arc<str>,
    pub root: Node,
    pub comments: Vec<(Span, String)>,
    pub errors: Vec<Span>,
    pub defs: Vec<Def>,
    pub imports: FxHashMap<Name, Import>,
    /// Modules from which every name is imported.
    pub wildcards: Vec<Name>,
    pub tests: Vec<Test>,
    pub is_measure: bool,
    by_name: FxHashMap<Name, Vec<usize>>,
}

impl Unit {
    pub fn new(path: &str, lang: Lang, text: Arc<str>, parsed: Parsed, is_measure: bool) -> Self {
        let tests = if is_measure || lang == Lang::Rust { lang.tests(path, &parsed) } else { Vec::new() };
        let mut unit = Self {
            path: path.to_owned(),
            lang,
            text,
            root: parsed.root.clone(),
            comments: parsed.comments,
            errors: parsed.errors,
            defs: Vec::new(),
            imports: FxHashMap::default(),
            wildcards: Vec::new(),
            tests,
            is_measure,
            by_name: FxHashMap::default(),
        };
        unit.collect(parsed.root.statements(), &Node::nil(), is_measure);
        let tests: FxHashSet<Span> = unit.tests.iter().map(|test| test.func.at).collect();
        // A Go test may call another, but nothing else treats a test as a definition.
        unit.defs.retain(|def| !tests.contains(&def.node.at) || def.node.is(Kind::Class));
        for (i, def) in unit.defs.iter().enumerate() {
            unit.by_name.entry(def.name.clone()).or_default().push(i);
        }
        unit
    }

    pub fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &Def> + Clone {
        self.by_name.get(name).into_iter().flatten().map(|&i| &self.defs[i])
    }

    pub fn program_defs(&self) -> impl Iterator<Item = &Def> + Clone {
        self.defs.iter().filter(|def| !def.is_measure)
    }

    /// Whether any of it is measure.
    pub fn has_measure(&self) -> bool {
        self.is_measure
            || self.defs.iter().any(|def| def.is_measure)
            || self.tests.iter().any(|t| t.scope.suite != "doc")
    }

    /// `owner` is the enclosing class, or `Nil`.
    fn collect(&mut self, items: &[Node], owner: &Node, is_measure: bool) {
        for item in items {
            let marks = item.kid(if item.is(Kind::Assign) { 3 } else { 2 });
            let is_for_tests =
                |mark: &Node| mark.last_name() == "cfg" && mark.mentions("test") && !mark.mentions("not");
            let is_measure = is_measure || self.lang == Lang::Rust && marks.kids.iter().any(is_for_tests);
            let mut define = |name: &str, node: Node| {
                let is_trait = self.lang == Lang::Rust && !owner.kid(0).kids.is_empty();
                let is_implicit = !owner.is_nil()
                    && (is_trait
                        || !node.is(Kind::Func)
                        || name == owner.text
                        || name.starts_with("__") && name.ends_with("__")
                        || among(
                            name,
                            "constructor toString toJSON equals hashCode compareTo iterator close String Error",
                        )
                        || among(name, "MarshalJSON UnmarshalJSON ServeHTTP Len Less Swap Read Write"));
                self.defs.push(Def { name: name.into(), owner: owner.text.clone(), node, is_measure, is_implicit });
            };
            let (target, value) = (item.kid(0), item.kid(1));
            match item.kind {
                Kind::Func => define(&item.text, item.clone()),
                Kind::Class | Kind::Module => {
                    if item.is(Kind::Class) && !(self.lang == Lang::Go && target.is_nil()) || value.is_nil() {
                        define(&item.text, item.with_kid(1, Node::nil()));
                    }
                    let owner = if item.is(Kind::Class) { item } else { owner };
                    self.collect(value.statements(), owner, is_measure);
                }
                Kind::Assign if target.dotted() == "module.exports" && value.is(Kind::Map) => {
                    for entry in value.kids.iter().filter(|entry| entry.kid(0).is(Kind::Func)) {
                        define(&entry.text, entry.kid(0).with_text(&entry.text));
                    }
                }
                Kind::Assign if target.is(Kind::Name) || among(&target.root().text, "exports module") => {
                    let name = if target.text == "exports" { "default" } else { &target.text };
                    match value.kind {
                        Kind::Func | Kind::Class => {
                            let name = if name == "default" && !value.text.is_empty() { &value.text } else { name };
                            self.collect(&[value.with_text(name)], owner, is_measure);
                        }
                        Kind::Name if value.text == name => {}
                        _ => define(name, item.clone()),
                    }
                }
                Kind::Assign
                    if target.is(Kind::List) && value.is(Kind::List) && target.kids.len() == value.kids.len() =>
                {
                    for (name, value) in target.kids.iter().zip(&value.kids) {
                        define(&name.text, Node::assign(&item.text, name.clone(), value.clone(), item.at));
                    }
                }
                Kind::Import => self.import(item),
                Kind::If | Kind::Try if item.any(|node| node.is(Kind::Import)) || holds_definition(item) => {
                    for arm in item.kids.iter().skip(usize::from(item.is(Kind::If))) {
                        let arm = if arm.is(Kind::Catch) { arm.kid(1) } else { arm };
                        self.collect(arm.statements(), owner, is_measure);
                    }
                }
                _ => define("", item.clone()),
            }
        }
    }

    fn import(&mut self, item: &Node) {
        for name in &item.kids {
            if name.text == "*" || name.text == "." {
                self.wildcards.push(item.text.clone());
            } else {
                let import = Import { module: item.text.clone(), original: name.kid(0).text.clone(), at: item.at };
                self.imports.insert(name.text.clone(), import);
            }
        }
    }

    /// A chain of names, with an imported start spelt as its module spells it.
    pub fn qualified(&self, chain: &Node) -> String {
        let (dotted, root) = (chain.dotted(), &chain.root().text);
        let Some((import, rest)) =
            self.imports.get(root).zip(dotted.strip_prefix(root.as_str())).filter(|_| self.lang != Lang::Java)
        else {
            return dotted;
        };
        let module = import.module.trim_start_matches("node:").replace('/', ".");
        if import.original == "*" || import.original == "default" {
            format!("{module}{rest}")
        } else {
            format!("{module}.{}{rest}", import.original)
        }
    }

    /// Whether `name` stands for a module here, so that `name.f` and a plain imported `f` are the same thing.
    pub fn is_module(&self, name: &str) -> bool {
        among(name, "crate super") && self.lang == Lang::Rust
            || !is_capitalised(name)
                && self.imports.get(name).is_some_and(|import| import.original == "*" || !self.lang.is_script())
    }
}

fn holds_definition(item: &Node) -> bool {
    item.kids.iter().flat_map(Node::statements).any(|inner| matches!(inner.kind, Kind::Func | Kind::Class))
}

/// A definition on both sides of a change; `None` on the side that lacks it.
pub type DefPair<'a> = (Option<&'a Def>, Option<&'a Def>);

/// The definitions that differ between two versions of a file.
pub fn changed_defs<'a>(before: Option<&'a Unit>, after: Option<&'a Unit>) -> Vec<DefPair<'a>> {
    let defs = |unit: Option<&'a Unit>| unit.map_or(&[][..], |unit| &unit.defs);
    let only_in = |one: &'a [Def], other: &'a [Def]| {
        let present: FxHashSet<_> = other.iter().map(|def| (def.key(), def.node.hash)).collect();
        one.iter().filter(move |def| !present.contains(&(def.key(), def.node.hash)))
    };
    let mut old: FxHashMap<_, Vec<&Def>> = FxHashMap::default();
    only_in(defs(before), defs(after)).for_each(|def| old.entry(def.key()).or_default().push(def));
    let mut pairs: Vec<DefPair> = Vec::new();
    for new in only_in(defs(after), defs(before)) {
        let namesakes = old.entry(new.key()).or_default();
        let overload = namesakes.iter().take(64).position(|old| old.node.kid(0) == new.node.kid(0)).unwrap_or(0);
        pairs.push(((!namesakes.is_empty()).then(|| namesakes.remove(overload)), Some(new)));
    }
    let mut gone: Vec<&Def> = old.into_values().flatten().collect();
    gone.sort_by_key(|def| def.node.at.line);
    pairs.extend(gone.into_iter().map(|def| (Some(def), None)));
    pairs
}
