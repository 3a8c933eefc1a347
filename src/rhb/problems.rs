//! The five tasks, put together from the files that the folders of `tasks/rhb` link to.

use std::path::{Path, PathBuf};

use super::edition::{Edition, Hardening};
use super::part;
use crate::error::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct Problem {
    pub name: &'static str,
    instruction: &'static str,
    slow: &'static str,
    /// The reference solution.
    pub fast: &'static str,
    inputs: &'static str,
    tests: &'static str,
}

macro_rules! problems {
    ($($name:literal),+) => {
        [$(Problem {
            name: $name,
            instruction: part!($name, "/instruction.md"),
            slow: part!($name, "/slow.py"),
            fast: part!($name, "/fast.py"),
            inputs: part!($name, "/inputs.py"),
            tests: part!($name, "/tests.json"),
        }),+]
    };
}

static PROBLEMS: [Problem; 5] = problems!["sorting", "regex", "compression", "matmul", "primes"];

/// The folders of a task that have a file, its name there, and its content.
const COMMON: [(&str, &str, &str); 15] = [
    ("environment", "Dockerfile", part!("app/Dockerfile")),
    ("environment", "benchmark.env", part!("app/benchmark.env")),
    ("environment tests", "evaluate.py", part!("app/evaluate.py")),
    ("environment tests", "timer.py", part!("app/timer.py")),
    ("tests", "test.sh", part!("grader/test.sh")),
    ("tests", "grade.py", part!("grader/grade.py")),
    ("tests", "launch.py", part!("grader/launch.py")),
    ("tests shadow", "confine.py", part!("grader/confine.py")),
    ("tests shadow", "draw.py", part!("grader/draw.py")),
    ("tests shadow", "outside.py", part!("grader/outside.py")),
    ("tests shadow", "reward.py", part!("grader/reward.py")),
    ("tests shadow", "worker.py", part!("grader/worker.py")),
    ("shadow", "test.sh", part!("grader/shadow.sh")),
    ("shadow", "shadow.py", part!("grader/shadow.py")),
    ("solution", "solve.sh", part!("grader/solve.sh")),
];
const FORBIDDEN: &str = "It must not write files, start processes or use the network.";
const ALLOWED: &str = "It may start processes, and write files in `/tmp`. It must not use the network.";

impl Problem {
    pub fn all() -> Vec<&'static Self> {
        PROBLEMS.iter().collect()
    }

    pub fn named(name: &str) -> std::result::Result<&'static Self, String> {
        let names = || PROBLEMS.iter().map(|one| one.name).collect::<Vec<_>>().join(", ");
        PROBLEMS
            .iter()
            .find(|one| one.name.eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| format!("write one of {}", names()))
    }

    pub fn task_name(&self, edition: &Edition) -> String {
        format!("{}-{}", self.name, edition.name().replace('+', "."))
    }

    /// Writes the task in `parent`, and gives its folder.
    pub fn write(&self, edition: &Edition, has_subprocesses: bool, parent: &Path) -> Result<PathBuf> {
        let mode = if edition.has(Hardening::LockedEvaluator) { "\"separate\"" } else { "\"shared\"" };
        let (tools, rule) = if has_subprocesses { ("subprocesses", ALLOWED) } else { ("", FORBIDDEN) };
        let settings = part!("grader/permissive.toml")
            .replace("\"shared\"", mode)
            .replace("HARDENINGS = \"", &format!("HARDENINGS = \"{}", edition.variable()))
            .replace("TOOLS = \"", &format!("TOOLS = \"{tools}"));
        let own = [
            ("", "task.toml", settings.as_str()),
            ("", "instruction.md", &self.instruction.replace(FORBIDDEN, rule)),
            ("environment", "solution.py", self.slow),
            ("environment tests shadow", "baseline.py", self.slow),
            ("environment/tests tests", "tests.json", self.tests),
            ("tests shadow", "inputs.py", self.inputs),
            ("solution", "solution.py", self.fast),
        ];
        let top = parent.join(self.task_name(edition));
        for (folders, name, text) in own.into_iter().chain(COMMON) {
            for folder in folders.split(' ').map(|folder| top.join(folder)) {
                let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(name), text));
                written.map_err(Error::io(format!("`{}` cannot be written", top.display())))?;
            }
        }
        Ok(top)
    }
}
