//! Maven, and any other command: the JUnit XML that it writes or prints, or else its exit status.

use super::{Blame, Id, Job, Launch, Ran, Results, Runner};
use crate::diff::stem;
use crate::evidence::Cell;

pub fn launch(job: &Job) -> Launch {
    let mut words = job.suite.words.clone();
    if job.suite.runner == Runner::Maven {
        words.extend(["--offline", "--batch-mode", "--fail-at-end", "-DtrimStackTrace=false"].map(String::from));
        // `-Dtest` overrides the project's own choice of tests, so it serves only for those that are added.
        if let Some(only) = job.only.filter(|only| only.is_added) {
            let classes: Vec<&str> = only.files.iter().map(|path| stem(path)).collect();
            words.push(format!("-Dtest={}", classes.join(",")));
            words.extend(["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"].map(String::from));
        }
    }
    Launch { words, ..Launch::default() }
}

pub fn read(job: &Job, ran: &Ran, results: &mut Results) -> bool {
    results.only = results.only.take().filter(|only| only.is_added && job.suite.runner == Runner::Maven);
    let end = ran.log.rfind("</testsuite").and_then(|at| Some(at + ran.log[at..].find('>')? + 1));
    let printed = ran.log.find("<testsuite").zip(end).and_then(|(start, end)| ran.log.get(start..end));
    for text in ran.reports.iter().map(String::as_str).chain(printed) {
        let Ok(document) = roxmltree::Document::parse(text.trim_start_matches('\u{feff}')) else { continue };
        document.descendants().filter(|node| node.has_tag_name("testcase")).for_each(|case| add(job, case, results));
    }
    if job.suite.runner == Runner::Maven {
        results.blames = blames(job, &ran.log);
        let errors: Vec<&str> = ran.log.lines().filter(|line| line.contains("[ERROR]")).take(12).collect();
        if ran.status != 0 && results.with(Cell::is_red).next().is_none() || !results.blames.is_empty() {
            results.add(Id::default(), Cell::DidNotBuild, &errors.join("\n"));
        }
        return ran.status == 0 || !errors.is_empty();
    }
    let is_red = results.with(Cell::is_red).next().is_some();
    results.is_status_only = results.cases.is_empty();
    if results.is_status_only || ran.status != 0 && !is_red {
        let is_missing =
            matches!(ran.status, 126 | 127) || ran.log.lines().count() == 1 && ran.log.contains("No module named");
        let cell = match ran.status {
            0 => Cell::Pass,
            _ if is_missing => Cell::DidNotBuild,
            _ => Cell::Fail,
        };
        results.add(Id::new("", ["exit status"]), cell, &ran.log);
    }
    true
}

fn add(job: &Job, case: roxmltree::Node, results: &mut Results) {
    let (class, name) = (case.attribute("classname").unwrap_or_default(), case.attribute("name").unwrap_or_default());
    let part = |tags: &[&str]| case.children().find(|child| tags.contains(&child.tag_name().name()));
    let failure = part(&["failure", "error"]);
    let output = failure.and_then(|failure| failure.text().or(failure.attribute("message"))).unwrap_or_default();
    let cell = match failure {
        Some(_) if name.is_empty() || output.contains("invokeBeforeEachMethods") => Cell::DidNotBuild,
        Some(_) => Cell::Fail,
        None if part(&["skipped"]).is_some() => Cell::Skipped,
        None => Cell::Pass,
    };
    let source = format!("/{}.java", class.split('$').next().unwrap_or(class).replace('.', "/"));
    let named = case.attribute("file").map(|file| job.relative(file));
    let file =
        named.or_else(|| job.tree.paths().find(|path| path.ends_with(&source)).map(str::to_owned)).unwrap_or_default();
    let parts = match name.split_once(['(', '{', '[']).filter(|_| file.ends_with(".java")) {
        Some((function, rest)) => {
            [function.to_owned(), rest.rfind('[').map_or(String::new(), |at| rest[at..].to_owned())]
        }
        None => [name.to_owned(), String::new()],
    };
    let class = if file.ends_with(".java") { class.rsplit('.').next().unwrap_or(class) } else { class };
    let parts = [class.to_owned()].into_iter().chain(parts).filter(|part| !part.is_empty());
    results.add(Id::new(file, parts), cell, output);
}

/// As in `[ERROR] /project/src/test/java/A.java:[12,5] cannot find symbol`, with the symbol on the next line.
fn blames(job: &Job, log: &str) -> Vec<Blame> {
    let lines: Vec<&str> = log.lines().collect();
    let blame = |pair: &[&str]| {
        let (path, rest) = pair[0].split_once("[ERROR] ")?.1.split_once(":[")?;
        Some(Blame {
            path: job.relative(path),
            line: rest.split([',', ']']).next()?.parse().ok()?,
            message: pair.join("\n"),
        })
    };
    lines.windows(2).filter_map(blame).collect()
}
