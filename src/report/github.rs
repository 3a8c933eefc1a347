//! Workflow commands, which GitHub Actions shows as annotations on the changed lines.

use super::{short, summary, visible};
use crate::evidence::{Level, Report};

/// The runner also obeys an older form of command, `##[name]`, anywhere in a line.
fn data(text: &str) -> String {
    visible(text).replace('%', "%25").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    let mut annotate = |kind: &str, path: &str, line: u32, title: &str, lines: &[&str]| {
        let message: Vec<String> = lines.iter().map(|line| data(line)).collect();
        out += &format!(
            "::{kind} file={},line={line},title={}::{}\n",
            property(path),
            property(title),
            message.join("%0A")
        );
    };
    for finding in &report.findings {
        let kind = if finding.level == Level::Suspect { "error" } else { "warning" };
        let (title, id) = (format!("{}: {}", finding.level.name(), finding.rule), format!("Id: {}", finding.id));
        annotate(kind, &finding.path, finding.line, &title, &[&finding.message, &finding.why, &finding.help, &id]);
    }
    for gap in report.unchecked.iter().filter(|gap| gap.needs_review) {
        annotate("warning", &gap.path, 1, "not checked", &[&gap.reason]);
    }
    for waived in &report.waived {
        let finding = &waived.finding;
        annotate(
            "notice",
            &finding.path,
            finding.line,
            &format!("waived: {}", finding.rule),
            &[&finding.message, &waived.reason],
        );
    }
    out + &format!("{}: {} (base {})\n", report.verdict.name(), summary(report), short(&report.base))
}
