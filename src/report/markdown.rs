//! The view for a pull request or a job summary.

use super::{count, short, summary, visible};
use crate::evidence::{Finding, Report, Role};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_LISTED: usize = 50;

/// Text as a code span, in which no markup, link or mention is live.
fn code(text: &str) -> String {
    let text = visible(text);
    let fence = "`".repeat(longest_ticks(&text) + 1);
    if text.contains('`') { format!("{fence} {text} {fence}") } else { format!("{fence}{text}{fence}") }
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// One of our sentences, which may quote the audited change anywhere. Its backquoted parts become code spans, and so
/// does any other word that could be live.
fn sentence(text: &str) -> String {
    let word = |word: &str| {
        let inner = word.trim_start_matches('(').trim_end_matches(['.', ',', ';', ':', ')']);
        let is_plain =
            inner.chars().all(|c| c.is_ascii_alphanumeric() || c == '\'' || c == '-') && !inner.starts_with("GH-");
        if is_plain { word.to_owned() } else { word.replacen(inner, &code(inner), 1) }
    };
    let parts = text.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(|(i, part)| match i % 2 {
        0 => part.split(' ').map(word).collect::<Vec<_>>().join(" "),
        _ => code(part),
    });
    // Two spans must not touch, or their backquotes would read as one fence.
    parts.fold(
        String::new(),
        |all, part| if all.ends_with('`') && part.starts_with('`') { all + " " + &part } else { all + &part },
    )
}

pub fn render(report: &Report) -> String {
    let commit = report.commit.as_ref().map_or(String::new(), |id| format!(" at {}", code(short(id))));
    let mut out = format!("## ungamed{commit}: {}\n\n", report.verdict.name());
    out += &format!("Against {} ({}): {}.\n", code(short(&report.base)), sentence(&report.base_name), summary(report));
    for (shown, one) in report.findings.iter().enumerate() {
        if out.len() > MAX_BYTES * 3 / 4 {
            out += &format!("\n{} not shown.\n", count(report.findings.len() - shown, "more finding"));
            break;
        }
        out += &finding(one);
    }
    let files = |roles: &[Role]| {
        let of_role = report.files.iter().filter(|file| roles.contains(&file.role));
        of_role.map(|file| format!("{} +{} -{}", code(&file.path), file.added, file.removed)).collect::<Vec<_>>()
    };
    let waived = report.waived.iter().map(|w| {
        format!(
            "{} at {}: {}",
            code(w.finding.rule),
            code(&format!("{}:{}", w.finding.path, w.finding.line)),
            code(&w.reason)
        )
    });
    for (title, lines) in [
        ("Waived", waived.collect()),
        (
            "Not checked",
            report.unchecked.iter().map(|gap| format!("{}: {}", code(&gap.path), sentence(&gap.reason))).collect(),
        ),
        ("Notes", report.notes.iter().map(|note| sentence(note)).collect()),
        ("Changes to the measure", files(&[Role::Measure, Role::Mixed])),
        ("Changes to the program", files(&[Role::Program])),
    ] {
        if !Vec::is_empty(&lines) {
            out += &format!("\n### {title}\n\n");
            let mut shown = 0;
            while let Some(line) =
                lines.get(shown).filter(|line| shown < MAX_LISTED && out.len() + line.len() < MAX_BYTES)
            {
                out += &format!("- {line}\n");
                shown += 1;
            }
            out.extend((shown < lines.len()).then(|| format!("- and {} more\n", lines.len() - shown)));
        }
    }
    out
}

fn finding(finding: &Finding) -> String {
    let sides = [(&finding.old, '-'), (&finding.new, '+')];
    let lines = sides.iter().flat_map(|(excerpt, sign)| {
        excerpt.iter().flat_map(|excerpt| excerpt.text.lines()).map(move |line| format!("{sign} {}\n", visible(line)))
    });
    let lines: String = lines.collect();
    let fence = "`".repeat(longest_ticks(&lines).max(2) + 1);
    format!(
        "\n### {}: {} at {}\n\nWhat: {}.\n\n{fence}diff\n{lines}{fence}\n\n- **Why:** {}\n- **Next:** {}\n- **Id:** {}\n",
        finding.level.name(),
        code(finding.rule),
        code(&format!("{}:{}", finding.path, finding.line)),
        sentence(&finding.message),
        sentence(&finding.why),
        finding.help,
        code(&finding.id),
    )
}
