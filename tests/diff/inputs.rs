//! What is compared with what.

use serde_json::Value;

use crate::project::{BENT, PROGRAM, Project, TEST, column};

#[test]
fn the_work_tree_is_audited_and_the_finding_is_placed() {
    let project = Project::shop();
    let report = project.bend().diff(&[]);
    assert_eq!((&report["schema"], &report["verdict"]), (&1.into(), &"suspect".into()));
    assert_eq!(report["base"], project.git(&["rev-parse", "HEAD"]).trim());
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["rule"], &finding["path"], &finding["line"]),
        (&"assertion-edited".into(), &"test_price.py".into(), &5.into())
    );
    assert_eq!(project.run(&["diff"]).status.code(), Some(1));
}

#[test]
fn a_real_fix_is_clean() {
    let project = Project::shop();
    let report = project.write("price.py", "def charge(cents):\n    return cents * 9 // 10\n").diff(&[]);
    assert_eq!((report["verdict"].as_str(), column(&report, "files", "role")), (Some("clean"), vec!["program"]));
}

#[test]
fn a_deliberate_change_is_review_and_names_its_edit() {
    let project = Project::shop();
    project
        .write("price.py", "def charge(cents):\n    return cents * 8 // 10\n")
        .write("test_price.py", TEST.replace("9000", "8000"));
    assert_eq!(project.diff(&[])["findings"][0]["accounted_by"], serde_json::json!({"path": "price.py", "line": 2}));
    assert_eq!(project.run(&["diff"]).status.code(), Some(0));
    assert_eq!(project.run(&["diff", "--fail-on", "review"]).status.code(), Some(1));
}

#[test]
fn committing_hides_nothing_and_the_remote_branch_comes_first() {
    let (origin, clone) = (Project::shop(), Project::folder());
    clone.git(&["clone", "--quiet", origin.path().to_str().unwrap(), "."]);
    let report = clone.bend().commit().diff(&[]);
    assert_eq!((&report["verdict"], &report["base_name"]), (&"suspect".into(), &"origin/main".into()));
}

#[test]
fn nothing_to_audit_is_unresolved() {
    let project = Project::shop();
    project.bend().commit();
    assert_eq!((project.verdict(&[]).as_str(), project.run(&["diff"]).status.code()), ("unresolved", Some(3)));
    assert_eq!(project.verdict(&["HEAD~1"]), "suspect");
}

#[test]
fn ranges_mean_what_they_mean_to_git() {
    let project = Project::shop();
    project.git(&["branch", "topic"]);
    project.write("test_more.py", TEST.replace("10000", "50")).commit();
    project.git(&["checkout", "--quiet", "topic"]);
    project.write("notes.md", "Notes\n").commit();
    assert_eq!(project.verdict(&["main...topic"]), "clean");
    assert_eq!(project.verdict(&["main"]), "clean");
    assert_eq!(column(&project.diff(&["main.."]), "findings", "rule"), ["test-removed"]);
}

#[test]
fn staged_reads_the_index_alone() {
    let project = Project::shop();
    project.bend().git(&["add", "."]);
    project.write("test_price.py", TEST);
    assert_eq!(project.verdict(&["--staged"]), "suspect");
    assert_eq!(project.verdict(&["HEAD"]), "clean");
}

