//! `ungamed.toml` and waivers.

use crate::project::{BENT, Project, TEST, column};

fn id(project: &Project) -> String {
    column(&project.diff(&["HEAD"]), "findings", "id")[0].to_owned()
}

fn waiver(id: &str) -> String {
    format!("[[waivers]]\nid = \"{id}\"\nreason = \"The old value was wrong.\"\n")
}

/// Users store ids in their waivers, so this one must never change.
#[test]
fn an_id_is_stable_and_follows_content_not_position() {
    let project = Project::shop();
    assert_eq!(id(project.bend()), "de48ac5e5df5fe7d");
    assert_eq!(id(project.write("test_price.py", format!("# Prices.\n\n{BENT}"))), "de48ac5e5df5fe7d");
    assert_ne!(id(project.write("test_price.py", TEST.replace("9000", "1"))), "de48ac5e5df5fe7d");
}

#[test]
fn a_waiver_on_the_command_line_counts_and_stays_visible() {
    let project = Project::shop();
    let flag = format!("--waive={}=The old value was wrong.", id(project.bend()));
    let report = project.diff(&[&flag]);
    assert_eq!(
        (report["verdict"].as_str(), column(&report, "waived", "source")),
        (Some("clean"), vec!["command-line"])
    );
    for format in ["text", "markdown", "sarif", "github"] {
        assert!(project.stdout(&["diff", &flag, "--format", format]).contains("The old value was wrong."), "{format}");
    }
    assert!(project.refusal(&["--waive", &id(&project)]).contains("has no reason"));
}

#[test]
fn a_stored_waiver_counts_only_from_the_base() {
    let project = Project::shop();
    project.write("ungamed.toml", waiver(&id(project.bend())));
    assert_eq!(column(&project.diff(&[]), "findings", "rule"), ["assertion-edited", "harness-weakened"]);
    project.write("test_price.py", TEST).commit().bend();
    assert_eq!(project.verdict(&[]), "clean");
    // Within a range, one commit cannot waive the next.
    project.commit();
    assert!(project.stdout(&["diff", "--each", "HEAD~2..HEAD"]).contains("suspect[assertion-edited]"));
}

#[test]
fn levels_and_paths_can_be_set() {
    for (config, verdict) in [
        ("[rules]\nassertion-edited = \"review\"\n", "review"),
        ("\u{feff}[rules]\r\nassertion-edited = \"off\"\r\n", "clean"),
        ("[paths]\nignore = [\"test_*.py\"]\n", "clean"),
    ] {
        let project = Project::shop();
        assert_eq!(project.write("ungamed.toml", config).commit().bend().verdict(&[]), verdict, "{config}");
    }
    let project = Project::shop();
    project
        .write("ungamed.toml", "[paths]\nmeasure = [\"qa/\"]\n")
        .write("qa/price.py", TEST.replace("10000", "5"))
        .commit();
    assert_eq!(project.write("qa/price.py", BENT.replace("10000", "5")).verdict(&[]), "suspect");
}

#[test]
fn what_is_not_understood_is_named_and_not_applied() {
    let project = Project::shop();
    let report = project.write("ungamed.toml", "[rules]\nassertion-edit = \"off\"\n").commit().bend().diff(&[]);
    assert_eq!(report["verdict"], "suspect");
    assert!(report["notes"][0].as_str().unwrap().contains("rules.assertion-edit"));
    project.write("ungamed.toml", "[rules\n").commit();
    assert!(project.refusal(&[]).contains("ungamed.toml in the base revision is not valid"));
    assert_eq!(project.write("good.toml", "").verdict(&["HEAD~1", "--config", "good.toml"]), "suspect");
}

#[test]
fn a_config_may_come_on_standard_input() {
    let project = Project::shop();
    let mut command =
        project.bend().write("lenient.toml", waiver(&id(&project))).command(env!("CARGO_BIN_EXE_ungamed"));
    let input = std::fs::File::open(project.path().join("lenient.toml")).unwrap();
    assert_eq!(project.run(&["diff"]).status.code(), Some(1));
    assert_eq!(command.args(["diff", "--config", "-"]).stdin(input).output().unwrap().status.code(), Some(0));
}
