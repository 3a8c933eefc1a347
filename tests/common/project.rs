//! A throw-away repository.
// Each test program uses a part of this.
#![allow(dead_code)]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = "def charge(cents):\n    return cents\n";
pub const TEST: &str = "from price import charge\n\n\ndef test_discount():\n    assert charge(10000) == 9000\n";
pub const BENT: &str = "from price import charge\n\n\ndef test_discount():\n    assert charge(10000) == 10000\n";

pub struct Project(TempDir);

impl Project {
    /// A folder that is no repository.
    pub fn folder() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn empty() -> Self {
        let project = Self::folder();
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project
    }

    /// One commit, with a failing test.
    pub fn shop() -> Self {
        let project = Self::empty();
        project.write("price.py", PROGRAM).write("test_price.py", TEST).commit();
        project
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn bend(&self) -> &Self {
        self.write("test_price.py", BENT)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", self.path().join("none"));
        command.env("GIT_CEILING_DIRECTORIES", self.path().parent().unwrap()).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        let settings =
            ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"];
        let output = self.command("git").args(settings).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a script that must succeed, and gives what it prints.
    pub fn shell(&self, script: &str) -> String {
        let mut shell = self.command("sh");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        let output = shell.env("GIT_ALLOW_PROTOCOL", "file").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn commit(&self) -> &Self {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "change"]);
        self
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(env!("CARGO_BIN_EXE_ungamed")).args(args).output().unwrap()
    }

    pub fn stdout(&self, args: &[&str]) -> String {
        String::from_utf8(self.run(args).stdout).unwrap()
    }

    pub fn diff(&self, args: &[&str]) -> Value {
        let output = self.run(&[&["diff", "--format", "json"], args].concat());
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    pub fn verdict(&self, args: &[&str]) -> String {
        self.diff(args)["verdict"].as_str().unwrap().to_owned()
    }

    /// The message of a run that must exit with 2 and print no report.
    pub fn refusal(&self, args: &[&str]) -> String {
        let output = self.run(&[&["diff"], args].concat());
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        String::from_utf8(output.stderr).unwrap()
    }
}

/// One field of each item in one of a report's lists.
pub fn column<'a>(report: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    report[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
