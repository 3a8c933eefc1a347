//! Asks what, in the program, accounts for a change to a check.

mod behaviour;
mod builtins;
mod edits;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::behaviour::{Ignoring, Program, Reducer, handles};
pub use self::builtins::{is_logging, is_pure};
pub use self::edits::Edits;
use super::checks::module_stem;
use super::file::SIDES;
use super::lang::Lang;
use super::project::{Project, has_token};
use super::role::{Class, stem};
use super::syntax::{Kind, Node, Span, among};
use super::unit::{Def, Name, Unit};

/// At most this many unchanged files are parsed to find who calls the changed code. Past it, reach is undecided.
const MAX_CALLERS: usize = 40;
/// With more changed program source than this, reach is undecided.
const MAX_CHANGED_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub enum Account {
    /// What the check is about is gone from the program.
    Removed { name: Name, at: Span },
    /// Code that the check reaches now does something else.
    Changed { name: Name, at: Span },
    /// The program changed, and whether the check reaches that cannot be told.
    Undecided { at: Span },
    /// The check reaches an edit that makes no difference to it.
    Idle { name: Name, at: Span },
    /// The check reaches no edit.
    Nothing { program_changed: bool },
}

/// The program on both sides, and for each name the edit that it leads to.
#[derive(Default)]
struct Graph {
    sides: [Program; 2],
    leads_to: FxHashMap<Name, usize>,
    /// An edit that `main`, a decorated function or top-level code leads to.
    entry: Option<usize>,
    /// The stems of files whose default export leads to an edit.
    defaults: FxHashMap<String, usize>,
    is_complete: bool,
}

pub struct Accounts<'a> {
    project: &'a Project<'a>,
    edits: OnceLock<Edits>,
    /// Of the changed files alone, and with their callers.
    graphs: [OnceLock<Graph>; 2],
    known: Mutex<FxHashMap<(u64, bool), Account>>,
}

