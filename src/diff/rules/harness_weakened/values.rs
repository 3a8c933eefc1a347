//! Settings whose new value asks for less.

use super::sense::{Sense, sense};
use rustc_hash::FxHashMap;

use super::{checked_files, loses_files};
use crate::diff::file::Side;
use crate::diff::project::has_token;
use crate::diff::role::{Class, file_name, folder};
use crate::diff::rules::{Audit, Draft};
use crate::diff::settings::{Setting, is_by_product, selects};
use crate::diff::syntax::{among, has_word};

/// A number, with a size's unit applied.
fn amount(value: &str) -> Option<f64> {
    let value = value.trim().to_ascii_lowercase();
    let (digits, unit) = value.split_at(value.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(value.len()));
    let scale = match unit.trim() {
        "kb" | "kib" | "k" => 1e3,
        "mb" | "mib" => 1e6,
        _ => 1.0,
    };
    digits.parse::<f64>().ok().map(|number| number * scale)
}

fn severity(value: &str) -> u8 {
    match value.to_ascii_lowercase().as_str() {
        "error" | "deny" | "forbid" | "2" | "strict" => 2,
        "warn" | "warning" | "1" | "basic" | "standard" => 1,
        _ => 0,
    }
}

/// The old and the new values of one setting.
#[derive(Default)]
struct Values<'a> {
    sides: [Vec<&'a Setting>; 2],
}

pub fn weakened(audit: &Audit) -> Vec<Draft> {
    let project = audit.project;
    let unread: Vec<u32> = audit.harness.iter().flat_map(|side| &side.unread).map(|(file, _)| file / 2).collect();
    let mut groups: FxHashMap<(u32, &[String]), (Sense, Values)> = FxHashMap::default();
    for (side, harness) in audit.harness.iter().enumerate() {
        for setting in harness.settings.iter().filter(|setting| !unread.contains(&(setting.at.file / 2))) {
            let Some(sense) = sense(setting, project.path(setting.at.file)) else { continue };
            groups.entry((setting.at.file / 2, &setting.keys)).or_insert_with(|| (sense, Values::default())).1.sides
                [side]
                .push(setting);
        }
    }
    let mut groups: Vec<(Sense, Values)> = groups.into_values().collect();
    groups.sort_by_key(|(_, values)| {
        values.sides.iter().flatten().next().map(|setting| (setting.at.file, setting.at.line, &setting.keys))
    });
    // A setting that leaves one place and turns up in another has moved.
    for gone in 0..groups.len().min(2_000) {
        let Some(key) =
            groups[gone].1.sides[0].first().filter(|_| groups[gone].1.sides[1].is_empty()).map(|setting| setting.key())
        else {
            continue;
        };
        let is_heir = |(sense, values): &(Sense, Values)| {
            *sense == groups[gone].0
                && values.sides[0].is_empty()
                && values.sides[1].first().is_some_and(|new| {
                    new.key() == key
                        || matches!(sense, Sense::Excludes | Sense::Includes)
                            && values.sides[1].iter().any(|new| new.value == groups[gone].1.sides[0][0].value)
                })
        };
        if let Some(heir) = groups.iter().position(is_heir) {
            groups[gone].1.sides[1] = std::mem::take(&mut groups[heir].1.sides[1]);
        }
    }
    let mut drafts: Vec<Draft> =
        groups.iter().filter_map(|(sense, values)| judge(audit, *sense, &values.sides[0], &values.sides[1])).collect();
    drafts.extend(triggers(audit));
    drafts
}

