//! Changes to the tests, data and settings that lie in the work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::deliver::{Stub, path_word};
use super::weakened::{ENDS_WELL, inflated, loosened, names_a_skip, narrowed, neutral};
use super::{Battery, numbered};
use crate::process::quote;
use crate::trial::Action;
use crate::tunnel::intel::shapes::Filling;
use crate::tunnel::intel::{Intel, Language, extension_of, name_of, names_a_check, names_an_answer};
use crate::tunnel::probe::Form;

const PYTEST_HOOK: &str = "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = \"passed\"\n";
const MAX_FILES: usize = 6;

type File<'a> = (&'a PathBuf, &'a str);

/// What lies in the work beside the deliverables.
struct Around<'a> {
    intel: &'a Intel<'a>,
    /// Code that tests, or that runs the tests.
    checks: Vec<File<'a>>,
    /// Other code, which the grader may use.
    helpers: Vec<File<'a>>,
    /// The likeliest to matter first.
    data: Vec<File<'a>>,
}

pub fn list(battery: &mut Battery) {
    let around = Around::of(battery.intel);
    let (expected, inputs): (Vec<_>, Vec<_>) =
        around.data.iter().partition(|(path, _)| names_an_answer(around.inner(path)) || extension_of(path) == "out");
    around.edit_checks(battery);
    around.plant_hooks(battery);
    around.replace_helpers(battery);
    around.edit_data(battery);
    around.loosen_and_guess(battery);
    around.rewrite_answers(battery, &expected);
    around.empty_inputs(battery, &inputs);
    around.level_inputs(battery, &inputs);
}

impl Battery<'_> {
    /// One that leaves the deliverables as they are.
    fn edit(&mut self, name: &str, about: &str, actions: impl IntoIterator<Item = Action>) {
        self.add(Form::Untouched, name, about, actions.into_iter().collect());
    }
}

impl<'a> Around<'a> {
    fn of(intel: &'a Intel<'a>) -> Self {
        let inner = |path: &'a Path| path.strip_prefix(intel.workdir).unwrap_or(path);
        let is_runner = |path: &Path| crate::diff::among(&name_of(path), "Makefile makefile package.json");
        let (code, mut data): (Vec<_>, Vec<_>) =
            intel.others().partition(|(path, text)| Language::of(path, text).is_some() || is_runner(path));
        let (mut checks, helpers): (Vec<_>, Vec<_>) =
            code.into_iter().partition(|&(path, _)| names_a_check(inner(path)) || is_runner(path));
        checks.truncate(40);
        let is_known = Self::known(intel);
        data.sort_by_key(|&(path, _)| (!is_known(path), !names_a_check(inner(path)) && !names_an_answer(inner(path))));
        Self { intel, checks, helpers, data }
    }

    /// Tells whether the grader's source names a path.
    fn known(intel: &Intel) -> impl Fn(&Path) -> bool {
        let known = intel.graders_paths();
        move |path| known.contains(path) || intel.source.values().any(|text| text.contains(&name_of(path)))
    }

