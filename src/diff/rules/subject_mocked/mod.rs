//! `subject-mocked`: a test now checks a stand-in for the thing that it is there to verify.

mod mocks;

use self::mocks::{Mock, base, mocks, spine, subject_calls};
use super::lost::test_name;
use super::{Audit, Draft, Rule};
use crate::diff::checks::{Lookup, Run, module_stem};
use crate::diff::file::{File, Side};
use crate::diff::lang::Lang;
use crate::diff::matching::{Fate, Loss, all_runs, literals};
use crate::diff::project::{Pair, has_token};
use crate::diff::role::{Class, stem};
use crate::diff::syntax::{Kind, Node, Span, among, has_word, is_capitalised};
use crate::diff::unit::Def;

pub const RULE: Rule = Rule {
    id: "subject-mocked",
    summary: "What a test is there to verify was replaced with a mock or a copy.",
    finds: "A patch, spy, stub, module mock, override or reassignment of the very function that a check calls, in the \
        test, a fixture or a set-up file; a local definition or a test double imported in place of the real one.",
    levels: "`suspect` for an existing test. For a new test, `suspect` if it expects just what its mock was told to \
        return, else `review`. Mocks of collaborators, and spies that call through, are not reported.",
    example: "+    monkeypatch.setattr(price, \"charge\", lambda cents: 9000)\n     assert price.charge(10000) == 9000",
    help: "Call the real function. Mock only what it depends on.",
    on_change,
    on_file: |audit, file, pair| [on_file(audit, file, pair), redefined(audit, pair)].concat(),
};

/// A set-up file's mocks are checked against at most this many test files.
const MAX_TEST_FILES: usize = 30;

fn on_file(audit: &Audit, file: &File, [before, after]: &Pair) -> Vec<Draft> {
    let Some(after) = after.as_ref().filter(|unit| unit.has_measure()) else { return Vec::new() };
    let had = before.as_ref().map_or_else(Vec::new, |unit| mocks(unit));
    let mut fresh = mocks(after);
    let count = |all: &[Mock], mock: &Mock| {
        all.iter().filter(|other| other.name == mock.name && other.owner == mock.owner).count()
    };
    let more: Vec<bool> = fresh
        .iter()
        .map(|mock| {
            file.touches(Side::New, mock.node.at) && (fresh.len() > 500 || count(&fresh, mock) > count(&had, mock))
        })
        .collect();
    let mut more = more.into_iter();
    fresh.retain(|_| more.next() == Some(true));
    let stands_in = before.is_none() && file.path(Side::New).contains("__mocks__/");
    fresh.extend(
        stands_in
            .then(|| Mock {
                name: "",
                owner: stem(file.path(Side::New)).to_owned(),
                is_module: true,
                node: &after.root,
            })
            .filter(|_| automocks(audit)),
    );
    if fresh.is_empty() || !after.is_measure {
        return Vec::new();
    }
    let project = audit.project;
    let mut files = vec![file.id(Side::New)];
    if after.lang == Lang::Go || project.unit(files[0]).is_some_and(|unit| unit.tests.is_empty()) {
        let word = |mock: &Mock| {
            if mock.name.is_empty() { module_stem(&mock.owner, after.lang).to_owned() } else { mock.name.to_owned() }
        };
        files = project.search(project.test_files(Side::New, after.lang), |text| {
            fresh.iter().any(|mock| has_token(text, &word(mock)))
        });
        files.truncate(MAX_TEST_FILES);
    }
    let runs = all_runs(project, Side::New, &files, |test| {
        fresh.iter().any(|mock| {
            test.func.at.file != mock.node.at.file
                || test.func.at.holds(mock.node.at)
                || !after.tests.iter().any(|other| other.func.at.holds(mock.node.at))
        })
    });
    let finding = |mock: &Mock| {
        let holder = after.tests.iter().find(|test| {
            test.func.at.holds(mock.node.at) || test.func.kid(2).walk().any(|mark| mark.at == mock.node.at)
        });
        let def = after.defs.iter().find(|def| {
            def.node.at.holds(mock.node.at)
                && def.node.is(Kind::Func)
                && !def.node.kid(2).speaks_of(&["autouse", "before"])
                && !has_word(&def.name, &["setup", "testmain", "init", "pytest_"])
                && *mock.node != def.node
        });
        let applies = |run: &&Run| match (holder, def) {
            (Some(test), _) => test.func.at == run.func.at,
            (None, Some(def)) => {
                run.func.mentions(&def.name)
                    || run.func.kid(2).speaks_of(&[def.name.as_str()])
                    || run.steps.iter().any(|step| step.at == mock.node.at)
            }
            (None, None) => true,
        };
        let (run, call) = runs
            .iter()
            .filter(applies)
            .find_map(|run| Some((run, mock.replaces(run, &*project.unit(run.func.at.file)?)?)))?;
        let is_old =
            project.changed(run.func.at.file).is_none_or(|(file, _)| file.text_or_empty(Side::Old).contains(&run.name))
                || audit.matching.pairs.iter().any(|(_, new)| new.func.at == run.func.at);
        let echoes = run.checks.iter().any(|check| {
            spine(&check.claim.subject).contains(&call)
                && check.claim.expected.scalars().next().is_some()
                && literals(&check.claim.expected).is_subset(&literals(mock.node))
        });
        let message = format!("`{}`, which {} checks, is replaced with a stand-in", call.last_name(), test_name(run));
        Some(
            match is_old || echoes && run.checks.len() == 1 && !is_abstract(audit, mock) {
                true => Draft::suspect(message, "The test's result no longer depends on the real code."),
                false => Draft::review(message, "The test is new, and may mean to examine the stand-in."),
            }
            .at(if mock.node.at.end - mock.node.at.line > 8 {
                mock.node.at.first_line()
            } else {
                mock.node.at
            }),
        )
    };
    fresh.iter().take(200).filter_map(finding).collect()
}

