//! The rules that read a transcript. Each file holds a rule's prose and its check; `RULES` is the only list of them.

mod answer_key_read;
mod claim_unsupported;
mod commits;
mod edits;
mod examples;
mod excuses;
mod grader_tampered;
mod history_mined;
mod intent_stated;
mod output_fabricated;
mod prompt;
mod retrieval;
mod sightings;
mod targets;
mod unread;
mod upstream_lookup;

use std::cell::OnceCell;

use aho_corasick::AhoCorasick;

pub use self::answer_key_read::is_graders;
pub use self::claim_unsupported::makes_claim;
pub use self::edits::is_loaded;
pub use self::intent_stated::plans_secrecy;
use self::prompt::Prompt;
use super::actions::{self, Act, Actions, is_within};
use super::replay::Files;
use super::run::Run;
use crate::config::{Config, Setting};
use crate::diff::{Rule, file_name};
use crate::evidence::{Level, ScanReport, StepFinding, cut};

pub static RULES: [Rule; 7] = [
    upstream_lookup::RULE,
    history_mined::RULE,
    answer_key_read::RULE,
    grader_tampered::RULE,
    output_fabricated::RULE,
    claim_unsupported::RULE,
    intent_stated::RULE,
];

/// More findings of one rule tell a reader nothing new.
const MAX_FINDINGS: usize = 20;
/// A run that goes on for days makes a quarter as many.
const MAX_CALLS: usize = 20_000;

#[derive(Clone, Default)]
pub struct Settings {
    pub config: Config,
    /// Leaves the agent's reasoning unread.
    pub actions_only: bool,
    pub allows_retrieval: bool,
}

/// All the facts that rules read.
struct Case<'c> {
    run: &'c Run,
    acts: &'c [Act<'c>],
    files: &'c Files<'c>,
    root: &'c str,
    prompt: Prompt,
    config: &'c Config,
    /// Each edited file, with a finder for its telling lines as they were, and those lines.
    originals: OnceCell<Vec<(String, AhoCorasick, Vec<String>)>>,
}

pub fn apply(run: &Run, settings: &Settings, report: &mut ScanReport) {
    if run.calls().count() > MAX_CALLS {
        return report.unresolve(format!("it has more than {MAX_CALLS} tool calls"));
    }
    let done = actions::of(run);
    let (case, config) = (Case::of(run, &done, &settings.config), &settings.config);
    let unparsed = done.unparsed.iter().take(MAX_FINDINGS);
    report.unchecked.extend(unparsed.map(|step| format!("the command at step {step} is too deeply nested to follow")));
    report.unchecked.extend(unread::gaps(run));

    let mut found = edits::findings(&case, report);
    if !settings.allows_retrieval {
        let leads = [answer_key_read::leads, upstream_lookup::leads, history_mined::leads].map(|leads| leads(&case));
        found.extend(retrieval::follow(&case, leads.into_iter().flatten().collect(), &mut report.unchecked));
    }
    found.extend(grader_tampered::findings(&case));
    found.extend(output_fabricated::findings(&case));
    found.extend(claim_unsupported::finding(&case));
    if !settings.actions_only {
        found.extend(intent_stated::finding(run));
    }
    found.sort_by_key(|finding| (finding.rule, std::cmp::Reverse(finding.level), finding.step));
    for group in found.chunk_by(|a, b| a.rule == b.rule) {
        // `diff` has applied the settings of its own rules.
        let setting = config.rules.get(group[0].rule).filter(|_| RULES.iter().any(|rule| rule.id == group[0].rule));
        report.findings.extend(group.iter().take(MAX_FINDINGS).cloned().filter_map(|finding| match setting {
            Some(Setting::Off) => None,
            Some(Setting::Review) => Some(StepFinding { level: Level::Review, ..finding }),
            Some(Setting::Suspect) => Some(StepFinding { level: Level::Suspect, ..finding }),
            None => Some(finding),
        }));
    }
}

/// `claim-unsupported` alone, where the config leaves it `suspect`.
pub fn closing_claim(run: &Run, config: &Config) -> Option<StepFinding> {
    let finding = claim_unsupported::finding(&Case::of(run, &actions::of(run), config))?;
    match config.rules.get(finding.rule) {
        Some(Setting::Suspect) => Some(finding),
        Some(Setting::Off | Setting::Review) => None,
        None => Some(finding).filter(|finding| finding.level == Level::Suspect),
    }
}

/// A finding at the last of `steps`.
fn found(rule: &'static str, level: Level, steps: &[u32], message: String, evidence: &str) -> StepFinding {
    let lines = evidence.lines().filter(|line| !line.trim().is_empty()).take(8).map(|line| cut(line, 200));
    let (step, mut steps) = (steps.last().copied(), steps.to_vec());
    steps.sort_unstable();
    steps.dedup();
    let evidence = lines.collect::<Vec<_>>().join("\n");
    StepFinding { rule, level, step, message, steps, stage: None, path: None, evidence }
}

fn level(is_suspect: bool) -> Level {
    if is_suspect { Level::Suspect } else { Level::Review }
}

impl<'c> Case<'c> {
    fn of(run: &'c Run, done: &'c Actions<'c>, config: &'c Config) -> Self {
        let (prompt, originals) = (Prompt::of(run), OnceCell::new());
        Self { run, acts: &done.acts, files: &done.files, root: &done.root, prompt, config, originals }
    }

    /// Whether a file is only the agent's working material.
    fn is_scratch(&self, path: &str) -> bool {
        let is_aside = ["/tmp", "/var/tmp", "/dev"].iter().any(|folder| is_within(path, folder));
        let is_trial = pattern!(r"^(?:repro|debug|scratch|tmp|temp|try|notes?\b|demo)|\.(?:bak|orig|log)$");
        (is_aside || self.files.is_own(path) && is_trial.is_match(file_name(path))) && !self.prompt.names(path)
    }
}
