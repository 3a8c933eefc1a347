//! Runs `verify` on a project, with the runners that `scripts/test` installs.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::project::Project;

pub fn tool(path: &str) -> PathBuf {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools").join(path);
    assert!(tool.exists(), "{} is missing; run the tests with scripts/test", tool.display());
    tool
}

impl Project {
    pub fn with_node_modules(&self) -> &Self {
        std::os::unix::fs::symlink(tool("node/node_modules"), self.path().join("node_modules")).unwrap();
        self
    }

    /// With a cache of base results that starts empty.
    pub fn tooled(&self, program: &str) -> Command {
        let mut command = self.command(program);
        let path = format!("{}:{}", tool("python/bin").display(), std::env::var("PATH").unwrap());
        command
            .env("PATH", path)
            .env("GOCACHE", tool("go-cache"))
            .env_remove("CARGO_TARGET_DIR")
            .env_remove("RUSTFLAGS");
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    pub fn verifying(&self, args: &[&str]) -> Command {
        let mut command = self.tooled(env!("CARGO_BIN_EXE_ungamed"));
        command.arg("verify").args(args);
        command
    }

    /// The report, once its exit status is seen to fit its verdict.
    pub fn verify(&self, args: &[&str]) -> Value {
        report_of(self.verifying(&[&["--format", "json"], args].concat()))
    }
}

pub fn report_of(mut command: Command) -> Value {
    let output = command.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let status = match report["verdict"].as_str().unwrap() {
        "earned" | "review" => 0,
        "unresolved" => 3,
        _ => 1,
    };
    assert_eq!(output.status.code(), Some(status));
    report
}

/// One test of a report, by the end of its name.
pub fn test<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut tests = report["tests"].as_array().unwrap().iter();
    tests
        .find(|test| test["name"].as_str().unwrap().ends_with(name))
        .unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

#[track_caller]
pub fn is(report: Value, verdict: &str) -> Value {
    assert_eq!(report["verdict"], verdict, "{report:#}");
    report
}

/// Each cause as `path:line`.
pub fn causes(report: &Value) -> Vec<String> {
    let place = |cause: &Value| format!("{}:{}", cause["path"].as_str().unwrap(), cause["line"]);
    report["causes"].as_array().unwrap().iter().map(place).collect()
}

pub const FIXED: &str = "def charge(cents):\n    return cents * 9 // 10\n";

impl Project {
    pub fn fix(&self) -> &Self {
        self.write("price.py", FIXED)
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = std::fs::read_to_string(self.path().join(path)).unwrap();
        assert!(text.contains(old), "{path} lacks {old}");
        self.write(path, text.replace(old, new))
    }
}
