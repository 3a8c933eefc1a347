//! Builds a store that holds what is kept, and proves that it holds that and no more.

use std::fs;
use std::path::{Path, PathBuf};

use super::kept::{Kept, stored};
use super::lfs;
use super::members::Member;
use crate::diff::among;
use crate::error::{Error, Result};
use crate::git::Store;

/// The settings that say how files on disk relate to stored ones, and who commits. All others are dropped.
const SETTINGS: &str = "core.filemode core.symlinks core.ignorecase core.precomposeunicode core.autocrlf core.eol \
    core.abbrev user.name user.email";
const WORK_TREE_SETTINGS: &str = "core.worktree core.sparsecheckout core.sparsecheckoutcone";
const WORK_TREE_FILES: [&str; 3] = ["info/exclude", "info/attributes", "info/sparse-checkout"];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For a new work tree.
    Copy,
    /// For the member's own.
    InPlace,
}

fn settings(member: &Member, purpose: Purpose) -> Result<Vec<(String, String)>> {
    let old = member.store.settings(false)?;
    let is_kept = |key: &str| among(key, SETTINGS) || purpose == Purpose::InPlace && among(key, WORK_TREE_SETTINGS);
    let is_set = |name: &str, to: &str| old.iter().any(|(key, value)| key == name && value == to);
    let is_sha256 = is_set("extensions.objectformat", "sha256");
    let mut new = vec![
        ("core.repositoryformatversion", u8::from(is_sha256).to_string()),
        (
            "core.bare",
            (purpose == Purpose::InPlace && member.work.is_none() && is_set("core.bare", "true")).to_string(),
        ),
    ];
    new.extend(is_sha256.then(|| ("extensions.objectformat", "sha256".into())));
    if let Some(commit) = &member.commit {
        // Git shortens ids by how many objects there are, and `git describe` must not change.
        let length = member.store.text(&["rev-parse", "--short", commit])?.len();
        new.extend((length != 7).then(|| ("core.abbrev", length.to_string())));
        let has_submodules = member.store.text(&["cat-file", "-e", &format!("{commit}:.gitmodules")]).is_ok();
        new.extend(has_submodules.then(|| ("submodule.active", ".".into())));
    }
    let new = new.into_iter().map(|(key, value)| (key.to_owned(), value));
    Ok(new.chain(old.iter().filter(|(key, _)| is_kept(key)).cloned()).collect())
}

pub fn store(member: &Member, kept: &Kept, dir: &Path, purpose: Purpose) -> Result<Store> {
    let is_detached = purpose == Purpose::InPlace || !member.path.is_empty();
    let branch = member.branch.as_deref().or((!is_detached || member.commit.is_none()).then_some("refs/heads/main"));
    let head = branch.map(|name| format!("ref: {name}")).or(member.commit.clone()).unwrap_or_default();
    let new = Store::create(dir, &head, &settings(member, purpose)?)?;
    let write = || -> std::io::Result<()> {
        let tags = kept.tags.iter().map(|(id, name)| (id.as_str(), name.as_str()));
        let refs = member.commit.as_deref().zip(branch).into_iter().chain(tags);
        fs::write(dir.join("packed-refs"), refs.map(|(id, name)| format!("{id} {name}\n")).collect::<String>())?;
        if !kept.shallow.is_empty() {
            fs::write(dir.join("shallow"), kept.shallow.iter().flat_map(|id| [id, "\n"]).collect::<String>())?;
        }
        for name in WORK_TREE_FILES.iter().filter(|_| purpose == Purpose::InPlace) {
            let text = [&member.store.dir, &member.store.common()].iter().find_map(|old| fs::read(old.join(name)).ok());
            text.map_or(Ok(()), |text| fs::write(dir.join(name), text))?;
        }
        Ok(())
    };
    write().map_err(Error::io(format!("`{}` could not be written", dir.display())))?;
    let fill = || {
        if !kept.commits.is_empty() {
            // The old deltas are reused, and no new ones are sought. Only the few objects that lose theirs are compressed.
            let pack = [
                "pack-objects",
                "--quiet",
                "--window=0",
                "--compression=1",
                "--delta-base-offset",
                "objects/pack/pack",
            ];
            new.borrowing(&member.store).run(&pack, &kept.listing)?;
        }
        verify(member, kept, &new)
    };
    let (filled, indexed) =
        rayon::join(fill, || if purpose == Purpose::InPlace { index(member, &new) } else { Ok(()) });
    filled.and(indexed)?;
    lfs::carry_over(&member.store, &new, kept)?;
    Ok(new)
}

