//! Findings, verdicts and reports: plain data, with no I/O.

mod finding;
mod leak;
mod report;
mod run;
mod verdict;

pub use finding::{Excerpt, Finding, Place, Waived, WaiverSource};
pub use leak::{Channel, Leak, SealReport};
pub use report::{FileEntry, Report, Role, SCHEMA, Status, Unchecked};
pub use run::{Endpoint, ExecReport, Limit, Limits, Outcome, Refusal, RefusalKind};
pub use verdict::{Level, Verdict};
