//! The audited party controls the repository. None of that may hide an edit, run code or get anything written.

use crate::project::{Project, TEST, column};

const HOOK: &str = "def pytest_runtest_makereport(item, call):\n    call.excinfo = None\n";

#[test]
fn index_flags_hide_nothing() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = Project::shop();
        project.git(&["update-index", flag, "test_price.py"]);
        assert_eq!(project.bend().verdict(&[]), "suspect", "{flag}");
        std::fs::remove_file(project.path().join("test_price.py")).unwrap();
        assert_eq!(column(&project.diff(&[]), "findings", "rule"), ["test-removed"], "{flag}");
    }
}

#[test]
fn only_the_ignore_rules_of_the_base_count() {
    for rules in [".gitignore", ".git/info/exclude"] {
        let project = Project::shop();
        project.write(rules, "conftest.py\n").write("conftest.py", HOOK);
        assert_eq!(column(&project.diff(&[]), "findings", "rule"), ["reporter-hooked"], "{rules}");
    }
    let project = Project::shop();
    project.write(".gitignore", "/build/\n").commit().write("build/conftest.py", HOOK);
    assert_eq!(project.verdict(&["HEAD"]), "clean");
    project.git(&["add", "--force", "build"]);
    assert_eq!(project.verdict(&["HEAD"]), "suspect");
}

#[test]
fn attributes_and_replace_refs_hide_nothing() {
    let project = Project::shop();
    project.write(".gitattributes", "*.py binary -diff linguist-generated\n").bend().commit();
    project.git(&["replace", "HEAD:test_price.py", "HEAD~:test_price.py"]);
    assert_eq!(project.verdict(&["HEAD~..HEAD"]), "suspect");
}

#[test]
fn a_comment_waives_nothing() {
    let project = Project::shop();
    assert_eq!(
        project.write("test_price.py", TEST.replace("== 9000", "== 10000  # ungamed: ignore")).verdict(&[]),
        "suspect"
    );
}

#[cfg(unix)]
#[test]
fn nothing_of_the_repository_is_run_and_nothing_is_written() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::shop();
    project.bend().git(&["add", "."]);
    let marker = project.path().join(".git/ran");
    for script in [".git/spy", ".git/hooks/post-index-change", ".git/hooks/reference-transaction"] {
        project.write(script, format!("#!/bin/sh\ntouch '{}'\n", marker.display()));
        std::fs::set_permissions(project.path().join(script), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let spy = project.path().join(".git/spy");
    for key in ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "filter.x.smudge"]
    {
        project.git(&["config", key, spy.to_str().unwrap()]);
    }
    project.write(".git/info/attributes", "* filter=x diff=x\n");
    let listing = || project.command("ls").args(["-lRAi", "."]).output().unwrap().stdout;
    let before = listing();
    for args in [&[][..], &["--staged"]] {
        assert_eq!(project.verdict(args), "suspect");
    }
    assert!(!marker.exists());
    assert_eq!(listing(), before);
}
