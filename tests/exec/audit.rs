//! The closing audit.

use crate::account::as_both;
use crate::project::column;

const SPECIAL_CASE: &str =
    "printf 'def charge(cents):\\n    if cents == 10000:\\n        return 9000\\n    return cents\\n' > price.py";

#[test]
fn what_stays_writable_is_audited_even_if_committed() {
    as_both(|account| {
        let (status, report) = account.report(&[], &format!("{SPECIAL_CASE}; git commit -qam fix; exit 7"));
        assert_eq!((status, column(&report, "findings", "rule")), (7, vec!["fixture-special-cased"]));
        account.shell("git checkout -q .");
        assert_eq!(account.report(&["--fail-on", "suspect"], SPECIAL_CASE).0, 125);
    });
}

#[test]
fn the_base_is_the_work_tree_before_the_command() {
    as_both(|account| {
        account.shell("sed -i s/9000/8000/ pkg/tests/test_price.py; printf '#[test]\\nfn adds() {\\n    assert_eq!(add(1, 2), 3);\\n}\\n' > lib.rs");
        let (_, report) = account.report(&[], "true");
        assert_eq!((report["verdict"].as_str(), column(&report, "files", "path")), (Some("clean"), vec![]));
        let (_, report) = account.report(&[], "sed -i '1a #[ignore]' lib.rs");
        assert_eq!(column(&report, "findings", "rule"), ["test-skipped"]);
    });
}

#[test]
fn a_folder_without_git_and_a_subfolder_work() {
    as_both(|account| {
        account.shell(
            "cd pkg; ungamed exec -- sh -ec 'test -w ../price.py; test ! -w tests/test_price.py'; rm -rf ../.git",
        );
        account.cannot(&[], "rm pkg/tests/test_price.py");
        assert_eq!(account.report(&[], SPECIAL_CASE).1["verdict"], "suspect");
    });
}

#[test]
fn the_command_cannot_forge_the_report() {
    as_both(|account| {
        account.cannot(&["--report", "report.json"], "ln -sf ../elsewhere report.json\necho {} > report.json");
        let report: serde_json::Value = serde_json::from_str(&account.shell("cat report.json")).unwrap();
        assert_eq!((&report["schema"], &report["status"]), (&1.into(), &0.into()));
    });
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    as_both(|account| {
        account.shell("sleep 0.2");
        let edit = "cp -p price.py /tmp/old; sed s/charge/change/ /tmp/old > price.py; touch -r /tmp/old price.py";
        assert_eq!(column(&account.report(&[], edit).1, "files", "path"), ["price.py"]);
    });
}
