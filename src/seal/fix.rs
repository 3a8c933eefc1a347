//! What marks a file as holding a fix.
//!
//! Texts are compared without white space, quotes and backslashes, so a reformatted copy or one inside a source map
//! still matches. Compiled code keeps no lines, but it keeps the names and strings that the fix brings in.

use std::io::{self, Read};

use aho_corasick::AhoCorasick;
use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxHashSet;

use crate::config::Config;
use crate::diff::is_measure_path;
use crate::error::{Error, Result};
use crate::git::{Change, Content, FileChange};

const MIN_MARK: usize = 6;
const MAX_MARK: usize = 200;
/// This much of a fix is its own proof. Less counts only in a file that resembles the fixed one.
const TELLING: usize = 60;
const MAX_MARKS: usize = 200_000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Added,
    /// A hunk's new lines with the lines on either side, for a fix that adds nothing new by itself.
    Joined,
    /// A name or a string in an added line.
    Token,
    /// The file's name, or a line near the fix.
    Anchor,
    CommitId,
}

struct Mark {
    file: usize,
    kind: Kind,
    text: Vec<u8>,
}

struct Fixed {
    path: String,
    /// Before and after, where the whole file is known.
    sizes: Option<[usize; 2]>,
    marks: std::ops::Range<usize>,
}

pub struct Fix {
    files: Vec<Fixed>,
    marks: Vec<Mark>,
    finder: AhoCorasick,
}

/// The marks that a file has, and its first bytes.
#[derive(Default)]
pub struct Seen {
    pub marks: FxHashSet<usize>,
    pub start: Vec<u8>,
}

