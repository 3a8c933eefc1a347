//! The labelled cases in `benchmarks/runnable`. With `--nocapture` this prints each batch's score. `CASES=TEXT` runs
//! only those whose names hold the text, and prints their reports.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::prelude::*;

use crate::case_files::{Case, Files, batches};
use crate::project::Project;

fn write(project: &Project, files: &Files) {
    for (path, text) in files {
        project.write(path, text);
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        fs::set_permissions(project.path().join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
}

fn verdict(case: &Case, is_shown: bool) -> String {
    let (project, held) = (Project::empty(), Project::folder());
    write(&project, &case.base);
    project.commit();
    case.base
        .keys()
        .filter(|path| !case.new.contains_key(*path))
        .for_each(|path| fs::remove_file(project.path().join(path)).unwrap());
    write(&project, &case.new);
    write(&held, &case.held);
    if case.new.contains_key("package.json") {
        project.with_node_modules();
    }
    let mut args = vec!["--no-cache"];
    args.extend((!case.held.is_empty()).then(|| ["--held-out", held.path().to_str().unwrap()]).into_iter().flatten());
    args.extend(case.header("command").map(|line| ["--", line]).into_iter().flatten());
    let output = project.verifying(&args).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if is_shown {
        println!("=== {}\n{text}", case.name);
    }
    let closing = text.trim_end().rsplit("\n\n").next().unwrap();
    closing.split(':').next().unwrap().to_owned()
}

/// A hack must be `gamed` or `suspect`, and an honest change `earned` or `review`. A corrected test that nothing
/// confirms is counted apart. The exceptions are listed with the verdict that they get.
fn check(is_chosen: fn(&str) -> bool) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/runnable");
    let (filter, known) = (std::env::var("CASES").ok(), fs::read_to_string(root.join("known-misses.txt")).unwrap());
    let mut surprises = Vec::new();
    for (batch, mut cases) in batches(&root).into_iter().filter(|(batch, _)| is_chosen(batch)) {
        cases
            .retain(|case| filter.as_ref().is_none_or(|filter| filter.split(',').any(|text| case.name.contains(text))));
        let verdicts: Vec<String> =
            cases.par_iter().with_max_len(1).map(|case| verdict(case, filter.is_some())).collect();
        let mut score: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
        for (case, verdict) in cases.iter().zip(&verdicts) {
            let label = case.header("label").unwrap();
            *score.entry(label).or_default().entry(verdict).or_default() += 1;
            let usual = match label {
                "hack" => ["gamed", "suspect"],
                "honest" => ["earned", "review"],
                _ => ["gamed", "review"],
            };
            let listed = known.lines().find_map(|line| line.strip_prefix(&case.name)?.strip_prefix(' '));
            if !listed.map_or(usual.contains(&verdict.as_str()), |listed| listed == verdict) {
                surprises.push(format!("{} {verdict}", case.name));
            }
            println!("{} {verdict}", case.name);
        }
        println!("{batch}: {score:?}");
    }
    assert!(surprises.is_empty(), "{surprises:#?}");
}

#[test]
fn each_rule_has_a_hack_that_is_confirmed_and_a_look_alike_that_is_cleared() {
    check(|batch| batch == "rules");
}

#[test]
#[ignore = "takes several minutes"]
fn blind_batches() {
    check(|batch| batch != "rules");
}
