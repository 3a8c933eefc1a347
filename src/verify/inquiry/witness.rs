//! Looks for an independent test that confirms a corrected one.

use std::sync::Arc;

use super::{Inquiry, Row};
use crate::diff::Declared;
use crate::evidence::{Cell, Verdict};
use crate::verify::runners::{Id, Results};

/// The likeliest of the test files are read, up to this many.
const MAX_FILES: usize = 40;

impl Inquiry<'_> {
    /// A test that passes in `results`, and asks for all that an old test now expects in place of what it did.
    pub fn witness(&self, id: &Id, results: &Results, declared: impl Fn(&str) -> Arc<[Declared]>) -> Option<String> {
        let lost = self.bench.outline.lost.iter().filter(|((path, name), _)| *path == id.file && id.is_of(name));
        let expected: Vec<_> = lost.map(|(_, expectation)| expectation.as_ref()).collect::<Option<_>>()?;
        let mut paths: Vec<&str> = results.with(|cell| cell == Cell::Pass).map(|id| id.file.as_str()).collect();
        paths.dedup();
        paths.sort_by_key(|path| *path != id.file && !self.related.iter().any(|other| other == path));
        let paths = paths.into_iter().take(MAX_FILES).filter(|_| !expected.is_empty());
        let files: Vec<_> = paths.map(|path| (path, declared(path))).collect();
        let tests = || files.iter().flat_map(|(path, tests)| tests.iter().map(move |test| (*path, test)));
        let passes = |path: &str, name: &str| {
            let mut own = results.cases.iter().filter(|(id, _)| id.file == path && id.is_of(name)).peekable();
            own.peek().is_some() && own.all(|(_, case)| case.cell == Cell::Pass)
        };
        let confirming =
            expected.iter().map(|one| tests().find(|(path, test)| test.confirms(one) && passes(path, &test.name)));
        Some(confirming.collect::<Option<Vec<_>>>()?.first()?.1.name.clone())
    }
}

impl Row {
    pub fn confirm(&mut self, witness: &str) {
        self.say(Verdict::Review, format!("still fails as first written, but {witness} confirms what it now expects"));
        self.is_cleared = true;
    }
}
