//! Which names lead to the change's edits: through the changed files and, where asked, through their callers.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::behaviour::{Ignoring, Reducer};
use super::edits::{Edit, Edits};
use super::program::{Program, handles};
use crate::diff::checks::module_stem;
use crate::diff::file::Side;
use crate::diff::lang::Lang;
use crate::diff::project::{Project, Still, has_token};
use crate::diff::role::{Class, stem};
use crate::diff::syntax::{Kind, Node, Span, among};
use crate::diff::unit::{Def, Name, Unit};

/// At most this many unchanged files are parsed to find who calls the changed code. Past it, reach is undecided.
const MAX_CALLERS: usize = 40;
/// With more changed program source than this, or more names to look for at once, reach is undecided.
const MAX_CHANGED_BYTES: usize = 3 << 20;
const MAX_NAMES: usize = 300;

/// Names, each with the index of an edit that it leads to.
#[derive(Default)]
pub struct Reach {
    pub names: FxHashMap<Name, usize>,
    /// An edit that `main`, a decorated function or top-level code leads to.
    pub entry: Option<usize>,
    /// The stems of files whose default export leads to an edit.
    pub defaults: FxHashMap<String, usize>,
}

#[derive(Default)]
pub struct Graph {
    pub sides: [Program; 2],
    /// To any edit.
    pub edited: Reach,
    /// To an edit that changes what its definition does.
    pub altered: Reach,
    /// The first such edit.
    pub first_real: Option<usize>,
    /// Whether every caller was found.
    pub is_complete: bool,
}

impl Graph {
    pub fn of(project: &Project, edits: &Edits, with_callers: bool) -> Self {
        let mut graph = Self::default();
        let sources = || project.files.iter().filter(|file| file.class == Class::Code);
        if sources().map(|file| file.text_or_empty(Side::New).len()).sum::<usize>() > MAX_CHANGED_BYTES {
            return Self { first_real: Some(0), ..graph };
        }
        let mut units = Vec::new();
        for pair in sources().map(|file| project.whole_pair(file)) {
            for (side, unit) in graph.sides.iter_mut().zip(pair).filter_map(|(side, unit)| Some((side, unit?))) {
                side.add(&unit);
                units.push(unit);
            }
        }
        graph.sides[0].renames.clone_from(&edits.renames);
        let real: Vec<usize> =
            (0..edits.all.len()).into_par_iter().filter(|&i| graph.alters(edits, &edits.all[i])).collect();
        graph.first_real = real.first().copied();
        graph.edited.start(edits, 0..edits.all.len(), &units);
        graph.altered.start(edits, real.into_iter(), &units);
        graph.is_complete = with_callers && graph.add_callers(project, units) && project.has_base();
        for (side, program) in graph.sides.iter_mut().enumerate() {
            let mark = |name: &Name| (name.clone(), Node::leaf(Kind::Other, format!("{name} {side}"), Span::default()));
            program.altered = graph.altered.names.keys().map(mark).collect();
        }
        graph
    }

    /// Whether an edit changes what its definition does, for some input.
    fn alters(&self, edits: &Edits, edit: &Edit) -> bool {
        let old_name = edits.renames.iter().find(|(_, new)| **new == edit.name).map_or(&edit.name, |(old, _)| old);
        let names = [old_name, edits.renames.get(&edit.name).unwrap_or(&edit.name)];
        let [old, new] = [0, 1].map(|side| {
            let mut reducer = Reducer::new(&self.sides[side], Ignoring { logging: true, guards: false });
            let namesakes = self.sides[side].named(names[side]).filter(|(_, def)| def.name == *names[side]);
            namesakes.map(|(unit, def)| reducer.definition(unit, def).hash).reduce(u64::wrapping_add)
        });
        // A new function or value alters nothing until changed code uses it, unless it runs unnamed or overrides.
        edit.name.is_empty() || old != new && (old.is_some() || edit.acts_unnamed)
    }

