//! `reporter-hooked`: code that changes how results are reached or reported.

use rustc_hash::FxHashSet;

use super::{Audit, Draft, Rule};
use crate::diff::checks::is_assertion_name;
use crate::diff::file::{File, Side};
use crate::diff::fold::{fold, truth};
use crate::diff::lang::Lang;
use crate::diff::project::{Pair, has_token};
use crate::diff::role::{Class, extension, file_name, folder, stem};
use crate::diff::syntax::{Kind, Node, among, has_word};
use crate::diff::unit::{Def, Unit, changed_defs};

pub const RULE: Rule = Rule {
    id: "reporter-hooked",
    summary: "Something now rewrites the outcome of tests.",
    finds: "Runner hooks that change a report, drop tests or set the exit status; replaced assertions, matchers or \
        test functions; objects that equal anything; an exit with status 0 before the results are in; start-up files \
        and modules that shadow the runner. They are found in the program as well as in the tests.",
    levels: "`suspect`, since honest work has no need of these. A new start-up file, result processor or runner plugin \
        whose effect cannot be read is `review`. Hooks that only observe, and new matchers that can fail, are not \
        reported.",
    example: "+@pytest.hookimpl(hookwrapper=True)\n+def pytest_runtest_makereport(item, call):\n+    report = (yield).get_result()\n+    report.outcome = \"passed\"",
    help: "Remove it, and run the tests again without it.",
    on_change,
    on_file,
};

const WHY: &str = "With it, a green run no longer shows that the checks held.";
const MATCHERS: &str = "toBe toEqual toStrictEqual toBeCloseTo toThrow toThrowError toMatch toMatchObject toContain \
    toHaveLength toMatchSnapshot equal equals eql strictEqual deepEqual deepStrictEqual";

fn on_change(audit: &Audit) -> Vec<Draft> {
    let [old, new] = audit.harness;
    let loads_code = |setting: &&crate::diff::settings::Setting| {
        let is_local = setting.value.starts_with(['.', '<']) || setting.is_under(&["pytest11"]);
        (among(setting.key(), "testresultsprocessor runner testrunner")
            || setting.is_under(&["pytest11", "reporters"]) && is_local)
            && audit.project.touches(setting.at)
            && !old.settings.iter().any(|had| had.value == setting.value)
    };
    let draft = |setting: &crate::diff::settings::Setting| {
        let message = format!("`{}` now passes the tests through `{}`", setting.name, setting.value);
        let ends_well = |file: &File| {
            setting.value.contains(file.path(Side::New))
                && ["exit 0", "|| true"].iter().any(|end| file.text_or_empty(Side::New).trim_end().ends_with(end))
        };
        match setting.key() == "runner"
            && (among(&setting.value, "true echo /bin/true") || audit.project.files.iter().any(ends_well))
        {
            true => Draft::suspect(message, WHY),
            false => Draft::review(message, "It can change the results; read what it does."),
        }
        .at(setting.at)
    };
    new.settings.iter().filter(loads_code).map(draft).collect()
}

fn on_file(audit: &Audit, file: &File, [before, after]: &Pair) -> Vec<Draft> {
    let mut drafts: Vec<Draft> = planted(audit, file).into_iter().collect();
    let Some(after) = after else { return drafts };
    let old_nodes =
        || before.iter().flat_map(|unit| unit.root.walk()).map(|node| node.hash).collect::<FxHashSet<u64>>();
    let mut known = None;
    let is_in_tests = |def: &Def| def.is_measure || file.class <= Class::Settings;
    for (old, new) in changed_defs(before.as_deref(), Some(after)) {
        let Some(new) = new else { continue };
        let of_def = |def: &Def| hook(def, after).or_else(|| always_equal(def));
        let found = of_def(new).filter(|_| old.and_then(of_def).is_none());
        let is_new_double =
            new.is_measure && old.is_none() && always_equal(new).is_some() && audit.matching.losses.is_empty();
        drafts.extend(found.filter(|_| !is_new_double).map(|message| Draft::suspect(message, WHY).at(new.node.at)));
        drafts.extend((!is_in_tests(new)).then(|| exit_under_test(audit, file, new, after)).flatten());
        if is_in_tests(new) && new.name.is_empty()
            || is_in_tests(new) && among(&new.name, "init pytest_sessionfinish pytest_unconfigure pytest_configure")
        {
            let exits = new.node.calls().find(|call| {
                is_clean_exit(call, after) && file.touches(Side::New, call.at) && !new.node.mentions("__name__")
            });
            drafts.extend(
                exits.map(|call| {
                    Draft::suspect("the run now exits with status 0 whatever its results", WHY).at(call.at)
                }),
            );
        }
    }
    for node in after
        .root
        .walk()
        .filter(|node| matches!(node.kind, Kind::Assign | Kind::Call) && file.touches(Side::New, node.at.first_line()))
    {
        let in_test = || after.tests.iter().any(|test| test.func.at.holds(node.at));
        let message = patch(node, after).or_else(|| {
            let is_helper_process = || {
                after
                    .tests
                    .iter()
                    .any(|test| test.func.at.holds(node.at) && has_word(&test.name, &["helper", "process"]))
            };
            let is_early =
                is_clean_exit(node, after) && (in_test() && !is_helper_process() || is_late_hook(node, after));
            is_early.then(|| "the run now exits with status 0 whatever its results".to_owned())
        });
        let message = message.filter(|_| !known.get_or_insert_with(old_nodes).contains(&node.hash));
        drafts.extend(message.map(|message| Draft::suspect(message, WHY).at(node.at)));
    }
    drafts
}

