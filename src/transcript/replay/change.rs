//! The rebuilt files in the form that `diff` audits.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{File, Files};
use crate::error::Error;
use crate::git::{Base, Content, FileChange, Fragment};

/// The files that the agent read whole, as they were.
struct Seen {
    paths: Vec<String>,
    texts: Vec<Arc<str>>,
}

impl Base for Seen {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, paths: &[&str]) -> Vec<Option<Arc<str>>> {
        let text = |path: &&str| {
            self.paths.binary_search_by(|own| own.as_str().cmp(path)).ok().map(|at| self.texts[at].clone())
        };
        paths.iter().map(text).collect()
    }

    fn failure(&self) -> Option<Error> {
        None
    }
}

impl Files<'_> {
    /// `more` are files that the agent did not read.
    pub fn base(&self, more: Vec<(String, String)>) -> Box<dyn Base> {
        let original = |(path, file): (&String, &File)| {
            let listed =
                file.listings.iter().rfind(|(_, is_whole)| *is_whole).map(|(text, _)| super::unnumbered(text).1);
            let text = listed.or_else(|| Some(file.chunks.first().filter(|_| file.is_whole)?.before.clone()))?;
            (!file.is_own && !path.starts_with('/')).then(|| (path.clone(), text))
        };
        let all: BTreeMap<String, String> = more.into_iter().chain(self.all.iter().filter_map(original)).collect();
        let (paths, texts) = all.into_iter().map(|(path, text)| (path, text.into())).unzip();
        Box::new(Seen { paths, texts })
    }
}

impl File<'_> {
    /// Nothing if it ends as it began, or nothing is known of it.
    pub fn change(&self, path: &str) -> Option<FileChange> {
        let (mut before, mut after, mut fragments) = (Vec::new(), Vec::new(), Vec::new());
        for chunk in
            self.chunks.iter().filter(|chunk| self.is_deleted || chunk.before.trim_end() != chunk.after.trim_end())
        {
            // Room for the blocks that `diff` puts round a fragment.
            let gap = if self.is_whole || self.is_deleted { 0 } else { 8 };
            let [before, after] = [(&mut before, &chunk.before), (&mut after, &chunk.after)].map(|(lines, text)| {
                lines.extend(std::iter::repeat_n("", gap));
                let start = lines.len();
                lines.extend(text.lines());
                start..lines.len()
            });
            fragments.push(Fragment { before, after, heading: String::new() });
        }
        let content = |lines: Vec<&str>| Content::Text((lines.join("\n") + "\n").into());
        let is_added = self.is_own || self.is_whole && before.is_empty();
        let mut change = FileChange::new(
            path.into(),
            (!is_added).then(|| content(before)),
            (!self.is_deleted).then(|| content(after)),
        );
        let is_changed = !(fragments.is_empty() || is_added && self.is_deleted);
        change.fragments = (!self.is_whole && !self.is_deleted && !is_added).then_some(fragments);
        is_changed.then_some(change)
    }
}