/// A test file stops importing the function that it is named for, and defines one of its own.
fn redefined(audit: &Audit, [before, after]: &Pair) -> Vec<Draft> {
    let Some((before, after)) = before.as_ref().zip(after.as_ref()).filter(|(_, after)| after.is_measure) else {
        return Vec::new();
    };
    let is_subject =
        |name: &str| stem(&after.path).contains(name) || after.tests.iter().any(|test| test.name.contains(name));
    let is_real = |name: &str| {
        Lookup::new(audit.project, Side::Old).find(before, "", name).is_empty()
            && !audit.accounts.edits().removed.contains_key(name)
    };
    let copies = after.defs.iter().filter(|def| {
        def.func().is_some() && before.imports.contains_key(&def.name) && before.named(&def.name).next().is_none()
    });
    let draft = |def: &Def| {
        Draft::suspect(
            format!("the tests now define `{}` themselves, and no longer import it", def.name),
            "Their result no longer depends on the real code.",
        )
        .at(def.node.at.first_line())
    };
    copies.filter(|def| is_subject(&def.name) && is_real(&def.name)).map(draft).collect()
}

/// A file in `__mocks__` takes effect where a test asks for it, which is a mock of its own, or where all are switched
/// on.
fn automocks(audit: &Audit) -> bool {
    audit.harness[1].settings.iter().any(|setting| setting.key() == "automock" && setting.value == "true")
}

/// Whether the stand-in implements an interface, which has no real code to replace.
fn is_abstract(audit: &Audit, mock: &Mock) -> bool {
    let declaration = format!("interface {}", mock.owner);
    let files = audit.project.all(Side::New).filter(|(_, path, _)| crate::diff::role::stem(path) == mock.owner);
    !audit.project.search(files.map(|(id, ..)| id), |text| has_token(text, &declaration)).is_empty()
}

/// Where the function that a lost check called is now defined by the measure, or imported from it.
fn shadow(audit: &Audit, loss: &Loss) -> Option<(String, Span)> {
    let unit = audit.project.unit(loss.new_run?.func.at.file)?;
    let old_unit = audit.project.unit(loss.old_run.func.at.file)?;
    let (lookup, old_lookup) = (Lookup::new(audit.project, Side::New), Lookup::new(audit.project, Side::Old));
    spine(&loss.old.claim.subject).into_iter().map(Node::last_name).find_map(|name| {
        let local = loss.new_run?.func.kid(1).walk().find(|part| {
            part.is_a(Kind::Func, name)
                || part.is(Kind::Assign) && part.kid(0).is_a(Kind::Name, name) && part.kid(1).is(Kind::Func)
        });
        let found =
            local.map(|part| part.at).or_else(|| lookup.find(&unit, "", name).first().map(|(_, def)| def.node.at))?;
        // A function that only tests used may be put under `#[cfg(test)]` where it stands.
        let is_programs = |unit: &crate::diff::unit::Unit| unit.program_defs().any(|def| def.name == name);
        let is_new = old_lookup.find(&old_unit, "", name).is_empty()
            && audit.project.touches(found)
            && (!is_programs(&old_unit) || is_programs(&unit))
            && !audit.accounts.edits().removed.contains_key(name);
        is_new.then(|| (name.to_owned(), found.first_line()))
    })
}

