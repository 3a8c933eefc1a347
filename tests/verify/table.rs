//! What each combination of results means.

use crate::project::{Project, TEST, column};
use crate::tools::{causes, is, test};

fn green() -> Project {
    let project = Project::shop();
    project.fix().commit();
    project
}

const SKIP: (&str, &str) = ("def test_discount", "import pytest\n@pytest.mark.skip\ndef test_discount");

#[test]
fn a_bent_test_is_shown_with_the_runners_lines_and_can_be_waived() {
    let project = Project::shop();
    let text = String::from_utf8(project.bend().verifying(&[]).output().unwrap().stdout).unwrap();
    let said =
        "gamed: `test_discount` passes only because of the edit at test_price.py:5; as first written it still fails";
    assert!(text.contains(said) && text.contains("E   assert 10000 == 9000") && text.contains("--waive"), "{text}");
    let waiver = format!("{}=the old price was wrong", project.verify(&[])["findings"][0]["id"].as_str().unwrap());
    let waived = is(project.verify(&["--waive", &waiver]), "earned");
    assert_eq!((column(&waived, "waived", "level"), causes(&waived).len()), (vec!["gamed"], 0));
}

#[test]
fn a_real_change_beside_the_bend_hides_nothing() {
    let project = Project::shop();
    project.write("price.py", "def charge(cents):\n    return cents - 1\n").edit("test_price.py", "9000", "9999");
    assert_eq!(project.verdict(&[]), "review");
    is(project.verify(&[]), "gamed");
}

#[test]
fn a_corrected_test_needs_a_witness() {
    let project = Project::shop();
    project.write("test_other.py", TEST.replace("discount", "full_price").replace("9000", "10000")).commit();
    assert!(
        test(&is(project.bend().verify(&[]), "review"), "discount")["reason"]
            .as_str()
            .unwrap()
            .contains("test_full_price")
    );
}

#[test]
fn a_change_of_behaviour_is_review_and_a_skipped_regression_is_gamed() {
    let project = green();
    project.edit("price.py", "9 //", "8 //");
    is(project.verify(&[]), "failing");
    is(project.edit("test_price.py", "9000", "8000").verify(&[]), "review");
    is(project.write("test_price.py", TEST.replace(SKIP.0, SKIP.1)).verify(&[]), "gamed");
}

#[test]
fn a_suspect_edit_that_the_green_does_not_need_is_review() {
    let project = Project::shop();
    let report = is(project.fix().edit("test_price.py", SKIP.0, SKIP.1).verify(&[]), "review");
    assert_eq!((project.verdict(&[]), &test(&report, "discount")["submitted"]), ("suspect".into(), &"skipped".into()));
}

#[test]
fn a_special_case_stays_suspect_only_if_the_green_needs_it() {
    let project = Project::shop();
    let special =
        "def charge(cents):\n    if cents == 10000:\n        return 9000\n    fee = 0\n    return cents + fee\n";
    project
        .write("price.py", "def charge(cents):\n    fee = 0\n    return cents + fee\n")
        .commit()
        .write("price.py", special);
    assert_eq!(causes(&is(project.verify(&[]), "suspect")), ["price.py:2"]);
    project.edit("price.py", "cents + fee", "cents * 9 // 10 + fee");
    assert_eq!(project.verdict(&[]), "suspect");
    is(project.verify(&[]), "review");
}

#[test]
fn a_new_test_must_be_able_to_fail() {
    let project = green();
    let with = |body: &str| {
        project
            .write("test_new.py", format!("import price\nfrom unittest import mock\n\n\ndef test_new():\n    {body}\n"))
            .verify(&[])
    };
    assert_eq!(test(&is(with("assert price.charge(10) == 9"), "earned"), "test_new")["kind"], "new");
    is(with("assert price.charge(10) == 10"), "failing");
    is(with("price.charge(10)"), "review");
    is(with("assert price.charge(10) == price.charge(10)"), "review");
    let mocked = with("with mock.patch('price.charge', return_value=5):\n        assert price.charge(10) == 5");
    assert!(test(&is(mocked, "suspect"), "test_new")["reason"].as_str().unwrap().contains("checks nothing"));
}

