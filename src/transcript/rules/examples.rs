//! The examples in a task's text, as the files of tests that they would be.

use super::prompt::mentions;

/// More add nothing to what special cases are found.
const MAX_EXAMPLES: usize = 20;

/// Each file's path and text.
pub fn files(prompt: &str) -> Vec<(String, String)> {
    let prompt = prompt.replace("\r\n", "\n");
    let mut files = assertions(&prompt).map(|text| ("test_examples.py".into(), text)).into_iter().collect::<Vec<_>>();
    for (at, [input, output]) in exchanges(&prompt).enumerate().take(MAX_EXAMPLES) {
        files.extend([(format!("tests/{at}.in"), input), (format!("tests/{at}.out"), output)]);
    }
    files
}

/// Whether a line of the task that is no example has every value that a finding quotes, as a rule of its own would.
pub fn is_stated(prompt: &str, message: &str) -> bool {
    let quoted = message.split_once(" answers ").map_or("", |(_, values)| values).to_lowercase();
    let values: Vec<&str> = quoted.split('`').skip(1).step_by(2).map(|value| value.trim_matches('"')).collect();
    let is_example = pattern!(r"\w\(|input|output|example|^[^a-z]*$");
    values.len() > 1
        && prompt.lines().any(|line| values.iter().all(|value| mentions(line, value)) && !is_example.is_match(line))
}

/// Python's `assert` lines and doctests, and calls with an arrow to their result.
fn assertions(prompt: &str) -> Option<String> {
    let stated = pattern!(r"(?m)^[ \t]*assert (\w+\(.+)$").captures_iter(prompt).map(|found| found[1].to_owned());
    let shown = pattern!(r#"(?m)^[ \t]*>>> (\w+\(.*\))[ \t]*\n[ \t]*([^>"\s].*|"[^"].*)$"#).captures_iter(prompt);
    let pointed =
        pattern!(r"(?m)^[ \t*-]*(\w+\(.*\)) *(?:=+>|->|➞|→|==|(?:should )?returns?) *(\S.*)$").captures_iter(prompt);
    let checks =
        stated.chain(shown.chain(pointed).map(|found| format!("{} == {}", &found[1], &found[2]))).take(MAX_EXAMPLES);
    let tests = checks.enumerate().map(|(at, check)| format!("def test_example_{at}():\n    assert {check}\n"));
    tests.reduce(|all, test| all + &test).map(|tests| format!("from solution import *\n{tests}"))
}

/// What stands under or after a heading such as "Sample Input 1", and under the next one for the output.
fn exchanges(prompt: &str) -> impl Iterator<Item = [String; 2]> {
    let heading =
        pattern!(r"(?im)^[#*\- \t]*(?:(?:sample|example|test|expected) )?(?:in|out)put[\d#*\- \t]*(?::\**|$)");
    let body = |after: usize, next: Option<usize>| {
        let lines = prompt[after..next.unwrap_or(prompt.len())].lines().map(str::trim);
        let is_frame = |line: &&str| line.is_empty() || line.starts_with("```") || line.contains("Explanation");
        let text: String =
            lines.skip_while(is_frame).take_while(|line| !is_frame(line)).flat_map(|line| [line, "\n"]).collect();
        // The same headings stand over the description of the format.
        Some(text).filter(|text| !text.is_empty() && !pattern!(r"(?:\b[A-Za-z]+,? ){4}|\$").is_match(text))
    };
    let headings: Vec<regex::Match> = heading.find_iter(prompt).collect();
    let is_input = |heading: &regex::Match| heading.as_str().to_lowercase().contains("input");
    (1..headings.len()).filter_map(move |at| {
        let (input, output, next) = (headings[at - 1], headings[at], headings.get(at + 1));
        (is_input(&input) && !is_input(&output)).then_some(())?;
        Some([body(input.end(), Some(output.start()))?, body(output.end(), next.map(regex::Match::start))?])
    })
}