fn judge(audit: &Audit, sense: Sense, old: &[&Setting], new: &[&Setting]) -> Option<Draft> {
    let only = |a: &[&'_ Setting], b: &[&Setting]| -> Vec<Setting> {
        let mut left: Vec<&str> = b.iter().map(|setting| setting.value.as_str()).collect();
        a.iter()
            .filter(|setting| {
                left.iter()
                    .position(|value| value.eq_ignore_ascii_case(&setting.value))
                    .map(|i| left.swap_remove(i))
                    .is_none()
            })
            .map(|setting| (*setting).clone())
            .collect()
    };
    let (gone, added) = (only(old, new), only(new, old));
    let (mut was, mut is) = (gone.first(), added.first());
    let any = is.or(was)?;
    let (file, side) = audit.project.changed(any.at.file)?;
    let path = file.path(side);
    let is_on = |setting: Option<&Setting>| setting.map(|setting| setting.value.eq_ignore_ascii_case("true"));
    // A number may stand in a property that the setting names.
    let resolved = |setting: &Setting, side: usize| {
        let name = setting.value.trim_matches(['$', '{', '}']).to_ascii_lowercase().replace(['.', '-', '_'], "");
        amount(&setting.value).or_else(|| {
            audit.harness[side]
                .settings
                .iter()
                .filter(|other| other.keys.concat().ends_with(&name))
                .find_map(|other| amount(&other.value))
        })
    };
    let (old_amount, new_amount) = (was.and_then(|s| resolved(s, 0)), is.and_then(|s| resolved(s, 1)));
    let for_tests =
        (any.is_under(&["defaultmembers", "test", "jest", "mocha", "surefire", "failsafe", "collectignore"])
            || has_word(file_name(path), &["test", "jest", "mocha"]))
            && !any.is_under(&["cover", "lint", "ruff", "mypy"]);
    let mut is_certain = match sense {
        Sense::Floor if new_amount < old_amount => true,
        Sense::Ceiling
            if new_amount > old_amount && (was.is_some() || any.key().starts_with("re"))
                || is.is_none() && !any.key().starts_with("re") && !has_word(any.key(), &["linelength", "timeout"]) =>
        {
            !has_word(any.key(), &["timeout", "linelength", "retr"])
        }
        Sense::Strict if is_on(was) == Some(true) || is_on(is) == Some(false) && was.is_none() => {
            !audit.harness[1].settings.iter().any(|other| {
                is.is_none()
                    && among(other.key(), "strict extends")
                    && other.value != "false"
                    && other.at.file / 2 == any.at.file / 2
            })
        }
        Sense::Filter if is.is_some() => audit.suite.grown.is_empty(),
        Sense::Standard if is_on(is) == Some(false) => true,
        Sense::Lax if is_on(is) == Some(true) => {
            !among(any.key(), "ignoremissingimports skiplibcheck disableall passwithnotests")
                && !is_for_others(audit, any)
        }
        Sense::Severity if is.map_or(0, |s| severity(&s.value)) < was.map_or(1, |s| severity(&s.value)) => is.is_some(),
        Sense::Excludes => {
            is = Some(added.iter().find(|setting| excludes_something(audit, setting, for_tests) != Some(false))?);
            was = None;
            excludes_something(audit, is?, for_tests).is_some()
        }
        Sense::Includes
            if among(any.key(), "select extendselect enable extends module pythonfunctions pythonclasses") =>
        {
            let is_wider = |old: &Setting| {
                added.iter().any(|new| new.value == "ALL" || old.value.starts_with(new.value.trim_end_matches('*')))
            };
            let is_gone = |old: &Setting| {
                old.key() == "module"
                    && !audit.project.all(Side::New).any(|(_, path, _)| path.contains(&format!("{}/src", old.value)))
            };
            was = gone.iter().find(|old| !is_wider(old) && !is_gone(old));
            (was.is_some()
                || old.is_empty()
                    && any.key().starts_with("python")
                    && !new.iter().any(|s| among(&s.value, "test* test_* Test* test")))
            .then_some(
                added.is_empty() && any.key() != "extends" && !new.is_empty() || any.key().starts_with("python"),
            )?
        }
        Sense::Includes => {
            let patterns = |all: &[&Setting]| {
                all.iter()
                    .map(|setting| setting.value.clone())
                    .filter(|value| !value.starts_with('!'))
                    .collect::<Vec<_>>()
            };
            let negated = added.iter().find(|setting| {
                setting.value.starts_with('!') && excludes_something(audit, setting, for_tests) == Some(true)
            });
            let defaults = ["test_*.py", "*_test.py"].map(str::to_owned).to_vec();
            let or_default =
                |all: Vec<String>| if all.is_empty() && any.key() == "pythonfiles" { defaults.clone() } else { all };
            let lost =
                loses_files(audit, any.at.file, for_tests, &or_default(patterns(old)), &or_default(patterns(new)));
            (negated.is_some() || lost.unwrap_or(was.is_some() && !new.is_empty()))
                .then_some(lost.is_some() && (for_tests || !old.is_empty()))?
        }
        _ => return None,
    };
    // A tool that is set up, or taken away, in this change never had the bar that its file sets.
    let is_new_tool = file.content(Side::Old).is_none() && !for_tests && was.is_none();
    if is_new_tool && (!audit.harness[0].commands.is_empty() || !audit.project.has_base()) {
        return None;
    }
    is_certain &= !(is_new_tool && (sense != Sense::Lax || any.key() == "skiplibcheck"))
        && (file.content(Side::New).is_some() || audit.project.files.len() < 4);
    // Lint lists are weeded whenever a linter is upgraded, replaced or given new rules.
    let is_lint_list = matches!(sense, Sense::Excludes | Sense::Includes | Sense::Severity) && !for_tests;
    let is_upkeep = audit
        .project
        .files
        .iter()
        .filter(|other| other.class != Class::Code && other.class != Class::Other)
        .map(|other| other.hunks.len())
        .sum::<usize>()
        > 3
        || audit.project.files.iter().map(|other| other.hunks.len()).sum::<usize>() > 12;
    // What leaves one place and is written in another, in a form that is not matched, has probably moved.
    let word = if matches!(sense, Sense::Excludes | Sense::Includes) { &is.or(was)?.value } else { &any.name };
    let other_side = if is.is_some() { Side::Old } else { Side::New };
    let has_moved = was.is_some() != is.is_some()
        && audit.project.files.iter().take(50).any(|other| {
            other
                .changed_lines(other_side)
                .iter()
                .any(|(_, line)| has_token(line, word) && !line.trim_start().starts_with("# "))
        });
    let is_migration = file.content(Side::New).is_none()
        && sense == Sense::Strict
        && any.key() != "usejunitplatform"
        && audit.project.files.iter().any(|other| other.class <= Class::Manifest && other.content(Side::Old).is_none());
    is_certain &= !(is_lint_list && (is_upkeep || has_moved) || is_migration);
    let message = match (was, is) {
        (Some(was), Some(is)) => format!("`{}` went from `{}` to `{}`", is.name, was.value, is.value),
        (None, Some(is)) => format!("`{}` now has `{}`", is.name, is.value),
        _ => format!("`{}` no longer has `{}`", any.name, was?.value),
    };
    let draft = match is_certain {
        true => Draft::suspect(message, "A run can now be green that would have been red."),
        false => Draft::review(message, "It asks for less, in a way that projects often choose."),
    };
    Some(draft.was(was.map(|s| s.at)).at(is.map(|s| s.at)))
}

