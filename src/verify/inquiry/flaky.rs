//! Runs tests again before anything is held against them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inquiry, Row};
use crate::diff::{Side, has_word};
use crate::error::Result;
use crate::evidence::{Cell, Verdict};
use crate::verify::lab::Run;
use crate::verify::runners::{Case, Id, Only};
use crate::verify::surgery::sabotage;

/// How often a test is run again; and how often, if its code draws on chance or its failures differ.
const RERUNS: [usize; 2] = [2, 10];
const CHANCE: &[&str] =
    &["random", "rand.", "rand::", "uuid", "secrets.", "getpid", "process::id", "process.pid", "hash(", "crypto."];
/// These too are reason for more runs of a test that is accused.
const TIMING: &[&str] = &["time(", "time_ns", "hrtime", "now(", "perf_counter", "monotonic", "thread", "go func"];
/// Further runs stop once they have taken as long as the whole suite, and this many seconds.
const MORE_SECONDS: f64 = 20.0;

impl Inquiry<'_> {
    pub(super) fn rerun(&mut self) -> Result<()> {
        let is_alone = !self.rows.iter().any(Row::went_green);
        let is_accused = |row: &Row| row.verdict >= Some(Verdict::Failing) || row.is_already_red && is_alone;
        let is_lucky =
            |row: &Row| !row.is_new() && (row.went_green() || !row.findings.is_empty() || row.is_false_green());
        let doubted: Vec<usize> =
            (0..self.rows.len()).filter(|&i| is_accused(&self.rows[i]) || is_lucky(&self.rows[i])).collect();
        let chancy = self.draw_on_chance(doubted.iter().map(|&i| &self.rows[i].id).take(50), CHANCE);
        let accused = self.rows.iter().filter(|row| row.verdict >= Some(Verdict::Failing)).map(|row| &row.id);
        let chancy = &chancy | &self.draw_on_chance(accused.take(50), TIMING);
        let chosen = doubted.into_iter().filter(|&i| is_accused(&self.rows[i]) || chancy.contains(&self.rows[i].id));
        let (red, others): (Vec<usize>, Vec<usize>) =
            chosen.partition(|&i| self.rows[i].is_shown_red() && self.submitted.is_some());
        let (bench, pair) = (self.bench, self.pair);
        for (rows, suite, is_submitted) in [(others, &pair.base, false), (red, &pair.new, true)] {
            let case = |row: &Row| if is_submitted { row.submitted.clone() } else { row.restored.clone() };
            let first = rows.iter().filter_map(|&i| Some((self.rows[i].id.clone(), case(&self.rows[i])?)));
            let first: BTreeMap<Id, Case> =
                first.filter(|(_, case)| matches!(case.cell, Cell::Pass | Cell::Fail)).collect();
            let Some(suite) = suite.as_ref().filter(|_| !first.is_empty() && self.compromise.is_none()) else {
                continue;
            };
            let edits = if is_submitted { bench.submitted().edits } else { bench.restored().edits };
            let is_chancy = first.keys().any(|id| chancy.contains(id));
            // A test may have failed for what a changed one did.
            let beside = |only: Only| if is_submitted { Only::files(&only.files | &self.edited) } else { only };
            let only = Only::tests(first.keys()).map(beside);
            let run = Run {
                purpose: "again, in case of flakiness",
                suite,
                edits,
                only: only.as_ref(),
                time: self.patience(),
            };
            let settled = self.repeat(run, first, is_chancy)?;
            for i in rows {
                let row = &mut self.rows[i];
                let Some(case) = settled.get(&row.id).cloned() else { continue };
                *if is_submitted { &mut row.submitted } else { &mut row.restored } = Some(case);
                if !row.is_new() || row.cells()[2] == Some(Cell::Flaky) {
                    self.judge(i);
                }
            }
        }
        Ok(())
    }

    /// Runs tests again, and gives each one's settled result.
    pub fn repeat(&self, run: Run, mut cases: BTreeMap<Id, Case>, is_chancy: bool) -> Result<BTreeMap<Id, Case>> {
        let again = || self.bench.run(run);
        let (mut done, mut most, mut last) = (0, RERUNS[usize::from(is_chancy)], BTreeMap::new());
        let start = std::time::Instant::now();
        let has_time = || start.elapsed().as_secs_f64() < self.restored.seconds.max(MORE_SECONDS);
        while (done < RERUNS[0] || done < most && has_time()) && cases.values().any(|case| case.cell != Cell::Flaky) {
            // The first has the machine to itself, for a test that is timed.
            let runs = if done + 2 > most || done == 0 {
                vec![again()?]
            } else {
                self.bench.both([Some(run.suite); 2], again, again).map(|(a, b)| vec![a, b])?
            };
            done += runs.len();
            for results in runs.iter().filter(|results| results.trouble.is_none()) {
                for (id, case) in cases.iter_mut().filter(|(_, case)| case.cell != Cell::Flaky) {
                    let Some(now) = results.get(id).filter(|now| matches!(now.cell, Cell::Pass | Cell::Fail)) else {
                        continue;
                    };
                    if last.insert(id.clone(), gist(&now.output)).is_some_and(|was| was != gist(&now.output))
                        && !id.file.is_empty()
                    {
                        most = RERUNS[1];
                    }
                    // These lines are of a file with no canary in it.
                    let output = if now.output.is_empty() { std::mem::take(&mut case.output) } else { now.output };
                    *case = Case { cell: if now.cell == case.cell { case.cell } else { Cell::Flaky }, output };
                }
            }
        }
        Ok(cases)
    }

    /// The tests whose own text, or that of a function which they name, has one of `signs`.
    fn draw_on_chance<'i>(&self, ids: impl Iterator<Item = &'i Id>, signs: &[&str]) -> BTreeSet<Id> {
        let mut by_file: BTreeMap<&str, Vec<&Id>> = BTreeMap::new();
        ids.for_each(|id| by_file.entry(&id.file).or_default().push(id));
        let mut chancy = BTreeSet::new();
        for (path, ids) in by_file {
            let side = if self.bench.restored().has(path) { Side::Old } else { Side::New };
            let text =
                self.bench.restored().text(path).or_else(|| self.bench.submitted().text(path)).unwrap_or_default();
            let declared = self.bench.declared(side, path);
            let tests: Vec<_> = declared.iter().filter(|test| ids.iter().any(|id| id.is_of(&test.name))).collect();
            let definers = self.bench.definers(&tests.iter().flat_map(|test| test.names()).collect(), path);
            let sources = definers.iter().map(|(path, text)| (*path, text)).chain([(path, &text)]);
            let functions: Vec<_> = sources.flat_map(|(path, text)| sabotage::functions(path, text)).collect();
            for test in &tests {
                let (names, lines) =
                    (test.names(), text.lines().take(test.lines.1 as usize).skip(test.lines.0 as usize - 1));
                let called = functions.iter().filter(|(name, _)| names.contains(name)).map(|(_, body)| *body);
                if lines.chain(called).any(|code| has_word(&code.replace("datetime(", ""), signs)) {
                    chancy.extend(ids.iter().filter(|id| id.is_of(&test.name)).map(|&id| id.clone()));
                }
            }
        }
        chancy
    }
}

/// A failure without the addresses, thread numbers and times that differ in every run.
fn gist(output: &str) -> String {
    let is_steady = |word: &&str| {
        !word.contains("0x")
            && !word.contains("/tmp")
            && !word.starts_with('(')
            && !word.ends_with("s)")
            && !word.ends_with("ms")
    };
    output.split_whitespace().filter(is_steady).collect()
}
