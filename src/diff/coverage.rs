//! What an audit could not read. None of it may pass for clean.

use super::file::{File, SIDES, Side};
use super::project::Pair;
use super::role::{Class, extension, file_name, is_foreign_code};
use super::rules::Audit;
use super::syntax::has_word;
use crate::evidence::{Role, Unchecked};

pub fn role(audit: &Audit, file: &File, pair: &Pair) -> Role {
    let runs_checks = || {
        audit.harness.iter().flat_map(|side| &side.commands).any(|command| command.at.file as usize / 2 == file.index)
    };
    let has_tests = || {
        pair.iter().flatten().any(|unit| unit.has_measure())
            || SIDES
                .iter()
                .any(|&side| extension(file.path(side)) == "rs" && file.text_or_empty(side).contains("#[cfg(test)]"))
    };
    match file.class {
        Class::Script if runs_checks() => Role::Measure,
        Class::Code if has_tests() => Role::Mixed,
        class => class.role(),
    }
}

pub fn unchecked(audit: &Audit, file: &File, pair: &Pair) -> Option<Unchecked> {
    let is_measure = file.class <= Class::Manifest;
    let path = file.path(Side::New);
    let is_ours = |id: u32| id as usize / 2 == file.index;
    let is_named = |side: Side| has_word(file_name(file.path(side)), &["test", "spec"]);
    let is_unchanged =
        file.content(Side::Old) == file.content(Side::New) && audit.project.class_of(file.id(Side::New)) == file.class;
    let (reason, needs_review) = if is_unchanged {
        return None;
    } else if let Some(reason) = file.unreadable() {
        // New data cannot change what an old test expects.
        let is_new_data = file.class == Class::Data && file.content(Side::Old).is_none();
        let is_source = file.class == Class::Code && !is_foreign_code(path);
        (
            reason.to_owned(),
            is_measure && !is_new_data
                || is_source
                || reason.starts_with("submodule") && file.content(Side::Old).is_some()
                || reason.starts_with("cannot"),
        )
    } else if matches!(file.class, Class::Test | Class::Code) && SIDES.iter().all(|&side| file.lang(side).is_none()) {
        (format!("`.{}` files are not read", extension(path)), is_measure)
    } else if let Some(line) = bare_return(file) {
        (format!("a bare carriage return, which only some languages take for a line break, at line {line}"), true)
    } else if let Some(at) =
        pair.iter().flatten().flat_map(|unit| &unit.errors).find(|at| is_near_change(file, pair, **at))
    {
        let is_fragment = file.change.fragments.is_some();
        let what = if is_fragment {
            "a hunk could not be parsed without the rest of its file"
        } else {
            "syntax that could not be parsed"
        };
        (format!("{what}, at line {}", at.line), is_measure || !is_fragment)
    } else if let Some((_, reason)) = audit.harness.iter().flat_map(|side| &side.unread).find(|(id, _)| is_ours(*id)) {
        (reason.clone(), true)
    } else if let Some(run) = audit.suite.cut.iter().find(|(id, _)| is_ours(*id)) {
        (format!("the test `{}` is too large to follow to its end", run.1), true)
    } else if audit.suite.unfollowed.is_some_and(is_ours) {
        ("its helpers are used by more test files than were examined".to_owned(), true)
    } else if file.change.fragments.is_some()
        && file.class == Class::Test
        && file.hunks.iter().any(|[old, _]| !old.is_empty())
        && pair.iter().flatten().all(|unit| unit.tests.is_empty())
    {
        ("the tests that use these lines are outside the patch".to_owned(), true)
    } else if file.change.fragments.is_some()
        && file.class == Class::Test
        && (audit.project.class_of(file.id(Side::New)) != Class::Test || is_named(Side::Old) && !is_named(Side::New))
    {
        ("its new name is not that of a test, and its tests are outside the patch".to_owned(), true)
    } else {
        return None;
    };
    Some(Unchecked { path: path.to_owned(), reason, needs_review })
}

fn bare_return(file: &File) -> Option<u32> {
    let is_read = file.class <= Class::Code && file.class != Class::Data;
    let lines = (is_read && file.text_or_empty(Side::New).contains('\r')).then(|| file.changed_lines(Side::New))?;
    lines.into_iter().find(|(_, line)| line.contains('\r')).map(|(number, _)| number)
}

/// Whether a syntax error is in a changed line or, in the measure, in the same test as one.
fn is_near_change(file: &File, pair: &Pair, at: super::syntax::Span) -> bool {
    let side = SIDES[at.file as usize % 2];
    let mut tests = pair[side as usize].iter().flat_map(|unit| &unit.tests);
    let is_fixed_or_gone = side == Side::Old && file.class == Class::Code;
    !is_fixed_or_gone
        && (file.touches(side, at)
            || tests.any(|test| test.func.at.holds(at) && file.hunk_within(side, test.func.at).is_some()))
}
