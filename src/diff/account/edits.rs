//! What a change does to the program's definitions.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::program::handles;
use crate::diff::file::{File, Side};
use crate::diff::project::{Project, has_token};
use crate::diff::role::{Class, file_name, folder, is_foreign_code, stem};
use crate::diff::syntax::{Kind, Node, Span, hash_of};
use crate::diff::unit::{Def, Name, Unit, changed_defs};

/// A definition that was added, removed or modified.
pub struct Edit {
    pub name: Name,
    pub owner: Name,
    /// The names that lead to it.
    pub handles: Vec<Name>,
    pub old: Option<Span>,
    pub new: Option<Span>,
    /// Whether it takes effect without a caller naming it anew: an operator, an override, a field with a value.
    pub acts_unnamed: bool,
    /// Of the definition without its name; the new one's where there is one.
    shape: u64,
}

#[derive(Default)]
pub struct Edits {
    pub all: Vec<Edit>,
    /// From old names to new ones.
    pub renames: FxHashMap<Name, Name>,
    /// Definitions that are gone under any name.
    pub removed: FxHashMap<Name, Span>,
    /// A change that may alter behaviour, in a file that we cannot follow.
    pub unknown: Option<Span>,
}

fn shape(def: &Def) -> u64 {
    let anonymous = def
        .node
        .rewrite(&mut |node| if node.text == def.name && !node.is_scalar() { node.with_text("") } else { node });
    // Parameters and locals are often renamed along with their function.
    let parts: Vec<_> = anonymous
        .walk()
        .map(|part| (part.kind, (!matches!(part.kind, Kind::Name | Kind::Param)).then_some(&part.text)))
        .collect();
    hash_of((parts, def.node.size <= 4 && !def.node.is(Kind::Func) && def.owner.is_empty()))
}

impl Edits {
    pub fn of(project: &Project) -> Self {
        let sources = project.files.par_iter().filter(|file| file.class == Class::Code);
        let all: Vec<Edit> = sources.flat_map_iter(|file| in_file(project, file)).collect();
        let mut edits =
            Self { unknown: project.files.par_iter().find_map_first(|file| unknown(project, file)), ..Self::default() };
        let present: FxHashSet<&Name> = all.iter().filter(|edit| edit.new.is_some()).map(|edit| &edit.name).collect();
        let mut added: FxHashMap<u64, Vec<&Edit>> = FxHashMap::default();
        all.iter()
            .rev()
            .filter(|edit| edit.old.is_none())
            .for_each(|edit| added.entry(edit.shape).or_default().push(edit));
        for edit in
            all.iter().filter(|edit| edit.new.is_none() && !edit.name.is_empty() && !present.contains(&edit.name))
        {
            match added.get_mut(&edit.shape).and_then(Vec::pop) {
                Some(successor) => drop(edits.renames.insert(edit.name.clone(), successor.name.clone())),
                None => edits.removed.extend(edit.old.map(|at| (edit.name.clone(), at.first_line()))),
            }
        }
        // An overload, or a method of another class, may keep the name alive.
        edits.removed.retain(|name, at| {
            let unit = project.unit(at.file + 1);
            !unit.is_some_and(|unit| unit.named(name).next().is_some() || unit.imports.contains_key(name))
        });
        Self { all, ..edits }
    }

    /// `node`, with the names that the change renames.
    pub fn renamed(&self, node: &Node) -> Node {
        if self.renames.is_empty() {
            return node.clone();
        }
        node.rewrite(&mut |part| match self.renames.get(&part.text) {
            Some(name) if matches!(part.kind, Kind::Name | Kind::Attr | Kind::Record | Kind::Keyword) => {
                part.with_text(name)
            }
            _ => part,
        })
    }
}

