//! The index, and what is staged in it.

use std::collections::BTreeSet;

use super::change::Change;
use super::repo::Repo;
use super::tree::{Entry, Listing, Mode, name_text};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Index {
    pub entries: Listing,
    /// Paths with the skip-worktree flag.
    pub skipped: BTreeSet<String>,
    pub conflict: Option<String>,
}

impl Repo {
    pub(super) fn index(&self) -> Result<Index> {
        let mut index = Index::default();
        for row in self.run(&["ls-files", "--stage", "-t", "-z", "--full-name", "--", ":/"])?.split(|&b| b == 0) {
            let Some(tab) = memchr::memchr(b'\t', row) else { continue };
            let fields: Vec<&[u8]> = row[..tab].split(|&b| b == b' ').collect();
            let [flag, mode, id, stage] = fields[..] else { continue };
            let path = name_text(&row[tab + 1..]);
            if stage != b"0" {
                index.conflict = Some(path.clone());
            }
            if flag == b"S" {
                index.skipped.insert(path.clone());
            }
            index.entries.insert(path, Entry { mode: Mode::parse(mode), id: name_text(id) });
        }
        Ok(index)
    }

    /// The index against the merge base of `HEAD` with `rev`.
    pub fn staged(&self, rev: &str) -> Result<Change> {
        let mut notes = Vec::new();
        let base = self.base_of_head(Some(rev), &mut notes)?;
        let Index { mut entries, conflict, .. } = self.index()?;
        if let Some(path) = conflict {
            return Err(Error::new(format!("`{path}` has a merge conflict"), "resolve it and stage the result"));
        }
        let mut differences = Vec::new();
        for (path, was) in self.list(base.tree.as_deref())? {
            let is = entries.remove(&path);
            if is.as_ref() != Some(&was) {
                differences.push((path, Some(was), is));
            }
        }
        differences.extend(entries.into_iter().map(|(path, is)| (path, None, Some(is))));
        self.change(base, self.load(differences)?, notes)
    }
}
