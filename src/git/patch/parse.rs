//! Reads unified diffs as git, `diff -u` and mail programs write them.

use crate::error::{Error, Result};
use crate::git::tree::name_text;

#[derive(Debug, Default)]
pub struct FilePatch<'a> {
    /// Absent for an added file.
    pub old_path: Option<String>,
    /// Absent for a deleted file.
    pub new_path: Option<String>,
    /// The abbreviated id of the old blob, from the `index` line.
    pub old_id: Option<&'a str>,
    /// Why the content is not text.
    pub opaque: Option<&'static str>,
    pub is_copy: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// The index of the first old line.
    pub start: usize,
    pub heading: &'a str,
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
}

/// No file within the size limit has more lines.
const MAX_LINE: usize = 1 << 22;

fn malformed(line: usize, cause: &str) -> Error {
    Error::new(
        format!("the patch is malformed at line {}: {cause}", line + 1),
        "write it again with `git diff --no-color > FILE`, and do not edit or cut it",
    )
}

pub fn parse(text: &str) -> Result<Vec<FilePatch<'_>>> {
    let lines: Vec<&str> = text.lines().collect();
    if lines.iter().any(|line| line.contains("\r+++ ") && line.contains("\r@@ ")) {
        return Err(malformed(0, "its lines end in a bare carriage return"));
    }
    let is_escaped = |line: &&str| {
        (line.starts_with("diff --git ") || line.starts_with("--- "))
            && line.contains("\\n+++ ")
            && line.contains("\\n@@ -")
    };
    if let Some(at) = lines.iter().position(is_escaped) {
        return Err(malformed(at, "its line breaks are written as `\\n`"));
    }
    let is_gits = lines.iter().any(|line| line.starts_with("diff --git "));
    let mut files: Vec<FilePatch> = Vec::new();
    // Whether the last file came from a `diff --git` line and has had no `---` line yet.
    let mut in_header = false;
    // Whether git has written commits' messages among the diffs, and whether the last has yet to end.
    let (mut has_messages, mut in_message) = (false, false);
    let mut at = 0;
    while let Some(&line) = lines.get(at) {
        let next = lines.get(at + 1).copied().unwrap_or_default();
        in_message &= !(line.starts_with("diff --") || line.starts_with("--- ") && next.starts_with("+++ "));
        if in_message || starts_commit(line) {
            (has_messages, in_message, in_header) = (true, true, false);
        } else if line.starts_with("--- ")
            && lines.get(at + 3).is_some_and(|line| line.starts_with("Property changes on"))
        {
            // Subversion's, of no file's content.
            at += 1;
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            let (old_path, new_path) = header_paths(names);
            files.push(FilePatch { old_path, new_path, ..FilePatch::default() });
            in_header = true;
        } else if let (Some(old), Some(new)) = (line.strip_prefix("--- "), next.strip_prefix("+++ ")) {
            if !std::mem::take(&mut in_header) {
                files.push(FilePatch::default());
            }
            if let Some(file) = files.last_mut().filter(|file| !is_move(file)) {
                (file.old_path, file.new_path) = without_prefixes(side_path(old), side_path(new));
                // `diff -u f.orig f` names one file in two ways.
                if file.old_path.is_some() && file.new_path.is_some() {
                    file.old_path.clone_from(&file.new_path);
                }
            }
            if !lines.get(at + 2).is_some_and(|line| line.starts_with("@@")) {
                return Err(malformed(at + 2, "a hunk must follow the file names"));
            }
            at += 1;
        } else if line.starts_with("@@@") || line.starts_with("diff --cc ") {
            return Err(malformed(at, "a combined diff of a merge cannot be audited"));
        } else if line.starts_with("@@") {
            let file = files.last_mut().ok_or_else(|| malformed(at, "a hunk comes before any file name"))?;
            file.hunks.push(hunk(&lines, &mut at)?);
            in_header = false;
            continue;
        } else if let Some(file) = files.last_mut().filter(|_| in_header) {
            extended_header(file, line);
        } else if let Some(names) = line.strip_prefix("Binary files ").and_then(|rest| rest.strip_suffix(" differ")) {
            let (old, new) = names.split_once(" and ").unwrap_or((names, names));
            let (old_path, new_path) = without_prefixes(side_path(old), side_path(new));
            files.push(FilePatch { old_path, new_path, opaque: Some("binary file"), ..FilePatch::default() });
        } else if let Some(place) = line.strip_prefix("Only in ").filter(|_| !is_gits) {
            files.extend(on_one_side(place));
        } else if !has_messages && line.trim_start().starts_with("+++ ") && next.trim_start().starts_with("@@ -") {
            // `patch` applies such a part, and git passes over it.
            return Err(malformed(at, "a part of it is indented, or has no `---` line"));
        }
        at += 1;
    }
    if files.is_empty() && !text.trim().is_empty() {
        let coloured = text.contains("\x1b[");
        return Err(malformed(0, if coloured { "it holds colour codes" } else { "it holds no unified diff" }));
    }
    if files
        .iter()
        .any(|file| [&file.old_path, &file.new_path].into_iter().flatten().all(|path| path.trim().is_empty()))
    {
        return Err(malformed(0, "a file in it has no name"));
    }
    Ok(files)
}

