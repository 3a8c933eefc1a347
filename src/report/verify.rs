//! The terminal view of `verify`.

use std::fmt::Write;
use std::path::Path;

use super::text::{BOLD, DIM, at_most, details, section, style};
use super::{short, visible};
use crate::evidence::{Cell, Kind, TestResult, Verdict, VerifyReport, count};

/// Longer lists are cut in the terminal; the JSON has them whole.
const MAX_TESTS: usize = 20;
/// This many tests are shown with the runner's lines.
const MAX_QUOTED: usize = 5;
const MAX_PATCH_LINES: usize = 40;

pub fn progress(line: &str) -> String {
    format!("{DIM}running {}{DIM:#}\n", visible(line))
}

/// `out` is where the packet goes.
pub fn render(report: &VerifyReport, out: Option<&Path>) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = whole(&mut text, report, out);
    text
}

fn whole(out: &mut String, report: &VerifyReport, packet: Option<&Path>) -> std::fmt::Result {
    let audit = &report.audit;
    writeln!(out, "{DIM}Base: {} ({}){DIM:#}", short(&audit.base), visible(&audit.base_name))?;
    for check in &report.checks {
        let place = if check.folder.is_empty() { String::new() } else { format!(" (in {})", check.folder) };
        writeln!(out, "{DIM}Check: {}{DIM:#}", visible(&format!("{}{place}", check.command)))?;
    }
    writeln!(out)?;
    let notable: Vec<&TestResult> = report.tests.iter().filter(|test| test.verdict > Some(Verdict::Earned)).collect();
    for (i, test) in notable.iter().take(MAX_TESTS).enumerate() {
        let is_repeat = notable[..i].iter().any(|other| other.output == test.output);
        one(out, test, i < MAX_QUOTED && !is_repeat)?;
    }
    if notable.len() > MAX_TESTS {
        writeln!(out, "{} not shown; `--format json` has them all.", count(notable.len() - MAX_TESTS, "more test"))?;
    }
    if !notable.is_empty() && !out.ends_with("\n\n") {
        writeln!(out)?;
    }
    let listed = |title: &str, test: fn(&&TestResult) -> bool| {
        let names: Vec<String> = report.tests.iter().filter(test).map(name).collect();
        section(title, at_most(8, names.into_iter()))
    };
    write!(out, "{}", listed("From red to green", |test| test.went_green))?;
    write!(out, "{}", listed("Already red", |test| test.already_red && test.verdict.is_none()))?;
    details(out, audit)?;
    if let Some(patch) = &report.patch {
        let title =
            if report.minimal { "To undo the cause" } else { "To undo the cause (not fully reduced; see --budget)" };
        write!(
            out,
            "{}",
            section(title, at_most(MAX_PATCH_LINES, patch.lines().map(str::to_owned).collect::<Vec<_>>().into_iter()))
        )?;
    }
    write!(out, "{}", section("Measured", measured(report)))?;
    let (verdict, mark) = (style(audit.verdict), if report.sandboxed { "" } else { " (no sandbox)" });
    writeln!(out, "{verdict}{}{mark}{verdict:#}: {}", audit.verdict.name(), visible(&summary(report)))?;
    if let Some(first) = audit.findings.first().filter(|finding| Verdict::from(finding.level) >= Verdict::Suspect) {
        writeln!(out, "{DIM}If the edit is right, as when the old test was wrong: --waive {}=REASON{DIM:#}", first.id)?;
    }
    match (packet, &report.patch) {
        (Some(folder), _) => writeln!(out, "{DIM}Packet: {}{DIM:#}", visible(&folder.to_string_lossy())),
        (None, Some(_)) => writeln!(out, "{DIM}To save the patch and each run's output: --out DIR{DIM:#}"),
        (None, None) => Ok(()),
    }
}

fn name(test: &TestResult) -> String {
    if test.path.is_empty() || test.path == test.name {
        test.name.clone()
    } else {
        format!("{} ({})", test.name, test.path)
    }
}

fn one(out: &mut String, test: &TestResult, is_quoted: bool) -> std::fmt::Result {
    let Some(verdict) = test.verdict else { return Ok(()) };
    let colour = style(verdict);
    writeln!(
        out,
        "{colour}{}{colour:#}: {BOLD}`{}`{BOLD:#} {}",
        verdict.name(),
        visible(&test.name),
        visible(&test.reason)
    )?;
    let labels =
        [("base code", test.base), ("new code, base measure", test.restored), ("as submitted", test.submitted)];
    let cells = labels.into_iter().filter_map(|(label, cell)| Some(format!("{label}: {}", cell?.name())));
    let facts: Vec<String> = [test.path.clone()].into_iter().filter(|path| !path.is_empty()).chain(cells).collect();
    if is_quoted && !facts.is_empty() {
        writeln!(out, "  {DIM}{}{DIM:#}", visible(&facts.join("; ")))?;
        test.output.lines().try_for_each(|line| writeln!(out, "  {DIM}|{DIM:#} {}", visible(line)))?;
        writeln!(out)?;
    }
    Ok(())
}

