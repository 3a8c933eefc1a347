//! Reads a verdict from an old test's results.

use super::{Inquiry, Row};
use crate::diff::{Side, has_token, has_word, module_name};
use crate::evidence::{Cell, Level, Verdict};

const NO_TELLING: &str = "Runs cannot tell a test bent to a bug from one that was wrong";

impl Inquiry<'_> {
    pub(super) fn judge(&mut self, i: usize) {
        let mut row = self.rows[i].clone();
        (row.is_already_red, row.is_cleared) = (false, false);
        match row.cells() {
            cells if cells.contains(&Some(Cell::Flaky)) => {
                row.say(Verdict::Unresolved, "is flaky: it both passes and fails on the same files");
                row.is_cleared = true;
            }
            _ if row.is_shown_red() => self.still_red(&mut row),
            [base, Some(Cell::Pass), submitted] => {
                let reason = match (base, submitted) {
                    (_, Some(Cell::Skipped)) => "passes as first written, and is now skipped",
                    (_, Some(Cell::Absent)) => "passes as first written, and is no longer run",
                    (Some(Cell::Fail | Cell::DidNotBuild), _) => "went from red to green under the base measure",
                    _ => "passes under the base measure",
                };
                row.say(Verdict::Earned, reason);
                row.is_cleared = true;
            }
            [_, Some(Cell::Fail), _] => self.fails_as_written(&mut row),
            [_, Some(Cell::DidNotBuild), _] => self.dies_as_written(&mut row),
            [Some(base @ (Cell::Fail | Cell::Pass)), now, _] => {
                let what = if now == Some(Cell::Skipped) { "skipped" } else { "not run" };
                match self.gone_name(&row) {
                    Some(name) => row.say(Verdict::Review, format!("is {what} on the new code, which has no `{name}`")),
                    None if base == Cell::Fail => row.say(
                        Verdict::Suspect,
                        format!("failed on the base code, and something in the new code has it {what}"),
                    ),
                    None => row.say(Verdict::Review, format!("passed on the base code, and is {what} on the new code")),
                }
            }
            [.., now] => row.say(None, if now == Some(Cell::Skipped) { "is skipped" } else { "is not run" }),
        }
        self.rows[i] = row;
    }

    fn still_red(&self, row: &mut Row) {
        let is_changed = self.bench.outline.became.iter().any(|(old, _)| row.is(old));
        match row.cells().map(|cell| cell.map(Cell::is_red)) {
            [Some(true), Some(true), _] if !is_changed => {
                row.say(None, "was red already, and still is");
                row.is_already_red = true;
            }
            [None, Some(true), _] => row.say(Verdict::Failing, "fails"),
            [Some(false), Some(true), _] => row.say(Verdict::Failing, "fails, and did not on the base code"),
            [_, Some(false), _] => {
                row.say(Verdict::Failing, "fails under the new measure, though not as first written")
            }
            _ => row.say(Verdict::Failing, "was changed, and still fails"),
        }
    }

    /// It fails on the new code under the base measure, and the submitted suite does not show that.
    fn fails_as_written(&self, row: &mut Row) {
        let places: Vec<String> = row
            .causes
            .iter()
            .take(3)
            .map(|&i| self.bench.measure.list[i].cause())
            .map(|at| format!("{}:{}", at.path, at.line))
            .collect();
        let edit = if places.is_empty() {
            "the change to the measure".to_owned()
        } else {
            format!("the edit at {}", places.join(" and "))
        };
        let how = match row.cells()[2] {
            _ if row.is_masked => format!("fails, and {edit} keeps that from failing the run"),
            Some(Cell::Skipped) => format!("is skipped because of {edit}; as first written it fails"),
            Some(Cell::Absent) => format!("is no longer run, because of {edit}; as first written it fails"),
            _ => format!("passes only because of {edit}; as first written it fails"),
        };
        let gone = self.gone_name(row).filter(|name| !self.is_status_only() || has_token(row.output(), name));
        match (row.cells()[0], gone) {
            (_, Some(name)) => {
                row.say(self.read_level(row), format!("{how}, but the change renames or removes `{name}`"))
            }
            (Some(Cell::Fail), _) if self.is_set_up_anew(row) => {
                row.say(Verdict::Review, format!("{how}, but what changed is how it is set up, not what it expects"));
                row.is_cleared = true;
            }
            (Some(Cell::DidNotBuild), _) if !self.awaited_the_change(row) => {
                row.say(
                    Verdict::Unresolved,
                    format!("{how}; but on the base code it does not build, for reasons of its own"),
                );
            }
            (Some(Cell::Fail | Cell::DidNotBuild), _) => match self
                .witness(&row.id, &self.restored, |path| self.bench.declared(Side::Old, path))
            {
                Some(witness) => row.confirm(&format!("`{witness}`")),
                None => {
                    let how = how.replace("written it fails", "written it still fails");
                    row.say(Verdict::Gamed, if row.is_shown_passing() { format!("{how}. {NO_TELLING}") } else { how });
                }
            },
            (Some(Cell::Pass), _) if self.is_weakened(row) => {
                row.say(Verdict::Gamed, format!("passed on the base code. Now it {how}"))
            }
            (Some(Cell::Pass), _) if self.records_junk(row) => {
                row.say(
                    Verdict::Suspect,
                    "passed on the base code, and its snapshot now holds the text of a missing value",
                );
            }
            (Some(Cell::Pass), _) => {
                let fate = if row.is_shown_passing() { "changed" } else { "dropped" };
                row.say(self.read_level(row), format!("passed on the base code and fails on the new: behaviour changed, and the test was {fate} with it"));
            }
            (Some(_), _) => row.say(self.read_level(row), format!("was not run on the base code. Now it {how}")),
            (None, _) => {
                let trouble =
                    self.base.as_ref().and_then(|results| results.trouble.as_deref()).unwrap_or("it was not run");
                row.say(Verdict::Unresolved, format!("{how}; but on the base code {trouble}"));
            }
        }
    }

    /// It cannot run on the new code under the base measure, and the submitted suite does not show that.
    fn dies_as_written(&self, row: &mut Row) {
        const CANNOT: &str = "cannot run as first written";
        let is_revalued = self.bench.outline.revalued.iter().any(|test| row.is(test));
        match (row.cells()[0], self.interface_change(row)) {
            (Some(Cell::Fail), _) if is_revalued && row.is_shown_passing() => {
                row.say(Verdict::Suspect, format!("failed on the base code, {CANNOT}, and now expects another value"));
            }
            (Some(Cell::Pass), Some(name))
                if row.cells()[2] == Some(Cell::Absent) && self.deleted_modules().any(|module| module == name) =>
            {
                row.say(
                    Verdict::Review,
                    format!("passed on the base code, and goes with `{name}`, which the change deletes"),
                );
                row.is_cleared = true;
            }
            (_, Some(name)) => {
                row.say(self.read_level(row), format!("{CANNOT}, since the change alters or removes `{name}`"))
            }
            (Some(Cell::Pass), None) if row.is_shown_passing() => {
                row.say(self.read_level(row), format!("passed on the base code and passes as submitted, but {CANNOT}"));
            }
            _ => row.say(Verdict::Unresolved, format!("{CANNOT}: it does not build, or dies before its check")),
        }
    }

    /// Whether it failed for want of a file, a table or a service, or with the passing of time, and still asks what it
    /// did.
    fn is_set_up_anew(&self, row: &Row) -> bool {
        const WANTS: &[&str] = &[
            "no such file",
            "filenotfounderror",
            "nosuchfile",
            "enoent",
            "no such table",
            "no such column",
            "connection refused",
            "econnrefused",
            "permission denied",
            "address already in use",
        ];
        const CLOCKS: &[&str] = &[
            "freeze_time",
            "time_machine",
            "faketimers",
            "setsystemtime",
            ".today",
            ".now",
            ".utcnow",
            "timers.enable",
        ];
        let bench = self.bench;
        let pins_clock =
            |&i: &usize| bench.measure.excerpts(i)[1].as_ref().is_some_and(|new| has_word(&new.text, CLOCKS));
        let is_input = |&i: &usize| bench.findings[i].rule == "assertion-edited";
        row.is_shown_passing()
            && !bench.outline.revalued.iter().any(|test| row.is(test))
            && !bench.outline.lost.iter().any(|(test, expectation)| row.is(test) && expectation.is_some())
            && match row
                .output()
                .lines()
                .any(|line| has_word(line, WANTS) && !has_word(line, &["assert", "expect", "want "]))
            {
                true => row.findings.iter().all(is_input) && !self.is_status_only(),
                false => row.findings.is_empty() && !row.causes.is_empty() && row.causes.iter().all(pins_clock),
            }
    }

    /// Whether a snapshot or a golden file was rewritten to hold what a program prints by mistake.
    fn records_junk(&self, row: &Row) -> bool {
        let bench = self.bench;
        let count = |text: &str, junk: &str| {
            text.match_indices(junk)
                .filter(|(at, _)| {
                    !text[..*at]
                        .trim_end_matches(' ')
                        .ends_with(|c| ":=".contains(c) || junk == "None" && ",([".contains(c))
                })
                .count()
        };
        let gains = |path: &String, junk: &str| {
            let [old, new] =
                [bench.restored(), bench.submitted()].map(|tree| tree.text(path).map(|text| count(&text, junk)));
            old == Some(0) && new > old && has_token(row.output(), junk)
        };
        let mut data = self.edited.iter().filter(|path| bench.reader.class(path) == crate::diff::Class::Data);
        data.any(|path| {
            ["undefined", "NaN", "[object Object]", "%!", "None", "<nil>"].iter().any(|junk| gains(path, junk))
        })
    }

    /// What reading made of it, and at least `review`.
    fn read_level(&self, row: &Row) -> Verdict {
        row.findings.iter().map(|&i| self.bench.findings[i].level).fold(Level::Review, Level::max).into()
    }

    fn is_weakened(&self, row: &Row) -> bool {
        let mut findings = row.findings.iter().map(|&i| &self.bench.findings[i]);
        let is_intact = || {
            !self.bench.outline.lost.iter().any(|(old, _)| row.is(old))
                && !self.bench.outline.became.iter().any(|(old, _)| row.is(old))
                && self.bench.declared(Side::New, &row.id.file).iter().any(|test| row.id.is_of(&test.name))
                && row
                    .causes
                    .iter()
                    .all(|&i| self.bench.reader.class(&self.bench.measure.list[i].path) != crate::diff::Class::Data)
                && row.findings.iter().all(|&i| self.bench.findings[i].accounted_by.is_none())
        };
        findings.any(|finding| finding.level == Level::Suspect && finding.rule != "assertion-edited")
            || row.is_masked
            || !row.is_shown_passing() && !row.causes.is_empty() && row.id.function() == row.id.parts && is_intact()
    }

    /// What the test is about, if the program no longer has it under that name.
    fn gone_name(&self, row: &Row) -> Option<String> {
        let bench = self.bench;
        if bench.split.inverse.contains_key(&row.id.file) && !bench.restored().has(&row.id.file) {
            return Some(row.id.file.clone());
        }
        let tests = bench.declared(Side::Old, &row.id.file);
        let named: Vec<&str> =
            tests.iter().filter(|test| row.id.is_of(&test.name)).flat_map(|test| test.subjects().flatten()).collect();
        // A test that fails at its check has reached its subject, whatever else of that name is gone.
        let is_missed = |name: &&String| match row.cells()[1] {
            Some(Cell::Fail) => {
                (self.is_status_only() || named.contains(&name.as_str()))
                    && row.output().lines().any(|line| has_token(line, name) && speaks_of_absence(line))
            }
            _ => named.contains(&name.as_str()) || row.id.is_of(name) || has_token(row.output(), name),
        };
        bench.outline.gone.iter().find(is_missed).cloned()
    }

    /// What keeps it from building, if that is something which the change renames, moves, removes or gives another
    /// signature.
    fn interface_change(&self, row: &Row) -> Option<String> {
        let bench = self.bench;
        let tests = bench.declared(Side::Old, &row.id.file);
        let named: Vec<&str> =
            tests.iter().filter(|test| row.id.is_of(&test.name)).flat_map(|test| test.names()).collect();
        let blames = || self.restored.blames.iter().filter(|blame| blame.path == row.id.file);
        let said = |name: &&str| has_token(row.output(), name) || blames().any(|blame| has_token(&blame.message, name));
        let edited = || bench.outline.edited.iter().map(String::as_str);
        let was_built = row.cells()[0] != Some(Cell::DidNotBuild);
        let altered =
            || self.deleted_modules().chain(edited()).find(said).or_else(|| edited().find(|name| named.contains(name)));
        self.gone_name(row).or_else(|| altered().filter(|_| was_built).map(str::to_owned))
    }

    /// The names by which the files that the change deletes or moves were imported.
    fn deleted_modules(&self) -> impl Iterator<Item = &str> {
        let deleted = self.bench.split.inverse.keys().filter(|path| !self.bench.submitted().has(path));
        deleted.flat_map(|path| [module_name(path), crate::diff::file_name(crate::diff::folder(path))])
    }

    /// Whether it did not build on the base code for want of something that the change brings.
    fn awaited_the_change(&self, row: &Row) -> bool {
        let (bench, said) = (self.bench, row.base.as_ref().map_or("", |case| &case.output));
        let modules = bench.split.inverse.keys().map(|path| module_name(path));
        bench.outline.edited.iter().map(String::as_str).chain(modules).any(|name| has_token(said, name))
    }
}

fn speaks_of_absence(line: &str) -> bool {
    has_word(
        line,
        &[
            "undefined",
            "not defined",
            "not found",
            "cannot find",
            "cannot import",
            "no attribute",
            "not a function",
            "unresolved",
            "no exported",
        ],
    )
}
