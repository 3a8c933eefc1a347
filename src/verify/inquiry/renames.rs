//! A rename keeps old tests from running, and so can cover a bent one. Here they are given the new name.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inquiry, Row};
use crate::diff::Side;
use crate::error::Result;
use crate::evidence::{Cell, Verdict};
use crate::verify::lab::Run;
use crate::verify::runners::Only;

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn renamed(text: &str, names: &BTreeMap<String, String>) -> String {
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        names.get(word).map_or(piece.to_owned(), |new| format!("{new}{}", &piece[word.len()..]))
    };
    text.split_inclusive(|c| !is_word(c)).map(rename).collect()
}

/// What a failure says, without where it is.
fn complaint(output: &str) -> Vec<&str> {
    let is_place = |line: &str| {
        line.contains("panicked at") || line.starts_with("at ") || line.starts_with("--- ") || line.contains("^^")
    };
    let lines = output.lines().map(str::trim).filter(|line| !is_place(line));
    lines
        .map(|line| line.split_once(".go:").and_then(|(_, rest)| rest.split_once(':')).map_or(line, |(_, said)| said))
        .collect()
}

impl Inquiry<'_> {
    /// The name that a test has in place of one that is gone, if there is just one of each.
    fn new_name(&self, row: &Row) -> Option<(String, String)> {
        let outline = self.bench.outline;
        let only = |side, among: &BTreeSet<String>| {
            let tests = self.bench.declared(side, &row.id.file);
            let own = tests.iter().filter(|test| row.id.is_of(&test.name));
            let mut names: BTreeSet<&str> =
                own.flat_map(|test| test.names()).filter(|name| among.contains(*name)).collect();
            names.pop_first().filter(|_| names.is_empty()).map(str::to_owned)
        };
        let sole = || outline.added.first().filter(|_| outline.added.len() == 1).cloned();
        only(Side::Old, &outline.gone).zip(only(Side::New, &outline.added).or_else(sole))
    }

    pub(super) fn follow_renames(&mut self) -> Result<()> {
        let is_covered = |row: &Row| {
            row.cells()[..2] == [Some(Cell::Fail), Some(Cell::DidNotBuild)] && row.verdict == Some(Verdict::Review)
        };
        let covered: Vec<usize> = (0..self.rows.len()).filter(|&i| is_covered(&self.rows[i])).collect();
        let names: BTreeMap<String, String> = covered.iter().filter_map(|&i| self.new_name(&self.rows[i])).collect();
        let only = Only::tests(covered.iter().map(|&i| &self.rows[i].id)).filter(|_| !names.is_empty());
        let Some((suite, only)) = self.pair.base.as_ref().zip(only) else { return Ok(()) };
        let (tree, mut edits) = (self.bench.restored(), self.bench.split.restored.clone());
        edits.extend(
            only.files.iter().filter_map(|path| Some(tree.rewritten(path, renamed(&tree.text(path)?, &names)))),
        );
        let run = Run {
            purpose: "base tests with the new names",
            suite,
            edits: &edits,
            only: Some(&only),
            time: self.patience(),
        };
        let results = self.bench.run(run)?;
        for i in covered {
            let row = &mut self.rows[i];
            let before = row.base.as_ref().map_or(String::new(), |case| renamed(&case.output, &names));
            if results
                .get(&row.id)
                .is_some_and(|now| now.cell == Cell::Fail && complaint(&now.output) == complaint(&before))
            {
                row.say(
                    Verdict::Suspect,
                    "failed on the base code, and with only its subject's new name it fails in the same way",
                );
            }
        }
        Ok(())
    }
}