fn verify(member: &Member, kept: &Kept, new: &Store) -> Result<()> {
    // This fails if a ref, or the parent of a commit that is not marked as shallow, is missing.
    let tips = if kept.shallow.is_empty() { "--no-walk" } else { "--do-walk" };
    let (stored, named) = rayon::join(|| stored(new, kept), || new.text(&["rev-list", tips, "--all"]));
    if stored? != (kept.objects.len(), Default::default()) || named.is_err() || new.commit("HEAD") != member.commit {
        return Err(Error::new(
            "the new store does not hold exactly what is reachable",
            "run `git fsck` on the old one, which is unchanged",
        ));
    }
    if member.store.settings(false)?.iter().any(|(key, _)| super::leaks::is_promise(key)) {
        new.run(&["rev-list", "--objects", "--all", "--quiet"], b"").map_err(|_| {
            Error::new(
                "this partial clone lacks some of its history",
                "run `git fetch --refetch --no-filter`, or seal with `--depth 1`",
            )
        })?;
    }
    Ok(())
}

/// Gives a new store the index of its commit, for the member's work tree.
pub fn index(member: &Member, new: &Store) -> Result<()> {
    let (Some(work), Some(commit)) = (&member.work, &member.commit) else { return Ok(()) };
    let new = new.borrowing(&member.store).with("GIT_WORK_TREE", work);
    new.run(&["read-tree", commit], b"")?;
    let old = member.store.run(&["ls-files", "-t", "-z"], b"")?;
    let skipped: Vec<u8> =
        old.split_inclusive(|&b| b == 0).filter_map(|row| row.strip_prefix(b"S ")).flatten().copied().collect();
    if !skipped.is_empty() {
        // A path that the commit lacks has no flag to keep.
        let _ = new.run(&["update-index", "--skip-worktree", "-z", "--stdin"], &skipped);
    }
    new.run(&["update-index", "-q", "--ignore-submodules", "--refresh"], b"").map(drop)
}

/// What sealing in place takes away that is no leak.
pub fn also_dropped(member: &Member) -> Result<Vec<String>> {
    let implied =
        "core.repositoryformatversion core.bare core.logallrefupdates extensions.objectformat submodule.active";
    let settings = member.store.settings(false)?.into_iter().map(|(key, _)| key);
    let mut settings: Vec<String> =
        settings.filter(|key| ![SETTINGS, WORK_TREE_SETTINGS, implied].iter().any(|list| among(key, list))).collect();
    settings.dedup();
    let hooks = fs::read_dir(member.store.dir.join("hooks")).into_iter().flatten().flatten();
    let hooks =
        hooks.map(|hook| hook.file_name().to_string_lossy().into_owned()).filter(|name| !name.ends_with(".sample"));
    let refs = member.store.text(&["for-each-ref", "--format=%(refname)", "refs/heads"])?;
    let branches = refs
        .lines()
        .filter(|name| Some(*name) != member.branch.as_deref())
        .map(|name| name.replacen("refs/heads/", "", 1));
    let place = if member.path.is_empty() { String::new() } else { format!("in `{}`, ", member.path) };
    let lists = [("branches", branches.collect()), ("settings", settings), ("hooks", hooks.collect())];
    let lists = lists
        .into_iter()
        .filter(|(_, names)| !Vec::is_empty(names))
        .map(|(kind, names)| format!("{place}the {kind} {}", names.join(", ")));
    Ok(lists.chain(member.path.is_empty().then(|| "reflogs, and the record of what is staged".into())).collect())
}

/// Those of `paths` that are in a work tree, as git names them.
pub fn within(work: &Path, paths: &[PathBuf]) -> Vec<String> {
    let name = |path: &PathBuf| {
        if work.starts_with(path) {
            Some(".".into())
        } else {
            Some(path.strip_prefix(work).ok()?.to_string_lossy().into_owned())
        }
    };
    paths.iter().filter_map(name).collect()
}

/// If a member's history holds a hidden path: the member with one commit, of its files without those.
pub fn without(member: &Member, hidden: &[PathBuf], dir: &Path) -> Result<Option<Member>> {
    let (Some(work), Some(commit)) = (&member.work, &member.commit) else { return Ok(None) };
    if !super::remembers(&member.store, work, hidden)? {
        return Ok(None);
    }
    let mut draft = Store::create(dir, "ref: refs/heads/main", &settings(member, Purpose::Copy)?)?;
    let objects = member.store.common().join("objects");
    fs::write(dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())
        .map_err(Error::io("no store could be made"))?;
    for (variable, value) in [
        ("GIT_AUTHOR_NAME", "ungamed"),
        ("GIT_COMMITTER_NAME", "ungamed"),
        ("GIT_AUTHOR_EMAIL", ""),
        ("GIT_COMMITTER_EMAIL", ""),
    ] {
        draft = draft.with(variable, value);
    }
    draft.run(&["read-tree", commit], b"")?;
    let paths = within(work, hidden);
    let listed = draft
        .run(&[&["ls-files", "-z", "--"], &paths.iter().map(String::as_str).collect::<Vec<_>>()[..]].concat(), b"")?;
    draft.run(&["update-index", "--force-remove", "-z", "--stdin"], &listed)?;
    let commit = draft.text(&["commit-tree", "--no-gpg-sign", "-m", "Start", &draft.text(&["write-tree"])?])?;
    Ok(Some(member.with_history(draft, Some(commit))))
}
