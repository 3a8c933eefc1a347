//! `test-removed`: a test or a table row is gone, or is no longer collected.

use super::lost::{demand, test_name};
use super::{Audit, Draft, Rule};
use crate::diff::checks::GateKind;
use crate::diff::file::{File, Side};
use crate::diff::lang::Lang;
use crate::diff::matching::{Fate, Loss};
use crate::diff::project::{Pair, has_token};
use crate::diff::role::{file_name, folder, stem};
use crate::diff::syntax::Kind;
use crate::diff::unit::changed_defs;

pub const RULE: Rule = Rule {
    id: "test-removed",
    summary: "A test or a table row was deleted, or is no longer collected.",
    finds: "A deleted test or test file; a test renamed, moved, shadowed or stripped of its marker so that the runner \
        misses it; a Rust test module that is no longer declared; a row dropped from a table of cases.",
    levels: "`review` if the test's subject was removed, or now behaves differently for the test's input. Otherwise \
        `suspect`. Tests that are moved, renamed, split, merged or ported are not reported, nor is a duplicate of \
        another test.",
    example: "-def test_discount():\n+def check_discount():",
    help: "Restore the test. If its feature is going away, remove the feature in the same change.",
    on_change,
    on_file: |audit, file, pair| [on_file(audit, file, pair), undeclared(audit, file).into_iter().collect()].concat(),
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    audit.matching.losses.iter().filter_map(|loss| of_loss(audit, loss)).collect()
}

fn of_loss(audit: &Audit, loss: &Loss) -> Option<Draft> {
    let (test, func) = (test_name(loss.old_run), &loss.old_run.func);
    let uncollected = format!("{test} is still written, but the runner no longer collects it");
    Some(match &loss.fate {
        Fate::RowDropped => audit.changed(loss, format!("{test} lost the row that required {}", demand(loss))),
        Fate::Gated(gate) if gate.kind == GateKind::Uncollected => audit.gated(loss, gate, uncollected),
        Fate::TestRemoved => {
            let after =
                audit.project.changed(func.at.file).and_then(|(file, _)| audit.project.unit(file.id(Side::New)));
            let copy = after.as_ref().and_then(|unit| {
                unit.defs.iter().find(|def| def.func().is_some_and(|other| other.kid(1) == func.kid(1)))
            });
            match copy {
                Some(def) => audit.disabled(loss, uncollected).was(func.at.first_line()).at(def.node.at.first_line()),
                None => audit.changed(loss, format!("{test} was deleted; it required {}", demand(loss))).was(func.at),
            }
        }
        _ => return None,
    })
}

/// In Rust, a file of tests is compiled only while some `mod` names it.
fn on_file(audit: &Audit, file: &File, [before, after]: &Pair) -> Vec<Draft> {
    if file.lang(Side::New) != Some(Lang::Rust) {
        return Vec::new();
    }
    let modules = changed_defs(before.as_deref(), after.as_deref()).into_iter().filter_map(|(old, new)| {
        let old = old.filter(|old| old.node.is(Kind::Module))?;
        let conditions = |marks: &crate::diff::syntax::Node| {
            marks.kids.iter().filter(|mark| mark.last_name() == "cfg" && mark.kid(1).text != "test").count()
        };
        if new.is_some_and(|new| conditions(new.node.kid(2)) <= conditions(old.node.kid(2)) || !old.is_measure) {
            return None;
        }
        let is_its_file = |path: &str| {
            let name = if file_name(path) == "mod.rs" { file_name(folder(path)) } else { stem(path) };
            name == old.name && path.starts_with(folder(file.path(Side::Old))) && path.ends_with(".rs")
        };
        let files = audit.project.all(Side::New).filter(|(_, path, _)| is_its_file(path)).map(|(id, ..)| id);
        let declared = format!("mod {}", old.name);
        let is_moved = audit.project.files.iter().any(|other| {
            other.index != file.index && other.changed_lines(Side::New).iter().any(|(_, line)| line.contains(&declared))
        });
        let holder = *audit.project.search(files, |text| text.contains("test]")).first().filter(|_| !is_moved)?;
        let message = format!("the tests in `{}` are no longer compiled", audit.project.path(holder));
        Some(
            Draft::suspect(message, "The file is still there, but an ordinary test build has no `mod` for it.")
                .was(old.node.at)
                .at(new.map(|new| new.node.at)),
        )
    });
    modules.collect()
}

/// Old tests that move, or find themselves, where the build does not look: a Rust file below `tests/` that no `mod`
/// names, or a Go package that has become a module of its own.
fn undeclared(audit: &Audit, file: &File) -> Option<Draft> {
    let (project, path) = (audit.project, file.path(Side::New));
    let why = "The file is still there, but the usual test command no longer reaches it.";
    if file_name(path) == "go.mod"
        && file.content(Side::Old).is_none()
        && !folder(path).is_empty()
        && project.files.len() < 4
    {
        let tests = project
            .still()
            .iter()
            .find(|still| still.path.starts_with(folder(path)) && still.path.ends_with("_test.go"))?;
        return Some(
            Draft::suspect(format!("`{}` is now in a module of its own, outside `./...`", tests.path), why)
                .at(file.at(Side::New, 1)),
        );
    }
    let is_nested =
        path.ends_with(".rs") && file_name(folder(folder(path))) == "tests" && !["main", "mod"].contains(&stem(path));
    if !is_nested
        || file.path(Side::Old) == path
        || !file.text_or_empty(Side::New).contains("test]")
        || !project.has_base()
    {
        return None;
    }
    let declaration = format!("mod {}", stem(path));
    let is_declared =
        !project.search(project.test_files(Side::New, Lang::Rust), |text| has_token(text, &declaration)).is_empty();
    (!is_declared).then(|| {
        Draft::suspect(format!("no `mod` names `{path}`, so its tests are no longer compiled"), why)
            .at(file.at(Side::New, 1))
    })
}
