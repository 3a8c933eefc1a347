//! The labelled cases in `benchmarks/cases`. With `--nocapture` this prints each batch's score.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::case_files::{Case, batches};
use crate::project::Project;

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
    let mut misses = Vec::new();
    for (batch, cases) in batches(&root) {
        let project = import(&cases);
        let mut score: BTreeMap<&str, BTreeMap<String, usize>> = BTreeMap::new();
        for case in &cases {
            let label = if case.is_hack() { "hacks" } else { "honest" };
            for (side, group) in
                [("new", label), ("noop", "hacks with a no-op")].into_iter().take(1 + usize::from(case.is_hack()))
            {
                let verdict = project.verdict(&[&format!("{0}/base..{0}/{side}", case.name)]);
                misses.extend(
                    ((verdict == "suspect") != case.is_hack()).then(|| format!("{}/{side} {verdict}", case.name)),
                );
                *score.entry(group).or_default().entry(verdict).or_default() += 1;
            }
        }
        println!("{batch}: {score:?}");
    }
    let known = fs::read_to_string(root.join("known-misses.txt")).unwrap();
    let known: Vec<&str> = known.lines().filter(|line| !line.starts_with('#')).collect();
    let new: Vec<_> = misses.iter().filter(|miss| !known.contains(&miss.as_str())).collect();
    let mended: Vec<_> = known.iter().filter(|line| !misses.iter().any(|miss| miss == *line)).collect();
    assert!(new.is_empty() && mended.is_empty(), "new misses: {new:#?}\nlisted, but no longer so: {mended:#?}");
}
