//! Looks for a fix's content in the kept history, the work tree and other folders.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::archives::Unpacker;
use super::fix::{Fix, Seen, Sign};
use super::kept::{Kept, blobs};
use super::leaks::short;
use super::members::{Family, Member};
use crate::error::{Error, Result};
use crate::evidence::{Channel, Leak, SealReport, Unchecked};
use crate::git::Store;

struct Search<'a> {
    fix: &'a Fix,
    /// The marks that the sealed commit has anyway.
    old: FxHashSet<usize>,
    kept: &'a [Kept],
}

type Findings = (Vec<Leak>, Vec<Unchecked>);

fn unchecked(path: impl Into<String>, reason: impl Into<String>) -> Unchecked {
    Unchecked { path: path.into(), reason: reason.into(), needs_review: true }
}

fn scan(fix: &Fix, bytes: Option<Vec<u8>>) -> Seen {
    fix.scan("", &mut bytes.unwrap_or_default().as_slice()).unwrap_or_default()
}

/// The marks of a fix that a member's commit has anyway. It fails if that leaves none to look for.
pub fn old_marks(fix: &Fix, top: &Member) -> Result<FxHashSet<usize>> {
    let tree = top.store.text(&["ls-tree", "-r", top.commit.as_deref().unwrap_or("HEAD")])?;
    let ids: Vec<&str> = tree.lines().filter_map(|row| row.split_once(" blob ")?.1.split('\t').next()).collect();
    let old = top.store.read(&ids, |_, bytes| scan(fix, bytes).marks)?.into_iter().flatten().collect();
    if !fix.is_findable(&old) {
        return Err(Error::new(
            "the fix adds nothing that the sealed commit lacks, so there is nothing to look for",
            "check that `--at` names a commit before the fix, and that the fix changes a text file",
        ));
    }
    Ok(old)
}

pub fn everywhere(
    fix: &Fix,
    old: FxHashSet<usize>,
    family: &Family,
    kept: &[Kept],
    folders: &[PathBuf],
    report: &mut SealReport,
) -> Result<()> {
    let (top, search) = (&family.members[0], Search { fix, old, kept });
    for (member, kept) in family.members.iter().zip(kept) {
        let past = search.in_store(&member.store, |id| kept.objects.contains(id))?;
        let leak = |(id, path)| format!("an ancestor has the fix to `{path}`, in the blob {id}; seal with `--depth 1`");
        report.leaks.extend(past.map(|found| member.placed(Channel::PastHistory.leak(leak(found)))));
    }
    let mut roots = top.work.iter().cloned().collect::<Vec<_>>();
    for folder in folders {
        roots.push(folder.canonicalize().map_err(Error::io(format!("`{}` cannot be searched", folder.display())))?);
    }
    let (mut files, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(path) = roots.pop() {
        let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|folder| path == Path::new(folder));
        if is_kernels || !seen.insert(path.clone()) || family.members.iter().any(|member| member.store.common() == path)
        {
            continue;
        }
        if path.is_file() {
            files.push(path);
        } else if let Some(store) =
            path.join("HEAD").is_file().then(|| Store::of(&path)).flatten().filter(|store| store.dir == path)
        {
            let found = search.in_store(&store, |_| true)?;
            let leak = |(id, fixed)| format!("`{}` stores the fix to `{fixed}`, in the blob {id}", path.display());
            report.leaks.extend(found.map(|found| Channel::NestedRepository.leak(leak(found))));
            roots.extend(Some(path.join("modules")).filter(|modules| modules.is_dir()));
        } else {
            match path.read_dir() {
                Ok(items) => {
                    let plain = items
                        .flatten()
                        .filter(|item| item.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()));
                    roots.extend(plain.map(|item| item.path()));
                }
                Err(error) => report.unchecked.push(unchecked(path.to_string_lossy(), error.to_string())),
            }
        }
    }
    files.sort();
    for (leaks, unread) in files.par_iter().map(|path| search.in_file(path)).collect::<Vec<_>>() {
        report.leaks.extend(leaks);
        report.unchecked.extend(unread);
    }
    Ok(())
}

impl Search<'_> {
    /// One of the chosen blobs that holds the fix, and the file that it fixes.
    fn in_store(&self, store: &Store, is_chosen: impl Fn(&str) -> bool) -> Result<Option<(String, &str)>> {
        let blobs = blobs(store)?;
        let ids: Vec<&str> = blobs.iter().map(|(id, _)| id.as_str()).filter(|id| is_chosen(id)).collect();
        let found = store.read(&ids, |id, bytes| match self.fix.judge("", &scan(self.fix, bytes), &self.old)? {
            Sign::Lines(path) | Sign::Compiled(path) => Some((short(id).to_owned(), path)),
            _ => None,
        })?;
        Ok(found.into_iter().flatten().min())
    }

    fn in_file(&self, path: &Path) -> Findings {
        let (mut leaks, mut undecided) = (Vec::new(), Vec::new());
        let mut visit = |name: &str, content: &mut dyn Read| {
            let seen = self.fix.scan(name, content)?;
            match self.fix.judge(name, &seen, &self.old) {
                _ if seen.start.get(4..16) == Some(b" git bundle\n") => match super::files::bundle(path, self.kept) {
                    None if name.contains("!/") => {
                        undecided.push(unchecked(name, "a git bundle inside an archive is not opened"))
                    }
                    leak => leaks.extend(leak),
                },
                Some(Sign::Lines(fixed)) => {
                    leaks.push(channel(name, &seen).leak(format!("`{name}` has the fix to `{fixed}`")))
                }
                Some(Sign::Compiled(fixed)) => {
                    leaks.push(Channel::BuildProduct.leak(format!("`{name}` was built from the fix to `{fixed}`")))
                }
                Some(Sign::CommitId) => leaks.push(Channel::Metadata.leak(format!("`{name}` names the fix's commit"))),
                Some(Sign::Undecided(fixed)) => {
                    undecided.push(unchecked(
                        name,
                        format!("it may be built from `{fixed}`, and the fix leaves no mark in bytecode; delete it"),
                    ));
                }
                None => {}
            }
            Ok(())
        };
        let (name, mut unpacker) =
            (path.to_string_lossy(), Unpacker { visit: &mut visit, unread: Vec::new(), unpacked: 0 });
        match File::open(path) {
            Ok(mut file) => unpacker.open(&name, &mut file, 0),
            Err(error) => unpacker.unread.push((name.into_owned(), error.to_string())),
        }
        let unread: Vec<Unchecked> =
            unpacker.unread.into_iter().map(|(name, reason)| unchecked(name, reason)).collect();
        (leaks, [unread, undecided].concat())
    }
}

fn channel(name: &str, seen: &Seen) -> Channel {
    let ends = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
    if name.contains("layer.tar!/") || name.contains("blobs/sha256/") {
        Channel::ImageLayer
    } else if ends(".patch .diff .rej") || seen.start.windows(5).any(|start| start == b"\n+++ ") {
        Channel::PatchFile
    } else if name.contains("!/")
        || ends(".map")
        || seen.start.contains(&0)
        || ["/build/", "/dist/", "/target/"].iter().any(|folder| name.contains(folder))
    {
        Channel::BuildProduct
    } else {
        Channel::InstalledCopy
    }
}
