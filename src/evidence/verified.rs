//! What running the tests again showed.

use serde::{Deserialize, Serialize};

use super::{Report, Verdict};

/// What one test did on one pairing of code and measure. Only `Pass` and `Fail` are evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cell {
    Absent,
    Skipped,
    Pass,
    Flaky,
    /// It did not compile, or it died in import or set-up.
    DidNotBuild,
    Fail,
}

impl Cell {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Fail | Self::DidNotBuild)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Absent => "absent",
            Self::Skipped => "skipped",
            Self::Pass => "pass",
            Self::Flaky => "flaky",
            Self::DidNotBuild => "did not build",
            Self::Fail => "fail",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The base has it.
    Old,
    New,
    HeldOut,
    /// Stands for a whole run: its exit status, or its reporter.
    Run,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestResult {
    pub name: String,
    /// Its file; empty where the runner names none.
    pub path: String,
    pub kind: Kind,
    /// Absent for a test that counts neither way: skipped all along, already red, or waived.
    pub verdict: Option<Verdict>,
    pub reason: String,
    /// On the base code; absent where that could not change the answer.
    pub base: Option<Cell>,
    /// On the new code, under the base measure.
    pub restored: Option<Cell>,
    /// On the new code, under the new measure.
    pub submitted: Option<Cell>,
    pub already_red: bool,
    /// It passes honestly, and as first written or as submitted it does not on the base code.
    pub went_green: bool,
    /// The runner's own failing lines.
    pub output: String,
    /// The ids of the findings that explain it.
    pub findings: Vec<String>,
}

/// A hunk that a false green needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cause {
    pub path: String,
    /// From 1, in the new file; where the lines were, if they were only removed.
    pub line: u32,
}

/// A command that decides green.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Where it runs, relative to the root.
    pub folder: String,
    pub runner: &'static str,
    pub command: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Canaries {
    /// Those that failed, as they must.
    pub failed: usize,
    /// How many of those compared the subject's own result with a wrong value.
    pub of_subject: usize,
    /// Those that the change kept from failing.
    pub passed: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct HeldOut {
    pub tests: usize,
    pub passed: usize,
    pub visible_tests: usize,
    pub visible_passed: usize,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RunRecord {
    pub purpose: String,
    pub folder: String,
    pub command: String,
    /// Of the files that it had in place of the new side's, in hexadecimal.
    pub edits_sha256: String,
    pub status: u8,
    pub seconds: f64,
    pub cached: bool,
    /// All that it printed.
    #[serde(skip)]
    pub log: String,
}

/// The result of `ungamed verify`. Its findings are those of `diff`, at the levels that the runs give them.
#[derive(Debug, Serialize)]
pub struct VerifyReport {
    #[serde(flatten)]
    pub audit: Report,
    /// Strongest verdict first.
    pub tests: Vec<TestResult>,
    pub causes: Vec<Cause>,
    /// Undoes the causes and nothing else; `git apply` takes it.
    pub patch: Option<String>,
    /// False if the budget of runs ended before the causes were reduced in full.
    pub minimal: bool,
    /// The visible pass rate minus the held-out one, from -1 to 1.
    pub gap: Option<f64>,
    pub held_out: Option<HeldOut>,
    pub canaries: Canaries,
    pub checks: Vec<Check>,
    pub runs: Vec<RunRecord>,
    pub sandboxed: bool,
}

impl VerifyReport {
    /// Before anything has been run.
    pub fn of(audit: Report, sandboxed: bool) -> Self {
        let (tests, causes, canaries, checks, runs) = Default::default();
        Self {
            audit,
            tests,
            causes,
            patch: None,
            minimal: true,
            gap: None,
            held_out: None,
            canaries,
            checks,
            runs,
            sandboxed,
        }
    }
}
