//! Asks what, in the program, accounts for a change to a check.

mod behaviour;
mod builtins;
mod edits;
mod graph;
mod program;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use self::behaviour::{Ignoring, Reducer};
pub use self::builtins::{is_logging, is_pure};
pub use self::edits::Edits;
use self::graph::Graph;
use self::program::Program;
use super::checks::module_stem;
use super::project::Project;
use super::syntax::{Kind, Node, Span, among};
use super::unit::{Def, Name, Unit};

/// This many checks are followed into the program with their own inputs. For the rest, reaching a change is enough.
const MAX_FOLLOWED: usize = 200;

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
        let follows = known().len() < MAX_FOLLOWED;
        let account = self.decide(&whole, only_values, follows);
        known().insert((whole.hash, only_values), account.clone());
        account
    }

    /// The removal of something that `node` names.
    pub fn removal(&self, node: &Node) -> Option<Account> {
        // Every language's own types have methods of these names.
        let is_common = |name: &str| {
            among(name, "iter len new get set add map filter from default clone size length value name keys next")
        };
        let (name, at) =
            node.names().filter(|name| !is_common(name)).find_map(|name| self.edits().removed.get_key_value(name))?;
        Some(Account::Removed { name: name.clone(), at: *at })
    }

    fn decide(&self, whole: &Node, only_values: bool, follows: bool) -> Account {
        let edits = self.edits();
        if let Some(account) = self.removal(whole) {
            return account;
        }
        let place = |i: usize| edits.all[i].new.or(edits.all[i].old).unwrap_or_default().first_line();
        let label = |i: usize| match &edits.all[i] {
            edit if edit.name.is_empty() => "top-level code".into(),
            edit if edit.owner.is_empty() || edit.owner == edit.name => format!("`{}`", edit.name).into(),
            edit => format!("`{}.{}`", edit.owner, edit.name).into(),
        };
        let ignoring = Ignoring {
            guards: only_values,
            logging: !whole.speaks_of(&["log", "console", "warn", "stderr", "capsys"]),
        };
        let mut reached = None;
        for wide in [false, true].into_iter().filter(|_| !edits.all.is_empty()) {
            let graph = self.graph(wide);
            let new = edits.renamed(whole);
            let lead = |names: &FxHashMap<Name, usize>| {
                whole.names().chain(new.names()).filter_map(|name| names.get(name).copied()).last()
            };
            let real = lead(&graph.altered.names);
            reached = real.or(lead(&graph.edited.names));
            let mut reducers = graph.sides.each_ref().map(|side| Reducer::new(side, ignoring));
            let mut differs = || reducers[0].expression(whole) != reducers[1].expression(&new);
            // Logging, and code that is new, can differ where no definition is altered.
            let may_differ = real.or(reached.filter(|_| follows));
            if let Some(i) = may_differ
                .filter(|_| !follows || differs() && (real.is_some() || !ignoring.logging || is_new_here(edits, whole)))
            {
                return Account::Changed { name: label(i), at: place(i) };
            }
            // That an edit makes no difference is said only of one that was followed.
            if let Some(i) =
                real.filter(|&i| wide && !reducers.iter().any(|reducer| reducer.followed.contains(&edits.all[i].name)))
            {
                return Account::Undecided { at: place(i) };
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

    /// An edit that the test may reach in a way that names do not show.
    fn unseen_way(&self, graph: &Graph, whole: &Node) -> Option<usize> {
        const INDIRECT: &[&str] = &[
            "subprocess",
            "command",
            "cmd",
            "spawn",
            "exec",
            "client",
            "request",
            "invoke",
            "runner",
            "servehttp",
            "fetch",
            "getattr",
            "reflect",
            "render",
            "mockmvc",
            "cargo_bin",
            "runpy",
            "import",
        ];
        if !graph.is_complete {
            return graph.first_real;
        }
        let unit = self.project.unit(whole.at.file);
        let defaults = unit.iter().flat_map(|unit| unit.imports.iter().map(move |import| (unit.lang, import)));
        let mut defaults = defaults.filter(|(_, (name, import))| import.original == "*" && whole.mentions(name));
        let by_default = defaults
            .find_map(|(lang, (_, import))| graph.altered.defaults.get(module_stem(&import.module, lang)).copied());
        let is_indirect = || whole.speaks_of(INDIRECT) || !whole.any(|part| part.is(Kind::Call));
        by_default.or(graph.altered.entry.filter(|_| is_indirect()))
    }

    /// For a change that no test can be tied to, such as that of a golden file: any edit that alters behaviour.
    pub fn of_anything(&self) -> Account {
        let edits = self.edits();
        let real = (!edits.all.is_empty()).then(|| self.graph(false).first_real).flatten();
        match real.and_then(|i| edits.all[i].new.or(edits.all[i].old)).or(edits.unknown) {
            Some(at) => Account::Undecided { at: at.first_line() },
            None => Account::Nothing { program_changed: !edits.all.is_empty() },
        }
    }

    fn graph(&self, with_callers: bool) -> &Graph {
        once(&self.graphs[usize::from(with_callers)], || Graph::of(self.project, self.edits(), with_callers))
    }

    /// Whether `names` lead to the edit of the definition called `name`, through changed files or their callers.
    pub fn reaches<'n>(&self, mut names: impl Iterator<Item = &'n str>, name: &str) -> bool {
        let (graph, edits) = (self.graph(true), &self.edits().all);
        names.any(|other| {
            other == name || graph.is_complete && graph.edited.names.get(other).is_some_and(|&i| edits[i].name == name)
        })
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

/// Whether a test names something that the program has only now.
fn is_new_here(edits: &Edits, whole: &Node) -> bool {
    edits.all.iter().any(|edit| edit.old.is_none() && whole.mentions(&edit.name))
}

/// Whether two versions of a definition do the same, going by their own files alone.
pub fn same_behaviour(sides: [(&Arc<Unit>, &Def); 2]) -> bool {
    let [old, new] = sides.map(|(unit, def)| {
        Reducer::new(&Program::default(), Ignoring { logging: true, guards: false }).definition(unit, def)
    });
    old == new
}
