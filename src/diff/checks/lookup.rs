//! Finds the helper, fixture or constant that a name in a test stands for.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::diff::file::Side;
use crate::diff::lang::Lang;
use crate::diff::project::{Project, has_token};
use crate::diff::role::{file_name, folder, module_name, stem};
use crate::diff::syntax::{Kind, among, is_capitalised};
use crate::diff::unit::{Def, Name, Unit};

/// A definition in the measure, with its file.
pub type Found = (Arc<Unit>, Def);
/// The file that asks, the owner and the name.
type Query = (u32, Name, Name);

/// Imports are followed through this many files.
const MAX_HOPS: usize = 3;

/// Looks in the test's own file, then in the other files of the measure.
pub struct Lookup<'a> {
    project: &'a Project<'a>,
    side: Side,
    elsewhere: RefCell<FxHashMap<Query, Rc<[Found]>>>,
}

impl<'a> Lookup<'a> {
    pub fn new(project: &'a Project<'a>, side: Side) -> Self {
        Self { project, side, elsewhere: RefCell::default() }
    }

    /// The definitions of `name`, or of `owner.name` where `owner` is a module or a class.
    pub fn find(&self, unit: &Arc<Unit>, owner: &str, name: &str) -> Vec<Found> {
        let own = defined(unit, owner, name);
        if !own.is_empty() || unit.named(name).next().is_some() && owner.is_empty() {
            return own;
        }
        let key = (unit.root.at.file, owner.into(), name.into());
        if let Some(known) = self.elsewhere.borrow().get(&key) {
            return known.to_vec();
        }
        let found = self.beyond(unit, owner, name, 0);
        self.elsewhere.borrow_mut().insert(key, found.as_slice().into());
        found
    }

    /// The methods of this name that classes of the measure have, in the test's file or in one that it imports.
    pub fn methods(&self, unit: &Arc<Unit>, name: &str) -> Vec<Found> {
        let key = (unit.root.at.file, ".".into(), Name::default());
        let known = self.elsewhere.borrow().get(&key).cloned();
        let all = known.unwrap_or_else(|| {
            let declared = unit.defs.iter().filter(|def| def.node.is(Kind::Module)).map(|def| def.name.as_str());
            let imported = unit.imports.values().flat_map(|import| [import.module.as_str(), &import.original]);
            let modules: Vec<&str> = imported.chain(declared).filter(|_| unit.is_measure).collect();
            let classes = unit
                .text
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| unit.lang == Lang::Java && is_capitalised(word));
            let mut stems: Vec<&str> =
                modules.iter().map(|module| module_stem(module, unit.lang)).chain(classes).collect();
            stems.sort_unstable();
            stems.dedup();
            let is_beside = |path: &str| unit.lang == Lang::Java && folder(path) == folder(&unit.path);
            let files = self.project.support(self.side, &stems).filter(|(_, path)| {
                Lang::of(path) == Some(unit.lang)
                    && *path != unit.path
                    && (is_beside(path) || modules.iter().any(|module| names_file(module, path, unit)))
            });
            let units: Vec<Arc<Unit>> =
                files.take(8).filter_map(|(id, _)| self.project.unit(id)).chain([unit.clone()]).collect();
            let methods = units.iter().flat_map(|unit| unit.defs.iter().map(move |def| (unit, def)));
            let methods = methods.filter(|(_, def)| def.is_measure && def.node.is(Kind::Func) && !def.owner.is_empty());
            let all: Rc<[Found]> = methods.map(|(unit, def)| (unit.clone(), def.clone())).collect();
            self.elsewhere.borrow_mut().insert(key, all.clone());
            all
        });
        all.iter().filter(|(_, def)| def.name == name).cloned().collect()
    }

    fn beyond(&self, unit: &Unit, owner: &str, name: &str, hops: usize) -> Vec<Found> {
        let import = unit.imports.get(if owner.is_empty() { name } else { owner });
        let name =
            import.filter(|import| owner.is_empty() && import.original != "*").map_or(name, |import| &import.original);
        let mut modules: Vec<&str> = Vec::new();
        match import {
            Some(import) if owner.is_empty() || import.original == "*" => modules.push(&import.module),
            Some(import) => modules.extend([import.original.as_str(), &import.module]),
            None if owner.is_empty() => {
                modules.extend(unit.wildcards.iter().map(Name::as_str));
                // A Java class of the same package needs no import.
                modules.extend((unit.lang == Lang::Java && is_capitalised(name)).then_some(name));
            }
            None => modules.push(owner),
        }
        let here = folder(&unit.path);
        let is_near = |path: &str| match unit.lang {
            _ if import.is_some() || !owner.is_empty() => false,
            Lang::Python => file_name(path) == "conftest.py" && here.starts_with(folder(path)),
            Lang::Go => folder(path) == here,
            Lang::Rust => here.starts_with(folder(path)) && among(stem(path), "macros util utils common"),
            _ => false,
        };
        let is_candidate = |path: &str| {
            Lang::of(path).is_some_and(|lang| lang.family() == unit.lang.family())
                && path != unit.path
                && (is_near(path) || modules.iter().any(|module| names_file(module, path, unit)))
        };
        let mut stems: Vec<&str> = modules.iter().map(|module| module_stem(module, unit.lang)).collect();
        stems.extend([
            "conftest",
            "macros",
            "util",
            "utils",
            "common",
            if unit.lang == Lang::Go { file_name(here) } else { "" },
        ]);
        stems.sort_unstable();
        stems.dedup();
        let mut files: Vec<(u32, &str)> =
            self.project.support(self.side, &stems).filter(|(_, path)| is_candidate(path)).collect();
        files.sort_by_key(|(_, path)| {
            std::cmp::Reverse(path.bytes().zip(unit.path.bytes()).take_while(|(a, b)| a == b).count())
        });
        let declares = |text: &str| {
            unit.lang != Lang::Go
                || ["func ", "var ", "const ", "type ", "\n\t"]
                    .iter()
                    .any(|lead| has_token(text, &format!("{lead}{name}")))
        };
        for id in self.project.search(files.iter().map(|file| file.0), |text| has_token(text, name) && declares(text)) {
            let Some(other) = self.project.unit(id) else { continue };
            let mut found = defined(&other, "", name);
            if found.is_empty() && hops < MAX_HOPS && other.imports.contains_key(name) {
                found = self.beyond(&other, "", name, hops + 1);
            }
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }
}

fn defined(unit: &Arc<Unit>, owner: &str, name: &str) -> Vec<Found> {
    let fits = |def: &&Def| def.is_measure && (owner.is_empty() || def.owner == owner);
    unit.named(name).filter(fits).map(|def| (unit.clone(), def.clone())).collect()
}

/// The last part of a module's name, as any of the languages write it.
pub fn module_stem(module: &str, lang: Lang) -> &str {
    if lang.is_script() || lang == Lang::Go {
        stem(module.trim_end_matches("/index"))
    } else {
        module.rsplit('.').next().unwrap_or(module)
    }
}

/// Whether an import of `module` may mean the file at `path`. Aliases and workspaces rewrite only a module's start.
fn names_file(module: &str, path: &str, from: &Unit) -> bool {
    let wanted = module_stem(module, from.lang);
    let is_test_itself = file_name(path).contains(".test.") || file_name(path).contains(".spec.");
    !is_test_itself && wanted == module_name(path)
}
