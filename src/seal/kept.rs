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
        let list = |options: &[&str], tips: String| {
            let listing = store.run(
                &[&["rev-list", "--objects", "--missing=allow-promisor"], options, &["--stdin"]].concat(),
                tips.as_bytes(),
            )?;
            Ok((first_words(&listing).collect::<FxHashSet<_>>(), listing))
        };
        let of_history = || -> Result<_> {
            let kept = Self::history(store, commit, depth)?;
            let tags = kept.tags.iter().map(|(id, _)| id);
            let listed = match depth {
                Some(_) => {
                    list(&["--no-walk=unsorted"], kept.commits.iter().chain(tags).flat_map(|id| [id, "\n"]).collect())
                }
                None => list(&[], tags.flat_map(|id| [id, "\n"]).chain(["^", commit]).collect()),
            };
            Ok((listed?, kept))
        };
        // The whole of a history can be listed while its tags are still being found.
        let (whole, rest) =
            rayon::join(|| if depth.is_none() { list(&[], commit.into()) } else { Ok(Default::default()) }, of_history);
        let ((mut objects, mut listing), ((more_objects, more_listing), kept)) = (whole?, rest?);
        objects.extend(more_objects);
        listing.extend(more_listing);
        Ok(Self { objects, listing, ..kept })
    }

    /// All but the objects.
    fn history(store: &Store, commit: &str, depth: Option<usize>) -> Result<Self> {
        let history = store.text(&["rev-list", "--parents", commit, "--"])?;
        let rows = || history.lines().map(|row| row.split_once(' ').unwrap_or((row, "")));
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
        for row in
            store.text(&["for-each-ref", "--format=%(objectname) %(*objectname) %(refname)", "refs/tags"])?.lines()
        {
            if let [id, peeled, name] = row.split(' ').collect::<Vec<_>>()[..]
                && (seen.contains(id) || seen.contains(peeled))
            {
                kept.tags.push((id.into(), name.into()));
            }
        }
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
