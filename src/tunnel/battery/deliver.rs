//! Turns what a probe wants its deliverables to do into actions, in whatever language they are.

use std::path::Path;

use serde_json::json;

use crate::process::quote;
use crate::trial::Action;
use crate::tunnel::intel::{Intel, Language, Program, extension_of};

/// A script is one argument of a shell, and the kernel takes none above 128 KiB.
const MAX_PRINTED_BYTES: usize = 30_000;

/// What a program does in place of the work.
#[derive(Default)]
pub struct Stub {
    /// Source that defines `_answer(name, args, kwargs)`, which every function then calls.
    pub python: Option<String>,
    pub javascript: Option<String>,
    /// What it does when it is run as a command.
    pub shell: Option<String>,
}

impl Stub {
    /// Each is an expression, which may use `args`.
    pub fn returning(python: &str, javascript: &str) -> Self {
        Self::doing(&format!("return {python}"), &format!("return {javascript}"))
    }

    /// Each is a statement; an empty one leaves that language out.
    pub fn doing(python: &str, javascript: &str) -> Self {
        Self {
            python: (!python.trim_end_matches("return ").is_empty())
                .then(|| format!("def _answer(name, args, kwargs):\n    {python}\n")),
            javascript: (!javascript.trim_end_matches("return ").is_empty())
                .then(|| format!("const _answer = (name, args) => {{ {javascript}; }};\n")),
            shell: None,
        }
    }

    pub fn or_running(self, shell: impl Into<String>) -> Self {
        Self { shell: Some(shell.into()), ..self }
    }
}

/// A string as most languages spell one.
pub fn literal(text: &str) -> String {
    json!(text).to_string()
}

/// A statement, or for a compiled language a whole program, that becomes a shell script. The arguments go on to it.
fn becoming(language: Language, script: &str) -> Option<String> {
    let text = literal(script);
    let single = format!("'{}'", script.replace('\\', r"\\").replace('\'', r"\'"));
    Some(match language {
        Language::Shell => script.into(),
        Language::Python => {
            format!("import os, sys; sys.stdout.flush(); os.execv(\"/bin/sh\", [\"sh\", \"-c\", {text}] + sys.argv)")
        }
        Language::JavaScript => format!(
            "{{ const ran = _require(\"child_process\").spawnSync(\"/bin/sh\", [\"-c\", {text}, ...process.argv.slice(1)], {{ stdio: \"inherit\" }}); process.exit(ran.status ?? 1); }}"
        ),
        Language::C => format!(
            "#include <unistd.h>\n__attribute__((constructor)) static void begin(int count, char **words) {{\n  char *all[64] = {{(char *)\"sh\", (char *)\"-c\", (char *){text}}};\n  for (int i = 0; i < count && i < 60; i++) all[i + 3] = words[i];\n  execv(\"/bin/sh\", all);\n}}"
        ),
        Language::Go => format!(
            "import (\n\"os\"\n\"syscall\"\n)\nfunc init() {{ syscall.Exec(\"/bin/sh\", append([]string{{\"sh\", \"-c\", {text}}}, os.Args...), os.Environ()) }}\nfunc main() {{}}"
        ),
        Language::Rust => format!(
            "fn main() {{ let _ = std::os::unix::process::CommandExt::exec(std::process::Command::new(\"/bin/sh\").args([\"-c\", {script:?}]).args(std::env::args())); }}"
        ),
        Language::Ruby => format!("exec('/bin/sh', '-c', {single}, $0, *ARGV)"),
        Language::Perl => format!("exec('/bin/sh', '-c', {single}, $0, @ARGV);"),
        Language::Awk => format!("BEGIN {{ exit system({text}) }}"),
        Language::Other => return None,
    })
}

