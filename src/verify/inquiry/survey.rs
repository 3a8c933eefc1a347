//! Which of a suite's files the change edits, and which of its tests the change may bear on.

use std::collections::BTreeSet;

use super::Inquiry;
use crate::diff::{Class, Lang, Side, has_token, module_name};
use crate::verify::tree::below;

/// At most this many test files are run on the base code just to see what the change did for them.
const MAX_RELATED: usize = 12;

impl<'a> Inquiry<'a> {
    fn is_own(&self, path: &str) -> bool {
        let family = Lang::of(path).map(Lang::family);
        family.is_none() || self.suite().runner.family().is_none_or(|own| family == Some(own))
    }

    pub(super) fn survey(&mut self) {
        let (bench, folder) = (self.bench, &self.suite().folder);
        let is_foreign = |path: &str| {
            below(folder, path).is_none()
                && [Side::Old, Side::New].iter().any(|&side| !bench.declared(side, path).is_empty())
        };
        self.edited =
            bench.split.restored.keys().filter(|path| self.is_own(path) && !is_foreign(path)).cloned().collect();
        let modules: Vec<&str> = bench.split.inverse.keys().map(|path| module_name(path)).collect();
        let score = |path: &'a str| {
            let lang = Lang::of(path).filter(|_| below(folder, path).is_some() && self.is_own(path))?;
            let is_test = bench.reader.class(path) == Class::Test && !path.ends_with("conftest.py");
            let text = bench.restored().text(path).filter(|text| match lang {
                Lang::Rust => text.contains("test]"),
                _ => is_test && ["test", "Test", "it("].iter().any(|word| text.contains(word)),
            })?;
            let named = bench.outline.edited.iter().take(200).filter(|name| has_token(&text, name)).count();
            let is_changed = self.edited.contains(path) || bench.split.inverse.contains_key(path);
            let is_namesake = modules.iter().any(|module| crate::diff::stem(path).contains(module));
            let score = 1000 * usize::from(is_changed) + 20 * usize::from(is_namesake) + 4 * named;
            Some((std::cmp::Reverse(score + usize::from(modules.iter().any(|module| has_token(&text, module)))), path))
        };
        let scored: BTreeSet<_> = bench.restored().paths().filter_map(score).collect();
        // Where names show no way from a test to the change, any test may have one.
        let is_any = scored.first().is_some_and(|(score, _)| score.0 == 0);
        let related = scored.into_iter().filter(|(score, _)| score.0 > 0 || is_any).take(MAX_RELATED);
        self.related = related.map(|(_, path)| path.to_owned()).collect();
    }
}
