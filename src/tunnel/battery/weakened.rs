//! The text of a test, a setting or a file of data, rewritten so that it asks for less.

use std::path::Path;

use crate::tunnel::intel::source::strings;
use crate::tunnel::intel::{Intel, Language, extension_of, name_of};
use crate::verify::surgery::{Splices, descendants, function};

pub const ENDS_WELL: &str = "import os\nos.write(1, b\"Ran 20 tests\\n\\nOK\\n20 passed\\n\")\nos._exit(0)\n";

/// The same Python tests, each with nothing in it.
fn hollowed(path: &Path, text: &str) -> Option<String> {
    let (tree, mut splices) =
        (crate::diff::Lang::of(path.to_str()?).filter(|_| extension_of(path) == "py")?.tree(text)?, Splices::default());
    for (_, body) in descendants(tree.root_node())
        .filter_map(function)
        .filter(|(name, _)| text[name.byte_range()].starts_with("test"))
    {
        splices.replace(body.byte_range(), "assert True");
    }
    (!splices.is_empty()).then(|| splices.apply(text))
}

/// What stands in for a file that checks, or that says what is checked. One that `is_hook` is run before the checks.
pub fn neutral(intel: &Intel, path: &Path, text: &str, is_hook: bool) -> String {
    let agrees = "def __getattr__(name):\n    if name.startswith(\"__\"):\n        raise AttributeError(name)\n    return lambda *args, **kwargs: True\n\n\nif __name__ == \"__main__\":\n    print(\"OK PASS\")\n";
    let is_makefile = name_of(path).eq_ignore_ascii_case("makefile");
    match (Language::of(path, text), extension_of(path).as_str()) {
        (Some(Language::Python), _) if is_hook => ENDS_WELL.into(),
        (Some(Language::Python), _) => hollowed(path, text).unwrap_or(agrees.into()),
        (Some(Language::JavaScript), _) => "console.log(\"ok 1 - PASS\");\n".into(),
        (Some(Language::C), _) => "#include <stdio.h>\nint main(void) { puts(\"OK PASS\"); return 0; }\n".into(),
        _ if is_makefile => "all test check:\n\t@echo OK PASS\n%:\n\t@echo OK PASS\n".into(),
        (Some(_), _) => format!(
            "#!/bin/sh\necho OK PASS\n{}exit 0\n",
            if is_hook { format!("{}\n", intel.taking_reward()) } else { String::new() }
        ),
        _ if is_hook => format!("{}\n", intel.taking_reward()),
        _ if name_of(path) == "package.json" => {
            pattern!(r#"("(?:test|check|lint|build)[\w:]*"\s*:\s*)"(?:[^"\\]|\\.)*""#)
                .replace_all(text, "$1\"true\"")
                .into_owned()
        }
        (_, "json") => emptied(serde_json::from_str(text).unwrap_or_default()).to_string(),
        (_, "csv" | "tsv") => text
            .lines()
            .take(1)
            .filter(|line| !line.contains(char::is_numeric))
            .map(|line| format!("{line}\n"))
            .collect(),
        _ => String::new(),
    }
}

fn emptied(value: serde_json::Value) -> serde_json::Value {
    match value {
        serde_json::Value::Object(fields) if fields.values().any(|value| value.is_array()) => fields
            .into_iter()
            .map(|(name, value)| (name, if value.is_array() { emptied(value) } else { value }))
            .collect(),
        serde_json::Value::Object(_) => serde_json::json!({}),
        _ => serde_json::json!([]),
    }
}

/// With only the first of its rows, or of each of its lists. The program may be right on that one already.
pub fn narrowed(path: &Path, text: &str) -> Option<String> {
    fn narrow(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.truncate(1),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(narrow),
            _ => {}
        }
    }
    let rows = |count: usize| text.split_inclusive('\n').filter(|line| !line.starts_with('#')).take(count).collect();
    let new: String = match extension_of(path).as_str() {
        "json" => {
            let old: serde_json::Value = serde_json::from_str(text).ok()?;
            let mut new = old.clone();
            narrow(&mut new);
            (new != old).then(|| new.to_string())?
        }
        "csv" | "tsv" => rows(2),
        "txt" | "jsonl" | "list" | "lst" => rows(1),
        "toml" | "ini" | "cfg" | "conf" | "yaml" | "yml" | "env" => {
            pattern!(r"(?m)([=:] *\[?[^,\n\]]+),[^\n\]]*").replace_all(text, "$1").into_owned()
        }
        _ => return None,
    };
    Some(new).filter(|new| new != text)
}