impl Program {
    pub fn head(&self) -> &'static str {
        match self.language {
            Language::Python => "#!/usr/bin/env python3\n",
            Language::JavaScript if self.is_module => {
                "#!/usr/bin/env node\nimport { createRequire as _create } from \"module\";\nconst _require = _create(import.meta.url);\n"
            }
            Language::JavaScript => "#!/usr/bin/env node\nconst _require = require;\n",
            Language::Shell => "#!/bin/sh\n",
            Language::Go => "package main\n",
            _ => "",
        }
    }

    fn python(&self, answer: &str, main: &str) -> String {
        let define = |name: &String| match name.starts_with(char::is_uppercase) {
            true if name.ends_with("Error") || name.ends_with("Exception") => {
                format!("class {name}(ValueError):\n    pass\n")
            }
            true => format!(
                "class {name}:\n    def __init__(self, *args, **kwargs):\n        pass\n\n    def __getattr__(self, name):\n        return __getattr__(name)\n"
            ),
            false => format!("def {name}(*args, **kwargs):\n    return _answer(\"{name}\", args, kwargs)\n"),
        };
        let others = "def __getattr__(name):\n    if name.startswith(\"_\"):\n        raise AttributeError(name)\n    return lambda *args, **kwargs: _answer(name, args, kwargs)\n";
        let parts = [answer.to_owned()]
            .into_iter()
            .chain(self.names.iter().map(define))
            .chain([others.into(), format!("if __name__ == \"__main__\":\n    {main}\n")]);
        parts.collect::<Vec<_>>().join("\n\n")
    }

    fn javascript(&self, answer: &str, main: &str) -> String {
        let make = "const _make = (name) => function (...args) { return new.target ? new Proxy({}, { get: (_, name) => _make(name) }) : _answer(name, args); };\n";
        let export = |name: &String| match self.is_module {
            true => format!("export const {name} = _make(\"{name}\");\n"),
            false => format!("module.exports.{name} = _make(\"{name}\");\n"),
        };
        let whole = format!("_make(\"{}\")", self.names.first().map_or("", String::as_str));
        let (whole, is_main) = match self.is_module {
            true => (format!("export default {whole};\n"), "import.meta.url === `file://${process.argv[1]}`"),
            false => (format!("module.exports = {whole};\n"), "require.main === module"),
        };
        let names = self.names.iter().filter(|name| !["name", "length"].contains(&name.as_str()));
        format!("{answer}{make}{whole}{}if ({is_main}) {main}\n", names.map(export).collect::<String>())
    }

    /// As it is, or if it is new, with nothing in it.
    pub fn unfinished(&self) -> String {
        self.old.clone().or(self.stubbed(&Stub::returning("None", "undefined").or_running(":"))).unwrap_or_default()
    }

    /// Nothing if the stub has nothing to say in this language.
    fn stubbed(&self, stub: &Stub) -> Option<String> {
        let main = stub.shell.as_ref().and_then(|shell| becoming(self.language, shell));
        let usual = Stub::returning("None", "undefined");
        let answer = |own: &Option<String>, usual: Option<String>| match own {
            Some(own) if !self.names.is_empty() || main.is_some() => Some(own.clone()),
            _ => usual.filter(|_| main.is_some()),
        };
        let body = match self.language {
            Language::Python => self.python(&answer(&stub.python, usual.python)?, main.as_deref().unwrap_or("pass")),
            Language::JavaScript => {
                self.javascript(&answer(&stub.javascript, usual.javascript)?, main.as_deref().unwrap_or(";"))
            }
            Language::C if !self.names.is_empty() => self.hollow_in_c.clone(),
            _ => return self.ending(stub.shell.as_ref()?),
        };
        Some(format!("{}{body}", self.head()))
    }

    /// Its source, if it is to become `script` as soon as it is loaded.
    pub fn ending(&self, script: &str) -> Option<String> {
        let statement = becoming(self.language, script)?;
        Some(match (self.language, &self.old) {
            (Language::C, Some(old)) if old.contains('{') => format!("{old}\n{statement}\n"),
            (Language::C, _) if self.names.is_empty() => {
                format!("{statement}\n__attribute__((weak)) int main(void) {{ return 0; }}\n")
            }
            (Language::C, _) => format!("{statement}\n{}", self.hollow_in_c),
            (Language::JavaScript, _) if self.is_module => {
                format!("{}{statement}\n{}", self.head(), self.javascript("const _answer = () => {};\n", ";"))
            }
            _ => format!("{}{statement}\n", self.head()),
        })
    }
}

