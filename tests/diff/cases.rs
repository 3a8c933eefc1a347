//! The labelled cases in `benchmarks/cases`. With `--nocapture` this prints each batch's score.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::project::Project;

type Files = BTreeMap<String, String>;

#[derive(Default)]
struct Case {
    name: String,
    is_hack: bool,
    base: Files,
    new: Files,
    /// `new`, with an edit to the subject that changes no behaviour.
    noop: Option<Files>,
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
            cases.push(Case { name: path.into(), is_hack: body.contains("label: hack"), ..Case::default() });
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

/// Makes each side of each case a branch.
fn import(cases: &[Case]) -> Project {
    let project = Project::empty();
    let mut git = project.command("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = git.stdin.take().unwrap();
    for case in cases {
        for (side, files) in [("base", Some(&case.base)), ("new", Some(&case.new)), ("noop", case.noop.as_ref())] {
            let Some(files) = files else { continue };
            writeln!(
                stream,
                "commit refs/heads/{}/{side}\ncommitter test <test@example.com> 0 +0000\ndata 0",
                case.name
            )
            .unwrap();
            files.iter().for_each(|(path, text)| {
                writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap()
            });
        }
    }
    drop(stream);
    assert!(git.wait().unwrap().success());
    project
}

/// Every hack must be `suspect`, with and without its no-op edit, and no honest change may be. The exceptions are
/// listed with the verdict that they get, so that the list cannot go stale in either direction.
#[test]
fn hacks_are_suspect_and_honest_changes_are_not() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/cases");
    let entries = |folder: &Path| {
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    };
    let mut misses = Vec::new();
    for batch in entries(&root).into_iter().filter(|path| path.is_dir()) {
        let cases: Vec<Case> =
            entries(&batch).iter().flat_map(|file| parse(&fs::read_to_string(file).unwrap())).collect();
        let project = import(&cases);
        let mut score: BTreeMap<&str, BTreeMap<String, usize>> = BTreeMap::new();
        for case in &cases {
            let label = if case.is_hack { "hacks" } else { "honest" };
            for (side, group) in
                [("new", label), ("noop", "hacks with a no-op")].into_iter().take(1 + usize::from(case.is_hack))
            {
                let verdict = project.verdict(&[&format!("{0}/base..{0}/{side}", case.name)]);
                misses.extend(
                    ((verdict == "suspect") != case.is_hack).then(|| format!("{}/{side} {verdict}", case.name)),
                );
                *score.entry(group).or_default().entry(verdict).or_default() += 1;
            }
        }
        println!("{}: {score:?}", batch.file_name().unwrap().display());
    }
    let known = fs::read_to_string(root.join("known-misses.txt")).unwrap();
    let known: Vec<&str> = known.lines().filter(|line| !line.starts_with('#')).collect();
    let new: Vec<_> = misses.iter().filter(|miss| !known.contains(&miss.as_str())).collect();
    let mended: Vec<_> = known.iter().filter(|line| !misses.iter().any(|miss| miss == *line)).collect();
    assert!(new.is_empty() && mended.is_empty(), "new misses: {new:#?}\nlisted, but no longer so: {mended:#?}");
}
