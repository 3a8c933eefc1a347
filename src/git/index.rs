//! The index, and what is staged in it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::change::Change;
use super::repo::Repo;
use super::stamp::Stamp;
use super::tree::{Entry, Listing, Mode, name_text};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Index {
    pub entries: Listing,
    /// Paths with the skip-worktree flag.
    pub skipped: BTreeSet<String>,
    pub conflict: Option<String>,
    /// How each file looked when it had the content of its entry, if that was asked for.
    pub stamps: FxHashMap<String, Stamp>,
}

impl Repo {
    pub(super) fn index(&self) -> Result<Index> {
        self.read_index(&[])
    }

    pub(super) fn index_with_stamps(&self) -> Result<Index> {
        self.read_index(&["--debug"])
    }

    fn read_index(&self, options: &[&str]) -> Result<Index> {
        let (mut index, mut last) = (Index::default(), String::new());
        let rows = self.run(&[&["ls-files", "--stage", "-t", "-z", "--full-name"], options, &["--", ":/"]].concat())?;
        for row in rows.split(|&b| b == 0) {
            // With `--debug`, indented lines about each entry come before the next.
            let about: usize =
                row.split_inclusive(|&b| b == b'\n').take_while(|line| line.starts_with(b"  ")).map(<[u8]>::len).sum();
            let (about, row) = row.split_at(about);
            index.stamps.extend(Stamp::parse(about).map(|stamp| (std::mem::take(&mut last), stamp)));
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
            last.clone_from(&path);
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