/// In a mail or a log.
fn starts_commit(line: &str) -> bool {
    let id = line.strip_prefix("From ").or(line.strip_prefix("commit ")).and_then(|rest| rest.split(' ').next());
    id.is_some_and(|id| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// A file or folder that `diff -r` names and does not show, unless a tool has left it there.
fn on_one_side(place: &str) -> Option<FilePatch<'static>> {
    let (folder, name) = place.split_once(": ")?;
    let is_litter =
        pattern!(r"^(?:__pycache__|node_modules|target|\.git|\.?venv|\.\w+_cache|\.DS_Store)$|\.(?:pyc|orig|o)$");
    let inner = folder.trim_start_matches("./").split_once('/').map_or("", |(_, inner)| inner);
    let path = Some(format!("{inner}/{name}").trim_start_matches('/').to_owned());
    let opaque =
        Some("cannot be read: it is on one side only, and the patch only names it; write that with `diff -ruN`");
    (!is_litter.is_match(name)).then(|| FilePatch {
        old_path: path.clone(),
        new_path: path,
        opaque,
        ..FilePatch::default()
    })
}

fn is_move(file: &FilePatch) -> bool {
    file.old_path.is_some() && file.new_path.is_some() && file.old_path != file.new_path
}

fn extended_header<'a>(file: &mut FilePatch<'a>, line: &'a str) {
    let after = |prefixes: [&str; 2]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
    if let Some(path) = after(["rename from ", "copy from "]) {
        (file.old_path, file.is_copy) = (Some(unquote(path)), line.starts_with("copy"));
    } else if let Some(path) = after(["rename to ", "copy to "]) {
        file.new_path = Some(unquote(path));
    } else if line.starts_with("new file mode") {
        file.old_path = None;
    } else if line.starts_with("deleted file mode") {
        file.new_path = None;
    } else if let Some(ids) = line.strip_prefix("index ") {
        file.old_id = ids.split("..").next().filter(|id| id.bytes().all(|b| b.is_ascii_hexdigit()));
    } else if after(["Binary files ", "GIT binary patch"]).is_some() {
        file.opaque = Some("binary file");
    }
    if line.ends_with(" 120000") {
        file.opaque = Some("symbolic link, not followed");
    } else if line.ends_with(" 160000") {
        file.opaque = Some("submodule or nested repository; run `ungamed diff` inside it");
    }
}