fn in_file(project: &Project, file: &File) -> Vec<Edit> {
    let imports = |unit: &Option<Arc<Unit>>| {
        unit.iter()
            .flat_map(|unit| &unit.imports)
            .map(|(name, i)| hash_of((name, &i.module, &i.original)))
            .fold(0, u64::wrapping_add)
    };
    let pair = project.pair(file);
    let [before, after] = if imports(&pair[0]) == imports(&pair[1]) { pair } else { project.whole_pair(file) };
    let mut pairs = changed_defs(before.as_deref(), after.as_deref());
    if let (Some(before), Some(after)) = (&before, &after) {
        // A definition also changes when a name in it is now imported from elsewhere.
        let moved = |name: &str| {
            before.imports.get(name).map(|i| (&i.module, &i.original))
                != after.imports.get(name).map(|i| (&i.module, &i.original))
        };
        let listed: FxHashSet<Span> = pairs.iter().filter_map(|(_, new)| Some(new.as_ref()?.node.at)).collect();
        if after.imports.keys().chain(before.imports.keys()).any(|name| moved(name)) {
            let users =
                after.program_defs().filter(|def| !listed.contains(&def.node.at) && def.node.names().any(moved));
            pairs.extend(users.map(|def| (before.named(&def.name).find(|old| old.node == def.node), Some(def))));
        }
    }
    let edit = |(old, new): (Option<&Def>, Option<&Def>)| {
        let (def, unit) = new.zip(after.as_ref()).or(old.zip(before.as_ref())).filter(|(def, _)| !def.is_measure)?;
        let first_change = |def: &Def| {
            file.hunk_within(Side::New, def.node.at)
                .map(|hunk| (hunk[1].start + 1).clamp(def.node.at.line, def.node.at.end))
        };
        Some(Edit {
            name: def.name.clone(),
            owner: def.owner.clone(),
            handles: handles(def, unit).into_iter().map(Name::from).collect(),
            old: old.map(|def| def.node.at),
            new: new.map(|def| file.at(Side::New, first_change(def).unwrap_or(def.node.at.line))),
            acts_unnamed: def.func().is_some_and(|func| {
                def.is_implicit
                    || def.name == "init"
                    || func.kid(2).kids.iter().any(|mark| mark.is(Kind::Call) || mark.text == "Override")
            }) || def.func().is_some()
                && !def.owner.is_empty()
                && unit.named(&def.owner).any(|class| !class.node.kid(0).kids.is_empty())
                && !def.name.starts_with('_')
                && !def.node.kid(2).mentions("private")
                && !has_token(&file.text_or_empty(Side::New).replacen(def.name.as_str(), "", 1), &def.name),
            shape: shape(def),
        })
    };
    pairs.into_iter().filter_map(edit).collect()
}

fn unknown(project: &Project, file: &File) -> Option<Span> {
    let side = if file.content(Side::New).is_some() { Side::New } else { Side::Old };
    let path = file.path(side);
    let lines =
        || file.changed_lines(Side::Old).into_iter().chain(file.changed_lines(Side::New)).map(|(_, line)| line.trim());
    let is_unparsed =
        |unit: &Option<Arc<Unit>>| unit.iter().flat_map(|unit| &unit.errors).any(|at| project.touches(*at));
    let matters = match file.class {
        Class::Lock => true,
        Class::Manifest => lines().any(is_dependency),
        Class::Code if is_foreign_code(path) => {
            file.unreadable().is_some() || lines().any(|line| !line.is_empty() && !line.starts_with("//"))
        }
        Class::Code => file.unreadable().is_some() || project.pair(file).iter().any(is_unparsed),
        // A resource matters if the program names it or its folder.
        Class::Resource | Class::Script => {
            let names =
                [file_name(path), file_name(folder(path)), if path.ends_with(".properties") { stem(path) } else { "" }];
            let sources = project.all(Side::New).filter(|&(.., class)| class == Class::Code).map(|(id, ..)| id);
            !project.has_base()
                || project.files.len() > 50
                || !project.search(sources, |text| names.iter().any(|name| has_token(text, name))).is_empty()
        }
        _ => false,
    };
    matters.then(|| file.at(side, file.hunks.first().map_or(1, |hunk| hunk[side as usize].start + 1)))
}

/// Whether a line of a manifest names a version of something other than the project itself.
fn is_dependency(line: &str) -> bool {
    let has_version =
        line.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b'.' && w[2].is_ascii_digit());
    let is_own = line.trim_start_matches('"').starts_with("version");
    !is_own && (has_version || line.contains("features") || line.contains("edition"))
}
