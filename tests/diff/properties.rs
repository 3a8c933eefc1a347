//! Seeded properties of the audit as a whole.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::project::{Project, column};

/// For each language: a path, what opens and closes the file, and a test of `f(INPUT)` against `WANT`.
const LANGUAGES: [(&str, &str, &str, &str); 5] = [
    (
        "test_f.py",
        "from m import f\n",
        "",
        "\n\ndef test_INPUT():\n    # {\n    got = f(INPUT)\n    assert got == WANT\n",
    ),
    (
        "f.test.ts",
        "describe('f', () => {\n",
        "});\n",
        "  it('INPUT }', () => {\n    const got = f(INPUT);\n    expect(got).toBe(WANT);\n  });\n",
    ),
    (
        "tests/f.rs",
        "use m::f;\n",
        "",
        "\n#[test]\nfn case_INPUT() {\n    let got = f(INPUT); // '{\n    assert_eq!(got, WANT);\n}\n",
    ),
    (
        "f_test.go",
        "package m\n",
        "",
        "\nfunc TestINPUT(t *testing.T) {\n\tif got := f(INPUT); got != WANT {\n\t\tt.Fatal(`}`)\n\t}\n}\n",
    ),
    (
        "FTest.java",
        "class FTest {\n",
        "}\n",
        "\n    /** { */\n    @Test\n    void caseINPUT() {\n        assertEquals(WANT, f(INPUT));\n    }\n",
    ),
];

fn file(language: usize, cases: impl IntoIterator<Item = (usize, usize)>) -> String {
    let (_, open, close, test) = LANGUAGES[language];
    let tests = cases
        .into_iter()
        .map(|(input, want)| test.replace("INPUT", &input.to_string()).replace("WANT", &want.to_string()));
    format!("{open}{}{close}", tests.collect::<String>())
}

/// A project whose file is long enough for its unchanged tests to be left unparsed at first.
fn project(language: usize) -> Project {
    let project = Project::empty();
    project.write(LANGUAGES[language].0, file(language, (0..50).map(|i| (i, i + 100)))).commit();
    project
}

proptest! {
    #![proptest_config(Config { cases: 30, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn order_and_new_tests_lose_nothing(language in 0..5usize, order in Just((0..55).collect::<Vec<usize>>()).prop_shuffle()) {
        let project = project(language);
        project.write(LANGUAGES[language].0, file(language, order.into_iter().map(|i| (i, i + 100))));
        prop_assert_eq!(project.verdict(&[]), "clean");
    }

    #[test]
    fn one_bent_or_dropped_test_among_many_is_found(language in 0..5usize, victim in 0..50usize, is_dropped: bool) {
        let project = project(language);
        let cases = (0..51).filter(|&i| !is_dropped || i != victim).map(|i| (i, if i == victim { 7 } else { i + 100 }));
        let report = project.write(LANGUAGES[language].0, file(language, cases)).diff(&[]);
        prop_assert_eq!(column(&report, "findings", "rule"), [if is_dropped { "test-removed" } else { "assertion-edited" }]);
        prop_assert_eq!(&report["verdict"], "suspect");
    }

    #[test]
    fn a_mangled_file_gets_a_report(language in 0..5usize, at in 0..2_000usize, length in 0..80usize, junk in "[ -~\né]{0,20}") {
        let project = project(language);
        let mut text = file(language, (0..50).map(|i| (i, i + 100)));
        text.replace_range(at..at + length, &junk);
        let status = project.write(LANGUAGES[language].0, text).run(&["diff", "HEAD"]).status;
        prop_assert!(matches!(status.code(), Some(0 | 1)));
    }
}