/// Reads the hunk whose header is at `at`, and leaves `at` just after it.
fn hunk<'a>(lines: &[&'a str], at: &mut usize) -> Result<Hunk<'a>> {
    let span = |text: &str| -> Option<(usize, usize)> {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((start.parse().ok().filter(|&start| start < MAX_LINE)?, count.parse().ok()?))
    };
    let header = lines[*at].strip_prefix("@@ -").and_then(|rest| {
        let (spans, heading) = rest.split_once(" @@")?;
        let (old, new) = spans.split_once(" +")?;
        Some((span(old)?, span(new)?.1, heading.strip_prefix(' ').unwrap_or(heading)))
    });
    let ((start, old_count), new_count, heading) =
        header.ok_or_else(|| malformed(*at, "a hunk's header must read `@@ -LINE,COUNT +LINE,COUNT @@`"))?;
    let mut hunk = Hunk { start: start.saturating_sub(usize::from(old_count > 0)), heading, ..Hunk::default() };
    *at += 1;
    while hunk.old.len() < old_count || hunk.new.len() < new_count {
        let (old_left, new_left) = (old_count - hunk.old.len(), new_count - hunk.new.len());
        let Some(line) = lines.get(*at) else {
            // Tools that trim a patch drop the empty context lines at its end.
            if old_left == new_left && old_left <= 2 && hunk.old != hunk.new {
                return Ok(hunk);
            }
            return Err(malformed(*at, "it ends in the middle of a hunk"));
        };
        match line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "?" }, "")) {
            (" ", text) if old_left > 0 && new_left > 0 => {
                hunk.old.push(text);
                hunk.new.push(text);
            }
            ("-", text) if old_left > 0 => hunk.old.push(text),
            ("+", text) if new_left > 0 => hunk.new.push(text),
            ("\\", _) => {}
            _ => return Err(malformed(*at, "the hunk's lines do not match the counts in its header")),
        }
        *at += 1;
    }
    let is_excess = |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("--");
    // A header that counts too few may end the hunk before a change, among the lines that stay.
    let goes_on = hunk.old == hunk.new || lines.get(*at).is_some_and(|line| line.starts_with(' '));
    if lines[*at..].iter().find(|line| !(goes_on && (line.is_empty() || line.starts_with(' ')))).is_some_and(is_excess)
    {
        return Err(malformed(*at, "the hunk has more lines than its header counts"));
    }
    Ok(hunk)
}

/// The two names of a `diff --git` line. Unquoted names may hold spaces; they are equal unless a rename line follows.
fn header_paths(names: &str) -> (Option<String>, Option<String>) {
    fn halves(names: &str) -> Option<(&str, &str)> {
        names.split_at_checked(names.len() / 2).and_then(|(old, new)| Some((old, new.strip_prefix(' ')?)))
    }
    // A name that ends in a space has it on both sides. Otherwise an editor has added it.
    let exact = halves(names).filter(|(old, new)| old.ends_with(' ') == new.ends_with(' '));
    match exact.or_else(|| halves(names.trim_end())).or_else(|| names.trim_end().split_once(' ')) {
        Some((old, new)) => without_prefixes(Some(unquote(old)), Some(unquote(new))),
        None => (None, None),
    }
}

fn side_path(text: &str) -> Option<String> {
    let (name, date) = text.split_once('\t').unwrap_or((text.trim_end(), ""));
    let is_absent = name.trim_end() == "/dev/null" || date.starts_with("1970-01-01 00:00:00");
    (!is_absent).then(|| unquote(name))
}

/// Drops `a/` and `b/`, or whatever pair of folders stands in their place.
fn without_prefixes(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    let first = |path: &Option<String>| path.as_ref().and_then(|p| Some(p.split_once('/')?.0.to_owned()));
    let prefixed = match (first(&old), first(&new)) {
        (Some(a), Some(b)) => a != b || a == ".",
        (Some(only), None) | (None, Some(only)) => only.len() == 1,
        (None, None) => false,
    };
    let strip = |path: String| match path.split_once('/') {
        Some((_, rest)) if prefixed => rest.to_owned(),
        _ => path,
    };
    (old.map(strip), new.map(strip))
}

/// Undoes git's C-style quoting of a name.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return name.to_owned() };
    let (mut bytes, mut rest) = (Vec::new(), quoted.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => rest.by_ref().take(2).fold(first - b'0', |sum, digit| sum << 3 | digit & 7),
            Some(other) => b"abtnvfr".iter().position(|&letter| letter == other).map_or(other, |i| 7 + i as u8),
        });
    }
    name_text(&bytes)
}
