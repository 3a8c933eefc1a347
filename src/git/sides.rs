//! Both sides of a change byte for byte, for a caller that runs them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::change::{Change, MAX_FILE_BYTES};
use super::repo::Repo;
use super::revisions::Range;
use super::tree::name_text;
use super::worktree::Disk;
use crate::error::{Error, Result};

/// A stored file that is larger is refused. Hosts of repositories stop at a tenth of this.
const MAX_BLOB_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blob {
    File { bytes: Arc<[u8]>, is_executable: bool },
    Link(String),
}

/// For each path of a commit, its mode and its object's id.
pub type Stored = BTreeMap<String, (String, String)>;

pub struct Sides {
    pub change: Change,
    /// The root of the work tree, and what is in it. A bare repository has none.
    pub work: Option<(PathBuf, Disk)>,
    pub old: Stored,
    /// Absent where the new side is the work tree.
    pub new: Option<Stored>,
    repo: Repo,
}

impl Sides {
    /// `revision` is as `diff` takes it.
    pub fn of(repo: &Repo, revision: Option<&str>) -> Result<Self> {
        let (change, work, new) = match revision.and_then(Range::parse) {
            Some(range) => {
                let tree = repo.ends(&range)?.1.tree;
                let walk = |root: PathBuf| {
                    repo.walk(&root, &repo.index()?, &repo.list(tree.as_deref())?).map(|disk| (root, disk))
                };
                (repo.range(&range)?, repo.root().ok().map(walk).transpose()?, Some(stored(repo, tree.as_deref())?))
            }
            None => repo.work_tree_on_disk(revision).map(|(change, work)| (change, Some(work), None))?,
        };
        let base = Some(change.base_id.as_str()).filter(|id| !id.contains(' '));
        Ok(Self { old: stored(repo, base)?, change, work, new, repo: repo.clone() })
    }

    /// Hands over each of `paths` that `side` holds as a file or a link.
    pub fn read<'p>(
        &self,
        side: &Stored,
        paths: impl Iterator<Item = &'p String>,
        mut take: impl FnMut(&'p String, Blob) -> Result<()>,
    ) -> Result<()> {
        let entries: Vec<_> =
            paths.filter_map(|path| Some((path, side.get(path).filter(|(mode, _)| mode != "160000")?))).collect();
        let ids: Vec<&str> = entries.iter().map(|(_, (_, id))| id.as_str()).collect();
        let mut objects = self.repo.objects();
        objects.limit = MAX_BLOB_BYTES;
        let taken = objects.read(&ids, |i, object| {
            let (path, (mode, _)) = entries[i];
            let huge = || Error::new(format!("`{path}` is larger than 1 GiB"), "keep it out of git, or in Git LFS");
            let bytes = object.bytes.ok_or_else(huge)?;
            let blob = match mode.as_str() {
                "120000" => Blob::Link(String::from_utf8_lossy(&bytes).into_owned()),
                mode => Blob::File { bytes: bytes.into(), is_executable: mode == "100755" },
            };
            take(path, blob)
        });
        objects.limit = MAX_FILE_BYTES;
        taken?.into_iter().collect()
    }
}

fn stored(repo: &Repo, tree: Option<&str>) -> Result<Stored> {
    let Some(tree) = tree else { return Ok(Stored::new()) };
    let listed = repo.run(&["ls-tree", "-r", "-z", "--full-tree", tree])?;
    let entry = |row: &[u8]| {
        let tab = memchr::memchr(b'\t', row)?;
        let mut fields = str::from_utf8(&row[..tab]).ok()?.split(' ');
        Some((name_text(&row[tab + 1..]), (fields.next()?.to_owned(), fields.nth(1)?.to_owned())))
    };
    let stored: Stored = listed.split(|&byte| byte == 0).filter_map(entry).collect();
    let is_unsafe = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
    match stored.keys().find(|path| path.split('/').any(is_unsafe)) {
        Some(path) => Err(Error::new(format!("`{path}` is a path that git would not check out"), "run `git fsck`")),
        None => Ok(stored),
    }
}
