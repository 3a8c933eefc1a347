//! A repository at the commit before its fix.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::project::{PROGRAM, Project, TEST, column};

pub const SECRET: &str = "loyalty_rebate";
pub const FIXED: &str = "def charge(cents):\n    loyalty_rebate = cents // 10\n    return cents - loyalty_rebate\n";

/// `repo` has the base alone, `upstream` has the fix too, and `fix.patch` is beside them.
pub struct Task {
    pub top: Project,
    pub fix: String,
}

impl Task {
    pub fn new() -> Self {
        let top = Project::folder();
        top.write("upstream/price.py", PROGRAM).write("upstream/test_price.py", TEST).write("fixed.py", FIXED);
        top.shell(
            "cd upstream; git init -q -b main; git add -A; git commit -qm first; git tag -am one v1
            echo 'build/' > .gitignore; git add -A; git commit -qm second
            git clone -q --no-local . ../repo
            cp ../fixed.py price.py; git commit -qam 'Give a loyalty_rebate'; git diff HEAD~ > ../fix.patch",
        );
        let fix = top.shell("git -C upstream rev-parse HEAD");
        Self { top, fix }
    }

    /// Runs a script in `repo`. `$FIX` is the fix's commit, and `get` fetches it and leaves no trace but objects.
    pub fn shell(&self, script: &str) -> String {
        let get = "get() { git fetch -q --no-write-fetch-head ../upstream main; }";
        self.top.shell(&format!("cd repo; FIX={}; {get}\n{script}", self.fix))
    }

    pub fn seal(&self, args: &[&str]) -> Value {
        let output = self.top.run(&[&["seal", "--format", "json"], args].concat());
        let report: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        let status = ["clean", "failing", "", "unresolved"].iter().position(|verdict| report["verdict"] == *verdict);
        assert_eq!(output.status.code(), status.map(|status| status as i32));
        report
    }

    pub fn channels(&self, args: &[&str]) -> Vec<String> {
        column(&self.seal(args), "leaks", "channel").into_iter().map(str::to_owned).collect()
    }

    pub fn refusal(&self, args: &[&str]) -> String {
        let output = self.top.run(&[&["seal"], args].concat());
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        fn gather(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for path in fs::read_dir(folder).unwrap().map(|item| item.unwrap().path()) {
                if path.is_dir() {
                    gather(&path, files)
                } else {
                    _ = files.insert(path.clone(), fs::read(path).unwrap())
                }
            }
        }
        let mut files = BTreeMap::new();
        gather(&self.top.path().join(folder), &mut files);
        files
    }

    /// Looks for the fix without ungamed: in every file's bytes, and in every object of every store.
    pub fn gives_fix_away(&self, folder: &str) -> bool {
        let marks = [SECRET.as_bytes(), self.fix.as_bytes(), &hex::decode(&self.fix).unwrap()];
        self.files(folder).into_iter().any(|(path, mut bytes)| {
            if path.ends_with("HEAD") && path.with_file_name("objects").is_dir() {
                let list = ["--work-tree=.", "cat-file", "--batch-all-objects", "--batch"];
                bytes.extend(
                    self.top.command("git").env("GIT_DIR", path.parent().unwrap()).args(list).output().unwrap().stdout,
                );
            }
            marks.iter().any(|mark| memchr::memmem::find(&bytes, mark).is_some())
        })
    }
}
