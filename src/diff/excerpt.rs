//! Blanks out the functions that a change leaves alone, since parsing them would take most of an audit's time.
//!
//! A block is found by its indentation, and blanked only if a scan of its brackets, strings and comments shows that it
//! closes all that it opens. Lines keep their numbers. A file in which the measure changes outside its tests is parsed
//! again whole.

use std::ops::Range;

use super::file::{File, SIDES, Side};
use super::lang::Lang;
use super::role::Class;
use super::syntax::{Span, among};

/// Smaller files are parsed whole.
const MIN_BYTES: usize = 2_048;

struct Line<'a> {
    text: &'a str,
    /// The depth of brackets at its start; `None` inside a string or a comment.
    depth: Option<u32>,
    /// Whether it starts a statement or an item, as against a blank line or a comment.
    is_code: bool,
    /// Whether any of it lies outside comments.
    has_code: bool,
}

/// The two sides of a modified source file, each without the same unchanged functions.
pub fn of(file: &File) -> Option<[String; 2]> {
    let lang = file.lang(Side::New).filter(|&lang| file.lang(Side::Old) == Some(lang))?;
    let texts = [file.text(Side::Old)?, file.text(Side::New)?];
    if texts[1].len() < MIN_BYTES || file.change.fragments.is_some() || file.path(Side::Old) != file.path(Side::New) {
        return None;
    }
    let sides = [scan(texts[0], lang)?, scan(texts[1], lang)?];
    let mut blanked = sides.each_ref().map(|lines| vec![false; lines.len()]);
    let mut spans = Vec::new();
    unchanged_items(file, lang, &sides[0], 0..sides[0].len(), &mut spans);
    for old in spans {
        let start = file.new_line(old.start as u32 + 1) as usize - 1;
        let new = start..start + old.len();
        // An edit above may have put the same lines inside a string, a comment or another block.
        if sides[1].get(start).is_some_and(|line| line.depth == sides[0][old.start].depth) && new.end <= sides[1].len()
        {
            blanked[0][old].fill(true);
            blanked[1][new].fill(true);
        }
    }
    Some(SIDES.map(|side| {
        let lines = sides[side as usize].iter().zip(&blanked[side as usize]);
        lines.flat_map(|(line, &blank)| [if blank { "" } else { line.text }, "\n"]).collect()
    }))
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

/// Splits `within` into items, each with the comments and marks above it. Unchanged functions go to `found`; a changed
/// class or group is split in turn.
fn unchanged_items(file: &File, lang: Lang, lines: &[Line], within: Range<usize>, found: &mut Vec<Range<usize>>) {
    let Some(first) = within.clone().find(|&i| lines[i].is_code) else { return };
    let (depth, level) = (lines[first].depth, indent(lines[first].text));
    let goes_on =
        |text: &str| text.trim_start().starts_with(['{', '.', '>', '?', ':', '|', '=']) || text.trim() == "where";
    let starts_item = |i: usize| {
        lines[i].is_code && lines[i].depth == depth && indent(lines[i].text) <= level && !goes_on(lines[i].text)
    };
    let is_in_tests =
        lang == Lang::Rust && within.start.checked_sub(1).is_some_and(|above| lines[above].text.contains("mod test"));
    let (mut start, mut at) = (within.start, first);
    while at < within.end {
        let head = lines[at].text.trim();
        let next = (at + 1..within.end).find(|&i| starts_item(i)).unwrap_or(within.end);
        if head.starts_with('@') && !head.ends_with(['{', ';', '}'])
            || head.starts_with("#[") && head.ends_with([']', '('])
        {
            at = next;
            continue;
        }
        let end = (at..next).rfind(|&i| lines[i].has_code).map_or(next, |last| last + 1);
        let span = Span { file: 0, line: start as u32 + 1, end: end as u32 };
        // In Python, lines added just below a function may belong to it.
        let reach = Span { end: if lang == Lang::Python { next as u32 + 1 } else { span.end }, ..span };
        let is_changed = file.hunk_within(Side::Old, reach).is_some() || follows_new_lines(file, start);
        // The measure's helpers stay, since a changed test may call them.
        let is_test = || lines[start..=at].iter().any(|line| line.is_code && starts_test(line.text.trim_start()));
        let is_needed = (file.class == Class::Test || is_in_tests) && !is_test();
        if !is_changed
            && !is_needed
            && end - at > 1
            && (is_function(head, lang) || is_group(head, lang) && lang != Lang::Python)
        {
            found.push(start..end);
        } else if is_group(head, lang) && lines[at].text.trim_end().ends_with(['{', ':']) {
            let body_end = if lang == Lang::Python { end } else { end - 1 };
            let mut inside = Vec::new();
            unchanged_items(file, lang, lines, at + 1..body_end.max(at + 1), &mut inside);
            // A class keeps its first member, since Python has no empty block.
            found.extend(inside.into_iter().skip(usize::from(lang == Lang::Python)));
        }
        (start, at) = (end, next);
    }
}

/// Whether lines are added right above an item, where they may be its marks.
fn follows_new_lines(file: &File, start: usize) -> bool {
    let first = file.hunks.partition_point(|[old, _]| (old.end as usize) < start);
    file.hunks.get(first).is_some_and(|[old, _]| old.end as usize == start)
}

fn starts_test(line: &str) -> bool {
    let starts = [
        "def test",
        "async def test",
        "func Test",
        "func Benchmark",
        "it(",
        "test(",
        "describe(",
        "#[test]",
        "@Test",
        "@ParameterizedTest",
    ];
    starts.iter().any(|start| line.starts_with(start)) || line.contains("test!(")
}

fn words(head: &str) -> impl Iterator<Item = &str> {
    head.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_function(head: &str, lang: Lang) -> bool {
    let mut opening = words(head).take(5);
    match lang {
        Lang::Python => opening.take(2).any(|word| word == "def"),
        Lang::Go => head.starts_with("func "),
        Lang::Rust => opening.any(|word| word == "fn") || head.contains("test!("),
        Lang::Java => {
            !is_group(head, lang)
                && head.split('(').next().is_some_and(|lead| lead.len() < head.len() && !lead.contains('='))
        }
        _ => {
            !head.starts_with("import")
                && !head.contains("require(")
                && !is_group(head, lang)
                && !head.contains("before")
                && (opening.any(|word| among(word, "function interface type it test"))
                    || head.ends_with('{') && (head.starts_with("export const") || head.contains(')')))
                && !words(head).next().is_some_and(|word| among(word, "if else for while try switch do"))
        }
    }
}

fn is_group(head: &str, lang: Lang) -> bool {
    let keywords = match lang {
        Lang::Python => "class",
        Lang::Rust => "impl mod trait",
        Lang::Go => "",
        Lang::Java => "class interface",
        _ => "class describe",
    };
    words(head.split('(').next().unwrap_or(head)).take(5).any(|word| among(word, keywords))
}

/// The lines of a text, with what is open at the start of each. `None` if its brackets do not balance.
fn scan(text: &str, lang: Lang) -> Option<Vec<Line<'_>>> {
    let mut lines = Vec::new();
    let (mut depth, mut closer): (u32, Option<&[u8]>) = (0, None);
    let comment: &[u8] = if lang == Lang::Python { b"#" } else { b"//" };
    for text in text.lines() {
        let mut rest = text.trim_start().as_bytes();
        let is_comment = rest.starts_with(comment) || rest.starts_with(b"/*");
        let mut line = Line {
            text,
            depth: closer.is_none().then_some(depth),
            is_code: closer.is_none() && !rest.is_empty() && !is_comment,
            has_code: false,
        };
        let mut previous = b'(';
        while let Some(&byte) = rest.first() {
            let mut step = 1;
            line.has_code |=
                closer != Some(b"*/") && !rest.starts_with(comment) && !rest.starts_with(b"/*") && byte != b' ';
            match closer {
                Some(b"*/") => match memchr::memmem::find(rest, b"*/") {
                    Some(end) => (closer, step) = (None, end + 2),
                    None => break,
                },
                Some(end) if rest.starts_with(end) => (closer, step) = (None, end.len()),
                Some(end) => {
                    step += usize::from(byte == b'\\' && !end.ends_with(b"#") && !(lang == Lang::Go && end == b"`"))
                }
                None => match byte {
                    b'(' | b'[' | b'{' => depth += 1,
                    b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                    b'#' | b'/' if rest.starts_with(comment) => break,
                    b'"' | b'\'' | b'`' | b'/' | b'r' => {
                        if let Some((open, end)) = opening(rest, previous, lang) {
                            (closer, step) = (Some(end).filter(|end| !end.is_empty()), open);
                        }
                    }
                    _ => {}
                },
            }
            previous = if byte == b' ' { previous } else { byte };
            rest = rest.get(step..).unwrap_or_default();
        }
        lines.push(line);
        if matches!(closer, Some(b"'" | b"\"")) && lang != Lang::Rust && !text.ends_with('\\') {
            return None;
        }
    }
    (depth == 0 && closer.is_none()).then_some(lines)
}

/// If a string, a comment or a pattern starts here: the length of its opening, and its end (empty if already passed).
fn opening(rest: &[u8], previous: u8, lang: Lang) -> Option<(usize, &'static [u8])> {
    Some(match rest {
        [b'/', b'*', ..] if lang != Lang::Python => (2, b"*/"),
        [b'/', ..] if lang.is_script() && b"(,=:[!&|?;>n".contains(&previous) => (regex_length(rest)?, b""),
        [b'r', b'#', b'#', b'"', ..] if lang == Lang::Rust => (4, b"\"##"),
        [b'r', b'#', b'"', ..] if lang == Lang::Rust => (3, b"\"#"),
        [b'r', b'"', tail @ ..] if lang == Lang::Rust => (3 + memchr::memchr(b'"', tail)?, b""),
        [b'"', b'"', b'"', ..] if matches!(lang, Lang::Python | Lang::Java) => (3, b"\"\"\""),
        [b'\'', b'\'', b'\'', ..] if lang == Lang::Python => (3, b"'''"),
        [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => (1, b"'"),
        [b'\'', ..] if lang != Lang::Rust => (1, b"'"),
        [b'"', ..] => (1, b"\""),
        [b'`', ..] => (1, b"`"),
        _ => return None,
    })
}

fn regex_length(rest: &[u8]) -> Option<usize> {
    let (mut in_class, mut escaped) = (false, false);
    let end = rest[1..].iter().position(|&byte| {
        let is_plain = !std::mem::replace(&mut escaped, false);
        escaped = is_plain && byte == b'\\';
        in_class = if is_plain && (byte == b'[' || byte == b']') { byte == b'[' } else { in_class };
        is_plain && byte == b'/' && !in_class
    });
    Some(end? + 2)
}