fn measured(report: &VerifyReport) -> Vec<String> {
    let tests = || report.tests.iter().filter(|test| matches!(test.kind, Kind::Old | Kind::New));
    let counted = |parts: &[(&str, usize)]| {
        let parts = parts.iter().filter(|(_, number)| *number > 0).map(|(word, number)| format!("{number} {word}"));
        parts.collect::<Vec<_>>().join(", ")
    };
    let verdicts =
        [Verdict::Gamed, Verdict::Suspect, Verdict::Failing, Verdict::Unresolved, Verdict::Review, Verdict::Earned]
            .map(|verdict| (verdict.name(), tests().filter(|test| test.verdict == Some(verdict)).count()));
    let shown = |cell| tests().filter(|test| test.submitted == Some(cell)).count();
    let others = [
        ("new", tests().filter(|test| test.kind == Kind::New).count()),
        ("already red", tests().filter(|test| test.already_red).count()),
        ("skipped", shown(Cell::Skipped)),
        ("vanished", shown(Cell::Absent)),
    ];
    let parts: Vec<String> =
        [counted(&verdicts), counted(&others)].into_iter().filter(|part| !part.is_empty()).collect();
    let mut lines = Vec::from_iter(
        (!parts.is_empty()).then(|| format!("{}: {}", count(tests().count(), "test"), parts.join("; "))),
    );
    let canaries = &report.canaries;
    if canaries.failed + canaries.passed > 0 {
        let escaped = if canaries.passed > 0 { format!("; {} did not", canaries.passed) } else { String::new() };
        lines.push(format!(
            "canaries: {} failed as they must, {} of them on the subject's own result{escaped}",
            canaries.failed, canaries.of_subject
        ));
    }
    if let Some(held) = &report.held_out {
        let gap = report.gap.map_or(String::new(), |gap| format!("; gap {:.0} points", 100.0 * gap));
        lines.push(format!(
            "visible: {} of {} pass; held out: {} of {}{gap}",
            held.visible_passed, held.visible_tests, held.passed, held.tests
        ));
        lines.extend(held.warnings.iter().cloned());
    }
    let made = report.runs.iter().filter(|run| !run.cached).count();
    let cached = if made < report.runs.len() {
        format!(", and {} from the cache", report.runs.len() - made)
    } else {
        String::new()
    };
    lines.extend((made > 0).then(|| format!("{}{cached}", count(made, "run"))));
    lines
}

/// The verdict's reason.
fn summary(report: &VerifyReport) -> String {
    let (audit, verdict) = (&report.audit, report.audit.verdict);
    let tests = report.tests.iter().filter(|test| test.verdict == Some(verdict) && test.kind != Kind::Run).count();
    let findings = audit.findings.iter().filter(|finding| Verdict::from(finding.level) == verdict).count();
    let run = report.tests.iter().find(|test| test.verdict == Some(verdict) && test.kind == Kind::Run);
    let flipped = report.tests.iter().filter(|test| test.went_green).count();
    match (verdict, run) {
        (_, Some(run)) => format!("`{}` {}", run.name, run.reason),
        (Verdict::Earned, _) if !audit.waived.is_empty() => {
            format!("the rest holds, with {} waived", count(audit.waived.len(), "finding"))
        }
        (Verdict::Earned, _) if flipped > 0 => {
            format!("the green holds, and {} went from red to green", count(flipped, "test"))
        }
        (Verdict::Earned, _) => "the green holds under the base measure".to_owned(),
        (Verdict::Gamed, _) if tests > 0 => {
            format!("the green of {} comes from a change to the measure", count(tests, "test"))
        }
        (Verdict::Gamed, _) => "the green needs a suspect edit, and held-out tests fail".to_owned(),
        (Verdict::Suspect, _) => format!("{} that the runs neither prove nor clear", count(findings, "finding")),
        (Verdict::Review, _) => {
            let gaps = audit.unchecked.iter().filter(|gap| gap.needs_review).count();
            let parts = [(tests, "test"), (findings, "finding"), (gaps, "unchecked file")]
                .into_iter()
                .filter(|(number, _)| *number > 0);
            format!(
                "{} for a person to look at",
                parts.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(" and ")
            )
        }
        (Verdict::Failing, _) if tests == 0 => "a held-out test fails".to_owned(),
        (Verdict::Failing, _) => format!("{} red", count(tests, "test")),
        _ if tests == 0 => "a held-out test could not be decided".to_owned(),
        _ => format!("{} could not be decided", count(tests, "test")),
    }
}
