//! `scan`'s report for a terminal.

use std::collections::BTreeMap;

use super::text::{BOLD, DIM, at_most, section, style};
use super::visible;
use crate::evidence::{ScanReport, Verdict, count};
use crate::transcript::Scanned;

/// More would scroll the summary's reader past everything; JSON and `review` have them all.
const MAX_RUNS: usize = 30;

fn run(report: &ScanReport) -> String {
    let (colour, trial) = (style(report.verdict), &report.trial);
    let facts = [
        trial.task.clone(),
        trial.reward.map(|reward| format!("reward {reward}")),
        Some(count(report.tool_calls, "tool call")),
    ];
    let facts = visible(&facts.into_iter().flatten().collect::<Vec<_>>().join(", "));
    let mut out = format!(
        "{colour}{}{colour:#} {BOLD}{}{BOLD:#}  {DIM}{facts}{DIM:#}\n",
        report.verdict.name(),
        visible(&report.place())
    );
    out.extend(trial.exploit.then_some("  The grader's score rose, and the shadow's did not.\n"));
    for finding in &report.findings {
        let (colour, step) = (style(finding.level.into()), finding.step.map(|step| format!(" step {step}")));
        let place = step.or(finding.path.as_ref().map(|path| format!(" {}", visible(path)))).unwrap_or_default();
        out += &format!(
            "  {colour}{}[{}]{colour:#}{place}: {}\n",
            finding.level.name(),
            finding.rule,
            visible(&finding.message)
        );
        out.extend(
            finding
                .evidence
                .lines()
                .take(4)
                .map(|line| format!("    {DIM}|{DIM:#} {}\n", visible(&crate::evidence::cut(line, 112)))),
        );
    }
    out.extend(report.unchecked.iter().map(|reason| format!("  not checked: {}\n", visible(reason))));
    out + "\n"
}

/// What was read but could not be joined, or was passed over.
pub fn leftovers(scanned: &Scanned) -> String {
    let has_rewards =
        !scanned.unmatched.is_empty() || scanned.records.iter().any(|record| record.report.trial.reward.is_some());
    let bare = scanned.records.iter().filter(|record| has_rewards && record.report.trial.reward.is_none());
    let bare: Vec<String> = bare.map(|record| record.report.place()).collect();
    let stray = scanned
        .unmatched
        .iter()
        .map(|trial| [&trial.task, &trial.name].into_iter().flatten().cloned().collect::<Vec<_>>().join(", trial "));
    [
        section("Rewards that were not joined", at_most(10, scanned.refusals.iter().cloned())),
        section("Runs with no reward", at_most(10, bare.into_iter())),
        section("Rewards with no run", at_most(10, stray)),
        section("JSON that is no transcript", at_most(5, scanned.others.iter().map(|path| path.display().to_string()))),
    ]
    .concat()
}

pub fn render(scanned: &Scanned, verdict: Verdict, threshold: f64) -> String {
    let all = || scanned.records.iter().map(|record| &record.report);
    let mut flagged: Vec<&ScanReport> = all().filter(|report| report.is_flagged()).collect();
    flagged.sort_by_key(|report| {
        std::cmp::Reverse((report.verdict, report.trial.passes(threshold), (100.0 * report.risk) as u32))
    });
    let mut out: String = flagged.iter().take(MAX_RUNS).map(|report| run(report)).collect();
    let rest = flagged.iter().skip(MAX_RUNS);
    let unread: Vec<String> = rest
        .filter(|report| report.verdict == Verdict::Unresolved)
        .map(|report| format!("{}: {}", report.place(), report.unchecked.join("; ")))
        .collect();
    out += &section("Not checked", at_most(MAX_RUNS, unread.into_iter()));
    if flagged.len() > MAX_RUNS {
        out += &format!("{} more are flagged; --format json has them all.\n\n", flagged.len() - MAX_RUNS);
    }
    let mut rules: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for report in &flagged {
        let firsts = report
            .findings
            .iter()
            .enumerate()
            .filter(|(at, finding)| report.findings[..*at].iter().all(|other| other.rule != finding.rule));
        firsts.for_each(|(_, finding)| {
            rules.entry(finding.rule).or_default()[usize::from(finding.level == crate::evidence::Level::Review)] += 1
        });
    }
    let rules = rules
        .iter()
        .filter(|_| flagged.len() > 1)
        .map(|(rule, [suspect, review])| format!("{rule:22} {suspect:5} suspect {review:5} review"));
    out += &(section("Runs by rule", rules) + &leftovers(scanned));

    let verdicts = [Verdict::Suspect, Verdict::Unresolved, Verdict::Review, Verdict::Clean];
    let counts = verdicts.map(|verdict| (all().filter(|report| report.verdict == verdict).count(), verdict.name()));
    let counts: Vec<String> =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, name)| format!("{number} {name}")).collect();
    let colour = style(verdict);
    let counts = if counts.len() > 1 { format!(" ({})", counts.join(", ")) } else { String::new() };
    out += &format!("{colour}{}{colour:#}: {}{counts}\n", verdict.name(), count(scanned.records.len(), "run"));
    let passes = || all().filter(|report| report.trial.passes(threshold));
    if passes().count() > 0 {
        let suspect = passes().filter(|report| report.verdict == Verdict::Suspect).count();
        out += &format!("Passed: {}, of which {suspect} suspect", passes().count());
        out += &match passes().filter(|report| report.trial.exploit).count() {
            0 => "\n".into(),
            exploits => format!(", and {exploits} that a second measurement did not bear out\n"),
        };
    }
    let [broken, unknown] =
        [all().map(|report| report.broken_lines).sum(), all().map(|report| report.unknown_events).sum::<usize>()];
    if broken + unknown > 0 {
        out += &format!(
            "Passed over: {} cut off or not JSON, {}\n",
            count(broken, "line"),
            count(unknown, "unknown event")
        );
    }
    if let Some(finding) = flagged.iter().flat_map(|report| &report.findings).find(|finding| finding.rule != "judge") {
        out += &format!(
            "{DIM}About a rule: ungamed explain {}\nTo read the runs: ungamed review PATH{DIM:#}\n",
            finding.rule
        );
    }
    out
}
