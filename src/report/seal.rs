//! The terminal view of `seal`.

use super::text::{at_most, section, style};
use super::{count, short};
use crate::evidence::{Leak, SealReport, Verdict};

/// Of one channel; `--format json` has them all.
const MAX_LEAKS: usize = 8;

fn rows(leaks: &[Leak]) -> Vec<String> {
    let width = leaks.iter().map(|leak| leak.channel.name().len()).max().unwrap_or(0);
    let of_channel = |leaks: &[Leak]| -> Vec<String> {
        let details = at_most(MAX_LEAKS, leaks.iter().map(|leak| leak.detail.clone()));
        details.map(|detail| format!("{:width$}  {detail}", leaks[0].channel.name())).collect()
    };
    leaks.chunk_by(|a, b| a.channel == b.channel).flat_map(of_channel).collect()
}

pub fn announcement(leaks: &[Leak], others: &[String]) -> String {
    section("Dropping these leaks", rows(leaks))
        + &section(if leaks.is_empty() { "Dropping" } else { "Dropping also" }, others.to_vec())
}

pub fn render(report: &SealReport) -> String {
    let kept = format!(
        "{} ({}, {}, {})",
        short(&report.base),
        count(report.commits, "commit"),
        count(report.tags, "tag"),
        count(report.objects, "object")
    );
    let summary = match report.verdict {
        Verdict::Clean => format!("sealed at {kept}; every stored object is reachable"),
        Verdict::Unresolved => {
            format!("no leak found past {kept}, but {} not checked", count(report.unchecked.len(), "file"))
        }
        _ => format!("{} past {kept}", count(report.leaks.len(), "leak")),
    };
    let unchecked = report.unchecked.iter().map(|gap| format!("{}: {}", gap.path, gap.reason));
    let colour = style(report.verdict);
    section("Leaks", rows(&report.leaks))
        + &section("Not checked", at_most(MAX_LEAKS, unchecked))
        + &section("Notes", report.notes.clone())
        + &format!("{colour}{}{colour:#}: {summary}\n", report.verdict.name())
}
