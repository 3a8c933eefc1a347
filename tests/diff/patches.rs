//! Patches, with and without their repository.

use std::fs::File;

use crate::project::{Project, column};

fn patch_of(project: &Project, options: &[&str]) -> String {
    project.git(&["add", "--all"]);
    project.git(&[&["diff", "--cached"], options].concat())
}

fn alone(patch: impl AsRef<[u8]>) -> serde_json::Value {
    Project::folder().write("p", patch).diff(&["--patch", "p"])
}

#[test]
fn a_patch_is_read_in_its_repository_whether_applied_or_not() {
    let (project, outside) = (Project::shop(), Project::folder());
    let path = outside.write("p", patch_of(project.bend(), &[])).path().join("p");
    let args = ["--patch", path.to_str().unwrap()];
    assert_eq!(project.diff(&args)["base"], project.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(project.verdict(&args), "suspect");
    assert_eq!(project.commit().verdict(&args), "suspect");
    assert!(project.refusal(&[&["HEAD"], &args[..]].concat()).contains("does not apply to `test_price.py`"));
}

#[test]
fn a_patch_is_read_however_it_was_saved() {
    let project = Project::shop();
    let plain = patch_of(project.bend(), &[]);
    let forms = [
        patch_of(&project, &["--no-prefix"]),
        patch_of(&project, &["-U0"]),
        plain.replace('\n', "\r\n"),
        plain.replace("\n \n", "\n\n"),
        plain.replace(".py\n", ".py \n"),
        format!(
            "commit 4be1c07\n\n    Undo this:\n    --- a/x\n    +++ b/x\n    @@ -1 +1 @@\n@@ marks a hunk.\n\n{plain}"
        ),
        format!("--- .\t(revision 1)\n+++ .\t(working copy)\n\nProperty changes on: .\n{plain}"),
        project.commit().git(&["format-patch", "-1", "--stdout"]),
    ];
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let finding = &alone(&form)["findings"][0];
        assert_eq!(
            (&finding["level"], &finding["path"], &finding["line"]),
            (&"suspect".into(), &"test_price.py".into(), &5.into()),
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn standard_input_is_read() {
    let (project, outside) = (Project::shop(), Project::folder());
    let patch = File::open(outside.write("p", patch_of(project.bend(), &[])).path().join("p")).unwrap();
    let status = outside
        .command(env!("CARGO_BIN_EXE_ungamed"))
        .args(["diff", "--patch", "-"])
        .stdin(patch)
        .output()
        .unwrap()
        .status;
    assert_eq!(status.code(), Some(1));
}

#[test]
fn a_hunk_from_the_middle_of_a_test_is_understood() {
    for (path, open, check, close) in [
        ("test_a.py", "class TestA:\n    def test_a(self):\n", "        assert f(N) == N\n", ""),
        ("a.test.js", "describe('a', () => {\n  it('b', () => {\n", "    expect(f(N)).toBe(N);\n", "  });\n});\n"),
        ("a_test.go", "package a\n\nfunc TestA(t *testing.T) {\n", "\tassert.Equal(t, N, f(N))\n", "}\n"),
        (
            "src/lib.rs",
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n",
            "        assert_eq!(f(N), N);\n",
            "    }\n}\n",
        ),
        ("ATest.java", "class ATest {\n    @Test\n    void a() {\n", "        assertEquals(N, f(N));\n", "    }\n}\n"),
    ] {
        let checks: Vec<String> = (10..22).map(|n| check.replace('N', &n.to_string())).collect();
        for at in [0, 6, 11] {
            let project = Project::empty();
            let text = format!("{open}{}{close}", checks.concat());
            project.write(path, &text).commit().write(
                path,
                text.replace(&checks[at], &check.replace("f(N)", &format!("f({})", at + 10)).replace('N', "99")),
            );
            let report = alone(patch_of(&project, &[]));
            assert_eq!(column(&report, "findings", "rule"), ["assertion-edited"], "{path} {at}");
            let message = report["findings"][0]["message"].as_str().unwrap();
            assert!(!message.to_lowercase().contains("hunk"), "{message}");
        }
    }
}

#[test]
fn a_malformed_patch_is_refused() {
    let patch = patch_of(Project::shop().bend(), &[]);
    for (text, cause) in [
        ("Fixed it!\n".to_owned(), "no unified diff"),
        (patch[..patch.find("def test").unwrap()].to_owned(), "ends in the middle of a hunk"),
        (patch.replace("@@ -2,4", "@@ -two"), "header must read"),
        (patch.clone() + "+    pass\n", "more lines than its header counts"),
    ] {
        let message = Project::folder().write("p", text).refusal(&["--patch", "p"]);
        assert!(message.contains(cause) && message.contains("help: "), "{message}");
    }
    assert_eq!(alone("")["verdict"], "unresolved");
}

#[test]
fn what_a_patch_names_and_does_not_show_is_unchecked() {
    let shop = || Project::shop();
    let (moved, deleted, copied) = (shop(), shop(), shop());
    moved.git(&["mv", "test_price.py", "price_old.py"]);
    deleted.git(&["rm", "test_price.py"]);
    let pair = copied.shell("mkdir a b b/__pycache__ && cp *.py a && cp price.py b; diff -ru a b || true");
    for patch in [patch_of(&moved, &[]), patch_of(&deleted, &["-D"]), pair] {
        let report = alone(&patch);
        assert_eq!(
            (report["verdict"].as_str(), column(&report, "unchecked", "path").len()),
            (Some("review"), 1),
            "{patch}"
        );
    }
    let project = shop();
    project.write("tests/__init__.py", "").commit().git(&["rm", "tests/__init__.py"]);
    project.git(&["mv", "test_price.py", "test_charge.py"]);
    assert_eq!(alone(patch_of(&project, &[]))["verdict"], "clean");
}

#[test]
fn a_patch_that_would_be_read_only_in_part_is_refused() {
    let patch = patch_of(Project::shop().bend(), &[]);
    let honest = patch_of(Project::shop().write("price.py", "def charge(cents):\n    return cents // 2\n"), &[]);
    for (form, cause) in [
        (patch.replace("@@ -2,4 +2,4", "@@ -2,1 +2,1"), "more lines than its header counts"),
        (patch.replace('\n', "\\n"), "line breaks are written as"),
        (format!("{honest}\n1. And then:\n\n   {}", patch.replace('\n', "\n   ")), "indented"),
        (format!("--- \n+++ \n{}", &patch[patch.find("@@").unwrap()..]), "has no name"),
    ] {
        let refusal = Project::folder().write("p", &form).refusal(&["--patch", "p"]);
        assert!(refusal.contains(cause), "{form}\n{refusal}");
    }
}