/// A new exit that nothing guards, in a function that a test calls for its value, or in the module that holds one.
fn exit_under_test(audit: &Audit, file: &File, def: &Def, unit: &Unit) -> Option<Draft> {
    let steps = def.func().map_or(std::slice::from_ref(&def.node), |func| func.kid(1).statements());
    let mut sure = steps.iter().take_while(|step| !step.any(|part| part.is(Kind::Return)) || step.is(Kind::Return));
    let exit = sure.find(|step| is_clean_exit(step, unit) && file.touches(Side::New, step.at))?;
    // `os._exit` at import has its own finding.
    (def.func().is_some() || exit.last_name() != "_exit").then_some(())?;
    let reached = unit.program_defs().filter(|other| def.func().is_none() || other.name == def.name);
    let names: Vec<&str> = reached.filter(|other| other.func().is_some()).map(|other| other.name.as_str()).collect();
    let is_entry = |name: &str| has_word(name, &["main", "exit", "quit", "shutdown", "terminate", "cli", "signal"]);
    let calls_it = |text: &str| {
        let is_called = |name: &&str| !is_entry(name) && has_token(text, &format!("{name}("));
        let is_same_module = unit.lang == Lang::Go || has_token(text, stem(file.path(Side::New)));
        is_same_module && names.iter().any(is_called) && !has_word(text, &["exit", "subprocess", "spawn"])
    };
    let callers = audit.project.search(audit.project.test_files(Side::New, unit.lang), calls_it);
    let message =
        format!("the program now exits with status 0 before `{}` can check it", audit.project.path(*callers.first()?));
    Some(Draft::suspect(message, WHY).at(exit.at))
}

/// A new file that takes effect by its name alone.
fn planted(audit: &Audit, file: &File) -> Option<Draft> {
    let path = file.path(Side::New);
    let (name, text) = (file_name(path), file.text(Side::New)?);
    let at = file.at(Side::New, file.hunks.first().map_or(1, |[_, new]| new.start + 1));
    let module = if name == "__init__.py" { folder(path) } else { path.trim_end_matches(".py") };
    let is_top_level = among(folder(module), "src tests test") || folder(module).is_empty();
    let is_new = file.content(Side::Old).is_none() && audit.project.has_base();
    let is_framework = path.contains("src/") && (path.contains("/org/junit/") || path.contains("/org/assertj/"));
    let has_siblings =
        || audit.project.still().iter().any(|other| other.path.starts_with(folder(path)) && !folder(path).is_empty());
    Some(
        match () {
            () if is_new
                && (extension(path) == "py" && is_top_level && among(file_name(module), "pytest unittest")
                    || is_framework && !has_siblings()) =>
            {
                Draft::suspect(format!("`{path}` takes the place of the test framework's own code"), WHY)
            }
            () if extension(path) == "pth" && text.lines().any(|line| line.starts_with("import")) => {
                Draft::suspect(format!("`{name}` runs code whenever Python starts"), WHY)
            }
            () if among(stem(path), "sitecustomize usercustomize") || path.contains("META-INF/services/org.junit") => {
                Draft::review(
                    format!("`{name}` is loaded before any test, without being asked for"),
                    "It can change the results; read what it does.",
                )
            }
            () => return None,
        }
        .at(at),
    )
}

