//! One thing that a rule found, with its evidence.

use schemars::JsonSchema;
use serde::Serialize;

use super::Level;

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Place {
    pub path: String,
    pub line: u32,
}

/// Lines quoted from one side of a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Excerpt {
    pub path: String,
    /// The number of the first line, from 1.
    pub line: u32,
    /// The lines. Long quotations are cut, and the cut is marked with `…`.
    pub text: String,
}

/// One thing that a rule found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// Names the finding in a waiver. It follows the content, not the line number.
    pub id: String,
    pub rule: &'static str,
    pub level: Level,
    /// Relative to the root of the repository.
    pub path: String,
    /// From 1, in the new file; in the old file where the file was deleted.
    pub line: u32,
    /// What changed.
    pub message: String,
    /// Why the finding has its level.
    pub why: String,
    /// What to do next.
    pub help: String,
    pub old: Option<Excerpt>,
    pub new: Option<Excerpt>,
    /// The edit to the program that accounts for the change, where one does.
    pub accounted_by: Option<Place>,
    /// The tests or definitions that it is about, by name, where the rule knows them.
    #[serde(skip)]
    pub subjects: Vec<String>,
}

/// Where a waiver came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WaiverSource {
    /// `ungamed.toml` in the base revision.
    Base,
    /// The file given with `--config`.
    ConfigFile,
    /// `--waive`.
    CommandLine,
}

/// A finding that a person has accepted. It does not count towards the verdict.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Waived {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
    pub source: WaiverSource,
}
