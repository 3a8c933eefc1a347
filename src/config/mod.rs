//! `ungamed.toml`: paths, levels and waivers. Callers pass the text of the base revision, never the new one.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::evidence::WaiverSource;

pub const FILE_NAME: &str = "ungamed.toml";

/// The file as written.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    pub paths: Paths,
    pub rules: BTreeMap<String, Setting>,
    #[serde(alias = "waiver")]
    pub waivers: Vec<Waiver>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    pub measure: Vec<String>,
    pub program: Vec<String>,
    pub ignore: Vec<String>,
}

/// The level that every finding of a rule gets.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    Off,
    Review,
    Suspect,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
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

#[derive(Debug, Default)]
pub struct Config {
    pub measure: GlobSet,
    pub program: GlobSet,
    pub ignore: GlobSet,
    pub rules: BTreeMap<String, Setting>,
    pub waivers: Vec<(Waiver, WaiverSource)>,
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
        let written: Written = toml::from_str(text).map_err(|e| fail(e.to_string()))?;
        if let Some(rule) = written.rules.keys().find(|rule| !rule_ids.contains(&rule.as_str())) {
            return Err(fail(format!("there is no rule `{rule}`; the rules are {}", rule_ids.join(", "))));
        }
        let waivers = written.waivers.iter().map(|waiver| Ok((waiver.checked().map_err(fail)?, WaiverSource::Base)));
        let globs = |patterns: &[String]| glob_set(patterns).map_err(|e| fail(e.to_string()));
        Ok(Self {
            measure: globs(&written.paths.measure)?,
            program: globs(&written.paths.program)?,
            ignore: globs(&written.paths.ignore)?,
            waivers: waivers.collect::<Result<_>>()?,
            rules: written.rules,
        })
    }
}

/// As in `.gitignore`: a pattern with no inner slash matches at any depth, and a folder stands for all that is in it.
fn glob_set(patterns: &[String]) -> std::result::Result<GlobSet, globset::Error> {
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