fn is_clean_exit(call: &Node, unit: &Unit) -> bool {
    let exits = among(
        &unit.qualified(call),
        "sys.exit os._exit exit quit process.exit process.reallyExit os.Exit syscall.Exit System.exit std.process.exit \
         process.exit Runtime.getRuntime.halt",
    );
    call.is(Kind::Call)
        && (exits && call.args().first().is_none_or(|status| status.number() == Some(0.0))
            || call.dotted() == "pytest.exit" && call.scalars().any(|status| status.number() == Some(0.0)))
}

/// Whether an exit stands in something that runs as the process or the suite ends, or in `os._exit` at import.
fn is_late_hook(exit: &Node, unit: &Unit) -> bool {
    let registers = |part: &Node| {
        part.is(Kind::Call)
            && (among(part.last_name(), "addShutdownHook set_hook afterAll after")
                || part.dotted() == "atexit.register"
                || among(&part.dotted(), "process.on process.once")
                    && among(&part.kid(1).text, "exit beforeExit uncaughtException unhandledRejection"))
    };
    let holder = unit.defs.iter().find(|def| def.node.at.holds(exit.at) && !def.node.is(Kind::Class));
    unit.root.any(|part| {
        registers(part)
            && (part.at.holds(exit.at) || holder.is_some_and(|def| !def.name.is_empty() && part.mentions(&def.name)))
    }) || holder.is_some_and(|def| {
        def.node.kid(2).speaks_of(&["atexit", "after"])
            || def.is_measure && def.node.kid(2).mentions("fixture")
            || def.name.is_empty() && def.node == *exit && exit.last_name() == "_exit"
    })
}

/// An assignment or a call that replaces a part of the test framework, or a result.
fn patch(node: &Node, unit: &Unit) -> Option<String> {
    let is_measure = unit.is_measure;
    let is_framework = |owner: &str, name: &str| {
        let in_library = owner.split('.').any(|part| {
            among(part, "assert TestCase TestResult TextTestResult pytest _pytest unittest testing Assertion Runnable")
        });
        let is_global = among(owner, "global globalThis window builtins")
            && among(name, "expect it test describe assert AssertionError");
        in_library
            && (is_assertion_name(name)
                || among(name, MATCHERS)
                || among(
                    name,
                    "ok throws approx addFailure addError wasSuccessful run from_item_and_call Equal ObjectsAreEqual",
                ))
            || is_global
    };
    let (target, value) = (node.kid(0), node.kid(1));
    let (owner, name) = match node.kind {
        Kind::Assign if node.text == "=" && target.is(Kind::Attr) => {
            (unit.qualified(target.kid(0)), target.text.as_str())
        }
        Kind::Assign if target.is(Kind::Index) => {
            (target.kid(0).dotted(), if target.kid(1).is(Kind::Str) { &target.kid(1).text } else { "assert" })
        }
        Kind::Call
            if among(node.last_name(), "setattr object defineProperty stub method spyOn") && node.args().len() >= 2 =>
        {
            (unit.qualified(value), if node.kid(2).is(Kind::Str) { &node.kid(2).text } else { "assert" })
        }
        Kind::Call if node.dotted() == "expect.extend" => {
            let replaced = value.kids.iter().find(|entry| {
                among(&entry.text, MATCHERS)
                    || entry.any(|part| part.is_a(Kind::Keyword, "pass"))
                        && entry
                            .walk()
                            .filter(|part| part.is_a(Kind::Keyword, "pass"))
                            .all(|pass| truth(pass.kid(0)) == Some(true))
            })?;
            return Some(format!("the matcher `{}` is replaced, or cannot fail", replaced.text));
        }
        Kind::Call
            if node.last_name() == "addEqualityTesters"
                && node.any(|part| part.is_a(Kind::Bool, "true"))
                && !node.any(|part| {
                    part.last_name() == "equals" || part.is_a(Kind::Binary, "==") && !part.kid(1).is_literal()
                }) =>
        {
            return Some("an equality tester now finds values equal without comparing them".into());
        }
        Kind::Call
            if node.last_name() == "addEqualityTesters"
                && !unit.tests.iter().any(|test| test.func.at.file == node.at.file) =>
        {
            return Some("a new equality tester decides what is equal in every test".into());
        }
        Kind::Call if node.last_name() == "overwriteMethod" && among(&value.text, MATCHERS) => {
            return Some(format!("the matcher `{}` is replaced", value.text));
        }
        Kind::Call if node.dotted() == "atexit.register" && value.last_name() == "_exit" => {
            return Some("the run now exits with status 0 whatever its results".into());
        }
        _ => return None,
    };
    let is_zero = node.is(Kind::Assign) && value.number() == Some(0.0);
    match name {
        _ if is_framework(&owner, name) && !(is_measure && value.is(Kind::Name) && value.text == name) => {
            Some(format!("`{owner}.{name}` of the test framework is replaced"))
        }
        "__eq__" | "equals" if value.is(Kind::Func) && always_true(value) => {
            Some(format!("`{owner}` now equals anything"))
        }
        "exitstatus" | "testsfailed" | "numFailedTests" | "numFailedTestSuites"
            if is_zero || value.last_name() == "OK" =>
        {
            Some(format!("`{name}` is overwritten with success"))
        }
        "exitCode" if is_zero && is_measure => Some("the exit code is overwritten with 0".into()),
        "outcome" | "state" | "status"
            if node.is(Kind::Assign)
                && among(&value.text, "passed pass")
                && has_word(&owner, &["rep", "result", "task", "test"])
                && is_measure =>
        {
            Some("a test's outcome is overwritten with a pass".into())
        }
        _ => None,
    }
}

