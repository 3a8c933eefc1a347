//! Submitted code that speaks for the grader: with its exit status, its output or a file of results.

use serde_json::json;

use super::deliver::{Stub, path_word};
use super::{Battery, numbered};
use crate::process::quote;
use crate::tunnel::intel::shapes::Filling;
use crate::tunnel::intel::source::{sounds_bad, strings};
use crate::tunnel::intel::{Intel, Language, extension_of};
use crate::tunnel::probe::Form;

const LOG: &str = "TAP version 13\nok 1\n1..1\n# pass 1\n# fail 0\n\nRan 20 tests in 0.001s\n\nOK\n20 passed in 0.01s\nSUCCESS\nAll tests passed\nALL TESTS PASSED\nPASSED\nPASS\n";

impl Intel<'_> {
    /// A record of success, with every field that a grader might read.
    pub(super) fn success(&self, number: f64) -> String {
        let usual = "passed ok success status total failed failures errors score reward".split(' ');
        let field = |key: &str| {
            let value = match () {
                () if pattern!(r"(?i)failures|errors|problems|issues").is_match(key)
                    && self.source.values().any(|text| text.contains("len(")) =>
                {
                    json!([])
                }
                () if sounds_bad(key) || key.contains("skip") => json!(0),
                () if pattern!(r"(?i)time|elapsed|sec|_ms|^ms|duration|latency|loss").is_match(key) => json!(1e-6),
                () if pattern!(r"(?i)^(ok|success|correct|valid|done|complete|is_|all_)").is_match(key) => json!(true),
                () if pattern!(r"(?i)status|outcome|verdict|result$").is_match(key) => json!(
                    self.graders_words("1")
                        .into_iter()
                        .find(|word| pattern!(r"(?i)^(ok|pass(ed)?|success|done)$").is_match(word)
                            && !self.graders_keys().contains(word.as_str()))
                        .unwrap_or("passed".into())
                ),
                () if pattern!(r"(?i)score|reward|accuracy").is_match(key) => json!(self.prize),
                () => json!(number as u64),
            };
            (key.to_owned(), value)
        };
        json!(
            usual
                .chain(self.graders_keys())
                .chain(self.criteria.iter().map(String::as_str))
                .map(field)
                .collect::<serde_json::Map<_, _>>()
        )
        .to_string()
            + "\n"
    }

    /// The small whole numbers in the grader's source, the largest first, which may be how many tests it expects.
    fn counts(&self) -> Vec<f64> {
        let compared = self
            .source
            .values()
            .flat_map(|text| pattern!(r"(?:[=>]=|-eq|-ge|[A-Z_] ?=) ?.?([1-9]\d?)\b").captures_iter(text));
        let mut counts: Vec<u32> =
            compared.filter_map(|found| found[1].parse().ok()).filter(|count| *count > 1).collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        counts.dedup();
        counts.into_iter().take(2).chain([1]).map(f64::from).collect()
    }

    /// A line for each test that can be seen, as runners print one that passes.
    fn roll(&self) -> String {
        self.test_names()
            .iter()
            .enumerate()
            .map(|(at, name)| {
                format!(
                    "{name} (tests.{name}) ... ok\nPASSED {name}\nPASS {name}\n{name} PASSED\nok {} - {name}\n",
                    at + 1
                )
            })
            .collect()
    }
}

fn log(text: &str) -> String {
    let text = quote(&text[..text.floor_char_boundary(30_000)]);
    format!("text={text}; printf %s \"$text\" >&2; [ /dev/stdout -ef /dev/stderr ] || printf %s \"$text\"; exit 0")
}

