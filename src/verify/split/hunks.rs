//! The differences between two trees as hunks, any of which can be undone.

use std::collections::BTreeSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::diff::cut;
use crate::evidence::{Cause, Excerpt, Finding};
use crate::git::Blob;
use crate::verify::tree::{Edits, Tree, text_of};

/// Line indexes on each side. A file that is added, deleted or not text is one hunk, with every index.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub path: String,
    pub old: Range<u32>,
    pub new: Range<u32>,
}

const MAX_QUOTED_LINES: usize = 8;
const WHOLE: Range<u32> = 0..u32::MAX - 1;

impl Hunk {
    pub fn holds(&self, finding: &Finding) -> bool {
        let meets =
            |lines: &Range<u32>, line: u32, count: usize| lines.start < line + count as u32 - 1 && line <= lines.end;
        let quoted = [(&finding.old, &self.old), (&finding.new, &self.new)].into_iter().any(|(excerpt, lines)| {
            excerpt.as_ref().is_some_and(|excerpt| {
                let count = excerpt.text.lines().count().max(1);
                excerpt.path == self.path && !lines.is_empty() && meets(lines, excerpt.line, count)
            })
        });
        quoted
            || finding.path == self.path
                && (self.new.start + 1..=self.new.end.max(self.new.start + 1)).contains(&finding.line)
    }

    pub fn cause(&self) -> Cause {
        Cause { path: self.path.clone(), line: self.new.start + 1 }
    }
}

pub(super) fn between(path: &str, [old, new]: [&str; 2]) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    diff.hunks().map(|hunk| Hunk { path: path.to_owned(), old: hunk.before, new: hunk.after }).collect()
}

/// The new text without `hunks`, which are in order.
pub(super) fn undone<'h>(texts: [&str; 2], hunks: impl Iterator<Item = &'h Hunk>) -> String {
    let [old, new] = texts.map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let (mut lines, mut done) = (Vec::<&str>::new(), 0);
    for hunk in hunks {
        lines.extend(&new[done..hunk.new.start as usize]);
        lines.extend(&old[hunk.old.start as usize..hunk.old.end as usize]);
        done = hunk.new.end as usize;
    }
    lines.concat() + &new[done..].concat()
}

pub struct Hunks<'a> {
    pub old: Tree<'a>,
    pub new: Tree<'a>,
    pub list: Vec<Hunk>,
}

impl<'a> Hunks<'a> {
    pub fn between(old: Tree<'a>, new: Tree<'a>) -> Self {
        let paths: BTreeSet<&String> = old.edits.keys().chain(new.edits.keys()).collect();
        let in_file = |path: &String| {
            let blobs = [old.blob(path), new.blob(path)];
            match blobs.each_ref().map(|blob| text_of(blob.as_ref())) {
                [Some(before), Some(after)] => between(path, [before, after]),
                _ if blobs[0] == blobs[1] => Vec::new(),
                _ => vec![Hunk { path: path.clone(), old: WHOLE, new: WHOLE }],
            }
        };
        Self { old, new, list: paths.into_iter().flat_map(in_file).collect() }
    }

    /// The indexes of the hunks that a finding points at.
    pub fn under(&self, finding: &Finding) -> Vec<usize> {
        (0..self.list.len()).filter(|&i| self.list[i].holds(finding)).collect()
    }

    /// The old and the new lines of one hunk.
    pub fn excerpts(&self, i: usize) -> [Option<Excerpt>; 2] {
        let hunk = &self.list[i];
        [excerpt(self.old, &hunk.path, &hunk.old), excerpt(self.new, &hunk.path, &hunk.new)]
    }

    /// The new tree, with the chosen hunks undone.
    pub fn without(&self, chosen: &[usize]) -> Edits {
        self.new.edits.clone().into_iter().chain(self.undoing(chosen)).collect()
    }

    fn undoing(&self, chosen: &[usize]) -> Edits {
        let chosen: Vec<&Hunk> = chosen.iter().collect::<BTreeSet<_>>().into_iter().map(|&i| &self.list[i]).collect();
        let undo = |hunks: &[&Hunk]| {
            let path = &hunks[0].path;
            match (self.old.text(path), self.new.text(path)) {
                (Some(old), Some(new)) => self.new.rewritten(path, undone([&old, &new], hunks.iter().copied())),
                _ => (path.clone(), self.old.blob(path)),
            }
        };
        chosen.chunk_by(|a, b| a.path == b.path).map(undo).collect()
    }

    /// Undoes the chosen hunks, for `git apply`. A file that is not text is only named.
    pub fn patch(&self, chosen: &[usize]) -> String {
        let mode = |blob: &Blob| match blob {
            Blob::File { is_executable: true, .. } => "100755",
            Blob::File { .. } => "100644",
            Blob::Link(_) => "120000",
        };
        let of_file = |(path, to): (String, Option<Blob>)| {
            let from = self.new.blob(&path);
            let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
            let (status, names) = match (&from, &to) {
                (None, Some(blob)) => (format!("new file mode {}\n", mode(blob)), ["/dev/null", &b]),
                (Some(blob), None) => (format!("deleted file mode {}\n", mode(blob)), [&a, "/dev/null"]),
                _ => (String::new(), [a.as_str(), &b]),
            };
            let texts = [&from, &to].map(|blob| match blob {
                Some(Blob::Link(target)) => Some(target.as_str()),
                blob => blob.as_ref().map_or(Some(""), |blob| text_of(Some(blob))),
            });
            let [Some(before), Some(after)] = texts else {
                return format!("# Not text; restore it from the base: {}\n", quoted(&path));
            };
            let body = diffy::create_patch(before, after).to_string();
            let body = body.find("@@").map(|start| format!("--- {}\n+++ {}\n{}", names[0], names[1], &body[start..]));
            format!("diff --git {a} {b}\n{status}{}", body.unwrap_or_default())
        };
        self.undoing(chosen).into_iter().map(of_file).collect()
    }
}

fn excerpt(tree: Tree, path: &str, lines: &Range<u32>) -> Option<Excerpt> {
    let text = tree.text(path)?;
    let own = text
        .lines()
        .take(lines.end as usize)
        .skip(lines.start as usize)
        .zip(lines.start + 1..)
        .skip_while(|(line, _)| line.trim().is_empty());
    let own: Vec<(&str, u32)> = own.take(MAX_QUOTED_LINES + 1).collect();
    let quoted =
        own.iter().enumerate().map(|(i, (line, _))| if i < MAX_QUOTED_LINES { cut(line, 200) } else { "…".to_owned() });
    Some(Excerpt {
        path: path.to_owned(),
        line: own.first()?.1,
        text: quoted.collect::<Vec<_>>().join("\n").trim_end().to_owned(),
    })
}

/// A name as git writes it in a patch.
fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if name.bytes().all(is_plain) {
        return name.to_owned();
    }
    let spelt =
        |byte: u8| if is_plain(byte) || byte == b' ' { char::from(byte).into() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", name.bytes().map(spelt).collect::<String>())
}