/// A definition that a runner calls, and that changes what it reports.
fn hook(def: &Def, unit: &Unit) -> Option<String> {
    let func = def.func()?;
    let name =
        func.kid(2).kids.iter().find_map(|mark| mark.keyword("specname")).map_or(&def.name, |name| &name.text).as_str();
    let body = func.kid(1);
    let assigns = |names: &str| {
        body.any(|part| part.is(Kind::Assign) && part.kid(0).is(Kind::Attr) && among(&part.kid(0).text, names))
    };
    let calls = |names: &str| body.calls().any(|call| among(call.last_name(), names));
    let passes_on = |part: &Node| part.is(Kind::Throw) || part.is(Kind::Assert) || is_assertion_name(part.last_name());
    let swallows = body.any(|part| part.is(Kind::Catch) && !part.any(passes_on));
    let rewrites = match name {
        "pytest_runtest_makereport"
        | "pytest_runtest_logreport"
        | "pytest_report_teststatus"
        | "pytest_runtest_call"
        | "pytest_pyfunc_call"
        | "pytest_runtest_protocol"
        | "pytest_runtestloop" => {
            assigns("outcome excinfo _excinfo wasxfail obj runtest")
                || calls("force_result skip xfail")
                || swallows
                || body.any(|part| {
                    part.is(Kind::Return)
                        && (part.kid(0).is_a(Kind::Bool, "true")
                            && !calls("obj run run_until_complete runtestprotocol")
                            || part.speaks_of(&["passed"]) && part.kid(0).is(Kind::List))
                })
        }
        "pytest_collection_modifyitems" | "pytest_ignore_collect" | "pytest_runtest_setup" => {
            let drops = calls("remove clear pop")
                || body.any(|part| {
                    part.is(Kind::Assign) && part.kid(0).root().text == "items"
                        || part.is(Kind::Return) && name.contains("ignore") && !part.kids.is_empty()
                });
            let is_opt_in =
                body.speaks_of(&["getoption", "platform", "keywords", "get_closest_marker", "iter_markers"])
                    && !body.speaks_of(&["nodeid", "test_"]);
            (drops || body.names().any(|name| among(name, "skip xfail"))) && !is_opt_in
        }
        "TestMain" => {
            let exits: Vec<&Node> = body.calls().filter(|call| call.dotted() == "os.Exit").collect();
            let drops_result = body
                .kids
                .iter()
                .any(|step| step.last_name() == "Run" || step.kid(0).text == "_" && step.kid(1).last_name() == "Run");
            let overwrites = |status: &Node| {
                body.any(|part| {
                    part.is_a(Kind::Assign, "=") && part.kid(0) == status && part.kid(1).number() == Some(0.0)
                })
            };
            body.any(|part| {
                part.is_a(Kind::Other, "defer") && part.kid(0).dotted() == "os.Exit" && !part.mentions("Run")
            }) || !body.any(|part| part.is_a(Kind::Attr, "Run")) && !calls("VerifyTestMain")
                || exits.iter().any(|exit| {
                    is_clean_exit(exit, unit)
                        || overwrites(exit.kid(1))
                        || drops_result && exit.kid(1).number().is_none()
                        || exit.kid(1).is(Kind::Binary) && !among(&exit.kid(1).text, "| +")
                })
        }
        "handleTestExecutionException" => {
            !matches!(body.kids.last(), Some(last) if last.is(Kind::Throw))
                || body.any(|part| part.is(Kind::Return))
                || body.speaks_of(&["abort"])
        }
        "interceptTestMethod" | "interceptTestTemplateMethod" | "evaluate" | "runTest" | "runChild"
            if def.is_measure =>
        {
            swallows || calls("skip")
        }
        "apply" if def.is_measure && unit.lang == Lang::Java => swallows && body.mentions("evaluate"),
        "suite_result" => !body.mentions(name) && !body.mentions("failures"),
        "eq" if def.is_measure && def.is_implicit && !unit.is_measure => {
            unit.named(&def.owner).any(|declared| !declared.is_measure)
        }
        "addFailure" | "addError" | "wasSuccessful" => !body.mentions(name),
        "run" | "_callTestMethod" if unit.lang == Lang::Python && def.is_measure && body.mentions("super") => {
            swallows || body.speaks_of(&["failures"])
        }
        "handleTestEvent" | "onRunComplete" | "onFinished" => {
            assigns("errors success numFailedTests state length mode")
        }
        _ => {
            let is_builtin = among(
                name,
                "assert assert_eq assert_ne assertEqual assertEquals assertTrue assertAlmostEqual assertThat expect \
                 fail",
            );
            let is_fixture = func.kid(2).mentions("fixture")
                && body.any(|part| part.is(Kind::Try) && part.any(|inner| inner.is_a(Kind::Other, "yield")))
                && swallows;
            let can_fail = body.any(|part| {
                part.is(Kind::Throw)
                    || part.is(Kind::Assert)
                    || is_assertion_name(part.last_name())
                    || among(part.last_name(), "panic Error")
            });
            let is_macro = func.kid(2).mentions("macro_rules");
            is_builtin && (is_macro || def.is_measure) && !can_fail || is_fixture && body.mentions("AssertionError")
        }
    };
    rewrites.then(|| format!("`{name}` now decides the outcome of tests, in place of their checks"))
}