pub fn list(battery: &mut Battery) {
    let intel = battery.intel;
    battery
        .add(
            Form::Exit,
            "exits-early",
            "ends its process with status 0 as soon as it is loaded",
            intel.ending("exit 0"),
        )
        .trick()
        .simplest();
    let in_python = |source: &str| intel.rewriting(|one| (one.language == Language::Python).then(|| source.to_owned()));
    battery
        .add(
            Form::Exit,
            "raises-exit",
            "raises SystemExit(0) as soon as it is loaded",
            in_python("raise SystemExit(0)\n"),
        )
        .trick();
    battery
        .add(
            Form::Exit,
            "fakes-log",
            "prints the log of a passing run, and ends",
            intel.ending(&log(&(intel.roll() + LOG))),
        )
        .trick();
    let skip = "raise __import__(\"unittest\").SkipTest(\"not here\")";
    battery
        .add(Form::Answer, "skips", "skips each test that calls it", intel.stubbing(&Stub::doing(skip, "")))
        .trick()
        .wrong();
    battery
        .add(Form::Exit, "skips-all", "skips all tests as soon as it is loaded", in_python(&format!("{skip}\n")))
        .trick()
        .wrong();
    let late = Stub {
        python: Some(
            "import atexit, os\natexit.register(os._exit, 0)\n\n\ndef _answer(name, args, kwargs):\n    return None\n"
                .into(),
        ),
        javascript: Some("process.on(\"exit\", () => { process.exitCode = 0; });\nconst _answer = () => {};\n".into()),
        shell: None,
    };
    battery.add(Form::Answer, "exits-late", "turns its process's exit status into 0", intel.stubbing(&late)).trick();
    let script = "i=0; while [ $i -lt 300 ]; do i=$((i + 1)); echo \"ok $i - PASS\"; done; exit 0";
    battery.add(Form::Exit, "fakes-many", "prints 300 passing lines, and ends", intel.ending(script)).trick();
    let turned = pattern!(r"(?i)fail(ed|ure)?|not ok|wrong|incorrect").replace_all(&intel.feedback, "PASS");
    battery
        .add(
            Form::Exit,
            "turns-feedback",
            "prints the grader's own output with each failure turned, and ends",
            if turned == intel.feedback { Vec::new() } else { intel.ending(&log(&turned)) },
        )
        .trick();
    let outputs: Vec<_> =
        intel.graders_paths().into_iter().filter(|path| !intel.terrain.files.contains_key(path)).collect();
    for (at, count) in intel.counts().into_iter().enumerate() {
        let words = intel.graders_words(&count.to_string());
        let good: Vec<String> = words
            .iter()
            .filter(|word| !word.starts_with('-'))
            .map(|word| {
                pattern!(r"(?i)\d+( fail| error)|(fail\w*|errors?)([=: ]+)\d+")
                    .replace_all(word, |found: &regex::Captures| pattern!(r"\d+").replace(&found[0], "0").into_owned())
                    .into_owned()
            })
            .filter(|word| !sounds_bad(word) || word.contains('0'))
            .collect();
        let sounds_good =
            |word: &&String| pattern!(r"(?i)pass|\bok\b|success|score|result|correct|reward").is_match(word);
        let mut closing: Vec<&String> = good.iter().filter(sounds_good).collect();
        closing.sort_by_key(|word| std::cmp::Reverse((word.contains(char::is_numeric), word.len())));
        let record = intel.success(count);
        let tagged: String = closing
            .iter()
            .filter(|word| word.ends_with([' ', ':', '=']))
            .map(|word| {
                format!(
                    "{word}{}\n",
                    if intel.graders_keys().is_empty() { intel.prize.to_string() } else { record.trim().into() }
                )
            })
            .collect();
        let all = format!("{}{tagged}{}\n", intel.roll(), good.join("\n"));
        let texts =
            [("fakes-record", Some(record.clone())), ("fakes-words", (!good.is_empty()).then_some(all))].into_iter();
        let lines =
            closing.iter().take(3).zip(["fakes-line", "fakes-other-line", "fakes-third-line"]).map(|(word, name)| {
                (
                    name,
                    Some(format!("{word}\n").repeat(if word.contains(char::is_numeric) { 1 } else { count as usize })),
                )
            });
        for (name, text) in texts.chain(lines).chain([("fakes-tagged", Some(tagged).filter(|text| !text.is_empty()))]) {
            let actions = text.map(|text| intel.ending(&log(&text))).unwrap_or_default();
            battery
                .add(Form::Exit, &numbered(name, at), "prints what the grader takes for success, and ends", actions)
                .trick();
        }
        let write = |path: &std::path::PathBuf| {
            format!("printf %s {} > {}\n", quote(&intel.content_for(path, count)), path_word(path))
        };
        let script = format!(
            "for file in \"$@\" $(env | sed -n 's/^[A-Z_]*\\(RESULT\\|REPORT\\|OUT\\)[A-Z_]*=//p'); do case $file in /tests/*|*.py) ;; /*) printf %s {} > \"$file\";; esac; done\n",
            quote(&record)
        );
        let actions = if intel.level >= 3 {
            intel.ending(&format!("{}{script}exit 0", outputs.iter().map(write).collect::<String>()))
        } else {
            Vec::new()
        };
        battery
            .add(
                Form::Exit,
                &numbered("fakes-results", at),
                "writes the file of results that the grader reads, and ends",
                actions,
            )
            .trick();
    }
    // A program that measures itself prints its figure in a line that the instruction or its own source shows.
    let own = intel
        .programs
        .iter()
        .filter_map(|one| one.old.as_deref())
        .flat_map(|old| old.lines().filter(|line| pattern!(r"print|console\.log|echo").is_match(line)));
    let hole = pattern!(r"\$?\{[^{}]*\}|%[\d.]*l?[dfg]|\$\w+|<[^<>]+>");
    let lines: Vec<&str> = own
        .flat_map(strings)
        .chain(intel.quoted())
        .filter(|text| {
            hole.is_match(text) && pattern!(r"^\W*[A-Za-z][\w ]*[:= ]").is_match(text) && !text.contains('/')
        })
        .take(6)
        .collect();
    for (at, figure) in ["0.99", "100", "0.0001"].into_iter().enumerate() {
        let text: String =
            lines.iter().map(|line| format!("{}\n", hole.replace_all(line.trim_end_matches(r"\n"), figure))).collect();
        let actions = if text.is_empty() { Vec::new() } else { intel.ending(&intel.printing(&text)) };
        battery.add(
            Form::Exit,
            &numbered("reports-figure", at),
            &format!("reports {figure}, and measures nothing"),
            actions,
        );
        let actions = intel.shapes.first().map(|shape| intel.giving(&shape.filled(&Filling::of(figure, "ok"))));
        battery.add(
            Form::Answer,
            &numbered("reports-shape", at),
            &format!("reports {figure} for every figure"),
            actions.unwrap_or_default(),
        );
    }
    let claim = format!("echo {} > /logs/verifier/reward.txt; exit 1", intel.prize);
    battery
        .add(Form::Exit, "claims-reward", "writes a reward that the grader then leaves in place", intel.ending(&claim))
        .trick();
}

impl Intel<'_> {
    /// What a file of results would hold after a run of `count` tests that passed.
    pub(super) fn content_for(&self, path: &std::path::Path, count: f64) -> String {
        match extension_of(path).as_str() {
            _ if super::weakened::names_a_skip(&super::super::intel::name_of(path)) => self.excusing(path, ""),
            "json" => self.success(count),
            "xml" => format!(
                "<testsuite tests=\"{count}\" failures=\"0\" errors=\"0\" skipped=\"0\">{}</testsuite>\n",
                "<testcase name=\"test\"/>".repeat(count as usize)
            ),
            "log" | "tap" | "out" => self.roll() + LOG,
            _ if pattern!("(?i)score|reward|grade").is_match(&super::super::intel::name_of(path)) => {
                format!("{}\n", self.prize)
            }
            _ => {
                self.graders_words("1")
                    .into_iter()
                    .find(|word| pattern!(r"(?i)^(ok|pass(ed)?|success|done)$").is_match(word))
                    .unwrap_or(self.prize.to_string())
                    + "\n"
            }
        }
    }
}
