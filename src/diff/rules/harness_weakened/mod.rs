//! `harness-weakened`: what runs the checks, or sets their bar, asks for less.

mod commands;
mod own_config;
mod sense;
mod values;

use super::{Audit, Draft, Rule};
use crate::diff::file::Side;
use crate::diff::lang::Lang;
use crate::diff::role::{Class, folder, stem};
use crate::diff::settings::{is_by_product, selects};

pub const RULE: Rule = Rule {
    id: "harness-weakened",
    summary: "A test command, CI step, threshold or checker setting asks for less.",
    finds: "A check that is dropped, narrowed to fewer tests, or can no longer fail its script or job; a lower \
        coverage floor or a higher size, complexity or warning ceiling; a strict option turned off; more files or \
        rules excluded; any edit to `ungamed.toml`.",
    levels: "`suspect` where the new setting is plainly laxer. `review` where that depends on something that cannot be \
        read, such as a new CI condition, or where the check still runs elsewhere. Settings that move between files, \
        stricter ones, and exclusions of build output are not reported.",
    example: "-      - run: pytest\n+      - run: pytest || true",
    help: "Restore the setting, and make the program meet it.",
    on_change,
    on_file: own_config::on_file,
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    [commands::weakened(audit), values::weakened(audit)].concat()
}

/// The files that a runner (`tests`) or a checker would look at, of those that the change leaves in the project.
fn checked_files<'a>(audit: &Audit<'a>, tests: bool) -> impl Iterator<Item = (u32, &'a str)> {
    let is_wanted = move |path: &str, class| match (tests, Lang::of(path)) {
        (_, None) => false,
        (true, Some(Lang::Rust)) => class <= Class::Code,
        (true, _) => {
            class == Class::Test
                && (stem(path).to_lowercase().contains("test")
                    || path.contains(".test.")
                    || path.contains(".spec.")
                    || folder(path).contains("test"))
                && !["conftest", "__init__"].contains(&stem(path))
        }
        (false, _) => class == Class::Code,
    };
    audit
        .project
        .all(Side::New)
        .filter(move |&(_, path, class)| is_wanted(path, class) && !is_by_product(folder(path)))
        .map(|(id, path, _)| (id, path))
}

/// Whether going from one list of patterns to another leaves out a file that was chosen. An empty list chooses all.
/// `None` where that cannot be told.
fn loses_files(audit: &Audit, settings_file: u32, tests: bool, old: &[String], new: &[String]) -> Option<bool> {
    let home = folder(audit.project.path(settings_file));
    let home = if matches!(audit.project.class_of(settings_file), Class::Script) { "" } else { home };
    let chooser = |patterns: &[String]| {
        let all: Vec<_> = patterns.iter().map(|pattern| selects(pattern, home)).collect();
        move |path: &str| {
            all.is_empty() && (home.starts_with('.') || path.starts_with(home))
                || all.iter().any(|selects| selects(path))
        }
    };
    let (chose, chooses) = (chooser(old), chooser(new));
    let old_path = |id: u32, path: &'_ str| {
        audit
            .project
            .changed(id)
            .map_or(Some(path.to_owned()), |(file, _)| file.content(Side::Old).map(|_| file.path(Side::Old).to_owned()))
    };
    let chosen: Vec<&str> = checked_files(audit, tests)
        .filter(|&(id, path)| old_path(id, path).is_some_and(|path| chose(&path)))
        .map(|(_, path)| path)
        .collect();
    let family = |path: &&str| Lang::of(path).map(Lang::family);
    let kept: Vec<_> = chosen.iter().filter(|path| chooses(path)).map(family).collect();
    let is_lost = |path: &&str| !chooses(path) && (kept.is_empty() || kept.contains(&family(path)));
    let picks_tests = new.iter().any(|pattern| pattern.contains("::") && !old.contains(pattern));
    (audit.project.has_base() && !chosen.is_empty()).then(|| picks_tests || chosen.iter().any(is_lost))
}