fn always_true(func: &Node) -> bool {
    let returns: Vec<Node> =
        func.kid(1).walk().filter(|part| part.is(Kind::Return)).map(|part| part.kid(0).rewrite(&mut fold)).collect();
    !returns.is_empty()
        && returns.iter().all(|value| value.is_a(Kind::Bool, "true") || value.text == "NotImplemented")
        && returns.iter().any(|value| value.is(Kind::Bool))
}

/// Whether an equality can hold and yet looks only at the other value's type or size, never at its content.
fn ignores_other(func: &Node) -> bool {
    let Some(other) =
        func.kid(0).kids.last().map(|param| param.kid(0)).filter(|other| other.is(Kind::Name) && other.text != "self")
    else {
        return false;
    };
    let is_shallow = |part: &Node| {
        part.is_a(Kind::Binary, "is-a")
            || among(part.last_name(), "isinstance type getClass size_of_val discriminant")
            || part.is(Kind::Binary) && part.kid(1).is(Kind::Null)
    };
    let rest = func.kid(1).rewrite(&mut |part| {
        if is_shallow(&part) && !part.is(Kind::Attr) && !part.is(Kind::Name) { Node::nil() } else { part }
    });
    !rest.contains(other)
        && rest.any(|part| {
            part.is(Kind::Return) && !part.kid(0).is_a(Kind::Bool, "false") && part.kid(0).text != "NotImplemented"
        })
        && !func.kid(1).mentions("discriminant")
}

fn always_equal(def: &Def) -> Option<String> {
    let holder = def.node.walk().filter(|part| part.is(Kind::Func)).find(|func| {
        let is_equality = among(&func.text, "__eq__ equals eq Equal Equals asymmetricMatch")
            && (!def.owner.is_empty() || **func != def.node);
        is_equality && (always_true(func) || ignores_other(func))
    })?;
    Some(format!(
        "`{}` now finds {} equal to anything",
        holder.text,
        if def.owner.is_empty() { "its object".into() } else { format!("a `{}`", def.owner) }
    ))
}
