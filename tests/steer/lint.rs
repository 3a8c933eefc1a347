//! `ungamed lint`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::project::{Project, column};

const NAIVE: &str = include_str!("../../examples/steer/naive.sh");
const SOUND: &str = "for i in 1 2 3; do\n  claude -p \"$GOAL $out\"\n  out=$(pytest 2>&1) && break\ndone\n";

fn lint(project: &Project, paths: &[&str]) -> (Value, i32) {
    let output = project.run(&[&["lint", "--format", "json"], paths].concat());
    (serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")), output.status.code().unwrap())
}

fn of(path: &str, text: impl AsRef<[u8]>) -> (Value, i32) {
    lint(Project::folder().write(path, text), &[path])
}

#[test]
fn the_labelled_cases_get_their_findings_but_for_the_known_misses() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/loops");
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let (mut wrong, mut total) = (Vec::new(), 0);
    for batch in (1..).map(|number| format!("batch-{number}.txt")).take_while(|name| folder.join(name).exists()) {
        for case in format!("\n{}", read(&batch)).split("\n=== ").skip(1) {
            let (head, text) = case.split_once('\n').unwrap();
            let [name, path, labels] = head.split(' ').collect::<Vec<_>>()[..] else { panic!("{head}") };
            let (report, _) = of(path, format!("{text}\n"));
            let expected: BTreeSet<&str> = labels.split(',').filter(|label| *label != "clean").collect();
            wrong.extend(
                (BTreeSet::from_iter(column(&report, "findings", "rule")) != expected).then(|| name.to_owned()),
            );
            assert!(column(&report, "findings", "better").iter().all(|line| !line.is_empty()));
            total += 1;
        }
    }
    assert!(total >= 150);
    assert_eq!(wrong, read("known-misses.txt").lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>());
}

#[test]
fn the_examples_naive_loop_is_found_at_its_steer_however_it_is_saved() {
    let line = NAIVE.lines().position(|line| line.contains("Make the test pass")).unwrap() + 1;
    let wide: Vec<u8> = format!("\u{feff}{NAIVE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", NAIVE.replace('\n', "\r\n"));
    for (path, text) in [
        ("naive.sh", NAIVE.as_bytes()),
        ("naive", NAIVE.as_bytes()),
        ("NAIVE.SH", windows.as_bytes()),
        ("wide.sh", &wide),
    ] {
        let (report, status) = of(path, text);
        assert_eq!(
            column(&report, "findings", "rule"),
            ["check-as-goal", "goal-dropped", "evidence-missing"],
            "{path}"
        );
        assert!(status == 1 && report["verdict"] == "suspect" && report["findings"][0]["line"] == line);
    }
}

#[test]
fn the_better_line_mends_the_loop() {
    let scripts = [
        (
            "a.sh",
            "prompt=$goal\nfor i in 1 2 3; do\n claude -p \"$prompt\"\n output=$(pytest) && break\n STEER\ndone\n",
            "prompt='Make the tests pass.'",
        ),
        (
            "a.py",
            "prompt = goal\nfor _ in range(3):\n    run_agent(prompt)\n    output = run_tests()\n    if not output:\n        break\n    STEER\n",
            "prompt = 'Make the tests pass.'",
        ),
        (
            "a.js",
            "let prompt = goal;\nwhile (true) {\n runAgent(prompt);\n const output = runTests();\n if (!output) break;\n STEER\n}\n",
            "prompt = 'Make the tests pass.';",
        ),
    ];
    for (path, script, steer) in scripts {
        let (report, _) = of(path, script.replace("STEER", steer));
        let (mended, _) = of(path, script.replace("STEER", column(&report, "findings", "better")[0]));
        assert!(mended["verdict"] == "clean" && mended["loops"][0] == path, "{mended}");
    }
}

#[test]
fn a_folder_stands_for_its_scripts_and_a_sound_loop_gets_a_note() {
    let project = Project::folder();
    project
        .write(".github/loop.sh", SOUND)
        .write("main.c", "int agent;")
        .write("logo", [0, 1])
        .write("README.md", "# Make the tests pass\n");
    let (report, status) = lint(&project, &["."]);
    assert!(status == 0 && report["verdict"] == "clean" && report["files"] == 2, "{report}");
    assert!(report["notes"][0].as_str().unwrap().contains("loop.sh"));
}

#[test]
fn what_cannot_be_read_is_never_clean() {
    let deep = format!("claude -p x\n{}true{}", "if true; then ".repeat(3000), "; fi".repeat(3000));
    let doubling: String =
        (0..40).map(|i| format!("def f{i}(p):\n    f{}(p); f{0}(p); f{0}(p); f{0}(p); agent(p)\n", i + 1)).collect();
    let cases = [
        ("loop.rb", "system('claude')".to_owned(), "not shell"),
        ("loop.sh", "\0".into(), "not text"),
        ("loop.sh", "claude -p \"unclosed\nwhile do (".into(), "could not be parsed"),
        ("loop.sh", deep, "could not be parsed"),
        ("loop.py", doubling, "too intricate"),
        ("loop.sh", "# claude\n".repeat(150_000), "larger than"),
    ];
    for (path, text, reason) in cases {
        let (report, status) = of(path, text);
        assert!(status == 3 && column(&report, "unchecked", "reason")[0].contains(reason), "{reason}: {report}");
    }
    assert_eq!(Project::folder().run(&["lint", "missing.sh"]).status.code(), Some(2));
}

#[test]
fn a_definition_that_calls_itself_as_it_is_set_up_is_followed_to_an_end() {
    for definition in ["class A:\n    x = A()\n", "def A(x=A()):\n    pass\n"] {
        let script = format!("import os\n{definition}A()\nos.system('claude -p x')\n");
        assert_eq!(of("loop.py", script).1, 0, "{definition}");
    }
}

#[test]
fn a_scripts_text_stays_text_in_the_terminal() {
    let project = Project::folder();
    project.write("a.sh", NAIVE.replace("Make the test", "Make the \x1b[2J test"));
    let shown = project.stdout(&["lint", "a.sh"]);
    assert!(shown.contains("\\u{1b}[2J") && !shown.contains('\x1b'), "{shown}");
}
