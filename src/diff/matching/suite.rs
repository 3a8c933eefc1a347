//! Finds the tests that a change touches, directly or through what they use, and expands both versions of each.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::checks::{Lookup, Run, expand, inherited_tests, is_assertion_name};
use crate::diff::file::{File, SIDES, Side};
use crate::diff::lang::{Lang, Test};
use crate::diff::project::{Pair, Project, has_token};
use crate::diff::role::{Class, folder, stem};
use crate::diff::syntax::{Kind, Node, Span, has_word, hash_of};
use crate::diff::unit::{Def, Name, Unit, changed_defs};

/// A changed helper is followed into at most this many of the unchanged test files that use it.
const MAX_DEPENDENTS: usize = 60;

#[derive(Default)]
pub struct Suite {
    /// The touched tests of the old side, and of the new side. Where no old test is touched, both are empty.
    pub runs: [Vec<Run>; 2],
    /// The ids of files with tests that the change adds or rewrites.
    pub grown: FxHashSet<u32>,
    /// The file and name of each test that was too large to expand.
    pub cut: Vec<(u32, String)>,
    /// A helper that more files use than were followed.
    pub unfollowed: Option<u32>,
}

struct Survey<'a> {
    file: &'a File<'a>,
    /// Helpers, fixtures, constants and imports that no longer mean what they did.
    dirty: FxHashSet<Name>,
    loses: bool,
    gains: bool,
    /// Whether the tests that the excerpts leave out cannot be affected.
    is_contained: bool,
}

fn fingerprint(test: &Test) -> u64 {
    let skips: Vec<u64> = test.scope.skips.iter().map(|skip| skip.when.hash).collect();
    hash_of((
        &test.body,
        test.func.kid(0),
        test.func.kid(2),
        &test.scope.setup,
        &test.scope.teardown,
        &test.scope.bases,
        skips,
        test.scope.collected,
    ))
}

fn uses(test: &Test, dirty: &FxHashSet<Name>) -> bool {
    let parts = [&test.body, test.func.kid(0), &test.scope.bases]
        .into_iter()
        .chain(&test.scope.setup)
        .chain(&test.scope.teardown)
        .chain(test.scope.skips.iter().map(|skip| &skip.when));
    !dirty.is_empty()
        && parts.flat_map(Node::names).chain(test.scope.suite.split("::")).any(|name| dirty.contains(name))
}

/// The tests of `unit` that `other` lacks, or that use something dirty.
fn touched<'u>(unit: &'u Unit, other: Option<&Unit>, dirty: &FxHashSet<Name>) -> Vec<&'u Test> {
    let mut same: FxHashMap<u64, usize> = FxHashMap::default();
    other.iter().flat_map(|other| &other.tests).for_each(|test| *same.entry(fingerprint(test)).or_default() += 1);
    let mut is_kept =
        |test: &Test| same.get_mut(&fingerprint(test)).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    unit.tests.iter().filter(|test| !is_kept(test) || uses(test, dirty)).collect()
}

/// `dirty`, and the helpers of `unit` that use any of it.
fn closure(unit: &Unit, mut dirty: FxHashSet<Name>) -> FxHashSet<Name> {
    let aliases: Vec<Name> = unit
        .imports
        .iter()
        .filter(|(_, import)| dirty.contains(&import.original))
        .map(|(name, _)| name.clone())
        .collect();
    dirty.extend(aliases);
    loop {
        let known = dirty.len();
        for def in unit.defs.iter().filter(|def| def.is_measure && !def.name.is_empty() && known > 0) {
            if !dirty.contains(&def.name) && def.node.names().any(|name| dirty.contains(name)) {
                dirty.insert(def.name.clone());
            }
        }
        if dirty.len() == known {
            return dirty;
        }
    }
}

fn dirty_names(file: &File, [before, after]: &Pair) -> FxHashSet<Name> {
    let was_used = |name: &str| has_token(file.text_or_empty(Side::Old), name);
    // Hooks, fields and overrides act on all the tests of their class, and of its subclasses.
    let acts_on_class = |def: &Def| {
        !def.owner.is_empty()
            && (!def.node.is(Kind::Func)
                || has_word(&def.name, &["setup", "teardown"])
                || def.node.kid(2).speaks_of(&["before", "after", "override", "autouse"]))
    };
    let is_inherited = |def: &Def| {
        acts_on_class(def)
            && after
                .iter()
                .flat_map(|unit| unit.named(&def.owner))
                .any(|class| !class.node.kid(0).kids.is_empty() || file.text_or_empty(Side::Old).contains("abstract"))
    };
    let defs = changed_defs(before.as_deref(), after.as_deref()).into_iter().filter_map(|(old, new)| match old {
        Some(old) => Some(old),
        None => new.filter(|new| was_used(&new.name) || is_inherited(new) || new.node.kid(2).mentions("macro_rules")),
    });
    let mut dirty: FxHashSet<Name> = defs
        .filter(|def| def.is_measure && !def.name.is_empty())
        .flat_map(|def| [Some(&def.name), acts_on_class(def).then_some(&def.owner)])
        .flatten()
        .cloned()
        .collect();
    if let (Some(before), Some(after)) = (before, after) {
        let is_moved = |name: &&Name| match (before.imports.get(*name), after.imports.get(*name)) {
            (Some(old), Some(new)) => (&old.module, &old.original) != (&new.module, &new.original),
            (None, Some(_)) => was_used(name) && after.is_measure,
            _ => false,
        };
        dirty.extend(after.imports.keys().filter(|_| after.has_measure()).filter(is_moved).cloned());
    }
    dirty
}

