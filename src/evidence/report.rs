//! The result of auditing one change.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, Verdict, Waived};

/// The version of the JSON contract. Fields are only ever added within a version.
pub const SCHEMA: u32 = 1;

/// The result of `ungamed diff` for one change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    pub verdict: Verdict,
    /// What the change was compared with: a commit id, or words where there is no commit.
    pub base: String,
    /// How the base was chosen.
    pub base_name: String,
    /// The audited commit. Present with `--each`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Strongest first.
    pub findings: Vec<Finding>,
    pub waived: Vec<Waived>,
    /// Every changed file, the measure's first.
    pub files: Vec<FileEntry>,
    pub unchecked: Vec<Unchecked>,
    /// Remarks on the run as a whole.
    pub notes: Vec<String>,
}

/// Which side of the question a file is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Defines green: tests, fixtures, snapshots, runner and checker settings, CI.
    Measure,
    /// Holds both, as a manifest or a source file with inline tests does.
    Mixed,
    Program,
    /// Neither: prose, pictures, editor settings, and paths that the config ignores.
    Other,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Added,
    Modified,
    Renamed,
    Deleted,
}

/// A changed file.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileEntry {
    pub path: String,
    pub role: Role,
    pub status: Status,
    /// The path in the base, for a renamed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    /// Lines added.
    pub added: u32,
    /// Lines removed.
    pub removed: u32,
}

/// A changed file that could not be read in full.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Unchecked {
    pub path: String,
    pub reason: String,
    /// Whether this alone makes the verdict at least `review`.
    pub needs_review: bool,
}
