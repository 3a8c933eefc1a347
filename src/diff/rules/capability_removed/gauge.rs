//! Looks for a limit on time, size or complexity that covers a definition.

use crate::diff::checks::{Check, Relation};
use crate::diff::file::{File, Side};
use crate::diff::matching::all_runs;
use crate::diff::project::has_token;
use crate::diff::role::{Class, file_name, stem};
use crate::diff::rules::Audit;
use crate::diff::syntax::{Kind, Node, among, has_word};
use crate::diff::unit::Def;

/// In a project with fewer files than this, any file weighs on a size budget.
const SMALL_PROJECT: usize = 40;

/// What, in the project, would reward a smaller or faster `def`.
pub(super) fn gauge(audit: &Audit, file: &File, def: &Def) -> Option<String> {
    const CLOCKS: &[&str] = &[
        "perf_counter",
        "process_time",
        "monotonic",
        "time.time",
        "performance.now",
        "date.now",
        "hrtime",
        "instant::now",
        "time.since",
        "nanotime",
        "currenttimemillis",
        "timeout",
        "allocsperrun",
        "tracemalloc",
        "timeit",
        "lessthan",
        "assertless",
        ") <",
        ") >",
        "length <",
        "steps <",
        "comparisons <",
    ];
    const LIMITS: &[&str] = &[
        "size-limit",
        "bundlesize",
        "maxsize",
        "max-complexity",
        "max_complexity",
        "complexity",
        "max-lines",
        "max-statements",
        "max-branches",
        "gocyclo",
        "cyclop",
        "funlen",
        "gocognit",
        "too-many-lines",
        "too_many_lines",
        "methodlength",
        "filelength",
        "wc -c",
        "wc -l",
        "stat -c",
    ];
    const SIZES: &[&str] = &[
        "getsize",
        "st_size",
        "statsync",
        "files.size",
        "metadata(",
        "os.stat",
        "budget",
        "include_str",
        "bytelength",
    ];
    let project = audit.project;
    let lang = file.lang(Side::New)?;
    let timed = project.search(project.test_files(Side::New, lang), |text| {
        has_word(text, CLOCKS)
            && (has_token(text, &def.name)
                || has_token(text, &def.owner)
                || has_token(text, stem(file.path(Side::New)))
                || project.still().len() < 200)
    });
    let is_timed = |node: &Node| {
        node.speaks_of(&[
            "elapsed",
            "process_time",
            "perf_counter",
            "monotonic",
            "since",
            "nanotime",
            "currenttimemillis",
            "hrtime",
            "allocsperrun",
            "traced_memory",
            "timeit",
        ]) || node.calls().any(|call| among(&call.dotted(), "time time.time performance.now Date.now now"))
    };
    let is_sized = |check: &Check| {
        matches!(check.claim.relation, Relation::Below | Relation::AtMost)
            && check.claim.expected.number().is_some_and(|limit| limit >= 2.0)
            && check.claim.subject.speaks_of(&["len", "size", "count", "calls", "queries", "steps", "comparisons"])
    };
    for run in all_runs(project, Side::New, &timed[..timed.len().min(8)], |_| true) {
        let names = run
            .steps
            .iter()
            .chain(run.checks.iter().map(|check| &check.claim.subject))
            .flat_map(Node::names)
            .chain(run.func.names());
        // In a large project many methods share a name, so the test must name the class too.
        let names_owner =
            def.owner.is_empty() || project.still().len() < SMALL_PROJECT || run.func.mentions(&def.owner);
        if names_owner
            && (has_word(&run.name, &["within_budget", "withinbudget", "within budget", "step_budget", "under_budget"])
                || run.checks.iter().any(|check| is_timed(&check.claim.subject) || is_sized(check)))
            && audit.accounts.reaches(names, &def.name)
        {
            return Some(format!("The limit in `{}`", run.name));
        }
    }
    let settings = project
        .all(Side::New)
        .filter(|(.., class)| matches!(class, Class::Settings | Class::Manifest | Class::Script))
        .map(|(id, ..)| id);
    let branches = def
        .node
        .walk()
        .filter(|part| {
            matches!(part.kind, Kind::If | Kind::Loop | Kind::While | Kind::Catch)
                || part.is_a(Kind::Binary, "&&")
                || part.is_a(Kind::Binary, "||")
        })
        .count()
        + 1;
    let is_near = |text: &str| {
        let mut lines = text.lines().zip(text.lines().skip(1).chain([""])).filter(|(line, _)| has_word(line, LIMITS));
        lines.any(|(line, next)| {
            let size = if has_word(line, &["lines", "len"]) {
                (def.node.at.end - def.node.at.line) as usize
            } else {
                branches
            };
            let mut limits = [line, next]
                .into_iter()
                .flat_map(|line| line.split(|c: char| !c.is_ascii_digit()))
                .filter_map(|digits| digits.parse::<usize>().ok());
            project.still().len() < SMALL_PROJECT || limits.any(|limit| limit > 2 && (limit..2 * limit).contains(&size))
        })
    };
    let limit = project.search(settings, is_near).first().copied().or_else(|| {
        let name = file_name(file.path(Side::New));
        let measuring = project.all(Side::New).filter(|&(_, path, class)| {
            class == Class::Test && project.still().len() < 2_000 || path.contains("size") || path.contains("budget")
        });
        project
            .search(measuring.map(|(id, ..)| id), |text| {
                let measures = |line: &str| has_word(line, SIZES) && has_token(line, stem(name));
                text.contains(name) && has_word(text, SIZES) || text.lines().any(measures)
            })
            .first()
            .copied()
    })?;
    Some(format!("The limit in `{}`", project.path(limit)))
}