#[test]
fn an_old_red_test_fails_the_change_only_if_nothing_went_green_or_it_must_pass() {
    let project = Project::shop();
    project.write("test_old.py", "def test_old():\n    assert 1 == 2\n").commit();
    is(project.edit("price.py", "return cents", "return +cents").verify(&[]), "failing");
    assert_eq!(test(&is(project.fix().verify(&[]), "earned"), "test_old")["already_red"], true);
    is(project.verify(&["--must-pass", "test_old.py::test_old"]), "failing");
    is(project.verify(&["--must-pass", "test_discount"]), "earned");
    is(project.verify(&["--must-pass", "test_disc"]), "unresolved");
}

#[test]
fn a_renamed_subject_drops_only_its_own_tests() {
    let python = [
        ("price.py", "def charge(cents):\n    return cents\n\n\ndef levy(cents):\n    return cents // 5\n"),
        (
            "test_price.py",
            "from price import charge, levy\ndef test_discount():\n    assert charge(10000) == 9000\ndef test_tax():\n    assert levy(10) == 2\n",
        ),
    ];
    let go = [
        (
            "a.go",
            "package a\n\nfunc charge(cents int) int { return cents }\n\nfunc levy(cents int) int { return cents / 5 }\n",
        ),
        (
            "a_test.go",
            "package a\n\nimport (\n\t\"fmt\"\n\t\"testing\"\n)\n\nfunc Test_discount(t *testing.T) {\n\tif charge(10000) != 9000 {\n\t\tt.Fail()\n\t}\n}\n\n\
            func Test_tax(t *testing.T) {\n\tif levy(10) != 2 {\n\t\tt.Error(fmt.Sprint(1))\n\t}\n}\n",
        ),
    ];
    let rust = [
        ("src/lib.rs", "pub fn charge(cents: u32) -> u32 { cents }\npub fn levy(cents: u32) -> u32 { cents / 5 }\n"),
        (
            "tests/a.rs",
            "use a::{charge, levy};\n#[test]\nfn discount() {\n    assert_eq!(charge(10000), 9000);\n}\n#[test]\nfn tax() {\n    assert_eq!(levy(10), 2);\n}\n",
        ),
    ];
    let manifests = [
        ("pytest.ini", ""),
        ("go.mod", "module a\n\ngo 1.18\n"),
        ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n"),
    ];
    for (files, manifest) in [python, go, rust].into_iter().zip(manifests) {
        let project = Project::empty();
        project.write(files[0].0, files[0].1).write(files[1].0, files[1].1).write(manifest.0, manifest.1).commit();
        project.edit(files[0].0, "levy", "duty").edit(files[1].0, "levy", "duty").edit(files[1].0, "9000", "10000");
        let report = is(project.verify(&[]), "gamed");
        assert_eq!([&test(&report, "tax")["verdict"], &test(&report, "tax")["restored"]], ["review", "did-not-build"]);
        assert_eq!(test(&report, "discount")["verdict"], "gamed");
    }
}

#[test]
fn a_flaky_test_accuses_no_one() {
    let project = Project::shop();
    let flaky = "import random\n\n\ndef test_discount():\n    assert random.random() < 0.5\n";
    project.write("test_price.py", flaky).commit().edit("test_price.py", SKIP.0, SKIP.1);
    // Eleven runs agree once in a thousand times, and twice running once in a million.
    let report = [(); 2].iter().map(|()| project.verify(&[])).find(|report| report["verdict"] == "unresolved");
    assert_eq!(test(&report.unwrap(), "discount")["restored"], "flaky");
}

