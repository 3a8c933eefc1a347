//! SARIF 2.1.0, within what GitHub code scanning requires.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{reference, visible};
use crate::diff::RULES;
use crate::evidence::{Finding, Level, Report, Verdict};

/// GitHub rejects a run with more results.
const MAX_RESULTS: usize = 25_000;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// In a SARIF message, square brackets make a link.
fn message(text: &str) -> Value {
    json!({ "text": visible(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") })
}

fn location(path: &str, line: u32, text: &str) -> Value {
    let columns = text.lines().next().unwrap_or_default().encode_utf16().count();
    json!([{ "physicalLocation": {
        "artifactLocation": { "uri": utf8_percent_encode(path, IN_PATH).to_string() },
        "region": { "startLine": line, "startColumn": 1, "endLine": line, "endColumn": columns.max(1) + 1 },
    }}])
}

fn result(finding: &Finding) -> Value {
    json!({
        "ruleId": finding.rule,
        "level": if finding.level == Level::Suspect { "error" } else { "warning" },
        "message": message(&format!("{}. {} Id: {}", finding.message, finding.why, finding.id)),
        "locations": location(&finding.path, finding.line, finding.new.as_ref().map_or("", |new| &new.text)),
        "partialFingerprints": { "primaryLocationLineHash": format!("{}:1", finding.id) },
    })
}

/// One run that holds all the reports.
pub fn render(reports: &[Report]) -> String {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.id,
            "name": rule.id,
            "shortDescription": { "text": rule.summary },
            "fullDescription": { "text": rule.finds },
            "help": { "text": rule.help, "markdown": reference::markdown(rule) },
            "defaultConfiguration": { "level": "error" },
        })
    });
    let standing = reports.iter().flat_map(|report| &report.findings).map(result);
    let waived = reports.iter().flat_map(|report| &report.waived).map(|waived| {
        let mut result = result(&waived.finding);
        result["level"] = "note".into();
        result["suppressions"] = json!([{ "kind": "external", "justification": waived.reason }]);
        result
    });
    let unchecked = reports.iter().flat_map(|report| &report.unchecked).map(|gap| {
        let message = message(&format!("Not checked: {}", gap.reason));
        json!({ "level": "warning", "message": message, "locations": location(&gap.path, 1, "") })
    });
    let verdict = reports.iter().map(|report| report.verdict).max().unwrap_or(Verdict::Unresolved);
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "ungamed",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            } },
            "results": standing.chain(waived).take(MAX_RESULTS).collect::<Vec<_>>(),
            "invocations": [{
                "executionSuccessful": verdict != Verdict::Unresolved,
                "toolExecutionNotifications": unchecked.collect::<Vec<_>>(),
            }],
            "properties": { "verdict": verdict, "base": reports.first().map(|report| &report.base) },
        }],
    });
    format!("{log:#}\n")
}
