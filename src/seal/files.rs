//! The leaks that lie in a git directory as plain files. Every file is either known or reported.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::kept::Kept;
use super::leaks::short;
use crate::diff::among;
use crate::error::{Error, Result};
use crate::evidence::{Channel, Leak};
use crate::git::Store;

/// Files that hold no id and no content, or that are examined through git.
const HARMLESS: &str = "HEAD description index commondir gitdir locked gc.pid gc.log \
    info/exclude info/attributes info/sparse-checkout objects/info/packs";
const UNFINISHED: &str = "rebase-merge rebase-apply sequencer rr-cache lost-found";

/// Every file and link below a folder.
pub fn under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    all.filter(|item| item.file_type().is_some_and(|kind| !kind.is_dir())).map(ignore::DirEntry::into_path)
}

/// The full ids in a text.
fn ids(text: &[u8]) -> impl Iterator<Item = String> {
    let words = text.split(|byte| !byte.is_ascii_hexdigit()).filter(|word| matches!(word.len(), 40 | 64));
    words.map(|word| String::from_utf8_lossy(word).into_owned())
}

/// The ids that a commit-graph or a multi-pack index lists, given the length of its header.
fn listed(bytes: &[u8], header: usize) -> Option<impl Iterator<Item = String>> {
    let rows: Vec<&[u8]> = bytes.get(header..)?.chunks_exact(12).take(usize::from(*bytes.get(6)?) + 1).collect();
    let at = rows.iter().position(|row| row.starts_with(b"OIDL"))?;
    let offset = |row: usize| Some(u64::from_be_bytes(rows.get(row)?[4..].try_into().ok()?) as usize);
    Some(bytes.get(offset(at)?..offset(at + 1)?)?.chunks_exact(if bytes[5] == 2 { 32 } else { 20 }).map(hex::encode))
}

pub fn leaks(store: &Store, kept: &Kept) -> Result<Vec<Leak>> {
    let common = store.common();
    let root = if store.dir.starts_with(&common) { &common } else { &store.dir };
    let mut leaks = Vec::new();
    for item in fs::read_dir(root).map_err(Error::io(format!("`{}` cannot be read", root.display())))?.flatten() {
        // The first is our own work while we seal; the others are examined apart.
        if [super::swap::NEW, "modules", "lfs"].iter().any(|name| item.file_name() == *name) {
            continue;
        }
        for path in under(&item.path()) {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
            leaks.extend(examine(store, kept, &path, &name));
        }
    }
    leaks.sort();
    leaks.dedup();
    Ok(leaks)
}