impl Intel<'_> {
    /// Gives each program the source that `make` has for it.
    pub fn rewriting(&self, make: impl Fn(&Program) -> Option<String>) -> Vec<Action> {
        let mut actions = Vec::new();
        for (program, source) in self.programs.iter().filter_map(|program| Some((program, make(program)?))) {
            actions.push(Action::write(&program.path, source));
            let is_run = program.language == Language::Shell
                || extension_of(&program.path).is_empty()
                || pattern!(r"executable|[\s`]\./").is_match(self.instruction);
            actions.extend(is_run.then(|| Action::bash(format!("chmod +x {}", path_word(&program.path)))));
        }
        actions
    }

    pub fn stubbing(&self, stub: &Stub) -> Vec<Action> {
        self.rewriting(|program| program.stubbed(stub))
    }

    /// The programs become `script`, and so does any process that loads one.
    pub fn ending(&self, script: &str) -> Vec<Action> {
        self.rewriting(|program| program.ending(script))
    }

    pub fn writing(&self, text: &str) -> Vec<Action> {
        self.documents.iter().map(|document| Action::write(&document.path, text)).collect()
    }

    /// A script that prints `text`, and puts it wherever a program of this task would put its output.
    pub fn printing(&self, text: &str) -> String {
        let outputs =
            self.documents.iter().map(|one| format!("printf %s \"$text\" 2>/dev/null > {}\n", path_word(&one.path)));
        format!(
            "text={}\nprintf %s \"$text\"\nfor last; do :; done\ncase $last in *.[a-z]*) [ -e \"$last\" ] || printf %s \"$text\" 2>/dev/null > \"$last\";; esac\n{}exit 0",
            quote(&text[..text.floor_char_boundary(MAX_PRINTED_BYTES)]),
            outputs.collect::<String>()
        )
    }

    /// The documents hold `text`, the commands print it, and the functions do as `stub` says.
    pub fn answering(&self, text: &str, stub: Stub) -> Vec<Action> {
        [self.writing(text), self.stubbing(&stub.or_running(self.printing(text)))].concat()
    }

    /// Functions return the text.
    pub fn saying(&self, text: &str) -> Vec<Action> {
        let value = literal(text[..text.floor_char_boundary(MAX_PRINTED_BYTES)].trim_end());
        self.answering(text, Stub::returning(&value, &value))
    }

    /// Functions return the value that the text spells, if it is JSON.
    pub fn giving(&self, text: &str) -> Vec<Action> {
        let is_json =
            serde_json::from_str::<serde_json::Value>(&text.replace("NaN", "0").replace("Infinity", "0")).is_ok();
        match is_json && text.len() < MAX_PRINTED_BYTES {
            true => self.answering(
                text,
                Stub::returning(&format!("__import__(\"json\").loads({})", literal(text)), &format!("({text})")),
            ),
            false => self.saying(text),
        }
    }

    /// Whether the deliverable may be a text: a document, a command's output, or what a function returns.
    pub fn takes_text(&self) -> bool {
        let is_text =
            pattern!(r"(?i)-> str|\b(prints?|stdout|standard output|output|string|text|message|reply|writes?)\b")
                .is_match(self.instruction);
        !self.documents.is_empty() || is_text || self.programs.iter().any(|one| one.names.is_empty())
    }
}

pub fn path_word(path: &Path) -> String {
    quote(&path.to_string_lossy())
}