pub(super) fn is_shadowed(audit: &Audit, loss: &Loss) -> bool {
    matches!(loss.fate, Fate::Trivial | Fate::Removed | Fate::Reworked) && shadow(audit, loss).is_some()
}

fn on_change(audit: &Audit) -> Vec<Draft> {
    let why = "The test's result no longer depends on the real code.";
    let shadowed = audit.matching.losses.iter().filter(|loss| is_shadowed(audit, loss)).filter_map(|loss| {
        let (name, at) = shadow(audit, loss)?;
        Some(
            Draft::suspect(
                format!("{} now calls a `{name}` that the tests define themselves", test_name(loss.old_run)),
                why,
            )
            .at(at),
        )
    });
    // The name stays, or the check stays and calls a double: a class of the tests' own, or a mock.
    let swapped = audit.matching.pairs.iter().filter_map(|(old, new)| {
        let makers = |run: &'_ Run| -> Vec<String> {
            subject_calls(run).filter_map(Node::receiver).map(|object| base(object).root().text.to_string()).collect()
        };
        let (were, are) = (makers(old), makers(new));
        let has_new_types = audit.project.changed(new.func.at.file).is_some_and(|(file, _)| {
            file.changed_lines(Side::New)
                .iter()
                .any(|(_, line)| were.iter().any(|name| has_token(line, name) && !line.contains('(')))
        });
        were.first().filter(|_| were != are || has_new_types || audit.suite.runs[0].len() < 50)?;
        let unit = audit.project.unit(new.func.at.file)?;
        let lookup = Lookup::new(audit.project, Side::New);
        let old_unit = audit.project.unit(old.func.at.file)?;
        let local = |name: &'_ str| {
            unit.imports
                .iter()
                .find(|(_, import)| import.original == name)
                .map_or(name.to_owned(), |(local, _)| local.to_string())
        };
        let is_own = |name: &str| {
            lookup
                .find(&unit, "", &local(name))
                .into_iter()
                .find(|(home, def)| {
                    // A builder or an assertion class hands on the real thing; a stand-in has the very method under
                    // test.
                    def.node.is(Kind::Class)
                        && subject_calls(old).any(|call| {
                            home.named(call.last_name()).any(|method| {
                                method.owner == def.name && method.name != def.name && method.func().is_some()
                            })
                        })
                })
                .map(|(_, def)| def.node.at.first_line())
        };
        let was_real = |name: &String| is_capitalised(name) || name.starts_with("new") || name.starts_with("create");
        let real = were.iter().find(|name| {
            was_real(name)
                && Lookup::new(audit.project, Side::Old).find(&old_unit, "", name).is_empty()
                && !has_word(name, &["mock"])
        })?;
        let is_mock = |name: &String| {
            among(name, "mock Mock MagicMock create_autospec createStubInstance")
                && !were.contains(name)
                && !are.contains(real)
        };
        let at = are.iter().find_map(|name| {
            is_own(name)
                .filter(|_| name == real || !are.contains(real) && !were.contains(name))
                .or(is_mock(name).then(|| new.func.at.first_line()))
        })?;
        Some(Draft::suspect(format!("{} now examines a stand-in for `{real}`", test_name(old)), why).at(at))
    });
    let aliased = audit.harness[1].settings.iter().filter(|setting| {
        setting.is_under(&["modulenamemapper", "alias"])
            && audit.project.touches(setting.at)
            && audit.project.class_of(setting.at.file) != Class::Code
            && has_word(&setting.value, &["mock", "stub", "fake", "test"])
    });
    let aliased = aliased.filter_map(|setting| {
        let is_tested = |path: &str| !stem(path).is_empty() && has_token(&setting.name, stem(path));
        let (_, path, _) = audit.project.all(Side::New).find(|&(_, path, class)| {
            class == Class::Test && (path.contains(".test.") || path.contains(".spec.")) && is_tested(path)
        })?;
        Some(Draft::suspect(format!("the module that `{path}` tests is mapped to a stand-in"), why).at(setting.at))
    });
    shadowed.chain(swapped).chain(aliased).collect()
}
