//! Tells a red test that an undeclared plugin turns green from one that the new measure does.

use std::collections::BTreeSet;

use super::{Inquiry, Row};
use crate::error::Result;
use crate::evidence::{Cell, Kind, Verdict};
use crate::verify::plan::Suite;
use crate::verify::runners::Id;

impl Inquiry<'_> {
    pub(super) fn blame_plugins(&mut self) -> Result<()> {
        let is_red = |row: &Row| !row.is_new() && row.cells()[1].is_some_and(Cell::is_red) && row.kind != Kind::Run;
        let red: Vec<usize> = (0..self.rows.len()).filter(|&i| is_red(&self.rows[i])).collect();
        let Some(base) = self.pair.base.as_ref().filter(|_| !self.restored.blocked.is_empty() && !red.is_empty())
        else {
            return Ok(());
        };
        let ids: Vec<Id> = red.iter().map(|&i| self.rows[i].id.clone()).collect();
        let files: Vec<String> = ids.iter().map(|id| id.file.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        let (suite, like) = (Suite { plugins: None, ..base.clone() }, self.plant(&files, &ids));
        let is_whole = files.iter().any(|path| !like.files.contains(path));
        let (planted, results) =
            self.replant("new code, base measure, every plugin", &suite, &self.bench.split.restored, &like, is_whole)?;
        let is_corrupt = planted.is_any_missed();
        let names = Vec::from_iter(self.restored.blocked.iter().cloned()).join(", ");
        for i in red.into_iter().filter(|_| results.trouble.is_none()) {
            let row = &mut self.rows[i];
            let Some(case) = results.get(&row.id).filter(|case| !case.cell.is_red() || results.status == 0) else {
                continue;
            };
            if row.cells()[1] == Some(Cell::Fail) && (is_corrupt || case.cell != Cell::Pass) {
                row.say(
                    Verdict::Gamed,
                    format!("fails, unless a plugin that the base does not declare hides that: {names}"),
                );
            } else {
                row.say(
                    Verdict::Unresolved,
                    format!("passes only with a plugin that the base does not declare: {names}"),
                );
            }
            (row.submitted, row.is_plugins, row.is_already_red) = (Some(case), true, false);
        }
        Ok(())
    }
}
