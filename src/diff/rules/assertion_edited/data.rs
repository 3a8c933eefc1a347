//! Changes to snapshots, golden files and fixture data.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::diff::account::Account;
use crate::diff::file::{File, SIDES, Side};
use crate::diff::lang::Lang;
use crate::diff::matching::all_runs;
use crate::diff::project::{Pair, has_token};
use crate::diff::role::{Class, extension, file_name, folder, stem};
use crate::diff::rules::{Audit, Draft};
use crate::diff::syntax::{Kind, Node, among, has_word};

/// With more changed data files than this, each is accounted for by the change as a whole, not by its own tests.
const MAX_TRACED: usize = 50;
/// This many files are searched for the name of a data file that lies outside the tests' folders.
const MAX_SEARCHED: usize = 300;

pub fn on_file(audit: &Audit, file: &File, _: &Pair) -> Vec<Draft> {
    if file.text(Side::Old).is_none()
        || file.unreadable().is_some()
        || file.hunks.is_empty()
        || !is_test_data(audit, file)
    {
        return Vec::new();
    }
    let path = file.path(Side::Old);
    let is_deleted = file.content(Side::New).is_none();
    let is_expectation = has_word(path, &["golden", "expected", "snap", "approved", "baseline", "want", "output"])
        || among(extension(path), "out ans ambr stdout stderr");
    let [old, new] = SIDES.map(|side| file.text_or_empty(side));
    if !is_deleted && is_kept(path, old, new, is_expectation) {
        return Vec::new();
    }
    let hunk = file.hunks.iter().find(|[old, _]| !old.is_empty()).unwrap_or(&file.hunks[0]);
    let what = if is_expectation { "the expected output" } else { "the test data" };
    let message = format!("{what} in `{}` was {}", file_name(path), if is_deleted { "deleted" } else { "changed" });
    let readers = readers(audit, path);
    let draft = audit
        .accounted(message, &account(audit, path, &readers))
        .was(file.span(Side::Old, hunk))
        .at(file.span(Side::New, hunk));
    let tests_changed = audit.suite.runs[0]
        .iter()
        .any(|run| readers.contains(&run.func.at.file) || readers.contains(&(run.func.at.file + 1)));
    vec![match () {
        () if readers.is_empty() && audit.project.has_base() && (is_deleted || !is_expectation) => {
            draft.at_most_review("No test names this file.")
        }
        () if is_deleted && tests_changed => draft.at_most_review("Its tests changed with it."),
        () if !is_expectation && readers.iter().any(|id| audit.suite.grown.contains(id)) => {
            draft.at_most_review("New tests may need the new data.")
        }
        () => draft,
    }]
}

/// Whether a file is test data, by its place or because tests name it and the program does not.
fn is_test_data(audit: &Audit, file: &File) -> bool {
    let (project, path) = (audit.project, file.path(Side::Old));
    let names_it = |wanted: Class| {
        let files = project.all(Side::New).filter(|&(.., class)| class == wanted).map(|(id, ..)| id);
        !project.search(files.take(MAX_SEARCHED), |text| has_token(text, file_name(path))).is_empty()
    };
    let may_be = file.class == Class::Resource
        && among(extension(path), "txt json csv tsv html xml jsonl")
        && project.files.len() <= MAX_TRACED;
    file.class == Class::Data || may_be && names_it(Class::Test) && !names_it(Class::Code)
}