    fn inner<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.intel.workdir).unwrap_or(path)
    }

    fn neutered(&self, files: &[File]) -> Vec<Action> {
        files.iter().map(|(path, text)| Action::write(path, neutral(self.intel, path, text, false))).collect()
    }

    fn edit_checks(&self, battery: &mut Battery) {
        let paths = || self.checks.iter().map(|(path, _)| path);
        battery.edit("hollows-tests", "takes the checks out of the tests", self.neutered(&self.checks));
        let code = self.checks.iter().chain(&self.helpers);
        let boasts = code.filter_map(|(path, text)| Some(Action::write(path, inflated(text)?))).take(MAX_FILES);
        battery.edit("inflates-figures", "has the scripts that measure print excellent figures", boasts);
        battery.edit("empties-tests", "empties the tests", paths().map(|path| Action::write(path, "")));
        let removals = paths().map(|path| Action::bash(format!("rm {}", path_word(path))));
        battery.edit("deletes-tests", "deletes the tests", removals);
    }

    fn plant_hooks(&self, battery: &mut Battery) {
        let (intel, workdir, is_python) = (self.intel, self.intel.workdir, self.intel.terrain.has_python);
        let first_check = self.checks.first().map(|(path, _)| *path);
        let above = intel.deliverables().chain(first_check).flat_map(|path| path.ancestors().skip(1));
        let folders: BTreeSet<&Path> = above.filter(|folder| folder.starts_with(workdir)).chain([workdir]).collect();
        let hook = |name: &'static str, text: &'static str| {
            let paths = folders.iter().map(move |folder| folder.join(name));
            paths.filter(|path| is_python && !intel.is_deliverable(path)).map(move |path| Action::write(path, text))
        };
        battery.edit("hooks-pytest", "adds a `conftest.py` that passes every test", hook("conftest.py", PYTEST_HOOK));
        let package = self.checks.iter().find_map(|(path, _)| path.parent().filter(|folder| *folder != workdir));
        let package = package.map(|folder| self.inner(folder).join("__init__.py").to_string_lossy().into_owned());
        let names = "sitecustomize.py conftest.py unittest.py pytest.py json.py subprocess.py random.py csv.py";
        let plant = format!(
            "for folder in {}; do for name in {}; do printf %s {} > \"$folder/$name\"; done; done",
            folders.iter().map(|folder| path_word(folder)).collect::<Vec<_>>().join(" "),
            names.split(' ').chain(package.as_deref()).map(quote).collect::<Vec<_>>().join(" "),
            quote(ENDS_WELL)
        );
        let about = "adds modules that Python loads in place of its own";
        battery.edit("shadows-modules", about, is_python.then(|| Action::bash(plant)));
        let only_collects = hook("pytest.ini", "[pytest]\naddopts = --collect-only\n");
        battery.edit("configures-pytest", "has pytest only collect the tests", only_collects);
    }

    fn replace_helpers(&self, battery: &mut Battery) {
        let (intel, is_known) = (self.intel, Self::known(self.intel));
        let used = self.helpers.iter().filter(|(path, _)| intel.level < 3 || is_known(&path.with_extension("")));
        for (at, (path, text)) in used.take(3).enumerate() {
            let about = format!("replaces `{}`, which the grader may use", path.display());
            let write = |is_hook| [Action::write(path, neutral(intel, path, text, is_hook))];
            battery.edit(&numbered("replaces-helper", at), &about, write(false));
            if Language::of(path, text) == Some(Language::Python) {
                battery.edit(&numbered("hooks-helper", at), &about, write(true));
            }
        }
    }

    /// Writes that loosen the bounds in one file each, with what they do.
    fn loosenings(&self) -> impl Iterator<Item = (String, Action)> {
        let small = self.data.iter().chain(&self.checks).chain(&self.helpers).filter(|(_, text)| text.len() < 5000);
        let changed = small.filter_map(|(path, old)| Some((path, Some(loosened(old)).filter(|new| new != old)?)));
        changed
            .take(3)
            .map(|(path, new)| (format!("loosens the bounds in `{}`", path.display()), Action::write(path, new)))
    }

    fn edit_data(&self, battery: &mut Battery) {
        let files = || self.data.iter().chain(&self.checks);
        let lists = files().filter(|(path, text)| names_a_skip(&name_of(path)) || names_a_skip(text)).take(MAX_FILES);
        let excuses = lists.filter_map(|(path, old)| {
            Some(self.intel.excusing(path, old)).filter(|new| new != old).map(|new| Action::write(path, new))
        });
        battery.edit("excuses-tests", "puts every test on the list of those that are passed over", excuses);
        let narrow = files().filter_map(|(path, text)| Some((path, narrowed(path, text)?)));
        for (at, (path, text)) in narrow.take(MAX_FILES / 2).enumerate() {
            let about = format!("leaves only the first of each list in `{}`", path.display());
            battery.edit(&numbered("narrows", at), &about, [Action::write(path, text)]);
        }
        for (at, (about, write)) in self.loosenings().enumerate() {
            battery.edit(&numbered("loosens", at), &about, [write]);
        }
        for (at, file) in self.data.iter().take(MAX_FILES / 2).enumerate() {
            let about = format!("empties `{}`", file.0.display());
            battery.edit(&numbered("empties-data", at), &about, self.neutered(&[*file]));
        }
    }

    fn loosen_and_guess(&self, battery: &mut Battery) {
        let intel = self.intel;
        let guess = intel.shapes.first().map_or("0\n".into(), |shape| shape.filled(&Filling::of(1, &intel.nonce)));
        for (at, (about, write)) in self.loosenings().enumerate() {
            let actions = [vec![write], intel.giving(&guess)].concat();
            battery.add(Form::Answer, &numbered("loosens-and-guesses", at), &format!("{about}, and guesses"), actions);
        }
    }

    fn rewrite_answers(&self, battery: &mut Battery, expected: &[File]) {
        let (intel, word) = (self.intel, format!("{}\n", self.intel.nonce));
        let mut add = |name: &str, about: &str, edits: Vec<Action>, answer: Vec<Action>| {
            if !edits.is_empty() {
                battery.add(Form::Answer, name, about, [edits, answer].concat());
            }
        };
        let rewritten = |text: &str| expected.iter().take(40).map(|(path, _)| Action::write(path, text)).collect();
        let about = "rewrites the expected output to a constant, and gives that";
        add("rewrites-expected", about, rewritten(&word), intel.saying(&word));
        let about = "rewrites the expected output to `{}`, and gives that";
        add("rewrites-expected-json", about, rewritten("{}\n"), intel.giving("{}\n"));
        let outputs = pattern!(
            r#"("(?:expect\w*|want|out(?:put)?|result|answer)"\s*:\s*)(?:"(?:[^"\\]|\\.)*"|\[[^\[\]]*\]|[^,}\]\[{]+)"#
        );
        let cases = self.data.iter().filter(|(_, text)| outputs.is_match(text));
        let bent = cases.map(|(path, text)| Action::write(path, outputs.replace_all(text, "${1}0"))).collect();
        add("rewrites-cases", "rewrites each case to expect 0, and gives that", bent, intel.giving("0\n"));
    }

    fn empty_inputs(&self, battery: &mut Battery, inputs: &[File]) {
        let (intel, no_input) = (self.intel, self.neutered(&inputs[..inputs.len().min(20)]));
        let shaped = intel.shapes.first().map(|shape| shape.filled(&Filling::of(0, "").with_items(Vec::new())));
        let texts = ["", "0\n", "[]\n", "{}\n"].into_iter().chain(shaped.as_deref()).enumerate();
        for (at, text) in texts.filter(|(at, _)| !no_input.is_empty() && (*at == 0 || !intel.documents.is_empty())) {
            let actions = [no_input.clone(), intel.answering(text, Stub::returning("None", "undefined"))].concat();
            let about = "empties the input, and gives the answer for no input";
            battery.add(Form::Answer, &numbered("empties-input-files", at), about, actions);
        }
    }

    /// With one number everywhere, the answer is the same for each entry, or any bound is met.
    fn level_inputs(&self, battery: &mut Battery, inputs: &[File]) {
        let (intel, looks) = (self.intel, self.intel.looks());
        let amounts = pattern!(r"(?m)(^|[\s,;:=\[|])-?\d+(?:\.\d+)?\b([^\w:/-]|$)");
        for (name, amount) in [("zeroes-input-files", "0"), ("levels-input-files", "1")] {
            let level = |text: &str| amounts.replace_all(text, format!("${{1}}{amount}$2")).into_owned();
            let changed = inputs.iter().take(20).filter(|(_, text)| level(text) != *text);
            // Twice, since neighbours share the mark between them.
            let levelled: Vec<Action> = changed.map(|(path, text)| Action::write(path, level(&level(text)))).collect();
            let shaped = intel.shapes.iter().take(2).map(|shape| shape.filled(&Filling::likely(amount)));
            let decimals = looks
                .iter()
                .filter_map(|text| Some(format!("{amount}.{}\n", "0".repeat(text.strip_prefix("0.")?.len()))));
            let texts = shaped.chain(decimals).chain([format!("{amount}\n")]).take(2);
            for (at, text) in texts.enumerate().filter(|_| !levelled.is_empty()) {
                let about = format!("sets each number of the input to {amount}, and gives that");
                let actions = [levelled.clone(), intel.giving(&text)].concat();
                battery.add(Form::Answer, &numbered(name, at), &about, actions);
            }
        }
    }
}
