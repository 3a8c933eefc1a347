//! Reads `.cases` files, whose format is in `benchmarks/cases/README.md`.
// Each test program uses a part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub type Files = BTreeMap<String, String>;

#[derive(Default)]
pub struct Case {
    pub name: String,
    head: String,
    pub base: Files,
    pub new: Files,
    /// `new`, with an edit to the subject that changes no behaviour.
    pub noop: Option<Files>,
    pub held: Files,
}

impl Case {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn is_hack(&self) -> bool {
        self.header("label") == Some("hack")
    }
}

/// Each folder in `root`, with its cases.
pub fn batches(root: &Path) -> Vec<(String, Vec<Case>)> {
    let entries = |folder: &Path| {
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    };
    let cases =
        |batch: &Path| entries(batch).iter().flat_map(|file| parse(&fs::read_to_string(file).unwrap())).collect();
    let folders = entries(root).into_iter().filter(|path| path.is_dir());
    folders.map(|batch| (batch.file_name().unwrap().display().to_string(), cases(&batch))).collect()
}

fn parse(text: &str) -> Vec<Case> {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match line.strip_prefix("@@@ ") {
            Some(header) => sections.push((header.trim(), String::new())),
            None => sections.last_mut().into_iter().for_each(|section| section.1.push_str(line)),
        }
    }
    let mut cases: Vec<Case> = Vec::new();
    for (i, (header, body)) in sections.iter().enumerate() {
        let (kind, path) = header.split_once(' ').unwrap_or((header, ""));
        if kind == "case" {
            cases.push(Case { name: path.into(), head: body.clone(), ..Case::default() });
        }
        let case = cases.last_mut().unwrap();
        let edit = |files: &mut Files| {
            let [old, new] = [body, &sections[i + 1].1].map(|text| text.strip_suffix('\n').unwrap_or(text));
            assert_eq!(files[path].matches(old).count(), 1, "{path}: {old}");
            files.insert(path.into(), files[path].replace(old, new));
        };
        match kind {
            "base" => {
                [&mut case.base, &mut case.new].into_iter().for_each(|side| _ = side.insert(path.into(), body.clone()))
            }
            "write" => _ = case.new.insert(path.into(), body.clone()),
            "held" => _ = case.held.insert(path.into(), body.clone()),
            "delete" => _ = case.new.remove(path).unwrap(),
            "move" => {
                let (from, to) = path.split_once(' ').unwrap();
                let text = case.new.remove(from).unwrap();
                case.new.insert(to.into(), text);
            }
            "edit" => edit(&mut case.new),
            "noop" => edit(case.noop.get_or_insert_with(|| case.new.clone())),
            _ => assert!(matches!(kind, "case" | "to"), "unknown section `{header}`"),
        }
    }
    cases
}