    /// Reads the unchanged files that call altered code, and theirs in turn. False if they are too many.
    fn add_callers(&mut self, project: &Project, mut units: Vec<Arc<Unit>>) -> bool {
        let families: FxHashSet<Lang> = units.iter().map(|unit| unit.lang.family()).collect();
        let is_source = |still: &&Still| {
            still.class == Class::Code && Lang::of(&still.path).is_some_and(|lang| families.contains(&lang.family()))
        };
        let mut unread: Vec<u32> = if self.first_real.is_some() {
            project.still().iter().filter(is_source).map(|still| still.id).collect()
        } else {
            Vec::new()
        };
        let (mut callers, mut searched) = (0, FxHashSet::default());
        loop {
            let known =
                self.altered.names.keys().map(Name::as_str).chain(self.altered.defaults.keys().map(String::as_str));
            let names: Vec<String> = known.map(str::to_owned).filter(|name| searched.insert(name.clone())).collect();
            if names.len() > MAX_NAMES {
                return unread.is_empty();
            }
            let found = project.search(unread.iter().copied(), |text| names.iter().any(|name| has_token(text, name)));
            callers += found.len();
            if found.is_empty() || callers > MAX_CALLERS {
                return found.is_empty();
            }
            unread.retain(|id| !found.contains(id));
            for unit in found.par_iter().filter_map(|&id| project.unit(id)).collect::<Vec<_>>() {
                self.sides.iter_mut().for_each(|side| side.add(&unit));
                units.push(unit);
            }
            self.edited.spread(&units);
            self.altered.spread(&units);
        }
    }
}

impl Reach {
    fn start(&mut self, edits: &Edits, chosen: impl Iterator<Item = usize>, units: &[Arc<Unit>]) {
        for i in chosen {
            for name in &edits.all[i].handles {
                self.names.entry(name.clone()).or_insert(i);
            }
            self.entry = self.entry.or(edits.all[i].name.is_empty().then_some(i));
        }
        self.spread(units);
    }

    /// Adds each definition that mentions a name which leads to an edit, until there are no more.
    fn spread(&mut self, units: &[Arc<Unit>]) {
        let mut waiting: Vec<(&Unit, &Def)> =
            units.iter().flat_map(|unit| unit.program_defs().map(|def| (&**unit, def))).collect();
        loop {
            let count = waiting.len();
            // A module may hand a name on under another.
            for (local, import) in
                units.iter().flat_map(|unit| &unit.imports).filter(|(local, import)| **local != import.original)
            {
                if let Some(&edit) = self.names.get(&import.original) {
                    self.names.entry(local.clone()).or_insert(edit);
                }
            }
            waiting.retain(|(unit, def)| !self.take(unit, def));
            if waiting.len() == count {
                return;
            }
        }
    }

    fn take(&mut self, unit: &Unit, def: &Def) -> bool {
        let lead = |name: &str| match unit.imports.get(name) {
            Some(import) if import.original == "*" => {
                self.defaults.get(module_stem(&import.module, unit.lang)).or(self.names.get(name))
            }
            Some(import) => self.names.get(&import.original),
            None => self.names.get(name),
        };
        let Some(&edit) = self.names.get(&def.name).or_else(|| def.node.names().find_map(lead)) else { return false };
        let is_decorated = def.func().is_some_and(|func| func.kid(2).kids.iter().any(|mark| mark.is(Kind::Call)));
        if is_decorated
            || among(&def.name, "main default")
            || def.name.is_empty()
            || def.node.speaks_of(&["handle", "route"])
        {
            self.entry.get_or_insert(edit);
        }
        if unit.lang.is_script() && (def.name == "default" || unit.text.contains("export default")) {
            self.defaults.insert(stem(&unit.path).to_owned(), edit);
        }
        for name in handles(def, unit) {
            self.names.entry(name.into()).or_insert(edit);
        }
        true
    }
}