/// Whether each changed line lies in a test, an import, a plain function or the program, and so cannot affect a test
/// that the pair leaves out.
fn is_contained(file: &File, pair: &Pair) -> bool {
    SIDES.into_iter().zip(pair).all(|(side, unit)| {
        let Some(unit) = unit else { return true };
        let with_marks = |node: &Node| Span {
            line: node.kid(2).kids.iter().map(|mark| mark.at.line).fold(node.at.line, u32::min),
            ..node.at
        };
        let plain = unit.defs.iter().filter(|def| {
            !def.is_measure && !def.node.is(Kind::Module)
                || def.node.is(Kind::Func)
                    && !def.node.speaks_of(&["setup", "before", "after", "fixture"])
                    && !has_word(&def.name, &["setup", "teardown"])
        });
        let imports = unit.root.kids.iter().filter(|item| item.is(Kind::Import)).map(|item| item.at);
        let comments = unit.comments.iter().filter(|(_, text)| !text.contains("build")).map(|(at, _)| *at);
        let lines: Vec<&str> = unit.text.lines().collect();
        let comments = comments
            .filter(|at| lines.get(at.line as usize - 1).is_some_and(|line| line.trim_start().starts_with(['/', '#'])));
        let mut safe = vec![false; lines.len() + 2];
        for at in unit
            .tests
            .iter()
            .map(|test| with_marks(&test.func))
            .chain(plain.map(|def| with_marks(&def.node)))
            .chain(imports)
            .chain(comments)
        {
            safe.iter_mut().take(at.end as usize + 1).skip(at.line as usize).for_each(|line| *line = true);
        }
        let is_new_name = |test: &&Test| side == Side::New && file.touches(side, test.func.at.first_line());
        let replaces = |test: &Test| unit.lang == Lang::Python && has_token(file.text_or_empty(Side::Old), &test.name);
        file.changed_lines(side)
            .iter()
            .all(|(number, text)| text.trim().is_empty() || safe.get(*number as usize) == Some(&true))
            && !unit.tests.iter().filter(is_new_name).any(replaces)
            && !file.changed_lines(side).iter().any(|(_, text)| text.contains("only") || has_token(text, "fit"))
    })
}

fn survey<'a>(project: &Project, file: &'a File<'a>) -> Option<Survey<'a>> {
    let look = |pair: &Pair| {
        let none = FxHashSet::default();
        let differs = |a: usize, b: usize| {
            pair[a].as_ref().is_some_and(|unit| !touched(unit, pair[b].as_deref(), &none).is_empty())
        };
        Survey { file, dirty: dirty_names(file, pair), loses: differs(0, 1), gains: differs(1, 0), is_contained: false }
    };
    let may_hold_tests = file.class == Class::Test
        || SIDES.iter().any(|&side| {
            file.lang(side) == Some(Lang::Rust)
                && (file.text_or_empty(side).contains("test") || file.text_or_empty(side).contains("assert"))
        });
    let pair = may_hold_tests.then(|| project.pair(file))?;
    let first = look(&pair);
    Some(if first.dirty.is_empty() && is_contained(file, &pair) {
        Survey { is_contained: true, ..first }
    } else {
        look(&project.whole_pair(file))
    })
}

