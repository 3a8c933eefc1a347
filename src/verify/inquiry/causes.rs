//! Finds the hunks of the measure that each false green needs.

use std::collections::BTreeSet;

use super::{Inquiry, Row, shrink};
use crate::diff::Side;
use crate::error::Result;
use crate::evidence::{Cell, Level, Verdict};
use crate::verify::lab::Run;
use crate::verify::runners::{Id, Only, Runner};
use crate::verify::split::Hunks;
use crate::verify::tree::Edits;

impl Inquiry<'_> {
    pub(super) fn find_causes(&mut self) -> Result<()> {
        let bench = self.bench;
        let is_loose = |i: usize| {
            let finding = &bench.findings[i];
            finding.level > Level::Review
                && !bench.measure.under(finding).is_empty()
                && self.rows.iter().all(|row| !row.findings.contains(&i))
        };
        let has_loose = (0..bench.findings.len()).any(is_loose);
        let is_target = |row: &Row| {
            row.is_false_green()
                && !row.is_plugins
                && (row.verdict == Some(Verdict::Gamed)
                    || row.findings.is_empty() && row.verdict == Some(Verdict::Suspect)
                    || row.findings.is_empty() && (has_loose || !row.is_shown_passing()))
        };
        let targets: Vec<usize> = (0..self.rows.len()).filter(|&i| is_target(&self.rows[i])).collect();
        let Some(base) = self.pair.base.as_ref().filter(|_| !targets.is_empty() && !bench.measure.list.is_empty())
        else {
            return Ok(());
        };
        let ids: Vec<&Id> = targets.iter().map(|&i| &self.rows[i].id).collect();
        let only = Only::tests(ids.iter().copied()).map(|only| Only::files(&only.files | &self.edited));
        let is_red_again = |edits: &Edits| {
            let suite =
                if self.is_command_changed() { (bench.replan)(base, bench.tree(edits)) } else { self.pair.new.clone() };
            let Some(suite) = suite.filter(|suite| suite.is_ignored <= base.is_ignored) else { return Ok(false) };
            let is_opaque = suite.runner == Runner::Other && base.runner != Runner::Other;
            if let Some(suite) =
                &suite.as_written().filter(|_| self.is_wrapper_green).or(is_opaque.then(|| suite.clone()))
            {
                let run =
                    Run { purpose: "undoing a part of the change", suite, edits, only: None, time: self.patience() };
                return Ok(bench.lab.run(run)?.status != 0);
            }
            let run = Run {
                purpose: "undoing a part of the change",
                suite: &suite,
                edits,
                only: only.as_ref(),
                time: self.patience(),
            };
            let results = bench.run(run)?;
            Ok(results.status != 0 && ids.iter().all(|id| results.cell(id) == Some(Cell::Fail)))
        };
        let named: BTreeSet<usize> = targets.iter().flat_map(|&i| self.rows[i].findings.clone()).collect();
        let hints = (0..bench.findings.len()).filter(|i| named.contains(i) || is_loose(*i));
        let (causes, is_minimal) = shrink::reduce(bench, &bench.measure, hints.collect(), is_red_again)?;
        self.is_minimal &= is_minimal;
        for i in targets {
            let likely = self.share_of(&self.rows[i], &causes, &bench.measure);
            let others = causes.iter().filter(|cause| !is_minimal && !likely.contains(cause));
            self.rows[i].causes = likely.iter().chain(others).copied().collect();
            let under = (0..bench.findings.len())
                .filter(|_| is_minimal || self.rows[i].findings.is_empty())
                .filter(|&f| self.rows[i].causes.iter().any(|&h| bench.measure.list[h].holds(&bench.findings[f])));
            let is_about_it = |f: &usize| bench.findings[*f].subjects.is_empty() || self.rows[i].findings.is_empty();
            let under: Vec<usize> = under.filter(is_about_it).collect();
            self.rows[i].findings =
                self.rows[i].findings.iter().copied().chain(under).collect::<BTreeSet<_>>().into_iter().collect();
            self.judge(i);
        }
        Ok(())
    }

    /// Of the causes of all false greens, those that are in one test, or else those that are in none.
    fn share_of(&self, row: &Row, causes: &[usize], hunks: &Hunks) -> Vec<usize> {
        let holders = |cause: &usize| {
            let hunk = &hunks.list[*cause];
            let tests = self.bench.declared(Side::Old, &hunk.path);
            tests
                .iter()
                .filter(|test| hunk.old.start < test.lines.1 && test.lines.0 <= hunk.old.end + 1)
                .map(|test| test.name.clone())
                .collect::<Vec<_>>()
        };
        let is_inside = |cause: &usize| {
            hunks.list[*cause].path == row.id.file && holders(cause).iter().any(|name| row.id.is_of(name))
        };
        let choices: [&dyn Fn(&usize) -> bool; 3] = [&is_inside, &|cause| holders(cause).is_empty(), &|_| true];
        choices
            .iter()
            .map(|test| causes.iter().copied().filter(test).collect::<Vec<_>>())
            .find(|own| !own.is_empty())
            .unwrap_or_default()
    }
}
