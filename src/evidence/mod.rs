//! Findings, verdicts and reports: plain data, with no I/O.

mod finding;
mod report;
mod verdict;

pub use finding::{Excerpt, Finding, Place, Waived, WaiverSource};
pub use report::{FileEntry, Report, Role, SCHEMA, Status, Unchecked};
pub use verdict::{Level, Verdict};