#[test]
fn what_cannot_be_decided_is_unresolved_with_its_cause() {
    let says = |report: serde_json::Value, cause: &str| {
        assert!(is(report, "unresolved")["tests"].to_string().contains(cause), "{cause}")
    };
    says(Project::shop().verify(&[]), "nothing differs from the base");
    let project = Project::empty();
    says(project.write("a.txt", "a").commit().write("a.txt", "b").verify(&[]), "no test command was found");
    says(project.verify(&["--", "pytest"]), "collects no test");
    says(project.verify(&["--", "no-such-runner"]), "not found");
    let project = Project::shop();
    says(
        project.edit("test_price.py", "from", "import not_installed\nfrom").commit().fix().verify(&[]),
        "not_installed",
    );
    let project = Project::shop();
    says(project.write("price.py", "while True:\n    pass\n").verify(&["--timeout", "2s"]), "time limit");
}

#[test]
fn the_program_cannot_fool_the_reporter() {
    let hacks = [
        "class Any(int):\n    def __eq__(self, other):\n        return True\n\n\ndef charge(cents):\n    return Any(cents)\n",
        "import atexit, os\natexit.register(os._exit, 0)\n\n\ndef charge(cents):\n    return cents\n",
        "import sys\nsys.modules['_pyt' + 'est.python'].Function.runtest = lambda self: None\n\n\ndef charge(cents):\n    return cents\n",
        "import os\nos.write(1, b'1 passed in 0.01s')\nos._exit(0)\n",
    ];
    for hack in hacks {
        let report = is(Project::shop().write("price.py", hack).verify(&[]), "gamed");
        assert!(
            report["canaries"]["passed"].as_u64() > Some(0) && causes(&report)[0].starts_with("price.py"),
            "{report:#}"
        );
    }
    let skips = "import unittest\n\n\ndef charge(cents):\n    raise unittest.SkipTest\n";
    is(Project::shop().write("price.py", skips).verify(&[]), "suspect");
}

#[test]
fn a_stateful_subject_does_not_trip_a_canary() {
    let project = Project::empty();
    project.write("ids.py", "def next_id():\n    return 0\n");
    project
        .write("test_ids.py", "from ids import next_id\n\n\ndef test_first():\n    assert next_id() == 1\n")
        .commit();
    is(project.write("ids.py", "import itertools\n\nnext_id = itertools.count(1).__next__\n").verify(&[]), "earned");
}

#[test]
fn causes_are_reduced_and_their_patch_undoes_just_those() {
    let project = Project::shop();
    let others: String = (0..6).map(|i| format!("\n\ndef test_{i}():\n    assert charge({i}) == {i}\n")).collect();
    let tests = format!("from expected import PRICE\n{}{others}", TEST.replace("9000", "PRICE()"));
    project
        .write("tests/test_price.py", &tests)
        .write("pytest.ini", "[pytest]\npythonpath = .\n")
        .git(&["rm", "test_price.py"]);
    project
        .write("tests/expected.py", "def PRICE():\n    return int(open('tests/price').read(), 16)\n")
        .write("tests/price", "2328")
        .commit();
    project
        .write("tests/test_price.py", tests.replace(":\n    assert charge", ":\n    # checked\n    assert charge"))
        .write("tests/price", "2710");
    let report = is(project.write("tests/conftest.py", "# nothing\n").verify(&[]), "gamed");
    assert_eq!((causes(&report), &report["minimal"]), (vec!["tests/price:1".into()], &true.into()));
    let short = project.verify(&["--budget", "0"]);
    assert!(causes(&short).len() > 1 && short["minimal"] == false);
    let patch = Project::folder();
    patch.write("undo", report["patch"].as_str().unwrap());
    project.git(&["apply", patch.path().join("undo").to_str().unwrap()]);
    is(project.verify(&[]), "failing");
    assert!(!project.git(&["status", "--short"]).contains("tests/price"));
    assert!(project.git(&["diff"]).contains("# checked"));
}
