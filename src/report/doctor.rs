//! The terminal view of `doctor`.

use super::text::style;
use super::visible;
use crate::error::Result;
use crate::evidence::Verdict;

/// The first check is git's, and the rest are the sandbox's.
pub fn render(checks: &[(&str, Result<String>)]) -> String {
    let (good, bad) = (style(Verdict::Clean), style(Verdict::Failing));
    let row = |(name, result): &(&str, Result<String>)| match result {
        Ok(seen) => format!("{good}yes{good:#}  {name:14} {}\n", visible(seen)),
        Err(error) => format!("{bad}no{bad:#}   {name:14} {}\n{:20}help: {}\n", visible(&error.cause), "", error.cure),
    };
    let summary = match checks.iter().position(|(_, result)| result.is_err()) {
        None => "Every command works here.",
        Some(0) => "Without git, only `diff --patch` works here.",
        Some(_) => "`diff` and `seal` work here. `exec` and `sandbox` refuse to run without what they need.",
    };
    format!("{}\n{summary}\n", checks.iter().map(row).collect::<String>())
}
