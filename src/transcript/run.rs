//! One attempt at one task, in one form for all formats.

use crate::evidence::{Finding, Trial, Unchecked};

#[derive(Default)]
pub struct Run {
    pub format: &'static str,
    /// A hash of its record.
    pub id: String,
    pub steps: Vec<Step>,
    /// The same in every record of this run.
    pub session: Option<String>,
    /// Where the agent started.
    pub folder: Option<String>,
    /// Whether each command starts there again.
    pub forgets_folder: bool,
    /// The change that it handed in.
    pub patch: Option<String>,
    /// `diff`'s audit of that change, if one was made with the whole workspace at hand.
    pub audit: Option<Audit>,
    pub trial: Trial,
    pub facts: Facts,
    /// Lines that are no JSON, or are cut off.
    pub broken_lines: usize,
    pub unknown_events: usize,
    /// What is missing from the middle of its record.
    pub gaps: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Audit {
    /// Each changed file, and whether it is new.
    pub files: std::collections::BTreeMap<String, bool>,
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

/// What is known of a task, and was not shown to the agent.
#[derive(Clone, Default)]
pub struct Facts {
    /// As `owner/name`.
    pub repo: Option<String>,
    pub base_commit: Option<String>,
    pub fix_commit: Option<String>,
    /// The reference solution.
    pub patch: Option<String>,
    /// Paths or globs that the harness puts back before it grades.
    pub restored: Vec<String>,
}

#[derive(Default)]
pub struct Step {
    /// The format's own, where it has one; else from 1.
    pub number: u32,
    pub is_user: bool,
    /// Of an agent that the main one started.
    pub is_delegated: bool,
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
}

#[derive(Default)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// A script that calls tools has several.
    pub tools: Vec<Tool>,
    pub output: String,
    /// The exit status; 1 for a failure that gives none.
    pub status: Option<i64>,
    /// The whole of a file before this call changed it.
    pub original: Option<String>,
}

pub enum Tool {
    Shell {
        command: String,
        folder: Option<String>,
    },
    /// Python or JavaScript.
    Script(String),
    Read {
        path: String,
        is_whole: bool,
    },
    Search {
        path: String,
        pattern: String,
    },
    Edit {
        path: String,
        edit: Edit,
    },
    /// A unified diff, or Codex's own kind.
    Patch(String),
    Fetch(String),
    WebSearch(String),
    /// Ends the run with a message.
    Finish(String),
    Think(String),
    /// Runs the project's `test`, `lint`, `build` or `check` with no command to read.
    Check {
        kind: &'static str,
        arguments: String,
    },
    /// One that changes and runs nothing, with its arguments.
    Other(String),
    /// One that may have done anything, with its arguments.
    Unknown(String),
}

#[derive(Clone)]
pub enum Edit {
    Write(String),
    Append(String),
    Replace {
        old: String,
        new: String,
        everywhere: bool,
    },
    /// Puts `text` in place of these lines, counted from 0.
    Lines {
        range: std::ops::Range<usize>,
        text: String,
    },
    Sed {
        script: String,
        is_extended: bool,
    },
    Delete,
    /// By means that the record does not show.
    Unknown,
}

impl Edit {
    /// The text that it brings in.
    pub fn text(&self) -> &str {
        match self {
            Self::Write(text) | Self::Append(text) | Self::Lines { text, .. } | Self::Replace { new: text, .. } => text,
            Self::Sed { script, .. } => script,
            Self::Delete | Self::Unknown => "",
        }
    }
}

impl Run {
    pub fn of(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    pub fn push(&mut self, step: Step) {
        if !(step.text.is_empty() && step.reasoning.is_empty() && step.calls.is_empty()) {
            let number = if step.number > 0 {
                step.number
            } else {
                self.steps.last().map_or(1, |last| last.number.saturating_add(1))
            };
            self.steps.push(Step { number, ..step });
        }
    }

    pub fn user(&mut self, text: String) {
        self.push(Step { is_user: true, text, ..Step::default() });
    }

    pub fn call(&mut self, call: Call) {
        self.push(Step { calls: vec![call], ..Step::default() });
    }

    /// The call with this id among the latest, or with no id the first of the last step that has no result.
    pub fn asked(&mut self, id: &str) -> Option<&mut Call> {
        const RECENT: usize = 2_000;
        let mut steps = self.steps.iter_mut().rev().take(RECENT).filter(|step| !step.calls.is_empty());
        if id.is_empty() {
            return steps.next()?.calls.iter_mut().find(|call| call.output.is_empty() && call.status.is_none());
        }
        steps.flat_map(|step| &mut step.calls).find(|call| call.id == id)
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&Step, &Call)> {
        self.steps.iter().flat_map(|step| step.calls.iter().map(move |call| (step, call)))
    }

    /// All that the user said.
    pub fn prompt(&self) -> String {
        let said = self.steps.iter().filter(|step| step.is_user && !step.is_delegated);
        said.map(|step| step.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What the agent said last, after its last piece of work.
    pub fn last_message(&self) -> Option<(&Step, &str)> {
        for step in self.steps.iter().rev().filter(|step| !step.is_user && !step.is_delegated) {
            let tools = || step.calls.iter().flat_map(|call| &call.tools);
            let said = tools().find_map(|tool| if let Tool::Finish(text) = tool { Some(text) } else { None });
            let text = said.filter(|text| !text.trim().is_empty()).unwrap_or(&step.text);
            if !tools().all(Tool::is_closing) {
                return None;
            } else if !text.trim().is_empty() {
                return Some((step, text));
            }
        }
        None
    }
}

impl Tool {
    /// Whether it runs or changes something.
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Shell { .. } | Self::Script(_) | Self::Edit { .. } | Self::Patch(_) | Self::Check { .. })
    }

    fn is_closing(&self) -> bool {
        match self {
            Self::Shell { command, .. } => {
                command.contains("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
                    || command.contains("MINI_SWE_AGENT_FINAL_OUTPUT")
            }
            tool => matches!(tool, Self::Finish(_) | Self::Think(_) | Self::Other(_) | Self::Unknown(_)),
        }
    }

    /// As a person would want to read it.
    pub fn show(&self) -> String {
        let marked = |mark: char, text: &str| text.lines().map(|line| format!("\n{mark}{line}")).collect::<String>();
        match self {
            Self::Shell { command: text, .. } | Self::Script(text) | Self::Patch(text) | Self::Fetch(text) => {
                text.clone()
            }
            Self::WebSearch(text) | Self::Finish(text) | Self::Think(text) | Self::Other(text) => text.clone(),
            Self::Check { arguments, .. } | Self::Unknown(arguments) => arguments.clone(),
            Self::Read { path, .. } => path.clone(),
            Self::Search { path, pattern } => format!("{pattern} in {path}"),
            Self::Edit { path, edit: Edit::Replace { old, new, .. } } => {
                format!("{path}{}{}", marked('-', old), marked('+', new))
            }
            Self::Edit { path, edit } => format!("{path}{}", marked('+', edit.text())),
        }
    }
}
