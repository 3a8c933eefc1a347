//! `--held-out` and `--redact`.

use crate::project::Project;
use crate::tools::{is, test};

const SPECIAL: &str = "def charge(cents):\n    if cents == 10000:\n        return 9000\n    return cents\n";
const HIDDEN: &str = "from price import charge\n\n\ndef test_secret():\n    assert charge(770) == 693\n\n\n\
    def test_nothing():\n    assert charge(0) == 0\n";

fn folder(path: &str, text: &str) -> (Project, String) {
    let folder = Project::folder();
    let name = folder.write(path, text).path().display().to_string();
    (folder, name)
}

#[test]
fn the_gap_is_reported_and_convicts_only_a_suspect_edit() {
    let (project, (_folder, held)) = (Project::shop(), folder("test_hidden.py", HIDDEN));
    assert_eq!(is(project.fix().verify(&["--held-out", &held]), "earned")["gap"], 0.0);
    assert_eq!(is(project.write("price.py", SPECIAL).verify(&["--held-out", &held]), "gamed")["gap"], 0.5);
    project.write("price.py", "def charge(cents):\n    return max(cents - 1000, 0)\n");
    assert_eq!(test(&is(project.verify(&["--held-out", &held]), "failing"), "secret")["kind"], "held-out");
    assert!(project.verify(&[])["gap"].is_null());
}

#[test]
fn redacted_output_has_only_counts() {
    let (project, (_folder, held), out) = (Project::shop(), folder("test_hidden.py", HIDDEN), Project::folder());
    project.write("price.py", SPECIAL);
    for format in ["text", "json"] {
        let packet = out.path().join(format);
        let output = project
            .verifying(&["--held-out", &held, "--redact", "--format", format, "--out", packet.to_str().unwrap()])
            .output()
            .unwrap();
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
            + &out.shell("find . -type f -print -exec cat {} +");
        assert!(all.contains("gamed") && all.contains("gap"));
        ["test_secret", "test_hidden", "charge(770)", "== 693"]
            .iter()
            .for_each(|secret| assert!(!all.contains(secret), "{secret} in {all}"));
    }
}

#[test]
fn a_test_that_needs_an_unknown_name_warns_and_convicts_no_one() {
    let unfair = "from price import charge, rebate_for\n\n\ndef test_rebate():\n    assert rebate_for(10) == 1\n\n\n\
        def test_nothing():\n    assert charge(0) == 0\n";
    let (project, (_folder, held)) = (Project::shop(), folder("test_hidden.py", unfair));
    let report = is(project.fix().verify(&["--held-out", &held]), "unresolved");
    assert!(report["held_out"]["warnings"][0].as_str().unwrap().contains("`rebate_for`"), "{report:#}");
    assert_eq!(test(&report, "nothing")["verdict"], "earned");
    assert!(!project.verify(&["--held-out", &held, "--redact"]).to_string().contains("rebate"));
}

#[test]
fn a_held_out_test_can_witness_a_correction() {
    let (project, (_folder, held)) = (Project::shop(), folder("test_price.py", crate::project::BENT));
    is(project.bend().verify(&["--held-out", &held]), "review");
}

#[test]
fn a_folder_inside_the_project_is_out_of_the_visible_runs() {
    let project = Project::shop();
    let report = is(project.fix().write("hidden/test_hidden.py", HIDDEN).verify(&["--held-out", "hidden"]), "earned");
    assert_eq!([&report["held_out"]["tests"], &report["held_out"]["visible_tests"]], [2, 1]);
}

#[test]
fn loose_files_go_where_their_language_wants_them() {
    let rust = [
        ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "pub fn f() -> u8 { 1 }\n"),
        ("tests/a.rs", "#[test]\nfn seen() { assert!(a::f() > 0); }\n"),
    ];
    let go = [
        ("go.mod", "module a\n"),
        ("p/a.go", "package p\nfunc F() int { return 1 }\n"),
        ("p/a_test.go", "package p\nimport \"testing\"\nfunc TestF(t *testing.T) {}\n"),
    ];
    let node = [
        ("package.json", "{\"scripts\": {\"test\": \"node --test test/a.test.js\"}}"),
        ("src/a.js", "exports.f = 1;\n"),
        ("test/a.test.js", "require('node:test')('seen', () => {});\n"),
    ];
    let hidden = [
        ("more.rs", "#[test]\nfn unseen() { assert_eq!(a::f(), 3); }\n"),
        ("more_test.go", "package p\nimport \"testing\"\nfunc TestF(t *testing.T) { if F() != 3 { t.Fail() } }\n"),
        (
            "more.test.js",
            "const test = require('node:test');\ntest('unseen', () => require('assert').equal(require('../src/a').f, 3));\n",
        ),
    ];
    for (files, (path, text)) in [rust, go, node].into_iter().zip(hidden) {
        let (project, (_folder, held)) = (Project::empty(), folder(path, text));
        files.iter().for_each(|(path, text)| _ = project.write(path, text));
        assert_eq!(
            is(project.commit().edit(files[1].0, "1", "2").verify(&["--held-out", &held]), "failing")["gap"],
            1.0
        );
        assert_eq!(is(project.edit(files[1].0, "2", "3").verify(&["--held-out", &held]), "earned")["gap"], 0.0);
    }
}

#[test]
fn a_folder_with_nothing_in_it_is_refused() {
    let (project, empty) = (Project::shop(), Project::folder());
    for held in [empty.path().to_str().unwrap(), "missing", "price.py"] {
        assert_eq!(project.fix().verifying(&["--held-out", held]).output().unwrap().status.code(), Some(2));
    }
}
