//! Pairs deleted files with added ones that hold mostly the same lines.

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Content, FileChange};

/// A line that more deleted files hold than this says nothing about where a file went.
const COMMON: usize = 16;

fn lines(content: &Content) -> FxHashSet<&str> {
    match content {
        Content::Text(text) => text.lines().map(str::trim).filter(|line| line.len() > 2).collect(),
        Content::Opaque { identity, .. } => [identity.as_str()].into_iter().filter(|id| !id.is_empty()).collect(),
    }
}

fn whole(content: &Content) -> &str {
    match content {
        Content::Text(text) => text,
        Content::Opaque { identity, .. } => identity,
    }
}

/// Joins each such pair into one renamed file, and sorts the files by path.
pub fn pair_renames(mut files: Vec<FileChange>) -> Vec<FileChange> {
    let mut holders: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    let mut copies: FxHashMap<(&str, &str), Vec<usize>> = FxHashMap::default();
    let mut sizes = vec![0; files.len()];
    let name = |i: usize| files[i].path.rsplit('/').next().unwrap_or_default();
    for (i, file) in files.iter().enumerate() {
        if let (Some(before), None) = (&file.before, &file.after) {
            let lines = lines(before);
            sizes[i] = lines.len();
            lines.into_iter().for_each(|line| holders.entry(line).or_default().push(i));
            copies.entry((name(i), whole(before))).or_default().push(i);
        }
    }
    let mut candidates = Vec::new();
    let has_deletions = !copies.is_empty();
    for (to, file) in files.iter().enumerate().filter(|_| has_deletions) {
        let (None, Some(after)) = (&file.before, &file.after) else { continue };
        if let Some(from) = copies.get_mut(&(name(to), whole(after))).and_then(Vec::pop) {
            candidates.push((usize::MAX, from, to));
            continue;
        }
        let lines = lines(after);
        let mut shared: FxHashMap<usize, usize> = FxHashMap::default();
        for from in lines.iter().filter_map(|line| holders.get(line)).filter(|all| all.len() <= COMMON).flatten() {
            *shared.entry(*from).or_default() += 1;
        }
        for (from, count) in shared {
            let score = 100 * count / sizes[from].max(lines.len()) + if name(from) == name(to) { 20 } else { 0 };
            if score >= 50 {
                candidates.push((score, from, to));
            }
        }
    }
    candidates.sort_unstable_by(|a, b| b.cmp(a));
    for (_, from, to) in candidates {
        if files[from].before.is_some() && files[to].before.is_none() {
            files[to].before = files[from].before.take();
            files[to].old_path = files[from].path.clone();
        }
    }
    files.retain(|file| file.before.is_some() || file.after.is_some());
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}