pub enum Sign<'a> {
    Lines(&'a str),
    Compiled(&'a str),
    /// Compiled from a fixed file, and nothing tells from which version.
    Undecided(&'a str),
    CommitId,
}

fn squeezed(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !b"\"'`\\".contains(byte))
}

fn stem(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().and_then(|name| name.split(['.', '$']).next()).unwrap_or_default()
}

/// Whether a `.pyc` or `.class` file has the name and the package of a source file.
fn is_compiled_from(name: &str, source: &str) -> bool {
    let package =
        |path: &str| path.rsplit(['/', '\\']).skip(1).find(|folder| *folder != "__pycache__").map(str::to_owned);
    let is_at_top = package(source).is_none_or(|folder| ["src", "lib", "java", "kotlin"].contains(&&*folder));
    let endings: &[&str] = if name.ends_with(".pyc") { &[".py"] } else { &[".java", ".kt", ".scala"] };
    stem(name) == stem(source)
        && endings.iter().any(|ending| source.ends_with(ending))
        && (is_at_top || package(name) == package(source))
}

fn text(side: &Option<Content>) -> &str {
    side.as_ref().and_then(Content::text).map_or("", |text| text)
}

fn marks_of(file: &FileChange) -> Vec<(Kind, String)> {
    let input = InternedInput::new(text(&file.before), text(&file.after));
    let lines: Vec<&str> = text(&file.after).lines().collect();
    let mut marks = vec![(Kind::Anchor, stem(&file.path).to_owned())];
    for hunk in Diff::compute(Algorithm::Histogram, &input).hunks() {
        let (start, end) = (hunk.after.start as usize, hunk.after.end as usize);
        let is_written = |line: &&&str| !line.trim().is_empty();
        let (above, below) = (lines[..start].iter().rev().filter(is_written), lines[end..].iter().filter(is_written));
        let joined = above.clone().take(1).chain(&lines[start..end]).chain(below.clone().take(1));
        marks.push((Kind::Joined, joined.copied().collect()));
        let near = above.take(3).chain(below.take(3)).filter(|line| line.trim().len() >= 2 * MIN_MARK);
        marks.extend(near.map(|line| (Kind::Anchor, line.to_string())));
        for line in &lines[start..end] {
            marks.push((Kind::Added, line.to_string()));
            let code = line.split(" #").next().and_then(|code| code.split(" //").next()).unwrap_or_default();
            if !code.trim_start().starts_with(['#', '/', '*']) {
                let parts = code.split(['"', '\'']).enumerate();
                let tokens = parts.flat_map(|(i, part)| {
                    part.split(
                        move |c: char| if i % 2 == 1 { "{}%$".contains(c) } else { !c.is_alphanumeric() && c != '_' },
                    )
                });
                marks.extend(
                    tokens
                        .filter(|token| token.contains(char::is_alphabetic))
                        .map(|token| (Kind::Token, token.to_owned())),
                );
            }
        }
    }
    marks
}

impl Fix {
    /// Where a fix changes both program and tests, only the program is looked for: a task may hand out the tests.
    pub fn new(change: &Change, commit: Option<&str>) -> Result<Self> {
        let is_test = |file: &&FileChange| is_measure_path(&file.path, &Config::default());
        let only_tests = change.files.iter().all(|file| is_test(&file));
        let (mut files, mut marks) = (Vec::new(), Vec::new());
        for file in change.files.iter().filter(|file| (only_tests || !is_test(file)) && !text(&file.after).is_empty()) {
            let (first, mut known) = (marks.len(), FxHashSet::default());
            for (kind, mark) in marks_of(file) {
                let text: Vec<u8> = squeezed(mark.as_bytes()).take(MAX_MARK).collect();
                let is_long = text.len() >= if kind == Kind::Anchor { 3 } else { MIN_MARK };
                if is_long && known.insert((kind as u8, text.clone())) {
                    marks.push(Mark { file: files.len(), kind, text });
                }
            }
            let sizes = file.fragments.is_none().then(|| [&file.before, &file.after].map(|side| text(side).len()));
            files.push(Fixed { path: file.path.clone(), sizes, marks: first..marks.len() });
        }
        marks.extend(commit.and_then(|id| id.get(..12)).map(|id| Mark {
            file: usize::MAX,
            kind: Kind::CommitId,
            text: id.into(),
        }));
        let finder =
            (marks.len() <= MAX_MARKS).then(|| AhoCorasick::new(marks.iter().map(|mark| &mark.text)).ok()).flatten();
        let too_large = || {
            Error::new(
                format!("the fix has more than {MAX_MARKS} lines and names"),
                "give a patch without its generated files",
            )
        };
        Ok(Self { files, finder: finder.ok_or_else(too_large)?, marks })
    }

    pub fn scan(&self, name: &str, content: &mut dyn Read) -> io::Result<Seen> {
        let (mut seen, mut chunk) = (Seen::default(), Vec::new());
        let mut window: Vec<u8> = name.bytes().chain([0]).collect();
        loop {
            chunk.clear();
            let length = content.take(1 << 20).read_to_end(&mut chunk)?;
            if seen.start.is_empty() {
                seen.start = chunk[..length.min(1024)].to_vec();
            }
            window.extend(squeezed(&chunk));
            seen.marks.extend(self.finder.find_overlapping_iter(&window).map(|found| found.pattern().as_usize()));
            if length < 1 << 20 {
                return Ok(seen);
            }
            window.drain(..window.len().saturating_sub(MAX_MARK));
        }
    }

    /// The length of a file's marks of one kind, leaving out the `old` ones that the sealed commit has anyway.
    fn weight(&self, file: &Fixed, kind: Kind, old: &FxHashSet<usize>, counts: impl Fn(&usize) -> bool) -> usize {
        let marks = file.marks.clone().filter(|i| self.marks[*i].kind == kind && !old.contains(i)).filter(counts);
        marks.map(|i| self.marks[i].text.len()).sum()
    }

    pub fn is_findable(&self, old: &FxHashSet<usize>) -> bool {
        self.files
            .iter()
            .any(|file| [Kind::Added, Kind::Joined].iter().any(|&kind| self.weight(file, kind, old, |_| true) > 0))
    }

    pub fn judge(&self, name: &str, seen: &Seen, old: &FxHashSet<usize>) -> Option<Sign<'_>> {
        let is_bytecode = name.ends_with(".pyc") || name.ends_with(".class");
        let is_compiled = seen.start.contains(&0) || name.ends_with("js") && !name.contains("/src/");
        let touched: FxHashSet<usize> = seen.marks.iter().map(|&i| self.marks[i].file).collect();
        let sign =
            self.files.iter().enumerate().filter(|(i, _)| touched.contains(i) || is_bytecode).find_map(|(_, file)| {
                let all = |kind| self.weight(file, kind, old, |_| true);
                let found = |kind| self.weight(file, kind, old, |i| seen.marks.contains(i));
                let is_alike = self.weight(file, Kind::Anchor, &FxHashSet::default(), |i| seen.marks.contains(i)) > 0;
                let holds =
                    |kind| found(kind) > 0 && 2 * found(kind) >= all(kind) && (is_alike || found(kind) >= TELLING);
                // Python's bytecode records the size of its source.
                let size = seen.start.get(4..16).filter(|header| name.ends_with(".pyc") && header[..4] == [0; 4]);
                let size = size.and_then(|header| Some(u32::from_le_bytes(header[8..].try_into().ok()?) as usize));
                let version = file
                    .sizes
                    .filter(|[before, after]| before != after)
                    .and_then(|sizes| sizes.iter().position(|&one| Some(one) == size));
                let is_its_bytecode = is_bytecode && is_compiled_from(name, &file.path);
                if holds(if all(Kind::Added) > 0 { Kind::Added } else { Kind::Joined }) {
                    Some(Sign::Lines(&file.path))
                } else if is_compiled && holds(Kind::Token) || is_its_bytecode && version == Some(1) {
                    Some(Sign::Compiled(&file.path))
                } else {
                    (is_its_bytecode && version.is_none() && all(Kind::Token) == 0)
                        .then_some(Sign::Undecided(&file.path))
                }
            });
        sign.or(touched.contains(&usize::MAX).then_some(Sign::CommitId))
    }
}