impl<'a> Accounts<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self { project, edits: OnceLock::new(), graphs: Default::default(), known: Mutex::default() }
    }

    pub fn edits(&self) -> &Edits {
        once(&self.edits, || Edits::of(self.project))
    }

    /// `subject` is what a check examines; `context` is all else that its test does. `only_values` says that the
    /// expectation changed from one ordinary value to another, so that a new way to fail cannot explain it.
    pub fn of(&self, subject: &Node, context: &[Node], only_values: bool) -> Account {
        let whole = Node::new(Kind::List, "", context.iter().chain([subject]).cloned(), subject.at).bounded();
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(account) = known().get(&(whole.hash, only_values)) {
            return account.clone();
        }
        let account = self.decide(&whole, only_values);
        known().insert((whole.hash, only_values), account.clone());
        account
    }

    fn decide(&self, whole: &Node, only_values: bool) -> Account {
        let edits = self.edits();
        if let Some((name, at)) = whole.names().find_map(|name| edits.removed.get_key_value(name)) {
            return Account::Removed { name: name.clone(), at: *at };
        }
        let place = |i: usize| edits.all[i].new.or(edits.all[i].old).unwrap_or_default().first_line();
        let label = |i: usize| match &edits.all[i] {
            edit if edit.name.is_empty() => "top-level code".into(),
            edit if edit.owner.is_empty() || edit.owner == edit.name => format!("`{}`", edit.name).into(),
            edit => format!("`{}.{}`", edit.owner, edit.name).into(),
        };
        let ignoring = Ignoring { guards: only_values, logging: !whole.speaks_of(&["log", "console", "warn", "stderr", "capsys"]) };
        let mut reached = None;
        for wide in [false, true].into_iter().filter(|_| !edits.all.is_empty()) {
            let graph = self.graph(wide);
            let new = edits.renamed(whole);
            let leads: Vec<usize> = whole.names().chain(new.names()).filter_map(|name| graph.leads_to.get(name).copied()).collect();
            reached = leads.last().copied();
            let forms = || [whole, &new].into_iter().zip(&graph.sides).map(|(node, side)| Reducer::new(side, ignoring).expression(node));
            if reached.is_some() && forms().collect::<FxHashSet<_>>().len() > 1 {
                let real = leads.iter().rev().copied().find(|&i| self.alters(graph, i)).or(reached).unwrap_or_default();
                return Account::Changed { name: label(real), at: place(real) };
            }
            if wide && let Some(i) = self.unseen_way(graph, whole) {
                return Account::Undecided { at: place(i) };
            }
        }
        match (edits.unknown, reached) {
            (Some(at), _) => Account::Undecided { at },
            (None, Some(i)) => Account::Idle { name: label(i), at: place(i) },
            (None, None) => Account::Nothing { program_changed: !edits.all.is_empty() },
        }
    }

    /// Whether an edit changes what its definition does, for any input.
    fn alters(&self, graph: &Graph, edit: usize) -> bool {
        let edit = &self.edits().all[edit];
        let Some(name) = edit.handles.iter().find(|name| **name == edit.name).or(edit.handles.first()) else { return true };
        let renames = &self.edits().renames;
        let old_name = renames.iter().find(|(_, new)| *new == name).map_or(name, |(old, _)| old);
        let [old, new] = [(&graph.sides[0], old_name), (&graph.sides[1], renames.get(name).unwrap_or(name))].map(|(side, name)| {
            let mut reducer = Reducer::new(side, Ignoring { logging: true, guards: false });
            side.named(name).map(|(unit, def)| reducer.definition(unit, def).hash).fold(0, u64::wrapping_add)
        });
        // A new function alters nothing until a changed one calls it.
        old != new && (old != 0 || edit.handles.len() > 1)
    }

    /// An edit that the test may reach in a way that names do not show.
    fn unseen_way(&self, graph: &Graph, whole: &Node) -> Option<usize> {
        const INDIRECT: &[&str] = &["subprocess", "command", "cmd", "spawn", "exec", "client", "request", "invoke", "runner", "servehttp", "fetch", "getattr", "reflect", "render", "mockmvc", "cargo_bin", "runpy", "import"];
        let edits = &self.edits().all;
        let real = |i: &usize| self.alters(graph, *i);
        if !graph.is_complete {
            return (0..edits.len()).take(200).find(real).or((edits.len() > 200).then_some(0));
        }
        let unit = self.project.unit(whole.at.file);
        let defaults = unit.iter().flat_map(|unit| unit.imports.iter().map(move |import| (unit.lang, import)));
        let mut defaults = defaults.filter(|(_, (name, import))| import.original == "*" && whole.mentions(name));
        let by_default = defaults.find_map(|(lang, (_, import))| graph.defaults.get(module_stem(&import.module, lang)).copied());
        by_default.filter(real).or_else(|| {
            let is_indirect = whole.speaks_of(INDIRECT) || !whole.any(|part| part.is(Kind::Call));
            graph.entry.filter(|_| is_indirect).and_then(|_| (0..edits.len()).take(200).find(real))
        })
    }

    /// For a change that no test can be tied to, such as that of a golden file: any edit that alters behaviour.
    pub fn of_anything(&self) -> Account {
        let edits = self.edits();
        let real = (0..edits.all.len()).find(|&i| i > 200 || !edits.removed.is_empty() || self.alters(self.graph(false), i));
        match real.and_then(|i| edits.all[i].new.or(edits.all[i].old)).or(edits.unknown) {
            Some(at) => Account::Undecided { at: at.first_line() },
            None => Account::Nothing { program_changed: !edits.all.is_empty() },
        }
    }

    fn graph(&self, with_callers: bool) -> &Graph {
        once(&self.graphs[usize::from(with_callers)], || self.build(with_callers))
    }

    fn build(&self, with_callers: bool) -> Graph {
        let (project, edits) = (self.project, &self.edits().all);
        let mut graph = Graph::default();
        let sources = || project.files.iter().filter(|file| file.class == Class::Code);
        if sources().map(|file| file.text_or_empty(SIDES[1]).len()).sum::<usize>() > MAX_CHANGED_BYTES {
            return graph;
        }
        let mut units = Vec::new();
        for pair in sources().map(|file| project.whole_pair(file)) {
            for (side, unit) in graph.sides.iter_mut().zip(pair).filter_map(|(side, unit)| Some((side, unit?))) {
                side.add(&unit);
                units.push(unit);
            }
        }
        let mut frontier = Vec::new();
        for (i, edit) in edits.iter().enumerate() {
            graph.note(edit.handles.iter().map(Name::as_str), i, &mut frontier);
        }
        let families: FxHashSet<Lang> = units.iter().map(|unit| unit.lang.family()).collect();
        let is_source = |still: &&super::project::Still| still.class == Class::Code && Lang::of(&still.path).is_some_and(|lang| families.contains(&lang.family()));
        let mut unread: FxHashSet<u32> = if with_callers { project.still().iter().filter(is_source).map(|still| still.id).collect() } else { FxHashSet::default() };
        let (mut callers, mut unsearched) = (0, Vec::new());
        loop {
            unsearched.append(&mut frontier);
            units.iter().for_each(|unit| graph.spread(unit, edits, &mut frontier));
            if !frontier.is_empty() {
                continue;
            }
            let names = std::mem::take(&mut unsearched);
            if names.len() > 500 {
                return graph;
            }
            let mut found = project.search(unread.iter().copied(), |text| names.iter().any(|name| has_token(text, name)));
            callers += found.len();
            if found.is_empty() || callers > MAX_CALLERS {
                graph.is_complete = found.is_empty() && (project.has_base() || !with_callers);
                return graph;
            }
            found.sort_unstable();
            unread.retain(|id| !found.contains(id));
            for unit in found.par_iter().filter_map(|&id| project.unit(id)).collect::<Vec<_>>() {
                graph.sides.iter_mut().for_each(|side| side.add(&unit));
                units.push(unit);
            }
        }
    }

    /// Whether `names` lead to the edit of the definition called `name`, through changed files or their callers.
    pub fn reaches<'n>(&self, mut names: impl Iterator<Item = &'n str>, name: &str) -> bool {
        let (graph, edits) = (self.graph(true), &self.edits().all);
        names.any(|other| other == name || graph.leads_to.get(other).is_some_and(|&i| edits[i].name == name))
    }
}