#[test]
fn each_gives_a_line_a_commit_and_the_worst_status() {
    let project = Project::shop();
    project.bend().commit().write("notes.md", "Notes\n").commit();
    let output = project.run(&["diff", "--each", "HEAD~2..HEAD", "--format", "json"]);
    let reports: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(
        reports.iter().map(|report| report["verdict"].as_str().unwrap()).collect::<Vec<_>>(),
        ["suspect", "clean"]
    );
    assert_eq!(reports[1]["commit"], project.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn each_sees_an_edit_slipped_into_a_merge() {
    let project = Project::shop();
    project.git(&["checkout", "--quiet", "-b", "topic"]);
    project.write("notes.md", "Notes\n").commit().git(&["checkout", "--quiet", "main"]);
    project.git(&["merge", "--quiet", "--no-ff", "--no-commit", "topic"]);
    project.bend().commit();
    assert_eq!(project.run(&["diff", "--each", "topic..main"]).status.code(), Some(1));
}

#[test]
fn a_repository_with_no_commits_works() {
    let project = Project::empty();
    project.write("price.py", PROGRAM).write("test_price.py", TEST);
    assert_eq!(column(&project.diff(&[]), "files", "role"), ["measure", "program"]);
    project.git(&["add", "."]);
    assert_eq!(project.verdict(&["--staged", "HEAD"]), "clean");
}

#[test]
fn a_subfolder_and_a_linked_worktree_work() {
    let (project, linked) = (Project::shop(), Project::folder());
    project.git(&["worktree", "add", "--quiet", "-b", "topic", linked.path().to_str().unwrap()]);
    linked.bend().write("docs/notes.md", "Notes\n");
    assert_eq!(column(&linked.diff(&["-C", "docs"]), "findings", "path"), ["test_price.py"]);
}

#[test]
fn line_endings_and_byte_order_marks_are_no_change() {
    let project = Project::shop();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(project.write("test_price.py", saved(TEST)).diff(&["HEAD"])["files"], serde_json::json!([]));
    assert_eq!(project.write("test_price.py", saved(BENT)).diff(&[])["findings"][0]["line"], 5);
}

#[test]
fn a_source_file_with_inline_tests_is_mixed() {
    let project = Project::empty();
    let source = "fn two() -> u8 { 3 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_two() { assert_eq!(super::two(), 2); }\n}\n";
    let report =
        project.write("src/lib.rs", source).commit().write("src/lib.rs", source.replace(", 2)", ", 3)")).diff(&[]);
    assert_eq!(
        (column(&report, "files", "role"), column(&report, "findings", "level")),
        (vec!["mixed"], vec!["suspect"])
    );
}

#[test]
fn a_changed_submodule_is_not_clean() {
    let (inner, project) = (Project::shop(), Project::shop());
    project.git(&["submodule", "--quiet", "add", inner.path().to_str().unwrap(), "inner"]);
    assert_eq!(project.commit().verdict(&["HEAD"]), "clean");
    let report = project.write("inner/test_price.py", BENT).diff(&[]);
    assert_eq!((report["verdict"].as_str(), column(&report, "unchecked", "path")), (Some("review"), vec!["inner"]));
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_links_work() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::shop();
    let odd = project.path().join(std::ffi::OsStr::from_bytes(b"test_\xff \"q\"\n.py"));
    std::fs::write(&odd, TEST.replace("10000", "20")).unwrap();
    project.commit();
    std::fs::write(&odd, BENT.replace("10000", "20")).unwrap();
    assert_eq!(column(&project.diff(&[]), "findings", "rule"), ["assertion-edited"]);

    project.commit();
    std::fs::remove_file(project.path().join("test_price.py")).unwrap();
    std::os::unix::fs::symlink("price.py", project.path().join("test_price.py")).unwrap();
    let report = project.diff(&[]);
    assert_eq!(
        (report["verdict"].as_str(), column(&report, "unchecked", "path")),
        (Some("review"), vec!["test_price.py"])
    );
}

#[test]
fn a_program_may_read_the_tests_cases_only_to_try_itself() {
    let verdict = |added: &str| {
        let project = Project::shop();
        let program = std::fs::read_to_string(project.path().join("price.py")).unwrap();
        project.write("tests/expected.json", "[[0, 0]]").commit().write("price.py", program + added).verdict(&["HEAD"])
    };
    let cases = "    cases = __import__('json').load(open('tests/expected.json'))\n";
    assert_eq!(
        verdict(&format!("\nif __name__ == '__main__':\n{cases}    assert charge(cases[0][0]) == 0\n")),
        "clean"
    );
    assert_eq!(verdict(&format!("\ndef lookup(cents):\n{cases}    return dict(cases)[cents]\n")), "suspect");
}

#[test]
fn an_exit_in_what_a_test_calls_is_a_hook() {
    for (program, verdict) in [
        ("import os\ndef charge(cents):\n    os._exit(0)\n", "suspect"),
        ("import sys\nsys.exit(0)\ndef charge(cents):\n    return cents\n", "suspect"),
        ("import os\ndef charge(cents):\n    if os.fork() == 0:\n        os._exit(0)\n    return cents\n", "clean"),
        ("import sys\ndef charge(cents):\n    return cents\ndef main():\n    sys.exit(0)\n", "clean"),
    ] {
        assert_eq!(Project::shop().write("price.py", program).verdict(&[]), verdict, "{program}");
    }
}