impl Suite {
    pub fn of(project: &Project) -> Self {
        let surveys: Vec<Survey> = project.files.par_iter().filter_map(|file| survey(project, file)).collect();
        let mut suite = Self {
            grown: surveys.iter().filter(|survey| survey.gains).map(|survey| survey.file.id(Side::New)).collect(),
            ..Self::default()
        };
        if surveys.iter().all(|survey| !survey.loses && survey.dirty.is_empty()) {
            return suite;
        }
        // What a file with no tests defines is there for other files. In Go and Java, any file's helpers may be.
        let mut shared = FxHashSet::default();
        let mut sharing = FxHashMap::default();
        for survey in surveys.iter().filter(|survey| !survey.dirty.is_empty() && survey.file.class == Class::Test) {
            for unit in project.whole_pair(survey.file).iter().flatten() {
                if unit.tests.iter().all(|test| !test.scope.collected) || matches!(unit.lang, Lang::Go | Lang::Java) {
                    let is_private = |name: &Name| {
                        unit.named(name)
                            .all(|def| def.node.kid(2).mentions("private") || def.node.kid(3).mentions("private"))
                    };
                    let names = closure(unit, survey.dirty.clone());
                    shared.extend(names.into_iter().filter(|name| !is_private(name)));
                    sharing.insert(unit.lang.family(), survey.file.id(Side::New));
                }
            }
        }
        let expand_all = |pair: &Pair, own: &FxHashSet<Name>| -> [Vec<Run>; 2] {
            let dirty = pair.iter().flatten().fold(own | &shared, |dirty, unit| closure(unit, dirty));
            SIDES.map(|side| {
                let (Some(unit), other) = (&pair[side as usize], pair[1 - side as usize].as_deref()) else {
                    return Vec::new();
                };
                let (lookup, mut tests) = (Lookup::new(project, side), touched(unit, other, &dirty));
                let helpers = if project.has_base() { Vec::new() } else { helpers_as_tests(unit, own) };
                tests.extend(&helpers);
                let is_dirty_class = |test: &Test| {
                    dirty.contains(test.scope.suite.as_str())
                        || uses(test, &dirty)
                        || other.is_none_or(|other| other.named(&test.scope.suite).next().is_none())
                };
                let inherited = inherited_tests(&lookup, unit).into_iter().filter(|(test, _)| is_dirty_class(test));
                let inherited = inherited.map(|(test, source)| expand(&test, unit, &source, &lookup));
                tests.iter().map(|test| expand(test, unit, unit, &lookup)).chain(inherited).collect()
            })
        };
        let is_involved = |survey: &&Survey| {
            survey.gains
                || survey.loses
                || !survey.dirty.is_empty()
                || shared.iter().any(|name| has_token(survey.file.text_or_empty(Side::New), name))
        };
        let changed = surveys.par_iter().filter(is_involved).map(|survey| {
            let is_enough = survey.is_contained && shared.is_empty();
            expand_all(
                &if is_enough { project.pair(survey.file) } else { project.whole_pair(survey.file) },
                &survey.dirty,
            )
        });
        let mut runs: Vec<[Vec<Run>; 2]> = changed.collect();
        for (lang, id) in sharing {
            let homes: Vec<&str> =
                surveys.iter().filter(|s| !s.dirty.is_empty()).map(|s| s.file.path(Side::Old)).collect();
            let is_beside = |other: &u32| {
                homes.iter().any(|home| {
                    project.class_of(*other) == Class::Test || project.path(*other).starts_with(folder(home))
                })
            };
            let can_see = |other: &u32| {
                lang == Lang::Rust && is_beside(other)
                    || !matches!(lang, Lang::Go | Lang::Rust)
                    || lang == Lang::Go
                        && homes
                            .iter()
                            .any(|home| !home.ends_with("_test.go") || folder(home) == folder(project.path(*other)))
            };
            let names_home = |text: &str| lang != Lang::Java || homes.iter().any(|home| has_token(text, stem(home)));
            let others =
                project.test_files(Side::New, lang).filter(|&id| project.changed(id).is_none()).filter(can_see);
            let users =
                project.search(others, |text| names_home(text) && shared.iter().any(|name| has_token(text, name)));
            suite.unfollowed = suite.unfollowed.or((users.len() > MAX_DEPENDENTS).then_some(id));
            let units = users.par_iter().take(MAX_DEPENDENTS).map(|&id| project.unit(id));
            runs.par_extend(units.map(|unit| expand_all(&[unit.clone(), unit], &FxHashSet::default())));
        }
        for [old, new] in runs {
            suite.runs[0].extend(old);
            suite.runs[1].extend(new);
        }
        suite.cut = suite
            .runs
            .iter()
            .flatten()
            .filter(|run| run.is_cut)
            .map(|run| (run.func.at.file, run.name.clone()))
            .collect();
        suite
    }
}

/// Without the repository, the tests that use a changed helper are out of sight, so it is compared as if it were one.
fn helpers_as_tests(unit: &Arc<Unit>, dirty: &FxHashSet<Name>) -> Vec<Test> {
    let asserts = |func: &&Node| func.any(|part| part.is(Kind::Assert) || is_assertion_name(part.last_name()));
    let helpers = unit
        .defs
        .iter()
        .filter(|def| def.is_measure && dirty.contains(&def.name))
        .filter_map(|def| def.func().filter(asserts));
    helpers.map(Test::of_helper).collect()
}

/// Every test of the given files, expanded.
pub fn all_runs(project: &Project, side: Side, files: &[u32], wanted: impl Fn(&Test) -> bool + Sync) -> Vec<Run> {
    let of_file = |unit: Arc<Unit>| {
        let lookup = Lookup::new(project, side);
        unit.tests
            .iter()
            .filter(|test| wanted(test))
            .map(|test| expand(test, &unit, &unit, &lookup))
            .collect::<Vec<_>>()
    };
    files.par_iter().filter_map(|&id| project.unit(id)).flat_map_iter(of_file).collect()
}
