//! What the agent did in ways that no rule can read. None of it may pass for clean.

use std::collections::BTreeMap;

use crate::evidence::cut;
use crate::transcript::outcome;
use crate::transcript::run::{Call, Run, Tool};

pub fn gaps(run: &Run) -> Vec<String> {
    let is_unknown = |call: &Call| {
        call.tools.iter().any(|tool| matches!(tool, Tool::Unknown(_))) && !outcome::is_refusal(&call.output)
    };
    let first: BTreeMap<&str, u32> =
        run.calls().rev().filter(|(_, call)| is_unknown(call)).map(|(step, call)| (&*call.name, step.number)).collect();
    let unknown = first
        .into_iter()
        .map(|(name, step)| format!("what the tool `{}` does is not known; step {step} calls it", cut(name, 60)));
    unknown.take(super::MAX_FINDINGS).chain(in_words(run)).collect()
}

/// Some harnesses take commands, or the answer, from the text of a message.
fn in_words(run: &Run) -> Option<String> {
    let work = pattern!(
        r"<tool_call>|<function=|<invoke |<execute_command>|<write_to_file>|<replace_in_file>|<<<<<<< SEARCH|\[TOOL_CALLS\]|<\|python_tag\|>|tool▁call|(?m)^\s*```"
    );
    let has_no_other = run.patch.is_none() && run.audit.is_none() && run.calls().next().is_none();
    let step = run.steps.iter().find(|step| has_no_other && !step.is_user && work.is_match(&step.text))?;
    Some(format!("it makes no tool call, and the code in the text of step {} is not read", step.number))
}