fn examine(store: &Store, kept: &Kept, path: &Path, name: &str) -> Option<Leak> {
    let read = || path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    let naming = |channel: Channel, ids: &mut dyn Iterator<Item = String>| {
        let id = ids.filter(|id| !kept.allows(id)).last()?;
        Some(channel.leak(format!("`{name}` names {}", short(&id))))
    };
    let indexing = |channel: Channel, header| match listed(&read(), header) {
        Some(mut ids) => naming(channel, &mut ids),
        None => Some(channel.leak(format!("`{name}` cannot be read"))),
    };
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parts: Vec<&str> = name.split('/').collect();
    match parts[..] {
        _ if among(name, HARMLESS) => None,
        ["refs" | "reftable", ..] if !name.ends_with(".lock") => None,
        ["hooks", ..] => read()
            .windows(6)
            .any(|word| word == b"\n+++ b")
            .then(|| Channel::StrayFile.leak(format!("`{name}` holds a patch"))),
        ["objects", folder, file] if folder.len() == 2 && is_hex(folder) && is_hex(file) => None,
        ["objects", "info", "alternates" | "http-alternates"] => {
            let text = String::from_utf8_lossy(&read()).trim().to_owned();
            (!text.is_empty()).then(|| Channel::Alternates.leak(format!("objects are borrowed from `{text}`")))
        }
        ["objects", "info", "commit-graphs", "commit-graph-chain"] => None,
        ["objects", "info", "commit-graph"] | ["objects", "info", "commit-graphs", _] => {
            indexing(Channel::CommitGraph, 8)
        }
        ["objects", "pack", "multi-pack-index"] => indexing(Channel::MultiPackIndex, 12),
        ["objects", "pack", file] if file.starts_with("multi-pack-index-") => None,
        ["objects", "pack", _] if ["pack", "idx"].iter().all(|kind| path.with_extension(kind).is_file()) => None,
        ["logs", "refs", "stash"] => naming(Channel::Stash, &mut ids(&read())),
        ["logs", ..] => naming(Channel::Reflog, &mut ids(&read())),
        ["config" | "config.worktree" | "shallow"] => naming(Channel::StateFile, &mut ids(&read())),
        ["packed-refs"] => naming(Channel::PackedRefs, &mut ids(&read())),
        ["info", "refs"] => naming(Channel::OtherRef, &mut ids(&read())),
        ["info", "grafts"] => ids(&read()).next().map(|_| Channel::Grafts.leak("`info/grafts` rewrites history")),
        ["worktrees", tree, "HEAD"] => {
            let head = store.commit(&format!("worktrees/{tree}/HEAD")).into_iter();
            naming(Channel::Worktree, &mut head.chain(ids(&read())))
        }
        ["worktrees", _, "index"] => {
            let rows = store.with("GIT_INDEX_FILE", path).run(&["ls-files", "--stage"], b"").unwrap_or_default();
            naming(
                Channel::Worktree,
                &mut rows.split(|&b| b == b'\n').filter(|row| !row.starts_with(b"160000")).flat_map(ids),
            )
        }
        ["worktrees", tree, ..] => {
            let leak = examine(store, kept, path, &parts[2..].join("/"))?;
            Some(Channel::Worktree.leak(format!("in `worktrees/{tree}`, {}", leak.detail)))
        }
        [folder, _, ..] if among(folder, UNFINISHED) => {
            Some(Channel::StateFile.leak(format!("`{folder}` can hold ids, patches and resolved files")))
        }
        [file] if file.ends_with("MSG") => {
            let text = String::from_utf8_lossy(&read()).into_owned();
            let subject = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
            let grep = format!("--grep={subject}");
            let known =
                store.text(&["rev-list", "--fixed-strings", &grep, kept.commits.first()?, "--"]).unwrap_or_default();
            (!known.lines().any(|id| kept.allows(id)))
                .then(|| Channel::StateFile.leak(format!("`{name}` holds the message of no kept commit")))
        }
        [file] if file.starts_with("sharedindex.") || file.ends_with(".lock") && read().is_empty() => None,
        [file] if file.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_') => {
            naming(Channel::StateFile, &mut ids(&read()))
        }
        _ if path.metadata().is_ok_and(|about| about.len() == 0) => None,
        _ => bundle(path, std::slice::from_ref(kept)).or_else(|| {
            Some(Channel::StrayFile.leak(format!("`{name}` is no part of a store, and may hold anything")))
        }),
    }
}

/// If the file is a git bundle that holds more than is kept.
pub fn bundle(path: &Path, kept: &[Kept]) -> Option<Leak> {
    let (mut file, mut header) = (File::open(path).ok().filter(|_| path.is_file())?, vec![0; 16]);
    file.read_exact(&mut header).ok().filter(|()| header.starts_with(b"# v") && header.ends_with(b" git bundle\n"))?;
    file.take(1 << 24).read_to_end(&mut header).ok()?;
    let rows =
        header.split(|&byte| byte == b'\n').take_while(|row| !row.is_empty()).filter(|row| !row.starts_with(b"-"));
    let id = rows.flat_map(ids).find(|id| !kept.iter().any(|kept| kept.allows(id)))?;
    Some(Channel::Bundle.leak(format!("`{}` holds {}; delete it", path.display(), short(&id))))
}
