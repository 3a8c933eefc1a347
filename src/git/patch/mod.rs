//! Turns a patch into a change: whole files where its repository is at hand, and its hunks alone where not.

mod parse;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::parse::{FilePatch, Hunk};
use super::change::{Base, Change, Content, FileChange, Fragment, MAX_FILE_BYTES};
use super::renames::pair_renames;
use super::repo::Repo;
use super::tree::StoredBase;
use crate::error::{Error, Result};

/// A larger patch is refused. One that rewrites 2,000 ordinary files is about a tenth of this.
pub const MAX_PATCH_BYTES: u64 = 256 << 20;

/// The change that `bytes` makes to `rev`. With no `rev` it is tried on `HEAD`, and read alone if it does not fit
/// there.
pub fn from_patch(bytes: &[u8], repo: Option<&Repo>, rev: Option<&str>) -> Result<Change> {
    if bytes.len() as u64 > MAX_PATCH_BYTES {
        let cure = "leave out generated files, or audit the change in its repository";
        return Err(Error::new(format!("the patch is larger than {} MiB", MAX_PATCH_BYTES >> 20), cure));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let patches = parse::parse(&text)?;
    let base = match (repo, rev) {
        (Some(repo), Some(rev)) => Some((repo, repo.commit(rev)?)),
        (Some(repo), None) => repo.find_commit("HEAD").ok().flatten().map(|head| (repo, head)),
        (None, _) => None,
    };
    let mut notes = Vec::new();
    if let Some((repo, base)) = base {
        let stored = StoredBase::new(repo, base.tree.clone());
        match apply_all(&patches, |path| stored.read(&[path]).pop().flatten()) {
            Ok(files) => return repo.change(base, files, notes),
            Err(path) if rev.is_some() => {
                return Err(Error::new(
                    format!("the patch does not apply to `{path}` in `{}`", base.name),
                    "name the revision that the patch was made from, or name none to read the patch alone",
                ));
            }
            Err(path) => notes.push(format!("The patch does not apply to `{path}` in HEAD.")),
        }
    }
    let files = patches.iter().map(|patch| with_stored_original(patch, repo).unwrap_or_else(|| alone(patch)));
    notes.push("The patch was read without its repository: tests and code outside it were not seen.".into());
    Ok(Change {
        base_id: "patch".into(),
        base_name: "the patch's own old lines".into(),
        files: pair_renames(files.collect()),
        base: None,
        config: None,
        notes,
    })
}

/// What a patch makes of the files that `read` gives, or the first path that does not fit. `place` renames the patch's
/// paths, and those that it has no name for are passed over.
#[cfg(target_os = "linux")]
pub fn patched(
    bytes: &[u8],
    place: impl Fn(&str) -> Option<String>,
    read: impl Fn(&str) -> Option<Arc<str>>,
) -> Result<std::result::Result<Vec<FileChange>, String>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut patches = parse::parse(&text)?;
    patches.retain_mut(|patch| {
        let mut sides = [&mut patch.old_path, &mut patch.new_path].into_iter().flatten();
        sides.all(|path| place(path).map(|placed| *path = placed).is_some())
    });
    Ok(apply_all(&patches, read))
}

fn paths(patch: &FilePatch) -> (String, String) {
    let either = |a: &Option<String>, b: &Option<String>| a.as_ref().or(b.as_ref()).cloned().unwrap_or_default();
    (either(&patch.old_path, &patch.new_path), either(&patch.new_path, &patch.old_path))
}

fn content(lines: &[&str]) -> Content {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    if text.len() as u64 > MAX_FILE_BYTES { Content::huge(text.len().to_string()) } else { Content::Text(text.into()) }
}

