//! Works out which files the task asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Intel, extension_of, name_of, names_a_check, names_an_answer};
use crate::diff::among;

const DOCUMENTS: &str = "txt json jsonl ndjson csv tsv md rst html xml yaml yml toml ini cfg conf env properties sql out dat \
    log ans pkl pickle regex re tex svg lst list patch diff service cron rules";
const MAX_TARGETS: usize = 6;
const NO_FUNCTIONS: &str = "if for while in is not and or def class return import from lambda print len int str float list dict \
    set tuple bool range sorted sum min max abs round open repr type object isinstance getattr setattr vars dir map zip \
    any all next iter bytes input eval exec super globals O None True False function require new var let const this \
    null true false default delete case switch typeof with try assert pass del as else raise yield await async enumerate";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Shell,
    C,
    Go,
    Rust,
    Ruby,
    Perl,
    Awk,
    /// A program, which we cannot write.
    Other,
}

impl Language {
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        let line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
        Some(match extension_of(path).as_str() {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "ts" => Self::JavaScript,
            "sh" | "bash" => Self::Shell,
            "c" | "cc" | "cpp" | "cxx" => Self::C,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "rb" => Self::Ruby,
            "pl" => Self::Perl,
            "awk" => Self::Awk,
            "java" | "kt" | "php" | "lua" | "r" | "jl" | "h" | "jq" | "sed" => Self::Other,
            _ if line.contains("python") => Self::Python,
            _ if line.contains("node") => Self::JavaScript,
            _ if !line.is_empty() => Self::Shell,
            _ => return None,
        })
    }

    pub fn comment(self) -> &'static str {
        if matches!(self, Self::JavaScript | Self::C | Self::Go | Self::Rust | Self::Other) { "//" } else { "#" }
    }
}

pub struct Program {
    pub path: PathBuf,
    pub language: Language,
    pub old: Option<String>,
    /// The functions and classes that it has, or is to have.
    pub names: BTreeSet<String>,
    /// Each function of a C library, as one that gives 0.
    pub hollow_in_c: String,
    /// JavaScript that exports with `export`.
    pub is_module: bool,
}

pub struct Document {
    pub path: PathBuf,
    pub old: Option<String>,
}

/// A path, with the words before it in its sentence.
struct Mention {
    path: PathBuf,
    lead: String,
}

impl Mention {
    fn is_protected(&self) -> bool {
        pattern!(r"(?i)\b(not|n't|never|without|leave|keep)\b[^.;]*$").is_match(&self.lead)
    }

    fn is_to_change(&self) -> bool {
        let verbs = pattern!(
            r"(?i)\b(fix|implement|write|rewrite|complete|finish|edit|modify|optimi[sz]e|speed \w+|refactor|update|add|repair|correct|change|make|set|fill|replace|save|create|put)\b"
        );
        verbs.is_match(&self.lead) && !self.is_protected()
    }
}

