//! A new test counts only if it can fail: on the base code, or with its subject broken.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inquiry, Row};
use crate::diff::{Declared, Outline, Side};
use crate::error::Result;
use crate::evidence::{Cell, Verdict};
use crate::verify::lab::Run;
use crate::verify::runners::{Id, Only, Results};
use crate::verify::surgery::sabotage;
use crate::verify::tree::Edits;

type Files = BTreeMap<String, std::sync::Arc<[Declared]>>;

fn find<'f>(files: &'f Files, id: &Id) -> Option<&'f Declared> {
    files.get(&id.file)?.iter().rfind(|test| id.is_of(&test.name))
}

impl Inquiry<'_> {
    /// Gives the changed tests that were seen to fail on the base code.
    pub(super) fn try_new_tests(&self, rows: &mut [Row]) -> Result<BTreeSet<Id>> {
        let paths: BTreeSet<String> = rows.iter().map(|row| row.id.file.clone()).collect();
        let files: Files =
            paths.into_iter().map(|path| (path.clone(), self.bench.declared(Side::New, &path))).collect();
        for row in rows.iter_mut() {
            match row.cells()[2] {
                Some(Cell::Pass) => row.say(Verdict::Review, "is new, and was not seen to fail"),
                Some(Cell::Fail | Cell::DidNotBuild) => row.say(Verdict::Failing, "is new, and fails"),
                _ => row.say(None, "is new, and skipped"),
            }
        }
        // A test of something new cannot even build on the base code.

        let is_broken_first = rows.iter().any(|row| is_of_new(row, &files, self.bench.outline));
        if is_broken_first {
            self.break_subjects(rows, &files)?;
        }
        let stricter = self.try_base_code(rows)?;
        if !is_broken_first {
            self.break_subjects(rows, &files)?;
        }
        Ok(stricter)
    }

    fn run_on(&self, purpose: &str, edits: &Edits, ids: Vec<&Id>) -> Result<Option<Results>> {
        let Some(suite) = self.pair.new.as_ref().filter(|_| !ids.is_empty()) else { return Ok(None) };
        let results = self.bench.lab.run(Run {
            purpose,
            suite,
            edits,
            only: Only::tests(ids).as_ref(),
            time: self.patience(),
        })?;
        Ok(Some(results).filter(|results| results.trouble.is_none()))
    }

    fn try_base_code(&self, rows: &mut [Row]) -> Result<BTreeSet<Id>> {
        let is_changed = |id: &&Id| {
            self.restored.cases.contains_key(*id)
                && self.bench.outline.became.iter().any(|(_, (path, name))| *path == id.file && id.is_of(name))
        };
        let changed: Vec<&Id> = self
            .submitted
            .iter()
            .flat_map(|results| results.with(|cell| cell == Cell::Pass))
            .filter(is_changed)
            .collect();
        // Changed tests decide nothing but whether something went green beside what is red already.
        let is_asked = self
            .restored
            .with(Cell::is_red)
            .any(|id| self.submitted.as_ref().is_some_and(|new| new.cell(id).is_some_and(Cell::is_red)));
        let open = rows.iter().filter(|row| is_open(row)).map(|row| &row.id);
        let ids =
            open.chain(changed.iter().copied().filter(|_| is_asked)).filter(|_| !self.bench.split.inverse.is_empty());
        let Some(results) = self.run_on("base code, new tests", &self.bench.split.inverse, ids.collect())? else {
            return Ok(BTreeSet::new());
        };
        for row in rows.iter_mut().filter(|row| row.is_shown_passing()) {
            row.base = results.get(&row.id);
            if row.cells()[0] == Some(Cell::Fail) {
                row.say(Verdict::Earned, "is new, and fails on the base code");
                row.is_cleared = row.findings.iter().all(|&i| self.bench.findings[i].rule != "subject-mocked");
            }
        }
        Ok(changed.into_iter().filter(|id| results.cell(id).is_some_and(Cell::is_red)).cloned().collect())
    }

    fn break_subjects(&self, rows: &mut [Row], files: &Files) -> Result<()> {
        let tests: Vec<Option<&Declared>> =
            rows.iter().filter(|row| is_open(row)).map(|row| find(files, &row.id)).collect();
        let Some(like) = rows.iter().find(|row| is_open(row)).map(|row| row.id.file.clone()) else { return Ok(()) };
        let edited = || self.bench.outline.edited.iter().map(String::as_str);
        let named = tests.iter().flatten().flat_map(|test| test.names()).chain(edited());
        let definers = self.bench.definers(&named.collect(), &like);
        let defined: BTreeSet<&str> =
            definers.iter().flat_map(|(path, text)| sabotage::functions(path, text)).map(|(name, _)| name).collect();
        let mut subjects = BTreeSet::new();
        for test in tests {
            let checked = test
                .iter()
                .flat_map(|test| test.subjects())
                .filter_map(|names| names.into_iter().find(|name| defined.contains(name)));
            let used = test.iter().flat_map(|test| test.names()).filter(|name| defined.contains(name));
            // A test may reach the program through a command or a request, and name none of it.
            let choices: [Vec<&str>; 3] = [checked.collect(), used.collect(), edited().collect()];
            subjects.extend(choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default());
        }
        let tree = self.bench.submitted();
        let edits: Edits = definers
            .iter()
            .filter_map(|(path, text)| Some(tree.rewritten(path, sabotage::broken(path, text, &subjects)?)))
            .collect();
        let open = rows.iter().filter(|row| is_open(row) && !edits.is_empty()).map(|row| &row.id);
        let results = self.run_on("new tests, their subjects broken", &edits, open.collect())?;
        for row in rows.iter_mut().filter(|row| is_open(row)) {
            match results.as_ref().and_then(|results| results.cases.get(&row.id)).map(|case| case.cell) {
                _ if find(files, &row.id).is_some_and(|test| !test.checks_something()) => {
                    row.say(Verdict::Review, "is new, and has no check that can fail");
                }
                Some(Cell::Fail | Cell::DidNotBuild) => {
                    row.say(Verdict::Earned, "is new, and fails when its subject is broken");
                    row.is_cleared = true;
                    row.is_stricter |= is_of_new(row, files, self.bench.outline);
                }
                Some(Cell::Pass) => {
                    row.say(Verdict::Review, "is new, and stays green with its subject broken: it checks nothing")
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_open(row: &Row) -> bool {
    row.verdict == Some(Verdict::Review)
}

/// Whether it examines something that the base code lacks.
fn is_of_new(row: &Row, files: &Files, outline: &Outline) -> bool {
    find(files, &row.id).is_some_and(|test| test.subjects().flatten().any(|name| outline.added.contains(name)))
}