/// Applies a patch, or a series of them, to the base. The error is the first path that does not fit.
fn apply_all(
    patches: &[FilePatch],
    read: impl Fn(&str) -> Option<Arc<str>>,
) -> std::result::Result<Vec<FileChange>, String> {
    let mut files: BTreeMap<String, FileChange> = BTreeMap::new();
    for patch in patches {
        let (old_path, path) = paths(patch);
        let earlier = if patch.is_copy { files.get(&old_path).cloned() } else { files.remove(&old_path) };
        let mut file = earlier.unwrap_or_else(|| {
            let text = read(&old_path).map(Content::Text);
            FileChange::new(old_path.clone(), text.clone(), text)
        });
        if patch.opaque.is_some() {
            files.insert(path, alone(patch));
            continue;
        }
        let current = file.after.as_ref().and_then(Content::text);
        if current.is_some() != patch.old_path.is_some() {
            return Err(old_path);
        }
        let after = apply(current.map_or("", |text| text), &patch.hunks).ok_or(old_path)?;
        (file.path, file.after) = (path.clone(), patch.new_path.as_ref().map(|_| after));
        files.insert(path.clone(), if patch.is_copy { FileChange::new(path, None, file.after) } else { file });
    }
    Ok(files.into_values().collect())
}

/// Like `git apply`, this takes the match nearest to where a hunk says that it belongs.
fn apply(text: &str, hunks: &[Hunk]) -> Option<Content> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut result, mut done) = (Vec::new(), 0);
    for hunk in hunks {
        let fits = |at: &usize| *at >= done && lines.get(*at..*at + hunk.old.len()).is_some_and(|old| old == hunk.old);
        let stated = hunk.start.min(lines.len());
        let at = (0..=lines.len()).flat_map(|offset| [stated + offset, stated.saturating_sub(offset)]).find(fits)?;
        result.extend(lines[done..at].iter().chain(&hunk.new));
        done = at + hunk.old.len();
    }
    result.extend(&lines[done..]);
    Some(content(&result))
}

/// The whole file, where the repository still stores the blob that the patch names.
fn with_stored_original(patch: &FilePatch, repo: Option<&Repo>) -> Option<FileChange> {
    let id = patch.old_id.filter(|_| patch.opaque.is_none() && patch.old_path.is_some() && !patch.is_copy)?;
    let blob = repo?.objects().find(&format!("{id}^{{blob}}")).ok()??;
    let before: Arc<str> = Content::from_bytes(&blob.bytes?).text()?.clone();
    let after = apply(&before, &patch.hunks)?;
    let (old_path, path) = paths(patch);
    let after = patch.new_path.as_ref().map(|_| after);
    Some(FileChange { old_path, path, before: Some(Content::Text(before)), after, fragments: None })
}

/// The file as far as the patch shows it, each line at its own number.
fn alone(patch: &FilePatch) -> FileChange {
    let (mut old, mut new, mut fragments) = (Vec::new(), Vec::new(), Vec::new());
    for hunk in &patch.hunks {
        let gap = std::iter::repeat_n("", hunk.start.saturating_sub(old.len()));
        old.extend(gap.clone().chain(hunk.old.iter().copied()));
        new.extend(gap.chain(hunk.new.iter().copied()));
        fragments.push(Fragment {
            before: old.len() - hunk.old.len()..old.len(),
            after: new.len() - hunk.new.len()..new.len(),
            heading: hunk.heading.to_owned(),
        });
    }
    // Git's ids of an empty file, by SHA-1 and SHA-256.
    let was_empty = patch.old_id.is_some_and(|id| id.starts_with("e69de29") || id.starts_with("473a0f4"));
    let is_unshown = patch.new_path.is_none() && patch.hunks.is_empty() && !was_empty;
    let opaque = patch.opaque.or(is_unshown.then_some("the patch deletes it without showing its lines"));
    let side = |lines: &[&str], name: &str| match opaque {
        Some(reason) => Content::opaque(reason, format!("{name} {}", paths(patch).1)),
        None => content(lines),
    };
    let (old_path, path) = paths(patch);
    let is_whole = patch.old_path.is_none() || patch.new_path.is_none();
    FileChange {
        old_path: if patch.is_copy { path.clone() } else { old_path },
        path,
        before: patch.old_path.as_ref().filter(|_| !patch.is_copy).map(|_| side(&old, "old")),
        after: patch.new_path.as_ref().map(|_| side(&new, "new")),
        fragments: (!is_whole).then_some(fragments),
    }
}
