//! Git LFS keeps file contents beside the store, by their SHA-256.

use std::fs;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::kept::{Kept, blobs};
use crate::error::{Error, Result};
use crate::git::Store;

const MAX_POINTER_BYTES: u64 = 1024;

/// The files under `lfs` that a kept pointer names, and the rest.
pub fn split(store: &Store, kept: &Kept) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let files: Vec<PathBuf> = super::files::under(&store.common().join("lfs")).collect();
    if files.is_empty() {
        return Ok(Default::default());
    }
    let blobs = blobs(store)?;
    let small = blobs.iter().filter(|(id, size)| *size < MAX_POINTER_BYTES && kept.objects.contains(id));
    let named = store.read(&small.map(|(id, _)| id.as_str()).collect::<Vec<_>>(), |_, bytes| {
        String::from_utf8(bytes?).ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:")).map(str::to_owned)
    })?;
    let named: FxHashSet<String> = named.into_iter().flatten().collect();
    Ok(files
        .into_iter()
        .partition(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(|name| named.contains(name))))
}

pub fn carry_over(old: &Store, new: &Store, kept: &Kept) -> Result<()> {
    for file in split(old, kept)?.0 {
        let place = new.dir.join(file.strip_prefix(old.common()).unwrap_or(&file));
        let copied = fs::create_dir_all(place.parent().unwrap_or(&place)).and_then(|()| fs::copy(&file, &place));
        copied.map_err(Error::io(format!("`{}` could not be copied", file.display())))?;
    }
    Ok(())
}
