//! Replaces a store with a new one, so that at every moment git sees one of them whole.
//!
//! No folder is renamed, as an image build cannot rename one from an earlier layer. The new store is built inside the
//! old, and git is pointed at it by one rename of a `commondir` file. The old files are then replaced with links to
//! the new ones, and the pointer is removed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::build::{self, Purpose};
use super::kept::Kept;
use super::members::Member;
use crate::error::{Error, Result};
use crate::git::Store;

pub const NEW: &str = "ungamed-seal";
const POINTER: &str = "commondir";

fn is_under_way(store: &Store) -> bool {
    fs::read(store.dir.join(POINTER)).is_ok_and(|text| text == NEW.as_bytes())
}

/// Whether this is a linked worktree's part of another store.
pub fn is_linked(store: &Store) -> bool {
    store.dir.join(POINTER).exists() && !is_under_way(store)
}

pub fn lock(store: &Store) -> Result<Option<File>> {
    let folder = File::open(&store.dir).ok();
    match folder.as_ref().map(File::try_lock) {
        Some(Err(fs::TryLockError::WouldBlock)) => {
            Err(Error::new("this repository is being sealed already", "wait for that to end"))
        }
        _ => Ok(folder),
    }
}

pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Ends a swap that was cut short: forwards if git had been pointed at the new store, else backwards.
pub fn resume(store: &Store) -> Result<()> {
    let ended = if is_under_way(store) { finish(&store.dir) } else { remove(&store.dir.join(NEW)) };
    ended.map_err(Error::io(format!("`{}` could not be changed", store.dir.display())))
}

/// A verified new store, ready to take the old one's place. If it is dropped instead, the old one is as it was.
pub struct Swap<'a> {
    member: &'a Member,
    new: Store,
}

impl<'a> Swap<'a> {
    pub fn prepare(member: &'a Member, kept: &Kept) -> Result<Self> {
        let swap =
            build::store(member, kept, &member.store.dir.join(NEW), Purpose::InPlace).map(|new| Self { member, new });
        let swap = swap.or_else(|error| resume(&member.store).and(Err(error)))?;
        swap.check_out(&["--dry-run"])?;
        Ok(swap)
    }

    /// Where the commit is not `HEAD`, takes the work tree there as `git checkout` would, uncommitted edits and all.
    fn check_out(&self, options: &[&str]) -> Result<()> {
        let head = self.member.store.commit("HEAD");
        let (Some(work), Some(head), Some(commit)) = (&self.member.work, &head, &self.member.commit) else {
            return Ok(());
        };
        if head == commit {
            return Ok(());
        }
        let draft = self.new.dir.join("checkout");
        let git = self.new.borrowing(&self.member.store).with("GIT_WORK_TREE", work).with("GIT_INDEX_FILE", draft);
        git.run(&["read-tree", head], b"")?;
        // With the files on disk in the index, git accepts each that is as either commit has it. So this can be repeated.
        let differing = git.run(&["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", head, commit], b"")?;
        let is_file = |name: &&[u8]| {
            work.join(&*String::from_utf8_lossy(&name[..name.len() - 1]))
                .symlink_metadata()
                .is_ok_and(|about| !about.is_dir())
        };
        let present: Vec<u8> = differing.split_inclusive(|&b| b == 0).filter(is_file).flatten().copied().collect();
        git.run(&["update-index", "--add", "--replace", "--info-only", "-z", "--stdin"], &present)?;
        git.run(&[&["read-tree", "-m", "-u"], options, &[head, commit]].concat(), b"").map(drop).map_err(|error| {
            Error::new(
                format!("uncommitted edits stand in the way of checking out {commit}\n{}", error.cause),
                "check that commit out yourself, then seal",
            )
        })
    }

    pub fn commit(self) -> Result<()> {
        if self.member.store.commit("HEAD") != self.member.commit {
            self.check_out(&[])?;
            build::index(self.member, &self.new)?;
        }
        let (dir, new) = (&self.member.store.dir, &self.new.dir);
        let point = || {
            // Until the old index and reflog are gone, the objects that they name must be found.
            fs::write(new.join("objects/info/alternates"), "../../objects\n")?;
            fs::write(new.join("pointer"), NEW)?;
            remove(&new.join("checkout"))?;
            give_to_owner(new, &dir.metadata()?)?;
            fs::rename(new.join("pointer"), dir.join(POINTER))
        };
        point().and_then(|()| finish(dir)).map_err(Error::io(format!("`{}` could not be changed", dir.display())))
    }
}

impl Drop for Swap<'_> {
    fn drop(&mut self) {
        if !is_under_way(&self.member.store) {
            let _ = remove(&self.new.dir);
        }
    }
}

/// Every step can be repeated.
fn finish(dir: &Path) -> io::Result<()> {
    let new = dir.join(NEW);
    // The new store needs a `HEAD` of its own for as long as git is pointed at it.
    fs::copy(new.join("HEAD"), new.join("head"))?;
    give_to_owner(&new.join("head"), &dir.metadata()?)?;
    fs::rename(new.join("head"), dir.join("HEAD"))?;
    if new.join("index").exists() {
        fs::rename(new.join("index"), dir.join("index"))?;
    }
    for item in fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()? {
        if ![NEW, POINTER, "HEAD", "index", "modules", "objects"].iter().any(|name| item.file_name() == *name) {
            remove(&item.path())?;
        }
    }
    remove(&new.join("objects/info/alternates"))?;
    remove(&dir.join("objects"))?;
    link_all(&new, dir)?;
    fs::remove_file(dir.join(POINTER))?;
    remove(&new)
}

fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    for item in fs::read_dir(from)? {
        let item = item?;
        let place = to.join(item.file_name());
        if item.file_type()?.is_dir() {
            fs::create_dir(&place)?;
            give_to_owner(&place, &item.metadata()?)?;
            link_all(&item.path(), &place)?;
        } else if !place.exists() {
            fs::hard_link(item.path(), &place).or_else(|_| fs::copy(item.path(), &place).map(drop))?;
        }
    }
    Ok(())
}

/// Root often seals what another user will work in.
#[cfg(unix)]
fn give_to_owner(path: &Path, like: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    if path.metadata()?.uid() != like.uid() {
        let everything = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
        // Anyone else may not give files away, and keeps them.
        everything.for_each(|item| _ = std::os::unix::fs::lchown(item.path(), Some(like.uid()), Some(like.gid())));
    }
    Ok(())
}

#[cfg(not(unix))]
fn give_to_owner(_: &Path, _: &fs::Metadata) -> io::Result<()> {
    Ok(())
}
