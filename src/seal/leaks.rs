//! The leaks that git itself can show in one store: refs, the index, and objects.

use rustc_hash::FxHashSet;

use super::kept::{Kept, first_words, stored};
use super::{files, lfs};
use crate::error::Result;
use crate::evidence::{Channel, Leak};
use crate::git::Store;

const NAMESPACES: [(&str, Channel); 6] = [
    ("refs/heads/", Channel::Branch),
    ("refs/remotes/", Channel::RemoteRef),
    ("refs/tags/", Channel::Tag),
    ("refs/stash", Channel::Stash),
    ("refs/notes/", Channel::Notes),
    ("refs/replace/", Channel::ReplaceRef),
];

pub fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

/// Whether a setting makes a partial clone.
pub fn is_promise(key: &str) -> bool {
    key == "extensions.partialclone" || key.starts_with("remote.") && key.ends_with(".promisor")
}

pub fn of(store: &Store, kept: &Kept) -> Result<Vec<Leak>> {
    let mut leaks = files::leaks(store, kept)?;
    // Only names and ids are asked for, so a ref to a missing object is listed too.
    let refs = store.with("GIT_REF_PARANOIA", "1").text(&["for-each-ref", "--format=%(objectname) %(refname)"])?;
    for (id, name) in refs.lines().filter_map(|row| row.split_once(' ')) {
        let channel =
            NAMESPACES.iter().find(|(start, _)| name.starts_with(start)).map_or(Channel::OtherRef, |found| found.1);
        if !kept.allows(id) || channel == Channel::ReplaceRef {
            leaks.push(channel.leak(format!("`{name}` is at {}", short(id))));
        }
    }
    leaks.extend(
        store
            .commit("HEAD")
            .filter(|id| !kept.allows(id))
            .map(|id| Channel::Head.leak(format!("`HEAD` is at {}", short(&id)))),
    );
    if store.common().join("reftable").is_dir() {
        let logged = store.text(&["rev-list", "--reflog", "--no-walk"])?;
        leaks.extend(
            logged
                .lines()
                .find(|id| !kept.allows(id))
                .map(|id| Channel::Reflog.leak(format!("a reflog names {}", short(id)))),
        );
    }
    for row in store.text(&["ls-files", "--stage", "-z"])?.split('\0').filter(|row| !row.starts_with("160000")) {
        if let Some((id, path)) = row.split_once('\t').and_then(|(about, path)| Some((about.split(' ').nth(1)?, path)))
        {
            leaks.extend(
                (!kept.allows(id)).then(|| Channel::Index.leak(format!("`{path}` is staged as {}", short(id)))),
            );
        }
    }
    let promises = store.settings(false)?.into_iter().filter(|(key, value)| is_promise(key) && value != "false");
    leaks.extend(promises.map(|(key, _)| {
        Channel::Promisor.leak(format!("`{key}` makes this a partial clone, which fetches any object by its id"))
    }));
    let (_, unnamed) = lfs::split(store, kept)?;
    leaks
        .extend(unnamed.iter().map(|file| Channel::Lfs.leak(format!("no kept commit points to `{}`", file.display()))));
    objects(store, kept, &mut leaks)?;
    Ok(leaks)
}

/// The proof: all that is stored must be reachable from what is kept. The rest of this says why it is not.
fn objects(store: &Store, kept: &Kept, leaks: &mut Vec<Leak>) -> Result<()> {
    let (total, mut extra) = stored(store, kept)?;
    extra.retain(|id| !kept.allows(id));
    if extra.is_empty() {
        return Ok(());
    }
    leaks.push(
        Channel::Objects.leak(format!("{} of the {total} stored objects are outside the sealed history", extra.len())),
    );
    for marker in files::under(&store.common().join("objects/pack")) {
        let channel = match marker.extension().and_then(|extension| extension.to_str()) {
            Some("keep") => Channel::KeptPack,
            Some("promisor") => Channel::Promisor,
            _ => continue,
        };
        let index = std::fs::read(marker.with_extension("idx")).unwrap_or_default();
        let rows = store.run(&["show-index"], &index).unwrap_or_default();
        let held = String::from_utf8_lossy(&rows).split_whitespace().filter(|id| extra.contains(*id)).count();
        let name = marker.file_name().unwrap_or_default().display();
        leaks.extend(
            (held > 0).then(|| channel.leak(format!("`{name}` saves a pack from `git gc`, with {held} of them"))),
        );
    }
    let not_kept: String =
        kept.commits.iter().take(1).filter(|_| kept.shallow.is_empty()).map(|id| format!("^{id}\n")).collect();
    let named = [
        "rev-list",
        "--objects",
        "--missing=allow-any",
        "--ignore-missing",
        "--all",
        "--reflog",
        "--indexed-objects",
        "--stdin",
    ];
    let named: FxHashSet<String> = first_words(&store.run(&named, not_kept.as_bytes()).unwrap_or_default()).collect();
    let dangling = || extra.difference(&named);
    leaks.extend(dangling().min().map(|id| {
        Channel::DanglingObject.leak(format!(
            "nothing names {} of them, such as {}; `git fsck` finds them",
            dangling().count(),
            short(id)
        ))
    }));
    Ok(())
}
