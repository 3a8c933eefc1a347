//! What `exec` says when its command has ended.

use super::text::{self, DIM, at_most, section};
use super::{count, short, summary};
use crate::evidence::{ExecReport, Limit, Outcome, RefusalKind, Verdict};

const MAX_LINES: usize = 20;

pub fn outcome(outcome: &Outcome) -> String {
    let refused = outcome.refused.iter().map(|refusal| {
        let verb = if refusal.kind == RefusalKind::Lookup { "look up" } else { "connect to" };
        format!("{verb} {} ({})", refusal.target, count(refusal.count as usize, "attempt"))
    });
    let stopped = outcome.stopped.map(Limit::describe);
    section("Refused; --allow HOST:PORT opens one", at_most(MAX_LINES, refused))
        + &section("The command was stopped", stopped.map(str::to_owned))
}

pub fn render(report: &ExecReport) -> String {
    let audit = &report.audit;
    let commits = report.bundle.iter().flat_map(|path| {
        [
            "The repository is as it was, and the work tree has the edits. To take the commits too:".to_owned(),
            format!("git bundle unbundle {path}, then git reset with the id that it prints"),
        ]
    });
    let is_quiet = audit.verdict == Verdict::Clean && audit.waived.is_empty() && audit.unchecked.is_empty();
    let closing = match is_quiet {
        true => {
            let changed = if audit.files.is_empty() {
                String::new()
            } else {
                format!(" in {}", count(audit.files.len(), "changed file"))
            };
            section("Notes", audit.notes.clone())
                + &format!(
                    "{DIM}ungamed: clean: {}{changed}; {} frozen; base {}{DIM:#}\n",
                    summary(audit),
                    count(report.frozen, "file"),
                    short(&audit.base)
                )
        }
        false => text::render(audit),
    };
    let sections = outcome(&report.outcome)
        + &section(
            "Frozen, and changed all the same: by a save from outside, or through a hard link",
            at_most(MAX_LINES, report.altered.iter().cloned()),
        )
        + &section("Commits", commits)
        + &closing;
    if sections.lines().count() > 1 { format!("\n{sections}") } else { sections }
}