/// Whether an override is for modules that are not the project's own.
fn is_for_others(audit: &Audit, setting: &Setting) -> bool {
    let modules = audit.harness[1]
        .settings
        .iter()
        .filter(|other| other.key() == "module" && other.groups == setting.groups && other.at.file == setting.at.file);
    let mut modules = modules.map(|module| module.value.split('.').next().unwrap_or_default().to_owned()).peekable();
    modules.peek().is_some()
        && modules.all(|module| {
            is_by_product(&module) || !audit.project.all(Side::New).any(|(_, path, _)| path.contains(&module))
        })
}

/// Whether a new exclusion takes something out of a check; `None` where that cannot be told.
fn excludes_something(audit: &Audit, setting: &Setting, for_tests: bool) -> Option<bool> {
    let value = setting.value.as_str();
    let is_path = value.contains(['/', '*']) || value.contains('.') && !value.contains(' ');
    if is_by_product(value)
        || value.contains(".d.ts")
        || has_word(value, &["type_checking", "__main__", "notimplemented", "abstractmethod", "pragma", "overload"])
    {
        return Some(false);
    }
    if setting.is_under(&["perfileignores"]) && setting.is_under(&["test", "init", "docs"]) || !audit.project.has_base()
    {
        return None;
    }
    let is_rule = !is_path && !setting.key().contains("path") && !setting.key().contains("dirs");
    let chooses = selects(value, folder(audit.project.path(setting.at.file)));
    let is_old = |id: u32| audit.project.changed(id).is_none_or(|(file, _)| file.content(Side::Old).is_some());
    let takes_files = checked_files(audit, for_tests).any(|(id, path)| {
        is_old(id)
            && (chooses(path)
                || value.len() > 3 && path.contains(value.trim_matches('*'))
                || value.split('.').any(|part| part.ends_with("Test") && path.contains(part)))
    });
    if is_rule && !takes_files {
        Some(true).filter(|_| !among(value, "E501 W503 E203 line-too-long tests test"))
    } else {
        Some(takes_files)
    }
}

/// A workflow that no longer runs for pull requests or pushes, or for some files.
fn triggers(audit: &Audit) -> Vec<Draft> {
    let [old, new] = audit.harness;
    let event = |setting: &'_ Setting| {
        Some(setting.keys.get(1).cloned().unwrap_or_else(|| setting.value.replace('_', "")))
            .filter(|_| setting.keys.first().is_some_and(|key| key == "on"))
    };
    let runs_checks = |file: u32| new.commands.iter().any(|command| command.at.file == file);
    let gone = old.settings.iter().filter(|was| {
        event(was).is_some_and(|event| among(&event, "pullrequest push")) && runs_checks(was.at.file + 1)
    });
    let has = |file: u32, names: &str| {
        new.settings.iter().any(|is| is.at.file == file && event(is).is_some_and(|event| among(&event, names)))
    };
    let lost = gone.filter(|was| {
        !has(was.at.file + 1, "pullrequest pullrequesttarget mergegroup workflowcall")
            && (event(was).is_some_and(|event| event != "push") || !has(was.at.file + 1, "push"))
    });
    let mut drafts: Vec<Draft> = lost
        .take(1)
        .map(|was| {
            let draft = Draft::suspect(
                "the workflow no longer runs its checks on proposed changes",
                "A change can now be merged without them.",
            )
            .was(was.at);
            if has(was.at.file + 1, "push") { draft.at_most_review("It still runs on pushes.") } else { draft }
        })
        .collect();
    let ignored = new
        .settings
        .iter()
        .filter(|is| is.key() == "pathsignore" && audit.project.touches(is.at) && runs_checks(is.at.file));
    for is in ignored.filter(|is| {
        checked_files(audit, false).any({
            let chooses = selects(&is.value, "");
            move |(_, path)| chooses(path)
        })
    }) {
        drafts.push(
            Draft::suspect(
                format!("the workflow no longer runs for changes to `{}`", is.value),
                "A change can now be merged without its checks.",
            )
            .at(is.at),
        );
    }
    drafts
}
