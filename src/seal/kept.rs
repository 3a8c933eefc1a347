//! What a sealed repository may hold.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::git::Store;

#[derive(Default)]
pub struct Kept {
    pub commits: Vec<String>,
    /// Those whose parents are left out.
    pub shallow: BTreeSet<String>,
    /// Ids and full names. A tag is judged by ancestry, never by its date.
    pub tags: Vec<(String, String)>,
    pub objects: FxHashSet<String>,
    /// The same, in the order and with the names that make a good pack.
    pub listing: Vec<u8>,
}

impl Kept {
    pub fn of(store: &Store, commit: Option<&str>, depth: Option<usize>) -> Result<Self> {
        let Some(commit) = commit else { return Ok(Self::default()) };
        const OBJECTS: [&str; 3] = ["rev-list", "--objects", "--missing=allow-promisor"];
        // For a whole history, one walk gives the commits and then their objects.
        let walk = if depth.is_none() { &OBJECTS[..] } else { &OBJECTS[..1] };
        let mut listing = store.run(&[walk, &["--parents", commit, "--"]].concat(), b"")?;
        let mut kept = Self::history(store, commit, depth, &String::from_utf8_lossy(&listing))?;
        if depth.is_some() {
            listing = store.run(
                &[&OBJECTS[..], &["--no-walk=unsorted", "--stdin"]].concat(),
                kept.commits.join("\n").as_bytes(),
            )?;
        }
        kept.objects = first_words(&listing).collect();
        // A tag may be an object, and may tag another.
        let mut tags: Vec<String> = kept.tags.iter().map(|(id, _)| id.clone()).collect();
        loop {
            tags.retain(|id| kept.objects.insert(id.clone()));
            if tags.is_empty() {
                return Ok(Self { listing, ..kept });
            }
            listing.extend(tags.iter().flat_map(|id| id.bytes().chain([b'\n'])));
            let tagged = |_: &str, bytes: Option<Vec<u8>>| first_words(bytes?.strip_prefix(b"object ")?).next();
            tags = store
                .read(&tags.iter().map(String::as_str).collect::<Vec<_>>(), tagged)?
                .into_iter()
                .flatten()
                .collect();
        }
    }

    /// All but the objects. `walk` starts with each commit and its parents.
    fn history(store: &Store, commit: &str, depth: Option<usize>, walk: &str) -> Result<Self> {
        // The first tree is listed with a space and no name.
        let rows =
            || walk.lines().take_while(|row| !row.ends_with(' ')).map(|row| row.split_once(' ').unwrap_or((row, "")));
        let parents: FxHashMap<&str, &str> = rows().collect();
        let (mut seen, mut level, mut kept) = (FxHashSet::from_iter([commit]), vec![commit], Self::default());
        for _ in 1..depth.unwrap_or(usize::MAX) {
            let above = level.iter().filter_map(|id| parents.get(id)).flat_map(|ids| ids.split_whitespace());
            level = above.filter(|id| seen.insert(id)).collect();
            if level.is_empty() {
                break;
            }
        }
        let cut_before = std::fs::read_to_string(store.common().join("shallow")).unwrap_or_default();
        let cut = level
            .into_iter()
            .filter(|id| parents.get(id) != Some(&""))
            .chain(cut_before.lines().filter(|id| seen.contains(id)));
        kept.shallow = cut.map(str::to_owned).collect();
        kept.commits = rows().filter(|(id, _)| seen.contains(id)).map(|(id, _)| id.to_owned()).collect();
        let tags = store.text(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?;
        let tags = || tags.lines().filter_map(|row| row.split_once(' '));
        let peel: String = tags().flat_map(|(id, _)| [id, "^{}\n"]).collect();
        let peeled = store.run(&["cat-file", "--batch-check"], peel.as_bytes())?;
        let on_kept = tags().zip(first_words(&peeled)).filter(|(_, commit)| seen.contains(commit.as_str()));
        kept.tags = on_kept.map(|((id, name), _)| (id.into(), name.into())).collect();
        Ok(kept)
    }

    /// Whether an id gives nothing away. Git knows the empty file and the empty folder without being told.
    pub fn allows(&self, id: &str) -> bool {
        const EMPTY: [&str; 4] = ["e69de29bb2d1d643", "4b825dc642cb6eb9", "473a0f4c3be8a936", "6ef19b41225c5369"];
        self.objects.contains(id) || EMPTY.iter().any(|empty| id.starts_with(empty)) || id.bytes().all(|b| b == b'0')
    }
}

pub fn first_words(lines: &[u8]) -> impl Iterator<Item = String> {
    let words = lines.split(|&b| b == b'\n').filter_map(|line| line.split(|&b| b == b' ').next());
    words.filter(|word| !word.is_empty()).map(|word| String::from_utf8_lossy(word).into_owned())
}

/// How many objects a store can read, reachable or not, and those of them that are not kept.
pub fn stored(store: &Store, kept: &Kept) -> Result<(usize, FxHashSet<String>)> {
    let ids = store.text(&["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"])?;
    Ok((ids.lines().count(), ids.lines().filter(|id| !kept.objects.contains(*id)).map(str::to_owned).collect()))
}

/// A store's blobs, with their sizes.
pub fn blobs(store: &Store) -> Result<Vec<(String, u64)>> {
    let rows = store.text(&["cat-file", "--batch-all-objects", "--unordered", "--batch-check"])?;
    let blobs = rows.lines().filter_map(|row| row.split_once(" blob "));
    Ok(blobs.map(|(id, size)| (id.to_owned(), size.parse().unwrap_or(0))).collect())
}
