//! A work tree as it stood before a command ran in it, as the base of that command's change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::change::{Base, Change, Content, FileChange};
use super::index::Index;
use super::renames::pair_renames;
use super::repo::Repo;
use super::revisions::Revision;
use super::tree::{Listing, StoredBase};
use super::worktree::{Disk, Found};
use crate::error::{Error, Result};

pub struct Start {
    pub root: PathBuf,
    pub disk: Disk,
    repo: Repo,
    head: Revision,
    index: Index,
    listing: Listing,
    /// The files that differed from `HEAD`.
    edits: Arc<BTreeMap<String, FileChange>>,
    config: Option<Arc<str>>,
}

impl Start {
    pub fn record(repo: &Repo) -> Result<Self> {
        let (root, (index, head)) =
            rayon::join(|| repo.root(), || rayon::join(|| repo.index(), || repo.find_commit("HEAD")));
        let (root, index, head) = (root?, index?, head?.unwrap_or_default());
        let listing = repo.list(head.tree.as_deref())?;
        let (edits, disk) = repo.against_disk(&root, &index, &listing)?;
        let edits = Arc::new(edits.into_iter().map(|file| (file.path.clone(), file)).collect());
        Ok(Self { config: repo.config_at(&head)?, root, disk, repo: repo.clone(), head, index, listing, edits })
    }

    /// The change that changes nothing.
    pub fn unchanged(&self) -> Change {
        let regular = self.disk.found.iter().filter(|(_, found)| matches!(found, Found::File(_)));
        let base = Amended {
            stored: StoredBase::new(&self.repo, self.head.tree.clone()),
            edits: Arc::clone(&self.edits),
            paths: regular.map(|(path, _)| path.clone()).collect(),
        };
        Change {
            base_id: self.head.id.as_deref().unwrap_or("empty tree").into(),
            base_name: "the work tree before the command".into(),
            files: Vec::new(),
            base: Some(Box::new(base)),
            config: self.config.clone(),
            notes: Vec::new(),
        }
    }

    /// What has changed on disk since.
    pub fn change(&self) -> Result<Change> {
        let (now, _) = self.repo.against_disk(&self.root, &self.index, &self.listing)?;
        let undone = |file: &FileChange| FileChange::new(file.path.clone(), file.after.clone(), file.before.clone());
        let mut files: BTreeMap<String, FileChange> =
            self.edits.iter().map(|(path, file)| (path.clone(), undone(file))).collect();
        for file in now {
            files.entry(file.path.clone()).and_modify(|known| known.after = file.after.clone()).or_insert(file);
        }
        // Of a submodule that had edits already, we know only that it still has.
        let unknown = Some(Content::submodule("modified"));
        files
            .values_mut()
            .filter(|file| file.before == unknown)
            .for_each(|file| file.before = Some(Content::submodule("")));
        let files = files.into_values().filter(|file| file.before != file.after).collect();
        Ok(Change { files: pair_renames(files), ..self.unchanged() })
    }
}

/// A commit's files, with uncommitted edits over them.
struct Amended {
    stored: StoredBase,
    edits: Arc<BTreeMap<String, FileChange>>,
    paths: Vec<String>,
}

impl Base for Amended {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, paths: &[&str]) -> Vec<Option<Arc<str>>> {
        let text = |(path, stored): (&&str, _)| match self.edits.get(*path) {
            Some(file) => file.after.as_ref()?.text().cloned(),
            None => stored,
        };
        paths.iter().zip(self.stored.read(paths)).map(text).collect()
    }

    fn failure(&self) -> Option<Error> {
        self.stored.failure()
    }
}