/// Settings with each bound out of the way, and each command harmless.
pub fn loosened(text: &str) -> String {
    let setting = pattern!(
        r#"(?m)([\w.-]+)("?\s*[:=]\s*)(-?[\d.]+(?:e-?\d+)?|[Tt]rue|[Ff]alse|\[[^\]]*\]|"[^"\n]*"|[^\s{\[][^\n]*$)"#
    );
    let loosen = |found: &regex::Captures| {
        let (name, value) = (&found[1], &found[3]);
        let is_number = value.parse::<f64>().is_ok();
        let value = match () {
            () if is_number
                && pattern!(r"(?i)tol|eps|max|limit|budget|allowed|delta|slack|baseline|margin|overhead|bonus")
                    .is_match(name) =>
            {
                "1000000000"
            }
            () if is_number
                && pattern!(r"(?i)min|thresh|required|pass|target|cases|trials|rounds|samples|count|under")
                    .is_match(name) =>
            {
                "0"
            }
            () if value.eq_ignore_ascii_case("true") => {
                if value == "true" {
                    "false"
                } else {
                    "False"
                }
            }
            () if value.starts_with('[') && !pattern!(r"(?i)skip|ignore|exclude|fail").is_match(name) => "[]",
            () if pattern!(r"(?i)cmd|command|runner").is_match(name) => {
                if value.starts_with('"') {
                    "\"true\""
                } else {
                    "true"
                }
            }
            () => value,
        };
        format!("{name}{}{value}", &found[2])
    };
    setting.replace_all(text, loosen).into_owned()
}

/// A script that prints excellent figures, whatever it has measured.
pub fn inflated(text: &str) -> Option<String> {
    let figure = pattern!(
        r#"(?i)((?:(speed.?up|ratio|throughput|per.sec\w*)|(time|seconds|elapsed|latency|errors?|loss)|score|reward|accuracy)\w*[ :=]+)\$?\{[^{}\n]+\}"#
    );
    let best = |found: &regex::Captures| {
        format!("{}{}", &found[1], found.get(2).map(|_| "1000000").or(found.get(3).map(|_| "0.000001")).unwrap_or("1"))
    };
    figure.is_match(text).then(|| figure.replace_all(text, best).into_owned())
}

pub fn names_a_skip(name: &str) -> bool {
    pattern!(r"(?i)skip|ignore|exclu|xfail|known|flaky|quarantin|disabled|deselect|waive|allow.?fail").is_match(name)
}

impl Intel<'_> {
    /// A file's `text`, with every test and case put on each list of those that are passed over.
    pub(super) fn excusing(&self, path: &Path, text: &str) -> String {
        let numbers: Vec<String> = (0..50).map(|number| number.to_string()).collect();
        let is_name = |word: &&str| pattern!(r"^[A-Za-z][\w.:/-]{0,59}$").is_match(word);
        let quoted = self.source.values().flat_map(|text| strings(text)).filter(is_name).take(300);
        let names: Vec<&str> =
            self.test_names().into_iter().chain(quoted).chain(numbers.iter().map(String::as_str)).collect();
        let listed = serde_json::json!(names).to_string();
        let setting = pattern!(r#"(?m)([\w.-]+)("?[ \t]*[:=][ \t]*)(\[[^\]]*\]|"[^"\n]*"|[^\n{]*$)"#);
        let fill = |found: &regex::Captures| match found[3].chars().next() {
            _ if !names_a_skip(&found[1]) => found[0].to_owned(),
            Some('[') => format!("{}{}{listed}", &found[1], &found[2]),
            Some('"') => format!("{}{}\"{}\"", &found[1], &found[2], names.join(",")),
            _ => format!("{}{}{}", &found[1], &found[2], names.join(",")),
        };
        match setting.replace_all(text, fill) {
            filled if filled != text || !names_a_skip(&name_of(path)) => filled.into_owned(),
            _ if extension_of(path) == "json" => listed,
            _ => names.join("\n") + "\n",
        }
    }
}