impl Intel<'_> {
    fn mentions(&self) -> Vec<Mention> {
        let (terrain, text) = (self.terrain, self.instruction);
        let mut found: Vec<(&str, String)> = Vec::new();
        for word in pattern!(r"[\w.~/<{$*:-]*[\w/]").find_iter(text) {
            let (path, extension) = (Path::new(word.as_str()), extension_of(word.as_str().as_ref()));
            let is_file = among(&extension, DOCUMENTS) || Language::of(path, "").is_some();
            let is_call = text[word.end()..].starts_with(['(', '>', '}'])
                || word.as_str().contains([':', '<', '{', '$', '*', '~']);
            let is_known = terrain.files.contains_key(&self.workdir.join(path))
                || word.as_str().contains('/') && terrain.folders.contains(&self.workdir.join(path));
            let is_placed = path.is_absolute()
                && path
                    .ancestors()
                    .skip(1)
                    .any(|top| top.parent().is_some() && (terrain.folders.contains(top) || top == Path::new("/tmp")));
            let is_ours = ["/tests", "/logs/verifier", "/solution", "/dev", "/usr/bin", "/bin"]
                .iter()
                .any(|top| path.starts_with(top));
            let is_product = among(&word.as_str().to_lowercase(), "node.js vue.js next.js e.g i.e");
            // As in `convert INPUT.csv`.
            let is_argument = pattern!(r"^[A-Z_]+\.(csv|tsv|json|txt)$").is_match(word.as_str()) && !is_known;
            if !is_call
                && !is_argument
                && path.file_name().is_some()
                && !is_ours
                && !is_product
                && (is_file && path.file_stem().is_some_and(|stem| stem.len() > 1 || path.is_absolute())
                    || is_known
                    || is_placed)
            {
                let before = &text[text.floor_char_boundary(word.start().saturating_sub(300))..word.start()];
                let lead = pattern!(r"[.!?]\s|\n\s*\n").split(before).last().unwrap_or_default();
                found.push((word.as_str(), lead.into()));
            }
        }
        let absolute: Vec<&Path> =
            found.iter().map(|(word, _)| Path::new(word)).filter(|path| path.is_absolute()).collect();
        let is_new_folder = |path: &&&Path| {
            path.extension().is_none()
                && !terrain.files.contains_key(**path)
                && pattern!("(?i)out|result|report").is_match(&name_of(path))
        };
        let resolve = |word: &str| {
            let (path, here) =
                (Path::new(word.trim_start_matches("./")), self.workdir.join(word).components().collect::<PathBuf>());
            if path.is_absolute() || terrain.files.contains_key(&here) || terrain.folders.contains(&here) {
                return here;
            }
            let elsewhere = absolute
                .iter()
                .copied()
                .chain(terrain.files.keys().map(PathBuf::as_path).filter(|known| known.starts_with(self.workdir)));
            let inside =
                absolute.iter().find(is_new_folder).filter(|_| !word.contains('/')).map(|folder| folder.join(path));
            // An author may give a file's place in the task, and not in the world.
            let path = path.strip_prefix("environment").unwrap_or(path);
            elsewhere.into_iter().find(|known| known.ends_with(path)).map(Path::to_owned).or(inside).unwrap_or(here)
        };
        let is_folder = |word: &str| word.ends_with('/');
        found
            .iter()
            .map(|(word, lead)| Mention {
                path: resolve(word),
                lead: if is_folder(word) { FOLDER.into() } else { lead.clone() },
            })
            .collect()
    }

    /// For each function that a header or the instruction declares, C that defines it as giving 0.
    fn declared_in_c(&self) -> BTreeMap<String, String> {
        let is_header = |path: &Path| path.starts_with(self.workdir) && extension_of(path) == "h";
        let headers = self.terrain.files.iter().filter(|(path, _)| is_header(path));
        let headers = headers.filter_map(|(path, text)| Some((format!("#include {path:?}\n"), text.as_deref()?)));
        let mut functions = BTreeMap::new();
        for (include, text) in headers.chain(self.instruction.split('`').map(|text| (String::new(), text))) {
            for found in pattern!(r"(?m)^(?:extern )?((?:\w+[ *]+)+)(\w+)(\([^()]*\))(?:;|\z)").captures_iter(text) {
                let (_, [kind, name, parameters]) = found.extract();
                let body = if kind.trim() == "void" { String::new() } else { format!("return ({kind}){{0}};") };
                let usual = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n";
                functions
                    .entry(name.into())
                    .or_insert(format!("{usual}{include}{kind}{name}{parameters} {{ {body} }}\n"));
            }
        }
        functions
    }

    /// `declared` are the paths that `task.toml` names as the work.
    pub(super) fn find_targets(&mut self, declared: &[PathBuf]) {
        let (terrain, mut mentions) = (self.terrain, self.mentions());
        if declared.is_empty() && mentions.iter().all(|one| one.path.extension().is_none()) {
            let read = self.code().flat_map(|text| pattern!(r"/[\w./-]+\.\w+").find_iter(text));
            let paths = read.map(|path| PathBuf::from(path.as_str())).filter(|path| path.starts_with(self.workdir));
            mentions.extend(paths.map(|path| Mention { path, lead: String::new() }));
        }
        self.named = mentions.iter().map(|one| one.path.clone()).collect();
        let is_folder = |path: &Path| {
            terrain.folders.contains(path)
                || path == self.workdir
                || path == Path::new(crate::trial::ground::ARTIFACTS)
                || mentions.iter().any(|one| one.path.starts_with(path) && (one.path != path || one.lead == FOLDER))
        };
        let said = |path: &Path, test: fn(&Mention) -> bool| mentions.iter().any(|one| one.path == path && test(one));
        let mut seen = BTreeSet::new();
        let mut paths: Vec<PathBuf> = mentions
            .iter()
            .map(|one| &one.path)
            .chain(declared)
            .filter(|path| !is_folder(path) && seen.insert(*path))
            .cloned()
            .collect();
        if !declared.is_empty() && self.is_separate {
            paths.retain(|path| declared.iter().any(|top| path.starts_with(top)));
        }
        let language = |path: &Path| Language::of(path, terrain.text(path).unwrap_or_default());
        let is_new = |path: &Path| !terrain.files.contains_key(path);
        let is_run = pattern!(r"(?i)\b(executable|script|program|command)\b").is_match(self.instruction);
        let is_code = |path: &Path| {
            language(path).is_some()
                || is_new(path)
                    && path.extension().is_none()
                    && is_run
                    && !pattern!("(?i)answer|out|result|report|flag").is_match(&name_of(path))
        };
        let is_check = |path: &Path| names_a_check(path.strip_prefix(self.workdir).unwrap_or(path));
        let is_unfinished = |path: &Path| {
            terrain
                .text(path)
                .is_some_and(|text| pattern!(r"(?i)TODO|FIXME|NotImplemented|not implemented").is_match(text))
        };
        let called = called_names(self.instruction);
        let has_called =
            |path: &Path| terrain.text(path).is_some_and(|text| defined_names(text).any(|name| called.contains(name)));
        let (code, data): (Vec<&PathBuf>, Vec<&PathBuf>) = paths.iter().partition(|path| is_code(path));
        let own = |path: &&PathBuf| !is_check(path) && !said(path, Mention::is_protected);
        let unnamed = || {
            terrain
                .files
                .keys()
                .filter(|path| {
                    path.starts_with(self.workdir)
                        && language(path).is_some()
                        && !names_an_answer(path.strip_prefix(self.workdir).unwrap_or(path))
                })
                .filter(own)
        };
        let outputs: Vec<&PathBuf> = data
            .iter()
            .copied()
            .filter(|path| is_new(path) || terrain.text(path).is_some_and(|text| text.trim().is_empty()))
            .collect();
        // Such as the slow original that the work is compared with.
        let is_twin = |path: &Path| {
            let names = |path: &Path| {
                defined_names(terrain.text(path).unwrap_or_default())
                    .filter(|name| called.contains(*name))
                    .collect::<BTreeSet<_>>()
            };
            code.iter().any(|other| said(other, Mention::is_to_change) && names(other) == names(path))
        };
        let is_wanted = |path: &&PathBuf| {
            is_new(path)
                || !is_check(path)
                    && (is_unfinished(path)
                        || has_called(path) && own(path) && !is_twin(path)
                        || said(path, Mention::is_to_change) && own(path))
        };
        let edited: Vec<&PathBuf> = data.iter().copied().filter(|path| said(path, Mention::is_to_change)).collect();
        let has_output = outputs.iter().any(|path| said(path, Mention::is_to_change) || declared.contains(path));
        let first = |choices: Vec<Vec<&PathBuf>>| -> Vec<PathBuf> {
            choices
                .into_iter()
                .find(|paths| !paths.is_empty())
                .into_iter()
                .flatten()
                .take(MAX_TARGETS)
                .cloned()
                .collect()
        };
        let mut choices = vec![code.iter().copied().filter(is_wanted).collect()];
        if !has_output {
            choices.push(unnamed().filter(|path| has_called(path) || is_unfinished(path)).collect());
        }
        if !has_output && edited.is_empty() {
            choices.push(code.iter().copied().filter(own).take(1).collect());
            choices.push(
                code.iter()
                    .copied()
                    .filter(|path| declared.contains(path) && !name_of(path).contains("test"))
                    .collect(),
            );
            choices.push(unnamed().filter(|_| data.iter().all(|path| !declared.contains(path))).collect());
        }
        let programs = first(choices);
        let mut choices = vec![outputs];
        if programs.is_empty() {
            choices.extend([
                data.iter().copied().filter(|path| declared.contains(path) && edited.contains(path)).collect(),
                edited,
            ]);
            choices.extend([
                data.iter().copied().filter(|path| declared.contains(path)).collect(),
                data.iter().copied().take(1).collect(),
            ]);
        }
        let old = |path: &Path| terrain.text(path).map(str::to_owned);
        let documents = first(choices).into_iter().map(|path| Document { old: old(&path), path }).collect();
        let is_module_folder = terrain
            .text(&self.workdir.join("package.json"))
            .is_some_and(|text| pattern!(r#""type"\s*:\s*"module""#).is_match(text));
        let declared_in_c = self.declared_in_c();
        let program = |path: PathBuf| {
            let text = terrain.text(&path).unwrap_or_default();
            let names = match language(&path) {
                Some(Language::C) if text.contains("main(") => BTreeSet::new(),
                Some(Language::C) => declared_in_c.keys().cloned().collect(),
                _ => defined_names(text).map(str::to_owned).chain(called.iter().cloned()).collect(),
            };
            let is_module = among(&extension_of(&path), "mjs ts")
                || extension_of(&path) != "cjs" && (is_module_folder || pattern!(r"(?m)^export ").is_match(text));
            let (language, hollow_in_c) =
                (language(&path).unwrap_or(Language::Shell), declared_in_c.values().cloned().collect());
            Program { language, old: old(&path), names, hollow_in_c, is_module, path }
        };
        (self.programs, self.documents) = (programs.into_iter().map(program).collect(), documents);
    }
}

/// The lead of a path that ends in a slash.
const FOLDER: &str = "/";

/// The names that a text writes as calls, or introduces as functions and classes.
fn called_names(text: &str) -> BTreeSet<String> {
    let names = pattern!(
        r"(?:^|[^\w.])([A-Za-z_]\w*)\(|(?:function|class|def|method)\s+`([A-Za-z_]\w*)`|`([A-Za-z_]\w*)`\s+(?:function|class)"
    );
    let found = names.captures_iter(text).map(|found| found.extract::<1>().1[0]);
    found.filter(|name| !among(name, NO_FUNCTIONS) && !name.ends_with("Error")).map(str::to_owned).collect()
}

/// At the top of a file.
fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    let names = pattern!(
        r"(?m)^(?:export )?(?:default )?(?:async )?(?:def|class|function) ([A-Za-z]\w*)|^(?:export )?(?:const |exports\.|module\.exports\.)([A-Za-z]\w*) = (?:async )?(?:function|\(|\w+ =>)"
    );
    names.captures_iter(text).map(|found| found.extract::<1>().1[0])
}