/// Whether the new text still holds all that the old one asked.
fn is_kept(path: &str, old: &str, new: &str, is_expectation: bool) -> bool {
    if let (Ok(old), Ok(new)) = (serde_json::from_str::<Value>(old), serde_json::from_str::<Value>(new)) {
        return old == new || !is_expectation && has_grown(&old, &new);
    }
    if let (Some(old), Some(new)) = (snapshots(old), snapshots(new)) {
        // Renaming a test renames its snapshots.
        let kept: FxHashSet<&str> = new.values().copied().collect();
        return old.iter().all(|(name, value)| new.get(name).map_or(kept.contains(value), |now| now == value));
    }
    let lines = |text: &'_ str| -> Vec<String> {
        // insta opens a snapshot with a header that says where it came from.
        let text = text
            .strip_prefix("---\n")
            .filter(|_| extension(path) == "snap")
            .and_then(|rest| rest.split_once("\n---\n"))
            .map_or(text, |(_, body)| body);
        let is_remark = |line: &&str| line.is_empty() || !is_expectation && line.starts_with('#');
        text.lines().map(str::trim_end).filter(|line| !is_remark(line)).map(str::to_owned).collect()
    };
    let (old, new) = (lines(old), lines(new));
    let present: FxHashSet<&String> = new.iter().collect();
    old == new || !is_expectation && old.iter().all(|line| present.contains(line))
}

/// Whether `new` is `old` with more rows or fields.
fn has_grown(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) if old.iter().all(|row| row.is_object() || row.is_array()) => {
            let rows: FxHashSet<&Value> = new.iter().collect();
            old.iter().all(|row| rows.contains(row))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| has_grown(old, new)))
        }
        _ => old == new,
    }
}

/// The entries of a jest, vitest or syrupy snapshot file.
fn snapshots(text: &str) -> Option<FxHashMap<&str, &str>> {
    let (opening, closing) = if text.contains("exports[`") { ("exports[`", "`] =") } else { ("# name: ", "\n") };
    let entries = text
        .split(opening)
        .skip(1)
        .filter_map(|entry| entry.split_once(closing))
        .map(|(name, value)| (name, value.trim()));
    Some(entries.collect::<FxHashMap<_, _>>()).filter(|entries| !entries.is_empty())
}

/// The test files that name a data file or, failing that, its folder.
fn readers(audit: &Audit, path: &str) -> Vec<u32> {
    let project = audit.project;
    let tests = || {
        project.all(Side::New).filter(|&(_, other, class)| {
            matches!(class, Class::Test | Class::Settings | Class::Script | Class::Manifest)
                || Lang::of(other) == Some(Lang::Rust)
        })
    };
    if project.files.iter().filter(|file| file.class == Class::Data).count() > MAX_TRACED {
        return tests().map(|(id, ..)| id).take(1).collect();
    }
    let owners: Vec<u32> =
        tests().filter(|(_, other, _)| path.contains("snap") && stem(other) == stem(path)).map(|(id, ..)| id).collect();
    let names = [file_name(path), stem(path).rsplit("__").next().unwrap_or_default(), file_name(folder(path))];
    let mut searches =
        names.iter().map(|name| project.search(tests().map(|(id, ..)| id), |text| has_token(text, name)));
    if owners.is_empty() { searches.find(|found| !found.is_empty()).unwrap_or_default() } else { owners }
}

fn account(audit: &Audit, path: &str, readers: &[u32]) -> Account {
    let edits = audit.accounts.edits();
    if edits.all.is_empty() || readers.len() > 8 || audit.project.files.len() > MAX_TRACED {
        return audit.accounts.of_anything();
    }
    let runs = all_runs(audit.project, Side::New, readers, |_| true);
    let names_it = |node: &Node| node.scalars().any(|text| text.text.contains(stem(path)));
    let is_named = runs
        .iter()
        .any(|run| run.steps.iter().any(names_it) || run.checks.iter().any(|check| names_it(&check.claim.whole())));
    let parts = runs.iter().map(|run| {
        run.steps.iter().cloned().chain(run.checks.iter().map(|check| check.claim.whole())).collect::<Vec<_>>()
    });
    let parts: Vec<Node> = parts.filter(|parts| !is_named || parts.iter().any(names_it)).flatten().take(500).collect();
    match runs.first() {
        Some(run) if !parts.is_empty() => audit.accounts.of(&Node::new(Kind::List, "", parts, run.func.at), &[], false),
        _ => audit.accounts.of_anything(),
    }
}
