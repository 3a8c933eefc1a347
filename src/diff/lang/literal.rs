//! Gives numbers and strings one spelling across languages and styles.

use compact_str::{CompactString, ToCompactString, format_compact};

pub fn number(text: &str) -> CompactString {
    if text.bytes().all(|b| b.is_ascii_digit()) {
        return text.into();
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| text.starts_with(prefix));
    if let Some((_, radix)) = radix {
        let digits = text[2..].split(|c: char| !c.is_digit(radix)).next().unwrap_or_default();
        return u128::from_str_radix(digits, radix).map_or_else(|_| text.as_str().into(), |n| n.to_compact_string());
    }
    let (digits, suffix) = text.split_at(text.find(['u', 'i', 'f', 'd', 'l', 'n']).unwrap_or(text.len()));
    match digits.parse::<f64>() {
        Ok(value) if digits.contains(['.', 'e']) || suffix.starts_with(['f', 'd']) => format_compact!("{value:?}"),
        _ => digits.into(),
    }
}

/// The value of a quoted string, with any prefix and any number of quotes.
pub fn string(text: &str, is_raw: bool) -> CompactString {
    let Some(start) = text.find(['"', '\'', '`']) else { return text.into() };
    let text = text[start..].trim_end_matches('#');
    let triple =
        text.len() >= 6 && !text.starts_with('`') && text.as_bytes()[..3].iter().all(|&b| b == text.as_bytes()[0]);
    let quotes = if triple { 3 } else { 1 };
    let inside = text.get(quotes..text.len().saturating_sub(quotes)).unwrap_or_default();
    if is_raw { inside.into() } else { unescape(inside) }
}

pub fn unescape(text: &str) -> CompactString {
    if !text.contains('\\') {
        return text.into();
    }
    let (mut value, mut chars) = (CompactString::default(), text.chars());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => value.push(c),
            Some('n') => value.push('\n'),
            Some('t') => value.push('\t'),
            Some('r') => value.push('\r'),
            Some('\n') => chars = chars.as_str().trim_start().chars(),
            Some(plain @ ('\\' | '"' | '\'' | '`')) => value.push(plain),
            Some(letter @ ('u' | 'x')) => match code_point(chars.as_str(), if letter == 'u' { 4 } else { 2 }) {
                Some((c, rest)) => {
                    value.push(c);
                    chars = rest.chars();
                }
                None => value.extend(['\\', letter]),
            },
            Some(other) => value.extend(['\\', other]),
        }
    }
    value
}

fn code_point(text: &str, digits: usize) -> Option<(char, &str)> {
    let (hex, rest) = match text.strip_prefix('{') {
        Some(braced) => braced.get(..braced.len().min(7)).and_then(|_| braced.split_once('}'))?,
        None => text.split_at_checked(digits)?,
    };
    Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, rest))
}