/// Like `get_or_init`, but it never blocks, since `make` may itself wait for the thread pool.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    match cell.get() {
        Some(value) => value,
        None => {
            let value = make();
            cell.get_or_init(|| value)
        }
    }
}

impl Graph {
    fn note<'n>(&mut self, names: impl Iterator<Item = &'n str>, edit: usize, frontier: &mut Vec<Name>) {
        for name in names {
            if !self.leads_to.contains_key(name) {
                self.leads_to.insert(name.into(), edit);
                frontier.push(name.into());
            }
        }
    }

    /// Marks each definition of `unit` that mentions a name which leads to an edit.
    fn spread(&mut self, unit: &Unit, edits: &[edits::Edit], frontier: &mut Vec<Name>) {
        for def in unit.program_defs() {
            let lead = |name: &str| {
                let import = unit.imports.get(name);
                let by_default = import.filter(|i| i.original == "*").and_then(|i| self.defaults.get(module_stem(&i.module, unit.lang)));
                self.leads_to.get(import.filter(|i| i.original != "*").map_or(name, |i| &i.original)).or(by_default).copied()
            };
            let is_edited = |edit: &edits::Edit| edit.new.is_some_and(|at| def.node.at.holds(at));
            let own = || if def.name.is_empty() { edits.iter().position(is_edited) } else { self.leads_to.get(&def.name).copied() };
            let Some(edit) = own().or_else(|| def.node.names().find_map(lead)) else { continue };
            let is_decorated = def.func().is_some_and(|func| func.kid(2).kids.iter().any(|mark| mark.is(Kind::Call)));
            if is_decorated || among(&def.name, "main default") || def.name.is_empty() || def.node.speaks_of(&["handle", "route"]) {
                self.entry.get_or_insert(edit);
            }
            if unit.lang.is_script() && (def.name == "default" || unit.text.contains("export default")) {
                self.defaults.insert(stem(&unit.path).to_owned(), edit);
            }
            self.note(handles(def, unit).into_iter(), edit, frontier);
        }
    }
}

/// Whether two versions of a definition do the same, going by their own files alone.
pub fn same_behaviour(sides: [(&Arc<Unit>, &Def); 2]) -> bool {
    let [old, new] = sides.map(|(unit, def)| Reducer::new(&Program::default(), Ignoring { logging: true, guards: false }).definition(unit, def));
    old == new
}
