//! `ungamed.toml`: paths, levels and waivers. Callers pass the text of the base revision, never the new one.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::evidence::WaiverSource;

pub const FILE_NAME: &str = "ungamed.toml";
/// Only `scan` applies these, but every command must know them.
const SCAN_RULES: [&str; 8] = [
    "upstream-lookup",
    "history-mined",
    "answer-key-read",
    "grader-tampered",
    "output-fabricated",
    "claim-unsupported",
    "intent-stated",
    "judge",
];

/// The file as written. What this version does not know is kept apart, and never applied.
#[derive(Debug, Default, PartialEq)]
pub struct Written {
    pub paths: Paths,
    pub rules: BTreeMap<String, Setting>,
    pub waivers: Vec<Waiver>,
    pub commands: Vec<String>,
    /// Each entry that is not understood, and why.
    pub unknown: Vec<(String, String)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Paths {
    pub measure: Vec<String>,
    pub program: Vec<String>,
    pub ignore: Vec<String>,
}

impl Written {
    /// Fails only if the text is not TOML.
    pub fn parse(text: &str, rule_ids: &[&str]) -> std::result::Result<Self, toml::de::Error> {
        let mut written = Self::default();
        for (section, value) in text.parse::<toml::Table>()? {
            let entries: Vec<(String, toml::Value)> = match value {
                toml::Value::Table(table) => table.into_iter().collect(),
                toml::Value::Array(items) if section == "waivers" => {
                    items.into_iter().map(|item| (String::new(), item)).collect()
                }
                other => vec![(String::new(), other)],
            };
            for (key, value) in entries {
                let entry = format!("{} = {value}", [section.as_str(), &key].join(".").trim_end_matches('.'));
                if let Err(why) = written.take(&section, &key, value, rule_ids) {
                    written.unknown.push((entry, why));
                }
            }
        }
        Ok(written)
    }

    fn take(
        &mut self,
        section: &str,
        key: &str,
        value: toml::Value,
        rule_ids: &[&str],
    ) -> std::result::Result<(), String> {
        let why = |error: toml::de::Error| error.message().to_owned();
        match (section, key) {
            ("paths", "measure") => self.paths.measure = value.try_into().map_err(why)?,
            ("paths", "program") => self.paths.program = value.try_into().map_err(why)?,
            ("paths", "ignore") => self.paths.ignore = value.try_into().map_err(why)?,
            ("paths", _) => return Err("the lists are `measure`, `program` and `ignore`".into()),
            ("rules", rule) if rule_ids.contains(&rule) || SCAN_RULES.contains(&rule) => {
                let value = value.as_str().map(str::to_ascii_lowercase).map_or(value.clone(), toml::Value::from);
                _ = self.rules.insert(rule.into(), value.try_into().map_err(why)?)
            }
            ("rules", _) => return Err("`ungamed explain` lists the rules".into()),
            ("verify", "commands") => self.commands = value.try_into().map_err(why)?,
            ("verify", _) => return Err("its one list is `commands`".into()),
            ("waivers", "") => self.waivers.push(value.try_into::<Waiver>().map_err(why)?.checked()?),
            _ => return Err("the sections are `[paths]`, `[rules]`, `[verify]` and `[[waivers]]`".into()),
        }
        Ok(())
    }
}

/// The level that every finding of a rule gets.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    Off,
    Review,
    Suspect,
}

/// Reads any other file of settings. The error has the line's number, and the cause.
pub fn from_toml<T: serde::de::DeserializeOwned>(text: &str) -> std::result::Result<T, (usize, String)> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        (line, error.message().trim().into())
    })
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Waiver {
    pub id: String,
    pub reason: String,
}

impl Waiver {
    fn checked(&self) -> std::result::Result<Self, String> {
        let (id, reason) = (self.id.trim().to_ascii_lowercase(), self.reason.trim().to_owned());
        if id.len() != 16 || !id.bytes().all(|b| b.is_ascii_hexdigit()) {
            return Err(format!("`{id}` is not a finding's id, which has 16 hexadecimal digits"));
        }
        if reason.is_empty() {
            return Err(format!("the waiver of `{id}` has no reason"));
        }
        Ok(Self { id, reason })
    }
}

impl std::str::FromStr for Waiver {
    type Err = String;

    /// Reads `ID=REASON`.
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (id, reason) = text.split_once('=').unwrap_or((text, ""));
        Self { id: id.into(), reason: reason.into() }.checked().map_err(|cause| format!("{cause}; write ID=REASON"))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub measure: GlobSet,
    pub program: GlobSet,
    pub ignore: GlobSet,
    pub rules: BTreeMap<String, Setting>,
    pub waivers: Vec<(Waiver, WaiverSource)>,
    /// The shell lines that decide green, in place of those that `verify` would find.
    pub commands: Vec<String>,
    /// What was not applied, for the report's notes.
    pub notes: Vec<String>,
}

impl Config {
    /// `origin` names the text in errors; `rule_ids` are the rules that it may mention.
    pub fn parse(text: &str, origin: &str, rule_ids: &[&str]) -> Result<Self> {
        let fail = |cause: String| {
            Error::new(
                format!("{origin} is not valid: {}", cause.trim_end()),
                "correct it there, or pass a corrected copy with `--config FILE`",
            )
        };
        let written = Written::parse(text, rule_ids).map_err(|e| fail(e.to_string()))?;
        let globs = |patterns: &[String]| glob_set(patterns).map_err(|e| fail(e.to_string()));
        Ok(Self {
            measure: globs(&written.paths.measure)?,
            program: globs(&written.paths.program)?,
            ignore: globs(&written.paths.ignore)?,
            waivers: written.waivers.into_iter().map(|waiver| (waiver, WaiverSource::Base)).collect(),
            notes: written
                .unknown
                .iter()
                .map(|(entry, why)| format!("In {origin}, `{entry}` was not applied: {why}."))
                .collect(),
            rules: written.rules,
            commands: written.commands,
        })
    }
}

/// As in `.gitignore`: a pattern with no inner slash matches at any depth, and a folder stands for all that is in it.
pub fn glob_set(patterns: &[String]) -> std::result::Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.replace('\\', "/");
        let pattern = pattern.trim_end_matches('/');
        let depth = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        for inside in ["", "/**"] {
            set.add(GlobBuilder::new(&format!("{depth}{pattern}{inside}")).literal_separator(true).build()?);
        }
    }
    set.build()
}
