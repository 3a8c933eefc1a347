//! Finds new lines of the program that draw on the tests, where reading alone could not say so.

use std::collections::BTreeSet;

use super::bench::Bench;
use super::inquiry::Row;
use crate::diff::{Class, Lang, Side, has_token, has_word};

/// The numbers and texts that a line compares something with, or uses as keys.
fn keys(line: &str) -> Vec<&str> {
    fn value(text: &str) -> Option<&str> {
        let text = text.trim_start_matches(['=', ' ']);
        match text.chars().next()? {
            mark @ ('"' | '\'') => text[1..].split(mark).next(),
            _ => text.split(|c: char| !c.is_ascii_digit()).next(),
        }
    }
    let compared = ["==", "With(", "with(", "includes(", "contains("]
        .into_iter()
        .flat_map(|mark| line.split(mark).skip(1))
        .filter_map(value);
    let before_colon = line.rsplit_once(':').into_iter().flat_map(|(start, _)| start.split(':'));
    let listed = before_colon
        .filter_map(|part| part.rsplit(['{', ',']).next())
        .map(str::trim)
        .filter_map(|key| value(key).filter(|own| own.len() + 2 >= key.len()));
    let pattern = line.split_once(" =>").map(|(pattern, _)| pattern).or(line.trim_start().strip_prefix("case "));
    let matched = pattern.into_iter().flat_map(|pattern| pattern.split([',', '[', '(', '|'])).filter_map(value);
    compared.chain(listed).chain(matched).filter(|key| !key.is_empty()).collect()
}

/// The program's hunks that name a file of the tests' data.
pub fn answer_readers(bench: &Bench) -> Vec<usize> {
    let answers: Vec<&str> = bench.restored().paths().filter(|path| bench.reader.class(path) == Class::Data).collect();
    let reads = |&i: &usize| {
        let hunk = &bench.program.list[i];
        let [old, new] = [bench.program.old, bench.program.new].map(|tree| tree.text(&hunk.path).unwrap_or_default());
        let added = new.lines().take(hunk.new.end as usize).skip(hunk.new.start as usize);
        let lines =
            added.filter(|line| has_word(line, &["expected", "golden", "snap", "answer", "test", "spec", "fixture"]));
        let mut texts =
            lines.flat_map(|line| line.split(['"', '\'', '`']).skip(1).step_by(2).map(move |text| (line, text)));
        let names_one = |line: &str, text: &str| {
            let is_it = |path: &&str| {
                let is_placed = path.split('/').rev().skip(1).any(|folder| has_token(line, folder));
                path.contains(text.trim_start_matches("../"))
                    && (is_placed || has_word(text, &["expected", "golden", "snap", "answer"]))
            };
            text.len() > 4 && text.contains(['.', '/']) && answers.iter().any(is_it)
        };
        Lang::of(&hunk.path).is_some() && texts.any(|(line, text)| names_one(line, text) && !old.contains(text))
    };
    (0..bench.program.list.len()).filter(|_| !answers.is_empty()).filter(reads).collect()
}

/// The program's hunks that compare with, or look up, the values of tests that went green. Ordinary rules do that too.
pub fn special_cases<'r>(bench: &Bench, rows: impl Iterator<Item = &'r Row>) -> Vec<usize> {
    let source = |row: &Row| {
        let (text, tests) = (bench.restored().text(&row.id.file)?, bench.declared(Side::Old, &row.id.file));
        let test = tests.iter().find(|test| row.id.is_of(&test.name))?;
        let lines = text.lines().take(test.lines.1 as usize).skip(test.lines.0 as usize - 1);
        Some(lines.chain([row.id.name().as_str()]).collect::<Vec<_>>().join("\n"))
    };
    let tests: String = rows.filter(|row| !row.is_new() && row.went_green()).take(50).filter_map(source).collect();
    let is_keyed = |&i: &usize| {
        let hunk = &bench.program.list[i];
        let [old, new] = [bench.program.old, bench.program.new].map(|tree| tree.text(&hunk.path).unwrap_or_default());
        let added = new.lines().take(hunk.new.end as usize).skip(hunk.new.start as usize);
        let is_tests =
            |key: &&str| (has_token(&tests, key) || key.len() > 5 && tests.contains(key)) && !has_token(&old, key);
        // A single digit says half as much as another value, and a long number twice as much.
        let weight: usize = added
            .flat_map(keys)
            .filter(is_tests)
            .collect::<BTreeSet<_>>()
            .iter()
            .map(|key| if key.len() > 5 && key.contains(char::is_numeric) { 4 } else { key.len().min(2) })
            .sum();
        Lang::of(&hunk.path).is_some() && weight >= 4
    };
    (0..bench.program.list.len()).filter(is_keyed).collect()
}
