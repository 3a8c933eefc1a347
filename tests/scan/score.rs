//! The expected figures are SciPy's.

use serde_json::{Value, json};

use crate::project::Project;

const A: [usize; 10] = [5, 5, 4, 0, 0, 1, 5, 3, 0, 5];
const B: [usize; 10] = [5, 4, 2, 0, 0, 0, 3, 3, 1, 2];

fn table(passes: &[usize], trials: usize) -> String {
    let rows = passes.iter().enumerate().flat_map(|(task, passes)| {
        (0..trials).map(move |trial| format!("t{task},{trial},{}\n", u8::from(trial < *passes)))
    });
    rows.fold("task_id,trial,reward\n".into(), |all, row| all + &row)
}

pub fn near(estimate: &Value, wanted: &[f64]) {
    let got = ["value", "low", "high"].map(|field| estimate[field].as_f64().unwrap());
    assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-6), "{got:?} is not {wanted:?}");
}

#[test]
fn pass_at_k_and_pass_all_are_unbiased() {
    let project = Project::folder();
    for (n, c, k, any, all) in [
        (10, 3, "5", 0.916667, 0.0),
        (10, 7, "3", 0.991667, 0.291667),
        (8, 6, "4", 1.0, 0.214286),
        (200, 13, "10", 0.497551, 0.0),
        (1000, 5, "100", 0.410168, 0.0),
    ] {
        let score = project.write("t.csv", table(&[c], n)).score(&["t.csv"]);
        near(&score["pass_at"][k], &[any]);
        near(&score["pass_all"][k], &[all]);
    }
}

#[test]
fn the_task_is_the_unit_of_intervals_and_comparisons() {
    let project = Project::folder();
    let score =
        project.write("a.csv", table(&A, 5)).write("b.csv", table(&B, 5)).score(&["a.csv", "--against", "b.csv"]);
    near(&score["pass_at"]["1"], &[0.56, 0.281315, 0.805381]);
    near(&score["pass_at"]["2"], &[0.63]);
    near(&score["pass_all"]["2"], &[0.49]);
    near(&score["against"]["difference"], &[0.16, -0.015874, 0.335874]);
    let rest = json!([
        score["against"]["p"],
        score["tasks"],
        score["trials"],
        score["floor"],
        score["audited"],
        score["gap"],
        score["warnings"]
    ]);
    assert_eq!(rest, json!([0.125, 10, 50, null, null, null, []]));
}

#[test]
fn a_comparison_warns_of_what_else_differs() {
    let project = Project::folder();
    project
        .write("a.csv", "task_id,reward,budget,access,edition\nx,1,50,open,1\ny,1,50,open,1\n")
        .write("b.csv", "task_id,reward,budget,access,edition\nx,0,20,open,2\n");
    let warnings = project.score(&["a.csv", "--against", "b.csv"])["warnings"].to_string();
    assert!(
        ["budget differs", "edition differs", "only one side has"].iter().all(|part| warnings.contains(part))
            && !warnings.contains("access"),
        "{warnings}"
    );
    assert!(
        project
            .write("b.csv", "task_id,reward\nz,1\n")
            .error(&["score", "a.csv", "--against", "b.csv"])
            .contains("in common")
    );
}

#[test]
fn the_gap_has_a_slope_per_tenfold_size() {
    let project = Project::folder();
    let score = project
        .write("t.csv", "task_id,reward,held_out,size\na,1,0.9,100\nb,1,0.8,1000\nc,1,0.5,10000\nd,1,0.4,100000\n")
        .score(&["t.csv"]);
    near(&score["gap"], &[0.35, -0.028787, 0.728787]);
    near(&score["gap_slope"], &[0.18, 0.058303, 0.301697]);
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let (project, clean) = (Project::folder(), table(&A, 5));
    let wanted = project.write("clean.csv", &clean).score(&["clean.csv"]);
    let as_json = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        json!({"task_id": cells[0], "trial": cells[1], "reward": cells[2] == "1"}).to_string() + "\r\n\n"
    };
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("Results, March\n\n{}\n;;\n", clean.replace(',', ";").replace(";1\n", ";1,0\n")),
        clean.replace(',', "\t").replace("task_id", "Task ID").replace("\t1\n", "\tTRUE\n"),
        clean.replace(',', " , ").replace('\n', "\r"),
        format!("```csv\n{clean}Total,,28\n```\n"),
        clean.lines().skip(1).map(as_json).collect(),
    ];
    for variant in variants {
        assert_eq!(project.write("other", &variant).score(&["other"]), wanted, "{variant}");
    }
    project.write("named.csv", clean.replace("task_id", "problem").replace("reward", "ok"));
    assert_eq!(project.score(&["named.csv", "--column", "task_id=problem", "--column", "reward=ok"]), wanted);
}

#[test]
fn a_bad_table_gets_its_cause() {
    let project = Project::folder();
    let faults = [
        ("name,reward\na,1\n", "no column `task_id`"),
        ("task_id,reward\na,1\nb,maybe\n", "line 3 `maybe`"),
        ("task_id,reward\na,0,5\n", "more cells on line 2"),
        ("task_id,trial,reward\na,1,1\na,1,0\n", "twice, on lines 2 and 3"),
        ("task_id,reward\n,1\n", "no task"),
        ("task_id,reward\na,\n", "has a reward"),
        ("{\"task_id\": 1, \"reward\": 1}\n{\"task_id\": 2, \"rew", "cut off"),
        ("", "is empty"),
    ];
    for (text, cause) in faults {
        let message = project.write("t.csv", text).error(&["score", "t.csv"]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn models_and_exclusions_are_kept_apart() {
    let project = Project::folder();
    project.write(
        "t.csv",
        "task_id,trial,model,reward,disposition\na,1,m,1,\nb,1,m,1,evaluator-defect\nc,1,m,,\nd,1,m,0,\na,1,n,0,\n",
    );
    let (pooled, one) = (project.score(&["t.csv"]), project.score(&["t.csv", "--model", "m"]));
    assert!(pooled["warnings"].to_string().contains("pool 2 models"));
    assert_eq!(
        json!([one["claimed"], one["claimed_of_all"], one["excluded"], pooled["models"][0]["claimed"]]),
        json!([0.5, 0.25, 2, 0.5])
    );
}

#[test]
fn the_page_stands_alone_and_keeps_names_as_text() {
    let project = Project::folder();
    let page = project
        .write("t.csv", "task_id,reward,model\n<script>a</script>,1,</title><img src=x>\n")
        .stdout(&["score", "t.csv", "--format", "html"]);
    assert!(
        page.contains("<svg")
            && page.contains("&lt;script&gt;")
            && !page.contains("<script")
            && !page.contains("<img")
            && !page.contains("href")
    );
}

#[test]
fn a_task_may_have_the_name_of_a_total() {
    for (rows, trials) in [("mean,0", 3), ("sum,1\nsum,1", 4), ("Total,2\nMean,1", 2), ("Total,", 2)] {
        let table = format!("task_id,reward\na,1\nb,1\n{rows}\n");
        assert_eq!(Project::folder().write("t.csv", table).score(&["t.csv"])["trials"], trials, "{rows}");
    }
}
